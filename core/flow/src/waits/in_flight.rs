//! The operations that may be in flight at one point.

use std::hash::Hash;

use gcnls_isa::{Counter, Family, Waits};

use super::{Event, Hold, Operation, Queue, is_surely_retired};
use crate::flow::Flow;
use crate::graph::Switch;
use crate::memo::Each;

/// A set of counters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Counters(u16);

impl Counters {
    pub const ALL: Counters = Counters(!0);

    /// Those that a wait brings to zero.
    pub fn drained_by(waits: Waits) -> Counters {
        Counters(waits.iter().filter(|&(_, count)| count == 0).map(|(counter, _)| 1 << counter as u8).sum())
    }

    pub fn has(self, counter: Counter) -> bool {
        self.0 >> counter as u8 & 1 == 1
    }

    pub fn union(self, other: Counters) -> Counters {
        Counters(self.0 | other.0)
    }

    pub fn without(self, other: Counters) -> Counters {
        Counters(self.0 & !other.0)
    }

    pub fn intersection(self, other: Counters) -> Counters {
        Counters(self.0 & other.0)
    }
}

/// Of the operations in one queue that hold the same thing, only the youngest is kept: it completes last.
#[derive(Clone, Debug)]
pub struct InFlight {
    pub(super) family: Family,
    pub(super) operations: Vec<Operation>,
    /// The operations on the paths where VSKIP is on, if there are such paths. No vector instruction issues there.
    pub(super) skipping: Option<Vec<Operation>>,
    /// The counters on which code that cannot be seen may have left operations.
    pub(super) unseen: Counters,
    /// The counters on which a FLAT access may be outstanding. The manuals up to GFX11 then allow only a count of zero.
    pub(super) flat: Counters,
    /// Whether LDS may hold data whose write has completed, or is at least ordered before later reads.
    pub is_lds_filled: bool,
    /// Whether LDS may hold data whose write has completed, which another wave can read after a barrier.
    pub(super) is_lds_written: bool,
}

impl InFlight {
    pub fn new(family: Family) -> InFlight {
        InFlight {
            family,
            operations: Vec::new(),
            skipping: None,
            unseen: Counters::default(),
            flat: Counters::default(),
            is_lds_filled: false,
            is_lds_written: false,
        }
    }

    pub fn unknown(family: Family) -> InFlight {
        InFlight { unseen: Counters::ALL, is_lds_filled: true, is_lds_written: true, ..InFlight::new(family) }
    }

    /// Whether every operation on a counter is listed.
    pub fn is_known(&self, counter: Counter) -> bool {
        !self.unseen.has(counter)
    }

    pub fn is_idle(&self, counter: Counter) -> bool {
        self.is_known(counter) && self.on_any_path().all(|held| held.queue.counter(self.family) != counter)
    }

    /// Whether a count other than zero may be written for a counter.
    pub fn can_count(&self, counter: Counter) -> bool {
        !self.flat.has(counter)
    }

    /// The weakest count to write that waits for an operation.
    pub fn count_for(&self, operation: &Operation) -> u8 {
        if self.can_count(operation.queue.counter(self.family)) { operation.age } else { 0 }
    }

    /// The operations that can be in flight when a vector instruction runs.
    pub fn operations(&self) -> &[Operation] {
        &self.operations
    }

    /// The operations that can be in flight when a scalar instruction runs, which VSKIP does not skip.
    pub fn on_any_path(&self) -> impl Iterator<Item = &Operation> + Clone {
        self.operations.iter().chain(self.skipping.iter().flatten())
    }

    /// A memo key: all of the state that matters to later code, without the positions of its operations.
    pub fn meaning(&self, flow: &Flow) -> impl Hash {
        let meaning = |&Operation { id, queue, hold, age, oldest_age, is_waited }| {
            (flow.op(id).form(), queue, hold, age, oldest_age, is_waited)
        };
        let flags = (self.unseen, self.flat, self.is_lds_filled, self.is_lds_written);
        (flags, self.operations.len(), Each(self.on_any_path().map(meaning)))
    }

    #[inline]
    pub fn apply(&mut self, event: &Event) {
        match *event {
            Event::Wait(_, waits) => self.wait(waits),
            Event::Drain(_, queue) => self.operations.retain(|operation| operation.queue != queue),
            Event::Issue(operation) => self.issue(operation, u8::from(operation.queue.is_in_order())),
            Event::Also(operation) => self.issue(operation, 0),
            Event::Flat(_, counter) => self.flat.0 |= 1 << counter as u8,
        }
    }

    fn issue(&mut self, new: Operation, ageing: u8) {
        add(&mut self.operations, self.family, new, ageing);
        if let Some(skipping) = self.skipping.as_mut().filter(|_| !new.queue.is_vector()) {
            add(skipping, self.family, new, ageing);
        }
        self.is_lds_filled |= (new.queue, new.hold) == (Queue::Lds, Hold::Lds);
    }

