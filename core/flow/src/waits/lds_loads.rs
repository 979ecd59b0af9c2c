//! Tells loads into LDS apart by address, so that a wait for one buffer can leave the next one in flight. On gfx1250 it
//! does the same for copies out of LDS, and for the LDS instructions that a copy could overtake.
//!
//! The scoreboard keeps only the youngest load into LDS. This is the same analysis over the unrolled graph of a run
//! of the value analysis, with an entry for each set of bytes. `.autowait` relies on it, so it uses only what holds
//! in every launch, and where it cannot prove that two accesses are disjoint they overlap.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use gcnls_asm::InstructionId;
use gcnls_isa::{Feature, Space, Traits, Transfer};

use super::footprint::{FootprintId, Footprints};
use super::lockstep::is_in_lockstep;
use super::transfer::QueueTransfer;
use super::{Event, Hold, Operation, Queue, is_flat};
use crate::flow::Flow;
use crate::graph::Exit;
use crate::graph::value_set::ValueSet;
use crate::kernels::Body;
use crate::lds::{Access, Kind, Shape, is_address, is_group_barrier};
use crate::op::Op;
use crate::values::{Probe, Sample, Slice, Start, Trace, all_paths};

/// A load into LDS that may be in flight. Loads are ordered by age, so the minimum is the youngest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Load {
    age: u8,
    id: InstructionId,
}

/// For the barriers and the accesses to LDS about which something is proved: the youngest load of each queue that each has
/// to wait for, if there is one.
type Needs = HashMap<(InstructionId, Queue), Option<Load>>;

/// What becomes of the loads that an instruction has to wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NeededWaits {
    /// They complete there if `.autowait` is on, so each answer counts on the waits that those before it call for.
    Inserted,
    /// They stay in flight.
    Reported,
}

#[derive(Default)]
pub struct LdsLoads(Needs);

impl LdsLoads {
    /// The value analysis runs only if the program has a load into LDS.
    pub fn new(flow: &Flow, waits: NeededWaits) -> LdsLoads {
        let graph = &flow.graph;
        let events = (0..graph.blocks.len()).flat_map(|block| flow.scoreboard().events(block));
        let operations = events.filter_map(Event::operation);
        let is_copy = |new: &&Operation| new.is_load_into_lds() || new.hold == Hold::LdsSource;
        let mut queues: Vec<_> = operations.filter(is_copy).map(|copy| copy.queue).collect();
        if queues.is_empty() {
            return LdsLoads::default();
        }
        queues.extend((waits == NeededWaits::Inserted && queues[0].is_copy()).then_some(Queue::Lds));
        queues.sort_by_key(|&queue| queue as u8);
        queues.dedup();
        let is_probed = |op: &Op| may_use_lds(*op) || Shape::of(*op).is_some();
        let probed: Vec<_> = Op::all(flow.program).filter(is_probed).map(|op| op.id).collect();
        let slice = Slice::new(flow, Probe { instructions: &probed, operands: &is_address });
        let makes_no_call = |body: &&Body| {
            body.blocks.iter().all(|&block| matches!(graph.blocks[block].exit, Exit::Plain | Exit::Off))
        };
        let mut needs = Needs::default();
        let mut is_unproved = vec![false; graph.blocks.len()];
        for start in Start::everywhere(flow, None) {
            let run = start.body.filter(makes_no_call).map(|body| (body, all_paths(flow, &slice, &start)));
            match run.filter(|(_, trace)| trace.is_complete) {
                Some((body, trace)) => {
                    let unrolled = Unrolled::new(flow, body, trace, waits);
                    queues.iter().for_each(|&queue| unrolled.solve(queue, &mut needs));
                }
                None => start.entries().iter().for_each(|&entry| _ = graph.reach(entry, &mut is_unproved)),
            }
        }
        needs.retain(|&(id, _), _| !is_unproved[graph.block_of(id)]);
        LdsLoads(needs)
    }

    /// The load that an instruction has to wait for, where `youngest` is the last one in flight.
    pub fn needed_by(&self, op: Op, youngest: &Operation) -> Option<Operation> {
        // A FLAT store holds only memory, which may be LDS.
        if !may_overtake(youngest.queue, matches!(youngest.hold, Hold::Lds | Hold::Memory), op) {
            return None;
        }
        let Some(&proved) = self.0.get(&(op.id, youngest.queue)) else { return Some(*youngest) };
        // A wait that was inserted for a register may have completed it. Only writes keep the age of their oldest.
        let is_in_flight = |load: &Load| youngest.hold != Hold::Lds || load.age <= youngest.oldest_age;
        let Load { age, id } = proved.filter(is_in_flight)?;
        Some(Operation { id, age: age.max(youngest.age), ..*youngest })
    }
}

