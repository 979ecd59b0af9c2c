//! Sets of lane masks, and how an instruction changes which masks belong to them.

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
    traits: Traits,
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
        let source = |field| {
            op.operand(field).map_or_else(|| (0, op.constant(field)), |registers| (whole(registers), None))
        };
        let effects = op.effects();
        let saves = op.is(Traits::SAVE_EXEC);
        let saved = if saves { op.operand(Field::Dst).map_or(0, whole) } else { 0 };
        let (traits, sources) = match effects.unit {
            Unit::Salu if effects.is(Traits::NOT_SECOND) => {
                (effects.traits, [source(Field::Src0), (0, None)])
            }
            Unit::Salu => (
                effects.traits,
                [source(Field::Src0), if saves { (EXEC, None) } else { source(Field::Src1) }],
            ),
            // A vector comparison gives zero in the lanes that are not active.
            _ if effects.is(Traits::COMPARE) => (Traits::AND, [(EXEC, None), (0, None)]),
            _ => (Traits::empty(), [(0, None); 2]),
        };
        MaskRule {
            traits,
            changed: touched | touched >> (width - 1),
            results: written & !saved,
            saved,
            sources,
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
        let is = |traits| self.traits.intersects(traits);
        self.apply(
            set,
            is(Traits::MOVE) && one
                || is(Traits::AND) && (one || other)
                || is(Traits::OR | Traits::XOR) && one && other,
        )
    }

    /// The set after the instruction, for a set that is closed under supersets.
    pub fn supersets(&self, set: Masks) -> Masks {
        let [one, other] = self.sources.map(|(mask, constant)| set & mask != 0 || constant == Some(-1));
        self.apply(
            set,
            self.traits.contains(Traits::MOVE) && one || self.traits.contains(Traits::OR) && (one || other),
        )
    }
}
