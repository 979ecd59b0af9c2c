//! The parts of the 16-bit operands, and the names of their values.

use std::ops::RangeInclusive;

use super::{Name, Names, Part};
use crate::{Family::*, Feature, processor::since};

/// The third part holds the size less one.
pub const HWREG: [Part; 3] = [Part::new("id", 0, 6), Part::new("offset", 6, 5), Part::new("size", 11, 5)];

pub const HARDWARE_REGISTERS: Names = Names(&[
    Name::new("HW_REG_WAVE_MODE", 1, since(Gfx12)),
    Name::new("HW_REG_MODE", 1, since(Gfx6)),
    Name::new("HW_REG_WAVE_STATUS", 2, since(Gfx12)),
    Name::new("HW_REG_STATUS", 2, since(Gfx6)),
    Name::new("HW_REG_TRAPSTS", 3, Gfx6..=Gfx11),
    Name::new("HW_REG_HW_ID", 4, Gfx6..=Gfx9),
    Name::new("HW_REG_WAVE_STATE_PRIV", 4, since(Gfx12)),
    Name::new("HW_REG_STATE_PRIV", 4, since(Gfx12)),
    Name::new("HW_REG_WAVE_GPR_ALLOC", 5, since(Gfx12)),
    Name::new("HW_REG_GPR_ALLOC", 5, since(Gfx6)),
    Name::new("HW_REG_WAVE_LDS_ALLOC", 6, since(Gfx12)),
    Name::new("HW_REG_LDS_ALLOC", 6, since(Gfx6)),
    Name::new("HW_REG_IB_STS", 7, since(Gfx6)),
    Name::new("HW_REG_PERF_SNAPSHOT_DATA", 10, since(Gfx12)),
    Name::new("HW_REG_PERF_SNAPSHOT_PC_LO", 11, since(Gfx12)),
    Name::new("HW_REG_PERF_SNAPSHOT_PC_HI", 12, since(Gfx12)),
    Name::new("HW_REG_SH_MEM_BASES", 15, Gfx9..=Gfx11),
    Name::new("HW_REG_PERF_SNAPSHOT_DATA1", 15, since(Gfx12)),
    Name::new("HW_REG_PERF_SNAPSHOT_DATA2", 16, since(Gfx12)),
    Name::new("HW_REG_TBA_LO", 16, Gfx9..=Gfx10),
    Name::new("HW_REG_TBA_HI", 17, Gfx9..=Gfx10),
    Name::new("HW_REG_TMA_LO", 18, Gfx9..=Gfx10),
    Name::new("HW_REG_TMA_HI", 19, Gfx9..=Gfx10),
    Name::new("HW_REG_WAVE_EXCP_FLAG_PRIV", 17, since(Gfx12)),
    Name::new("HW_REG_EXCP_FLAG_PRIV", 17, since(Gfx12)),
    Name::new("HW_REG_WAVE_EXCP_FLAG_USER", 18, since(Gfx12)),
    Name::new("HW_REG_EXCP_FLAG_USER", 18, since(Gfx12)),
    Name::new("HW_REG_WAVE_TRAP_CTRL", 19, since(Gfx12)),
    Name::new("HW_REG_TRAP_CTRL", 19, since(Gfx12)),
    Name::new("HW_REG_PERF_SNAPSHOT_PC_LO", 18, Gfx11..=Gfx11),
    Name::new("HW_REG_PERF_SNAPSHOT_PC_HI", 19, Gfx11..=Gfx11),
    Name::new("HW_REG_FLAT_SCR_LO", 20, Gfx10..=Gfx11),
    Name::new("HW_REG_FLAT_SCR_HI", 21, Gfx10..=Gfx11),
    Name::new("HW_REG_WAVE_SCRATCH_BASE_LO", 20, since(Gfx12)),
    Name::new("HW_REG_SCRATCH_BASE_LO", 20, since(Gfx12)),
    Name::new("HW_REG_WAVE_SCRATCH_BASE_HI", 21, since(Gfx12)),
    Name::new("HW_REG_SCRATCH_BASE_HI", 21, since(Gfx12)),
    Name::new("HW_REG_XCC_ID", 20, Gfx9..=Gfx9).only(Feature::Gfx940, true),
    Name::new("HW_REG_SQ_PERF_SNAPSHOT_DATA", 21, Gfx9..=Gfx9).only(Feature::Gfx940, true),
    Name::new("HW_REG_SQ_PERF_SNAPSHOT_DATA1", 22, Gfx9..=Gfx9).only(Feature::Gfx940, true),
    Name::new("HW_REG_SQ_PERF_SNAPSHOT_PC_LO", 23, Gfx9..=Gfx9).only(Feature::Gfx940, true),
    Name::new("HW_REG_SQ_PERF_SNAPSHOT_PC_HI", 24, Gfx9..=Gfx9).only(Feature::Gfx940, true),
    Name::new("HW_REG_XNACK_MASK", 22, Gfx10..=Gfx10).only(Feature::Gfx1030, false),
    Name::new("HW_REG_WAVE_HW_ID1", 23, since(Gfx12)),
    Name::new("HW_REG_HW_ID1", 23, since(Gfx10)),
    Name::new("HW_REG_HW_ID", 23, Gfx10..=Gfx10),
    Name::new("HW_REG_WAVE_HW_ID2", 24, since(Gfx12)),
    Name::new("HW_REG_HW_ID2", 24, since(Gfx10)),
    Name::new("HW_REG_POPS_PACKER", 25, Gfx10..=Gfx10),
    Name::new("HW_REG_WAVE_SCHED_MODE", 26, since(Gfx12)),
    Name::new("HW_REG_PERF_SNAPSHOT_DATA", 27, Gfx11..=Gfx11),
    Name::new("HW_REG_IB_STS2", 28, since(Gfx1250)),
    Name::new("HW_REG_SHADER_CYCLES", 29, Gfx10..=Gfx11).only(Feature::Gfx1030, true),
    Name::new("HW_REG_SHADER_CYCLES_LO", 29, since(Gfx12)),
    Name::new("HW_REG_SHADER_CYCLES_HI", 30, since(Gfx12)),
    Name::new("HW_REG_WAVE_DVGPR_ALLOC_LO", 31, since(Gfx12)),
    Name::new("HW_REG_DVGPR_ALLOC_LO", 31, since(Gfx12)),
    Name::new("HW_REG_WAVE_DVGPR_ALLOC_HI", 32, since(Gfx12)),
    Name::new("HW_REG_DVGPR_ALLOC_HI", 32, since(Gfx12)),
    Name::new("HW_REG_XNACK_STATE_PRIV", 33, since(Gfx1250)),
    Name::new("HW_REG_XNACK_MASK", 34, since(Gfx1250)),
]);

