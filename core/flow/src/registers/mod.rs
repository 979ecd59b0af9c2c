//! Which registers have been written, and which will be read, at each point of a program.

mod definitions;
mod exec;
mod liveness;
mod same_lanes;
mod undefined;
mod useless;
mod written;

use gcnls_isa::{Access, Bank, Register, Registers, Traits};

pub use self::definitions::{Definition, DefinitionSearch, SoleDefinitions, definitions, only_definition};
pub use self::exec::Lanes;
pub use self::liveness::{Live, Liveness, dead_writes};
pub use self::same_lanes::{StartingLanes, reaches_in_same_lanes};
pub use self::undefined::undefined_address;
pub use self::useless::useless_results;
pub use self::written::written;
use crate::flow::Flow;
use crate::graph::{Block, BlockId, Exit, Graph};
use crate::memo::Movable;
use crate::op::Op;
use crate::set::RegisterSet;

/// What one block does to the registers, whatever comes before or after it.
#[derive(Clone, Default)]
pub struct BlockUsage {
    /// The upward-exposed reads: the values from before the block that it reads.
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
    summaries: Vec<BlockUsage>,
    /// For each routine.
    footprints: Vec<Footprint>,
}

/// What a routine may do to the registers, with the routines that it calls in turn.
#[derive(Clone, Default, PartialEq)]
pub struct Footprint {
    pub written: RegisterSet,
    /// EXEC may gain lanes.
    widens: bool,
}

impl Footprint {
    fn unite(&mut self, other: &Footprint) -> bool {
        let widens_now = other.widens && !std::mem::replace(&mut self.widens, true);
        self.written.unite(&other.written) | widens_now
    }
}

impl Usage {
    pub fn new(flow: &Flow) -> Usage {
        let graph = &flow.graph;
        let mut lanes = exec::lanes(flow);
        for op in graph.blocks.iter().filter(|block| block.may_skip).flat_map(|block| flow.ops(block)) {
            lanes[op.id.index()].set(Lanes::SKIPPABLE, op.is_skippable());
        }
        let mut memo = flow.memo("usage");
        let mut summaries = Vec::with_capacity(graph.blocks.len());
        for (id, block) in graph.blocks.iter().enumerate() {
            memo.extend(&mut summaries, id, &lanes[block.indexes()], |all| {
                all.push(summarise(flow, block, &lanes))
            });
        }
        let own = |routine| {
            let mut footprint = Footprint::default();
            for &block in graph.blocks_of(routine) {
                footprint.unite(&match graph.blocks[block].exit {
                    Exit::Opaque | Exit::Unknown => Footprint { written: RegisterSet::ALL, widens: true },
                    _ => Footprint { written: summaries[block].may_write(), widens: summaries[block].widens },
                });
            }
            footprint
        };
        let footprints = graph.over_callees(own, Footprint::unite);
        Usage { lanes, summaries, footprints }
    }

    pub fn of(&self, block: BlockId) -> &BlockUsage {
        &self.summaries[block]
    }

    /// Whether the routines that a block calls may write any of some registers.
    #[inline]
    pub fn callees_write(&self, graph: &Graph, block: BlockId, registers: Registers) -> bool {
        graph.blocks[block].exit == Exit::Call
            && graph.called_routines(block).any(|routine| self.footprints[routine].written.has_any(registers))
    }

    /// What the routines that a block calls may write.
    pub fn written_by_callees(&self, graph: &Graph, block: BlockId) -> RegisterSet {
        let routines = graph.called_routines(block);
        routines.fold(RegisterSet::default(), |all, routine| all | &self.footprints[routine].written)
    }
}

impl Movable for BlockUsage {}

impl BlockUsage {
    /// Every register that the block names.
    pub fn touched(&self) -> RegisterSet {
        self.exposed.all() | &self.written
    }

    #[inline]
    pub fn may_write_any(&self, registers: Registers) -> bool {
        self.written.has_any(registers) || self.is_indexed && indexable().has_any(registers)
    }

    /// Every register that it writes by name, or that an index can reach.
    pub fn may_write(&self) -> RegisterSet {
        if self.is_indexed { indexable() | &self.written } else { self.written.clone() }
    }
}

/// Whether a write leaves nothing of the old value in any lane.
#[inline]
fn ends_value(op: Op, access: Access, lanes: Lanes) -> bool {
    !access.first().is_vector() || lanes.contains(Lanes::FULL) || !op.effects().obeys_exec()
}

fn summarise(flow: &Flow, block: &Block, lanes: &[Lanes]) -> BlockUsage {
    let mut summary = BlockUsage { is_indexed: block.is_indexed, ..BlockUsage::default() };
    for op in flow.ops(block) {
        let effects = op.effects();
        let lanes = lanes[op.id.index()];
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
            if !access.is_partial() && !lanes.contains(Lanes::SKIPPABLE) {
                summary.covered.insert(access.registers());
                if ends_value(op, access, lanes) {
                    summary.ended.insert(access.registers());
                }
            }
        }
        if lanes.contains(Lanes::WIDENS) {
            summary.widens = true;
            summary.covered = summary.ended.clone();
        }
    }
    summary
}

/// The registers that an index can reach.
fn indexable() -> RegisterSet {
    RegisterSet::of(Bank::Sgpr.indexes()) | RegisterSet::of(Register::SCALARS..Register::COUNT)
}