    fn wait(&mut self, waits: Waits) {
        let family = self.family;
        for at in 0..self.operations.len() {
            if self.operations[at].hold == Hold::Lds {
                self.wait_for_lds(at, waits);
            }
        }
        self.operations.retain(|operation| !operation.is_retired_by(family, waits));
        if let Some(skipping) = &mut self.skipping {
            skipping.retain(|operation| !operation.is_retired_by(family, waits));
        }
        if self.unseen.union(self.flat) != Counters::default() {
            let drained = Counters::drained_by(waits);
            self.unseen = self.unseen.without(drained);
            self.flat = self.flat.without(drained);
        }
    }

    /// The same, for what writes code.
    pub fn wait_cautiously(&mut self, waits: Waits) {
        let may_remain =
            |held: &&Operation| held.queue.is_translation() && !is_surely_retired(held, waits, self);
        let remaining: Vec<_> = self.operations.iter().filter(may_remain).copied().collect();
        self.wait(waits);
        remaining.into_iter().for_each(|held| _ = merge(&mut self.operations, held));
    }

    /// Adds the translations of another state.
    pub fn join_translations(&mut self, other: &InFlight) {
        let translations = other.operations.iter().filter(|held| held.queue.is_translation());
        translations.for_each(|&held| _ = merge(&mut self.operations, held));
    }

    /// A wait is taken to leave a write to LDS in flight on purpose if it covers some other operation of that queue,
    /// and LDS then holds something to read.
    fn wait_for_lds(&mut self, at: usize, waits: Waits) {
        let write = self.operations[at];
        let counter = write.queue.counter(self.family);
        let Some(count) = waits[counter] else { return };
        let completes_write = count <= write.oldest_age;
        let is_covered = |other: &Operation| other.queue == write.queue && count <= other.age;
        let covers_something = completes_write || self.operations.iter().any(is_covered);
        self.is_lds_filled |= completes_write;
        self.is_lds_written |= completes_write;
        self.operations[at].is_waited |= covers_something && self.is_lds_written;
        self.operations[at].oldest_age = write.oldest_age.min(count.saturating_sub(1));
    }

    /// Merges the paths on which VSKIP was on and off, and splits them again if it may be on now.
    pub fn switch_skipping(&mut self, switch: Switch) {
        for operation in self.skipping.take().into_iter().flatten() {
            merge(&mut self.operations, operation);
        }
        self.skipping = (switch != Switch::Off).then(|| self.operations.clone());
    }

    pub fn join(&mut self, other: &InFlight) -> bool {
        let flags = |state: &InFlight| {
            (state.unseen, state.flat, state.is_lds_filled, state.is_lds_written, state.skipping.is_some())
        };
        let before = flags(self);
        self.unseen = self.unseen.union(other.unseen);
        self.flat = self.flat.union(other.flat);
        self.is_lds_filled |= other.is_lds_filled;
        self.is_lds_written |= other.is_lds_written;
        let mut changed = false;
        other.operations.iter().for_each(|&new| changed |= merge(&mut self.operations, new));
        if let Some(others) = &other.skipping {
            let skipping = self.skipping.get_or_insert_default();
            others.iter().for_each(|&new| changed |= merge(skipping, new));
        }
        changed || flags(self) != before
    }

    /// Intersects it with `other`, a second state that holds at the same point.
    pub fn narrow(&mut self, other: &InFlight) {
        self.unseen = self.unseen.intersection(other.unseen);
        self.flat = self.flat.intersection(other.flat);
        self.operations.retain_mut(|own| {
            let least =
                other.on_any_path().filter(|theirs| theirs.key() == own.key()).map(|theirs| theirs.age).min();
            least.inspect(|&least| own.age = own.age.max(least)).is_some()
        });
    }
}

/// A full counter stalls issue, so an operation has completed once its age fills the counter.
#[inline]
fn add(operations: &mut Vec<Operation>, family: Family, mut new: Operation, ageing: u8) {
    let limit = new.queue.counter(family).limit(family);
    operations.retain_mut(|old| {
        if old.queue != new.queue {
            return true;
        }
        old.age += ageing;
        if old.hold == Hold::Lds {
            old.oldest_age = limit.min(old.oldest_age + ageing);
            new.oldest_age = if new.hold == Hold::Lds { old.oldest_age } else { 0 };
        }
        old.age < limit && old.hold != new.hold
    });
    operations.push(new);
}

/// Adds an operation from another path, and tells whether that changed anything.
pub(super) fn merge(operations: &mut Vec<Operation>, new: Operation) -> bool {
    let Some(old) = operations.iter_mut().find(|old| old.key() == new.key()) else {
        operations.push(new);
        return true;
    };
    let youngest = if (old.age, old.is_waited) <= (new.age, new.is_waited) { *old } else { new };
    let merged = Operation { oldest_age: old.oldest_age.max(new.oldest_age), ..youngest };
    std::mem::replace(old, merged) != merged
}
