//! The tokens of one statement.

use std::ops::Range;

use crate::interner::{Name, Names};
use crate::program::Dialect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An identifier; [`Token::name`] says which.
    Name,
    /// Starts with a digit. That includes `1b`, `2f` and `2D`.
    Integer,
    Float,
    Character,
    String,
    Comma,
    Colon,
    LeftParen,
    RightParen,
    LeftBracket,
    RightBracket,
    Plus,
    Minus,
    Star,
    Slash,
    Percent,
    Tilde,
    Caret,
    Bang,
    Ampersand,
    Pipe,
    At,
    Equal,
    Less,
    Greater,
    LessEqual,
    GreaterEqual,
    EqualEqual,
    NotEqual,
    ShiftLeft,
    ShiftRight,
    AndAnd,
    OrOr,
    Backslash,
    Semicolon,
    Question,
    /// A string that is never closed, or a character with no meaning.
    Stray,
    /// Closes every statement.
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    name: [u8; 3],
    /// Byte offsets in the statement's text.
    pub start: u32,
    pub end: u32,
}

impl Token {
    pub fn name(self) -> Option<Name> {
        let [low, middle, high] = self.name;
        (self.kind == Kind::Name).then_some(Name(u32::from_le_bytes([low, middle, high, 0])))
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

const IN_NAME: [bool; 256] = {
    let (mut table, mut index) = ([false; 256], 0);
    while index < 256 {
        table[index] = matches!(index as u8, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'$');
        index += 1;
    }
    table
};

pub(crate) fn in_name(byte: u8) -> bool {
    IN_NAME[byte as usize]
}

/// Appends the tokens of `text`, and an [`Kind::End`].
pub(crate) fn lex(text: &str, dialect: Dialect, names: &mut Names, tokens: &mut Vec<Token>) {
    let in_name = |byte| in_name(byte) || byte == b'?' && dialect == Dialect::Llvm;
    let (bytes, mut at) = (text.as_bytes(), 0);
    while let Some(&byte) = bytes.get(at) {
        let (rest, mut name) = (&bytes[at..], Name(0));
        let (kind, length) = match byte {
            b' ' | b'\t' => {
                at += 1;
                continue;
            }
            b'/' if rest.starts_with(b"/*") => {
                at += block_comment_length(rest).unwrap_or(rest.len());
                continue;
            }
            b'\\' if let Some(length) = continuation_length(rest) => {
                at += length;
                continue;
            }
            b'0'..=b'9' => number(rest),
            b'.' if is_fraction(rest) => number(rest),
            _ if in_name(byte) || continues_path(rest) => {
                let mut length = skip(rest, 0, in_name);
                while continues_path(&rest[length..]) {
                    length = skip(rest, length + 2, in_name);
                }
                name = names.intern(&text[at..at + length]);
                (Kind::Name, length)
            }
            b'"' => string_length(rest).map_or((Kind::Stray, rest.len()), |length| (Kind::String, length)),
            b'\'' => character_length(rest).map_or((Kind::Stray, 1), |length| (Kind::Character, length)),
            _ => punctuation(rest),
        };
        let [name @ .., _] = name.0.to_le_bytes();
        tokens.push(Token { kind, name, start: at as u32, end: (at + length) as u32 });
        at += length;
    }
    tokens.push(Token { kind: Kind::End, name: [0; 3], start: at as u32, end: at as u32 });
}

/// `a::b` is one name. The `::` between the halves of a VOPD pair is no part of one.
#[inline]
fn continues_path(bytes: &[u8]) -> bool {
    const DUAL: &[u8] = b"v_dual_";
    let [b':', b':', next, ..] = *bytes else { return false };
    in_name(next) && !bytes.get(2..2 + DUAL.len()).is_some_and(|start| start.eq_ignore_ascii_case(DUAL))
}

/// The index of the first byte at or after `from` that fails `test`.
pub(crate) fn skip(bytes: &[u8], from: usize, test: impl Fn(u8) -> bool) -> usize {
    bytes.iter().skip(from).position(|&byte| !test(byte)).map_or(bytes.len(), |count| from + count)
}

pub(crate) fn block_comment_length(bytes: &[u8]) -> Option<usize> {
    let inside = &bytes[2..];
    memchr::memchr_iter(b'/', inside).find(|&at| at > 0 && inside[at - 1] == b'*').map(|at| at + 3)
}

/// A backslash and a line end, which join two lines in the CLRX dialect.
pub(crate) fn continuation_length(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [b'\\', b'\r', b'\n', ..] => Some(3),
        [b'\\', b'\r' | b'\n', ..] => Some(2),
        _ => None,
    }
}

pub(crate) fn string_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match (bytes.get(at)?, bytes.get(at + 1)) {
            (b'"', _) => return Some(at + 1),
            (b'\n' | b'\r', _) | (b'\\', Some(b'\n' | b'\r')) => return None,
            (b'\\', _) => at += 2,
            _ => at += 1,
        }
    }
}

