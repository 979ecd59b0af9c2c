//! The one way in which the core reads files and folders.

use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

/// A file system, for reading.
///
/// Only [`text`](Self::text) is required. That makes a set of texts in memory, with no folders to list and no links.
/// A layer over other files, such as an editor's buffers over the disk, names those as its [`base`](Self::base).
pub trait Files {
    /// The text of a source file. Handing back the same `Arc` says at no cost that it has not changed.
    fn text(&self, path: &Path) -> io::Result<Arc<String>>;

    /// The files underneath, which answer whatever these do not answer themselves.
    fn base(&self) -> Option<&dyn Files> {
        None
    }

    /// The contents of a file that need not be text, such as one that `.incbin` names.
    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        match self.base() {
            Some(base) => base.bytes(path),
            None => Ok(self.text(path)?.as_bytes().into()),
        }
    }

    /// What a folder holds, in no order; nothing if it cannot be read.
    fn entries(&self, folder: &Path) -> Box<dyn Iterator<Item = FolderEntry>> {
        self.base().map_or_else(|| Box::new(std::iter::empty()) as _, |base| base.entries(folder))
    }

    /// The stamp of what a path leads to, or `None` if nothing is stored there.
    fn stat(&self, path: &Path) -> Option<Stamp> {
        self.base()?.stat(path)
    }

    /// The path without its `.` and `..`. It names the same file, so a link is followed if `..` comes after it.
    fn normal_path(&self, path: &Path) -> PathBuf {
        self.base().map_or_else(|| without_dots(path, |_| None), |base| base.normal_path(path))
    }

    /// The path with its links followed, even a last one that leads to no file yet.
    fn real_path(&self, path: &Path) -> PathBuf {
        self.base().map_or_else(|| self.normal_path(path), |base| base.real_path(path))
    }

    /// Whether the result of the work that reads these files is no longer wanted. Long loops ask now and then.
    fn cancelled(&self) -> bool {
        false
    }
}

/// A name in a folder.
pub struct FolderEntry {
    /// Without the folder.
    pub name: OsString,
    /// A link is not followed.
    pub kind: EntryKind,
}

/// What a name in a file system stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A directory.
    Folder,
    /// A symbolic link.
    Link,
    /// A device, a pipe or a socket.
    Special,
}

/// What the disk tells of a file without its being read. Two stamps differ if the file has changed between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// Never a link, as those are followed.
    pub kind: EntryKind,
    pub(crate) modified: Option<SystemTime>,
    pub(crate) length: u64,
    /// A link may be pointed at another file, whose length and times are the same.
    pub(crate) inode: Option<Inode>,
    /// Unix's `ctime`. Unlike the time of modification, no tool can set it back.
    pub(crate) status_changed: Option<(i64, i64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Inode {
    pub device: u64,
    pub number: u64,
}

/// Equal for all names of one file. Links, `..` and redirections give a file many, so spellings are never compared.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileIdentity(Identity);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Identity {
    Inode(Inode),
    /// Where a write would create the file, or where it is on a system without inodes.
    Path(PathBuf),
}

impl FileIdentity {
    /// The file need not exist.
    pub fn of(files: &dyn Files, path: &Path) -> Self {
        let inode = |path: &Path| files.stat(path)?.inode.map(Identity::Inode);
        Self(inode(path).unwrap_or_else(|| {
            // The system cannot follow `absent/../k.s`, and a write, which makes folders, can.
            let path = files.real_path(path);
            inode(&path).unwrap_or(Identity::Path(path))
        }))
    }
}

/// The folder that holds a file. A root is its own.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Removes `.` and `..`. `link_target` says where the part before a `..` leads, if it is a link.
pub(crate) fn without_dots(path: &Path, link_target: impl Fn(&Path) -> Option<PathBuf>) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normal = link_target(&normal).unwrap_or(normal);
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    normal
}
