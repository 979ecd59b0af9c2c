use gcnls_asm::{Code, Diagnostic, KernelMetadata, Severity, Topic};

use super::{Group, Rule, with_value};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::occupancy::LARGEST_GROUP;

const CODE: Code = Code::Rule(&Topic {
    name: "workgroup-size",
    severity: Severity::Warning,
    summary: "The metadata asks for a work-group that cannot be launched.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
The runtime refuses a work-group that is larger than `.max_flat_workgroup_size`, or that differs from
`.reqd_workgroup_size`. So the required size must not pass the largest, and no GPU has more than 1,024
work-items in a work-group.",
    target: "gfx900",
    wrong: "\
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: k, .symbol: k.kd, .reqd_workgroup_size: [32, 16, 1], .max_flat_workgroup_size: 256,
      .kernarg_segment_size: 0, .kernarg_segment_align: 8, .sgpr_count: 1, .vgpr_count: 1,
      .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64 }
.end_amdgpu_metadata",
    right: "\
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: k, .symbol: k.kd, .reqd_workgroup_size: [32, 16, 1], .max_flat_workgroup_size: 512,
      .kernarg_segment_size: 0, .kernarg_segment_align: 8, .sgpr_count: 1, .vgpr_count: 1,
      .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64 }
.end_amdgpu_metadata",
    has_safe_fix: false,
    group: Group::Registers,
    check,
};

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    diagnostics.extend(flow.program.metadata.iter().filter_map(mistake));
}

fn mistake(metadata: &KernelMetadata) -> Option<Diagnostic> {
    let largest = metadata.max_flat_workgroup_size;
    match metadata.required_workgroup_size {
        Some(required) if required.value > LARGEST_GROUP => {
            let message = format!(
                "this requires {} work-items, and a work-group has at most {LARGEST_GROUP}",
                required.value
            );
            Some(Diagnostic::new(CODE, required.span, message))
        }
        Some(required) if required.value > largest.value => {
            let message = format!(
                "the largest work-group has {} work-items, but `.reqd_workgroup_size` requires {}",
                largest.value, required.value
            );
            let diagnostic =
                Diagnostic::new(CODE, largest.span, message).with_note(required.span, "required here");
            Some(with_value(diagnostic, Some(largest.span), required.value))
        }
        _ if !(1..=LARGEST_GROUP).contains(&largest.value) => {
            let message = format!(
                "this allows {} work-items, and a work-group has from 1 to {LARGEST_GROUP}",
                largest.value
            );
            Some(Diagnostic::new(CODE, largest.span, message))
        }
        _ => None,
    }
}
