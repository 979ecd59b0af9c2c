//! The CLRX dialect: its directives, operands and kernels, on the walk that it shares with the LLVM dialect.

mod binary;
mod data;
mod directives;
mod gpu;
mod kernel;
mod macros;
mod operand;
mod sections;
mod setup;
mod symbols;
mod translation;
mod values;

pub use binary::{Binary, Container, Distance, Part, Printf, Role};
pub(crate) use directives::{find_head, names as directive_names};
pub use gpu::{Architecture, Gpu};
pub use kernel::*;
pub(crate) use macros::squeezed;
pub(crate) use operand::Alias;
pub(crate) use symbols::written_name;
pub(crate) use translation::translation;

use crate::section::SectionId;

/// The version of CLRX whose behaviour this follows, as `.get_version` gives it.
const VERSION: u32 = 109;

/// What clrxasm's options say. A source's own directives beat these.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Says more than the target does, since several of CLRX's names share one processor.
    pub gpu: Option<Gpu>,
    pub container: Option<Container>,
    pub is_64bit: bool,
    pub driver_version: Option<u32>,
    pub llvm_version: Option<u32>,
    pub policy: Option<u32>,
    pub new_rocm_layout: bool,
    /// Whether global symbols go into the binary.
    pub add_symbols: bool,
    pub alternate_macros: bool,
    pub macro_case_counts: bool,
    pub modes: Modes,
}

/// The rules of older versions of CLRX.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modes {
    /// `.buggyfplit`: only a single float becomes an inline constant, and 64-bit operands take singles.
    pub old_floats: bool,
    /// `.oldmodparam`: only 0 and 1 may follow a flag.
    pub old_flags: bool,
}

impl Modes {
    pub(crate) fn changes_operands(self) -> bool {
        self.old_floats || self.old_flags
    }
}

/// What the walk keeps for this dialect, beside what goes into the program's [`Binary`].
#[derive(Default)]
pub(crate) struct State {
    pub modes: Modes,
    pub symbols: symbols::Symbols,
    wave32: bool,
    /// Whether any code was read as wave 32.
    had_wave32: bool,
    /// The names that `local` has made.
    locals: u64,
    sections: sections::Sections,
    code: kernel::Ownership,
}

impl State {
    /// The number at which a section starts, if its labels are plain numbers.
    #[inline]
    pub fn origin(&self, section: SectionId) -> Option<i64> {
        *self.sections.origins.get(section.index())?
    }
}
