//! The addresses that a dump gives its instructions.
//!
//! A dump may be pasted in pieces, and lines may be added or deleted to see what happens. So a number that counts bytes
//! of code is followed through the listed addresses, and not through the offsets at which the lines were assembled.

use foldhash::{HashMap, HashSet};

use super::Place;

/// All of a dump's code is in the first section, so an offset stands for a place.
#[derive(Default)]
pub struct Dump {
    pub(crate) addresses: HashMap<u32, Address>,
    /// The inverse. The address of a deleted instruction has the offset of the next.
    pub(crate) offsets: HashMap<Address, u32>,
    /// The offsets, in order, of the words that stand for code which is not shown.
    pub(crate) gaps: Vec<u32>,
    /// Whether a label comes before the first instruction, so that it is likely a function's first.
    pub(crate) has_start: bool,
    /// The offsets of the branches that a label has resolved.
    pub(crate) resolved: HashSet<u32>,
    /// How many instructions are listed with another opcode than the target gives them.
    pub misfits: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    /// Each section of each file counts its addresses anew.
    pub space: u32,
    pub value: u64,
}

impl Dump {
    /// The address that is listed for the instruction at a place.
    pub fn address(&self, place: Place) -> Option<u64> {
        self.addresses.get(&place.offset).map(|address| address.value)
    }

    /// Whether code that is not shown comes just before a place.
    pub fn is_cut_at(&self, place: Place) -> bool {
        place.offset.checked_sub(4).map_or(!self.has_start, |before| self.gaps.binary_search(&before).is_ok())
    }

    /// The place that lay so many bytes after the instruction at `from`, if the dump shows it.
    pub fn follow(&self, from: Place, distance: i32) -> Option<Place> {
        let assembled = from.offset.checked_add_signed(distance);
        let gaps_before = |offset| self.gaps.partition_point(|&gap| gap < offset);
        let offset = match self.addresses.get(&from.offset) {
            _ if self.resolved.contains(&from.offset) => assembled?,
            Some(&Address { space, value }) => {
                *self.offsets.get(&Address { space, value: value.wrapping_add_signed(distance.into()) })?
            }
            None => assembled.filter(|&offset| gaps_before(offset) == gaps_before(from.offset))?,
        };
        Some(Place { offset, ..from })
    }
}
