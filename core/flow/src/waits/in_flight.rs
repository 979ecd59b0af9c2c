//! The operations that may be in flight at one point.

use gcnls_isa::{Counter, Family, Waits};

use super::{Event, Hold, Operation, Queue};

/// Of the operations in one queue that hold the same thing, only the youngest is kept: it completes last.
#[derive(Clone, Debug)]
pub struct InFlight {
    family: Family,
    operations: Vec<Operation>,
}

impl InFlight {
    pub fn new(family: Family) -> InFlight {
        InFlight { family, operations: Vec::new() }
    }

    pub fn operations(&self) -> &[Operation] {
        &self.operations
    }

    #[inline]
    pub fn apply(&mut self, event: &Event) {
        match *event {
            Event::Wait(_, waits) => self.wait(waits),
            Event::Issue(operation) => self.add(operation, u8::from(operation.queue.is_in_order())),
            Event::Also(operation) => self.add(operation, 0),
        }
    }

    /// A full counter stalls issue, so an operation has completed once its age fills the counter.
    fn add(&mut self, new: Operation, ageing: u8) {
        let limit = new.queue.counter(self.family).limit(self.family);
        self.operations.retain_mut(|old| {
            if old.queue != new.queue {
                return true;
            }
            old.age += ageing;
            old.age < limit && old.hold != new.hold
        });
        self.operations.push(new);
    }

    fn wait(&mut self, waits: Waits) {
        let family = self.family;
        self.operations.retain(|operation| !operation.is_retired_by(family, waits));
    }

    pub fn join(&mut self, other: &InFlight) -> bool {
        let mut changed = false;
        for &new in &other.operations {
            match self.operations.iter_mut().find(|old| (old.queue, old.hold) == (new.queue, new.hold)) {
                Some(old) if old.age <= new.age => continue,
                Some(old) => *old = new,
                None => self.operations.push(new),
            }
            changed = true;
        }
        changed
    }
}

impl Operation {
    pub fn is_retired_by(&self, family: Family, waits: Waits) -> bool {
        // An operation that is complete has also read its data.
        let is_complete = match self.queue {
            Queue::StoreData => waits[Counter::Vm].is_some_and(|count| count <= self.age),
            Queue::GdsData => waits[Counter::Lgkm].is_some_and(|count| count <= self.age),
            _ => false,
        };
        is_complete || waits[self.queue.counter(family)].is_some_and(|count| count <= self.age)
    }

    pub fn is_load(&self) -> bool {
        matches!((self.hold, self.queue), (Hold::Result(_), _) | (Hold::Lds, Queue::Vector))
    }
}
