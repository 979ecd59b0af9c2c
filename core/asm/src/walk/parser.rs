//! Reading the tokens of the current statement.

use std::ops::Range;

use rustc_apfloat::{Float, Round};

use super::Walk;
use crate::code::Code;
use crate::diagnostic::{Span, excerpt};
use crate::interner::Name;
use crate::lexer::{Kind, Token, continuation_length};
use crate::program::{Dialect, StepId};
use crate::scan::skip;
use crate::statements::StatementId;

/// The statement cannot go on, and the reason is reported already.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Failed;

pub(crate) type Parsed<T> = Result<T, Failed>;

#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor {
    pub step: StepId,
    pub statement: StatementId,
    /// The mnemonic, directive or macro name.
    pub head: Span,
    /// Indexes among all tokens: of the next one, and of the statement's `End`.
    pub at: usize,
    last: usize,
    /// Where its text starts among that of all statements.
    text: usize,
}

impl Walk<'_> {
    pub(crate) fn move_to(&mut self, step: StepId) {
        self.move_into(step, self.program.steps[step].statement);
    }

    #[inline]
    pub(super) fn move_into(&mut self, step: StepId, statement: StatementId) {
        let tokens = self.program.statements.token_range(statement);
        let head = Span { step, start: 0, end: 0 };
        let text = self.program.statements.text_range(statement).start;
        self.cursor = Cursor { step, statement, head, at: tokens.start, last: tokens.end - 1, text };
        self.pending.operands.clear();
    }

    #[inline]
    pub(crate) fn peek(&self) -> Token {
        self.program.statements.tokens[self.cursor.at]
    }

    #[inline]
    pub(crate) fn peek_at(&self, ahead: usize) -> Token {
        self.program.statements.tokens[(self.cursor.at + ahead).min(self.cursor.last)]
    }

    #[inline]
    pub(crate) fn next(&mut self) -> Token {
        let token = self.peek();
        self.cursor.at += usize::from(token.kind != Kind::End);
        token
    }

    #[inline]
    pub(crate) fn eat(&mut self, kind: Kind) -> bool {
        let found = self.peek().kind == kind;
        if found {
            self.next();
        }
        found
    }

    pub(crate) fn eat_word(&mut self, word: &str) -> bool {
        self.text(self.peek()) == word && self.eat(Kind::Name)
    }

    #[inline]
    pub(crate) fn expect(&mut self, kind: Kind, what: &str) -> Parsed<Token> {
        if self.peek().kind == kind { Ok(self.next()) } else { Err(self.unexpected(what)) }
    }

    pub(crate) fn comma(&mut self) -> Parsed<()> {
        self.expect(Kind::Comma, "`,`").map(drop)
    }

    pub(crate) fn at_end(&self) -> bool {
        self.cursor.at == self.cursor.last
    }

    pub(crate) fn end(&mut self) -> Parsed<()> {
        self.expect(Kind::End, "the end of the line").map(drop)
    }

    /// Passes over the tokens that are left, and gives their span.
    pub(crate) fn rest(&mut self) -> Span {
        let first = self.peek();
        self.cursor.at = self.cursor.last;
        self.span_from(first)
    }

    /// Reads each item of a list with commas, which may be empty.
    pub(crate) fn list(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        while !self.at_end() {
            item(self)?;
            if !self.at_end() {
                self.comma()?;
            }
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn text(&self, token: Token) -> &str {
        let Range { start, end } = token.range();
        &self.program.statements.all_text()[self.cursor.text + start..self.cursor.text + end]
    }

    #[inline]
    pub(crate) fn span(&self, token: Token) -> Span {
        Span { step: self.cursor.step, start: token.start, end: token.end }
    }

    /// From `first` to the last token that was read.
    #[inline]
    pub(crate) fn span_from(&self, first: Token) -> Span {
        let last = self.program.statements.tokens[self.cursor.at - 1];
        Span { end: last.end.max(first.start), ..self.span(first) }
    }

    #[cold]
    pub(crate) fn unexpected(&mut self, what: &str) -> Failed {
        let token = self.peek();
        let text = self.text(token);
        let found = match (token.kind, text.chars().next()) {
            (_, None) => "the end of the line".into(),
            (Kind::Stray, Some('"')) => "a string with no closing `\"`".into(),
            (Kind::Stray, Some(character)) if !character.is_ascii_graphic() => {
                format!(
                    "the character U+{:04X}, which belongs only in a comment or a string",
                    character as u32
                )
            }
            (Kind::Backslash, _) => {
                format!(
                    "`\\{}`, which no macro around this line has as a parameter",
                    excerpt(self.text(self.peek_at(1)))
                )
            }
            _ => format!("`{}`", excerpt(text)),
        };
        self.fail(Code::Syntax, self.span(token), format!("expected {what}, found {found}"))
    }

    /// An identifier, or any text in quotes.
    #[inline]
    pub(crate) fn name(&mut self) -> Parsed<(Name, Span)> {
        let token = self.peek();
        let name = match (token.name(), token.kind) {
            (Some(name), _) => name,
            (_, Kind::String) => {
                let quoted = &self.program.statements.text(self.cursor.statement)[token.range()];
                self.program
                    .names
                    .intern(&quoted[1..quoted.len() - 1].replace("\\\"", "\"").replace("\\\\", "\\"))
            }
            _ => return Err(self.unexpected("a name")),
        };
        self.next();
        Ok((name, self.span(token)))
    }

    pub(crate) fn string(&mut self) -> Parsed<Vec<u8>> {
        let token = self.expect(Kind::String, "a string in double quotes")?;
        let quoted = self.text(token);
        let bytes = unescape(&quoted[1..quoted.len() - 1], self.program.dialect());
        bytes.map_err(|message| self.fail(Code::Syntax, self.span(token), message))
    }

    /// A string that is a message or a path, and so is text.
    pub(crate) fn text_string(&mut self) -> Parsed<String> {
        Ok(String::from_utf8_lossy(&self.string()?).into_owned())
    }

    pub(crate) fn character(&mut self) -> Parsed<i64> {
        let (token, dialect) = (self.next(), self.program.dialect());
        let text = self.text(token);
        match (text.as_bytes(), dialect) {
            (&[_, plain, _], _) => Ok(plain.into()),
            (&[_, _, letter, _], Dialect::Llvm) => {
                Ok(control_character(letter, dialect).unwrap_or(letter).into())
            }
            _ => match unescape(&text[1..text.len() - 1], dialect).as_deref() {
                Ok(&[byte]) => Ok(byte.into()),
                _ => Err(self.fail(Code::Syntax, self.span(token), "this is not an escape for one byte")),
            },
        }
    }

    /// The bits of the next token as a float of type `F`, rounded once.
    pub(crate) fn float<F: Float>(&mut self) -> Parsed<u64> {
        let token = self.peek();
        let text = self.text(token);
        let number = match text.to_ascii_lowercase().as_str() {
            "inf" | "infinity" => Some(F::INFINITY),
            "nan" => Some(F::qnan(Some(u128::MAX))),
            _ if matches!(token.kind, Kind::Float | Kind::Integer) => {
                F::from_str_r(text, Round::NearestTiesToEven).ok().map(|rounded| rounded.value)
            }
            _ => None,
        };
        let bits = number.ok_or_else(|| self.unexpected("a floating-point number"))?.to_bits();
        self.next();
        Ok(bits as u64)
    }
}

fn control_character(letter: u8, dialect: Dialect) -> Option<u8> {
    let known =
        [(b'b', 8), (b'f', 12), (b'n', b'\n'), (b'r', b'\r'), (b't', b'\t'), (b'"', b'"'), (b'\\', b'\\')];
    let more = [(b'a', 7), (b'v', 11), (b'\'', b'\'')].into_iter().filter(|_| dialect == Dialect::Clrx);
    known.into_iter().chain(more).find(|&(name, _)| name == letter).map(|(_, byte)| byte)
}

fn unescape(mut text: &str, dialect: Dialect) -> Result<Vec<u8>, String> {
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Err(
            "this string holds bytes that are not UTF-8; write them as `\\xNN`, or save the file as UTF-8"
                .into(),
        );
    }
    let mut bytes = Vec::with_capacity(text.len());
    while let Some((plain, escape)) = text.split_once('\\') {
        bytes.extend(plain.bytes());
        if let Some(length) = continuation_length(&text.as_bytes()[plain.len()..]) {
            text = &text[plain.len() + length..];
            continue;
        }
        let octal = skip(escape.as_bytes(), 0, |byte| matches!(byte, b'0'..=b'7')).min(3);
        let hexadecimal = skip(escape.as_bytes(), 1, |byte| byte.is_ascii_hexdigit());
        let (byte, length) = match escape.as_bytes()[0] {
            b'0'..=b'7' => (u8::from_str_radix(&escape[..octal], 8).ok(), octal),
            b'x' | b'X' => (u8::from_str_radix(&escape[1..hexadecimal], 16).ok(), hexadecimal),
            letter => (control_character(letter, dialect), 1),
        };
        let written = || excerpt(&escape.chars().take(length).collect::<String>());
        bytes.push(byte.ok_or_else(|| format!("`\\{}` is not an escape for one byte", written()))?);
        text = &escape[length..];
    }
    bytes.extend(text.bytes());
    Ok(bytes)
}
