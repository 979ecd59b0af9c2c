//! Follows operations in flight along the paths that the branches allow.
//!
//! It leaves out a branch that needs a value which every path to it has already ruled out.

use std::cell::OnceCell;

use arrayvec::ArrayVec;
use foldhash::HashMap;

use super::Queue;
use super::passage::Passage;
use crate::flow::Flow;
use crate::graph::conditions::{self, Demand, Possible, Samples, Tests};
use crate::graph::{Block, BlockId, Exit};

/// How many blocks before an operation may tell something about its branches.
const APPROACH: usize = 8;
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
    /// Whether code that cannot be seen leads to it.
    is_open: bool,
    /// Whether its branch can fall through, and whether it can be taken.
    sides: Option<[bool; 2]>,
    tests: OnceCell<Tests>,
    passages: [Option<Passage>; Queue::ALL.len()],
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

impl<'f, 'a> Paths<'f, 'a> {
    pub fn new(flow: &'f Flow<'a>) -> Self {
        let mut facts = vec![Facts::default(); flow.graph.blocks.len()];
        let opaque = flow.graph.blocks.iter().filter(|block| block.exit == Exit::Opaque);
        for open in opaque.flat_map(Block::successors).chain(flow.graph.roots.iter().copied()) {
            facts[open].is_open = true;
        }
        Paths { flow, facts, samples: Vec::new(), searches: 0, budget: BUDGET }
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
    pub fn approach(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let sole = |&later: &BlockId| match *self.predecessors(later) {
            [earlier] => Some(earlier),
            _ => None,
        };
        std::iter::successors(Some(block), sole).take(APPROACH)
    }

    /// The block's successors, without one that its branch can never choose.
    fn successors(&mut self, id: BlockId) -> [Option<BlockId>; 2] {
        let [falls, jumps] = self.facts[id].sides.unwrap_or_else(|| {
            let tests = self.tests(id).clone();
            let sides = [false, true].map(|is_taken| {
                let mut demands = tests.iter().filter_map(|test| test.demand(is_taken));
                demands.all(|demand| self.rule_out(id, demand).is_none())
            });
            *self.facts[id].sides.insert(sides)
        });
        let block = &self.flow.graph.blocks[id];
        [block.next.filter(|_| falls), block.taken.filter(|_| jumps)]
    }

    /// Traces a demand back from the end of a block. Succeeds if every path has a branch that contradicts it.
    fn rule_out(&mut self, block: BlockId, demand: Demand) -> Option<()> {
        let (flow, mut seen, mut stack) = (self.flow, HashMap::default(), vec![(block, demand)]);
        while let Some((id, mut demand)) = stack.pop() {
            match seen.insert(id, demand) {
                Some(known) if known == demand => continue,
                // A loop counts the register up or down, so it may reach any value.
                Some(_) => return None,
                None => self.budget = self.budget.checked_sub(8)?,
            }
            let (block, usage) = (&flow.graph.blocks[id], flow.usage().of(id));
            if usage.is_indexed || usage.written.has(demand.register) {
                self.budget = self.budget.checked_sub(block.ids().len())?;
                demand = flow.ops(block).rev().try_fold(demand, Demand::before)?;
            }
            if self.predecessors(id).is_empty() {
                return None;
            }
            for &earlier in self.predecessors(id) {
                let (tests, from) = (self.tests(earlier), &flow.graph.blocks[earlier]);
                let leads_here = |(to, is_taken)| to == Some(id) && demand.passes(tests, is_taken);
                if [(from.next, false), (from.taken, true)].into_iter().any(leads_here) {
                    stack.push((earlier, demand));
                }
            }
        }
        Some(())
    }

    /// Each successor of a block, with what the subject of some samples can be there.
    fn exits(
        &mut self,
        id: BlockId,
        samples: Option<usize>,
        possible: Possible,
    ) -> Option<[(Option<BlockId>, Possible); 2]> {
        self.budget = self.budget.checked_sub(4)?;
        let [next, taken] = self.successors(id);
        let Some(index) = samples else { return Some([(next, possible), (taken, possible)]) };
        if self.facts[id].verdicts.0 != index + 1 {
            let (flow, samples, mut set) = (self.flow, &self.samples[index], None);
            if samples.subject.is_in(&flow.usage().of(id).written) {
                self.budget = self.budget.checked_sub(flow.graph.blocks[id].ids().len())?;
                set = flow.ops(&flow.graph.blocks[id]).rev().find_map(|op| samples.set_by(op));
            }
            let sides = [false, true].map(|is_taken| samples.allowed(self.tests(id), is_taken));
            self.facts[id].verdicts = (index + 1, set, sides);
        }
        let (_, set, [falls, jumps]) = self.facts[id].verdicts;
        Some([(next, set.unwrap_or(possible) & falls), (taken, set.unwrap_or(possible) & jumps)])
    }

    /// Follows operations from the ends of their blocks. `None` if the budget runs out.
    pub fn search(&mut self, queue: Queue, sources: &[Source], samples: Option<Samples>) -> Option<Ages> {
        let samples = samples.map(|samples| {
            self.samples.iter().position(|known| *known == samples).unwrap_or_else(|| {
                self.samples.push(samples);
                self.samples.len() - 1
            })
        });
        let (flow, mut ages, mut stack) = (self.flow, vec![ABSENT; self.facts.len()], Vec::new());
        (self.searches, self.budget) = (self.searches + 1, self.budget.checked_sub(ages.len() / 8)?);
        for &(source, age) in sources {
            let (chain, mut possible) =
                (self.approach(source).collect::<ArrayVec<_, APPROACH>>(), Samples::ANY);
            for pair in chain.windows(2).rev() {
                let exits = self.exits(pair[1], samples, possible)?;
                possible = exits.iter().find(|exit| exit.0 == Some(pair[0])).map_or(0, |exit| exit.1);
            }
            stack.push((source, age, possible));
        }
        while let Some((block, age, possible)) = stack.pop() {
            if flow.graph.blocks[block].exit == Exit::Opaque {
                continue;
            }
            for (successor, possible) in self.exits(block, samples, possible)? {
                let Some(successor) = successor else { continue };
                let facts = &mut self.facts[successor];
                let possible = facts.arrive(self.searches, age, possible);
                if possible != 0 {
                    ages[successor] = age.min(ages[successor]);
                    let passage = || Passage::new(flow.family(), queue, flow.traffic().events(successor));
                    let survivor = facts.passages[queue as usize].get_or_insert_with(passage).pass(age);
                    stack.extend(survivor.map(|age| (successor, age, possible)));
                }
            }
        }
        Some(ages)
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
