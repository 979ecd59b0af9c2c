//! The directives for data and messages that differ from LLVM's.

use crate::directives::{repeat_count, sized_number};
use crate::limits::OUTPUT_BYTES;
use crate::parts::*;

pub fn wide_strings(parser: &mut Parser, out: &mut Emitter, size: usize) -> Parsed<()> {
    parser.list(|parser| {
        let characters = parser.string()?.into_iter().chain([0]);
        let bytes: Vec<_> =
            characters.flat_map(|byte| u64::from(byte).to_le_bytes().into_iter().take(size)).collect();
        out.emit(parser, &bytes)
    })
}

/// Reads a comma, and says whether a value follows it.
pub fn has_next_value(parser: &mut Parser) -> bool {
    parser.eat(Kind::Comma) && !parser.at_item_end()
}

/// `count[, [size][, value]]`, where the value has at most `most` bytes.
pub fn fill_with(parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter, most: u8) -> Parsed<()> {
    let count = repeat_count(parser, eval, out)?;
    let most_size = OUTPUT_BYTES as i64;
    let size = if has_next_value(parser) { eval.absolute_in(parser, 0..=most_size, "the size")? } else { 1 };
    let width = size.min(most.into()) as u8;
    let value = if has_next_value(parser) { sized_number(parser, eval, width.max(1))? } else { 0 };
    let mut pattern = value.to_le_bytes()[..width.into()].to_vec();
    pattern.resize(if count == 0 { 0 } else { size as usize }, 0);
    out.emit_repeated(parser, &pattern, count)
}

/// `.fail` warns from 500 up.
pub fn numbered_failure(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
    let number = eval.absolute(parser)?;
    let code = if number >= 500 { Code::UserWarning } else { Code::UserError };
    let message = format!("the source reports failure {number}");
    parser.fail(code, parser.statement_span(), message);
    Ok(())
}
