//! Finds the instructions that use something which an operation in flight still holds.

use std::cell::OnceCell;

use gcnls_asm::InstructionId;
use gcnls_isa::{Access, Counter, Family, Feature, Space, Traits, Transfer, Unit, Waits};

use super::feasible::Feasibility;
use super::other_lanes::OtherLanes;
use super::translation::may_be_replayed;
use super::{
    Event, Hold, InFlight, LdsLoads, NeededWaits, Operation, Queue, deallocates, is_flat, must_follow,
    tighten,
};
use crate::flow::Flow;
use crate::graph::BlockId;
use crate::op::Op;
use crate::set::RegisterSet;

/// An access that comes too early, and the wait that mends it.
pub struct MissingWait {
    pub user: InstructionId,
    /// None where the two meet in memory.
    pub access: Option<Access>,
    pub operation: Operation,
    pub wait: Waits,
}

pub struct MissingWaits {
    /// In the order of their users.
    pub all: Vec<MissingWait>,
    /// The first user for which the search that compares branch conditions ran out of budget.
    pub first_unchecked: Option<InstructionId>,
    /// A finding that spans blocks might have been cleared with more steps for the values in loops.
    pub is_hurried: bool,
}

struct Search<'f, 'a> {
    flow: &'f Flow<'a>,
    feasibility: Feasibility<'f, 'a>,
    found: Vec<MissingWait>,
    /// The operations that were in flight on the counter of a missing wait: one missing wait explains all their uses.
    /// For each instruction, a bit for each of its queues.
    explained: Vec<u32>,
    /// For each counter, the latest finding that no wait has followed yet, with what was in flight there. Later uses of
    /// those operations tighten its fix.
    open: [(usize, Vec<Operation>); Counter::ALL.len()],
    /// Whether the current block has a possible finding. Its verdict may depend on other blocks, so it is not memoised.
    has_suspect: bool,
    other_lanes: OtherLanes,
    lds_loads: OnceCell<LdsLoads>,
}

pub fn missing_waits(flow: &Flow) -> MissingWaits {
    let mut search = Search {
        flow,
        feasibility: Feasibility::new(flow),
        found: Vec::new(),
        explained: vec![0; flow.program.instructions.len()],
        open: Default::default(),
        has_suspect: false,
        other_lanes: OtherLanes::default(),
        lds_loads: OnceCell::new(),
    };
    let mut memo = flow.memo("missing waits");
    let mut suspects = Vec::new();
    for &id in &flow.graph.order {
        memo.unless_known_clean(id, flow.scoreboard().at_start(id).meaning(flow), || {
            search.block(id);
            suspects.extend(search.has_suspect.then_some(id));
            !std::mem::take(&mut search.has_suspect)
        });
    }
    while search.feasibility.sharpen() {
        search.found.clear();
        search.explained.fill(0);
        suspects.iter().for_each(|&id| search.block(id));
    }
    search.found.sort_by_key(|missing| missing.user);
    search.found.dedup_by(|missing, kept| {
        if missing.user == kept.user {
            missing.wait.iter().for_each(|(counter, count)| tighten(&mut kept.wait, counter, count));
        }
        missing.user == kept.user
    });
    let first_unchecked = search.feasibility.first_unchecked();
    MissingWaits { all: search.found, first_unchecked, is_hurried: search.feasibility.is_hurried() }
}

impl Search<'_, '_> {
    fn block(&mut self, id: BlockId) {
        let flow = self.flow;
        let block = &self.flow.graph.blocks[id];
        let mut state = flow.scoreboard().at_start(id).clone();
        let mut events = flow.scoreboard().events(id);
        let held =
            |state: &InFlight| state.operations().iter().filter_map(|held| held.hold.registers()).collect();
        let mut busy: RegisterSet = held(&state);
        let may_replay = flow.family() == Family::Gfx1250 && flow.program.target.xnack != Some(false);
        self.open.iter_mut().for_each(|(_, operations)| operations.clear());
        for op in flow.ops(block) {
            while let [event @ (Event::Wait(id, _) | Event::Drain(id, _)), rest @ ..] = events
                && *id == op.id
            {
                state.apply(event);
                events = rest;
                if let Event::Wait(_, waits) = event {
                    busy = held(&state);
                    if !self.found.is_empty() {
                        waits.iter().for_each(|(counter, _)| self.open[counter as usize].1.clear());
                    }
                }
            }
            if may_replay && (op.is(Traits::PREFETCH) || op.transfer() == Some(Transfer::Atomic)) {
                self.examine_replay(op, &state);
            }
            if op.is(Traits::BARRIER | Traits::MESSAGE) || op.space() == Some(Space::Lds) {
                self.examine_memory(id, op, &state);
            }
            if op.accesses().any(|access| busy.has_any(access.registers())) && !self.examine(id, op, &state) {
                // A full counter may have retired what made it look busy.
                busy = held(&state);
            }
            while let [event, rest @ ..] = events
                && event.id() == op.id
            {
                state.apply(event);
                if let Some(registers) = event.operation().and_then(|new| new.hold.registers()) {
                    busy.insert(registers);
                }
                events = rest;
            }
        }
    }

