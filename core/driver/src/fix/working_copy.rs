//! The edited texts, in memory, over the files as they were.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcnls_source::{FileIdentity, Files, Position, TextEdit, apply};

use super::edited_text::EditedText;
use crate::Analysis;
use crate::output::Revision;

/// An edit, which is the same one by whatever path its file was reached.
#[derive(Clone)]
pub(super) struct Change {
    pub file: FileIdentity,
    pub edit: TextEdit,
}

impl Change {
    pub fn new(files: &dyn Files, edit: TextEdit) -> Self {
        Self { file: FileIdentity::of(files, &edit.location.path), edit }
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
    /// As the diagnostics name it.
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

/// The files that fixes may change.
pub(super) enum Scope {
    /// Any that can be written.
    Disk,
    /// The one that an editor asks about, saved or not.
    Buffer(FileIdentity),
}

pub(super) struct WorkingCopy<'a> {
    base: &'a dyn Files,
    scope: Scope,
    texts: BTreeMap<FileIdentity, EditedText>,
    revisions: BTreeMap<FileIdentity, io::Result<Revision>>,
}

impl<'a> WorkingCopy<'a> {
    pub fn new(base: &'a dyn Files, scope: Scope) -> Self {
        Self { base, scope, texts: BTreeMap::new(), revisions: BTreeMap::new() }
    }

    /// The safe fixes of an analysis of this copy. Those of a file that may not change are left out, so that no
    /// other fix comes to rely on them.
    pub fn changes(&mut self, analysis: &Analysis) -> Vec<Change> {
        let may_change = |Change { file, edit }: &Change| {
            let path = &edit.location.path;
            let new = || EditedText::new(path.clone(), analysis.text(path).unwrap_or_default());
            let edited = self.texts.entry(file.clone()).or_insert_with(new);
            match &self.scope {
                Scope::Buffer(document) => file == document,
                Scope::Disk => self
                    .revisions
                    .entry(file.clone())
                    .or_insert_with(|| Revision::begin(path, &edited.text))
                    .is_ok(),
            }
        };
        super::safe_edits(analysis)
            .into_iter()
            .map(|edit| Change::new(self.base, edit))
            .filter(may_change)
            .collect()
    }

    pub fn files(&self) -> Overlay<'_> {
        self.files_with(&[])
    }

    /// The files as they would be after the changes.
    pub fn files_with(&self, changes: &[Change]) -> Overlay<'_> {
        let edited =
            |(file, edits): (&FileIdentity, _)| (file.clone(), apply(&self.texts[file].text, edits).0.into());
        Overlay { copy: self, edited: by_file(changes).into_iter().map(edited).collect() }
    }

    pub fn commit(&mut self, changes: &[Change]) {
        for (file, edits) in by_file(changes) {
            self.texts.get_mut(file).expect("`changes` has entered it").commit(edits);
        }
    }

    pub fn edited(&self, file: &FileIdentity) -> Option<&EditedText> {
        self.texts.get(file)
    }

    pub fn into_files(self) -> Vec<EditedFile> {
        let edited = |(file, revision)| {
            let EditedText { path, text, fixes, .. } = &self.texts[&file];
            EditedFile { path: path.to_path_buf(), text: text.clone(), fixes: *fixes, revision }
        };
        let mut files: Vec<_> = self.revisions.into_iter().map(edited).collect();
        files.sort_by(|one, other| one.path.cmp(&other.path));
        files
    }
}

fn by_file(changes: &[Change]) -> BTreeMap<&FileIdentity, Vec<&TextEdit>> {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    changes.iter().for_each(|change| by_file.entry(&change.file).or_default().push(&change.edit));
    by_file
}

pub(super) struct Overlay<'a> {
    copy: &'a WorkingCopy<'a>,
    edited: BTreeMap<FileIdentity, Arc<String>>,
}

impl Files for Overlay<'_> {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        let file = FileIdentity::of(self.copy.base, path);
        let text = self.edited.get(&file).or_else(|| Some(&self.copy.edited(&file)?.text));
        text.cloned().map_or_else(|| self.copy.base.text(path), Ok)
    }

    fn base(&self) -> Option<&dyn Files> {
        Some(self.copy.base)
    }
}
