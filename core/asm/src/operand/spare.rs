//! `spare:[13,14]`: the bits in which an instruction differs from LLVM's encoding of it.

use gcnls_isa::{Encoded, SpareBits, decode};

use super::{Operands, at_pair_separator};
use crate::parts::*;

#[inline]
pub(super) fn at_spare_bits(parser: &Parser) -> bool {
    parser.peek_at(1).kind == Kind::Colon
        && parser.peek_text() == SpareBits::NAME
        && !at_pair_separator(parser, 1)
}

pub(super) fn read_spare_bits(
    parser: &mut Parser,
    eval: &mut Evaluator,
    operands: &mut Operands,
) -> Parsed<()> {
    let name = parser.peek();
    parser.skip(2);
    parser.expect(Kind::LeftBracket, "a list of bit numbers, such as `[13,14]`")?;
    let mut bits = SpareBits::default();
    while bits.is_empty() || parser.eat(Kind::Comma) {
        bits = bits.with(eval.absolute_in(parser, 0..=SpareBits::LIMIT as i64 - 1, "the bit number")? as u8);
    }
    parser.expect(Kind::RightBracket, "`,` or `]`")?;
    let span = parser.span_from(name);
    match operands.spare.replace((bits, span)) {
        Some(_) => {
            Err(parser.fail(Code::Operand, span, "`spare` is given twice; put all its bits in one list"))
        }
        None => Ok(()),
    }
}

/// Inverts the bits. LLVM cannot, so the listing has the instruction's words.
#[cold]
pub(crate) fn apply_spare_bits(
    parser: &mut Parser,
    (bits, span): (SpareBits, Span),
    encoded: &mut Encoded,
) -> Parsed<()> {
    if encoded.pending.is_some() {
        let message = "an instruction with `spare` needs operands whose values are known here";
        return Err(parser.fail(Code::Operand, span, message));
    }
    let target = parser.target;
    bits.apply(&target, encoded).map_err(|error| parser.fail(Code::Operand, span, error.to_string()))?;
    let statement = parser.head().to(parser.statement_span());
    if let Some(listing) = &mut parser.listing {
        let words: Vec<_> = encoded.words.iter().map(|word| format!("{word:#010x}")).collect();
        let bytes: Vec<_> = encoded.words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let comment = decode(&target, &bytes).map(|decoded| format!(" // {decoded}"));
        listing.rewrite(statement, format!(".long {}{}", words.join(", "), comment.unwrap_or_default()));
    }
    Ok(())
}
