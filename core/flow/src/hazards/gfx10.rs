//! The hazards of GFX10 to GFX12, which end with an event rather than after a number of wait states.

use gcnls_isa::Family::{Gfx10, Gfx11};
use gcnls_isa::Feature::TransUseHazard;
use gcnls_isa::{Access, Control, Counter, Field, Register, Space, Traits, Unit};

use super::Authority::{Hardware, Llvm};
use super::Remedy::{Drain, Statement, Valu};
use super::event_search::{Elapsed, EventHazard, Producer, Verdict};
use super::remedy::AluCounter::{SaSdst, VaVdst, VmVsrc};
use super::shape::{is_tied, reads_scalar, reads_vector, uses_vector, writes_scalar, writes_vector};
use super::{EXEC, Inventory, kinds, wait_states};
use crate::op::Op;

pub const HAZARDS: &[EventHazard] = &[
    EventHazard {
        kind: kinds::SGPR_OVERWRITE,
        situation: "a memory instruction's read of an SGPR and a scalar write of it",
        on: Inventory::is_gfx101,
        first: is_memory,
        through: Some(reads_scalar),
        next: scalar_write_after_memory,
        remedy: Drain(VmVsrc),
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::SGPR_OVERWRITE,
        situation: "a memory instruction and a scalar write of EXEC",
        on: Inventory::is_gfx101,
        first: is_memory,
        through: None,
        next: exec_write_after_memory,
        remedy: Drain(VmVsrc),
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::SGPR_OVERWRITE,
        situation: "a scalar load's read of an SGPR and a VALU write of it",
        on: Inventory::is_gfx101,
        first: |first| unit(first) == Unit::Smem,
        through: Some(reads_scalar),
        next: vector_write_after_scalar_load,
        remedy: Statement("s_mov_b32 null, 0"),
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::SGPR_OVERWRITE,
        situation: "a scalar read of EXEC and a VALU write of it",
        on: Inventory::is_gfx101,
        first: |first| unit(first) == Unit::Salu && reads_exec(first),
        through: None,
        next: exec_write_after_read,
        remedy: Drain(SaSdst),
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::SGPR_OVERWRITE,
        situation: "a memory instruction and a VALU write of EXEC",
        on: |inventory| inventory.is_gfx101() && inventory.has(Traits::CMPX),
        first: is_memory,
        through: None,
        next: exec_write_after_read,
        remedy: Drain(SaSdst),
        authority: Llvm,
    },
    EventHazard {
        kind: kinds::LDS_BRANCH,
        situation: "an LDS and a vector memory instruction on either side of a branch",
        on: Inventory::is_gfx101,
        first: is_memory,
        through: None,
        next: other_memory_after_branch,
        remedy: Statement("s_waitcnt_vscnt null, 0"),
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::NSA,
        situation: "an image instruction of four or more words and a buffer access with bit 1 or 2 set in its offset",
        on: Inventory::is_gfx101,
        first: |first| first.space() == Some(Space::Image) && first.field(Field::Nsa) >= Some(2),
        through: None,
        next: |_, op, _| {
            let offset = op.field(Field::Offset).filter(|_| op.space() == Some(Space::Buffer));
            Verdict::violated_if(offset.is_some_and(|offset| offset & 0b110 != 0))
        },
        remedy: Statement("s_nop 0"),
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::DENORM_MODE,
        situation: "a float atomic and `s_denorm_mode`",
        on: |inventory| inventory.family() == Gfx10 && inventory.has(Traits::DENORM_MODE),
        first: |first| first.is(Traits::FLOAT_ATOMIC),
        through: None,
        next: denorm_mode_after_atomic,
        remedy: Statement("v_nop"),
        authority: Hardware,
    },
    // GFX10 discards a `v_nop` before it gets to the VALU.
    EventHazard {
        kind: kinds::PERMLANE,
        situation: "`v_cmpx` and `v_permlane`, with only scalar instructions and `v_nop` between",
        on: |inventory| inventory.is_gfx101() && inventory.has(Traits::PERMLANE),
        first: |first| first.is(Traits::CMPX),
        through: None,
        next: permlane_before_work,
        remedy: Valu,
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::PERMLANE,
        situation: "`v_cmpx` and a `v_permlane` straight after it",
        on: |inventory| {
            inventory.family() == Gfx10 && !inventory.is_gfx101() && inventory.has(Traits::PERMLANE)
        },
        first: |first| first.is(Traits::CMPX),
        through: None,
        next: |_, op, _| Verdict::violated_if(op.is(Traits::PERMLANE)),
        remedy: Valu,
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::PERMLANE,
        situation: "`v_cmpx` and `v_permlane`",
        on: |inventory| inventory.family() >= Gfx11 && inventory.has(Traits::PERMLANE),
        first: |first| first.is(Traits::CMPX),
        through: None,
        next: |_, op, _| match unit(op) {
            Unit::Valu => Verdict::violated_if(op.is(Traits::PERMLANE)),
            _ => Verdict::Open,
        },
        remedy: Valu,
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::PERMLANE,
        situation: "`v_cmpx` and `v_permlane`, for which the manuals take a `v_nop` to be enough",
        on: |inventory| inventory.family() >= Gfx11 && inventory.has(Traits::PERMLANE),
        first: |first| first.is(Traits::CMPX),
        through: None,
        next: permlane_before_work,
        remedy: Valu,
        authority: Llvm,
    },
    EventHazard {
        kind: kinds::TRANS_USE,
        situation: "a transcendental instruction and a VALU read of its result",
        on: |inventory| inventory.target.has(TransUseHazard) && inventory.has(Traits::TRANS),
        first: |first| first.is(Traits::TRANS),
        through: Some(writes_vector),
        next: |producer, op, elapsed| {
            let reads = |access: Access| access.reads() || access.is_partial() && op.is(Traits::PERMLANE);
            use_after_transcendental(producer, op, elapsed, reads)
        },
        remedy: Drain(VaVdst),
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::TRANS_USE,
        situation: "a transcendental instruction and a write that may keep part of its result",
        on: |inventory| inventory.target.has(TransUseHazard) && inventory.has(Traits::TRANS),
        first: |first| first.is(Traits::TRANS),
        through: Some(writes_vector),
        next: |producer, op, elapsed| {
            use_after_transcendental(producer, op, elapsed, |access| is_tied(op, access))
        },
        remedy: Drain(VaVdst),
        authority: Llvm,
    },
    EventHazard {
        kind: kinds::WMMA,
        situation: "a WMMA instruction and another that takes its result as a factor",
        on: |inventory| inventory.has(Traits::WMMA),
        first: |first| first.is(Traits::WMMA) && !first.is(Traits::XDL),
        through: Some(writes_vector),
        next: factor_after_wmma,
        remedy: Statement("v_nop"),
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::LDS_DIRECT,
        situation: "a VALU use of a VGPR and a direct or parameter load into it",
        on: |inventory| inventory.has(Traits::LDS_DIRECT),
        first: |first| unit(first) == Unit::Valu,
        through: Some(uses_vector),
        next: direct_load_after_valu,
        remedy: Drain(VaVdst),
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::LDS_DIRECT,
        situation: "a memory instruction's use of a VGPR and a direct or parameter load into it",
        on: |inventory| inventory.has(Traits::LDS_DIRECT),
        first: |first| is_memory(first) && !first.is(Traits::LDS_DIRECT),
        through: Some(reads_vector),
        next: direct_load_after_memory,
        remedy: Drain(VmVsrc),
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::LDS_DIRECT,
        situation: "a load into a VGPR and a direct or parameter load into it",
        on: |inventory| inventory.has(Traits::LDS_DIRECT),
        first: |first| is_memory(first) && !first.is(Traits::LDS_DIRECT),
        through: Some(writes_vector),
        next: direct_load_after_memory,
        remedy: Drain(VmVsrc),
        authority: Llvm,
    },
];

