//! One execution of an LDS instruction, with the addresses of its lanes.

use gcnls_asm::InstructionId;
use gcnls_isa::semantics::Binary;
use gcnls_isa::{Addressing, Register, Traits};

use super::shape::{Kind, Shape};
use super::tile::Tile;
use crate::flow::Flow;
use crate::values::{Parts, Sample, Spread, Terms, Trace, Value, WaveSet, waves_in};

/// A lane's addresses are `base + lanes` plus each of the shape's offsets, in 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub instruction: InstructionId,
    pub shape: Shape,
    pub waves: WaveSet,
    pub exec: Value,
    /// An unknown that the lanes of a wave share, or zero.
    pub base: Value,
    /// It may be known in only some lanes, or in none.
    pub lanes: Value,
    /// What a tensor instruction copies. It counts as an access by the first lane.
    pub tile: Option<Tile>,
}

impl Access {
    /// From a sample that these waves gave, under a probe that takes what [`is_address`](super::is_address) does.
    pub fn new(flow: &Flow, trace: &mut Trace, waves: WaveSet, sample: &Sample) -> Option<Access> {
        let op = flow.op(sample.instruction);
        let shape = Shape::of(op)?;
        let tile = match op.is(Traits::TENSOR) {
            true => Some(Tile::groups(op, trace, waves, sample).pop().filter(|group| group.1 == waves)?.0),
            false => None,
        };
        let mut address = trace.before(sample, shape.register);
        let terms = &mut trace.terms;
        if shape.register == Register::M0 {
            let width = if flow.program.target.processor.lds_size() > 1 << 16 { 18 } else { 16 };
            let first = terms.truncate(address, width);
            let lane = terms.lane();
            let step = terms.binary(Binary::Multiply, 32, lane, Value::number(shape.alignment().into()));
            address = terms.binary(Binary::Add, 32, first, step);
        }
        let (base, lanes) = match terms.parts(address, 32) {
            Parts { unknown, known } if terms.spread(unknown) <= Spread::Wave => (unknown, known),
            _ => (Value::ZERO, address),
        };
        let exec = if tile.is_some() { Value::number(1) } else { sample.exec };
        Some(Access { instruction: sample.instruction, shape, waves, exec, base, lanes, tile })
    }

    /// At each address.
    pub fn bytes(&self) -> u32 {
        self.tile.map_or(self.shape.bytes.into(), |tile| tile.bytes)
    }

    /// The lanes of a wave that are known to be on.
    pub fn active(&self, terms: &Terms, wave: usize) -> u64 {
        let on = || terms.in_wave(self.exec, wave).unwrap_or_else(|| terms.bounds(self.exec).ones);
        if self.waves >> wave & 1 != 0 { on() } else { 0 }
    }

    /// The lanes of a wave that are not known to be off.
    pub fn maybe_active(&self, terms: &Terms, wave: usize) -> u64 {
        let on = || terms.in_wave(self.exec, wave).unwrap_or_else(|| terms.bounds(self.exec).possible());
        if self.waves >> wave & 1 != 0 { on() } else { 0 }
    }

    /// How far past `base` a lane's first address lies, whether or not the lane is on.
    pub fn past_base(&self, terms: &Terms, wave: usize, lane: usize) -> Option<u32> {
        Some((terms.in_lane(self.lanes, wave, lane)? as u32).wrapping_add(self.shape.offsets()[0]))
    }

    /// The first address of a lane that is known to be on.
    pub fn address(&self, terms: &Terms, wave: usize, lane: usize) -> Option<u32> {
        let is_known = self.base == Value::ZERO && self.active(terms, wave) >> lane & 1 != 0;
        self.past_base(terms, wave, lane).filter(|_| is_known)
    }

    /// What `base` leaves when divided by a power of two.
    pub fn base_modulo(&self, terms: &Terms, modulus: u32) -> Option<u32> {
        let bounds = terms.bounds(self.base);
        (bounds.unknown as u32).is_multiple_of(modulus).then_some(bounds.ones as u32 % modulus)
    }

    /// `lanes`, as a vector that other accesses are likely to share and a number.
    pub(super) fn vector_and_number(&self, terms: &Terms) -> (Value, u32) {
        match terms.is_known(self.lanes) {
            true => (Value::of(self.lanes.term), self.lanes.offset as u32),
            false => (self.lanes, 0),
        }
    }

    /// Its pattern, and how far its first addresses lie past the pattern's vector.
    pub(super) fn pattern(&self, terms: &Terms) -> (Pattern, u32) {
        let (vector, number) = self.vector_and_number(terms);
        let offset = number.wrapping_add(self.shape.offsets()[0]);
        let Shape { kind, bytes, addressing, .. } = self.shape;
        let pattern = Pattern {
            vector,
            base: self.base,
            exec: self.exec,
            waves: self.waves,
            shape: (kind, bytes, addressing, self.shape.offsets().len() as u8),
            skew: (offset % self.shape.alignment().max(4)) as u8,
        };
        (pattern, offset)
    }

    /// Each lane that is known to be on and has a known address, as its work-item and [`Access::past_base`].
    pub(super) fn items(&self, terms: &Terms) -> impl Iterator<Item = (usize, u32)> {
        waves_in(self.waves).flat_map(move |wave| {
            let lanes = lanes_in(self.active(terms, wave) & terms.known_in(self.lanes, wave));
            lanes.filter_map(move |lane| {
                Some((wave * terms.lanes() + lane, self.past_base(terms, wave, lane)?))
            })
        })
    }
}

/// Accesses with one pattern differ by an aligned number of whole dwords, so they meet the same conflicts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Pattern {
    vector: Value,
    base: Value,
    exec: Value,
    waves: WaveSet,
    shape: (Kind, u8, Addressing, u8),
    skew: u8,
}

/// The lanes in a mask, in order.
pub(super) fn lanes_in(mut mask: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}
