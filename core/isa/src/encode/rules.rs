//! The rules that an instruction can break even though every operand fits its field.

use super::{Builder, Outcome, fail, fault::Reason, operands::DWORD};
use crate::{
    Access, Family, Feature, Field, Operand, Register, Registers, Space, Traits, Type, Unit, Value, image,
    layout::Variant,
    notation::{TemporalHint, dpp},
    signature::{Attributes, Slot},
    table::Limits,
};

/// The index of a modifier among the operands.
fn find(operands: &[Operand], wanted: Field) -> Option<u8> {
    let is_wanted = |operand: &Operand| matches!(operand.value, Value::Modifier(field, _) if field == wanted);
    operands.iter().position(is_wanted).map(|index| index as u8)
}

impl Builder<'_> {
    #[inline]
    pub(super) fn check_vector(&mut self, slot: &Slot, index: u8, registers: Registers) -> Outcome {
        let end = u32::from(registers.first.number()) + u32::from(registers.count);
        if end > self.target.processor.register_count(registers.first.bank()) {
            return fail(index, Reason::NoSuchRegister);
        }
        let must_be_even =
            registers.count > 1 && !slot.is(Attributes::UNALIGNED) || slot.is(Attributes::EVEN);
        if must_be_even && registers.first.index() % 2 == 1 && self.target.has(Feature::AlignedVgprTuples) {
            self.violate(Some(index), Reason::VectorAlignment);
        }
        Ok(())
    }

    /// An implied VCC counts as a pair at either wave size, so a source that names `vcc_lo` is a second value on the bus.
    pub(super) fn use_implicit_scalar(&mut self, register: Register, index: Option<u8>) {
        self.use_scalar(Some(register), if register == Register::VCC_LO { 2 } else { 1 }, index);
    }

    /// Notes a register, or with `None` the literal, that a vector instruction reads over the constant bus.
    #[inline]
    pub(super) fn use_scalar(&mut self, register: Option<Register>, count: u8, index: Option<u8>) {
        let effects = &self.behaviour.effects;
        let family = self.target.family();
        // Before GFX10, M0 as the lane number of `v_writelane_b32` takes no place on the constant bus.
        let is_lane =
            register == Some(Register::M0) && effects.is(Traits::WRITE_LANE) && !self.scalars.is_empty();
        if effects.unit != Unit::Valu
            || is_lane && family < Family::Gfx10
            || self.scalars.contains(&(register, count))
        {
            return;
        }
        self.scalars.push((register, count));
        let takes_one = self.behaviour.limits.contains(Limits::ONE_SCALAR);
        let limit = if takes_one { 1 } else { self.target.processor.constant_bus_limit() };
        if self.scalars.len() > limit as usize {
            let mut values = [None; 3];
            values.iter_mut().zip(&self.scalars).for_each(|(value, &scalar)| *value = Some(scalar));
            self.violate(index, Reason::ConstantBus(values));
        }
    }

    #[inline]
    pub(super) fn check(&mut self, operands: &[Operand]) {
        let effects = &self.behaviour.effects;
        match (effects.unit, effects.memory) {
            (Unit::Valu, _) => self.check_vector_alu(operands),
            (Unit::Export, _) if self.read(Field::Compr) != 0 => self.compress_export(),
            (_, Some(memory)) => self.check_memory(memory.space, operands),
            _ => {}
        }
    }

    fn find_access(&self, field: Field) -> Option<Registers> {
        self.accesses.iter().find(|access| access.field() == field).map(|access| access.registers())
    }

    /// Notes a broken rule at a modifier.
    fn refuse(&mut self, operands: &[Operand], modifier: Field, reason: Reason) {
        self.violate(find(operands, modifier), reason);
    }

    fn check_vector_alu(&mut self, operands: &[Operand]) {
        let effects = self.behaviour.effects;
        match self.layout.variant {
            Variant::Dpp | Variant::E64Dpp
                if self.behaviour.limits.contains(Limits::DP_ALU) && self.target.has(Feature::Gfx1251) =>
            {
                self.require_row_broadcast(operands)
            }
            Variant::Dpp => self.check_wide_dpp(operands),
            Variant::Sdwa
                if self.target.family() == Family::Gfx8
                    && self.signature.slot(Field::Dst).is_some_and(|dst| dst.is(Attributes::RW))
                    && self.read(Field::DstSel) != DWORD =>
            {
                self.refuse(operands, Field::DstSel, Reason::PartialAccumulator);
            }
            // The dot products of gfx940 and later cannot select halves.
            Variant::E64 if effects.is(Traits::DOT) && self.target.has(Feature::Gfx940) => {
                if self.read(Field::OpSel) != 0 {
                    self.refuse(operands, Field::OpSel, Reason::Modifier(Field::OpSel));
                } else if self.given.has(Field::OpSelHi) {
                    self.refuse(operands, Field::OpSelHi, Reason::Modifier(Field::OpSelHi));
                }
            }
            Variant::E64 if effects.is(Traits::MFMA) && !effects.is(Traits::MIXED_FORMATS) => {
                if let (Some(dst), Some(addend)) =
                    (self.find_access(Field::Dst), self.find_access(Field::Src2))
                    && dst.count > 4
                    && dst != addend
                    && dst.overlaps(addend)
                {
                    self.violate(Some(3), Reason::Overlap(dst));
                }
            }
            Variant::E64 if self.target.family() >= Family::Gfx1250 => self.check_packed_scalars(),
            _ => {}
        }
    }

    fn require_row_broadcast(&mut self, operands: &[Operand]) {
        if !dpp::is_row_broadcast(self.read(Field::DppCtrl)) {
            self.refuse(operands, Field::DppCtrl, Reason::WideDpp);
        }
    }

    fn check_packed_scalars(&mut self) {
        let selects_high = self.read(Field::OpSel) | self.read(Field::OpSelHi);
        let ignored = selects_high & self.form.ignored_selects(self.target, &self.words);
        if let Some(index) =
            self.signature.slots.iter().position(|slot| ignored & slot.field.operand_bit() != 0)
        {
            self.violate(Some(index as u8), Reason::PackedScalar);
        }
    }

    /// Only gfx90a and later CDNA move 64-bit values between lanes, and only by broadcast.
    fn check_wide_dpp(&mut self, operands: &[Operand]) {
        let wide = |access: &&Access| access.count() == 2 && access.first().is_vector();
        let refused = if self.target.has(Feature::Gfx90a) {
            self.accesses.iter().any(|access| wide(&access))
                && !dpp::is_row_broadcast(self.read(Field::DppCtrl))
        } else {
            self.accesses.iter().filter(wide).any(|access| access.reads())
        };
        if refused {
            self.refuse(operands, Field::DppCtrl, Reason::WideDpp);
        }
    }

    fn check_memory(&mut self, space: Space, operands: &[Operand]) {
        match space {
            // An offset into a buffer cannot be negative.
            Space::Scalar if self.find_access(Field::Base).is_some_and(|base| base.count == 4) => {
                let placement = self.layout.placement(Field::Offset);
                let value = placement.number(&self.words);
                let most = placement.range().1;
                if value < 0 {
                    self.refuse(
                        operands,
                        Field::Offset,
                        Reason::Range { field: Field::Offset, value, least: 0, most },
                    );
                }
            }
            Space::Lds
                if self.read(Field::Gds) != 0
                    && !self.target.has(Feature::Gds)
                    && !self.behaviour.effects.is(Traits::GDS) =>
            {
                self.refuse(operands, Field::Gds, Reason::Modifier(Field::Gds));
            }
            Space::Buffer => {
                let exclusive =
                    [(Field::Addr64, Field::Offen), (Field::Addr64, Field::Idxen), (Field::Tfe, Field::Lds)];
                let both = |&(one, other): &(Field, Field)| {
                    self.given.has(one) && self.read(one) & self.read(other) != 0
                };
                if let Some((one, other)) = exclusive.into_iter().find(both) {
                    self.refuse(operands, one, Reason::Exclusive(one, other));
                }
            }
            Space::Image => self.check_image(operands),
            _ => {}
        }
        if self.given.has(Field::ScaleOffset)
            && self.read(Field::ScaleOffset) != 0
            && !self.has_scalable_offset(space)
        {
            self.refuse(operands, Field::ScaleOffset, Reason::NothingToScale);
        }
        if self.given.has(Field::Th)
            && let Some(Value::Modifier(_, hint)) =
                find(operands, Field::Th).map(|at| operands[usize::from(at)].value)
            && !TemporalHint::suits(hint, self.behaviour.effects.memory, self.read(Field::Scope))
        {
            self.refuse(operands, Field::Th, Reason::TemporalHint);
        }
    }

    /// Whether the address has an offset from a pointer, or from the start of scratch memory.
    fn has_scalable_offset(&self, space: Space) -> bool {
        match space {
            Space::Scalar => self.signature.slot(Field::Base).is_some_and(|base| base.kind == Type::B64),
            _ => self.find_access(Field::Addr).is_some_and(|address| address.count == 1),
        }
    }

    fn check_image(&mut self, operands: &[Operand]) {
        let masks: &'static [u32] = match self.signature.slots[0].kind {
            Type::Gather => &[1, 2, 4, 8],
            Type::TexelAtomic => &[1, 3],
            Type::TexelPair if self.read(Field::Tfe) != 0 => &[1, 3, 15],
            Type::TexelPair => &[3, 15],
            _ => &[],
        };
        if !masks.is_empty() && !masks.contains(&self.read(Field::Dmask)) {
            self.refuse(operands, Field::Dmask, Reason::Dmask(masks));
        }
        let multisampled =
            self.signature.slot(Field::Addr).is_some_and(|address| address.is(Attributes::MSAA));
        if multisampled && self.read(Field::Dim) < image::FIRST_MULTISAMPLED {
            self.refuse(operands, Field::Dim, Reason::NotMultisampled);
        }
    }
}
