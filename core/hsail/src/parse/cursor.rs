//! The parser's place in the tokens, and what it has found wrong so far.

use gcnls_source::{Code, excerpt, nearest};

use super::lexer::{self, Kind, Token};
use super::literal;
use crate::module::{Name, Span, Spanned};
use crate::words::{Word, alternatives};
use crate::{Checked, Diagnostic, Problems, problem};

pub(super) struct Cursor<'a> {
    text: &'a str,
    /// The next token that is no comment.
    pub token: Token,
    /// The last token that was taken.
    pub previous: Span,
    /// The comments between the two.
    comments: Vec<Span>,
    pub problems: Problems,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        let token = Token { kind: Kind::End, span: Span::default(), starts_line: true };
        let mut cursor = Self {
            text,
            token,
            previous: Span::default(),
            comments: Vec::new(),
            problems: Problems::default(),
        };
        cursor.advance();
        cursor
    }

    pub fn slice(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    pub fn word(&self) -> &'a str {
        self.slice(self.token.span)
    }

    /// The next token for a message. A stray character may be invisible, so it is escaped.
    pub fn shown(&self) -> String {
        if self.token.kind == Kind::Stray {
            self.word().escape_default().to_string()
        } else {
            excerpt(self.word())
        }
    }

    /// Takes the next token.
    pub fn advance(&mut self) -> Span {
        self.previous = self.token.span;
        self.comments.clear();
        self.token = lexer::token(self.text, self.previous.end as usize);
        while self.token.kind == Kind::Comment {
            let Token { span, starts_line, .. } = self.token;
            self.comments.push(span);
            self.token = lexer::token(self.text, span.end as usize);
            self.token.starts_line |= starts_line;
        }
        self.previous
    }

    /// The token after another, comments apart.
    pub fn after(&self, token: Token) -> Token {
        let mut next = lexer::token(self.text, token.span.end as usize);
        while next.kind == Kind::Comment {
            let starts_line = next.starts_line;
            next = lexer::token(self.text, next.span.end as usize);
            next.starts_line |= starts_line;
        }
        next
    }

    /// Whether a token is in the first column of a line other than the first.
    pub fn is_at_margin(&self, token: Token) -> bool {
        self.text[..token.span.start as usize].ends_with(['\n', '\r'])
    }

    /// The comments just before the next token.
    pub fn take_comments(&mut self) -> Vec<Span> {
        std::mem::take(&mut self.comments)
    }

    /// Whether the text ends inside a comment that has not been taken.
    pub fn at_open_comment(&self) -> bool {
        self.comments.last().is_some_and(|&span| is_open_comment(self.slice(span)))
    }

    pub fn at(&self, mark: u8) -> bool {
        self.token.is(mark)
    }

    pub fn eat(&mut self, mark: u8) -> bool {
        let found = self.at(mark);
        if found {
            self.advance();
        }
        found
    }

    pub fn eat_word(&mut self, keyword: &str) -> bool {
        let found = self.word() == keyword;
        if found {
            self.advance();
        }
        found
    }

    /// From `start` to the end of the last token that was taken.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.previous)
    }

    /// What is missing at the end of a line is shown there, and not at the next line's first word.
    pub fn expected(&self, what: &str) -> Box<Diagnostic> {
        if self.at_open_comment() {
            return open_comment(self.comments[self.comments.len() - 1]);
        }
        let (span, found) = match self.token.kind {
            Kind::End => (self.previous, "the end of the file".into()),
            _ if self.token.starts_line && self.previous.end > 0 => {
                (self.previous, "the end of the line".into())
            }
            _ => (self.token.span, format!("`{}`", self.shown())),
        };
        problem(Code::Syntax, span, format!("expected {what}, found {found}"))
    }

    pub fn expect(&mut self, mark: u8) -> Checked<Span> {
        if self.at(mark) {
            Ok(self.advance())
        } else {
            Err(self.expected(&format!("`{}`", char::from(mark))))
        }
    }

    /// One or more items with commas between them.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Checked<T>) -> Checked<Vec<T>> {
        let mut items = Vec::with_capacity(4);
        loop {
            items.push(item(self)?);
            if !self.eat(b',') {
                return Ok(items);
            }
        }
    }

    /// What `inner` reads, between a pair of brackets.
    pub fn enclosed<T>(
        &mut self,
        [open, close]: &[u8; 2],
        inner: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        self.expect(*open)?;
        let result = inner(self)?;
        self.expect(*close)?;
        Ok(result)
    }

    /// What `inner` reads, with the text that it took.
    pub fn spanned<T>(&mut self, inner: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<Spanned<T>> {
        let start = self.token.span;
        let node = inner(self)?;
        Ok(Spanned { span: self.since(start), node })
    }

    /// Takes a name, a register, a number or a string, which needs space between it and a word.
    pub fn advance_apart(&mut self) -> Checked<Span> {
        let touches = self.previous.end == self.token.span.start;
        if touches && self.slice(self.previous).ends_with(|last: char| last.is_ascii_alphanumeric()) {
            return Err(self.expected("a space"));
        }
        Ok(self.advance())
    }

    pub fn at_name(&self) -> bool {
        matches!(self.token.kind, Kind::Name(b'&' | b'%' | b'@'))
    }

    /// The validator says whether its first character suits the place.
    pub fn name(&mut self) -> Checked<Name> {
        if !self.at_name() {
            return Err(self.expected("a name that starts with `&`, `%` or `@`"));
        }
        let span = self.advance_apart()?;
        Ok(Name { span, node: self.slice(span).into() })
    }

    pub fn member<W: Word>(&mut self) -> Checked<W> {
        const MOST_LISTED: usize = 5;
        if let Some(member) = W::named(self.word()) {
            self.advance();
            return Ok(member);
        }
        let words = || W::VOCABULARY.iter().map(|entry| entry.1);
        let what = match W::VOCABULARY.len() {
            ..=MOST_LISTED => alternatives(words().map(|word| format!("`{word}`"))),
            _ => format!("a {}", W::NOUN),
        };
        let problem = self.expected(&what);
        let spelling = nearest(self.word(), words()).filter(|_| problem.span == self.token.span);
        Err(Box::new(problem.with_spelling(spelling)))
    }

    /// An integer with no sign.
    pub fn integer(&mut self) -> Checked<u64> {
        if self.token.kind != Kind::Number {
            return Err(self.expected("an integer"));
        }
        match literal::number(self.word(), self.token.span)? {
            literal::Number::Integer(value) => {
                self.advance();
                Ok(value)
            }
            literal::Number::Float { .. } => Err(self.expected("an integer")),
        }
    }

    /// An integer that `convert` accepts. `rule` says which those are.
    pub fn integer_where<T>(&mut self, rule: &str, convert: impl FnOnce(u64) -> Option<T>) -> Checked<T> {
        let value = self.integer()?;
        convert(value)
            .ok_or_else(|| problem(Code::OutOfRange, self.previous, format!("{rule}, and this is {value}")))
    }

    /// Strings that follow each other are joined.
    pub fn string(&mut self) -> Checked<Vec<u8>> {
        if self.token.kind != Kind::String {
            return Err(self.expected("a string"));
        }
        let mut bytes = Vec::new();
        while self.token.kind == Kind::String {
            let span = self.advance_apart()?;
            literal::unescape(self.slice(span), span, &mut bytes)?;
        }
        Ok(bytes)
    }
}

pub(super) fn is_open_comment(comment: &str) -> bool {
    comment.strip_prefix("/*").is_some_and(|rest| !rest.ends_with("*/"))
}

pub(super) fn open_comment(comment: Span) -> Box<Diagnostic> {
    problem(Code::Syntax, Span { end: comment.start + 2, ..comment }, "this comment has no `*/`")
}
