//! The addresses of memory instructions, whose fields depend on each other.

use super::{Builder, Outcome, builder::Literal, fail, fault::Reason};
use crate::{
    Bank, Family, Feature, Field, Leniency, Operand, Register, Registers, SourceModifiers, Type, Value, code,
    image, signature::Slot,
};

/// GFX10.3's scalar base for a scratch access with neither address.
pub(crate) const NO_ADDRESS: u32 = 0x7f;

impl Builder<'_> {
    pub(super) fn scalar_offset(
        &mut self,
        slot: &'static Slot,
        index: u8,
        value: Value,
        modifiers: SourceModifiers,
    ) -> Outcome {
        let family = self.target.family();
        let has_offset = self.given.has(Field::Offset);
        match value {
            Value::Integer(_) | Value::Registers(_) if has_offset && family < Family::Gfx9 => {
                return fail(index, Reason::SecondOffset);
            }
            Value::Integer(_) if has_offset => return fail(index, Reason::SecondOffset),
            Value::Integer(offset @ 0..=0xffff_ffff)
                if family == Family::Gfx7
                    && (offset > 0xff
                        || self.allows(Leniency::RAW_LITERALS)
                            && modifiers.contains(SourceModifiers::LITERAL)) =>
            {
                self.write(Field::Offset, code::LITERAL);
                self.literal = Some(Literal::Known(offset as u32));
            }
            Value::Integer(offset) => {
                self.number(index, Field::Offset, offset)?;
                self.mark_offset_as_number();
            }
            Value::Registers(registers) if !registers.first.is_vector() => {
                let code = self.scalar_code(slot, index, registers)?;
                // GFX9 keeps a lone register where the number would be.
                let alone = family == Family::Gfx9 && !has_offset;
                self.write(if alone { Field::Offset } else { Field::Soffset }, code);
                self.write(Field::Imm, has_offset.into());
                self.write(Field::Soe, has_offset.into());
                if registers.first != Register::NULL {
                    self.register_access(slot, registers);
                }
            }
            _ => return fail(index, Reason::Class(slot)),
        }
        Ok(())
    }

    /// Says that a scalar access adds its offset field, and no register.
    pub(super) fn mark_offset_as_number(&mut self) {
        self.write(Field::Imm, 1);
        if let Some(null) = code::of_scalar(self.target, Register::NULL) {
            self.write(Field::Soffset, null);
        }
    }

    /// Places the vector address of a global or scratch access, once its scalar base is placed.
    pub(super) fn flat_address(&mut self, slot: &'static Slot, index: u8, operands: &[Operand]) -> Outcome {
        let no_base = self.read(Field::Base) == self.layout.placement(Field::Base).value.into();
        let is_off = operands[usize::from(index)].value == Value::Off;
        let is_rdna2 = self.target.family() == Family::Gfx10 && self.target.has(Feature::Gfx1030);
        if slot.kind == Type::ScratchAddress && is_off && no_base && is_rdna2 {
            self.write(Field::Base, NO_ADDRESS);
        }
        self.operand(slot, index, operands)
    }

    pub(super) fn image_address(&mut self, slot: &'static Slot, index: u8, operands: &[Operand]) -> Outcome {
        let family = self.target.family();
        let (count, listed) = match operands[usize::from(index)].value {
            Value::List(count) if family >= Family::Gfx10 => (usize::from(count), true),
            _ => (1, false),
        };
        let first = usize::from(index) + usize::from(listed);
        let mut tuples = arrayvec::ArrayVec::<Registers, 13>::new();
        for (at, operand) in (first as u8..).zip(operands.iter().skip(first).take(count)) {
            match operand.value {
                Value::Registers(tuple)
                    if tuple.first.bank() == Bank::Vgpr && operand.modifiers.is_empty() =>
                {
                    self.check_vector(slot, at, tuple)?;
                    tuples.try_push(tuple).or(fail(at, Reason::TooMany))?;
                }
                _ => return fail(at, Reason::Class(slot)),
            }
        }
        if !self.is_whole_address(slot, &tuples) {
            return fail(index, Reason::ImageAddress { slot, words: self.words });
        }
        if tuples.len() > 1 && self.layout.fields.has(Field::Nsa) {
            let words = (tuples.len() as u8 - 1).div_ceil(4);
            self.write(Field::Nsa, words.into());
            self.size += words;
        }
        for (part, &tuple) in tuples.iter().enumerate() {
            image::part_bits(self.layout, part).write(&mut self.words, tuple.first.number().into());
            self.register_access(slot, tuple);
        }
        Ok(())
    }

    /// A single tuple may be padded to a power of two, as it had to be before the other sizes had a syntax.
    fn is_whole_address(&self, slot: &Slot, tuples: &[Registers]) -> bool {
        if self.target.family() < Family::Gfx10 {
            let (least, most) = image::size_range(slot, self.signature.slot(Field::Sampler).is_some());
            let fits =
                |size: u8| (least..=most).contains(&size) || most <= 8 && size == most.next_power_of_two();
            return matches!(tuples, [tuple] if fits(tuple.count));
        }
        let parts = image::address_parts(slot, self.layout, &self.words);
        if self.allows(Leniency::PADDED_IMAGE_ADDRESS) {
            return (parts.iter().map(|&size| usize::from(size)).sum()..=13)
                .contains(&tuples.iter().map(|tuple| usize::from(tuple.count)).sum());
        }
        match (tuples, parts.iter().sum()) {
            ([tuple], size) if self.layout.fields.has(Field::Nsa) => {
                tuple.count == size || tuple.count == 8 && (5..8).contains(&size)
            }
            _ => tuples.iter().map(|tuple| tuple.count).eq(parts),
        }
    }

    /// A compressed export sends two registers of two halves each, and the source names each twice.
    pub(super) fn compress_export(&mut self) {
        let enabled = self.read(Field::Enable);
        let pairs = [(Field::Data, Field::Data1, 0b10), (Field::Data2, Field::Data3, 0b1000)];
        let is_partial = self.allows(Leniency::PARTIAL_COMPRESSED_EXPORT);
        let is_named = |bit: u32| enabled & bit != 0 && (!is_partial || enabled & bit >> 1 != 0);
        if pairs.iter().any(|&(first, again, bit)| is_named(bit) && self.read(first) != self.read(again)) {
            self.violate(None, Reason::Compressed);
        }
        self.write(Field::Data1, self.read(Field::Data2));
        self.write(Field::Data2, 0);
        self.write(Field::Data3, 0);
        self.write(Field::Enable, if is_partial { enabled } else { (enabled & 0b101) * 0b11 });
    }
}
