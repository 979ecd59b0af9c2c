use gcnls_asm::KernelField::{self, GroupSegmentSize, PrivateSegmentSize, UsesDynamicStack};
use gcnls_asm::{Code, Diagnostic, Severity, Topic};
use gcnls_isa::{Field, Space, Transfer};

use super::{Group, Rule};
use crate::draft::Drafts;
use crate::flow::Flow;
use crate::kernels::Body;
use crate::op::Op;

const CODE: Code = Code::Rule(&Topic {
    name: "segment-size",
    severity: Severity::Warning,
    summary: "A kernel uses LDS or scratch that it does not declare.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
The kernel accesses LDS or scratch although the descriptor gives it none, or a constant offset alone lies
past the declared size. LDS is not checked if the metadata has a `dynamic_shared_pointer` or
`hidden_dynamic_lds_size` argument, nor scratch if the kernel has a dynamic stack. If the host adds LDS at
launch without such an argument, allow the code.",
    target: "gfx900",
    wrong: "\
k:
  ds_write_b32 v0, v0 offset:256
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_group_segment_fixed_size 256
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel",
    right: "\
k:
  ds_write_b32 v0, v0 offset:256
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

fn check(flow: &Flow, diagnostics: &mut Drafts) {
    for body in flow.bodies() {
        let mut arguments = body.metadata.iter().flat_map(|metadata| &metadata.arguments);
        let mut configured =
            flow.program.binary.kernels.iter().filter(|kernel| kernel.name == body.kernel.name);
        if !configured.any(|kernel| kernel.has_dynamic_lds())
            && !arguments.any(|argument| {
                matches!(&*argument.kind.value, "dynamic_shared_pointer" | "hidden_dynamic_lds_size")
            })
        {
            diagnostics.extend(overrun(flow, body, Space::Lds, GroupSegmentSize));
        }
        let is_dynamic = body.metadata.is_some_and(|metadata| metadata.uses_dynamic_stack);
        if !is_dynamic && body.kernel.descriptor[UsesDynamicStack] == 0 {
            diagnostics.extend(overrun(flow, body, Space::Scratch, PrivateSegmentSize));
        }
    }
}

fn overrun(flow: &Flow, body: &Body, space: Space, field: KernelField) -> Option<Diagnostic> {
    let size = body.kernel.descriptor[field];
    let offset = |op: Op| op.constant(Field::Offset).filter(|_| op.form().takes(Field::Offset)).unwrap_or(0);
    let is_past = |op: &Op| {
        op.space() == Some(space)
            && matches!(op.transfer(), Some(Transfer::Load | Transfer::Store | Transfer::Atomic))
            && (size == 0 || offset(*op) >= size.into())
            && !op.is_gds()
    };
    let op = body.ops(flow).find(is_past)?;
    let (what, directive) =
        (if space == Space::Lds { "LDS" } else { "scratch" }, flow.program.dialect().directive_of(field));
    let message = match size {
        0 => format!("{op} uses {what}, but {body} declares none; set `{directive}`"),
        _ => format!(
            "{op} has offset {}, but {body} declares {size} bytes of {what}; raise `{directive}`",
            offset(op)
        ),
    };
    Some(Diagnostic::new(CODE, op.span(), message).with_note(body.span_of(field), "the size comes from here"))
}
