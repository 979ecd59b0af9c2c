//! The words and numbers that many directives take.

use super::{Architecture, Container, Gpu};
use crate::directives::sized_number;
use crate::parts::*;

/// Reads a name in any case, and gives what `find` makes of it.
pub fn keyword<T, Names: IntoIterator<Item = &'static str>>(
    parser: &mut Parser,
    what: &str,
    find: impl Fn(&str) -> Option<T>,
    known: impl FnOnce() -> Names,
) -> Parsed<T> {
    // Some names, such as `2d`, start with a digit.
    let token =
        if parser.peek().kind == Kind::Integer { parser.next() } else { parser.expect(Kind::Name, what)? };
    let text = parser.text(token);
    if let Some(found) = find(text) {
        return Ok(found);
    }
    let known: Vec<_> = known().into_iter().collect();
    let spelling = nearest(text, known.iter().copied());
    let mut message = format!("`{}` is not {what}", excerpt(text));
    if spelling.is_none() && !known.is_empty() {
        message += &format!("; write one of {}", known.join(", "));
    }
    Err(parser.report(Diagnostic::new(Code::Syntax, parser.span(token), message).with_spelling(spelling)))
}

/// The value beside the next name in `table`.
pub fn choice_of<T: Copy>(parser: &mut Parser, what: &str, table: &[(&'static str, T)]) -> Parsed<T> {
    let find = |text: &str| table.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|row| row.1);
    keyword(parser, what, find, || table.iter().map(|row| row.0))
}

pub fn gpu_name(parser: &mut Parser) -> Parsed<Gpu> {
    keyword(parser, "a GPU", Gpu::find, Gpu::names)
}

pub fn architecture_name(parser: &mut Parser) -> Parsed<Architecture> {
    keyword(parser, "an architecture", Architecture::find, Architecture::names)
}

pub fn container_name(parser: &mut Parser) -> Parsed<Container> {
    choice_of(parser, "a binary format", &Container::NAMES)
}

pub fn unsigned(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<u32> {
    eval.unsigned(parser, "the value")
}

/// 32 bits, which may be written as a negative number.
pub fn word(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<u32> {
    sized_number(parser, eval, 4).map(|number| number as u32)
}

pub fn power_of_two(parser: &mut Parser, eval: &mut Evaluator, least: u64, most: u64) -> Parsed<u64> {
    Ok(eval.power_of_two(parser, least as i64..=most as i64, "the value")? as u64)
}

/// A name that is not a symbol's.
pub fn plain_word(parser: &mut Parser) -> Parsed<Vec<u8>> {
    parser.expect(Kind::Name, "a name").map(|token| parser.text(token).into())
}
