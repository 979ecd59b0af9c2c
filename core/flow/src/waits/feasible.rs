//! A second look at an operation that seems to be in flight: can the branches really lead it there?
//!
//! Hand-written kernels branch twice on one condition, say to skip a load and later its wait. The search follows
//! the operation once for each thing that those branches test, and believes only what every search finds.
//! It also leaves out a branch that needs a value which every path to it has already ruled out.

use std::cell::OnceCell;

use arrayvec::ArrayVec;
use foldhash::HashMap;
use gcnls_asm::InstructionId;

use super::passage::Passage;
use super::{Event, Hold, Operation, Queue};
use crate::flow::Flow;
use crate::graph::conditions::{self, Demand, Possible, Samples, Tests};
use crate::graph::{Block, BlockId, Exit};

/// How many blocks before an operation may tell something about its branches.
const APPROACH: usize = 8;
/// The work that all searches together may do, roughly in instructions. Past that, every path counts as possible.
const BUDGET: usize = 3_000_000;
/// The part of the budget that is kept for plain searches, so that one real race does not bring false ones.
const RESERVE: usize = 1_000_000;

/// For each block, the least age that an operation can have at its start, or `ABSENT`.
type Ages = Vec<u8>;

const ABSENT: u8 = u8::MAX;

/// What tells operations apart once they are in flight.
type Key = (Queue, Hold);

/// A block at whose end an operation is in flight, and its age there.
type Source = (BlockId, u8);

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

pub struct Feasibility<'f, 'a> {
    flow: &'f Flow<'a>,
    facts: Vec<Facts>,
    /// The last event of each key in each block that has one.
    issues: HashMap<Key, Vec<(BlockId, usize)>>,
    known: HashMap<(Key, bool), Option<Ages>>,
    /// Every set of samples so far. A set's number is one more than its index.
    samples: Vec<Samples>,
    searches: usize,
    budget: usize,
}

impl<'f, 'a> Feasibility<'f, 'a> {
    pub fn new(flow: &'f Flow<'a>) -> Self {
        let (mut facts, mut issues) =
            (vec![Facts::default(); flow.graph.blocks.len()], HashMap::<_, Vec<_>>::default());
        for &id in &flow.graph.order {
            // What a later wait in the block has retired never leaves it.
            let mut retired = 0u16;
            for (index, event) in flow.traffic().events(id).iter().enumerate().rev() {
                match event {
                    Event::Wait(_, waits) => {
                        let drains = |queue: &&Queue| queue.retiring_age(flow.family(), waits) == Some(0);
                        Queue::ALL.iter().filter(drains).for_each(|&queue| retired |= 1 << queue as u8);
                    }
                    Event::Issue(new) | Event::Also(new) if retired >> new.queue as u8 & 1 == 0 => {
                        let known = issues.entry((new.queue, new.hold)).or_default();
                        known.extend(known.last().is_none_or(|&(last, _)| last != id).then_some((id, index)));
                    }
                    _ => {}
                }
            }
        }
        let opaque = flow.graph.blocks.iter().filter(|block| block.exit == Exit::Opaque);
        for open in opaque.flat_map(Block::successors).chain(flow.graph.roots.iter().copied()) {
            facts[open].is_open = true;
        }
        Feasibility {
            flow,
            facts,
            issues,
            known: HashMap::default(),
            samples: Vec::new(),
            searches: 0,
            budget: BUDGET,
        }
    }

    /// The operation as the possible paths bring it from another block, or around a loop, to `user`; `None` if none does.
    pub fn at(&mut self, operation: Operation, block: BlockId, user: InstructionId) -> Option<Operation> {
        let (key, events) = ((operation.queue, operation.hold), self.flow.traffic().events(block));
        let earlier = &events[..events.partition_point(|event| event.id() < user)];
        let passage = Passage::new(self.flow.family(), operation.queue, earlier);
        // The thorough search is costly, so it is kept for what the plain one cannot dismiss.
        [false, true].into_iter().try_fold(operation, |operation, is_thorough| {
            if !self.known.contains_key(&(key, is_thorough)) {
                let ages = self.ages(key, is_thorough);
                self.known.insert((key, is_thorough), ages);
            }
            let Some(ages) = &self.known[&(key, is_thorough)] else { return Some(operation) };
            Some(Operation { age: passage.pass(ages[block])?, ..operation })
        })
    }

    fn ages(&mut self, key @ (queue, _): Key, is_thorough: bool) -> Option<Ages> {
        let flow = self.flow;
        self.budget = self.budget.checked_sub(self.facts.len())?;
        // Only the youngest of its kind is tracked, so each of them has to be followed.
        let source = |&(block, last): &(BlockId, usize)| {
            Some((
                block,
                Passage::new(flow.family(), queue, &flow.traffic().events(block)[last + 1..]).pass(0)?,
            ))
        };
        let sources: Vec<_> = self.issues.get(&key).into_iter().flatten().filter_map(source).collect();
        match is_thorough {
            false => self.search(queue, &sources, None),
            true => self.narrow(queue, &sources, self.known[&(key, false)].clone()?),
        }
    }

    /// Follows the operations again for each thing that the branches on their way test.
    fn narrow(&mut self, queue: Queue, sources: &[Source], mut ages: Ages) -> Option<Ages> {
        let approaches = sources.iter().flat_map(|&(block, _)| self.approach(block));
        let mut blocks: Vec<_> =
            approaches.chain((0..ages.len()).filter(|&block| ages[block] != ABSENT)).collect();
        blocks.sort_unstable();
        blocks.dedup();
        let (mut tests, mut subjects) = (Vec::new(), Vec::new());
        for block in blocks {
            for test in self.tests(block).clone() {
                self.budget = self.budget.checked_sub(subjects.len())?;
                // Only a value from before its block can be contradicted by what another block did.
                if !subjects.contains(&test.subject)
                    && test.subject.is_in(&self.flow.usage().of(block).exposed.all())
                {
                    subjects.push(test.subject);
                }
                tests.push(test);
            }
        }
        for samples in subjects.into_iter().filter_map(|subject| Samples::new(subject, &tests)) {
            if self.budget < RESERVE {
                break;
            }
            let known = self.samples.iter().position(|known| *known == samples).unwrap_or_else(|| {
                self.samples.push(samples);
                self.samples.len() - 1
            });
            let possible = self.search(queue, sources, Some(known))?;
            ages.iter_mut().zip(possible).for_each(|(age, least)| *age = least.max(*age));
        }
        Some(ages)
    }

    fn tests(&self, block: BlockId) -> &Tests {
        self.facts[block]
            .tests
            .get_or_init(|| conditions::tests(self.flow.program, &self.flow.graph.blocks[block]))
    }

    /// None if they cannot all be seen.
    fn predecessors(&self, block: BlockId) -> &'f [BlockId] {
        if self.facts[block].is_open { &[] } else { self.flow.graph.predecessors(block) }
    }

    /// A block, then the blocks that always run just before it.
    fn approach(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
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
    fn search(&mut self, queue: Queue, sources: &[Source], samples: Option<usize>) -> Option<Ages> {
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
