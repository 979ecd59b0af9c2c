//! Sets of integers, as ranges and known bits.

use smallvec::{SmallVec, smallvec};

/// The number of values that a register can hold.
pub const WORD: i64 = 1 << 32;

type Ranges = SmallVec<[(i64, i64); 2]>;

/// The numbers in some ranges that have the known bits, in two's complement.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct ValueSet {
    /// Inclusive, sorted and disjoint. Each starts at a member.
    ranges: Ranges,
    bits: KnownBits,
}

/// A derived one would copy the ranges one at a time.
impl Clone for ValueSet {
    #[inline]
    fn clone(&self) -> ValueSet {
        let ranges = match self.ranges[..] {
            [only] => Ranges::from_buf_and_len([only; 2], 1),
            _ => Ranges::from_slice(&self.ranges),
        };
        ValueSet { ranges, bits: self.bits }
    }
}

/// Among the low 32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct KnownBits {
    mask: i64,
    ones: i64,
}

impl KnownBits {
    /// The least number from `start` on that has these bits.
    fn next(self, start: i64) -> i64 {
        let Some(highest_wrong) = ((start ^ self.ones) & self.mask).checked_ilog2() else { return start };
        let below = (2 << highest_wrong) - 1;
        match self.ones >> highest_wrong & 1 {
            1 => start & !below | self.ones & below,
            // The bit has to be cleared, so one is carried into the free bits above it.
            _ => ((start | self.mask | below) + 1) & !self.mask | self.ones,
        }
    }

    /// The bits that both know to be the same.
    fn common(self, other: KnownBits) -> KnownBits {
        let mask = self.mask & other.mask & !(self.ones ^ other.ones);
        KnownBits { mask, ones: self.ones & mask }
    }

    /// After an addition or a negation, only the known bits below the first unknown one stay known.
    fn after(self, arithmetic: impl Fn(i64) -> i64) -> KnownBits {
        let mask = (1 << self.mask.trailing_ones()) - 1;
        KnownBits { mask, ones: arithmetic(self.ones) & mask }
    }
}

impl ValueSet {
    /// Every value of a register, and every difference of two.
    pub fn any() -> ValueSet {
        ValueSet::range(1 - WORD, WORD - 1)
    }

    pub fn range(first: i64, last: i64) -> ValueSet {
        let ranges = if first <= last { smallvec![(first, last)] } else { Ranges::new() };
        ValueSet { ranges, bits: KnownBits::default() }
    }

    pub fn of(number: i64) -> ValueSet {
        ValueSet::range(number, number)
    }

    /// Any number whose low 32 bits are `ones`, but for those that are `unknown`.
    pub fn with_bits(ones: u32, unknown: u32) -> ValueSet {
        let bits = KnownBits { mask: (!unknown).into(), ones: (ones & !unknown).into() };
        ValueSet::new(ValueSet::any().ranges, bits)
    }

    fn new(ranges: impl IntoIterator<Item = (i64, i64)>, bits: KnownBits) -> ValueSet {
        let mut sorted = Ranges::new();
        for (first, last) in ranges.into_iter().map(|(first, last)| (bits.next(first), last)) {
            if first <= last {
                sorted.push((first, last));
            }
        }
        if sorted.len() < 2 {
            return ValueSet { ranges: sorted, bits };
        }
        sorted.sort_unstable();
        sorted.dedup_by(|later, earlier| {
            let touches = later.0 <= bits.next(earlier.1 + 1);
            if touches {
                earlier.1 = earlier.1.max(later.1);
            }
            touches
        });
        ValueSet { ranges: sorted, bits }
    }

    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    pub fn is_one_number(&self) -> bool {
        matches!(self.ranges[..], [(first, last)] if self.bits.next(first + 1) > last)
    }

    /// What an operation on it costs.
    pub fn range_count(&self) -> usize {
        self.ranges.len()
    }

    pub fn intersection(&self, other: &ValueSet) -> ValueSet {
        let (own, others) = (self.bits, other.bits);
        if (own.ones ^ others.ones) & own.mask & others.mask != 0 {
            return ValueSet::default();
        }
        let bits = KnownBits { mask: own.mask | others.mask, ones: own.ones | others.ones };
        let ranges = overlaps(&self.ranges, &other.ranges);
        if bits.mask == 0 { ValueSet { ranges, bits } } else { ValueSet::new(ranges, bits) }
    }

    /// Has every member of these sets. Where their known bits differ, it may have more.
    pub fn union_of(sets: impl IntoIterator<Item = ValueSet>) -> ValueSet {
        let mut ranges = Ranges::new();
        let mut bits = None;
        for set in sets.into_iter().filter(|set| !set.is_empty()) {
            bits = Some(set.bits.common(bits.unwrap_or(set.bits)));
            set.ranges.iter().for_each(|&range| ranges.push(range));
        }
        ValueSet::new(ranges, bits.unwrap_or_default())
    }

