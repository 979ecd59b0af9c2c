//! Uses that cannot meet an operation in flight because they run in other lanes, as on the two sides of an `if`.

use foldhash::HashMap;
use gcnls_asm::InstructionId;
use gcnls_isa::semantics::{Input, Logic};
use gcnls_isa::{Field, Register, Registers};

use super::{Operation, Queue, age_after};
use crate::census::Class;
use crate::flow::Flow;
use crate::op::Op;
use crate::registers::StartingLanes;

/// For each instruction that an operation reaches in flight, whether it runs in other lanes on every path.
type Reached = HashMap<InstructionId, bool>;

#[derive(Default)]
pub struct OtherLanes {
    /// The instructions that write EXEC, in order.
    exec_writes: Option<Vec<InstructionId>>,
    reached: HashMap<(InstructionId, Queue), Reached>,
}

/// The state of one path from the operation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Path {
    age: u8,
    lanes: StartingLanes,
    /// EXEC has none of the operation's lanes.
    is_apart: bool,
}

impl OtherLanes {
    /// Whether EXEC at `user` has only lanes that were off at the operation.
    pub fn are_apart(&mut self, flow: &Flow, operation: Operation, user: Op) -> bool {
        let is_vector = operation.hold.registers().is_some_and(|held| held.first.is_vector());
        if !(is_vector && user.uses_only_active_lanes() && flow.op(operation.id).uses_only_active_lanes()) {
            return false;
        }
        let exec = flow.program.target.lane_mask(Register::EXEC_LO);
        let writes = self.exec_writes.get_or_insert_with(|| {
            flow.all_of(Class::WRITES_SCALAR).filter(|op| op.writes_any(exec)).map(|op| op.id).collect()
        });
        // Few uses follow such a switch, and only those are worth a walk.
        let latest = writes[..writes.partition_point(|&id| id < user.id)].last();
        if !latest.is_some_and(|&id| switches_lanes(flow.op(id), exec)) {
            return false;
        }
        let reached = self.reached.entry((operation.id, operation.queue));
        reached.or_insert_with(|| follow(flow, operation, exec)).get(&user.id) == Some(&true)
    }
}

/// Whether EXEC gets only lanes that it did not have.
fn switches_lanes(op: Op, exec: Registers) -> bool {
    matches!(op.form().logic(), Some(Logic::And(_, Input::Inverted(Field::Src1))))
        && [Field::Dst, Field::Src1].map(|field| op.operand(field)) == [Some(exec); 2]
}

fn follow(flow: &Flow, operation: Operation, exec: Registers) -> Reached {
    let mut reached = Reached::default();
    let start = Path { age: 0, lanes: StartingLanes::START, is_apart: false };
    flow.graph.walk(flow.graph.block_of(operation.id), operation.id, start, |id, path| {
        let op = flow.op(id);
        *reached.entry(id).or_insert(true) &= path.is_apart;
        if op.writes_any(exec) {
            path.is_apart = path.lanes.has_all() && switches_lanes(op, exec);
        }
        path.lanes.step(op, exec);
        // In a loop, the operation's next run takes its place.
        let age = age_after(flow, op, operation.queue, path.age).filter(|_| id != operation.id);
        age.map(|age| path.age = age).is_some()
    });
    reached
}
