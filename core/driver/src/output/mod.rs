//! Every write to a user's files. This module alone goes to the disk, and not through the caller's [`Files`].
//!
//! An output is claimed from [`Outputs`] before it can be written, so it is never an input nor another output. It is
//! replaced atomically, and never unasked if gcnls did not write it. A source is changed only as a [`Revision`].

mod on_save;
mod record;
mod revision;

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use gcnls_source::{Disk, FileIdentity, Files, folder_of};

pub use self::on_save::{Build, Obstacle};
use self::record::Record;
pub use self::revision::Revision;

/// Why an output was not written.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message tells of its case and its fields")]
pub enum OutputError {
    #[error("{} is an input{}, so it cannot be an output", .output.display(), alias(.output, .input))]
    Input { output: PathBuf, input: PathBuf },
    #[error("{first} and {second} would both write {}", .output.display())]
    Twice { output: PathBuf, first: String, second: String },
    #[error("{} is the output of {} too, so it stays as it is; give each source its own `output` in gcnls.toml", .output.display(), .other.display())]
    Shared { output: PathBuf, other: PathBuf },
    #[error("gcnls did not write {}, so it leaves that file as it is", .0.display())]
    Foreign(PathBuf),
    #[error("gcnls cannot tell whether it wrote {}, as it cannot keep its record in {}: {}", .0.display(), .1.display(), .2)]
    Unrecorded(PathBuf, PathBuf, io::Error),
    #[error("{} is outside the workspace and the source's folder, so saving does not write it", .0.display())]
    Outside(PathBuf),
    #[error("cannot write {}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
}

fn alias(output: &Path, input: &Path) -> String {
    if input.ends_with(output) { String::new() } else { format!(" (it is {})", input.display()) }
}

/// The files that one call reads and those that it will write.
pub struct Outputs {
    inputs: HashMap<FileIdentity, PathBuf>,
    /// What writes each output, in the words of a message.
    writers: HashMap<FileIdentity, String>,
}

impl Outputs {
    /// For a call that reads these files.
    pub fn sparing<'a>(inputs: impl IntoIterator<Item = &'a Path>) -> Self {
        // A terminal or a pipe has no contents to lose.
        let files = HashSet::<_>::from_iter(inputs).into_iter().filter(|path| path.is_file());
        Self {
            inputs: files.map(|path| (FileIdentity::of(&Disk, path), path.into())).collect(),
            writers: HashMap::new(),
        }
    }

    /// Writes nothing, so that a call can claim all its outputs before it touches one. Messages name the `writer`.
    pub fn claim(&mut self, path: &Path, writer: &str) -> Result<Output, OutputError> {
        let identity = FileIdentity::of(&Disk, path);
        if let Some(input) = self.inputs.get(&identity) {
            return Err(OutputError::Input { output: path.into(), input: input.clone() });
        }
        match self.writers.insert(identity.clone(), writer.into()) {
            Some(first) if identity != FileIdentity::of(&Disk, Path::new("/dev/null")) => {
                Err(OutputError::Twice { output: path.into(), first, second: writer.into() })
            }
            _ => Ok(Output { path: path.into(), source: None }),
        }
    }
}

/// Permission to write one file.
pub struct Output {
    path: PathBuf,
    source: Option<PathBuf>,
}

impl Output {
    /// Has the record name the source, so that saving another source does not replace the file.
    pub fn built_from(self, source: &Path) -> Self {
        Self { source: Some(source.into()), ..self }
    }

    /// Replaces whatever is there.
    pub fn write(&self, bytes: &[u8]) -> Result<(), OutputError> {
        self.write_as_copy_of(&self.path, bytes)
    }

    /// The same, with the permissions of `original`, so that the copy of a program still runs.
    pub fn write_as_copy_of(&self, original: &Path, bytes: &[u8]) -> Result<(), OutputError> {
        replace_like(&self.path, original, bytes).map_err(|error| OutputError::Io(self.path.clone(), error))
    }

    /// Replaces whatever is there, and records the file as ours.
    pub fn write_recorded(&self, bytes: &[u8]) -> Result<(), OutputError> {
        // The record comes first, so that the output is never ours without it. A cache that cannot be written must
        // not fail a build; `write_guarded` tells of it when it matters.
        Record::new(&self.path, bytes).with_source(self.source.as_deref()).save().ok();
        self.write(bytes)
    }

    /// For an output whose name gcnls chose: writes it unless something else is there.
    pub fn write_guarded(&self, bytes: &[u8]) -> Result<(), OutputError> {
        let path = self.path.as_path();
        if path.symlink_metadata().is_ok()
            && !is_ours(path)
            && Disk.bytes(path).ok().as_deref() != Some(bytes)
        {
            let record = Record::new(path, bytes);
            record.save().map_err(|error| OutputError::Unrecorded(path.into(), record.file, error))?;
            return Err(OutputError::Foreign(path.into()));
        }
        fs::create_dir_all(folder_of(path)).map_err(|error| OutputError::Io(path.into(), error))?;
        self.write_recorded(bytes)
    }
}

/// Gives a file new contents in one step, so that no reader sees half of them.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace_like(path, path, bytes)
}

/// The file gets the permissions of `model`, if there is such a file.
fn replace_like(path: &Path, model: &Path, bytes: &[u8]) -> io::Result<()> {
    // Renaming over `/dev/null` would take the device away.
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes);
    }
    let path = Disk.real_path(path);
    let mut temporary = tempfile::Builder::new()
        .prefix(".gcnls-")
        .make_in(folder_of(&path), |path| fs::File::create_new(path))?;
    temporary.write_all(bytes)?;
    if let Some(metadata) = fs::metadata(model).ok().filter(fs::Metadata::is_file) {
        temporary.as_file().set_permissions(metadata.permissions())?;
    }
    Ok(temporary.persist(&path).map(drop)?)
}

/// Whether the file is still as gcnls wrote or adopted it.
fn is_ours(path: &Path) -> bool {
    Disk.bytes(path).is_ok_and(|bytes| Record::new(path, &bytes).is_saved())
}

/// The source from which gcnls built the file that is there now.
fn source_of(output: &Path) -> Option<PathBuf> {
    Record::new(output, &Disk.bytes(output).ok()?).source()
}

/// Makes an existing file count as an output of gcnls, which may then replace it.
pub fn adopt(path: &Path) -> Result<(), OutputError> {
    let adopted = Disk.bytes(path).and_then(|bytes| Record::new(path, &bytes).save());
    adopted.map_err(|error| OutputError::Io(path.into(), error))
}

/// Whether `path` is under one of the folders, once links are followed.
fn is_inside<'a>(path: &Path, mut folders: impl Iterator<Item = &'a Path>) -> bool {
    let path = Disk.real_path(path);
    folders.any(|folder| path.starts_with(Disk.real_path(folder)))
}

/// Where gcnls keeps its records for this user.
pub fn cache_folder() -> PathBuf {
    let cache = env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    cache.unwrap_or_else(|| env::home_dir().unwrap_or_else(env::temp_dir).join(".cache")).join("gcnls")
}
