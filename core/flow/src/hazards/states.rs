//! The wait states of GFX6 to GFX9, other than those of the matrix instructions.

use gcnls_isa::Family::{Gfx6, Gfx7, Gfx8, Gfx9};
use gcnls_isa::Feature::{Gfx940, Gfx950};
use gcnls_isa::{Access, Field, Register, Space, Traits, Transfer, Unit};

use super::Authority::{Hardware, Llvm, Manual};
use super::Link::{Always, Overlap};
use super::States::{Fixed, UpTo};
use super::shape::{Shape, Uses, reads_scalar, reads_vector, uses_vector, writes_scalar, writes_vector};
use super::{EXEC, Hazard, Pair, VCC};
use crate::op::Op;

const LANES: Traits = Traits::READ_LANE.union(Traits::READ_FIRST_LANE).union(Traits::WRITE_LANE);
const MODE: u32 = 1;
const TRAPSTS: u32 = 3;

fn valu_writes_scalar(shape: Shape) -> bool {
    shape.valu_that(Uses::WRITES_SCALAR)
}

fn valu_writes_exec(shape: Shape) -> bool {
    shape.valu_that(Uses::WRITES_EXEC)
}

pub const HAZARDS: &[Hazard] = &[
    Hazard {
        situation: "`s_setreg` and another access to the same hardware register",
        on: |_| true,
        first: |first| first.is(Traits::SETREG),
        second: |second| second.is(Traits::SETREG | Traits::GETREG | Traits::RETURN_FROM_TRAP),
        link: Always,
        states: UpTo(2, after_setreg),
        authority: Hardware,
    },
    Hazard {
        situation: "`s_setvskip` and a read of the MODE register",
        on: |_| true,
        first: |first| first.is(Traits::SET_VSKIP),
        second: |second| second.is(Traits::GETREG),
        link: Always,
        states: UpTo(2, |pair| 2 * u8::from(hardware_register(pair.second) == Some(MODE))),
        authority: Hardware,
    },
    Hazard {
        situation: "`s_setreg` of the VSKIP bit and a vector instruction",
        on: |_| true,
        first: |first| first.is(Traits::SETREG),
        second: |second| second.valu() || second.transfers(),
        link: Always,
        states: UpTo(2, |pair| 2 * u8::from(writes_vskip(pair.first))),
        authority: Hardware,
    },
    Hazard {
        situation: "a VALU write of an SGPR and a scalar load that reads it",
        on: |target| target.family() == Gfx6,
        first: valu_writes_scalar,
        second: |second| second.on(Unit::Smem),
        link: Overlap(writes_scalar, reads_scalar),
        states: Fixed(4),
        authority: Hardware,
    },
    Hazard {
        situation: "a SALU write of a buffer descriptor and a scalar load through it",
        on: |target| target.family() == Gfx6,
        first: |first| first.salu_that(Uses::WRITES_SCALAR),
        second: |second| second.on(Unit::Smem),
        link: Overlap(writes_scalar, |access| access.reads() && access.count() == 4),
        states: Fixed(4),
        authority: Llvm,
    },
    Hazard {
        situation: "a VALU write of an SGPR and a vector memory instruction that reads it",
        on: |target| target.family() >= Gfx8,
        first: valu_writes_scalar,
        second: |second| second.on(Unit::Vmem),
        link: Overlap(writes_scalar, reads_scalar),
        states: Fixed(5),
        authority: Hardware,
    },
    Hazard {
        situation: "a VALU write of an SGPR and its use as a lane number",
        on: |_| true,
        first: valu_writes_scalar,
        second: |second| second.is(Traits::READ_LANE | Traits::WRITE_LANE),
        link: Overlap(writes_scalar, |access| access.field() == Field::Src1),
        states: Fixed(4),
        authority: Hardware,
    },
    Hazard {
        situation: "a VALU write of VCC and `v_div_fmas`",
        on: |_| true,
        first: valu_writes_scalar,
        second: |second| second.is(Traits::DIV_FMAS),
        link: Overlap(writes_scalar, |access| access.registers().overlaps(VCC)),
        states: Fixed(4),
        authority: Hardware,
    },
    Hazard {
        situation: "a VALU write of VCC or EXEC and a VALU read of `vccz` or `execz`",
        on: |_| true,
        first: valu_writes_scalar,
        second: |second| second.valu_that(Uses::READS_SCALAR),
        link: Overlap(writes_scalar, is_mask_as_source),
        states: UpTo(5, |pair| 5 * u8::from(reads_zero_flag(pair))),
        authority: Hardware,
    },
    Hazard {
        situation: "a VALU write of a VGPR and a DPP read of it",
        on: |target| target.family() >= Gfx8,
        first: Shape::valu,
        second: |second| second.is(Traits::DPP),
        link: Overlap(writes_vector, |access| access.field() == Field::Src0),
        states: Fixed(2),
        authority: Hardware,
    },
    Hazard {
        situation: "a write of a VGPR and a DPP instruction that takes it without a lane shift",
        on: |target| target.family() >= Gfx8,
        first: |first| first.valu() || first.transfers(),
        second: |second| second.is(Traits::DPP),
        link: Overlap(writes_vector, |access| reads_vector(access) || access.is_partial()),
        states: Fixed(2),
        authority: Llvm,
    },
    Hazard {
        situation: "a VALU write of EXEC and a DPP instruction",
        on: |target| target.family() >= Gfx8,
        first: valu_writes_exec,
        second: |second| second.is(Traits::DPP),
        link: Always,
        states: Fixed(5),
        authority: Hardware,
    },
    Hazard {
        situation: "a store of more than 64 bits and a VALU write of its data",
        on: |target| target.family() >= Gfx7,
        first: is_wide_store_candidate,
        second: Shape::valu,
        link: Overlap(|access| access.field() == Field::Data && access.count() > 2, writes_vector),
        states: UpTo(2, after_wide_store),
        authority: Hardware,
    },
    Hazard {
        situation: "a SALU write of M0 and an instruction that takes it without forwarding",
        on: |target| target.family() >= Gfx8,
        first: |first| first.salu_that(Uses::WRITES_M0),
        second: |second| second.transfers() || second.is(Traits::MESSAGE | Traits::MOVREL | Traits::INTERP),
        link: Always,
        states: UpTo(1, |pair| u8::from(takes_m0_early(pair))),
        authority: Hardware,
    },
    Hazard {
        situation: "a SALU write of M0 and a load into LDS",
        on: |target| target.has(Gfx940),
        first: |first| first.salu_that(Uses::WRITES_M0),
        second: |second| second.on(Unit::Vmem),
        link: Always,
        states: UpTo(1, |pair| u8::from(pair.second.is_lds_dma())),
        authority: Manual,
    },
    Hazard {
        situation: "a transcendental instruction and another kind that reads its result",
        on: |target| target.has(Gfx940),
        first: |first| first.is(Traits::TRANS),
        second: |second| second.valu() && !second.is(Traits::TRANS),
        link: Overlap(writes_vector, reads_vector),
        states: Fixed(1),
        authority: Hardware,
    },
    Hazard {
        situation: "a write that shifts its result within a VGPR and a VALU read of it",
        on: |target| target.has(Gfx940),
        first: |first| first.valu() && (first.is(Traits::SDWA) || first.uses.contains(Uses::WRITES_PART)),
        second: Shape::valu,
        link: Overlap(writes_vector, reads_vector),
        states: UpTo(1, |pair| u8::from(shifts_result(pair.first))),
        authority: Hardware,
    },
    Hazard {
        situation: "a write that shifts its result within a VGPR and another write of it",
        on: |target| target.has(Gfx940),
        first: |first| first.valu() && (first.is(Traits::SDWA) || first.uses.contains(Uses::WRITES_PART)),
        second: Shape::valu,
        link: Overlap(writes_vector, uses_vector),
        states: UpTo(1, |pair| u8::from(shifts_result(pair.first))),
        authority: Llvm,
    },
    Hazard {
        situation: "a VALU write of an SGPR and a VALU read of it as a constant",
        on: |target| target.has(Gfx940),
        first: valu_writes_scalar,
        second: |second| second.valu_that(Uses::READS_SCALAR),
        link: Overlap(writes_scalar, |access| reads_scalar(access) && is_source(access)),
        states: Fixed(2),
        authority: Hardware,
    },
    Hazard {
        situation: "a VALU write of an SGPR and a VALU read of it as a mask or a carry",
        on: |target| target.has(Gfx940),
        first: valu_writes_scalar,
        second: |second| second.valu_that(Uses::READS_SCALAR),
        link: Overlap(writes_scalar, |access| reads_scalar(access) && !is_source(access)),
        states: Fixed(2),
        authority: Llvm,
    },
    Hazard {
        situation: "a VALU write of EXEC and a read or write of one lane",
        on: |target| target.has(Gfx940),
        first: valu_writes_exec,
        second: |second| second.is(LANES),
        link: Always,
        states: Fixed(4),
        authority: Hardware,
    },
    Hazard {
        situation: "a VALU write of a VGPR and a read of one of its lanes",
        on: |target| target.has(Gfx940),
        first: Shape::valu,
        second: |second| second.is(Traits::READ_LANE | Traits::READ_FIRST_LANE),
        link: Overlap(writes_vector, reads_vector),
        states: Fixed(1),
        authority: Hardware,
    },
    Hazard {
        situation: "a VALU write of a VGPR and a `v_permlane` that reads it",
        on: |target| target.has(Gfx950),
        first: Shape::valu,
        second: |second| second.is(Traits::PERMLANE),
        link: Overlap(writes_vector, reads_vector),
        states: Fixed(2),
        authority: Hardware,
    },
    Hazard {
        situation: "`v_cmpx` and `v_permlane`",
        on: |target| target.has(Gfx950),
        first: valu_writes_exec,
        second: |second| second.is(Traits::PERMLANE),
        link: Always,
        states: Fixed(4),
        authority: Hardware,
    },
];

