use gcnls_asm::{Code, Diagnostic, Edit, Meaning, Severity, Topic, excerpt};
use object::elf::{STV_HIDDEN, STV_INTERNAL};

use super::{Group, Rule};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;

const CODE: Code = Code::Rule(&Topic {
    name: "local-kernel",
    severity: Severity::Warning,
    summary: "The loader cannot find a kernel, as its descriptor is not global.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
The runtime looks a kernel up by its descriptor's symbol, the kernel's name with `.kd` added. That symbol gets the
binding and the visibility that the kernel's label has at the `.amdhsa_kernel` block, so `.globl` must come
before the block, and the label must not be `.hidden`. A kernel of code object version 2 is found even if it is local.",
    target: "gfx900",
    wrong: "\
k:
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel",
    right: "\
.globl k
k:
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
    let program = flow.program;
    if !program.quirks().descriptor_blocks {
        return;
    }
    for kernel in &program.kernels {
        let name = program.names.text(kernel.name);
        let Some(descriptor) = program.names.find(&format!("{name}.kd")) else { continue };
        let symbol = program.symbols.get(descriptor);
        let shown = excerpt(name);
        if symbol.meaning != Meaning::Address(kernel.place) {
            continue;
        }
        let report = |problem| {
            Diagnostic::new(CODE, kernel.span, format!("the loader cannot find `{shown}`, {problem}"))
        };
        if !symbol.attributes.is_global() {
            let statement = format!(".globl {}", program.span_text(kernel.span));
            let diagnostic =
                report(format!("which is not global here; put `.globl {shown}` before this block"));
            diagnostics.push(
                diagnostic.with_fix(
                    format!("Insert `{statement}`"),
                    Edit::InsertBefore(kernel.span.step, statement),
                ),
            );
        } else if matches!(symbol.attributes.visibility, STV_HIDDEN | STV_INTERNAL) {
            diagnostics.push(report("which is hidden; make it `.protected`".into()));
        }
    }
}
