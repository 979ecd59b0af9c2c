//! The hazards of GFX10 to GFX12, which end with an event rather than after a number of wait states.

use gcnls_isa::Family::{Gfx10, Gfx11, Gfx12};
use gcnls_isa::Feature::{Gfx1030, TransUseHazard};
use gcnls_isa::{Access, Control, Counter, Field, Registers, Target, Traits, Unit, Wave};

use super::AluCounter::{SaSdst, VaVdst, VmVsrc};
use super::Authority::{Hardware, Llvm};
use super::shape::{reads_scalar, reads_vector, uses_vector, writes_scalar, writes_vector};
use super::{Authority, Breach, EXEC, Remedy, is_far_jump, wait_states};
use crate::flow::Flow;
use crate::op::Op;

/// How far a hazard is followed when nothing ends it.
const FARTHEST: u8 = 100;

struct Stall {
    situation: &'static str,
    on: fn(&Target) -> bool,
    first: fn(Op) -> bool,
    /// Judges each instruction that follows the first.
    next: fn(Op, Op, &mut Progress) -> Verdict,
    remedy: Remedy,
    authority: Authority,
}

enum Verdict {
    Open,
    Over,
    Breached(Option<Registers>),
}

/// What a path has passed since the first instruction.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Progress {
    instructions: u8,
    valus: u8,
    states: u8,
    /// A further transcendental instruction, a branch or a write of EXEC, as the row has it.
    turn: bool,
    /// The results of the first three VALU instructions, if they came after the turn.
    results: [Option<Registers>; 3],
}

fn gfx101(target: &Target) -> bool {
    target.family() == Gfx10 && !target.has(Gfx1030)
}

const STALLS: &[Stall] = &[
    Stall {
        situation: "a memory instruction's read of an SGPR and a scalar write of it",
        on: gfx101,
        first: |first| matches!(unit(first), Unit::Vmem | Unit::Lds),
        next: scalar_write_after_memory,
        remedy: Remedy::Drain(VmVsrc),
        authority: Hardware,
    },
    Stall {
        situation: "a scalar load's read of an SGPR and a VALU write of it",
        on: gfx101,
        first: |first| unit(first) == Unit::Smem,
        next: vector_write_after_scalar_load,
        remedy: Remedy::Statement("s_mov_b32 null, 0"),
        authority: Hardware,
    },
    Stall {
        situation: "a scalar read of EXEC and a VALU write of it",
        on: gfx101,
        first: |first| unit(first) == Unit::Salu && first.reads().any(|read| read.overlaps(EXEC)),
        next: exec_write_after_scalar_read,
        remedy: Remedy::Drain(SaSdst),
        authority: Hardware,
    },
    Stall {
        situation: "an LDS and a vector memory instruction on either side of a branch",
        on: gfx101,
        first: |first| matches!(unit(first), Unit::Vmem | Unit::Lds),
        next: other_memory_after_branch,
        remedy: Remedy::Statement("s_waitcnt_vscnt null, 0"),
        authority: Hardware,
    },
    Stall {
        situation: "a float atomic and `s_denorm_mode`",
        on: |target| target.family() == Gfx10,
        first: |first| first.is(Traits::FLOAT_ATOMIC),
        next: denorm_mode_after_atomic,
        remedy: Remedy::Statement("v_nop"),
        authority: Hardware,
    },
    Stall {
        situation: "`v_cmpx` and `v_permlane`",
        on: |target| gfx101(target) || target.family() >= Gfx11,
        first: |first| first.is(Traits::CMPX),
        next: |_, op, _| match unit(op) {
            _ if op.is(Traits::PERMLANE) => Verdict::Breached(None),
            Unit::Valu if !op.is(Traits::NOP) => Verdict::Over,
            _ => Verdict::Open,
        },
        remedy: Remedy::Valu,
        authority: Hardware,
    },
    Stall {
        situation: "a transcendental instruction and a VALU read of its result",
        on: |target| target.has(TransUseHazard) && target.wave == Wave::W32,
        first: |first| first.is(Traits::TRANS),
        next: read_after_transcendental,
        remedy: Remedy::Drain(VaVdst),
        authority: Hardware,
    },
    // Shipped wave64 kernels leave this wait out.
    Stall {
        situation: "a transcendental instruction and a VALU read of its result",
        on: |target| target.has(TransUseHazard) && target.wave == Wave::W64,
        first: |first| first.is(Traits::TRANS),
        next: read_after_transcendental,
        remedy: Remedy::Drain(VaVdst),
        authority: Llvm,
    },
    Stall {
        situation: "two VALU writes on either side of a change of EXEC and a wave64 read of both",
        on: |target| target.family() == Gfx11 && target.wave == Wave::W64,
        first: |first| unit(first) == Unit::Valu,
        next: partial_forwarding,
        remedy: Remedy::Drain(VaVdst),
        authority: Hardware,
    },
    Stall {
        situation: "a WMMA instruction and another that takes its result as a factor",
        on: |target| matches!(target.family(), Gfx11 | Gfx12),
        first: |first| first.is(Traits::WMMA),
        next: factor_after_wmma,
        remedy: Remedy::Statement("v_nop"),
        authority: Hardware,
    },
];

