//! Whether a path uses what it has read from LDS. A loop's last turn often reads ahead for one that never comes.

use gcnls_asm::InstructionId;
use gcnls_isa::Traits;

use super::scene::Scene;
use super::timeline::Step;
use crate::set::RegisterSet;
use crate::values::{Visit, WaveSet};

/// Whether a step's read is for another path than these waves take. One that no path uses may be unfinished code.
pub(super) fn is_read_ahead(scene: &Scene, step: &Step, waves: WaveSet) -> bool {
    let read = scene.flow.op(step.sample.instruction);
    !is_used(scene, step, waves) && read.writes().any(|result| scene.flow.may_be_read(read, result))
}

fn is_used(scene: &Scene, step: &Step, waves: WaveSet) -> bool {
    let flow = scene.flow;
    let read = step.sample.instruction;
    let mut unread: RegisterSet = flow.op(read).writes().collect();
    let visits = &scene.path.trace.visits[step.visit..];
    let mut last = &visits[0];
    for (index, visit) in visits.iter().enumerate().filter(|(_, visit)| visit.waves & waves != 0) {
        if !visit.is_certain {
            break;
        }
        let block = &flow.graph.blocks[visit.block];
        last = visit;
        let usage = flow.usage().of(visit.block);
        if !usage.is_indexed && (usage.touched() & &unread).is_empty() {
            continue;
        }
        let first = if index == 0 { read.0 + 1 } else { block.first.0 };
        for op in (first..=block.last.0).map(|id| flow.op(InstructionId(id))) {
            if op.reads().any(|registers| unread.has_any(registers))
                || op.is(Traits::MOVREL)
                || block.is_indexed
            {
                return true;
            }
            let replaced = op.accesses().filter(|access| access.writes() && !access.is_partial());
            replaced.for_each(|access| unread.remove(access.registers()));
        }
        if unread.is_empty() {
            return false;
        }
    }
    !(live_after(scene, last, waves) & unread).is_empty()
}

/// What is live on the way that some waves go on from a visit.
fn live_after(scene: &Scene, visit: &Visit, waves: WaveSet) -> RegisterSet {
    let liveness = scene.flow.liveness();
    let block = &scene.flow.graph.blocks[visit.block];
    let next = match (visit.taking & waves, visit.passing & waves) {
        (0, 1..) => block.next,
        (1.., 0) => block.taken,
        _ => None,
    };
    next.map_or_else(|| liveness.at_end(scene.flow, visit.block).all(), |next| liveness.at_start(next).all())
}
