//! The values of numbers and strings, to the bit as HSAILasm reads them.

use gcnls_source::{Code, excerpt};

use crate::module::Span;
use crate::types::Type;
use crate::{Checked, problem};

pub(super) enum Number {
    Integer(u64),
    Float { precision: Type, bits: u64, change: Option<Change> },
}

/// Why a float's bits are not the value that is written.
pub(super) enum Change {
    /// It is too large, and becomes infinity.
    Overflow,
    /// It is a subnormal in C99's notation, for which HSAILasm stores another value than C would.
    Subnormal,
}

const HALF_INFINITY: u64 = 0x7c00;

fn precision_of(letter: char) -> Option<Type> {
    match letter.to_ascii_lowercase() {
        'h' => Some(Type::F16),
        'f' => Some(Type::F32),
        'd' => Some(Type::F64),
        _ => None,
    }
}

fn all_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|digit| digit.is_digit(radix))
}

pub(super) fn number(text: &str, span: Span) -> Checked<Number> {
    let hexadecimal = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
    let (digits, radix) = match hexadecimal {
        Some(digits) => (digits, 16),
        None => (text, if text.starts_with('0') { 8 } else { 10 }),
    };
    let too_large =
        |what| problem(Code::OutOfRange, span, format!("`{}` is too large for {what}", excerpt(text)));
    if !digits.is_empty() && all_digits(digits, radix) {
        return u64::from_str_radix(digits, radix)
            .map(Number::Integer)
            .map_err(|_| too_large("64 bits".into()));
    }
    if let Some(float) = raw_float(text) {
        return Ok(float);
    }
    let suffix = text.chars().last().and_then(precision_of);
    let (body, precision) =
        (&digits[..digits.len() - usize::from(suffix.is_some())], suffix.unwrap_or(Type::F64));
    let float = match hexadecimal {
        Some(_) => hexadecimal_float(body, precision),
        None => match decimal_float(body, precision) {
            Some(None) => return Err(too_large(precision.to_string())),
            bits => bits.flatten().map(|bits| {
                let overflows = precision == Type::F16 && bits == HALF_INFINITY;
                Number::Float { precision, bits, change: overflows.then_some(Change::Overflow) }
            }),
        },
    };
    float.ok_or_else(|| {
        let message = format!(
            "`{}` is no number; numbers look like 12, 014, 0xc, 1.5f, 0x1.8p0f and 0F3fc00000",
            excerpt(text)
        );
        problem(Code::Syntax, span, message)
    })
}

/// `0F3f800000`: every bit is given.
fn raw_float(text: &str) -> Option<Number> {
    let precision = precision_of(text.strip_prefix('0')?.chars().next()?)?;
    let digits =
        Some(&text[2..]).filter(|digits| digits.len() == 2 * precision.bytes() && all_digits(digits, 16))?;
    Some(Number::Float { precision, bits: u64::from_str_radix(digits, 16).ok()?, change: None })
}

/// `None` if it is no float, and `Some(None)` if it is too large.
fn decimal_float(text: &str, precision: Type) -> Option<Option<u64>> {
    if !text.contains(['.', 'e', 'E']) {
        return None;
    }
    if precision == Type::F64 {
        return text.parse().ok().map(|double: f64| double.is_finite().then(|| double.to_bits()));
    }
    let single: f32 = text.parse().ok()?;
    Some(
        single
            .is_finite()
            .then(|| if precision == Type::F16 { half_bits(single) } else { single.to_bits().into() }),
    )
}

/// HSAILasm rounds to `f32` first, and then rounds ties away from zero.
fn half_bits(magnitude: f32) -> u64 {
    let exponent = ((magnitude.to_bits() >> 23) as i32 - 127).max(-14);
    let steps = (f64::from(magnitude) * 2f64.powi(10 - exponent)).round() as u64;
    ((((exponent + 14) as u64) << 10) + steps).min(HALF_INFINITY)
}

/// `1.8p3`, after its `0x`. HSAILasm drops the digits that do not fit.
fn hexadecimal_float(text: &str, precision: Type) -> Option<Number> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if whole.is_empty() {
        return None;
    }
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut significand = 0u64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if significand >> 60 == 0 {
            significand = significand << 4 | digit;
        } else {
            exponent += 4;
        }
    }
    let Some(top) = significand.checked_ilog2() else {
        return Some(Number::Float { precision, bits: 0, change: None });
    };
    let (width, bias): (u32, i64) = match precision {
        Type::F16 => (10, 15),
        Type::F32 => (23, 127),
        _ => (52, 1023),
    };
    let normalized = significand << (63 - top) >> (63 - width);
    let (biased, fraction_mask) = (exponent + i64::from(top) + bias, (1 << width) - 1);
    let (bits, change) = match biased {
        ..=0 => {
            let bits = normalized >> (-biased).min(63) & fraction_mask;
            (bits, (biased >= -i64::from(width)).then_some(Change::Subnormal))
        }
        _ if biased > 2 * bias => ((2 * bias as u64 + 1) << width, Some(Change::Overflow)),
        _ => ((biased as u64) << width | normalized & fraction_mask, None),
    };
    Some(Number::Float { precision, bits, change })
}

/// The escapes with a letter. HSAILasm stores 6 for `\f`, where C has 12.
const ESCAPES: &[(u8, u8)] = &[
    (b'\\', b'\\'),
    (b'\'', b'\''),
    (b'"', b'"'),
    (b'?', b'?'),
    (b'a', 7),
    (b'b', 8),
    (b'f', 6),
    (b'n', b'\n'),
    (b'r', b'\r'),
    (b't', b'\t'),
    (b'v', 11),
];

/// Adds the bytes of a string, which is given with its quotes.
pub(super) fn unescape(string: &str, span: Span, bytes: &mut Vec<u8>) -> Checked {
    let fail = |message: &str| Err(problem(Code::Syntax, span, message));
    if string.contains(char::REPLACEMENT_CHARACTER) {
        return fail("this string has bytes that are not UTF-8; write them as `\\xNN`");
    }
    let mut rest = &string.as_bytes()[1..];
    loop {
        let (byte, length) = match *rest {
            [] => return fail("this string has no closing quote on its line"),
            [b'"', ..] => return Ok(()),
            [b'\\', ref escape @ ..] => match escaped(escape) {
                Some((byte, length)) => (byte, length + 1),
                None => return fail("this string has an unknown escape, or one for a value above 255"),
            },
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

/// The byte that the text after a backslash stands for, and the length of that text.
fn escaped(text: &[u8]) -> Option<(u8, usize)> {
    let (skipped, radix, longest) = match *text.first()? {
        b'x' | b'X' => (1, 16, 2),
        b'0'..=b'7' => (0, 8, 3),
        letter => return ESCAPES.iter().find(|escape| escape.0 == letter).map(|escape| (escape.1, 1)),
    };
    let digits = text[skipped..].iter().take(longest).map_while(|&digit| char::from(digit).to_digit(radix));
    let (value, count) = digits.fold((0, 0), |(value, count), digit| (value * radix + digit, count + 1));
    Some((value.try_into().ok()?, skipped + count)).filter(|_| count > 0)
}
