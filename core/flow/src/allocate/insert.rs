//! The waits and wait states to insert. These come from the rules' own tables, with the opposite default: what
//! cannot be known is taken to be the worst.
//!
//! Without `.autowait`, only those are inserted that two names for one register cause, which the author cannot see.

use gcnls_asm::{InstructionId, Origin, Plan, StepId};
use gcnls_isa::{Access, Registers};

use super::padding::{blind_spots, wait_states};
use super::waiter::waits;
use super::{Outcome, refuse};
use crate::flow::Flow;
use crate::op::Op;

/// Lines of text, each before an instruction.
pub type Insertions = Vec<(InstructionId, String)>;

/// What to insert next.
pub fn needed(flow: &Flow, plan: &Plan) -> Outcome<Vec<(StepId, String)>> {
    let is_automatic = flow.program.variables.autowait.is_some();
    let mut found = waits(flow, is_automatic);
    if is_automatic && plan.insertions.is_empty() {
        found.extend(blind_spots(flow)?);
    }
    found.sort_by_key(|&(id, _)| id);
    found.extend(wait_states(flow, is_automatic, &found));
    let mut insertions = Vec::new();
    for (id, lines) in found {
        let op = flow.op(id);
        let is_data = op.origin() == Origin::Data;
        if is_data || !flow.can_move(id) {
            let obstacle = if is_data {
                "is written as data; write it as a mnemonic"
            } else {
                "lies under a jump by number; jump to a label"
            };
            return refuse(
                op.span(),
                format!("`{}` is needed before {op}, which {obstacle}", lines.replace('\n', "` and `")),
            );
        }
        insertions.extend(lines.lines().map(|line| (op.step(), line.into())));
    }
    Ok(insertions)
}

/// Whether two instructions share one of these registers under different names.
pub fn is_hidden(one: Op, other: Op, registers: Registers) -> bool {
    let distance = |(access, name): (Access, u32)| name.wrapping_sub(access.first().index() as u32);
    let only_writes = one.writes_any(registers);
    let shares = |(access, _): &(Access, u32)| {
        access.registers().overlaps(registers) && (access.writes() || !only_writes)
    };
    one.named_accesses().filter(shares).any(|own| {
        other.named_accesses().any(|theirs| {
            theirs.0.registers().overlaps(own.0.registers()) && distance(theirs) != distance(own)
        })
    })
}
