//! The modes in the offset of `ds_swizzle_b32`.

use std::fmt::{self, Write};

/// Two bits for each lane of a quad follow.
pub const QUAD_PERM: i64 = 0x8000;
/// The direction is bit 10, and the distance starts at bit 5.
pub const ROTATE: i64 = 0xc000;
pub const FFT: i64 = 0xe000;

/// A lane reads the lane `(own & and | or) ^ xor` of its group of 32.
pub const fn bitmask(and: i64, or: i64, xor: i64) -> i64 {
    and | or << 5 | xor << 10
}

/// What each letter of a `BITMASK_PERM` string does to the lowest bit of the lane number.
pub const LETTERS: [(char, i64); 4] =
    [('0', 0), ('1', bitmask(0, 1, 0)), ('p', bitmask(1, 0, 0)), ('i', bitmask(1, 0, 1))];

pub(crate) fn print(f: &mut impl Write, offset: i64) -> fmt::Result {
    let letter = |bit: i64| {
        LETTERS.iter().find(|(_, bits)| *bits == offset >> bit & bitmask(1, 1, 1)).map(|&(letter, _)| letter)
    };
    let letters: Option<String> = (0..5).rev().map(letter).collect();
    match letters {
        _ if offset & !0xff == QUAD_PERM => {
            let [a, b, c, d] = [0, 2, 4, 6].map(|low| offset >> low & 3);
            write!(f, "offset:swizzle(QUAD_PERM,{a},{b},{c},{d})")
        }
        Some(letters) if offset < QUAD_PERM => write!(f, "offset:swizzle(BITMASK_PERM,\"{letters}\")"),
        _ => write!(f, "offset:{offset:#x}"),
    }
}
