//! An instruction's operands, free of any dialect's syntax.

use crate::Registers;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    Registers(Registers),
    Integer(i64),
    Float(f64),
    /// A value that is not known yet.
    Pending,
}
