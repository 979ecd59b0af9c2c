//! A second look at a violation: has another instruction replaced the result by the time that it is used?

use gcnls_isa::{Registers, Traits, Unit};

use super::{Authority, Remedy, Violation, wait_states};
use crate::flow::Flow;
use crate::graph::BlockId;
use crate::op::Op;

/// The authority of a violation once overwrites are taken into account; `None` if it is none after all. `result` is the
/// part of the first instruction's result that the second uses.
///
/// A later matrix instruction takes over the registers that it writes. A SALU write of an SGPR waits for the VALU's,
/// so what follows depends on the SALU alone; LLVM pads all the same.
#[cold]
pub fn review(flow: &Flow, block: BlockId, violation: &Violation, result: Registers) -> Option<Authority> {
    let first = flow.op(violation.first);
    match first.effects().unit {
        Unit::Valu if first.is(Traits::MFMA) => {
            survives(flow, block, violation, result, |op| op.is(Traits::MFMA)).then_some(violation.authority)
        }
        Unit::Valu if !result.first.is_vector() && violation.authority == Authority::Hardware => {
            let matters = survives(flow, block, violation, result, |op| op.effects().unit == Unit::Salu);
            Some(if matters { Authority::Hardware } else { Authority::Llvm })
        }
        _ => Some(violation.authority),
    }
}

/// Whether some of the result reaches the second instruction on a path as short as the violation's.
fn survives(
    flow: &Flow,
    block: BlockId,
    violation: &Violation,
    result: Registers,
    replaces: fn(Op) -> bool,
) -> bool {
    let Remedy::States { present, .. } = violation.remedy else { return true };
    let bits = |registers: Registers| -> u64 {
        result.iter().enumerate().map(|(bit, register)| u64::from(registers.contains(register)) << bit).sum()
    };
    let mut is_reached = false;
    flow.graph.walk(block, violation.first, (0, bits(result)), |id, (states, left)| {
        let op = flow.op(id);
        is_reached |= id == violation.second;
        if replaces(op) {
            op.writes().for_each(|written| *left &= !bits(written));
        }
        *states += wait_states(flow.family(), op);
        !is_reached && *left != 0 && *states <= present
    });
    is_reached
}
