//! Changing a source. Unlike an output, it cannot be made again, and it stays the same file: with its other links,
//! its owner and its permissions.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use gcnls_source::{Disk, Files, folder_of};

const UTF8_MARK: &[u8] = "\u{feff}".as_bytes();

/// Permission to change a source, for as long as it holds the text that was analysed.
pub struct Revision {
    path: PathBuf,
    old: Vec<u8>,
    has_mark: bool,
}

impl Revision {
    /// Fails if the file cannot be written or does not hold `text`; with `InvalidData` if it is not UTF-8.
    pub fn begin(path: &Path, text: &str) -> io::Result<Self> {
        let (_, old) = open(path)?;
        if str::from_utf8(&old).is_err() {
            return Err(io::Error::new(ErrorKind::InvalidData, "it is not UTF-8; convert it first"));
        }
        match old.strip_suffix(text.as_bytes()) {
            Some(mark @ ([] | UTF8_MARK)) => {
                Ok(Self { path: Disk.real_path(path), has_mark: !mark.is_empty(), old })
            }
            _ => Err(changed()),
        }
    }

    /// Writes in place, so a whole copy of the new text goes to the disk first, and stays if all else fails.
    pub fn write(&self, text: &str) -> io::Result<()> {
        let new = [if self.has_mark { UTF8_MARK } else { &[] }, text.as_bytes()].concat();
        let mut copy = tempfile::Builder::new().prefix(".gcnls-").tempfile_in(folder_of(&self.path))?;
        copy.as_file_mut().write_all(&new)?;
        copy.as_file().sync_data()?;
        let (mut file, present) = open(&self.path)?;
        if present != self.old {
            return Err(changed());
        }
        let Err(error) = overwrite(&mut file, self.old.len(), &new) else { return Ok(()) };
        if overwrite(&mut file, self.old.len(), &self.old).is_ok() {
            return Err(error);
        }
        let (_, kept) = copy.keep()?;
        Err(io::Error::other(format!(
            "{error}; it may be damaged, and its new text is in {}",
            kept.display()
        )))
    }
}

fn changed() -> io::Error {
    io::Error::other("it has changed since it was read; try again")
}

fn open(path: &Path) -> io::Result<(File, Vec<u8>)> {
    let mut file = File::options().read(true).write(true).open(path)?;
    let mut bytes = Vec::new();
    // This only keeps two calls of gcnls apart, so a file system without locks is no reason to stop.
    file.lock().ok();
    file.read_to_end(&mut bytes)?;
    Ok((file, bytes))
}

/// What lies past the old end goes first, so that a full disk shows before any old byte is touched.
fn overwrite(file: &mut File, old_length: usize, bytes: &[u8]) -> io::Result<()> {
    let (head, tail) = bytes.split_at(old_length.min(bytes.len()));
    for (offset, part) in [(head.len(), tail), (0, head)] {
        file.seek(SeekFrom::Start(offset as u64))?;
        file.write_all(part)?;
    }
    file.set_len(bytes.len() as u64)?;
    file.sync_data()
}

#[test]
fn a_source_that_changed_since_it_was_read_is_left_alone() {
    let folder = tempfile::TempDir::new().unwrap();
    let path = folder.path().join("k.s");
    std::fs::write(&path, "s_nop 0\ns_endpgm\n").unwrap();
    assert!(Revision::begin(&path, "s_endpgm\n").is_err());
    let revision = Revision::begin(&path, "s_nop 0\ns_endpgm\n").unwrap();
    std::fs::write(&path, "s_nop 1\ns_endpgm\n").unwrap();
    assert!(revision.write("fixed").unwrap_err().to_string().contains("has changed"));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "s_nop 1\ns_endpgm\n");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}
