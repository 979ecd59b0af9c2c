use gcnls_asm::{Code, Diagnostic, Severity, Topic};
use gcnls_isa::{Control, Traits};

use super::{Group, Rule};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::graph::Exit;
use crate::op::Op;

const CODE: Code = Code::Rule(&Topic {
    name: "unreachable",
    severity: Severity::Hint,
    summary: "No path leads to some code.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
No kernel, function or global label of the file leads to these instructions. The rule is silent in a file
with no kernel, and in one whose kernels jump or call to an address that it cannot follow. Padding, and a
lone jump or `s_endpgm`, do not count as code.",
    target: "gfx900",
    wrong: "\
.globl k
k:
  s_endpgm
  s_setprio 1
  s_endpgm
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
    let graph = &flow.graph;
    let bodies = flow.bodies();
    let is_hidden =
        bodies.iter().any(|body| body.has_exit(flow, Exit::Unknown) || body.has_exit(flow, Exit::Opaque));
    if bodies.is_empty() || is_hidden || flow.program.has_errors() {
        return;
    }
    let mut is_reached = vec![false; graph.blocks.len()];
    for &entry in graph.roots.iter().filter(|&&root| graph.blocks[root].is_entry) {
        graph.reach(entry, &mut is_reached);
    }
    let blocks: Vec<_> = graph.blocks.iter().zip(is_reached).collect();
    for run in blocks.chunk_by(|one, other| one.1 == other.1).filter(|run| !run[0].1) {
        let is_code =
            |op: &Op| !op.is(Traits::NOP) && !matches!(op.effects().control, Control::End | Control::Jump);
        if let Some(first) = run.iter().flat_map(|(block, _)| flow.ops(block)).find(is_code) {
            let message = match run[run.len() - 1].0.last.0 - first.id.0 {
                0 => "no path leads to this instruction".into(),
                more => format!("no path leads to this instruction or the {more} after it"),
            };
            diagnostics.push(Diagnostic::new(CODE, first.span(), message));
        }
    }
}
