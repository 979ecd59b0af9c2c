//! Sets of registers.

use gcnls_isa::{Register, Registers};

const WORDS: usize = Register::COUNT / 64;

/// One word longer than the registers need, so that a tuple can always be taken to span two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet([u64; WORDS + 1]);

/// The word in which a tuple starts, and its bits in that word and the next.
#[inline]
fn locate(registers: Registers) -> (usize, u64, u64) {
    let first = registers.first.index();
    let bits = u128::from((1u64 << (registers.count & 63)) - 1) << (first % 64);
    ((first / 64).min(WORDS - 1), bits as u64, (bits >> 64) as u64)
}

impl RegisterSet {
    #[inline]
    pub fn insert(&mut self, registers: Registers) {
        let (word, low, high) = locate(registers);
        self.0[word] |= low;
        self.0[word + 1] |= high;
    }

    #[inline]
    pub fn has_any(&self, registers: Registers) -> bool {
        let (word, low, high) = locate(registers);
        self.0[word] & low | self.0[word + 1] & high != 0
    }

    pub fn overlaps(&self, other: &RegisterSet) -> bool {
        self.0.iter().zip(other.0).any(|(one, other)| one & other != 0)
    }
}

impl FromIterator<Registers> for RegisterSet {
    fn from_iter<I: IntoIterator<Item = Registers>>(tuples: I) -> Self {
        let mut set = RegisterSet::default();
        tuples.into_iter().for_each(|registers| set.insert(registers));
        set
    }
}
