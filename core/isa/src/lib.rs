//! AMD GPU targets, registers and instruction tables: encodes and decodes one instruction.
//!
//! This crate knows nothing of source files, symbols or expressions. `tables/README.md` describes its data.

mod code;
mod counter;
mod decode;
mod effects;
mod encode;
mod field;
mod form;
mod hash;
mod image;
mod layout;
mod leniency;
mod matrix;
mod mnemonic;
mod modifiers;
mod msb;
pub mod notation;
mod operand;
mod print;
mod processor;
mod register;
pub mod semantics;
mod short;
mod signature;
mod spare;
mod synopsis;
mod table;
mod target;
mod timing;
mod triple;

pub use counter::{Counter, Waits};
pub use decode::{Decoded, decode, pattern};
pub use effects::{Addressing, Condition, Control, Effects, Memory, Space, Traits, Transfer, Unit};
pub use encode::{EncodeError, Encoded, MAX_OPERANDS, Pending, PendingKind, encode, encode_with};
pub use field::{Field, FieldValue, Style};
pub use form::Form;
pub use layout::Variant;
pub use leniency::Leniency;
pub use matrix::{CoIssue, Element, LaneBits, Matrix, MatrixIndex, MatrixLayout, MatrixPart, Transposition};
pub use mnemonic::{Mnemonic, Syntax};
pub use modifiers::{BitRange, Dpp, DppPattern, Modifiers, Unused};
pub use msb::{MSB_GROUP_SIZE, MsbField, MsbWrite, VgprMsb};
pub use operand::{Operand, SourceModifiers, Value};
pub use processor::{Family, Feature, Processor, Version};
pub use register::{Access, Bank, Register, Registers, Role};
pub use signature::Type;
pub use spare::{SpareBits, SpareError};
pub use synopsis::{Accepts, OperandSynopsis, Synopsis};
pub use target::{Target, TargetError, Wave};
pub use timing::Timing;
pub use triple::Subarch;

/// `s_nop 0`, the same on every GPU. Code is padded with it.
pub const NOP: [u8; 4] = 0xBF80_0000_u32.to_le_bytes();
