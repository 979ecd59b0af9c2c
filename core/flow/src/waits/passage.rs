//! What a run of events does to an operation in flight, whatever its age.

use gcnls_isa::Family;

use super::{Event, Queue};

/// What some events do to the operations of one queue.
#[derive(Clone, Copy)]
pub struct Passage {
    /// Those that are at least this old before the events have completed after them.
    retiring_age: u8,
    ageing: u8,
}

impl Passage {
    pub fn new(family: Family, queue: Queue, events: &[Event]) -> Self {
        let limit = queue.counter(family).limit(family);
        let mut passage = Passage { retiring_age: u8::MAX, ageing: 0 };
        for event in events {
            let retiring_age = match event {
                Event::Wait(_, waits) => queue.retiring_age(family, waits).unwrap_or(u8::MAX),
                Event::Issue(new) if new.queue == queue && queue.is_in_order() => {
                    passage.ageing += 1;
                    limit
                }
                _ => continue,
            };
            passage.retiring_age = passage.retiring_age.min(retiring_age.saturating_sub(passage.ageing));
            if passage.retiring_age == 0 {
                break;
            }
        }
        passage
    }

    /// The age that an operation has afterwards, if it may still be in flight.
    pub fn pass(self, age: u8) -> Option<u8> {
        (age < self.retiring_age).then(|| age + self.ageing)
    }
}
