use gcnls_asm::{Code, Diagnostic, Severity, Topic};

use super::{Group, Rule};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::lds::UnevenBarrier;

const CODE: Code = Code::Rule(&Topic {
    name: "divergent-barrier",
    severity: Severity::Warning,
    summary: "The waves of a work-group come to different numbers of barriers.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
A barrier waits until every wave of the work-group has come to some barrier, or has ended. If one wave skips a barrier,
its next one meets that of the others, and from there on each barrier orders the wrong accesses.

Waves may use different barrier instructions, and one may run a barrier ahead if the others make up for it. A wave may
also leave the others and end, if it shares no more work with them. Paths are followed as for `lds-race`, so a finding
is only a hint if the work-group's size is assumed. If the slip lets two accesses race, `lds-race` shows the first pair.",
    target: "gfx900",
    wrong: "\
.globl k
k:
  v_readfirstlane_b32 s0, v0
  v_lshlrev_b32 v1, 2, v0
  s_cmp_lg_u32 s0, 0
  s_cbranch_scc1 read
  ds_write_b32 v1, v0
  s_waitcnt lgkmcnt(0)
  s_barrier
read:
  ds_read_b32 v2, v1
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_group_segment_fixed_size 512
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 4
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: k, .symbol: k.kd, .reqd_workgroup_size: [128, 1, 1], .max_flat_workgroup_size: 128,
      .kernarg_segment_size: 0, .kernarg_segment_align: 8, .sgpr_count: 4, .vgpr_count: 4,
      .group_segment_fixed_size: 512, .private_segment_fixed_size: 0, .wavefront_size: 64 }
.end_amdgpu_metadata",
    right: "\
.globl k
k:
  v_readfirstlane_b32 s0, v0
  v_lshlrev_b32 v1, 2, v0
  s_cmp_lg_u32 s0, 0
  s_cbranch_scc1 read
  ds_write_b32 v1, v0
  s_waitcnt lgkmcnt(0)
read:
  s_barrier
  ds_read_b32 v2, v1
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_group_segment_fixed_size 512
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 4
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: k, .symbol: k.kd, .reqd_workgroup_size: [128, 1, 1], .max_flat_workgroup_size: 128,
      .kernarg_segment_size: 0, .kernarg_segment_align: 8, .sgpr_count: 4, .vgpr_count: 4,
      .group_segment_fixed_size: 512, .private_segment_fixed_size: 0, .wavefront_size: 64 }
.end_amdgpu_metadata",
    has_safe_fix: false,
    group: Group::Lds,
    check,
};

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    let uneven = flow.lds().iter().filter_map(|kernel| kernel.uneven_barrier.clone());
    diagnostics.extend(uneven.map(|found| {
        flow.lazy(CODE, found.witness.severity(), flow.op(found.barrier).span(), move |flow| {
            report(flow, &found)
        })
    }));
}

fn report(flow: &Flow, found: &UnevenBarrier) -> Diagnostic {
    let &UnevenBarrier { barrier, more: (ahead, most), fewer: (behind, fewest), parting, .. } = found;
    let noun = if most == 1 { "barrier" } else { "barriers" };
    let message = format!(
        "wave {behind} misses this barrier: wave {ahead} comes to {most} {noun} in all, and wave {behind} to {fewest}"
    );
    let way = if parting.is_taken { "takes" } else { "does not take" };
    let diagnostic = Diagnostic::new(CODE, flow.op(barrier).span(), message).with_note(
        flow.op(parting.branch).span(),
        format!("wave {behind} {way} this branch, unlike wave {ahead}"),
    );
    found.witness.explain(flow, diagnostic)
}
