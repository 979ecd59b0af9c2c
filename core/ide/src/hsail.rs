//! An editor's questions about an HSAIL document.

use gcnls_driver::{Analysis, Hsail};
use gcnls_hsail::{Block, EntryView, ExecutableKind, Name, Span, Spanned, Statement};
use gcnls_source::{Location, Position};

use crate::editor::{Fold, Highlight, Hover, Item, ItemKind, Paragraph, Usage};

/// Answers for the document of an analysis.
pub struct HsailEditor<'a> {
    document: &'a Hsail,
    has_errors: bool,
}

/// Visits each statement, and then those inside it.
fn walk<'a>(block: &'a Block, visit: &mut impl FnMut(&'a Spanned<Statement>)) {
    for statement in block {
        visit(statement);
        match &statement.node {
            Statement::Executable(executable) => walk(&executable.body, visit),
            Statement::ArgBlock(inner) => walk(inner, visit),
            _ => {}
        }
    }
}

impl<'a> HsailEditor<'a> {
    /// `None` if the document is not HSAIL.
    pub fn new(analysis: &'a Analysis) -> Option<Self> {
        Some(Self { document: analysis.hsail()?, has_errors: analysis.has_errors() })
    }

    fn location(&self, span: Span) -> Location {
        self.document.lines.location(span)
    }

    fn each_statement(&self, mut visit: impl FnMut(&'a Spanned<Statement>)) {
        walk(&self.document.source.module.statements, &mut visit);
    }

    /// The name in the definition of the name at a position.
    fn definition_span(&self, position: Position) -> Option<Span> {
        Some(self.document.source.reference_at(self.document.lines.offset(position)?)?.definition)
    }

    pub fn definitions(&self, position: Position) -> Vec<Location> {
        self.definition_span(position).map(|span| self.location(span)).into_iter().collect()
    }

    /// Every mention of the name at a position. Its definition counts as a write.
    pub fn highlights(&self, position: Position) -> Vec<Highlight> {
        let definition = self.definition_span(position);
        let references = self.document.source.references.iter();
        let mut spans: Vec<_> =
            references.filter(|it| Some(it.definition) == definition).map(|it| it.span).collect();
        spans.sort();
        let usage = |span| if Some(span) == definition { Usage::Write } else { Usage::Read };
        spans
            .into_iter()
            .map(|span| Highlight { location: self.location(span), usage: usage(span) })
            .collect()
    }

    /// The module's names and the labels, in the order of the text.
    pub fn outline(&self) -> Vec<Item<'a>> {
        let mut items = Vec::new();
        self.each_statement(|statement| {
            let (name, kind): (&Name, _) = match &statement.node {
                Statement::Executable(it) if it.kind == ExecutableKind::Kernel => {
                    (&it.symbol.name, ItemKind::Kernel)
                }
                Statement::Executable(executable) => (&executable.symbol.name, ItemKind::Function),
                Statement::Variable(variable) => (&variable.symbol.name, ItemKind::Variable),
                Statement::Fbarrier(symbol) => (&symbol.name, ItemKind::Variable),
                Statement::Label(name) => (name, ItemKind::Label),
                _ => return,
            };
            if name.node.starts_with(['&', '@']) {
                let (location, name_location) = (self.location(statement.span), self.location(name.span));
                items.push(Item { name: &name.node, kind, location, name_location });
            }
        });
        items
    }

    /// Kernels, functions, argument blocks and long initialisers.
    pub fn folds(&self) -> Vec<Fold> {
        let mut folds = Vec::new();
        self.each_statement(|statement| {
            let Location { start, end, .. } = self.location(statement.span);
            let fold = Fold {
                lines: start.line..=end.line,
                is_comment: matches!(statement.node, Statement::Comment(_)),
            };
            // Each line of a block comment is a statement, and has the span of the whole.
            if start.line < end.line && folds.last().is_none_or(|last: &Fold| last.lines != fold.lines) {
                folds.push(fold);
            }
        });
        folds
    }

    /// What an opcode does or how a name is declared, and then the BRIG entry with its bytes.
    pub fn hover(&self, position: Position) -> Option<Hover> {
        let offset = self.document.lines.offset(position)?;
        let mut paragraphs = Vec::new();
        let mut span = None;
        self.each_statement(|statement| match &statement.node {
            Statement::Instruction(instruction) if instruction.mnemonic.touches(offset) => {
                paragraphs.push(Paragraph::Code(instruction.opcode.synopsis()));
                paragraphs.push(Paragraph::Prose(instruction.opcode.summary().into()));
                span = Some(instruction.mnemonic);
            }
            _ => {}
        });
        if let Some(reference) = self.document.source.reference_at(offset) {
            paragraphs.extend(self.declaration(reference.definition).map(Paragraph::Code));
            span = Some(reference.span);
        }
        if let Some(entry) = self.document.source.entry_at(offset) {
            let caveat =
                if self.has_errors { " The offsets will change when the errors are mended." } else { "" };
            let EntryView { name, section, offset, .. } = entry;
            paragraphs.push(Paragraph::Prose(format!("`{name}` at {offset:#x} in `{section}`.{caveat}")));
            paragraphs.push(Paragraph::Code(field_table(&entry)));
            span.get_or_insert(entry.span);
        }
        Some(Hover { location: self.location(span?), paragraphs })
    }

    /// The variable or the heading whose name is at this span.
    fn declaration(&self, name: Span) -> Option<String> {
        let mut found = None;
        self.each_statement(|statement| match &statement.node {
            Statement::Variable(variable) if variable.symbol.name.span == name => {
                found = Some(variable.to_string())
            }
            Statement::Fbarrier(symbol) if symbol.name.span == name => found = Some(statement.to_string()),
            Statement::Executable(executable) if !executable.damaged => {
                let argument = executable.arguments().find(|argument| argument.node.symbol.name.span == name);
                let heading = (executable.symbol.name.span == name).then(|| executable.to_string());
                found = argument.map(ToString::to_string).or(heading).or(found.take());
            }
            _ => {}
        });
        found
    }
}

/// A row for each field: its bytes, its name and their meaning.
fn field_table(entry: &EntryView) -> String {
    let bytes_width = entry.fields.iter().map(|field| 3 * field.bytes.len()).max().unwrap_or(0);
    let name_width = entry.fields.iter().map(|field| field.name.len()).max().unwrap_or(0);
    let rows = entry.fields.iter().map(|field| {
        let bytes: String = field.bytes.iter().map(|byte| format!("{byte:02x} ")).collect();
        format!("{bytes:bytes_width$} {:name_width$}  {}", field.name, field.meaning).trim_end().to_owned()
    });
    rows.collect::<Vec<_>>().join("\n")
}
