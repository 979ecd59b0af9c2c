//! How a transposed load shares out among the lanes what each lane's address points at.
//!
//! The manuals' text does not say. The orders are those that Triton compiles for and that AMD's emulator runs.

use crate::{Field, Form, Space, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transposition {
    pub element_bits: u32,
    /// How many elements each lane receives.
    pub received: u32,
    /// How many elements lie at each address.
    pub addressed: u32,
    space: Space,
}

impl Form {
    pub fn transposition(self, target: &Target, words: &[u32]) -> Option<Transposition> {
        let element_bits = u32::from(self.entry().behaviour().transposed_bits?);
        let space = self.effects().memory?.space;
        let registers = self.signature().slot(Field::Dst)?.size(target, self.layout(), words);
        let received = 32 * u32::from(registers) / element_bits;
        let addressed = if space == Space::Lds { received } else { 8 };
        Some(Transposition { element_bits, received, addressed, space })
    }
}

impl Transposition {
    /// The lane whose address supplies one of a lane's elements, and which of the elements at that address it is.
    pub fn source(&self, lane: u32, element: u32) -> (u32, u32) {
        let supplier = match self.space {
            // The addresses of 16 lanes give a matrix of 16 columns, row by row. Each lane receives a column.
            Space::Lds => lane / 16 * 16 + (16 * element + lane % 16) / self.addressed,
            // Eight lanes give 8 × 8. In wave64 the upper lanes give no address, and receive the last four rows.
            _ => lane % 32 / 8 * 8 + element + self.received * (lane / 32),
        };
        (supplier, lane % self.addressed)
    }
}
