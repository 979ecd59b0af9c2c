//! What the state of a document's output was worked out from, so that it is worked out again when that changes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcnls_source::{Disk, Files, Stamp};

use crate::lsp::status::OutputStatus;
use crate::lsp::workspace::Setup;

#[derive(Default)]
pub struct Record {
    /// Each file that was read or looked for, and the output. A link may come to lead elsewhere, so they are
    /// known by the paths that were used.
    pub(super) files: HashMap<PathBuf, FileState>,
    /// `None` if the status must be worked out again.
    pub(super) inputs: Option<Inputs>,
    /// The configuration that `status` is of.
    pub(super) configuration: Option<String>,
    pub(super) status: OutputStatus,
    /// The last build's failure to write, which no look at the disk would show.
    pub(super) write_error: Option<WriteError>,
    /// Why the last save built nothing. The user is told once, and not at each save.
    pub(super) last_message: Option<String>,
}

/// What a build depends on beside files.
pub(super) struct Inputs {
    pub setup: Arc<Setup>,
    pub chosen_configuration: Option<String>,
}

pub(super) struct WriteError {
    pub output: PathBuf,
    pub reason: String,
}

pub(super) struct FileState {
    identity: PathBuf,
    stamp: Option<Stamp>,
}

impl Record {
    pub fn has_changed_files(&self) -> bool {
        self.files.iter().any(|(path, seen)| Disk.stat(path) != seen.stamp)
    }

    /// Notes that the client saw a file or a folder change, and returns whether the status depends on it.
    pub fn invalidate(&mut self, path: &Path, identity: &Path) -> bool {
        let depends =
            self.files.iter().any(|(used, seen)| used.starts_with(path) || seen.identity == identity);
        if depends {
            self.inputs = None;
        }
        depends
    }

    pub(super) fn is_valid_for(&self, setup: &Arc<Setup>, configuration: &Option<String>) -> bool {
        let is_same = |inputs: &Inputs| {
            Arc::ptr_eq(&inputs.setup, setup) && inputs.chosen_configuration == *configuration
        };
        self.inputs.as_ref().is_some_and(is_same) && !self.has_changed_files()
    }
}

/// Reads from the disk, and records each file. Its stamp is taken before the read, so that a write during the read shows at the next check.
#[derive(Default)]
pub(super) struct RecordingDisk(pub RefCell<HashMap<PathBuf, FileState>>);

impl RecordingDisk {
    pub fn stamp(&self, path: &Path) {
        let see = || FileState { stamp: Disk.stat(path), identity: Disk.real_path(path) };
        self.0.borrow_mut().entry(path.into()).or_insert_with(see);
    }
}

impl Files for RecordingDisk {
    fn base(&self) -> Option<&dyn Files> {
        Some(&Disk)
    }

    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        self.stamp(path);
        Disk.text(path)
    }

    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.stamp(path);
        Disk.bytes(path)
    }
}
