//! Writing outputs: atomically, and never unasked over a file that gcnls did not write.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use gcnls_asm::Files;

use crate::files::{Disk, folder_of, normalize};

/// What saving a document did.
#[derive(Debug)]
pub enum Saved {
    /// It is a fragment, defines no kernel, or has no stated target.
    Skipped,
    Written(PathBuf),
    /// It has errors. `stale` is the last good output, which was kept.
    Failed {
        stale: Option<PathBuf>,
    },
    Refused(OutputError),
}

#[derive(Debug, thiserror::Error)]
pub enum OutputError {
    #[error("gcnls did not write {}, so it leaves that file as it is", .0.display())]
    Foreign(PathBuf),
    #[error("gcnls cannot tell whether it wrote {}, as it cannot keep its record in {}: {}", .0.display(), .1.display(), .2)]
    Unrecorded(PathBuf, PathBuf, io::Error),
    #[error("{} is outside the workspace and the source's folder, so saving does not write it", .0.display())]
    Outside(PathBuf),
    #[error("cannot write {}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
}

/// Gives a file new contents in one step, so that no reader sees half of them.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // Renaming over `/dev/null` would take the device away.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes);
    }
    let path = real_path(path);
    let mut temporary = tempfile::Builder::new()
        .prefix(".gcnls-")
        .make_in(folder_of(&path), |path| fs::File::create_new(path))?;
    temporary.write_all(bytes)?;
    if let Some(metadata) = existing {
        temporary.as_file().set_permissions(metadata.permissions())?;
    }
    Ok(temporary.persist(&path).map(drop)?)
}

/// Writes an output that the user named, and records it as ours.
pub fn write_output(path: &Path, bytes: &[u8]) -> Result<(), OutputError> {
    // The record comes first, so that the output is never ours without it. A cache that cannot be written must not
    // fail a build; `write_guarded` tells of it when it matters.
    Record::new(path, bytes).save().ok();
    replace(path, bytes).map_err(|error| OutputError::Io(path.into(), error))
}

/// Writes an output whose name gcnls chose, unless something else is there.
pub fn write_guarded(path: &Path, bytes: &[u8]) -> Result<(), OutputError> {
    if path.symlink_metadata().is_ok() && !is_ours(path) && Disk.bytes(path).ok().as_deref() != Some(bytes) {
        let record = Record::new(path, bytes);
        record.save().map_err(|error| OutputError::Unrecorded(path.into(), record.file, error))?;
        return Err(OutputError::Foreign(path.into()));
    }
    fs::create_dir_all(folder_of(path)).map_err(|error| OutputError::Io(path.into(), error))?;
    write_output(path, bytes)
}

/// Whether the file is still as gcnls wrote or adopted it.
pub(crate) fn is_ours(path: &Path) -> bool {
    Disk.bytes(path).is_ok_and(|bytes| Record::new(path, &bytes).is_saved())
}

/// Makes an existing file count as an output of gcnls, which may then replace it.
pub fn adopt(path: &Path) -> Result<(), OutputError> {
    let adopted = Disk.bytes(path).and_then(|bytes| Record::new(path, &bytes).save());
    adopted.map_err(|error| OutputError::Io(path.into(), error))
}

/// Whether `path` is under one of the folders, once links are followed.
pub(crate) fn is_inside<'a>(path: &Path, mut folders: impl Iterator<Item = &'a Path>) -> bool {
    let path = real_path(path);
    folders.any(|folder| path.starts_with(real_path(folder)))
}

/// The path with its links followed, as far as it exists.
fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let follow = |start: &Path| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?));
    normalize(&path.ancestors().find_map(follow).unwrap_or_else(|| path.clone()))
}

/// The path and hash of an output, as a line in one of 256 files. Lines are appended, so builds at the same time
/// need no lock, and one that is killed leaves the last output's line in place.
struct Record {
    file: PathBuf,
    line: String,
}

impl Record {
    fn new(output: &Path, bytes: &[u8]) -> Self {
        let output = real_path(output);
        let cache = env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let cache = cache.unwrap_or_else(|| env::home_dir().unwrap_or_else(env::temp_dir).join(".cache"));
        let name =
            format!("gcnls/outputs/{:02x}", crc32fast::hash(output.as_os_str().as_encoded_bytes()) as u8);
        let line = format!("{:08x} {} {}\n", crc32fast::hash(bytes), bytes.len(), output.display());
        Self { file: cache.join(name), line }
    }

    fn is_saved(&self) -> bool {
        fs::read_to_string(&self.file).is_ok_and(|saved| saved.contains(&self.line))
    }

    fn save(&self) -> io::Result<()> {
        const LINES_BETWEEN_SWEEPS: usize = 128;
        let saved = fs::read_to_string(&self.file).unwrap_or_default();
        if saved.ends_with(&self.line) {
            return Ok(());
        }
        match saved.lines().count() {
            0 => fs::create_dir_all(folder_of(&self.file))?,
            count if count.is_multiple_of(LINES_BETWEEN_SWEEPS) => {
                replace(&self.file, swept(&saved).as_bytes())?
            }
            _ => {}
        }
        fs::File::options().append(true).create(true).open(&self.file)?.write_all(self.line.as_bytes())
    }
}

/// The last few lines of each path. Those of an output that is gone are dropped, unless it may be about to appear.
fn swept(saved: &str) -> String {
    const KEPT_LINES: usize = 16;
    let mut counts = HashMap::<String, usize>::new();
    let is_kept = |&(age, line): &(usize, &str)| {
        let path = line.trim_end_matches('\n').splitn(3, ' ').last().unwrap_or_default();
        let count = counts.entry(path.into()).and_modify(|count| *count += 1).or_insert(1);
        *count <= KEPT_LINES
            && (age < KEPT_LINES || path.contains(char::REPLACEMENT_CHARACTER) || Path::new(path).exists())
    };
    let kept: Vec<_> = saved.split_inclusive('\n').rev().enumerate().filter(is_kept).collect();
    kept.into_iter().rev().map(|(_, line)| line).collect()
}

#[test]
fn a_sweep_keeps_the_newest_lines_of_outputs_that_exist() {
    let lines = |path: &str, hashes: std::ops::Range<u32>| {
        hashes.map(|hash| format!("{hash} 1 {path}\n")).collect::<String>()
    };
    let (here, gone) = (env!("CARGO_MANIFEST_PATH"), "no such.co");
    let saved = [lines(gone, 0..2), lines(here, 0..20), lines(gone, 2..3)].concat();
    assert_eq!(swept(&saved), [lines(here, 4..20), lines(gone, 2..3)].concat());
}