/// Whether an instruction has to wait for an earlier access to LDS in a queue, if the two share a byte. Of two loads into
/// one byte with no use between, the first is useless, so they are taken to differ.
fn may_overtake(queue: Queue, earlier_writes: bool, op: Op) -> bool {
    let kind = Shape::of(op).map(|shape| shape.kind);
    match queue {
        Queue::Lds if !op.is(Traits::ASYNC | Traits::TENSOR) || !op.is_lds_dma() => false,
        Queue::Tensor if op.is(Traits::TENSOR) => false,
        // It follows the copies before it by itself.
        Queue::AsyncLoad if op.effects().traits.contains(Traits::ASYNC | Traits::LDS_BARRIER) => false,
        _ if kind == Some(Kind::Fill) => queue == Queue::Lds || !earlier_writes,
        // Only a signal lets other waves go on.
        _ => {
            may_use_lds(op)
                && !op.is(Traits::BARRIER_WAIT)
                && (earlier_writes || !kind.is_some_and(Kind::only_reads))
        }
    }
}

/// Whether it may read or write LDS itself, or let other waves do so. A shuffle only passes through the unit.
fn may_use_lds(op: Op) -> bool {
    match op.space() {
        None => op.is(Traits::BARRIER),
        Some(Space::Lds) => op.transfer() != Some(Transfer::Other),
        Some(Space::Flat) => true,
        Some(_) => op.transfer() == Some(Transfer::Store) && op.is_lds_dma(),
    }
}

/// The youngest of one queue's accesses in flight for each set of bytes, and for whether they write it.
type Loads = BTreeMap<(FootprintId, bool), Load>;

/// One execution of a probed instruction.
#[derive(Clone, Copy)]
struct Step {
    id: InstructionId,
    action: Action,
}

#[derive(Clone, Copy)]
enum Action {
    Access(FootprintId),
    Barrier,
}

struct Unrolled<'f, 'a> {
    flow: &'f Flow<'a>,
    trace: Trace,
    /// For each visit.
    successors: Vec<Vec<usize>>,
    steps: Vec<Vec<Step>>,
    footprints: Footprints,
    /// Whether the other waves run the same code as this one after each barrier.
    knows_other_waves: bool,
    waits: NeededWaits,
}

impl<'f, 'a> Unrolled<'f, 'a> {
    fn new(flow: &'f Flow<'a>, body: &Body, mut trace: Trace, waits: NeededWaits) -> Self {
        let mut footprints = Footprints::default();
        let mut steps = Vec::new();
        for visit in trace.visits.clone() {
            let samples = trace.samples(&visit).to_vec();
            let step = |sample: &Sample| {
                let id = sample.instruction;
                if flow.op(id).is(Traits::BARRIER) {
                    return Step { id, action: Action::Barrier };
                }
                let access = Access::new(flow, &mut trace, visit.waves, sample);
                let bytes = footprints.add(flow, &trace.terms, access);
                Step { id, action: Action::Access(bytes) }
            };
            steps.push(samples.iter().map(step).collect());
        }
        let has_other_barrier = body.ops(flow).any(|op| op.is(Traits::BARRIER) && !is_group_barrier(op));
        let knows_other_waves = !has_other_barrier && is_in_lockstep(flow, body);
        let successors = trace.successors(&flow.graph);
        Unrolled { flow, trace, successors, steps, footprints, knows_other_waves, waits }
    }

    fn solve(&self, queue: Queue, needs: &mut Needs) {
        let mut at_starts = vec![Loads::new(); self.steps.len()];
        let mut pending: BTreeSet<_> = (0..self.steps.len()).collect();
        while let Some(visit) = pending.pop_first() {
            let loads = self.run(queue, visit, at_starts[visit].clone(), needs);
            for &next in &self.successors[visit] {
                for (&bytes, &load) in &loads {
                    if at_starts[next].get(&bytes).is_none_or(|known| load.age < known.age) {
                        at_starts[next].insert(bytes, load);
                        pending.insert(next);
                    }
                }
            }
        }
    }

