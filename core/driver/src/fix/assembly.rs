//! The assemblies that ask for fixes, or must survive them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gcnls_source::{FileIdentity, Files};

use super::{has_errors, safe_edits};
use crate::analysis::Assumptions;
use crate::{Analysis, Context, Settings};

/// One source in one configuration.
pub struct Assembly {
    /// The source.
    pub path: PathBuf,
    /// `None` for a source that has no configurations.
    pub configuration: Option<String>,
    /// What stands in for the command line's settings, if this is the source as another call would see it.
    pub other_settings: Option<Settings>,
    assumptions: Assumptions,
    pub(super) reads: HashSet<FileIdentity>,
    pub(super) wants_fixes: bool,
}

impl Assembly {
    /// The source in each of its configurations, with and without the command line's settings. Those that the call
    /// does not ask for get no fixes, and must still survive them, unless they have errors already.
    pub fn all_of(path: &Path, all_configurations: bool, context: &Context) -> Vec<Self> {
        let chosen = analyse(path, Assumptions::default(), context);
        let is_known = context.configuration.is_none_or(|name| chosen.configuration() == Some(name));
        // `check` takes each GPU of a compiler's output, unless the call picks one.
        let takes_all = all_configurations || chosen.has_several_targets() && context.configuration.is_none();
        let mut assemblies = Self::in_each_configuration(&chosen, is_known, takes_all, context);
        for settings in context.settings.weakened() {
            let context = &Context { settings: &settings, ..*context };
            let chosen = analyse(path, Assumptions::default(), context);
            let guards = Self::in_each_configuration(&chosen, false, false, context).into_iter();
            assemblies.extend(guards.map(|guard| Self { other_settings: Some(settings.clone()), ..guard }));
        }
        assemblies
    }

    /// The assembly of `chosen`, and those of the source's other configurations.
    pub(super) fn in_each_configuration(
        chosen: &Analysis,
        asks_for_chosen: bool,
        asks_for_others: bool,
        context: &Context,
    ) -> Vec<Self> {
        let names =
            chosen.configurations().iter().filter(|name| Some(name.as_str()) != chosen.configuration());
        let others = names.filter_map(|name| {
            let context = &Context { configuration: Some(name), ..*context };
            Self::new(
                &analyse(chosen.path(), chosen.assumptions().without_guesses(), context),
                asks_for_others,
                context.files,
            )
        });
        Self::new(chosen, asks_for_chosen, context.files).into_iter().chain(others).collect()
    }

    fn new(analysis: &Analysis, is_asked_for: bool, files: &dyn Files) -> Option<Self> {
        (is_asked_for || !has_errors(analysis)).then(|| Self {
            path: analysis.path().into(),
            configuration: analysis.configuration().map(String::from),
            other_settings: None,
            assumptions: analysis.assumptions(),
            reads: analysis.files_read().map(|path| FileIdentity::of(files, path)).collect(),
            wants_fixes: is_asked_for && !safe_edits(analysis).is_empty(),
        })
    }

    pub(super) fn analyse(&self, files: &dyn Files, context: &Context) -> Analysis {
        let settings = self.other_settings.as_ref().unwrap_or(context.settings);
        let context = &Context { files, settings, configuration: self.configuration.as_deref(), ..*context };
        analyse(&self.path, self.assumptions.clone(), context)
    }
}

fn analyse(path: &Path, assumptions: Assumptions, context: &Context) -> Analysis {
    let mut analysis = Analysis::new(path.into()).assuming(assumptions);
    // A cancelled analysis has no program, so it neither offers a fix nor proves one.
    analysis.update(context).ok();
    analysis
}
