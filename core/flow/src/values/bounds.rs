//! What is known of an unknown number: some of its bits, and a range.

use gcnls_isa::semantics::{Binary, Unary, ones};

use crate::graph::value_set::ValueSet;

/// Unsigned. The bits and the range each hold for every value that the number can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bounds {
    pub min: u64,
    pub max: u64,
    /// The bits that are always set.
    pub ones: u64,
    /// The bits that may be either. All others are always clear.
    pub unknown: u64,
}

/// The highest bit that is set, and all below it.
fn smear(bits: u64) -> u64 {
    u64::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

/// The `count` lowest bits, for any count.
fn low_mask(count: u32) -> u64 {
    !u64::MAX.checked_shl(count).unwrap_or(0)
}

impl From<Bounds> for ValueSet {
    /// For a number of up to 32 bits.
    fn from(Bounds { min, max, ones, unknown }: Bounds) -> ValueSet {
        ValueSet::with_bits(ones as u32, unknown as u32)
            .intersection(&ValueSet::range(min as i64, max as i64))
    }
}

impl Bounds {
    pub fn of_bits(ones: u64, unknown: u64) -> Bounds {
        let ones = ones & !unknown;
        Bounds { min: ones, max: ones | unknown, ones, unknown }
    }

    pub fn exactly(number: u64) -> Bounds {
        Bounds::of_bits(number, 0)
    }

    /// Any number of this many bits, from 0 to 64.
    pub fn of_width(width: u8) -> Bounds {
        Bounds::of_bits(0, low_mask(width.into()))
    }

    pub fn of_range(min: u64, max: u64) -> Bounds {
        Bounds::of_width(64).within(min, max)
    }

    /// Adds that the number lies in a range, which fixes the bits that its two ends share.
    pub fn within(self, min: u64, max: u64) -> Bounds {
        let (min, max) = (self.min.max(min), self.max.min(max));
        let varying = smear(min ^ max);
        Bounds { min, max, ones: self.ones & varying | min & !varying, unknown: self.unknown & varying }
    }

    pub fn number(self) -> Option<u64> {
        (self.unknown == 0).then_some(self.ones)
    }

    /// The bits that may be set.
    pub fn possible(self) -> u64 {
        self.ones | self.unknown
    }

    pub fn contains(self, number: u64) -> bool {
        (self.min..=self.max).contains(&number) && number & !self.unknown == self.ones
    }

    pub fn covers(self, other: Bounds) -> bool {
        self.join(other) == self.join(self)
    }

    /// What holds of either number.
    pub fn join(self, other: Bounds) -> Bounds {
        let unknown = self.unknown | other.unknown | self.ones ^ other.ones;
        Bounds::of_bits(self.ones, unknown).within(self.min.min(other.min), self.max.max(other.max))
    }

    /// Keeps only the known bits at the low end of a register, which is what a loop's strides leave alone.
    pub fn low_bits(self) -> Bounds {
        Bounds::of_bits(self.ones, ones(32) & !low_mask(self.unknown.trailing_zeros()))
    }

    pub fn truncate(self, width: u8) -> Bounds {
        Bounds::wrapped(self.ones, self.unknown, self.min.into(), self.max.into(), width)
    }

    /// The low bits of a wider result. Its range holds if both ends wrap round as often.
    fn wrapped(set: u64, unknown: u64, min: u128, max: u128, width: u8) -> Bounds {
        let bits = Bounds::of_bits(set & ones(width), unknown & ones(width));
        match min >> width == max >> width {
            true => bits.within(min as u64 & ones(width), max as u64 & ones(width)),
            false => bits,
        }
    }

    fn not(self, width: u8) -> Bounds {
        Bounds::of_bits(!self.ones & ones(width), self.unknown)
            .within(ones(width) - self.max, ones(width) - self.min)
    }

    /// A bit of the sum is known where no unknown bit can carry into it.
    fn add(self, other: Bounds, carry: u64, width: u8) -> Bounds {
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let greatest = least.wrapping_add(self.unknown).wrapping_add(other.unknown);
        let sum = |a: u64, b: u64| u128::from(a) + u128::from(b) + u128::from(carry);
        let unknown = least ^ greatest | self.unknown | other.unknown;
        Bounds::wrapped(least, unknown, sum(self.min, other.min), sum(self.max, other.max), width)
    }

    fn multiply(self, other: Bounds, width: u8) -> Bounds {
        let unknown = match other.number().filter(|factor| factor.is_power_of_two()) {
            Some(factor) => self.unknown.wrapping_mul(factor),
            None => {
                let known = |a: Bounds, b: Bounds| a.unknown.trailing_zeros() + b.possible().trailing_zeros();
                !low_mask(known(self, other).min(known(other, self)))
            }
        };
        let product = |a: u64, b: u64| u128::from(a) * u128::from(b);
        let set = self.ones.wrapping_mul(other.ones);
        Bounds::wrapped(set, unknown, product(self.min, other.min), product(self.max, other.max), width)
    }

    /// The same number with its sign bit inverted, which orders signed numbers as unsigned ones.
    fn biased(self, width: u8) -> Bounds {
        self.add(Bounds::exactly(1 << (width - 1)), 0, width)
    }

    fn less(self, other: Bounds) -> Bounds {
        Bounds::of_range((self.max < other.min).into(), (self.min < other.max).into())
    }

    pub fn unary(self, operator: Unary, width: u8) -> Bounds {
        let low = self.truncate(width);
        match operator {
            Unary::Truncate => low,
            Unary::Not => low.not(width),
            Unary::SignExtend if low.max >> (width - 1) == 0 => low,
            Unary::SignExtend | Unary::Reverse => {
                Bounds::of_bits(operator.fold(width, low.ones), operator.fold(width, low.unknown))
            }
            Unary::PopCount => {
                Bounds::of_range(low.ones.count_ones().into(), low.possible().count_ones().into())
            }
            Unary::LeadingZeros | Unary::TrailingZeros => {
                Bounds::of_range(operator.fold(width, low.possible()), operator.fold(width, low.ones))
            }
        }
    }

    pub fn binary(self, operator: Binary, width: u8, other: Bounds) -> Bounds {
        use Binary::*;
        let amount = other.number().map(|amount| amount & u64::from(width - 1));
        let is_positive = self.max >> (width - 1) == 0;
        match (operator, amount) {
            _ if self.unknown | other.unknown == 0 => {
                Bounds::exactly(operator.fold(width, self.ones, other.ones))
            }
            (Add, _) => self.add(other, 0, width),
            (Subtract, _) => self.add(other.not(width), 1, width),
            (Multiply, _) => self.multiply(other, width),
            (And, _) => {
                let set = self.ones & other.ones;
                Bounds::of_bits(set, self.possible() & other.possible() & !set)
                    .within(0, self.max.min(other.max))
            }
            (Or, _) => {
                let set = self.ones | other.ones;
                Bounds::of_bits(set, (self.unknown | other.unknown) & !set)
                    .within(self.min.max(other.min), u64::MAX)
            }
            (Xor, _) => Bounds::of_bits(self.ones ^ other.ones, self.unknown | other.unknown),
            (ShiftLeft, Some(amount)) => self.multiply(Bounds::exactly(1 << amount), width),
            (ShiftLeft, None) => {
                Bounds::of_bits(0, ones(width) & !low_mask(self.possible().trailing_zeros()))
            }
            (SignedShiftRight, _) if is_positive => self.binary(ShiftRight, width, other),
            (ShiftRight, Some(amount)) => Bounds::of_bits(self.ones >> amount, self.unknown >> amount)
                .within(self.min >> amount, self.max >> amount),
            (ShiftRight, None) => Bounds::of_range(0, self.max),
            (SignedShiftRight, Some(amount)) => Bounds::of_bits(
                operator.fold(width, self.ones, amount),
                operator.fold(width, self.unknown, amount),
            ),
            (SignedShiftRight, None) => Bounds::of_width(width),
            (Minimum, _) => self.join(other).within(0, self.max.min(other.max)),
            (Maximum, _) => self.join(other).within(self.min.max(other.min), u64::MAX),
            (SignedMinimum | SignedMaximum, _) => self.join(other),
            (Equal, _) => {
                let bits_differ = (self.ones ^ other.ones) & !(self.unknown | other.unknown) != 0;
                Bounds::of_width((!bits_differ && self.min <= other.max && other.min <= self.max).into())
            }
            (Less | Borrow, _) => self.less(other),
            (SignedLess, _) => self.biased(width).less(other.biased(width)),
            (Carry, _) => other.not(width).less(self),
            (AddOverflow | SubtractOverflow, _) => Bounds::of_width(1),
        }
    }
}