fn unit(op: Op) -> Unit {
    op.effects().unit
}

fn is_memory(op: Op) -> bool {
    matches!(unit(op), Unit::Vmem | Unit::Lds)
}

fn reads_exec(op: Op) -> bool {
    op.reads().any(|read| read.overlaps(EXEC))
}

/// Memory instructions and exports wait for earlier VALU results by themselves.
pub fn drains_valu(op: Op) -> bool {
    matches!(unit(op), Unit::Vmem | Unit::Lds | Unit::Export) && !op.is(Traits::LDS_DIRECT)
        || VaVdst.is_drained_by(op)
}

/// Whether earlier memory instructions have read their registers after this wait.
fn drains_sources(op: Op) -> bool {
    let waits_for_all =
        op.is(Traits::WAIT) && Counter::COMBINED.iter().all(|&counter| op.waits()[counter] == Some(0));
    waits_for_all || VmVsrc.is_drained_by(op)
}

fn scalar_write_after_memory(producer: Producer, op: Op, _: &mut Elapsed) -> Verdict {
    let is_named_write = |access: Access| access.writes() && access.field() != Field::Implicit;
    let violation =
        producer.violated_by(op, is_named_write).filter(|_| matches!(unit(op), Unit::Salu | Unit::Smem));
    violation.unwrap_or_else(|| Verdict::over_if(unit(op) == Unit::Valu || drains_sources(op)))
}

fn exec_write_after_memory(_: Producer, op: Op, _: &mut Elapsed) -> Verdict {
    match op.operand(Field::Dst).filter(|written| written.overlaps(EXEC)) {
        Some(written) if unit(op) != Unit::Valu => Verdict::Violated(Some(written)),
        _ => Verdict::over_if(unit(op) == Unit::Valu || drains_sources(op)),
    }
}

fn vector_write_after_scalar_load(producer: Producer, op: Op, _: &mut Elapsed) -> Verdict {
    match unit(op) {
        Unit::Valu => producer.violated_by(op, writes_scalar).unwrap_or(Verdict::Open),
        Unit::Salu if op.is(Traits::WAIT) => Verdict::over_if(op.waits()[Counter::Lgkm] == Some(0)),
        // Program control, whose only field is its constant, does not break the chain.
        Unit::Salu => {
            Verdict::over_if([Field::Dst, Field::Src0].into_iter().any(|field| op.field(field).is_some()))
        }
        _ => Verdict::Open,
    }
}

