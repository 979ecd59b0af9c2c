//! The waits and wait states to insert. These come from the rules' own tables, with the opposite default: what
//! cannot be known is taken to be the worst.
//!
//! Without `.autowait`, only those are inserted that two names for one register cause, which the author cannot see.

use gcnls_asm::{InstructionId, Origin, Plan, StepId};
use gcnls_isa::{Access, Control, Counter, Family, Feature, Registers, Space, Traits, Waits};

use super::{Outcome, refuse};
use crate::flow::Flow;
use crate::graph::{BlockId, Exit, Forward};
use crate::hazards::{Breach, Remedy, breaches, nops};
use crate::op::Op;
use crate::set::RegisterSet;
use crate::waits::{Event, Hold, InFlight, Operation, Queue, statements, tighten};

/// Lines of text, each before an instruction.
type Insertions = Vec<(InstructionId, String)>;

/// What to insert next.
pub fn needed(flow: &Flow, plan: &Plan) -> Outcome<Vec<(StepId, String)>> {
    let is_automatic = flow.program.variables.autowait.is_some();
    let mut found = Waiter { flow, is_automatic }.waits();
    if is_automatic && plan.insertions.is_empty() {
        found.extend(blind_spots(flow)?);
    }
    found.sort_by_key(|&(id, _)| id);
    found.extend(wait_states(flow, is_automatic, &found));
    let mut insertions = Vec::new();
    for (id, lines) in found {
        let op = flow.op(id);
        let is_data = op.origin() == Origin::Data;
        if is_data || !flow.can_move(id) {
            let obstacle = if is_data {
                "is written as data; write it as a mnemonic"
            } else {
                "lies under a jump by number; jump to a label"
            };
            return refuse(
                op.span(),
                format!("`{}` is needed before {op}, which {obstacle}", lines.replace('\n', "` and `")),
            );
        }
        insertions.extend(lines.lines().map(|line| (op.step(), line.into())));
    }
    Ok(insertions)
}

/// Whether two instructions share one of these registers under different names.
fn is_hidden(one: Op, other: Op, registers: Registers) -> bool {
    let distance = |(access, name): (Access, u32)| name.wrapping_sub(access.first().index() as u32);
    let only_writes = one.writes_any(registers);
    let shares = |(access, _): &(Access, u32)| {
        access.registers().overlaps(registers) && (access.writes() || !only_writes)
    };
    one.named_accesses().filter(shares).any(|own| {
        other.named_accesses().any(|theirs| {
            theirs.0.registers().overlaps(own.0.registers()) && distance(theirs) != distance(own)
        })
    })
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
        let graph = &self.flow.graph;
        if graph.blocks[block].is_shared && graph.roots.contains(&block) && !graph.blocks[block].is_entry {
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

/// Enough for any hazard, on both sides of whatever the search for hazards cannot look into.
fn blind_spots(flow: &Flow) -> Outcome<Insertions> {
    let (target, graph, mut ids) = (flow.program.target, &flow.graph, Vec::new());
    let after = |op: Op| flow.program.instruction_at(op.end());
    for block in graph.own_blocks() {
        let last = flow.op(block.last);
        match (block.exit, last.effects().control) {
            (Exit::Opaque, Control::Next | Control::GetPc | Control::Branch(_))
                if !flow.program.has_errors() =>
            {
                let message = "`.autowait` cannot tell what the bytes after this need; jump over them, or add `.cf_end` if execution never gets there";
                return refuse(last.span(), message);
            }
            (Exit::Unknown, _) | (_, Control::SetPc) => ids.push(last.id),
            (Exit::Opaque, Control::Call) | (_, Control::SwapPc) => {
                ids.extend([last.id].into_iter().chain(after(last)))
            }
            _ => {}
        }
        ids.extend(
            (block.is_entry && !block.is_launch && !flow.program.kernels.is_empty()).then_some(block.first),
        );
        for op in flow.ops(block).filter(|op| {
            (block.is_indexed || op.is(Traits::MOVREL))
                && op.accesses().any(|access| access.first().is_vector())
        }) {
            ids.extend([op.id].into_iter().chain(after(op)));
        }
    }
    ids.sort_unstable();
    ids.dedup();
    let padding = match target.family() {
        Family::Gfx12 => "s_wait_alu 0".into(),
        Family::Gfx10 | Family::Gfx11 => "s_waitcnt_depctr 0".into(),
        family => nops(family, if target.has(Feature::Mfma) { 20 } else { 5 }),
    };
    Ok(ids.into_iter().map(|id| (id, String::clone(&padding))).collect())
}

/// Each remedy goes just before the second instruction, where it also serves as many later pairs as it can.
/// What is `planned` already counts as one wait state each.
fn wait_states(flow: &Flow, is_automatic: bool, planned: &Insertions) -> Insertions {
    let is_ours = |breach: &Breach| {
        let (first, second) = (flow.op(breach.first), flow.op(breach.second));
        let between = || (first.id.0..second.id.0).take(64).map(|id| flow.op(InstructionId(id)));
        let hides = |registers| between().chain([first]).any(|earlier| is_hidden(earlier, second, registers));
        is_automatic || breach.registers.is_some_and(hides)
    };
    let mut breaches: Vec<_> = breaches(flow).into_iter().filter(is_ours).collect();
    breaches.sort_by_key(|breach| (breach.second, std::cmp::Reverse(breach.shortfall())));
    let mut chosen: Vec<(InstructionId, u8, Remedy, String)> = Vec::new();
    for breach in breaches {
        let block = &flow.graph.blocks[flow.graph.block_of(breach.second)];
        let is_straight = (block.first..breach.second).contains(&breach.first);
        let start = if is_straight { InstructionId(breach.first.0 + 1) } else { block.first };
        let mut between = chosen.iter().rev().take_while(|earlier| earlier.0 >= start);
        let states = match breach.remedy {
            Remedy::States { .. } => {
                let waits = planned.partition_point(|&(id, _)| id <= breach.second)
                    - planned.partition_point(|&(id, _)| id < start);
                let left = usize::from(breach.shortfall()).saturating_sub(waits) as u8;
                between.fold(left, |left, earlier| left.saturating_sub(earlier.1))
            }
            remedy => u8::from(!between.any(|earlier| earlier.2 == remedy)),
        };
        if states > 0 {
            chosen.push((breach.second, states, breach.remedy, breach.statement(flow, states)));
        }
    }
    chosen.into_iter().map(|(id, .., lines)| (id, lines)).collect()
}
