//! The operations between a wave's masks and its lanes, and between lanes.

use gcnls_isa::semantics::Binary;

use super::bounds::Bounds;
use super::terms::{Spread, Symbol, Term, Terms, Value};

impl Terms {
    pub fn all_lanes(&self) -> Value {
        Value::number(self.shape.all_lanes())
    }

    /// The lane's number in its wave.
    pub fn lane(&mut self) -> Value {
        let lanes = self.lanes();
        self.remembered(Term::Vector, |terms| terms.per_item(|item| (item % lanes) as u64))
    }

    pub fn lane_bit(&mut self, mask: Value) -> Value {
        if mask == self.all_lanes() || mask == Value::ZERO {
            return Value::number(mask.offset & 1);
        }
        if let Some((condition, arms)) = self.as_choice(mask) {
            let [then, otherwise] = arms.map(|arm| self.lane_bit(arm));
            return self.select(condition, then, otherwise);
        }
        match self.bare(mask) {
            Some(Term::Ballot(condition)) => condition,
            _ => self.fold(Term::LaneBit(mask)),
        }
    }

    /// The lanes in which a condition is 1, active or not.
    fn mask_of(&mut self, condition: Value) -> Value {
        match self.bare(condition) {
            _ if self.spread(condition) <= Spread::Wave => {
                self.select(condition, self.all_lanes(), Value::ZERO)
            }
            Some(Term::LaneBit(mask)) => mask,
            _ => self.fold(Term::Ballot(condition)),
        }
    }

    /// The lanes of `exec` in which a condition is 1.
    pub fn ballot(&mut self, mut condition: Value, exec: Value) -> Value {
        // What is unknown only in lanes that are off does not matter.
        if !self.is_known(condition) && self.entry(condition.term).vector.is_some() && self.is_known(exec) {
            let is_active = self.lane_bit(exec);
            condition = self.select(is_active, condition, Value::ZERO);
        }
        let mask = self.mask_of(condition);
        self.and_masks(mask, exec)
    }

    /// A value that is right in the lanes of a mask. It leaves out what writes under other masks put elsewhere.
    #[inline]
    pub(super) fn in_lanes_of(&mut self, mask: Value, mut value: Value) -> Value {
        while let Term::Select(condition, then, otherwise) = self.term(value.term) {
            let set = self.mask_of(condition);
            let arm = match self.and_masks(mask, set) {
                both if both == mask => then,
                Value::ZERO => otherwise,
                _ => break,
            };
            value = self.instead_of_term(value, arm);
        }
        value
    }

    pub fn shuffle(&mut self, mut value: Value, from: Value) -> Value {
        // Compilers spill scalars to single lanes.
        if let Some(lane) = from.constant() {
            value = self.in_lanes_of(Value::number(1 << (lane % self.lanes() as u64)), value);
        }
        if self.spread(value) <= Spread::Wave {
            return value;
        }
        let parts = self.parts(value, 32);
        if parts.unknown == Value::ZERO || self.spread(parts.unknown) == Spread::Lane {
            return self.fold(Term::Shuffle(value, from));
        }
        let moved = self.shuffle(parts.known, from);
        self.binary(Binary::Add, 32, parts.unknown, moved)
    }

    /// Each lane of `exec` sends its value to another. The highest sender wins, and a lane without one gets 0.
    pub fn scatter(&mut self, value: Value, to: Value, exec: Value) -> Value {
        let vector = self.by_lane(|wave, lane| {
            let active = self.in_wave(exec, wave)?;
            for sender in (0..self.lanes()).rev().filter(|sender| active >> sender & 1 != 0) {
                if self.in_lane(to, wave, sender)? == lane as u64 {
                    return self.in_lane(value, wave, sender);
                }
            }
            Some(0)
        });
        let symbol = Term::Symbol(Symbol::Unknown(u32::MAX));
        self.with_lanes(symbol, Spread::Lane, Bounds::of_width(32), Some(vector))
    }
}

impl Terms {
    /// Some bits of a scalar in one wave, if those are known.
    pub fn bits_in_wave(&self, value: Value, wave: usize, low: u16, width: u16) -> Option<u32> {
        let field = |bits: u64| (bits >> low & ((1 << width) - 1)) as u32;
        let bounds = self.bounds(value);
        self.in_wave(value, wave).or((field(bounds.unknown) == 0).then_some(bounds.ones)).map(field)
    }
}
