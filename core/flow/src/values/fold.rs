//! Makes the term for an operation that no rule simplifies, and computes it in the lanes where its operands are known.

use std::borrow::Cow;
use std::hash::BuildHasher;

use gcnls_isa::semantics::{Binary, ones};

use super::bounds::Bounds;
use super::terms::{Spread, Term, Terms, Value};
use super::trace::WaveSet;
use super::vector::Vector;

impl Terms {
    pub fn per_item(&mut self, number: impl FnMut(usize) -> u64) -> Value {
        self.vector(Vector::whole((0..self.shape.items()).map(number).collect()))
    }

    pub fn per_wave(&mut self, number: impl FnMut(usize) -> u64) -> Value {
        self.vector(Vector::whole((0..self.shape.waves).map(number).collect()))
    }

    /// Is 1 in these waves, and 0 in the others.
    pub(super) fn wave_flags(&mut self, waves: WaveSet) -> Value {
        if waves.count_ones() as usize == self.shape.waves {
            return Value::number(1);
        }
        if let Some(&flags) = self.wave_flags.get(&waves) {
            return flags;
        }
        let flags = self.per_wave(|wave| (waves >> wave & 1).into());
        self.wave_flags.insert(waves, flags);
        flags
    }

    /// The value of a vector that is known whole.
    fn vector(&mut self, mut vector: Vector) -> Value {
        let offset = vector.normalise(self.shape);
        let hash = self.vectors.hasher().hash_one(&vector.numbers);
        let mut alike = self.vectors.get(&hash).into_iter().flatten().copied();
        let stored = alike.find(|&term| self.entry(term).vector.as_deref() == Some(&vector));
        let term = stored.unwrap_or_else(|| {
            let spread = if vector.is_per_wave(self.shape) { Spread::Wave } else { Spread::Lane };
            let term = self.push(Term::Vector, spread, vector.bounds(), Some(vector.into())).term;
            self.vectors.entry(hash).or_default().push(term);
            term
        });
        Value { offset, ..Value::of(term) }
    }

    pub(super) fn fold(&mut self, term: Term) -> Value {
        self.remembered(term, |terms| terms.make(term))
    }

    pub(super) fn make(&mut self, term: Term) -> Value {
        let vector = self.known_lanes(term);
        let spread = match term {
            Term::LaneBit(_) => Spread::Lane,
            Term::Ballot(_) => Spread::Wave,
            Term::Shuffle(_, from) => self.spread(from).max(Spread::Wave),
            _ => term.operands().map(|operand| self.spread(operand)).max().unwrap_or(Spread::Group),
        };
        self.with_lanes(term, spread, self.bounds_of(term), vector)
    }

    /// A term with the numbers that are known of it. If that is all of them, they take its place.
    pub(super) fn with_lanes(
        &mut self,
        term: Term,
        spread: Spread,
        bounds: Bounds,
        vector: Option<Vector>,
    ) -> Value {
        match vector {
            Some(vector) if vector.known.iter().all(|&known| known == self.shape.all_lanes()) => {
                self.vector(Vector::whole(vector.numbers))
            }
            _ => {
                let vector = vector.filter(|vector| vector.known.iter().any(|&known| known != 0));
                self.push(term, spread, bounds, vector.map(Box::new))
            }
        }
    }

    fn bounds_of(&self, term: Term) -> Bounds {
        match term {
            Term::Wrapped(a) | Term::Shuffle(a, _) => self.bounds(a),
            Term::Unary(operator, width, a) => self.bounds(a).unary(operator, width),
            Term::Binary(operator, width, a, b) => self.bounds(a).binary(operator, width, self.bounds(b)),
            Term::Select(_, then, otherwise) => self.bounds(then).join(self.bounds(otherwise)),
            Term::Pair(low, high) => {
                let high = self.bounds(high).binary(Binary::ShiftLeft, 64, Bounds::exactly(32));
                high.binary(Binary::Add, 64, self.bounds(low))
            }
            Term::LaneBit(_) => Bounds::of_width(1),
            Term::Ballot(_) => Bounds::of_width(self.lanes() as u8),
            Term::Zero | Term::Vector | Term::Symbol(_) | Term::Opaque(..) => Bounds::of_width(64),
        }
    }

    fn has_known_lanes(&self, value: Value) -> bool {
        value.constant().is_some() || self.entry(value.term).vector.is_some()
    }

    /// The lanes of a wave in which a value is known.
    pub fn known_in(&self, value: Value, wave: usize) -> u64 {
        match &self.entry(value.term).vector {
            Some(vector) => vector.known_in(wave, self.shape),
            None if value.constant().is_some() => self.shape.all_lanes(),
            None => 0,
        }
    }

    /// A number for each work-item, of which those of unknown lanes mean nothing.
    pub fn numbers(&self, value: Value) -> Vec<u64> {
        self.expand(value, self.shape.items()).into_owned()
    }

