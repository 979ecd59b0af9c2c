use foldhash::HashSet;
use gcnls_asm::KernelField::KernargSize;
use gcnls_asm::{Argument, Code, Diagnostic, KernelMetadata, Severity, Span, Topic, excerpt};
use gcnls_isa::{Access, Field, Register};

use super::{Group, Rule, with_value};
use crate::census::Class;
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::kernels::Body;
use crate::op::Op;
use crate::pointers::{ArgumentLoad, argument_loads, copied, pointer_of, writes_memory};
use crate::registers::{Definition, DefinitionSearch, definitions};
use crate::values::{Probe, Slice, Start, each_path};

const CODE: Code = Code::Rule(&Topic {
    name: "kernel-argument",
    severity: Severity::Warning,
    summary: "The code or the metadata disagrees about where an argument is, or what it is.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
The rule reports a scalar load through the unchanged argument pointer that starts past the segment's size.
A load that only ends past it is usual, and left alone. It reports a load at an offset that is most likely wrong:
one whose result is an address although it straddles two arguments, and one that takes half a pointer, which the
code then reads. It reports a store or an atomic through a pointer that `.is_const` or `.actual_access` calls
read-only, as the runtime may then skip work that the written data needs.

In the metadata, it reports arguments that overlap,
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
    let mut suspects = Vec::new();
    for body in flow.bodies() {
        let loads = argument_loads(flow, body);
        diagnostics.extend(loads.iter().find_map(|load| past_segment(flow, body, load)));
        diagnostics.extend(loads.iter().filter_map(|load| misplaced(flow, body, &loads, load)));
        suspects.extend(may_store_to_constant(flow, body, &loads).then_some(body));
    }
    stores_to_constants(flow, &suspects, diagnostics);
    flow.program.metadata.iter().for_each(|metadata| layout(metadata, diagnostics));
}

fn instruction<'a>(flow: &Flow<'a>, load: &ArgumentLoad) -> Option<Op<'a>> {
    if let Definition::Instruction(id) = load.definition { Some(flow.op(id)) } else { None }
}

fn past_segment(flow: &Flow, body: &Body, load: &ArgumentLoad) -> Option<Diagnostic> {
    let in_metadata = body.metadata.map_or(0, |metadata| metadata.kernarg_segment_size.value);
    let size = in_metadata.max(body.kernel.descriptor[KernargSize].into());
    let op = instruction(flow, load).filter(|_| size > 0 && load.offset >= size)?;
    let message =
        format!("{op} starts at byte {}, but the arguments of {body} take only {size} bytes", load.offset);
    Some(Diagnostic::new(CODE, op.span(), message))
}

fn is_pointer(argument: &Argument) -> bool {
    argument.kind.value == "global_buffer" && argument.size.value == 8
}

fn described(argument: &Argument) -> String {
    let unnamed = || format!("the argument at byte {}", argument.offset.value);
    argument.name.as_ref().map_or_else(unnamed, |name| format!("`{}`", excerpt(name)))
}

/// A load whose offset disagrees with the metadata.
fn misplaced(flow: &Flow, body: &Body, loads: &[ArgumentLoad], load: &ArgumentLoad) -> Option<Diagnostic> {
    let op = instruction(flow, load)?;
    let straddles = || {
        let origins = flow.pointer_origins().iter().filter(|origin| origin.definition == load.definition);
        origins.filter(|origin| load.registers.contains(origin.register.offset(1))).find_map(|origin| {
            let offset = load.offset_of(origin.register)?;
            let (low, high) = (body.argument_at(offset)?, body.argument_at(offset + 4)?);
            let access = flow.op(origin.access);
            let pointer =
                pointer_of(access).filter(|pointer| low != high && pointer.first == origin.register)?;
            (definitions(flow, access, pointer.first.offset(1))[..] == [load.definition]).then(|| {
                let (low, high) = (described(low), described(high));
                let message = format!(
                    "{op} gives {pointer} half from {low} and half from {high}, but that is an address"
                );
                Diagnostic::new(CODE, op.span(), message).with_note(access.span(), "the address is used here")
            })
        })
    };
    // Compilers split the segment where they like, but then one load ends where the next starts.
    let first = (load.offset, load.registers.first, loads.iter().any(|other| other.end() == load.offset));
    let last =
        (load.end(), load.registers.iter().last()?, loads.iter().any(|other| other.offset == load.end()));
    let takes_half = |(edge, register, is_continued): (u64, Register, bool)| {
        let pointer = body
            .argument_at(edge)
            .filter(|argument| is_pointer(argument) && argument.offset.value + 4 == edge)?;
        (!is_continued && flow.may_be_read(op, register.tuple(1))).then(|| {
            let name = described(pointer);
            let offset = pointer.offset.value;
            let message = format!(
                "{op} gives {register} only one half of the pointer {name}, which is at byte {offset}"
            );
            Diagnostic::new(CODE, op.span(), message).with_note(pointer.offset.span, "the pointer")
        })
    };
    straddles().or_else(|| takes_half(first)).or_else(|| takes_half(last))
}

