//! The waits and wait states to insert. These come from the rules' own tables, with the opposite default: what
//! cannot be known is taken to be the worst.
//!
//! Each goes just before the instruction that needs it, so that one decides. Where `.autowait` is not on, only those
//! are inserted that two names for one register cause, which the author cannot see.

use gcnls_asm::{InstructionId, Origin, Plan, Program, StepId};
use gcnls_isa::{Access, Registers};

use super::insert_waits::waits;
use super::padding::{blind_spots, indexed_overwrites, wait_states};
use super::placement::Placement;
use super::{MOST_ROUNDS, Outcome, Reassemble, refuse};
use crate::Depth;
use crate::flow::Flow;
use crate::op::Op;

/// Lines of text, each before an instruction.
pub type Insertions = Vec<(InstructionId, String)>;

/// Inserts until nothing more is needed, and proves that every branch and address reaches what it did before.
pub fn all(program: &mut Program, plan: &mut Plan, reassemble: Reassemble) -> Outcome<()> {
    let mut placement = None;
    for round in 1.. {
        let insertions = needed(&Flow::new(program, Depth::Hints), round == 1)?;
        let Some(&(step, _)) = insertions.first() else { break };
        if round == MOST_ROUNDS {
            return refuse(
                program.span(step),
                "the waits here do not settle; write this instruction's wait by hand",
            );
        }
        plan.insertions.extend(insertions);
        placement.get_or_insert_with(|| Placement::new(program)).apply(program, plan, reassemble)?;
    }
    placement.map_or(Ok(()), |placement| placement.prove(program))
}

/// What to insert next.
fn needed(flow: &Flow, is_first_round: bool) -> Outcome<Vec<(StepId, String)>> {
    let mut found = waits(flow);
    if is_first_round {
        if flow.program.variables.autowait.is_ever_on() {
            found.extend(blind_spots(flow)?);
        }
        found
            .extend(indexed_overwrites(flow).into_iter().filter(|&(id, _)| !is_automatic(flow, flow.op(id))));
    }
    found.sort_by_key(|&(id, _)| id);
    found.extend(wait_states(flow, &found));
    let mut insertions = Vec::new();
    for (id, lines) in found {
        let op = flow.op(id);
        if op.origin() == Origin::Data {
            let lines = lines.replace('\n', "` and `");
            return refuse(
                op.span(),
                format!("`{lines}` is needed before {op}, which is written as data; write it as a mnemonic"),
            );
        }
        insertions.extend(lines.lines().map(|line| (op.step(), line.into())));
    }
    Ok(insertions)
}

/// Whether `.autowait` is on at an instruction.
pub fn is_automatic(flow: &Flow, op: Op) -> bool {
    flow.program.variables.autowait.is_on_at(op.step())
}

/// Whether two instructions use one of these registers under different names, so that the author cannot see the
/// dependency.
pub fn is_hidden(one: Op, other: Op, registers: Registers) -> bool {
    // Two operands belong to the same variable if their names lie equally far from their registers.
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

/// Whether some of these registers belong to a variable that an instruction indexes.
pub fn index_reaches(flow: &Flow, op: Op, registers: Registers) -> bool {
    op.accesses().zip(op.variable_uses()).filter_map(|(access, used)| Some((access, used?))).any(
        |(access, used)| {
            let first = access.first().index().saturating_sub(used.index.into());
            let count = usize::from(flow.program.variables.declared[used.variable].count);
            first < registers.indexes().end && registers.indexes().start < first + count
        },
    )
}
