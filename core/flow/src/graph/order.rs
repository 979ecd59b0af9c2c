//! Puts the blocks in reverse postorder, function by function.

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
