//! Constants: plain, typed, arrays, aggregates, images and samplers.

use gcnls_source::Code;
use smallvec::SmallVec;

use super::cursor::Cursor;
use super::lexer::Kind;
use super::literal::{self, Change, Number};
use crate::brig::write::integer_bits;
use crate::module::{Image, Operand, Sampler, Span, Value};
use crate::table::modifiers::{LARGEST_ALIGNMENT, power_code};
use crate::types::Type;
use crate::validate::constant::{mismatch, warn_if_cut};
use crate::{Checked, problem};

/// Any constant but an aggregate.
pub(super) fn constant(cursor: &mut Cursor, expected: &str) -> Checked<Value> {
    let Some(named) = Type::named(cursor.word()).filter(|named| !named.is_bits()) else {
        return plain(cursor, expected);
    };
    cursor.advance();
    if !cursor.eat(b'[') {
        return typed(cursor, named);
    }
    cursor.expect(b']')?;
    let element = |cursor: &mut Cursor| match cursor.eat_word(&named.to_string()) {
        true => typed(cursor, named),
        false if named.is_opaque() || named.is_packed() => Err(cursor.expected(&format!("`{named}(...)`"))),
        false => lane(cursor, named).map(|bytes| Value::Constant(named, bytes)),
    };
    if named.is_image_or_sampler() {
        let elements = cursor.enclosed(b"()", |cursor| cursor.separated(|cursor| cursor.spanned(element)))?;
        return Ok(Value::Handles(named, elements));
    }
    let mut bytes = SmallVec::new();
    let mut append = |cursor: &mut Cursor| {
        if let Value::Constant(_, more) = element(cursor)? {
            bytes.extend_from_slice(&more);
        }
        Ok(())
    };
    cursor.enclosed(b"()", |cursor| cursor.separated(&mut append))?;
    Ok(Value::Constant(named.array(), bytes))
}

/// A constant, or an aggregate of them.
pub(super) fn initializer(cursor: &mut Cursor, expected: &str) -> Checked<Value> {
    if !cursor.at(b'{') {
        return constant(cursor, expected);
    }
    let mut elements = Vec::new();
    let mut append = |cursor: &mut Cursor| {
        let Operand { span, node } = cursor.spanned(aggregate_element)?;
        match node {
            Value::Handles(_, handles) => elements.extend(handles),
            node => elements.push(Operand { span, node }),
        }
        Ok(())
    };
    cursor.enclosed(b"{}", |cursor| cursor.separated(&mut append))?;
    Ok(Value::Aggregate(elements))
}

fn aggregate_element(cursor: &mut Cursor) -> Checked<Value> {
    const EXPECTED: &str = "`align` or a constant with a type, such as `u32(1)`";
    if cursor.eat_word("align") {
        return alignment(cursor).map(Value::Align);
    }
    if cursor.token.kind == Kind::Word { constant(cursor, EXPECTED) } else { Err(cursor.expected(EXPECTED)) }
}

/// The parentheses after `align`.
pub(super) fn alignment(cursor: &mut Cursor) -> Checked<u64> {
    let valid = |bytes| power_code(bytes, LARGEST_ALIGNMENT).map(|_| bytes);
    cursor.enclosed(b"()", |cursor| cursor.integer_where("an alignment is a power of two up to 256", valid))
}

/// A number, with its sign.
fn plain(cursor: &mut Cursor, expected: &str) -> Checked<Value> {
    let negative = !cursor.eat(b'+') && cursor.eat(b'-');
    if cursor.token.kind != Kind::Number {
        return Err(cursor.expected(expected));
    }
    let number = literal::number(cursor.word(), cursor.token.span)?;
    let span = cursor.advance_apart()?;
    Ok(match number {
        Number::Integer(value) => Value::Integer(if negative { -i128::from(value) } else { value.into() }),
        Number::Float { precision, bits, change } => {
            if let Some(change) = change {
                let message = match change {
                    Change::Overflow => format!("this is too large for {precision}, and becomes infinity"),
                    Change::Subnormal => format!(
                        "this subnormal gets the bits {bits:#x}, as in HSAILasm, which are not its value; write it in decimal or as bits"
                    ),
                };
                cursor.problems.report(*problem(Code::ChangedConstant, span, message));
            }
            let bits = bits ^ u64::from(negative) << (precision.bits() - 1);
            Value::Constant(precision, bits.to_le_bytes()[..precision.bytes()].into())
        }
    })
}

