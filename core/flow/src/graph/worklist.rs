//! The order in which a fixed point visits the blocks.
//!
//! Each outermost loop is swept in reverse postorder until it has settled, before any later block is visited. Within a
//! sweep, a back edge has its header visited at once, so that a change gets out of a whole nest of loops in one sweep.
//! What the header then changes inside the loop waits for the next sweep, so inner loops are not iterated again for
//! each outer one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::order::reverse_postorder;
use super::{BlockId, Graph};

/// The blocks that an analysis has yet to visit.
pub struct Worklist {
    order: Vec<BlockId>,
    /// Where each block is in `order`.
    positions: Vec<usize>,
    /// The parts of `order` that back edges tie together: the outermost loops.
    loops: Vec<Range<usize>>,
    is_queued: Vec<bool>,
    /// The first position that the sweep has not passed.
    cursor: usize,
    /// The positions to visit in this sweep, at once, and in the next sweep.
    ahead: BinaryHeap<Reverse<usize>>,
    headers: Vec<usize>,
    behind: Vec<usize>,
    /// Whether the latest block was one of `headers`.
    is_looking_back: bool,
}

impl Graph {
    /// An empty worklist for a forward analysis.
    pub fn forward_worklist(&self) -> Worklist {
        Worklist::new(self.order.clone(), |block| self.successors(block))
    }

    /// A worklist for a backward analysis, with every block in it. Callees come before their callers.
    pub fn backward_worklist(&self) -> Worklist {
        let mut seen = vec![false; self.blocks.len()];
        let mut order = Vec::with_capacity(self.blocks.len());
        let edges = |block| self.predecessors(block).iter().rev().copied();
        for function in self.functions().collect::<Vec<_>>().into_iter().rev() {
            let mut trees = Vec::new();
            for &root in function.iter().rev() {
                if !seen[root] {
                    trees.push(reverse_postorder(root, &mut seen, edges));
                }
            }
            order.extend(trees.into_iter().rev().flatten());
        }
        let mut worklist = Worklist::new(order, edges);
        worklist.extend(&self.order);
        worklist
    }

    /// The blocks of each outermost loop, which lie side by side in [`Graph::order`].
    pub fn loops(&self) -> impl Iterator<Item = &[BlockId]> {
        self.forward_worklist().loops.into_iter().map(|ranks| &self.order[ranks])
    }
}

impl Worklist {
    fn new<Edges: Iterator<Item = BlockId>>(
        order: Vec<BlockId>,
        edges: impl Fn(BlockId) -> Edges,
    ) -> Worklist {
        let mut positions = vec![0; order.len()];
        order.iter().enumerate().for_each(|(position, &block)| positions[block] = position);
        let mut loops: Vec<Range<usize>> = Vec::new();
        for (position, &block) in order.iter().enumerate() {
            let earliest = edges(block).map(|next| positions[next]).min();
            let Some(mut start) = earliest.filter(|&start| start <= position) else { continue };
            while let Some(inner) = loops.pop_if(|earlier| earlier.end > start) {
                start = start.min(inner.start);
            }
            loops.push(start..position + 1);
        }
        Worklist {
            is_queued: vec![false; order.len()],
            order,
            positions,
            loops,
            cursor: 0,
            ahead: BinaryHeap::new(),
            headers: Vec::new(),
            behind: Vec::new(),
            is_looking_back: false,
        }
    }

    pub fn push(&mut self, block: BlockId) {
        let position = self.positions[block];
        if std::mem::replace(&mut self.is_queued[block], true) {
            return;
        }
        if position >= self.cursor {
            self.ahead.push(Reverse(position));
        } else if !self.is_looking_back && self.current_loop().is_some_and(|span| span.contains(&position)) {
            self.headers.push(position);
        } else {
            self.behind.push(position);
        }
    }

    pub fn extend(&mut self, blocks: &[BlockId]) {
        blocks.iter().for_each(|&block| self.push(block));
    }

    pub fn pop(&mut self) -> Option<BlockId> {
        self.is_looking_back = !self.headers.is_empty();
        let position = self.headers.pop().or_else(|| self.advance())?;
        self.is_queued[self.order[position]] = false;
        Some(self.order[position])
    }

    fn advance(&mut self) -> Option<usize> {
        let is_in_loop =
            |&Reverse(next): &Reverse<usize>| self.current_loop().is_some_and(|span| next < span.end);
        if !self.behind.is_empty() && !self.ahead.peek().is_some_and(is_in_loop) {
            self.ahead.extend(self.behind.drain(..).map(Reverse));
        }
        let Reverse(position) = self.ahead.pop()?;
        self.cursor = position + 1;
        Some(position)
    }

    /// The outermost loop that the sweep is in.
    fn current_loop(&self) -> Option<&Range<usize>> {
        let next = self.loops.get(self.loops.partition_point(|span| span.end < self.cursor));
        next.filter(|span| span.start < self.cursor)
    }
}
