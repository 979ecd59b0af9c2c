//! The fixed point of a forward analysis.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{BlockId, Exit, Graph};

pub trait Forward {
    type State: Clone;

    /// The state after code that cannot be seen.
    fn unknown(&self) -> Self::State;

    /// The state in which hardware starts a kernel.
    fn launched(&self) -> Self::State {
        self.unknown()
    }

    fn run(&self, block: BlockId, state: &mut Self::State);

    /// Widens `state` to cover `other` too, and tells whether that changed it.
    fn join(&self, state: &mut Self::State, other: &Self::State) -> bool;
}

impl Graph {
    /// The state at the start of each block.
    pub fn solve<A: Forward>(&self, analysis: &A) -> Vec<A::State> {
        let mut ranks = vec![0; self.blocks.len()];
        for (rank, &block) in self.order.iter().enumerate() {
            ranks[block] = rank;
        }
        let (mut states, mut is_queued) = (vec![None; self.blocks.len()], vec![false; self.blocks.len()]);
        let mut queue = BinaryHeap::new();
        for &root in &self.roots {
            let state = if self.blocks[root].is_launch { analysis.launched() } else { analysis.unknown() };
            (states[root], is_queued[root]) = (Some(state), true);
            queue.push(Reverse(ranks[root]));
        }
        // Taking the earliest block first settles each loop before the code that follows it.
        while let Some(Reverse(rank)) = queue.pop() {
            let block = self.order[rank];
            is_queued[block] = false;
            if self.blocks[block].successors().next().is_none() {
                continue;
            }
            let mut visible = states[block].clone().filter(|_| self.blocks[block].exit != Exit::Opaque);
            visible.iter_mut().for_each(|state| analysis.run(block, state));
            let state = visible.unwrap_or_else(|| analysis.unknown());
            for successor in self.blocks[block].successors() {
                let changed = match &mut states[successor] {
                    Some(known) => analysis.join(known, &state),
                    empty => empty.replace(state.clone()).is_none(),
                };
                if changed && !std::mem::replace(&mut is_queued[successor], true) {
                    queue.push(Reverse(ranks[successor]));
                }
            }
        }
        states.into_iter().flatten().collect()
    }
}
