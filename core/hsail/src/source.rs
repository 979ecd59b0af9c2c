//! A text that has been parsed and validated, and the questions that can be asked of it.

use std::path::Path;
use std::sync::Arc;

use gcnls_source::{Code, Fix, Location, Position, TextEdit, line_starts};

use crate::brig::describe::{EntryView, entry_at};
use crate::module::{Module, Span};
use crate::{Container, Diagnostic, Problems, parse, problem, validate};

/// A name in the text, and the name in its definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    /// A use, a declaration, or the definition itself.
    pub span: Span,
    /// For a name that another module defines, its first declaration.
    pub definition: Span,
}

/// An HSAIL source, checked.
pub struct Source {
    /// What could be read of it.
    pub module: Module,
    /// In the order of the text.
    pub diagnostics: Vec<Diagnostic>,
    /// Every name that is declared, or used and known.
    pub references: Vec<Reference>,
}

/// A span has 32 bits, and BRIG's offsets too. No text of this size makes a section of 4 GiB.
const LARGEST_TEXT: usize = 256 << 20;

impl Source {
    /// Parses and validates a text.
    pub fn new(text: &str) -> Self {
        if text.len() > LARGEST_TEXT {
            let message = format!("an HSAIL source can have at most {} MiB", LARGEST_TEXT >> 20);
            let diagnostics = vec![*problem(Code::Limit, Span::default(), message)];
            return Self { module: Module::default(), diagnostics, references: Vec::new() };
        }
        let (module, problems) = parse::parse(text);
        let (problems, references) = validate::validate(&module, problems);
        Self { module, diagnostics: Problems::sorted(problems), references }
    }

    /// The module's bytes, unless it has errors.
    pub fn build(&self, container: Container) -> Option<Vec<u8>> {
        (!self.diagnostics.iter().any(Diagnostic::is_error)).then(|| self.module.write(container))
    }

    /// The name at an offset.
    pub fn reference_at(&self, offset: u32) -> Option<Reference> {
        self.references.iter().copied().find(|reference| reference.span.touches(offset))
    }

    /// The innermost BRIG entry for the text at an offset. While there are errors, its offsets are provisional.
    pub fn entry_at(&self, offset: u32) -> Option<EntryView> {
        entry_at(&self.module, offset)
    }
}

/// Converts between the spans of one file and its lines and columns.
pub struct Lines {
    path: Arc<Path>,
    starts: Vec<usize>,
    length: u32,
}

impl Lines {
    /// For the text of the file at `path`.
    pub fn new(path: &Path, text: &str) -> Self {
        Self { path: path.into(), starts: line_starts(text).collect(), length: text.len() as u32 }
    }

    /// Where a span is.
    pub fn location(&self, span: Span) -> Location {
        let position = |offset: u32| {
            let line = self.starts.partition_point(|&start| start <= offset as usize) - 1;
            Position { line: line as u32, column: offset - self.starts[line] as u32 }
        };
        Location { path: self.path.clone(), start: position(span.start), end: position(span.end) }
    }

    /// A line, with its end.
    pub fn line(&self, index: u32) -> Span {
        let start = |index: u32| self.starts.get(index as usize).map_or(self.length, |&start| start as u32);
        Span { start: start(index), end: start(index + 1) }
    }

    /// The offset of a position, if the file has its line.
    pub fn offset(&self, position: Position) -> Option<u32> {
        (*self.starts.get(position.line as usize)? as u32).checked_add(position.column)
    }

    /// A diagnostic as users see it.
    pub fn locate(&self, diagnostic: &Diagnostic) -> gcnls_source::Diagnostic {
        let Diagnostic { code, kind, severity, span, message, notes, fixes } = diagnostic.clone();
        let fix = |Fix { title, edit: (span, text), safe }| Fix {
            title,
            edit: TextEdit { location: self.location(span), text },
            safe,
        };
        gcnls_source::Diagnostic {
            code,
            kind,
            severity,
            span: self.location(span),
            message,
            notes: notes.into_iter().map(|(span, note)| (self.location(span), note)).collect(),
            fixes: fixes.into_iter().map(fix).collect(),
        }
    }
}
