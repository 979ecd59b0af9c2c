//! Where a statement starts and ends, which comments and strings decide.

use std::ops::Range;

use super::{block_comment_length, character_length, continuation_length, find_any, skip, string_length};
use crate::dialect::{Dialect, Quirks};

/// How far one statement reaches.
pub(crate) struct Extent {
    /// From its first token to its last.
    pub code: Range<usize>,
    /// Where its line end, or the comment that runs to its line end, begins.
    pub end: usize,
    /// Whether it may hold line ends: in a block comment, or after a `\`.
    pub joined: bool,
    pub open_comment: Option<usize>,
}

/// The bytes that may end a statement, or start something in which the others do not.
const SPECIAL: [u8; 8] = *b"\n\r;/\"'#\\";

/// Most lines hold nothing special before their end or their comment, and take one scan.
#[inline(always)]
pub(crate) fn extent(bytes: &[u8], start: usize, quirks: &Quirks) -> Extent {
    let at = skip(bytes, start, |byte| matches!(byte, b' ' | b'\t'));
    let end = at + find_any(&bytes[at..], SPECIAL);
    let length = bytes[at..end].trim_ascii_end().len();
    match length > 0 && ends_statement(&bytes[end..], quirks) {
        true => Extent { code: at..at + length, end, joined: false, open_comment: None },
        false => any_extent(bytes, start, quirks),
    }
}

/// Whether a line's end comes next, or a comment that runs to it.
#[inline(always)]
fn ends_statement(rest: &[u8], quirks: &Quirks) -> bool {
    match rest {
        [] | [b'\n' | b'\r', ..] => true,
        [b';', ..] | [b'/', b'/', ..] => !quirks.semicolon_separates,
        [b'#', ..] => quirks.semicolon_separates,
        _ => false,
    }
}

#[inline(never)]
fn any_extent(bytes: &[u8], start: usize, quirks: &Quirks) -> Extent {
    let mut found = Extent { code: start..start, end: start, joined: false, open_comment: None };
    loop {
        let at = skip(bytes, found.end, |byte| matches!(byte, b' ' | b'\t'));
        let rest = &bytes[at..];
        let length = match rest {
            _ if ends_statement(rest, quirks) => return found,
            [b'#', ..] if found.code.is_empty() => return found,
            [b'\\', ..]
                if quirks.line_continuation
                    && let Some(length) = continuation_length(rest) =>
            {
                found.end = at + length;
                found.joined = true;
                continue;
            }
            [b'/', b'*', ..] => {
                let length = block_comment_length(rest);
                found.open_comment = length.is_none().then_some(at);
                found.end = at + length.unwrap_or(rest.len());
                found.joined = true;
                continue;
            }
            [b'"', ..] => {
                let length = string_length(rest, quirks).unwrap_or_else(|| find_any(rest, *b"\n\r"));
                found.joined |= find_any(&rest[..length], *b"\n\r") < length;
                length
            }
            [b'\'', ..] => character_length(rest).unwrap_or(1),
            _ => rest[..1 + find_any(&rest[1..], SPECIAL)].trim_ascii_end().len().max(1),
        };
        found.end = at + length;
        found.code = if found.code.is_empty() { at } else { found.code.start }..found.end;
    }
}

/// The parts of a text in which a line end need not end the statement, as a block comment is open.
pub fn joined_lines(text: &str, dialect: Dialect) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut next = Some(0);
    std::iter::from_fn(move || {
        loop {
            let start = next?;
            let Extent { end, joined, .. } = extent(bytes, start, dialect.quirks());
            next = next_line(bytes, end);
            if joined {
                return Some(start..end);
            }
        }
    })
}

#[inline(always)]
pub(crate) fn next_line(bytes: &[u8], from: usize) -> Option<usize> {
    if bytes.get(from) == Some(&b'\n') {
        return Some(from + 1);
    }
    let end = from + find_any(&bytes[from..], *b"\n\r");
    (end < bytes.len()).then(|| end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 })
}
