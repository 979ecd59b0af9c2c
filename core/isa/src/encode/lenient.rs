//! The entries of [`Leniency`] that take more than a line.

use super::{Builder, builder::Positions, fault::Reason};
use crate::{
    Family, Field, Leniency, Operand, Register, Registers, Traits, Type, Unit, Value, code,
    layout::{Placement, Takes},
    signature::{Attributes, Slot},
};

/// The modifiers that any instruction takes if its encoding has them.
#[rustfmt::skip]
const GENERAL: &[Field] = &[
    Field::Glc, Field::Slc, Field::Dlc, Field::Tfe, Field::Lds, Field::Nv, Field::Gds, Field::Offen, Field::Idxen,
    Field::Addr64, Field::D16, Field::Clamp, Field::OpSel, Field::High, Field::DstSel, Field::DstUnused,
];

impl Reason {
    /// Whether the rule holds under [`Leniency::FEWER_RULES`] too.
    pub(super) fn is_always_checked(&self) -> bool {
        matches!(self, Reason::ConstantBus(_) | Reason::Exclusive(..) | Reason::Compressed | Reason::WideDpp)
    }
}

impl Builder<'_> {
    pub(super) fn is_general_modifier(&self, field: Field) -> bool {
        let is_packed = self.layout.fields.has(Field::OpSelHi);
        let is_general = match field {
            Field::Omod => !is_packed,
            Field::OpSelHi | Field::NegHi => is_packed,
            Field::Offset => self.layout.fields.has(Field::Offen) || self.has_unused_address(),
            _ => GENERAL.contains(&field),
        };
        is_general && self.layout.fields.has(field)
    }

    /// Whether `count` registers will do, although the operand has fewer.
    pub(super) fn may_be_oversized(&self, slot: &Slot, count: u8, expected: u8) -> bool {
        let is_unused_address = slot.kind == Type::BufferAddress && count == 1 && expected == 0;
        self.allows(Leniency::UNUSED_BUFFER_ADDRESS) && is_unused_address
            || self.allows(Leniency::WIDE_CLASS_MASK) && self.is_class_mask(slot) && count == 2
    }

    fn is_class_mask(&self, slot: &Slot) -> bool {
        let compares_double = self.behaviour.effects.is(Traits::COMPARE)
            && self.signature.slot(Field::Src0).is_some_and(|first| first.kind == Type::F64);
        compares_double && slot.field == Field::Src1 && slot.kind != Type::F64
    }

    /// What the operand can be.
    #[inline]
    pub(super) fn takes(&self, slot: &Slot, placement: &Placement) -> Takes {
        let is_wide_source =
            placement.width == 9 && matches!(slot.field, Field::Src0 | Field::Src1 | Field::Src2);
        if self.allows(Leniency::ANY_SOURCE) && is_wide_source {
            placement.takes - Takes::AGPR
        } else {
            slot.takes(placement)
        }
    }

    /// The operand code of a scalar register, if the target has it.
    #[inline]
    pub(super) fn code_of(&self, register: Register) -> Option<u32> {
        code::of_scalar(self.target, register).or_else(|| {
            let half = Register::XNACK_MASK_LO.tuple(2).iter().position(|half| half == register)?;
            (self.allows(Leniency::XNACK_MASK_ON_GFX8) && self.target.family() == Family::Gfx8)
                .then_some(104 + half as u32)
        })
    }

    /// The vector ALU reads and writes any pair within a row of four SGPRs, and from GFX10 on any pair at all.
    pub(super) fn may_be_unaligned(&self, slot: &Slot, registers: Registers) -> bool {
        let is_in_row = registers.first.number() % 4 + u16::from(registers.count) <= 4;
        let is_possible = is_in_row || slot.field == Field::Mask || self.target.family() >= Family::Gfx10;
        self.allows(Leniency::UNALIGNED_SGPRS) && self.behaviour.effects.unit == Unit::Valu && is_possible
    }

    pub(super) fn has_free_m0(&self) -> bool {
        self.allows(Leniency::FREE_INTERPOLATION_M0) && self.layout.fields.has(Field::High)
    }

    fn has_unused_address(&self) -> bool {
        self.allows(Leniency::UNUSED_LDS_ADDRESS)
            && self.behaviour.effects.unit == Unit::Lds
            && self.signature.slots.is_empty()
    }

    /// Places the address of an LDS instruction that has no operand, and tells whether there was one.
    pub(super) fn place_unused_address(&mut self, positions: Positions, operands: &[Operand]) -> bool {
        let only = positions.is_power_of_two().then(|| operands[positions.trailing_zeros() as usize].value);
        let Some(Value::Registers(Registers { first, count: 1 })) = only else {
            return false;
        };
        let is_address = self.has_unused_address() && first.is_vector();
        if is_address {
            self.write(Field::Addr, first.number().into());
        }
        is_address
    }

    /// What the hardware uses of the registers that the source names.
    #[inline]
    pub(super) fn used_part(&self, slot: &Slot, registers: Registers) -> Option<Registers> {
        if !self.allows(Leniency::UNUSED_RESULT | Leniency::UNUSED_BUFFER_ADDRESS | Leniency::WIDE_CLASS_MASK)
        {
            return Some(registers);
        }
        let is_unused =
            slot.kind == Type::BufferAddress && slot.size(self.target, self.layout, &self.words) == 0;
        let count = if self.is_class_mask(slot) { 1 } else { registers.count };
        (slot.is_present(self.layout, &self.words) && !is_unused).then(|| registers.first.tuple(count))
    }

    /// The size under [`Leniency::PLAIN_SIZES`] of an operand that has `size` registers in LLVM.
    pub(super) fn plain_size(&self, slot: &Slot, size: u8) -> u8 {
        let is_buffer = self.layout.fields.has(Field::Offen);
        let has_status = slot.field == Field::Dst || slot.field == Field::Data && is_buffer;
        match slot.field {
            Field::Base if self.read(Field::R128) != 0 => 4,
            _ if slot.kind == Type::Gather => 4,
            _ if has_status && !slot.is(Attributes::STATUS) && !self.layout.fields.has(Field::Dmask) => {
                size + self.read(Field::Tfe) as u8
            }
            _ => size,
        }
    }
}
