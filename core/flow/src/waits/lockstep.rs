//! Whether the waves of a work-group meet at the same barrier instruction, in the same turn of each loop.
//!
//! Hardware only counts arrivals, so waves that have taken different branches can meet at different barriers. This
//! is a divergence analysis for waves: it finds the branches whose condition may differ between them, and asks that
//! the two sides of each rejoin before a barrier.

use std::collections::BTreeSet;

use gcnls_asm::KernelField::{UserSgprCount, WorkgroupIdX, WorkgroupIdY, WorkgroupIdZ};
use gcnls_isa::{Bank, Feature, Register, Traits, Transfer, Unit};

use crate::flow::Flow;
use crate::graph::{BlockId, Forward};
use crate::kernels::Body;
use crate::op::Op;
use crate::set::RegisterSet;

/// The state is the registers that hold the same in every wave.
struct Uniformity<'f, 'a> {
    flow: &'f Flow<'a>,
    at_launch: RegisterSet,
    has_barrier: Vec<bool>,
    /// For each block, whether a barrier can run in it or after it.
    reaches_barrier: Vec<bool>,
    /// The blocks that some waves may run and others not.
    is_divergent: Vec<bool>,
}

/// The kernel must make no call.
pub fn is_in_lockstep(flow: &Flow, body: &Body) -> bool {
    let graph = &flow.graph;
    let mut analysis = Uniformity::new(flow, body);
    loop {
        let before = analysis.is_divergent.clone();
        let states = graph.solve(&analysis);
        for &id in body.blocks.iter().filter(|&&id| graph.successors(id).nth(1).is_some()) {
            let mut uniform = states[id].clone();
            analysis.run(id, &mut uniform);
            let tested: RegisterSet = flow.op(graph.blocks[id].last).reads().collect();
            let is_uniform = !tested.is_empty() && (tested - uniform).is_empty();
            if !is_uniform && !analysis.rejoins(id) {
                return false;
            }
        }
        if analysis.is_divergent == before {
            return true;
        }
    }
}

impl<'f, 'a> Uniformity<'f, 'a> {
    fn new(flow: &'f Flow<'a>, body: &Body) -> Self {
        let graph = &flow.graph;
        let group_ids =
            [WorkgroupIdX, WorkgroupIdY, WorkgroupIdZ].into_iter().filter_map(|id| body.preloaded(id));
        // GFX12 has the work-group's numbers in ttmp6, ttmp7 and ttmp9.
        let is_architected = flow.program.target.has(Feature::ArchitectedSgprs);
        let ttmp = |number| Register::from_index(Bank::Ttmp.indexes().start + number).tuple(1);
        let group_ids = group_ids.chain([6, 7, 9].map(ttmp).into_iter().filter(|_| is_architected));
        let at_launch = RegisterSet::of(0..body.kernel.descriptor[UserSgprCount] as usize)
            | RegisterSet::from_iter(group_ids);
        let has_barrier: Vec<_> =
            graph.blocks.iter().map(|block| flow.ops(block).any(|op| op.is(Traits::BARRIER))).collect();
        let mut reaches_barrier = vec![false; graph.blocks.len()];
        let mut pending: Vec<_> = (0..graph.blocks.len()).filter(|&block| has_barrier[block]).collect();
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut reaches_barrier[block], true) {
                pending.extend(graph.predecessors(block));
            }
        }
        Uniformity {
            flow,
            at_launch,
            has_barrier,
            reaches_barrier,
            is_divergent: vec![false; graph.blocks.len()],
        }
    }

    /// Marks the blocks between a divergent branch and the place where its paths join, and tells whether they join
    /// before a barrier. A wave that has no barrier ahead meets no other again, and does not count.
    fn rejoins(&mut self, branch: BlockId) -> bool {
        let graph = &self.flow.graph;
        let loops = graph.loop_forest();
        let mut passed = BTreeSet::new();
        let mut frontier = BTreeSet::new();
        let mut block = branch;
        loop {
            let ahead =
                graph.successors(block).filter(|next| self.reaches_barrier[*next] && !passed.contains(next));
            frontier.extend(ahead.map(|next| (loops.position(next), next)));
            let Some((_, earliest)) = frontier.pop_first().filter(|_| !frontier.is_empty()) else {
                return true;
            };
            block = earliest;
            let headed = loops.innermost(block).filter(|&id| loops.all[id].header == block);
            let repeats_barrier =
                headed.is_some_and(|id| loops.blocks(id).iter().any(|&inner| self.has_barrier[inner]));
            if self.has_barrier[block] || repeats_barrier {
                return false;
            }
            passed.insert(block);
            self.is_divergent[block] = true;
        }
    }
}

/// Whether the same operands give each wave the same result. As in LLVM, a scalar load does.
fn is_deterministic(op: Op) -> bool {
    match op.effects().unit {
        Unit::Salu => !op.is(Traits::GETREG | Traits::MESSAGE | Traits::BARRIER),
        Unit::Smem => op.transfer() == Some(Transfer::Load),
        _ => false,
    }
}

impl Forward for Uniformity<'_, '_> {
    type State = RegisterSet;

    fn unknown(&self) -> RegisterSet {
        RegisterSet::default()
    }

    fn launched(&self) -> RegisterSet {
        self.at_launch.clone()
    }

    fn run(&self, block: BlockId, uniform: &mut RegisterSet) {
        for op in self.flow.ops(&self.flow.graph.blocks[block]) {
            let inputs = op.accesses().filter(|access| access.reads() || access.is_partial());
            let inputs: RegisterSet = inputs.map(|access| access.registers()).collect();
            let results: RegisterSet = op.writes().collect();
            let is_uniform =
                is_deterministic(op) && !self.is_divergent[block] && (inputs - &*uniform).is_empty();
            *uniform = match is_uniform {
                // It may write any register.
                _ if op.is(Traits::MOVREL) => RegisterSet::default(),
                true => results | &*uniform,
                false => &*uniform - results,
            };
        }
    }

    fn join(&self, uniform: &mut RegisterSet, other: &RegisterSet) -> bool {
        let joined = other & &*uniform;
        std::mem::replace(uniform, joined) != *uniform
    }
}
