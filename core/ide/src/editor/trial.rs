//! Tries a refactoring out. Macros can paste and compare any text, so only assembling shows that it is safe.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use gcnls_asm::{Files, Program};

use super::Editor;
use crate::{Analysis, Context, TextEdit, apply};

impl Editor<'_> {
    /// Whether the edited sources give the same bytes, and no new diagnostic.
    pub(super) fn keeps_code(&self, edits: &[TextEdit], context: &Context) -> bool {
        let texts = self.program.sources.iter().map(|source| {
            let own = edits.iter().filter(|edit| *edit.location.path == source.path);
            (source.path.as_path(), Arc::new(apply(&source.text, own).0))
        });
        let files = Edited { texts: texts.collect(), others: context.files };
        let mut trial = Analysis::new(self.analysis.root().to_owned());
        let finished = trial.update(&Context { files: &files, ..*context }).is_ok();
        finished && trial.program().is_some_and(|edited| is_same_code(self.program, edited))
    }
}

fn is_same_code(old: &Program, new: &Program) -> bool {
    contents(old).eq(contents(new)) && new.diagnostics.len() <= old.diagnostics.len()
}

/// The bytes of each section but the notes, where the metadata has the kernels' names.
fn contents(program: &Program) -> impl Iterator<Item = &[u8]> {
    let sections = program.sections.iter().filter(|section| !section.name.starts_with(".note"));
    sections.map(|section| section.bytes.as_slice())
}

struct Edited<'a> {
    texts: HashMap<&'a Path, Arc<String>>,
    others: &'a dyn Files,
}

impl Files for Edited<'_> {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        self.texts.get(path).cloned().map_or_else(|| self.others.text(path), Ok)
    }

    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.others.bytes(path)
    }
}
