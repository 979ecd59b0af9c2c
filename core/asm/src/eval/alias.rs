//! Symbols that stand for an operand: `pair = %s[4:5]`.

use gcnls_isa::{Register, Registers, Value};

use super::Evaluator;
use crate::prelude::*;
use crate::program::{Meaning, Naming};

/// What `name = %...` can stand for: registers, or an inline constant.
#[derive(Clone, Copy)]
pub(crate) enum Alias {
    Registers(Registers),
    Integer(i8),
    Float(f32),
}

/// An alias is packed into its symbol's number, so that a memo depends on it as on any constant. These top bits mark one.
const TAG: i64 = 0x7e_915f;

impl Alias {
    pub fn packed(self) -> i64 {
        let (kind, bits) = match self {
            Alias::Registers(registers) => {
                (0, (registers.first.index() as u32) << 8 | u32::from(registers.count))
            }
            Alias::Integer(value) => (1, value as u32),
            Alias::Float(value) => (2, value.to_bits()),
        };
        TAG << 40 | kind << 32 | i64::from(bits)
    }

    #[inline]
    pub fn unpacked(number: i64) -> Option<Alias> {
        let first = number as u32 as usize >> 8;
        let count = number as u8;
        match (number >> 40, (number >> 32) as u8) {
            (TAG, 0) if first + usize::from(count) <= Register::COUNT => {
                Some(Alias::Registers(Register::from_index(first).tuple(count)))
            }
            (TAG, 1) => Some(Alias::Integer(number as i8)),
            (TAG, 2) => Some(Alias::Float(f32::from_bits(number as u32))),
            _ => None,
        }
    }

    pub fn meaning(self) -> Meaning {
        match self {
            Alias::Registers(registers) => Meaning::Registers(registers),
            Alias::Integer(value) => Meaning::Absolute(value.into()),
            Alias::Float(value) => Meaning::Absolute(value.to_bits().into()),
        }
    }

    pub fn value(self) -> Value {
        match self {
            Alias::Registers(registers) => Value::Registers(registers),
            Alias::Integer(value) => Value::Integer(value.into()),
            Alias::Float(value) => Value::Float(value.into()),
        }
    }
}

impl Evaluator {
    /// The operand that a name stands for here, if it does.
    #[inline]
    pub fn alias(&mut self, session: &mut Session, written: Name, span: Span) -> Parsed<Option<Alias>> {
        let name =
            if self.is_plain(session, written) { Some(written) } else { self.visible_name(session, written) };
        let Some(name) = name else { return Ok(None) };
        let binding = self.table.lookup(name);
        // A symbol whose assignment was broken may have been meant for registers.
        if binding.constant.is_none() && binding.last.is_some() && self.is_poisoned(name) {
            return Err(Failed);
        }
        Ok(binding.constant.and_then(Alias::unpacked).inspect(|_| {
            self.used_name(session, written, span);
            self.naming = self.naming.max(Naming::Inside);
        }))
    }
}
