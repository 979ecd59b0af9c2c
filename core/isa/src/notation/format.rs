//! The formats of typed buffer accesses: a data format and a number format, which GFX10 merged into one code.

use std::fmt::{self, Write};

use crate::Family;

pub const DATA_PREFIX: &str = "BUF_DATA_FORMAT_";
pub const NUMBER_PREFIX: &str = "BUF_NUM_FORMAT_";
pub const UNIFIED_PREFIX: &str = "BUF_FMT_";
pub const DEFAULT_DATA: usize = 1;
pub const DEFAULT_NUMBER: usize = 0;

/// Each data format, with one bit for each number format that GFX10, and that GFX11, pairs it with.
const DATA: [(&str, u8, u8); 16] = [
    ("INVALID", 0x01, 0x01),
    ("8", 0x3f, 0x3f),
    ("16", 0xbf, 0xbf),
    ("8_8", 0x3f, 0x3f),
    ("32", 0xb0, 0xb0),
    ("16_16", 0xbf, 0xbf),
    ("10_11_11", 0xbf, 0x80),
    ("11_11_10", 0xbf, 0x80),
    ("10_10_10_2", 0x3f, 0x33),
    ("2_10_10_10", 0x3f, 0x3f),
    ("8_8_8_8", 0x3f, 0x3f),
    ("32_32", 0xb0, 0xb0),
    ("16_16_16_16", 0xbf, 0xbf),
    ("32_32_32", 0xb0, 0xb0),
    ("32_32_32_32", 0xb0, 0xb0),
    ("RESERVED_15", 0, 0),
];

fn numbers(family: Family) -> [&'static str; 8] {
    let sixth = if family < Family::Gfx8 { "SNORM_OGL" } else { "RESERVED_6" };
    ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", sixth, "FLOAT"]
}

pub fn data(name: &str) -> Option<usize> {
    DATA.iter().position(|(known, ..)| *known == name)
}

pub fn number(family: Family, name: &str) -> Option<usize> {
    numbers(family).iter().position(|known| *known == name)
}

/// The pairs that have a unified code, in the order of their codes.
fn pairs(family: Family) -> impl Iterator<Item = (usize, usize)> {
    DATA.iter().enumerate().flat_map(move |(data, &(_, gfx10, gfx11))| {
        let paired = if family == Family::Gfx10 { gfx10 } else { gfx11 };
        (0..8).filter(move |number| paired >> number & 1 != 0).map(move |number| (data, number))
    })
}

pub fn code(family: Family, data: usize, number: usize) -> Option<i64> {
    let code = if family < Family::Gfx10 {
        data | number << 4
    } else {
        pairs(family).position(|pair| pair == (data, number))?
    };
    Some(code as i64)
}

/// The code of a name such as `32_FLOAT`, from GFX10 on.
pub fn unified(family: Family, name: &str) -> Option<i64> {
    match name.rsplit_once('_') {
        _ if family < Family::Gfx10 => None,
        None => (name == DATA[0].0).then_some(0),
        Some((data_name, number_name)) => {
            code(family, data(data_name).filter(|&data| data != 0)?, number(family, number_name)?)
        }
    }
}

/// The data format and the number format of a code.
pub fn names(family: Family, code: i64) -> Option<(&'static str, &'static str)> {
    let (data, number) = match family < Family::Gfx10 {
        true => (code as usize & 0xf, code as usize >> 4),
        false => pairs(family).nth(code as usize).filter(|_| code != 0)?,
    };
    Some((DATA[data].0, numbers(family)[number]))
}

pub(crate) fn print(f: &mut impl Write, family: Family, code: i64) -> fmt::Result {
    match names(family, code) {
        Some((data, number)) if family < Family::Gfx10 => {
            write!(f, "format:[{DATA_PREFIX}{data},{NUMBER_PREFIX}{number}]")
        }
        Some((data, number)) => write!(f, "format:[{UNIFIED_PREFIX}{data}_{number}]"),
        None => write!(f, "format:{code}"),
    }
}