    /// Takes the loads in flight through a visit, and notes what each of its steps waits for.
    fn run(&self, queue: Queue, visit: usize, mut loads: Loads, needs: &mut Needs) -> Loads {
        let flow = self.flow;
        let block = self.trace.visits[visit].block;
        let mut events = flow.scoreboard().events(block);
        let mut advance = |loads: &mut Loads, end: u32| {
            let passed;
            (passed, events) = events.split_at(events.partition_point(|event| event.id().0 < end));
            let transfer = QueueTransfer::within(flow, block, queue, passed);
            loads.retain(|_, load| transfer.pass(load.age).map(|older| load.age = older).is_some());
        };
        for (index, &Step { id, action }) in self.steps[visit].iter().enumerate() {
            advance(&mut loads, id.0);
            let op = flow.op(id);
            let needed = match action {
                _ if loads.is_empty() => None,
                Action::Access(bytes) => self.youngest_into(self.footprints.bytes(bytes), &loads, queue, op),
                Action::Barrier => {
                    self.youngest_into(&self.touched_before_next_barrier(visit, index + 1), &loads, queue, op)
                }
            };
            // What VSKIP may skip gets no wait for the paths on which it is skipped.
            let is_automatic = flow.program.variables.autowait.is_on_at(flow.op(id).step());
            let is_waited =
                self.waits == NeededWaits::Inserted && is_automatic && !flow.graph.blocks[block].may_skip;
            if let Some(needed) = needed.filter(|_| is_waited) {
                loads.retain(|_, load| load.age < needed.age);
            }
            let known = needs.entry((id, queue)).or_default();
            *known = known.iter().copied().chain(needed).min();
            if let Action::Access(bytes) = action
                && let Some(writes) = joins(flow, queue, op)
            {
                advance(&mut loads, id.0 + 1);
                loads.insert((bytes, writes), Load { age: 0, id });
            }
        }
        advance(&mut loads, u32::MAX);
        loads
    }

    fn youngest_into(&self, touched: &ValueSet, loads: &Loads, queue: Queue, op: Op) -> Option<Load> {
        let clashes = |(bytes, writes): (FootprintId, bool)| {
            may_overtake(queue, writes, op) && !self.footprints.bytes(bytes).intersection(touched).is_empty()
        };
        loads.iter().filter(|&(&earlier, _)| clashes(earlier)).map(|(_, &load)| load).min()
    }

    /// What other waves may touch once they have passed the barrier before a step. A load that is still in flight at
    /// the next barrier is looked at again there.
    fn touched_before_next_barrier(&self, visit: usize, step: usize) -> ValueSet {
        if !self.knows_other_waves {
            return ValueSet::any();
        }
        let mut touched = BTreeSet::new();
        let mut seen = BTreeSet::new();
        // Of a split barrier, the wait that follows this signal lets them go on, and the next holds them up.
        let is_split = self.flow.program.target.has(Feature::SplitBarrier);
        let mut pending = vec![(visit, step, 1 + u8::from(is_split))];
        while let Some((visit, first, mut waits_left)) = pending.pop() {
            for step in &self.steps[visit][first..] {
                match step.action {
                    _ if waits_left == 0 => break,
                    Action::Access(bytes) => _ = touched.insert(bytes),
                    Action::Barrier => {
                        waits_left -= u8::from(!self.flow.op(step.id).is(Traits::BARRIER_SIGNAL))
                    }
                }
            }
            if waits_left > 0 {
                let new = self.successors[visit].iter().filter(|&&next| seen.insert((next, waits_left)));
                pending.extend(new.map(|&next| (next, 0, waits_left)));
            }
        }
        ValueSet::union_of(touched.into_iter().map(|bytes| self.footprints.bytes(bytes).clone()))
    }
}

/// Whether an instruction's access to LDS writes, if it stays in flight in this queue.
fn joins(flow: &Flow, queue: Queue, op: Op) -> Option<bool> {
    let kind = Shape::of(op).map(|shape| shape.kind);
    let is_member = match queue {
        Queue::Lds if is_flat(op) => true,
        Queue::Vector => kind == Some(Kind::Fill),
        Queue::AsyncLoad => kind == Some(Kind::Fill) && op.is(Traits::ASYNC),
        _ => Queue::of(flow.family(), op) == Some(queue),
    };
    is_member.then(|| !kind.is_some_and(Kind::only_reads))
}
