//! Which work-items of two accesses touch one byte.
//!
//! Most accesses are one of a few vectors plus a number. So each vector is sorted once, and whether two of them meet
//! is remembered for each distance between them. That is decided on runs of bytes, of which there are far fewer than lanes.

use std::ops::Range;

use arrayvec::ArrayVec;
use foldhash::HashMap;

use super::access::{Access, lanes_in};
use crate::values::{Terms, Value, WaveSet, waves_in};

/// The bytes that some waves touch at one of an access's offsets.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Footprint {
    pub base: Value,
    /// Past the base. It holds them all.
    pub extent: Range<i64>,
    /// Which of the access's offsets it is for.
    pub part: usize,
    /// An index of [`Footprints::outlines`].
    outline: u32,
    shift: i64,
}

impl Footprint {
    #[inline]
    pub fn is_near(&self, other: &Footprint) -> bool {
        self.extent.start < other.extent.end
            && other.extent.start < self.extent.end
            && self.base == other.base
    }
}

/// One for each of an access's offsets, or none if no lane is known.
pub(super) type Parts = ArrayVec<Footprint, 2>;

/// All that an [`Outline`] follows from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    vector: Value,
    exec: Value,
    waves: WaveSet,
    bytes: u32,
}

/// The bytes of a footprint before its shift.
struct Outline {
    /// Each known lane's number in the vector, with its work-item, in order.
    lanes: Vec<(u32, u16)>,
    bytes: i64,
    /// The stretches that the same waves touch, in order.
    runs: Vec<(Range<i64>, WaveSet)>,
}

impl Outline {
    fn new(Key { vector, exec, waves, bytes }: Key, terms: &Terms) -> Outline {
        let bytes = i64::from(bytes);
        let mut lanes = Vec::new();
        // The places at which a wave's bytes begin or end.
        let mut edges = Vec::<(i64, WaveSet)>::new();
        for wave in waves_in(waves) {
            let on = terms.in_wave(exec, wave).unwrap_or_else(|| terms.bounds(exec).ones);
            let item = |lane| (wave * terms.lanes() + lane) as u16;
            let known = |lane| Some((terms.in_lane(vector, wave, lane)? as u32, item(lane)));
            let first = lanes.len();
            lanes.extend(lanes_in(on).filter_map(known));
            lanes[first..].sort_unstable();
            for run in lanes[first..].chunk_by(|one, next| i64::from(next.0 - one.0) <= bytes) {
                let ends = [i64::from(run[0].0), i64::from(run[run.len() - 1].0) + bytes];
                edges.extend(ends.map(|place| (place, 1 << wave)));
            }
        }
        lanes.sort();
        edges.sort();
        let mut present = 0;
        let run = |pair: &[(i64, WaveSet)]| {
            present ^= pair[0].1;
            (present != 0 && pair[0].0 < pair[1].0).then_some((pair[0].0..pair[1].0, present))
        };
        Outline { lanes, bytes, runs: edges.windows(2).filter_map(run).collect() }
    }

    /// Whether it shares a byte with another that lies `distance` further on.
    fn meets(&self, other: &Outline, distance: i64, between: Between) -> bool {
        let (mut ones, mut others) = (&self.runs[..], &other.runs[..]);
        while let ([(one, one_waves), later_ones @ ..], [(other, other_waves), later_others @ ..]) =
            (ones, others)
        {
            let has_pair = match between {
                Between::Waves => !(one_waves | other_waves).is_power_of_two(),
                Between::LanesOfOneWave => one_waves & other_waves != 0,
            };
            if has_pair && one.start < other.end + distance && other.start + distance < one.end {
                return true;
            }
            if one.end <= other.end + distance { ones = later_ones } else { others = later_others }
        }
        false
    }
}

