//! The order that named barriers and the cluster's barrier give to the waves of a path.
//!
//! Such a barrier completes after a number of signals from any waves, and tells the waves that have joined it. So the
//! path's barriers are run, wave by wave, and each wave keeps a vector clock: for every other wave, the last step at which
//! that has signalled it, directly or through others.

use std::collections::VecDeque;

use foldhash::HashMap;
use gcnls_isa::{Field, Register, Traits};

use super::scene::Scene;
use super::timeline::{Action, Step};
use crate::op::Op;
use crate::values::{WaveSet, waves_in};

const WORK_GROUP: i16 = -1;
const CLUSTER: i16 = -3;

/// For each wave, the number of the step after its last signal that is known; 0 for none.
type VectorClock = [usize; WaveSet::BITS as usize];

#[derive(Default)]
struct Counter {
    /// `None` until it is set to a known number.
    members: Option<u32>,
    signals: u32,
    /// What those signals bring.
    clock: VectorClock,
}

#[derive(Default)]
struct Wave {
    /// Its barriers that have yet to run, as indexes of steps.
    ahead: VecDeque<usize>,
    joined: Option<i16>,
    clock: VectorClock,
    /// The completions that it has not waited for yet, by barrier.
    completions: Vec<(i16, VectorClock)>,
    /// Its clock after each wait, by the wait's step.
    history: Vec<(usize, VectorClock)>,
}

pub(super) struct NamedOrder {
    all: WaveSet,
    waves: Vec<Wave>,
    counters: HashMap<i16, Counter>,
}

impl NamedOrder {
    /// `None` if the path has no barrier but the work-group's.
    pub fn new(scene: &Scene, steps: &[Step]) -> Option<NamedOrder> {
        steps.iter().find(|step| matches!(step.action, Action::Barrier(barrier) if !barrier.is_own))?;
        let all = scene.path.trace.visits.first()?.waves;
        let wave = |wave| {
            let is_own_barrier =
                |&at: &usize| steps[at].has(wave) && matches!(steps[at].action, Action::Barrier(_));
            Wave { ahead: (0..steps.len()).filter(is_own_barrier).collect(), ..Wave::default() }
        };
        // One wave signals the cluster's barrier for its whole work-group.
        let counters = [(WORK_GROUP, all.count_ones()), (CLUSTER, 1)]
            .map(|(number, members)| (number, Counter { members: Some(members), ..Counter::default() }));
        let waves = (0..scene.terms().waves()).map(wave).collect();
        let mut order = NamedOrder { all, waves, counters: counters.into_iter().collect() };
        // The waves take turns, as one that ran far ahead could complete a barrier with its own signals.
        while waves_in(all).filter(|&wave| order.advance(scene, steps, wave).is_some()).count() > 0 {}
        Some(order)
    }

    /// Runs a wave's next barrier, unless that has to wait or is not known.
    fn advance(&mut self, scene: &Scene, steps: &[Step], wave: usize) -> Option<()> {
        let at = *self.waves[wave].ahead.front()?;
        let step = &steps[at];
        let op = scene.flow.op(step.sample.instruction);
        scene.path.trace.visits[step.visit].is_certain.then_some(())?;
        let (number, members) = operand(scene, op, step, wave)?;
        let own = &mut self.waves[wave];
        match (op.is(Traits::BARRIER), op.is(Traits::BARRIER_SIGNAL), op.is(Traits::BARRIER_WAIT)) {
            (true, true, _) => self.signal(wave, at, number, members),
            (true, ..) => {
                // A wait for any named barrier is one for the barrier that the wave has joined.
                let number = if number > 0 { own.joined? } else { number };
                let (_, clock) =
                    own.completions.remove(own.completions.iter().position(|done| done.0 == number)?);
                merge(&mut own.clock, &clock);
                own.history.push((at, own.clock));
            }
            (false, true, _) => {
                let counter = self.counters.entry(number).or_default();
                *counter = Counter { members: members.or(counter.members), ..Counter::default() };
            }
            (false, _, true) => own.joined = Some(number),
            (false, ..) => {
                let left = own.joined.take()?;
                let counter = self.counters.entry(left).or_default();
                counter.members = counter.members.map(|members| members.saturating_sub(1));
                self.complete_if_due(left);
            }
        }
        self.waves[wave].ahead.pop_front().map(drop)
    }

    fn signal(&mut self, wave: usize, at: usize, number: i16, members: Option<u32>) {
        let own = &mut self.waves[wave].clock;
        own[wave] = at + 1;
        let counter = self.counters.entry(number).or_default();
        counter.members = members.or(counter.members);
        counter.signals += 1;
        merge(&mut counter.clock, own);
        self.complete_if_due(number);
    }

    fn complete_if_due(&mut self, number: i16) {
        let counter = self.counters.entry(number).or_default();
        if counter.signals > 0 && counter.members.is_some_and(|members| counter.signals >= members) {
            counter.signals = 0;
            let clock = std::mem::take(&mut counter.clock);
            for wave in waves_in(self.all) {
                let wave = &mut self.waves[wave];
                wave.completions
                    .extend((number < 0 || wave.joined == Some(number)).then_some((number, clock)));
            }
        }
    }

    /// The step of the last signal of `signaller` that comes before a step of `waiter`. The outer `None` means that the
    /// barriers could not be run that far.
    pub fn last_signal(&self, signaller: usize, waiter: usize, step: usize) -> Option<Option<usize>> {
        let waiter = &self.waves[waiter];
        if waiter.ahead.front().is_some_and(|&stuck| stuck < step) {
            return None;
        }
        let before = &waiter.history[..waiter.history.partition_point(|&(at, _)| at < step)];
        Some(before.last().and_then(|(_, clock)| clock[signaller].checked_sub(1)))
    }
}

fn merge(clock: &mut VectorClock, other: &VectorClock) {
    clock.iter_mut().zip(other).for_each(|(own, &other)| *own = other.max(*own));
}

/// The barrier that an instruction names, and the member count that M0 gives with it.
fn operand(scene: &Scene, op: Op, step: &Step, wave: usize) -> Option<(i16, Option<u32>)> {
    if op.operand(Field::Src0).is_none() {
        return Some((constant_number(op).unwrap_or(0), None));
    }
    let m0 = scene.path.trace.before(&step.sample, Register::M0);
    let bits = |low, width| scene.terms().bits_in_wave(m0, wave, low, width);
    let members = if op.is(Traits::BARRIER_SIGNAL) { bits(16, 7)? } else { 0 };
    Some((bits(0, 5)? as i16, (members > 0).then_some(members)))
}

fn constant_number(op: Op) -> Option<i16> {
    Some(op.constant(Field::Src0).or(op.constant(Field::Simm16))? as i16)
}

/// Whether an instruction is the work-group's own barrier, or a half of it.
pub fn is_group_barrier(op: Op) -> bool {
    op.is(Traits::BARRIER)
        && (!op.is(Traits::BARRIER_SIGNAL | Traits::BARRIER_WAIT) || constant_number(op) == Some(WORK_GROUP))
}
