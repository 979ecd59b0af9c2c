use gcnls_asm::{Code, Diagnostic, InstructionId, Severity, Topic};
use gcnls_isa::{Register, Registers, Traits};

use super::{Group, Rule, flag_name};
use crate::census::Class;
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::op::Op;

const CODE: Code = Code::Rule(&Topic {
    name: "lost-condition",
    severity: Severity::Warning,
    summary: "A comparison's result is replaced before the branch or select that follows reads it.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
Most scalar arithmetic writes SCC, and vector additions with a carry write VCC. One that comes between a comparison
and its branch or select, often inside a macro, changes what is tested. The rule reports a comparison whose SCC or
VCC nothing reads on any path, where the next branch or select on that flag takes another instruction's result.
So it is for a mask in SGPRs that a carry replaces.

If that is a later comparison written beside the branch, the first one is only dead, and `dead-write` says so.",
    target: "gfx900",
    wrong: "\
top:
s_cmp_lt_u32 s4, s5
s_add_u32 s4, s4, 1
s_cbranch_scc1 top
s_endpgm",
    right: "\
top:
s_add_u32 s4, s4, 1
s_cmp_le_u32 s4, s5
s_cbranch_scc1 top
s_endpgm",
    has_safe_fix: false,
    group: Group::Registers,
    check,
};

/// A comparison whose result is lost.
pub struct Loss {
    pub comparison: InstructionId,
    flag: Registers,
    /// The first instruction to write the flag again.
    replacement: InstructionId,
    reader: InstructionId,
}

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    for Loss { comparison, flag, replacement, reader } in losses(flow) {
        let [comparison, replacement, reader] = [comparison, replacement, reader].map(|id| flow.op(id));
        let flag = flag_name(flag);
        let message = format!("{replacement} replaces the {flag} of {comparison} before {reader} reads it");
        let diagnostic = Diagnostic::new(CODE, replacement.span(), message)
            .with_note(comparison.span(), "nothing reads the result of this comparison")
            .with_note(reader.span(), format!("{flag} is read here"));
        diagnostics.push(diagnostic);
    }
}

pub fn losses(flow: &Flow) -> impl Iterator<Item = Loss> {
    let users = flow.all_of(Class::USES_FLAG);
    users.filter(|op| op.is(Traits::COMPARE) && !op.is(Traits::CMPX)).filter_map(|op| loss(flow, op))
}

fn loss(flow: &Flow, comparison: Op) -> Option<Loss> {
    let flag = comparison.writes().next()?;
    if flow.may_be_read(comparison, flag) {
        return None;
    }
    let mut loss = None;
    let block = flow.graph.block_of(comparison.id);
    flow.graph.walk(block, comparison.id, None, |id, replacement: &mut Option<InstructionId>| {
        let op = flow.op(id);
        let tests = op.reads().any(|read| read.overlaps(flag)) && op.form().sum().is_none();
        if let Some(replacement) = replacement.filter(|_| tests && !is_hidden(flow, op, comparison)) {
            loss.get_or_insert(Loss { comparison: comparison.id, flag, replacement, reader: id });
        } else if op.writes_any(flag) {
            replacement.get_or_insert(id);
            // The author has asked for another condition.
            let is_named = match flag.first {
                Register::SCC => op.is(Traits::COMPARE),
                Register::VCC_LO => op.is(Traits::COMPARE) || op.form().logic().is_some(),
                _ => !op.form().gives_carry(),
            };
            let is_flag = matches!(flag.first, Register::SCC | Register::VCC_LO);
            return !is_named || is_flag && is_hidden(flow, op, comparison);
        }
        loss.is_none()
    });
    loss
}

/// Whether an instruction lies in a macro that is called after a comparison, and so is not seen beside it.
fn is_hidden(flow: &Flow, op: Op, comparison: Op) -> bool {
    let depth = |op: Op| flow.program.callers(op.step()).count();
    depth(op) > depth(comparison)
}