/// A quick test, which follows the low half of each stored-to address back through sums, whatever the path.
fn may_store_to_constant(flow: &Flow, body: &Body, loads: &[ArgumentLoad]) -> bool {
    if body.arguments().iter().all(|argument| argument.read_only.is_none()) {
        return false;
    }
    let stores = body.ops_of(flow, Class::MEMORY).filter(|&op| writes_memory(op));
    let mut pending: Vec<_> = stores.filter_map(|op| Some((op.id, pointer_of(op)?.first))).collect();
    let mut search = DefinitionSearch::default();
    let mut seen = HashSet::default();
    while let Some((reader, register)) = pending.pop() {
        for definition in search.find(flow, flow.op(reader), register) {
            let mut offsets = loads
                .iter()
                .filter(|load| load.definition == definition)
                .filter_map(|load| load.offset_of(register));
            if offsets.any(|offset| constant_at(body, offset).is_some()) {
                return true;
            }
            if let Definition::Instruction(id) = definition
                && flow.op(id).form().meaning().is_some()
            {
                let sources = flow
                    .op(id)
                    .accesses()
                    .filter(|access| access.reads() && access.field() != Field::Implicit);
                let lows = copied(flow, definition, register).map_or_else(
                    || sources.map(|source| (id, source.first())).collect(),
                    |source| vec![source],
                );
                pending.extend(lows.into_iter().filter(|&low| seen.insert(low)));
            }
        }
    }
    false
}

fn constant_at<'b>(body: &'b Body, offset: u64) -> Option<(&'b Argument, Span)> {
    let argument = body
        .argument_at(offset)
        .filter(|argument| is_pointer(argument) && argument.offset.value == offset)?;
    Some((argument, argument.read_only?))
}

fn stores_to_constants(flow: &Flow, suspects: &[&Body], diagnostics: &mut Diagnostics) {
    let stores = suspects
        .iter()
        .flat_map(|body| body.ops_of(flow, Class::MEMORY))
        .filter(|&op| writes_memory(op) && pointer_of(op).is_some());
    let mut instructions: Vec<_> = stores.map(|op| op.id).collect();
    if instructions.is_empty() {
        return;
    }
    instructions.sort_unstable();
    instructions.dedup();
    let operands = |op: Op, access: Access| {
        access.reads() && pointer_of(op).is_some_and(|pointer| pointer.first == access.first())
    };
    let slice = Slice::new(flow, Probe { instructions: &instructions, operands: &operands });
    for body in suspects {
        let mut reported = HashSet::default();
        let outcome = each_path(flow, &slice, &Start::any_launch(flow, body), 1, |path| {
            let trace = &*path.trace;
            for sample in trace.visits[path.shared..].iter().flat_map(|visit| trace.samples(visit)) {
                let op = flow.op(sample.instruction);
                let low = pointer_of(op).map(|pointer| trace.before(sample, pointer.first));
                let added = low.into_iter().flat_map(|low| trace.terms.added_arguments(low));
                for (argument, claim) in added.filter_map(|offset| constant_at(body, offset)) {
                    if reported.insert(claim) {
                        let message = format!(
                            "{op} writes through {}, which the metadata calls read-only",
                            described(argument)
                        );
                        diagnostics.push(
                            Diagnostic::new(CODE, op.span(), message).with_note(claim, "it says so here"),
                        );
                    }
                }
            }
        });
        if let Err(block) = outcome {
            let span = flow.op(flow.graph.blocks[block].first).span();
            return diagnostics.give_up(
                CODE,
                span,
                "stopped looking here for stores through read-only arguments",
            );
        }
    }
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
        } else if is_pointer(argument) && offset % size != 0 {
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
