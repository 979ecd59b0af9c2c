//! What a path names. Links, `..` and redirections give one file many names, so spellings are never compared.

use std::fs;
use std::path::{Path, PathBuf};

use crate::files::{folder_of, normalize};

/// Equal for all names of one file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FileIdentity {
    Inode {
        device: u64,
        number: u64,
    },
    /// Where a write would create the file, or where it is on a system without inodes.
    Path(PathBuf),
}

impl FileIdentity {
    pub fn of(path: &Path) -> Self {
        Self::inode(path).unwrap_or_else(|| {
            // The system cannot follow `absent/../k.s`, and a write, which makes folders, can.
            let path = real_path(path);
            Self::inode(&path).unwrap_or(Self::Path(path))
        })
    }

    #[cfg(unix)]
    fn inode(path: &Path) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        let metadata = fs::metadata(path).ok()?;
        Some(Self::Inode { device: metadata.dev(), number: metadata.ino() })
    }

    #[cfg(not(unix))]
    fn inode(_: &Path) -> Option<Self> {
        None
    }
}

/// The path with its links followed, even a last one that leads to no file yet.
pub fn real_path(path: &Path) -> PathBuf {
    /// Where Linux, too, takes a chain of links for a loop.
    const MOST_LINKS: usize = 40;
    let mut path = existing_part_resolved(&std::path::absolute(path).unwrap_or_else(|_| path.into()));
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path = existing_part_resolved(&folder_of(&path).join(target));
    }
    path
}

fn existing_part_resolved(path: &Path) -> PathBuf {
    let path = normalize(path);
    let follow = |start: &Path| {
        let mut real = start.canonicalize().ok()?;
        real.extend(path.strip_prefix(start).ok()?);
        Some(real)
    };
    path.ancestors().find_map(follow).unwrap_or_else(|| path.clone())
}
