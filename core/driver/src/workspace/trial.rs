//! Tries a refactoring out. Macros can paste and compare any text, so only assembling shows that it is safe.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use gcnls_asm::Program;
use gcnls_source::{Files, TextEdit, apply};

use super::Viewpoint;
use crate::{Analysis, Cancelled, Context};

/// Edits in the order of their places, by the identity of their file.
pub type EditsByFile = HashMap<PathBuf, Vec<TextEdit>>;

/// What a source gave before the edits. It is small, so those of thousands of sources can be kept.
pub struct Trial {
    viewpoint: Viewpoint,
    with_notes: bool,
    code: u64,
    diagnostics: usize,
}

impl Trial {
    /// `program` is that of the analysis. The notes are left out where a kernel is renamed, as the metadata has its name.
    pub fn new(analysis: &Analysis, program: &Program, with_notes: bool) -> Self {
        Self {
            viewpoint: analysis.viewpoint(),
            with_notes,
            code: fingerprint(program, with_notes),
            diagnostics: program.diagnostics.len(),
        }
    }

    /// Whether the edited sources give the same bytes, and no new diagnostic.
    pub fn passes(&self, edits: &EditsByFile, context: &Context) -> Result<bool, Cancelled> {
        let mut edited =
            Analysis::of_source(&self.viewpoint.unit.source, self.viewpoint.guess.clone()).claimed(true);
        edited.update_program(&Context { files: &Edited { edits, files: context.files }, ..*context })?;
        Ok(edited.program().is_some_and(|program| {
            fingerprint(program, self.with_notes) == self.code
                && program.diagnostics.len() <= self.diagnostics
        }))
    }
}

/// A hash of all that reaches the GPU or the loader, and not of the symbols' names.
pub(super) fn fingerprint(program: &Program, with_notes: bool) -> u64 {
    let mut hasher = DefaultHasher::new();
    program.target.to_string().hash(&mut hasher);
    for section in program.sections.iter().filter(|section| with_notes || !section.name.starts_with(".note"))
    {
        section.bytes.hash(&mut hasher);
        for relocation in &section.relocations {
            (relocation.offset, relocation.kind as u8, relocation.addend).hash(&mut hasher);
        }
    }
    program.binary.kernels.iter().for_each(|kernel| kernel.header.hash(&mut hasher));
    hasher.finish()
}

struct Edited<'a> {
    edits: &'a EditsByFile,
    files: &'a dyn Files,
}

impl Files for Edited<'_> {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        let text = self.files.text(path)?;
        Ok(self
            .edits
            .get(&self.real_path(path))
            .map_or(text.clone(), |edits| Arc::new(apply(&text, edits).0)))
    }

    fn base(&self) -> Option<&dyn Files> {
        Some(self.files)
    }
}
