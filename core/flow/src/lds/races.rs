//! Accesses that can take effect in one epoch and share a byte.

use foldhash::{HashMap, HashSet};
use gcnls_asm::InstructionId;
use gcnls_isa::Waits;

use super::access::Access;
use super::data::Data;
use super::footprint::{Between, Footprint, Footprints, Meeting};
use super::named::NamedOrder;
use super::polling::polls_lds;
use super::scene::{Scene, Witness};
use super::shape::Kind;
use super::timeline::{Action, Interval, Pending, Step, Timeline};
use super::uses::is_read_ahead;
use crate::values::{Spread, Value, WaveSet};
use crate::waits::{Queue, tighten};

/// For one kernel: how many pairs of accesses and of lanes are compared.
const BUDGET: usize = 50_000_000;

#[derive(Clone)]
pub struct Race {
    /// The earlier access and the later one, each with its work-item.
    pub accesses: [(InstructionId, usize); 2],
    /// `None` if an unknown is added to both.
    pub address: Option<u32>,
    /// Set if a barrier does lie between them.
    pub late_wait: Option<LateWait>,
    pub witness: Witness,
}

/// The earlier access is in flight at a barrier, which needs these waits.
#[derive(Clone, Copy)]
pub struct LateWait {
    pub barrier: InstructionId,
    pub waits: Waits,
}

/// A wave touches bytes that its own load into LDS has yet to write; or on gfx1250, any two of its accesses meet that are
/// in different queues.
#[derive(Clone)]
pub struct EarlyUse {
    pub load: InstructionId,
    pub user: InstructionId,
    pub queue: Queue,
    /// The weakest count that waits for the load.
    pub age: u8,
    pub item: usize,
    pub address: Option<u32>,
    pub witness: Witness,
}

#[derive(Default)]
pub(super) struct Races {
    pub found: Vec<Race>,
    pub early_uses: Vec<EarlyUse>,
    /// The writes that meet another, if their data has not been probed.
    pub undecided: HashSet<InstructionId>,
    /// Where the budget ran out.
    pub uncompared: Option<InstructionId>,
    compares_waves: bool,
    has_data: bool,
    footprints: Footprints,
    /// The accesses that lack a barrier before them. Later paths and turns go on as if it were there.
    unguarded: HashSet<InstructionId>,
    /// The earlier accesses of those races.
    overtaken: HashSet<InstructionId>,
    /// The accesses that a missing barrier would move to the next epoch.
    displaced: HashSet<InstructionId>,
    /// The [runs](start_of_run) with the later accesses of the races that lack only a wait.
    too_early: HashSet<InstructionId>,
    /// For the reads of the current path that meet a write, by step and waves.
    are_read_ahead: HashMap<(usize, WaveSet), bool>,
    /// That of the current path.
    named: Option<NamedOrder>,
}

type Touch<'a> = (&'a Interval<'a>, Footprint);

impl Races {
    pub fn new(compares_waves: bool, has_data: bool) -> Races {
        Races { compares_waves, has_data, ..Races::default() }
    }

    /// The first `shared` steps have been seen on an earlier path.
    pub fn inspect(&mut self, scene: &Scene, steps: &[Step], shared: usize) {
        self.footprints.begin_path(shared, steps.len());
        if self.uncompared.is_some()
            || !steps[shared..].iter().any(|step| matches!(step.action, Action::Access(_)))
        {
            return;
        }
        let timeline = Timeline::new(scene, steps, |pending, step, access, waves| {
            if step >= shared
                && let Some(meeting) = self.own_meeting(scene, &pending, step, access, waves)
            {
                self.report_early_use(scene, pending, &steps[step], access, &meeting);
            }
        });
        if self.compares_waves {
            self.are_read_ahead.clear();
            self.named = NamedOrder::new(scene, steps);
            let had_races = !self.found.is_empty();
            self.sweep(scene, steps, shared, &timeline);
            if !had_races && !self.found.is_empty() && polls_lds(scene.flow, scene.body) {
                self.compares_waves = false;
                self.found.clear();
            }
        }
    }

    /// Two lanes of one wave, of an access in flight and of a step's, that share a byte.
    #[inline]
    fn own_meeting(
        &mut self,
        scene: &Scene,
        pending: &Pending,
        step: usize,
        access: &Access,
        waves: WaveSet,
    ) -> Option<Meeting> {
        let terms = scene.terms();
        let earlier = self.footprints.of(pending.step, pending.load, waves, terms);
        let later = self.footprints.of(step, access, waves, terms);
        let pairs = later.iter().flat_map(|later| earlier.iter().map(move |earlier| [earlier, later]));
        pairs.filter(|[earlier, later]| earlier.is_near(later)).find_map(|pair| {
            self.footprints.do_meet(pair, Between::LanesOfOneWave).then_some(())?;
            self.footprints.find(terms, pair, Between::LanesOfOneWave, |meeting| {
                is_in_lds(scene, pair[1], meeting) && is_data([pending.load, access], meeting)
            })
        })
    }

