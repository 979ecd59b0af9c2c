//! Splits the rest of a statement into a macro's arguments.

use std::fmt::Write;
use std::ops::Range;

use super::Substitution;
use crate::code::Code;
use crate::diagnostic::{Diagnostic, nearest};
use crate::lexer::Kind;
use crate::program::MacroId;
use crate::walk::{Failed, Parsed, Walk};

/// A blank beside one of these does not end an argument.
fn joins(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Plus | Minus | Star | Slash | Tilde | Bang | Caret | Ampersand | Pipe | AndAnd | OrOr)
        || matches!(kind, Equal | EqualEqual | NotEqual | Less | LessEqual | Greater | GreaterEqual)
        || matches!(kind, ShiftLeft | ShiftRight)
}

impl Walk<'_> {
    pub(super) fn macro_arguments(&mut self, id: MacroId, substitution: &mut Substitution) -> Parsed<()> {
        let parameters = &self.program.macros[id].parameters;
        substitution.reset(parameters.iter().map(|parameter| parameter.name), &self.macros, self.options);
        let (count, mut by_name) = (parameters.len(), false);
        for position in 0.. {
            if self.at_end() {
                break;
            }
            let index =
                if !self.is_clrx() && self.peek().kind == Kind::Name && self.peek_at(1).kind == Kind::Equal {
                    by_name = true;
                    self.named_parameter(id)?
                } else if by_name {
                    return Err(self.unexpected("`name=value`, as in the argument before"));
                } else if position < count {
                    position
                } else {
                    let plural = if count == 1 { "" } else { "s" };
                    let (span, name) = (self.rest(), self.quote(self.program.macros[id].name));
                    return Err(self.wrong_call(
                        id,
                        Diagnostic::new(
                            Code::Macro,
                            span,
                            format!("`{name}` takes {count} argument{plural}, and this is one more"),
                        ),
                    ));
                };
            let takes_rest = position + 1 == count && self.program.macros[id].parameters[position].variadic;
            if let Some(value) = self.argument(&mut substitution.text, takes_rest)? {
                substitution.arguments[index].1 = Some(value);
            }
            self.eat(Kind::Comma);
        }
        self.default_arguments(id, substitution)
    }

    fn named_parameter(&mut self, id: MacroId) -> Parsed<usize> {
        let (name, span) = self.name()?;
        self.next();
        let (called, names) = (&self.program.macros[id], &self.program.names);
        if let Some(index) = called.parameters.iter().position(|parameter| parameter.name == name) {
            return Ok(index);
        }
        let message = format!("`{}` has no parameter `{}`", self.quote(called.name), self.quote(name));
        let right =
            nearest(names.text(name), called.parameters.iter().map(|parameter| names.text(parameter.name)));
        Err(self.wrong_call(id, Diagnostic::new(Code::Macro, span, message).with_spelling(right)))
    }

    fn default_arguments(&mut self, id: MacroId, substitution: &mut Substitution) -> Parsed<()> {
        let called = &self.program.macros[id];
        for (parameter, (_, value)) in called.parameters.iter().zip(&mut substitution.arguments) {
            if value.is_none() && parameter.required {
                let message = format!(
                    "`{}` needs a value for `{}`",
                    self.quote(called.name),
                    self.quote(parameter.name)
                );
                return Err(self.wrong_call(id, Diagnostic::new(Code::Macro, self.cursor.head, message)));
            }
            value.get_or_insert_with(|| {
                substitution.text += &parameter.default;
                substitution.text.len() - parameter.default.len()..substitution.text.len()
            });
        }
        Ok(())
    }

    fn wrong_call(&mut self, id: MacroId, diagnostic: Diagnostic) -> Failed {
        self.report(diagnostic.with_note(self.program.macros[id].span, "the macro is defined here"));
        Failed
    }

    /// Appends one argument to `text`. Gives its place there, or nothing if it was left out.
    pub(super) fn argument(&mut self, text: &mut String, takes_rest: bool) -> Parsed<Option<Range<usize>>> {
        let (start, first) = (text.len(), self.cursor.at);
        if self.is_clrx() {
            self.clrx_argument(text, takes_rest)?;
            return Ok((text.len() > start).then_some(start..text.len()));
        } else if self.macros.alternate && self.eat(Kind::Percent) {
            let _ = write!(text, "{}", self.absolute()?);
        } else if let Some(contents) = self.macros.alternate.then(|| self.angle_string()).flatten() {
            *text += &contents;
        } else if takes_rest {
            let rest = self.rest();
            *text += self.program.span_text(rest);
        } else {
            self.plain_argument(text)?;
        }
        Ok((self.cursor.at > first).then_some(start..text.len()))
    }

    /// An argument ends at a comma or a blank, outside parentheses and away from operators. Quotes are dropped.
    pub(super) fn plain_argument(&mut self, text: &mut String) -> Parsed<()> {
        let (mut depth, mut previous) = (0usize, self.peek());
        let first = self.cursor.at;
        loop {
            let token = self.peek();
            let is_apart = self.cursor.at > first && token.start > previous.end;
            let is_new = is_apart && !joins(token.kind) && !joins(previous.kind);
            match token.kind {
                Kind::End if depth > 0 => return Err(self.unexpected("`)`")),
                Kind::End => return Ok(()),
                kind if depth == 0 && (kind == Kind::Comma || is_new) => return Ok(()),
                Kind::Equal if !is_apart || depth > 0 => {
                    return Err(self.unexpected("an argument, or `name=value`"));
                }
                _ if is_apart && depth > 0 => {
                    *text += &self.program.text(self.cursor.step)[previous.end as usize..token.start as usize]
                }
                _ => {}
            }
            depth = (depth + usize::from(token.kind == Kind::LeftParen))
                .saturating_sub((token.kind == Kind::RightParen).into());
            let written = self.text(token);
            *text += if token.kind == Kind::String { &written[1..written.len() - 1] } else { written };
            previous = self.next();
        }
    }

    /// `<text>` under `.altmacro`, where `!` takes the next character as it is.
    fn angle_string(&mut self) -> Option<String> {
        let first = Some(self.peek()).filter(|token| token.kind == Kind::Less)?;
        let mut characters = self.program.text(self.cursor.step)[first.end as usize..].char_indices();
        let mut contents = String::new();
        let closer = loop {
            match characters.next()? {
                (offset, '>') => break first.end + offset as u32,
                (_, '!') => contents.push(characters.next()?.1),
                (_, character) => contents.push(character),
            }
        };
        while self.peek().start <= closer {
            self.next();
        }
        Some(contents)
    }
}
