//! Metadata blocks: YAML in the source, a note in the code object, and typed values for the analyses.

mod kernels;
mod print;
mod schema;
mod value;
mod yaml;

use std::ops::Range;

pub use kernels::{Argument, KernelMetadata, Stated};
pub use value::Node;

use schema::Checker;
use value::Value;

/// An error, in bytes of a block's text.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Problem {
    range: Range<usize>,
    message: String,
}

impl Problem {
    fn new(range: Range<usize>, message: impl Into<String>) -> Self {
        Self { range, message: message.into() }
    }
}

/// All that follows from a block's text alone.
struct Document {
    root: Node,
    /// The payload of its note.
    note: Vec<u8>,
}

impl Document {
    fn read(text: &str, v2: bool) -> Result<Self, Vec<Problem>> {
        let untagged = if v2 { |text: &str| Value::Text(text.to_owned()) } else { Value::infer };
        let mut root = yaml::parse(text, untagged).map_err(|problem| vec![problem])?;
        let mut checker = Checker { source: text, v2, problems: Vec::new() };
        checker.check("the metadata", &mut root, if v2 { &schema::V2 } else { &schema::MESSAGE_PACK });
        if !checker.problems.is_empty() {
            return Err(checker.problems);
        }
        let note = if v2 { print::document(&root, false).into_bytes() } else { root.to_message_pack() };
        Ok(Self { root, note })
    }
}
