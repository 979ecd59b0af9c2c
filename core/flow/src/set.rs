//! Sets of registers.

use std::borrow::Borrow;
use std::ops::{BitAnd, BitOr, BitOrAssign, Range, Sub};

use gcnls_isa::{Bank, Register, Registers};

const LOW_WORDS: usize = Register::DIRECT / 64;
const HIGH_WORDS: usize = (Register::COUNT - Register::DIRECT) / 64;

/// A bit for each register. Those from `v256` on take memory and time only in a set that has some but not all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegisterSet {
    low: [u64; LOW_WORDS],
    high: High,
}

/// Equal sets have the same variant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
enum High {
    #[default]
    Empty,
    Full,
    Mixed(Box<[u64; HIGH_WORDS]>),
}

impl High {
    fn new(words: [u64; HIGH_WORDS]) -> High {
        High::uniform(&words).unwrap_or_else(|| High::Mixed(Box::new(words)))
    }

    fn uniform(words: &[u64; HIGH_WORDS]) -> Option<High> {
        match words[0] {
            0 if *words == [0; HIGH_WORDS] => Some(High::Empty),
            u64::MAX if *words == [u64::MAX; HIGH_WORDS] => Some(High::Full),
            _ => None,
        }
    }

    #[inline]
    fn words(&self) -> &[u64; HIGH_WORDS] {
        match self {
            High::Empty => &[0; HIGH_WORDS],
            High::Full => &[u64::MAX; HIGH_WORDS],
            High::Mixed(words) => words,
        }
    }

    #[inline(never)]
    fn change(&mut self, change: impl FnOnce(&mut [u64; HIGH_WORDS])) {
        if let High::Mixed(words) = self {
            change(words);
            High::uniform(words).into_iter().for_each(|uniform| *self = uniform);
        } else {
            let mut words = *self.words();
            change(&mut words);
            *self = High::new(words);
        }
    }
}

/// Shows `visit` each word that a tuple lies in, with its bits there. Few tuples lie in two.
#[inline(always)]
fn for_words(registers: Registers, mut visit: impl FnMut(usize, u64)) {
    let (first, count) = (registers.first.index(), usize::from(registers.count & 63));
    let (word, bit) = (first / 64, first % 64);
    let ones = (1u64 << count) - 1;
    visit(word, ones << bit);
    if bit + count > 64 {
        visit(word + 1, ones >> (64 - bit));
    }
}

/// The bits of some indexes in one word of the flat space.
#[inline]
fn bits_of(indexes: &Range<usize>, word: usize) -> u64 {
    let below = |end: usize| (1u128 << end.saturating_sub(word * 64).min(64)) - 1;
    (below(indexes.end) & !below(indexes.start)) as u64
}

impl RegisterSet {
    pub const ALL: RegisterSet = RegisterSet { low: [u64::MAX; LOW_WORDS], high: High::Full };

    /// One to lend where there is none.
    pub fn empty() -> &'static RegisterSet {
        static EMPTY: RegisterSet = RegisterSet { low: [0; LOW_WORDS], high: High::Empty };
        &EMPTY
    }

    pub fn of(indexes: Range<usize>) -> RegisterSet {
        let high = match indexes {
            Range { end: ..=Register::DIRECT, .. } => High::Empty,
            Range { start: ..=Register::DIRECT, end: Register::COUNT.. } => High::Full,
            _ => High::new(std::array::from_fn(|word| bits_of(&indexes, LOW_WORDS + word))),
        };
        RegisterSet { low: std::array::from_fn(|word| bits_of(&indexes, word)), high }
    }

    #[inline(always)]
    fn word(&self, index: usize) -> u64 {
        match self.low.get(index) {
            Some(&bits) => bits,
            None => self.high_word(index - LOW_WORDS),
        }
    }

    #[inline(never)]
    fn high_word(&self, index: usize) -> u64 {
        self.high.words().get(index).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn change_word(&mut self, index: usize, change: impl Fn(u64) -> u64) {
        match self.low.get_mut(index) {
            Some(bits) => *bits = change(*bits),
            None => self.high.change(move |words| {
                words.get_mut(index - LOW_WORDS).into_iter().for_each(|bits| *bits = change(*bits));
            }),
        }
    }

    /// How many words it takes to hold all its members.
    fn width(&self) -> usize {
        if self.high == High::Empty { LOW_WORDS } else { LOW_WORDS + HIGH_WORDS }
    }

    #[inline]
    pub fn insert(&mut self, registers: Registers) {
        for_words(registers, |word, bits| self.change_word(word, move |held| held | bits));
    }

    /// Inserts those of the registers that `except` lacks.
    #[inline]
    pub fn insert_unless(&mut self, registers: Registers, except: &RegisterSet) {
        for_words(registers, |word, bits| {
            let added = bits & !except.word(word);
            self.change_word(word, move |held| held | added);
        });
    }

    #[inline]
    pub fn remove(&mut self, registers: Registers) {
        for_words(registers, |word, bits| self.change_word(word, move |held| held & !bits));
    }

    #[inline]
    pub fn has_any(&self, registers: Registers) -> bool {
        let mut held = 0;
        for_words(registers, |word, bits| held |= self.word(word) & bits);
        held != 0
    }

    #[inline]
    pub fn has(&self, register: Register) -> bool {
        self.has_any(register.tuple(1))
    }

    /// In order.
    pub fn iter(&self) -> impl Iterator<Item = Register> {
        (0..self.width()).flat_map(|word| {
            let rests =
                std::iter::successors(Some(self.word(word)), |rest| Some(rest & rest.wrapping_sub(1)));
            let lowest = move |rest: u64| Register::from_index(64 * word + rest.trailing_zeros() as usize);
            rests.take_while(|&rest| rest != 0).map(lowest)
        })
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.low.iter().fold(0, |all, bits| all | bits) == 0 && matches!(self.high, High::Empty)
    }

    /// The words that a bank lies in, each with its members of that bank.
    fn words_in(&self, bank: Bank) -> impl DoubleEndedIterator<Item = (usize, u64)> {
        let indexes = bank.indexes();
        let words = indexes.start / 64..indexes.end.div_ceil(64).min(self.width());
        words.map(move |word| (word, self.word(word) & bits_of(&indexes, word)))
    }

    /// How many of a bank's registers it holds.
    pub fn count(&self, bank: Bank) -> u32 {
        self.words_in(bank).map(|(_, bits)| bits.count_ones()).sum()
    }

    /// One more than the highest number that it holds in a bank.
    pub fn extent(&self, bank: Bank) -> u32 {
        let last = self.words_in(bank).rfind(|&(_, bits)| bits != 0);
        last.map_or(0, |(word, bits)| 64 * word as u32 + bits.ilog2() + 1 - bank.indexes().start as u32)
    }

    #[inline(always)]
    fn combine(&mut self, other: &RegisterSet, word: impl Fn(u64, u64) -> u64) {
        self.low.iter_mut().zip(&other.low).for_each(|(own, &other)| *own = word(*own, other));
        if !matches!((&self.high, &other.high), (High::Empty, High::Empty)) {
            self.high.change(|words| {
                words.iter_mut().zip(other.high.words()).for_each(|(own, &other)| *own = word(*own, other));
            });
        }
    }

    /// Adds the members of another set, and tells whether any was new.
    #[inline]
    pub fn unite(&mut self, other: &RegisterSet) -> bool {
        let is_changed = !(other - &*self).is_empty();
        *self |= other;
        is_changed
    }
}

