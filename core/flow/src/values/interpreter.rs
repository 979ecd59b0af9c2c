//! Runs a slice over the control-flow graph, for all waves of a work-group at once.
//!
//! A branch whose condition is known splits a cohort by wave. One whose condition is unknown sends it both ways,
//! unless the caller asks to choose. A loop's first turns run with real values, and then its header is widened.

use foldhash::{HashMap, HashSet};
use gcnls_isa::Control;

use super::cohort::{Cohort, Widening};
use super::frontier::{ActiveLoop, Frame, Frontier};
use super::machine::Machine;
use super::slice::Slice;
use super::start::Start;
use super::terms::{Spread, Terms, Value};
use super::trace::{Trace, Turn, Visit, WaveSet, waves_in};
use super::visit_graph::ClosedLoop;
use crate::flow::Flow;
use crate::graph::{BlockId, Exit, LoopId, Loops};
use crate::set::RegisterSet;

/// A run may take this many steps, beyond [`PASSES`] times the kernel's instructions.
const SPARE_STEPS: usize = 100_000;
const PASSES: usize = 16;

/// See [`Interpreter::is_detour`].
const UNCERTAIN_ENTRIES: u32 = 2;

/// The most buffers that a loop may rotate through, and still have them told apart in every turn.
const LONGEST_PERIOD: usize = 4;

pub(super) fn budget(flow: &Flow, start: &Start) -> usize {
    PASSES * start.size(flow) + SPARE_STEPS
}

/// How long a loop runs with real values.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    /// If it is unknown whether the loop goes on.
    pub undecided_turns: u32,
    /// If it is known: this many turns, and more until it has taken `steps`.
    pub turns: u32,
    pub steps: usize,
    /// Once the whole run has taken this many steps, each loop takes one pass, as it does past the budget.
    pub total_steps: usize,
}

/// A branch that all waves take or pass alike, although it is unknown which.
#[derive(Clone)]
pub(super) struct Choice {
    /// After the block that ends in the branch.
    pub cohort: Cohort,
    /// Is 1 if the branch is taken.
    pub condition: Value,
}

pub(super) enum Progress {
    Ran,
    Choose(Box<Choice>),
    Done,
}

pub(super) struct Interpreter<'a, 'p> {
    pub flow: &'a Flow<'p>,
    pub slice: &'a Slice<'a>,
    pub loops: &'a Loops,
    pub trace: Trace,
    pub frontier: Frontier,
    pub steps: usize,
    start: &'a Start<'a>,
    patience: Patience,
    budget: usize,
    /// Whether it follows one path, and so stops at each [`Choice`].
    is_choosing: bool,
    uncertain_entries: HashMap<LoopId, u32>,
    /// Those that have outlasted its patience on some path, and are not waited for again.
    long_loops: HashSet<LoopId>,
}

impl<'a, 'p> Interpreter<'a, 'p> {
    pub fn new(
        flow: &'a Flow<'p>,
        slice: &'a Slice<'a>,
        start: &'a Start<'a>,
        patience: Patience,
        is_choosing: bool,
    ) -> Interpreter<'a, 'p> {
        let mut interpreter = Interpreter {
            flow,
            slice,
            loops: flow.graph.loop_forest(),
            trace: Trace::new(Terms::new(flow.program.target.wave, start.group.waves(flow))),
            frontier: Frontier { frame: Frame::default(), callers: Vec::new(), maybe_ended: 0 },
            steps: 0,
            start,
            patience,
            budget: budget(flow, start),
            is_choosing,
            uncertain_entries: HashMap::default(),
            long_loops: HashSet::default(),
        };
        // A launch takes one entry. Where arguments are preloaded, today's firmware takes the last.
        let entries = start.cohorts(flow, &mut interpreter.trace.terms);
        let skipped = if is_choosing { entries.len().saturating_sub(1) } else { 0 };
        entries.into_iter().skip(skipped).for_each(|cohort| interpreter.enqueue(cohort));
        interpreter
    }

    pub fn is_past_budget(&self) -> bool {
        self.steps > self.budget
    }

    /// Whether no steps are left for a loop's turns. The trace takes note of that.
    fn must_hurry(&mut self, id: LoopId) -> bool {
        let is_late = self.steps > self.budget.min(self.patience.total_steps);
        self.trace.hurried_loops.extend(is_late.then_some(id));
        is_late
    }