fn is_source(access: Access) -> bool {
    matches!(access.field(), Field::Src0 | Field::Src1 | Field::Src2)
}

fn is_mask_as_source(access: Access) -> bool {
    is_source(access) && [VCC, EXEC].iter().any(|mask| mask.overlaps(access.registers()))
}

fn reads_zero_flag(pair: &Pair) -> bool {
    let code = pair.access.and_then(|access| pair.second.field(access.field()));
    [Register::VCCZ, Register::EXECZ].iter().any(|flag| code == Some(flag.index() as u32))
}

fn hardware_register(op: Op) -> Option<u32> {
    op.field(Field::Simm16).map(|bits| bits & 0x3f)
}

fn writes_vskip(op: Op) -> bool {
    const VSKIP: u32 = 28;
    let has_bit = |bits: u32| {
        let (offset, size) = (bits >> 6 & 0x1f, (bits >> 11) + 1);
        (offset..offset + size).contains(&VSKIP)
    };
    hardware_register(op) == Some(MODE) && op.field(Field::Simm16).is_some_and(has_bit)
}

fn after_setreg(&Pair { target, first, second, .. }: &Pair) -> u8 {
    match second.is(Traits::RETURN_FROM_TRAP) {
        true => u8::from(hardware_register(first) == Some(TRAPSTS)),
        false if hardware_register(first) != hardware_register(second) => 0,
        false => 1 + u8::from(second.is(Traits::GETREG) || target.family() >= Gfx8),
    }
}

