//! Integer literals.

use std::num::IntErrorKind;

/// The value of an integer token. C's `U` and `L` suffixes mean nothing.
#[inline]
pub fn integer(text: &str) -> Result<u128, IntErrorKind> {
    let text = &text
        [..text.bytes().rposition(|byte| !matches!(byte | 0x20, b'u' | b'l')).map_or(0, |last| last + 1)];
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', b'b' | b'B', ..] => (&text[2..], 2),
        [b'0', ..] => (text, 8),
        _ => (text, 10),
    };
    // Many kernels are nothing but hexadecimal words, whose mix of digits and letters a loop with branches reads slowly.
    let values = || digits.bytes().map(|byte| DIGITS[usize::from(byte)]);
    let read =
        |radix: u64| values().fold(0u64, |value, digit| value.wrapping_mul(radix).wrapping_add(digit.into()));
    match (1..=16).contains(&digits.len()) && values().fold(0, u8::max) < radix {
        true => Ok(if radix == 16 { read(16) } else { read(radix.into()) }.into()),
        false => u128::from_str_radix(digits, radix.into()).map_err(|error| *error.kind()),
    }
}

/// The value of each byte as a hexadecimal digit; 16 if it is none.
const DIGITS: [u8; 256] = {
    let mut table = [16; 256];
    let mut byte = 0;
    while byte < 128 {
        if let Some(digit) = (byte as u8 as char).to_digit(16) {
            table[byte] = digit as u8;
        }
        byte += 1;
    }
    table
};
