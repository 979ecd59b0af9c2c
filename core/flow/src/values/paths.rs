//! Follows single paths through a kernel, so that what a rule finds on one has a witness.
//!
//! Where a branch depends on an unknown that all waves share, such as an argument, one side is chosen and the
//! [`Model`] finds values for which that happens. The other side is kept for a later path, unless a path has taken
//! it by then. A later path ends soon after it has rejoined code that has been seen.

use foldhash::{HashMap, HashSet};
use gcnls_isa::Traits;

use super::exploration::{Branching, Exploration};
use super::frontier::Frontier;
use super::interpreter::{Choice, Interpreter, Patience, Progress};
use super::model::Model;
use super::slice::{Slice, Step};
use super::start::Start;
use super::terms::SymbolSet;
use super::trace::Visit;
use crate::flow::Flow;
use crate::graph::{BlockId, LoopId};

/// A path goes on through code that has been seen for this many barriers, or this many blocks.
const OVERLAP_BARRIERS: usize = 2;
const OVERLAP_BLOCKS: usize = 32;
/// Where loops take one turn, the order of samples is of no interest. A path then ends once so many in a row have
/// repeated those of earlier paths.
const OVERLAP_SAMPLES: usize = 100;
/// One side of a branch is tried from this many paths, as those before may have ruled it out.
const ATTEMPTS: u8 = 3;
/// The steps for which a loop whose length is known runs with real values.
const LOOP_STEPS: usize = 4096;

/// A side of a branch: its block, and whether it is taken.
type Edge = (BlockId, bool);

/// A choice that can be made again the other way.
struct Fork {
    choice: Choice,
    is_taken: bool,
    frontier: Frontier,
    visits: usize,
    constraints: usize,
}

/// An edge that the choices before it ruled out.
struct Refusal {
    edge: Edge,
    /// The unknowns that it depends on.
    symbols: SymbolSet,
    /// How many more paths may be followed up to it.
    attempts: u8,
}

/// How far a path has gone since it last saw something new.
#[derive(Default)]
struct Overlap {
    barriers: usize,
    blocks: usize,
    repeated_samples: usize,
    /// The least depth of calls that the path has been at. It may not end in a call that it made itself.
    calls: usize,
}

struct Explorer<'a, 'p> {
    interpreter: Interpreter<'a, 'p>,
    model: Model,
    turns: u32,
    forks: Vec<Fork>,
    covered: HashSet<Edge>,
    /// A digest of the samples of each visit so far.
    sampled: HashSet<u64>,
    attempts: HashMap<Edge, u8>,
    /// The loops that have had their turns on some path.
    exhausted: HashSet<LoopId>,
    /// The loops that earlier paths entered.
    entered: HashSet<LoopId>,
    refused: Vec<Refusal>,
    /// The current path goes on at least to this position, as it may be able to take a refused edge.
    goal: usize,
}

/// Finds paths that together take each side of each branch that a model could be found for. A loop whose length is
/// free takes `turns` turns.
pub(super) fn explore(flow: &Flow, slice: &Slice, start: &Start, turns: u32) -> Exploration {
    let patience =
        Patience { undecided_turns: 1, turns: turns + 1, steps: LOOP_STEPS, total_steps: usize::MAX };
    let mut explorer = Explorer {
        interpreter: Interpreter::new(flow, slice, start, patience, true),
        model: Model::default(),
        turns,
        forks: Vec::new(),
        covered: HashSet::default(),
        sampled: HashSet::default(),
        attempts: HashMap::default(),
        exhausted: HashSet::default(),
        entered: HashSet::default(),
        refused: Vec::new(),
        goal: 0,
    };
    let mut paths = Vec::new();
    let mut shared = 0;
    let outcome = loop {
        let is_whole = explorer.follow();
        let Explorer { interpreter, model, .. } = &explorer;
        let visits = &interpreter.trace.visits;
        paths.push(Branching {
            shared,
            visits: visits[shared..].to_vec(),
            is_whole,
            model: model.solution(),
        });
        if let Some(last) = visits.last().filter(|_| interpreter.is_past_budget()) {
            break Err(last.block);
        }
        match explorer.resume() {
            Some(visits) => shared = visits,
            None => break Ok(()),
        }
    };
    Exploration { steps: explorer.interpreter.steps, trace: explorer.interpreter.trace, paths, outcome }
}

