use gcnls_asm::KernelField::Wave32;
use gcnls_asm::{Code, Diagnostic, Severity, Topic};
use gcnls_isa::Wave;

use super::{Group, Rule, with_value};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;

const CODE: Code = Code::Rule(&Topic {
    name: "wave-size",
    severity: Severity::Warning,
    summary: "Code, descriptor and metadata disagree about the wave size.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
The wave size decides how wide lane masks are. The descriptor tells hardware which size to launch, and the
metadata tells the runtime; both must be the size that the code was assembled for.",
    target: "gfx900",
    wrong: "\
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: k, .symbol: k.kd, .wavefront_size: 32, .max_flat_workgroup_size: 64,
      .kernarg_segment_size: 0, .kernarg_segment_align: 8, .sgpr_count: 1, .vgpr_count: 1,
      .group_segment_fixed_size: 0, .private_segment_fixed_size: 0 }
.end_amdgpu_metadata",
    right: "\
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: k, .symbol: k.kd, .wavefront_size: 64, .max_flat_workgroup_size: 64,
      .kernarg_segment_size: 0, .kernarg_segment_align: 8, .sgpr_count: 1, .vgpr_count: 1,
      .group_segment_fixed_size: 0, .private_segment_fixed_size: 0 }
.end_amdgpu_metadata",
    has_safe_fix: false,
    group: Group::Registers,
    check,
};

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    let wave = flow.program.target.wave;
    let differs = |span, what: &str, stated: u64| {
        let message =
            format!("the {what} says wave{stated}, but the code is assembled for wave{}", wave.lanes());
        Diagnostic::new(CODE, span, message)
    };
    for body in flow.bodies().iter().filter(|body| body.kernel.descriptor.wave() != wave) {
        let diagnostic =
            differs(body.span_of(Wave32), "descriptor", body.kernel.descriptor.wave().lanes().into());
        diagnostics.push(with_value(diagnostic, body.kernel.span_of(Wave32), u32::from(wave == Wave::W32)));
    }
    for stated in flow.program.metadata.iter().map(|metadata| metadata.wavefront_size) {
        if stated.value != u64::from(wave.lanes()) {
            diagnostics.push(with_value(
                differs(stated.span, "metadata", stated.value),
                Some(stated.span),
                wave.lanes(),
            ));
        }
    }
}
