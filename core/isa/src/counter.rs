//! The counters of outstanding memory operations, and how wait instructions pack their counts.

use std::ops::{Index, IndexMut};

use crate::{Family, layout::Bits};

/// GFX12 renames three counters and splits three more off, and gfx1250 adds three.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Counter {
    /// `vmcnt`; GFX12's `loadcnt`.
    Vm,
    Exp,
    /// `lgkmcnt`; GFX12's `dscnt`.
    Lgkm,
    /// `vscnt`, from GFX10; GFX12's `storecnt`.
    Vs,
    Sample,
    Bvh,
    Km,
    /// Memory instructions whose addresses are not translated yet, and which XNACK may therefore run again.
    X,
    /// Asynchronous copies between memory and LDS.
    Async,
    /// The tensor data mover's copies.
    Tensor,
}

impl Counter {
    pub const ALL: [Counter; 10] = {
        use Counter::*;
        [Vm, Exp, Lgkm, Vs, Sample, Bvh, Km, X, Async, Tensor]
    };

    /// The counters that one `s_waitcnt` names.
    pub const COMBINED: [Counter; 3] = [Counter::Vm, Counter::Exp, Counter::Lgkm];

    pub fn name(self, family: Family) -> &'static str {
        let (combined, split) = match self {
            Counter::Vm => ("vmcnt", "loadcnt"),
            Counter::Lgkm => ("lgkmcnt", "dscnt"),
            Counter::Vs => ("vscnt", "storecnt"),
            Counter::Exp => return "expcnt",
            Counter::Sample => return "samplecnt",
            Counter::Bvh => return "bvhcnt",
            Counter::Km => return "kmcnt",
            Counter::X => return "xcnt",
            Counter::Async => return "asynccnt",
            Counter::Tensor => return "tensorcnt",
        };
        if family.has_split_counters() { split } else { combined }
    }

    /// The greatest count, at which a wait waits for nothing; 0 if the family lacks the counter.
    pub const fn limit(self, family: Family) -> u8 {
        let limits = match family {
            Family::Gfx6 | Family::Gfx7 | Family::Gfx8 => [15, 7, 15, 0, 0, 0, 0, 0, 0, 0],
            Family::Gfx9 => [63, 7, 15, 0, 0, 0, 0, 0, 0, 0],
            Family::Gfx10 | Family::Gfx11 => [63, 7, 63, 63, 0, 0, 0, 0, 0, 0],
            Family::Gfx12 => [63, 7, 63, 63, 63, 7, 31, 0, 0, 0],
            Family::Gfx1250 => [63, 0, 63, 63, 0, 0, 31, 63, 63, 63],
        };
        limits[self as usize]
    }

    /// Where `s_waitcnt`'s operand holds one of the combined counts. GFX9 and GFX10 split `vmcnt` in two.
    fn bits(self, family: Family) -> &'static Bits {
        static BITS: [[Bits; 3]; 4] = [
            [Bits::new(&[(0, 4)]), Bits::new(&[(4, 3)]), Bits::new(&[(8, 4)])],
            [Bits::new(&[(0, 4), (14, 2)]), Bits::new(&[(4, 3)]), Bits::new(&[(8, 4)])],
            [Bits::new(&[(0, 4), (14, 2)]), Bits::new(&[(4, 3)]), Bits::new(&[(8, 6)])],
            [Bits::new(&[(10, 6)]), Bits::new(&[(0, 3)]), Bits::new(&[(4, 6)])],
        ];
        let row = match family {
            Family::Gfx6 | Family::Gfx7 | Family::Gfx8 => 0,
            Family::Gfx9 => 1,
            Family::Gfx10 => 2,
            Family::Gfx11 | Family::Gfx12 | Family::Gfx1250 => 3,
        };
        &BITS[row][self as usize]
    }
}

/// For each counter, how many operations a wait lets stay outstanding; `None` if it does not wait on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Waits([Option<u8>; Counter::ALL.len()]);

impl Waits {
    pub fn iter(self) -> impl Iterator<Item = (Counter, u8)> {
        Counter::ALL.into_iter().filter_map(move |counter| Some((counter, self[counter]?)))
    }

    /// Adds a count, unless it is too great to wait for anything.
    pub fn with(mut self, family: Family, counter: Counter, count: u32) -> Waits {
        self[counter] = u8::try_from(count).ok().filter(|&count| count < counter.limit(family));
        self
    }

    /// Reads the operand of `s_waitcnt`.
    pub fn unpack(family: Family, operand: u16) -> Waits {
        let count = |counter: Counter| counter.bits(family).read(&[operand.into()]);
        Counter::COMBINED
            .into_iter()
            .fold(Waits::default(), |waits, counter| waits.with(family, counter, count(counter)))
    }

    /// The operand of `s_waitcnt` for the counts that it can hold.
    pub fn pack(self, family: Family) -> u16 {
        let mut operand = [0];
        for counter in Counter::COMBINED {
            let count = self[counter].unwrap_or(u8::MAX).min(counter.limit(family));
            counter.bits(family).write(&mut operand, count.into());
        }
        operand[0] as u16
    }
}

impl Index<Counter> for Waits {
    type Output = Option<u8>;

    fn index(&self, counter: Counter) -> &Option<u8> {
        &self.0[counter as usize]
    }
}

impl IndexMut<Counter> for Waits {
    fn index_mut(&mut self, counter: Counter) -> &mut Option<u8> {
        &mut self.0[counter as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_family_packs_its_own_way() {
        let cases = [(Family::Gfx8, 3, 0x0f73), (Family::Gfx9, 17, 0x4f71), (Family::Gfx11, 1, 0x07f7)];
        for (family, count, operand) in cases {
            let waits = Waits::default().with(family, Counter::Vm, count);
            assert_eq!(waits.pack(family), operand);
            assert_eq!(Waits::unpack(family, operand), waits);
        }
    }
}
