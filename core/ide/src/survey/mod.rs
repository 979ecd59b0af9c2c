//! Questions about many sources, open or closed, each in all its configurations.

mod comparison;
mod includes;
mod mentions;
mod settings;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use gcnls_asm::Files;

pub use self::comparison::{Comparison, Faults};
pub use self::settings::SettingsChange;
use crate::{Context, Index, Mode, Settings};

/// What [`Context`] is to one analysis, in a form that threads can share.
#[derive(Clone, Copy)]
pub struct Survey<'a> {
    pub files: &'a (dyn Files + Sync),
    pub workspace: &'a [PathBuf],
    pub index: &'a Index,
    /// The editor's.
    pub settings: &'a Settings,
    pub cancel: &'a AtomicBool,
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

/// In sources. The total grows when one leads to others.
#[derive(Clone, Copy)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
}

impl<'a> Survey<'a> {
    pub fn context(&self, configuration: Option<&'a str>) -> Context<'a> {
        let mode = Mode::Editor { workspace: self.workspace, index: self.index };
        Context { files: self.files, mode, settings: self.settings, configuration, cancel: self.cancel }
    }

    /// A source in one configuration, as messages name it.
    pub fn describe(&self, source: &Path, configuration: Option<&str>) -> String {
        let inner = self.workspace.iter().find_map(|folder| source.strip_prefix(folder).ok());
        let path = inner.unwrap_or(source).display();
        configuration.map_or_else(|| path.to_string(), |name| format!("{path} [{name}]"))
    }
}
