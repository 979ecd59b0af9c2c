//! Finding the next statement after a mistake.

use super::cursor::Cursor;
use super::declaration::starts_variable;
use super::lexer::{self, Kind, Token};
use crate::module::{Block, Name, Span, Spanned, Statement};
use crate::table::Opcode;
use crate::words::{Control, Segment, Word};

/// The words that start a statement which only a module can hold.
pub(super) const MODULE_KEYWORDS: &[&str] =
    &["module", "extension", "decl", "prog", "kernel", "function", "indirect", "signature"];
pub(super) const OTHER_KEYWORDS: &[&str] = &["pragma", "loc", "fbarrier"];

/// Whether a token starts a statement that only a body can hold.
pub(super) fn starts_body_statement(cursor: &Cursor, token: Token) -> bool {
    let word = cursor.slice(token.span);
    match token.kind {
        Kind::Name(b'@') => cursor.after(token).is(b':'),
        Kind::Word => Opcode::of_mnemonic(word).is_some() || Control::named(word).is_some(),
        _ => false,
    }
}

fn starts_statement(cursor: &Cursor, token: Token) -> bool {
    let word = cursor.slice(token.span);
    MODULE_KEYWORDS.contains(&word)
        || OTHER_KEYWORDS.contains(&word)
        || starts_variable(word)
        || starts_body_statement(cursor, token)
}

/// Whether a token can only stand in a body.
fn belongs_in_body(cursor: &Cursor, token: Token) -> bool {
    token.is(b'{') || token.is(b'}') || starts_body_statement(cursor, token)
}

/// Whether a token, or failing that its indentation, says that the body goes on. This is a guess, for wrong text only.
pub(super) fn suggests_body(cursor: &Cursor, token: Token) -> bool {
    let word = cursor.slice(token.span);
    let fits_anywhere = OTHER_KEYWORDS.contains(&word) || starts_variable(word);
    belongs_in_body(cursor, token) || fits_anywhere && token.starts_line && !cursor.is_at_margin(token)
}

/// Whether the next token, a `}`, is the last of its body.
pub(super) fn at_last_brace(cursor: &Cursor) -> bool {
    let next = cursor.after(cursor.token);
    match next.is(b';') {
        true => cursor.is_at_margin(cursor.token) || !belongs_in_body(cursor, cursor.after(next)),
        false => !suggests_body(cursor, next),
    }
}

/// Whether a statement may well have ended before this token.
fn is_boundary(cursor: &Cursor, token: Token) -> bool {
    token.starts_line
        || matches!(token.kind, Kind::End | Kind::Punctuation(b'{' | b'}'))
        || starts_statement(cursor, token)
}

/// Whether the next token is a `}` that ends a block, and has not strayed into a statement.
pub(super) fn at_closing_brace(cursor: &Cursor) -> bool {
    let next = cursor.after(cursor.token);
    let ends_block = || if next.is(b';') { at_last_brace(cursor) } else { is_boundary(cursor, next) };
    cursor.at(b'}') && (cursor.token.starts_line || ends_block())
}

/// Whether the next token, which follows a `;`, is more of the same statement.
pub(super) fn at_remainder(cursor: &Cursor) -> bool {
    !is_boundary(cursor, cursor.token)
        && match cursor.token.kind {
            Kind::Stray | Kind::Punctuation(b';') => false,
            Kind::Word => {
                let next = cursor.after(cursor.token);
                cursor.word().starts_with('_') || b"=,)[".iter().any(|&mark| next.is(mark))
            }
            _ => true,
        }
}

/// Whether the next token, a `{` in a statement that cannot be read, opens a block and no aggregate.
fn opens_block(cursor: &Cursor) -> bool {
    let next = cursor.after(cursor.token);
    match cursor.slice(cursor.previous) {
        "=" | "pragma" => false,
        _ if next.starts_line && starts_statement(cursor, next) => true,
        "," => false,
        previous => cursor.token.starts_line || previous == ")" && is_boundary(cursor, next),
    }
}