    /// The checks that need no witness: only a write that no wait seems to allow for is blamed.
    fn examine_memory(&mut self, block: BlockId, op: Op, state: &InFlight) {
        let is_barrier = op.is(Traits::BARRIER);
        if is_barrier {
            self.examine_write(block, op, state, (Queue::Lds, Hold::Lds));
        }
        if !state.is_lds_filled && (is_barrier || reads_lds(op)) {
            for queue in [Queue::Vector, Queue::AsyncLoad, Queue::Tensor] {
                self.examine_write(block, op, state, (queue, Hold::Lds));
            }
        }
        if deallocates(self.flow.family(), op) {
            self.examine_write(block, op, state, (Queue::Store, Hold::Scratch));
        }
    }

    /// No branch lies between the two instructions, as hardware waits for `xcnt` at each.
    fn examine_replay(&mut self, op: Op, state: &InFlight) {
        let is_in_way = |held: &&Operation| must_follow(op, held) && may_be_replayed(self.flow, held, op);
        let Some(&operation) = state.operations().iter().rfind(is_in_way) else { return };
        self.has_suspect = true;
        if !self.is_explained(&operation) {
            state
                .operations()
                .iter()
                .filter(|held| held.queue.is_translation())
                .for_each(|held| self.explain(held));
            let wait = Waits::default().with(self.flow.family(), Counter::X, 0);
            self.found.push(MissingWait { user: op.id, access: None, operation, wait });
        }
    }

    fn examine_write(&mut self, block: BlockId, op: Op, state: &InFlight, key: (Queue, Hold)) {
        let flow = self.flow;
        let is_write = |held: &&Operation| held.key() == key && !held.is_waited;
        let Some(&operation) = state.on_any_path().find(is_write) else { return };
        self.has_suspect = true;
        if (!op.is(Traits::BARRIER) || is_read_next(flow, block, op, flow.op(operation.id)))
            && let Some(youngest) = self.confirm(operation, block, op)
            && !self.is_explained(&youngest)
            && let Some(operation) = self.write_needed_by(op, youngest)
        {
            self.explain(&youngest);
            let mut wait = Waits::default();
            tighten(&mut wait, operation.queue.counter(flow.family()), state.count_for(&operation));
            self.found.push(MissingWait { user: op.id, access: None, operation, wait });
        }
    }

    /// The write that an instruction has to wait for. Among loads into LDS it may be an older one, or none.
    fn write_needed_by(&self, op: Op, youngest: Operation) -> Option<Operation> {
        if !youngest.is_load_into_lds() {
            return Some(youngest);
        }
        self.lds_loads
            .get_or_init(|| LdsLoads::new(self.flow, NeededWaits::Reported))
            .needed_by(op, &youngest)
    }

    fn is_explained(&self, operation: &Operation) -> bool {
        self.explained[operation.id.index()] >> operation.queue as u8 & 1 != 0
    }

    fn explain(&mut self, operation: &Operation) {
        self.explained[operation.id.index()] |= 1 << operation.queue as u8;
    }

    /// The operation, if a path that the branches allow brings it to `user`.
    fn confirm(&mut self, operation: Operation, block: BlockId, user: Op) -> Option<Operation> {
        if self.other_lanes.are_apart(self.flow, operation, user) {
            return None;
        }
        if (self.flow.graph.blocks[block].first..user.id).contains(&operation.id) {
            return Some(operation).filter(|_| self.feasibility.can_issue(&operation));
        }
        self.feasibility.at(operation, block, user.id)
    }

