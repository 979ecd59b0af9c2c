//! Follows operations in flight along the paths that the branches allow.
//!
//! A search is a forward dataflow analysis for one kind of operation. It starts at the blocks that issue it, and
//! carries its age from block to block until a wait retires it. The result is the least age at each block. Paths are
//! pruned in two ways:
//!
//! - **Forwards.** A search may track one *subject*, such as an SGPR. Each path then carries the set of values that the
//!   subject can still have, a branch intersects that with the values that choose each side, and a path with an empty
//!   set ends. This correlates two branches on one value.
//! - **Backwards.** What a side of a branch needs of its subject is traced back through copies and added constants. If
//!   every path to the branch contradicts it, no search takes that side. This proves, for one, that a loop which counts
//!   an even number down cannot end after an odd number of steps.
//!
//! With [`BranchFacts`], each side's set is first narrowed to the range and the known bits that the value analysis has
//! proved, and a register's low bits can be a subject too. Sets keep every hole that a branch makes, so only the budget
//! limits a search.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::Queue;
use super::branches::BranchFacts;
use super::residues::{LoopExit, residue_test};
use super::transfer::QueueTransfer;
use crate::flow::Flow;
use crate::graph::conditions::{self, Constraint, Subject, Tests};
use crate::graph::value_set::ValueSet;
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
struct BlockInfo {
    /// Whether anything but its predecessors leads to it: a call, or code that cannot be seen.
    is_open: bool,
    is_on_way: bool,
    /// Whether its branch can fall through, and whether it can be taken.
    sides: Option<[bool; 2]>,
    tests: OnceCell<Tests>,
    /// The latest constraint that every path to its end was shown to contradict.
    contradicted: Option<Constraint>,
    transfers: [Option<QueueTransfer>; Queue::ALL.len()],
    /// For the search with this number: the ages that have arrived, each with what the subject can be.
    arrivals: (usize, Vec<(u8, ValueSet)>),
    /// The latest subject that was asked about, and what the block sets it to if it writes it.
    assignment: Option<(Subject, Option<ValueSet>)>,
}

pub struct Paths<'f, 'a> {
    flow: &'f Flow<'a>,
    blocks: Vec<BlockInfo>,
    facts: Option<BranchFacts>,
    /// What each side of a comparison of two registers implies for the low bits of one.
    residues: HashMap<(BlockId, Subject), [ValueSet; 2]>,
    searches: usize,
    pub budget: usize,
}

/// The state of one search.
struct Search {
    queue: Queue,
    subject: Option<Subject>,
    ages: Ages,
    /// The blocks at whose ends an operation has come to be in flight, with its age and what the subject can be.
    pending: Vec<(BlockId, u8, ValueSet)>,
    /// What the subject can be at each call that the operations have reached.
    at_calls: HashMap<BlockId, ValueSet>,
    /// How they have come to the returns of each routine.
    at_returns: HashMap<RoutineId, Vec<(u8, ValueSet)>>,
    /// For each routine, whether it can issue one of the operations, which then return to any caller.
    has_source: Vec<bool>,
}

impl<'f, 'a> Paths<'f, 'a> {
    /// A search enters only the blocks that are on the way.
    pub fn new(flow: &'f Flow<'a>, is_on_way: &[bool], facts: Option<BranchFacts>) -> Self {
        let graph = &flow.graph;
        let info = |&is_on_way: &bool| BlockInfo { is_on_way, ..BlockInfo::default() };
        let mut blocks: Vec<_> = is_on_way.iter().map(info).collect();
        graph.roots.iter().for_each(|&root| blocks[root].is_open = true);
        for (id, block) in graph.blocks.iter().enumerate() {
            let after_unseen = graph.successors(id).filter(|_| block.exit == Exit::Opaque);
            after_unseen
                .chain(graph.callees(id).iter().copied())
                .for_each(|open| blocks[open].is_open = true);
        }
        Paths { flow, blocks, facts, residues: HashMap::default(), searches: 0, budget: BUDGET }
    }

    pub fn has_hurried_facts(&self) -> bool {
        self.facts.as_ref().is_some_and(|facts| facts.is_hurried)
    }

    /// `None` once the budget has run out.
    pub fn spend(&mut self, work: usize) -> Option<()> {
        self.budget = self.budget.saturating_sub(work);
        (self.budget > 0).then_some(())
    }

    pub fn tests(&self, block: BlockId) -> &Tests {
        self.blocks[block].tests.get_or_init(|| {
            let mut tests = conditions::tests(self.flow.program, &self.flow.graph.blocks[block]);
            if let Some(facts) = &self.facts {
                facts.sharpen(block, &mut tests);
                tests.extend(residue_test(self.flow, block));
            }
            tests
        })
    }

