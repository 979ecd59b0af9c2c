//! Splits the rest of a statement into a macro's arguments.

use std::fmt::Write;
use std::ops::Range;

use super::characters::{argument_by_character, quoted};
use super::substitute::Substitution;
use crate::eval::Evaluator;
use crate::parser::Parser;
use crate::prelude::*;
use crate::program::Macro;

/// A blank beside one of these does not end an argument.
fn joins(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Plus | Minus | Star | Slash | Tilde | Bang | Caret | Ampersand | Pipe | AndAnd | OrOr)
        || matches!(kind, Equal | EqualEqual | NotEqual | Less | LessEqual | Greater | GreaterEqual)
        || matches!(kind, ShiftLeft | ShiftRight)
}

pub fn macro_arguments(
    parser: &mut Parser,
    eval: &mut Evaluator,
    called: &Macro,
    substitution: &mut Substitution,
) -> Parsed<()> {
    let count = called.parameters.len();
    let mut by_name = false;
    let mut position = 0;
    while !parser.at_end() {
        let is_named = parser.peek().kind == Kind::Name && parser.peek_at(1).kind == Kind::Equal;
        let index = if is_named && !parser.quirks.arguments_by_character {
            by_name = true;
            named_parameter(parser, called)?
        } else if by_name {
            return Err(parser.unexpected("`name=value`, as in the argument before"));
        } else if position < count {
            position
        } else {
            let plural = if count == 1 { "" } else { "s" };
            let name = parser.quote(called.name);
            let message = format!("`{name}` takes {count} argument{plural}, and this is one more");
            let diagnostic = Diagnostic::new(Code::Macro, parser.rest(), message);
            return Err(wrong_call(parser, called, diagnostic));
        };
        let takes_rest = position + 1 == count && called.parameters[position].variadic;
        if let Some(value) = argument(parser, eval, &mut substitution.text, takes_rest)? {
            substitution.arguments[index].1 = Some(value);
        }
        parser.eat(Kind::Comma);
        position += 1;
    }
    default_arguments(parser, called, substitution)
}

fn named_parameter(parser: &mut Parser, called: &Macro) -> Parsed<usize> {
    let (name, span) = parser.name()?;
    parser.next();
    let names = &parser.trace.names;
    if let Some(index) = called.parameters.iter().position(|parameter| parameter.name == name) {
        return Ok(index);
    }
    let message = format!("`{}` has no parameter `{}`", parser.quote(called.name), parser.quote(name));
    let right =
        nearest(names.text(name), called.parameters.iter().map(|parameter| names.text(parameter.name)));
    let diagnostic = Diagnostic::new(Code::Macro, span, message).with_spelling(right);
    Err(wrong_call(parser, called, diagnostic))
}

fn default_arguments(parser: &mut Parser, called: &Macro, substitution: &mut Substitution) -> Parsed<()> {
    for (parameter, (_, value)) in called.parameters.iter().zip(&mut substitution.arguments) {
        if value.is_none() && parameter.required {
            let name = parser.quote(called.name);
            let message = format!("`{name}` needs a value for `{}`", parser.quote(parameter.name));
            let diagnostic = Diagnostic::new(Code::Macro, parser.head(), message);
            return Err(wrong_call(parser, called, diagnostic));
        }
        value.get_or_insert_with(|| {
            substitution.text += &parameter.default;
            substitution.text.len() - parameter.default.len()..substitution.text.len()
        });
    }
    Ok(())
}

fn wrong_call(session: &mut Session, called: &Macro, diagnostic: Diagnostic) -> Failed {
    session.report(diagnostic.with_note(called.span, "the macro is defined here"))
}

/// Appends one argument to `text`. Gives its place there, or nothing if it was left out.
pub fn argument(
    parser: &mut Parser,
    eval: &mut Evaluator,
    text: &mut String,
    takes_rest: bool,
) -> Parsed<Option<Range<usize>>> {
    let start = text.len();
    let first = parser.position();
    if parser.quirks.arguments_by_character {
        argument_by_character(parser, eval, text)?;
        while takes_rest && !parser.at_end() {
            parser.comma()?;
            text.push(',');
            argument_by_character(parser, eval, text)?;
        }
        return Ok((text.len() > start).then_some(start..text.len()));
    } else if parser.altmacro && parser.eat(Kind::Percent) {
        let _ = write!(text, "{}", eval.absolute(parser)?);
    } else if let Some(contents) = parser.altmacro.then(|| angle_string(parser)).flatten() {
        *text += &contents;
    } else if takes_rest {
        let rest = parser.rest();
        *text += parser.trace.span_text(rest);
    } else {
        plain_argument(parser, text)?;
    }
    Ok((parser.position() > first).then_some(start..text.len()))
}

/// An argument ends at a comma or a blank, outside parentheses and away from operators. Quotes are dropped.
pub fn plain_argument(parser: &mut Parser, text: &mut String) -> Parsed<()> {
    let mut depth = 0usize;
    let mut previous = parser.peek();
    let first = parser.position();
    loop {
        let token = parser.peek();
        let is_apart = parser.position() > first && token.start > previous.end;
        let is_new = is_apart && !joins(token.kind) && !joins(previous.kind);
        match token.kind {
            Kind::End if depth > 0 => return Err(parser.unexpected("`)`")),
            Kind::End => return Ok(()),
            kind if depth == 0 && (kind == Kind::Comma || is_new) => return Ok(()),
            Kind::Equal if !is_apart || depth > 0 => {
                return Err(parser.unexpected("an argument, or `name=value`"));
            }
            _ if is_apart && depth > 0 => {
                *text += &parser.trace.text(parser.step)[previous.end as usize..token.start as usize]
            }
            _ => {}
        }
        depth = (depth + usize::from(token.kind == Kind::LeftParen))
            .saturating_sub((token.kind == Kind::RightParen).into());
        let written = parser.text(token);
        *text += if token.kind == Kind::String { &written[1..written.len() - 1] } else { written };
        previous = parser.next();
    }
}

/// `<text>` under `.altmacro`, where `!` takes the next character as it is.
fn angle_string(parser: &mut Parser) -> Option<String> {
    let first = Some(parser.peek()).filter(|token| token.kind == Kind::Less)?;
    let mut contents = String::new();
    let length = quoted(&parser.trace.text(parser.step)[first.start as usize..], '>', '!', &mut contents)?;
    while parser.peek().start < first.start + length as u32 {
        parser.next();
    }
    Some(contents)
}
