//! What `.cf_*` directives say of jumps that cannot be followed.

use gcnls_asm::{InstructionId, Mark, MarkKind, Place, Program};

use super::{Block, Exit};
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

/// Gives marked blocks their successors. A block has two at most, so more targets take a chain of forks.
pub fn apply(program: &Program, blocks: &mut Vec<Block>) {
    let own = blocks.len();
    for mark in &program.marks {
        let block_of = |id: InstructionId| blocks[..own].partition_point(|block| block.last < id);
        let targets = mark.targets.iter().filter_map(|&target| program.instruction_at(target));
        let targets: Vec<_> = targets.map(block_of).collect();
        let Some(id) = subject(program, mark).map(block_of) else { continue };
        let block = blocks[id];
        let after = (id + 1 < own
            && Op::new(program, block.last).end() == Op::new(program, blocks[id + 1].first).place())
        .then_some(id + 1);
        let alone = Block { first: block.last, is_entry: false, is_launch: false, is_shared: true, ..block };
        let (next, exit) = match mark.kind {
            MarkKind::Start => continue,
            MarkKind::End if block.exit == Exit::Unknown || block.next.is_some_and(|next| next >= own) => {
                continue;
            }
            MarkKind::End | MarkKind::Jump => (None, Exit::Plain),
            MarkKind::ConditionalJump => (after, Exit::Plain),
            MarkKind::Call => (after, Exit::Opaque),
            MarkKind::Return => (None, Exit::Unknown),
        };
        let taken = if mark.kind == MarkKind::End { block.taken } else { targets.first().copied() };
        blocks[id] = Block { next, taken, exit, ..block };
        for &target in targets.iter().skip(1) {
            let Block { next: after, taken, exit: so_far, .. } = blocks[id];
            let (one, other) = (blocks.len(), blocks.len() + 1);
            blocks.extend([
                Block { next: after, taken, exit: so_far, ..alone },
                Block { next, taken: Some(target), exit, ..alone },
            ]);
            blocks[id] = Block { next: Some(one), taken: Some(other), exit: Exit::Plain, ..block };
        }
    }
}
