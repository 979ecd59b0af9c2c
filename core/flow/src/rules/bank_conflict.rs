use gcnls_asm::{Code, Diagnostic, InstructionId, Severity, Topic};

use super::{Group, Rule};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::lds::{Basis, Conflict, Cycles};

const CODE: Code = Code::Rule(&Topic {
    name: "bank-conflict",
    severity: Severity::Hint,
    summary: "Lanes of an LDS access want different dwords from one bank.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
LDS serves a wave in phases, each for some of its lanes. A phase takes one cycle for each different dword that its lanes
want from one bank, so lanes whose addresses differ by a multiple of the banks' width, often 128 bytes, wait for each
other. Padding each row of a tile, or swizzling its columns with XOR, spreads them over the banks.

The hint is for the slowest wave, in the slowest execution in which it is known which lanes are on. It says if its
figures are an estimate, which they are unless others have measured that access on that GPU. The rule is silent where
no source tells how the banks serve an access, as for most writes on gfx950.",
    target: "gfx900",
    wrong: "\
.globl k
k:
  v_mul_u32_u24 v1, 128, v0
  ds_write_b32 v1, v0
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_group_segment_fixed_size 16384
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 4
.end_amdhsa_kernel",
    right: "\
.globl k
k:
  v_mul_u32_u24 v1, 132, v0
  ds_write_b32 v1, v0
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_group_segment_fixed_size 16384
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 4
.end_amdhsa_kernel",
    has_safe_fix: false,
    group: Group::Lds,
    check,
};

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    let costs = flow.lds().iter().flat_map(|kernel| &kernel.costs);
    let mut conflicts: Vec<_> =
        costs.filter_map(|&(id, cycles)| Some((id, cycles, cycles.conflict?))).collect();
    // Kernels can share code.
    conflicts.sort_by_key(|&(id, ..)| id);
    conflicts.dedup_by_key(|&mut (id, ..)| id);
    diagnostics.extend(conflicts.into_iter().map(|(id, cycles, conflict)| {
        flow.lazy(CODE, Severity::Hint, flow.op(id).span(), move |flow| report(flow, id, cycles, conflict))
    }));
}

fn report(flow: &Flow, id: InstructionId, cycles: Cycles, conflict: Conflict) -> Diagnostic {
    let op = flow.op(id);
    let Conflict { ways, lanes: [one, other], bank } = conflict;
    let wave = if cycles.wave == 0 { String::new() } else { format!(" of wave {}", cycles.wave) };
    let bank = bank.map_or("one bank".into(), |bank| format!("bank {bank}"));
    let estimate = if cycles.banking.basis == Basis::Estimate { "an estimated " } else { "" };
    let message = format!(
        "{ways}-way bank conflict: lanes {one} and {other}{wave} take turns at {bank}, and {op} takes {estimate}{} \
         cycles instead of {}",
        cycles.cycles, cycles.least
    );
    Diagnostic::new(CODE, op.span(), message)
}