/// From GFX11 on, the message takes the whole low byte.
pub const SENDMSG: [Part; 3] =
    [Part::new("message", 0, 4), Part::new("operation", 4, 3), Part::new("stream", 8, 2)];

pub const MESSAGES: Names = Names(&[
    Name::new("MSG_INTERRUPT", 1, since(Gfx6)),
    Name::new("MSG_GS", 2, Gfx6..=Gfx10),
    Name::new("MSG_HS_TESSFACTOR", 2, since(Gfx11)),
    Name::new("MSG_GS_DONE", 3, Gfx6..=Gfx10),
    Name::new("MSG_DEALLOC_VGPRS", 3, since(Gfx11)),
    Name::new("MSG_SAVEWAVE", 4, Gfx8..=Gfx10),
    Name::new("MSG_STALL_WAVE_GEN", 5, Gfx9..=Gfx11),
    Name::new("MSG_HALT_WAVES", 6, Gfx9..=Gfx11),
    Name::new("MSG_ORDERED_PS_DONE", 7, Gfx9..=Gfx10),
    Name::new("MSG_EARLY_PRIM_DEALLOC", 8, Gfx9..=Gfx10),
    Name::new("MSG_GS_ALLOC_REQ", 9, since(Gfx9)),
    Name::new("MSG_GET_DOORBELL", 10, Gfx9..=Gfx10),
    Name::new("MSG_SAVEWAVE_HAS_TDM", 10, since(Gfx1250)),
    Name::new("MSG_GET_DDID", 11, Gfx10..=Gfx10),
    Name::new("MSG_SYSMSG", 15, since(Gfx6)),
    Name::new("MSG_RTN_GET_DOORBELL", 128, since(Gfx11)),
    Name::new("MSG_RTN_GET_DDID", 129, since(Gfx11)),
    Name::new("MSG_RTN_GET_TMA", 130, since(Gfx11)),
    Name::new("MSG_RTN_GET_REALTIME", 131, since(Gfx11)),
    Name::new("MSG_RTN_SAVE_WAVE", 132, since(Gfx11)),
    Name::new("MSG_RTN_GET_TBA", 133, since(Gfx11)),
    Name::new("MSG_RTN_GET_TBA_TO_PC", 134, since(Gfx11)),
    Name::new("MSG_RTN_GET_SE_AID_ID", 135, since(Gfx12)),
    Name::new("MSG_RTN_GET_CLUSTER_BARRIER_STATE", 136, since(Gfx1250)),
]);

