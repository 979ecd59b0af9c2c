use gcnls_asm::{Code, Diagnostic, Severity, Topic};

use super::{Group, Rule};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::lds::{Misalignment, Penalty};

const CODE: Code = Code::Rule(&Topic {
    name: "misaligned-access",
    severity: Severity::Warning,
    summary: "An LDS or scalar access has an address that hardware rounds down or splits.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
An LDS address should be a multiple of the size of its data, and of 16 for 12 bytes. A scalar access needs a multiple of
4, or of 2 for 16 bits.

| access | if it is misaligned |
|---|---|
| scalar; LDS before GFX9 | the low bits of the address are ignored |
| an LDS atomic, a transposing read, an address from M0; more than a dword on GFX10.1 in WGP mode | it is not allowed |
| other LDS accesses, from GFX9 on | a hint: it is split and slower, in the unaligned mode that ROCm sets |

A pointer that is an argument or is loaded counts as aligned. Accesses through one register give one diagnostic.",
    target: "gfx803",
    wrong: "\
.globl k
k:
  s_mov_b32 m0, -1
  v_lshlrev_b32 v1, 3, v0
  ds_read_b64 v[2:3], v1 offset:4
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_group_segment_fixed_size 1024
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 4
.end_amdhsa_kernel",
    right: "\
.globl k
k:
  s_mov_b32 m0, -1
  v_lshlrev_b32 v1, 3, v0
  ds_read_b64 v[2:3], v1 offset:8
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_group_segment_fixed_size 1024
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 4
.end_amdhsa_kernel",
    has_safe_fix: false,
    group: Group::Lds,
    check,
};

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    for kernel in flow.lds() {
        let cause = |found: &Misalignment| (found.register, found.penalty as u8);
        let mut all: Vec<_> = kernel.misalignments.iter().collect();
        all.sort_by_key(|found| cause(found));
        for alike in all.chunk_by(|one, other| cause(one) == cause(other)) {
            let alike = alike.iter().map(|&found| (found.instruction, found.severity(), found.clone()));
            diagnostics.extend(flow.first_of(CODE, alike.collect(), report));
        }
    }
}

fn report(flow: &Flow, found: &Misalignment) -> Diagnostic {
    let &Misalignment { instruction, alignment, remainder, item, penalty, .. } = found;
    let op = flow.op(instruction);
    let address = match item {
        Some((item, Some(address))) => format!("work-item {item} has LDS address {address}, which"),
        Some((item, None)) => format!("the LDS address of work-item {item}"),
        None => "the address".into(),
    };
    let processor = flow.program.target.processor;
    let result = match penalty {
        Penalty::RoundedDown => "rounds it down",
        Penalty::Split => "splits the access, which is slower",
        Penalty::Forbidden => "needs this access to be aligned",
    };
    let message =
        format!("in {op}, {address} is {remainder} past a multiple of {alignment}; {processor} {result}");
    found.witness.explain(flow, Diagnostic::new(CODE, op.span(), message))
}
