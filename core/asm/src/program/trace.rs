//! What was read and what ran: files, statements, and each run of one.

use std::ops::Range;
use std::sync::Arc;

use super::Span;
use crate::dialect::{Dialect, Quirks};
use crate::id::id;
use crate::syntax::{FileId, Name, Names, Source, StatementId, Statements, Token};

#[derive(Default)]
pub struct Trace {
    pub names: Names,
    pub statements: Statements,
    /// The files that were read, the root first.
    pub sources: Vec<Source>,
    /// Every statement that ran, in order.
    pub steps: Vec<Step>,
    pub expansions: Vec<Expansion>,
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

/// Bytes of a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: FileId,
    pub range: Range<usize>,
}

impl Trace {
    #[inline]
    pub fn dialect(&self) -> Dialect {
        self.statements.dialect
    }

    pub fn quirks(&self) -> &'static Quirks {
        self.dialect().quirks()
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
        let Step { file, statement, .. } = self.steps[span.step];
        let (code, written) = self.written(span.step);
        let (start, end) = match written == statement {
            true => (span.start as usize, span.end as usize),
            false => (0, self.statements.text(written).len()),
        };
        Location { file, range: code + start..code + end }
    }

    /// The macro calls, repeats and includes that led to a step, innermost first.
    pub fn callers(&self, step: StepId) -> impl Iterator<Item = &Expansion> {
        self.expansions_from(self.steps[step].expansion)
    }

    /// An expansion and those around it.
    pub(crate) fn expansions_from(&self, innermost: Option<ExpansionId>) -> impl Iterator<Item = &Expansion> {
        let expansion = |id: Option<ExpansionId>| id.map(|id| &self.expansions[id]);
        std::iter::successors(expansion(innermost), move |inner| expansion(self.steps[inner.call].expansion))
    }

    /// The outermost macro call that led to a step, or the step itself.
    pub fn outside_macros(&self, step: StepId) -> &Step {
        let calls = self.callers(step).filter(|caller| matches!(caller.kind, ExpansionKind::Macro(_)));
        &self.steps[calls.last().map_or(step, |outermost| outermost.call)]
    }

    /// The blanks before a step's statement.
    pub(crate) fn indentation(&self, step: StepId) -> &str {
        let Step { file, line, .. } = self.steps[step];
        let source = &self.sources[file];
        let line = source.lines[line as usize];
        let before = &source.text[line.start as usize..line.code as usize];
        &before[..before.len() - before.trim_ascii_start().len()]
    }

    /// The statement that is the part `code` of `text`.
    #[inline]
    pub(crate) fn intern(&mut self, text: &str, code: Range<usize>) -> StatementId {
        self.statements.intern(text, code, &mut self.names)
    }

    /// Adds a file, of which `source` is an earlier state or none.
    pub(crate) fn add_source(&mut self, mut source: Source, text: Arc<String>) -> FileId {
        source.update(text, &mut self.statements, &mut self.names);
        self.sources.push(source);
        FileId::new(self.sources.len() - 1)
    }
}
