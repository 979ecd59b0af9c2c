use gcnls_asm::{Code, Diagnostic, KernelField, Severity, Span, Topic};

use super::{Group, Rule};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::lds::{Limit, Overrun};

const CODE: Code = Code::Rule(&Topic {
    name: "lds-bounds",
    severity: Severity::Warning,
    summary: "An LDS address lies past the work-group's LDS.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
Hardware drops a write past a work-group's LDS, and a read there gives 0. The size is the descriptor's, plus the setting
`launch-lds`. Without that setting, a kernel that declares no LDS or has an argument for dynamic LDS may use all that the
GPU has. Before GFX9, M0 is a second limit.

Kernels switch lanes off by giving them an address outside LDS, so these pass: -1, an address a megabyte or more away
from 0, and a write that sends chosen lanes of a wave past all the GPU's LDS, to one address or from between the others.
Addresses are worked out as for `lds-race`. If the work-group's size is only assumed, an overrun is a hint unless it
is that of work-item 0.",
    target: "gfx900",
    wrong: "\
.globl k
k:
  v_lshlrev_b32 v1, 2, v0
  v_add_u32 v1, 1024, v1
  ds_write_b32 v1, v0
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_group_segment_fixed_size 512
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 4
.end_amdhsa_kernel",
    right: "\
.globl k
k:
  v_lshlrev_b32 v1, 2, v0
  v_add_u32 v1, 256, v1
  ds_write_b32 v1, v0
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_group_segment_fixed_size 512
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 4
.end_amdhsa_kernel",
    has_safe_fix: false,
    group: Group::Lds,
    check,
};

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    for (body, found) in flow.bodies().iter().zip(flow.lds()) {
        let size = body.span_of(KernelField::GroupSegmentSize);
        for is_m0 in [false, true] {
            let own = found.overruns.iter().filter(|overrun| matches!(overrun.limit, Limit::M0(_)) == is_m0);
            let overruns: Vec<_> = own
                .map(|overrun| (overrun.instruction, overrun.witness.severity(), overrun.clone()))
                .collect();
            if !overruns.is_empty() {
                diagnostics
                    .extend(flow.first_of(CODE, overruns, move |flow, overrun| report(flow, overrun, size)));
            }
        }
    }
}

fn report(flow: &Flow, overrun: &Overrun, size: Span) -> Diagnostic {
    let &Overrun { instruction, limit, item, address, bytes, is_least, .. } = overrun;
    let op = flow.op(instruction);
    let what = if bytes == 1 { "1 byte".into() } else { format!("{bytes} bytes") };
    let bound = match limit {
        Limit::M0(m0) => format!("M0 is {m0}, and before GFX9 that limits LDS; set it to -1"),
        Limit::Hardware(most) => {
            format!("a work-group on {} has at most {most} bytes", flow.program.target.processor)
        }
        Limit::Declared(bytes) if flow.launch.lds.is_some() => {
            format!("the work-group has {bytes} bytes, with `launch-lds`")
        }
        Limit::Declared(bytes) => format!(
            "the kernel declares {bytes} bytes; raise `{}`, or set `launch-lds` if the launch adds more",
            flow.program.dialect().directive_of(KernelField::GroupSegmentSize)
        ),
    };
    let beyond = if is_least { " or beyond" } else { "" };
    let message = format!(
        "in {op}, work-item {item} touches {what} at LDS address {}{beyond}, but {bound}",
        address as i32
    );
    let mut diagnostic = Diagnostic::new(CODE, op.span(), message);
    if let Limit::Declared(_) = limit {
        diagnostic = diagnostic.with_note(size, "the size comes from here");
    }
    overrun.witness.explain(flow, diagnostic)
}
