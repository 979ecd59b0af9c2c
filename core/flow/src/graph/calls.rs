//! Gives each call its own copy of the routine.

use foldhash::{HashMap, HashMapExt};
use gcnls_asm::{MarkKind, Program};
use gcnls_isa::{Control, Field};

use super::{Block, BlockId, Exit, mark};
use crate::op::Op;

/// Copies may hold this many instructions beyond twice the program's own. Further calls stay opaque.
const SPARE_INSTRUCTIONS: usize = 20_000;
const DEEPEST_CALL: u8 = 4;

pub fn copy_routines(program: &Program, blocks: &mut Vec<Block>) {
    let is_call = |block: &Block| {
        block.exit == Exit::Opaque
            && matches!(Op::new(program, block.last).effects().control, Control::Call | Control::SwapPc)
    };
    let mut calls: Vec<_> =
        (0..blocks.len()).filter(|&block| is_call(&blocks[block])).map(|call| (call, 0)).collect();
    if calls.is_empty() {
        return;
    }
    let (own, mut budget) = (blocks.clone(), 2 * program.instructions.len() + SPARE_INSTRUCTIONS);
    let mut done = 0;
    while let Some(&(call, depth)) = calls.get(done) {
        done += 1;
        let Some(entry) = blocks[call].taken.take().filter(|_| depth < DEEPEST_CALL) else { continue };
        let Some(routine) = routine(&own, entry, is_call, &mut budget) else { continue };
        let link = Op::new(program, blocks[call].last).operand_name(Field::Dst);
        let (base, resume) = (blocks.len(), blocks[call].next);
        let copy_of = |block: BlockId| base + routine.positions[&block];
        let (known_calls, mut is_seen_whole) = (calls.len(), true);
        for &original in &routine.members {
            blocks[original].is_shared = true;
            let mut copy = Block { is_entry: false, is_launch: false, is_shared: true, ..own[original] };
            copy.next = copy.next.map(copy_of);
            let last = Op::new(program, copy.last);
            if is_call(&copy) {
                calls.push((blocks.len(), depth + 1));
            } else if copy.exit != Exit::Unknown {
                copy.taken = copy.taken.map(copy_of);
            } else if last.effects().control == Control::SetPc && last.operand_name(Field::Src0) == link
                || mark(program, last.place(), MarkKind::Return).is_some()
            {
                (copy.exit, copy.taken) = (Exit::Plain, resume);
            } else {
                is_seen_whole = false;
            }
            blocks.push(copy);
        }
        if is_seen_whole {
            blocks[call] = Block { next: None, taken: Some(base), exit: Exit::Plain, ..blocks[call] };
        } else {
            blocks.truncate(base);
            calls.truncate(known_calls);
        }
    }
}

/// The blocks of a routine, its entry first, without those of the routines that it calls.
struct Routine {
    members: Vec<BlockId>,
    positions: HashMap<BlockId, usize>,
}

fn routine(
    blocks: &[Block],
    entry: BlockId,
    is_call: impl Fn(&Block) -> bool,
    budget: &mut usize,
) -> Option<Routine> {
    let (mut routine, mut stack) = (Routine { members: Vec::new(), positions: HashMap::new() }, vec![entry]);
    while let Some(member) = stack.pop() {
        if routine.positions.contains_key(&member) {
            continue;
        }
        let block = &blocks[member];
        *budget = budget.checked_sub(block.last.index() - block.first.index() + 1)?;
        routine.positions.insert(member, routine.members.len());
        routine.members.push(member);
        stack.extend(block.next.into_iter().chain(block.taken.filter(|_| !is_call(block))));
    }
    Some(routine)
}
