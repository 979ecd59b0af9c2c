//! The paths through one turn of a loop, or through a function, as a graph with no cycle.
//!
//! The edges that repeat an inner loop are left out, and each call has its own copy of the routine.

use std::ops::Range;

use foldhash::HashMap;
use gcnls_asm::InstructionId;
use gcnls_isa::{Condition, Control, Register, Unit, Wave};

use super::cost::Costs;
use crate::flow::Flow;
use crate::graph::{BlockId, Exit, LoopId, RoutineId};
use crate::op::Op;

/// Routines that are called through more than this many others are not counted.
const DEEPEST_CALL: usize = 16;

/// An index into [`Region::nodes`].
pub(super) type NodeId = usize;

#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub from: NodeId,
    /// Whether the next instruction lies somewhere else.
    pub is_jump: bool,
    /// Whether it is taken only if EXEC is not zero.
    has_lanes: bool,
}

impl Edge {
    fn plain(from: NodeId, is_jump: bool) -> Edge {
        Edge { from, is_jump, has_lanes: false }
    }
}

/// Whether vector instructions are sure to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lanes {
    On,
    MayBeOff,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    instructions: Range<u32>,
    /// From earlier nodes. A node with none is a start.
    pub edges: Vec<Edge>,
    pub is_in_routine: bool,
    /// VSKIP may be on.
    may_skip: bool,
    /// The first instruction at which EXEC may be zero, on a GPU that then skips instructions.
    masked_from: Option<InstructionId>,
}

impl Node {
    pub fn ids(&self) -> impl ExactSizeIterator<Item = InstructionId> + use<> {
        self.instructions.clone().map(InstructionId)
    }

