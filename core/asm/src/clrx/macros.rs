//! How CLRX splits a macro's arguments, its local names, and its loops.

use std::fmt::Write;

use crate::code::Code;
use crate::expression::Value;
use crate::lexer::{Kind, in_name};
use crate::walk::{Cursor, Lines, Parsed, Walk};

fn starts_operand(character: char) -> bool {
    character.is_ascii() && in_name(character as u8) || "%()*-[\\]{}".contains(character)
}

/// A text as `.ifc` compares it: with only the blanks that keep two tokens from becoming one.
pub(crate) fn squeezed(text: &str) -> String {
    text.split_whitespace().fold(String::new(), |kept, word| {
        let is_name = |character: char| character.is_ascii() && in_name(character as u8);
        let would_join = kept.chars().next_back().zip(word.chars().next()).is_some_and(|(before, after)| {
            is_name(before) && is_name(after) || before == after && starts_operand(after)
        });
        kept + if would_join { " " } else { "" } + word
    })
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
    let (mut last, mut is_apart) = (None, false);
    for (at, character) in rest.char_indices() {
        match character {
            ',' | '"' => return at,
            ' ' | '\t' => is_apart = true,
            _ if is_apart && last.is_some_and(|last| separates(last, character)) => return at,
            _ => {
                text.push(character);
                (last, is_apart) = (Some(character), false);
            }
        }
    }
    rest.len()
}

/// Appends what stands between the first character of `rest` and `closer`, and gives the length of it all.
fn quoted(rest: &str, closer: char, escape: char, text: &mut String) -> Option<usize> {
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

impl Walk<'_> {
    /// Appends one argument to `text`, or all that are left.
    pub(crate) fn clrx_argument(&mut self, text: &mut String, takes_rest: bool) -> Parsed<()> {
        self.single_argument(text)?;
        while takes_rest && !self.at_end() {
            self.comma()?;
            text.push(',');
            self.single_argument(text)?;
        }
        Ok(())
    }

    fn single_argument(&mut self, text: &mut String) -> Parsed<()> {
        let (first, alternate) = (self.peek(), self.macros.alternate);
        let is_escaped = first.kind == Kind::Backslash && self.peek_at(1).kind == Kind::Percent;
        if alternate && self.eat(Kind::Percent)
            || is_escaped && self.eat(Kind::Backslash) && self.eat(Kind::Percent)
        {
            let _ = write!(text, "{}", self.absolute()?);
            return Ok(());
        }
        let rest = self.uncommented_rest();
        let length = match (rest.chars().next(), alternate) {
            (Some('<'), true) => quoted(&rest, '>', '!', text),
            (Some(quote @ ('"' | '\'')), true) => quoted(&rest, quote, '!', text),
            (Some('"'), false) => quoted(&rest, '"', '\\', text),
            _ => Some(plain(&rest, text)),
        };
        let length = length
            .ok_or_else(|| self.fail(Code::Syntax, self.span(first), "this quotation is never closed"))?;
        while !self.at_end() && self.peek().start < first.start + length as u32 {
            self.next();
        }
        Ok(())
    }

    /// The text from the next token as far as an argument can reach, with blanks in place of comments.
    fn uncommented_rest(&self) -> String {
        let (first, mut rest) = (self.peek(), String::new());
        let is_quoted = self.macros.alternate && self.text(first).starts_with(['<', '\'']);
        for token in (0..).map(|ahead| self.peek_at(ahead)) {
            if token.kind == Kind::End || token.kind == Kind::Comma && !is_quoted {
                break;
            }
            rest.extend(std::iter::repeat_n(' ', (token.start - first.start) as usize - rest.len()));
            rest += self.text(token);
        }
        rest
    }

    pub(super) fn local_names(&mut self) -> Parsed<()> {
        while !self.at_end() {
            let (name, span) = self.name()?;
            let (Lines::Body(_, substitution), true) =
                (&mut self.frames.current.lines, self.macros.alternate)
            else {
                return Err(self.fail(
                    Code::Macro,
                    span,
                    "`local` works only in a macro, and after `.altmacro`",
                ));
            };
            substitution.add_local(name, &format!(".LL{}", self.clrx.locals));
            self.clrx.locals += 1;
            self.eat(Kind::Comma);
        }
        Ok(())
    }

    /// Reads an expression without asking for its value, and gives the place to read it again from.
    fn bookmark(&mut self) -> Parsed<Cursor> {
        let start = self.cursor;
        self.expression().map(|_| start)
    }

    fn value_at(&mut self, bookmark: Cursor) -> Parsed<i64> {
        self.cursor = bookmark;
        self.count_text(self.program.text(bookmark.step).len());
        self.absolute()
    }

    pub(super) fn while_loop(&mut self) -> Parsed<()> {
        let condition = self.bookmark();
        self.repeat_while(condition.map(|_| u64::MAX), |walk, _| {
            condition.and_then(|condition| walk.value_at(condition)).is_ok_and(|value| value != 0)
        })
    }

    /// `.for name = first, condition, next`.
    pub(super) fn for_loop(&mut self) -> Parsed<()> {
        let header = self.name_to_define().and_then(|(name, span)| {
            self.expect(Kind::Equal, "`=`")?;
            let first = self.absolute()?;
            self.define_clrx(name, span, Value::Constant(first))?;
            let condition = self.comma().and_then(|()| self.bookmark())?;
            Ok((name, span, condition, self.comma().and_then(|()| self.bookmark())?))
        });
        let advance = |walk: &mut Self, round| {
            let (name, span, condition, next) = header?;
            if round > 0 {
                let value = walk.value_at(next)?;
                walk.define_clrx(name, span, Value::Constant(value))?;
            }
            walk.value_at(condition)
        };
        self.repeat_while(header.map(|_| u64::MAX), |walk, round| {
            advance(walk, round).is_ok_and(|value| value != 0)
        })
    }
}
