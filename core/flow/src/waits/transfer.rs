//! The transfer function of a run of events, for one operation in flight.

use gcnls_isa::Family;

use super::{Event, Queue, event};
use crate::flow::Flow;
use crate::graph::BlockId;
use crate::op::Op;

/// What some events do to the operations of one queue.
#[derive(Clone, Copy)]
pub struct QueueTransfer {
    /// An operation that is at least this old before the events has completed after them.
    retiring_age: u8,
    /// How much older any other gets.
    ageing: u8,
}

impl QueueTransfer {
    /// The transfer through some of the events of a block.
    pub fn within(flow: &Flow, block: BlockId, queue: Queue, events: &[Event]) -> Self {
        QueueTransfer::new(flow.family(), queue, events, flow.graph.blocks[block].may_skip)
    }

    /// Operations that VSKIP may skip make no other one older.
    pub fn new(family: Family, queue: Queue, events: &[Event], may_skip: bool) -> Self {
        let ages = queue.is_in_order() && !(may_skip && queue.is_vector());
        let limit = queue.counter(family).limit(family);
        let mut transfer = QueueTransfer { retiring_age: u8::MAX, ageing: 0 };
        for event in events {
            let retiring_age = match event {
                Event::Wait(_, waits) => queue.retiring_age(family, waits).unwrap_or(u8::MAX),
                Event::Drain(_, drained) if *drained == queue => 0,
                Event::Issue(new) if new.queue == queue && ages => {
                    transfer.ageing += 1;
                    limit
                }
                _ => continue,
            };
            transfer.retiring_age = transfer.retiring_age.min(retiring_age.saturating_sub(transfer.ageing));
            if transfer.retiring_age == 0 {
                break;
            }
        }
        transfer
    }

    /// The age that an operation has afterwards, if it may still be in flight.
    pub fn pass(self, age: u8) -> Option<u8> {
        (age < self.retiring_age).then(|| age.saturating_add(self.ageing))
    }
}

/// The age of an operation after one instruction, if it may still be in flight.
pub fn age_after(flow: &Flow, op: Op, queue: Queue, age: u8) -> Option<u8> {
    let mut events = Vec::new();
    let block = flow.graph.block_of(op.id);
    event::collect_all(flow.family(), &flow.graph.blocks[block], op, &mut events);
    if events.is_empty() {
        return Some(age);
    }
    QueueTransfer::within(flow, block, queue, &events).pass(age)
}
