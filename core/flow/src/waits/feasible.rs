//! A second look at an operation that seems to be in flight: can the branches really lead it there?
//!
//! Hand-written kernels branch twice on one condition, say to skip a load and later its wait. The search follows
//! the operation once for each thing that those branches test, and believes only what every search finds.

use foldhash::{HashMap, HashSet};
use gcnls_asm::InstructionId;

use super::{Event, Hold, Operation, Queue};
use crate::flow::Flow;
use crate::graph::conditions::{self, Possible, Samples, Tests};
use crate::graph::{BlockId, Exit};

/// How many blocks before an operation may tell something about its branches.
const APPROACH: usize = 8;
/// The instructions and events that all searches together may visit. Past that, every path counts as possible.
const BUDGET: usize = 2_000_000;

/// For each block that an operation can reach, its least age at the start.
type Ages = HashMap<BlockId, u8>;

pub struct Feasibility<'f, 'a> {
    flow: &'f Flow<'a>,
    /// For each block, the one block that leads to it, if there is just one.
    sole_predecessors: Vec<Option<BlockId>>,
    known: HashMap<(Queue, Hold), Option<Ages>>,
    tests: HashMap<BlockId, Tests>,
    budget: usize,
}

impl<'f, 'a> Feasibility<'f, 'a> {
    pub fn new(flow: &'f Flow<'a>) -> Self {
        let mut incoming = vec![(0, 0); flow.graph.blocks.len()];
        flow.graph.roots.iter().for_each(|&root| incoming[root].0 = 2);
        for (id, block) in flow.graph.in_order() {
            let weight = if block.exit == Exit::Opaque { 2 } else { 1 };
            block
                .successors()
                .for_each(|successor| incoming[successor] = (incoming[successor].0 + weight, id));
        }
        let sole_predecessors =
            incoming.into_iter().map(|(count, block)| (count == 1).then_some(block)).collect();
        Feasibility {
            flow,
            sole_predecessors,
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
        if !self.known.contains_key(&key) {
            let ages = self.ages(operation);
            self.known.insert(key, ages);
        }
        let Some(ages) = &self.known[&key] else { return Some(operation) };
        self.through(Operation { age: *ages.get(&block)?, ..operation }, earlier)
    }

    fn through(&self, operation: Operation, events: &[Event]) -> Option<Operation> {
        events.iter().try_fold(operation, |operation, event| operation.after(self.flow.family(), event))
    }

    fn ages(&mut self, operation: Operation) -> Option<Ages> {
        let (flow, key) = (self.flow, (operation.queue, operation.hold));
        self.budget = self.budget.checked_sub(flow.program.instructions.len() / 8)?;
        // Only the youngest of its kind is tracked, so each of them has to be followed.
        let source = |(block, _)| {
            let events = flow.traffic().events(block);
            let last = events.iter().rposition(|event| issues(event, key))?;
            Some((block, self.through(Operation { age: 0, ..operation }, &events[last + 1..])?))
        };
        let sources: Vec<_> = flow.graph.in_order().filter_map(source).collect();
        let mut ages = self.search(&sources, None)?;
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
            let possible = self.search(&sources, Some(&samples))?;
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
        std::iter::successors(Some(block), |&later| self.sole_predecessors[later]).take(APPROACH)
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
        let Some(samples) = samples else { return Some([(block.next, possible), (block.taken, possible)]) };
        if samples.subject.is_in(&flow.usage().of(id).written) {
            self.budget = self.budget.checked_sub(block.ids().len())?;
            possible = flow.ops(block).rev().find_map(|op| samples.set_by(op)).unwrap_or(possible);
        }
        let tests = self.tests(id);
        Some(
            [(block.next, false), (block.taken, true)]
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
                possible = exits.iter().find(|exit| exit.0 == Some(pair[0]))?.1;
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
