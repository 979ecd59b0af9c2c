//! The hazards around VCCZ, the scalar cache and the hardware registers that end with an event.

use gcnls_isa::Family::{Gfx7, Gfx9, Gfx12};
use gcnls_isa::{Condition, Control, Counter, Field, Register, Traits, Transfer, Unit};

use super::Authority::{Hardware, Llvm};
use super::Remedy::Statement;
use super::event_search::{Elapsed, EventHazard, Producer, Verdict};
use super::states::{hardware_register, is_zero_flag};
use super::{VCC, kinds, writes_memory};
use crate::op::Op;

pub const HAZARDS: &[EventHazard] = &[
    // A scalar load that lands can leave any value in VCCZ.
    EventHazard {
        kind: kinds::STALE_VCCZ,
        situation: "a scalar load that may still be in flight and a test of VCCZ",
        on: |inventory| inventory.family() <= Gfx7 && inventory.may_test_stale_vccz,
        first: is_scalar_memory,
        through: None,
        next: |_, op, _| {
            if tests_vccz(op) { Verdict::Violated(None) } else { Verdict::over_if(lands_loads(op)) }
        },
        remedy: Statement("s_waitcnt lgkmcnt(0)\ns_mov_b64 vcc, vcc"),
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::STALE_VCCZ,
        situation: "a scalar load that lands after VCC is written and a test of VCCZ",
        on: |inventory| inventory.family() <= Gfx7 && inventory.may_test_stale_vccz,
        first: is_scalar_memory,
        through: None,
        next: test_after_landed_load,
        remedy: Statement("s_mov_b64 vcc, vcc"),
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::STALE_VCCZ,
        situation: "a write of half of VCC, which does not update VCCZ, and a test of it",
        on: |inventory| inventory.may_test_stale_vccz,
        first: |first| first.writes().any(|written| written.count == 1 && written.overlaps(VCC)),
        through: None,
        next: |_, op, _| {
            if tests_vccz(op) { Verdict::Violated(None) } else { Verdict::over_if(sets_vccz(op)) }
        },
        remedy: Statement("s_mov_b64 vcc, vcc"),
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::SCALAR_STORE,
        situation: "a scalar store, which stays in the scalar cache, and the end of the wave",
        on: |inventory| inventory.writes_scalar_memory,
        first: stays_in_cache,
        through: None,
        next: end_after_store,
        remedy: Statement("s_dcache_wb"),
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::SCALAR_STORE,
        situation: "a scalar atomic or write-through store and the end of the wave",
        on: |inventory| inventory.writes_scalar_memory,
        first: |first| {
            is_scalar_memory(first) && first.transfer().is_some_and(writes_memory) && !stays_in_cache(first)
        },
        through: None,
        next: end_after_store,
        remedy: Statement("s_dcache_wb"),
        authority: Llvm,
    },
    EventHazard {
        kind: kinds::GWS,
        situation: "a GWS instruction and whatever follows it",
        on: |inventory| inventory.family() >= Gfx9 && inventory.has(Traits::GDS),
        first: |first| first.is(Traits::GDS) && first.transfer() == Some(Transfer::Other),
        through: None,
        next: |_, op, _| Verdict::violated_if(!lands_loads(op)),
        remedy: Statement("s_waitcnt 0"),
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::SETREG,
        situation: "`s_setprio` and a read of STATE_PRIV",
        on: |inventory| inventory.family() >= Gfx12 && inventory.has(Traits::GETREG),
        first: |first| first.is(Traits::SET_PRIORITY),
        through: None,
        next: |_, op, _| Verdict::violated_if(gets_any(op, &[STATE_PRIV])),
        remedy: Statement("s_nop 0"),
        authority: Hardware,
    },
    EventHazard {
        kind: kinds::SETREG,
        situation: "`s_sethalt` and a read of STATE_PRIV or STATUS",
        on: |inventory| inventory.family() >= Gfx12 && inventory.has(Traits::GETREG),
        first: |first| first.is(Traits::SET_HALT),
        through: None,
        next: |_, op, _| Verdict::violated_if(gets_any(op, &[STATE_PRIV, STATUS])),
        remedy: Statement("s_nop 0"),
        authority: Hardware,
    },
];

const STATUS: u32 = 2;
const STATE_PRIV: u32 = 4;

pub fn tests_vccz(op: Op) -> bool {
    matches!(op.effects().control, Control::Branch(Condition::VccZero | Condition::VccNonZero))
        || op.accesses().any(|access| is_zero_flag(op, access, Register::VCCZ))
}

fn sets_vccz(op: Op) -> bool {
    op.writes().any(|written| written == VCC)
}

fn is_scalar_memory(op: Op) -> bool {
    op.effects().unit == Unit::Smem
}

fn lands_loads(op: Op) -> bool {
    op.is(Traits::WAIT) && op.waits()[Counter::Lgkm] == Some(0)
}

fn test_after_landed_load(_: Producer, op: Op, elapsed: &mut Elapsed) -> Verdict {
    elapsed.has_landed |= lands_loads(op);
    match tests_vccz(op) {
        true => Verdict::violated_if(elapsed.has_landed),
        false => Verdict::over_if(elapsed.has_landed && sets_vccz(op)),
    }
}

/// With `glc`, a store writes through.
fn stays_in_cache(op: Op) -> bool {
    is_scalar_memory(op) && op.transfer() == Some(Transfer::Store) && !op.flag(Field::Glc)
}

fn end_after_store(_: Producer, op: Op, _: &mut Elapsed) -> Verdict {
    match op.effects().control {
        Control::End => Verdict::Violated(None),
        _ => Verdict::over_if(op.is(Traits::WRITE_BACK)),
    }
}

fn gets_any(op: Op, registers: &[u32]) -> bool {
    op.is(Traits::GETREG) && hardware_register(op).is_some_and(|register| registers.contains(&register))
}
