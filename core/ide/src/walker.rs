//! Assembles a root, making up for what the settings lack.

use std::path::Path;

use gcnls_asm::{FileId, Files, Options, Program, assemble};

use crate::analysis::Cancelled;
use crate::files::normalize;
use crate::missing;

pub(crate) struct Walker<'a> {
    pub root: &'a Path,
    /// The file that the user is looking at: the root, or one that it should include.
    pub document: &'a Path,
    /// What the settings say.
    pub options: Options,
    pub files: &'a dyn Files,
    pub program: &'a mut Program,
    /// The values that the last walk took for symbols without which it would have got nowhere.
    pub assumed: Vec<(String, i64)>,
}

impl Walker<'_> {
    pub fn walk(&mut self, options: Options) -> Result<(), Cancelled> {
        self.assumed.clear();
        self.assemble(&options)?;
        for assumed in missing::assumptions(self.program) {
            self.assemble(&Options {
                symbols: [&options.symbols[..], &assumed].concat(),
                ..options.clone()
            })?;
            self.assumed = assumed;
            if self.document_file().is_some() {
                break;
            }
        }
        Ok(())
    }

    fn assemble(&mut self, options: &Options) -> Result<(), Cancelled> {
        let walk = |program: &mut Program, options: &Options| {
            *program = assemble(std::mem::take(program), self.root, self.files, options);
        };
        walk(self.program, options);
        gcnls_flow::complete(self.program, &mut |program, plan| {
            walk(program, &Options { plan: Some(plan.clone()), ..options.clone() });
        });
        if self.files.cancelled() { Err(Cancelled) } else { Ok(()) }
    }

    /// The document among the files of the last walk, if that reached it.
    pub fn document_file(&self) -> Option<FileId> {
        let is_document = |path: &Path| path == self.document || normalize(path) == self.document;
        self.program.sources.iter().position(|source| is_document(&source.path)).map(FileId::new)
    }
}
