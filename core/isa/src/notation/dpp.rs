//! The lane patterns of DPP16.

use std::{
    fmt::{self, Write},
    ops::RangeInclusive,
};

use super::{Name, print_list};
use crate::{Family::*, Feature, Target, processor::since};

/// Codes below this are `quad_perm`, with two bits for each lane.
const QUAD_PERM_END: i64 = 0x100;
const ROW_BROADCAST: u16 = 0x150;

/// `name.value` is the code for the least of `arguments`, which is `None` for a pattern that takes no argument.
pub struct Pattern {
    pub name: Name,
    pub arguments: Option<RangeInclusive<i64>>,
}

const fn pattern(name: Name, first: i64, last: i64) -> Pattern {
    Pattern { name, arguments: Some(first..=last) }
}

pub const PATTERNS: [Pattern; 14] = [
    pattern(Name::new("row_shl", 0x101, since(Gfx8)), 1, 15),
    pattern(Name::new("row_shr", 0x111, since(Gfx8)), 1, 15),
    pattern(Name::new("row_ror", 0x121, since(Gfx8)), 1, 15),
    pattern(Name::new("wave_shl", 0x130, Gfx8..=Gfx9), 1, 1),
    pattern(Name::new("wave_rol", 0x134, Gfx8..=Gfx9), 1, 1),
    pattern(Name::new("wave_shr", 0x138, Gfx8..=Gfx9), 1, 1),
    pattern(Name::new("wave_ror", 0x13c, Gfx8..=Gfx9), 1, 1),
    Pattern { name: Name::new("row_mirror", 0x140, since(Gfx8)), arguments: None },
    Pattern { name: Name::new("row_half_mirror", 0x141, since(Gfx8)), arguments: None },
    pattern(Name::new("row_bcast", 0x142, Gfx8..=Gfx9), 15, 15),
    pattern(Name::new("row_bcast", 0x143, Gfx8..=Gfx9), 31, 31),
    pattern(Name::new("row_newbcast", ROW_BROADCAST, Gfx9..=Gfx9).only(Feature::Gfx90a, true), 0, 15),
    pattern(Name::new("row_share", ROW_BROADCAST, since(Gfx10)), 0, 15),
    pattern(Name::new("row_xmask", 0x160, since(Gfx10)), 0, 15),
];

impl Pattern {
    pub fn code(&self, argument: Option<i64>) -> Option<i64> {
        let offset = match (&self.arguments, argument) {
            (None, None) => 0,
            (Some(range), Some(argument)) if range.contains(&argument) => argument - range.start(),
            _ => return None,
        };
        Some(i64::from(self.name.value) + offset)
    }
}

fn find(target: &Target, code: i64) -> Option<(&'static str, Option<i64>)> {
    PATTERNS.iter().filter(|pattern| pattern.name.exists_on(target)).find_map(|pattern| {
        let argument =
            pattern.arguments.as_ref().map(|range| range.start() + code - i64::from(pattern.name.value));
        (pattern.code(argument) == Some(code)).then_some((pattern.name.text, argument))
    })
}

pub(crate) fn can_name(target: &Target, code: i64) -> bool {
    code < QUAD_PERM_END || find(target, code).is_some()
}

pub(crate) fn is_row_broadcast(code: u32) -> bool {
    code & !0xf == ROW_BROADCAST.into()
}

pub(crate) fn print(f: &mut impl Write, target: &Target, code: i64) -> fmt::Result {
    match find(target, code) {
        Some((name, Some(argument))) => write!(f, "{name}:{argument}"),
        Some((name, None)) => f.write_str(name),
        None if code < QUAD_PERM_END => print_list(f, "quad_perm", code, 4, 2),
        None => write!(f, "dpp_ctrl:{code:#x}"),
    }
}
