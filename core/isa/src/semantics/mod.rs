//! What instructions compute: the last column of the tables, and its evaluator.
//!
//! The build script lowers each row's text to a [`Meaning`], a small graph of primitives. [`evaluate`] runs that
//! graph on the operands of one encoded instruction, and adds what the encoding does: SDWA, `op_sel`, DPP and
//! clamping. What a value is, be it a number or a term, is up to the [`Domain`].

mod dpp;
mod evaluator;
mod folder;
mod idioms;
pub(crate) mod meaning;
mod operands;
mod primitive;

pub use evaluator::{evaluate, evaluate_resolved};
pub use idioms::{Comparison, Input, Logic, Sum};
pub use meaning::Meaning;
pub use primitive::{Binary, Unary, ones, signed};

use crate::Registers;

/// The lanes in which a write takes effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    /// Those of EXEC, as it was before the instruction.
    Active,
    /// Every write to a scalar register, and `v_writelane_b32`.
    All,
}

/// The values that [`evaluate`] computes with, and the registers of one wave.
///
/// A value is an integer of up to 64 bits in each lane, zero-extended. Operations on constants alone are folded
/// before they get here.
pub trait Domain {
    type Value: Copy;

    fn constant(&mut self, bits: u64) -> Self::Value;
    /// Any value of this width, which may differ from lane to lane.
    fn unknown(&mut self, width: u8) -> Self::Value;
    /// The lane's number in its wave.
    fn lane(&mut self) -> Self::Value;
    /// One or two registers, or SCC. All of an instruction's reads come before its writes.
    fn read(&mut self, registers: Registers) -> Self::Value;
    fn unary(&mut self, operator: Unary, width: u8, a: Self::Value) -> Self::Value;
    fn binary(&mut self, operator: Binary, width: u8, a: Self::Value, b: Self::Value) -> Self::Value;
    /// The condition is 0 or 1.
    fn select(&mut self, condition: Self::Value, then: Self::Value, otherwise: Self::Value) -> Self::Value;
    /// This lane's bit of a wave's mask.
    fn lane_bit(&mut self, mask: Self::Value) -> Self::Value;
    /// The mask of the active lanes in which the condition is 1.
    fn ballot(&mut self, condition: Self::Value) -> Self::Value;
    /// What another lane holds, active or not. Its number is less than the wave's size.
    fn shuffle(&mut self, value: Self::Value, from_lane: Self::Value) -> Self::Value;
    /// Each active lane sends its value to another. The highest sender wins, and a lane without one gets 0.
    fn scatter(&mut self, value: Self::Value, to_lane: Self::Value) -> Self::Value;
    /// One or two registers, or SCC. The value has no more bits than they do.
    fn write(&mut self, registers: Registers, value: Self::Value, lanes: Lanes);

    /// If not, SCC, a carry and the other results beside the destination are neither computed nor written.
    fn wants_flags(&self) -> bool {
        true
    }
}
