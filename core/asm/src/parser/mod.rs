//! The parser: reads the tokens of the current statement. It knows no symbol and no directive.

mod literals;

use std::ops::{Deref, DerefMut, Range};

use crate::prelude::*;
use crate::program::StepId;
use crate::syntax::StatementId;

/// A position in a statement.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor {
    step: StepId,
    statement: StatementId,
    /// The mnemonic, directive or macro name.
    head: Span,
    /// Indexes among all tokens: of the next one, and of the statement's `End`.
    at: usize,
    last: usize,
    /// Where its text starts among that of all statements.
    text: usize,
}

/// It derefs to its session, so that code which parses needs no second argument for that.
pub(crate) struct Parser<'a> {
    session: Session<'a>,
    cursor: Cursor,
}

impl<'a> Deref for Parser<'a> {
    type Target = Session<'a>;

    #[inline(always)]
    fn deref(&self) -> &Session<'a> {
        &self.session
    }
}

impl DerefMut for Parser<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.session
    }
}

/// Moving between statements.
impl<'a> Parser<'a> {
    pub fn new(session: Session<'a>) -> Self {
        Self { session, cursor: Cursor::default() }
    }

    pub fn into_session(self) -> Session<'a> {
        self.session
    }

    pub fn move_to(&mut self, step: StepId) {
        self.move_into(step, self.trace.steps[step].statement);
    }

    /// `statement` differs from the step's own if a plan has inserted it.
    #[inline]
    pub fn move_into(&mut self, step: StepId, statement: StatementId) {
        let tokens = self.trace.statements.token_range(statement);
        let head = Span { step, start: 0, end: 0 };
        let text = self.trace.statements.text_range(statement).start;
        self.seek(Cursor { step, statement, head, at: tokens.start, last: tokens.end - 1, text });
    }

    /// Makes a step the current one without a look at its tokens, which must then not be read.
    #[inline(always)]
    pub fn pass_statement(&mut self, step: StepId) {
        self.session.step = step;
        self.cursor.step = step;
        self.cursor.head = Span { step, start: 0, end: 0 };
    }

    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    #[inline]
    pub fn seek(&mut self, cursor: Cursor) {
        self.session.step = cursor.step;
        self.cursor = cursor;
    }

    /// Reads from another position, and comes back.
    pub fn detour<T>(&mut self, to: Cursor, read: impl FnOnce(&mut Self) -> T) -> T {
        let back = self.cursor;
        self.seek(to);
        let result = read(self);
        self.seek(back);
        result
    }

    pub fn statement(&self) -> StatementId {
        self.cursor.statement
    }

    /// The mnemonic, directive or macro name.
    #[inline]
    pub fn head(&self) -> Span {
        self.cursor.head
    }

    pub fn head_text(&self) -> &str {
        self.trace.span_text(self.cursor.head)
    }

    #[inline]
    pub fn set_head(&mut self, head: Span) {
        self.cursor.head = head;
    }

    /// This and `fail` repeat the session's methods, since the arguments of a call through `DerefMut` cannot borrow the parser.
    #[cold]
    pub fn report(&mut self, diagnostic: Diagnostic) -> Failed {
        self.session.report(diagnostic)
    }

    #[cold]
    pub fn fail(&mut self, code: Code, span: Span, message: impl Into<String>) -> Failed {
        self.session.fail(code, span, message)
    }

    #[cold]
    pub fn fail_at_head(&mut self, code: Code, message: impl Into<String>) -> Failed {
        self.fail(code, self.cursor.head, message)
    }

    /// Reports the current directive with a message that is its name, and then `complaint`.
    #[cold]
    pub fn refuse_directive(&mut self, code: Code, complaint: &str) -> Failed {
        self.fail_at_head(code, format!("`{}` {complaint}", self.head_text()))
    }
}

