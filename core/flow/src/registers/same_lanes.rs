//! Whether a later instruction runs in any lane of an earlier one.
//!
//! A compiler lets one side of an `if` overwrite a VGPR that the other side still reads, as each has its own lanes. So
//! a path from a write to a read does not show that the read sees that write.

use gcnls_isa::{Register, Registers};

use super::exec::{Lanes, Masks};
use crate::flow::Flow;
use crate::op::Op;

/// What EXEC has of the lanes with which a path started.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StartingLanes {
    /// A mask counts as full if it has them all.
    masks: Masks,
    /// EXEC had them all, and has at most lost lanes since.
    pub has_some: bool,
}

impl StartingLanes {
    pub const START: StartingLanes = StartingLanes { masks: Masks::FULL, has_some: true };

    pub fn has_all(&self) -> bool {
        self.masks.is_full
    }

    pub fn step(&mut self, op: Op, exec: Registers) {
        let before = self.masks.saved;
        let widens = self.masks.step(op, exec);
        // Only the newest copy is kept, so that a walk has few states.
        if let newest @ 1.. = self.masks.saved & !before {
            self.masks.saved = newest;
        }
        self.has_some = self.masks.is_full || self.has_some && !widens;
    }
}

/// Whether some path takes a register from a write to a read that is seen to run in lanes of the write.
pub fn reaches_in_same_lanes(flow: &Flow, writer: Op, register: Register, reader: Op) -> bool {
    if !register.is_vector() || flow.usage().lanes[writer.id.index()].contains(Lanes::FULL) {
        return true;
    }
    let exec = flow.program.target.lane_mask(Register::EXEC_LO);
    let mut is_reached = false;
    flow.graph.walk(flow.graph.block_of(writer.id), writer.id, StartingLanes::START, |id, lanes| {
        let op = flow.op(id);
        is_reached |= id == reader.id && lanes.has_some;
        lanes.step(op, exec);
        !is_reached && !op.writes_any(register.tuple(1))
    });
    is_reached
}
