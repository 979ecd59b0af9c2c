//! The pipeline from source files to diagnostics and code objects, which the command line and the editor share.
//!
//! An [`Analysis`] follows one document. Each [`update`](Analysis::update) finds the document's [`Settings`], assembles
//! it and runs the rules, reusing what it can of the last time. All that it reads comes from the
//! [`Files`](gcnls_source::Files) of its [`Context`], and it writes nothing.
//!
//! ```
//! use std::{io, path::Path, sync::Arc};
//!
//! use gcnls_driver::{Analysis, Context, Flags, Mode};
//!
//! struct Memory;
//!
//! impl gcnls_source::Files for Memory {
//!     fn text(&self, path: &Path) -> io::Result<Arc<String>> {
//!         let text = "s_load_dword s4, s[0:1], 0\ns_mov_b32 m0, s4\ns_endpgm\n";
//!         if path == "/k.s" { Ok(Arc::new(text.into())) } else { Err(io::ErrorKind::NotFound.into()) }
//!     }
//! }
//!
//! let (flags, _) = Flags::parse(["--target=gfx942".into()])?;
//! let mut analysis = Analysis::new("/k.s".into());
//! analysis.update(&Context::new(&Memory, Mode::Build, &flags.settings))?;
//!
//! let warning = &analysis.diagnostics()[0];
//! assert_eq!((warning.code.name(), warning.span.start.line), ("missing-wait", 1));
//! assert!(analysis.output().is_some_and(|code_object| code_object.starts_with(b"\x7fELF")));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! That is all that a build needs. The modules are for tools that do more.

#![warn(missing_docs)]

mod analysis;
mod binary;
mod diagnostics;
pub mod diff;
mod driver;
pub mod explain;
mod files;
pub mod fix;
pub mod output;
pub mod profile;
pub mod settings;
mod text;
pub mod workspace;

pub use analysis::{Analysis, Cancelled, Context, Hsail, Mode};
pub use binary::{
    Binary, BinaryError, Choice, CodePlace, MemberName, PutBack, PutBackError, is_binary, put_back,
};
pub use diagnostics::Finding;
pub use settings::{Flags, Settings};
