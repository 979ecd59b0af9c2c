//! The real file system.

use std::borrow::Cow;
use std::fs::{self, FileType};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::files::{EntryKind, Files, FolderEntry, Stamp, folder_of, without_dots};

const LARGEST_FILE: u64 = 256 << 20;

/// The files on disk. It refuses pipes and devices, which could block or never end.
pub struct Disk;

impl Files for Disk {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        decode(self.bytes(path)?)
    }

    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
        }
        check_size(metadata.len())?;
        read_all(fs::File::open(path)?, metadata.len())
    }

    fn entries(&self, folder: &Path) -> Box<dyn Iterator<Item = FolderEntry>> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        Box::new(entries.filter_map(|entry| {
            Some(FolderEntry { kind: kind_of(entry.file_type().ok()?), name: entry.file_name() })
        }))
    }

    fn stat(&self, path: &Path) -> Option<Stamp> {
        let metadata = fs::metadata(path).ok()?;
        let stamp = Stamp {
            kind: kind_of(metadata.file_type()),
            modified: metadata.modified().ok(),
            length: metadata.len(),
            inode: None,
            status_changed: None,
        };
        #[cfg(unix)]
        let stamp = {
            use std::os::unix::fs::MetadataExt;
            Stamp {
                inode: Some(crate::files::Inode { device: metadata.dev(), number: metadata.ino() }),
                status_changed: Some((metadata.ctime(), metadata.ctime_nsec())),
                ..stamp
            }
        };
        Some(stamp)
    }

    fn normal_path(&self, path: &Path) -> PathBuf {
        without_dots(path, |start| start.is_symlink().then(|| start.canonicalize().ok())?)
    }

    fn real_path(&self, path: &Path) -> PathBuf {
        /// Where Linux, too, takes a chain of links for a loop.
        const MOST_LINKS: usize = 40;
        let mut path = existing_part_resolved(&std::path::absolute(path).unwrap_or_else(|_| path.into()));
        for _ in 0..MOST_LINKS {
            let Ok(target) = fs::read_link(&path) else { break };
            path = existing_part_resolved(&folder_of(&path).join(target));
        }
        path
    }
}

fn kind_of(file_type: FileType) -> EntryKind {
    if file_type.is_file() {
        EntryKind::File
    } else if file_type.is_dir() {
        EntryKind::Folder
    } else if file_type.is_symlink() {
        EntryKind::Link
    } else {
        EntryKind::Special
    }
}

fn existing_part_resolved(path: &Path) -> PathBuf {
    let path = Disk.normal_path(path);
    let follow = |start: &Path| {
        let mut real = start.canonicalize().ok()?;
        real.extend(path.strip_prefix(start).ok()?);
        Some(real)
    };
    path.ancestors().find_map(follow).unwrap_or_else(|| path.clone())
}

/// The text of a stream, under the same rules as a file's.
pub fn read_text(reader: impl Read) -> io::Result<Arc<String>> {
    decode(read_all(reader, 0)?)
}

/// The bytes of a stream, under the same limit.
pub fn read_bytes(reader: impl Read) -> io::Result<Vec<u8>> {
    read_all(reader, 0)
}

fn read_all(reader: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected as usize);
    reader.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    check_size(bytes.len() as u64).map(|()| bytes)
}

fn check_size(size: u64) -> io::Result<()> {
    let too_large = || format!("it is larger than the limit of {} MiB", LARGEST_FILE >> 20);
    if size <= LARGEST_FILE { Ok(()) } else { Err(io::Error::new(ErrorKind::FileTooLarge, too_large())) }
}

fn decode(bytes: Vec<u8>) -> io::Result<Arc<String>> {
    let text = match encoding_rs::UTF_8.decode(&bytes).0 {
        // Plain UTF-8 keeps its buffer, as a copy would be a large part of a build's time.
        Cow::Borrowed(text) if text.len() == bytes.len() => {
            String::from_utf8(bytes).map_err(io::Error::other)?
        }
        text => text.into_owned(),
    };
    if text.bytes().take(64).any(|byte| byte == 0) {
        let reason = "it is not text; save a source as UTF-8, or read a code object with `gcnls disasm`";
        return Err(io::Error::new(ErrorKind::InvalidData, reason));
    }
    Ok(Arc::new(text))
}