    fn report_early_use(
        &mut self,
        scene: &Scene,
        Pending { load, queue, age, .. }: Pending,
        step: &Step,
        access: &Access,
        meeting: &Meeting,
    ) {
        let found = EarlyUse {
            load: load.instruction,
            user: access.instruction,
            queue,
            age,
            item: meeting.items[1],
            address: address(access, meeting),
            witness: scene.witness(step.visit, meeting.items[0].max(meeting.items[1])),
        };
        match self.early_uses.iter_mut().find(|known| (known.user, known.queue) == (found.user, queue)) {
            Some(known) if found.age < known.age => *known = found,
            Some(_) => {}
            None => self.early_uses.push(found),
        }
    }

    /// Compares each access with the earlier ones that can still take effect.
    fn sweep(&mut self, scene: &Scene, steps: &[Step], shared: usize, timeline: &Timeline) {
        let terms = scene.terms();
        let data = self.has_data.then(|| Data::new(scene));
        let (mut reads, mut writes) = (Vec::<Touch>::new(), Vec::<Touch>::new());
        let mut now = (0, 0);
        let mut past_missing_barrier: WaveSet = 0;
        // A base that differs between waves says nothing of where the others are.
        for later in
            timeline.intervals.iter().filter(|interval| terms.spread(interval.access.base) == Spread::Group)
        {
            let id = later.access.instruction;
            if now != (later.era, later.first) {
                now = (later.era, later.first);
                past_missing_barrier = 0;
                for open in [&mut reads, &mut writes] {
                    open.retain(|(earlier, _)| earlier.era == later.era && earlier.last >= later.first);
                }
            }
            if self.footprints.work > BUDGET {
                self.uncompared = Some(id);
                return;
            }
            let is_read = later.access.shape.kind.only_reads();
            for footprint in self.footprints.of(later.step, later.access, later.waves, terms) {
                let touch = (later, footprint);
                let is_compared = later.step >= shared && !self.unguarded.contains(&id);
                if is_compared {
                    let rivals = [
                        &writes[..],
                        if is_read { &[] } else { &reads },
                        if is_read { &[] } else { std::slice::from_ref(&touch) },
                    ];
                    self.footprints.work += rivals.iter().map(|rivals| rivals.len()).sum::<usize>();
                    for earlier in rivals.into_iter().flatten() {
                        if earlier.1.is_near(&touch.1)
                            && self.footprints.do_meet([&earlier.1, &touch.1], Between::Waves)
                            && let Some(meeting) =
                                self.meeting(scene, steps, data.as_ref(), [earlier, &touch])
                        {
                            self.report(scene, steps, timeline, [earlier.0, later], &meeting);
                        }
                    }
                }
                if self.unguarded.contains(&id) {
                    reads.clear();
                    writes.clear();
                    past_missing_barrier |= later.waves;
                }
                if past_missing_barrier & later.waves != 0 {
                    self.displaced.insert(id);
                }
                if is_read { &mut reads } else { &mut writes }.push(touch);
            }
        }
    }

    /// Two work-items whose accesses race.
    fn meeting(
        &mut self,
        scene: &Scene,
        steps: &[Step],
        data: Option<&Data>,
        pair: [&Touch; 2],
    ) -> Option<Meeting> {
        let terms = scene.terms();
        let accesses = pair.map(|(interval, _)| interval.access);
        let footprints = pair.map(|(_, footprint)| footprint);
        let is_store = |access: &Access| matches!(access.shape.kind, Kind::Write | Kind::Fill);
        if accesses.iter().all(|access| access.shape.kind == Kind::Atomic) {
            return None;
        }
        let are_stores = accesses.into_iter().all(is_store);
        // What a load brings into LDS counts as other data than a register's, whatever the two are.
        let awaits_data = are_stores && data.is_none() && accesses[0].shape.kind == accesses[1].shape.kind;
        if awaits_data && accesses.iter().all(|access| self.undecided.contains(&access.instruction)) {
            return None;
        }
        let read = pair.iter().map(|touch| touch.0).find(|interval| interval.access.shape.kind == Kind::Read);
        if read.is_some_and(|read| self.are_read_ahead.get(&(read.step, read.waves)) == Some(&true)) {
            return None;
        }
        let meeting = self.footprints.find(terms, footprints, Between::Waves, |meeting| {
            let [first, second] = meeting.items;
            let stored =
                |side: usize| (&steps[pair[side].0.step].sample, accesses[side], footprints[side].part);
            let is_ordered = |named: &NamedOrder| {
                [[0, 1], [1, 0]].into_iter().any(|[one, other]| {
                    let [signaller, waiter] = [one, other].map(|side| meeting.items[side] / terms.lanes());
                    let signal = named.last_signal(signaller, waiter, pair[other].0.step);
                    signal.is_none_or(|signal| signal >= Some(pair[one].0.complete_at))
                })
            };
            is_in_lds(scene, footprints[0], meeting)
                && is_data(accesses, meeting)
                && !self.named.as_ref().is_some_and(is_ordered)
                && match data {
                    _ if !are_stores => {
                        !is_store(accesses[0]) || !is_stored_by_both(scene, accesses[0], [first, second])
                    }
                    _ if pair[0].0.step != pair[1].0.step
                        && is_stored_by_both(scene, accesses[1], [second, first]) =>
                    {
                        false
                    }
                    Some(data) => data.differs([stored(0), stored(1)], meeting),
                    None => true,
                }
        })?;
        if let Some(read) = read {
            let known = self.are_read_ahead.entry((read.step, read.waves));
            if *known.or_insert_with(|| is_read_ahead(scene, &steps[read.step], read.waves)) {
                return None;
            }
        }
        if awaits_data {
            self.undecided.extend(accesses.map(|access| access.instruction));
            return None;
        }
        Some(meeting)
    }

