//! The operations that every meaning is lowered to, and the one definition of each.
//!
//! A value of `width` bits is held in a `u64` whose higher bits are zero.

/// The largest value of `width` bits, for a width from 1 to 64.
#[inline]
pub const fn ones(width: u8) -> u64 {
    u64::MAX >> (64 - width)
}

/// The low `width` bits as a two's complement number.
#[inline]
pub const fn signed(bits: u64, width: u8) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Keeps the low `width` bits of a wider value.
    Truncate,
    /// Extends the low `width` bits to 64, and ignores those above them.
    SignExtend,
    Not,
    Reverse,
    PopCount,
    /// Gives `width` for zero, as `TrailingZeros` does.
    LeadingZeros,
    TrailingZeros,
}

impl Unary {
    #[inline]
    pub fn fold(self, width: u8, a: u64) -> u64 {
        match self {
            Unary::Truncate => a & ones(width),
            Unary::SignExtend => signed(a, width) as u64,
            Unary::Not => !a & ones(width),
            Unary::Reverse => a.reverse_bits() >> (64 - width),
            Unary::PopCount => a.count_ones().into(),
            Unary::LeadingZeros => (a << (64 - width)).leading_zeros().min(width.into()).into(),
            Unary::TrailingZeros => a.trailing_zeros().min(width.into()).into(),
        }
    }
}

/// Both operands have `width` bits, except that the amount of a shift may have any number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
    /// The width of a shift is 16, 32 or 64, and the amount counts modulo that width.
    ShiftLeft,
    ShiftRight,
    SignedShiftRight,
    Minimum,
    Maximum,
    SignedMinimum,
    SignedMaximum,
    /// This one and those below give 0 or 1.
    Equal,
    Less,
    SignedLess,
    /// The bit out of an unsigned addition.
    Carry,
    /// The bit out of an unsigned subtraction. It equals `Less`, and tells where the bit came from.
    Borrow,
    /// Whether a signed addition overflows.
    AddOverflow,
    SubtractOverflow,
}

impl Binary {
    #[inline]
    pub fn fold(self, width: u8, a: u64, b: u64) -> u64 {
        let mask = ones(width);
        let amount = b & u64::from(width - 1);
        match self {
            Binary::Add => a.wrapping_add(b) & mask,
            Binary::Subtract => a.wrapping_sub(b) & mask,
            Binary::Multiply => a.wrapping_mul(b) & mask,
            Binary::And => a & b,
            Binary::Or => a | b,
            Binary::Xor => a ^ b,
            Binary::ShiftLeft => (a << amount) & mask,
            Binary::ShiftRight => a >> amount,
            Binary::SignedShiftRight => (signed(a, width) >> amount) as u64 & mask,
            Binary::Minimum => a.min(b),
            Binary::Maximum => a.max(b),
            Binary::SignedMinimum => signed(a, width).min(signed(b, width)) as u64 & mask,
            Binary::SignedMaximum => signed(a, width).max(signed(b, width)) as u64 & mask,
            Binary::Equal => (a == b).into(),
            Binary::Less | Binary::Borrow => (a < b).into(),
            Binary::SignedLess => (signed(a, width) < signed(b, width)).into(),
            Binary::Carry => (a.wrapping_add(b) & mask < a).into(),
            Binary::AddOverflow => (!(a ^ b) & (a ^ a.wrapping_add(b))) >> (width - 1) & 1,
            Binary::SubtractOverflow => ((a ^ b) & (a ^ a.wrapping_sub(b))) >> (width - 1) & 1,
        }
    }

    /// How many bits the result has.
    #[inline]
    pub fn result_width(self, width: u8) -> u8 {
        if self as u8 >= Binary::Equal as u8 { 1 } else { width }
    }

    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(self, Add | Multiply | And | Or | Xor | Equal | Carry | AddOverflow)
            || matches!(self, Minimum | Maximum | SignedMinimum | SignedMaximum)
    }
}
