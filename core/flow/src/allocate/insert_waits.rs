//! The waits for memory that a program lacks.

use gcnls_asm::{InstructionId, Origin};
use gcnls_isa::{Counter, Family, Traits, Waits};

use super::insert::{Insertions, index_reaches, is_automatic, is_hidden};
use crate::flow::Flow;
use crate::graph::{BlockId, Forward};
use crate::op::Op;
use crate::set::RegisterSet;
use crate::waits::{
    Event, Hold, InFlight, LdsLoads, NeededWaits, Operation, Queue, deallocates, is_flat, must_follow,
    statements, tighten,
};

pub fn waits(flow: &Flow) -> Insertions {
    let is_ever_on = flow.program.variables.autowait.is_ever_on();
    let lds_loads = if is_ever_on { LdsLoads::new(flow, NeededWaits::Inserted) } else { LdsLoads::default() };
    let inserter = WaitInserter { flow, lds_loads };
    let mut found = Insertions::new();
    for (block, mut state) in flow.graph.solve(&inserter).into_iter().enumerate() {
        inserter.follow(block, &mut state, |id, waits| found.push((id, statements(flow.family(), waits))));
    }
    found
}

#[derive(Clone)]
struct State {
    in_flight: InFlight,
    /// What FLAT loads may yet write through LDS on GFX7 and GFX8, where the rules take them to go to memory.
    flat_results: RegisterSet,
}

struct WaitInserter<'f, 'a> {
    flow: &'f Flow<'a>,
    lds_loads: LdsLoads,
}

impl WaitInserter<'_, '_> {
    fn follow(&self, id: BlockId, state: &mut State, mut insert: impl FnMut(InstructionId, Waits)) {
        let block = &self.flow.graph.blocks[id];
        let mut events = self.flow.scoreboard().events(id);
        for op in self.flow.ops(block) {
            let (own, later) = events.split_at(events.iter().take_while(|event| event.id() == op.id).count());
            let (waits, issues) = own.split_at(
                own.iter().take_while(|event| matches!(event, Event::Wait(..) | Event::Drain(..))).count(),
            );
            let (drains, waits) =
                waits.split_at(waits.partition_point(|event| matches!(event, Event::Drain(..))));
            waits.iter().for_each(|event| state.apply(event));
            let leaves = op.id == block.last && block.exit.leaves_sight();
            let needed = self.needed(op, state, block.is_indexed || op.is(Traits::MOVREL), leaves);
            if needed != Waits::default() {
                state.apply(&Event::Wait(op.id, needed));
                insert(op.id, needed);
            }
            // Of the waits that hardware makes, LLVM 22 counts only on that between scalar and vector memory.
            if op.effects().memory.is_some() && drains.len() == 1 {
                drains.iter().for_each(|event| state.apply(event));
            }
            issues.iter().for_each(|event| state.apply(event));
            if is_flat(op) && self.flow.family() < Family::Gfx9 {
                op.writes().for_each(|result| state.flat_results.insert(result));
            }
            events = later;
        }
        self.flow.scoreboard().leave(id, &mut state.in_flight);
    }

