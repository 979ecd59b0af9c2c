//! Finding the assembly in a folder.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashSet;
use gcnls_source::{EntryKind, Files, FolderEntry, Stamp};

use super::outline::is_named_as_assembly;

/// How far a search for sources goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// The folder alone.
    Folder,
    /// The folders under it too, where nobody has said that they are a project.
    Surroundings,
    /// The folders under it too, which the user has opened as a project.
    Workspace,
}

impl Reach {
    /// A search ends after so many entries of folders.
    pub const fn most_entries(self) -> usize {
        match self {
            Self::Folder | Self::Surroundings => 50_000,
            Self::Workspace => 1_000_000,
        }
    }
}

pub(super) struct Listed {
    pub path: PathBuf,
    pub identity: PathBuf,
    pub stamp: Stamp,
    pub is_link: bool,
}

pub(super) fn is_hidden(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

/// The assembly under a folder, and whether that is all of it. Links are followed, and hidden folders are not.
pub(super) fn list(files: &dyn Files, top: &Path, reach: Reach, cancel: &AtomicBool) -> (Vec<Listed>, bool) {
    let mut found = Vec::new();
    let mut seen = HashSet::default();
    let mut count = 0;
    let mut folders = VecDeque::from([(top.to_owned(), files.real_path(top))]);
    // Links come last, so that a file which has a path without one is known by that.
    let mut links = Vec::new();
    while let Some((folder, real_folder)) = folders.pop_front().or_else(|| links.pop()) {
        if !seen.insert(real_folder.clone()) {
            continue;
        }
        for FolderEntry { name, kind } in files.entries(&folder) {
            count += 1;
            if count > reach.most_entries() || cancel.load(Ordering::Relaxed) {
                return (found, false);
            }
            if is_hidden(&name) || kind == EntryKind::File && !is_named_as_assembly(name.as_ref()) {
                continue;
            }
            let path = folder.join(&name);
            let Some(stamp) = files.stat(&path) else { continue };
            let is_link = kind == EntryKind::Link;
            let identity = if is_link { files.real_path(&path) } else { real_folder.join(&name) };
            match stamp.kind {
                EntryKind::File if is_named_as_assembly(&path) => {
                    found.push(Listed { path, identity, stamp, is_link })
                }
                EntryKind::Folder if reach != Reach::Folder && is_link => links.push((path, identity)),
                EntryKind::Folder if reach != Reach::Folder => folders.push_back((path, identity)),
                _ => {}
            }
        }
    }
    (found, true)
}
