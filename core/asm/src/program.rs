//! The result of assembling: flat arrays that point at each other by index.

use std::ops::Range;
use std::path::PathBuf;

use gcnls_isa::{Access, Control, Form, Target, Wave};

use crate::clrx;
use crate::code::Severity;
use crate::debug::DebugInfo;
use crate::diagnostic::{Diagnostic, Span};
use crate::id::id;
use crate::interner::{Name, Names};
use crate::kernel::Kernel;
use crate::lexer::Token;
use crate::listing::Listing;
use crate::metadata::KernelMetadata;
use crate::references::References;
use crate::section::{Place, Section};
use crate::source::{FileId, Source};
use crate::statements::{StatementId, Statements};
use crate::symbols::Symbols;
use crate::variables::{Mark, Plan, Variables};
use crate::walk::Cache;

/// Whose syntax a source is written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dialect {
    #[default]
    Llvm,
    Clrx,
}

impl Dialect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Llvm => "llvm",
            Self::Clrx => "clrx",
        }
    }
}

/// The settings of one walk, after all their sources have been weighed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub dialect: Dialect,
    pub clrx: clrx::Options,
    /// For a source that states none. Its wave size is not read: `wave` is.
    pub target: Option<Target>,
    /// Whether an `.amdgcn_target` that contradicts `target` is an error, and does not replace it.
    pub target_is_fixed: bool,
    /// Where this is not set, the source's descriptors or metadata decide.
    pub wave: Option<Wave>,
    /// For a source that states none.
    pub code_object_version: Option<u8>,
    /// Where the assembler was called, which is searched for an include first. An editor has none.
    pub working_folder: Option<PathBuf>,
    pub include_folders: Vec<PathBuf>,
    pub symbols: Vec<(String, i64)>,
    /// LLVM 14's rule: `.altmacro` substitutes a parameter only after a backslash.
    pub altmacro_needs_backslash: bool,
    /// Whether to keep what [`Program::listing`] needs.
    pub listing: bool,
    /// The allocator's answer to an earlier walk of the same source.
    pub plan: Option<Plan>,
    /// Whether a work-group stays on one compute unit, on GFX10 and later.
    pub cumode: bool,
    /// See [`Target::true16`].
    pub true16: Option<bool>,
    /// Whether to write DWARF line tables for the source.
    pub debug: bool,
    /// Works out every statement afresh. The result is the same, which tests and fuzzers check.
    pub without_caches: bool,
}

#[derive(Default)]
pub struct Program {
    pub target: Target,
    /// The `.amdgcn_target`, if the walk reached one.
    pub target_stated_at: Option<Span>,
    pub code_object_version: u8,
    pub names: Names,
    pub statements: Statements,
    /// The files that the walk read, the root first.
    pub sources: Vec<Source>,
    /// Every statement that ran, in order.
    pub steps: Vec<Step>,
    pub expansions: Vec<Expansion>,
    pub macros: Vec<Macro>,
    pub symbols: Symbols,
    pub sections: Vec<Section>,
    /// In the order of their places. Bytes between two of them are data, or stand for a broken line.
    pub instructions: Vec<Instruction>,
    pub(crate) accesses: Vec<Access>,
    pub variables: Variables,
    pub marks: Vec<Mark>,
    pub references: References,
    pub kernels: Vec<Kernel>,
    /// The kernels that `.amdgpu_metadata` describes.
    pub metadata: Vec<KernelMetadata>,
    pub debug: DebugInfo,
    /// Undefined symbols whose value was needed; each has one `undefined-symbol` diagnostic, with this span.
    pub missing: Vec<(Name, Span)>,
    /// Conditions and counts that have no value, and the statements under them, which may or may not run.
    pub undecided: Vec<StatementId>,
    /// The lines that `.print` gave.
    pub printed: Vec<String>,
    pub diagnostics: Vec<Diagnostic>,
    /// What a source in the CLRX dialect says of its binary.
    pub binary: clrx::Binary,
    pub(crate) listing: Option<Listing>,
    pub(crate) cache: Cache,
}

id! {
    /// Steps are numbered in the order in which they ran.
    StepId => Step
}

/// One run of one statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// The text that ran: in a macro, after substitution.
    pub statement: StatementId,
    /// Where it is written: in a macro, the line of the body.
    pub file: FileId,
    pub line: u32,
    /// Which of the statements that `;` separates on that line, in the CLRX dialect.
    pub part: u32,
    /// The innermost macro call, repeat or include that led here.
    pub expansion: Option<ExpansionId>,
}

id!(ExpansionId => Expansion);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expansion {
    pub kind: ExpansionKind,
    /// The macro call, `.rept` or `.include`.
    pub call: StepId,
    /// One past the last step that it led to; the first follows `call`.
    pub end: StepId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExpansionKind {
    Macro(MacroId),
    Repeat,
    Include(FileId),
}

id!(MacroId => Macro);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Macro {
    pub name: Name,
    pub span: Span,
    pub parameters: Vec<Parameter>,
    /// The line of its `.endm`, in the file of its `.macro`.
    pub last_line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: Name,
    pub span: Span,
    pub default: String,
    pub required: bool,
    pub variadic: bool,
}

id!(InstructionId => Instruction);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub form: Form,
    pub place: Place,
    /// In bytes.
    pub size: u8,
    pub step: StepId,
    pub origin: Origin,
    pub naming: Naming,
    pub(crate) first_access: u32,
    pub(crate) access_count: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Mnemonic,
    /// Decoded from the words of a data directive.
    Data,
    /// Put in by `.autowait` or the allocator, before the instruction that its step wrote.
    Inserted,
}

