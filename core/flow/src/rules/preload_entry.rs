use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};
use gcnls_asm::KernelField::{KernargSegmentPtr, PreloadLength, PreloadOffset};
use gcnls_asm::{Code, Diagnostic, InstructionId, Place, Program, Severity, Topic};
use gcnls_isa::{Control, Field, NOP, Register, Traits, Transfer, Unit};

use super::{Group, Rule};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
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
Before gfx1250, a kernel that asks for argument preload has two entries. Firmware that preloads starts it 256
bytes past its label. Older firmware starts it at the label, where the code should only load those arguments and go
on to the other entry. The rule reports a kernel that has no instruction of its own at +256, and one whose first entry does
what the second does not: it stores, writes EXEC or a hardware register, branches on a condition, has a barrier or
a message, or leaves another value in a register that the shared code reads. A preloaded register must get its
argument by a scalar load from the kernarg pointer at the same constant offset, or by a copy of such a load.",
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

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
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
    let reached =
        entries.map(|entry| graph.reach(graph.block_of(entry), &mut vec![false; graph.blocks.len()]));
    let from_first: HashSet<_> = reached[0].iter().copied().collect();
    let shared: HashSet<_> = reached[1].iter().copied().filter(|block| from_first.contains(block)).collect();
    let own_blocks = |entry: usize| reached[entry].iter().copied().filter(|block| !shared.contains(block));
    let own_ops = |entry: usize| own_blocks(entry).flat_map(|block| flow.ops(&graph.blocks[block]));

    let second_effects: HashSet<_> = own_ops(1).filter_map(Effect::of).collect();
    let is_unmatched = |op: &Op| Effect::of(*op).is_some_and(|effect| !second_effects.contains(&effect));
    if let Some(op) = own_ops(0).find(is_unmatched) {
        return Some(op);
    }

    let joins =
        own_blocks(0).flat_map(|block| graph.successors(block)).filter(|block| shared.contains(block));
    let shared_reads = joins.fold(RegisterSet::default(), |all, block| all | liveness.at_start(block).all());
    let first = Values::default().after(body, own_ops(0));
    let second = Values::preloaded(body).after(body, own_ops(1));
    // `Values` takes no account of branches.
    let is_straight = !second_effects.contains(&Effect::Branch);
    let differs = |register: Register| match (first.get(register), second.get(register)) {
        (one, other) if !second.writers.contains_key(&register) => one != other,
        (Some(one), Some(other)) => is_straight && one != other,
        _ => false,
    };
    let wrong =
        first.writers.iter().filter(|&(&register, _)| shared_reads.has(register) && differs(register));
    wrong.map(|(_, &writer)| writer).min().map(|writer| flow.op(writer))
}

/// What an instruction can do beside giving a result.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Effect {
    Store,
    Exec,
    Branch,
    Barrier,
    Message,
    HardwareRegister,
}

impl Effect {
    fn of(op: Op) -> Option<Effect> {
        let stores = matches!(op.transfer(), Some(Transfer::Store | Transfer::Atomic)) || op.is_lds_dma();
        let cases = [
            (Effect::Store, stores),
            (Effect::Exec, op.writes_any(Register::EXEC_LO.tuple(2))),
            (Effect::Branch, matches!(op.effects().control, Control::Branch(_))),
            (Effect::Barrier, op.is(Traits::BARRIER)),
            (Effect::Message, op.is(Traits::MESSAGE)),
            (Effect::HardwareRegister, op.is(Traits::SETREG)),
        ];
        cases.into_iter().find_map(|(effect, holds)| holds.then_some(effect))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Value {
    /// What this register held at launch.
    Launched(Register),
    /// The dword of the kernel's arguments at this byte offset.
    Argument(i64),
}

/// What the registers hold after the code of one entry, as far as loads of arguments and copies tell.
#[derive(Default)]
struct Values {
    changed: HashMap<Register, Option<Value>>,
    /// The last instruction to write each register.
    writers: HashMap<Register, InstructionId>,
}

impl Values {
    fn preloaded(body: &Body) -> Values {
        let registers = body.preloaded(PreloadLength).into_iter().flat_map(|arguments| arguments.iter());
        let dwords = i64::from(body.kernel.descriptor[PreloadOffset])..;
        let changed = registers.zip(dwords.map(|dword| Some(Value::Argument(4 * dword)))).collect();
        Values { changed, ..Values::default() }
    }

    fn get(&self, register: Register) -> Option<Value> {
        self.changed.get(&register).copied().unwrap_or(Some(Value::Launched(register)))
    }

    fn after<'a>(mut self, body: &Body, ops: impl Iterator<Item = Op<'a>>) -> Values {
        for op in ops {
            let written = op.writes().flat_map(|registers| registers.iter().enumerate());
            let results: Vec<_> =
                written.map(|(index, register)| (register, self.result(body, op, index))).collect();
            self.writers.extend(results.iter().map(|&(register, _)| (register, op.id)));
            self.changed.extend(results);
        }
        self
    }

    /// One dword of an instruction's result.
    fn result(&self, body: &Body, op: Op, index: usize) -> Option<Value> {
        if op.effects().unit == Unit::Salu && op.is_move() {
            return self.get(op.operand(Field::Src0)?.iter().nth(index)?);
        }
        let pointer = body.preloaded(KernargSegmentPtr)?.iter().map(|half| Some(Value::Launched(half)));
        let loads_argument = op.effects().unit == Unit::Smem
            && op.transfer() == Some(Transfer::Load)
            && op.operand(Field::Soffset).is_none()
            && op.operand(Field::Base)?.iter().map(|half| self.get(half)).eq(pointer);
        loads_argument.then_some(Value::Argument(op.byte_offset()? + 4 * index as i64))
    }
}
