//! Reaching definitions, found on demand by a search backwards from a read.

use std::sync::{Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use gcnls_asm::InstructionId;
use gcnls_isa::Register;
use smallvec::{SmallVec, smallvec};

use crate::flow::Flow;
use crate::graph::{BlockId, Exit, Graph};
use crate::op::Op;

/// Where a register's value may come from. A write to some lanes or bits counts as the whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    /// For each register, the block that was scanned last, where the scan started, and the write that it found.
    scans: HashMap<Register, (BlockId, InstructionId, Option<InstructionId>)>,
}

/// The blocks at whose ends a register is known to have one definition. A search stops there, so that many reads of
/// a register which is written once, far above them, do not each go all the way back.
pub struct SoleDefinitions {
    known: Mutex<HashMap<(BlockId, Register), Definition>>,
    /// For each block. No definition at all reaches a loop that nothing enters.
    is_entered: Vec<bool>,
}

impl SoleDefinitions {
    pub fn new(graph: &Graph) -> Self {
        let mut is_entered = vec![false; graph.blocks.len()];
        for block in (0..graph.blocks.len()).filter(|&block| outside_definition(graph, block).is_some()) {
            graph.reach(block, &mut is_entered);
        }
        SoleDefinitions { known: Mutex::default(), is_entered }
    }

    fn find(&self, flow: &Flow, reader: Op, register: Register) -> Definitions {
        /// A shorter search is not worth remembering.
        const FAR: usize = 8;
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let mut search = DefinitionSearch::default();
        let mut found =
            search.find_with(flow, reader, register, |block| known.get(&(block, register)).copied());
        found.sort_unstable();
        if let ([sole], FAR..) = (&found[..], search.seen.len()) {
            known.extend(
                search.seen.into_iter().filter(|&(block, _)| self.is_entered[block]).map(|end| (end, *sole)),
            );
        }
        found
    }
}

/// What a block starts with where it is entered from outside the code.
fn outside_definition(graph: &Graph, id: BlockId) -> Option<Definition> {
    let block = &graph.blocks[id];
    let is_open = block.is_entry || graph.predecessors(id).is_empty() && graph.callers(id).is_empty();
    if block.is_launch { Some(Definition::Launch) } else { is_open.then_some(Definition::Unknown) }
}

/// The definitions that reach the start of an instruction, in order.
pub fn definitions(flow: &Flow, reader: Op, register: Register) -> Definitions {
    let block = flow.graph.block_of(reader.id);
    // Most values come from the same block, and need no search of the graph.
    let own = Some(flow.usage().of(block)).filter(|usage| !usage.is_indexed && usage.written.has(register));
    match own.and_then(|_| last_write_among(flow, flow.graph.blocks[block].first, reader.id, register)) {
        Some(id) => smallvec![Definition::Instruction(id)],
        None => flow.sole_definitions().find(flow, reader, register),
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
        self.find_with(flow, reader, register, |_| None)
    }

    /// `at_end` gives the one definition that a block ends with, if that is known.
    fn find_with(
        &mut self,
        flow: &Flow,
        reader: Op,
        register: Register,
        at_end: impl Fn(BlockId) -> Option<Definition>,
    ) -> Definitions {
        let graph = &flow.graph;
        let usage = flow.usage();
        let mut found = Definitions::new();
        let mut add = |definition| {
            if !found.contains(&definition) {
                found.push(definition);
            }
        };
        let mut pending: SmallVec<[_; 8]> = smallvec![(graph.block_of(reader.id), reader.id)];
        while let Some((id, end)) = pending.pop() {
            let known = (end > graph.blocks[id].last).then(|| at_end(id)).flatten();
            if let Some(definition) = known.or_else(|| self.last_write(flow, id, end, register)) {
                add(definition);
                continue;
            }
            outside_definition(graph, id).into_iter().for_each(&mut add);
            let mut follow = |source: BlockId| {
                if self.seen.insert((source, register)) {
                    pending.push((source, InstructionId(graph.blocks[source].last.0 + 1)));
                }
            };
            for &source in graph.predecessors(id) {
                match graph.blocks[source].exit == Exit::Opaque
                    || usage.callees_write(graph, source, register.tuple(1))
                {
                    true => add(Definition::Unknown),
                    false => follow(source),
                }
            }
            graph.callers(id).iter().copied().for_each(follow);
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
        if !usage.may_write_any(register.tuple(1)) {
            return None;
        }
        if usage.is_indexed && !matches!(register, Register::SCC | Register::EXEC_LO | Register::EXEC_HI) {
            return Some(Definition::Unknown);
        }
        let first = flow.graph.blocks[block].first;
        let (start, earlier) = match self.scans.get(&register) {
            Some(&(scanned, from, write)) if scanned == block && write < Some(end) => (from, write),
            _ => (first, None),
        };
        let write = last_write_among(flow, start, end, register).or(earlier);
        self.scans.insert(register, (block, end.max(start), write));
        write.map(Definition::Instruction)
    }
}
