//! Questions about one wait or one load.

use std::cell::LazyCell;
use std::cmp::Reverse;

use gcnls_asm::{InstructionId, Program};
use gcnls_isa::{Counter, Traits, Waits};

use super::{Event, Hold, Operation, event, statements, tighten};
use crate::Depth;
use crate::flow::Flow;
use crate::op::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Load {
    pub instruction: InstructionId,
    pub counter: Counter,
}

/// The loads and copies that may be in flight when a wait is reached, oldest first for each counter. A wait on `xcnt`
/// also has the instructions whose addresses may not be translated.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WaitEffect {
    pub retired: Vec<Load>,
    pub in_flight: Vec<Load>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResultWait {
    /// The weakest wait that is enough just before `first_use`, such as `s_waitcnt vmcnt(1)`.
    pub wait: String,
    pub first_use: Option<InstructionId>,
}

/// What a wait instruction does; `None` for any other.
pub fn wait_effect(program: &Program, instruction: InstructionId) -> Option<WaitEffect> {
    wait_effects(program)(instruction)
}

/// [`wait_effect`] for many instructions, at the cost of one analysis.
pub fn wait_effects(program: &Program) -> impl Fn(InstructionId) -> Option<WaitEffect> {
    let flow = LazyCell::new(move || Flow::new(program, Depth::Warnings));
    move |instruction| {
        let waits = Some(Op::new(program, instruction)).filter(|op| op.is(Traits::WAIT))?.waits();
        Some(effect(&flow, instruction, waits))
    }
}

fn effect(flow: &Flow, instruction: InstructionId, waits: Waits) -> WaitEffect {
    let family = flow.family();
    let scoreboard = flow.scoreboard();
    let block = flow.graph.block_of(instruction);
    let mut reaching = scoreboard.at_start(block).clone();
    let earlier = scoreboard.events(block).iter().take_while(|event| event.id() < instruction);
    earlier.for_each(|event| reaching.apply(event));
    let is_listed = |operation: &&Operation| match operation.queue.is_translation() {
        true => waits[Counter::X].is_some() && !flow.op(instruction).is_wait_for_idle(),
        false => operation.is_load() || operation.hold == Hold::LdsSource,
    };
    let mut loads: Vec<_> = reaching.operations().iter().filter(is_listed).collect();
    loads.sort_by_key(|load| (load.queue.counter(family), Reverse(load.age), load.id));
    loads.dedup_by_key(|load| (load.id, load.queue));
    let mut effect = WaitEffect::default();
    for load in loads {
        let list =
            if load.is_retired_by(family, waits) { &mut effect.retired } else { &mut effect.in_flight };
        list.push(Load { instruction: load.id, counter: load.queue.counter(family) });
    }
    effect
}

/// The wait that an instruction's result needs; `None` if it has no result that arrives late.
pub fn result_wait(program: &Program, instruction: InstructionId) -> Option<ResultWait> {
    let family = program.target.family();
    let mut events = Vec::new();
    event::collect(family, Op::new(program, instruction), &mut events);
    let loads = events.iter().filter_map(|event| match event {
        Event::Issue(load) if load.is_load() => Some(*load),
        _ => None,
    });
    let loads: Vec<_> = loads.collect();
    loads.first()?;
    let flow = Flow::new(program, Depth::Warnings);
    let mut waits = Waits::default();
    let mut first_use = None;
    for load in loads {
        let (user, age) = nearest_use(&flow, load).unzip();
        let counter = load.queue.counter(family);
        tighten(&mut waits, counter, age.unwrap_or(0).min(counter.limit(family) - 1));
        first_use = first_use.or(user);
    }
    Some(ResultWait { wait: statements(family, waits), first_use })
}

/// The instruction that needs a load soonest, and the count that waits for the load there.
fn nearest_use(flow: &Flow, load: Operation) -> Option<(InstructionId, u8)> {
    let family = flow.family();
    let mut uses = Vec::new();
    let mut events = Vec::new();
    let counter = load.queue.counter(family);
    // The count is `None` after a FLAT access, which leaves zero as the only safe count.
    let mut step = |op: Op, count: Option<u8>| {
        events.clear();
        event::collect(family, op, &mut events);
        events.iter().try_fold(count?, |count, event| match event {
            Event::Flat(_, on) if *on == counter => None,
            Event::Issue(later)
                if later.queue == load.queue && later.queue.is_in_order() && op.id != load.id =>
            {
                let is_sure = !flow.graph.blocks[flow.graph.block_of(op.id)].may_skip;
                Some(counter.limit(family).min(count + u8::from(is_sure)))
            }
            _ => Some(count),
        })
    };
    let start = step(flow.op(load.id), Some(0));
    flow.graph.walk(flow.graph.block_of(load.id), load.id, start, |id, count| {
        let op = flow.op(id);
        if op.accesses().any(|access| load.blocks(flow, op, access)) {
            uses.push((id, count.unwrap_or(0)));
            return false;
        }
        *count = step(op, *count);
        id != load.id
    });
    uses.into_iter().min_by_key(|&(_, count)| count)
}
