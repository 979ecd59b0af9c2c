//! Cuts a program into basic blocks.

use gcnls_asm::{InstructionId, Meaning, Place, Program, Severity, StepId, Symbol};
use gcnls_isa::{Control, Field, NOP, Traits};
use object::elf::STT_FUNC;

use super::{Block, Exit, Mode, jumps, marks};
use crate::kernels;
use crate::op::Op;

/// What follows an instruction in its section.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FallThrough {
    /// The next instruction, perhaps after alignment padding.
    Code,
    Opaque,
    Nothing,
    /// Whatever it is, the wave has aborted before.
    Unreached,
}

/// The trap that compilers emit for `abort`, from which the HSA trap handler does not return.
const ABORT: i64 = 2;

fn aborts(op: Op) -> bool {
    op.is(Traits::TRAP) && op.constant(Field::Simm16) == Some(ABORT)
}

/// The steps that have errors, in order.
fn broken_steps(program: &Program) -> Vec<StepId> {
    let errors = program.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
    let mut steps: Vec<_> = errors.map(|error| error.span.step).collect();
    steps.sort_unstable();
    steps
}

pub fn fall_through(program: &Program, broken: &[StepId], op: Op) -> FallThrough {
    let end = op.end();
    let next = program.instructions.get(op.id.index() + 1).filter(|next| next.place.section == end.section);
    let first_broken = broken.get(broken.partition_point(|&step| step < op.step()));
    let bytes = &program.sections[end.section].bytes[end.offset as usize..];
    let gap = next.map_or(bytes, |next| &bytes[..(next.place.offset - end.offset) as usize]);
    if first_broken.is_some_and(|&step| next.is_none_or(|next| step < next.step))
        || gap.chunks(4).any(|word| word != NOP)
    {
        return FallThrough::Opaque;
    }
    if next.is_some() { FallThrough::Code } else { FallThrough::Nothing }
}

/// The instructions at some places, in order.
fn instructions_at(program: &Program, places: impl Iterator<Item = Place>) -> Vec<InstructionId> {
    let mut ids: Vec<_> = places.filter_map(|place| program.instruction_at(place)).collect();
    ids.sort_unstable();
    ids
}

fn functions(program: &Program) -> impl Iterator<Item = Place> {
    program.symbols.iter().filter_map(|Symbol { meaning, attributes, .. }| match meaning {
        Meaning::Address(place) if attributes.kind == STT_FUNC || attributes.is_global() => Some(place),
        _ => None,
    })
}

/// The first instruction of each block, then one past the last instruction.
fn starts(
    program: &Program,
    targets: &jumps::Targets,
    broken: &[StepId],
    entries: &[InstructionId],
) -> Vec<InstructionId> {
    let mut starts = [entries, &[InstructionId(0)]].concat();
    for op in Op::all(program) {
        let effects = op.effects();
        let next = InstructionId(op.id.0 + 1);
        if !matches!(effects.control, Control::Next | Control::GetPc)
            || effects.is(Mode::SWITCHES)
            || program.instructions.get(next.index()).is_none_or(|next| next.place != op.end())
            || !broken.is_empty() && fall_through(program, broken, op) == FallThrough::Opaque
        {
            starts.push(next);
            starts.extend(jumps::target(program, targets, op));
        }
    }
    starts.extend(marks::block_starts(program));
    starts.sort_unstable();
    starts.dedup();
    starts
}

/// The blocks in the order of their places. A call has the routine as `taken`, and the return as `next`.
pub fn blocks(program: &Program) -> Vec<Block> {
    let broken = broken_steps(program);
    let launch_places = || program.kernels.iter().flat_map(kernels::launches);
    let launches = instructions_at(program, launch_places());
    let kernels = instructions_at(program, program.kernels.iter().filter_map(|kernel| kernel.entry));
    let entries =
        instructions_at(program, launch_places().chain(functions(program)).chain(marks::entries(program)));
    let targets = jumps::Targets::default();
    let starts = starts(program, &targets, &broken, &entries);
    let blocks = starts.windows(2).enumerate().map(|(index, bounds)| {
        let last = Op::new(program, InstructionId(bounds[1].0 - 1));
        let is_entry = entries.binary_search(&bounds[0]).is_ok();
        let taken =
            jumps::target(program, &targets, last).and_then(|target| starts.binary_search(&target).ok());
        let fall_through = match kernels.binary_search(&bounds[1]) {
            Ok(_) if broken.is_empty() => FallThrough::Nothing,
            _ => fall_through(program, &broken, last),
        };
        // Compilers go on after an abort as after any instruction, and end a function there only if nothing is left.
        let ends_function = fall_through != FallThrough::Code || entries.binary_search(&bounds[1]).is_ok();
        let mut ops = (bounds[0].0..bounds[1].0).map(|id| Op::new(program, InstructionId(id)));
        let fall_through =
            if ends_function && ops.any(aborts) { FallThrough::Unreached } else { fall_through };
        let is_launch = launches.binary_search(&bounds[0]).is_ok();
        let (falls, exit) = exit(last.effects().control, taken.is_some(), fall_through);
        let has_next = program.instructions.get(bounds[1].index()).map(|next| next.place.section);
        let next = (falls && has_next == Some(last.place().section)).then_some(index + 1);
        Block {
            first: bounds[0],
            last: last.id,
            next,
            taken,
            exit,
            routine: None,
            is_entry,
            is_launch,
            is_indexed: false,
            may_skip: false,
            is_multi_group: false,
            is_expert: false,
            runs_ahead: false,
        }
    });
    blocks.collect()
}

/// Whether execution can go on past a block's last instruction, and how it leaves.
fn exit(control: Control, is_resolved: bool, fall_through: FallThrough) -> (bool, Exit) {
    match (control, fall_through) {
        (Control::End, _) => (false, Exit::Plain),
        (Control::Jump | Control::SetPc, _) => (false, if is_resolved { Exit::Plain } else { Exit::Unknown }),
        (Control::Call | Control::SwapPc, _) | (_, FallThrough::Opaque) => (true, Exit::Opaque),
        (Control::Branch(_), _) if !is_resolved => (true, Exit::Unknown),
        (_, FallThrough::Code) => (true, Exit::Plain),
        (_, FallThrough::Unreached) => (false, Exit::Plain),
        (_, FallThrough::Nothing) => (false, Exit::Off),
    }
}
