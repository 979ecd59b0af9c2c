//! Clauses: those that `s_clause` declares, and the runs of memory instructions that XNACK replays after a page fault.

use std::ops::Range;

use gcnls_asm::InstructionId;
use gcnls_isa::{Family, Field, Registers, Space, Traits, Transfer, Unit};

use super::{Authority, Inventory, Remedy, Violation, kinds, writes_memory};
use crate::flow::Flow;
use crate::op::Op;
use crate::set::RegisterSet;

pub fn search(flow: &Flow, inventory: &Inventory, violations: &mut Vec<Violation>) {
    if inventory.has(Traits::CLAUSE) {
        Op::all(flow.program)
            .filter(|op| op.is(Traits::CLAUSE))
            .for_each(|op| declared(flow, inventory, op, violations));
    }
    if inventory.target.may_replay() && flow.heeds(replay_authority(flow)) {
        violations.extend(flow.gather("clauses", |block, found| replayed(flow, block.indexes(), found)));
        runs_across_labels(flow).into_iter().for_each(|run| replayed(flow, run, violations));
    }
}

/// The most instructions that `s_clause` may cover. Longer clauses run into a hardware bug on GFX11 and GFX12.
pub fn longest_clause(family: Family) -> u32 {
    if matches!(family, Family::Gfx11 | Family::Gfx12) { 32 } else { 63 }
}

fn declared(flow: &Flow, inventory: &Inventory, start: Op, violations: &mut Vec<Violation>) {
    let bits = start.field(Field::Simm16).unwrap_or(0);
    let length = (bits & 0x3f) + 1;
    let has_breaks = bits >> 8 & 0xf != 0;
    let violation = |second, kind, situation, advice| Violation {
        first: start.id,
        second,
        registers: None,
        kind,
        situation,
        authority: Authority::Hardware,
        remedy: Remedy::Rewrite(advice),
    };
    if length > longest_clause(if has_breaks { Family::Gfx10 } else { inventory.family() }) {
        let situation = match inventory.family() {
            Family::Gfx10 | Family::Gfx1250 => "covers 64 instructions",
            _ => "covers more than 32 instructions",
        };
        violations.push(violation(start.id, kinds::LONG_CLAUSE, situation, "shorten the clause"));
    }
    if inventory.is_gfx101() {
        let end = flow.program.instructions.len().min(start.id.index() + 1 + length as usize);
        let is_nsa = |op: &Op| op.space() == Some(Space::Image) && op.flag(Field::Nsa);
        for op in ops(flow, start.id.index() + 1..end).filter(is_nsa) {
            let situation = "has separate address registers inside a clause";
            violations.push(violation(op.id, kinds::NSA, situation, "end the clause before it"));
        }
    }
}

fn ops<'a>(flow: &Flow<'a>, indexes: Range<usize>) -> impl Iterator<Item = Op<'a>> {
    indexes.map(|index| flow.op(InstructionId::new(index)))
}

fn replay_authority(flow: &Flow) -> Authority {
    if flow.program.target.xnack == Some(true) { Authority::Hardware } else { Authority::Xnack }
}

/// The unit of an instruction that is replayed together with its like.
fn replay_unit(flow: &Flow, op: Op) -> Option<Unit> {
    let unit = op.effects().unit;
    (unit == Unit::Smem || unit == Unit::Vmem && flow.family() < Family::Gfx10).then_some(unit)
}

/// The runs that go on from one block into the next, as a label does not end a clause.
fn runs_across_labels(flow: &Flow) -> Vec<Range<usize>> {
    let count = flow.program.instructions.len();
    let continues = |index: usize| {
        let op = flow.op(InstructionId::new(index));
        let unit = replay_unit(flow, op);
        unit.is_some() && op.previous().is_some_and(|previous| replay_unit(flow, previous) == unit)
    };
    let mut runs: Vec<Range<usize>> = Vec::new();
    for label in flow.graph.blocks.iter().map(|block| block.first.index()) {
        if runs.last().is_none_or(|run| run.end <= label) && continues(label) {
            let start = (0..label).rfind(|&index| !continues(index)).unwrap_or(0);
            runs.push(start..(label..count).find(|&index| !continues(index)).unwrap_or(count));
        }
    }
    runs
}

struct Clause<'a> {
    first: Op<'a>,
    inputs: RegisterSet,
    results: RegisterSet,
}

/// A replay must find the registers and the memory as they were.
fn replayed(flow: &Flow, indexes: Range<usize>, violations: &mut Vec<Violation>) {
    let authority = replay_authority(flow);
    let mut open = None::<Clause>;
    for op in ops(flow, indexes) {
        let Some(unit) = replay_unit(flow, op) else {
            open = None;
            continue;
        };
        let violation = |first, registers, situation, authority, remedy| Violation {
            first,
            second: op.id,
            registers,
            kind: kinds::XNACK_CLAUSE,
            situation,
            authority,
            remedy,
        };
        if authority == Authority::Hardware
            && let Some(source) = overwritten_source(op)
        {
            let situation = "is unaligned, so it may be replayed after it has overwritten its own source";
            let advice = "load into other registers";
            violations.push(violation(op.id, Some(source), situation, authority, Remedy::Rewrite(advice)));
        }
        let joined =
            open.as_mut().filter(|clause| clause.first.effects().unit == unit && !clause.results.is_empty());
        // On gfx1250 a write of an earlier instruction's input needs a wait on `xcnt`, which also ends the clause.
        let joined = joined.filter(|clause| {
            flow.family() != Family::Gfx1250 || !op.writes().any(|written| clause.inputs.has_any(written))
        });
        if let Some(Clause { first, inputs, results }) = joined {
            op.reads().for_each(|read| inputs.insert(read));
            op.writes().for_each(|written| results.insert(written));
            let remedy = Remedy::States { needed: 1, present: 0 };
            if !(&*inputs & &*results).is_empty() {
                let members = ops(flow, first.id.index()..op.id.index() + 1);
                let registers = members.flat_map(Op::writes).find(|&written| inputs.has_any(written));
                let situation = "two memory instructions of a clause that overwrites its own input";
                violations.push(violation(first.id, registers, situation, authority, remedy));
            } else if op.transfer().is_some_and(writes_memory) {
                // Where XNACK may well be off, and the addresses may well differ, only LLVM's caution is left.
                let authority = if authority == Authority::Hardware { authority } else { Authority::Llvm };
                let situation = "a load and a store of one clause, as a replay could load what was stored";
                violations.push(violation(first.id, None, situation, authority, remedy));
            } else {
                continue;
            }
        }
        open = Some(Clause { first: op, inputs: op.reads().collect(), results: op.writes().collect() });
    }
}

/// A scalar load that crosses into another page may have written some of its dwords when it faults. One that is
/// aligned to its size cannot, which LLVM relies on; the base is unknown, so only the offset can tell.
fn overwritten_source(op: Op) -> Option<Registers> {
    let is_scalar_load = op.effects().unit == Unit::Smem && op.transfer() == Some(Transfer::Load);
    let result = op.writes().find(|_| is_scalar_load)?;
    let source = op.reads().find(|source| source.overlaps(result))?;
    let offset = op.field(Field::Offset).filter(|_| op.reads().count() == 1)?;
    (!offset.is_multiple_of(4 * u32::from(result.count))).then_some(source)
}
