//! Registers, constants and immediates in their fields.

use super::{
    Builder, Outcome, Pending, PendingKind,
    builder::Literal,
    fail,
    fault::{Fault, Reason},
};
use crate::{
    Bank, DppPattern, Family, Feature, Field, Leniency, MSB_GROUP_SIZE, Operand, Register, Registers, Role,
    SourceModifiers, Traits, Type, Unit, Value,
    code::{self, Constant},
    layout::{Takes, Variant},
    signature::{Attributes, Slot},
    table::Limits,
};

/// SDWA's selector for a whole register, and its `dst_unused` that keeps the other bits.
pub(super) const DWORD: u32 = 6;
const UNUSED_PRESERVE: u32 = 2;

impl Builder<'_> {
    #[inline]
    pub(super) fn operand(&mut self, slot: &'static Slot, index: u8, operands: &[Operand]) -> Outcome {
        let Operand { value, modifiers } = operands[usize::from(index)];
        let placement = self.layout.placement(slot.field);
        let sign = if modifiers.is_empty() {
            modifiers
        } else {
            self.place_source_modifiers(slot, index, value, modifiers)?
        };
        let takes = || self.takes(slot, placement);
        match value {
            Value::Registers(registers) if registers.first.is_vector() && !slot.kind.is_image_address() => {
                self.vector(slot, index, registers, modifiers)
            }
            _ if slot.kind.is_immediate() => self.immediate(slot, index, value),
            _ if slot.kind.is_image_address() => self.image_address(slot, index, operands),
            _ if slot.kind == Type::ScalarOffset => self.scalar_offset(slot, index, value, modifiers),
            Value::Registers(registers) if placement.takes.contains(Takes::VCC) => {
                if registers != self.target.lane_mask(Register::VCC_LO) {
                    return fail(index, Reason::Class(slot));
                }
                self.implied_vcc(slot, Some(index));
                Ok(())
            }

            Value::Registers(registers) => self.scalar(slot, index, registers),
            Value::Integer(_) | Value::Float(_) if takes().intersects(Takes::INLINE | Takes::LITERAL) => {
                let modifiers = sign | modifiers & (SourceModifiers::LITERAL64 | SourceModifiers::NARROW);
                if slot.has_wide_constants(self.target) {
                    return self.wide_constant(slot, index, value, modifiers);
                }
                self.constant(slot, index, value, modifiers)
            }
            Value::Pending if takes().contains(Takes::LITERAL) => {
                self.place_literal(slot, index, self.pending_literal(slot))
            }
            Value::Off if takes().contains(Takes::OFF) => self.off(slot, index),
            _ => fail(index, Reason::Class(slot)),
        }
    }

    /// Sets the `neg`, `abs` and `sext` bits of an operand. A short encoding has none, so for a constant there this
    /// returns the modifiers to fold into its value.
    #[inline(never)]
    fn place_source_modifiers(
        &mut self,
        slot: &'static Slot,
        index: u8,
        value: Value,
        modifiers: SourceModifiers,
    ) -> Result<SourceModifiers, Fault> {
        // An integer stands for half of a double, so its sign bit is not the operand's.
        let is_constant =
            matches!(value, Value::Float(_)) || matches!(value, Value::Integer(_)) && slot.kind != Type::F64;
        let takes_any = self.allows(Leniency::ANY_SOURCE_MODIFIER);
        let signed = slot.is(Attributes::NEG) || takes_any;
        if is_constant
            && signed
            && !self.allows(Leniency::UNFOLDED_SIGNS)
            && self.layout.variant == Variant::E32
            && !self.form.is_dual()
            && !modifiers.contains(SourceModifiers::SEXT)
        {
            return Ok(modifiers & SourceModifiers::SIGN);
        }
        if slot.kind == Type::F64
            && modifiers.intersects(SourceModifiers::SIGN)
            && matches!(value, Value::Integer(..-16 | 65..=0xffff_ffff))
        {
            return fail(index, Reason::SignedHalfDouble);
        }
        let extends = (!signed || slot.is(Attributes::SEXT) || takes_any) && slot.field != Field::Dst;
        for (flag, field, allowed) in [
            (SourceModifiers::NEG, Field::Neg, signed),
            (SourceModifiers::ABS, Field::Abs, signed),
            (SourceModifiers::SEXT, Field::Sext, extends),
        ] {
            if modifiers.contains(flag) {
                let is_packed = field == Field::Abs
                    && self.layout.fields.has(Field::OpSelHi)
                    && !slot.is(Attributes::NEG);
                if !allowed || is_packed || !self.layout.fields.has(field) || slot.field.operand_bit() == 0 {
                    return fail(index, Reason::SourceModifier(field));
                }
                self.write(field, self.read(field) | slot.field.operand_bit());
            }
        }
        Ok(SourceModifiers::empty())
    }

    pub(super) fn implied_vcc(&mut self, slot: &Slot, index: Option<u8>) {
        let role = if slot.field == Field::Sdst { Role::WRITE } else { Role::READ };
        self.access(self.target.lane_mask(Register::VCC_LO), role, slot.field);
        let is_free = self.allows(Leniency::FREE_VCC_BESIDE_LITERAL) && self.literal.is_some();
        if role == Role::READ && !is_free {
            self.use_implicit_scalar(Register::VCC_LO, index);
        }
    }

    #[inline]
    fn check_size(&self, slot: &'static Slot, index: u8, count: u8) -> Outcome {
        let expected = slot.size(self.target, self.layout, &self.words);
        let expected =
            if self.allows(Leniency::PLAIN_SIZES) { self.plain_size(slot, expected) } else { expected };
        let fits = count == expected || self.may_be_oversized(slot, count, expected);
        if fits { Ok(()) } else { fail(index, Reason::Size { slot, expected }) }
    }

    #[inline]
    pub(super) fn vector(
        &mut self,
        slot: &'static Slot,
        index: u8,
        registers: Registers,
        modifiers: SourceModifiers,
    ) -> Outcome {
        let placement = self.layout.placement(slot.field);
        let accumulates = registers.first.bank() == Bank::Agpr;
        if !self.takes(slot, placement).contains(if accumulates { Takes::AGPR } else { Takes::VGPR }) {
            return fail(index, Reason::Class(slot));
        }
        self.check_size(slot, index, registers.count)?;
        self.check_vector(slot, index, registers)?;
        // The high bits of a number are for `s_set_vgpr_msb` to supply. The access keeps them.
        let mut number = u32::from(registers.first.number() % MSB_GROUP_SIZE);
        if modifiers.intersects(SourceModifiers::HALF)
            || slot.kind.is_half() && self.target.has(Feature::True16)
        {
            number = self.half(slot, index, number, modifiers)?;
        }
        placement.bits.write(&mut self.words, (code::FIRST_VGPR + number) >> placement.shift());
        if let Some(bit) = placement.flag {
            let set = if placement.takes.contains(Takes::AGPR) {
                accumulates
            } else {
                placement.takes.contains(Takes::OFF)
            };
            if self.banks >> bit & 1 != 0 && placement.read_flag(&self.words) != Some(set) {
                return fail(index, Reason::MixedBanks);
            }
            self.banks |= 1 << bit;
            if set {
                placement.set_flag(&mut self.words);
            }
        }
        self.register_access(slot, registers);
        Ok(())
    }

    /// The number that names a 16-bit operand. Short encodings mark a high half in its top bit, VOP3 in `op_sel`.
    #[inline(never)]
    fn half(
        &mut self,
        slot: &'static Slot,
        index: u8,
        number: u32,
        modifiers: SourceModifiers,
    ) -> Result<u32, Fault> {
        let is_half = modifiers.intersects(SourceModifiers::HALF);
        let high = modifiers.contains(SourceModifiers::HIGH);
        let takes_halves = self.target.takes_halves_in(self.form);
        if is_half && !(slot.kind.is_half() && takes_halves) {
            return fail(index, Reason::NoHalves);
        }
        if *self.halves.get_or_insert(is_half) != is_half {
            return fail(index, Reason::MixedHalves);
        }
        if !self.layout.fields.has(Field::OpSel) {
            return if number < 128 {
                Ok(number + 128 * u32::from(high))
            } else {
                fail(index, Reason::HalfRange)
            };
        }
        let selected = self.read(Field::OpSel);
        let bit = slot.field.operand_bit();
        if !is_half && self.given.has(Field::OpSel) && !self.signature.permitted.has(Field::OpSel) {
            return fail(index, Reason::WholeWithOpSel);
        }
        if is_half && self.given.has(Field::OpSel) && selected != 0 && (selected & bit != 0) != high {
            self.violate(Some(index), Reason::HalfConflict);
        }
        if high {
            self.high_halves |= bit;
        }
        Ok(number)
    }

    /// The code of a scalar register or tuple that the slot takes.
    pub(super) fn scalar_code(
        &self,
        slot: &'static Slot,
        index: u8,
        registers: Registers,
    ) -> Result<u32, Fault> {
        let placement = self.layout.placement(slot.field);
        let first = registers.first;
        let takes = self.takes(slot, placement);
        let last = first.offset(u16::from(registers.count).saturating_sub(1));
        let exists = last == first || self.code_of(last).is_some();
        let Some(code) = self.code_of(first).filter(|_| exists) else {
            return fail(index, Reason::NoSuchRegister);
        };
        // `null` and read-only registers such as `src_scc` can stand wherever an inline constant can, at any size.
        let constant = if slot.is(Attributes::NUMBER) { Takes::empty() } else { Takes::INLINE };
        let (class, any_size) = match first {
            Register::M0 => (Takes::M0, false),
            Register::NULL => (Takes::NULL | constant, true),
            Register::EXEC_LO | Register::EXEC_HI => (Takes::EXEC, false),
            Register::LDS_DIRECT => (Takes::DIRECT, false),
            _ if first >= Register::FIRST_READ_ONLY => {
                let aperture =
                    first <= Register::PRIVATE_LIMIT && slot.size(self.target, self.layout, &self.words) == 2;
                (Takes::SGPR | constant, aperture || takes.contains(Takes::INLINE))
            }
            _ => (Takes::SGPR, false),
        };
        let means_off = takes.contains(Takes::OFF)
            && code == placement.value.into()
            && (first != Register::NULL || self.target.family() == Family::Gfx10);
        if !takes.intersects(class) || code >> placement.shift() >> placement.width != 0 || means_off {
            return fail(index, Reason::Class(slot));
        }
        if !any_size {
            self.check_size(slot, index, registers.count)?;
        }
        let alignment = registers.count.next_power_of_two().min(4);
        if code & u32::from(alignment - 1) != 0 && !self.may_be_unaligned(slot, registers) {
            return fail(index, Reason::ScalarAlignment(alignment));
        }
        if code.trailing_zeros() < placement.shift() && first != Register::NULL {
            return fail(index, Reason::Class(slot));
        }
        Ok(code)
    }

    fn scalar(&mut self, slot: &'static Slot, index: u8, registers: Registers) -> Outcome {
        let code = self.scalar_code(slot, index, registers)?;
        let placement = self.layout.placement(slot.field);
        // An SDWA comparison writes VCC unless its flag says otherwise.
        if !(slot.field == Field::Sdst && placement.flag.is_some() && registers.first == Register::VCC_LO) {
            self.scalar_bits(slot, index, code >> placement.shift());
        }
        let accessed = match registers.first {
            Register::VCCZ => Some(self.target.lane_mask(Register::VCC_LO)),
            Register::EXECZ => Some(self.target.lane_mask(Register::EXEC_LO)),
            Register::LDS_DIRECT => Some(Register::M0.tuple(1)),
            first => (first != Register::NULL
                && (first < Register::FIRST_READ_ONLY || first == Register::SCC))
                .then_some(registers),
        };
        accessed.into_iter().for_each(|registers| self.register_access(slot, registers));
        match registers.first {
            Register::LDS_DIRECT if self.behaviour.limits.contains(Limits::REVERSED) => {
                self.violate(Some(index), Reason::ReversedDirect);
            }
            Register::NULL | Register::LDS_DIRECT => {}
            _ if matches!(slot.field, Field::Dst | Field::Sdst) => {}
            first => self.use_scalar(Some(first), registers.count, Some(index)),
        }
        Ok(())
    }

    /// Places the code of anything but a vector register.
    pub(super) fn scalar_bits(&mut self, slot: &'static Slot, index: u8, bits: u32) {
        let placement = self.layout.placement(slot.field);
        placement.bits.write(&mut self.words, bits);
        if !placement.takes.contains(Takes::AGPR) {
            placement.set_flag(&mut self.words);
        }
        if self.layout.variant == Variant::E64Dpp
            && slot.field == Field::Src1
            && !self.target.has(Feature::ScalarFloat)
        {
            self.violate(Some(index), Reason::ScalarUnderDpp);
        }
    }

    fn constant(
        &mut self,
        slot: &'static Slot,
        index: u8,
        value: Value,
        modifiers: SourceModifiers,
    ) -> Outcome {
        let constant = match value {
            Value::Integer(value)
                if self.allows(Leniency::RAW_LITERALS) && modifiers.contains(SourceModifiers::LITERAL) =>
            {
                Constant::integer(value, Type::B32, SourceModifiers::empty(), self.target)
            }
            // As a literal, a small integer is the high half of a double, as any other is.
            Value::Integer(value @ -16..=64)
                if slot.kind == Type::F64 && modifiers == SourceModifiers::LITERAL =>
            {
                Constant::integer(value, Type::B32, SourceModifiers::empty(), self.target)
            }
            Value::Integer(value) => {
                Constant::integer(value, slot.kind, modifiers & SourceModifiers::SIGN, self.target)
            }
            Value::Float(value) => {
                Constant::float(value, slot.kind, modifiers & SourceModifiers::SIGN, self.target)
            }
            _ => None,
        };
        let Some(constant) = constant else { return fail(index, Reason::Unrepresentable(slot.kind)) };
        let takes = self.takes(slot, self.layout.placement(slot.field));
        let wants_inline = takes.contains(Takes::INLINE)
            && !modifiers.contains(SourceModifiers::LITERAL)
            && !self.needs_literal(slot, takes);
        if constant.rounded {
            self.rounded = Some(index);
        }
        match constant.inline_code(self.target).filter(|_| wants_inline) {
            Some(code) => self.scalar_bits(slot, index, code),
            None if !takes.contains(Takes::LITERAL) => return fail(index, Reason::NoLiteral),
            None if !constant.fits_literal => return fail(index, Reason::Unrepresentable(slot.kind)),
            None => return self.place_literal(slot, index, Literal::Known(constant.literal())),
        }
        Ok(())
    }

    pub(super) fn place_literal(&mut self, slot: &'static Slot, index: u8, literal: Literal) -> Outcome {
        let (code, pending) = match literal {
            Literal::Known(_) => (code::LITERAL, None),
            Literal::Pending => (code::LITERAL, Some(PendingKind::Literal)),
            Literal::Wide(_) => (code::WIDE_LITERAL, None),
            Literal::WidePending => (code::WIDE_LITERAL, Some(PendingKind::WideLiteral)),
        };
        if self.literal.replace(literal).is_some_and(|earlier| earlier != literal || pending.is_some()) {
            return fail(index, Reason::SecondLiteral);
        }
        self.pending = pending.map(|kind| Pending { operand: index, offset: 4 * self.size, kind });
        self.scalar_bits(slot, index, code);
        self.use_scalar(None, if matches!(slot.kind, Type::B64 | Type::F64) { 2 } else { 1 }, Some(index));
        Ok(())
    }

    pub(super) fn off(&mut self, slot: &'static Slot, index: u8) -> Outcome {
        let placement = self.layout.placement(slot.field);
        if slot.field == Field::Addr && placement.flag.is_none() {
            self.check_size(slot, index, 0)?;
        }
        self.write(slot.field, placement.value.into());
        Ok(())
    }

    fn immediate(&mut self, slot: &'static Slot, index: u8, value: Value) -> Outcome {
        let signed =
            matches!(slot.kind, Type::I16 | Type::Branch | Type::Waitcnt | Type::Depctr | Type::Delay);
        match value {
            Value::Integer(value @ -0x8000..0) if signed => self.number(index, slot.field, value + 0x1_0000),
            Value::Integer(value) if signed && !(0..=0xffff).contains(&value) => {
                fail(index, Reason::Range { field: slot.field, value, least: -0x8000, most: 0xffff })
            }
            Value::Integer(value) if self.allows(Leniency::WIDE_INDEX_MODE) && slot.kind == Type::GprIdx => {
                self.number(
                    index,
                    if self.layout.fields.has(Field::Src1) { Field::Src1 } else { slot.field },
                    value,
                )
            }
            Value::Integer(value @ 16..) if slot.kind == Type::GprIdx => {
                fail(index, Reason::Range { field: slot.field, value, least: 0, most: 15 })
            }
            Value::Integer(value) => self.number(index, slot.field, value),
            Value::Pending if slot.kind == Type::Branch => {
                self.pending = Some(Pending { operand: index, offset: 0, kind: PendingKind::Branch });
                Ok(())
            }
            _ => fail(index, Reason::Class(slot)),
        }
    }

    #[inline]
    pub(super) fn register_access(&mut self, slot: &Slot, registers: Registers) {
        let Some(registers) = self.used_part(slot, registers) else { return };
        let role = match slot.field {
            _ if slot.is(Attributes::RW) => Role::READ | Role::WRITE,
            Field::Dst if slot.is(Attributes::PARTIAL) || self.keeps_old_bits(slot) => {
                Role::WRITE | Role::PARTIAL
            }
            Field::Dst | Field::Sdst => Role::WRITE,
            _ => Role::READ,
        };
        self.access(registers, role, slot.field);
        if slot.is(Attributes::RETURNS | Attributes::RETURNS_HALF) && self.layout.returns(&self.words) {
            let count =
                if slot.is(Attributes::RETURNS_HALF) { registers.count.div_ceil(2) } else { registers.count };
            self.access(registers.first.tuple(count), Role::WRITE, Field::Dst);
        }
    }

    /// Whether the encoding leaves some bits or lanes of the destination as they were.
    fn keeps_old_bits(&self, dst: &Slot) -> bool {
        if self.behaviour.effects.unit != Unit::Valu {
            return false;
        }
        let keeps_half = self.target.family() >= Family::Gfx10 || self.signature.permitted.has(Field::OpSel);
        match self.layout.variant {
            Variant::Sdwa => {
                self.read(Field::DstSel) != DWORD && self.read(Field::DstUnused) == UNUSED_PRESERVE
            }
            _ if dst.kind.is_half() && keeps_half => true,
            // A comparison gives zero for a lane that has no source.
            Variant::Dpp | Variant::E64Dpp => {
                !self.behaviour.effects.is(Traits::COMPARE) && self.may_skip_lanes()
            }
            _ => false,
        }
    }

    /// A DPP instruction does not write a lane that its masks leave out, or whose source is missing or inactive.
    fn may_skip_lanes(&self) -> bool {
        let Some(dpp) = self.form.modifiers(&self.words).dpp() else { return false };
        if self.layout.fields.has(Field::Dpp8) {
            return !dpp.fetches_inactive;
        }
        let may_lack_source = dpp.pattern.lanes_with_source() != u64::MAX
            || !dpp.fetches_inactive && dpp.pattern != DppPattern::IDENTITY;
        dpp.enabled != u64::MAX || !dpp.reads_zero && may_lack_source
    }
}
