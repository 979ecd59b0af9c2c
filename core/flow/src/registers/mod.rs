//! Which registers have been written, and which will be read, at each point of a program.

mod exec;
mod liveness;
mod written;

use gcnls_isa::{Access, Bank, Traits};

pub use self::exec::Lanes;
pub use self::liveness::{Live, Liveness, dead_writes};
use crate::flow::Flow;
use crate::graph::{Block, BlockId};
use crate::memo::Movable;
use crate::op::Op;
use crate::set::RegisterSet;

/// What one block does to the registers, whatever comes before or after it.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    /// The values from before the block that it reads.
    pub exposed: Live,
    /// Written in any lane or in part.
    pub written: RegisterSet,
    /// Overwritten in every lane.
    ended: RegisterSet,
    /// Overwritten in every lane that is active at the block's end.
    covered: RegisterSet,
    /// EXEC may gain lanes in the block.
    widens: bool,
    /// Some register is reached through an index.
    pub is_indexed: bool,
}

pub struct Usage {
    /// For each instruction.
    pub lanes: Vec<Lanes>,
    summaries: Vec<Summary>,
    /// For each block, the one of the program's own that has its instructions.
    originals: Vec<BlockId>,
}

impl Usage {
    pub fn new(flow: &Flow) -> Usage {
        let lanes = exec::lanes(flow);
        let (mut memo, mut summaries) =
            (flow.memo("usage"), Vec::with_capacity(flow.graph.own_blocks().len()));
        for (id, block) in flow.graph.own_blocks().iter().enumerate() {
            memo.extend(&mut summaries, id, &lanes[block.indexes()], |all| {
                all.push(summarise(flow, block, &lanes))
            });
        }
        let originals = flow.graph.blocks.iter().map(|block| flow.graph.block_of(block.first)).collect();
        Usage { lanes, summaries, originals }
    }

    pub fn of(&self, block: BlockId) -> &Summary {
        &self.summaries[self.originals[block]]
    }
}

impl Movable for Summary {}

impl Summary {
    /// Every register that the block names.
    pub fn touched(&self) -> RegisterSet {
        self.exposed.all() | self.written
    }
}

/// Whether a write leaves nothing of the old value in any lane.
#[inline]
fn ends_value(op: Op, access: Access, lanes: Lanes) -> bool {
    !access.first().is_vector() || lanes.contains(Lanes::FULL) || !op.effects().obeys_exec()
}

fn summarise(flow: &Flow, block: &Block, lanes: &[Lanes]) -> Summary {
    let mut summary = Summary { is_indexed: block.is_indexed, ..Summary::default() };
    for op in flow.ops(block) {
        let (effects, lanes) = (op.effects(), lanes[op.id.index()]);
        summary.is_indexed |= effects.is(Traits::MOVREL);
        let crosses_lanes = effects.crosses_lanes();
        for read in op.reads() {
            match (crosses_lanes, summary.widens) {
                (true, _) => summary.exposed.any_lane.insert_unless(read, &summary.ended),
                (false, true) => summary.exposed.any_lane.insert_unless(read, &summary.covered),
                (false, false) => summary.exposed.active_lanes.insert_unless(read, &summary.covered),
            }
        }
        for access in op.accesses().filter(|access| access.writes()) {
            summary.written.insert(access.registers());
            if !access.is_partial() {
                summary.covered.insert(access.registers());
                if ends_value(op, access, lanes) {
                    summary.ended.insert(access.registers());
                }
            }
        }
        if lanes.contains(Lanes::WIDENS) {
            (summary.widens, summary.covered) = (true, summary.ended);
        }
    }
    summary
}

/// The registers that an index can reach.
fn indexable() -> RegisterSet {
    RegisterSet::of(Bank::Sgpr.indexes())
        | RegisterSet::of(Bank::Vgpr.indexes().start..Bank::Agpr.indexes().end)
}
