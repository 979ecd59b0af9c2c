use gcnls_asm::{Code, Diagnostic, InstructionId, Severity, Topic};
use gcnls_isa::{MsbField, Register, Registers, VgprMsb};

use super::{Group, Rule};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::msb::{Groups, Settings, meant, relative_accesses, writers};
use crate::op::Op;

const CODE: Code = Code::Rule(&Topic {
    name: "vgpr-msb",
    severity: Severity::Warning,
    summary: "An operand means different VGPRs on different paths.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
On gfx1250 an operand holds only the low eight bits of a VGPR's number. The last `s_set_vgpr_msb` to run supplies the
rest, so where paths meet with different settings, one operand means different registers. The warning is at the first
operand that uses a field in which they differ; other fields may differ freely. The other rules do not follow VGPRs
through that block.

The same bits are in MODE. LLVM works round a fault of gfx1250 by which `s_setreg_imm32_b32` to any part of MODE takes
them from bits 19:12 of its constant. The manual does not have this, so an operand that depends on it is reported too,
unless the constant has such bits beyond its field, as LLVM writes it. So is a tuple that would end beyond `v1023`.
After the bits are written from a register, the rule is silent.",
    target: "gfx1250",
    wrong: "\
  s_cbranch_scc0 join
  s_set_vgpr_msb 4
join:
  ds_store_b32 v0, v1
  s_endpgm",
    right: "\
  s_cbranch_scc0 join
  s_nop 0
join:
  s_set_vgpr_msb 4
  ds_store_b32 v0, v1
  s_endpgm",
    has_safe_fix: false,
    group: Group::Registers,
    check,
};

const MOST_NOTES: usize = 4;

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    let (program, graph) = (flow.program, &flow.graph);
    if program.undecided_vgprs.is_empty() {
        return;
    }
    let settings = Settings::new(program, graph);
    // For each block, whether the setting with which it ends has had its warning.
    let mut ends_reported = vec![false; graph.blocks.len()];
    for (block, _) in graph.in_order() {
        let mut is_reported = graph.comes_from(block).any(|source| ends_reported[source]);
        for (op, setting) in settings.in_block(block) {
            let mut undecided = relative_accesses(program, op).filter(|&(_, access, field)| {
                setting[field].is_known() && meant(setting, field, access.registers()).is_none()
            });
            if !is_reported && let Some((_, access, field)) = undecided.next() {
                let (id, groups) = (op.id, setting[field]);
                let word = move |flow: &Flow| report(flow, flow.op(id), access.registers(), field, groups);
                diagnostics.push(flow.lazy(CODE, Severity::Warning, op.span(), word));
                is_reported = true;
            }
            is_reported &= op.msb_write().is_none_or(|write| write.setting == VgprMsb::OPEN);
        }
        ends_reported[block] = is_reported;
    }
}

fn report(flow: &Flow, op: Op, written: Registers, field: MsbField, groups: Groups) -> Diagnostic {
    let meanings =
        groups.iter().map(|group| VgprMsb::of(field, group).apply(Some(field), written).to_string());
    let meanings = Vec::from_iter(meanings).join(" or ");
    let writers = writers(flow.program, &flow.graph, op.id, field);
    let is_in_doubt =
        |id: &InstructionId| flow.op(*id).msb_write().is_some_and(|write| write.erratum.is_some());
    let message = if groups.only().is_some() {
        format!(
            "{written} means {meanings} here, which runs past {}",
            Register::from_index(Register::COUNT - 1)
        )
    } else if writers.len() == 1 && writers.iter().flatten().all(is_in_doubt) {
        format!(
            "{written} means {meanings} here, as by LLVM's account {} takes the high bits from bits 19:12 of any \
             constant that is written to MODE; set them again after that write and an `s_nop`",
            flow.program.target.processor
        )
    } else {
        format!(
            "{written} means {meanings} here, as paths arrive with different high bits for {field}; \
             set them with `s_set_vgpr_msb` after the paths meet"
        )
    };
    let mut diagnostic = Diagnostic::new(CODE, op.span(), message);
    if writers.contains(&None) {
        diagnostic.message += "; one path has not set them at all";
    }
    for writer in writers.into_iter().flatten().take(MOST_NOTES) {
        diagnostic = diagnostic.with_note(flow.op(writer).span(), describe_writer(flow.op(writer), field));
    }
    diagnostic
}

pub(super) fn describe_writer(writer: Op, field: MsbField) -> String {
    match writer.msb_write().and_then(|write| write.erratum.unwrap_or(write.setting).group(field)) {
        Some(group) => format!("this sets {field} to {group}"),
        None => format!("this changes {field}"),
    }
}
