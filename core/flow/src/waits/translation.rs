//! gfx1250's `xcnt`: the memory instructions whose addresses are not translated yet. After a page fault XNACK runs
//! those again, and they read their registers again.
//!
//! A wave starts in the single-group replay mode, in which hardware waits for `xcnt` at the end of each run of memory
//! instructions. Compilers turn the multi-group mode on, in which it does so only at branches, barriers and the like.

use gcnls_asm::InstructionId;
use gcnls_isa::{Control, Counter, Field, Register, Space, Traits, Transfer, Unit, Waits};

use super::{Event, Hold, InFlight, Operation, Queue};
use crate::flow::Flow;
use crate::graph::Block;
use crate::op::Op;
use crate::set::RegisterSet;

const QUEUES: [Queue; 2] = [Queue::VectorTranslation, Queue::ScalarTranslation];

/// The tensor data mover replays from its own copy of the descriptor, and a scalar prefetch is never replayed.
fn queue_of(op: Op) -> Option<Queue> {
    match op.effects().unit {
        Unit::Vmem if !op.is(Traits::TENSOR) => Some(Queue::VectorTranslation),
        Unit::Smem if !op.is(Traits::PREFETCH) => Some(Queue::ScalarTranslation),
        _ => None,
    }
}

/// No source says that asynchronous copies, prefetches and operations on caches count, and LLVM takes it that they do
/// not. So they make no other operation older and get no warning, but `.autowait` waits for them.
pub fn is_counted(op: Op) -> bool {
    op.effects().unit == Unit::Smem || !op.is(Traits::ASYNC) && op.transfer() != Some(Transfer::Cache)
}

/// Whether an operation may still be replayed at a later instruction, as far as a warning goes. LLVM takes a load that
/// overwrites the source of a vector memory instruction to wait for that one's translation, and so for all before it.
pub fn may_be_replayed(flow: &Flow, held: &Operation, user: Op) -> bool {
    // No branch lies between the two, as hardware waits for `xcnt` at each.
    let between = (held.id.0..user.id.0).map(|id| flow.op(InstructionId(id)));
    let mut sources = RegisterSet::default();
    let has_waited = between.filter(|&op| queue_of(op) == Some(Queue::VectorTranslation)).any(|op| {
        let overwrites = op.writes().any(|written| sources.has_any(written));
        op.reads().for_each(|source| sources.insert(source));
        overwrites
    });
    is_counted(flow.op(held.id)) && !has_waited
}

/// Appends the waits that hardware makes by itself before an instruction.
pub fn drain(block: &Block, op: Op, events: &mut Vec<Event>) {
    let always = Traits::BARRIER
        | Traits::MESSAGE
        | Traits::GETREG
        | Traits::SETREG
        | Traits::TRAP
        | Traits::SET_VGPR_MSB;
    let ends_group = || {
        let follows_memory = op.id == block.first || op.previous().and_then(queue_of).is_some();
        follows_memory
            && !op.is(Traits::PREFETCH)
            && (!op.is(Traits::WAIT) || op.waits()[Counter::X].is_none())
    };
    let own = queue_of(op);
    let drains = own.is_some()
        || op.is(always)
        || !matches!(op.effects().control, Control::Next | Control::GetPc)
        || !block.is_multi_group && ends_group();
    let drained = QUEUES.into_iter().filter(|&queue| drains && Some(queue) != own);
    events.extend(drained.map(|queue| Event::Drain(op.id, queue)));
}

/// Appends the operation that holds a memory instruction's sources.
pub fn issue(op: Op, events: &mut Vec<Event>) {
    let Some(queue) = queue_of(op) else { return };
    let sources = op.accesses().filter(|access| access.reads() && !access.writes());
    let exec = (queue == Queue::VectorTranslation).then_some(Register::EXEC_LO.tuple(1));
    let data_of_atomic = op.operand(Field::Data).filter(|&data| op.writes_any(data));
    let holds = sources.map(|access| access.registers()).chain(data_of_atomic).chain(exec).map(Hold::Source);
    // Hardware keeps track of the atomics in a row, so only other instructions stand in an atomic's way.
    let holds = holds.chain((op.transfer() != Some(Transfer::Atomic)).then_some(Hold::Memory));
    for (index, hold) in holds.enumerate() {
        let operation = Operation::new(op.id, queue, hold);
        events.push(if index == 0 && is_counted(op) {
            Event::Issue(operation)
        } else {
            Event::Also(operation)
        });
    }
}

/// Whether an instruction needs `xcnt` to be zero on account of an operation, whatever their registers: a replay would
/// repeat a FLAT or global atomic, and the manual asks for it before a scalar prefetch.
pub fn must_follow(op: Op, held: &Operation) -> bool {
    match op.space() {
        Some(Space::Scalar) => op.is(Traits::PREFETCH) && held.queue.is_translation(),
        Some(Space::Flat | Space::Global) => {
            op.transfer() == Some(Transfer::Atomic) && held.key() == (Queue::VectorTranslation, Hold::Memory)
        }
        _ => false,
    }
}

/// Whether LLVM sees a wait retire a translation. Its documentation has every wait cover `xcnt` too, but its code counts
/// on that only for loads with nothing else in flight.
pub fn is_surely_retired(held: &Operation, waits: Waits, in_flight: &InFlight) -> bool {
    let covers = |counter| waits[counter].is_some_and(|count| count <= held.age);
    let is_other =
        |other: &Operation| matches!(other.queue, Queue::Store | Queue::AsyncLoad | Queue::AsyncStore);
    covers(Counter::X)
        || match held.queue {
            Queue::ScalarTranslation => covers(Counter::Km),
            _ => {
                covers(Counter::Vm)
                    && in_flight.is_known(Counter::Vs)
                    && !in_flight.operations().iter().any(is_other)
            }
        }
}
