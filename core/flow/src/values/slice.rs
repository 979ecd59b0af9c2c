//! The backward slice: the instructions that bear on what a probe asks for.
//!
//! It is a liveness analysis in which a read counts only if its instruction's result is needed in turn. EXEC and the
//! conditions of branches are needed wherever a probed instruction can still follow. It is aware of lanes, so a temporary
//! under a partial EXEC does not bring in all that its register held before.

use std::collections::BinaryHeap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use gcnls_asm::InstructionId;
use gcnls_isa::{Access, Control, Field, Register};

use super::machine::{clobbered, inputs, is_indexed};
use crate::flow::Flow;
use crate::graph::{Block, BlockId, Exit};
use crate::memo::{Memo, Movable};
use crate::op::Op;
use crate::registers::Live;
use crate::set::RegisterSet;

/// What to observe.
#[derive(Clone, Copy)]
pub struct Probe<'p> {
    /// In order.
    pub instructions: &'p [InstructionId],
    /// Which of their operands: a read before the instruction runs, and a write after it.
    pub operands: &'p dyn Fn(Op, Access) -> bool,
}

/// An instruction that is probed, or whose result something needs.
#[derive(Clone, Copy)]
pub(super) struct Step {
    /// The number of instructions before it in its block.
    position: u32,
    /// If it is probed, a bit for each of its accesses that is observed.
    pub observed: Option<u32>,
    pub needs: Needs,
    /// Whether anything needs the lanes of its results that are off.
    pub keeps_lanes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Needs {
    Nothing,
    Destination,
    /// SCC, a carry or EXEC too.
    AllResults,
}

impl Step {
    pub fn id(self, block: &Block) -> InstructionId {
        InstructionId(block.first.0 + self.position)
    }

    pub fn observed(self, op: Op) -> impl Iterator<Item = Access> {
        let bits = self.observed.unwrap_or(0);
        op.accesses()
            .zip(0..u32::BITS)
            .filter(move |&(_, bit)| bits >> bit & 1 != 0)
            .map(|(access, _)| access)
    }
}

#[derive(Clone)]
struct BlockSlice {
    live: Live,
    /// All of `live`.
    live_in: RegisterSet,
    steps: Arc<[Step]>,
    fingerprint: u64,
}

impl BlockSlice {
    fn new(live: Live, steps: Arc<[Step]>) -> BlockSlice {
        BlockSlice { live_in: live.all(), live, steps, fingerprint: 0 }
    }
}

impl Movable for BlockSlice {}

/// It covers every kernel and function of the program.
pub struct Slice<'p> {
    probed: &'p [InstructionId],
    /// `None` for a block after which no probed instruction runs.
    blocks: Vec<Option<BlockSlice>>,
}

impl<'p> Slice<'p> {
    pub fn new(flow: &Flow, probe: Probe<'p>) -> Slice<'p> {
        Slice::with_memo(flow, probe, Memo::default())
    }

    /// One that is kept from edit to edit under a name. What the probe takes must follow from each instruction alone.
    pub fn memoised(flow: &Flow, probe: Probe<'p>, name: &'static str) -> Slice<'p> {
        Slice::with_memo(flow, probe, flow.memo(name))
    }

