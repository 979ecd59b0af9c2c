use gcnls_asm::{Code, Diagnostic, InstructionId, Severity, Topic};
use gcnls_isa::{Feature, Register, Traits};

use super::vgpr_msb::describe_writer;
use super::{Group, Rule};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::msb::{VgprOperand, vgpr_operands, writers};
use crate::op::Op;

const CODE: Code = Code::Rule(&Topic {
    name: "vgpr-comment",
    severity: Severity::Warning,
    summary: "A comment such as `/*v256*/` names another VGPR than its operand means.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
For gfx1250, LLVM and `gcnls disasm` print the real register after an operand, as in `v0 /*v256*/`. Assemblers ignore
that comment: only `s_set_vgpr_msb` decides. Where the two disagree, a line has been moved or a setting lost, or else
the comment is stale. All the lines from one setting to the next get one warning.",
    target: "gfx1250",
    wrong: "\
  s_set_vgpr_msb 1
  ds_store_b32 v0, v1 /*v257*/
  s_endpgm",
    right: "\
  s_set_vgpr_msb 4
  ds_store_b32 v0, v1 /*v257*/
  s_endpgm",
    has_safe_fix: false,
    group: Group::Registers,
    check,
};

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    let program = flow.program;
    // A dump may start after the setting that its comments follow from.
    if !program.target.has(Feature::VgprMsb)
        || program.dump.is_some()
        || !program.sources.iter().any(|source| source.text.contains("/*v"))
    {
        return;
    }
    let is_set = |op: &Op| op.is(Traits::SET_VGPR_MSB);
    let mut ops = Op::all(program).peekable();
    while ops.peek().is_some() {
        let stretch = std::iter::from_fn(|| ops.next_if(|op| !is_set(op)));
        let wrong = stretch.filter(|op| disagreement(flow, op.id).is_some());
        let findings = wrong.map(|op| (op.id, Severity::Warning, op.id)).collect();
        diagnostics.extend(flow.first_of(CODE, findings, |flow, &id| report(flow, id)));
        ops.next();
    }
}

/// The first operand whose comment is wrong. `vgpr-msb` reports those that have no one meaning.
fn disagreement(flow: &Flow, id: InstructionId) -> Option<VgprOperand> {
    let program = flow.program;
    let step = program.steps[flow.op(id).step()];
    let source = &program.sources[step.file];
    let has_comment = source.text[source.line_range(step.line as usize)].contains('*');
    if !has_comment || program.undecided_vgprs.binary_search(&id).is_ok() {
        return None;
    }
    let is_wrong = |operand: &VgprOperand| {
        operand.stated.is_some_and(|stated| stated != operand.access.first().number())
    };
    vgpr_operands(program, id).into_iter().find(is_wrong)
}

fn report(flow: &Flow, id: InstructionId) -> Diagnostic {
    let VgprOperand { span, access, field, stated } = disagreement(flow, id).expect("the check has found it");
    let stated = Register::vgpr(stated.unwrap_or(0)).tuple(access.count());
    let real = access.registers();
    let advice = match field.filter(|_| stated.without_msb() == real.without_msb()) {
        Some(field) => format!(
            "the high bits for {field} are {} here, and `s_set_vgpr_msb` would have to make them {}",
            real.first.msb_group(),
            stated.first.msb_group()
        ),
        None => "no setting of the high bits gives that".into(),
    };
    let message =
        format!("`{}` means {real}, and its comment says {stated}; {advice}", flow.program.span_text(span));
    let mut diagnostic = Diagnostic::new(CODE, flow.op(id).span(), message);
    if let Some(field) = field
        && let Some(writer) = writers(flow.program, &flow.graph, id, field).into_iter().flatten().next()
    {
        diagnostic = diagnostic.with_note(flow.op(writer).span(), describe_writer(flow.op(writer), field));
    }
    diagnostic
}