impl Explorer<'_, '_> {
    /// Runs the current path, and tells whether it came to its end.
    fn follow(&mut self) -> bool {
        let mut overlap = Overlap { calls: self.interpreter.frontier.callers.len(), ..Overlap::default() };
        let mut entered = HashSet::default();
        let is_whole = loop {
            match self.interpreter.advance() {
                Progress::Done => break true,
                Progress::Choose(choice) => self.choose(*choice),
                Progress::Ran => {}
            }
            let Interpreter { trace, flow, frontier, loops, .. } = &self.interpreter;
            let Some(visit) = trace.visits.last() else { continue };
            let samples = trace.samples(visit).iter();
            overlap.barriers +=
                samples.filter(|sample| flow.op(sample.instruction).is(Traits::BARRIER)).count();
            overlap.blocks += 1;
            if self.turns == 1 && !trace.samples(visit).is_empty() {
                let is_new = self.sampled.insert(trace.digest(visit));
                overlap.repeated_samples =
                    if is_new { 0 } else { overlap.repeated_samples + trace.samples(visit).len() };
            }
            let new_loop = loops.innermost(visit.block).filter(|id| !self.entered.contains(id));
            entered.extend(new_loop);
            if cover(&mut self.covered, visit)
                || new_loop.is_some()
                || loops.position(visit.block) < self.goal && visit.is_certain
            {
                overlap = Overlap { calls: overlap.calls, ..Overlap::default() };
            }
            overlap.calls = overlap.calls.min(frontier.callers.len());
            let is_enough = overlap.barriers > OVERLAP_BARRIERS
                || overlap.blocks > OVERLAP_BLOCKS
                || overlap.repeated_samples > OVERLAP_SAMPLES;
            let is_alone = || frontier.cohorts().count() == 1 && frontier.callers.len() <= overlap.calls;
            let is_astray =
                || !visit.is_certain && frontier.cohorts().all(|cohort| is_seen(&self.covered, cohort.block));
            if is_enough && (is_alone() || is_astray()) || self.interpreter.is_past_budget() {
                break false;
            }
        };
        self.entered.extend(entered);
        is_whole
    }

    fn choose(&mut self, choice: Choice) {
        let block = choice.cohort.block;
        let condition = choice.condition;
        let Interpreter { frontier, trace, .. } = &self.interpreter;
        let constraints = self.model.len();
        let preferred = self.preferred(block);
        let is_taken = self.model.prefer(&trace.terms, condition, preferred);
        let other = (block, !is_taken);
        if self.is_new(other) {
            let attempts = self.attempts.entry(other).or_default();
            if *attempts < ATTEMPTS {
                *attempts += 1;
                self.forks.push(Fork {
                    choice: choice.clone(),
                    is_taken: !is_taken,
                    frontier: frontier.clone(),
                    visits: trace.visits.len(),
                    constraints,
                });
            }
        }
        self.take(choice, is_taken);
    }

    fn take(&mut self, Choice { cohort, .. }: Choice, is_taken: bool) {
        let target = self.target((cohort.block, is_taken));
        let Interpreter { frontier, loops, .. } = &self.interpreter;
        let has_had_turns = frontier.frame.loops.iter().filter(|active| active.turn + 1 >= self.turns);
        let left =
            has_had_turns.filter(|active| target.is_none_or(|target| !loops.contains(active.id, target)));
        self.exhausted.extend(left.map(|active| active.id));
        if let Some(visit) = self.interpreter.trace.visits.last_mut() {
            visit.is_chosen = true;
        }
        let waves = cohort.waves;
        self.interpreter.branch(cohort, if is_taken { waves } else { 0 }, if is_taken { 0 } else { waves });
    }

    /// Where an edge leads, if a probe can follow.
    fn target(&self, (block, is_taken): Edge) -> Option<BlockId> {
        let block = &self.interpreter.flow.graph.blocks[block];
        let target = if is_taken { block.taken } else { block.next };
        target.filter(|&target| self.interpreter.slice.reaches_probe(target))
    }

