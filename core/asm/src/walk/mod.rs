//! The walk: runs a source's statements in order, and fills in a [`Program`].

mod adjustments;
mod encodings;
mod fixups;
mod frames;
mod instruction;
mod memo;
mod output;
mod parser;
mod passes;
mod recall;
mod reporting;
mod words;

use std::path::{Path, PathBuf};

pub(crate) use fixups::{Fixup, FixupKind};
use foldhash::HashMap;
pub(crate) use frames::{Lines, Usage};
use gcnls_isa::Mnemonic;
pub(crate) use parser::{Cursor, Failed, Parsed};
pub use passes::assemble;

use crate::clrx;
use crate::code::Code;
use crate::debug::Debug;
use crate::diagnostic::{Diagnostic, Span, nearest};
use crate::directives::{self, Condition, Handler};
use crate::expression::Expressions;
use crate::interner::{ByName, Name};
use crate::kernel::Kernels;
use crate::lexer::{Kind, Token};
use crate::macros::{Macros, Substitutions};
use crate::metadata::Documents;
use crate::program::{Dialect, Options, Program};
use crate::scopes::Scopes;
use crate::source::{Files, Source};
use crate::variables::Pending;

pub(crate) struct Walk<'a> {
    pub program: Program,
    pub options: &'a Options,
    pub files: &'a dyn Files,
    pub cache: Cache,
    pub cursor: parser::Cursor,
    pub frames: frames::Frames,
    pub conditions: Vec<Condition>,
    pub macros: Macros,
    pub expressions: Expressions,
    pub reads: memo::Reads,
    pub output: output::Output,
    pub reports: reporting::Reports,
    pub counts: instruction::CountSymbols,
    pub scopes: Scopes,
    pub pending: Pending,
    pub kernels: Kernels,
    pub documents: Documents,
    pub debug: Debug,
    pub clrx: clrx::State,
    /// How often each numeric label has been defined.
    pub numeric_labels: HashMap<u64, u32>,
    assumed: &'a passes::Assumptions,
    found: passes::Findings,
}

/// What one walk leaves to the next, beside the names and statements.
#[derive(Default)]
pub(crate) struct Cache {
    /// Files of the last walk that this one has not read yet.
    sources: HashMap<PathBuf, Source>,
    decodings: words::Decodings,
    heads: ByName<Option<Head>>,
    pub documents: Documents,
    memos: memo::Memos,
    pub substitutions: Substitutions,
    /// The likely spelling of each unknown mnemonic or directive.
    spellings: HashMap<(Name, &'static str), Option<&'static str>>,
    /// The wave size that the source stated.
    wave: Option<gcnls_isa::Wave>,
    /// The size of the caches after the first walk that used them.
    first_size: usize,
}

/// What a name means at the start of a statement, unless it is a macro's.
#[derive(Clone, Copy)]
pub(crate) enum Head {
    Instruction(Mnemonic),
    Directive(Handler),
    /// Decides what runs, and leaves nothing of its own in a listing.
    Control(Handler),
    /// Runs in a skipped branch too, and no macro can take its name.
    Conditional(Handler),
    Unknown,
}

impl<'a> Walk<'a> {
    fn new(
        mut program: Program,
        files: &'a dyn Files,
        options: &'a Options,
        assumed: &'a passes::Assumptions,
    ) -> Self {
        if options.without_caches {
            program = Program::default();
        }
        program.statements.dialect = options.dialect;
        let mut cache = std::mem::take(&mut program.cache);
        cache.sources = program.sources.drain(..).map(|source| (source.path.clone(), source)).collect();
        Walk {
            program: Program { listing: options.listing.then(Default::default), ..program.emptied() },
            options,
            files,
            cache,
            cursor: Default::default(),
            frames: Default::default(),
            conditions: Default::default(),
            macros: Default::default(),
            expressions: Default::default(),
            reads: Default::default(),
            output: Default::default(),
            reports: Default::default(),
            counts: Default::default(),
            scopes: Default::default(),
            pending: Default::default(),
            kernels: Default::default(),
            documents: Default::default(),
            debug: Default::default(),
            clrx: Default::default(),
            numeric_labels: Default::default(),
            assumed,
            found: Default::default(),
        }
    }

    fn run(&mut self, root: &Path) {
        self.settle_options();
        self.open_text_section();
        self.predefine_symbols();
        if self.is_clrx() {
            self.begin_clrx();
        }
        self.run_root(root);
        self.finish();
    }

