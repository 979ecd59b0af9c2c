//! The wait states of the CDNA matrix and dot-product instructions.

use gcnls_isa::Feature::{Gfx90a, Gfx940, Gfx950, Mfma};
use gcnls_isa::{Access, Bank, Field, Target, Traits};

use super::Authority::{Hardware, Llvm, Proposed};
use super::search::Link::{Always, Overlap};
use super::search::States::{Fixed, UpTo};
use super::search::{Hazard, Pair};
use super::shape::{Shape, Uses, reads_vector, uses_vector, writes_vector};
use super::{kinds, wait_states};
use crate::op::Op;

/// The wait after a 16-pass instruction on gfx950.
pub const LONGEST: u8 = 20;

fn gfx908(target: &Target) -> bool {
    target.has(Mfma) && !target.has(Gfx90a)
}

fn mfma(shape: Shape) -> bool {
    shape.is(Traits::MFMA)
}

fn reads_vgpr(access: Access) -> bool {
    access.reads() && access.first().bank() == Bank::Vgpr
}

pub const HAZARDS: &[Hazard] = &[
    Hazard {
        kind: kinds::MFMA_INPUT,
        situation: "a VALU write of EXEC and a matrix instruction",
        on: |target| target.has(Mfma),
        first: |first| first.valu_that(Uses::WRITES_EXEC),
        second: |second| mfma(second) || second.valu_that(Uses::WRITES_AGPR),
        link: Always,
        states: UpTo(4, |pair| 4 * u8::from(gfx908(pair.target) || pair.second.is(Traits::MFMA))),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::MFMA_INPUT,
        situation: "a VALU write of a VGPR and a read of it by the matrix unit",
        on: gfx908,
        first: Shape::plain_valu,
        second: |second| second.valu_that(Uses::WRITES_AGPR),
        link: Overlap(writes_vector, reads_vgpr),
        states: Fixed(2),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::MFMA_INPUT,
        situation: "`v_accvgpr_write` and a read of that AGPR",
        on: gfx908,
        first: |first| first.plain_valu() && first.uses.contains(Uses::WRITES_AGPR),
        second: |second| second.valu_that(Uses::READS_AGPR),
        link: Overlap(writes_vector, reads_vector),
        states: UpTo(3, |pair| if is_accumulator(pair) { 1 } else { 3 }),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::MFMA_RESULT,
        situation: "`v_accvgpr_read` and a memory instruction that reads its result",
        on: gfx908,
        first: |first| first.plain_valu() && first.uses.contains(Uses::READS_AGPR),
        second: Shape::transfers,
        link: Overlap(writes_vector, reads_vector),
        states: Fixed(2),
        authority: Llvm,
    },
    Hazard {
        kind: kinds::MFMA_INPUT,
        situation: "a VALU write of a VGPR and a memory instruction that reads it, with an AGPR move in between",
        on: gfx908,
        first: Shape::plain_valu,
        second: Shape::transfers,
        link: Overlap(writes_vector, reads_vgpr),
        states: UpTo(2, |pair| 2 * u8::from(is_parted_by(pair, Traits::ACC_MOVE))),
        authority: Llvm,
    },
    Hazard {
        kind: kinds::MFMA_OVERWRITE,
        situation: "two `v_accvgpr_write` of one AGPR",
        on: gfx908,
        first: |first| first.plain_valu() && first.uses.contains(Uses::WRITES_AGPR),
        second: |second| second.plain_valu() && second.uses.contains(Uses::WRITES_AGPR),
        link: Overlap(writes_vector, writes_vector),
        states: Fixed(3),
        authority: Llvm,
    },
    Hazard {
        kind: kinds::MFMA_INPUT,
        situation: "a VALU write of a register and a matrix instruction that reads it",
        on: |target| target.has(Gfx90a),
        first: |first| first.plain_valu() && !first.is(Traits::DOT),
        second: mfma,
        link: Overlap(writes_vector, reads_vector),
        states: Fixed(2),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::DOT_RESULT,
        situation: "a dot product and a use of its result other than to accumulate further",
        on: |target| target.has(Gfx90a),
        first: |first| first.is(Traits::DOT),
        second: |second| second.valu() || second.transfers(),
        link: Overlap(writes_vector, uses_vector),
        states: UpTo(3, after_dot),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::MFMA_CHAIN,
        situation: "a matrix instruction and another that reads its result",
        on: |target| target.has(Mfma),
        first: mfma,
        second: mfma,
        link: Overlap(writes_vector, reads_vector),
        states: UpTo(
            LONGEST,
            |pair| if is_accumulator(pair) { to_accumulator(pair) } else { to_factor(pair) },
        ),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::MFMA_CHAIN,
        situation: "two different matrix instructions that share an accumulator",
        on: |target| target.has(Mfma),
        first: mfma,
        second: mfma,
        link: Overlap(writes_vector, reads_vector),
        states: UpTo(LONGEST, to_other_opcode),
        authority: Proposed,
    },
    Hazard {
        kind: kinds::MFMA_RESULT,
        situation: "a matrix instruction and a use of its result",
        on: |target| target.has(Mfma),
        first: mfma,
        second: |second| second.plain_valu() || second.transfers(),
        link: Overlap(writes_vector, uses_vector),
        states: UpTo(LONGEST, to_other_unit),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::MFMA_OVERWRITE,
        situation: "a matrix instruction and a write of the accumulator that it still reads",
        on: |target| target.has(Mfma),
        first: |first| mfma(first) && !first.is(Traits::DGEMM | Traits::SPARSE),
        second: Shape::plain_valu,
        link: Overlap(|access| access.field() == Field::Src2, writes_vector),
        states: UpTo(15, to_overwrite),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::MFMA_OVERWRITE,
        situation: "a matrix instruction and a load into the accumulator that it still reads",
        on: |target| target.has(Gfx90a),
        first: |first| mfma(first) && !first.is(Traits::DGEMM | Traits::SPARSE),
        second: Shape::transfers,
        link: Overlap(|access| access.field() == Field::Src2, writes_vector),
        states: UpTo(15, to_overwrite),
        authority: Llvm,
    },
    // LLVM times these two by the longest matrix instruction that it passes on its way back, whatever that one uses.
    Hazard {
        kind: kinds::MFMA_RESULT,
        situation: "a matrix instruction and a use of its result, with a longer one in between",
        on: gfx908,
        first: mfma,
        second: |second| second.is(Traits::ACC_MOVE),
        link: Overlap(writes_vector, uses_vector),
        states: UpTo(18, |pair| match most_passes_between(pair) {
            0 => 0,
            passes if pair.access.is_some_and(Access::reads) => passes + 2,
            passes => passes - 1,
        }),
        authority: Llvm,
    },
    Hazard {
        kind: kinds::MFMA_OVERWRITE,
        situation: "a matrix instruction and a write of its accumulator, with a longer one in between",
        on: gfx908,
        first: mfma,
        second: |second| second.is(Traits::ACC_MOVE),
        link: Overlap(|access| access.field() == Field::Src2, writes_vector),
        states: UpTo(13, |pair| most_passes_between(pair).saturating_sub(3)),
        authority: Llvm,
    },
    // Hardware waits here by itself, but wrongly takes the matrix instruction to be wait enough.
    Hazard {
        kind: kinds::DGEMM_MEMORY,
        situation: "a VALU write of a register and a memory instruction that reads it, with a 64-bit MFMA in between",
        on: |target| target.has(Gfx90a) && !target.has(Gfx940),
        first: Shape::valu,
        second: Shape::transfers,
        link: Overlap(writes_vector, reads_vector),
        states: UpTo(2, |pair| 2 * u8::from(is_parted_by(pair, Traits::DGEMM))),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::MFMA_RESULT,
        situation: "a 64-bit matrix instruction and a 64-bit fused multiply-add",
        on: |target| target.has(Gfx90a),
        first: |first| first.is(Traits::DGEMM),
        second: |second| second.is(Traits::FMA64),
        link: Always,
        states: Fixed(2),
        authority: Llvm,
    },
];

