//! Kernels: their configuration, their arguments, and the headers that follow from these and the code.

mod config;
mod header;
mod opencl;
mod ownership;
mod place;
mod rocm;
mod setting;
mod settle;

pub use header::{HEADER_SIZE, header_field};
pub use opencl::{Access, ClArgument, ClType, Space};
pub(super) use ownership::Ownership;
pub use rocm::{ACCESSES, ADDRESS_SPACES, QUALIFIERS, RocmArgument, VALUE_KINDS, VALUE_TYPES, Word};
pub use setting::{Config, Setting};

use crate::diagnostic::Span;
use crate::interner::Name;
use crate::section::Place;
use crate::{Dialect, KernelField};

#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub name: Name,
    pub span: Span,
    /// Where its label is, in a container whose kernels share `.text`.
    pub start: Option<Place>,
    /// `.fkernel`.
    pub is_function: bool,
    pub has_config: bool,
    /// Whether the configuration has the fields of an HSA header.
    pub is_hsa: bool,
    /// After the walk, with the defaults and the register counts filled in.
    pub config: Config,
    /// What its configuration comes to; the layout of `amd_kernel_code_t`.
    pub header: Vec<u8>,
    wave32: bool,

    /// All zero where the source gives none.
    pub required_size: [u32; 3],
    pub size_hint: [u32; 3],
    pub fixed_size: [u32; 3],
    pub type_hint: Vec<u8>,
    pub symbol_name: Vec<u8>,
    pub runtime_handle: Vec<u8>,
    pub language: Vec<u8>,
    pub language_version: Option<[u32; 2]>,
    pub rocm_arguments: Vec<RocmArgument>,
    pub cl_arguments: Vec<ClArgument>,
    /// The global samplers that it uses.
    pub samplers: Vec<(u32, Span)>,
}

impl Kernel {
    /// Whether an argument gives it LDS at launch.
    pub fn has_dynamic_lds(&self) -> bool {
        self.cl_arguments.iter().any(|argument| argument.space == Some(Space::Local))
            || self.rocm_arguments.iter().any(|argument| argument.kind.packed == "dynamic_shared_pointer")
    }
}

impl Dialect {
    /// The directive that decides a field of the descriptor.
    pub fn directive_of(self, field: KernelField) -> &'static str {
        match (self, field) {
            (Dialect::Clrx, KernelField::NextFreeVgpr) => ".vgprsnum",
            (Dialect::Clrx, KernelField::NextFreeSgpr) => ".sgprsnum",
            (Dialect::Clrx, KernelField::GroupSegmentSize) => ".localsize",
            (Dialect::Clrx, KernelField::PrivateSegmentSize) => ".scratchbuffer",
            _ => field.directive(),
        }
    }
}
