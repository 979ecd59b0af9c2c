//! Registers, constants and immediates in their fields.

use super::{
    Builder, Outcome, Pending, PendingKind,
    builder::Literal,
    fail,
    fault::{Fault, Reason},
};
use crate::{
    Bank, Family, Feature, Field, Operand, Register, Registers, Role, SourceModifiers, Traits, Type, Unit,
    Value,
    code::{self, Constant},
    layout::{Takes, Variant},
    notation::dpp,
    signature::{Attributes, Slot},
    table::Limits,
};

/// SDWA's selector for a whole register, and its `dst_unused` that keeps the other bits.
pub(super) const DWORD: u32 = 6;
const UNUSED_PRESERVE: u32 = 2;

impl Builder<'_> {
    #[inline]
    pub(super) fn operand(&mut self, slot: &'static Slot, index: u8, operands: &[Operand]) -> Outcome {
        let Operand { value, marks } = operands[usize::from(index)];
        let place = self.layout.place(slot.field);
        let sign = if marks.is_empty() { marks } else { self.marks(slot, index, value, marks)? };
        let takes = || self.takes(slot, place);
        match value {
            Value::Registers(registers) if registers.first.is_vector() && !slot.kind.is_image_address() => {
                self.vector(slot, index, registers, marks)
            }
            _ if slot.kind.is_immediate() => self.immediate(slot, index, value),
            _ if slot.kind.is_image_address() => self.image_address(slot, index, operands),
            _ if slot.kind == Type::ScalarOffset => self.scalar_offset(slot, index, value, marks),
            Value::Registers(registers) if place.takes.contains(Takes::VCC) => {
                if registers != self.target.lane_mask(Register::VCC_LO) {
                    return fail(index, Reason::Class(slot));
                }
                self.implied_vcc(slot, Some(index));
                Ok(())
            }

            Value::Registers(registers) => self.scalar(slot, index, registers),
            Value::Integer(_) | Value::Float(_) if takes().intersects(Takes::INLINE | Takes::LITERAL) => {
                self.constant(slot, index, value, sign | marks & SourceModifiers::LITERAL)
            }
            Value::Pending if takes().contains(Takes::LITERAL) => {
                self.place_literal(slot, index, Literal::Pending)
            }
            Value::Off if takes().contains(Takes::OFF) => self.off(slot, index),
            _ => fail(index, Reason::Class(slot)),
        }
    }

    /// Places an operand's sign modifiers, or returns those that must be applied to its value instead.
    #[inline(never)]
    fn marks(
        &mut self,
        slot: &'static Slot,
        index: u8,
        value: Value,
        marks: SourceModifiers,
    ) -> Result<SourceModifiers, Fault> {
        // An integer stands for half of a double, so its sign bit is not the operand's.
        let is_constant =
            matches!(value, Value::Float(_)) || matches!(value, Value::Integer(_)) && slot.kind != Type::F64;
        let signed = slot.is(Attributes::NEG) || self.is_loose;
        if is_constant
            && signed
            && !self.is_loose
            && self.layout.variant == Variant::E32
            && !marks.contains(SourceModifiers::SEXT)
        {
            return Ok(marks & SourceModifiers::SIGN);
        }
        if slot.kind == Type::F64
            && marks.intersects(SourceModifiers::SIGN)
            && matches!(value, Value::Integer(..-16 | 65..=0xffff_ffff))
        {
            return fail(index, Reason::SignedHalfDouble);
        }
        let extends = (!signed || slot.is(Attributes::SEXT) || self.is_loose) && slot.field != Field::Dst;
        for (mark, field, allowed) in [
            (SourceModifiers::NEG, Field::Neg, signed),
            (SourceModifiers::ABS, Field::Abs, signed),
            (SourceModifiers::SEXT, Field::Sext, extends),
        ] {
            if marks.contains(mark) {
                let is_packed = field == Field::Abs
                    && self.layout.fields.has(Field::OpSelHi)
                    && !slot.is(Attributes::NEG);
                if !allowed || is_packed || !self.layout.fields.has(field) || slot.field.lane_bit() == 0 {
                    return fail(index, Reason::Mark(field));
                }
                self.write(field, self.read(field) | slot.field.lane_bit());
            }
        }
        Ok(SourceModifiers::empty())
    }

    pub(super) fn implied_vcc(&mut self, slot: &Slot, index: Option<u8>) {
        let role = if slot.field == Field::Sdst { Role::WRITE } else { Role::READ };
        self.access(self.target.lane_mask(Register::VCC_LO), role, slot.field);
        // CLRX does not count a literal against this.
        if role == Role::READ && !(self.is_loose && self.literal.is_some()) {
            self.use_implicit_scalar(Register::VCC_LO, index);
        }
    }

    #[inline]
    fn check_size(&self, slot: &'static Slot, index: u8, count: u8) -> Outcome {
        let expected = slot.size(self.target, self.layout, &self.words);
        let expected = if self.is_loose { self.loose_size(slot, expected) } else { expected };
        let fits = count == expected || self.is_loose && self.loosely_fits(slot, count, expected);
        if fits { Ok(()) } else { fail(index, Reason::Size { slot, expected }) }
    }

    #[inline]
    pub(super) fn vector(
        &mut self,
        slot: &'static Slot,
        index: u8,
        registers: Registers,
        marks: SourceModifiers,
    ) -> Outcome {
        let place = self.layout.place(slot.field);
        let accumulates = registers.first.bank() == Bank::Agpr;
        if !self.takes(slot, place).contains(if accumulates { Takes::AGPR } else { Takes::VGPR }) {
            return fail(index, Reason::Class(slot));
        }
        self.check_size(slot, index, registers.count)?;
        self.check_vector(slot, index, registers)?;
        let mut number = u32::from(registers.first.number());
        if marks.intersects(SourceModifiers::HALF)
            || slot.kind.is_half() && self.target.family() >= Family::Gfx11
        {
            number = self.half(slot, index, number, marks)?;
        }
        place.bits.write(&mut self.words, (code::FIRST_VGPR + number) >> place.shift());
        if let Some(bit) = place.flag {
            let set = if place.takes.contains(Takes::AGPR) {
                accumulates
            } else {
                place.takes.contains(Takes::OFF)
            };
            if self.banks >> bit & 1 != 0 && place.read_flag(&self.words) != Some(set) {
                return fail(index, Reason::MixedBanks);
            }
            self.banks |= 1 << bit;
            if set {
                place.set_flag(&mut self.words);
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
        marks: SourceModifiers,
    ) -> Result<u32, Fault> {
        let (is_half, high) =
            (marks.intersects(SourceModifiers::HALF), marks.contains(SourceModifiers::HIGH));
        let takes_halves = self.target.takes_halves() || self.form.always_names_halves();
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
        let (selected, bit) = (self.read(Field::OpSel), slot.field.lane_bit());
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
        let place = self.layout.place(slot.field);
        let (first, takes) = (registers.first, self.takes(slot, place));
        let last = first.offset(u16::from(registers.count).saturating_sub(1));
        let exists = last == first || self.code_of(last).is_some();
        let Some(code) = self.code_of(first).filter(|_| exists) else {
            return fail(index, Reason::NoSuchRegister);
        };
        // Registers that only give a value go wherever a constant does, at any size.
        let constant = if slot.is(Attributes::NUMBER) { Takes::empty() } else { Takes::INLINE };
        let (class, any_size) = match first {
            Register::M0 => (Takes::M0, false),
            Register::NULL => (Takes::NULL | constant, true),
            Register::EXEC_LO | Register::EXEC_HI => (Takes::EXEC, false),
            Register::LDS_DIRECT => (Takes::DIRECT, false),
            _ if first >= Register::SHARED_BASE => {
                let aperture =
                    first <= Register::PRIVATE_LIMIT && slot.size(self.target, self.layout, &self.words) == 2;
                (Takes::SGPR | constant, aperture || takes.contains(Takes::INLINE))
            }
            _ => (Takes::SGPR, false),
        };
        let means_off = takes.contains(Takes::OFF)
            && code == place.value.into()
            && (first != Register::NULL || self.target.family() == Family::Gfx10);
        if !takes.intersects(class) || code >> place.shift() >> place.width != 0 || means_off {
            return fail(index, Reason::Class(slot));
        }
        if !any_size {
            self.check_size(slot, index, registers.count)?;
        }
        let alignment = registers.count.next_power_of_two().min(4);
        if code & u32::from(alignment - 1) != 0 && !self.may_be_unaligned(slot, registers) {
            return fail(index, Reason::ScalarAlignment(alignment));
        }
        if code.trailing_zeros() < place.shift() && first != Register::NULL {
            return fail(index, Reason::Class(slot));
        }
        Ok(code)
    }

    fn scalar(&mut self, slot: &'static Slot, index: u8, registers: Registers) -> Outcome {
        let code = self.scalar_code(slot, index, registers)?;
        let place = self.layout.place(slot.field);
        // An SDWA comparison writes VCC unless its flag says otherwise.
        if !(slot.field == Field::Sdst && place.flag.is_some() && registers.first == Register::VCC_LO) {
            self.scalar_bits(slot, index, code >> place.shift());
        }
        let accessed = match registers.first {
            Register::VCCZ => Some(self.target.lane_mask(Register::VCC_LO)),
            Register::EXECZ => Some(self.target.lane_mask(Register::EXEC_LO)),
            Register::LDS_DIRECT => Some(Register::M0.tuple(1)),
            first => (first != Register::NULL && (first < Register::SHARED_BASE || first == Register::SCC))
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
    fn scalar_bits(&mut self, slot: &'static Slot, index: u8, bits: u32) {
        let place = self.layout.place(slot.field);
        place.bits.write(&mut self.words, bits);
        if !place.takes.contains(Takes::AGPR) {
            place.set_flag(&mut self.words);
        }
        if self.layout.variant == Variant::E64Dpp
            && slot.field == Field::Src1
            && !self.target.has(Feature::ScalarFloat)
        {
            self.violate(Some(index), Reason::ScalarUnderDpp);
        }
    }

    fn constant(&mut self, slot: &'static Slot, index: u8, value: Value, marks: SourceModifiers) -> Outcome {
        let constant = match value {
            Value::Integer(value) if self.is_loose && marks.contains(SourceModifiers::LITERAL) => {
                Constant::integer(value, Type::B32, SourceModifiers::empty(), self.target)
            }
            // As a literal, a small integer is the high half of a double, as any other is.
            Value::Integer(value @ -16..=64)
                if slot.kind == Type::F64 && marks == SourceModifiers::LITERAL =>
            {
                Constant::integer(value, Type::B32, SourceModifiers::empty(), self.target)
            }
            Value::Integer(value) => {
                Constant::integer(value, slot.kind, marks & SourceModifiers::SIGN, self.target)
            }
            Value::Float(value) => {
                Constant::float(value, slot.kind, marks & SourceModifiers::SIGN, self.target)
            }
            _ => None,
        };
        let Some(constant) = constant else { return fail(index, Reason::Unrepresentable(slot.kind)) };
        let takes = self.takes(slot, self.layout.place(slot.field));
        let wants_inline = takes.contains(Takes::INLINE)
            && !marks.contains(SourceModifiers::LITERAL)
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

    fn place_literal(&mut self, slot: &'static Slot, index: u8, literal: Literal) -> Outcome {
        if self
            .literal
            .replace(literal)
            .is_some_and(|earlier| earlier != literal || earlier == Literal::Pending)
        {
            return fail(index, Reason::SecondLiteral);
        }
        if literal == Literal::Pending {
            self.pending =
                Some(Pending { operand: index, offset: 4 * self.size, kind: PendingKind::Literal });
        }
        self.scalar_bits(slot, index, code::LITERAL);
        self.use_scalar(None, if matches!(slot.kind, Type::B64 | Type::F64) { 2 } else { 1 }, Some(index));
        Ok(())
    }

    pub(super) fn off(&mut self, slot: &'static Slot, index: u8) -> Outcome {
        let place = self.layout.place(slot.field);
        if slot.field == Field::Addr && place.flag.is_none() {
            self.check_size(slot, index, 0)?;
        }
        self.write(slot.field, place.value.into());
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
            Value::Integer(value) if self.is_loose && slot.kind == Type::GprIdx => self.number(
                index,
                if self.layout.fields.has(Field::Src1) { Field::Src1 } else { slot.field },
                value,
            ),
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
        let Some(registers) = (if self.is_loose { self.reached(slot, registers) } else { Some(registers) })
        else {
            return;
        };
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
        if !self.layout.fields.has(Field::DppCtrl) {
            const DPP8_FETCHES_INACTIVE: u32 = 2;
            return self.read(Field::Fi) != DPP8_FETCHES_INACTIVE;
        }
        let control = self.read(Field::DppCtrl);
        let may_lack_source = dpp::leaves_lanes_without_source(control)
            || self.read(Field::Fi) == 0 && control != dpp::IDENTITY;
        self.read(Field::RowMask) & self.read(Field::BankMask) != 0xf
            || self.read(Field::BoundCtrl) == 0 && may_lack_source
    }
}
