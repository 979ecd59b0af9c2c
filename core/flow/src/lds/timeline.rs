//! Between which barriers each access of a path can take effect.
//!
//! The n-th barrier of one wave meets the n-th of every other, whichever instructions they are, so time is counted in
//! barriers: epoch n lies between the n-th and the next. An access can take effect from the epoch that its wave has
//! waited for, until the one in which a wait on its counter shows it complete.

use std::collections::VecDeque;

use foldhash::HashMap;
use gcnls_asm::InstructionId;
use gcnls_isa::{Family, Traits};

use super::access::Access;
use super::barriers::Barrier;
use super::scene::Scene;
use super::shape::Kind;
use crate::values::{Sample, WaveSet};
use crate::waits::{Event, Queue};

/// Some waves running a barrier or an access together.
pub(super) struct Step {
    pub visit: usize,
    pub waves: WaveSet,
    pub sample: Sample,
    pub action: Action,
}

pub(super) enum Action {
    Barrier(Barrier),
    Access(Access),
}

impl Step {
    pub fn has(&self, wave: usize) -> bool {
        self.waves >> wave & 1 != 0
    }
}

/// An access by waves that go the whole path together, and the epochs in which it can take effect.
#[derive(Clone, Copy)]
pub(super) struct Interval<'a> {
    pub step: usize,
    pub access: &'a Access,
    pub waves: WaveSet,
    /// Epochs compare only within an era. A barrier that may or may not be passed starts a new one.
    pub era: usize,
    pub first: u32,
    pub last: u32,
    /// Where it is in its queue.
    position: Position,
    /// The barriers that its waves had signalled when it issued.
    signalled: u32,
    /// An index into `QUEUES`.
    queue: usize,
    /// The first step at which it is complete.
    pub complete_at: usize,
}

/// A count of the operations that have joined a queue.
#[derive(Clone, Copy, Default)]
struct Position {
    /// With those that may have been skipped.
    most: u32,
    least: u32,
}

/// The queues of LDS instructions, of loads into LDS, and of gfx1250's copies.
const QUEUES: [Queue; 5] = [Queue::Lds, Queue::Vector, Queue::AsyncLoad, Queue::AsyncStore, Queue::Tensor];

type Positions = [Position; QUEUES.len()];

fn queue_index(scene: &Scene, access: &Access) -> usize {
    let op = scene.flow.op(access.instruction);
    match op.is(Traits::ASYNC | Traits::TENSOR) {
        true => {
            QUEUES.iter().position(|&queue| Some(queue) == Queue::of(scene.flow.family(), op)).unwrap_or(0)
        }
        false => (access.shape.kind == Kind::Fill).into(),
    }
}

/// Whether a wave's access needs a wait for an earlier one of its own, in another queue, that shares a byte with it.
fn may_overtake(earlier: Kind, later: Kind) -> bool {
    !(earlier == Kind::Fill && later == Kind::Fill || earlier.only_reads() && later.only_reads())
}

/// An access that is in flight when its own waves come to one that can overtake it.
pub(super) struct Pending<'a> {
    pub load: &'a Access,
    pub step: usize,
    pub queue: Queue,
    /// The weakest count that waits for it.
    pub age: u8,
}

#[derive(Default)]
pub(super) struct Timeline<'a> {
    /// In the order of their first epochs.
    pub intervals: Vec<Interval<'a>>,
    /// For each set of waves, their barriers in turn, with the queues' positions there.
    signals: HashMap<WaveSet, Vec<(InstructionId, Positions)>>,
    /// The queues' positions at each signal of another barrier, by its step and the waves.
    named_signals: HashMap<(usize, WaveSet), Positions>,
    /// The era that follows each era at an uncertain barrier's step.
    eras: HashMap<(usize, usize), usize>,
}

impl<'a> Timeline<'a> {
    /// Shows `meet` each access, with its step and its waves, for each of theirs in flight that it can overtake.
    pub fn new(
        scene: &Scene,
        steps: &'a [Step],
        mut meet: impl FnMut(Pending, usize, &Access, WaveSet),
    ) -> Timeline<'a> {
        let mut timeline = Timeline::default();
        for waves in companies(scene, steps) {
            let family = scene.flow.family();
            let mut clock = Clock {
                timeline: &mut timeline,
                family,
                waves,
                era: 0,
                waited: 0,
                next_step: 0,
                signals: Vec::new(),
                issued: Default::default(),
                in_flight: Default::default(),
            };
            clock.run(scene, steps, &mut meet);
            let signals = clock.signals;
            timeline.signals.insert(waves, signals);
        }
        timeline.intervals.sort_by_key(|interval| (interval.era, interval.first, interval.step));
        timeline
    }

    /// The barriers that would order an access before an epoch if it were complete there, each with the wait for that.
    pub fn late_waits(
        &self,
        earlier: &Interval,
        epoch: u32,
    ) -> impl DoubleEndedIterator<Item = (InstructionId, Queue, u8)> + Clone {
        let index = earlier.queue;
        let position = earlier.position;
        let crossed = self.signals[&earlier.waves].get(earlier.signalled as usize..epoch as usize);
        let wait =
            move |&(barrier, issued): &(_, Positions)| (barrier, QUEUES[index], age(position, issued[index]));
        crossed.unwrap_or_default().iter().map(wait)
    }

    /// The wait that would complete an access before its waves signal another barrier at a step.
    pub fn wait_before(&self, earlier: &Interval, signal: usize) -> Option<(Queue, u8)> {
        let issued = self.named_signals.get(&(signal, earlier.waves))?;
        Some((QUEUES[earlier.queue], age(earlier.position, issued[earlier.queue])))
    }
}

