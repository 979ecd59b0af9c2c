//! An instruction's operands, free of any dialect's syntax.

use crate::{Field, Mnemonic, Registers};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operand {
    pub value: Value,
    pub modifiers: SourceModifiers,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Registers(Registers),
    Integer(i64),
    Float(f64),
    /// A value that is not known yet.
    Pending,
    Off,
    /// The next operands, this many, are the separate addresses of an image instruction.
    List(u8),
    /// A modifier and its value. Modifiers can stand anywhere among the operands.
    Modifier(Field, i64),
    /// The operands after this one belong to the second instruction of a VOPD pair.
    Second(Mnemonic),
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct SourceModifiers: u8 {
        const NEG = 1;
        const ABS = 2;
        const SEXT = 4;
        /// A literal, even if an inline constant has the value.
        const LITERAL = 8;
        /// The low half of a VGPR.
        const LOW = 16;
        const HIGH = 32;
        /// With `LITERAL`: one of 64 bits, if the operand has so many.
        const WIDE = 64;
        /// With `LITERAL`: one of 32 bits, which LLVM 22 cannot be asked for where there are wider ones.
        const NARROW = 128;
    }
}

impl SourceModifiers {
    pub(crate) const SIGN: SourceModifiers = SourceModifiers::NEG.union(SourceModifiers::ABS);
    pub const LITERAL64: SourceModifiers = SourceModifiers::LITERAL.union(SourceModifiers::WIDE);
    pub(crate) const HALF: SourceModifiers = SourceModifiers::LOW.union(SourceModifiers::HIGH);
}

impl From<Value> for Operand {
    fn from(value: Value) -> Operand {
        Operand { value, modifiers: SourceModifiers::empty() }
    }
}
