//! One attempt to fit operands into one encoding.

use arrayvec::ArrayVec;

use super::{
    Encoded, MAX_OPERANDS, Outcome, Pending, fail,
    fault::{Fault, Reason},
};
use crate::{
    Access, Family, Field, Form, Leniency, Operand, Register, Registers, Role, Target, Traits, Type, Unit,
    Value,
    field::FieldSet,
    layout::{Layout, MAX_WORDS, Takes},
    signature::{Attributes, Signature, Slot},
    table::{Behaviour, Implicit},
};

/// One bit for the index of each operand that is no modifier.
pub(super) type Positions = u32;

/// What follows the instruction.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Literal {
    Known(u32),
    Pending,
    Wide(u64),
    WidePending,
}

pub(crate) struct Builder<'a> {
    pub(super) target: &'a Target,
    pub(super) form: Form,
    pub(super) leniency: Leniency,
    pub(super) layout: &'static Layout,
    pub(super) signature: &'static Signature,
    pub(super) behaviour: &'static Behaviour,
    pub(super) words: [u32; MAX_WORDS],
    pub(super) size: u8,
    pub(super) accesses: ArrayVec<Access, 18>,
    pub(super) literal: Option<Literal>,
    pub(super) pending: Option<Pending>,
    pub(super) rounded: Option<u8>,
    pub(super) apart: ArrayVec<(u8, u8, u8), 4>,
    /// The modifiers that the source gave.
    pub(super) given: FieldSet,
    /// A mask of the instruction's bits. It marks each VGPR-or-AGPR flag that an operand has decided, as several may share one.
    pub(super) banks: u128,
    /// Whether the 16-bit VGPR operands so far name halves.
    pub(super) halves: Option<bool>,
    /// The bits of `op_sel` that operands written as high halves call for.
    pub(super) high_halves: u32,
    /// What a vector instruction reads over the constant bus: registers, and `None` with a literal's size.
    pub(super) scalars: ArrayVec<(Option<Register>, u8), 8>,
    /// A rule that is broken although the operands fit. No other encoding is tried then.
    pub(super) violation: Option<Fault>,
    /// How many steps succeeded. Of several encodings that fail, the one with the most explains the failure.
    pub(super) progress: u16,
}

