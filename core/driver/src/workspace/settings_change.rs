//! What a change to the files of settings does to each source's settings. No source is read for this.

use std::cell::RefCell;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use gcnls_source::{Diagnostic, Files};

use super::{Index, Survey, is_settings_file};
use crate::Context;
use crate::settings::{Resolved, Resolver};

/// What a change to the files of settings does to one source's.
pub enum SettingsChange {
    /// Nothing.
    Same,
    /// The source has other settings now, in some configuration.
    Other,
    /// A file of settings has this error, so the source's settings are unknown.
    Faulty(Box<Diagnostic>),
}

impl Survey<'_> {
    /// Compares a saved source's settings with those that it has with the files `before`. One function serves for
    /// thousands of sources, so that each file of settings is read and parsed once.
    pub fn settings_comparer<'a>(
        &'a self,
        before: &'a dyn Files,
    ) -> impl FnMut(&Path) -> SettingsChange + 'a {
        let mut old = Resolver::default();
        let mut new = Resolver::default();
        let texts = |files| SettingsTexts { files, index: self.index, known: RefCell::default() };
        let [old_texts, new_texts] = [before, self.files].map(texts);
        let comparable = |resolved: Resolved| {
            let is_sound = !resolved.problems.iter().any(Diagnostic::is_error);
            (resolved.project.configuration.clone(), resolved.settings, is_sound)
        };
        move |source| {
            let new = new.resolve_all(source, &Context { files: &new_texts, ..self.context(None) });
            let mut problems = new.iter().flat_map(|resolved| &resolved.problems);
            if let Some(error) = problems.find(|it| it.is_error() && is_settings_file(&it.span.path)) {
                return SettingsChange::Faulty(Box::new(error.clone()));
            }
            let old = old.resolve_all(source, &Context { files: &old_texts, ..self.context(None) });
            match old.into_iter().map(comparable).eq(new.into_iter().map(comparable)) {
                true => SettingsChange::Same,
                false => SettingsChange::Other,
            }
        }
    }
}

/// The files of settings whole, and of each source only what the index keeps.
struct SettingsTexts<'a> {
    files: &'a dyn Files,
    index: &'a Index,
    known: RefCell<HashMap<PathBuf, Text>>,
}

type Text = Result<Arc<String>, Arc<io::Error>>;

impl Files for SettingsTexts<'_> {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        let read = || {
            let comments =
                (!is_settings_file(path)).then(|| self.index.saved_comments(&self.real_path(path)));
            comments.flatten().map_or_else(|| self.files.text(path).map_err(Arc::new), Ok)
        };
        let text = self.known.borrow_mut().entry(path.into()).or_insert_with(read).clone();
        text.map_err(|error| io::Error::new(error.kind(), error))
    }

    fn base(&self) -> Option<&dyn Files> {
        Some(self.files)
    }
}
