//! Where LLVM 24 gives other bits than LLVM 22. A source chooses these with that version's triple.

use super::Builder;
use crate::{
    Family, Field, Mnemonic, Traits, Type, Unit,
    layout::{Takes, Variant},
    signature::Slot,
};

/// The source code of the constant 0.
const INLINE_ZERO: u32 = 0x80;

/// From GFX11 on these are other names of the `iu` instructions, whose `neg_lo` says which sources are signed.
const SIGNED_DOTS: [&str; 2] = ["v_dot4_i32_i8", "v_dot8_i32_i4"];

impl Builder<'_> {
    pub(super) fn mark_signed_sources(&mut self, written: Mnemonic) {
        if self.target.family() >= Family::Gfx11 && SIGNED_DOTS.contains(&written.name()) {
            self.write(Field::NegLo, 0b011);
        }
    }

    /// Zero bits in an unused source field look like a read of `s0`, which can stall the instruction.
    pub(super) fn fill_unused_sources(&mut self) {
        let is_filled = match self.layout.variant {
            Variant::E64 => self.target.family() >= Family::Gfx10,
            // With DPP, LLVM does so only for `v_cmpx`.
            Variant::E64Dpp => {
                self.behaviour.effects.is(Traits::COMPARE) && self.signature.slot(Field::Sdst).is_none()
            }
            _ => false,
        };
        if !is_filled {
            return;
        }
        // A lane mask and a sparse matrix's index take the place of the third source.
        let users = [&[Field::Src0][..], &[Field::Src1], &[Field::Src2, Field::Mask, Field::Index]];
        // So it is with the half of a scaled WMMA that loads the scales.
        if self.signature.slot(Field::Scale0).is_some() {
            self.write(Field::Unused, INLINE_ZERO);
        }
        for fields in users {
            let is_used = fields.iter().any(|&field| self.signature.slot(field).is_some());
            if !is_used && self.layout.fields.has(fields[0]) {
                self.write(fields[0], INLINE_ZERO);
            }
        }
    }

    /// The 16-bit source of `v_s_exp_f16` and its kin is never an inline constant.
    pub(super) fn needs_literal(&self, slot: &Slot, takes: Takes) -> bool {
        let is_pseudo_scalar = self.behaviour.effects.unit == Unit::Valu && !takes.contains(Takes::VGPR);
        self.target.has_new_triple
            && slot.kind == Type::F16
            && is_pseudo_scalar
            && takes.contains(Takes::INLINE)
    }
}