    /// The same, with `count` the number of work-items or of waves.
    fn expand(&self, value: Value, count: usize) -> Cow<'_, [u64]> {
        let Some(vector) = &self.entry(value.term).vector else { return vec![value.offset; count].into() };
        if vector.numbers.len() == count && value == Value::of(value.term) {
            return Cow::Borrowed(&vector.numbers);
        }
        let mask = ones(value.width);
        let mut numbers = Vec::with_capacity(count);
        let own = vector.numbers.iter().map(|number| number.wrapping_add(value.offset) & mask);
        if vector.numbers.len() == count {
            numbers.extend(own);
        } else {
            own.for_each(|number| numbers.extend(std::iter::repeat_n(number, self.shape.lanes)));
        }
        numbers.into()
    }

    /// Applies a function in each lane, or once in each wave if no operand differs within one.
    fn map<const N: usize>(&self, operands: [Value; N], function: impl Fn([u64; N]) -> u64) -> Vector {
        let lengths = operands
            .iter()
            .filter_map(|operand| Some(self.entry(operand.term).vector.as_ref()?.numbers.len()));
        let count = lengths.max().unwrap_or(self.shape.waves);
        let columns = operands.map(|operand| self.expand(operand, count));
        let columns = columns.each_ref().map(|column| &column[..count]);
        let known_in =
            |wave| operands.iter().fold(u64::MAX, |known, &operand| known & self.known_in(operand, wave));
        let mut numbers = columns[0].to_vec();
        for (index, number) in numbers.iter_mut().enumerate() {
            *number = function(std::array::from_fn(|operand| columns[operand][index]));
        }
        Vector { numbers, known: (0..self.shape.waves).map(known_in).collect() }
    }

    /// The operators of addresses and masks each get loops of their own, which the compiler can vectorise.
    fn map_binary(&self, operator: Binary, width: u8, [a, b]: [Value; 2]) -> Vector {
        macro_rules! with_own_loops {
            ($($own:ident)*) => {
                match (operator, b.constant()) {
                    $((Binary::$own, Some(b)) => self.map([a], |[a]| Binary::$own.fold(width, a, b)),
                    (Binary::$own, None) => self.map([a, b], |[a, b]| Binary::$own.fold(width, a, b)),)*
                    _ => self.map([a, b], |[a, b]| operator.fold(width, a, b)),
                }
            };
        }
        with_own_loops!(Add Subtract Multiply And Or Xor ShiftRight SignedShiftRight Equal Less SignedLess Carry)
    }

    fn known_lanes(&self, term: Term) -> Option<Vector> {
        if let Term::Select(condition, then, otherwise) = term {
            let is_useful = self.has_known_lanes(then) || self.has_known_lanes(otherwise);
            return (is_useful && self.has_known_lanes(condition))
                .then(|| self.selected(condition, then, otherwise));
        }
        if !term.operands().all(|operand| self.has_known_lanes(operand)) {
            return None;
        }
        let waves = 0..self.shape.waves;
        let lanes = self.shape.lanes;
        let all_or_none =
            |value: Value, wave| u64::from(self.known_in(value, wave) == self.shape.all_lanes());
        let known_if_whole =
            |value| waves.clone().map(|wave| all_or_none(value, wave) * self.shape.all_lanes()).collect();
        Some(match term {
            Term::Wrapped(a) => self.map([a], |[a]| a),
            Term::Unary(operator, width, a) => self.map([a], |[a]| operator.fold(width, a)),
            Term::Binary(operator, width, a, b) => self.map_binary(operator, width, [a, b]),
            Term::Pair(low, high) => self.map([low, high], |[low, high]| low | high << 32),
            Term::LaneBit(mask) => {
                let mut numbers = self.numbers(mask);
                for wave in numbers.chunks_mut(lanes) {
                    wave.iter_mut().enumerate().for_each(|(lane, mask)| *mask = *mask >> lane & 1);
                }
                Vector { numbers, known: known_if_whole(mask) }
            }
            Term::Ballot(condition) => {
                Vector { numbers: self.set_lanes(condition), known: known_if_whole(condition) }
            }
            Term::Shuffle(value, from) => self.gathered(value, from),
            Term::Zero | Term::Vector | Term::Symbol(_) | Term::Select(..) | Term::Opaque(..) => return None,
        })
    }

    /// For each wave, the lanes in which a condition is 1. The bits of unknown lanes mean nothing.
    pub(super) fn set_lanes(&self, condition: Value) -> Vec<u64> {
        if self.entry(condition.term).vector.as_ref().is_none_or(|vector| vector.is_per_wave(self.shape)) {
            let flags = self.expand(condition, self.shape.waves);
            return flags.iter().map(|flag| (flag & 1) * self.shape.all_lanes()).collect();
        }
        let mask = |wave: &[u64]| wave.iter().rev().fold(0, |mask, bit| mask << 1 | bit & 1);
        self.expand(condition, self.shape.items()).chunks(self.shape.lanes).map(mask).collect()
    }

    fn selected(&self, condition: Value, then: Value, otherwise: Value) -> Vector {
        let choose = |[condition, then, otherwise]: [u64; 3]| if condition != 0 { then } else { otherwise };
        let known_in = |(wave, set): (usize, u64)| {
            let chosen = self.known_in(then, wave) & set | self.known_in(otherwise, wave) & !set;
            self.known_in(condition, wave) & chosen
        };
        let known = self.set_lanes(condition).into_iter().enumerate().map(known_in).collect();
        Vector { known, ..self.map([condition, then, otherwise], choose) }
    }

    fn gathered(&self, value: Value, from: Value) -> Vector {
        self.by_lane(|wave, lane| {
            let source = self.in_lane(from, wave, lane)? as usize % self.shape.lanes;
            self.in_lane(value, wave, source)
        })
    }

    pub(super) fn by_lane(&self, number: impl Fn(usize, usize) -> Option<u64>) -> Vector {
        let mut vector = Vector { numbers: vec![0; self.shape.items()], known: vec![0; self.shape.waves] };
        for (wave, slots) in vector.numbers.chunks_mut(self.shape.lanes).enumerate() {
            for (lane, slot) in slots.iter_mut().enumerate() {
                if let Some(number) = number(wave, lane) {
                    *slot = number;
                    vector.known[wave] |= 1 << lane;
                }
            }
        }
        vector
    }
}
