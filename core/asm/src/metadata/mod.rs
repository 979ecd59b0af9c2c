//! Metadata: YAML in the source, a note in the code object, and typed values for the analyses.

mod kernels;
mod print;
mod schema;
mod value;
mod yaml;

use std::ops::Range;

use gcnls_isa::Processor;
pub(crate) use kernels::{fill_in, read_kernels};
use schema::Checker;
pub use schema::{Vocabulary, vocabulary};
pub use value::{MetadataNode, Value};

use crate::abi::CodeObjectVersion;

/// An error, in bytes of a block's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Problem {
    pub range: Range<usize>,
    pub message: String,
}

impl Problem {
    fn new(range: Range<usize>, message: impl Into<String>) -> Self {
        Self { range, message: message.into() }
    }
}

/// All that follows from a block's text alone.
pub(crate) struct Document {
    pub root: MetadataNode,
    /// The payload of its note.
    pub note: Vec<u8>,
}

pub(crate) type Reading = Result<Document, Vec<Problem>>;

/// The rules that a block is read by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Rules {
    V2,
    /// Those of LLVM 19 and earlier, for what LLVM 22 no longer builds.
    Earlier,
    Current,
}

impl Rules {
    pub fn of(version: CodeObjectVersion, processor: &Processor) -> Self {
        match (version.0, processor.name) {
            (2, _) => Rules::V2,
            (3, _) | (_, "gfx940" | "gfx941") => Rules::Earlier,
            _ => Rules::Current,
        }
    }
}

impl Document {
    /// The lines of a block that reads back as the same values.
    pub fn source(&self) -> String {
        print::document(&self.root, true)
    }

    pub fn read(text: &str, rules: Rules) -> Reading {
        Self::read_with(text, rules, |_| ())
    }

    /// Lets `complete` add to the tree before it is checked.
    pub fn read_with(text: &str, rules: Rules, complete: impl FnOnce(&mut MetadataNode)) -> Reading {
        let untagged = match rules {
            Rules::V2 => Value::text,
            Rules::Earlier => Value::infer_as_before,
            Rules::Current => Value::infer,
        };
        let mut root = yaml::parse(text, untagged).map_err(|problem| vec![problem])?;
        complete(&mut root);
        let v2 = rules == Rules::V2;
        let mut checker = Checker { source: text, v2, problems: Vec::new() };
        checker.check("the metadata", &mut root, if v2 { &schema::V2 } else { &schema::MESSAGE_PACK });
        if !checker.problems.is_empty() {
            return Err(checker.problems);
        }
        let note = if v2 { print::document(&root, false).into_bytes() } else { root.to_message_pack() };
        Ok(Self { root, note })
    }
}

/// The values in the payload of a note.
pub fn metadata_tree(note: &[u8], version: CodeObjectVersion, processor: &Processor) -> Option<MetadataNode> {
    match Rules::of(version, processor) {
        Rules::V2 => Some(Document::read(str::from_utf8(note).ok()?, Rules::V2).ok()?.root),
        _ => MetadataNode::from_message_pack(note),
    }
}

/// The lines of a block that writes exactly `note`, if there is such a block.
pub fn metadata_source(note: &[u8], version: CodeObjectVersion, processor: &Processor) -> Option<String> {
    let rules = Rules::of(version, processor);
    Some(print::document(&metadata_tree(note, version, processor)?, true))
        .filter(|text| Document::read(text, rules).is_ok_and(|again| again.note == note))
}
