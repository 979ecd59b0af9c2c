use gcnls_asm::KernelField::{self, GroupSegmentSize, PrivateSegmentSize, UsesDynamicStack};
use gcnls_asm::{Code, Diagnostic, Severity, Topic};
use gcnls_isa::{Field, Space, Transfer};

use super::{Group, Rule};
use crate::census::Class;
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::kernels::Body;
use crate::lds::{Findings, Limit, Overrun, capacity, has_dynamic_lds};
use crate::op::Op;

const CODE: Code = Code::Rule(&Topic {
    name: "segment-size",
    severity: Severity::Warning,
    summary: "A kernel uses LDS or scratch that it does not declare, or declares more LDS than there is.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
The kernel accesses scratch although the descriptor gives it none, or a constant offset alone lies past the
declared size of LDS or scratch. A kernel that declares no LDS at all gets a hint, since the host can add LDS
at launch, as it does for Triton's kernels and HIP's `extern __shared__`; the setting `launch-lds` says how much.
Without it, accesses to LDS are not checked if the metadata has a `dynamic_shared_pointer` or
`hidden_dynamic_lds_size` argument. Nor are those to scratch if the kernel has a dynamic stack.
Where the address itself is known to lie past LDS, `lds-bounds` reports it instead.

A kernel that declares more LDS than one work-group can have on the target cannot be launched.",
    target: "gfx900",
    wrong: "\
.globl k
k:
  ds_read_u8 v0, v0
  s_waitcnt lgkmcnt(0)
  ds_write_b8 v0, v0 offset:256
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_group_segment_fixed_size 256
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel",
    right: "\
.globl k
k:
  ds_read_u8 v0, v0
  s_waitcnt lgkmcnt(0)
  ds_write_b8 v0, v0 offset:256
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_group_segment_fixed_size 512
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel",
    has_safe_fix: false,
    group: Group::Registers,
    check,
};

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    for (index, body) in flow.bodies().iter().enumerate() {
        diagnostics.extend(past_hardware(flow, body));
        diagnostics.extend(lds_overrun(flow, body).filter(|_| !has_witness(&flow.lds()[index])));
        let is_dynamic = body.metadata.is_some_and(|metadata| metadata.uses_dynamic_stack);
        if !is_dynamic && body.kernel.descriptor[UsesDynamicStack] == 0 {
            diagnostics.extend(overrun(
                flow,
                body,
                Space::Scratch,
                PrivateSegmentSize,
                body.kernel.descriptor[PrivateSegmentSize],
            ));
        }
    }
}

fn lds_overrun(flow: &Flow, body: &Body) -> Option<Diagnostic> {
    let size = match capacity(flow, body) {
        Limit::Declared(size) => size,
        _ if has_dynamic_lds(body) => return None,
        _ => 0,
    };
    // An offset has 16 bits.
    (size <= u16::MAX.into()).then(|| overrun(flow, body, Space::Lds, GroupSegmentSize, size))?
}

/// Whether `lds-bounds` warns that a kernel has too little LDS. It also names the work-item and the address.
fn has_witness(found: &Findings) -> bool {
    let is_warned = |overrun: &Overrun| {
        matches!(overrun.limit, Limit::Declared(_)) && overrun.witness.severity() == Severity::Warning
    };
    found.overruns.iter().any(is_warned)
}

fn past_hardware(flow: &Flow, body: &Body) -> Option<Diagnostic> {
    let processor = flow.program.target.processor;
    let in_descriptor = (body.kernel.descriptor[GroupSegmentSize].into(), body.span_of(GroupSegmentSize));
    let in_metadata = body.metadata.map(|metadata| metadata.group_segment_fixed_size);
    let mut sizes = [in_descriptor].into_iter().chain(in_metadata.map(|stated| (stated.value, stated.span)));
    let (size, span) = sizes.find(|&(size, _)| size > u64::from(processor.lds_size()))?;
    let message = format!(
        "{body} declares {size} bytes of LDS, and cannot be launched: a work-group on {processor} has at most {}",
        processor.lds_size()
    );
    Some(Diagnostic::new(CODE, span, message))
}

fn overrun(flow: &Flow, body: &Body, space: Space, field: KernelField, size: u32) -> Option<Diagnostic> {
    let offset = |op: Op| op.byte_offset().filter(|_| op.form().takes(Field::Offset)).unwrap_or(0);
    let is_past = |op: &Op| {
        op.space() == Some(space)
            && matches!(op.transfer(), Some(Transfer::Load | Transfer::Store | Transfer::Atomic))
            && (size == 0 || offset(*op) >= size.into())
            && !op.is_gds()
    };
    let op = body.ops_of(flow, if space == Space::Lds { Class::LDS } else { Class::MEMORY }).find(is_past)?;
    let what = if space == Space::Lds { "LDS" } else { "scratch" };
    let directive = flow.program.dialect().directive_of(field);
    let (severity, message) = match (size, space) {
        (0, Space::Lds) => (
            Severity::Hint,
            format!(
                "{op} uses LDS, but {body} declares none; unless the host adds it at launch, set `{directive}`"
            ),
        ),
        (0, _) => {
            (Severity::Warning, format!("{op} uses {what}, but {body} declares none; set `{directive}`"))
        }
        _ => (
            Severity::Warning,
            format!(
                "{op} has offset {}, but {body} declares {size} bytes of {what}; raise `{directive}`",
                offset(op)
            ),
        ),
    };
    let diagnostic = Diagnostic { severity, ..Diagnostic::new(CODE, op.span(), message) };
    Some(diagnostic.with_note(body.span_of(field), "the size comes from here"))
}
