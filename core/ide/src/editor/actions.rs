//! The edits that an editor offers beside a diagnostic's own fixes.

use gcnls_asm::ExpansionKind;
use gcnls_driver::Context;
use gcnls_driver::fix::{DocumentFixes, fix_document};
use gcnls_driver::workspace::{EditsByFile, Trial};
use gcnls_source::{Diagnostic, Fix, Severity, TextEdit};

use super::Editor;
use super::line::Line;

/// A change that the user can choose from a menu.
pub struct Action {
    pub title: String,
    /// Whether it may be applied unseen.
    pub safe: bool,
    pub edits: Vec<TextEdit>,
}

impl From<Fix> for Action {
    fn from(Fix { title, edit, safe }: Fix) -> Self {
        Self { title, safe, edits: vec![edit] }
    }
}

impl Editor<'_> {
    /// A comment above the line of a warning or a hint that silences it there.
    pub fn allow(&self, diagnostic: &Diagnostic) -> Option<Action> {
        let line =
            self.line(diagnostic.span.start.line).filter(|_| diagnostic.severity != Severity::Error)?;
        let code = diagnostic.name();
        let text = format!("{}/* gcnls: allow({code}) */{}", line.blanks(), line.ending());
        let edits = vec![TextEdit { location: line.locate_columns(0..0), text }];
        let is_statement = !line.starts_in_comment() && !line.code().is_empty();
        is_statement.then(|| Action { title: format!("Allow `{code}` here"), safe: false, edits })
    }

    /// The fixes in the document that `check --fix` would make.
    pub fn fix_all(&self, context: &Context) -> Option<Action> {
        let DocumentFixes { edits, fixes, is_complete } = fix_document(self.analysis, context)?;
        let title = match is_complete {
            true => format!("Apply all {fixes} safe fixes"),
            false => format!("Apply {fixes} of the safe fixes; `gcnls check --fix` says why not all"),
        };
        Some(Action { title, safe: true, edits })
    }

    /// Puts the statements that a macro call ran in its place.
    pub fn expand_call(&self, line: u32, context: &Context) -> Option<Action> {
        const MOST_STEPS: u32 = 10_000;
        let head = self.line(line)?.statements().filter_map(Line::head).find(|&head| self.is_call(head))?;
        let line = head.line;
        let [call] = line.expansions().take(2).collect::<Vec<_>>()[..] else { return None };
        let is_fit = matches!(call.kind, ExpansionKind::Macro(_)) && call.end.0 - call.call.0 <= MOST_STEPS;
        if !is_fit || !self.program.is_verbatim(call.call) {
            return None;
        }
        let statements: Vec<_> = self.plain_steps(call).map(|step| self.program.text(step)).collect();
        let text = statements.join(&format!("{}{}", line.ending(), line.blanks()));
        let edits =
            vec![TextEdit { location: line.locate(head.token.range().start..line.code().len()), text }];
        let title = format!("Expand this call of `{}`", head.text());
        self.keeps_code(&edits, context).then_some(Action { title, safe: false, edits })
    }

    /// Whether the document gives the same bytes after these edits.
    pub(super) fn keeps_code(&self, edits: &[TextEdit], context: &Context) -> bool {
        let edits = EditsByFile::from_iter([(context.files.real_path(self.analysis.path()), edits.to_vec())]);
        Trial::new(self.analysis, self.program, true).passes(&edits, context).unwrap_or(false)
    }
}

impl<'a> Line<'a> {
    pub(super) fn blanks(self) -> &'a str {
        let text = self.text();
        &text[..text.len() - text.trim_ascii_start().len()]
    }

    /// The file's kind of line ending.
    fn ending(self) -> &'static str {
        let source = self.source();
        if source.text[source.line_range(0).end..].starts_with("\r\n") { "\r\n" } else { "\n" }
    }
}
