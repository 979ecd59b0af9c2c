//! What a source in the CLRX dialect says of its binary and its kernels.

mod binary;
mod catalyst;
mod gallium;
mod gpu;
mod kernel;
mod opencl;
mod rocm;
mod setting;

pub use binary::*;
pub use catalyst::*;
pub use gallium::*;
pub use gpu::*;
pub use kernel::*;
pub use opencl::*;
pub use rocm::*;
pub use setting::*;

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
