//! The wait states between VALU instructions that gfx940 and later CDNA add, as they forward fewer results.

use gcnls_isa::Feature::{Gfx940, Gfx950};
use gcnls_isa::{BitRange, Field, Traits};

use super::Authority::{Hardware, Llvm};
use super::kinds;
use super::search::Link::{Always, Overlap};
use super::search::States::{Fixed, UpTo};
use super::search::{Hazard, Pair};
use super::shape::{
    Shape, Uses, is_tied, reads_scalar, reads_vector, uses_vector, writes_scalar, writes_vector,
};
use super::states::{is_source, valu_writes_exec, valu_writes_scalar};
use crate::op::Op;

const LANES: Traits = Traits::READ_LANE.union(Traits::READ_FIRST_LANE).union(Traits::WRITE_LANE);
const CONVERSIONS: Traits = Traits::NARROWS.union(Traits::FP4_RESULT);

pub const HAZARDS: &[Hazard] = &[
    Hazard {
        kind: kinds::TRANS_USE,
        situation: "a transcendental instruction and another kind that reads its result",
        on: |target| target.has(Gfx940),
        first: |first| first.is(Traits::TRANS),
        second: |second| second.valu() && !second.is(Traits::TRANS),
        link: Overlap(writes_vector, reads_vector),
        states: Fixed(1),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::TRANS_USE,
        situation: "a transcendental instruction and a write that may keep part of its result",
        on: |target| target.has(Gfx940),
        first: |first| first.is(Traits::TRANS),
        second: |second| second.valu() && !second.is(Traits::TRANS),
        link: Overlap(writes_vector, writes_vector),
        states: UpTo(1, |pair| u8::from(pair.access.is_some_and(|access| is_tied(pair.second, access)))),
        authority: Llvm,
    },
    Hazard {
        kind: kinds::PARTIAL_WRITE,
        situation: "a write that shifts its result within a VGPR and a VALU instruction that reads or preserves it",
        on: |target| target.has(Gfx940),
        first: may_shift_result,
        second: Shape::valu,
        link: Overlap(writes_vector, uses_vector),
        states: UpTo(1, |pair| u8::from(shifts_result(pair.first) && needs_old_bits(pair))),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::PARTIAL_WRITE,
        situation: "two conversions into parts of one VGPR",
        on: |target| target.has(Gfx940),
        first: |first| first.is(CONVERSIONS),
        second: |second| second.is(CONVERSIONS),
        link: Overlap(writes_vector, writes_vector),
        states: Fixed(1),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::PARTIAL_WRITE,
        situation: "a write that shifts its result within a VGPR and another write of it",
        on: |target| target.has(Gfx940),
        first: may_shift_result,
        second: Shape::valu,
        link: Overlap(writes_vector, writes_vector),
        states: UpTo(1, |pair| u8::from(shifts_result(pair.first))),
        authority: Llvm,
    },
    // LLVM keeps `op_sel_hi` of the first source in the bit that otherwise selects the half of the result.
    Hazard {
        kind: kinds::PARTIAL_WRITE,
        situation: "a mixed-precision instruction or a dot product and a VALU use of its result",
        on: |target| target.has(Gfx940),
        first: |first| first.plain_valu() && first.is(Traits::MIXED_FORMATS | Traits::DOT),
        second: Shape::valu,
        link: Overlap(writes_vector, uses_vector),
        states: UpTo(1, |pair| u8::from(pair.first.modifiers().is_set(Field::OpSelHi, Field::Src0))),
        authority: Llvm,
    },
    Hazard {
        kind: kinds::SGPR_VALU,
        situation: "a VALU write of an SGPR and a VALU read of it as a constant",
        on: |target| target.has(Gfx940),
        first: valu_writes_scalar,
        second: |second| second.valu_that(Uses::READS_SCALAR),
        link: Overlap(writes_scalar, |access| reads_scalar(access) && is_source(access)),
        states: Fixed(2),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::SGPR_VALU,
        situation: "a VALU write of an SGPR and a VALU read of it as a mask or a carry",
        on: |target| target.has(Gfx940),
        first: valu_writes_scalar,
        second: |second| second.valu_that(Uses::READS_SCALAR),
        link: Overlap(writes_scalar, |access| reads_scalar(access) && !is_source(access)),
        states: Fixed(2),
        authority: Llvm,
    },
    Hazard {
        kind: kinds::LANE_ACCESS,
        situation: "a VALU write of EXEC and a read or write of one lane",
        on: |target| target.has(Gfx940),
        first: valu_writes_exec,
        second: |second| second.is(LANES),
        link: Always,
        states: Fixed(4),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::LANE_ACCESS,
        situation: "a VALU write of a VGPR and a read of one of its lanes",
        on: |target| target.has(Gfx940),
        first: Shape::valu,
        second: |second| second.is(Traits::READ_LANE | Traits::READ_FIRST_LANE),
        link: Overlap(writes_vector, reads_vector),
        states: Fixed(1),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::PERMLANE,
        situation: "a VALU write of a VGPR and a `v_permlane` that reads it",
        on: |target| target.has(Gfx950),
        first: Shape::valu,
        second: |second| second.is(Traits::PERMLANE),
        link: Overlap(writes_vector, reads_vector),
        states: Fixed(2),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::PERMLANE,
        situation: "`v_cmpx` and `v_permlane`",
        on: |target| target.has(Gfx950),
        first: valu_writes_exec,
        second: |second| second.is(Traits::PERMLANE),
        link: Always,
        states: Fixed(4),
        authority: Hardware,
    },
];

fn may_shift_result(shape: Shape) -> bool {
    shape.valu() && (shape.is(Traits::SDWA) || shape.uses.contains(Uses::WRITES_PART))
}

/// A conversion to 4-bit floats counts whichever byte it writes.
fn shifts_result(op: Op) -> bool {
    let modifiers = op.modifiers();
    if op.is(Traits::SDWA) {
        return modifiers.bits(Field::Dst) != BitRange::WHOLE;
    }
    // A conversion to 8-bit floats picks its byte with the bit of the third source as well.
    op.is(Traits::FP4_RESULT)
        || modifiers.is_set(Field::OpSel, Field::Dst)
        || op.is(Traits::NARROWS) && modifiers.is_set(Field::OpSel, Field::Src2)
}

/// A write of part of a register reads the rest, unless the parts are lanes.
fn needs_old_bits(&Pair { second, access, .. }: &Pair) -> bool {
    access.is_some_and(|access| {
        access.reads() || access.is_partial() && !second.is(Traits::DPP | Traits::WRITE_LANE)
    })
}
