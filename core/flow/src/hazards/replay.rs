//! The search that found a violation, run again for that violation alone, to learn which branches decide it.

use gcnls_asm::InstructionId;
use gcnls_isa::Unit;

use super::event_search::{self, Elapsed, Verdict};
use super::{Remedy, Violation, wait_states};
use crate::flow::Flow;
use crate::graph::Progress;

/// Judges each instruction on a path from the first instruction.
pub fn replay(flow: &Flow, violation: &Violation) -> impl FnMut(InstructionId, &mut Elapsed) -> Progress {
    let row = event_search::row_of(violation).and_then(|row| {
        let mut producers = row.producers(flow.op(violation.first));
        Some((row, producers.find(|producer| violation.registers.is_none_or(|used| producer.covers(used)))?))
    });
    move |id, elapsed| {
        let op = flow.op(id);
        let verdict = match (row, violation.remedy) {
            (Some((row, producer)), _) => (row.next)(producer, op, elapsed),
            _ if id == violation.second => Verdict::Violated(None),
            (None, Remedy::States { needed, .. }) => {
                elapsed.count += wait_states(flow.family(), op);
                Verdict::over_if(elapsed.count >= needed)
            }
            (None, Remedy::Slots { needed, .. }) => {
                elapsed.count += u8::from(op.effects().unit == Unit::Valu);
                Verdict::over_if(elapsed.count >= needed)
            }
            (None, Remedy::Drain(counter) | Remedy::Count(counter, _)) => {
                Verdict::over_if(counter.is_drained_by(op))
            }
            (None, _) => Verdict::Over,
        };
        match verdict {
            Verdict::Open => Progress::GoOn,
            Verdict::Violated(_) if id == violation.second => Progress::Found,
            _ => Progress::Stop,
        }
    }
}
