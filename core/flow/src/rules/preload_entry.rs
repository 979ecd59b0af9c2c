use std::cell::LazyCell;

use foldhash::HashSet;
use gcnls_asm::KernelField::PreloadLength;
use gcnls_asm::{Code, Diagnostic, InstructionId, Place, Program, Severity, Topic};
use gcnls_isa::{NOP, Registers, Traits, Transfer};

use super::{Group, Rule};
use crate::draft::Drafts;
use crate::flow::Flow;
use crate::graph::BlockId;
use crate::kernels::{self, Body};
use crate::op::Op;
use crate::registers::Liveness;
use crate::set::RegisterSet;

const CODE: Code = Code::Rule(&Topic {
    name: "preload-entry",
    severity: Severity::Warning,
    summary: "With argument preload, the entry at +256 skips code that the kernel needs.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
A kernel that asks for argument preload has two entries. Firmware that preloads starts it 256 bytes past its
label. Older firmware starts it at the label, where the code should only load those arguments and go on to the
other entry. The rule reports a kernel that has no instruction of its own at +256, and one whose first entry
stores, or computes a value that the shared code reads, where the second entry does not.",
    target: "gfx942:xnack-",
    wrong: "\
.globl k
k:
  s_load_dwordx2 s[2:3], s[0:1], 0
  v_lshlrev_b32 v1, 2, v0
  s_waitcnt lgkmcnt(0)
  s_branch main
.p2align 8
main:
  global_store_dword v1, v0, s[2:3]
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_user_sgpr_kernarg_preload_length 2
  .amdhsa_next_free_vgpr 2
  .amdhsa_next_free_sgpr 5
  .amdhsa_accum_offset 4
.end_amdhsa_kernel",
    right: "\
.globl k
k:
  s_load_dwordx2 s[2:3], s[0:1], 0
  s_waitcnt lgkmcnt(0)
  s_branch main
.p2align 8
main:
  v_lshlrev_b32 v1, 2, v0
  global_store_dword v1, v0, s[2:3]
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_user_sgpr_kernarg_preload_length 2
  .amdhsa_next_free_vgpr 2
  .amdhsa_next_free_sgpr 5
  .amdhsa_accum_offset 4
.end_amdhsa_kernel",
    has_safe_fix: false,
    group: Group::Registers,
    check,
};

const REMEDY: &str =
    "start the kernel with loads of the preloaded arguments, a wait, `s_branch` and `.p2align 8`";

fn check(flow: &Flow, diagnostics: &mut Drafts) {
    let program = flow.program;
    let liveness = LazyCell::new(|| Liveness::new(flow, RegisterSet::default()));
    let entries =
        LazyCell::new(|| program.kernels.iter().filter_map(|kernel| kernel.entry).collect::<HashSet<_>>());
    // A broken line has no size.
    for body in flow.bodies().iter().filter(|_| !program.has_errors()) {
        let places: Vec<_> = kernels::launches(body.kernel).collect();
        let [first, second] = places[..] else { continue };
        let Some(first) = first_run(program, first) else { continue };
        let start = first_run(program, second).filter(|&id| id > first);
        let is_own = |&start: &InstructionId| {
            (first.0 + 1..=start.0).all(|id| !entries.contains(&flow.op(InstructionId(id)).place()))
        };
        let Some(second) = start.filter(is_own) else {
            let message = format!(
                "with argument preload, {body} starts 256 bytes past its label, where none of its instructions does; {REMEDY}"
            );
            diagnostics.push(Diagnostic::new(CODE, body.span_of(PreloadLength), message));
            continue;
        };
        if let Some(skipped) = skipped(flow, &liveness, body, [first, second]) {
            let message = format!(
                "with argument preload, {body} starts 256 bytes past its label and skips this {skipped}; {REMEDY}"
            );
            let diagnostic = Diagnostic::new(CODE, skipped.span(), message)
                .with_note(flow.op(second).span(), "the second entry")
                .with_note(body.span_of(PreloadLength), "preload is asked for here");
            diagnostics.push(diagnostic);
        }
    }
}

/// The instruction at a place, or after the padding there.
fn first_run(program: &Program, place: Place) -> Option<InstructionId> {
    let index = program.instructions.partition_point(|instruction| instruction.place < place);
    let next = program.instructions.get(index).filter(|next| next.place.section == place.section)?;
    let gap = &program.sections[place.section].bytes[place.offset as usize..next.place.offset as usize];
    gap.chunks(4).all(|word| word == NOP).then(|| InstructionId::new(index))
}

/// An instruction that only the first entry runs, with an effect that nothing after the second makes up for.
fn skipped<'a>(
    flow: &Flow<'a>,
    liveness: &Liveness,
    body: &Body,
    entries: [InstructionId; 2],
) -> Option<Op<'a>> {
    let graph = &flow.graph;
    let [from_first, from_second] = entries.map(|entry| {
        let mut blocks = graph.reach(graph.block_of(entry), &mut vec![false; graph.blocks.len()]);
        blocks.sort_unstable();
        blocks
    });
    let is_in = |blocks: &[BlockId], block: &BlockId| blocks.binary_search(block).is_ok();
    let prologue: Vec<_> = from_first.iter().copied().filter(|block| !is_in(&from_second, block)).collect();
    let second_only = from_second.iter().filter(|block| !is_in(&from_first, block));
    let second_ops = || second_only.clone().flat_map(|&block| flow.ops(&graph.blocks[block]));

    let joins =
        prologue.iter().flat_map(|&block| graph.successors(block)).filter(|block| is_in(&from_second, block));
    let shared_reads = joins.fold(RegisterSet::default(), |all, block| all | liveness.at_start(block).all());
    let missed = shared_reads - second_ops().flat_map(Op::writes).collect();
    let second_stores = second_ops().any(stores);
    let arguments = body.preloaded(PreloadLength);
    let is_argument = |op: Op, written: Registers| {
        let copies = op.transfer() == Some(Transfer::Load) || op.is(Traits::MOVE);
        copies
            && arguments.is_some_and(|arguments| {
                written.iter().all(|register| arguments.contains(register) || !missed.has(register))
            })
    };
    let is_needed = |op: &Op| {
        stores(*op) && !second_stores
            || op.writes().any(|written| missed.has_any(written) && !is_argument(*op, written))
    };
    prologue.iter().flat_map(|&block| flow.ops(&graph.blocks[block])).find(is_needed)
}

fn stores(op: Op) -> bool {
    matches!(op.transfer(), Some(Transfer::Store | Transfer::Atomic)) || op.is(Traits::SETREG)
}
