//! Reading files: from the disk, and once only within an analysis.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gcnls_asm::Files;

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
}

/// The text of a stream, under the same rules as a file's.
pub fn read_text(reader: impl Read) -> io::Result<Arc<String>> {
    decode(read_all(reader, 0)?)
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

/// The files as one analysis sees them, however many walks it takes.
pub(crate) struct Snapshot<'a> {
    pub outside: &'a dyn Files,
    cancel: &'a AtomicBool,
    texts: RefCell<BTreeMap<PathBuf, Arc<String>>>,
    dependencies: RefCell<Dependencies>,
}

#[derive(Default)]
pub(crate) struct Dependencies {
    pub read: BTreeSet<PathBuf>,
    /// Looked for in vain. Creating one may change the result.
    pub absent: BTreeSet<PathBuf>,
}

impl<'a> Snapshot<'a> {
    pub fn new(outside: &'a dyn Files, cancel: &'a AtomicBool) -> Self {
        Self { outside, cancel, texts: RefCell::default(), dependencies: RefCell::default() }
    }

    pub fn into_dependencies(self) -> Dependencies {
        self.dependencies.into_inner()
    }

    fn note<T>(&self, path: &Path, result: io::Result<T>) -> io::Result<T> {
        let Dependencies { read, absent } = &mut *self.dependencies.borrow_mut();
        (if result.is_ok() { read } else { absent }).insert(path.into());
        result
    }
}

impl Files for Snapshot<'_> {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        if let Some(text) = self.texts.borrow().get(path) {
            return Ok(text.clone());
        }
        let text = self.note(path, self.outside.text(path))?;
        self.texts.borrow_mut().insert(path.into(), text.clone());
        Ok(text)
    }

    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.note(path, self.outside.bytes(path))
    }

    fn cancelled(&self) -> bool {
        self.cancel.load(Ordering::Relaxed)
    }
}

/// An absolute path without its `.` and `..`. It names the same file, so a link is followed if `..` comes after it.
pub fn normalize(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut normal, component| {
        if component == Component::ParentDir {
            if normal.is_symlink() {
                normal = normal.canonicalize().unwrap_or(normal);
            }
            normal.pop();
        } else {
            normal.push(component);
        }
        normal
    })
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// The offset of each line. Lines end as an editor's do: at `\n`, `\r\n` or `\r`.
pub fn line_starts(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    let ends = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
    std::iter::once(0).chain(ends.map(|end| end + 1))
}

/// A word in a text, with the rest of its line.
pub(crate) struct Mention<'a> {
    pub before: &'a str,
    pub after: &'a str,
    /// The offset of `after`.
    pub end: usize,
}

impl Mention<'_> {
    pub fn starts_line(&self) -> bool {
        self.before.trim_ascii().is_empty()
    }
}

/// The first mention of `word` on each line. This is for what must be known before the text is assembled.
pub(crate) fn mentions<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = Mention<'a>> {
    let (bytes, finder, mut from) = (text.as_bytes(), memchr::memmem::Finder::new(word), 0);
    std::iter::from_fn(move || {
        let at = from + finder.find(&bytes[from..])?;
        let start = memchr::memrchr2(b'\n', b'\r', &bytes[..at]).map_or(0, |end| end + 1);
        let end = at + word.len();
        from = memchr::memchr2(b'\n', b'\r', &bytes[end..]).map_or(text.len(), |length| end + length);
        Some(Mention { before: &text[start..at], after: &text[end..from], end })
    })
}