    /// Empty if code that cannot be seen may lead to the block too.
    fn predecessors(&self, block: BlockId) -> &'f [BlockId] {
        if self.blocks[block].is_open { &[] } else { self.flow.graph.predecessors(block) }
    }

    /// A block, and then the chain of sole predecessors that always runs before it.
    pub fn approach(&self, block: BlockId) -> Vec<BlockId> {
        let sole = |&later: &BlockId| match *self.predecessors(later) {
            [earlier] => Some(earlier),
            _ => None,
        };
        std::iter::successors(Some(block), sole).collect()
    }

    /// Whether a block's branch can fall through, and whether it can be taken.
    fn sides(&mut self, id: BlockId) -> [bool; 2] {
        if let Some(sides) = self.blocks[id].sides {
            return sides;
        }
        let tests = self.tests(id).clone();
        // Without known bits, little but an exact value can be ruled out.
        let has_facts = self.facts.is_some();
        let sides = [false, true].map(|is_taken| {
            let constraints = tests.iter().filter_map(|test| Constraint::of(test, is_taken));
            let mut promising = constraints.filter(|needed| has_facts || needed.values.is_one_number());
            tests.iter().all(|test| !test.sides[usize::from(is_taken)].is_empty())
                && promising.all(|needed| self.rule_out(id, needed).is_none())
        });
        *self.blocks[id].sides.insert(sides)
    }

    /// Traces a constraint back from the end of a block. Succeeds if every path contradicts it.
    fn rule_out(&mut self, block: BlockId, needed: Constraint) -> Option<()> {
        let flow = self.flow;
        let mut seen = HashMap::default();
        let mut stack = vec![(block, needed)];
        while let Some((id, mut needed)) = stack.pop() {
            if self.blocks[id].contradicted.as_ref() == Some(&needed) {
                continue;
            }
            match seen.insert(id, needed.clone()) {
                Some(known) if known == needed => continue,
                // A loop counts the register up or down, and no branch on the way bounds it.
                Some(_) => return None,
                None => self.spend(8)?,
            }
            let block = &flow.graph.blocks[id];
            let usage = flow.usage().of(id);
            if self.call_changes_subject(id, Some(needed.subject)) {
                return None;
            }
            if usage.is_indexed || needed.subject.is_in(&usage.written) {
                self.spend(block.ids().len())?;
                needed = needed.before_all(flow.ops(block))?;
            }
            if needed.values.is_empty() {
                continue;
            }
            if self.predecessors(id).is_empty() {
                return None;
            }
            for &earlier in self.predecessors(id) {
                let falls = flow.graph.blocks[earlier].next == Some(id);
                let jumps = flow.graph.targets(earlier).contains(&id);
                let tests = self.tests(earlier);
                if falls && needed.passes(tests, false) || jumps && needed.passes(tests, true) {
                    stack.push((earlier, needed.clone()));
                }
            }
        }
        seen.into_iter().for_each(|(id, needed)| self.blocks[id].contradicted = Some(needed));
        Some(())
    }

    /// What a block sets the subject to, if it writes it.
    fn assignment(&mut self, id: BlockId, subject: Subject) -> Option<ValueSet> {
        let flow = self.flow;
        if !subject.is_in(&flow.usage().of(id).written) {
            return None;
        }
        if let Some((_, values)) = self.blocks[id].assignment.as_ref().filter(|(known, _)| *known == subject)
        {
            return values.clone();
        }
        let block = &flow.graph.blocks[id];
        self.spend(block.ids().len());
        let values = flow.ops(block).rev().find_map(|op| subject.set_by(op));
        self.blocks[id].assignment = Some((subject, values.clone()));
        values
    }

    /// What the subject can be after a block, if it falls through and if it jumps.
    fn exits(&mut self, id: BlockId, subject: Option<Subject>, values: ValueSet) -> Option<[ValueSet; 2]> {
        self.spend(3 + values.range_count())?;
        let values = subject.and_then(|subject| self.assignment(id, subject)).unwrap_or(values);
        let sides = self.sides(id);
        let implied = subject.and_then(|subject| self.implied_residues(id, subject));
        let test = self.tests(id).iter().find(|test| Some(test.subject) == subject);
        Some([0, 1].map(|side| match test.map(|test| &test.sides).or(implied.as_ref()) {
            _ if !sides[side] => ValueSet::default(),
            Some(allowed) => values.intersection(&allowed[side]),
            None => values.clone(),
        }))
    }

    /// What a residue can be on each side of a branch that compares its register with a loop's counter.
    fn implied_residues(&mut self, id: BlockId, subject: Subject) -> Option<[ValueSet; 2]> {
        let Subject::Residue { register, bits } = subject else { return None };
        if let Some(known) = self.residues.get(&(id, subject)) {
            return Some(known.clone());
        }
        let test = self.tests(id).get(1)?.clone();
        let Subject::Difference { left, right, .. } = test.subject else { return None };
        let counter_side = [right, left].iter().position(|&limit| limit == register)?;
        let counter = self.facts.as_ref()?.operands(id)?[counter_side];
        let residues = test.sides.each_ref().map(|differences| {
            let is_ruled_out =
                |values| self.rule_out(id, Constraint { subject: test.subject, values }).is_some();
            let exit = LoopExit { differences, counter, is_counter_left: counter_side == 0 };
            exit.residues(bits, is_ruled_out).unwrap_or_else(ValueSet::any)
        });
        self.residues.insert((id, subject), residues.clone());
        Some(residues)
    }

    /// Whether a routine that a block calls may change the subject.
    fn call_changes_subject(&self, block: BlockId, subject: Option<Subject>) -> bool {
        let is_written = |registers| self.flow.usage().callees_write(&self.flow.graph, block, registers);
        subject.is_some_and(|subject| subject.registers().any(is_written))
    }

    /// What the subject can be at the start of a block, given the branches that always come before it.
    fn values_at(&mut self, block: BlockId, subject: Option<Subject>) -> Option<ValueSet> {
        let mut values = ValueSet::any();
        for pair in self.approach(block).windows(2).rev() {
            let (earlier, later) = (pair[1], pair[0]);
            let [falls, jumps] = self.exits(earlier, subject, values)?;
            values = match self.flow.graph.blocks[earlier].next == Some(later) {
                _ if self.call_changes_subject(earlier, subject) => ValueSet::any(),
                true => falls,
                false => jumps,
            };
        }
        Some(values)
    }

    /// Follows operations from the ends of their blocks. `None` if the budget runs out.
    pub fn search(&mut self, queue: Queue, sources: &[Source], subject: Option<Subject>) -> Option<Ages> {
        let graph = &self.flow.graph;
        self.searches += 1;
        self.spend(graph.blocks.len() / 8)?;
        let mut is_source = vec![false; graph.routines.len()];
        for routine in sources.iter().filter_map(|&(block, _)| graph.blocks[block].routine) {
            is_source[routine] = true;
        }
        let mut search = Search {
            queue,
            subject,
            ages: vec![ABSENT; graph.blocks.len()],
            pending: Vec::new(),
            at_calls: HashMap::default(),
            at_returns: HashMap::default(),
            has_source: graph.holds_in_callees(|routine| is_source[routine]),
        };
        for &(source, age) in sources {
            search.pending.push((source, age, self.values_at(source, subject)?));
        }
        while let Some((block, age, values)) = search.pending.pop() {
            self.leave(&mut search, block, age, values)?;
        }
        Some(search.ages)
    }

    fn leave(&mut self, search: &mut Search, id: BlockId, age: u8, values: ValueSet) -> Option<()> {
        let graph = &self.flow.graph;
        let block = &graph.blocks[id];
        let [falls, jumps] = self.exits(id, search.subject, values)?;
        match (block.exit, block.routine) {
            (Exit::Opaque, _) => {}
            (Exit::Call, _) => {
                let at_call = search.at_calls.entry(id).or_default();
                *at_call = at_call.union(&jumps);
                for &entry in graph.callees(id) {
                    self.enter(search, entry, age, &jumps);
                    let routine = graph.routine_at(entry);
                    for (age, values) in search.at_returns.get(&routine).cloned().unwrap_or_default() {
                        self.resume(search, id, routine, age, &values)?;
                    }
                }
            }
            (Exit::Return { .. }, Some(routine)) => {
                search.at_returns.entry(routine).or_default().push((age, jumps.clone()));
                for &call in &graph.routines[routine].callers {
                    self.resume(search, call, routine, age, &jumps)?;
                }
            }
            _ => {
                block.next.into_iter().for_each(|next| self.enter(search, next, age, &falls));
                graph.targets(id).iter().for_each(|&target| self.enter(search, target, age, &jumps));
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
        values: &ValueSet,
    ) -> Option<()> {
        self.spend(1)?;
        let values = match search.at_calls.get(&call) {
            _ if search.has_source[routine] => values.clone(),
            Some(_) if self.call_changes_subject(call, search.subject) => values.clone(),
            Some(at_call) => values.intersection(at_call),
            None => return Some(()),
        };
        if let Some(address) = self.flow.graph.blocks[call].next {
            self.enter(search, address, age, &values);
        }
        Some(())
    }

    fn enter(&mut self, search: &mut Search, block: BlockId, age: u8, values: &ValueSet) {
        let flow = self.flow;
        let info = &mut self.blocks[block];
        if !info.is_on_way {
            return;
        }
        let values = info.arrive(self.searches, age, values);
        if !values.is_empty() {
            search.ages[block] = age.min(search.ages[block]);
            let transfer =
                || QueueTransfer::within(flow, block, search.queue, flow.scoreboard().events(block));
            let survivor = info.transfers[search.queue as usize].get_or_insert_with(transfer).pass(age);
            search.pending.extend(survivor.map(|age| (block, age, values)));
        }
    }
}

impl BlockInfo {
    /// Notes an arrival, and gives the values with which it is new. A younger operation goes wherever an older one
    /// does, so an earlier arrival of the same age or less covers it.
    fn arrive(&mut self, search: usize, age: u8, values: &ValueSet) -> ValueSet {
        let (latest, arrivals) = &mut self.arrivals;
        if std::mem::replace(latest, search) != search {
            arrivals.clear();
        }
        let mut new = values.clone();
        for (_, known) in arrivals.iter().filter(|(known_age, _)| *known_age <= age) {
            if new.is_empty() {
                break;
            }
            new = new.without(known);
        }
        if !new.is_empty() {
            arrivals.push((age, new.clone()));
        }
        new
    }
}
