use gcnls_asm::{Code, Diagnostic, InstructionId, Severity, Topic};
use gcnls_isa::{Feature, Field, Register, Traits, VgprMsb};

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
the comment is stale. All the lines from one setting to the next get one warning.

LLVM gives `v0` to `v255` no comment. So a bare operand that means a higher register is reported too, if another on its
line has a comment and the high byte of the block's next setting, which records the one before, has 0 for its field.",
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
        let stretch: Vec<_> = std::iter::from_fn(|| ops.next_if(|op| !is_set(op))).collect();
        let next_set = ops.next();
        let findings = stretch.into_iter().filter_map(|op| {
            let recorded = next_set.and_then(|set| recorded_for(flow, op, set));
            disagreement(flow, op.id, recorded).map(|_| (op.id, Severity::Warning, (op.id, recorded)))
        });
        let word =
            |flow: &Flow, &(id, recorded): &(InstructionId, Option<VgprMsb>)| report(flow, id, recorded);
        diagnostics.extend(flow.first_of(CODE, findings.collect(), word));
    }
}

/// The setting at an instruction, by the high byte of the next one. Authors leave that byte zero, so zero says nothing.
fn recorded_for(flow: &Flow, op: Op, next_set: Op) -> Option<VgprMsb> {
    let byte = (next_set.field(Field::Simm16)? >> 8) as u8;
    let tells = byte != 0
        && !flow.program.variables.names_high_vgprs
        && flow.graph.block_of(op.id) == flow.graph.block_of(next_set.id);
    tells.then_some(VgprMsb::whole(byte))
}

/// The first operand whose comment is wrong or missing. `vgpr-msb` reports those that have no one meaning.
fn disagreement(flow: &Flow, id: InstructionId, recorded: Option<VgprMsb>) -> Option<VgprOperand> {
    let program = flow.program;
    let step = program.steps[flow.op(id).step()];
    let source = &program.sources[step.file];
    let has_comment = source.text[source.line_range(step.line as usize)].contains('*');
    if !has_comment || program.undecided_vgprs.binary_search(&id).is_ok() {
        return None;
    }
    let operands = vgpr_operands(program, id);
    let recorded = recorded.filter(|_| operands.iter().any(|operand| operand.stated.is_some()));
    operands.into_iter().find(|operand| match operand.stated {
        Some(stated) => stated != operand.access.first().number(),
        None => {
            let group = recorded.zip(operand.field).and_then(|(recorded, field)| recorded.group(field));
            group == Some(0) && operand.access.first().msb_group() != 0
        }
    })
}

fn report(flow: &Flow, id: InstructionId, recorded: Option<VgprMsb>) -> Diagnostic {
    let VgprOperand { span, access, field, stated } =
        disagreement(flow, id, recorded).expect("the check has found it");
    let real = access.registers();
    let (witness, stated) = match stated {
        Some(number) => ("its comment", Register::vgpr(number).tuple(access.count())),
        None => ("has no comment, and the next setting's high byte", real.without_msb()),
    };
    let advice = match field.filter(|_| stated.without_msb() == real.without_msb()) {
        Some(field) => format!(
            "the high bits for {field} are {} here, and `s_set_vgpr_msb` would have to make them {}",
            real.first.msb_group(),
            stated.first.msb_group()
        ),
        None => "no setting of the high bits gives that".into(),
    };
    let message =
        format!("`{}` means {real}, and {witness} says {stated}; {advice}", flow.program.span_text(span));
    let mut diagnostic = Diagnostic::new(CODE, flow.op(id).span(), message);
    if let Some(field) = field
        && let Some(writer) = writers(flow.program, &flow.graph, id, field).into_iter().flatten().next()
    {
        diagnostic = diagnostic.with_note(flow.op(writer).span(), describe_writer(flow.op(writer), field));
    }
    diagnostic
}
