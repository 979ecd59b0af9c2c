//! Which reads and writes of a register meet.

use gcnls_asm::{InstructionId, Program};
use gcnls_isa::{Access, Register};

use crate::graph::{BlockId, Graph};
use crate::op::Op;

/// For a write, the reads that it reaches; for a read, the writes that reach it; for both, both.
pub fn register_uses(program: &Program, id: InstructionId, access: Access) -> Vec<(InstructionId, Access)> {
    let graph = Graph::new(program);
    let mut search = Search { program, graph: &graph, found: Vec::new() };
    for register in access.registers().iter() {
        if access.writes() {
            search.follow(id, register, Direction::Forward);
        }
        if access.reads() {
            search.follow(id, register, Direction::Backward);
        }
    }
    search.found.sort_by_key(|&(id, access)| (id, access.first(), access.writes()));
    search.found.dedup();
    search.found
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Forward,
    Backward,
}

struct Search<'a> {
    program: &'a Program,
    graph: &'a Graph,
    found: Vec<(InstructionId, Access)>,
}

impl Search<'_> {
    /// Goes along every path from `start` until the register is wholly written.
    fn follow(&mut self, start: InstructionId, register: Register, direction: Direction) {
        let mut seen = vec![false; self.graph.blocks.len()];
        let mut pending = vec![(self.graph.block_of(start), Some(start))];
        while let Some((index, from)) = pending.pop() {
            let block = &self.graph.blocks[index];
            let mut passes = |id| self.visit(id, register, direction);
            let next: Vec<BlockId> = match direction {
                Direction::Forward if block.ids().filter(|&id| Some(id) > from).all(&mut passes) => {
                    block.successors().collect()
                }
                Direction::Backward
                    if block.ids().rev().filter(|&id| from.is_none_or(|from| id < from)).all(&mut passes) =>
                {
                    self.graph.predecessors(index).to_vec()
                }
                _ => continue,
            };
            let unseen = next.into_iter().filter(|&next| !std::mem::replace(&mut seen[next], true));
            pending.extend(unseen.map(|next| (next, None)));
        }
    }

    /// Notes what the instruction does with the register, and says whether the value outlives it.
    fn visit(&mut self, id: InstructionId, register: Register, direction: Direction) -> bool {
        let mut survives = true;
        for access in Op::new(self.program, id).accesses().filter(|at| at.registers().contains(register)) {
            if if direction == Direction::Forward { access.reads() } else { access.writes() } {
                self.found.push((id, access));
            }
            survives &= !access.writes() || access.is_partial();
        }
        survives
    }
}