    fn finish(&mut self) {
        self.report_open_conditions(0);
        self.finish_scopes();
        if self.frames.ran_to_end() {
            self.settle_symbols();
            self.settle_sizes();
            self.settle_kernels();
            self.settle_metadata();
            if let Some(plan) = self.options.plan.as_ref().filter(|plan| !plan.addends.is_empty()) {
                self.adjust_fixups(plan);
            }
            self.note_references();
            self.apply_fixups();
            self.settle_paths();
            self.settle_variables();
            if self.is_clrx() {
                // Its register counts leave out the instructions that are written as data.
                self.finish_clrx();
            }
            self.decode_words();
        }
        if self.frames.passed_limit {
            // Nobody should wait for an analysis of the millions that a runaway source has given.
            self.program.instructions = Vec::new();
        }
        self.program.instructions.sort_by_key(|instruction| instruction.place);
        if self.frames.ran_to_end() && !self.is_clrx() {
            self.finish_debug_info();
        }
        self.program.index_variable_uses();
        self.report_missing_symbols();
    }

    #[inline]
    pub(crate) fn is_clrx(&self) -> bool {
        self.program.dialect() == Dialect::Clrx
    }

    #[inline]
    pub(crate) fn head(&mut self, name: Name) -> Head {
        self.cache.heads.get(name).unwrap_or_else(|| {
            let text = self.program.names.text(name).to_ascii_lowercase();
            let head = match self.program.dialect() {
                Dialect::Llvm => {
                    directives::find(&text).or_else(|| Mnemonic::find(&text).map(Head::Instruction))
                }
                Dialect::Clrx => clrx::find_head(&text),
            };
            *self.cache.heads.entry(name).insert(head.unwrap_or(Head::Unknown))
        })
    }

    /// Runs the statement under the cursor, after any labels before it.
    fn statement(&mut self) -> Parsed<()> {
        while self.peek_at(1).kind == Kind::Colon {
            // The statement after a label that clashes is still worth running.
            let _ = self.label();
        }
        let token = self.peek();
        match (token.name(), token.kind, self.peek_at(1).kind) {
            (_, Kind::End, _) => Ok(()),
            (_, Kind::Name | Kind::String, Kind::Equal) => self.assignment(),
            (Some(name), ..) => self.command(name, token),
            _ => Err(self.unexpected("an instruction, a directive or a label")),
        }
    }

    fn command(&mut self, name: Name, token: Token) -> Parsed<()> {
        let span = self.span(token);
        self.next();
        self.cursor.head = span;
        let key = self.macro_key(name);
        match (self.head(name), self.macros.named(key)) {
            (Head::Directive(run), None) => run(self).and_then(|()| self.end()),
            (Head::Conditional(run), _) | (Head::Control(run), None) => {
                run(self).and_then(|()| self.end()).map(|()| self.unlist(span))
            }
            (_, Some(called)) => self.call_macro(called).map(|()| self.unlist(span)),
            (Head::Instruction(mnemonic), None) => self.instruction(mnemonic, key, span),
            (Head::Unknown, None) => Err(self.unknown_command(name, span)),
        }
    }

    /// Leaves the statement that starts with `head` out of the listing.
    pub(crate) fn unlist(&mut self, head: Span) {
        let span = head.to(self.program.span(head.step));
        if let Some(listing) = &mut self.program.listing {
            listing.replace(span, String::new());
        }
    }

    #[cold]
    fn unknown_command(&mut self, name: Name, span: Span) -> Failed {
        if self.frames.lost_lines || self.macros.is_poisoned(name) {
            return self.hold_place();
        }
        let (text, processor) = (self.program.names.text(name), self.program.target.processor);
        let is_directive = text.starts_with('.');
        let built_in =
            *self.cache.spellings.entry((name, processor.name)).or_insert_with(|| match is_directive {
                true => nearest(text, self.program.dialect().directives()),
                false => nearest(
                    text,
                    Mnemonic::all().filter(|known| known.exists_on(processor)).map(Mnemonic::name),
                ),
            });
        let (names, macros) = (&self.program.names, &self.program.macros);
        let like_macro = self
            .reports
            .macro_spellings
            .of(name, || names.find(nearest(text, macros.iter().map(|known| names.text(known.name)))?));
        let (code, kind) = match is_directive {
            true => (Code::UnknownDirective, "a directive"),
            false => (Code::UnknownInstruction, "an instruction"),
        };
        let diagnostic =
            Diagnostic::new(code, span, format!("`{}` is not {kind} or a macro", self.quote(name)))
                .with_spelling(nearest(
                    text,
                    like_macro.map(|right| names.text(right)).into_iter().chain(built_in),
                ));
        self.report(diagnostic);
        self.hold_place()
    }
}