    /// Runs the next block.
    pub fn advance(&mut self) -> Progress {
        loop {
            if self.frontier.is_turn_over(self.loops) {
                self.end_turn();
            } else if let Some(mut cohort) = self.frontier.frame.pending.pop() {
                self.enter_loops(&mut cohort);
                return self.run(cohort);
            } else if let Some(caller) = self.frontier.callers.pop() {
                let Frame { call, returned, .. } = std::mem::replace(&mut self.frontier.frame, caller);
                if let Some((call, cohort)) = call.zip(returned) {
                    self.send(Cohort { block: call, ..cohort }, self.flow.graph.blocks[call].next);
                }
            } else {
                return Progress::Done;
            }
        }
    }

    fn run(&mut self, mut cohort: Cohort) -> Progress {
        let block = &self.flow.graph.blocks[cohort.block];
        let steps = self.slice.steps(cohort.block);
        self.steps += 1 + steps.len();
        let first_sample = self.trace.samples.len();
        let mut machine = Machine::new(self.flow, self.start, block, &mut cohort, &mut self.trace);
        machine.is_memory_still = self.is_choosing;
        steps.iter().for_each(|&step| machine.step(step));
        let condition = match self.flow.op(block.last).effects().control {
            Control::Branch(condition) => Some(machine.condition(condition)),
            _ => None,
        };
        let turn = self.frontier.turn();
        let is_certain = self.is_certain(cohort.waves);
        let samples = first_sample..self.trace.samples.len();
        let waves = cohort.waves;
        let taking = 0;
        let passing = 0;
        self.trace.visits.push(Visit {
            block: cohort.block,
            waves,
            is_certain,
            turn,
            taking,
            passing,
            is_chosen: false,
            samples,
        });
        if matches!(block.exit, Exit::Opaque | Exit::Unknown) {
            cohort.registers.forget(RegisterSet::ALL);
        }
        self.trace.is_complete &= block.exit != Exit::Unknown;
        match (block.exit, condition) {
            (Exit::Call, _) => self.call(cohort),
            (Exit::Plain | Exit::Off | Exit::Opaque, Some(condition)) => {
                let terms = &self.trace.terms;
                let is_free = terms.spread(condition) == Spread::Group && condition.constant().is_none();
                if self.is_choosing && is_certain && is_free {
                    return Progress::Choose(Box::new(Choice { cohort, condition }));
                }
                let going = |unless: u64| {
                    let may_go = |&wave: &usize| terms.in_wave(condition, wave) != Some(unless);
                    waves_in(waves).filter(may_go).fold(0, |set, wave| set | 1 << wave)
                };
                self.branch(cohort, going(0), going(1));
            }
            _ => self.leave(cohort),
        }
        Progress::Ran
    }

    /// Sends waves on from the conditional branch that ends the last visit.
    pub fn branch(&mut self, cohort: Cohort, taking: WaveSet, passing: WaveSet) {
        let graph = &self.flow.graph;
        let block = cohort.block;
        if let Some(visit) = self.trace.visits.last_mut() {
            visit.taking = taking;
            visit.passing = passing;
        }
        let (next, taken) = (graph.blocks[block].next, graph.blocks[block].taken);
        if taking & passing != 0 {
            self.mark_undecided(&[next, taken]);
        }
        match (taking, passing) {
            (0, _) => self.send(cohort, next),
            (_, 0) => self.send(cohort, taken),
            _ => {
                let sides = [(taking, taken), (passing, next)];
                self.send_all(sides.map(|(waves, to)| (Cohort { waves, ..cohort.clone() }, to)));
            }
        }
    }

    /// Goes on from a block that ends in no conditional branch. A jump table may lead to any of its targets.
    fn leave(&mut self, cohort: Cohort) {
        let graph = &self.flow.graph;
        let block = cohort.block;
        let returns = graph.blocks[block].exit.may_return() && self.frontier.frame.call.is_some();
        if !returns && graph.successors(block).nth(1).is_none() && graph.blocks[block].exit != Exit::Unknown {
            return self.send(cohort, graph.successors(block).next());
        }
        let mut targets: Vec<_> = graph.successors(block).map(Some).collect();
        if returns {
            self.return_from_call(cohort.clone());
        } else if graph.blocks[block].exit == Exit::Unknown {
            targets.push(None);
        }
        self.mark_undecided(&targets);
        self.send_all(targets.into_iter().map(|to| (cohort.clone(), to)));
    }

