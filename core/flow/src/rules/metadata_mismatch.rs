use foldhash::HashSet;
use gcnls_asm::KernelField::{GroupSegmentSize, KernargSize, PrivateSegmentSize};
use gcnls_asm::{Code, Diagnostic, Severity, Topic, excerpt, nearest};

use super::{Group, Rule, with_value};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;

const CODE: Code = Code::Rule(&Topic {
    name: "metadata-mismatch",
    severity: Severity::Warning,
    summary: "The metadata names no kernel, or contradicts its descriptor.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
The runtime finds a kernel through the metadata's `.symbol`, which is the kernel's name with `.kd` added.
It takes the sizes of LDS, scratch and arguments from the metadata or from the descriptor, so the two must
agree. A file without any kernel is not checked, as it may be linked with one that has them.",
    target: "gfx900",
    wrong: "\
.globl scale
scale:
  s_endpgm
.rodata
.amdhsa_kernel scale
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: scale, .symbol: scal.kd, .wavefront_size: 64, .max_flat_workgroup_size: 64,
      .kernarg_segment_size: 0, .kernarg_segment_align: 8, .sgpr_count: 1, .vgpr_count: 1,
      .group_segment_fixed_size: 0, .private_segment_fixed_size: 0 }
.end_amdgpu_metadata",
    right: "\
.globl scale
scale:
  s_endpgm
.rodata
.amdhsa_kernel scale
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: scale, .symbol: scale.kd, .wavefront_size: 64, .max_flat_workgroup_size: 64,
      .kernarg_segment_size: 0, .kernarg_segment_align: 8, .sgpr_count: 1, .vgpr_count: 1,
      .group_segment_fixed_size: 0, .private_segment_fixed_size: 0 }
.end_amdgpu_metadata",
    has_safe_fix: false,
    group: Group::Registers,
    check,
};

/// How many kernels are weighed as the right spelling of a symbol.
const MOST_CANDIDATES: usize = 256;

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    let program = flow.program;
    let bodies = flow.bodies();
    // A kernel whose block has an error is not listed.
    if !bodies.is_empty() && !program.has_errors() {
        let symbols: Vec<_> =
            program.kernels.iter().map(|kernel| format!("{}.kd", program.names.text(kernel.name))).collect();
        let known: HashSet<_> = symbols.iter().collect();
        for symbol in program
            .metadata
            .iter()
            .map(|metadata| &metadata.symbol)
            .filter(|symbol| !known.contains(&symbol.value))
        {
            let message =
                format!("`{}` is not the descriptor of any kernel in this file", excerpt(&symbol.value));
            let right = nearest(&symbol.value, symbols.iter().take(MOST_CANDIDATES).map(String::as_str));
            diagnostics.push(Diagnostic::new(CODE, symbol.span, message).with_spelling(right));
        }
    }
    for body in bodies {
        let Some(metadata) = body.metadata else { continue };
        let sizes = [
            (GroupSegmentSize, metadata.group_segment_fixed_size),
            (PrivateSegmentSize, metadata.private_segment_fixed_size),
            (KernargSize, metadata.kernarg_segment_size),
        ];
        for (field, stated) in sizes {
            let declared = body.kernel.descriptor[field];
            // An argument size of 0 in a descriptor means that it is not given.
            if stated.value != u64::from(declared) && (field != KernargSize || declared != 0) {
                let message = format!(
                    "the metadata says {}, but `{}` of {body} is {declared}",
                    stated.value,
                    field.directive()
                );
                let diagnostic = Diagnostic::new(CODE, stated.span, message);
                let diagnostic = diagnostic.with_note(body.span_of(field), "the descriptor's value");
                diagnostics.push(with_value(
                    diagnostic,
                    body.kernel.span_of(field).map(|_| stated.span),
                    declared,
                ));
            }
        }
    }
}