/// Either side can be a set or a reference to one.
macro_rules! operator {
    ($name:ident, $method:ident, $word:expr) => {
        impl<Other: Borrow<RegisterSet>> $name<Other> for RegisterSet {
            type Output = RegisterSet;

            #[inline]
            fn $method(mut self, other: Other) -> RegisterSet {
                self.combine(other.borrow(), $word);
                self
            }
        }

        impl<Other: Borrow<RegisterSet>> $name<Other> for &RegisterSet {
            type Output = RegisterSet;

            #[inline]
            fn $method(self, other: Other) -> RegisterSet {
                self.clone().$method(other)
            }
        }
    };
}

operator!(BitOr, bitor, |one, other| one | other);
operator!(BitAnd, bitand, |one, other| one & other);
operator!(Sub, sub, |one, other| one & !other);

impl<Other: Borrow<RegisterSet>> BitOrAssign<Other> for RegisterSet {
    #[inline]
    fn bitor_assign(&mut self, other: Other) {
        self.combine(other.borrow(), |one, other| one | other);
    }
}

impl FromIterator<Registers> for RegisterSet {
    fn from_iter<I: IntoIterator<Item = Registers>>(tuples: I) -> Self {
        let mut set = RegisterSet::default();
        tuples.into_iter().for_each(|registers| set.insert(registers));
        set
    }
}

/// The SGPRs, VCC and the trap temporaries among some registers, as bits.
#[inline]
pub fn scalar_bits(registers: Registers) -> u128 {
    match registers.first < Register::M0 {
        true => ((1 << registers.count) - 1) << registers.first.index(),
        false => 0,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_agrees_with_a_set_of_indexes() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut set = RegisterSet::default();
        let mut plain = BTreeSet::new();
        for _ in 0..1000 {
            let mut bound = || match random.u8(..4) {
                0 => Register::DIRECT,
                1 => Register::COUNT,
                _ => random.usize(..Register::COUNT),
            };
            let range = bound()..bound();
            let tuple = Register::from_index(random.usize(..Register::COUNT - 32)).tuple(random.u8(1..=32));
            assert_eq!(set.has_any(tuple), tuple.indexes().any(|index| plain.contains(&index)));
            match random.u8(..5) {
                0 => {
                    set.insert(tuple);
                    plain.extend(tuple.indexes());
                }
                1 => {
                    set.remove(tuple);
                    plain.retain(|index| !tuple.indexes().contains(index));
                }
                2 => {
                    set |= RegisterSet::of(range.clone());
                    plain.extend(range);
                }
                3 => {
                    set = set - RegisterSet::of(range.clone());
                    plain.retain(|index| !range.contains(index));
                }
                _ => {
                    set = set & RegisterSet::of(range.clone());
                    plain.retain(|index| range.contains(index));
                }
            }
            assert!(set.iter().map(Register::index).eq(plain.iter().copied()));
            assert_eq!(set, plain.iter().map(|&index| Register::from_index(index).tuple(1)).collect());
            let vgprs = plain.range(Bank::Vgpr.indexes()).map(|&index| Register::from_index(index).number());
            assert_eq!(set.count(Bank::Vgpr) as usize, vgprs.clone().count());
            assert_eq!(set.extent(Bank::Vgpr), vgprs.max().map_or(0, |last| u32::from(last) + 1));
        }
    }
}
