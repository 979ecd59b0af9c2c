//! The source as it ran, with macros, conditions and symbols worked out: what `gcnls expand` prints.

use std::fmt::Write;

use crate::diagnostic::Span;
use crate::lexer::Kind;
use crate::program::{Program, Step, StepId};

/// What to print in place of parts of the statements. The walk fills it in if [`Options::listing`] asks.
///
/// [`Options::listing`]: crate::Options::listing
#[derive(Default)]
pub(crate) struct Listing {
    /// For each step, in the order of their spans.
    replacements: Vec<Vec<(Span, String)>>,
}

impl Listing {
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

    pub fn replace_with_number(&mut self, span: Span, number: i64) {
        self.replace(span, if number > 0xFFFF { format!("{number:#x}") } else { number.to_string() });
    }
}

impl Program {
    /// Plain LLVM-dialect source that gives the same bytes, if the walk was asked for a listing.
    pub fn listing(&self) -> Option<String> {
        let (listing, mut source) = (self.listing.as_ref()?, String::new());
        let _ = writeln!(source, "; gcnls: target={} wave={}", self.target, self.target.wave.lanes());
        if self.dialect() == crate::Dialect::Clrx {
            return Some(source + &crate::clrx::translation(self));
        }
        let states_new_triple =
            self.target_stated_at.is_some_and(|span| self.span_text(span).contains("amdgpu"));
        if self.target.has_new_triple && !states_new_triple {
            let _ = writeln!(source, ".amdgcn_target \"{}\"", crate::CodeObjectVersion(4).spell(self.target));
        }
        for step in (0..self.steps.len()).map(StepId::new) {
            let (text, mut line, mut done) = (self.text(step), String::new(), 0);
            for (span, new) in listing.replacements.get(step.index()).into_iter().flatten() {
                line.extend([&text[done..span.start as usize], new]);
                done = span.end as usize;
            }
            line += &text[done..];
            if !line.trim().is_empty() {
                let _ = writeln!(source, "{}{}", self.listed_indentation(step), line.trim_end());
            }
        }
        Some(source)
    }

    /// The blanks before a step's statement.
    pub(crate) fn indentation(&self, step: StepId) -> &str {
        let Step { file, line, .. } = self.steps[step];
        let source = &self.sources[file];
        let line = source.lines[line as usize];
        let before = &source.text[line.start as usize..line.code as usize];
        &before[..before.len() - before.trim_ascii_start().len()]
    }

    /// Instructions line up, whatever macro they came from. The rest stays as written, since YAML depends on it.
    fn listed_indentation(&self, step: StepId) -> &str {
        let is_instruction = match self.tokens(step) {
            [first, second, ..] if second.kind != Kind::Colon => {
                gcnls_isa::Mnemonic::find(&self.text(step)[first.range()]).is_some()
            }
            _ => false,
        };
        if is_instruction { "  " } else { self.indentation(step) }
    }
}
