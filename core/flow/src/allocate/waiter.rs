//! The waits for memory that a program lacks.

use gcnls_asm::{InstructionId, Origin};
use gcnls_isa::{Counter, Space, Traits, Waits};

use super::insert::{Insertions, is_hidden};
use crate::flow::Flow;
use crate::graph::{Block, BlockId, Exit, Forward};
use crate::op::Op;
use crate::set::RegisterSet;
use crate::waits::{Event, Hold, InFlight, Operation, Queue, statements, tighten};

pub fn waits(flow: &Flow, is_automatic: bool) -> Insertions {
    Waiter { flow, is_automatic }.waits()
}

#[derive(Clone)]
struct State {
    in_flight: InFlight,
    /// A FLAT access may go either way, so it leaves each of its two counters at a time of its own.
    is_unordered: [bool; 2],
    /// What FLAT loads may yet write through LDS.
    flat_results: RegisterSet,
}

const FLAT_COUNTERS: [Counter; 2] = [Counter::Vm, Counter::Lgkm];

struct Waiter<'f, 'a> {
    flow: &'f Flow<'a>,
    is_automatic: bool,
}

impl Waiter<'_, '_> {
    fn waits(&self) -> Insertions {
        let mut found = std::collections::BTreeMap::<InstructionId, Waits>::new();
        for (block, mut state) in self.flow.graph.solve(self).into_iter().enumerate() {
            // The copies of a routine share their instructions.
            self.follow(block, &mut state, |id, waits| {
                waits
                    .iter()
                    .for_each(|(counter, count)| tighten(found.entry(id).or_default(), counter, count));
            });
        }
        found.into_iter().map(|(id, waits)| (id, statements(self.flow.family(), waits))).collect()
    }

    fn follow(&self, id: BlockId, state: &mut State, mut insert: impl FnMut(InstructionId, Waits)) {
        let (block, mut events) = (&self.flow.graph.blocks[id], self.flow.traffic().events(id));
        for op in self.flow.ops(block) {
            let (own, later) = events.split_at(events.iter().take_while(|event| event.id() == op.id).count());
            let (waits, issues) =
                own.split_at(own.iter().take_while(|event| matches!(event, Event::Wait(..))).count());
            waits.iter().for_each(|event| state.apply(event));
            let leaves = op.id == block.last
                && (block.exit == Exit::Opaque || block.exit == Exit::Unknown && !block.is_shared);
            let needed = self.needed(op, state, block.is_indexed || op.is(Traits::MOVREL), leaves);
            if needed != Waits::default() {
                state.apply(&Event::Wait(op.id, needed));
                insert(op.id, needed);
            }
            issues.iter().for_each(|event| state.apply(event));
            if op.space() == Some(Space::Flat) {
                state.is_unordered = [true; 2];
                op.writes().for_each(|result| state.flat_results.insert(result));
            }
            events = later;
        }
    }

    fn needed(&self, op: Op, state: &State, is_indexed: bool, leaves: bool) -> Waits {
        let (flow, family, mut waits) = (self.flow, self.flow.family(), Waits::default());
        if op.is(Traits::WAIT) || op.origin() == Origin::Inserted {
            return waits;
        }
        for held in state.in_flight.operations() {
            let clashes = || op.accesses().any(|access| held.blocks(flow, op, access));
            let must_wait = match (self.is_automatic, held.hold.registers()) {
                (true, Some(_)) if is_indexed || leaves => true,
                (true, _) => clashes() || orders_lds(held, op) || leaves && held.hold == Hold::Lds,
                (false, registers) => {
                    registers.is_some_and(|registers| clashes() && is_hidden(flow.op(held.id), op, registers))
                }
            };
            if must_wait {
                let counter = held.queue.counter(family);
                let is_unordered =
                    FLAT_COUNTERS.iter().zip(state.is_unordered).any(|(&flat, is)| is && flat == counter);
                tighten(&mut waits, counter, if is_unordered { 0 } else { held.age });
            }
        }
        if self.is_automatic {
            let any_flat = (is_indexed || leaves) && !state.flat_results.is_empty();
            if any_flat || op.accesses().any(|access| state.flat_results.has_any(access.registers())) {
                tighten(&mut waits, Counter::Lgkm, 0);
            }
            // Stores hold no register, so what unseen code has left on their counter does not matter.
            let unseen = Counter::ALL
                .into_iter()
                .filter(|&counter| counter != Counter::Vs && !state.in_flight.is_known(counter));
            waits = unseen.fold(waits, |waits, counter| waits.with(family, counter, 0));
        }
        waits
    }
}

/// Addresses are not known, so a barrier waits for all LDS traffic, and any use of LDS for the loads into it.
fn orders_lds(held: &Operation, op: Op) -> bool {
    let fills_lds = held.hold == Hold::Lds && held.queue == Queue::Vector;
    op.is(Traits::BARRIER) && (fills_lds || held.queue == Queue::Lds)
        || fills_lds && matches!(op.space(), Some(Space::Lds | Space::Flat))
}

impl State {
    fn new(in_flight: InFlight) -> State {
        State { in_flight, is_unordered: [false; 2], flat_results: RegisterSet::default() }
    }

    fn apply(&mut self, event: &Event) {
        self.in_flight.apply(event);
        if let Event::Wait(_, waits) = event {
            FLAT_COUNTERS
                .iter()
                .zip(&mut self.is_unordered)
                .for_each(|(&counter, is)| *is &= waits[counter] != Some(0));
            if waits[Counter::Lgkm] == Some(0) {
                self.flat_results = RegisterSet::default();
            }
        }
    }
}

impl Forward for Waiter<'_, '_> {
    type State = State;

    fn unknown(&self) -> State {
        State::new(InFlight::unknown(self.flow.family()))
    }

    fn launched(&self) -> State {
        State::new(InFlight::new(self.flow.family()))
    }

    fn run(&self, block: BlockId, state: &mut State) {
        // The original of a routine is never run: its callers have copies.
        let Block { is_shared, is_entry, .. } = self.flow.graph.blocks[block];
        if is_shared && !is_entry && self.flow.graph.is_root(block) {
            *state = self.launched();
        }
        self.follow(block, state, |_, _| {});
    }

    fn join(&self, state: &mut State, other: &State) -> bool {
        let before = (state.is_unordered, state.flat_results);
        state.is_unordered =
            std::array::from_fn(|index| state.is_unordered[index] || other.is_unordered[index]);
        state.flat_results = state.flat_results | other.flat_results;
        state.in_flight.join(&other.in_flight) | (before != (state.is_unordered, state.flat_results))
    }
}
