//! The instructions of a disassembly that come without their text, as printing and parsing it would only give them again.

use gcnls_isa::Encoded;

use super::encodings::{Encoding, Encodings};
use crate::program::Naming;

/// Instructions in the order in which a source asks for them with [`DecodedCode::DIRECTIVE`].
#[derive(Default)]
pub struct DecodedCode {
    pub(crate) encodings: Encodings,
    pub(crate) sequence: Vec<Encoding>,
}

impl DecodedCode {
    /// `.decoded N` stands for the next `N` instructions, one on its own line and the others on the empty lines after
    /// it. Only a source that comes with such code has this directive.
    pub const DIRECTIVE: &str = ".decoded";

    /// Adds an instruction, and gives its position.
    pub fn push(&mut self, encoded: &Encoded) -> usize {
        self.sequence.push(self.encodings.add(encoded, Naming::None));
        self.sequence.len() - 1
    }

    /// Adds the instruction at an earlier position again.
    #[inline]
    pub fn repeat(&mut self, position: usize) {
        self.sequence.push(self.sequence[position]);
    }
}