/// Whether one instruction lies between the two, and it has these traits.
fn is_parted_by(&Pair { first, second, .. }: &Pair, traits: Traits) -> bool {
    first.id.0 + 2 == second.id.0 && second.previous().is_some_and(|between| between.is(traits))
}

/// The passes of the longest matrix instruction between the two, or 0 if none is longer than the first.
fn most_passes_between(&Pair { flow, first, second, present, .. }: &Pair) -> u8 {
    let mut found = 0;
    flow.graph.walk(flow.graph.block_of(first.id), first.id, (0, 0), |id, (states, most)| {
        if id == second.id && *states == present {
            found = found.max(*most);
        }
        *most = flow.op(id).passes().max(*most);
        *states += wait_states(flow.family(), flow.op(id));
        *states <= present
    });
    if found > first.passes() { found } else { 0 }
}

/// Whether the second instruction takes the register as matrix C. A sparse one accumulates in its destination.
fn is_accumulator(&Pair { second, access, .. }: &Pair) -> bool {
    let field = if second.is(Traits::SPARSE) { Field::Dst } else { Field::Src2 };
    second.is(Traits::MFMA) && access.is_some_and(|access| access.field() == field)
}

/// How long a result takes to reach the register file.
fn to_register(target: &Target, first: Op) -> u8 {
    match first.passes() {
        4 if first.is(Traits::DGEMM) => 6,
        _ if first.is(Traits::DGEMM) => 11 + 8 * u8::from(target.has(Gfx950)),
        passes if gfx908(target) || !first.effects().is_xdl(target) => passes + 2,
        passes => passes + 3 + u8::from(target.has(Gfx950) && passes > 2),
    }
}

