//! Cuts a program into basic blocks.

use gcnls_asm::{InstructionId, Meaning, Place, Program, Severity, StepId};
use gcnls_isa::{Control, Traits};
use object::elf::{STT_FUNC, STT_LOOS};

use super::{Block, Exit, jumps};
use crate::op::Op;

/// What follows an instruction in its section.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sequel {
    /// The next instruction, perhaps after alignment padding.
    Code,
    Opaque,
    Nothing,
}

/// The steps that have errors, in order.
fn broken_steps(program: &Program) -> Vec<StepId> {
    let errors = program.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
    let mut steps: Vec<_> = errors.map(|error| error.span.step).collect();
    steps.sort_unstable();
    steps
}

fn sequel(program: &Program, broken: &[StepId], op: Op) -> Sequel {
    const S_NOP: [u8; 4] = 0xbf80_0000u32.to_le_bytes();
    let end = op.end();
    let next = program.instructions.get(op.id.index() + 1).filter(|next| next.place.section == end.section);
    let first_broken = broken.get(broken.partition_point(|&step| step < op.step()));
    let bytes = &program.sections[end.section].bytes[end.offset as usize..];
    let gap = next.map_or(bytes, |next| &bytes[..(next.place.offset - end.offset) as usize]);
    if first_broken.is_some_and(|&step| next.is_none_or(|next| step < next.step))
        || gap.chunks(4).any(|word| word != S_NOP)
    {
        return Sequel::Opaque;
    }
    if next.is_some() { Sequel::Code } else { Sequel::Nothing }
}

/// The first instructions of functions and kernels. `STT_LOOS` is the type of a code object v2 kernel.
fn entries(program: &Program) -> impl Iterator<Item = InstructionId> {
    let functions =
        program.symbols.iter().filter(|symbol| [STT_FUNC, STT_LOOS].contains(&symbol.attributes.kind));
    functions.filter_map(|symbol| match symbol.meaning {
        Meaning::Address(place) => first_instruction_from(program, place),
        _ => None,
    })
}

fn first_instruction_from(program: &Program, place: Place) -> Option<InstructionId> {
    let index = program.instructions.partition_point(|instruction| instruction.place < place);
    (program.instructions.get(index)?.place.section == place.section).then_some(InstructionId::new(index))
}

/// The blocks in the order of their places. A call has the routine as `taken`, and the return as `next`.
pub fn blocks(program: &Program) -> Vec<Block> {
    let broken = broken_steps(program);
    let mut entries: Vec<_> = entries(program).collect();
    entries.sort_unstable();
    let mut starts = entries.clone();
    for (op, next) in Op::all(program).zip(Op::all(program).skip(1)) {
        let effects = op.effects();
        if !matches!(effects.control, Control::Next | Control::GetPc) {
            starts.push(next.id);
            starts.extend(jumps::target(program, op));
        } else if effects.is(Traits::GPR_INDEX | Traits::GPR_INDEX_OFF)
            || op.end() != next.place()
            || !broken.is_empty() && sequel(program, &broken, op) == Sequel::Opaque
        {
            starts.push(next.id);
        }
    }
    let end = InstructionId::new(program.instructions.len());
    let last = end.0.checked_sub(1).map(|last| Op::new(program, InstructionId(last)));
    starts.extend(last.and_then(|last| jumps::target(program, last)));
    starts.extend([InstructionId(0), end]);
    starts.sort_unstable();
    starts.dedup();

    let mut indexing = false;
    let blocks = starts.windows(2).enumerate().map(|(index, bounds)| {
        let last = Op::new(program, InstructionId(bounds[1].0 - 1));
        let is_entry = entries.binary_search(&bounds[0]).is_ok();
        let is_indexed = indexing && !is_entry;
        indexing = last.is(Traits::GPR_INDEX) || is_indexed && !last.is(Traits::GPR_INDEX_OFF);
        let taken = jumps::target(program, last).and_then(|target| starts.binary_search(&target).ok());
        let sequel = sequel(program, &broken, last);
        let (falls, exit) = exit(last.effects().control, taken.is_some(), sequel);
        let has_next = program.instructions.get(bounds[1].index()).map(|next| next.place.section);
        let next = (falls && has_next == Some(last.place().section)).then_some(index + 1);
        Block { first: bounds[0], last: last.id, next, taken, exit, is_entry, is_indexed, is_shared: false }
    });
    blocks.collect()
}

/// Whether execution can go on past a block's last instruction, and how it leaves.
fn exit(control: Control, is_resolved: bool, sequel: Sequel) -> (bool, Exit) {
    match (control, sequel) {
        (Control::End, _) => (false, Exit::Plain),
        (Control::Jump | Control::SetPc, _) => (false, if is_resolved { Exit::Plain } else { Exit::Unknown }),
        (Control::Call | Control::SwapPc, _) | (_, Sequel::Opaque) => (true, Exit::Opaque),
        (Control::Branch(_), _) if !is_resolved => (true, Exit::Unknown),
        (_, Sequel::Code) => (true, Exit::Plain),
        (_, Sequel::Nothing) => (false, Exit::Off),
    }
}