/// Nearly every instruction can start one of these, so they are followed only in a program that can end one.
const LDS_DIRECT_STALLS: &[Stall] = &[
    Stall {
        situation: "a VALU use of a VGPR and a direct or parameter load into it",
        on: |target| target.family() >= Gfx11,
        first: |first| unit(first) == Unit::Valu,
        next: direct_load_after_valu,
        remedy: Remedy::Drain(VaVdst),
        authority: Hardware,
    },
    Stall {
        situation: "a memory instruction's use of a VGPR and a direct or parameter load into it",
        on: |target| target.family() >= Gfx11,
        first: |first| matches!(unit(first), Unit::Vmem | Unit::Lds) && !first.is(Traits::LDS_DIRECT),
        next: direct_load_after_memory,
        remedy: Remedy::Drain(VmVsrc),
        authority: Hardware,
    },
];

pub fn search(flow: &Flow, breaches: &mut Vec<Breach>) {
    let has_direct_loads = Op::all(flow.program).any(|op| op.is(Traits::LDS_DIRECT));
    for stall in STALLS
        .iter()
        .chain(LDS_DIRECT_STALLS.iter().filter(|_| has_direct_loads))
        .filter(|stall| (stall.on)(&flow.program.target) && flow.wants(stall.authority.severity()))
    {
        for (id, block) in flow.graph.in_order() {
            for first in flow.ops(block).filter(|&first| (stall.first)(first)) {
                flow.graph.walk(id, first.id, Progress::default(), |second, progress| {
                    let verdict = (stall.next)(first, flow.op(second), progress);
                    if let Verdict::Breached(registers) = verdict {
                        let (situation, remedy, authority) = (stall.situation, stall.remedy, stall.authority);
                        breaches.push(Breach {
                            first: first.id,
                            second,
                            registers,
                            situation,
                            authority,
                            remedy,
                        });
                    }
                    progress.instructions += 1;
                    matches!(verdict, Verdict::Open)
                        && progress.instructions < FARTHEST
                        && !is_far_jump(flow.op(second))
                });
            }
        }
    }
}

fn unit(op: Op) -> Unit {
    op.effects().unit
}

/// The registers of `second` that overlap some of `first`, each picked by a test.
fn shared(
    first: Op,
    earlier: fn(Access) -> bool,
    second: Op,
    later: impl Fn(Access) -> bool,
) -> Option<Registers> {
    let is_shared = |registers: &Registers| {
        first.accesses().any(|access| access.registers().overlaps(*registers) && earlier(access))
    };
    second.accesses().filter(|&access| later(access)).map(Access::registers).find(is_shared)
}

fn breached_by(registers: Option<Registers>, otherwise: Verdict) -> Verdict {
    if registers.is_some() { Verdict::Breached(registers) } else { otherwise }
}

fn over_if(holds: bool) -> Verdict {
    if holds { Verdict::Over } else { Verdict::Open }
}

/// Memory instructions and exports wait for earlier VALU results by themselves.
fn drains_valu(op: Op) -> bool {
    matches!(unit(op), Unit::Vmem | Unit::Lds | Unit::Export) || VaVdst.is_drained_by(op)
}

/// Whether earlier memory instructions have read their registers after this wait.
fn drains_sources(op: Op) -> bool {
    let waits_for_all =
        op.is(Traits::WAIT) && Counter::COMBINED.iter().all(|&counter| op.waits()[counter] == Some(0));
    waits_for_all || VmVsrc.is_drained_by(op)
}

fn scalar_write_after_memory(first: Op, op: Op, _: &mut Progress) -> Verdict {
    match unit(op) {
        _ if drains_sources(op) => Verdict::Over,
        Unit::Salu | Unit::Smem => {
            let named = |access: Access| writes_scalar(access) && access.field() != Field::Implicit;
            let exec = op.operand(Field::Dst).filter(|written| written.overlaps(EXEC));
            breached_by(shared(first, reads_scalar, op, named).or(exec), Verdict::Open)
        }
        unit => over_if(unit == Unit::Valu),
    }
}

fn vector_write_after_scalar_load(first: Op, op: Op, _: &mut Progress) -> Verdict {
    match unit(op) {
        Unit::Valu => breached_by(shared(first, reads_scalar, op, writes_scalar), Verdict::Open),
        Unit::Salu if op.is(Traits::WAIT) => over_if(op.waits()[Counter::Lgkm] == Some(0)),
        // Program control, whose only field is its constant, does not break the chain.
        Unit::Salu => over_if([Field::Dst, Field::Src0].into_iter().any(|field| op.field(field).is_some())),
        _ => Verdict::Open,
    }
}

