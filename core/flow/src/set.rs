//! Sets of registers.

use std::ops::{BitAnd, BitOr, Range, Sub};

use gcnls_isa::{Bank, Register, Registers};

const WORDS: usize = Register::COUNT / 64;

/// A bit for each register. It has a spare word, so that any tuple can be treated as spanning two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegisterSet([u64; WORDS + 1]);

/// Shows `visit` each word that a tuple lies in, with its bits there. Few tuples lie in two.
#[inline(always)]
fn for_words(registers: Registers, mut visit: impl FnMut(usize, u64)) {
    let (first, count) = (registers.first.index(), usize::from(registers.count & 63));
    let word = (first / 64).min(WORDS - 1);
    let bit = first % 64;
    let ones = (1u64 << count) - 1;
    visit(word, ones << bit);
    if bit + count > 64 {
        visit(word + 1, ones >> (64 - bit));
    }
}

impl RegisterSet {
    pub const ALL: RegisterSet = RegisterSet([!0; WORDS + 1]);

    pub fn of(indexes: Range<usize>) -> RegisterSet {
        let below = |end: usize, word: usize| (1u128 << end.saturating_sub(word * 64).min(64)) - 1;
        RegisterSet(std::array::from_fn(|word| {
            (below(indexes.end, word) & !below(indexes.start, word)) as u64
        }))
    }

    #[inline]
    pub fn insert(&mut self, registers: Registers) {
        for_words(registers, |word, bits| self.0[word] |= bits);
    }

    /// Inserts those of the registers that `except` lacks.
    #[inline]
    pub fn insert_unless(&mut self, registers: Registers, except: &RegisterSet) {
        for_words(registers, |word, bits| self.0[word] |= bits & !except.0[word]);
    }

    #[inline]
    pub fn remove(&mut self, registers: Registers) {
        for_words(registers, |word, bits| self.0[word] &= !bits);
    }

    #[inline]
    pub fn has_any(&self, registers: Registers) -> bool {
        let mut held = 0;
        for_words(registers, |word, bits| held |= self.0[word] & bits);
        held != 0
    }

    pub fn has(&self, register: Register) -> bool {
        self.has_any(register.tuple(1))
    }

    /// In order.
    pub fn iter(self) -> impl Iterator<Item = Register> {
        self.0.into_iter().take(WORDS).enumerate().flat_map(|(word, bits)| {
            let rests = std::iter::successors(Some(bits), |rest| Some(rest & rest.wrapping_sub(1)));
            let lowest = move |rest: u64| Register::from_index(64 * word + rest.trailing_zeros() as usize);
            rests.take_while(|&rest| rest != 0).map(lowest)
        })
    }

    pub fn is_empty(&self) -> bool {
        *self == RegisterSet::default()
    }

    /// How many of a bank's registers it holds.
    pub fn count(self, bank: Bank) -> u32 {
        (self & RegisterSet::of(bank.indexes())).0.iter().map(|word| word.count_ones()).sum()
    }

    /// One more than the highest number that it holds in a bank.
    pub fn extent(self, bank: Bank) -> u32 {
        let words = (self & RegisterSet::of(bank.indexes())).0;
        let past = |word: usize| 64 * word as u32 + words[word].ilog2() + 1 - bank.indexes().start as u32;
        words.iter().rposition(|&bits| bits != 0).map_or(0, past)
    }

    #[inline]
    fn combine(self, other: RegisterSet, word: impl Fn(u64, u64) -> u64) -> RegisterSet {
        RegisterSet(std::array::from_fn(|index| word(self.0[index], other.0[index])))
    }
}

impl BitOr for RegisterSet {
    type Output = RegisterSet;

    fn bitor(self, other: RegisterSet) -> RegisterSet {
        self.combine(other, |one, other| one | other)
    }
}

impl BitAnd for RegisterSet {
    type Output = RegisterSet;

    fn bitand(self, other: RegisterSet) -> RegisterSet {
        self.combine(other, |one, other| one & other)
    }
}

impl Sub for RegisterSet {
    type Output = RegisterSet;

    fn sub(self, other: RegisterSet) -> RegisterSet {
        self.combine(other, |one, other| one & !other)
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
