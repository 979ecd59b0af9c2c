//! The checks that wait until an error in a file of settings is mended.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::Text;

/// The keys are identities.
#[derive(Default)]
pub(super) struct Postponed {
    /// The files of settings whose errors the user has been told of.
    faulty: HashMap<PathBuf, Text>,
    /// For each source that was skipped, the files that have changed since, as they were before.
    missed: HashMap<PathBuf, HashMap<PathBuf, Text>>,
}

impl Postponed {
    pub fn faulty_text(&self, settings: &Path) -> Option<&Text> {
        self.faulty.get(settings)
    }

    /// Returns whether the user has yet to be told of this text.
    pub fn note_faulty(&mut self, settings: PathBuf, text: Text) -> bool {
        self.faulty.insert(settings, text.clone()) != Some(text)
    }

    pub fn has(&self, source: &Path) -> bool {
        self.missed.contains_key(source)
    }

    pub fn missed_by(&self, source: &Path) -> HashMap<PathBuf, Text> {
        self.missed.get(source).cloned().unwrap_or_default()
    }

    pub fn skip(&mut self, sources: Vec<PathBuf>, baselines: &[(PathBuf, Text)]) {
        for source in sources {
            let missed = self.missed.entry(source).or_default();
            for (file, text) in baselines {
                missed.entry(file.clone()).or_insert_with(|| text.clone());
            }
        }
    }

    /// Forgets the errors of the files that have `changed`, and what the `checked` sources had missed.
    pub fn settle<'a>(&mut self, changed: impl Iterator<Item = &'a PathBuf>, checked: &[PathBuf]) {
        changed.for_each(|file| _ = self.faulty.remove(file));
        checked.iter().for_each(|source| _ = self.missed.remove(source));
    }
}
