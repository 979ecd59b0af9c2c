//! The order in which analyses visit the blocks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::{BlockId, Graph};

/// The nodes that `root` leads to without passing one that is `seen`.
pub fn reverse_postorder<Edges: Iterator<Item = usize>>(
    root: usize,
    seen: &mut [bool],
    edges: impl Fn(usize) -> Edges,
) -> Vec<usize> {
    let mut finished = Vec::new();
    let mut stack = vec![(root, false)];
    while let Some((node, is_finished)) = stack.pop() {
        if is_finished {
            finished.push(node);
        } else if !std::mem::replace(&mut seen[node], true) {
            stack.push((node, true));
            stack.extend(edges(node).map(|next| (next, false)));
        }
    }
    finished.reverse();
    finished
}

/// Fills in the roots, the order, and where the functions and routines lie in it.
pub fn arrange(graph: &mut Graph) {
    let mut is_reached = vec![false; graph.blocks.len()];
    let mut candidates: Vec<_> = (0..graph.blocks.len()).collect();
    // A routine is a root only if its callers are not to be found in any other way.
    candidates.sort_by_key(|&id| (!graph.blocks[id].is_entry, graph.blocks[id].routine.is_some()));
    let mut routine_blocks = Vec::new();
    for root in candidates {
        if is_reached[root] && !graph.blocks[root].is_entry {
            continue;
        }
        graph.roots.push(root);
        let mut reached = graph.reach(root, &mut is_reached);
        routine_blocks.extend(reached.extract_if(.., |&mut id| graph.blocks[id].routine.is_some()));
        append_function(graph, &reached);
    }
    routine_blocks.sort_by_key(|&id| graph.blocks[id].routine);
    let routines: Vec<_> = routine_blocks
        .chunk_by(|&one, &other| graph.blocks[one].routine == graph.blocks[other].routine)
        .collect();
    for (routine, blocks) in routines.into_iter().enumerate() {
        graph.routines[routine].ranks = append_function(graph, blocks);
    }
}

fn append_function(graph: &mut Graph, blocks: &[BlockId]) -> Range<usize> {
    let start = graph.order.len();
    if !blocks.is_empty() {
        graph.function_starts.push(start);
        graph.order.extend(blocks);
    }
    start..graph.order.len()
}

impl Graph {
    /// Where each block is in [`Graph::order`].
    pub fn ranks(&self) -> Vec<usize> {
        let mut ranks = vec![0; self.blocks.len()];
        for (rank, &block) in self.order.iter().enumerate() {
            ranks[block] = rank;
        }
        ranks
    }

    /// The parts of [`Graph::order`] that backward edges tie together: the outermost loops.
    pub fn loops(&self, ranks: &[usize]) -> Vec<Range<usize>> {
        let mut loops: Vec<Range<usize>> = Vec::new();
        for (rank, &block) in self.order.iter().enumerate() {
            let earliest = self.successors(block).map(|successor| ranks[successor]).min();
            let Some(mut start) = earliest.filter(|&start| start <= rank) else { continue };
            while let Some(inner) = loops.pop_if(|earlier| earlier.end > start) {
                start = start.min(inner.start);
            }
            loops.push(start..rank + 1);
        }
        loops
    }

    /// An empty worklist for a forward analysis.
    pub fn forward_worklist(&self) -> Worklist {
        let ranks = self.ranks();
        Worklist::new(self.order.clone(), self.loops(&ranks), ranks)
    }

    /// A worklist for a backward analysis, with every block in it.
    pub fn backward_worklist(&self) -> Worklist {
        let (ranks, count) = (self.ranks(), self.order.len());
        let loops = self.loops(&ranks).into_iter().rev().map(|span| count - span.end..count - span.start);
        let order = self.order.iter().rev().copied().collect();
        let mut worklist =
            Worklist::new(order, loops.collect(), ranks.iter().map(|rank| count - 1 - rank).collect());
        worklist.extend(&self.order);
        worklist
    }
}

/// The blocks that an analysis has yet to visit. It sweeps each outermost loop from end to end until that has settled,
/// and only then goes on. Going back as soon as an edge does would visit nested loops once for each level around them.
pub struct Worklist {
    order: Vec<BlockId>,
    /// Where each block is in `order`.
    positions: Vec<usize>,
    loops: Vec<Range<usize>>,
    is_queued: Vec<bool>,
    /// The position after that of the latest block.
    cursor: usize,
    /// The positions to visit in this sweep, and those that it has passed.
    ahead: BinaryHeap<Reverse<usize>>,
    behind: Vec<usize>,
}

impl Worklist {
    fn new(order: Vec<BlockId>, loops: Vec<Range<usize>>, positions: Vec<usize>) -> Worklist {
        let is_queued = vec![false; order.len()];
        Worklist {
            order,
            positions,
            loops,
            is_queued,
            cursor: 0,
            ahead: BinaryHeap::new(),
            behind: Vec::new(),
        }
    }

    pub fn push(&mut self, block: BlockId) {
        match self.positions[block] {
            _ if std::mem::replace(&mut self.is_queued[block], true) => {}
            position if position < self.cursor => self.behind.push(position),
            position => self.ahead.push(Reverse(position)),
        }
    }

    pub fn extend(&mut self, blocks: &[BlockId]) {
        blocks.iter().for_each(|&block| self.push(block));
    }

    pub fn pop(&mut self) -> Option<BlockId> {
        if !self.behind.is_empty() && !self.is_in_mid_sweep() {
            self.ahead.extend(self.behind.drain(..).map(Reverse));
        }
        let Reverse(position) = self.ahead.pop()?;
        self.cursor = position + 1;
        self.is_queued[self.order[position]] = false;
        Some(self.order[position])
    }

    /// Whether the next block ahead lies in one loop with the latest.
    fn is_in_mid_sweep(&self) -> bool {
        let around = self.loops.get(self.loops.partition_point(|span| span.end < self.cursor));
        let next = self.ahead.peek();
        around.zip(next).is_some_and(|(span, &Reverse(next))| span.start < self.cursor && next < span.end)
    }
}
