//! Strong liveness: a value counts as read only by an instruction that has an effect itself.

use super::Live;
use crate::flow::Flow;
use crate::graph::Exit;
use crate::set::RegisterSet;

/// For each instruction, whether what it computes reaches nothing but other such instructions.
pub fn useless_results(flow: &Flow) -> Vec<bool> {
    let graph = &flow.graph;
    let usage = flow.usage();
    // Across calls and unseen code, any read counts.
    let plain = flow.liveness();
    let mut useless = vec![false; flow.program.instructions.len()];
    let mut starts = vec![Live::default(); graph.blocks.len()];
    let mut stack = graph.order.clone();
    let mut is_stacked = vec![true; graph.blocks.len()];
    while let Some(id) = stack.pop() {
        is_stacked[id] = false;
        let block = &graph.blocks[id];
        let mut live = match block.exit {
            _ if usage.of(id).is_indexed => Live { any_lane: RegisterSet::ALL, ..Live::default() },
            Exit::Plain => graph.successors(id).fold(Live::default(), |live, next| live.join(&starts[next])),
            _ => plain.at_end(flow, id),
        };
        for op in flow.ops(block).rev().filter(|_| !usage.of(id).is_indexed) {
            useless[op.id.index()] = !live.needs(op);
            if !useless[op.id.index()] {
                live.step_back(op, usage.lanes[op.id.index()]);
            }
        }
        let live = live.join(&starts[id]);
        if starts[id] != live {
            starts[id] = live;
            let earlier = graph.predecessors(id).iter();
            stack.extend(earlier.filter(|&&block| !std::mem::replace(&mut is_stacked[block], true)));
        }
    }
    useless
}
