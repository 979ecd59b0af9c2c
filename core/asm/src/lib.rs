//! Assembly text to a [`Program`]: lexing, macros, conditions, symbols, operands, descriptors and metadata.
//!
//! The modules are listed as layers, from the bottom: each uses only those before it, which a test holds.

mod id;
// Where a runaway source is stopped, and how the dialects differ.
pub mod limits;

mod dialect;

// Plain data, and functions of it.
mod syntax;

mod abi;

mod program;

mod metadata;

// The parts of a pass, each with its own state.
mod session;

mod prelude;

mod parser;

mod eval;

mod expand;

mod emit;

mod parts;

// What statements mean, in terms of those parts.
mod operand;

mod encode;

mod hsa;

mod debug;

mod directives;

pub mod clrx;

// Runs the statements.
mod assembler;

pub use abi::*;
pub use assembler::{Cache, assemble};
pub use dialect::{Dialect, Quirks};
pub use emit::DecodedCode;
pub use gcnls_source::{Code, Files, Severity, Topic, excerpt, nearest};
pub use metadata::{
    MetadataNode, Value as MetadataValue, Vocabulary, metadata_source, metadata_tree, vocabulary,
};
pub use operand::modifier_names;
pub use program::*;
pub use syntax::*;
