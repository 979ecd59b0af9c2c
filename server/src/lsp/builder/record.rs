//! What the state of a document's output was worked out from, so that it is worked out again when that changes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcnls_ide::{Disk, Files, Stamp, real_path};

use crate::lsp::status::OutputStatus;
use crate::lsp::workspace::Setup;

#[derive(Default)]
pub struct Record {
    /// Each file that was read or looked for, and the output. A link may come to lead elsewhere, so they are
    /// known by the paths that were used.
    pub(super) files: HashMap<PathBuf, Seen>,
    /// With the chosen configuration. `None` if the state must be worked out again.
    pub(super) setup: Option<(Arc<Setup>, Option<String>)>,
    /// With the configuration that it is of.
    pub(super) status: (Option<String>, OutputStatus),
    /// The output that the last build could not write, and why. No look at the disk would tell that.
    pub(super) unwritable: Option<(PathBuf, String)>,
    /// Why the last save built nothing. The user is told once, and not at each save.
    pub(super) told: Option<String>,
}

pub(super) struct Seen {
    identity: PathBuf,
    stamp: Option<Stamp>,
}

impl Record {
    pub fn has_changed_files(&self) -> bool {
        self.files.iter().any(|(path, seen)| Stamp::of(path) != seen.stamp)
    }

    /// Takes the client's word that a file or a folder has changed, and says whether the state depends on it.
    pub fn distrust(&mut self, path: &Path, identity: &Path) -> bool {
        let depends =
            self.files.iter().any(|(used, seen)| used.starts_with(path) || seen.identity == identity);
        self.setup.take_if(|_| depends);
        depends
    }

    pub(super) fn holds_for(&self, setup: &Arc<Setup>, configuration: &Option<String>) -> bool {
        let is_same =
            |(known, chosen): &(Arc<Setup>, _)| Arc::ptr_eq(known, setup) && chosen == configuration;
        self.setup.as_ref().is_some_and(is_same) && !self.has_changed_files()
    }
}

/// The disk. Each stamp is taken before the read, so that a write during the read shows at the next check.
#[derive(Default)]
pub(super) struct Stamping(pub RefCell<HashMap<PathBuf, Seen>>);

impl Stamping {
    pub fn stamp(&self, path: &Path) {
        let see = || Seen { stamp: Stamp::of(path), identity: real_path(path) };
        self.0.borrow_mut().entry(path.into()).or_insert_with(see);
    }
}

impl Files for Stamping {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        self.stamp(path);
        Disk.text(path)
    }

    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.stamp(path);
        Disk.bytes(path)
    }
}