    fn with_memo(flow: &Flow, probe: Probe<'p>, mut memo: Memo<BlockSlice>) -> Slice<'p> {
        let graph = &flow.graph;
        let loops = graph.loop_forest();
        let mut slice = Slice { probed: probe.instructions, blocks: vec![None; graph.blocks.len()] };
        let mut is_pending = vec![false; graph.blocks.len()];
        let mut live_outs = vec![None; graph.blocks.len()];
        let mut pending = BinaryHeap::new();
        let mut next: Vec<_> =
            (0..graph.blocks.len()).filter(|&block| !slice.probed_in(flow, block).is_empty()).collect();
        loop {
            let added = next.drain(..).filter(|&block| !std::mem::replace(&mut is_pending[block], true));
            pending.extend(added.map(|block| (loops.position(block), block)));
            let Some((_, block)) = pending.pop() else { return slice };
            is_pending[block] = false;
            let live_out = slice.live_out(flow, block);
            if live_outs[block].as_ref() == Some(&live_out) {
                continue;
            }
            let lanes = &flow.usage().lanes[graph.blocks[block].indexes()];
            let hasher = memo.hasher();
            let scanned = memo.of_block(block, (&live_out, lanes), || {
                let mut scanned = slice.scan(flow, probe, block, live_out.clone());
                scanned.fingerprint = hasher.map_or(0, |hasher| fingerprint(flow, block, &scanned, hasher));
                scanned
            });
            live_outs[block] = Some(live_out);
            let has_changed = slice.blocks[block].as_ref().is_none_or(|before| before.live != scanned.live);
            slice.blocks[block] = Some(scanned);
            if has_changed {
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

    pub(super) fn live_in(&self, block: BlockId) -> &RegisterSet {
        self.blocks[block].as_ref().map_or(RegisterSet::empty(), |sliced| &sliced.live_in)
    }

    pub(super) fn steps(&self, block: BlockId) -> &[Step] {
        self.blocks[block].as_ref().map_or(&[], |sliced| &sliced.steps)
    }

    /// Covers all that a run reads of a block's instructions, if the slice is [`memoised`](Self::memoised).
    pub(super) fn fingerprint(&self, block: BlockId) -> Option<u64> {
        self.blocks[block].as_ref().map(|sliced| sliced.fingerprint)
    }

    pub fn probed_in(&self, flow: &Flow, block: BlockId) -> &'p [InstructionId] {
        let block = &flow.graph.blocks[block];
        let later = &self.probed[self.probed.partition_point(|&id| id < block.first)..];
        &later[..later.partition_point(|&id| id <= block.last)]
    }

    /// What is live after a block, with what its branch tests.
    fn live_out(&self, flow: &Flow, id: BlockId) -> Live {
        let graph = &flow.graph;
        let block = &graph.blocks[id];
        let returns_from = block.routine.filter(|_| block.exit.may_return());
        let callers = returns_from.iter().flat_map(|&routine| &graph.routines[routine].callers);
        let return_addresses = callers.filter_map(|&call| graph.blocks[call].next);
        let following = graph.successors(id).chain(graph.callees(id).iter().copied()).chain(return_addresses);
        let sliced = following.filter_map(|next| self.blocks[next].as_ref());
        let mut live = sliced.fold(Live::default(), |live, next| live.join(&next.live));
        if block.exit == Exit::Opaque {
            live = Live::default();
        }
        let last = flow.op(block.last);
        if matches!(last.effects().control, Control::Branch(_)) {
            last.reads().for_each(|tested| live.any_lane.insert(tested));
        }
        live.any_lane.insert(flow.program.target.lane_mask(Register::EXEC_LO));
        live
    }

    /// The steps that an earlier scan of a block found, or else its probed instructions, the last first.
    fn known_steps(&self, flow: &Flow, probe: Probe, id: BlockId) -> Vec<Step> {
        if let Some(earlier) = &self.blocks[id] {
            return earlier.steps.iter().rev().copied().collect();
        }
        let probed = |op: Op| {
            let bits = op.accesses().zip(0..u32::BITS);
            let observed =
                bits.fold(0, |all, (access, bit)| all | u32::from((probe.operands)(op, access)) << bit);
            let position = op.id.0 - flow.graph.blocks[id].first.0;
            Step { position, observed: Some(observed), needs: Needs::Nothing, keeps_lanes: false }
        };
        self.probed_in(flow, id).iter().rev().map(|&id| probed(flow.op(id))).collect()
    }

    fn scan(&self, flow: &Flow, probe: Probe, id: BlockId, mut live: Live) -> BlockSlice {
        let block = &flow.graph.blocks[id];
        let usage = flow.usage();
        let exec = flow.program.target.lane_mask(Register::EXEC_LO);
        let mut known = self.known_steps(flow, probe, id).into_iter().peekable();
        if known.peek().is_none() && (usage.of(id).may_write() & live.all()).is_empty() {
            return BlockSlice::new(live, Arc::default());
        }
        let has_indexing = usage.of(id).is_indexed;
        let mut steps = Vec::new();
        for op in flow.ops(block).rev() {
            let position = op.id.0 - block.first.0;
            let observed = known.next_if(|step| step.position == position).and_then(|step| step.observed);
            let needs = match has_indexing && is_indexed(block, op) {
                true if !(clobbered(op) & live.all()).is_empty() => Needs::AllResults,
                _ => needs(op, &live, observed.unwrap_or(0)),
            };
            if needs == Needs::Nothing && observed.is_none() {
                continue;
            }
            let keeps_lanes =
                op.writes().any(|written| written.first.is_vector() && live.any_lane.has_any(written));
            let step = Step { position, observed, needs, keeps_lanes };
            steps.push(step);
            if needs != Needs::Nothing {
                live.pass_writes(op, usage.lanes[op.id.index()]);
                live.any_lane.insert(exec);
            }
            let read = if op.uses_only_active_lanes() { &mut live.active_lanes } else { &mut live.any_lane };
            if needs != Needs::Nothing {
                inputs(op).for_each(|input| read.insert(input));
            }
            step.observed(op)
                .filter(|access| access.reads())
                .for_each(|access| read.insert(access.registers()));
        }
        BlockSlice::new(live, steps.into_iter().rev().collect())
    }
}

/// Which results of an instruction are live after it, or observed.
#[inline]
fn needs(op: Op, live: &Live, mut observed: u32) -> Needs {
    let mut needs = Needs::Nothing;
    for access in op.accesses() {
        if access.writes() && (observed & 1 != 0 || live.has_any(access.registers())) {
            if access.field() != Field::Dst {
                return Needs::AllResults;
            }
            needs = Needs::Destination;
        }
        observed >>= 1;
    }
    needs
}

/// It leaves out the instructions between the steps, and the offset of an access that is only observed.
fn fingerprint(flow: &Flow, id: BlockId, sliced: &BlockSlice, mut hasher: impl Hasher) -> u64 {
    let program = flow.program;
    let block = &flow.graph.blocks[id];
    let lanes = &flow.usage().lanes;
    (&sliced.live_in, flow.op(block.last).form().number(), lanes[block.last.index()]).hash(&mut hasher);
    for step in sliced.steps.iter() {
        let op = flow.op(step.id(block));
        (op.form().number(), step.observed, step.needs, step.keeps_lanes, lanes[op.id.index()])
            .hash(&mut hasher);
        op.accesses().for_each(|access| hasher.write_u32(access.number()));
        if step.needs != Needs::Nothing {
            program.bytes(&program.instructions[op.id]).hash(&mut hasher);
        }
    }
    hasher.finish()
}