impl<'a> Builder<'a> {
    #[inline]
    pub fn new(target: &'a Target, form: Form) -> Builder<'a> {
        let layout = form.layout();
        Builder {
            target,
            form,
            leniency: Leniency::NONE,
            layout,
            signature: form.signature(),
            behaviour: form.entry().behaviour(),
            words: layout.template,
            size: layout.words,
            accesses: ArrayVec::new(),
            literal: None,
            pending: None,
            rounded: None,
            apart: ArrayVec::new(),
            given: FieldSet::EMPTY,
            banks: 0,
            halves: None,
            high_halves: 0,
            scalars: ArrayVec::new(),
            violation: None,
            progress: 0,
        }
    }

    /// Encodes operands that were read from an instruction of this form, and tells whether they obey every rule.
    pub fn rebuild(mut self, operands: &[Operand]) -> Option<(Encoded, bool)> {
        self.build(operands).ok()?;
        let valid = self.violation.is_none();
        Some((self.finish(), valid))
    }

    pub(super) fn build(&mut self, operands: &[Operand]) -> Outcome {
        if operands.len() > MAX_OPERANDS {
            return fail(MAX_OPERANDS as u8, Reason::TooMany);
        }
        if self.behaviour.effects.is(Traits::DUAL) {
            self.pair(operands)
        } else {
            self.instruction(operands, 0)
        }
    }

    /// Encodes the operands from `start` on.
    pub(super) fn instruction(&mut self, operands: &[Operand], start: usize) -> Outcome {
        self.opcode()?;
        let mut positions = self.modifiers(operands, start)?;
        if self.allows(Leniency::UNUSED_LDS_ADDRESS) && self.place_unused_address(positions, operands) {
            positions = 0;
        }
        let has_all = self.allows(Leniency::UNUSED_RESULT)
            && positions.count_ones() as usize == self.signature.slots.len();
        let abridged = !has_all && self.check_count(positions, operands)?;
        self.progress += 1;
        self.implicit_accesses();
        // The size of a flat address depends on the scalar base that comes after it.
        let mut flat_address = None;
        for slot in self.signature.slots.iter() {
            if !has_all && !slot.is_present(self.layout, &self.words) {
                if slot.kind == Type::Mask {
                    self.implied_vcc(slot, None);
                }
                continue;
            } else if abridged && self.is_optional(slot) {
                match slot.kind {
                    Type::Mask => self.implied_vcc(slot, None),
                    Type::ScalarOffset => self.mark_offset_as_number(),
                    _ => {}
                }
                continue;
            }
            let index = positions.trailing_zeros() as u8;
            positions &= positions - 1;
            match slot.kind {
                Type::GlobalAddress | Type::ScratchAddress => {
                    flat_address = Some((slot, index, self.accesses.len()))
                }
                _ => self.operand(slot, index, operands)?,
            }
            self.progress += 1;
        }
        if let Some((slot, index, position)) = flat_address {
            let before = self.accesses.len();
            self.flat_address(slot, index, operands)?;
            let added = self.accesses.len() - before;
            self.accesses[position..].rotate_right(added);
        }
        if self.high_halves != 0 {
            self.write(Field::OpSel, self.read(Field::OpSel) | self.high_halves);
        }
        if self.target.has_new_triple {
            self.fill_unused_sources();
        }
        self.check(operands);
        Ok(())
    }

    fn opcode(&mut self) -> Outcome {
        let entry = self.form.entry();
        let placement = self.layout.placement(Field::Opcode);
        let served = self.layout.serves.iter().find(|(format, _)| *format == entry.format);
        let opcode = u32::from(entry.opcode + served.map_or(0, |&(_, base)| base));
        if opcode >> placement.width != 0 {
            return Err(Fault { operand: None, reason: Reason::OnlySecond });
        }
        placement.bits.write(&mut self.words, opcode);
        Ok(())
    }

    fn is_optional(&self, slot: &Slot) -> bool {
        slot.is(Attributes::OPTIONAL) || self.layout.placement(slot.field).takes.contains(Takes::OPTIONAL)
    }

    /// Checks the number of operands, and tells whether the optional ones are left out. Either all are, or none.
    #[inline]
    fn check_count(&self, positions: Positions, operands: &[Operand]) -> Result<bool, Fault> {
        let present = || self.signature.slots.iter().filter(|slot| slot.is_present(self.layout, &self.words));
        let (given, expected) = (positions.count_ones() as usize, present().count());
        if given == expected {
            return Ok(false);
        }
        let can_abridge = present().all(|slot| match slot.kind {
            Type::Mask => self.is_optional(slot),
            // `offset:` adds to that operand, and does not stand in for it.
            Type::ScalarOffset => !self.given.has(Field::Offset),
            _ => true,
        });
        if can_abridge && given == present().filter(|slot| !self.is_optional(slot)).count() {
            return Ok(true);
        }
        if given == expected + 1 && self.signature.slots.iter().any(|slot| slot.is(Attributes::UNLESS_LDS)) {
            let first = positions.trailing_zeros() as u8;
            let is_vector =
                matches!(operands[usize::from(first)].value, Value::Registers(it) if it.first.is_vector());
            if is_vector && self.read(Field::Lds) != 0 {
                return fail(first, Reason::ResultWithLds);
            }
        }
        let surplus = (0..MAX_OPERANDS as u8).filter(|index| positions >> index & 1 != 0).nth(expected);
        Err(Fault {
            operand: surplus,
            reason: Reason::Count { expected: expected as u8, given: given as u8 },
        })
    }

    fn implicit_accesses(&mut self) {
        let Behaviour { mut reads, writes, effects, .. } = *self.behaviour;
        // Before GFX9, M0 bounds every LDS access. On any GPU it is the base of a GDS access, and of a load into LDS.
        if effects.memory.is_some() {
            let bounded = effects.unit == Unit::Lds && self.target.family() < Family::Gfx9;
            let bounded = bounded && !effects.is(Traits::SHUFFLE) && !self.signature.slots.is_empty();
            if bounded || self.read(Field::Gds) != 0 || self.read(Field::Lds) != 0 {
                reads |= Implicit::M0;
            }
        }
        if (reads | writes).is_empty() {
            return;
        }
        let all = [
            (Implicit::SCC, Register::SCC.tuple(1)),
            (Implicit::VCC, self.target.lane_mask(Register::VCC_LO)),
            (Implicit::EXEC, self.target.lane_mask(Register::EXEC_LO)),
            (Implicit::M0, Register::M0.tuple(1)),
        ];
        for &(implicit, registers) in all.iter().filter(|(implicit, _)| (reads | writes).contains(*implicit))
        {
            let mut role = Role::empty();
            role.set(Role::READ, reads.contains(implicit));
            role.set(Role::WRITE, writes.contains(implicit));
            self.access(registers, role, Field::Implicit);
            if role == Role::READ && implicit.intersects(Implicit::VCC | Implicit::M0) && !self.has_free_m0()
            {
                self.use_implicit_scalar(registers.first, None);
            }
        }
    }

    #[inline]
    pub(super) fn allows(&self, leniency: Leniency) -> bool {
        self.leniency.intersects(leniency)
    }

    #[inline]
    pub(super) fn access(&mut self, registers: Registers, role: Role, field: Field) {
        self.accesses.push(Access::new(registers, role, field));
    }

    #[inline]
    pub(super) fn read(&self, field: Field) -> u32 {
        self.layout.read(&self.words, field)
    }

    #[inline]
    pub(super) fn write(&mut self, field: Field, value: u32) {
        self.layout.placement(field).bits.write(&mut self.words, value);
    }

    pub(super) fn violate(&mut self, operand: Option<u8>, reason: Reason) {
        if !self.allows(Leniency::FEWER_RULES) || reason.is_always_checked() {
            self.violation.get_or_insert(Fault { operand, reason });
        }
    }

    #[inline]
    pub(super) fn finish(mut self) -> Encoded {
        if let Some(literal) = self.literal {
            let at = usize::from(self.size);
            match literal {
                Literal::Known(bits) => self.words[at] = bits,
                Literal::Wide(bits) => {
                    self.words[at..at + 2].copy_from_slice(&[bits as u32, (bits >> 32) as u32])
                }
                Literal::Pending | Literal::WidePending => {}
            }
            self.size += if matches!(literal, Literal::Wide(_) | Literal::WidePending) { 2 } else { 1 };
        }
        let mut words = ArrayVec::from(self.words);
        words.truncate(self.size.into());
        Encoded {
            form: self.form,
            words,
            accesses: self.accesses,
            pending: self.pending,
            rounded: self.rounded,
            apart: self.apart,
        }
    }
}
