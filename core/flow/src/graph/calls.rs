//! Finds the routines that the program calls.

use std::ops::Range;

use gcnls_asm::{MarkKind, Program};
use gcnls_isa::Control;

use super::adjacency::Adjacency;
use super::order::reverse_postorder;
use super::{BlockId, Exit, Graph, mark};
use crate::op::Op;
use crate::union_find::UnionFind;

/// An index into [`Graph::routines`]. Callers come before their callees, except in recursion.
pub type RoutineId = usize;

/// The code that calls lead to. Routines that share code, as through a tail call, count as one with several entries.
#[derive(Clone, Default)]
pub struct Routine {
    /// The blocks that call it.
    pub callers: Vec<BlockId>,
    /// The blocks that [may return](Exit::may_return).
    pub returns: Vec<BlockId>,
    /// Where its blocks are in [`Graph::order`].
    pub(super) ranks: Range<usize>,
}

impl Graph {
    pub fn blocks_of(&self, routine: RoutineId) -> &[BlockId] {
        &self.order[self.routines[routine].ranks.clone()]
    }

    /// The blocks that have this one as a callee.
    pub fn callers(&self, entry: BlockId) -> &[BlockId] {
        if self.blocks[entry].routine.is_none() {
            return &[];
        }
        let reversed = || Adjacency::reversed(self.blocks.len(), |call| self.callees(call).iter().copied());
        self.callers.get_or_init(reversed).of(entry)
    }

    /// The routine that starts at a callee.
    pub fn routine_at(&self, entry: BlockId) -> RoutineId {
        self.blocks[entry].routine.expect("a call leads to a routine")
    }

    /// The routines that a block may call.
    pub fn called_routines(&self, block: BlockId) -> impl Iterator<Item = RoutineId> + Clone {
        self.callees(block).iter().map(|&entry| self.routine_at(entry))
    }
}

pub fn find_routines(program: &Program, graph: &mut Graph) {
    let mut calls = Vec::new();
    for (id, block) in graph.blocks.iter_mut().enumerate() {
        let last = Op::new(program, block.last);
        let is_call = || {
            matches!(last.effects().control, Control::Call | Control::SwapPc)
                || mark(program, last.place(), MarkKind::Call).is_some()
        };
        if block.exit == Exit::Opaque && block.taken.is_some() && is_call() {
            block.exit = Exit::Call;
            calls.push(id);
        }
    }
    if !calls.is_empty() {
        drop_dead_return_addresses(graph, &calls);
        group_blocks(graph, &calls);
    }
}

/// Nothing follows a call whose routine never returns.
fn drop_dead_return_addresses(graph: &mut Graph, calls: &[BlockId]) {
    let edges = |block| graph.successors(block).chain(graph.callees(block).iter().copied());
    let sources = Adjacency::reversed(graph.blocks.len(), edges);
    // For each block, whether a path from it gets back to the routine's caller.
    let mut returns = vec![false; graph.blocks.len()];
    let comes_back = |call, returns: &[bool]| graph.callees(call).iter().any(|&entry| returns[entry]);
    let mut pending: Vec<_> = (0..graph.blocks.len()).collect();
    while let Some(block) = pending.pop() {
        let exit = graph.blocks[block].exit;
        let goes_on = graph.successors(block).any(|successor| returns[successor])
            && (exit != Exit::Call || comes_back(block, &returns));
        if (exit == Exit::Unknown || goes_on) && !std::mem::replace(&mut returns[block], true) {
            pending.extend(sources.of(block));
        }
    }
    let dead: Vec<_> = calls.iter().filter(|&&call| !comes_back(call, &returns)).collect();
    dead.into_iter().for_each(|&call| graph.blocks[call].next = None);
}

/// Gives each block that a call leads to its routine.
fn group_blocks(graph: &mut Graph, calls: &[BlockId]) {
    let count = graph.blocks.len();
    let mut is_called = vec![false; count];
    let mut groups = UnionFind::new(count as u32);
    for &entry in calls.iter().flat_map(|&call| graph.callees(call)) {
        for block in reverse_postorder(entry, &mut is_called, |block| graph.successors(block)) {
            graph.successors(block).for_each(|successor| groups.unite(block as u32, successor as u32));
        }
    }
    let leaders: Vec<_> = (0..count as u32).map(|block| groups.root(block) as usize).collect();

    // The call graph of the groups, with one more node for all code that no call leads to.
    let mut called = vec![Vec::new(); count + 1];
    for &call in calls {
        let callees = graph.callees(call).iter().map(|&entry| leaders[entry]);
        called[if is_called[call] { leaders[call] } else { count }].extend(callees);
    }
    let mut seen = vec![false; count + 1];
    let mut numbers = vec![None; count];
    let starts =
        [count].into_iter().chain((0..count).filter(|&block| is_called[block]).map(|block| leaders[block]));
    for start in starts {
        for leader in reverse_postorder(start, &mut seen, |group| called[group].iter().copied()) {
            if leader != count {
                numbers[leader] = Some(graph.routines.len());
                graph.routines.push(Routine::default());
            }
        }
    }

    for (block, leader) in graph.blocks.iter_mut().zip(leaders) {
        block.routine = numbers[leader];
    }
    for &call in calls {
        for routine in graph.called_routines(call).collect::<Vec<_>>() {
            let callers = &mut graph.routines[routine].callers;
            if callers.last() != Some(&call) {
                callers.push(call);
            }
        }
    }
}
