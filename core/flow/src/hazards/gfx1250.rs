//! gfx1250's hazards, other than those in `coexecution` and `expert`.

use gcnls_asm::Topic;
use gcnls_isa::Feature::Gfx1250;
use gcnls_isa::{Access, Counter, Field, Register, Registers, Traits, Unit};

use super::Authority::{Disputed, Hardware, Llvm};
use super::Remedy::{Drain, Statement};
use super::event_search::{Elapsed, EventHazard, Producer, Verdict};
use super::remedy::AluCounter::{SaSdst, VaSdst, VmVsrc};
use super::shape::{is_tied, writes_scalar};
use super::states::hardware_register;
use super::{Authority, Inventory, Remedy, Violation, kinds};
use crate::flow::Flow;
use crate::op::Op;

const MODE: u32 = 1;
const SCRATCH_BASE_LO: u32 = 20;

/// Hardware forwards a fresh value of these SGPRs in place of the scratch base.
const MISTAKEN_FOR_SCRATCH_BASE: Registers = Register::sgpr(102).tuple(2);

const TRANS_RESULT: EventHazard = EventHazard {
    kind: kinds::TRANS_USE,
    situation: "a transcendental instruction and the next VALU instruction, which reads its result",
    on: |inventory| has(inventory, Traits::TRANS),
    first: |first| first.is(Traits::TRANS),
    through: Some(|access| access.writes()),
    next: |producer, op, _| {
        beside_transcendental(producer, op, |access| !op.is(Traits::TRANS) && access.reads())
    },
    remedy: Statement("v_nop"),
    authority: Hardware,
};

const TRANS_SOURCE: EventHazard = EventHazard {
    situation: "a transcendental instruction and the next VALU instruction, which overwrites its source",
    through: Some(|access| access.field() == Field::Src0),
    next: |producer, op, _| {
        beside_transcendental(producer, op, |access| !op.is(Traits::TRANS) && access.writes())
    },
    ..TRANS_RESULT
};

pub const HAZARDS: &[EventHazard] = &[
    TRANS_RESULT,
    TRANS_SOURCE,
    // The manual makes no exception for these two, but LLVM says that hardware checks them.
    EventHazard {
        situation: "a transcendental instruction and another that reads its result",
        next: |producer, op, _| {
            beside_transcendental(producer, op, |access| op.is(Traits::TRANS) && access.reads())
        },
        authority: Disputed,
        ..TRANS_RESULT
    },
    EventHazard {
        situation: "a transcendental instruction and another that overwrites its source",
        next: |producer, op, _| {
            beside_transcendental(producer, op, |access| op.is(Traits::TRANS) && access.writes())
        },
        authority: Disputed,
        ..TRANS_SOURCE
    },
    EventHazard {
        situation: "a transcendental instruction and the next VALU instruction, which may keep part of its result",
        next: |producer, op, _| {
            beside_transcendental(producer, op, |access| {
                !op.is(Traits::TRANS) && (access.is_partial() || is_tied(op, access))
            })
        },
        authority: Llvm,
        ..TRANS_RESULT
    },
    EventHazard {
        kind: kinds::SETREG,
        situation: "`s_setreg` of MODE and `s_set_vgpr_msb`",
        on: |inventory| has(inventory, Traits::SET_VGPR_MSB) && inventory.has(Traits::SETREG),
        first: |first| first.is(Traits::SETREG) && hardware_register(first) == Some(MODE),
        through: None,
        next: |_, op, _| Verdict::violated_if(op.is(Traits::SET_VGPR_MSB)),
        remedy: Statement("s_nop 0"),
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::SCRATCH_BASE,
        situation: "a write of s102 or s103 and a read of that half of the scratch base",
        on: |inventory| inventory.target.has(Gfx1250),
        first: |first| first.writes_any(MISTAKEN_FOR_SCRATCH_BASE),
        through: Some(|access| access.writes() && access.registers().overlaps(MISTAKEN_FOR_SCRATCH_BASE)),
        next: scratch_base_after_write,
        remedy: Statement("s_wait_alu depctr_sa_sdst(0) depctr_va_sdst(0)"),
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::ASYNC_ARRIVE,
        situation: "an asynchronous arrival at an LDS barrier and whatever follows it",
        on: |inventory| has(inventory, Traits::LDS_BARRIER),
        first: arrives_asynchronously,
        through: None,
        next: |_, op, _| Verdict::violated_if(!VmVsrc.is_drained_by(op)),
        remedy: Drain(VmVsrc),
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::TENSOR_COUNT,
        situation: "two tensor instructions, so that few are outstanding",
        on: |inventory| has(inventory, Traits::TENSOR),
        first: |first| first.is(Traits::TENSOR),
        through: None,
        next: |_, op, _| match op.is(Traits::WAIT).then(|| op.waits()[Counter::Tensor]) {
            Some(count) => Verdict::over_if(count.is_some_and(|count| count <= 10)),
            None if op.is(Traits::TENSOR) => Verdict::Violated(None),
            None => Verdict::Open,
        },
        remedy: Statement("s_wait_tensorcnt 10"),
        authority: Llvm,
    },
];