fn is_wide_store_candidate(shape: Shape) -> bool {
    let writes_memory = |transfer| matches!(transfer, Transfer::Store | Transfer::Atomic);
    let memory = shape.effects.memory.filter(|memory| writes_memory(memory.transfer));
    shape.on(Unit::Vmem) && memory.is_some_and(|memory| memory.space != Space::Image)
}

/// A buffer store that takes its offset from an SGPR reads its data in time.
fn after_wide_store(pair: &Pair) -> u8 {
    match pair.first.operand(Field::Soffset) {
        Some(_) => 0,
        None => 1 + u8::from(pair.target.has(Gfx940)),
    }
}

fn takes_m0_early(&Pair { target, second, .. }: &Pair) -> bool {
    let scalar_movrel = second.is(Traits::MOVREL) && second.effects().unit == Unit::Salu;
    let since_gfx9 = scalar_movrel
        || second.is(Traits::INTERP | Traits::ADDTID)
        || second.is_lds_dma() && !target.has(Gfx940);
    second.is(Traits::MESSAGE) || second.is_gds() || target.family() == Gfx9 && since_gfx9
}

fn shifts_result(op: Op) -> bool {
    const DWORD: u32 = 6;
    const DESTINATION_BITS: u32 = 0b1000;
    match op.field(Field::DstSel) {
        Some(selection) => selection != DWORD,
        None => op.field(Field::OpSel).is_some_and(|bits| bits & DESTINATION_BITS != 0),
    }
}
