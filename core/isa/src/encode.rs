//! Operands to bits.

use arrayvec::ArrayVec;

use crate::{Access, Form, Mnemonic, Operand, Target};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encoded {
    pub form: Form,
    pub words: ArrayVec<u32, 5>,
    pub accesses: ArrayVec<Access, 18>,
    pub pending: Option<Pending>,
}

/// The place, left zero, of an operand whose value is not known yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pending {
    /// The operand's index.
    pub operand: u8,
    /// The byte offset in the instruction.
    pub offset: u8,
    pub kind: PendingKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PendingKind {
    /// A 32-bit literal.
    Literal,
    /// A signed 16-bit count of words from the instruction's end.
    Branch,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct EncodeError {
    /// The operand at fault; `None` if it is the mnemonic or the instruction as a whole.
    pub operand: Option<u8>,
    pub message: String,
}

pub fn encode(target: &Target, mnemonic: Mnemonic, _: &[Operand]) -> Result<Encoded, EncodeError> {
    Err(EncodeError { operand: None, message: format!("{target} has no `{}`", mnemonic.name()) })
}