fn exec_write_after_scalar_read(_: Op, op: Op, _: &mut Progress) -> Verdict {
    match unit(op) {
        Unit::Valu if op.writes_any(EXEC) => Verdict::Breached(None),
        Unit::Valu => over_if(op.accesses().any(writes_scalar) || op.field(Field::Sdst).is_some()),
        _ => over_if(SaSdst.is_drained_by(op)),
    }
}

fn other_memory_after_branch(first: Op, op: Op, progress: &mut Progress) -> Verdict {
    progress.turn |= matches!(op.effects().control, Control::Jump | Control::Branch(_));
    match unit(op) {
        Unit::Vmem | Unit::Lds if progress.turn && unit(op) != unit(first) => Verdict::Breached(None),
        Unit::Vmem | Unit::Lds => Verdict::Over,
        _ => over_if(op.is(Traits::WAIT) && op.waits()[Counter::Vs] == Some(0)),
    }
}

/// The result is safe after six VALU instructions, or two transcendental ones.
fn read_after_transcendental(first: Op, op: Op, progress: &mut Progress) -> Verdict {
    if unit(op) != Unit::Valu {
        return over_if(drains_valu(op));
    }
    progress.valus += 1;
    let is_second_transcendental = op.is(Traits::TRANS) && std::mem::replace(&mut progress.turn, true);
    let otherwise = over_if(progress.valus > 5 || is_second_transcendental);
    breached_by(shared(first, writes_vector, op, reads_vector), otherwise)
}

/// At most two VALU instructions lie between the two writes, and at most four between the second and the read.
fn partial_forwarding(first: Op, op: Op, progress: &mut Progress) -> Verdict {
    if unit(op) != Unit::Valu {
        progress.turn |= unit(op) == Unit::Salu && op.writes_any(EXEC);
        return over_if(drains_valu(op));
    }
    let position = usize::from(progress.valus);
    let mut recent = progress.results.iter().skip(position.saturating_sub(5)).flatten();
    let reads_second = recent.any(|&result| op.reads().any(|read| read.overlaps(result)));
    let early = shared(first, writes_vector, op, reads_vector).filter(|_| reads_second);
    if let Some(slot) = progress.results.get_mut(position).filter(|_| progress.turn) {
        *slot = op.accesses().find(|&access| writes_vector(access)).map(Access::registers);
    }
    progress.valus += 1;
    let is_overwritten = shared(first, writes_vector, op, writes_vector).is_some();
    breached_by(early, over_if(is_overwritten || progress.valus > if progress.turn { 7 } else { 2 }))
}

fn factor_after_wmma(first: Op, op: Op, _: &mut Progress) -> Verdict {
    let is_factor = |access: Access| match access.field() {
        Field::Src0 | Field::Src1 => op.is(Traits::WMMA),
        field => field == Field::Src2 && op.is(Traits::SPARSE),
    };
    breached_by(shared(first, writes_vector, op, is_factor), over_if(unit(op) == Unit::Valu))
}

fn denorm_mode_after_atomic(_: Op, op: Op, progress: &mut Progress) -> Verdict {
    if op.is(Traits::DENORM_MODE) {
        return Verdict::Breached(None);
    }
    progress.states += wait_states(Gfx10, op);
    over_if(progress.states >= 3 || unit(op) == Unit::Valu || op.is(Traits::WAIT))
}

/// The load says how many VALU instructions may be outstanding. Transcendental ones finish out of order.
fn direct_load_after_valu(first: Op, op: Op, progress: &mut Progress) -> Verdict {
    const NO_WAIT: u8 = 15;
    if !op.is(Traits::LDS_DIRECT) {
        progress.valus += u8::from(unit(op) == Unit::Valu);
        progress.turn |= op.is(Traits::TRANS);
        return over_if(drains_valu(op) || progress.valus >= NO_WAIT);
    }
    let enough = if progress.turn || first.is(Traits::TRANS) { 0 } else { progress.valus.into() };
    match op.field(Field::WaitVdst).or(op.field(Field::WaitVaVdst)) {
        Some(outstanding) if outstanding <= enough => Verdict::Over,
        _ => breached_by(shared(first, uses_vector, op, writes_vector), Verdict::Open),
    }
}

fn direct_load_after_memory(first: Op, op: Op, _: &mut Progress) -> Verdict {
    if op.is(Traits::LDS_DIRECT) && op.field(Field::WaitVmVsrc) != Some(0) {
        return breached_by(shared(first, reads_vector, op, writes_vector), Verdict::Open);
    }
    over_if(op.is(Traits::LDS_DIRECT) || matches!(unit(op), Unit::Valu | Unit::Export) || drains_sources(op))
}