/// How an instruction's statement uses symbols. Rules about names need not read the tokens of most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    #[default]
    None,
    /// Only inside operands, as in `v[base+1]` or `offset:size`.
    Inside,
    /// An operand starts with one.
    Bare,
}

impl Instruction {
    /// The place just after it.
    pub fn end(&self) -> Place {
        Place { offset: self.place.offset + u32::from(self.size), ..self.place }
    }
}

/// Bytes of a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: FileId,
    pub range: Range<usize>,
}

impl Program {
    /// An empty program with this one's names and statements, and the memory of its long arrays.
    pub(crate) fn emptied(self) -> Program {
        fn cleared<T>(mut items: Vec<T>) -> Vec<T> {
            items.clear();
            items
        }
        Program {
            names: self.names,
            statements: self.statements,
            steps: cleared(self.steps),
            expansions: cleared(self.expansions),
            instructions: cleared(self.instructions),
            accesses: cleared(self.accesses),
            ..Program::default()
        }
    }

    /// Makes room for what so many more lines usually give, which saves copying the arrays as they grow.
    pub(crate) fn reserve(&mut self, lines: usize) {
        self.steps.reserve(lines);
        self.reserve_instructions(lines);
    }

    pub(crate) fn reserve_instructions(&mut self, count: usize) {
        self.instructions.reserve(count);
        self.accesses.reserve(4 * count);
    }

    #[inline]
    pub fn dialect(&self) -> Dialect {
        self.statements.dialect
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// The registers that an instruction reads and writes, implicit ones too.
    #[inline]
    pub fn accesses(&self, instruction: &Instruction) -> &[Access] {
        &self.accesses[instruction.first_access as usize..][..instruction.access_count as usize]
    }

    /// Its bytes, with branch offsets and literals filled in unless a relocation covers them.
    pub fn bytes(&self, instruction: &Instruction) -> &[u8] {
        let Place { section, offset } = instruction.place;
        &self.sections[section].bytes[offset as usize..][..instruction.size as usize]
    }

    /// The place that a branch, jump or call names.
    #[inline]
    pub fn branch_target(&self, instruction: &Instruction) -> Option<Place> {
        if instruction.form.effects().control == Control::Next {
            return None;
        }
        let word = u32::from_le_bytes(*self.bytes(instruction).first_chunk()?);
        let (words, end) = (instruction.form.branch_words(&[word])?, instruction.end());
        Some(Place { offset: end.offset.checked_add_signed(4 * words)?, ..end })
    }

    pub fn instruction_at(&self, place: Place) -> Option<InstructionId> {
        self.instructions
            .binary_search_by_key(&place, |instruction| instruction.place)
            .ok()
            .map(InstructionId::new)
    }

    /// The text that a step ran.
    pub fn text(&self, step: StepId) -> &str {
        self.statements.text(self.steps[step].statement)
    }

    pub fn tokens(&self, step: StepId) -> &[Token] {
        self.statements.tokens(self.steps[step].statement)
    }

    /// The whole statement of a step.
    pub fn span(&self, step: StepId) -> Span {
        Span { step, start: 0, end: self.text(step).len() as u32 }
    }

    pub fn span_text(&self, span: Span) -> &str {
        &self.text(span.step)[span.start as usize..span.end as usize]
    }

    /// Whether a step ran its line as written, with nothing substituted.
    pub fn is_verbatim(&self, step: StepId) -> bool {
        self.written(step).1 == self.steps[step].statement
    }

    /// A step's statement as its file has it, and the offset of that in the file.
    pub fn written(&self, step: StepId) -> (usize, StatementId) {
        let Step { file, line, part, .. } = self.steps[step];
        let line = self.sources[file].lines[line as usize];
        let (offset, statement) =
            self.statements.parts(line.statement).map_or((0, line.statement), |parts| parts[part as usize]);
        ((line.code + offset) as usize, statement)
    }

    /// Where a span is written. After a substitution, that is its whole statement.
    pub fn locate(&self, span: Span) -> Location {
        let (Step { file, statement, .. }, (code, written)) =
            (self.steps[span.step], self.written(span.step));
        let (start, end) = match written == statement {
            true => (span.start as usize, span.end as usize),
            false => (0, self.statements.text(written).len()),
        };
        Location { file, range: code + start..code + end }
    }

    /// The macro calls, repeats and includes that led to a step, innermost first.
    pub fn callers(&self, step: StepId) -> impl Iterator<Item = &Expansion> {
        let around = |step: StepId| self.steps[step].expansion.map(|id| &self.expansions[id]);
        std::iter::successors(around(step), move |inner| around(inner.call))
    }

    /// The outermost macro call that led to a step, or the step itself.
    pub fn outside_macros(&self, step: StepId) -> &Step {
        let calls = self.callers(step).filter(|caller| matches!(caller.kind, ExpansionKind::Macro(_)));
        &self.steps[calls.last().map_or(step, |outermost| outermost.call)]
    }
}