fn exec_write_after_read(_: Producer, op: Op, _: &mut Elapsed) -> Verdict {
    match unit(op) {
        Unit::Valu if op.writes_any(EXEC) => Verdict::Violated(None),
        // A lane that is read into an SGPR does not take the path of a compare's or a carry's result.
        Unit::Valu if op.is(Traits::READ_LANE | Traits::READ_FIRST_LANE) => Verdict::Open,
        Unit::Valu => {
            let discards_carry = op.field(Field::Sdst) == Some(Register::NULL.index() as u32);
            Verdict::over_if(op.is(Traits::COMPARE) || discards_carry || op.accesses().any(writes_scalar))
        }
        _ => Verdict::over_if(SaSdst.is_drained_by(op)),
    }
}

/// The first access is at risk while it reads its registers. Within a function LLVM waits even if it has completed,
/// but across functions compiled code relies on that being enough.
fn other_memory_after_branch(producer: Producer, op: Op, elapsed: &mut Elapsed) -> Verdict {
    if is_memory(op) {
        return Verdict::violated_if(elapsed.has_seen_event && unit(op) != producer.unit);
    }
    let drains = |counter| op.is(Traits::WAIT) && op.waits()[counter] == Some(0);
    elapsed.has_seen_event |= matches!(op.effects().control, Control::Jump | Control::Branch(_));
    elapsed.has_changed_function |=
        matches!(op.effects().control, Control::Call | Control::SwapPc | Control::SetPc);
    elapsed.has_landed |= match producer.unit {
        Unit::Lds => drains(Counter::Lgkm),
        _ => producer.has_result && drains(Counter::Vm),
    };
    Verdict::over_if(drains(Counter::Vs) || elapsed.has_landed && elapsed.has_changed_function)
}

fn denorm_mode_after_atomic(_: Producer, op: Op, elapsed: &mut Elapsed) -> Verdict {
    if op.is(Traits::DENORM_MODE) {
        return Verdict::Violated(None);
    }
    elapsed.count += wait_states(Gfx10, op);
    Verdict::over_if(elapsed.count >= 3 || unit(op) == Unit::Valu || op.is(Traits::WAIT))
}

fn permlane_before_work(_: Producer, op: Op, _: &mut Elapsed) -> Verdict {
    match unit(op) {
        Unit::Valu if !op.is(Traits::NOP) => Verdict::violated_if(op.is(Traits::PERMLANE)),
        _ => Verdict::Open,
    }
}

/// The result is safe after six VALU instructions, or two transcendental ones.
fn use_after_transcendental(
    producer: Producer,
    op: Op,
    elapsed: &mut Elapsed,
    uses: impl Fn(Access) -> bool,
) -> Verdict {
    if unit(op) != Unit::Valu {
        return Verdict::over_if(drains_valu(op));
    }
    elapsed.count += 1;
    let is_second_transcendental =
        op.is(Traits::TRANS) && std::mem::replace(&mut elapsed.has_seen_event, true);
    producer.violated_by(op, uses).unwrap_or(Verdict::over_if(elapsed.count > 5 || is_second_transcendental))
}

fn factor_after_wmma(producer: Producer, op: Op, _: &mut Elapsed) -> Verdict {
    let is_factor = |access: Access| {
        op.is(Traits::WMMA) && matches!(access.field(), Field::Src0 | Field::Src1 | Field::Index)
    };
    producer.violated_by(op, is_factor).unwrap_or(Verdict::over_if(unit(op) == Unit::Valu))
}

/// The load says how many VALU instructions may be outstanding. Transcendental ones finish out of order.
fn direct_load_after_valu(producer: Producer, op: Op, elapsed: &mut Elapsed) -> Verdict {
    const NO_WAIT: u8 = 15;
    if !op.is(Traits::LDS_DIRECT) {
        elapsed.count += u8::from(unit(op) == Unit::Valu);
        elapsed.has_seen_event |= op.is(Traits::TRANS);
        return Verdict::over_if(drains_valu(op) || elapsed.count >= NO_WAIT);
    }
    let enough = if elapsed.has_seen_event || producer.is_transcendental { 0 } else { elapsed.count.into() };
    match op.field(Field::WaitVdst).or(op.field(Field::WaitVaVdst)) {
        Some(outstanding) if outstanding <= enough => Verdict::Over,
        _ => producer.violated_by(op, writes_vector).unwrap_or(Verdict::Open),
    }
}

fn direct_load_after_memory(producer: Producer, op: Op, _: &mut Elapsed) -> Verdict {
    if op.is(Traits::LDS_DIRECT) && op.field(Field::WaitVmVsrc) != Some(0) {
        return producer.violated_by(op, writes_vector).unwrap_or(Verdict::Open);
    }
    Verdict::over_if(
        op.is(Traits::LDS_DIRECT) || matches!(unit(op), Unit::Valu | Unit::Export) || drains_sources(op),
    )
}