    /// Whether hardware may pass over one of its instructions at no cost.
    pub fn may_skip(&self, op: Op) -> bool {
        let is_masked = self.masked_from.is_some_and(|first| first <= op.id) && op.effects().obeys_exec();
        let writes_sgpr = || op.effects().unit == Unit::Valu && op.writes().any(|to| !to.first.is_vector());
        self.may_skip && op.is_skippable() || is_masked && !writes_sgpr()
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Region {
    pub nodes: Vec<Node>,
    /// The edges that end a turn.
    pub ends: Vec<Edge>,
    pub has_unseen_code: bool,
}

impl Region {
    /// Routines are copied in until they hold `budget` instructions.
    pub fn of_loop(flow: &Flow, id: LoopId, budget: usize) -> Region {
        let forest = flow.graph.loop_forest();
        let mut builder = Builder { flow, region: Region::default(), callers: Vec::new(), budget };
        let ends = builder.add(forest.blocks(id), HashMap::default(), Some(forest.all[id].header));
        let mut region = Region { ends, ..builder.region };
        region.find_masked_code(flow);
        region
    }

    pub fn of_function(flow: &Flow, blocks: &[BlockId], budget: usize) -> Region {
        let mut builder = Builder { flow, region: Region::default(), callers: Vec::new(), budget };
        builder.add(&in_order(flow, blocks), HashMap::default(), None);
        builder.region
    }

    /// One path, with no jump.
    pub fn of_instructions(ids: &[InstructionId]) -> Region {
        let runs = ids.chunk_by(|one, next| one.0 + 1 == next.0);
        let nodes =
            runs.map(|run| Node { instructions: run[0].0..run[0].0 + run.len() as u32, ..Node::default() });
        Region::chain(nodes.map(|node| (node, false)))
    }

    /// From each node, with whether a jump leaves it.
    fn chain(path: impl Iterator<Item = (Node, bool)>) -> Region {
        let mut region = Region::default();
        for (id, (node, is_jump)) in path.enumerate() {
            let edges = std::mem::replace(&mut region.ends, vec![Edge::plain(id, is_jump)]);
            region.nodes.push(Node { edges, ..node });
        }
        region
    }

    pub fn ids(&self) -> impl Iterator<Item = InstructionId> {
        self.nodes.iter().flat_map(Node::ids)
    }

    /// In instructions.
    pub fn len(&self) -> usize {
        self.nodes.iter().map(|node| node.ids().len()).sum()
    }

    pub fn is_one_path(&self) -> bool {
        self.ends.len() == 1 && self.nodes.iter().all(|node| node.edges.len() <= 1)
    }

    pub fn may_skip(&self) -> bool {
        self.nodes.iter().any(|node| node.may_skip || node.masked_from.is_some())
    }

    /// The path whose instructions take the most cycles by themselves; with no costs, that with the most instructions.
    pub fn longest_path(&self, costs: &Costs) -> Region {
        let weight = |id| {
            let cost = costs.timing.as_ref().map(|timing| costs.of(timing, id));
            cost.map_or(1, |cost| u64::from(cost.issue.max(cost.busy)))
        };
        let mut lengths = Vec::<u64>::new();
        let longest =
            |edges: &[Edge], lengths: &[u64]| edges.iter().copied().max_by_key(|edge| lengths[edge.from]);
        for node in &self.nodes {
            let before = longest(&node.edges, &lengths).map_or(0, |edge| lengths[edge.from]);
            lengths.push(before + node.ids().map(weight).sum::<u64>());
        }
        let last = longest(&self.ends, &lengths);
        let backwards: Vec<_> =
            std::iter::successors(last, |edge| longest(&self.nodes[edge.from].edges, &lengths)).collect();
        Region::chain(backwards.iter().rev().map(|edge| (self.nodes[edge.from].clone(), edge.is_jump)))
    }

    /// EXEC may be zero from a write of it to a branch that shows otherwise. A turn is taken to start with lanes on.
    fn find_masked_code(&mut self, flow: &Flow) {
        let target = &flow.program.target;
        if !target.processor.timing().is_some_and(|timing| timing.skips_without_lanes) {
            return;
        }
        let writes_exec = |id: &InstructionId| flow.op(*id).writes_any(Register::EXEC_LO.tuple(2));
        // Each half of a wave64 is skipped by itself, and no branch shows that both have lanes.
        let is_always_masked = target.wave == Wave::W64 && self.ids().any(|id| writes_exec(&id));
        for id in 0..self.nodes.len() {
            let node = &self.nodes[id];
            let is_masked = |edge: &Edge| !edge.has_lanes && self.nodes[edge.from].masked_from.is_some();
            self.nodes[id].masked_from = match is_always_masked || node.edges.iter().any(is_masked) {
                true => node.ids().next(),
                false => node.ids().find(writes_exec),
            };
        }
    }
}

/// An order in which only the edges that repeat a loop lead back.
fn in_order(flow: &Flow, blocks: &[BlockId]) -> Vec<BlockId> {
    let mut blocks = blocks.to_vec();
    blocks.sort_unstable_by_key(|&block| flow.graph.loop_forest().position(block));
    blocks
}

/// The edges that lead to each block that has no node yet.
type OpenEdges = HashMap<BlockId, Vec<Edge>>;

struct Builder<'a, 'p> {
    flow: &'a Flow<'p>,
    region: Region,
    /// The routines that are being copied in.
    callers: Vec<RoutineId>,
    budget: usize,
}

impl Builder<'_, '_> {
    /// Adds the blocks of a loop, a function or a routine. Gives the edges to `header`, or with none, those that return.
    fn add(&mut self, blocks: &[BlockId], mut open: OpenEdges, header: Option<BlockId>) -> Vec<Edge> {
        let graph = &self.flow.graph;
        let is_in_routine = !self.callers.is_empty();
        let mut ends = Vec::new();
        for &id in blocks {
            let block = &graph.blocks[id];
            let edges = open.remove(&id).unwrap_or_default();
            let is_start = !is_in_routine && header.is_none_or(|header| header == id);
            if edges.is_empty() && !is_start {
                continue;
            }
            let node = self.region.nodes.len();
            let instructions = block.first.0..block.last.0 + 1;
            let may_skip = block.may_skip;
            self.region.nodes.push(Node { instructions, edges, is_in_routine, may_skip, masked_from: None });
            self.region.has_unseen_code |= block.exit == Exit::Opaque;
            if header.is_none() && block.exit.may_return() {
                ends.push(Edge::plain(node, true));
            }
            for (to, edge) in self.edges_from(id, node) {
                match Some(to) == header {
                    true => ends.push(edge),
                    false => self.connect(&mut open, Some(id), to, edge),
                }
            }
        }
        ends
    }

    fn edges_from(&mut self, id: BlockId, node: NodeId) -> Vec<(BlockId, Edge)> {
        let graph = &self.flow.graph;
        let block = &graph.blocks[id];
        if block.exit == Exit::Call {
            let returns = graph.callees(id).iter().flat_map(|&entry| self.add_routine(entry, node));
            return returns.filter_map(|edge| Some((block.next?, edge))).collect();
        }
        let with_lanes = match self.flow.op(block.last).effects().control {
            _ if block.next == block.taken => None,
            Control::Branch(Condition::ExecZero) => block.next,
            Control::Branch(Condition::ExecNonZero) => block.taken,
            _ => None,
        };
        let edge = |to| Edge { from: node, is_jump: to != id + 1, has_lanes: Some(to) == with_lanes };
        graph.successors(id).map(|to| (to, edge(to))).collect()
    }

    fn connect(&self, open: &mut OpenEdges, from: Option<BlockId>, to: BlockId, edge: Edge) {
        let forest = self.flow.graph.loop_forest();
        if from.is_some_and(|from| forest.position(to) <= forest.position(from)) {
            return;
        }
        open.entry(to).or_default().push(edge);
        // A path that enters a loop in its middle can go on to the header, by an edge that is left out.
        let entered =
            forest.around(to).take_while(|&inner| from.is_none_or(|from| !forest.contains(inner, from)));
        for header in entered.map(|inner| forest.all[inner].header).filter(|&header| header != to) {
            open.entry(header).or_default().push(Edge::plain(edge.from, false));
        }
    }

    /// Gives the edges to the return address. Those of a routine that is not counted come from the call itself.
    fn add_routine(&mut self, entry: BlockId, call: NodeId) -> Vec<Edge> {
        let graph = &self.flow.graph;
        let routine = graph.routine_at(entry);
        let blocks = graph.blocks_of(routine);
        let is_followed =
            self.budget > 0 && self.callers.len() < DEEPEST_CALL && !self.callers.contains(&routine);
        if !is_followed {
            self.region.has_unseen_code = true;
            return vec![Edge::plain(call, true)];
        }
        self.budget =
            self.budget.saturating_sub(blocks.iter().map(|&block| graph.blocks[block].ids().len()).sum());
        let mut open = OpenEdges::default();
        self.connect(&mut open, None, entry, Edge::plain(call, true));
        self.callers.push(routine);
        let returns = self.add(&in_order(self.flow, blocks), open, None);
        self.callers.pop();
        returns
    }
}
