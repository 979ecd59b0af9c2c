//! Telling that a file has changed, and finding the assembly in a folder.

use std::collections::VecDeque;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use foldhash::HashSet;

use super::outline::is_named_as_assembly;
use crate::real_path;

/// What the file system tells of a file's contents without their being read.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    modified: Option<SystemTime>,
    length: u64,
    /// Unlike the time of modification, no tool can set this one back.
    #[cfg(unix)]
    status_changed: (i64, i64),
    /// A link may be pointed at another file, whose length and times are the same.
    #[cfg(unix)]
    inode: u64,
}

impl Stamp {
    /// `None` if there is no such file.
    pub fn of(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::new)
    }

    fn new(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            modified: metadata.modified().ok(),
            length: metadata.len(),
            #[cfg(unix)]
            status_changed: (metadata.ctime(), metadata.ctime_nsec()),
            #[cfg(unix)]
            inode: metadata.ino(),
        }
    }
}

/// How far a search for sources goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// The folder alone.
    Folder,
    /// The folders under it too, where nobody has said that they are a project.
    Surroundings,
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
pub(super) fn list(top: &Path, reach: Reach, cancel: &AtomicBool) -> (Vec<Listed>, bool) {
    let (mut found, mut seen, mut count) = (Vec::new(), HashSet::default(), 0);
    let mut folders = VecDeque::from([(top.to_owned(), real_path(top))]);
    // Links come last, so that a file which has a path without one is known by that.
    let mut links = Vec::new();
    while let Some((folder, real_folder)) = folders.pop_front().or_else(|| links.pop()) {
        if !seen.insert(real_folder.clone()) {
            continue;
        }
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            count += 1;
            if count > reach.most_entries() || cancel.load(Ordering::Relaxed) {
                return (found, false);
            }
            let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
            if is_hidden(&name) || kind.is_file() && !is_named_as_assembly(name.as_ref()) {
                continue;
            }
            let path = entry.path();
            let Ok(metadata) = fs::metadata(&path) else { continue };
            let identity = if kind.is_symlink() { real_path(&path) } else { real_folder.join(&name) };
            if metadata.is_file() && is_named_as_assembly(&path) {
                found.push(Listed {
                    path,
                    identity,
                    stamp: Stamp::new(&metadata),
                    is_link: kind.is_symlink(),
                });
            } else if metadata.is_dir() && reach != Reach::Folder {
                match kind.is_symlink() {
                    true => links.push((path, identity)),
                    false => folders.push_back((path, identity)),
                }
            }
        }
    }
    (found, true)
}
