//! A kernel, as its directives describe it.

use super::{CatalystKernel, ClArgument, Config, GalliumKernel, GalliumType, RocmArgument, Space};
use crate::program::{Argument, Place, Span};
use crate::syntax::Name;

#[derive(Clone, Debug, Default)]
pub struct ClrxKernel {
    pub name: Name,
    pub span: Span,
    /// Where its label is, in a container whose kernels share `.text`.
    pub start: Option<Place>,
    /// `.fkernel`.
    pub is_function: bool,
    pub has_config: bool,
    /// Whether the configuration has the fields of an HSA header.
    pub is_hsa: bool,
    /// After the pass, with the defaults and the register counts filled in; or else what its data tells of its launch.
    pub config: Config,
    /// What its configuration comes to; the layout of `amd_kernel_code_t`.
    pub header: Vec<u8>,
    pub(crate) wave32: bool,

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
    pub catalyst: CatalystKernel,
    pub gallium: GalliumKernel,
    /// Its arguments as the analyses see it, once the kernel is settled.
    pub arguments: Vec<Argument>,
    /// The numbers of the global samplers that it uses; in `.amd`, the values of its own.
    pub samplers: Vec<(u32, Span)>,
}

impl ClrxKernel {
    /// Whether an argument gives it LDS at launch.
    pub fn has_dynamic_lds(&self) -> bool {
        self.cl_arguments.iter().any(|argument| argument.space == Some(Space::Local))
            || self.rocm_arguments.iter().any(|argument| argument.kind.packed == "dynamic_shared_pointer")
            || self.gallium.arguments.iter().any(|argument| argument.kind == GalliumType::Local)
    }
}
