//! Lane-aware liveness.
//!
//! A vector write under a partial EXEC keeps the other lanes, so it ends the old value only for reads that
//! follow before EXEC can gain lanes, and that stay in their own lane.

use gcnls_asm::InstructionId;
use gcnls_isa::{Access, Control, Register, Registers, Traits, Unit};

use super::{BlockUsage, Lanes, ends_value, indexable};
use crate::flow::Flow;
use crate::graph::{BlockId, Exit, RoutineId};
use crate::op::Op;
use crate::set::RegisterSet;

#[derive(Clone, Default, PartialEq, Hash)]
pub struct Live {
    /// Read later, but only in lanes that are active here.
    pub active_lanes: RegisterSet,
    pub any_lane: RegisterSet,
}

impl Live {
    pub fn all(&self) -> RegisterSet {
        &self.active_lanes | &self.any_lane
    }

    pub fn join(self, other: &Live) -> Live {
        Live {
            active_lanes: self.active_lanes | &other.active_lanes,
            any_lane: self.any_lane | &other.any_lane,
        }
    }

    fn within(self, registers: &RegisterSet) -> Live {
        Live { active_lanes: self.active_lanes & registers, any_lane: self.any_lane & registers }
    }

    fn widen(&mut self) {
        self.any_lane |= std::mem::take(&mut self.active_lanes);
    }

    #[inline]
    pub fn has_any(&self, registers: Registers) -> bool {
        self.active_lanes.has_any(registers) || self.any_lane.has_any(registers)
    }

    /// Whether an instruction has any effect, given that this is what is live after it.
    #[inline]
    pub(super) fn needs(&self, op: Op) -> bool {
        op.writes().any(|written| self.has_any(written)) || !only_computes(op)
    }

    /// Whether lanes or bits of what a register held before a write are read after it, given that this is what is live there.
    pub fn sees_past(&self, op: Op, write: Access, register: Register, lanes: Lanes) -> bool {
        match write.is_partial() || lanes.contains(Lanes::SKIPPABLE) {
            true => self.active_lanes.has(register) || self.any_lane.has(register),
            false => self.any_lane.has(register) && !ends_value(op, write, lanes),
        }
    }

    /// Turns what is live after an instruction into what is live before it.
    #[inline]
    pub fn step_back(&mut self, op: Op, lanes: Lanes) {
        self.pass_writes(op, lanes);
        let live = if op.effects().crosses_lanes() { &mut self.any_lane } else { &mut self.active_lanes };
        op.reads().for_each(|read| live.insert(read));
    }

    /// The same, without what the instruction reads.
    #[inline]
    pub fn pass_writes(&mut self, op: Op, lanes: Lanes) {
        if lanes.contains(Lanes::WIDENS) {
            self.widen();
        }
        let is_sure = !lanes.contains(Lanes::SKIPPABLE);
        for access in op.accesses().filter(|access| is_sure && access.writes() && !access.is_partial()) {
            self.active_lanes.remove(access.registers());
            if ends_value(op, access, lanes) {
                self.any_lane.remove(access.registers());
            }
        }
    }

    fn before(mut self, summary: &BlockUsage) -> Live {
        if summary.is_indexed {
            return Live { any_lane: self.any_lane | summary.exposed.all() | indexable(), ..self };
        }
        self = Live {
            active_lanes: self.active_lanes - &summary.covered,
            any_lane: self.any_lane - &summary.ended,
        };
        if summary.widens {
            self.widen();
        }
        self.join(&summary.exposed)
    }
}

/// What is live at each block. A register that a routine does not write is live across the call, and not inside the
/// routine.
pub struct Liveness {
    starts: Vec<Live>,
    /// For each routine, what any of its callers reads of its results.
    returns: Vec<Live>,
    /// What code that cannot be seen is taken to read.
    unseen: RegisterSet,
}

impl Liveness {
    pub fn new(flow: &Flow, unseen: RegisterSet) -> Liveness {
        let graph = &flow.graph;
        let usage = flow.usage();
        let mut liveness = Liveness {
            starts: vec![Live::default(); graph.blocks.len()],
            returns: vec![Live::default(); graph.routines.len()],
            unseen,
        };
        let mut worklist = graph.backward_worklist();
        while let Some(block) = worklist.pop() {
            for routine in graph.called_routines(block) {
                let results = liveness.after(flow, block).within(&usage.footprints[routine].written);
                let joined = results.join(&liveness.returns[routine]);
                if liveness.returns[routine] != joined {
                    liveness.returns[routine] = joined;
                    worklist.extend(&graph.routines[routine].returns);
                }
            }
            let live = liveness.at_end(flow, block).before(usage.of(block));
            if liveness.starts[block] != live {
                liveness.starts[block] = live;
                worklist.extend(graph.predecessors(block));
                worklist.extend(graph.callers(block));
            }
        }
        liveness
    }

    pub fn at_start(&self, block: BlockId) -> &Live {
        &self.starts[block]
    }

    /// What is live at a block's successors.
    fn after(&self, flow: &Flow, block: BlockId) -> Live {
        flow.graph
            .successors(block)
            .fold(Live::default(), |live, successor| live.join(&self.starts[successor]))
    }

    /// What is live across the call at the end of a block, and not inside the routine.
    pub fn passing(&self, flow: &Flow, call: BlockId, routine: RoutineId) -> Live {
        let footprint = &flow.usage().footprints[routine];
        let mut live = self.after(flow, call).within(&(RegisterSet::ALL - &footprint.written));
        if footprint.widens {
            live.widen();
        }
        live
    }

    pub fn at_end(&self, flow: &Flow, id: BlockId) -> Live {
        let graph = &flow.graph;
        let block = &flow.graph.blocks[id];
        if block.exit == Exit::Call {
            let through = |&entry| self.passing(flow, id, graph.routine_at(entry)).join(&self.starts[entry]);
            return graph.callees(id).iter().map(through).fold(Live::default(), |all, live| all.join(&live));
        }
        let mut live = self.after(flow, id);
        if block.exit.leaves_sight() || block.exit == Exit::Off {
            live.any_lane |= &self.unseen;
        }
        match block.routine {
            Some(routine) if block.exit.may_return() => live.join(&self.returns[routine]),
            _ => live,
        }
    }
}

pub fn dead_writes(flow: &Flow) -> Vec<InstructionId> {
    let liveness = flow.liveness();
    let usage = flow.usage();
    let mut memo = flow.memo("dead writes");
    let mut dead = Vec::new();
    for (id, block) in flow.graph.blocks.iter().enumerate() {
        if usage.of(id).is_indexed {
            continue;
        }
        let at_end = liveness.at_end(flow, id);
        let lanes = &usage.lanes[block.indexes()];
        memo.extend(&mut dead, id, (&at_end, lanes), |dead| {
            let mut live = at_end.clone();
            for (op, &lanes) in flow.ops(block).rev().zip(lanes.iter().rev()) {
                if !live.needs(op) {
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
