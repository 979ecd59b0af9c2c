//! How a transposed load shares out among the lanes what each lane's address points at.
//!
//! The manuals' text does not say. The orders are those that Triton compiles for and that AMD's emulator runs.

use crate::{Family, Field, Form, Space, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transposition {
    pub element_bits: u32,
    /// How many elements each lane receives.
    pub received: u32,
    /// How many elements lie at each address.
    pub addressed: u32,
    order: Order,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Order {
    /// The addresses of 16 lanes give a matrix of 16 columns, row by row. Each lane receives a column.
    SixteenLanes,
    /// Eight lanes give 8 × 8. In wave64 the upper lanes give no address, and receive the last four rows.
    EightLanes,
    /// Two square tiles share a group of lanes, which give their rows in runs of this many, by turns.
    Interleaved(u32),
}

impl Form {
    pub fn transposition(self, target: &Target, words: &[u32]) -> Option<Transposition> {
        let element_bits = u32::from(self.entry().behaviour().transposed_bits?);
        let space = self.effects().memory?.space;
        let registers = self.signature().slot(Field::Dst)?.size(target, self.layout(), words);
        let received = 32 * u32::from(registers) / element_bits;
        let (addressed, order) = match space {
            _ if self.family() >= Family::Gfx1250 => {
                (received, Order::Interleaved(if matches!(element_bits, 6 | 8) { 4 } else { 8 }))
            }
            Space::Lds => (received, Order::SixteenLanes),
            _ => (8, Order::EightLanes),
        };
        Some(Transposition { element_bits, received, addressed, order })
    }
}

impl Transposition {
    /// The lane whose address supplies one of a lane's elements, and which of the elements at that address it is.
    pub fn source(&self, lane: u32, element: u32) -> (u32, u32) {
        let side = self.addressed;
        let supplier = match self.order {
            Order::SixteenLanes => lane / 16 * 16 + (16 * element + lane % 16) / side,
            Order::EightLanes => lane % 32 / 8 * 8 + element + self.received * (lane / 32),
            Order::Interleaved(run) => {
                lane / (2 * side) * (2 * side) + run * (2 * (element / run) + lane / side % 2) + element % run
            }
        };
        (supplier, lane % side)
    }
}
