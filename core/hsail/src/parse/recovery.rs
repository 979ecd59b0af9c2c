//! Finding the next statement after a mistake.

use super::cursor::Cursor;
use super::declaration::starts_variable;
use super::lexer::{self, Kind};
use crate::module::{Name, Span};
use crate::table::Opcode;
use crate::words::{Control, Word};

/// The words that start a statement which only a module can hold.
pub(super) const MODULE_KEYWORDS: &[&str] =
    &["module", "extension", "decl", "prog", "kernel", "function", "indirect", "signature"];
pub(super) const OTHER_KEYWORDS: &[&str] = &["pragma", "loc", "fbarrier"];

/// Whether the next token starts a statement that only a body can hold.
pub(super) fn at_body_statement(cursor: &Cursor) -> bool {
    match cursor.token.kind {
        Kind::Name(b'@') => {
            cursor.lookahead().next().is_some_and(|token| token.kind == Kind::Punctuation(b':'))
        }
        Kind::Word => Opcode::of_mnemonic(cursor.word()).is_some() || Control::named(cursor.word()).is_some(),
        _ => false,
    }
}

fn at_statement(cursor: &Cursor) -> bool {
    let word = cursor.word();
    let is_variable = starts_variable(word) && word != "align";
    MODULE_KEYWORDS.contains(&word)
        || OTHER_KEYWORDS.contains(&word)
        || is_variable
        || at_body_statement(cursor)
}

/// Skips the rest of the statement that began at `start`: past its semicolon, or up to a line that starts another,
/// or up to a brace that is not an aggregate's. Returns whether that is an opening brace.
pub(super) fn skip_statement(cursor: &mut Cursor, start: Span) -> bool {
    let mut in_aggregate =
        tokens(cursor, taken_since(cursor, start)).fold(false, |inside, token| match token.kind {
            Kind::Punctuation(mark @ (b'{' | b'}')) => mark == b'{',
            _ => inside,
        });
    if cursor.token.span == start {
        cursor.advance();
    }
    while cursor.token.kind != Kind::End && !cursor.eat(b';') {
        let previous = cursor.slice(cursor.previous);
        let continues = matches!(previous, "(" | ",") && starts_variable(cursor.word());
        let opens_block =
            previous == ")" || cursor.token.starts_line && !matches!(previous, "=" | "," | "pragma");
        match cursor.token.kind {
            Kind::Punctuation(b'{') if opens_block => return true,
            Kind::Punctuation(b'{') => in_aggregate = true,
            Kind::Punctuation(b'}') if in_aggregate => in_aggregate = false,
            Kind::Punctuation(b'}') => break,
            _ if cursor.token.starts_line && !continues && at_statement(cursor) => break,
            _ => {}
        }
        cursor.advance();
    }
    false
}

/// Skips past the partner of the brace that was just taken.
pub(super) fn skip_braces(cursor: &mut Cursor) {
    let mut depth = 1;
    while depth > 0 && cursor.token.kind != Kind::End {
        depth += i32::from(cursor.at(b'{')) - i32::from(cursor.at(b'}'));
        cursor.advance();
    }
}

/// Skips the rest of a kernel's or function's heading, up to its body, or past the semicolon if it has none.
pub(super) fn skip_heading(cursor: &mut Cursor) {
    let at_next = |cursor: &Cursor| MODULE_KEYWORDS.contains(&cursor.word()) || at_body_statement(cursor);
    while !(cursor.token.kind == Kind::End || cursor.at(b'{') || cursor.token.starts_line && at_next(cursor))
    {
        if cursor.at(b';') && cursor.slice(cursor.previous) == ")" {
            return;
        }
        cursor.advance();
    }
}

/// Empty if nothing was taken.
fn taken_since(cursor: &Cursor, start: Span) -> Span {
    Span { end: cursor.previous.end.max(start.start), ..start }
}

fn tokens<'a>(cursor: &Cursor<'a>, span: Span) -> impl Iterator<Item = lexer::Token> + use<'a> {
    let text = cursor.slice(Span { start: 0, ..span });
    let next = move |token: &lexer::Token| Some(lexer::token(text, token.span.end as usize));
    std::iter::successors(Some(lexer::token(text, span.start as usize)), next)
        .take_while(|token| token.kind != Kind::End)
}

/// The names in the text that was taken since `start`.
pub(super) fn names_since(cursor: &Cursor, start: Span) -> Vec<Name> {
    names_in(cursor, taken_since(cursor, start))
}

pub(super) fn names_in(cursor: &Cursor, span: Span) -> Vec<Name> {
    let names = tokens(cursor, span).filter(|token| matches!(token.kind, Kind::Name(b'&' | b'%' | b'@')));
    names.map(|token| Name { span: token.span, node: cursor.slice(token.span).into() }).collect()
}
