//! Follows operations in flight along the paths that the branches allow.
//!
//! A search starts at the blocks that issue the operations, and carries each one's age from block to block until a
//! wait retires it. Two things keep it from paths that cannot run:
//!
//! - It may mind one *subject*, such as the value of an SGPR. It then carries the values that the subject can still
//!   have, each branch keeps only those that choose its side, and a path with none left ends.
//! - A side of a branch that needs one exact value is left out if every path to it has already ruled that value out.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::Queue;
use super::transfer::QueueTransfer;
use crate::flow::Flow;
use crate::graph::conditions::{self, Demand, Possible, Samples, Tests};
use crate::graph::{BlockId, Exit, RoutineId};

/// The work that all searches together may do, roughly in instructions. Past that, every path counts as possible.
const BUDGET: usize = 3_000_000;

/// For each block, the least age that an operation can have at its start, or `ABSENT`.
pub type Ages = Vec<u8>;

pub const ABSENT: u8 = u8::MAX;

/// A block at whose end an operation is in flight, and its age there.
pub type Source = (BlockId, u8);

/// What is known of one block, each part from when a search first needs it.
#[derive(Clone, Default)]
struct Facts {
    /// Whether anything but its predecessors leads to it: a call, or code that cannot be seen.
    is_open: bool,
    /// Whether its branch can fall through, and whether it can be taken.
    sides: Option<[bool; 2]>,
    tests: OnceCell<Tests>,
    transfers: [Option<QueueTransfer>; Queue::ALL.len()],
    /// For the search with this number: the ages that have arrived, each with what the subject can be.
    arrivals: (usize, Vec<(u8, Possible)>),
    /// For the samples with this number: what the block sets their subject to, and what each side allows.
    verdicts: (usize, Option<Possible>, [Possible; 2]),
}

pub struct Paths<'f, 'a> {
    flow: &'f Flow<'a>,
    facts: Vec<Facts>,
    /// Every set of samples so far. A set's number is one more than its index.
    samples: Vec<Samples>,
    searches: usize,
    pub budget: usize,
}

/// The state of one search.
struct Search {
    queue: Queue,
    /// An index into [`Paths::samples`].
    samples: Option<usize>,
    ages: Ages,
    /// The blocks at whose ends an operation has come to be in flight, with its age and what the subject can be.
    pending: Vec<(BlockId, u8, Possible)>,
    /// What the subject can be at each call that the operations have reached.
    at_calls: HashMap<BlockId, Possible>,
    /// How they have come to the returns of each routine.
    at_returns: HashMap<RoutineId, Vec<(u8, Possible)>>,
    /// For each routine, whether it can issue one of the operations, which then return to any caller.
    has_source: Vec<bool>,
}

impl<'f, 'a> Paths<'f, 'a> {
    pub fn new(flow: &'f Flow<'a>) -> Self {
        let graph = &flow.graph;
        let mut facts = vec![Facts::default(); graph.blocks.len()];
        graph.roots.iter().for_each(|&root| facts[root].is_open = true);
        for (id, block) in graph.blocks.iter().enumerate() {
            let after_unseen = graph.successors(id).filter(|_| block.exit == Exit::Opaque);
            after_unseen.chain(graph.callees(id).iter().copied()).for_each(|open| facts[open].is_open = true);
        }
        Paths { flow, facts, samples: Vec::new(), searches: 0, budget: BUDGET }
    }

    /// `None` once the budget has run out.
    pub fn spend(&mut self, work: usize) -> Option<()> {
        self.budget = self.budget.saturating_sub(work);
        (self.budget > 0).then_some(())
    }

    pub fn tests(&self, block: BlockId) -> &Tests {
        self.facts[block]
            .tests
            .get_or_init(|| conditions::tests(self.flow.program, &self.flow.graph.blocks[block]))
    }