    pub fn union(&self, other: &ValueSet) -> ValueSet {
        ValueSet::union_of([self.clone(), other.clone()])
    }

    /// Has every member that `other` lacks. If `other` knows a bit that this does not, it loses nothing.
    pub fn without(&self, other: &ValueSet) -> ValueSet {
        if self.bits.common(other.bits) != other.bits {
            return self.clone();
        }
        let starts = [i64::MIN].into_iter().chain(other.ranges.iter().map(|&(_, last)| last + 1));
        let ends = other.ranges.iter().map(|&(first, _)| first - 1).chain([i64::MAX]);
        let gaps: SmallVec<[_; 4]> = starts.zip(ends).collect();
        ValueSet::new(overlaps(&self.ranges, &gaps), self.bits)
    }

    pub fn plus(&self, number: i64) -> ValueSet {
        let ranges = self.ranges.iter().map(|&(first, last)| (first + number, last + number));
        ValueSet::new(ranges, self.bits.after(|ones| ones + number))
    }

    /// The sums in 32 bits, for members from 0 up to 2³².
    pub fn wrapping_plus(&self, number: i64) -> ValueSet {
        let mut ranges = Ranges::new();
        for &(first, last) in &self.ranges {
            let start = (first + number).rem_euclid(WORD);
            let end = start + (last - first);
            ranges.push((start, end.min(WORD - 1)));
            if end >= WORD {
                ranges.push((0, (end - WORD).min(WORD - 1)));
            }
        }
        ValueSet::new(ranges, self.bits.after(|ones| ones + number))
    }

    pub fn negated(&self) -> ValueSet {
        ValueSet::new(self.ranges.iter().map(|&(first, last)| (-last, -first)), self.bits.after(|ones| -ones))
    }

    /// The bits of the registers that hold its members, for members from -2³¹ on.
    pub fn as_unsigned(&self) -> ValueSet {
        if self.ranges.first().is_none_or(|&(first, _)| first >= 0) && self.bits.mask == 0 {
            return self.intersection(&ValueSet::range(0, WORD - 1));
        }
        self.union(&self.plus(WORD)).intersection(&ValueSet::range(0, WORD - 1))
    }
}

/// What two sorted lists of disjoint ranges have in common.
fn overlaps(mut one: &[(i64, i64)], mut other: &[(i64, i64)]) -> Ranges {
    let mut common = Ranges::new();
    while let ([(first, last), rest @ ..], [(other_first, other_last), other_rest @ ..]) = (one, other) {
        let (start, end) = (*first.max(other_first), *last.min(other_last));
        if start <= end {
            common.push((start, end));
        }
        if last < other_last { one = rest } else { other = other_rest }
    }
    common
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn members(set: &ValueSet) -> BTreeSet<i64> {
        let numbers = set.ranges.iter().flat_map(|&(first, last)| first..=last);
        numbers.filter(|number| number & set.bits.mask == set.bits.ones).collect()
    }

    fn draw(random: &mut fastrand::Rng) -> ValueSet {
        let mut range = || {
            let first = random.i64(-40..40);
            ValueSet::range(first, first + random.i64(0..20))
        };
        let ranges = range().union(&range()).union(&range());
        ranges.intersection(&ValueSet::with_bits(random.u32(..), !(random.u32(..16) & random.u32(..16))))
    }

    #[test]
    fn it_agrees_with_a_list_of_members() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (one, other) = (draw(&mut random), draw(&mut random));
            let (first, second) = (members(&one), members(&other));
            let both = one.intersection(&other);
            assert_eq!(members(&both), &first & &second);
            assert_eq!(both.is_empty(), first.is_disjoint(&second));
            assert!(!one.is_one_number() || first.len() == 1);
            assert!(members(&one.union(&other)).is_superset(&(&first | &second)));
            let rest = members(&one.without(&other));
            assert!(rest.is_superset(&(&first - &second)) && rest.is_subset(&first));
            assert!(one.without(&one).is_empty());
            assert!(first.iter().all(|number| members(&one.plus(5)).contains(&(number + 5))));
            let wrapped = members(&one.as_unsigned().wrapping_plus(-7));
            assert!(first.iter().all(|number| wrapped.contains(&(number - 7).rem_euclid(WORD))));
            assert!(wrapped.iter().all(|number| (0..WORD).contains(number)));
            assert!(first.iter().all(|number| members(&one.negated()).contains(&-number)));
        }
    }
}