/// The bytes of a plain number that must be of this type.
fn lane(cursor: &mut Cursor, place: Type) -> Checked<SmallVec<[u8; 16]>> {
    let operand = cursor.spanned(|cursor| plain(cursor, &format!("a number of type {place}")))?;
    match operand.node {
        Value::Integer(integer) if place.takes_integer() || place.is_signal() => {
            warn_if_cut(integer, place, operand.span, &mut cursor.problems);
            Ok(integer_bits(integer, place).to_le_bytes()[..place.bytes()].into())
        }
        Value::Constant(own, bytes) if own == place => Ok(bytes),
        _ => Err(mismatch(&operand, place)),
    }
}

/// The parentheses after a type.
fn typed(cursor: &mut Cursor, named: Type) -> Checked<Value> {
    let start = cursor.previous;
    if named.is_image() {
        return image(cursor, named).map(|image| Value::Image(Box::new(image)));
    } else if named == Type::SAMP {
        return sampler(cursor).map(Value::Sampler);
    }
    let lanes = cursor.enclosed(b"()", |cursor| cursor.separated(|cursor| lane(cursor, named.lane())))?;
    let count = named.bytes() / named.lane().bytes();
    if lanes.len() != count {
        let message = format!("this has {} values, and `{named}` takes {count}", lanes.len());
        return Err(problem(Code::Operand, cursor.since(start), message));
    }
    // The most significant lane is written first.
    Ok(Value::Constant(named, lanes.into_iter().rev().flatten().collect()))
}

/// `(key = value, ...)`, in any order. `value` is given the index of the key.
fn properties(
    cursor: &mut Cursor,
    keys: &[&str],
    mut value: impl FnMut(&mut Cursor, usize) -> Checked,
) -> Checked<Span> {
    let start = cursor.previous;
    let mut seen = vec![false; keys.len()];
    let mut property = |cursor: &mut Cursor| {
        let Some(index) = keys.iter().position(|&key| key == cursor.word()) else {
            return Err(
                cursor.expected(&crate::words::alternatives(keys.iter().map(|key| format!("`{key}`"))))
            );
        };
        let span = cursor.advance();
        if std::mem::replace(&mut seen[index], true) {
            return Err(problem(Code::Redefinition, span, format!("`{}` is already set", keys[index])));
        }
        cursor.expect(b'=')?;
        value(cursor, index)
    };
    cursor.enclosed(b"()", |cursor| cursor.separated(&mut property))?;
    Ok(start)
}

fn required<T>(value: Option<T>, key: &str, span: Span) -> Checked<T> {
    value.ok_or_else(|| problem(Code::Operand, span, format!("this needs `{key} = ...`")))
}

fn image(cursor: &mut Cursor, access: Type) -> Checked<Image> {
    let keys = [&["geometry", "channel_order", "channel_type"][..], &Image::SIZES].concat();
    let (mut geometry, mut channel_order, mut channel_type, mut sizes) = (None, None, None, [0; 4]);
    let span = properties(cursor, &keys, |cursor, key| {
        match key {
            0 => geometry = Some(cursor.member()?),
            1 => channel_order = Some(cursor.member()?),
            2 => channel_type = Some(cursor.member()?),
            _ => {
                sizes[key - 3] = cursor
                    .integer_where("an image's size is at least 1", |size| (size > 0).then_some(size))?
            }
        }
        Ok(())
    })?;
    Ok(Image {
        access,
        geometry: required(geometry, keys[0], span)?,
        channel_order: required(channel_order, keys[1], span)?,
        channel_type: required(channel_type, keys[2], span)?,
        sizes,
    })
}

fn sampler(cursor: &mut Cursor) -> Checked<Sampler> {
    let keys = ["coord", "filter", "addressing"];
    let (mut coordinates, mut filter, mut addressing) = (None, None, None);
    let span = properties(cursor, &keys, |cursor, key| {
        match key {
            0 => coordinates = Some(cursor.member()?),
            1 => filter = Some(cursor.member()?),
            _ => addressing = Some(cursor.member()?),
        }
        Ok(())
    })?;
    Ok(Sampler {
        coordinates: required(coordinates, keys[0], span)?,
        filter: required(filter, keys[1], span)?,
        addressing: required(addressing, keys[2], span)?,
    })
}
