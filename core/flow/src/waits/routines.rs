//! What a routine does to the operations in flight, whoever calls it.

use gcnls_isa::{Family, Waits};

use super::in_flight::{Counters, merge};
use super::transfer::QueueTransfer;
use super::{Event, InFlight, Operation, Queue};
use crate::graph::{Block, Exit, Switch, Transfer};

/// No counter holds more.
const AGES: usize = 64;
const COMPLETED: u8 = u8::MAX;

/// The effect of all paths through some code.
#[derive(Clone)]
pub struct RoutineSummary {
    /// For each queue and each age before the code, the least age after it.
    ages: [[u8; AGES]; Queue::ALL.len()],
    /// The counters that reach zero on every path.
    drained: Counters,
    has_wait: bool,
    /// What the code leaves in flight by itself.
    issued: InFlight,
}

impl RoutineSummary {
    pub fn of_block(family: Family, block: &Block, events: &[Event]) -> RoutineSummary {
        if matches!(block.exit, Exit::Opaque | Exit::Unknown) {
            let ages = [[COMPLETED; AGES]; Queue::ALL.len()];
            return RoutineSummary {
                ages,
                drained: Counters::ALL,
                has_wait: true,
                issued: InFlight::unknown(family),
            };
        }
        let ages = Queue::ALL.map(|queue| {
            let transfer = QueueTransfer::new(family, queue, events, block.may_skip);
            std::array::from_fn(|age| transfer.pass(age as u8).unwrap_or(COMPLETED))
        });
        let waits = events.iter().filter_map(|event| match event {
            Event::Wait(_, waits) => Some(*waits),
            _ => None,
        });
        let mut issued = InFlight::new(family);
        events.iter().for_each(|event| issued.apply(event));
        RoutineSummary {
            ages,
            drained: waits.clone().map(Counters::drained_by).fold(Counters::default(), Counters::union),
            has_wait: waits.clone().any(|waits| waits != Waits::default()),
            issued,
        }
    }

    fn age_after(&self, queue: Queue, age: u8) -> u8 {
        self.ages[queue as usize].get(usize::from(age)).copied().unwrap_or(COMPLETED)
    }

    /// What is in flight after the code.
    pub fn apply(&self, before: &InFlight) -> InFlight {
        let mut after = self.issued.clone();
        for old in before.on_any_path() {
            let age = self.age_after(old.queue, old.age);
            if age != COMPLETED {
                let is_waited = old.is_waited || self.has_wait;
                merge(
                    &mut after.operations,
                    Operation { age, oldest_age: old.oldest_age.max(age), is_waited, ..*old },
                );
            }
        }
        after.unseen = after.unseen.union(before.unseen.without(self.drained));
        after.flat = after.flat.union(before.flat.without(self.drained));
        after.is_lds_filled |= before.is_lds_filled || self.has_wait;
        after.is_lds_written |= before.is_lds_written || self.has_wait;
        after
    }

    /// The state at a call's return address.
    pub fn resume(&self, at_call: &InFlight, at_return: &InFlight) -> InFlight {
        let mut state = self.apply(at_call);
        if at_return.skipping.is_some() {
            state.switch_skipping(Switch::Either);
        }
        state
    }
}

impl Transfer for RoutineSummary {
    fn then(&self, later: &RoutineSummary) -> RoutineSummary {
        RoutineSummary {
            ages: Queue::ALL.map(|queue| self.ages[queue as usize].map(|age| later.age_after(queue, age))),
            drained: self.drained.union(later.drained),
            has_wait: self.has_wait || later.has_wait,
            issued: later.apply(&self.issued),
        }
    }

    fn join(&mut self, other: &RoutineSummary) -> bool {
        let before = (self.ages, self.drained, self.has_wait);
        for (own, &other) in self.ages.as_flattened_mut().iter_mut().zip(other.ages.as_flattened()) {
            *own = other.min(*own);
        }
        self.drained = self.drained.intersection(other.drained);
        self.has_wait |= other.has_wait;
        self.issued.join(&other.issued) | (before != (self.ages, self.drained, self.has_wait))
    }
}
