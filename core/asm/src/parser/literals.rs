//! Strings, characters and floats.

use rustc_apfloat::{Float, Round};

use super::Parser;
use crate::dialect::Quirks;
use crate::prelude::*;
use crate::syntax::{continuation_length, skip};

impl Parser<'_> {
    pub fn string(&mut self) -> Parsed<Vec<u8>> {
        let token = self.expect(Kind::String, "a string in double quotes")?;
        let quoted = self.text(token);
        let bytes = unescape(&quoted[1..quoted.len() - 1], self.quirks);
        bytes.map_err(|message| self.fail(Code::Syntax, self.span(token), message))
    }

    /// A string that is a message or a path, and so is text.
    pub fn text_string(&mut self) -> Parsed<String> {
        Ok(String::from_utf8_lossy(&self.string()?).into_owned())
    }

    pub fn character(&mut self) -> Parsed<i64> {
        let token = self.next();
        let quirks = self.quirks;
        let text = self.text(token);
        match *text.as_bytes() {
            [_, plain, _] => Ok(plain.into()),
            [_, _, letter, _] if quirks.unknown_escape_is_letter => {
                Ok(control_character(letter, quirks).unwrap_or(letter).into())
            }
            _ => match unescape(&text[1..text.len() - 1], quirks).as_deref() {
                Ok(&[byte]) => Ok(byte.into()),
                _ => Err(self.fail(Code::Syntax, self.span(token), "this is not an escape for one byte")),
            },
        }
    }

    /// The bits of the next token as a float of type `F`, rounded once.
    pub fn float<F: Float>(&mut self) -> Parsed<u64> {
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

fn control_character(letter: u8, quirks: &Quirks) -> Option<u8> {
    let known =
        [(b'b', 8), (b'f', 12), (b'n', b'\n'), (b'r', b'\r'), (b't', b'\t'), (b'"', b'"'), (b'\\', b'\\')];
    known.iter().chain(quirks.more_escapes).copied().find(|&(name, _)| name == letter).map(|(_, byte)| byte)
}

fn unescape(mut text: &str, quirks: &Quirks) -> Result<Vec<u8>, String> {
    if text.contains(char::REPLACEMENT_CHARACTER) {
        let advice = "write them as `\\xNN`, or save the file as UTF-8";
        return Err(format!("this string holds bytes that are not UTF-8; {advice}"));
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
            letter => (control_character(letter, quirks), 1),
        };
        let written = || excerpt(&escape.chars().take(length).collect::<String>());
        bytes.push(byte.ok_or_else(|| format!("`\\{}` is not an escape for one byte", written()))?);
        text = &escape[length..];
    }
    bytes.extend(text.bytes());
    Ok(bytes)
}
