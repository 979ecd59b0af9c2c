//! Which work-items of two accesses touch one byte.
//!
//! Most accesses are one of a few vectors plus a number. So each vector is sorted once, and whether two of them meet
//! is remembered for each distance between them.

use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;

use super::access::{Access, lanes_in};
use crate::values::{Terms, Value, WaveSet, waves_in};

/// The bytes that some waves touch at one of an access's offsets.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Footprint {
    pub base: Value,
    /// Past the base. It holds them all, and is empty if no lane is known.
    pub extent: Range<i64>,
    /// Which of the access's offsets it is for.
    pub part: usize,
    outline: Outline,
    shift: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Outline {
    vector: Value,
    exec: Value,
    waves: WaveSet,
    bytes: u32,
}

impl Footprint {
    /// One for each of its offsets.
    pub fn of(access: &Access, waves: WaveSet, terms: &Terms) -> impl Iterator<Item = Footprint> {
        let (vector, number) = access.vector_and_number(terms);
        let outline = Outline { vector, exec: access.exec, waves, bytes: access.bytes() };
        let bounds = terms.bounds(vector);
        let is_seen =
            waves_in(waves).any(|wave| access.active(terms, wave) & terms.known_in(vector, wave) != 0);
        access.shape.offsets().iter().enumerate().filter(move |_| is_seen).map(move |(part, &offset)| {
            let shift = i64::from(number.wrapping_add(offset) as i32);
            let extent = shift + bounds.min as i64..shift + bounds.max as i64 + i64::from(outline.bytes);
            Footprint { base: access.base, extent, part, outline, shift }
        })
    }

    #[inline]
    pub fn is_near(&self, other: &Footprint) -> bool {
        self.extent.start < other.extent.end
            && other.extent.start < self.extent.end
            && self.base == other.base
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

/// Each lane's number in a vector, with its work-item, in order.
type Sorted = Rc<[(u32, u16)]>;

#[derive(Default)]
pub(super) struct Footprints {
    sorted: HashMap<Outline, Sorted>,
    do_meet: HashMap<(Outline, Outline, i64, Between), bool>,
    /// Roughly, the pairs of lanes that have been compared.
    pub work: usize,
}

impl Footprints {
    /// The first meeting of two near footprints that passes a test.
    pub fn find(
        &mut self,
        terms: &Terms,
        pair: [&Footprint; 2],
        between: Between,
        mut passes: impl FnMut(&Meeting) -> bool,
    ) -> Option<Meeting> {
        let key = (pair[0].outline, pair[1].outline, pair[1].shift - pair[0].shift, between);
        if self.do_meet.get(&key) == Some(&false) {
            return None;
        }
        let [ones, others] = pair.map(|footprint| self.sorted(terms, footprint.outline));
        self.work += ones.len() + others.len();
        let wave_bits = terms.lanes().ilog2();
        let is_wanted = |meeting: &Meeting| {
            (meeting.items[0] >> wave_bits == meeting.items[1] >> wave_bits)
                == (between == Between::LanesOfOneWave)
        };
        let mut meetings =
            meetings(pair, &ones, &others).inspect(|_| self.work += 1).filter(is_wanted).peekable();
        self.do_meet.insert(key, meetings.peek().is_some());
        meetings.find(|meeting| passes(meeting))
    }

    fn sorted(&mut self, terms: &Terms, outline: Outline) -> Sorted {
        let sort = || {
            let mut sorted = Vec::new();
            for wave in waves_in(outline.waves) {
                let on = terms.in_wave(outline.exec, wave).unwrap_or_else(|| terms.bounds(outline.exec).ones);
                let known = |lane| {
                    Some((
                        terms.in_lane(outline.vector, wave, lane)? as u32,
                        (wave * terms.lanes() + lane) as u16,
                    ))
                };
                sorted.extend(lanes_in(on).filter_map(known));
            }
            sorted.sort_unstable();
            sorted.into()
        };
        self.sorted.entry(outline).or_insert_with(sort).clone()
    }
}

fn meetings<'a>(
    [one, other]: [&'a Footprint; 2],
    ones: &'a [(u32, u16)],
    mut others: &'a [(u32, u16)],
) -> impl Iterator<Item = Meeting> {
    ones.iter().flat_map(move |&(number, item)| {
        let start = one.shift + i64::from(number);
        let start_of = move |&(number, _): &(u32, u16)| other.shift + i64::from(number);
        let passed =
            others.iter().take_while(|lane| start_of(lane) + i64::from(other.outline.bytes) <= start).count();
        others = &others[passed..];
        others.iter().take_while(move |lane| start_of(lane) < start + i64::from(one.outline.bytes)).map(
            move |lane| {
                let address = start.max(start_of(lane));
                let bytes_in = [start, start_of(lane)].map(|start| (address - start) as u32);
                Meeting { items: [item.into(), lane.1.into()], address, bytes_in }
            },
        )
    })
}
