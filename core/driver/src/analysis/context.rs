//! What an analysis is given from outside.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use gcnls_source::Files;

use crate::settings::Settings;
use crate::workspace::Index;

/// The surroundings of one update of an analysis.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// Where sources and files of settings are read.
    pub files: &'a dyn Files,
    /// What the analysis is for.
    pub mode: Mode<'a>,
    /// The command line's settings, which beat all others, or the editor's, which yield to all others.
    pub settings: &'a Settings,
    /// Without one, the first that `gcnls.toml` names for the file.
    pub configuration: Option<&'a str>,
    /// Another thread sets it to end the work early.
    pub cancel: &'a AtomicBool,
}

impl<'a> Context<'a> {
    /// For the first configuration, and work that nothing cancels.
    pub fn new(files: &'a dyn Files, mode: Mode<'a>, settings: &'a Settings) -> Self {
        static NEVER: AtomicBool = AtomicBool::new(false);
        Self { files, mode, settings, configuration: None, cancel: &NEVER }
    }
}

/// What an analysis is for.
#[derive(Clone, Copy)]
pub enum Mode<'a> {
    /// Errors and warnings of the file as it stands.
    Build,
    /// As `Build`, and keeps the listing.
    Expand,
    /// As `Build`, without the rules, for a caller that only measures the program.
    Report,
    /// Hints too, and a fragment is checked inside an includer from its folder.
    Check,
    /// A missing target is guessed, and other processors' code is left alone.
    Editor {
        /// The folders that are open.
        workspace: &'a [PathBuf],
        /// Tells which sources include a fragment.
        index: &'a Index,
    },
}

impl Mode<'_> {
    pub(crate) fn builds(self) -> bool {
        matches!(self, Mode::Build | Mode::Expand | Mode::Report)
    }

    pub(crate) fn is_editor(self) -> bool {
        matches!(self, Mode::Editor { .. })
    }
}

/// The work was ended through [`Context::cancel`].
#[derive(Debug, thiserror::Error)]
#[error("the analysis was cancelled")]
pub struct Cancelled;
