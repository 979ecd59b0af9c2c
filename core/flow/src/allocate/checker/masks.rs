//! Sets of lane masks, and how an instruction changes which masks belong to them.

use gcnls_isa::semantics::{Input, Logic};
use gcnls_isa::{Field, Register, Traits, Unit};

use crate::op::Op;

/// A set of lane masks, each by the index of its first register.
pub type Masks = u128;
pub const EXEC: Masks = 1 << Register::EXEC_LO.index();
/// In place of a set of masks: every lane, whatever any register holds.
pub const EVERY_LANE: Masks = !0;

/// The mask that starts at a register, if one can.
pub fn mask_bit(register: usize) -> Masks {
    (1 as Masks).checked_shl(register as u32).unwrap_or(0)
}

/// What an instruction does to masks.
pub struct MaskRule {
    logic: Option<Logic>,
    /// The masks that it changes in any way; the one that gets its result; and the one that gets the old EXEC.
    changed: Masks,
    results: Masks,
    saved: Masks,
    /// Each source as a mask, or else as a constant.
    sources: [(Masks, Option<i64>); 2],
}

impl MaskRule {
    pub fn new(op: Op, width: u8) -> MaskRule {
        let whole = |registers: gcnls_isa::Registers| {
            if registers.count == width { mask_bit(registers.first.index()) } else { 0 }
        };
        let touched =
            op.writes().flat_map(|written| written.indexes()).fold(0, |all, index| all | mask_bit(index));
        let written = op
            .accesses()
            .filter(|access| access.writes() && !access.is_partial())
            .fold(0, |all, access| all | whole(access.registers()));
        let source = |input| match input {
            Input::Operand(field) => op
                .operand(field)
                .map_or_else(|| (0, op.constant(field)), |registers| (whole(registers), None)),
            Input::Exec => (EXEC, None),
            Input::Inverted(_) | Input::Other => (0, None),
        };
        let saves = op.form().logic() == Some(Logic::Copy(Input::Exec));
        let saved = if saves { op.operand(Field::Dst).map_or(0, whole) } else { 0 };
        let logic = match op.effects().unit {
            Unit::Salu if saves => op.form().exec_logic(),
            Unit::Salu => op.form().logic(),
            // A vector comparison gives zero in the lanes that are not active.
            _ => op.is(Traits::COMPARE).then_some(Logic::And(Input::Exec, Input::Other)),
        };
        let sources = match logic {
            Some(Logic::And(one, other) | Logic::Or(one, other) | Logic::Xor(one, other)) => [one, other],
            Some(Logic::Copy(one)) => [one, Input::Other],
            None => [Input::Other; 2],
        };
        MaskRule {
            logic,
            changed: touched | touched >> (width - 1),
            results: written & !saved,
            saved,
            sources: sources.map(source),
        }
    }

    /// The same for an instruction that may not run, of whose result nothing is known.
    pub fn unsure(self) -> MaskRule {
        MaskRule { results: 0, ..self }
    }

    fn apply(&self, set: Masks, has_result: bool) -> Masks {
        set & !self.changed
            | if has_result { self.results } else { 0 }
            | if set & EXEC != 0 { self.saved } else { 0 }
    }

    /// The set after the instruction, for a set that is closed under subsets and unions.
    pub fn subsets(&self, set: Masks) -> Masks {
        let [one, other] = self.sources.map(|(mask, constant)| set & mask != 0 || constant == Some(0));
        let is_member = match self.logic {
            Some(Logic::Copy(_) | Logic::And(..)) => one || other,
            Some(Logic::Or(..) | Logic::Xor(..)) => one && other,
            None => false,
        };
        self.apply(set, is_member)
    }

    /// The set after the instruction, for a set that is closed under supersets.
    pub fn supersets(&self, set: Masks) -> Masks {
        let [one, other] = self.sources.map(|(mask, constant)| set & mask != 0 || constant == Some(-1));
        self.apply(set, matches!(self.logic, Some(Logic::Copy(_) | Logic::Or(..))) && (one || other))
    }
}