fn to_factor(pair: &Pair) -> u8 {
    if gfx908(pair.target) { 4 } else { to_register(pair.target, pair.first) }
}

/// Whether the second instruction accumulates into just what the first one wrote.
fn is_chained(pair: &Pair) -> bool {
    is_accumulator(pair) && pair.first.operand(Field::Dst) == pair.access.map(Access::registers)
}

/// The manuals promise forwarding only between instructions of equal passes, and give no figure for others. The
/// proposal is to treat every change of opcode as a partial overlap, and its example is from gfx950.
fn to_other_opcode(pair: &Pair) -> u8 {
    let &Pair { target, first, second, .. } = pair;
    let differs = first.passes() != second.passes()
        || target.has(Gfx950) && first.form().name() != second.form().name();
    if is_chained(pair) && differs { to_overlapping_accumulator(pair) } else { 0 }
}

fn to_accumulator(pair: &Pair) -> u8 {
    match pair.first.passes() {
        _ if !is_chained(pair) => to_overlapping_accumulator(pair),
        4 if pair.first.is(Traits::DGEMM) && pair.first.form() == pair.second.form() => 4,
        2 if pair.target.has(Gfx940) => 2,
        _ => 0,
    }
}

fn to_overlapping_accumulator(&Pair { target, first, second, .. }: &Pair) -> u8 {
    let passes = first.passes();
    let is_double = |op: Op| op.is(Traits::DGEMM);
    match (first.effects().is_xdl(target), second.effects().is_xdl(target)) {
        _ if gfx908(target) => 2,
        (false, true) if is_double(first) || target.has(Gfx950) => 0,
        (false, true) => passes,
        (false, false) if !is_double(first) || passes == 4 => passes,
        (false, false) => 9 + 8 * u8::from(target.has(Gfx950)),
        (true, _) if !target.has(Gfx940) => passes + u8::from(is_double(second)),
        (true, is_xdl) => passes + 1 + u8::from(target.has(Gfx950) && (is_xdl || passes > 2)),
    }
}

fn to_other_unit(&Pair { target, first, second, access, .. }: &Pair) -> u8 {
    let reads = access.is_some_and(Access::reads);
    match first.passes() {
        passes if gfx908(target) && !reads => passes.saturating_sub(1),
        4 if first.is(Traits::DGEMM) && reads && second.space().is_some() => 9,
        _ if first.is(Traits::DGEMM) && reads && second.space().is_some() => 18,
        8.. if first.is(Traits::DGEMM) && second.space().is_some() => 11,
        _ => to_register(target, first),
    }
}

fn to_overwrite(&Pair { target, first, .. }: &Pair) -> u8 {
    match first.effects().is_xdl(target) {
        true => first.passes().saturating_sub(if gfx908(target) { 3 } else { 1 }),
        false => 0,
    }
}

fn after_dot(&Pair { first, second, access, .. }: &Pair) -> u8 {
    let accumulates = access.is_some_and(|access| matches!(access.field(), Field::Dst | Field::Src2));
    if accumulates && first.form().name() == second.form().name() { 0 } else { 3 }
}
