//! The source as it ran, with macros, conditions and symbols worked out: what `gcnls expand` prints.

use std::fmt::Write;

use super::{Program, Span, StepId, Trace};
use crate::abi::CodeObjectVersion;
use crate::syntax::Kind;

/// What to print in place of parts of the statements. The pass fills it in if [`Options::listing`] asks.
///
/// [`Options::listing`]: crate::Options::listing
#[derive(Default)]
pub(crate) struct Listing {
    /// For each step, in the order of their spans.
    replacements: Vec<Vec<(Span, String)>>,
    /// Whole lines, each to follow its step. In order.
    added: Vec<(StepId, String)>,
}

impl Listing {
    pub fn add_line(&mut self, after: StepId, text: &str) {
        self.added.push((after, text.into()));
    }

    /// Drops earlier replacements inside `span`, and yields to one around it.
    pub fn replace(&mut self, span: Span, text: String) {
        let own = self.replacements.get(span.step.index()).map_or(&[][..], Vec::as_slice);
        let before = own[..own.partition_point(|(other, _)| other.start <= span.start)].last();
        if before.is_none_or(|(other, _)| other.end < span.end) {
            self.overwrite(span, text);
        }
    }

    /// Drops earlier replacements inside `span` or of all of it, and what has been appended to it.
    pub fn overwrite(&mut self, span: Span, text: String) {
        self.replacements.resize_with(self.replacements.len().max(span.step.index() + 1), Vec::new);
        let own = &mut self.replacements[span.step.index()];
        let first = own.partition_point(|(other, _)| other.start < span.start);
        let end = own.partition_point(|(other, _)| other.start < span.end || other.end == span.end);
        own.splice(first..end, [(span, text)]);
    }

    /// As [`Self::overwrite`], but keeps what has been inserted just before `span`.
    pub fn rewrite(&mut self, span: Span, text: String) {
        let own = self.replacements.get(span.step.index()).map_or(&[][..], Vec::as_slice);
        let inserted = own.iter().find(|(other, _)| *other == Span { end: span.start, ..span });
        let inserted = inserted.map_or(String::new(), |(_, text)| text.clone());
        self.overwrite(span, inserted + &text);
    }

    /// The statements that ran, with the replacements in them.
    pub fn source(&self, program: &Program) -> String {
        let mut source = String::new();
        let states_new_triple =
            program.target_stated_at.is_some_and(|span| program.span_text(span).contains("amdgpu"));
        if program.target.has_new_triple && !states_new_triple {
            let _ = writeln!(source, ".amdgcn_target \"{}\"", CodeObjectVersion(4).spell(program.target));
        }
        let mut added = self.added.iter().peekable();
        for step in (0..program.steps.len()).map(StepId::new) {
            let text = program.text(step);
            let mut line = String::new();
            let mut done = 0;
            for (span, new) in self.replacements.get(step.index()).into_iter().flatten() {
                line.extend([&text[done..span.start as usize], new]);
                done = span.end as usize;
            }
            line += &text[done..];
            if !line.trim().is_empty() {
                let _ = writeln!(source, "{}{}", indentation(program, step), line.trim_end());
            }
            while let Some((_, text)) = added.next_if(|(after, _)| *after == step) {
                let _ = writeln!(source, "  {text}");
            }
        }
        source
    }
}

/// Instructions line up, whatever macro they came from. The rest stays as written, since YAML depends on it.
fn indentation(trace: &Trace, step: StepId) -> &str {
    let is_instruction = match trace.tokens(step) {
        [first, second, ..] if second.kind != Kind::Colon => {
            gcnls_isa::Mnemonic::find(&trace.text(step)[first.range()]).is_some()
        }
        _ => false,
    };
    if is_instruction { "  " } else { trace.indentation(step) }
}
