//! The directives for data and messages that differ from LLVM's.

use crate::code::Code;
use crate::diagnostic::Diagnostic;
use crate::lexer::Kind;
use crate::limits::OUTPUT_BYTES;
use crate::walk::{Parsed, Walk};

impl Walk<'_> {
    pub(super) fn wide_strings(&mut self, size: usize) -> Parsed<()> {
        self.list(|walk| {
            let characters = walk.string()?.into_iter().chain([0]);
            let bytes: Vec<_> =
                characters.flat_map(|byte| u64::from(byte).to_le_bytes().into_iter().take(size)).collect();
            walk.emit(&bytes)
        })
    }

    /// Reads a comma, and says whether a value follows it.
    pub(super) fn has_next_value(&mut self) -> bool {
        self.eat(Kind::Comma) && !matches!(self.peek().kind, Kind::Comma | Kind::End)
    }

    /// `count[, [size][, value]]`, where the value has at most `most` bytes.
    pub(super) fn fill_with(&mut self, most: u8) -> Parsed<()> {
        let count = self.count()?;
        let size =
            if self.has_next_value() { self.absolute_in(0..=OUTPUT_BYTES as i64, "the size")? } else { 1 };
        let width = size.min(most.into()) as u8;
        let value = if self.has_next_value() { self.sized_number(width.max(1))? } else { 0 };
        let mut pattern = value.to_le_bytes()[..width.into()].to_vec();
        pattern.resize(if count == 0 { 0 } else { size as usize }, 0);
        self.emit_repeated(&pattern, count)
    }

    /// `.fail` warns from 500 up.
    pub(super) fn numbered_failure(&mut self) -> Parsed<()> {
        let number = self.absolute()?;
        let code = if number >= 500 { Code::UserWarning } else { Code::UserError };
        self.report(Diagnostic::new(
            code,
            self.program.span(self.cursor.step),
            format!("the source reports failure {number}"),
        ));
        Ok(())
    }
}
