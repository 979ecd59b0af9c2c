//! The wait states and ALU waits that hazards call for.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use gcnls_asm::{InstructionId, VariableUse};
use gcnls_isa::{Control, Family, Feature, Field, Register, Registers, Traits, Unit};

use super::insert::{Insertions, index_reaches, is_automatic, is_hidden};
use super::{Outcome, refuse};
use crate::flow::Flow;
use crate::graph::Exit;
use crate::hazards::{
    Purpose, Remedy, Violation, full_padding, function_entries, kinds, register_padding, violations,
};
use crate::op::Op;
use crate::set::RegisterSet;

/// Padding that ends any hazard, on both sides of what the search for hazards cannot look into: unseen code and indexed
/// registers.
pub fn blind_spots(flow: &Flow) -> Outcome<Insertions> {
    let mut borders: Vec<_> =
        function_entries(flow).into_iter().map(|entry| flow.graph.blocks[entry].first).collect();
    let mut indexed = Vec::new();
    let after = |op: Op| flow.program.instruction_at(op.end());
    for block in &flow.graph.blocks {
        let last = flow.op(block.last);
        match (block.exit, last.effects().control) {
            (Exit::Opaque, Control::Call | Control::SwapPc) => {
                borders.extend([last.id].into_iter().chain(after(last)))
            }
            (Exit::Opaque, _) if !flow.program.has_errors() && is_automatic(flow, last) => {
                let message = "`.autowait` cannot tell what the bytes after this need; jump over them, \
                               or add `.cf_end` if execution never gets there";
                return refuse(last.span(), message);
            }
            (Exit::Unknown | Exit::Return { may_leave: true }, _) => borders.push(last.id),
            _ => {}
        }
        let hides_registers = |op: &Op| {
            (block.is_indexed || op.is(Traits::MOVREL))
                && op.accesses().any(|access| access.first().is_vector())
        };
        indexed.extend(
            flow.ops(block).filter(hides_registers).flat_map(|op| [op.id].into_iter().chain(after(op))),
        );
    }
    let full = full_padding(flow);
    let for_registers = register_padding(&flow.program.target);
    let mut padding: Insertions = borders.into_iter().map(|id| (id, full.clone())).collect();
    padding.extend(indexed.into_iter().map(|id| (id, for_registers.clone())));
    padding.retain(|&(id, _)| is_automatic(flow, flow.op(id)));
    // The sort is stable, so the full padding is the one that stays.
    padding.sort_by_key(|&(id, _)| id);
    padding.dedup_by_key(|&mut (id, _)| id);
    Ok(padding)
}

/// Padding before each indexed write that can reach a register which, under another name, a matrix instruction, a dot
/// product, a wide store or the like may still be using. The search for hazards does not look through an index.
pub fn indexed_overwrites(flow: &Flow) -> Insertions {
    /// No hazard outlasts this many instructions.
    const REACH: u8 = 32;
    let graph = &flow.graph;
    let is_indexed = |op: Op| op.is(Traits::MOVREL) || graph.blocks[graph.block_of(op.id)].is_indexed;
    let is_late = |op: &Op| {
        let is_expert = || graph.blocks[graph.block_of(op.id)].is_expert;
        match flow.family() {
            Family::Gfx1250 if op.is(Traits::XDL | Traits::TRANS) => true,
            family if family >= Family::Gfx10 => op.effects().memory.is_some() && is_expert(),
            _ => {
                op.is(Traits::MFMA | Traits::DOT)
                    || op.operand(Field::Data).is_some_and(|data| data.count > 2)
            }
        }
    };
    let mut writes = BTreeSet::new();
    if Op::all(flow.program).any(is_indexed) {
        for first in Op::all(flow.program).filter(is_late) {
            graph.walk(graph.block_of(first.id), first.id, 0, |id, distance| {
                let second = flow.op(id);
                let is_own = |used: &VariableUse| {
                    second.variable_uses().flatten().any(|other| other.variable == used.variable)
                };
                let mut foreign =
                    first.accesses().zip(first.variable_uses()).filter(|(_, used)| !used.is_some_and(is_own));
                if is_indexed(second)
                    && foreign.any(|(access, _)| index_reaches(flow, second, access.registers()))
                {
                    writes.insert(id);
                    return false;
                }
                // Later GPUs count only VALU instructions.
                *distance += u8::from(flow.family() < Family::Gfx10 || second.effects().unit == Unit::Valu);
                *distance < REACH
            });
        }
    }
    writes.into_iter().map(|id| (id, register_padding(&flow.program.target))).collect()
}

/// What has been chosen to go before an instruction.
struct Pad {
    before: InstructionId,
    states: u8,
    remedy: Remedy,
    lines: String,
}