    /// Records the wait that an instruction lacks for its registers, and tells whether any operation holds one of them.
    #[inline(never)]
    fn examine(&mut self, block: BlockId, op: Op, state: &InFlight) -> bool {
        let is_indexed = self.flow.graph.blocks[block].is_indexed;
        let flow = self.flow;
        let family = self.flow.family();
        let is_exact = |access: &Access| !(op.is(Traits::MOVREL) || is_indexed && access.first().is_vector());
        let named = op.accesses().map(Access::registers).collect::<RegisterSet>();
        let mut missing = None;
        let mut is_held = false;
        for &operation in state
            .operations()
            .iter()
            .filter(|held| held.hold.registers().is_some_and(|held| named.has_any(held)))
        {
            is_held = true;
            let conflicts = |&access: &Access| {
                operation.blocks(flow, op, access) && !may_land_in_order(flow, &operation, op, access)
            };
            let Some(access) = op.accesses().filter(is_exact).find(conflicts) else { continue };
            if operation.queue.is_translation()
                && (flow.program.target.xnack == Some(false) || !may_be_replayed(flow, &operation, op))
            {
                continue;
            }
            self.has_suspect = true;
            let counter = operation.queue.counter(family);
            let (earlier, open) = &self.open[counter as usize];
            if let Some(then) =
                open.iter().find(|then| (then.id, then.queue) == (operation.id, operation.queue))
            {
                tighten(&mut self.found[*earlier].wait, counter, then.age);
            } else if !self.is_explained(&operation)
                && let Some(operation) = self.confirm(operation, block, op)
            {
                let missing = missing.get_or_insert(MissingWait {
                    user: op.id,
                    access: Some(access),
                    operation,
                    wait: Waits::default(),
                });
                tighten(&mut missing.wait, counter, state.count_for(&operation));
            }
        }
        let Some(missing) = missing else { return is_held };
        for (counter, _) in missing.wait.iter() {
            let operations = state.operations().iter().filter(|held| held.queue.counter(family) == counter);
            operations.clone().for_each(|operation| self.explain(operation));
            let (latest, open) = &mut self.open[counter as usize];
            *latest = self.found.len();
            open.clear();
            open.extend(operations.map(|held| Operation { age: state.count_for(held), ..*held }));
        }
        self.found.push(missing);
        true
    }
}

/// Whether two loads into one register may be right although FLAT keeps no order: before GFX9 both are likely to go to
/// global memory, and two that write halves may write different ones.
fn may_land_in_order(flow: &Flow, operation: &Operation, op: Op, access: Access) -> bool {
    let earlier = flow.op(operation.id);
    let is_vector_load = |op: Op| op.effects().unit == Unit::Vmem && op.writes_any(access.registers());
    let are_halves = access.is_partial() && earlier.accesses().any(|access| access.is_partial());
    let only_writes = !access.reads() || access.is_partial();
    (is_flat(earlier) || is_flat(op))
        && is_vector_load(earlier)
        && is_vector_load(op)
        && only_writes
        && (flow.family() < Family::Gfx9 || are_halves)
}

fn reads_lds(op: Op) -> bool {
    op.space() == Some(Space::Lds)
        && matches!(op.transfer(), Some(Transfer::Load | Transfer::Atomic))
        && !op.is_gds()
        && !op.is(Traits::LDS_BARRIER)
}

/// Whether LDS can be read after a barrier, with no other barrier first to order it. Two atomics do not race.
fn is_read_next(flow: &Flow, block: BlockId, barrier: Op, write: Op) -> bool {
    let is_atomic = |op: Op| op.transfer() == Some(Transfer::Atomic);
    let mut is_read = false;
    // GFX12 splits a barrier in two, and the first half is the one that a write has to precede.
    let halves = u8::from(flow.program.target.has(Feature::SplitBarrier));
    flow.graph.walk(block, barrier.id, 0, |id, barriers| {
        is_read |= reads_lds(flow.op(id)) && !(is_atomic(write) && is_atomic(flow.op(id)));
        *barriers += u8::from(flow.op(id).is(Traits::BARRIER));
        !is_read && *barriers <= halves
    });
    is_read
}
