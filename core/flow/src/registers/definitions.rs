//! Reaching definitions, found on demand by a search backwards from a read.

use foldhash::{HashMap, HashSet};
use gcnls_asm::InstructionId;
use gcnls_isa::Register;
use smallvec::{SmallVec, smallvec};

use crate::flow::Flow;
use crate::graph::{BlockId, Exit};
use crate::op::Op;

/// Where a register's value may come from. A write to some lanes or bits counts as the whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    Instruction(InstructionId),
    /// Nothing has written it since the kernel's launch.
    Launch,
    /// A caller outside the program, a routine, an indexed write or code that cannot be seen.
    Unknown,
}

pub type Definitions = SmallVec<[Definition; 2]>;

/// Searches that share one of these go through each block once for each register, so together they find each
/// definition about once, and take linear time.
#[derive(Default)]
pub struct DefinitionSearch {
    seen: HashSet<(BlockId, Register)>,
    /// For each register, where the latest scan of a block started, and the write that it found.
    scans: HashMap<Register, (InstructionId, Option<InstructionId>)>,
}

/// The definitions that reach the start of an instruction.
pub fn definitions(flow: &Flow, reader: Op, register: Register) -> Definitions {
    let block = flow.graph.block_of(reader.id);
    // Most values come from the same block, and need no search of the graph.
    let own = Some(flow.usage().of(block)).filter(|usage| !usage.is_indexed && usage.written.has(register));
    match own.and_then(|_| last_write_among(flow, flow.graph.blocks[block].first, reader.id, register)) {
        Some(id) => smallvec![Definition::Instruction(id)],
        None => DefinitionSearch::default().find(flow, reader, register),
    }
}

fn last_write_among(
    flow: &Flow,
    start: InstructionId,
    end: InstructionId,
    register: Register,
) -> Option<InstructionId> {
    (start.0..end.0).rev().map(InstructionId).find(|&id| flow.op(id).writes_any(register.tuple(1)))
}

/// The one instruction that has written a register on every path to another.
pub fn only_definition<'a>(flow: &Flow<'a>, reader: Op, register: Register) -> Option<Op<'a>> {
    match definitions(flow, reader, register)[..] {
        [Definition::Instruction(id)] => Some(flow.op(id)),
        _ => None,
    }
}

impl DefinitionSearch {
    /// Leaves out what lies behind a block that an earlier search for the register went through.
    pub fn find(&mut self, flow: &Flow, reader: Op, register: Register) -> Definitions {
        let graph = &flow.graph;
        let start = graph.block_of(reader.id);
        let mut found = Definitions::new();
        let mut pending = vec![(start, reader.id)];
        while let Some((id, end)) = pending.pop() {
            if let Some(definition) = self.last_write(flow, id, end, register) {
                found.extend((!found.contains(&definition)).then_some(definition));
                continue;
            }
            let block = &graph.blocks[id];
            if block.is_launch {
                found.push(Definition::Launch);
            } else if block.is_entry || graph.predecessors(id).is_empty() && graph.callers(id).is_empty() {
                found.push(Definition::Unknown);
            }
            let is_clobbered = |&source: &BlockId| {
                graph.blocks[source].exit == Exit::Opaque
                    || flow.usage().written_by_callees(graph, source).has(register)
            };
            if graph.predecessors(id).iter().any(is_clobbered) {
                found.push(Definition::Unknown);
            }
            let sources =
                graph.predecessors(id).iter().filter(|source| !is_clobbered(source)).chain(graph.callers(id));
            let unseen = sources.filter(|&&source| self.seen.insert((source, register)));
            pending.extend(unseen.map(|&source| (source, InstructionId(graph.blocks[source].last.0 + 1))));
        }
        found
    }

    /// In a block, before the instruction `end`.
    fn last_write(
        &mut self,
        flow: &Flow,
        block: BlockId,
        end: InstructionId,
        register: Register,
    ) -> Option<Definition> {
        let usage = flow.usage().of(block);
        if !usage.may_write().has(register) {
            return None;
        }
        if usage.is_indexed && !matches!(register, Register::SCC | Register::EXEC_LO | Register::EXEC_HI) {
            return Some(Definition::Unknown);
        }
        let first = flow.graph.blocks[block].first;
        let scanned = self.scans.get(&register).copied().filter(|&(from, _)| first < from && from <= end);
        let (start, earlier) = scanned.unwrap_or((first, None));
        let write = last_write_among(flow, start, end, register).or(earlier);
        self.scans.insert(register, (end, write));
        write.map(Definition::Instruction)
    }
}
