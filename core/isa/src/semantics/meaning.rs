//! A row's meaning, as the build script lowered it.

use super::{Binary, Unary};
use crate::{
    Field, Form, Register, Registers,
    short::Short,
    table::{Entry, MEANING_TEXTS, MEANINGS, NODES},
};

/// A node's index among those of its meaning.
pub(crate) type NodeId = u8;

#[derive(Clone, Copy)]
pub(crate) enum MeaningNode {
    Constant(u64),
    Unknown(u8),
    Lane,
    WaveSize,
    /// An operand, or one element of it: a half of a packed operand, or else a register.
    Operand(Field, Option<u8>),
    /// The number in a modifier's field.
    Modifier(Field),
    /// Registers that the instruction does not name.
    Implicit(Registers),
    /// The same, for a mask that is as wide as the wave.
    ImplicitMask(Register),
    Unary(Unary, u8, NodeId),
    Binary(Binary, u8, NodeId, NodeId),
    Select(NodeId, NodeId, NodeId),
    LaneBit(NodeId),
    Shuffle(NodeId, NodeId),
    Scatter(NodeId, NodeId),
}

/// Where a result goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Output {
    /// An operand, or one of its registers.
    Operand(Field, Option<u8>),
    Implicit(Registers),
    /// Each lane's bit of the mask in `Field::Sdst`.
    MaskBit,
    /// Each lane's bit of EXEC.
    ExecBit,
}

pub(crate) const MOST_RESULTS: usize = 4;

/// What an instruction computes, in any of its encodings.
pub struct Meaning {
    pub(crate) text: (u16, u16),
    pub(crate) nodes: (u16, u16),
    pub(crate) results: Short<(Output, NodeId), MOST_RESULTS>,
    /// Whether its operands are signed, so that a literal is sign-extended to 64 bits.
    pub(crate) is_signed: bool,
    /// The index of what it computes with `clamp`, if that is known.
    pub(crate) clamped: Option<u16>,
    /// Whether it has a use of its own for the bits of `neg`, `abs` or `op_sel`.
    pub(crate) takes_source_bits: bool,
}

impl Meaning {
    /// The column as the table has it, such as `d = (a << b) + c`.
    pub fn text(&self) -> &'static str {
        &MEANING_TEXTS[self.text.0.into()..self.text.1.into()]
    }

    pub(crate) fn nodes(&self) -> &'static [MeaningNode] {
        &NODES[self.nodes.0.into()..self.nodes.1.into()]
    }

    pub(crate) fn clamped(&self) -> Option<&'static Meaning> {
        self.clamped.map(|index| &MEANINGS[usize::from(index)])
    }
}

impl Entry {
    #[inline]
    pub(crate) fn meaning(&self) -> Option<&'static Meaning> {
        MEANINGS.get(usize::from(self.meaning))
    }
}

impl Form {
    /// `None` for floats, memory, control and whatever else has no last column in its row.
    #[inline]
    pub fn meaning(self) -> Option<&'static Meaning> {
        self.entry().meaning()
    }
}