pub(crate) fn character_length(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [_, b'\\', b' '..=b'~', b'\'', ..] => Some(4),
        [_, b'\\', b'0'..=b'7' | b'x', rest @ ..] => {
            let digits = skip(rest, 0, |byte| byte.is_ascii_hexdigit());
            (rest.get(digits) == Some(&b'\'')).then_some(digits + 4)
        }
        [_, b' '..=b'~', b'\'', ..] => Some(3),
        _ => None,
    }
}

/// `.5` is a number, and `.5foo` a name.
fn is_fraction(bytes: &[u8]) -> bool {
    let end = skip(bytes, 1, |byte| byte.is_ascii_digit());
    end > 1 && bytes.get(end).is_none_or(|&next| !in_name(next) || next | 0x20 == b'e')
}

fn number(bytes: &[u8]) -> (Kind, usize) {
    let hexadecimal = matches!(bytes, [b'0', b'x' | b'X', ..]);
    let (first, exponent) = if hexadecimal { (2, b'p') } else { (0, b'e') };
    let digit = |byte: u8| if hexadecimal { byte.is_ascii_hexdigit() } else { byte.is_ascii_digit() };
    let whole = skip(bytes, first, digit);
    let mut end = if bytes.get(whole) == Some(&b'.') { skip(bytes, whole + 1, digit) } else { whole };
    if bytes.get(end).is_some_and(|&byte| byte | 0x20 == exponent) {
        let signed = matches!(bytes.get(end + 1), Some(b'+' | b'-'));
        end = skip(bytes, end + 1 + usize::from(signed), |byte| byte.is_ascii_digit());
    }
    if end > whole {
        return (Kind::Float, end);
    }
    (Kind::Integer, skip(bytes, whole, |byte| byte.is_ascii_alphanumeric() || byte == b'_'))
}

fn punctuation(bytes: &[u8]) -> (Kind, usize) {
    match bytes {
        [b',', ..] => (Kind::Comma, 1),
        [b':', ..] => (Kind::Colon, 1),
        [b'(', ..] => (Kind::LeftParen, 1),
        [b')', ..] => (Kind::RightParen, 1),
        [b'[', ..] => (Kind::LeftBracket, 1),
        [b']', ..] => (Kind::RightBracket, 1),
        [b'+', ..] => (Kind::Plus, 1),
        [b'-', ..] => (Kind::Minus, 1),
        [b'*', ..] => (Kind::Star, 1),
        [b'/', ..] => (Kind::Slash, 1),
        [b'%', ..] => (Kind::Percent, 1),
        [b'~', ..] => (Kind::Tilde, 1),
        [b'^', ..] => (Kind::Caret, 1),
        [b'@', ..] => (Kind::At, 1),
        [b';', ..] => (Kind::Semicolon, 1),
        [b'?', ..] => (Kind::Question, 1),
        [b'\\', ..] => (Kind::Backslash, 1),
        [b'!', b'=', ..] | [b'<', b'>', ..] => (Kind::NotEqual, 2),
        [b'!', ..] => (Kind::Bang, 1),
        [b'&', b'&', ..] => (Kind::AndAnd, 2),
        [b'&', ..] => (Kind::Ampersand, 1),
        [b'|', b'|', ..] => (Kind::OrOr, 2),
        [b'|', ..] => (Kind::Pipe, 1),
        [b'=', b'=', ..] => (Kind::EqualEqual, 2),
        [b'=', ..] => (Kind::Equal, 1),
        [b'<', b'<', ..] => (Kind::ShiftLeft, 2),
        [b'<', b'=', ..] => (Kind::LessEqual, 2),
        [b'<', ..] => (Kind::Less, 1),
        [b'>', b'>', ..] => (Kind::ShiftRight, 2),
        [b'>', b'=', ..] => (Kind::GreaterEqual, 2),
        [b'>', ..] => (Kind::Greater, 1),
        // A stray character takes its UTF-8 continuation bytes with it.
        _ => (Kind::Stray, skip(bytes, 1, |byte| byte & 0xC0 == 0x80)),
    }
}
