use gcnls_asm::{Code, Diagnostic, Severity, Topic};

use super::{Group, Rule};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::graph::Exit;

const CODE: Code = Code::Rule(&Topic {
    name: "missing-end",
    severity: Severity::Warning,
    summary: "A kernel can run past its end.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
A path from the kernel's entry reaches the end of its section, or the entry of another kernel, without an
`s_endpgm`. The wave would go on to run whatever lies there. `s_trap 2` also ends a path, since the HSA trap
handler does not return from it.",
    target: "gfx900",
    wrong: "\
.globl k
k:
  s_setprio 1
.rodata
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel",
    right: "\
.globl k
k:
  s_setprio 1
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel",
    has_safe_fix: false,
    group: Group::Registers,
    check,
};

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    for body in flow.bodies() {
        let mut blocks = body.blocks.iter().map(|&block| &flow.graph.blocks[block]);
        if let Some(block) = blocks.find(|block| block.exit == Exit::Off) {
            let last = flow.op(block.last);
            let message = format!("{body} can run on past this {last}, where its code ends; add `s_endpgm`");
            diagnostics.push(Diagnostic::new(CODE, last.span(), message));
        }
    }
}
