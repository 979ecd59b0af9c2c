//! The wait states of GFX6 to GFX9, other than those in `matrix` and `gfx940`.

use gcnls_isa::Family::{Gfx6, Gfx7, Gfx8, Gfx9};
use gcnls_isa::Feature::Gfx940;
use gcnls_isa::{Access, Field, Register, Space, Traits, Unit};

use super::Authority::{Hardware, Llvm};
use super::search::Link::{Always, Overlap};
use super::search::States::{Fixed, UpTo};
use super::search::{Hazard, Pair};
use super::shape::{Shape, Uses, reads_scalar, uses_vector, writes_scalar, writes_vector};
use super::{EXEC, VCC, kinds, writes_memory};
use crate::op::Op;

/// The longest wait that a row here asks for.
pub const LONGEST: u8 = 5;

const MODE: u32 = 1;
const TRAPSTS: u32 = 3;

pub fn valu_writes_scalar(shape: Shape) -> bool {
    shape.valu_that(Uses::WRITES_SCALAR)
}

pub fn valu_writes_exec(shape: Shape) -> bool {
    shape.valu_that(Uses::WRITES_EXEC)
}

fn salu_writes_m0(shape: Shape) -> bool {
    shape.salu_that(Uses::WRITES_M0)
}

pub const HAZARDS: &[Hazard] = &[
    Hazard {
        kind: kinds::SETREG,
        situation: "`s_setreg` and another access to the same hardware register",
        on: |_| true,
        first: |first| first.is(Traits::SETREG),
        second: |second| second.is(Traits::SETREG | Traits::GETREG | Traits::RETURN_FROM_TRAP),
        link: Always,
        states: UpTo(2, after_setreg),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::VSKIP,
        situation: "`s_setvskip` and a read of the MODE register",
        on: |_| true,
        first: |first| first.is(Traits::SET_VSKIP),
        second: |second| second.is(Traits::GETREG),
        link: Always,
        states: UpTo(2, |pair| 2 * u8::from(hardware_register(pair.second) == Some(MODE))),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::VSKIP,
        situation: "`s_setreg` of the VSKIP bit and a vector instruction",
        on: |_| true,
        first: |first| first.is(Traits::SETREG),
        second: |second| second.valu() || second.transfers(),
        link: Always,
        states: UpTo(2, |pair| 2 * u8::from(writes_vskip(pair.first))),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::SGPR_MEMORY,
        situation: "a VALU write of an SGPR and a scalar load that reads it",
        on: |target| target.family() == Gfx6,
        first: valu_writes_scalar,
        second: |second| second.on(Unit::Smem),
        link: Overlap(writes_scalar, reads_scalar),
        states: Fixed(4),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::SGPR_MEMORY,
        situation: "a SALU write of a buffer descriptor and a scalar load through it",
        on: |target| target.family() == Gfx6,
        first: |first| first.salu_that(Uses::WRITES_SCALAR),
        second: |second| second.on(Unit::Smem),
        link: Overlap(writes_scalar, |access| access.reads() && access.count() == 4),
        states: Fixed(4),
        authority: Llvm,
    },
    Hazard {
        kind: kinds::SGPR_MEMORY,
        situation: "a VALU write of an SGPR and a vector memory instruction that reads it",
        on: |target| target.family() >= Gfx8,
        first: valu_writes_scalar,
        second: |second| second.on(Unit::Vmem),
        link: Overlap(writes_scalar, reads_scalar),
        states: Fixed(5),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::SGPR_MEMORY,
        situation: "a VALU write of EXEC and a vector memory instruction",
        on: |target| target.family() >= Gfx8,
        first: valu_writes_exec,
        second: |second| second.on(Unit::Vmem),
        link: Always,
        states: Fixed(5),
        authority: Llvm,
    },
    Hazard {
        kind: kinds::LANE_SELECT,
        situation: "a VALU write of an SGPR and its use as a lane number",
        on: |_| true,
        first: valu_writes_scalar,
        second: |second| second.is(Traits::READ_LANE | Traits::WRITE_LANE),
        link: Overlap(writes_scalar, |access| access.field() == Field::Src1),
        states: Fixed(4),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::DIV_FMAS,
        situation: "a VALU write of VCC and `v_div_fmas`",
        on: |_| true,
        first: valu_writes_scalar,
        second: |second| second.is(Traits::DIV_FMAS),
        link: Overlap(writes_scalar, |access| access.registers().overlaps(VCC)),
        states: Fixed(4),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::ZERO_FLAG,
        situation: "a VALU write of VCC or EXEC and a VALU read of `vccz` or `execz`",
        on: |_| true,
        first: valu_writes_scalar,
        second: |second| second.valu_that(Uses::READS_SCALAR),
        link: Overlap(writes_scalar, is_mask_as_source),
        states: UpTo(5, |pair| 5 * u8::from(reads_zero_flag(pair))),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::DPP,
        situation: "a VALU write of a VGPR and a DPP read of it",
        on: |target| target.family() >= Gfx8,
        first: Shape::valu,
        second: |second| second.is(Traits::DPP),
        link: Overlap(writes_vector, |access| access.field() == Field::Src0),
        states: Fixed(2),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::DPP,
        situation: "a write of a VGPR and a DPP instruction that takes it without a lane shift",
        on: |target| target.family() >= Gfx8,
        first: |first| first.valu() || first.transfers(),
        second: |second| second.is(Traits::DPP),
        link: Overlap(writes_vector, uses_vector),
        states: Fixed(2),
        authority: Llvm,
    },
    Hazard {
        kind: kinds::DPP,
        situation: "a VALU write of EXEC and a DPP instruction",
        on: |target| target.family() >= Gfx8,
        first: valu_writes_exec,
        second: |second| second.is(Traits::DPP),
        link: Always,
        states: Fixed(5),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::STORE_DATA,
        situation: "a store of more than 64 bits and a VALU write of its data",
        on: |target| target.family() >= Gfx7,
        first: is_vector_store,
        second: Shape::valu,
        link: Overlap(|access| access.field() == Field::Data && access.count() > 2, writes_vector),
        states: UpTo(2, after_wide_store),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::M0_MESSAGE,
        situation: "a SALU write of M0 and a message, a trace or a GDS access",
        on: |target| target.family() >= Gfx8,
        first: salu_writes_m0,
        second: |second| second.on(Unit::Lds) || second.on(Unit::Salu),
        link: Always,
        states: UpTo(1, |pair| u8::from(sends_m0(pair.second))),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::M0_LDS,
        situation: "a SALU write of M0 and an instruction that takes an LDS address from it",
        on: |target| target.family() == Gfx9,
        first: salu_writes_m0,
        second: |second| second.transfers() || second.valu(),
        link: Always,
        states: UpTo(1, |pair| u8::from(addresses_lds_by_m0(pair.second))),
        authority: Hardware,
    },
    Hazard {
        kind: kinds::M0_MOVREL,
        situation: "a SALU write of M0 and `s_movrel`",
        on: |target| target.family() == Gfx9,
        first: salu_writes_m0,
        second: |second| second.on(Unit::Salu) && second.is(Traits::MOVREL),
        link: Always,
        states: Fixed(1),
        authority: Hardware,
    },
];

