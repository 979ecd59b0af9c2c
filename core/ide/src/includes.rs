//! Finding the sources that include a fragment.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use gcnls_asm::Files;

use crate::files::{Snapshot, folder_of, mentions};

/// One search looks at no more entries of folders, and reads no more bytes, than this.
const MOST_ENTRIES: usize = 50_000;
const MOST_BYTES: usize = 256 << 20;

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// Whether the name says that a file is only for including.
pub(crate) fn is_named_as_fragment(path: &Path) -> bool {
    has_extension(path, &["inc", "h", "mac"])
}

/// The names in a text's `.include` lines, whatever conditions they are under.
pub(crate) fn included_names(text: &str) -> impl Iterator<Item = &str> {
    mentions(text, ".include").filter_map(|mention| mention.quoted_operand())
}

/// Yields the sources that seem to include a file, directly or through other fragments, nearest first.
pub(crate) struct Includers<'a> {
    files: &'a Snapshot<'a>,
    open: &'a [PathBuf],
    unread: VecDeque<PathBuf>,
    folders: VecDeque<PathBuf>,
    /// The folders around the fragment's that are not yet in `folders`, outermost first.
    surroundings: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
    /// Each file read so far, with the names that it includes.
    read: Vec<(PathBuf, Vec<PathBuf>)>,
    /// The fragment, and the fragments that lead to it.
    wanted: Vec<PathBuf>,
    bytes: usize,
}

impl<'a> Includers<'a> {
    pub fn new(fragment: &Path, workspace: &[PathBuf], open: &'a [PathBuf], files: &'a Snapshot) -> Self {
        let folder = folder_of(fragment);
        let inside = |around: &&Path| workspace.iter().any(|top| around.starts_with(top));
        let mut surroundings: Vec<_> =
            folder.ancestors().skip(1).take_while(inside).map(PathBuf::from).collect();
        surroundings.reverse();
        let mut unread: Vec<_> = open.iter().filter(|path| *path != fragment).cloned().collect();
        unread.sort();
        Self {
            seen: unread.iter().cloned().chain([fragment.into(), folder.into()]).collect(),
            unread: unread.into(),
            folders: [folder.into()].into(),
            wanted: vec![fragment.into()],
            read: Vec::new(),
            bytes: 0,
            files,
            open,
            surroundings,
        }
    }

    fn list_next_folder(&mut self) -> Option<()> {
        let folder = self.folders.pop_front().or_else(|| self.surroundings.pop())?;
        self.seen.insert(folder.clone());
        let mut entries: Vec<_> =
            fs::read_dir(folder).into_iter().flatten().flatten().take(MOST_ENTRIES).collect();
        entries.sort_by_cached_key(|entry| entry.file_name());
        for entry in entries {
            let path = entry.path();
            if entry.file_name().as_encoded_bytes().starts_with(b".") || !self.seen.insert(path.clone()) {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                self.folders.push_back(path);
            } else if has_extension(&path, &["s", "asm", "inc", "mac", "isa", "gcn", "clrx"]) {
                self.unread.push_back(path);
            }
        }
        Some(())
    }

    fn read_file(&mut self, path: PathBuf) {
        // Read as bytes, a file that turns out to be unrelated is not kept or watched.
        let bytes = match self.open.contains(&path) {
            true => self.files.outside.text(&path).map(|text| text.as_bytes().to_vec()),
            false => self.files.outside.bytes(&path),
        };
        let bytes = bytes.unwrap_or_default();
        self.bytes += bytes.len();
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let names: Vec<_> =
            included_names(&text).filter_map(|name| Path::new(name).file_name()).map(PathBuf::from).collect();
        if !names.is_empty() {
            self.read.push((path, names));
        }
    }
}

impl Iterator for Includers<'_> {
    type Item = PathBuf;

    fn next(&mut self) -> Option<PathBuf> {
        let mut checked = 0;
        while self.seen.len() < MOST_ENTRIES && self.bytes < MOST_BYTES && !self.files.cancelled() {
            let is_wanted = |name: &PathBuf| self.wanted.iter().any(|wanted| wanted.ends_with(name));
            if let Some(index) =
                self.read[checked..].iter().position(|(_, names)| names.iter().any(is_wanted))
            {
                let (includer, _) = self.read.remove(checked + index);
                if !is_named_as_fragment(&includer) {
                    return Some(includer);
                }
                self.wanted.push(includer);
                checked = 0;
                continue;
            }
            checked = self.read.len();
            match self.unread.pop_front() {
                Some(path) => self.read_file(path),
                None => self.list_next_folder()?,
            }
        }
        None
    }
}
