use gcnls_asm::KernelField::{KernargSegmentPtr, KernargSize};
use gcnls_asm::{Argument, Code, Diagnostic, KernelMetadata, Severity, Topic};
use gcnls_isa::{Field, Space, Transfer};

use super::{Group, Rule, with_value};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::kernels::Body;

const CODE: Code = Code::Rule(&Topic {
    name: "kernel-argument",
    severity: Severity::Warning,
    summary: "An argument lies outside the argument segment, or on top of another.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
The rule reports a scalar load through the unchanged argument pointer that starts past the segment's size.
A load that only ends past it is usual, and left alone. In the metadata, it reports arguments that overlap,
pointers that are not aligned to their size, and arguments that end past `.kernarg_segment_size`.
A pointer at an odd multiple of 4 is only a hint: scalar loads need no more, but a host that passes a struct must pack it.",
    target: "gfx900",
    wrong: "\
.globl k
k:
  s_load_dword s2, s[0:1], 8
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 8
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 3
.end_amdhsa_kernel",
    right: "\
.globl k
k:
  s_load_dword s2, s[0:1], 8
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 12
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 3
.end_amdhsa_kernel",
    has_safe_fix: false,
    group: Group::Registers,
    check,
};

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    diagnostics.extend(flow.bodies().iter().filter_map(|body| load_past_segment(flow, body)));
    flow.program.metadata.iter().for_each(|metadata| layout(metadata, diagnostics));
}

fn load_past_segment(flow: &Flow, body: &Body) -> Option<Diagnostic> {
    let pointer = body.preloaded(KernargSegmentPtr)?;
    let in_metadata = body.metadata.map_or(0, |metadata| metadata.kernarg_segment_size.value);
    let size = Some(in_metadata.max(body.kernel.descriptor[KernargSize].into())).filter(|&size| size > 0)?;
    for &block in body.blocks.iter().filter(|&&block| !flow.written()[block].has_any(pointer)) {
        if !flow.usage().of(block).exposed.all().has_any(pointer) {
            continue;
        }
        for op in flow.ops(&flow.graph.blocks[block]) {
            let loads = op.space() == Some(Space::Scalar) && op.transfer() == Some(Transfer::Load);
            if loads
                && op.operand(Field::Base) == Some(pointer)
                && let Some(offset) = op.byte_offset().and_then(|offset| u64::try_from(offset).ok())
                && offset >= size
            {
                let message = format!(
                    "{op} starts at byte {offset}, but the arguments of {body} take only {size} bytes"
                );
                return Some(Diagnostic::new(CODE, op.span(), message));
            }
            if op.writes_any(pointer) {
                break;
            }
        }
    }
    None
}

fn layout(metadata: &KernelMetadata, diagnostics: &mut Diagnostics) {
    let end = |argument: &Argument| argument.offset.value.saturating_add(argument.size.value);
    let mut arguments: Vec<_> = metadata.arguments.iter().collect();
    arguments.sort_by_key(|argument| argument.offset.value);
    for (index, argument) in arguments.iter().enumerate() {
        let (offset, size) = (argument.offset.value, argument.size.value);
        let report = |message: String| Diagnostic::new(CODE, argument.offset.span, message);
        if let Some(earlier) = arguments[..index].last().filter(|earlier| end(earlier) > offset) {
            let message = format!(
                "this argument starts at byte {offset}, inside one that ends at byte {}",
                end(earlier)
            );
            diagnostics.push(report(message).with_note(earlier.offset.span, "the other argument"));
        } else if argument.kind.value == "global_buffer" && size == 8 && offset % size != 0 {
            diagnostics.push(match offset % 4 {
                0 => Diagnostic {
                    severity: Severity::Hint,
                    ..report(format!(
                        "this pointer is at byte {offset}, not a multiple of 8, so the host must pack the arguments"
                    ))
                },
                _ => report(format!("a pointer must start at a multiple of 4, and this one is at byte {offset}")),
            });
        }
    }
    let needed = arguments.iter().copied().map(end).max().unwrap_or(0);
    let size = metadata.kernarg_segment_size;
    if needed > size.value {
        let message =
            format!("the arguments end at byte {needed}, but `.kernarg_segment_size` is {}", size.value);
        diagnostics.push(with_value(Diagnostic::new(CODE, size.span, message), Some(size.span), needed));
    }
}