pub fn is_source(access: Access) -> bool {
    matches!(access.field(), Field::Src0 | Field::Src1 | Field::Src2)
}

fn is_mask_as_source(access: Access) -> bool {
    is_source(access) && [VCC, EXEC].iter().any(|mask| mask.overlaps(access.registers()))
}

fn reads_zero_flag(pair: &Pair) -> bool {
    pair.access.is_some_and(|access| {
        [Register::VCCZ, Register::EXECZ].into_iter().any(|flag| is_zero_flag(pair.second, access, flag))
    })
}

/// Whether an access is a source that names `vccz` or `execz`. It counts as one of the mask, so only its bits tell.
pub fn is_zero_flag(op: Op, access: Access, flag: Register) -> bool {
    is_mask_as_source(access) && op.field(access.field()) == Some(flag.index() as u32)
}

pub fn hardware_register(op: Op) -> Option<u32> {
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

fn is_vector_store(shape: Shape) -> bool {
    shape.on(Unit::Vmem) && shape.effects.memory.is_some_and(|memory| writes_memory(memory.transfer))
}

/// A store that takes its offset from an SGPR reads its data one state sooner. By the manuals that is always in time,
/// but gfx950 was measured to corrupt the data. An image store needs none with a descriptor of 256 bits.
fn after_wide_store(&Pair { target, first, .. }: &Pair) -> u8 {
    if first.space() == Some(Space::Image) {
        return u8::from(first.flag(Field::R128));
    }
    1 + u8::from(target.has(Gfx940)) - u8::from(first.operand(Field::Soffset).is_some())
}

fn sends_m0(op: Op) -> bool {
    let m0 = Register::M0.tuple(1);
    let is_trace = op.effects().unit == Unit::Salu
        && op.operand(Field::Implicit) == Some(m0)
        && op.writes().next().is_none();
    op.is(Traits::MESSAGE) || op.is_gds() || is_trace
}

fn addresses_lds_by_m0(op: Op) -> bool {
    let reads_directly = op.field(Field::Src0) == Some(Register::LDS_DIRECT.index() as u32)
        && op.operand(Field::Src0).is_none_or(|source| !source.first.is_vector());
    op.is(Traits::INTERP | Traits::ADDTID) || op.is_lds_dma() || reads_directly
}
