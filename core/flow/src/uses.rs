//! Reaching definitions and reached uses of one register, for the editor.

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
            graph.walk(graph.block_of(id), id, (), |later, ()| search.visit(later, register, Access::reads));
        }
        if access.reads() {
            search.follow_back(id, register);
        }
    }
    search.found.sort_by_key(|&(id, access)| (id, access.first(), access.writes()));
    search.found.dedup();
    search.found
}

struct Search<'a> {
    program: &'a Program,
    graph: &'a Graph,
    found: Vec<(InstructionId, Access)>,
}

impl Search<'_> {
    /// Goes back along every path from `start` until the register is wholly written.
    fn follow_back(&mut self, start: InstructionId, register: Register) {
        let graph = self.graph;
        let starts_in_routine = graph.blocks[graph.block_of(start)].routine.is_some();
        let mut is_seen = vec![false; graph.blocks.len()];
        // The calls that the search has reached from their return address. Only these are followed back from a
        // routine's entry.
        let mut is_resumed = vec![false; graph.blocks.len()];
        let mut is_passed = vec![false; graph.blocks.len()];
        let mut pending = vec![(graph.block_of(start), Some(start))];
        while let Some((block, from)) = pending.pop() {
            let mut earlier = graph.blocks[block].ids().rev().filter(|&id| from.is_none_or(|from| id < from));
            if !earlier.all(|id| self.visit(id, register, Access::writes)) {
                continue;
            }
            is_passed[block] = true;
            let callers = graph.callers(block).iter().copied();
            let mut next: Vec<BlockId> =
                callers.filter(|&call| starts_in_routine || is_resumed[call]).collect();
            for &predecessor in graph.predecessors(block) {
                let callees = graph.callees(predecessor);
                is_resumed[predecessor] = true;
                next.extend(
                    graph.called_routines(predecessor).flat_map(|routine| &graph.routines[routine].returns),
                );
                if callees.is_empty() || callees.iter().any(|&entry| is_passed[entry]) {
                    next.push(predecessor);
                }
            }
            next.retain(|&next| !std::mem::replace(&mut is_seen[next], true));
            pending.extend(next.into_iter().map(|next| (next, None)));
        }
    }

    /// Notes the instruction's accesses of the register that are wanted, and says whether the value outlives it.
    fn visit(&mut self, id: InstructionId, register: Register, is_wanted: fn(Access) -> bool) -> bool {
        let mut survives = true;
        for access in Op::new(self.program, id).accesses().filter(|at| at.registers().contains(register)) {
            if is_wanted(access) {
                self.found.push((id, access));
            }
            survives &= !access.writes() || access.is_partial();
        }
        survives
    }
}
