//! The tree that metadata is made of, and its MessagePack form.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// How deeply lists and maps may nest, in YAML and in MessagePack.
pub(super) const MAX_DEPTH: usize = 64;

/// A value and the bytes of the YAML text that it was read from.
#[derive(Clone, Debug, PartialEq)]
pub struct MetadataNode {
    pub value: Value,
    pub range: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Nil,
    Bool(bool),
    /// Anything from `i64::MIN` to `u64::MAX`.
    Integer(i128),
    Float(f64),
    Text(String),
    List(Vec<MetadataNode>),
    Map(Vec<(MetadataNode, MetadataNode)>),
}

impl MetadataNode {
    /// Reads the payload of an `NT_AMDGPU_METADATA` note.
    pub fn from_message_pack(bytes: &[u8]) -> Option<MetadataNode> {
        let mut reader = rmp_serde::Deserializer::from_read_ref(bytes);
        reader.set_max_depth(MAX_DEPTH);
        MetadataNode::deserialize(&mut reader).ok()
    }

    pub fn to_message_pack(&self) -> Vec<u8> {
        rmp_serde::to_vec(self).expect("every value has a MessagePack form")
    }

    pub fn get(&self, key: &str) -> Option<&MetadataNode> {
        let Value::Map(entries) = &self.value else { return None };
        entries.iter().find(|(name, _)| name.text() == Some(key)).map(|(_, value)| value)
    }

    pub fn items(&self) -> &[MetadataNode] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    pub fn unsigned(&self) -> Option<u64> {
        if let Value::Integer(value) = self.value { value.try_into().ok() } else { None }
    }
}

impl Value {
    pub(super) fn text(text: &str) -> Value {
        Value::Text(text.to_owned())
    }

    /// The type that LLVM gives a scalar without a tag. Quotes make no difference, only `true` and
    /// `false` are booleans, and whatever C's `strtod` consumes is a float, the empty string too.
    pub(super) fn infer(text: &str) -> Value {
        let boolean = || text.parse().ok().map(Value::Bool);
        let float = || if text.is_empty() { Some(0.0) } else { text.trim_start().parse().ok() };
        integer(text)
            .map(Value::Integer)
            .or_else(boolean)
            .or_else(|| float().map(Value::Float))
            .unwrap_or_else(|| Value::text(text))
    }

    /// As [`Value::infer`], in the releases that also took YAML 1.1's other words for booleans.
    pub(super) fn infer_as_before(text: &str) -> Value {
        const TRUE: [&str; 10] = ["y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "True", "TRUE"];
        const FALSE: [&str; 10] = ["n", "N", "no", "No", "NO", "off", "Off", "OFF", "False", "FALSE"];
        if TRUE.contains(&text) || FALSE.contains(&text) {
            Value::Bool(TRUE.contains(&text))
        } else {
            Value::infer(text)
        }
    }

    /// The order of keys in a note: by type, then by value.
    pub(super) fn key_order(&self, other: &Value) -> Ordering {
        let rank = |value: &Value| match value {
            Value::Integer(_) => 0,
            Value::Bool(_) => 1,
            Value::Float(_) => 2,
            _ => 3,
        };
        match (self, other) {
            (Value::Text(left), Value::Text(right)) => left.cmp(right),
            (Value::Integer(left), Value::Integer(right)) => left.cmp(right),
            (Value::Bool(left), Value::Bool(right)) => left.cmp(right),
            (Value::Float(left), Value::Float(right)) => left.total_cmp(right),
            _ => rank(self).cmp(&rank(other)),
        }
    }
}

fn integer(text: &str) -> Option<i128> {
    const RADIXES: [(&str, u32); 6] = [("0x", 16), ("0X", 16), ("0b", 2), ("0B", 2), ("0o", 8), ("0", 8)];
    let magnitude = text.strip_prefix('-').unwrap_or(text);
    let digits_after = |prefix| magnitude.strip_prefix(prefix).filter(|rest: &&str| !rest.is_empty());
    let prefixed = RADIXES.iter().find_map(|&(prefix, radix)| Some((digits_after(prefix)?, radix)));
    let (digits, radix) = prefixed.unwrap_or((magnitude, 10));
    let value = i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    Some(if magnitude.len() < text.len() { -value } else { value }).filter(|&value| value >= i64::MIN.into())
}

impl Serialize for MetadataNode {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match &self.value {
            Value::Nil => out.serialize_unit(),
            &Value::Bool(value) => out.serialize_bool(value),
            &Value::Integer(value @ 0..) => out.serialize_u64(value as u64),
            &Value::Integer(value) => out.serialize_i64(value as i64),
            // LLVM narrows every float in the normal range of `f32`, whether or not that is exact.
            &Value::Float(value) if (f32::MIN_POSITIVE.into()..=f32::MAX.into()).contains(&value.abs()) => {
                out.serialize_f32(value as f32)
            }
            &Value::Float(value) => out.serialize_f64(value),
            Value::Text(text) => out.serialize_str(text),
            Value::List(items) => out.collect_seq(items),
            Value::Map(entries) => out.collect_map(entries.iter().map(|(key, value)| (key, value))),
        }
    }
}

impl<'de> Deserialize<'de> for MetadataNode {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<MetadataNode, D::Error> {
        Ok(MetadataNode { value: input.deserialize_any(AnyValue)?, range: 0..0 })
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a value that YAML can spell")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Nil)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Bool(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Value, E> {
        Ok(Value::Integer(value.into()))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Value, E> {
        Ok(Value::Integer(value.into()))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        Ok(Value::Float(value))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        Ok(Value::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Value::Map)
    }
}
