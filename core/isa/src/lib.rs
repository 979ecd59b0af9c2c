//! AMD GPU targets, registers and instruction tables: encodes and decodes one instruction.
//!
//! This crate knows nothing of source files, symbols or expressions.

mod counter;
mod decode;
mod describe;
mod effects;
mod encode;
mod field;
mod operand;
mod processor;
mod register;
mod table;
mod target;

pub use counter::{Counter, Waits};
pub use decode::{Decoded, decode};
pub use effects::{Condition, Control, Effects, Memory, Space, Traits, Transfer, Unit};
pub use encode::{EncodeError, Encoded, Pending, PendingKind, encode};
pub use field::{Field, FieldValue};
pub use operand::Operand;
pub use processor::{Family, Feature, Processor, Version};
pub use register::{Access, Bank, Register, Registers, Role};
pub use table::{Form, Mnemonic};
pub use target::{Target, TargetError, Wave};