impl Pad {
    /// The VALU instructions in it.
    fn slots(&self) -> u8 {
        self.lines.lines().filter(|&line| line == "v_nop").count() as u8
    }
}

/// The padding for every violation. Each remedy goes just before the second instruction, where it also serves the most
/// later pairs. Each insertion that is `planned` already counts as one wait state.
pub fn wait_states(flow: &Flow, planned: &Insertions) -> Insertions {
    let mut violations = violations(flow, Purpose::Pad);
    let exposed = LazyCell::new(|| exposed_by_variables(flow));
    violations.retain(|violation| {
        is_automatic(flow, flow.op(violation.second)) || stems_from_allocation(flow, violation, &exposed)
    });
    // The next round finds whatever the padding of a blind spot leaves open.
    let worst_case = register_padding(&flow.program.target);
    let blind_spots: Vec<_> =
        planned.iter().filter(|(_, lines)| lines.ends_with(&worst_case)).map(|&(id, _)| id).collect();
    violations.retain(|violation| blind_spots.binary_search(&violation.second).is_err());
    // The `v_mov` of [`Remedy::Valu`] reads a source of the second instruction, so it needs the same waits and comes
    // after them.
    violations.sort_by_key(|violation| {
        (violation.second, violation.remedy == Remedy::Valu, Reverse(violation.shortfall()))
    });
    let mut chosen: Vec<Pad> = Vec::new();
    for violation in violations {
        let block = &flow.graph.blocks[flow.graph.block_of(violation.second)];
        let is_straight = (block.first..violation.second).contains(&violation.first);
        let start = if is_straight { InstructionId(violation.first.0 + 1) } else { block.first };
        let mut between = chosen.iter().rev().take_while(|pad| pad.before >= start);
        let states = match violation.remedy {
            Remedy::States { .. } => {
                let waits = planned.partition_point(|&(id, _)| id <= violation.second)
                    - planned.partition_point(|&(id, _)| id < start);
                let left = usize::from(violation.shortfall()).saturating_sub(waits) as u8;
                between.fold(left, |left, pad| left.saturating_sub(pad.states))
            }
            Remedy::Slots { .. } => {
                between.fold(violation.shortfall(), |left, pad| left.saturating_sub(pad.slots()))
            }
            Remedy::Statement("v_nop") => u8::from(between.all(|pad| pad.slots() == 0)),
            // The search has counted the waits before other instructions.
            Remedy::Count(counter, count) => u8::from(!between.any(|pad| {
                pad.before == violation.second
                    && matches!(pad.remedy, Remedy::Count(other, least) if other == counter && least <= count)
            })),
            remedy => u8::from(!between.any(|pad| pad.remedy == remedy)),
        };
        if states > 0
            && let Some(lines) = violation.statement(flow, states)
        {
            chosen.push(Pad { before: violation.second, states, remedy: violation.remedy, lines });
        }
    }
    chosen.into_iter().map(|pad| (pad.before, pad.lines)).collect()
}

/// Whether the author cannot see a violation, as it may come of two names that were given one register.
fn stems_from_allocation(flow: &Flow, violation: &Violation, exposed: &RegisterSet) -> bool {
    let Some(registers) = violation.registers else { return false };
    let (first, second) = (flow.op(violation.first), flow.op(violation.second));
    // These two kinds involve more instructions than the two that the violation names.
    if violation.kind == kinds::XNACK_CLAUSE {
        return (first.id.0..=second.id.0).any(|id| names_variable(flow.op(InstructionId(id)), registers));
    }
    violation.kind == kinds::SGPR_READ && (names_variable(second, registers) || exposed.has_any(registers))
        || is_hidden(first, second, registers)
}

/// The pairs of SGPRs of which the VALU reads one as a variable. On GFX12, any later write of either may need a wait.
fn exposed_by_variables(flow: &Flow) -> RegisterSet {
    let program = flow.program;
    let valu = Op::all(program)
        .filter(|op| op.effects().unit == Unit::Valu && program.target.has(Feature::SgprReadHazard));
    let accesses = valu.flat_map(|op| op.variable_uses().flatten()).map(|used| program.access(used.access));
    let read = accesses.filter(|access| access.reads() && !access.first().is_vector());
    read.flat_map(|access| access.registers().iter())
        .map(|sgpr| Register::sgpr(sgpr.number() & !1).tuple(2))
        .collect()
}

fn names_variable(op: Op, registers: Registers) -> bool {
    let mut uses = op.accesses().zip(op.variable_uses());
    uses.any(|(access, used)| used.is_some() && access.registers().overlaps(registers))
}
