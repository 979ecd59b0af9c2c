//! A second look at an operation that seems to be in flight: can the branches really lead it there?
//!
//! Hand-written kernels branch twice on one condition, say to skip a load and later its wait. The operation is followed
//! once for each subject that the branches on its way test, until one search does not bring it to its user.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};
use gcnls_asm::InstructionId;

use super::branches::BranchFacts;
use super::flat::global_loads;
use super::paths::{ABSENT, Ages, Paths, Source};
use super::transfer::QueueTransfer;
use super::{Event, Hold, Operation, Queue, is_flat};
use crate::flow::Flow;
use crate::graph::BlockId;
use crate::graph::conditions::{Subject, Test};

/// The part of the budget that is kept for plain searches, so that one true finding does not bring false ones.
const RESERVE: usize = 1_000_000;

type Key = (Queue, Hold);

/// Most operations are cleared by the branches alone. The value analysis costs more, so it runs only after
/// [`Feasibility::sharpen`], and only over the code that leads to the uses that are left.
pub struct Feasibility<'f, 'a> {
    flow: &'f Flow<'a>,
    quick: Option<Searches<'f, 'a>>,
    /// The operations that the quick searches have brought to a use, with the use's block.
    survivors: HashSet<(Key, BlockId)>,
    precise: Option<Searches<'f, 'a>>,
    /// Whether the precise searches are good only for the survivors.
    is_confined: bool,
    global_loads: OnceCell<Vec<InstructionId>>,
}

impl<'f, 'a> Feasibility<'f, 'a> {
    pub fn new(flow: &'f Flow<'a>) -> Self {
        Feasibility {
            flow,
            quick: None,
            survivors: HashSet::default(),
            precise: None,
            is_confined: false,
            global_loads: OnceCell::new(),
        }
    }

    /// The operation as the possible paths bring it from another block, or around a loop, to `user`; `None` if none does.
    pub fn at(&mut self, operation: Operation, block: BlockId, user: InstructionId) -> Option<Operation> {
        let flow = self.flow;
        let quick =
            self.quick.get_or_insert_with(|| Searches::new(flow, Paths::new(flow, None), |_, _| true));
        let operation = quick.at(operation, block, user)?;
        // A finding that is now cleared has hidden this one.
        if self.survivors.insert((operation.key(), block)) && self.is_confined {
            self.is_confined = false;
            self.precise = Some(self.precise_within(&vec![true; flow.graph.blocks.len()]));
        }
        match &mut self.precise {
            Some(precise) => precise.at(operation, block, user),
            None => Some(operation),
        }
    }

    /// Makes later answers use the value analysis, and tells whether that could change any so far.
    pub fn sharpen(&mut self) -> bool {
        let Some(quick) = self.quick.as_ref().filter(|_| !self.survivors.is_empty()) else { return false };
        let mut is_on_way = vec![false; self.flow.graph.blocks.len()];
        let mut users = HashMap::<_, Vec<_>>::default();
        self.survivors.iter().for_each(|&(key, block)| users.entry(key).or_default().push(block));
        for (key, users) in users {
            let is_reached =
                |block| quick.queries[&key].as_ref().is_none_or(|query| query.ages[block] != ABSENT);
            let way = leading_to(self.flow, users, is_reached);
            is_on_way.iter_mut().zip(way).for_each(|(is_on_any, is_on_this)| *is_on_any |= is_on_this);
        }
        self.precise = Some(self.precise_within(&is_on_way));
        self.is_confined = true;
        true
    }

    fn precise_within(&self, is_on_way: &[bool]) -> Searches<'f, 'a> {
        let flow = self.flow;
        let way = (0..is_on_way.len()).filter(|&block| is_on_way[block]).collect();
        let facts = BranchFacts::new(flow, &leading_to(flow, way, |_| true));
        let paths = Paths::new(flow, Some(facts)).within(is_on_way);
        Searches::new(flow, paths, |block, new| is_on_way[block] && self.can_issue(new))
    }

    /// False for the half of a FLAT load that goes to LDS, if its address lies in memory.
    pub fn can_issue(&self, operation: &Operation) -> bool {
        let is_lds_half =
            operation.queue.is_lds() && operation.is_load() && is_flat(self.flow.op(operation.id));
        !is_lds_half
            || self.global_loads.get_or_init(|| global_loads(self.flow)).binary_search(&operation.id).is_err()
    }

    /// The first use that has been let through without every search that might have cleared it.
    pub fn first_unchecked(&self) -> Option<InstructionId> {
        self.precise.as_ref()?.first_unchecked
    }
}

/// For each block, whether it is one of `pending`, or leads to one through blocks that `is_entered` accepts.
fn leading_to(flow: &Flow, mut pending: Vec<BlockId>, is_entered: impl Fn(BlockId) -> bool) -> Vec<bool> {
    let graph = &flow.graph;
    let mut leads = vec![false; graph.blocks.len()];
    while let Some(block) = pending.pop() {
        if std::mem::replace(&mut leads[block], true) || !is_entered(block) {
            continue;
        }
        pending.extend(graph.callers(block));
        for &earlier in graph.predecessors(block) {
            pending.push(earlier);
            pending
                .extend(graph.called_routines(earlier).flat_map(|routine| &graph.routines[routine].returns));
        }
    }
    leads
}

struct Searches<'f, 'a> {
    flow: &'f Flow<'a>,
    paths: Paths<'f, 'a>,
    /// The last event of each key in each block that has one.
    issues: HashMap<Key, Vec<(BlockId, usize)>>,
    /// `None` where the budget ran out.
    queries: HashMap<Key, Option<Query>>,
    /// The subjects that have cleared an operation, the latest last. They most likely clear the next one too.
    decisive: Vec<Subject>,
    first_unchecked: Option<InstructionId>,
}

