//! Splits a macro's arguments by their characters, as CLRX does.

use std::fmt::Write;

use crate::eval::Evaluator;
use crate::parser::Parser;
use crate::prelude::*;
use crate::syntax::in_name;

pub fn starts_operand(character: char) -> bool {
    character.is_ascii() && in_name(character as u8) || "%()*-[\\]{}".contains(character)
}

/// Whether a blank between two characters ends an argument: `a b` and `a -b` are two, and `a + b` is one.
fn separates(before: char, after: char) -> bool {
    match (starts_operand(before), starts_operand(after)) {
        (false, false) => before != after,
        (before, after) => before && after,
    }
}

/// Appends the argument that `rest` starts with, without its blanks, and gives its length.
fn plain(rest: &str, text: &mut String) -> usize {
    let mut last = None;
    let mut is_apart = false;
    for (at, character) in rest.char_indices() {
        match character {
            ',' | '"' => return at,
            ' ' | '\t' => is_apart = true,
            _ if is_apart && last.is_some_and(|last| separates(last, character)) => return at,
            _ => {
                text.push(character);
                last = Some(character);
                is_apart = false;
            }
        }
    }
    rest.len()
}

/// Appends what stands between the first character of `rest` and `closer`, and gives the length of it all.
pub(super) fn quoted(rest: &str, closer: char, escape: char, text: &mut String) -> Option<usize> {
    let mut characters = rest.char_indices().skip(1);
    loop {
        match characters.next()? {
            (at, character) if character == closer => return Some(at + 1),
            // A backslash is kept, since it belongs to the string that the argument will be put in.
            (_, '\\') if escape == '\\' => text.extend(['\\', characters.next()?.1]),
            (_, character) if character == escape => text.push(characters.next()?.1),
            (_, character) => text.push(character),
        }
    }
}

pub fn argument_by_character(parser: &mut Parser, eval: &mut Evaluator, text: &mut String) -> Parsed<()> {
    let first = parser.peek();
    let is_escaped = first.kind == Kind::Backslash && parser.peek_at(1).kind == Kind::Percent;
    if parser.altmacro && parser.eat(Kind::Percent)
        || is_escaped && parser.eat(Kind::Backslash) && parser.eat(Kind::Percent)
    {
        let _ = write!(text, "{}", eval.absolute(parser)?);
        return Ok(());
    }
    let rest = uncommented_rest(parser);
    let length = match (rest.chars().next(), parser.altmacro) {
        (Some('<'), true) => quoted(&rest, '>', '!', text),
        (Some(quote @ ('"' | '\'')), true) => quoted(&rest, quote, '!', text),
        (Some('"'), false) => quoted(&rest, '"', '\\', text),
        _ => Some(plain(&rest, text)),
    };
    let length = length
        .ok_or_else(|| parser.fail(Code::Syntax, parser.span(first), "this quotation is never closed"))?;
    while !parser.at_end() && parser.peek().start < first.start + length as u32 {
        parser.next();
    }
    Ok(())
}

/// The text from the next token as far as an argument can reach, with blanks in place of comments.
fn uncommented_rest(parser: &Parser) -> String {
    let first = parser.peek();
    let mut rest = String::new();
    let is_quoted = parser.altmacro && parser.text(first).starts_with(['<', '\'']);
    for token in (0..).map(|ahead| parser.peek_at(ahead)) {
        if token.kind == Kind::End || token.kind == Kind::Comma && !is_quoted {
            break;
        }
        rest.extend(std::iter::repeat_n(' ', (token.start - first.start) as usize - rest.len()));
        rest += parser.text(token);
    }
    rest
}
