//! A second look at an operation that seems to be in flight: can the branches really lead it there?
//!
//! Hand-written kernels branch twice on one condition, say to skip a load and later its wait. The search follows
//! the operation once for each thing that those branches test, and believes only what every search finds.
//! It also leaves out a branch that needs a value which every path to it has already ruled out.

use foldhash::{HashMap, HashSet};
use gcnls_asm::InstructionId;

use super::{Event, Hold, Operation, Queue};
use crate::flow::Flow;
use crate::graph::conditions::{self, Demand, Possible, Samples, Tests};
use crate::graph::{Block, BlockId, Exit};

/// How many blocks before an operation may tell something about its branches.
const APPROACH: usize = 8;
/// The instructions and events that all searches together may visit. Past that, every path counts as possible.
const BUDGET: usize = 3_000_000;
/// The part of the budget that is kept for plain searches, so that one real race does not bring false ones.
const RESERVE: usize = 1_000_000;

/// For each block that an operation can reach, its least age at the start.
type Ages = HashMap<BlockId, u8>;

pub struct Feasibility<'f, 'a> {
    flow: &'f Flow<'a>,
    /// For each block, those that lead to it; none if code that cannot be seen does.
    predecessors: Vec<Vec<BlockId>>,
    /// Whether a block's branch can fall through, and whether it can be taken.
    sides: HashMap<BlockId, [bool; 2]>,
    known: HashMap<((Queue, Hold), bool), Option<Ages>>,
    tests: HashMap<BlockId, Tests>,
    budget: usize,
}

impl<'f, 'a> Feasibility<'f, 'a> {
    pub fn new(flow: &'f Flow<'a>) -> Self {
        let mut predecessors = vec![Vec::new(); flow.graph.blocks.len()];
        for (id, block) in flow.graph.in_order() {
            block.successors().for_each(|successor| predecessors[successor].push(id));
        }
        let opaque = flow.graph.blocks.iter().filter(|block| block.exit == Exit::Opaque);
        for open in opaque.flat_map(Block::successors).chain(flow.graph.roots.iter().copied()) {
            predecessors[open].clear();
        }
        Feasibility {
            flow,
            predecessors,
            sides: HashMap::default(),
            known: HashMap::default(),
            tests: HashMap::default(),
            budget: BUDGET,
        }
    }

    /// The operation as the possible paths bring it to `user`; `None` if none does.
    pub fn at(&mut self, operation: Operation, block: BlockId, user: InstructionId) -> Option<Operation> {
        let (key, events) = ((operation.queue, operation.hold), self.flow.traffic().events(block));
        let earlier = &events[..events.partition_point(|event| event.id() < user)];
        if earlier.iter().any(|event| issues(event, key)) {
            return Some(operation);
        }
        // The thorough search is costly, so it is kept for what the plain one cannot dismiss.
        [false, true].into_iter().try_fold(operation, |operation, is_thorough| {
            if !self.known.contains_key(&(key, is_thorough)) {
                let ages = self.ages(operation, is_thorough);
                self.known.insert((key, is_thorough), ages);
            }
            let Some(ages) = &self.known[&(key, is_thorough)] else { return Some(operation) };
            self.through(Operation { age: *ages.get(&block)?, ..operation }, earlier)
        })
    }

    fn through(&self, operation: Operation, events: &[Event]) -> Option<Operation> {
        events.iter().try_fold(operation, |operation, event| operation.after(self.flow.family(), event))
    }

    fn ages(&mut self, operation: Operation, is_thorough: bool) -> Option<Ages> {
        let (flow, key) = (self.flow, (operation.queue, operation.hold));
        self.budget = self.budget.checked_sub(flow.program.instructions.len() / 8)?;
        // Only the youngest of its kind is tracked, so each of them has to be followed.
        let source = |(block, _)| {
            let events = flow.traffic().events(block);
            let last = events.iter().rposition(|event| issues(event, key))?;
            Some((block, self.through(Operation { age: 0, ..operation }, &events[last + 1..])?))
        };
        let sources: Vec<_> = flow.graph.in_order().filter_map(source).collect();
        let ages = self.search(&sources, None)?;
        if is_thorough { self.narrow(&sources, ages) } else { Some(ages) }
    }