    fn needed(&self, op: Op, state: &State, is_indexed: bool, leaves: bool) -> Waits {
        let flow = self.flow;
        let family = self.flow.family();
        let mut waits = Waits::default();
        if op.is(Traits::WAIT) || op.origin() == Origin::Inserted {
            return waits;
        }
        let is_automatic = is_automatic(flow, op);
        let count = if op.is_skippable() { state.in_flight.operations().len() } else { usize::MAX };
        let frees_scratch = deallocates(family, op);
        for held in state.in_flight.on_any_path().take(count) {
            let is_copy = held.is_load_into_lds() || held.hold == Hold::LdsSource;
            if is_automatic && !leaves && (is_copy || held.queue == Queue::Lds && op.is_lds_dma()) {
                if let Some(load) = self.lds_loads.needed_by(op, held) {
                    tighten(&mut waits, held.queue.counter(family), state.in_flight.count_for(&load));
                }
                if is_copy {
                    continue;
                }
            }
            if is_automatic && must_follow(op, held) {
                tighten(&mut waits, Counter::X, 0);
            }
            let clashes = || op.accesses().any(|access| held.blocks(flow, op, access));
            let must_wait = match (is_automatic, held.hold) {
                (true, Hold::Result(_) | Hold::Source(_)) => {
                    is_indexed || leaves || clashes() || orders_lds(held, op)
                }
                (true, Hold::Scratch | Hold::MaybeScratch) => frees_scratch,
                (true, hold) => orders_lds(held, op) || leaves && matches!(hold, Hold::Lds | Hold::LdsSource),
                (false, hold) => hold.registers().is_some_and(|registers| {
                    clashes() && is_hidden(flow.op(held.id), op, registers)
                        || is_indexed && index_reaches(flow, op, registers)
                }),
            };
            if must_wait {
                let is_mixed = is_automatic && shares_lgkmcnt(family, held, &state.in_flight);
                let count = if is_mixed { 0 } else { state.in_flight.count_for(held) };
                tighten(&mut waits, held.queue.counter(family), count);
            }
        }
        if is_automatic {
            let any_flat = (is_indexed || leaves) && !state.flat_results.is_empty();
            if any_flat || op.accesses().any(|access| state.flat_results.has_any(access.registers())) {
                tighten(&mut waits, Counter::Lgkm, 0);
            }
            // Stores hold no register, so what unseen code has left on their counter seldom matters.
            // Hardware waits for `xcnt` at a jump, and whoever starts a copy waits for it.
            let matters = |&counter: &Counter| match counter {
                Counter::Vs => frees_scratch,
                counter => !matches!(counter, Counter::X | Counter::Async | Counter::Tensor),
            };
            let unseen = Counter::ALL
                .into_iter()
                .filter(matters)
                .filter(|&counter| !state.in_flight.is_known(counter));
            waits = unseen.fold(waits, |waits, counter| waits.with(family, counter, 0));
        }
        waits
    }
}

/// A barrier waits for all of the wave's LDS instructions.
fn orders_lds(held: &Operation, op: Op) -> bool {
    op.is(Traits::BARRIER) && held.queue.is_lds()
}

/// Whether another kind of operation, such as a message, is on `lgkmcnt` too. LLVM then relies on no count but zero.
/// Scalar loads are left out, since kernels commonly count LDS accesses past them.
fn shares_lgkmcnt(family: Family, held: &Operation, in_flight: &InFlight) -> bool {
    let is_on_lgkmcnt = |operation: &Operation| operation.queue.counter(family) == Counter::Lgkm;
    let is_other_kind = |other: &Operation| {
        other.queue != held.queue
            && is_on_lgkmcnt(other)
            && !(other.queue == Queue::Scalar && other.is_load())
    };
    is_on_lgkmcnt(held) && in_flight.on_any_path().any(is_other_kind)
}

impl State {
    fn new(in_flight: InFlight) -> State {
        State { in_flight, flat_results: RegisterSet::default() }
    }

    fn apply(&mut self, event: &Event) {
        match *event {
            Event::Wait(_, waits) => self.in_flight.wait_cautiously(waits),
            _ => self.in_flight.apply(event),
        }
        if matches!(event, Event::Wait(_, waits) if waits[Counter::Lgkm] == Some(0)) {
            self.flat_results = RegisterSet::default();
        }
    }
}

impl Forward for WaitInserter<'_, '_> {
    type State = State;

    fn unknown(&self) -> State {
        State::new(InFlight::unknown(self.flow.family()))
    }

    fn launched(&self) -> State {
        State::new(InFlight::new(self.flow.family()))
    }

    fn run(&self, block: BlockId, state: &mut State) {
        self.follow(block, state, |_, _| {});
    }

    fn join(&self, state: &mut State, other: &State) -> bool {
        state.in_flight.join(&other.in_flight) | state.flat_results.unite(&other.flat_results)
    }

    /// The routine's summary lacks the waits that are about to be inserted in it, and `at_return` has them.
    fn resume(&self, entry: BlockId, at_call: &State, at_return: &State) -> State {
        let mut in_flight = self.flow.scoreboard().resume(entry, &at_call.in_flight, &at_return.in_flight);
        in_flight.narrow(&at_return.in_flight);
        // The summary counts on hardware's wait for `xcnt` at a jump.
        in_flight.join_translations(&at_return.in_flight);
        State { in_flight, flat_results: at_return.flat_results.clone() }
    }
}