/// How many operations have certainly followed the one at a position, which is itself uncounted if it may have been
/// skipped.
fn age(own: Position, now: Position) -> u8 {
    (now.least - own.least).saturating_sub(1) as u8
}

/// The sets of waves that no visit and no step parts.
fn companies(scene: &Scene, steps: &[Step]) -> Vec<WaveSet> {
    let visits = &scene.path.trace.visits;
    let mut companies: Vec<_> = visits.first().map(|visit| visit.waves).into_iter().collect();
    for part in visits.iter().map(|visit| visit.waves).chain(steps.iter().map(|step| step.waves)) {
        if companies.iter().any(|&waves| waves & part != 0 && waves & !part != 0) {
            let parts = companies.iter().flat_map(|waves| [waves & part, waves & !part]);
            companies = parts.filter(|&waves| waves != 0).collect();
        }
    }
    companies
}

/// Follows one set of waves. Where it is unknown whether they run a wait or an operation, it takes it that they do,
/// which can only complete accesses sooner.
struct Clock<'t, 'a> {
    timeline: &'t mut Timeline<'a>,
    family: Family,
    waves: WaveSet,
    era: usize,
    waited: u32,
    /// The step after the last that it has run.
    next_step: usize,
    signals: Vec<(InstructionId, Positions)>,
    issued: Positions,
    /// Indexes of intervals, the oldest first.
    in_flight: [VecDeque<usize>; QUEUES.len()],
}

impl<'a> Clock<'_, 'a> {
    fn run(
        &mut self,
        scene: &Scene,
        steps: &'a [Step],
        meet: &mut impl FnMut(Pending, usize, &Access, WaveSet),
    ) {
        let waves = self.waves;
        let mut steps = steps.iter().enumerate().filter(|(_, step)| step.waves & waves != 0).peekable();
        let visits = scene.path.trace.visits.iter().enumerate().filter(|(_, visit)| visit.waves & waves != 0);
        for (index, visit) in visits {
            let mut events = scene.flow.scoreboard().events(visit.block).iter().peekable();
            while let Some((number, step)) = steps.next_if(|(_, step)| step.visit == index) {
                while let Some(event) = events.next_if(|event| event.id() < step.sample.instruction) {
                    self.count(event, visit.is_certain);
                }
                match &step.action {
                    Action::Barrier(barrier) => self.pass(number, step.sample.instruction, *barrier),
                    Action::Access(access) => self.issue(number, access, queue_index(scene, access), meet),
                }
                self.next_step = number + 1;
            }
            if steps.peek().is_none() {
                break;
            }
            events.for_each(|event| self.count(event, visit.is_certain));
        }
    }

    fn count(&mut self, event: &Event, is_certain: bool) {
        let queues = if self.family == Family::Gfx1250 { &QUEUES[..] } else { &QUEUES[..2] };
        for (index, &queue) in queues.iter().enumerate() {
            let allowed = match event {
                Event::Wait(_, waits) => queue.retiring_age(self.family, waits),
                Event::Issue(operation) if operation.queue == queue => {
                    self.issued[index].most += 1;
                    self.issued[index].least += u32::from(is_certain);
                    // A full counter stalls issue.
                    Some(queue.counter(self.family).limit(self.family))
                }
                _ => None,
            };
            let Some(allowed) = allowed else { continue };
            let is_complete = |&at: &usize| {
                self.issued[index].most - self.timeline.intervals[at].position.most > allowed.into()
            };
            let complete = self.in_flight[index].iter().take_while(|at| is_complete(at)).count();
            for at in self.in_flight[index].drain(..complete) {
                self.timeline.intervals[at].complete_at = self.next_step;
            }
        }
    }

    fn pass(&mut self, step: usize, id: InstructionId, barrier: Barrier) {
        if !barrier.is_certain {
            let new = self.timeline.eras.len() + 1;
            self.era = *self.timeline.eras.entry((self.era, step)).or_insert(new);
            return;
        }
        if !barrier.is_own {
            self.timeline.named_signals.extend(barrier.signals.then_some(((step, self.waves), self.issued)));
            return;
        }
        if barrier.signals {
            self.signals.push((id, self.issued));
            self.in_flight.iter().flatten().for_each(|&at| self.timeline.intervals[at].last += 1);
        }
        self.waited += u32::from(barrier.waits);
    }

    fn issue(
        &mut self,
        step: usize,
        access: &'a Access,
        index: usize,
        meet: &mut impl FnMut(Pending, usize, &Access, WaveSet),
    ) {
        let signalled = self.signals.len() as u32;
        // Before gfx1250, a load into LDS is the only access that others overtake.
        let first_queue = usize::from(!QUEUES[index].is_copy());
        for (queue, in_flight) in
            self.in_flight.iter().enumerate().skip(first_queue).filter(|&(queue, _)| queue != index)
        {
            let earlier = in_flight.iter().rev().map(|&at| &self.timeline.intervals[at]);
            for load in earlier.filter(|earlier| may_overtake(earlier.access.shape.kind, access.shape.kind)) {
                let age = age(load.position, self.issued[queue]);
                meet(
                    Pending { load: load.access, step: load.step, queue: QUEUES[queue], age },
                    step,
                    access,
                    self.waves,
                );
            }
        }
        self.in_flight[index].push_back(self.timeline.intervals.len());
        self.timeline.intervals.push(Interval {
            step,
            access,
            waves: self.waves,
            era: self.era,
            first: self.waited,
            last: signalled,
            position: self.issued[index],
            signalled,
            queue: index,
            complete_at: usize::MAX,
        });
    }
}
