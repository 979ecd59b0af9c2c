use gcnls_asm::{Code, Diagnostic, Edit, Meaning, Place, Severity, Topic};

use super::{Group, Rule};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;

const CODE: Code = Code::Rule(&Topic {
    name: "misaligned-entry",
    severity: Severity::Warning,
    summary: "A kernel does not start at a multiple of 256 bytes.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
Hardware drops the low eight bits of a kernel's address, so it would start the wave somewhere before the
first instruction. Put `.p2align 8` before the kernel's label.",
    target: "gfx900",
    wrong: "\
.globl helper, k
helper:
  s_setpc_b64 s[30:31]
k:
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel",
    right: "\
.globl helper, k
helper:
  s_setpc_b64 s[30:31]
.p2align 8
k:
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel",
    has_safe_fix: true,
    group: Group::Registers,
    check,
};

const ALIGNMENT: u32 = 256;

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    for body in flow.bodies() {
        let Some(entry) = body.kernel.entry.filter(|entry| entry.offset % ALIGNMENT != 0) else { continue };
        let label = flow.program.symbols.last(body.kernel.name).and_then(|definition| definition.span);
        let message = format!(
            "{body} starts at byte {}, and a kernel must start at a multiple of {ALIGNMENT}",
            entry.offset
        );
        let diagnostic = Diagnostic::new(CODE, label.unwrap_or(body.kernel.span), message);
        // The label moves too, and before a v2 header it lies ahead of the entry.
        let start = match flow.program.symbols.get(body.kernel.name).meaning {
            Meaning::Address(place) => place,
            _ => entry,
        };
        let before = Place { offset: start.offset.saturating_sub(1), ..start };
        let can_move = flow.graph.frozen(flow.program).obstacle(before).is_none();
        diagnostics.push(match label.filter(|_| can_move) {
            Some(label) => diagnostic
                .with_fix("Insert `.p2align 8`", Edit::InsertBefore(label.step, ".p2align 8".into())),
            None => diagnostic,
        });
    }
}
