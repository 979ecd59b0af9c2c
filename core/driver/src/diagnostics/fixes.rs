//! From fixes about steps to edits of text.

use gcnls_asm::{Diagnostic, Edit, ExpansionKind, FileId, Kind, Span, StepId};
use gcnls_flow::RULES;
use gcnls_source::{Fix, Severity, TextEdit};

use super::Locator;
use crate::settings::first_allow_above;

impl Locator<'_> {
    /// `None` if the text to change was put together by a macro, or if the fix is a rule's and the text a dump, whose
    /// binary no edit would mend.
    pub fn fix(&self, diagnostic: &Diagnostic, fix: &Fix<Edit>) -> Option<Fix> {
        if self.program.dump.is_some() && diagnostic.severity != Severity::Error {
            return None;
        }
        let (edit, affects_others) = match &fix.edit {
            Edit::InsertBefore(step, text) => (self.insertion(*step, text), false),
            Edit::Replace(span, text) => (self.replacement(*span, text)?, self.is_expanded(span.step)),
        };
        let has_safe_fix = RULES.iter().any(|rule| rule.code == diagnostic.code && rule.has_safe_fix);
        let safe = diagnostic.severity == Severity::Warning && has_safe_fix && !affects_others;
        Some(Fix { title: fix.title.clone(), edit, safe })
    }

    fn is_expanded(&self, step: StepId) -> bool {
        self.program.callers(step).any(|caller| !matches!(caller.kind, ExpansionKind::Include(_)))
    }

    /// After a substitution, the text is looked for in the macro's body and then among the arguments of the calls.
    fn replacement(&self, span: Span, text: &str) -> Option<TextEdit> {
        let program = self.program;
        if program.is_verbatim(span.step) {
            return Some(TextEdit { location: self.span(span), text: text.into() });
        }
        let old = program.span_text(span);
        self.frames(span).find_map(|frame| {
            let written = program.locate(program.span(frame.step));
            let statement = &program.sources[written.file].text[written.range.clone()];
            let in_word = |next: char| next.is_alphanumeric() || "_.$\\".contains(next);
            let is_whole = |at: &usize| {
                !statement[..*at].ends_with(in_word) && !statement[at + old.len()..].starts_with(in_word)
            };
            let mut places = statement.match_indices(old).map(|(at, _)| at).filter(is_whole);
            let start = written.range.start + places.next().filter(|_| places.next().is_none())?;
            Some(TextEdit { location: self.bytes(written.file, start..start + old.len()), text: text.into() })
        })
    }

    /// Inserts lines before a step. If the step is the first of a macro, they go before the call, so that the macro's
    /// other calls stay as they are.
    fn insertion(&self, mut step: StepId, text: &str) -> TextEdit {
        let program = self.program;
        // A jump to a label must run a new instruction, and an alignment is for the label itself.
        let skipped = |step| if text.starts_with('.') { 0 } else { self.label_length(step) };
        for caller in program.callers(step) {
            let is_first = caller.call.0 + 1 == step.0 && skipped(step) == 0;
            if !is_first || !matches!(caller.kind, ExpansionKind::Macro(_)) {
                break;
            }
            step = caller.call;
        }
        let file = program.steps[step].file;
        let line = program.steps[step].line as usize;
        let source = &program.sources[file];
        let at = program.written(step).0 + skipped(step);
        let before = &source.text[source.lines[line].start as usize..at];
        // An `allow` that stands alone must stay just above its line.
        let top = first_allow_above(source, line);
        if top < line && before.trim_ascii().is_empty() {
            let start = source.lines[top].start as usize;
            let text = text.lines().flat_map(|line| [before, line, self.line_end(file)]).collect();
            return TextEdit { location: self.bytes(file, start..start), text };
        }
        let indent =
            if before.trim_ascii().is_empty() { before.into() } else { " ".repeat(before.chars().count()) };
        let separator = format!("{}{indent}", self.line_end(file));
        let text = text.lines().flat_map(|line| [line, &separator]).collect();
        TextEdit { location: self.bytes(file, at..at), text }
    }

    /// The bytes that labels take at the start of a step's statement, as it is written.
    fn label_length(&self, step: StepId) -> usize {
        let tokens = self.program.statements.tokens(self.program.written(step).1);
        let mut first = 0;
        for (index, pair) in tokens.windows(2).enumerate() {
            match pair[0].kind {
                Kind::Colon => first = index + 1,
                // A label made by a macro is several tokens with no blank between them.
                _ if pair[0].end == pair[1].start || pair[1].kind == Kind::Colon => {}
                _ => break,
            }
        }
        tokens[first].start as usize
    }

    pub fn line_end(&self, file: FileId) -> &'static str {
        let source = &self.program.sources[file];
        if source.text[source.line_range(0).end..].starts_with("\r\n") { "\r\n" } else { "\n" }
    }
}