pub const GEOMETRY_OPERATIONS: Names = Names(&[
    Name::new("GS_OP_NOP", 0, since(Gfx6)),
    Name::new("GS_OP_CUT", 1, since(Gfx6)),
    Name::new("GS_OP_EMIT", 2, since(Gfx6)),
    Name::new("GS_OP_EMIT_CUT", 3, since(Gfx6)),
]);

pub const SYSTEM_OPERATIONS: Names = Names(&[
    Name::new("SYSMSG_OP_ECC_ERR_INTERRUPT", 1, since(Gfx6)),
    Name::new("SYSMSG_OP_REG_RD", 2, since(Gfx6)),
    Name::new("SYSMSG_OP_HOST_TRAP_ACK", 3, Gfx6..=Gfx8),
    Name::new("SYSMSG_OP_TTRACE_PC", 4, since(Gfx6)),
]);

/// GFX10.1 lacks the first.
pub(super) const DEPENDENCY_COUNTERS: [Part; 7] = [
    Part::new("depctr_hold_cnt", 7, 1),
    Part::new("depctr_sa_sdst", 0, 1),
    Part::new("depctr_va_vdst", 12, 4),
    Part::new("depctr_va_sdst", 9, 3),
    Part::new("depctr_va_ssrc", 8, 1),
    Part::new("depctr_va_vcc", 1, 1),
    Part::new("depctr_vm_vsrc", 2, 3),
];

const DEPENDENCIES: &[&str] = &[
    "NO_DEP",
    "VALU_DEP_1",
    "VALU_DEP_2",
    "VALU_DEP_3",
    "VALU_DEP_4",
    "TRANS32_DEP_1",
    "TRANS32_DEP_2",
    "TRANS32_DEP_3",
    "FMA_ACCUM_CYCLE_1",
    "SALU_CYCLE_1",
    "SALU_CYCLE_2",
    "SALU_CYCLE_3",
];

/// The parts of `s_delay_alu`, each with the names of its values.
pub const DELAY: [(Part, &[&str]); 3] = [
    (Part::new("instid0", 0, 4), DEPENDENCIES),
    (Part::new("instskip", 4, 3), &["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"]),
    (Part::new("instid1", 7, 4), DEPENDENCIES),
];

/// The bits of `gpr_idx`, from the lowest.
pub const INDEX_MODES: [&str; 4] = ["SRC0", "SRC1", "SRC2", "DST"];

pub const PARAMETERS: [&str; 3] = ["p10", "p20", "p0"];

/// An attribute operand is four times the attribute's number, plus the channel.
pub const CHANNELS: [&str; 4] = ["x", "y", "z", "w"];
pub const LAST_ATTRIBUTE: i64 = 32;

/// Each name, and the numbers that follow it and are added to its value.
pub(super) const EXPORT_TARGETS: [(Name, Option<RangeInclusive<u16>>); 8] = [
    (Name::new("mrt", 0, since(Gfx6)), Some(0..=7)),
    (Name::new("mrtz", 8, since(Gfx6)), None),
    (Name::new("null", 9, Gfx6..=Gfx10), None),
    (Name::new("pos", 12, Gfx6..=Gfx9), Some(0..=3)),
    (Name::new("pos", 12, since(Gfx10)), Some(0..=4)),
    (Name::new("prim", 20, since(Gfx10)), None),
    (Name::new("dual_src_blend", 21, since(Gfx11)), Some(0..=1)),
    (Name::new("param", 32, Gfx6..=Gfx10), Some(0..=31)),
];
