//! What only the CLRX dialect has: its directives, its operand syntax and its kernels.

mod data;
mod directives;
mod kernel;
mod keywords;
mod operand;
mod sections;
mod setup;
mod symbols;
mod translation;
mod values;

pub(crate) use directives::{ClrxDirective, directive_names, find_directive};
use foldhash::HashMap;
use kernel::Ownership;
pub(crate) use operand::{find_mnemonic, read_operands};
use sections::Sections;
pub(crate) use translation::translation;

use crate::eval::ScopeId;

pub use kernel::{HEADER_SIZE, header_field};

pub use crate::program::clrx::*;

/// The version of CLRX whose behaviour this follows, as `.get_version` gives it.
const VERSION: u32 = 109;

/// The state of the dialect's own directives.
#[derive(Default)]
pub(crate) struct Clrx {
    pub binary: Binary,

    wave32: bool,
    /// Whether any code was read as wave 32.
    had_wave32: bool,
    /// What `.enum` gives next in each scope.
    enumerators: HashMap<ScopeId, i64>,
    sections: Sections,
    code: Ownership,
}
