//! Reads little-endian numbers and runs of bytes, one after the other.

use crate::ReadError;

pub(super) struct Cursor<'a> {
    pub rest: &'a [u8],
    /// What is being read, for the error if the bytes end too soon.
    pub inside: &'static str,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], inside: &'static str) -> Self {
        Self { rest: bytes, inside }
    }

    pub fn bytes(&mut self, count: u64) -> Result<&'a [u8], ReadError> {
        let taken = usize::try_from(count).ok().and_then(|count| self.rest.split_off(..count));
        taken.ok_or(ReadError::CutShort(self.inside))
    }

    /// `N` numbers of `size` bytes each.
    pub fn numbers<const N: usize>(&mut self, size: u64) -> Result<[u64; N], ReadError> {
        let mut numbers = [0; N];
        for number in &mut numbers {
            *number = self.bytes(size)?.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
        }
        Ok(numbers)
    }
}

/// The whole 32-bit words that `bytes` start with.
pub(super) fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}
