//! Bits to operands.

use std::fmt;

use crate::{Encoded, Target};

/// Prints as the instruction in LLVM's syntax.
#[derive(Clone, Debug)]
pub struct Decoded {
    pub encoded: Encoded,
    /// Whether the printed text assembles to the same bytes.
    pub exact: bool,
}

impl Decoded {
    /// The text, with `name` in place of the branch offset or the literal.
    pub fn with_symbol<'a>(&'a self, name: &'a str) -> impl fmt::Display + 'a {
        name
    }

    /// Each operand's field and text.
    pub fn operand_texts(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }
}

impl fmt::Display for Decoded {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.encoded.form.name())
    }
}

/// The instruction at the start of `bytes`.
pub fn decode(_: &Target, _bytes: &[u8]) -> Option<Decoded> {
    None
}
