//! What the command line and the Python module share: the inputs of a call, and their diagnostics and reports as text
//! and as JSON. This crate prints nothing and writes no file.

mod input;
pub mod render;
pub mod report;

pub use input::{Contents, Input, shown, working_folder};

/// Macros and expressions nest on the stack, so every thread that assembles needs what a main thread has.
pub const STACK_SIZE: usize = 8 << 20;

/// Why a call has no result, where no diagnostic says so.
#[derive(Debug)]
pub enum Refusal {
    /// Something is wrong with an input.
    Input(String),
    /// The call is wrong.
    Usage(String),
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (Self::Input(message) | Self::Usage(message)) = self;
        f.write_str(message)
    }
}