/// What the searches so far say of the operations of one key.
struct Query {
    sources: Vec<Source>,
    ages: Ages,
    /// The subjects that have not been tracked yet. They are listed once the plain search is not enough.
    untried: Option<Vec<Subject>>,
    /// Whether the budget has left out a search.
    is_cut_short: bool,
}

impl<'f, 'a> Searches<'f, 'a> {
    fn new(
        flow: &'f Flow<'a>,
        paths: Paths<'f, 'a>,
        can_issue: impl Fn(BlockId, &Operation) -> bool,
    ) -> Self {
        let mut issues = HashMap::<_, Vec<_>>::default();
        for &id in &flow.graph.order {
            // What a later wait in the block has retired never leaves it.
            let mut retired = 0u16;
            for (index, event) in flow.scoreboard().events(id).iter().enumerate().rev() {
                match event {
                    Event::Wait(_, waits) => {
                        let drains = |queue: &&Queue| queue.retiring_age(flow.family(), waits) == Some(0);
                        Queue::ALL.iter().filter(drains).for_each(|&queue| retired |= 1 << queue as u8);
                    }
                    Event::Issue(new) | Event::Also(new)
                        if retired >> new.queue as u8 & 1 == 0 && can_issue(id, new) =>
                    {
                        let known = issues.entry(new.key()).or_default();
                        if known.last().is_none_or(|&(last, _)| last != id) {
                            known.push((id, index));
                        }
                    }
                    _ => {}
                }
            }
        }
        Searches {
            flow,
            paths,
            issues,
            queries: HashMap::default(),
            decisive: Vec::new(),
            first_unchecked: None,
        }
    }

    fn at(&mut self, operation: Operation, block: BlockId, user: InstructionId) -> Option<Operation> {
        let key = operation.key();
        let events = self.flow.scoreboard().events(block);
        let earlier = &events[..events.partition_point(|event| event.id() < user)];
        let transfer = QueueTransfer::within(self.flow, block, operation.queue, earlier);
        let mut query = self.queries.remove(&key).unwrap_or_else(|| self.open(key));
        let age = query.as_mut().map_or(Some(operation.age), |query| {
            let mut latest = None;
            while let Some(age) = transfer.pass(query.ages[block]) {
                latest = self.narrow(operation.queue, query);
                if latest.is_none() {
                    return Some(age);
                }
            }
            self.decisive.retain(|&subject| Some(subject) != latest);
            self.decisive.extend(latest);
            None
        });
        if age.is_some() && query.as_ref().is_none_or(|query| query.is_cut_short) {
            self.first_unchecked.get_or_insert(user);
        }
        self.queries.insert(key, query);
        // The searches know less of routines and of VSKIP than the analysis that found the operation.
        Some(Operation { age: age?.max(operation.age), ..operation })
    }

    /// The plain search, which tracks no subject.
    fn open(&mut self, key @ (queue, _): Key) -> Option<Query> {
        let flow = self.flow;
        self.paths.spend(flow.graph.blocks.len())?;
        // Only the youngest of its kind is tracked, so each of them has to be followed.
        let source = |&(block, last): &(BlockId, usize)| {
            let later = &flow.scoreboard().events(block)[last + 1..];
            Some((block, QueueTransfer::within(flow, block, queue, later).pass(0)?))
        };
        let sources: Vec<_> = self.issues.get(&key).into_iter().flatten().filter_map(source).collect();
        Some(Query {
            ages: self.paths.search(queue, &sources, None)?,
            sources,
            untried: None,
            is_cut_short: false,
        })
    }

    /// Follows the operations again for one more subject, if there is one.
    fn narrow(&mut self, queue: Queue, query: &mut Query) -> Option<Subject> {
        let has_budget = self.paths.budget >= RESERVE;
        if query.untried.is_none() && has_budget {
            query.untried = self.subjects(query);
        }
        let is_exhausted = query.untried.as_ref().is_some_and(Vec::is_empty);
        let Some(subjects) = query.untried.as_mut().filter(|_| has_budget && !is_exhausted) else {
            query.is_cut_short |= !is_exhausted;
            return None;
        };
        let likeliest =
            self.decisive.iter().rev().find_map(|known| subjects.iter().position(|own| own == known));
        let subject = subjects.remove(likeliest.unwrap_or(0));
        match self.paths.search(queue, &query.sources, Some(subject)) {
            Some(ages) => query.ages.iter_mut().zip(ages).for_each(|(age, least)| *age = least.max(*age)),
            None => query.is_cut_short = true,
        }
        Some(subject)
    }

    /// What the branches test on the way of the operations.
    fn subjects(&mut self, Query { sources, ages, .. }: &Query) -> Option<Vec<Subject>> {
        self.paths.spend(ages.len())?;
        let mut blocks: Vec<_> = (0..ages.len()).filter(|&block| ages[block] != ABSENT).collect();
        for &(source, _) in sources {
            let approach = self.paths.approach(source);
            self.paths.spend(approach.len())?;
            blocks.extend(approach);
        }
        blocks.sort_unstable();
        blocks.dedup();
        let mut subjects = Vec::new();
        for block in blocks {
            self.paths.spend(subjects.len() * self.paths.tests(block).len())?;
            for Test { subject, sides } in self.paths.tests(block) {
                let can_contradict = match subject {
                    Subject::Wave => sides[0] != sides[1],
                    // Only a value from before its block can be contradicted by what another block did.
                    _ => subject.is_in(&self.flow.usage().of(block).exposed.all()),
                };
                if can_contradict && !subjects.contains(subject) {
                    subjects.push(*subject);
                }
            }
        }
        Some(subjects)
    }
}
