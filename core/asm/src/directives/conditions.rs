//! What the conditional directives test.

use crate::eval::{Expr, Unresolved};
use crate::expand::{Verdict, starts_operand};
use crate::parts::*;
use crate::syntax::in_name;

pub fn is_blank(parser: &mut Parser) -> bool {
    let rest = parser.rest();
    rest.start == rest.end
}

pub fn texts_are_equal(parser: &mut Parser) -> Parsed<bool> {
    let first = parser.peek();
    while !parser.at_item_end() {
        parser.next();
    }
    let left = parser.span_from(first);
    parser.comma()?;
    let right = parser.rest();
    let left = parser.trace.span_text(left);
    let right = parser.trace.span_text(right);
    Ok(left == right || parser.quirks.ifc_ignores_blanks && squeezed(left) == squeezed(right))
}

pub fn strings_are_equal(parser: &mut Parser) -> Parsed<bool> {
    let left = parser.expect(Kind::String, "a string in double quotes")?;
    parser.comma()?;
    let right = parser.expect(Kind::String, "a string in double quotes")?;
    Ok(parser.text(left) == parser.text(right))
}

/// `.ifdef` if `wanted`, and else `.ifndef`. A symbol that is set to an undefined one is not defined.
pub fn is_defined(parser: &mut Parser, eval: &mut Evaluator, wanted: bool) -> Parsed<Verdict> {
    let (name, span) = parser.name()?;
    let whole = eval.used_name(parser, name, span);
    // `symbol_value` would create an unknown symbol in the CLRX dialect, which a mere test must not do.
    let is_known = eval.symbols().last(whole).is_some() || parser.trace.names.text(whole) == ".";
    let value = match is_known {
        true => eval.symbol_value(parser, whole, span),
        false => eval.defer(Expr::Forward(whole, span)),
    };
    let obstacle = eval.resolve(parser, value).map_or_else(|why| why, |resolved| resolved.obstacle());
    match obstacle {
        Unresolved::Undefined(..) => Ok(Verdict { holds: !wanted, undefined: Some(name) }),
        Unresolved::Poisoned => Err(Failed),
        _ => Ok(wanted.into()),
    }
}

/// A text as `.ifc` compares it: with only the blanks that keep two tokens from becoming one.
fn squeezed(text: &str) -> String {
    text.split_whitespace().fold(String::new(), |kept, word| {
        let is_name = |character: char| character.is_ascii() && in_name(character as u8);
        let would_join = kept.chars().next_back().zip(word.chars().next()).is_some_and(|(before, after)| {
            is_name(before) && is_name(after) || before == after && starts_operand(after)
        });
        kept + if would_join { " " } else { "" } + word
    })
}
