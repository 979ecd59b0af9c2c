//! The tokens of one statement.

use std::ops::Range;

use arrayvec::ArrayString;

use super::{Name, Names, name_length, skip};
use crate::dialect::Quirks;

/// Declares [`Kind`], with the spelling of each punctuation token.
macro_rules! kinds {
    (bytes { $($single:ident $byte:literal,)* } prefixes { $($other:ident $($spelling:literal)|+,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            /// An identifier; [`Token::name`] says which.
            Name,
            /// Starts with a digit. That includes `1b`, `2f` and `2D`.
            Integer,
            Float,
            Character,
            String,
            $($single,)*
            $($other,)*
            /// A string that is never closed, or a character with no meaning.
            Stray,
            /// Closes every statement.
            End,
        }

        const SINGLES: [Option<Kind>; 256] = {
            let mut table = [None; 256];
            $(table[$byte as usize] = Some(Kind::$single);)*
            table
        };

        fn punctuation(bytes: &[u8]) -> (Kind, usize) {
            match SINGLES[usize::from(bytes[0])] {
                Some(kind) => (kind, 1),
                $($(_ if bytes.starts_with($spelling) => (Kind::$other, $spelling.len()),)+)*
                // A stray character takes its UTF-8 continuation bytes with it.
                _ => (Kind::Stray, skip(bytes, 1, |byte| byte & 0xC0 == 0x80)),
            }
        }
    };
}

kinds! {
    // Tokens of one byte. Only `:` needs a look at the next, as `::` can be part of a name.
    bytes {
        Comma b',',
        Colon b':',
        LeftParen b'(',
        RightParen b')',
        LeftBracket b'[',
        RightBracket b']',
        Plus b'+',
        Minus b'-',
        Star b'*',
        Percent b'%',
        Tilde b'~',
        Caret b'^',
        At b'@',
        Semicolon b';',
    }
    // The first that matches is taken.
    prefixes {
        EqualEqual b"==",
        Equal b"=",
        NotEqual b"!=" | b"<>",
        Bang b"!",
        ShiftLeft b"<<",
        LessEqual b"<=",
        Less b"<",
        ShiftRight b">>",
        GreaterEqual b">=",
        Greater b">",
        AndAnd b"&&",
        Ampersand b"&",
        OrOr b"||",
        Pipe b"|",
        Slash b"/",
        Question b"?",
        Backslash b"\\",
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    /// A name's number, or an integer's value unless it is `UNREAD`.
    payload: [u8; 3],
    /// Byte offsets in the statement's text.
    pub start: u32,
    pub end: u32,
}

/// The payload of an integer that is too large for one, or is not written in plain decimal.
const UNREAD: u32 = (1 << 24) - 1;

impl Token {
    /// The tokens of a statement of `length` bytes that starts with a name and ends with its colon.
    pub(crate) fn label(name: Name, name_length: usize, length: usize) -> [Self; 3] {
        let [payload @ .., _] = name.0.to_le_bytes();
        let token =
            |kind, start: usize, end: usize| Self { kind, payload, start: start as u32, end: end as u32 };
        [
            token(Kind::Name, 0, name_length),
            token(Kind::Colon, length - 1, length),
            token(Kind::End, length, length),
        ]
    }

    #[inline]
    fn payload(self) -> u32 {
        let [low, middle, high] = self.payload;
        u32::from_le_bytes([low, middle, high, 0])
    }

    #[inline]
    pub fn name(self) -> Option<Name> {
        (self.kind == Kind::Name).then_some(Name(self.payload()))
    }

    /// The value of a short decimal integer, which most are.
    #[inline]
    pub(crate) fn small_integer(self) -> Option<u32> {
        Some(self.payload()).filter(|&value| self.kind == Kind::Integer && value != UNREAD)
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

const IN_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut index = 0;
    while index < 256 {
        table[index] = matches!(index as u8, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'$');
        index += 1;
    }
    table
};

pub(crate) fn in_name(byte: u8) -> bool {
    IN_NAME[byte as usize]
}

/// Cuts statements into tokens.
#[derive(Default)]
pub(crate) struct Lexer {
    /// Short names by their bytes, each in the one slot that it can have. Most names are found here.
    recent: Vec<([u64; 2], Name)>,
}

const RECENT_BITS: u32 = 11;

impl Lexer {
    /// Appends the tokens of the statement that is the first `end` bytes of `text`, and an [`Kind::End`]. The more of
    /// its line `text` has, the more tokens are read sixteen bytes at a time. Every call must be given the same `names`.
    pub fn lex(
        &mut self,
        text: &str,
        end: usize,
        quirks: &Quirks,
        names: &mut Names,
        tokens: &mut Vec<Token>,
    ) {
        let bytes = text.as_bytes();
        let mut at = 0;
        while at < end {
            let ahead = bytes[at..].first_chunk();
            let (kind, length, payload) = match SINGLES[usize::from(bytes[at])] {
                Some(kind) if kind != Kind::Colon || bytes.get(at + 1) != Some(&b':') => (kind, 1, 0),
                _ if let Some(ahead) = ahead
                    && let Some(length) = short_name_length(ahead) =>
                {
                    (Kind::Name, length, self.short_name(ahead, &text[at..at + length], names).0)
                }
                _ if let Some((value, length)) = small_integer(&bytes[at..end]) => {
                    (Kind::Integer, length, value)
                }
                _ => match any_token(&text[at..end], quirks) {
                    (Some(Kind::Name), size) => (Kind::Name, size, names.intern(&text[at..at + size]).0),
                    (Some(kind), size) => (kind, size, UNREAD),
                    (None, size) => {
                        at += size;
                        continue;
                    }
                },
            };
            let [payload @ .., _] = payload.to_le_bytes();
            tokens.push(Token { kind, payload, start: at as u32, end: (at + length) as u32 });
            at += length + usize::from(bytes.get(at + length) == Some(&b' '));
        }
        tokens.push(Token { kind: Kind::End, payload: [0; 3], start: end as u32, end: end as u32 });
    }

    #[inline(always)]
    fn short_name(&mut self, ahead: &[u8; 16], text: &str, names: &mut Names) -> Name {
        let bits = u128::from_le_bytes(*ahead) & !(u128::MAX << (8 * text.len()));
        let key = [bits as u64, (bits >> 64) as u64];
        let slot = ((key[0] ^ key[1].rotate_left(5)).wrapping_mul(0x9E37_79B9_7F4A_7C15)
            >> (64 - RECENT_BITS)) as usize;
        match self.recent.get(slot) {
            Some(&(known, name)) if (known[0], known[1]) == (key[0], key[1]) => name,
            _ => {
                self.recent.resize(1 << RECENT_BITS, Default::default());
                self.recent[slot] = (key, names.intern(text));
                self.recent[slot].1
            }
        }
    }
}

/// The length of a name that ends within these bytes, and is neither a fraction nor part of a path.
#[inline(always)]
fn short_name_length(ahead: &[u8; 16]) -> Option<usize> {
    let first = ahead[usize::from(ahead[0] == b'.')];
    let length = first.is_ascii_alphabetic().then(|| name_length(ahead))?;
    (!matches!(ahead[length..], [] | [b'?', ..] | [b':'] | [b':', b':', ..])).then_some(length)
}

/// The kind and the length of the token that `text` starts with; no kind for what only separates tokens.
#[inline(never)]
fn any_token(text: &str, quirks: &Quirks) -> (Option<Kind>, usize) {
    let in_name = |byte| in_name(byte) || byte == b'?' && quirks.question_mark_in_names;
    let rest = text.as_bytes();
    let (kind, length) = match rest[0] {
        b' ' | b'\t' => return (None, skip(rest, 1, |byte| matches!(byte, b' ' | b'\t'))),
        b'/' if rest.starts_with(b"/*") => return (None, block_comment_length(rest).unwrap_or(rest.len())),
        b'\\' if let Some(length) = continuation_length(rest) => return (None, length),
        b'0'..=b'9' => number(rest),
        b'.' if is_fraction(rest) => number(rest),
        first if in_name(first) || continues_path(rest) => {
            let mut length = skip(rest, 0, in_name);
            while continues_path(&rest[length..]) {
                length = skip(rest, length + 2, in_name);
            }
            (Kind::Name, length)
        }
        b'"' => {
            string_length(rest, quirks).map_or((Kind::Stray, rest.len()), |length| (Kind::String, length))
        }
        b'\'' => character_length(rest).map_or((Kind::Stray, 1), |length| (Kind::Character, length)),
        _ => punctuation(rest),
    };
    (Some(kind), length)
}

/// `a::b` is one name. The `::` between the halves of a VOPD pair is no part of one.
#[inline]
fn continues_path(bytes: &[u8]) -> bool {
    const DUAL: &[u8] = b"v_dual_";
    let [b':', b':', next, ..] = *bytes else { return false };
    in_name(next) && !bytes.get(2..2 + DUAL.len()).is_some_and(|start| start.eq_ignore_ascii_case(DUAL))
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

pub(crate) fn string_length(bytes: &[u8], quirks: &Quirks) -> Option<usize> {
    let mut at = 1;
    loop {
        match (bytes.get(at)?, bytes.get(at + 1)) {
            (b'"', _) => return Some(at + 1),
            _ if quirks.line_continuation
                && let Some(length) = continuation_length(&bytes[at..]) =>
            {
                at += length
            }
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

/// The value and the length of a decimal integer that a token can hold.
#[inline]
fn small_integer(bytes: &[u8]) -> Option<(u32, usize)> {
    let mut value = 0;
    let mut length = 0;
    while let Some(digit @ b'0'..=b'9') = bytes.get(length).filter(|_| length < 7) {
        value = value * 10 + u32::from(digit - b'0');
        length += 1;
    }
    let is_octal = bytes[0] == b'0' && length > 1;
    (length > 0 && !is_octal && !bytes.get(length).is_some_and(|&next| in_name(next)))
        .then_some((value, length))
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

/// A keyword in lower case; empty if it is too long to be one.
pub(crate) fn folded(text: &str) -> ArrayString<32> {
    let mut word = ArrayString::from(text).unwrap_or_default();
    word.make_ascii_lowercase();
    word
}
