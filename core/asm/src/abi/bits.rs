//! Bit fields of the little-endian structures that describe a kernel.

use std::ops::Range;

/// A run of bits that lies within one aligned 64-bit word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bits {
    low: u16,
    pub width: u8,
}

// A version 2 header and a descriptor keep these three words at the same offsets.
pub(crate) const RSRC1: u16 = 48;
pub(crate) const RSRC2: u16 = 52;
pub(crate) const PROPERTIES: u16 = 56;

pub(crate) const VGPR_BLOCKS: Bits = bits(RSRC1, 0, 6);
pub(crate) const SGPR_BLOCKS: Bits = bits(RSRC1, 6, 4);

/// The offset of the signed 64-bit distance from the structure to the kernel's first instruction.
pub const ENTRY_OFFSET: usize = 16;

pub(crate) const fn bits(byte: u16, shift: u16, width: u8) -> Bits {
    Bits { low: byte * 8 + shift, width }
}

impl Bits {
    pub const fn max(self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    fn word(self) -> Range<usize> {
        let start = usize::from(self.low / 64) * 8;
        start..start + 8
    }

    fn read_word(self, bytes: &[u8]) -> u64 {
        bytes[self.word()].iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
    }

    pub fn read(self, bytes: &[u8]) -> u64 {
        self.read_word(bytes) >> (self.low % 64) & self.max()
    }

    pub fn write(self, bytes: &mut [u8], value: u64) {
        let shift = self.low % 64;
        let word = self.read_word(bytes) & !(self.max() << shift) | (value & self.max()) << shift;
        bytes[self.word()].copy_from_slice(&word.to_le_bytes());
    }
}
