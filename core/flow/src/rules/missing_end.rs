use gcnls_asm::{Code, Diagnostic};

use super::Rule;
use crate::flow::Flow;
use crate::graph::Exit;

pub const RULE: Rule = Rule {
    code: Code::MissingEnd,
    summary: "A kernel can run past its end.",
    explanation: "\
A path from the kernel's entry reaches the end of its section, or the entry of another kernel, without an
`s_endpgm`. The wave would go on to run whatever lies there.",
    target: "gfx900",
    wrong: "\
k:
  s_setprio 1
.rodata
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel",
    right: "\
k:
  s_setprio 1
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel",
    check,
};

fn check(flow: &Flow, diagnostics: &mut Vec<Diagnostic>) {
    for body in flow.bodies() {
        let mut blocks = body.blocks.iter().map(|&block| &flow.graph.blocks[block]);
        if let Some(last) = blocks.find(|block| block.exit == Exit::Off).map(|block| flow.op(block.last)) {
            let message = format!("{body} can run on past this {last}, where its code ends; add `s_endpgm`");
            diagnostics.push(Diagnostic::new(Code::MissingEnd, last.span(), message));
        }
    }
}
