//! The types of values.

use std::fmt;

use crate::words::{Control, Vocabulary, code_of, word_of};

/// A type, as BRIG numbers it: five bits for the element, two for the size of a packed type, and one for an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type(pub(crate) u8);

macro_rules! types {
    ($($name:ident = $code:literal $word:literal),* $(,)?) => {
        impl Type {
            $(#[doc = concat!("`", $word, "`")] pub const $name: Self = Self($code);)*

            /// Every type that is no array.
            pub const VOCABULARY: Vocabulary = &[$(($code, $word)),*];
        }
    };
}

types! {
    U8 = 1 "u8", U16 = 2 "u16", U32 = 3 "u32", U64 = 4 "u64",
    S8 = 5 "s8", S16 = 6 "s16", S32 = 7 "s32", S64 = 8 "s64",
    F16 = 9 "f16", F32 = 10 "f32", F64 = 11 "f64",
    B1 = 12 "b1", B8 = 13 "b8", B16 = 14 "b16", B32 = 15 "b32", B64 = 16 "b64", B128 = 17 "b128",
    SAMP = 18 "samp", ROIMG = 19 "roimg", WOIMG = 20 "woimg", RWIMG = 21 "rwimg",
    SIG32 = 22 "sig32", SIG64 = 23 "sig64",
    U8X4 = 0x21 "u8x4", U16X2 = 0x22 "u16x2", S8X4 = 0x25 "s8x4", S16X2 = 0x26 "s16x2", F16X2 = 0x29 "f16x2",
    U8X8 = 0x41 "u8x8", U16X4 = 0x42 "u16x4", U32X2 = 0x43 "u32x2",
    S8X8 = 0x45 "s8x8", S16X4 = 0x46 "s16x4", S32X2 = 0x47 "s32x2", F16X4 = 0x49 "f16x4", F32X2 = 0x4a "f32x2",
    U8X16 = 0x61 "u8x16", U16X8 = 0x62 "u16x8", U32X4 = 0x63 "u32x4", U64X2 = 0x64 "u64x2",
    S8X16 = 0x65 "s8x16", S16X8 = 0x66 "s16x8", S32X4 = 0x67 "s32x4", S64X2 = 0x68 "s64x2",
    F16X8 = 0x69 "f16x8", F32X4 = 0x6a "f32x4", F64X2 = 0x6b "f64x2",
}

const LANE: u8 = 0x1f;
const PACKED: u8 = 0x60;
const ARRAY: u8 = 0x80;

impl Type {
    /// The type that is written so.
    pub fn named(word: &str) -> Option<Self> {
        code_of(Self::VOCABULARY, word).map(Self)
    }

    pub(crate) fn from_code(code: u64) -> Option<Self> {
        let candidate = Self(code.try_into().ok()?);
        word_of(Self::VOCABULARY, candidate.element().0.into()).map(|_| candidate)
    }

    /// The type of an array of these.
    pub fn array(self) -> Self {
        Self(self.0 | ARRAY)
    }

    /// Whether it is an array.
    pub fn is_array(self) -> bool {
        self.0 & ARRAY != 0
    }

    /// An array's element, or else the type itself.
    pub fn element(self) -> Self {
        Self(self.0 & !ARRAY)
    }

    /// One of the values in a packed type, or else the element.
    pub fn lane(self) -> Self {
        Self(self.0 & LANE)
    }

    /// The size of one element. Handles have 64 bits in both machine models.
    pub fn bits(self) -> u32 {
        match self.element() {
            Self::B1 => 1,
            Self::U8 | Self::S8 | Self::B8 => 8,
            Self::U16 | Self::S16 | Self::F16 | Self::B16 => 16,
            Self::U32 | Self::S32 | Self::F32 | Self::B32 => 32,
            Self::B128 => 128,
            packed if packed.is_packed() => 16 << (packed.0 >> 5),
            _ => 64,
        }
    }

    /// The same in whole bytes, which is also its natural alignment.
    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    pub(crate) fn is_packed(self) -> bool {
        self.0 & PACKED != 0
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Self::S8 | Self::S16 | Self::S32 | Self::S64)
    }

    /// The number that these bits are in a signed type.
    pub(crate) fn sign_extended(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        (bits << unused) as i64 >> unused
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    pub(crate) fn is_bits(self) -> bool {
        matches!(self, Self::B1 | Self::B8 | Self::B16 | Self::B32 | Self::B64 | Self::B128)
    }

    /// Whether a plain integer, or `WAVESIZE`, can be of this type.
    pub(crate) fn takes_integer(self) -> bool {
        let unsigned = matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64);
        unsigned || self.is_signed() || (self.is_bits() && self != Self::B128)
    }

    pub(crate) fn is_image(self) -> bool {
        matches!(self, Self::ROIMG | Self::WOIMG | Self::RWIMG)
    }

    pub(crate) fn is_image_or_sampler(self) -> bool {
        self.is_image() || self == Self::SAMP
    }

    pub(crate) fn is_signal(self) -> bool {
        matches!(self, Self::SIG32 | Self::SIG64)
    }

    pub(crate) fn is_opaque(self) -> bool {
        self.is_image_or_sampler() || self.is_signal()
    }

    /// The type with the same shape and unsigned lanes. BRIG stores the constants of bit types so.
    pub(crate) fn unsigned(self) -> Self {
        if self == Self::B128 {
            return Self::U8X16;
        }
        Self((self.0 & !LANE) | (Self::U8.0 + self.lane().bytes().ilog2() as u8))
    }

    /// The type under which BRIG stores a constant that is used as this type.
    pub(crate) fn stored(self) -> Self {
        if self.is_bits() { self.unsigned() } else { self }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let word = word_of(Self::VOCABULARY, self.element().0.into()).unwrap_or("?");
        write!(out, "{word}{}", if self.is_array() { "[]" } else { "" })
    }
}

impl Control {
    /// How many operands it takes, and their type.
    pub(crate) fn operands(self) -> (usize, Type) {
        match self {
            Self::RequireNoPartialWorkGroups => (0, Type::U32),
            Self::RequiredWorkGroupSize => (3, Type::U32),
            Self::RequiredGridSize => (3, Type::U64),
            Self::MaxFlatGridSize => (1, Type::U64),
            _ => (1, Type::U32),
        }
    }
}
