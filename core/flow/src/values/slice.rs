//! The backward slice: the instructions that bear on what a probe asks for.
//!
//! It is a liveness analysis in which a read counts only if its instruction's result is needed in turn. EXEC and the
//! conditions of branches are needed wherever a probed instruction can still follow.

use std::collections::BinaryHeap;
use std::ops::Range;

use gcnls_asm::InstructionId;
use gcnls_isa::{Access, Control, Register};

use super::machine::{clobbered, inputs, is_indexed};
use crate::flow::Flow;
use crate::graph::{BlockId, Exit};
use crate::op::Op;
use crate::registers::Lanes;
use crate::set::RegisterSet;

/// What to observe.
#[derive(Clone, Copy)]
pub struct Probe<'p> {
    /// In order.
    pub instructions: &'p [InstructionId],
    /// Which of their operands: a read before the instruction runs, and a write after it.
    pub operands: &'p dyn Fn(Op, Access) -> bool,
}

#[derive(Clone, Copy)]
pub(super) struct Step {
    pub id: InstructionId,
    pub is_probed: bool,
    /// Something needs its result.
    pub is_needed: bool,
}

#[derive(Clone, Default)]
struct BlockSlice {
    live_in: RegisterSet,
    steps: Range<usize>,
}

/// It covers every kernel and function of the program.
pub struct Slice<'p> {
    pub(super) probe: Probe<'p>,
    /// `None` for a block after which no probed instruction runs.
    blocks: Vec<Option<BlockSlice>>,
    steps: Vec<Step>,
}

impl<'p> Slice<'p> {
    pub fn new(flow: &Flow, probe: Probe<'p>) -> Slice<'p> {
        let graph = &flow.graph;
        let loops = graph.loop_forest();
        let mut slice = Slice { probe, blocks: vec![None; graph.blocks.len()], steps: Vec::new() };
        let mut is_pending = vec![false; graph.blocks.len()];
        let mut pending = BinaryHeap::new();
        let mut next: Vec<_> =
            (0..graph.blocks.len()).filter(|&block| !slice.probed_in(flow, block).is_empty()).collect();
        loop {
            let added = next.drain(..).filter(|&block| !std::mem::replace(&mut is_pending[block], true));
            pending.extend(added.map(|block| (loops.position(block), block)));
            let Some((_, block)) = pending.pop() else { return slice };
            is_pending[block] = false;
            let scanned = slice.scan(flow, block);
            let live_in = scanned.live_in;
            if slice.blocks[block].replace(scanned).is_none_or(|before| before.live_in != live_in) {
                next.extend(graph.callers(block));
                for &source in graph.predecessors(block) {
                    next.push(source);
                    next.extend(
                        graph.called_routines(source).flat_map(|routine| &graph.routines[routine].returns),
                    );
                }
            }
        }
    }

    /// Whether a probed instruction can run in this block or after it.
    pub fn reaches_probe(&self, block: BlockId) -> bool {
        self.blocks[block].is_some()
    }

    pub(super) fn live_in(&self, block: BlockId) -> RegisterSet {
        self.blocks[block].as_ref().map_or_else(RegisterSet::default, |sliced| sliced.live_in)
    }

    pub(super) fn steps(&self, block: BlockId) -> &[Step] {
        self.blocks[block].as_ref().map_or(&[], |sliced| &self.steps[sliced.steps.clone()])
    }

    pub fn probed_in(&self, flow: &Flow, block: BlockId) -> &'p [InstructionId] {
        let block = &flow.graph.blocks[block];
        let later =
            &self.probe.instructions[self.probe.instructions.partition_point(|&id| id < block.first)..];
        &later[..later.partition_point(|&id| id <= block.last)]
    }

    /// What is live after a block, with what its branch tests.
    fn live_out(&self, flow: &Flow, id: BlockId) -> RegisterSet {
        let graph = &flow.graph;
        let block = &graph.blocks[id];
        let returns_from = block.routine.filter(|_| block.exit.may_return());
        let callers = returns_from.iter().flat_map(|&routine| &graph.routines[routine].callers);
        let return_addresses = callers.filter_map(|&call| graph.blocks[call].next);
        let following = graph.successors(id).chain(graph.callees(id).iter().copied()).chain(return_addresses);
        let mut live = following.fold(RegisterSet::default(), |live, next| live | self.live_in(next));
        if block.exit == Exit::Opaque {
            live = RegisterSet::default();
        }
        let last = flow.op(block.last);
        if matches!(last.effects().control, Control::Branch(_)) {
            last.reads().for_each(|tested| live.insert(tested));
        }
        live.insert(flow.program.target.lane_mask(Register::EXEC_LO));
        live
    }

    fn scan(&mut self, flow: &Flow, id: BlockId) -> BlockSlice {
        let (block, usage) = (&flow.graph.blocks[id], flow.usage());
        let exec = flow.program.target.lane_mask(Register::EXEC_LO);
        let mut live = self.live_out(flow, id);
        let mut probed = self.probed_in(flow, id).iter().rev().peekable();
        let start = self.steps.len();
        if probed.peek().is_none() && (usage.of(id).may_write() & live).is_empty() {
            return BlockSlice { live_in: live, steps: start..start };
        }
        for op in flow.ops(block).rev() {
            let is_probed = probed.next_if_eq(&&op.id).is_some();
            let observed = || op.accesses().filter(|&access| is_probed && (self.probe.operands)(op, access));
            let is_needed = match is_indexed(block, op) {
                true => !(clobbered(op) & live).is_empty(),
                false => op.writes().any(|written| live.has_any(written)),
            } || is_probed && observed().any(Access::writes);
            if !is_needed && !is_probed {
                continue;
            }
            self.steps.push(Step { id: op.id, is_probed, is_needed });
            if is_needed {
                let lanes = usage.lanes[op.id.index()];
                let is_whole = |access: &Access| {
                    let covers_lanes = lanes & (Lanes::FULL | Lanes::SKIPPABLE) == Lanes::FULL;
                    access.writes() && !access.is_partial() && (covers_lanes || !access.first().is_vector())
                };
                op.accesses().filter(is_whole).for_each(|access| live.remove(access.registers()));
                inputs(op).for_each(|input| live.insert(input));
                live.insert(exec);
            }
            observed().filter(|access| access.reads()).for_each(|access| live.insert(access.registers()));
        }
        self.steps[start..].reverse();
        BlockSlice { live_in: live, steps: start..self.steps.len() }
    }
}
