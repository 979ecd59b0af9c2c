//! The wait states and ALU waits that hazards call for.

use gcnls_asm::InstructionId;
use gcnls_isa::{Control, Family, Feature, Traits};

use super::insert::{Insertions, is_hidden};
use super::{Outcome, refuse};
use crate::flow::Flow;
use crate::graph::Exit;
use crate::hazards::{Breach, Remedy, breaches, nops};
use crate::op::Op;

/// Enough for any hazard, on both sides of whatever the search for hazards cannot look into.
pub fn blind_spots(flow: &Flow) -> Outcome<Insertions> {
    let (target, graph, mut ids) = (flow.program.target, &flow.graph, Vec::new());
    let after = |op: Op| flow.program.instruction_at(op.end());
    for block in graph.own_blocks() {
        let last = flow.op(block.last);
        match (block.exit, last.effects().control) {
            (Exit::Opaque, Control::Next | Control::GetPc | Control::Branch(_))
                if !flow.program.has_errors() =>
            {
                let message = "`.autowait` cannot tell what the bytes after this need; jump over them, \
                               or add `.cf_end` if execution never gets there";
                return refuse(last.span(), message);
            }
            (Exit::Unknown, _) | (_, Control::SetPc) => ids.push(last.id),
            (Exit::Opaque, Control::Call) | (_, Control::SwapPc) => {
                ids.extend([last.id].into_iter().chain(after(last)))
            }
            _ => {}
        }
        ids.extend(
            (block.is_entry && !block.is_launch && !flow.program.kernels.is_empty()).then_some(block.first),
        );
        for op in flow.ops(block).filter(|op| {
            (block.is_indexed || op.is(Traits::MOVREL))
                && op.accesses().any(|access| access.first().is_vector())
        }) {
            ids.extend([op.id].into_iter().chain(after(op)));
        }
    }
    ids.sort_unstable();
    ids.dedup();
    let padding = match target.family() {
        Family::Gfx12 => "s_wait_alu 0".into(),
        Family::Gfx10 | Family::Gfx11 => "s_waitcnt_depctr 0".into(),
        family => nops(family, if target.has(Feature::Mfma) { 20 } else { 5 }),
    };
    Ok(ids.into_iter().map(|id| (id, String::clone(&padding))).collect())
}

/// Each remedy goes just before the second instruction, where it also serves as many later pairs as it can.
/// What is `planned` already counts as one wait state each.
pub fn wait_states(flow: &Flow, is_automatic: bool, planned: &Insertions) -> Insertions {
    let is_ours = |breach: &Breach| {
        let (first, second) = (flow.op(breach.first), flow.op(breach.second));
        let between = || (first.id.0..second.id.0).take(64).map(|id| flow.op(InstructionId(id)));
        let hides = |registers| between().chain([first]).any(|earlier| is_hidden(earlier, second, registers));
        is_automatic || breach.registers.is_some_and(hides)
    };
    let mut breaches: Vec<_> = breaches(flow).into_iter().filter(is_ours).collect();
    breaches.sort_by_key(|breach| (breach.second, std::cmp::Reverse(breach.shortfall())));
    let mut chosen: Vec<(InstructionId, u8, Remedy, String)> = Vec::new();
    for breach in breaches {
        let block = &flow.graph.blocks[flow.graph.block_of(breach.second)];
        let is_straight = (block.first..breach.second).contains(&breach.first);
        let start = if is_straight { InstructionId(breach.first.0 + 1) } else { block.first };
        let mut between = chosen.iter().rev().take_while(|earlier| earlier.0 >= start);
        let states = match breach.remedy {
            Remedy::States { .. } => {
                let waits = planned.partition_point(|&(id, _)| id <= breach.second)
                    - planned.partition_point(|&(id, _)| id < start);
                let left = usize::from(breach.shortfall()).saturating_sub(waits) as u8;
                between.fold(left, |left, earlier| left.saturating_sub(earlier.1))
            }
            remedy => u8::from(!between.any(|earlier| earlier.2 == remedy)),
        };
        if states > 0 {
            chosen.push((breach.second, states, breach.remedy, breach.statement(flow, states)));
        }
    }
    chosen.into_iter().map(|(id, .., lines)| (id, lines)).collect()
}
