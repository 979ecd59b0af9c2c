//! The loop nesting forest, by Havlak's method, and an order of the blocks in which each loop is contiguous.
//!
//! The order is a weak topological one: an edge leads to a later position, or else to the header of a loop around
//! its source. A loop with several entries has as its header the one that a depth-first search meets first.

use std::ops::Range;

use super::order::reverse_postorder;
use super::{BlockId, Graph};

/// An index into [`Loops::all`].
pub type LoopId = usize;

pub struct Loop {
    pub header: BlockId,
    pub parent: Option<LoopId>,
    /// Where its blocks are in the order, with those of inner loops. The header comes first.
    pub positions: Range<usize>,
}

pub struct Loops {
    /// Inner loops come before those around them.
    pub all: Vec<Loop>,
    innermost: Vec<Option<LoopId>>,
    order: Vec<BlockId>,
    positions: Vec<usize>,
}

impl Loops {
    pub fn new(graph: &Graph) -> Loops {
        let count = graph.blocks.len();
        let mut loops = Loops {
            all: Vec::new(),
            innermost: vec![None; count],
            order: Vec::new(),
            positions: vec![0; count],
        };
        let search_order = search_order(graph);
        loops.find(graph, &search_order);
        loops.arrange(&search_order);
        loops
    }

    pub fn innermost(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block]
    }

    /// The loops that hold a block, from the inside out.
    pub fn around(&self, block: BlockId) -> impl Iterator<Item = LoopId> {
        std::iter::successors(self.innermost[block], |&inner| self.all[inner].parent)
    }

    pub fn position(&self, block: BlockId) -> usize {
        self.positions[block]
    }

    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        self.all[id].positions.contains(&self.positions[block])
    }

    pub fn blocks(&self, id: LoopId) -> &[BlockId] {
        &self.order[self.all[id].positions.clone()]
    }

    /// A header's loop is what reaches it backwards through blocks that come after it in reverse postorder.
    fn find(&mut self, graph: &Graph, search_order: &[BlockId]) {
        let mut ranks = vec![0; search_order.len()];
        search_order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);
        // For each loop, the blocks outside it that lead into it, and a loop further out, or itself.
        let mut entries: Vec<Vec<BlockId>> = Vec::new();
        let mut outer: Vec<LoopId> = Vec::new();
        for &header in search_order.iter().rev() {
            let is_inside = |block: BlockId| ranks[block] >= ranks[header];
            if !graph.predecessors(header).iter().any(|&source| is_inside(source)) {
                continue;
            }
            let id = self.all.len();
            self.all.push(Loop { header, parent: None, positions: 0..0 });
            self.innermost[header] = Some(id);
            entries.push(Vec::new());
            outer.push(id);
            let mut pending = graph.predecessors(header).to_vec();
            while let Some(block) = pending.pop() {
                if !is_inside(block) {
                    entries[id].push(block);
                } else if let Some(mut inner) = self.innermost[block] {
                    while inner != id {
                        let next = std::mem::replace(&mut outer[inner], id);
                        if next == inner {
                            self.all[inner].parent = Some(id);
                            pending.append(&mut entries[inner]);
                            break;
                        }
                        inner = next;
                    }
                } else {
                    self.innermost[block] = Some(id);
                    pending.extend(graph.predecessors(block));
                }
            }
        }
    }

    /// Keeps the reverse postorder, but moves the blocks of each loop up to its header.
    fn arrange(&mut self, search_order: &[BlockId]) {
        let mut sizes = vec![0; self.all.len()];
        self.innermost.iter().flatten().for_each(|&id| sizes[id] += 1);
        for id in 0..self.all.len() {
            if let Some(parent) = self.all[id].parent {
                sizes[parent] += sizes[id];
            }
        }
        // The next free position in each loop, and last the one outside all loops.
        let outside = self.all.len();
        let mut free = vec![0; outside + 1];
        self.order = vec![0; search_order.len()];
        for &block in search_order {
            let id = self.innermost[block].unwrap_or(outside);
            if let Some(entered) = self.all.get_mut(id).filter(|entered| entered.header == block) {
                let parent = entered.parent.unwrap_or(outside);
                entered.positions = free[parent]..free[parent] + sizes[id];
                free[id] = entered.positions.start;
                free[parent] = entered.positions.end;
            }
            self.positions[block] = free[id];
            self.order[free[id]] = block;
            free[id] += 1;
        }
    }
}

/// Every block, in the reverse postorder of one search that does not follow calls.
fn search_order(graph: &Graph) -> Vec<BlockId> {
    let mut seen = vec![false; graph.blocks.len()];
    let search = |&root| reverse_postorder(root, &mut seen, |block| graph.successors(block));
    let trees: Vec<_> = graph.order.iter().map(search).filter(|tree| !tree.is_empty()).collect();
    trees.into_iter().rev().flatten().collect()
}
