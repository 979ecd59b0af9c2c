//! BRIG, the binary form of a module.

pub(crate) mod container;
pub(crate) mod describe;
pub(crate) mod layout;
pub(crate) mod read;
mod read_operand;
pub(crate) mod sections;
pub(crate) mod write;

/// Why a binary cannot be read.
#[derive(Debug, thiserror::Error, PartialEq, Eq)]
#[error("{0}")]
pub struct ReadError(pub(crate) String);

/// A little-endian number of up to eight bytes.
pub(crate) fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}