/// A work-item of each of two footprints, and the first byte that they share.
#[derive(Clone, Copy)]
pub(super) struct Meeting {
    pub items: [usize; 2],
    /// Past the base.
    pub address: i64,
    /// How far into each one's data that byte lies.
    pub bytes_in: [u32; 2],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Between {
    Waves,
    LanesOfOneWave,
}

#[derive(Default)]
pub(super) struct Footprints {
    outlines: Vec<Outline>,
    indexes: HashMap<Key, u32>,
    /// For each step of the current path, the waves that it was last asked for, and the answer.
    of_steps: Vec<(WaveSet, Parts)>,
    do_meet: HashMap<([u32; 2], i64, Between), bool>,
    /// Roughly, the pairs of lanes or runs that have been compared.
    pub work: usize,
}

impl Footprints {
    /// For a path of `steps` steps, of which the first `shared` are those of the path before.
    pub fn begin_path(&mut self, shared: usize, steps: usize) {
        self.of_steps.truncate(shared);
        self.of_steps.resize_with(steps, Default::default);
    }

    /// Those of some of the waves that make a step's access.
    #[inline]
    pub fn of(&mut self, step: usize, access: &Access, waves: WaveSet, terms: &Terms) -> Parts {
        if self.of_steps[step].0 != waves {
            self.of_steps[step] = (waves, self.work_out(access, waves, terms));
        }
        self.of_steps[step].1.clone()
    }

    fn work_out(&mut self, access: &Access, waves: WaveSet, terms: &Terms) -> Parts {
        let (vector, number) = access.vector_and_number(terms);
        let key = Key { vector, exec: access.exec, waves, bytes: access.bytes() };
        let outline = *self.indexes.entry(key).or_insert_with(|| {
            self.outlines.push(Outline::new(key, terms));
            self.outlines.len() as u32 - 1
        });
        let runs = &self.outlines[outline as usize].runs;
        let Some(((first, _), (last, _))) = runs.first().zip(runs.last()) else { return Parts::new() };
        let footprint = |(part, &offset): (usize, &u32)| {
            let shift = i64::from(number.wrapping_add(offset) as i32);
            Footprint {
                base: access.base,
                extent: shift + first.start..shift + last.end,
                part,
                outline,
                shift,
            }
        };
        access.shape.offsets().iter().enumerate().map(footprint).collect()
    }

    /// Whether two near footprints share a byte.
    #[inline]
    pub fn do_meet(&mut self, pair: [&Footprint; 2], between: Between) -> bool {
        let indexes = [pair[0].outline, pair[1].outline];
        let distance = pair[1].shift - pair[0].shift;
        *self.do_meet.entry((indexes, distance, between)).or_insert_with(|| {
            let [one, other] = indexes.map(|index| &self.outlines[index as usize]);
            self.work += one.runs.len() + other.runs.len();
            one.meets(other, distance, between)
        })
    }

    /// The first meeting that passes a test, of two footprints that [do meet](Self::do_meet).
    pub fn find(
        &mut self,
        terms: &Terms,
        pair: [&Footprint; 2],
        between: Between,
        passes: impl FnMut(&Meeting) -> bool,
    ) -> Option<Meeting> {
        let outlines = pair.map(|footprint| &self.outlines[footprint.outline as usize]);
        self.work += outlines[0].lanes.len() + outlines[1].lanes.len();
        let wave_bits = terms.lanes().ilog2();
        let is_wanted = |meeting: &Meeting| {
            (meeting.items[0] >> wave_bits == meeting.items[1] >> wave_bits)
                == (between == Between::LanesOfOneWave)
        };
        let shifts = pair.map(|footprint| footprint.shift);
        meetings(outlines, shifts).inspect(|_| self.work += 1).filter(is_wanted).find(passes)
    }
}

fn meetings([one, other]: [&Outline; 2], shifts: [i64; 2]) -> impl Iterator<Item = Meeting> {
    let mut others = &other.lanes[..];
    one.lanes.iter().flat_map(move |&(number, item)| {
        let start = shifts[0] + i64::from(number);
        let start_of = move |&(number, _): &(u32, u16)| shifts[1] + i64::from(number);
        let passed = others.iter().take_while(|lane| start_of(lane) + other.bytes <= start).count();
        others = &others[passed..];
        others.iter().take_while(move |lane| start_of(lane) < start + one.bytes).map(move |lane| {
            let address = start.max(start_of(lane));
            let bytes_in = [start, start_of(lane)].map(|start| (address - start) as u32);
            Meeting { items: [item.into(), lane.1.into()], address, bytes_in }
        })
    })
}