/// Skips the rest of the statement that began at `start`: past its semicolon, or up to a line that starts another,
/// or up to a block's brace. Returns whether that is an opening brace.
pub(super) fn skip_statement(cursor: &mut Cursor, start: Span, in_body: bool) -> bool {
    let mut in_aggregate =
        tokens(cursor, taken_since(cursor, start)).fold(false, |inside, token| match token.kind {
            Kind::Punctuation(mark @ (b'{' | b'}')) => mark == b'{',
            _ => inside,
        });
    if cursor.token.span == start {
        cursor.advance();
    }
    loop {
        let (previous, word) = (cursor.slice(cursor.previous), cursor.word());
        let continues = word == "align" || matches!(previous, "(" | ",") && starts_variable(word);
        match cursor.token.kind {
            Kind::End => return false,
            _ if previous == ";" && !at_remainder(cursor) => return false,
            Kind::Punctuation(b'{') if opens_block(cursor) => return true,
            Kind::Punctuation(b'{') => in_aggregate = true,
            Kind::Punctuation(b'}') if in_aggregate => in_aggregate = false,
            _ if in_body && at_closing_brace(cursor) => return false,
            _ if cursor.token.starts_line && !continues && starts_statement(cursor, cursor.token) => {
                return false;
            }
            _ => {}
        }
        cursor.advance();
    }
}

/// Skips past the partner of the brace that was just taken.
pub(super) fn skip_braces(cursor: &mut Cursor) {
    let mut depth = 1;
    while depth > 0 && cursor.token.kind != Kind::End {
        depth += i32::from(cursor.at(b'{')) - i32::from(cursor.at(b'}'));
        cursor.advance();
    }
}

/// Skips the rest of a kernel's or function's heading, up to its body, or up to the semicolon if it has none.
pub(super) fn skip_heading(cursor: &mut Cursor) {
    loop {
        let (token, next) = (cursor.token, cursor.after(cursor.token));
        let is_past = match token.kind {
            Kind::End => true,
            Kind::Punctuation(b'{') => token.starts_line || is_boundary(cursor, next),
            Kind::Punctuation(b';') => {
                cursor.slice(cursor.previous) == ")"
                    && is_boundary(cursor, next)
                    && !belongs_in_body(cursor, next)
            }
            _ => {
                token.starts_line
                    && (MODULE_KEYWORDS.contains(&cursor.word()) || starts_body_statement(cursor, token))
            }
        };
        if is_past {
            return;
        }
        cursor.advance();
    }
}

/// What can still be checked of a body whose braces do not pair up. Nobody knows where its argument blocks end,
/// so they go, with what depends on them. So do the module's variables that it may have swallowed.
pub(super) fn without_arg_blocks(block: Block) -> Block {
    let kept = |Spanned { span, node }| match node {
        Statement::ArgBlock(inner) => without_arg_blocks(inner),
        Statement::Instruction(it) if it.opcode.is_call() || it.segment() == Segment::Arg => Vec::new(),
        Statement::Variable(it) if it.segment == Segment::Arg || it.symbol.name.node.starts_with('&') => {
            vec![Spanned { span, node: Statement::Damaged(vec![it.symbol.name]) }]
        }
        node => vec![Spanned { span, node }],
    };
    block.into_iter().flat_map(kept).collect()
}

/// Empty if nothing was taken.
fn taken_since(cursor: &Cursor, start: Span) -> Span {
    Span { end: cursor.previous.end.max(start.start), ..start }
}

fn tokens<'a>(cursor: &Cursor<'a>, span: Span) -> impl Iterator<Item = Token> + use<'a> {
    let text = cursor.slice(Span { start: 0, ..span });
    let next = move |token: &Token| Some(lexer::token(text, token.span.end as usize));
    std::iter::successors(Some(lexer::token(text, span.start as usize)), next)
        .take_while(|token| token.kind != Kind::End)
}

/// The names in the text that was taken since `start`, and the words that may be meant as names.
pub(super) fn names_since(cursor: &Cursor, start: Span) -> Vec<Name> {
    names_in(cursor, taken_since(cursor, start))
}

pub(super) fn names_in(cursor: &Cursor, span: Span) -> Vec<Name> {
    let names = tokens(cursor, span).filter(|token| matches!(token.kind, Kind::Name(_) | Kind::Word));
    names.map(|token| Name { span: token.span, node: cursor.slice(token.span).into() }).collect()
}