    fn report(
        &mut self,
        scene: &Scene,
        steps: &[Step],
        timeline: &Timeline,
        [earlier, later]: [&Interval; 2],
        meeting: &Meeting,
    ) {
        let ids = [earlier, later].map(|interval| interval.access.instruction);
        let mut late_wait = None;
        let family = scene.flow.family();
        let named_wait = self.named.as_ref().and_then(|named| {
            [(earlier, later, [0, 1]), (later, earlier, [1, 0])].into_iter().find_map(
                |(one, other, sides)| {
                    let [signaller, waiter] = sides.map(|side| meeting.items[side] / scene.terms().lanes());
                    let signal = named
                        .last_signal(signaller, waiter, other.step)?
                        .filter(|&signal| signal > one.step)?;
                    let (queue, age) = timeline.wait_before(one, signal)?;
                    Some((sides, (steps[signal].sample.instruction, queue, age)))
                },
            )
        });
        let sides = named_wait.map_or([0, 1], |(sides, _)| sides);
        let crossed = timeline.late_waits(earlier, later.first).chain(named_wait.map(|(_, wait)| wait));
        if let Some((barrier, queue, age)) = crossed.clone().next_back() {
            let is_mended = crossed.into_iter().any(|(barrier, queue, age)| {
                let mut asked = self.found.iter().filter_map(|race| race.late_wait);
                asked.any(|late| {
                    late.barrier == barrier
                        && queue.retiring_age(family, &late.waits).is_some_and(|most| most <= age)
                })
            });
            // An access after a loop meets what is in flight at each barrier that an exit follows.
            let is_repeated = !self.too_early.insert(start_of_run(steps, later.step));
            if is_mended {
                return;
            }
            let mut waits_before = self.found.iter_mut().filter_map(|race| race.late_wait.as_mut());
            let known = waits_before.find(|known| known.barrier == barrier);
            let is_known = known.is_some();
            let wait =
                known.unwrap_or_else(|| late_wait.insert(LateWait { barrier, waits: Waits::default() }));
            tighten(&mut wait.waits, queue.counter(family), age);
            if is_known || is_repeated {
                return;
            }
        } else if earlier.waves & later.waves == 0 && self.displaced.contains(&ids[0]) {
            // Waves with their own copy of the code meet an access that is known to lack a barrier.
            return;
        } else {
            let is_new_place = self.unguarded.insert(ids[1]);
            let is_new_rival = self.overtaken.insert(ids[0]);
            if !is_new_place || !is_new_rival {
                return;
            }
        }
        let visit = steps[earlier.step].visit.max(steps[later.step].visit);
        self.found.push(Race {
            accesses: sides.map(|side| (ids[side], meeting.items[side])),
            address: address(later.access, meeting),
            late_wait,
            witness: scene.witness(visit, meeting.items[0].max(meeting.items[1])),
        });
    }
}

/// The first of the accesses that lead up to a step with no branch or barrier between them.
fn start_of_run(steps: &[Step], step: usize) -> InstructionId {
    let is_in_run =
        |earlier: &&Step| earlier.visit == steps[step].visit && matches!(earlier.action, Action::Access(_));
    steps[..step].iter().rev().take_while(is_in_run).last().unwrap_or(&steps[step]).sample.instruction
}

fn address(access: &Access, meeting: &Meeting) -> Option<u32> {
    (access.base == Value::ZERO).then_some(meeting.address as u32)
}

/// A tile's padding is not written.
fn is_data(accesses: [&Access; 2], meeting: &Meeting) -> bool {
    accesses
        .iter()
        .zip(meeting.bytes_in)
        .all(|(access, distance)| access.tile.is_none_or(|tile| tile.has(distance)))
}

/// Hardware drops what lies outside.
fn is_in_lds(scene: &Scene, footprint: &Footprint, meeting: &Meeting) -> bool {
    let size = scene.flow.program.target.processor.lds_size();
    footprint.base != Value::ZERO || (0..size.into()).contains(&meeting.address)
}

/// Whether another work-item's wave stores to the same address as the storer, with the same instruction. Then it makes
/// no difference which wave's store lands last, for a later read or over an earlier store, or else the two stores race.
fn is_stored_by_both(scene: &Scene, store: &Access, [storer, other]: [usize; 2]) -> bool {
    let terms = scene.terms();
    let lanes = scene.terms().lanes();
    let others = Access { waves: store.waves & 1 << (other / lanes), ..*store };
    let stored = store.past_base(terms, storer / lanes, storer % lanes);
    others.items(terms).any(|(_, address)| Some(address) == stored)
}
