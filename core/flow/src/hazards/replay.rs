//! The search that found a breach, run again for that breach alone, to learn which branches decide it.

use gcnls_asm::InstructionId;

use super::pursuit::{self, Elapsed, Verdict};
use super::{Breach, Remedy, wait_states};
use crate::flow::Flow;
use crate::graph::Progress;

/// Judges each instruction on a path from the first instruction.
pub fn replay(flow: &Flow, breach: &Breach) -> impl FnMut(InstructionId, &mut Elapsed) -> Progress {
    let stall = pursuit::row_of(breach).and_then(|stall| {
        let mut subjects = stall.subjects(flow.op(breach.first));
        Some((stall, subjects.find(|subject| breach.registers.is_none_or(|used| subject.covers(used)))?))
    });
    move |id, elapsed| {
        let op = flow.op(id);
        let verdict = match (stall, breach.remedy) {
            (Some((stall, subject)), _) => (stall.next)(subject, op, elapsed),
            _ if id == breach.second => Verdict::Breached(None),
            (None, Remedy::States { needed, .. }) => {
                elapsed.count += wait_states(flow.family(), op);
                Verdict::over_if(elapsed.count >= needed)
            }
            (None, Remedy::Drain(counter)) => Verdict::over_if(counter.is_drained_by(op)),
            (None, _) => Verdict::Over,
        };
        match verdict {
            Verdict::Open => Progress::GoOn,
            Verdict::Breached(_) if id == breach.second => Progress::Found,
            _ => Progress::Stop,
        }
    }
}
