//! Text to tokens. No text is an error here: the parser says what it expected instead.

use crate::module::Span;

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword, or a mnemonic up to its first parenthesis.
    Word,
    /// Anything that starts as a number does, such as `0x1p-2f` and `2ddepth`.
    Number,
    /// A word after `&`, `%`, `@` or `$`, with that character.
    Name(u8),
    /// With its quotes, of which the second may be missing.
    String,
    /// With its delimiters, of which `*/` may be missing.
    Comment,
    Punctuation(u8),
    /// A character that HSAIL does not use.
    Stray,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub span: Span,
    /// Whether only space and comments are before it on its line.
    pub starts_line: bool,
}

impl Token {
    pub fn is(self, mark: u8) -> bool {
        self.kind == Kind::Punctuation(mark)
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// The first token at or after an offset.
pub(super) fn token(text: &str, from: usize) -> Token {
    let bytes = text.as_bytes();
    let run = |from: usize, belongs: fn(u8) -> bool| {
        from + bytes[from..].iter().take_while(|&&byte| belongs(byte)).count()
    };
    // An editor may leave the byte order mark in the text that it sends.
    let mark = if from == 0 && text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len_utf8() } else { 0 };
    let start = run(from + mark, |byte| byte.is_ascii_whitespace());
    let (kind, end) = match bytes[start..] {
        [] => (Kind::End, start),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, start + number_length(&bytes[start..])),
        [first, ..] if is_word(first) => (Kind::Word, run(start, is_word)),
        [sigil @ (b'&' | b'%' | b'@' | b'$'), ..] => {
            (Kind::Name(sigil), run(start + 1, |byte| is_word(byte) || byte == b'.'))
        }
        [b'/', b'/', ..] => (Kind::Comment, run(start, |byte| !is_line_end(byte))),
        [b'/', b'*', ..] => {
            (Kind::Comment, text[start + 2..].find("*/").map_or(text.len(), |length| start + length + 4))
        }
        [b'"', ..] => (Kind::String, start + string_length(&bytes[start..])),
        [mark @ (b'{' | b'}' | b'(' | b')' | b'[' | b']' | b',' | b';' | b':' | b'+' | b'-' | b'='), ..] => {
            (Kind::Punctuation(mark), start + 1)
        }
        _ => (Kind::Stray, text.ceil_char_boundary(start + 1)),
    };
    let starts_line = from == 0 || bytes[from..start].iter().copied().any(is_line_end);
    Token { kind, span: Span { start: start as u32, end: end as u32 }, starts_line }
}

fn number_length(bytes: &[u8]) -> usize {
    let exponent = match bytes {
        [b'0', b'x' | b'X', ..] => Some(b'p'),
        [b'0', b'h' | b'H' | b'f' | b'F' | b'd' | b'D', ..] => None,
        _ => Some(b'e'),
    };
    let belongs = |pair: &&[u8]| match pair[1] {
        b'+' | b'-' => Some(pair[0].to_ascii_lowercase()) == exponent,
        byte => is_word(byte) || byte == b'.',
    };
    1 + bytes.windows(2).take_while(belongs).count()
}

fn string_length(bytes: &[u8]) -> usize {
    let mut escaped = false;
    for (index, &byte) in bytes.iter().enumerate().skip(1) {
        if is_line_end(byte) {
            return index;
        } else if byte == b'"' && !escaped {
            return index + 1;
        }
        escaped = byte == b'\\' && !escaped;
    }
    bytes.len()
}