    /// Follows the operations again for each thing that the branches on their way test.
    fn narrow(&mut self, sources: &[(BlockId, Operation)], mut ages: Ages) -> Option<Ages> {
        let flow = self.flow;
        let approaches = sources.iter().flat_map(|&(block, _)| self.approach(block));
        let mut blocks: Vec<_> = approaches.chain(ages.keys().copied()).collect();
        blocks.sort_unstable();
        blocks.dedup();
        let (mut tests, mut subjects) = (Vec::new(), Vec::new());
        for block in blocks {
            for test in self.tests(block) {
                self.budget = self.budget.checked_sub(subjects.len())?;
                // Only a value from before its block can be contradicted by what another block did.
                if test.subject.is_in(&flow.usage().of(block).exposed.all())
                    && !subjects.contains(&test.subject)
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
            let possible = self.search(sources, Some(&samples))?;
            ages.retain(|block, age| possible.get(block).map(|&least| *age = least.max(*age)).is_some());
        }
        Some(ages)
    }

    fn tests(&mut self, block: BlockId) -> Tests {
        let flow = self.flow;
        self.tests
            .entry(block)
            .or_insert_with(|| conditions::tests(flow.program, &flow.graph.blocks[block]))
            .clone()
    }

    /// A block, then the blocks that always run just before it.
    fn approach(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let sole = |&later: &BlockId| match self.predecessors[later][..] {
            [earlier] => Some(earlier),
            _ => None,
        };
        std::iter::successors(Some(block), sole).take(APPROACH)
    }

    /// The block's successors, without one that its branch can never choose.
    fn successors(&mut self, id: BlockId) -> [Option<BlockId>; 2] {
        if !self.sides.contains_key(&id) {
            let tests = self.tests(id);
            let sides = [false, true].map(|is_taken| {
                let mut demands = tests.iter().filter_map(|test| test.demand(is_taken));
                demands.all(|demand| self.rule_out(id, demand).is_none())
            });
            self.sides.insert(id, sides);
        }
        let (block, [falls, jumps]) = (&self.flow.graph.blocks[id], self.sides[&id]);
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
            if self.predecessors[id].is_empty() {
                return None;
            }
            for earlier in self.predecessors[id].clone() {
                let (tests, from) = (self.tests(earlier), &flow.graph.blocks[earlier]);
                let leads_here = |(to, is_taken)| to == Some(id) && demand.passes(&tests, is_taken);
                if [(from.next, false), (from.taken, true)].into_iter().any(leads_here) {
                    stack.push((earlier, demand));
                }
            }
        }
        Some(())
    }

    /// Each successor of a block, with what the subject can be there.
    fn exits(
        &mut self,
        id: BlockId,
        samples: Option<&Samples>,
        mut possible: Possible,
    ) -> Option<[(Option<BlockId>, Possible); 2]> {
        let (flow, block) = (self.flow, &self.flow.graph.blocks[id]);
        self.budget = self.budget.checked_sub(flow.traffic().events(id).len() + 8)?;
        let [next, taken] = self.successors(id);
        let Some(samples) = samples else { return Some([(next, possible), (taken, possible)]) };
        if samples.subject.is_in(&flow.usage().of(id).written) {
            self.budget = self.budget.checked_sub(block.ids().len())?;
            possible = flow.ops(block).rev().find_map(|op| samples.set_by(op)).unwrap_or(possible);
        }
        let tests = self.tests(id);
        Some(
            [(next, false), (taken, true)]
                .map(|(to, is_taken)| (to, samples.beyond(&tests, is_taken, possible))),
        )
    }

    /// Follows operations from the ends of their blocks. `None` if the budget runs out.
    fn search(&mut self, sources: &[(BlockId, Operation)], samples: Option<&Samples>) -> Option<Ages> {
        let (mut ages, mut seen, mut stack) = (Ages::default(), HashSet::default(), Vec::new());
        for &(source, operation) in sources {
            let (chain, mut possible) = (self.approach(source).collect::<Vec<_>>(), Samples::ANY);
            for pair in chain.windows(2).rev() {
                let exits = self.exits(pair[1], samples, possible)?;
                possible = exits.iter().find(|exit| exit.0 == Some(pair[0])).map_or(0, |exit| exit.1);
            }
            stack.push((source, operation, possible));
        }
        while let Some((block, operation, possible)) = stack.pop() {
            if self.flow.graph.blocks[block].exit == Exit::Opaque {
                continue;
            }
            for (successor, possible) in self.exits(block, samples, possible)? {
                let Some(successor) = successor.filter(|_| possible != 0) else { continue };
                if seen.insert((successor, operation.age, possible)) {
                    ages.entry(successor)
                        .and_modify(|age| *age = operation.age.min(*age))
                        .or_insert(operation.age);
                    let survivor = self.through(operation, self.flow.traffic().events(successor));
                    stack.extend(survivor.map(|operation| (successor, operation, possible)));
                }
            }
        }
        Some(ages)
    }
}

fn issues(event: &Event, key: (Queue, Hold)) -> bool {
    matches!(event, Event::Issue(new) | Event::Also(new) if (new.queue, new.hold) == key)
}
