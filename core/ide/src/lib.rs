//! An editor's questions, answered in plain types. This crate knows nothing of the protocol.

pub mod cycles;
pub mod editor;
mod hsail;
mod project_file;
mod search;
pub mod svg;

pub use hsail::HsailEditor;
pub use project_file::{project_completions, project_hover};
