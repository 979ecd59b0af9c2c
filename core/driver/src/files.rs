//! Layers over the files that a caller gives.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gcnls_source::Files;

/// The files as they are saved: the lowest layer, without an editor's buffers or trial edits.
pub(crate) fn saved(files: &dyn Files) -> &dyn Files {
    files.base().map_or(files, saved)
}

/// A text that is no file, and can include none.
pub(crate) struct OneFile(pub Arc<String>);

impl OneFile {
    pub const PATH: &str = "text";
}

impl Files for OneFile {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        if path == OneFile::PATH { Ok(self.0.clone()) } else { Err(io::ErrorKind::NotFound.into()) }
    }
}

/// The files as one analysis sees them, however often it assembles: each text is read once.
pub(crate) struct Snapshot<'a> {
    outside: &'a dyn Files,
    cancel: &'a AtomicBool,
    texts: RefCell<BTreeMap<PathBuf, Arc<String>>>,
    dependencies: RefCell<Dependencies>,
}

#[derive(Default)]
pub(crate) struct Dependencies {
    pub read: BTreeSet<PathBuf>,
    /// Looked for in vain. Creating one may change the result.
    pub absent: BTreeSet<PathBuf>,
}

impl<'a> Snapshot<'a> {
    pub fn new(outside: &'a dyn Files, cancel: &'a AtomicBool) -> Self {
        Self { outside, cancel, texts: RefCell::default(), dependencies: RefCell::default() }
    }

    pub fn into_dependencies(self) -> Dependencies {
        self.dependencies.into_inner()
    }

    fn note<T>(&self, path: &Path, result: io::Result<T>) -> io::Result<T> {
        let Dependencies { read, absent } = &mut *self.dependencies.borrow_mut();
        (if result.is_ok() { read } else { absent }).insert(path.into());
        result
    }
}

impl Files for Snapshot<'_> {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        if let Some(text) = self.texts.borrow().get(path) {
            return Ok(text.clone());
        }
        let text = self.note(path, self.outside.text(path))?;
        self.texts.borrow_mut().insert(path.into(), text.clone());
        Ok(text)
    }

    fn base(&self) -> Option<&dyn Files> {
        Some(self.outside)
    }

    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.note(path, self.outside.bytes(path))
    }

    fn cancelled(&self) -> bool {
        self.cancel.load(Ordering::Relaxed)
    }
}
