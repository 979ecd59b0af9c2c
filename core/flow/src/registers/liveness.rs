//! Lane-aware liveness.
//!
//! A vector write under a partial EXEC keeps the other lanes, so it ends the old value only for reads that
//! follow before EXEC can gain lanes, and that stay in their own lane.

use gcnls_asm::InstructionId;
use gcnls_isa::{Control, Register, Traits, Unit};

use super::{Lanes, Summary, ends_value, indexable};
use crate::flow::Flow;
use crate::graph::{BlockId, Exit};
use crate::op::Op;
use crate::set::RegisterSet;

#[derive(Clone, Copy, Default, PartialEq, Hash)]
pub struct Live {
    /// Read later, but only in lanes that are active here.
    pub active_lanes: RegisterSet,
    pub any_lane: RegisterSet,
}

impl Live {
    pub fn all(&self) -> RegisterSet {
        self.active_lanes | self.any_lane
    }

    fn join(self, other: &Live) -> Live {
        Live {
            active_lanes: self.active_lanes | other.active_lanes,
            any_lane: self.any_lane | other.any_lane,
        }
    }

    fn widen(&mut self) {
        *self = Live { active_lanes: RegisterSet::default(), any_lane: self.all() };
    }

    /// Turns what is live after an instruction into what is live before it.
    #[inline]
    pub fn step_back(&mut self, op: Op, lanes: Lanes) {
        if lanes.contains(Lanes::WIDENS) {
            self.widen();
        }
        for access in op.accesses().filter(|access| access.writes() && !access.is_partial()) {
            self.active_lanes.remove(access.registers());
            if ends_value(op, access, lanes) {
                self.any_lane.remove(access.registers());
            }
        }
        let live = if op.effects().crosses_lanes() { &mut self.any_lane } else { &mut self.active_lanes };
        op.reads().for_each(|read| live.insert(read));
    }

    fn before(mut self, summary: &Summary) -> Live {
        if summary.is_indexed {
            return Live { any_lane: self.any_lane | summary.exposed.all() | indexable(), ..self };
        }
        self = Live {
            active_lanes: self.active_lanes - summary.covered,
            any_lane: self.any_lane - summary.ended,
        };
        if summary.widens {
            self.widen();
        }
        self.join(&summary.exposed)
    }
}

pub struct Liveness {
    starts: Vec<Live>,
    /// What code that cannot be seen is taken to read.
    unseen: RegisterSet,
}

impl Liveness {
    pub fn new(flow: &Flow, unseen: RegisterSet) -> Liveness {
        let (graph, usage) = (&flow.graph, flow.usage());
        let mut liveness = Liveness { starts: vec![Live::default(); graph.blocks.len()], unseen };
        let (mut stack, mut is_stacked) = (graph.order.clone(), vec![true; graph.blocks.len()]);
        while let Some(block) = stack.pop() {
            is_stacked[block] = false;
            let live = liveness.at_end(flow, block).before(usage.of(block));
            if std::mem::replace(&mut liveness.starts[block], live) != live {
                let predecessors = graph.predecessors(block).iter().copied();
                stack.extend(
                    predecessors.filter(|&earlier| !std::mem::replace(&mut is_stacked[earlier], true)),
                );
            }
        }
        liveness
    }

    pub fn at_end(&self, flow: &Flow, block: BlockId) -> Live {
        let block = &flow.graph.blocks[block];
        let any_lane = if block.exit == Exit::Plain { RegisterSet::default() } else { self.unseen };
        let own = Live { any_lane, ..Live::default() };
        block.successors().fold(own, |live, successor| live.join(&self.starts[successor]))
    }
}

pub fn dead_writes(flow: &Flow) -> Vec<InstructionId> {
    let (liveness, usage) = (Liveness::new(flow, RegisterSet::ALL), flow.usage());
    let (mut memo, mut dead) = (flow.memo("dead writes"), Vec::new());
    for (id, block) in flow.graph.own_blocks().iter().enumerate() {
        if block.is_shared || usage.of(id).is_indexed {
            continue;
        }
        let (mut live, lanes) = (liveness.at_end(flow, id), &usage.lanes[block.indexes()]);
        memo.extend(&mut dead, id, (live, lanes), |dead| {
            for (op, &lanes) in flow.ops(block).rev().zip(lanes.iter().rev()) {
                let is_read = |written| live.active_lanes.has_any(written) || live.any_lane.has_any(written);
                if !op.writes().any(is_read) && only_computes(op) {
                    dead.push(op.id);
                }
                live.step_back(op, lanes);
            }
        });
    }
    dead.sort_unstable();
    dead
}

/// Whether an instruction does nothing but write registers that only an operand can read.
fn only_computes(op: Op) -> bool {
    let effects = op.effects();
    let is_plain = |first: Register| first.is_vector() || first <= Register::VCC_HI || first == Register::SCC;
    matches!(effects.unit, Unit::Valu | Unit::Salu)
        && effects.control == Control::Next
        && !effects.is(Traits::MESSAGE | Traits::BARRIER)
        && op.writes().next().is_some()
        && op.writes().all(|written| is_plain(written.first))
}
