//! The edited texts, in memory, over the files on the disk.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Analysis, Disk, FileIdentity, Files, Position, Revision, TextEdit, apply};

/// An edit, which is the same one by whatever path its file was reached.
#[derive(Clone)]
pub(super) struct Change {
    pub file: FileIdentity,
    pub edit: TextEdit,
}

impl Change {
    pub fn new(edit: TextEdit) -> Self {
        Self { file: FileIdentity::of(&edit.location.path), edit }
    }

    fn key(&self) -> (&FileIdentity, Position, &str) {
        (&self.file, self.edit.location.start, &self.edit.text)
    }
}

impl PartialEq for Change {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Change {}

impl Hash for Change {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

/// A file for which there are fixes.
pub struct EditedFile {
    pub path: PathBuf,
    text: Arc<String>,
    fixes: usize,
    revision: io::Result<Revision>,
}

impl EditedFile {
    /// Returns the number of fixes that were written.
    pub fn write(self) -> io::Result<usize> {
        let revision = self.revision?;
        if self.fixes > 0 {
            revision.write(&self.text)?;
        }
        Ok(self.fixes)
    }
}

#[derive(Default)]
pub(super) struct WorkingCopy(BTreeMap<FileIdentity, EditedFile>);

impl WorkingCopy {
    /// The safe fixes of an analysis of this copy. Those of a file that cannot be written are left out, so that no
    /// other fix comes to rely on them.
    pub fn changes(&mut self, analysis: &Analysis) -> Vec<Change> {
        let mut is_writable = |Change { file, edit }: &Change| {
            let file = self.0.entry(file.clone()).or_insert_with(|| {
                let path = edit.location.path.to_path_buf();
                let text = analysis.text(&path).unwrap_or_default();
                EditedFile { revision: Revision::begin(&path, &text), path, text, fixes: 0 }
            });
            file.revision.is_ok()
        };
        super::safe_edits(analysis).into_iter().map(Change::new).filter(&mut is_writable).collect()
    }

    pub fn files(&self) -> Overlay<'_> {
        self.files_with(&[])
    }

    /// The files as they would be after the changes.
    pub fn files_with(&self, changes: &[Change]) -> Overlay<'_> {
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        changes.iter().for_each(|change| by_file.entry(&change.file).or_default().push(&change.edit));
        let edited =
            |(file, edits): (&FileIdentity, _)| (file.clone(), apply(&self.0[file].text, edits).0.into());
        Overlay { copy: self, edited: by_file.into_iter().map(edited).collect() }
    }

    pub fn commit(&mut self, changes: &[Change]) {
        for (identity, text) in self.files_with(changes).edited {
            let file = self.0.get_mut(&identity).expect("`changes` has entered it");
            file.text = text;
            file.fixes += changes.iter().filter(|change| change.file == identity).count();
        }
    }

    pub fn into_files(self) -> Vec<EditedFile> {
        let mut files: Vec<_> = self.0.into_values().collect();
        files.sort_by(|one, other| one.path.cmp(&other.path));
        files
    }
}

pub(super) struct Overlay<'a> {
    copy: &'a WorkingCopy,
    edited: BTreeMap<FileIdentity, Arc<String>>,
}

impl Files for Overlay<'_> {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        let file = FileIdentity::of(path);
        let text = self.edited.get(&file).or_else(|| Some(&self.copy.0.get(&file)?.text));
        text.cloned().map_or_else(|| Disk.text(path), Ok)
    }

    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        Disk.bytes(path)
    }
}
