//! The operations that may be in flight at one point.

use std::hash::Hash;

use gcnls_isa::{Counter, Family, Waits};

use super::{Event, Hold, Operation, Queue};
use crate::flow::Flow;
use crate::memo::Each;

/// Of the operations in one queue that hold the same thing, only the youngest is kept: it completes last.
#[derive(Clone, Debug)]
pub struct InFlight {
    family: Family,
    operations: Vec<Operation>,
    /// A bit for each counter on which code that cannot be seen may have left more.
    unseen: u8,
    /// Whether LDS may hold data whose write has completed, or is at least ordered before later reads.
    pub is_lds_filled: bool,
}

impl InFlight {
    pub fn new(family: Family) -> InFlight {
        InFlight { family, operations: Vec::new(), unseen: 0, is_lds_filled: false }
    }

    pub fn unknown(family: Family) -> InFlight {
        InFlight { unseen: !0, is_lds_filled: true, ..InFlight::new(family) }
    }

    /// Whether every operation on a counter is listed.
    pub fn is_known(&self, counter: Counter) -> bool {
        self.unseen >> counter as u8 & 1 == 0
    }

    pub fn is_idle(&self, counter: Counter) -> bool {
        self.is_known(counter)
            && self.operations.iter().all(|held| held.queue.counter(self.family) != counter)
    }

    pub fn operations(&self) -> &[Operation] {
        &self.operations
    }

    /// Hashes as all that the state means for later code, wherever its operations were issued.
    pub fn meaning(&self, flow: &Flow) -> impl Hash {
        let meaning = |&Operation { id, queue, hold, age, is_waited }| {
            (flow.op(id).form(), queue, hold, age, is_waited)
        };
        (self.unseen, self.is_lds_filled, Each(self.operations.iter().map(meaning)))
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
        self.is_lds_filled |= (new.queue, new.hold) == (Queue::Lds, Hold::Lds);
        self.operations.push(new);
    }

    fn wait(&mut self, waits: Waits) {
        let family = self.family;
        self.operations.retain_mut(|operation| {
            let is_waited = waits[operation.queue.counter(family)].is_some();
            operation.is_waited |= is_waited;
            self.is_lds_filled |= is_waited && operation.hold == Hold::Lds;
            !operation.is_retired_by(family, waits)
        });
        if self.unseen != 0 {
            waits
                .iter()
                .filter(|&(_, count)| count == 0)
                .for_each(|(counter, _)| self.unseen &= !(1 << counter as u8));
        }
    }

    pub fn join(&mut self, other: &InFlight) -> bool {
        let mut changed = other.unseen & !self.unseen != 0 || other.is_lds_filled && !self.is_lds_filled;
        self.unseen |= other.unseen;
        self.is_lds_filled |= other.is_lds_filled;
        for &new in &other.operations {
            match self.operations.iter_mut().find(|old| (old.queue, old.hold) == (new.queue, new.hold)) {
                Some(old) if (old.age, old.is_waited) <= (new.age, new.is_waited) => continue,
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
        self.queue.retiring_age(family, &waits).is_some_and(|age| age <= self.age)
    }

    pub fn is_load(&self) -> bool {
        matches!((self.hold, self.queue), (Hold::Result(_), _) | (Hold::Lds, Queue::Vector))
    }
}