    fn mark_undecided(&mut self, targets: &[Option<BlockId>]) {
        for active in &mut self.frontier.frame.loops {
            active.is_undecided |=
                !targets.iter().all(|to| to.is_some_and(|to| self.loops.contains(active.id, to)));
        }
    }

    fn call(&mut self, mut cohort: Cohort) {
        let graph = &self.flow.graph;
        let call = cohort.block;
        let frames = self.frontier.callers.iter().chain([&self.frontier.frame]);
        if frames.filter_map(|frame| frame.call).any(|earlier| earlier == call) || self.is_past_budget() {
            self.trace.is_complete = false;
            cohort.registers.forget(self.flow.usage().written_by_callees(graph, call));
            return self.send(cohort, graph.blocks[call].next);
        }
        let callee = Frame { call: Some(call), ..Frame::default() };
        self.frontier.callers.push(std::mem::replace(&mut self.frontier.frame, callee));
        graph.callees(call).iter().for_each(|&block| self.enqueue(Cohort { block, ..cohort.clone() }));
    }

    fn return_from_call(&mut self, cohort: Cohort) {
        let address = self.frontier.frame.call.and_then(|call| self.flow.graph.blocks[call].next);
        let live = address.map_or(RegisterSet::empty(), |address| self.slice.live_in(address));
        merge_into(&mut self.frontier.frame.returned, cohort, live, &mut self.trace.terms);
    }

    /// Those that end go last, so that they find their alternatives waiting.
    fn send_all(&mut self, cohorts: impl IntoIterator<Item = (Cohort, Option<BlockId>)>) {
        let mut cohorts: Vec<_> = cohorts.into_iter().collect();
        cohorts.sort_by_key(|(_, to)| !to.is_some_and(|to| self.slice.reaches_probe(to)));
        cohorts.into_iter().for_each(|(cohort, to)| self.send(cohort, to));
    }

    /// Moves a cohort along an edge from its block. It ends where no probe can follow.
    fn send(&mut self, cohort: Cohort, to: Option<BlockId>) {
        let Some(to) = to.filter(|&to| self.slice.reaches_probe(to)) else {
            if self.frontier.has_alternative(cohort.waves) {
                self.frontier.maybe_ended |= cohort.waves;
            }
            return;
        };
        let is_back = self.loops.position(to) <= self.loops.position(cohort.block);
        let cohort = Cohort { block: to, ..cohort };
        let mut around = self.frontier.frame.loops.iter_mut().rev();
        match is_back.then(|| around.find(|active| self.loops.all[active.id].header == to)).flatten() {
            Some(active) => {
                merge_into(&mut active.back, cohort, self.slice.live_in(to), &mut self.trace.terms)
            }
            None => self.enqueue(cohort),
        }
    }

    fn enqueue(&mut self, cohort: Cohort) {
        let pending = &mut self.frontier.frame.pending;
        let position = self.loops.position(cohort.block);
        match pending.binary_search_by(|waiting| position.cmp(&self.loops.position(waiting.block))) {
            Ok(at) => pending[at].merge(&cohort, self.slice.live_in(cohort.block), &mut self.trace.terms),
            Err(at) => pending.insert(at, cohort),
        }
    }

    fn enter_loops(&mut self, cohort: &mut Cohort) {
        let innermost = self.frontier.frame.loops.last().map(|active| active.id);
        let entered: Vec<_> =
            self.loops.around(cohort.block).take_while(|&id| Some(id) != innermost).collect();
        for id in entered.into_iter().rev() {
            let is_hurried = self.must_hurry(id) || self.is_detour(id, cohort.waves);
            let mut active = ActiveLoop {
                is_hurried,
                id,
                turn: 0,
                entered_at: self.steps,
                is_undecided: false,
                back: None,
                headers: Vec::new(),
                widening: None,
            };
            if self.loops.all[id].header == cohort.block {
                if is_hurried {
                    cohort.registers.forget(self.written_in(id));
                    active.widening = Some((Widening::new(cohort.clone()), 1));
                }
                active.headers.push(cohort.clone());
            }
            self.frontier.frame.loops.push(active);
        }
    }

