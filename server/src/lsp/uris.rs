//! From URIs to files and back. One file has many URIs, through links and escapes, and the client must get the one it knows.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use gcnls_source::{Disk, Files};
use tower_lsp::lsp_types::Url;

use super::workspace::lock;

pub fn file_path(uri: &Url) -> Option<PathBuf> {
    uri.to_file_path().ok().filter(|_| uri.scheme() == "file").map(|path| Disk.normal_path(&path))
}

/// A folder of the workspace.
#[derive(Clone)]
pub struct Folder {
    uri: Url,
    pub path: PathBuf,
    identity: PathBuf,
}

impl Folder {
    pub fn new(uri: Url) -> Option<Self> {
        let path = file_path(&uri)?;
        Some(Self { identity: Disk.real_path(&path), uri, path })
    }

    fn uri_of(&self, file: &Path) -> Option<Url> {
        let parts: Option<Vec<_>> =
            file.strip_prefix(&self.identity).ok()?.iter().map(|part| part.to_str()).collect();
        let mut uri = self.uri.clone();
        uri.path_segments_mut().ok()?.pop_if_empty().extend(parts?);
        Some(uri)
    }
}

/// By identity, the URI under which the client last opened each file.
#[derive(Default)]
pub struct ClientUris(Mutex<HashMap<PathBuf, Url>>);

impl ClientUris {
    pub fn insert(&self, identity: &Path, uri: &Url) {
        lock(&self.0).insert(identity.into(), uri.clone());
    }

    /// For a file that the client has never opened, this extends the URI of its workspace folder.
    pub fn uri(&self, identity: &Path, folders: &[Folder]) -> Option<Url> {
        let in_folder = || folders.iter().find_map(|folder| folder.uri_of(identity));
        lock(&self.0).get(identity).cloned().or_else(in_folder).or_else(|| Url::from_file_path(identity).ok())
    }
}
