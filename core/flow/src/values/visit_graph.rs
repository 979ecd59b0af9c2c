//! The edges between the visits of a run of all paths: the control-flow graph with its loops unrolled.
//!
//! Every execution of a wave is a path in it, along which the samples cover the values. An analysis over it can
//! therefore relate one turn's addresses to the next turn's.

use super::trace::Trace;
use crate::graph::{BlockId, Graph};

/// The end of a loop's last turn, whose state an earlier turn's already covers.
pub(super) struct ClosedLoop {
    pub header: BlockId,
    /// The number of visits so far.
    pub visits: usize,
    /// How many turns back that earlier one is.
    pub period: usize,
}

impl Trace {
    /// For each visit, the indexes of those that can follow it. The run must have made no call.
    pub fn successors(&self, graph: &Graph) -> Vec<Vec<usize>> {
        let mut successors = vec![Vec::new(); self.visits.len()];
        // A cohort that is sent to a block runs as that block's next visit.
        let mut next_visit = vec![None; graph.blocks.len()];
        let mut closed_loops = self.closed_loops.iter().rev().peekable();
        for (index, visit) in self.visits.iter().enumerate().rev() {
            while let Some(closed) = closed_loops.next_if(|closed| closed.visits > index) {
                let mut headers = (0..=index).rev().filter(|&at| self.visits[at].block == closed.header);
                next_visit[closed.header] = headers.nth(closed.period - 1);
            }
            let block = &graph.blocks[visit.block];
            let is_possible = |&next: &BlockId| match (visit.passing, visit.taking) {
                (0, 1..) => Some(next) == block.taken,
                (1.., 0) => Some(next) == block.next,
                _ => true,
            };
            successors[index].extend(
                graph.successors(visit.block).filter(is_possible).filter_map(|next| next_visit[next]),
            );
            next_visit[visit.block] = Some(index);
        }
        successors
    }
}
