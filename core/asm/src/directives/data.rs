//! Directives that emit data and padding.

use rustc_apfloat::Float;

use crate::emit::fitted;
use crate::eval::{BinaryOp, Expr};
use crate::expand::find_file;
use crate::parts::*;
use crate::program::Value;
use crate::syntax::integer;

pub fn include_bytes(parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter) -> Parsed<()> {
    let (_, bytes) = find_file(parser, |files, path| files.bytes(path))?;
    let length = bytes.len() as i64;
    let has_skip = parser.eat(Kind::Comma) && parser.peek().kind != Kind::Comma;
    let skip =
        if has_skip { eval.absolute_in(parser, 0..=length, "the number of bytes to skip")? } else { 0 };
    let count =
        if parser.eat(Kind::Comma) { eval.absolute_in(parser, 0..=i64::MAX, "the count")? } else { length };
    parser.count_text(bytes.len());
    let bytes = &bytes[skip as usize..][..count.min(length - skip) as usize];
    let span = parser.head().to(parser.statement_span());
    let row =
        |bytes: &[u8]| format!(".byte {}\n", bytes.iter().map(u8::to_string).collect::<Vec<_>>().join(", "));
    parser.list_as(span, |_| bytes.chunks(16).map(row).collect());
    out.emit(parser, bytes)
}

pub fn octas(parser: &mut Parser, out: &mut Emitter) -> Parsed<()> {
    parser.list(|parser| {
        let number =
            integer(parser.peek_text()).map_err(|_| parser.unexpected("an integer of up to 128 bits"))?;
        parser.next();
        out.emit(parser, &number.to_le_bytes())
    })
}

pub fn floats<F: Float>(parser: &mut Parser, out: &mut Emitter) -> Parsed<()> {
    parser.list(|parser| {
        let is_negative = !parser.eat(Kind::Plus) && parser.eat(Kind::Minus);
        let bits = parser.float::<F>()? ^ u64::from(is_negative) << (F::BITS - 1);
        out.emit(parser, &bits.to_le_bytes()[..F::BITS / 8])
    })
}

pub fn leb128s(parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter, is_signed: bool) -> Parsed<()> {
    parser.list(|parser| {
        let (value, span) = eval.spanned_expression(parser)?;
        let number = eval.late_size(parser, value, span);
        let mut bytes = Vec::new();
        let written = match is_signed {
            true => leb128::write::signed(&mut bytes, number),
            false => leb128::write::unsigned(&mut bytes, number as u64),
        };
        out.emit(parser, &bytes[..written.expect("a vector takes any write")])
    })
}

pub fn strings(parser: &mut Parser, out: &mut Emitter, terminator: &[u8]) -> Parsed<()> {
    parser.list(|parser| {
        let mut bytes = parser.string()?;
        while terminator.is_empty() && parser.peek().kind == Kind::String {
            bytes.extend(parser.string()?);
        }
        out.emit(parser, &[&bytes, terminator].concat())
    })
}

pub fn repeat_count(parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter) -> Parsed<u64> {
    let (value, span) = eval.spanned_expression(parser)?;
    if value.constant().is_none() {
        out.note_padding(parser, None);
    }
    let count = eval.late_size(parser, value, span);
    count.try_into().map_err(|_| {
        parser.fail(Code::OutOfRange, span, format!("the count is {count}, and cannot be negative"))
    })
}

/// The value after the next comma, as `size` bytes; zeros if it is left out.
fn pattern(parser: &mut Parser, eval: &mut Evaluator, size: u8) -> Parsed<Vec<u8>> {
    let number = if parser.eat(Kind::Comma) { sized_number(parser, eval, size)? } else { 0 };
    Ok(number.to_le_bytes()[..size.into()].into())
}

pub fn sized_number(parser: &mut Parser, eval: &mut Evaluator, size: u8) -> Parsed<i64> {
    let (number, span) = parser.spanned(|parser| eval.absolute(parser))?;
    fitted(parser, number, size, span)
}

pub fn space(parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter, size: u8) -> Parsed<()> {
    let count = repeat_count(parser, eval, out)?;
    let pattern = pattern(parser, eval, size)?;
    out.emit_repeated(parser, &pattern, count)
}

/// `.fill count, size, value`. As in the GNU assembler, the value has at most four bytes.
pub fn fill(parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter) -> Parsed<()> {
    let count = repeat_count(parser, eval, out)?;
    let size = if parser.eat(Kind::Comma) { eval.absolute_in(parser, 0..=8, "the size")? as u8 } else { 1 };
    let mut pattern = pattern(parser, eval, size.min(4))?;
    pattern.resize(size.into(), 0);
    out.emit_repeated(parser, &pattern, count)
}

pub fn origin(parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter) -> Parsed<()> {
    let (value, span) = eval.spanned_expression(parser)?;
    let pattern = pattern(parser, eval, 1)?;
    advance_to(parser, eval, out, value, span, pattern[0])
}

/// Pads up to an address in the current section, or to an offset from its start.
pub fn advance_to(
    session: &mut Session,
    eval: &mut Evaluator,
    out: &mut Emitter,
    mut value: Value,
    span: Span,
    filler: u8,
) -> Parsed<()> {
    let place = session.location;
    if eval.resolve(session, value).is_ok_and(|resolved| resolved.place().is_some()) {
        let start = eval.defer(Expr::Address(Place { offset: 0, ..place }, None));
        value = eval.defer(Expr::Binary(BinaryOp::Subtract, value, start));
    }
    out.note_padding(session, None);
    let offset = eval.late_size(session, value, span);
    let Ok(count) = offset.saturating_sub(place.offset.into()).try_into() else {
        let message =
            format!("the section is {} bytes long by here, and cannot go back to {offset}", place.offset);
        return Err(session.fail(Code::OutOfRange, span, message));
    };
    out.emit_repeated(session, &[filler], count)
}

pub fn alignment(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<u64> {
    let first = parser.peek();
    let bytes = eval.absolute_in(parser, 0..=1 << 31, "the alignment")?.max(1) as u64;
    if !bytes.is_power_of_two() {
        let message = format!(
            "the alignment is {bytes} bytes, and must be a power of two; `.p2align` takes the exponent"
        );
        return Err(parser.fail(Code::OutOfRange, parser.span_from(first), message));
    }
    Ok(bytes)
}

pub fn align_bytes(parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter, size: u8) -> Parsed<()> {
    let alignment = alignment(parser, eval)?;
    align(parser, eval, out, alignment, size)
}

pub fn align_power(parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter, size: u8) -> Parsed<()> {
    let power = eval.absolute_in(parser, 0..=31, "the power of two")?;
    align(parser, eval, out, 1 << power, size)
}

/// Reads `[, [filler][, most bytes to add]]`.
fn align(
    parser: &mut Parser,
    eval: &mut Evaluator,
    out: &mut Emitter,
    alignment: u64,
    size: u8,
) -> Parsed<()> {
    let has_filler = parser.eat(Kind::Comma) && parser.peek().kind != Kind::Comma;
    let filler = if has_filler { Some(sized_number(parser, eval, size)?.to_le_bytes()) } else { None };
    let most = parser.optional(|parser| eval.absolute_in(parser, 1..=i64::MAX, "the most bytes to add"))?;
    out.pad_to(
        parser,
        alignment,
        filler.as_ref().map(|bytes| &bytes[..size.into()]),
        most.unwrap_or(i64::MAX) as u64,
    )
}
