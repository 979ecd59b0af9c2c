//! A guess at how often each block runs.

use crate::graph::Graph;

/// Instructions, each counted as often as it is guessed to run.
pub type Cost = u64;

/// A loop is taken to run this often, as in LLVM's spill weights, up to a depth at which sums cannot overflow.
const TURNS: Cost = 10;
const DEEPEST: u32 = 8;

pub fn frequency(depth: u32) -> Cost {
    TURNS.pow(depth)
}

/// For each block, how many loops are around it. A routine counts as being inside its deepest call.
pub fn loop_depths(graph: &Graph) -> Vec<u32> {
    let mut depths = vec![0; graph.blocks.len()];
    let mut of_routines = vec![0; graph.routines.len()];
    // Callers come before their callees.
    for (id, block) in graph.in_order() {
        let own = graph.loop_forest().around(id).take(DEEPEST as usize).count() as u32;
        depths[id] = (own + block.routine.map_or(0, |routine| of_routines[routine])).min(DEEPEST);
        graph
            .called_routines(id)
            .for_each(|callee| of_routines[callee] = depths[id].max(of_routines[callee]));
    }
    depths
}
