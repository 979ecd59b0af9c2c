//! The saved text of each file that others depend on, as it was when they were last checked.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use gcnls_source::{Disk, Files};

use super::Text;
use crate::lsp::workspace::lock;

/// Once the baselines hold this many bytes, only open files get one. A change of another file then starts no check.
const MAX_BYTES: usize = 64 << 20;

/// By identity.
#[derive(Default)]
pub struct Baselines(Mutex<HashMap<PathBuf, Arc<String>>>);

impl Baselines {
    pub(super) fn get(&self, file: &Path) -> Text {
        lock(&self.0).get(file).cloned()
    }

    /// Reads the file, unless it has a baseline.
    pub fn remember(&self, file: &Path) {
        if self.get(file).is_none()
            && let Ok(text) = Disk.text(file)
        {
            self.offer(file, text);
        }
    }

    /// Takes a text that has been read anyway, unless the file has a baseline.
    pub fn offer(&self, file: &Path, text: Arc<String>) {
        lock(&self.0).entry(file.into()).or_insert(text);
    }

    pub(super) fn advance(&self, texts: impl IntoIterator<Item = (PathBuf, Text)>) {
        // A file that is gone counts as empty, so that its return is a change.
        lock(&self.0).extend(texts.into_iter().map(|(file, text)| (file, text.unwrap_or_default())));
    }

    /// Reads the missing baselines of the `shared` files, leaves those `in_use` as they are, and drops the rest.
    pub(super) fn keep<'a>(
        &self,
        shared: impl Iterator<Item = &'a Path>,
        in_use: impl Iterator<Item = &'a Path>,
    ) {
        let shared: HashSet<_> = shared.collect();
        let in_use: HashSet<_> = in_use.collect();
        let mut texts = lock(&self.0);
        let is_wanted = |file: &Path| shared.contains(file) || in_use.contains(file) || !file.exists();
        texts.retain(|file, _| is_wanted(file));
        let mut bytes: usize = texts.values().map(|text| text.len()).sum();
        let lacking: Vec<_> = shared.difference(&in_use).filter(|file| !texts.contains_key(**file)).collect();
        drop(texts);
        for file in lacking {
            if bytes < MAX_BYTES {
                self.remember(file);
                bytes += self.get(file).map_or(0, |text| text.len());
            }
        }
    }
}
