//! What every front end shares: the way to source files, locations in them, and diagnostics.
//!
//! This crate knows no language and no processor.

#![warn(missing_docs)]

mod code;
mod diagnostic;
mod disk;
mod files;
mod location;
mod wording;

pub use code::{Code, Severity, Topic};
pub use diagnostic::{Diagnostic, Fix, Site};
pub use disk::{Disk, read_bytes, read_text};
pub use files::{EntryKind, FileIdentity, Files, FolderEntry, Stamp, folder_of};
pub use location::{Location, Position, TextEdit, apply, line_starts};
pub use wording::{excerpt, nearest};