    /// None if they cannot all be seen.
    fn predecessors(&self, block: BlockId) -> &'f [BlockId] {
        if self.facts[block].is_open { &[] } else { self.flow.graph.predecessors(block) }
    }

    /// A block, then the blocks that always run just before it.
    pub fn approach(&self, block: BlockId) -> Vec<BlockId> {
        let sole = |&later: &BlockId| match *self.predecessors(later) {
            [earlier] => Some(earlier),
            _ => None,
        };
        std::iter::successors(Some(block), sole).collect()
    }

    /// Whether a block's branch can fall through, and whether it can be taken.
    fn sides(&mut self, id: BlockId) -> [bool; 2] {
        self.facts[id].sides.unwrap_or_else(|| {
            let tests = self.tests(id).clone();
            let sides = [false, true].map(|is_taken| {
                let mut demands = tests.iter().filter_map(|test| test.demand(is_taken));
                demands.all(|demand| self.rule_out(id, demand).is_none())
            });
            *self.facts[id].sides.insert(sides)
        })
    }

    /// Traces a demand back from the end of a block. Succeeds if every path has a branch that contradicts it.
    fn rule_out(&mut self, block: BlockId, demand: Demand) -> Option<()> {
        let flow = self.flow;
        let mut seen = HashMap::default();
        let mut stack = vec![(block, demand)];
        while let Some((id, mut demand)) = stack.pop() {
            match seen.insert(id, demand) {
                Some(known) if known == demand => continue,
                // A loop counts the register up or down, so it may reach any value.
                Some(_) => return None,
                None => self.spend(8)?,
            }
            let block = &flow.graph.blocks[id];
            let usage = flow.usage().of(id);
            if flow.usage().written_by_callees(&flow.graph, id).has(demand.register) {
                return None;
            }
            if usage.is_indexed || usage.written.has(demand.register) {
                self.spend(block.ids().len())?;
                demand = flow.ops(block).rev().try_fold(demand, Demand::before)?;
            }
            if self.predecessors(id).is_empty() {
                return None;
            }
            for &earlier in self.predecessors(id) {
                let falls = flow.graph.blocks[earlier].next == Some(id);
                let jumps = flow.graph.targets(earlier).contains(&id);
                let tests = self.tests(earlier);
                if falls && demand.passes(tests, false) || jumps && demand.passes(tests, true) {
                    stack.push((earlier, demand));
                }
            }
        }
        Some(())
    }

    /// What the subject can be after a block, if it falls through and if it jumps.
    fn exits(&mut self, id: BlockId, samples: Option<usize>, possible: Possible) -> Option<[Possible; 2]> {
        self.spend(4)?;
        let sides = self.sides(id).map(|is_possible| if is_possible { Samples::ANY } else { 0 });
        let Some(index) = samples else { return Some(sides.map(|side| side & possible)) };
        if self.facts[id].verdicts.0 != index + 1 {
            let flow = self.flow;
            let block = &self.flow.graph.blocks[id];
            let mut set = None;
            if self.samples[index].subject.is_in(&flow.usage().of(id).written) {
                self.spend(block.ids().len())?;
                set = flow.ops(block).rev().find_map(|op| self.samples[index].set_by(op));
            }
            let allowed = [false, true].map(|is_taken| self.samples[index].allowed(self.tests(id), is_taken));
            self.facts[id].verdicts = (index + 1, set, allowed);
        }
        let (_, set, allowed) = self.facts[id].verdicts;
        Some([0, 1].map(|side| set.unwrap_or(possible) & allowed[side] & sides[side]))
    }

    /// Whether a routine that a block calls may change the subject.
    fn call_changes_subject(&self, block: BlockId, samples: Option<usize>) -> bool {
        let written = || self.flow.usage().written_by_callees(&self.flow.graph, block);
        samples.is_some_and(|index| self.samples[index].subject.is_in(&written()))
    }

    /// What the subject can be at the start of a block, given the branches that always come before it.
    fn possible_at(&mut self, block: BlockId, samples: Option<usize>) -> Option<Possible> {
        let mut possible = Samples::ANY;
        for pair in self.approach(block).windows(2).rev() {
            let (earlier, later) = (pair[1], pair[0]);
            let [falls, jumps] = self.exits(earlier, samples, possible)?;
            possible = if self.flow.graph.blocks[earlier].next == Some(later) { falls } else { jumps };
            if self.flow.graph.blocks[earlier].exit == Exit::Call
                && self.call_changes_subject(earlier, samples)
            {
                possible = Samples::ANY;
            }
        }
        Some(possible)
    }

    /// Follows operations from the ends of their blocks. `None` if the budget runs out.
    pub fn search(&mut self, queue: Queue, sources: &[Source], samples: Option<Samples>) -> Option<Ages> {
        let graph = &self.flow.graph;
        let samples = samples.map(|samples| {
            self.samples.iter().position(|known| *known == samples).unwrap_or_else(|| {
                self.samples.push(samples);
                self.samples.len() - 1
            })
        });
        self.searches += 1;
        self.spend(graph.blocks.len() / 8)?;
        let mut is_source = vec![false; graph.routines.len()];
        sources
            .iter()
            .filter_map(|&(block, _)| graph.blocks[block].routine)
            .for_each(|at| is_source[at] = true);
        let mut search = Search {
            queue,
            samples,
            ages: vec![ABSENT; graph.blocks.len()],
            pending: Vec::new(),
            at_calls: HashMap::default(),
            at_returns: HashMap::default(),
            has_source: graph.holds_in_callees(|routine| is_source[routine]),
        };
        for &(source, age) in sources {
            search.pending.push((source, age, self.possible_at(source, samples)?));
        }
        while let Some((block, age, possible)) = search.pending.pop() {
            self.leave(&mut search, block, age, possible)?;
        }
        Some(search.ages)
    }

    fn leave(&mut self, search: &mut Search, id: BlockId, age: u8, possible: Possible) -> Option<()> {
        let graph = &self.flow.graph;
        let block = &graph.blocks[id];
        let [falls, jumps] = self.exits(id, search.samples, possible)?;
        match (block.exit, block.routine) {
            (Exit::Opaque, _) => {}
            (Exit::Call, _) => {
                *search.at_calls.entry(id).or_default() |= jumps;
                for &entry in graph.callees(id) {
                    self.enter(search, entry, age, jumps);
                    let routine = graph.routine_at(entry);
                    for (age, possible) in search.at_returns.get(&routine).cloned().unwrap_or_default() {
                        self.resume(search, id, routine, age, possible)?;
                    }
                }
            }
            (Exit::Return { .. }, Some(routine)) => {
                search.at_returns.entry(routine).or_default().push((age, jumps));
                for &call in &graph.routines[routine].callers {
                    self.resume(search, call, routine, age, jumps)?;
                }
            }
            _ => {
                block.next.into_iter().for_each(|next| self.enter(search, next, age, falls));
                graph.targets(id).iter().for_each(|&target| self.enter(search, target, age, jumps));
            }
        }
        Some(())
    }

    /// Brings an operation from a routine's return to a call's return address, if it can have come from there.
    fn resume(
        &mut self,
        search: &mut Search,
        call: BlockId,
        routine: RoutineId,
        age: u8,
        possible: Possible,
    ) -> Option<()> {
        self.spend(1)?;
        let at_call = match search.at_calls.get(&call) {
            _ if search.has_source[routine] => Samples::ANY,
            Some(_) if self.call_changes_subject(call, search.samples) => Samples::ANY,
            at_call => at_call.copied().unwrap_or(0),
        };
        if let Some(address) = self.flow.graph.blocks[call].next {
            self.enter(search, address, age, possible & at_call);
        }
        Some(())
    }

    fn enter(&mut self, search: &mut Search, block: BlockId, age: u8, possible: Possible) {
        let flow = self.flow;
        let facts = &mut self.facts[block];
        let possible = facts.arrive(self.searches, age, possible);
        if possible != 0 {
            search.ages[block] = age.min(search.ages[block]);
            let transfer =
                || QueueTransfer::within(flow, block, search.queue, flow.scoreboard().events(block));
            let survivor = facts.transfers[search.queue as usize].get_or_insert_with(transfer).pass(age);
            search.pending.extend(survivor.map(|age| (block, age, possible)));
        }
    }
}

impl Facts {
    /// Notes an arrival, and gives what of it is new. A younger operation goes wherever an older one does.
    fn arrive(&mut self, search: usize, age: u8, possible: Possible) -> Possible {
        let (latest, arrivals) = &mut self.arrivals;
        if std::mem::replace(latest, search) != search {
            arrivals.clear();
        }
        let new = arrivals.iter().filter(|known| known.0 <= age).fold(possible, |new, known| new & !known.1);
        arrivals.extend((new != 0).then_some((age, new)));
        new
    }
}
