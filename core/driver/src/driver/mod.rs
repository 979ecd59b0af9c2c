//! Runs the assembler and the register allocator on a root, making up for what the settings lack.

mod guess;

use std::path::Path;

use gcnls_asm::{Cache, FileId, Options, Program};
use gcnls_source::Files;

pub(crate) use self::guess::{Guess, unusual_wave};
use crate::Cancelled;
use crate::diagnostics::missing;

pub(crate) struct Driver<'a> {
    pub root: &'a Path,
    /// The file that the user is looking at: the root, or one that it should include.
    pub document: &'a Path,
    /// What the settings say.
    pub options: Options,
    pub files: &'a dyn Files,
    pub program: &'a mut Program,
    pub cache: &'a mut Cache,
    /// The values that the last run took for symbols without which it would have got nowhere.
    pub assumed: Vec<(String, i64)>,
}

impl Driver<'_> {
    /// Leaves the result in `program`.
    fn run(&mut self, options: Options) -> Result<(), Cancelled> {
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
        let mut pass = |program: &mut Program, options: &Options| {
            *program = self.cache.assemble(std::mem::take(program), self.root, self.files, options);
        };
        pass(self.program, options);
        gcnls_flow::complete(self.program, &mut |program, plan| {
            pass(program, &Options { plan: Some(plan.clone()), ..options.clone() });
        });
        if self.files.cancelled() { Err(Cancelled) } else { Ok(()) }
    }

    /// The document among the files of the program, if the last run reached it.
    pub fn document_file(&self) -> Option<FileId> {
        let is_document =
            |path: &Path| path == self.document || self.files.normal_path(path) == self.document;
        self.program.sources.iter().position(|source| is_document(&source.path)).map(FileId::new)
    }
}
