//! The source as it ran, with macros, conditions and symbols worked out: what `gcnls expand` prints.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::diagnostic::Span;
use crate::lexer::Kind;
use crate::program::{Program, Step, StepId};

/// What to print in place of parts of the statements. The walk fills it in if [`Options::listing`] asks.
///
/// [`Options::listing`]: crate::Options::listing
#[derive(Default)]
pub(crate) struct Listing {
    /// By step and start, the end and the new text.
    replacements: BTreeMap<(StepId, u32), (u32, String)>,
}

impl Listing {
    /// Drops earlier replacements inside `span`, and yields to one around it.
    pub fn replace(&mut self, span: Span, text: String) {
        let before = self.replacements.range((span.step, 0)..=(span.step, span.start)).next_back();
        if before.is_some_and(|(_, &(end, _))| end >= span.end) {
            return;
        }
        let inner = self.replacements.range((span.step, span.start)..(span.step, span.end));
        for key in inner.map(|(&key, _)| key).collect::<Vec<_>>() {
            self.replacements.remove(&key);
        }
        self.replacements.insert((span.step, span.start), (span.end, text));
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
        for step in (0..self.steps.len()).map(StepId::new) {
            let (text, mut line, mut done) = (self.text(step), String::new(), 0);
            for (&(_, start), (end, new)) in listing.replacements.range((step, 0)..=(step, u32::MAX)) {
                line.extend([&text[done..start as usize], new]);
                done = *end as usize;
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