    /// Whether a single path has entered a loop often enough without being certain to, which gives no witness.
    fn is_detour(&mut self, id: LoopId, waves: WaveSet) -> bool {
        if !self.is_choosing || self.is_certain(waves) {
            return false;
        }
        let entries = self.uncertain_entries.entry(id).or_default();
        *entries += 1;
        *entries > UNCERTAIN_ENTRIES
    }

    fn is_certain(&self, waves: WaveSet) -> bool {
        self.frontier.turn() != Turn::Widened && !self.frontier.has_alternative(waves)
    }

    fn written_in(&self, id: LoopId) -> RegisterSet {
        let graph = &self.flow.graph;
        let usage = self.flow.usage();
        let written = |&block: &BlockId| match graph.blocks[block].exit {
            Exit::Opaque | Exit::Unknown => RegisterSet::ALL,
            _ => usage.of(block).may_write() | usage.written_by_callees(graph, block),
        };
        self.loops.blocks(id).iter().map(written).fold(RegisterSet::default(), |all, written| all | written)
    }

    /// Starts the innermost loop's next turn, or leaves the loop.
    fn end_turn(&mut self) {
        let Some(mut active) = self.frontier.frame.loops.pop() else { return };
        let Some(mut back) = active.back.take() else { return };
        // It was entered past its header.
        if active.is_hurried && active.widening.is_none() {
            back.registers.forget(self.written_in(active.id));
        }
        active.turn += 1;
        let live = self.slice.live_in(back.block);
        if active.widening.is_none() && !self.goes_on(&active, back.waves) {
            let period = if self.is_choosing { 1 } else { period(&active.headers, &back, live) };
            let earlier = active.headers.iter().rev().nth(period - 1);
            active.widening = Some((Widening::new(earlier.unwrap_or(&back).clone()), period as u32));
            active.turn = 0;
            // Without an earlier header, the one that came back has still to run.
            if earlier.is_none() {
                return self.begin_turn(active, back);
            }
        }
        let header = match &mut active.widening {
            Some((widening, period)) if active.turn % *period == 0 => {
                if !widening.absorb(&back, live, &self.written_in(active.id), &mut self.trace.terms) {
                    let visits = self.trace.visits.len();
                    self.trace.closed_loops.push(ClosedLoop {
                        header: back.block,
                        visits,
                        period: *period as usize,
                    });
                    return;
                }
                widening.header.clone()
            }
            Some(_) => back,
            None => {
                active.headers.drain(..active.headers.len().saturating_sub(LONGEST_PERIOD - 1));
                active.headers.push(back.clone());
                back
            }
        };
        self.begin_turn(active, header);
    }

    fn begin_turn(&mut self, active: ActiveLoop, header: Cohort) {
        self.frontier.frame.loops.push(active);
        self.frontier.frame.pending.push(header);
    }

    /// Whether a loop's next turn runs with real values.
    fn goes_on(&mut self, active: &ActiveLoop, waves: WaveSet) -> bool {
        let Patience { undecided_turns, turns, steps, .. } = self.patience;
        if self.must_hurry(active.id) || active.is_hurried {
            return false;
        }
        if active.is_undecided || self.is_choosing && !self.is_certain(waves) {
            return active.turn < undecided_turns;
        }
        if active.turn < turns {
            return true;
        }
        if self.steps - active.entered_at >= steps && self.is_choosing {
            self.long_loops.insert(active.id);
        }
        self.steps - active.entered_at < steps && !self.long_loops.contains(&active.id)
    }
}

fn merge_into(slot: &mut Option<Cohort>, cohort: Cohort, live: &RegisterSet, terms: &mut Terms) {
    match slot {
        Some(waiting) => waiting.merge(&cohort, live, terms),
        None => *slot = Some(cohort),
    }
}

/// The number of turns after which the most registers hold again what they held, as where buffers alternate.
fn period(headers: &[Cohort], back: &Cohort, live: &RegisterSet) -> usize {
    let changes =
        headers.iter().rev().map(|earlier| earlier.registers.differences(&back.registers, live).len());
    // Two turns win a tie, as they keep the low bit of a counter known, which may be what selects a buffer.
    changes
        .zip(1..)
        .min_by_key(|&(changed, period)| (changed, changed > 0 && period != 2))
        .map_or(1, |(_, period)| period)
}
