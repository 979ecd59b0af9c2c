//! The files as one document's analysis sees them: open buffers over the disk.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcnls_source::{Disk, Files, Stamp};
use ropey::Rope;
use tower_lsp::lsp_types::Url;

use super::convert::Texts;
use super::workspace::{Document, Workspace, lock};

/// Keeps each text for as long as it is unchanged, so a keystroke reads nothing from the disk.
pub struct Overlay {
    workspace: Arc<Workspace>,
    document: Arc<Document>,
    entries: RefCell<HashMap<PathBuf, Entry>>,
    /// Counts analyses. Within one, a file keeps the text that it had when it was first read.
    generation: Cell<u64>,
}

struct Entry {
    identity: PathBuf,
    origin: Origin,
    text: Result<Arc<String>, Arc<io::Error>>,
    rope: OnceCell<Rope>,
    generation: u64,
}

enum Origin {
    Buffer { uri: Url, version: i32 },
    Disk(Option<Stamp>),
}

impl Overlay {
    pub fn new(workspace: Arc<Workspace>, document: Arc<Document>) -> Self {
        Self { workspace, document, entries: RefCell::default(), generation: Cell::new(0) }
    }

    /// Starts an analysis, and says which version of the document it will see.
    pub fn begin(&self) -> i32 {
        self.generation.set(self.generation.get() + 1);
        self.with_entry(&self.document.path, |entry| match entry.origin {
            Origin::Buffer { version, .. } => version,
            Origin::Disk(_) => unreachable!("a document's own text is its buffer"),
        })
    }

    /// Drops what has changed on the disk since it was read, and says whether anything had.
    pub fn forget_changed(&self) -> bool {
        let mut entries = self.entries.borrow_mut();
        let before = entries.len();
        entries.retain(|path, entry| match entry.origin {
            Origin::Disk(read) => read == Disk.stat(path),
            // A link that led to an open file may lead elsewhere now.
            Origin::Buffer { .. } => *path == self.document.path || Disk.real_path(path) == entry.identity,
        });
        entries.len() < before
    }

    /// Drops a file that the client says has changed, as its stamp may not show that.
    pub fn forget(&self, identity: &Path) {
        let is_stale = |entry: &Entry| entry.identity == identity && matches!(entry.origin, Origin::Disk(_));
        self.entries.borrow_mut().retain(|_, entry| !is_stale(entry));
    }

    /// Watches the files that the analysis depends on, missing ones too, and drops all others.
    pub fn watch<'a>(&'a self, dependencies: impl Iterator<Item = &'a Path>) {
        let needed: HashSet<&Path> = dependencies.chain([self.document.path.as_path()]).collect();
        needed.iter().for_each(|path| self.with_entry(path, |_| ()));
        let mut entries = self.entries.borrow_mut();
        let before = entries.len();
        entries.retain(|path, _| needed.contains(path.as_path()));
        if entries.len() < before {
            self.document.reads.retain(|read| entries.values().any(|entry| entry.identity == *read));
        }
    }

    pub fn identity(&self, path: &Path) -> PathBuf {
        self.with_entry(path, |entry| entry.identity.clone())
    }

    fn with_entry<T>(&self, path: &Path, read: impl FnOnce(&Entry) -> T) -> T {
        let mut entries = self.entries.borrow_mut();
        match entries.get(path) {
            Some(entry) if entry.generation == self.generation.get() => read(entry),
            _ => {
                let entry = self.refresh(path, entries.remove(path));
                read(entries.entry(path.to_owned()).or_insert(entry))
            }
        }
    }

    fn refresh(&self, path: &Path, old: Option<Entry>) -> Entry {
        let identity = old.as_ref().map_or_else(|| Disk.real_path(path), |old| old.identity.clone());
        self.document.reads.insert(identity.clone());
        let open = match path == self.document.path {
            true => Some(self.document.clone()),
            false => self.workspace.document_of(&identity),
        };
        let generation = self.generation.get();
        let Some(document) = open else {
            if let Some(old @ Entry { origin: Origin::Disk(_), .. }) = old {
                return Entry { generation, ..old };
            }
            // The stamp comes first, so that a write during the read shows at the next check.
            let origin = Origin::Disk(Disk.stat(path));
            let text = Disk.text(path).map_err(Arc::new);
            // The checker needs a baseline of the file, and the index may not have come to it yet. Only the first
            // analysis offers one: a later one may be reading the very change that is to be checked.
            if generation == 1
                && let Ok(text) = &text
            {
                self.workspace.baselines.offer(&identity, text.clone());
            }
            return Entry { identity, origin, text, rope: OnceCell::new(), generation };
        };
        let buffer = lock(&document.buffer).clone();
        let unedited = old.filter(|old| old.rope.get().is_some_and(|rope| rope.is_instance(&buffer.text)));
        let text = unedited.map_or_else(|| Ok(Arc::new(String::from(&buffer.text))), |old| old.text);
        let origin = Origin::Buffer { uri: document.uri.clone(), version: buffer.version };
        Entry { identity, origin, text, rope: buffer.text.into(), generation }
    }
}

impl Files for Overlay {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        self.with_entry(path, |entry| entry.text.clone().map_err(|error| io::Error::new(error.kind(), error)))
    }

    fn base(&self) -> Option<&dyn Files> {
        Some(&Disk)
    }
}

impl Texts for Overlay {
    fn exists(&self, path: &Path) -> bool {
        self.with_entry(path, |entry| entry.text.is_ok())
    }

    fn rope(&self, path: &Path) -> Rope {
        self.with_entry(path, |entry| {
            entry.rope.get_or_init(|| Rope::from_str(entry.text.as_ref().map_or("", |text| text))).clone()
        })
    }

    fn uri(&self, path: &Path) -> Url {
        self.with_entry(path, |entry| match &entry.origin {
            Origin::Buffer { uri, .. } => uri.clone(),
            Origin::Disk(_) => self.workspace.uri(&entry.identity).unwrap_or(self.document.uri.clone()),
        })
    }
}
