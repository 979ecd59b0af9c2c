//! Constants for 64-bit operands, on the GPUs that have 64-bit literals.
//!
//! Such a literal follows only an instruction of one word. Elsewhere, and wherever they are enough, 32 bits are used.

use super::{Builder, Outcome, builder::Literal, fail, fault::Reason};
use crate::{
    Field, SourceModifiers, Type, Value,
    code::{Constant, fits_a_word},
    layout::Takes,
    signature::Slot,
};

impl Builder<'_> {
    pub(super) fn pending_literal(&self, slot: &Slot) -> Literal {
        if slot.has_wide_constants(self.target) && self.layout.words == 1 {
            Literal::WidePending
        } else {
            Literal::Pending
        }
    }

    #[inline(never)]
    pub(super) fn wide_constant(
        &mut self,
        slot: &'static Slot,
        index: u8,
        value: Value,
        modifiers: SourceModifiers,
    ) -> Outcome {
        let takes = self.takes(slot, self.layout.placement(slot.field));
        let Some(bits) = self.wide_bits(slot, value, modifiers) else {
            return fail(index, Reason::Unrepresentable(slot.kind));
        };
        let wants_inline = takes.contains(Takes::INLINE) && !modifiers.contains(SourceModifiers::LITERAL);
        if let Some(code) = Constant::new(bits, slot.kind).inline_code(self.target).filter(|_| wants_inline) {
            self.scalar_bits(slot, index, code);
            return Ok(());
        }
        if !takes.contains(Takes::LITERAL) {
            return fail(index, Reason::NoLiteral);
        }
        let literal = self.shortest_literal(slot, index, (value, bits), modifiers);
        self.place_literal(slot, index, literal.or_else(|reason| fail(index, reason))?)
    }

    /// The operand's 64 bits.
    fn wide_bits(&self, slot: &Slot, value: Value, modifiers: SourceModifiers) -> Option<u64> {
        let is_inline = |bits| Constant::new(bits, slot.kind).inline_code(self.target).is_some();
        match value {
            Value::Integer(number) => {
                let stays_whole = modifiers.contains(SourceModifiers::WIDE)
                    || modifiers.is_empty() && slot.field != Field::Literal && is_inline(number as u64);
                let is_high_half = slot.kind == Type::F64 && fits_a_word(number) && !stays_whole;
                Some(if is_high_half { (number as u64) << 32 } else { number as u64 })
            }
            Value::Float(number) => {
                let number = if modifiers.contains(SourceModifiers::ABS) { number.abs() } else { number };
                let number = if modifiers.contains(SourceModifiers::NEG) { -number } else { number };
                Some(number.to_bits()).filter(|&bits| slot.kind == Type::F64 || is_inline(bits))
            }
            _ => None,
        }
    }

    fn shortest_literal(
        &mut self,
        slot: &Slot,
        index: u8,
        (value, bits): (Value, u64),
        modifiers: SourceModifiers,
    ) -> Result<Literal, Reason> {
        // `v_fmamk_f64` and `v_fmaak_f64` always have 64 bits.
        if modifiers.contains(SourceModifiers::WIDE) || self.signature.slot(Field::Literal).is_some() {
            return Ok(Literal::Wide(bits));
        }
        let is_double = slot.kind == Type::F64;
        let word = if is_double { (bits >> 32) as u32 } else { bits as u32 };
        // Whether an integer's word is extended with zeros or with its sign depends on the instruction.
        let is_enough = if is_double { bits as u32 == 0 } else { bits <= i32::MAX as u64 };
        let is_forced = modifiers.contains(SourceModifiers::LITERAL);
        match value {
            _ if !is_enough && !is_forced && self.layout.words == 1 => return Ok(Literal::Wide(bits)),
            Value::Float(_) if is_double && !is_enough => self.rounded = Some(index),
            _ if is_enough || !is_double && fits_a_word(bits as i64) => {}
            _ => return Err(Reason::Unrepresentable(slot.kind)),
        }
        if !is_forced || self.target.has_new_triple || modifiers.contains(SourceModifiers::NARROW) {
            return Ok(Literal::Known(word));
        }
        // For `lit`, LLVM 22 puts the word in the low half of a 64-bit literal. That makes a double another number.
        if is_double && word != 0 { Err(Reason::ForcedDouble) } else { Ok(Literal::Wide(word.into())) }
    }
}