    /// Whether it leads on to something not yet seen. Going round a loop does not.
    fn is_new(&self, edge: Edge) -> bool {
        let loops = self.interpreter.loops;
        !self.covered.contains(&edge)
            && self.target(edge).is_some_and(|to| loops.position(to) > loops.position(edge.0))
    }

    /// Whether to take a block's branch.
    fn preferred(&self, block: BlockId) -> bool {
        let Interpreter { frontier, loops, .. } = &self.interpreter;
        if let Some(active) = frontier.frame.loops.last() {
            let stays =
                |is_taken| self.target((block, is_taken)).is_some_and(|to| loops.contains(active.id, to));
            if stays(true) != stays(false) {
                let turns = if self.exhausted.contains(&active.id) { self.turns.min(2) } else { self.turns };
                let goes_round = active.turn + 1 < turns || self.is_new((block, stays(true)));
                return goes_round == stays(true);
            }
        }
        let appeal = |is_taken| {
            let position = self.target((block, is_taken)).map(|to| std::cmp::Reverse(loops.position(to)));
            (self.is_new((block, is_taken)), !self.is_special_case((block, is_taken)), position)
        };
        appeal(true) > appeal(false)
    }

    /// Whether an edge leads to a block that only sets constants, such as a size of 0. They may rule out much code, which
    /// a later path would end too soon to see.
    fn is_special_case(&self, edge: Edge) -> bool {
        let Interpreter { flow, slice, .. } = &self.interpreter;
        self.target(edge).is_some_and(|block| {
            let sets_constant = |step: &Step| {
                step.observed.is_none()
                    && flow.op(step.id(&flow.graph.blocks[block])).reads().next().is_none()
            };
            !slice.steps(block).is_empty() && slice.steps(block).iter().all(sets_constant)
        })
    }

    /// Goes back to the latest fork that is still of use, and gives the number of visits before it.
    fn resume(&mut self) -> Option<usize> {
        loop {
            let Fork { choice, is_taken, frontier, visits, constraints } = self.forks.pop()?;
            let edge = (choice.cohort.block, is_taken);
            if self.covered.contains(&edge) {
                continue;
            }
            self.model.truncate(constraints);
            let leads_to_unseen = self.target(edge).is_some_and(|block| !is_seen(&self.covered, block));
            let Interpreter { trace, loops, .. } = &mut self.interpreter;
            let symbols = trace.terms.symbols(choice.condition);
            if self.model.prefer(&trace.terms, choice.condition, is_taken) != is_taken
                && !(leads_to_unseen
                    && self.model.len() > constraints
                    && self.model.reverse_last(&trace.terms))
            {
                self.refused.push(Refusal { edge, symbols, attempts: ATTEMPTS });
                continue;
            }
            self.covered.insert(edge);
            self.refused.retain(|refusal| refusal.attempts > 0 && !self.covered.contains(&refusal.edge));
            self.goal = 0;
            let is_ahead = |refusal: &Refusal| loops.position(refusal.edge.0) >= loops.position(edge.0);
            for refusal in
                self.refused.iter_mut().filter(|refusal| refusal.symbols & symbols != 0 && is_ahead(refusal))
            {
                refusal.attempts -= 1;
                self.goal = self.goal.max(loops.position(refusal.edge.0));
            }
            trace.visits.truncate(visits);
            self.interpreter.frontier = frontier;
            self.take(choice, is_taken);
            return Some(visits);
        }
    }
}

fn is_seen(covered: &HashSet<Edge>, block: BlockId) -> bool {
    [true, false].into_iter().any(|is_taken| covered.contains(&(block, is_taken)))
}

/// Notes the edges that a visit takes, and tells whether one is new.
fn cover(covered: &mut HashSet<Edge>, visit: &Visit) -> bool {
    let is_newly_taken = visit.taking != 0 && covered.insert((visit.block, true));
    let goes_straight_on = visit.passing != 0 || visit.taking == 0;
    is_newly_taken | (goes_straight_on && covered.insert((visit.block, false)))
}
