//! The slice of a program that can affect a code address, so that the rest need not be evaluated.

use gcnls_asm::{InstructionId, Program};
use gcnls_isa::{Control, Field};

use super::find::ReferenceIndex;
use super::provenance::copies;
use crate::graph::Graph;
use crate::op::Op;
use crate::set::RegisterSet;

pub struct Slice {
    /// For each block, a summary of all its instructions but the last.
    pub bodies: Vec<BlockBody>,
    /// The registers whose values may reach the operand of a jump through copies and sums.
    pub feeders: RegisterSet,
}

#[derive(Clone, Default)]
pub struct BlockBody {
    pub reads: RegisterSet,
    pub writes: RegisterSet,
    /// Whether it has an `s_getpc_b64`, or its block has an operand with a label that is no branch's.
    pub starts_sum: bool,
}

pub fn jumps_by_register(op: Op) -> bool {
    matches!(op.effects().control, Control::SetPc | Control::SwapPc)
}

impl Slice {
    pub fn new(program: &Program, graph: &Graph, references: &ReferenceIndex) -> Slice {
        let mut bodies = vec![BlockBody::default(); graph.blocks.len()];
        let mut feeders = RegisterSet::default();
        let mut carriers = Vec::new();
        for (block, body) in graph.blocks.iter().zip(&mut bodies) {
            for op in block.ids().map(|id| Op::new(program, id)) {
                if op.scalar_sum().is_some() || copies(op) {
                    carriers.extend(op.operand(Field::Dst).map(|result| (op.id, result)));
                }
                for access in op.accesses().filter(|_| op.id != block.last) {
                    if access.writes() { &mut body.writes } else { &mut body.reads }
                        .insert(access.registers());
                }
            }
            let last = Op::new(program, block.last);
            if let Some(address) = last.operand(Field::Src0).filter(|_| jumps_by_register(last)) {
                feeders.insert(address.first.tuple(1));
            }
        }
        let is_operand = |&id: &InstructionId| Op::new(program, id).effects().control == Control::Next;
        for id in references.instructions().filter(is_operand).chain(references.get_pcs.iter().copied()) {
            bodies[graph.block_of(id)].starts_sum = true;
        }
        // Sources mostly stand before their readers, so each round goes backwards.
        carriers.reverse();
        loop {
            let before = feeders.clone();
            carriers.retain(|&(id, result)| {
                let feeds = feeders.has_any(result);
                Op::new(program, id).reads().filter(|_| feeds).for_each(|source| feeders.insert(source));
                !feeds
            });
            if feeders == before {
                return Slice { bodies, feeders };
            }
        }
    }
}