/// Reading tokens.
impl Parser<'_> {
    /// The index of the next token among those of all statements.
    #[inline]
    pub fn position(&self) -> usize {
        self.cursor.at
    }

    #[inline]
    pub fn token_at(&self, position: usize) -> Token {
        self.trace.statements.tokens[position]
    }

    pub fn go_to(&mut self, position: usize) {
        self.cursor.at = position;
    }

    /// Passes over tokens that have been looked at, none of which is the end.
    #[inline]
    pub fn skip(&mut self, tokens: usize) {
        self.cursor.at += tokens;
    }

    pub fn remaining(&self) -> &[Token] {
        &self.trace.statements.tokens[self.cursor.at..self.cursor.last]
    }

    #[inline]
    pub fn peek_text(&self) -> &str {
        self.text(self.peek())
    }

    #[inline]
    pub fn peek(&self) -> Token {
        self.trace.statements.tokens[self.cursor.at]
    }

    #[inline]
    pub fn peek_at(&self, ahead: usize) -> Token {
        self.trace.statements.tokens[(self.cursor.at + ahead).min(self.cursor.last)]
    }

    #[inline]
    pub fn next(&mut self) -> Token {
        let token = self.peek();
        self.cursor.at += usize::from(token.kind != Kind::End);
        token
    }

    #[inline]
    pub fn eat(&mut self, kind: Kind) -> bool {
        let found = self.peek().kind == kind;
        if found {
            self.next();
        }
        found
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.peek_text() == word && self.eat(Kind::Name)
    }

    #[inline]
    pub fn expect(&mut self, kind: Kind, what: &str) -> Parsed<Token> {
        if self.peek().kind == kind { Ok(self.next()) } else { Err(self.unexpected(what)) }
    }

    pub fn comma(&mut self) -> Parsed<()> {
        self.expect(Kind::Comma, "`,`").map(drop)
    }

    pub fn at_end(&self) -> bool {
        self.cursor.at == self.cursor.last
    }

    /// Whether a comma or the end of the line comes next.
    pub fn at_item_end(&self) -> bool {
        matches!(self.peek().kind, Kind::Comma | Kind::End)
    }

    /// What `read` gives after a comma; `None` if no comma comes next.
    pub fn optional<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        self.eat(Kind::Comma).then(|| read(self)).transpose()
    }

    pub fn end(&mut self) -> Parsed<()> {
        self.expect(Kind::End, "the end of the line").map(drop)
    }

    /// Passes over the tokens that are left, and gives their span.
    pub fn rest(&mut self) -> Span {
        let first = self.peek();
        self.cursor.at = self.cursor.last;
        self.span_from(first)
    }

    /// Reads each item of a list with commas, which may be empty.
    pub fn list(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        while !self.at_end() {
            item(self)?;
            if !self.at_end() {
                self.comma()?;
            }
        }
        Ok(())
    }

    #[inline]
    pub fn text(&self, token: Token) -> &str {
        let Range { start, end } = token.range();
        &self.trace.statements.all_text()[self.cursor.text + start..self.cursor.text + end]
    }

    #[inline]
    pub fn span(&self, token: Token) -> Span {
        Span { step: self.cursor.step, start: token.start, end: token.end }
    }

    /// From `first` to the last token that was read.
    #[inline]
    pub fn span_from(&self, first: Token) -> Span {
        let last = self.trace.statements.tokens[self.cursor.at - 1];
        Span { end: last.end.max(first.start), ..self.span(first) }
    }

    /// What `read` gives, and the span of the tokens that it has read.
    #[inline(always)]
    pub fn spanned<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<(T, Span)> {
        let first = self.peek();
        Ok((read(self)?, self.span_from(first)))
    }

    #[cold]
    pub fn unexpected(&mut self, what: &str) -> Failed {
        let token = self.peek();
        let text = self.text(token);
        let found = match (token.kind, text.chars().next()) {
            (_, None) => "the end of the line".into(),
            (Kind::Stray, Some('"')) => "a string with no closing `\"`".into(),
            (Kind::Stray, Some(character)) if !character.is_ascii_graphic() => {
                let code = u32::from(character);
                format!("the character U+{code:04X}, which belongs only in a comment or a string")
            }
            (Kind::Backslash, _) => {
                let name = excerpt(self.text(self.peek_at(1)));
                format!("`\\{name}`, which no macro around this line has as a parameter")
            }
            _ => format!("`{}`", excerpt(text)),
        };
        self.fail(Code::Syntax, self.span(token), format!("expected {what}, found {found}"))
    }

    /// An identifier, or any text in quotes.
    #[inline]
    pub fn name(&mut self) -> Parsed<(Name, Span)> {
        let token = self.peek();
        let name = match (token.name(), token.kind) {
            (Some(name), _) => name,
            (_, Kind::String) => {
                let quoted = self.text(token);
                let text = quoted[1..quoted.len() - 1].replace("\\\"", "\"").replace("\\\\", "\\");
                self.trace.names.intern(&text)
            }
            _ => return Err(self.unexpected("a name")),
        };
        self.next();
        Ok((name, self.span(token)))
    }

    /// Passes over the token that `meaning` was read from.
    pub fn consumed<T>(&mut self, meaning: T) -> T {
        self.next();
        meaning
    }

    /// Reads `name(`, if that comes next.
    pub fn eat_call(&mut self, name: &str) -> bool {
        self.peek_at(1).kind == Kind::LeftParen && self.eat_word(name) && self.eat(Kind::LeftParen)
    }

    pub fn close_call(&mut self) -> Parsed<()> {
        self.expect(Kind::RightParen, "`)`").map(drop)
    }
}
