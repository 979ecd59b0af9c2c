//! The entries of a module's sections, with every offset checked.

use std::cell::Cell;
use std::fmt::Display;

use smallvec::SmallVec;

use super::container::{Parts, Section};
use super::layout::{ENTRY_HEADER, Layout, Member};
use super::{ReadError, number};
use crate::types::Type;
use crate::words::Word;

/// Entries may share operands and strings, so a small module could unfold into any amount of text.
const MOST_READ_PER_BYTE: usize = 64;
const ALWAYS_READ: usize = 16 << 20;

pub(crate) struct Sections<'a> {
    bytes: [&'a [u8]; 3],
    /// The offsets at which each section's entries start, in order.
    starts: [Vec<u32>; 3],
    /// How many more bytes may be read.
    budget: Cell<usize>,
}

/// An entry of `hsa_code` or `hsa_operand`.
pub(crate) struct Entry<'a> {
    pub section: Section,
    pub offset: u64,
    pub layout: &'static Layout,
    pub bytes: &'a [u8],
}

fn fault(section: Section, offset: u64, message: impl Display) -> ReadError {
    ReadError(format!("{} at {offset:#x}: {message}", section.name()))
}

fn entry_starts(section: Section, bytes: &[u8], first: usize) -> Result<Vec<u32>, ReadError> {
    let mut starts = Vec::new();
    let mut offset = first;
    while offset < bytes.len() {
        let fail = |message: &str| Err(fault(section, offset as u64, message));
        let (Some(header), Ok(start)) = (bytes.get(offset..offset + ENTRY_HEADER), u32::try_from(offset))
        else {
            return fail("the section ends inside an entry");
        };
        let size = match section {
            Section::Data => 4 + number(header).next_multiple_of(4),
            _ => number(&header[..2]),
        };
        if size == 0 || size % 4 != 0 {
            return fail(&format!("an entry's size is {size}, and must be a positive multiple of 4"));
        }
        if size > (bytes.len() - offset) as u64 {
            return fail(&format!("an entry of {size} bytes runs past the end of the section"));
        }
        starts.push(start);
        offset += size as usize;
    }
    Ok(starts)
}

impl<'a> Sections<'a> {
    pub fn new(parts: &Parts<'a>) -> Result<Self, ReadError> {
        let [data, code, operand] = Section::ALL.map(|section| {
            let (bytes, first) = parts.sections[section as usize];
            entry_starts(section, bytes, first)
        });
        let bytes = parts.sections.map(|section| section.0);
        let size: usize = bytes.iter().map(|bytes| bytes.len()).sum();
        let budget = Cell::new(size.saturating_mul(MOST_READ_PER_BYTE).max(ALWAYS_READ));
        Ok(Self { bytes, starts: [data?, code?, operand?], budget })
    }

    /// The offsets of the entries of `hsa_code`, and then its size.
    pub fn code_offsets(&self) -> (&[u32], u64) {
        (&self.starts[Section::Code as usize], self.bytes[Section::Code as usize].len() as u64)
    }

    /// The section from an entry on.
    fn from(&self, section: Section, offset: u64) -> Result<&'a [u8], ReadError> {
        let starts = &self.starts[section as usize];
        match u32::try_from(offset).is_ok_and(|offset| starts.binary_search(&offset).is_ok()) {
            true => Ok(&self.bytes[section as usize][offset as usize..]),
            false => Err(fault(section, offset, "an offset points here, where no entry starts")),
        }
    }

    fn spend(&self, bytes: &'a [u8]) -> Result<&'a [u8], ReadError> {
        let left = self.budget.get().checked_sub(bytes.len()).ok_or_else(|| {
            ReadError(format!(
                "the module's entries share so much that it unfolds to over {MOST_READ_PER_BYTE} times its size, which is the limit"
            ))
        })?;
        self.budget.set(left);
        Ok(bytes)
    }

    pub fn data(&self, offset: u64) -> Result<&'a [u8], ReadError> {
        let rest = self.from(Section::Data, offset)?;
        self.spend(&rest[4..][..number(&rest[..4]) as usize])
    }

    pub fn text(&self, offset: u64) -> Result<String, ReadError> {
        Ok(String::from_utf8_lossy(self.data(offset)?).into_owned())
    }

    /// A list of offsets. GCC gives an empty one as offset 0.
    pub fn list(&self, offset: u64) -> Result<impl Iterator<Item = u64> + use<'a>, ReadError> {
        let bytes = if offset == 0 { &[] } else { self.data(offset)? };
        if bytes.len() % 4 != 0 {
            return Err(fault(Section::Data, offset, format!("a list of offsets has {} bytes", bytes.len())));
        }
        Ok(bytes.chunks_exact(4).map(number))
    }

    pub fn entry(&self, section: Section, offset: u64) -> Result<Entry<'a>, ReadError> {
        let rest = self.from(section, offset)?;
        let (size, kind) = (number(&rest[..2]) as usize, number(&rest[2..4]));
        let layout = Layout::of_kind(kind)
            .ok_or_else(|| fault(section, offset, format!("BRIG 1.0 has no entry of kind {kind:#x}")))?;
        let entry = Entry { section, offset, layout, bytes: self.spend(&rest[..size])? };
        if size != layout.size() && kind != 0 {
            return Err(entry.fault(format!("has {size} bytes, and must have {}", layout.size())));
        }
        if entry
            .members()
            .any(|(_, member, bytes)| matches!(member, Member::Reserved(_)) && number(bytes) != 0)
        {
            return Err(entry.fault("has a reserved field that is not zero"));
        }
        Ok(entry)
    }
}

impl<'a> Entry<'a> {
    pub fn is(&self, layout: &Layout) -> bool {
        self.layout.kind == layout.kind
    }

    pub fn fault(&self, message: impl Display) -> ReadError {
        fault(self.section, self.offset, format!("{} {message}", self.layout.name))
    }

    /// Each field's name, meaning and bytes.
    pub fn members(&self) -> impl Iterator<Item = (&'static str, Member, &'a [u8])> + use<'a> {
        self.layout.members.iter().scan(&self.bytes[ENTRY_HEADER..], |rest, &(name, member)| {
            Some((name, member, rest.split_off(..member.size())?))
        })
    }

    /// The values of the fields that are not reserved.
    pub fn all_values(&self) -> SmallVec<[u64; 10]> {
        let used = self.members().filter(|member| !matches!(member.1, Member::Reserved(_)));
        used.map(|member| number(member.2)).collect()
    }

    /// The first of them.
    pub fn values<const N: usize>(&self) -> [u64; N] {
        let values = self.all_values();
        std::array::from_fn(|index| values[index])
    }

    pub fn word<W: Word>(&self, code: u64) -> Result<W, ReadError> {
        W::from_code(code)
            .ok_or_else(|| self.fault(format!("has {code} as its {}, which HSAIL 1.0 lacks", W::NOUN)))
    }

    pub fn value_type(&self, code: u64) -> Result<Type, ReadError> {
        Type::from_code(code).ok_or_else(|| self.fault(format!("has the unknown type {code:#x}")))
    }

    pub fn alignment(&self, code: u64) -> Result<u64, ReadError> {
        use crate::table::modifiers::{LARGEST_ALIGNMENT, power_of};
        power_of(code, LARGEST_ALIGNMENT)
            .ok_or_else(|| self.fault(format!("has the unknown alignment {code}")))
    }
}