fn has(inventory: &Inventory, traits: Traits) -> bool {
    inventory.target.has(Gfx1250) && inventory.has(traits)
}

/// A transcendental instruction takes two cycles, and the next VALU instruction can start in the second.
fn beside_transcendental(producer: Producer, op: Op, picks: impl Fn(Access) -> bool) -> Verdict {
    if op.effects().unit != Unit::Valu {
        return Verdict::Open;
    }
    let is_named = |access: Access| access.field() != Field::Implicit && picks(access);
    producer.violated_by(op, is_named).unwrap_or(Verdict::Over)
}

/// The value has left the forwarding buffer after ten more writes of SGPRs.
fn scratch_base_after_write(producer: Producer, op: Op, elapsed: &mut Elapsed) -> Verdict {
    let reads_half = |half: u16| {
        let code = Register::FLAT_SCRATCH_BASE_LO.offset(half).index() as u32;
        let is_source = |field| {
            op.field(field) == Some(code) && op.operand(field).is_none_or(|source| !source.first.is_vector())
        };
        [Field::Src0, Field::Src1, Field::Src2].into_iter().any(is_source)
            || op.is(Traits::GETREG) && hardware_register(op) == Some(SCRATCH_BASE_LO + u32::from(half))
    };
    let is_written = |half| producer.covers(MISTAKEN_FOR_SCRATCH_BASE.first.offset(half).tuple(1));
    if (0..2).any(|half| is_written(half) && reads_half(half)) {
        return Verdict::Violated(None);
    }
    elapsed.count +=
        u8::from(matches!(op.effects().unit, Unit::Salu | Unit::Valu) && op.accesses().any(writes_scalar));
    Verdict::over_if(elapsed.count >= 10 || SaSdst.is_drained_by(op) && VaSdst.is_drained_by(op))
}

fn arrives_asynchronously(op: Op) -> bool {
    op.effects().traits.contains(Traits::LDS_BARRIER | Traits::ASYNC)
}

/// An instruction that needs a certain other one just before it, whatever came earlier.
struct Guard {
    kind: &'static Topic,
    situation: &'static str,
    second: fn(Op) -> bool,
    /// Of the instruction before it.
    is_enough: fn(Op) -> bool,
    remedy: Remedy,
    authority: Authority,
}

const GUARDS: &[Guard] = &[
    Guard {
        kind: kinds::SETREG,
        situation: "earlier instructions and a read of the wave's status, exception flags or scratch base",
        second: |second| {
            // STATUS, STATE_PRIV, the two of EXCP_FLAG, and the halves of SCRATCH_BASE.
            second.is(Traits::GETREG) && matches!(hardware_register(second), Some(2 | 4 | 17 | 18 | 20 | 21))
        },
        is_enough: |before| {
            let is_idle = before.is_wait_for_idle();
            is_idle || before.is(Traits::WAIT_ALU) && before.field(Field::Simm16) == Some(0)
        },
        remedy: Statement("s_wait_alu 0"),
        authority: Hardware,
    },
    Guard {
        kind: kinds::SETREG,
        situation: "earlier VALU instructions and `s_setreg` of MODE's first bit",
        second: |second| second.is(Traits::SETREG) && second.field(Field::Simm16) == Some(MODE),
        is_enough: |before| is_vector_nop(before) && before.previous().is_some_and(is_vector_nop),
        remedy: Statement("v_nop\nv_nop"),
        authority: Llvm,
    },
    Guard {
        kind: kinds::ASYNC_ARRIVE,
        situation: "earlier instructions and an asynchronous arrival at an LDS barrier",
        second: arrives_asynchronously,
        is_enough: |before| VmVsrc.is_drained_by(before),
        remedy: Drain(VmVsrc),
        authority: Hardware,
    },
];

fn is_vector_nop(op: Op) -> bool {
    op.is(Traits::NOP) && op.effects().unit == Unit::Valu
}

/// Finds the instructions that lack their guard.
pub fn search(flow: &Flow, inventory: &Inventory, violations: &mut Vec<Violation>) {
    let guarded = Traits::GETREG | Traits::SETREG | Traits::LDS_BARRIER;
    if !has(inventory, guarded) {
        return;
    }
    for op in Op::all(flow.program).filter(|op| op.is(guarded)) {
        // Other waits, and what only sets up the instruction's operands, may stand between the two.
        let is_transparent =
            |op: &Op| op.is(Traits::WAIT | Traits::WAIT_ALU | Traits::DELAY_ALU | Traits::SET_VGPR_MSB);
        let earlier = std::iter::successors(op.previous(), |op| op.previous().filter(|_| is_transparent(op)));
        let Some(first) = op.previous() else { continue };
        for guard in GUARDS.iter().filter(|guard| (guard.second)(op) && !earlier.clone().any(guard.is_enough))
        {
            let Guard { kind, situation, authority, remedy, .. } = *guard;
            violations.push(Violation {
                first: first.id,
                second: op.id,
                registers: None,
                kind,
                situation,
                authority,
                remedy,
            });
        }
    }
}
