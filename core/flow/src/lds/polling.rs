//! Finds kernels whose waves wait for each other through flags in LDS, which orders accesses without a barrier.

use gcnls_isa::{Control, Traits};

use super::shape::Shape;
use crate::flow::Flow;
use crate::graph::LoopId;
use crate::kernels::Body;
use crate::op::Op;
use crate::set::RegisterSet;

pub(super) fn polls_lds(flow: &Flow, body: &Body) -> bool {
    if body.ops(flow).any(|op| op.is(Traits::LDS_BARRIER)) {
        return true;
    }
    let loops = flow.graph.loop_forest();
    let headed = |&block| loops.innermost(block).filter(|&id| loops.all[id].header == block);
    body.blocks.iter().filter_map(headed).any(|id| is_polling(flow, id))
}

/// Whether a loop has no barrier, and goes round until it reads something else at one address.
fn is_polling(flow: &Flow, id: LoopId) -> bool {
    let graph = &flow.graph;
    let loops = flow.graph.loop_forest();
    let ops = || loops.blocks(id).iter().flat_map(|&block| flow.ops(&graph.blocks[block]));
    if ops().any(|op| op.is(Traits::BARRIER)) {
        return false;
    }
    // A constant address may be moved into its register in every turn.
    let is_computed = |op: &Op| op.reads().any(|read| read.first.is_vector());
    let varying: RegisterSet = ops().filter(is_computed).flat_map(|op| op.writes()).collect();
    let mut polled = RegisterSet::default();
    // The second round sees a test that comes before the read.
    ops().chain(ops()).any(|op| {
        let uses_flag = op.reads().any(|read| polled.has_any(read));
        let reads_flag = Shape::of(op)
            .is_some_and(|shape| !varying.has(shape.register) || op.writes_any(shape.register.tuple(1)));
        for written in op.writes() {
            if uses_flag || reads_flag { polled.insert(written) } else { polled.remove(written) }
        }
        let may_leave = || graph.successors(graph.block_of(op.id)).any(|next| !loops.contains(id, next));
        uses_flag && matches!(op.effects().control, Control::Branch(_)) && may_leave()
    })
}
