//! What `.cf_*` directives say of jumps that cannot be followed.

use gcnls_asm::{InstructionId, Mark, MarkKind, Place, Program};
use gcnls_isa::Control;

use super::split::{FallThrough, fall_through};
use super::{Block, Exit, Graph};
use crate::op::Op;

pub fn mark(program: &Program, place: Place, kind: MarkKind) -> Option<&Mark> {
    let later = program.marks[program.marks.partition_point(|mark| mark.place < place)..].iter();
    later.take_while(|mark| mark.place == place).find(|mark| mark.kind == kind)
}

/// The instruction that a mark is about.
fn subject(program: &Program, mark: &Mark) -> Option<InstructionId> {
    match mark.kind {
        MarkKind::End => {
            let before = program
                .instructions
                .partition_point(|instruction| instruction.place < mark.place)
                .checked_sub(1)?;
            (program.instructions[before].place.section == mark.place.section)
                .then(|| InstructionId::new(before))
        }
        _ => program.instruction_at(mark.place),
    }
}

pub fn entries(program: &Program) -> impl Iterator<Item = Place> {
    program.marks.iter().filter(|mark| mark.kind == MarkKind::Start).map(|mark| mark.place)
}

/// A block ends after each marked instruction, and starts at each target.
pub fn block_starts(program: &Program) -> impl Iterator<Item = InstructionId> {
    program.marks.iter().filter(|mark| mark.kind != MarkKind::Start).flat_map(move |mark| {
        let after = subject(program, mark).map(|id| InstructionId(id.0 + 1));
        mark.targets.iter().filter_map(|&target| program.instruction_at(target)).chain(after)
    })
}

/// Gives marked blocks their successors.
pub fn apply(program: &Program, graph: &mut Graph) {
    for mark in &program.marks {
        let Some(id) = subject(program, mark).map(|id| graph.block_of(id)) else { continue };
        let block = graph.blocks[id];
        let fall_through = fall_through(program, &[], Op::new(program, block.last));
        let follows = |next: &Block| Op::new(program, next.first).place().section == mark.place.section;
        let after = graph.blocks.get(id + 1).is_some_and(follows).then_some(id + 1);
        let (next, exit) = match mark.kind {
            MarkKind::Start => continue,
            MarkKind::End => {
                // A call still runs its routine, and a jump may still go anywhere.
                let is_call =
                    matches!(Op::new(program, block.last).effects().control, Control::Call | Control::SwapPc);
                let exit = if is_call || block.exit == Exit::Unknown { block.exit } else { Exit::Plain };
                graph.blocks[id] = Block { next: None, exit, ..block };
                continue;
            }
            MarkKind::Jump => (None, Exit::Plain),
            MarkKind::ConditionalJump if fall_through == FallThrough::Opaque => (after, Exit::Opaque),
            MarkKind::ConditionalJump => (after, Exit::Plain),
            MarkKind::Call => (after, Exit::Opaque),
            MarkKind::Return => (None, Exit::Unknown),
        };
        let targets = mark.targets.iter().filter_map(|&target| program.instruction_at(target));
        let targets: Vec<_> = targets.map(|target| graph.block_of(target)).collect();
        graph.blocks[id] = Block { next, taken: targets.first().copied(), exit, ..block };
        if targets.len() > 1 {
            graph.tables.insert(id, targets);
        }
    }
}
