//! What each routine does to its callers' values, with the routines that it calls in turn.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::code::{Cell, CellAccess, LinearCode, ProgramPoint};
use super::validate::is_unexplained;
use crate::graph::{BlockId, Exit};

#[derive(Clone)]
pub struct Footprint {
    /// The cells that it may write. A value in any other is live across the call.
    pub written: FixedBitSet,
    /// Itself and the routines that it can call.
    routines: FixedBitSet,
    /// Whether it runs code that cannot be seen.
    pub has_unseen_code: bool,
    /// A block that leads to such code, with no directive to say what that does.
    pub unexplained: Option<BlockId>,
}

impl Footprint {
    pub fn writes(&self, cell: Cell) -> bool {
        self.written.contains(cell as usize)
    }

    /// Whether the lane mask that starts at a cell is the same after the routine as before it.
    pub fn keeps_mask(&self, code: &LinearCode, mask: Cell) -> bool {
        !self.has_unseen_code && !(mask..mask + Cell::from(code.mask_width())).any(|cell| self.writes(cell))
    }

    /// The points that can run during a call of it.
    pub fn points(&self, code: &LinearCode) -> Vec<Range<ProgramPoint>> {
        let mut runs: Vec<Range<ProgramPoint>> = Vec::new();
        for routine in self.routines.ones() {
            let points = code.points_of(code.flow.graph.blocks_of(routine));
            match runs.last_mut() {
                Some(run) if run.end == points.start => run.end = points.end,
                _ => runs.push(points),
            }
        }
        runs
    }

    fn unite(&mut self, callee: &Footprint) -> bool {
        // The other fields depend only on the set of routines.
        if callee.routines.is_subset(&self.routines) {
            return false;
        }
        self.routines.union_with(&callee.routines);
        self.written.union_with(&callee.written);
        self.has_unseen_code |= callee.has_unseen_code;
        self.unexplained = self.unexplained.or(callee.unexplained);
        true
    }
}

pub fn footprints(code: &LinearCode) -> Vec<Footprint> {
    let graph = &code.flow.graph;
    let own = |routine| {
        let blocks = || graph.blocks_of(routine).iter().copied();
        let accesses = blocks().flat_map(|block| graph.blocks[block].ids()).flat_map(|id| code.accesses(id));
        let written = accesses.filter(|access| access.writes).flat_map(CellAccess::cells);
        Footprint {
            written: written.map(|cell| cell as usize).collect(),
            routines: [routine].into_iter().collect(),
            has_unseen_code: blocks()
                .any(|block| matches!(graph.blocks[block].exit, Exit::Opaque | Exit::Unknown)),
            unexplained: blocks().find(|&block| is_unexplained(code.flow, block)),
        }
    };
    graph.over_callees(own, Footprint::unite)
}
