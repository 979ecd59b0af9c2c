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

/// The kinds of operation that seem to be in flight at a use, each with the use's block.
type Suspects = HashSet<(Key, BlockId)>;

/// The stages, from the cheapest. Most operations are cleared by the branches alone.
#[derive(Clone, Copy)]
enum Evidence {
    Branches,
    Values,
}

struct Stage<'f, 'a> {
    evidence: Evidence,
    /// It looks only at the blocks through which these can pass; `None` for all blocks.
    suspects: Option<Suspects>,
    searches: Searches<'f, 'a>,
}

/// The caller asks about every use, and asks again for as long as [`Feasibility::sharpen`] adds a stage. So each stage
/// pays only for the code that leads to the uses which those before it have left.
pub struct Feasibility<'f, 'a> {
    flow: &'f Flow<'a>,
    stages: Vec<Stage<'f, 'a>>,
    /// What no stage has cleared.
    suspects: Suspects,
    global_loads: OnceCell<Vec<InstructionId>>,
}

impl<'f, 'a> Feasibility<'f, 'a> {
    pub fn new(flow: &'f Flow<'a>) -> Self {
        Feasibility { flow, stages: Vec::new(), suspects: Suspects::default(), global_loads: OnceCell::new() }
    }

    /// The operation as the possible paths bring it from another block, or around a loop, to `user`; `None` if none does.
    /// Before the first stage it only takes note, as a finding would hide the suspects after it.
    pub fn at(&mut self, mut operation: Operation, block: BlockId, user: InstructionId) -> Option<Operation> {
        let suspect = (operation.key(), block);
        for index in 0..self.stages.len() {
            let stage = &self.stages[index];
            // A finding that is now cleared may have hidden this one.
            if stage.suspects.as_ref().is_some_and(|known| !known.contains(&suspect)) {
                self.stages[index] = self.stage(stage.evidence, None);
            }
            operation = self.stages[index].searches.at(operation, block, user)?;
        }
        self.suspects.insert(suspect);
        Some(operation).filter(|_| !self.stages.is_empty())
    }

    /// Adds the next stage, unless the answers so far are final.
    pub fn sharpen(&mut self) -> bool {
        let next = [Evidence::Branches, Evidence::Values].get(self.stages.len());
        let Some(&evidence) = next.filter(|_| !self.suspects.is_empty()) else { return false };
        let suspects = std::mem::take(&mut self.suspects);
        self.stages.push(self.stage(evidence, Some(suspects)));
        true
    }

    fn stage(&self, evidence: Evidence, suspects: Option<Suspects>) -> Stage<'f, 'a> {
        let flow = self.flow;
        let everywhere = || vec![true; flow.graph.blocks.len()];
        let is_on_way = suspects.as_ref().map_or_else(everywhere, |suspects| way_of(flow, suspects));
        let searches = match evidence {
            Evidence::Branches => Searches::new(flow, &is_on_way, None, |_| true),
            Evidence::Values => {
                let way = (0..is_on_way.len()).filter(|&block| is_on_way[block]).collect();
                let facts = BranchFacts::new(flow, &leading_to(flow, way, |_| true));
                Searches::new(flow, &is_on_way, Some(facts), |new| self.can_issue(new))
            }
        };
        Stage { evidence, suspects, searches }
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
        self.stages.last()?.searches.first_unchecked
    }

    /// Whether the values of the branches were found without the turns of some loops.
    pub fn is_hurried(&self) -> bool {
        self.stages.last().is_some_and(|stage| stage.searches.paths.has_hurried_facts())
    }
}

/// For each block, whether a suspect can be issued in it or pass through it, and still be in flight at its use.
fn way_of(flow: &Flow, suspects: &Suspects) -> Vec<bool> {
    let mut users = HashMap::<_, Vec<_>>::default();
    suspects.iter().for_each(|&(key, block)| users.entry(key).or_default().push(block));
    let mut is_on_way = vec![false; flow.graph.blocks.len()];
    for (key @ (queue, _), users) in users {
        let passes = |block| {
            let transfer = || QueueTransfer::within(flow, block, queue, flow.scoreboard().events(block));
            let mut arriving = flow.scoreboard().at_start(block).on_any_path();
            arriving.any(|held| held.key() == key && transfer().pass(held.age).is_some())
        };
        let way = leading_to(flow, users, passes);
        is_on_way.iter_mut().zip(way).for_each(|(is_on_any, is_on_this)| *is_on_any |= is_on_this);
    }
    is_on_way
}

/// For each block, whether it is one of `ends`, or leads to one through blocks that `can_pass` accepts.
fn leading_to(flow: &Flow, mut ends: Vec<BlockId>, can_pass: impl Fn(BlockId) -> bool) -> Vec<bool> {
    let graph = &flow.graph;
    let mut leads = vec![false; graph.blocks.len()];
    ends.iter().for_each(|&end| leads[end] = true);
    while let Some(block) = ends.pop() {
        let before = graph.predecessors(block);
        let routines = before.iter().flat_map(|&call| graph.called_routines(call));
        let returns = routines.flat_map(|routine| &graph.routines[routine].returns);
        for &earlier in before.iter().chain(graph.callers(block)).chain(returns) {
            if !std::mem::replace(&mut leads[earlier], true) && can_pass(earlier) {
                ends.push(earlier);
            }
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
        is_on_way: &[bool],
        facts: Option<BranchFacts>,
        can_issue: impl Fn(&Operation) -> bool,
    ) -> Self {
        let mut issues = HashMap::<_, Vec<_>>::default();
        for &id in flow.graph.order.iter().filter(|&&id| is_on_way[id]) {
            // What a later wait in the block has retired never leaves it.
            let mut retired = 0u32;
            for (index, event) in flow.scoreboard().events(id).iter().enumerate().rev() {
                match event {
                    Event::Wait(_, waits) if waits.iter().any(|(_, count)| count == 0) => {
                        let drains = |queue: &&Queue| queue.retiring_age(flow.family(), waits) == Some(0);
                        Queue::ALL.iter().filter(drains).for_each(|&queue| retired |= 1 << queue as u8);
                    }
                    Event::Issue(new) | Event::Also(new)
                        if retired >> new.queue as u8 & 1 == 0 && can_issue(new) =>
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
            paths: Paths::new(flow, is_on_way, facts),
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
        // Both ages are lower bounds, and the scoreboard's is the better one across routines and under VSKIP.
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
