//! Kernels, with their descriptors and metadata.

use super::{Place, Span};
use crate::abi::{Descriptor, KernelField};
use crate::syntax::Name;

/// A kernel whose `.amdhsa_kernel` or `.amd_kernel_code_t` block has no error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    pub name: Name,
    /// Its name, where the block or `.amdgpu_hsa_kernel` gives it.
    pub span: Span,
    /// The directive that closes the block.
    pub end: Span,
    /// Where the descriptor or the header lies.
    pub place: Place,
    /// The first instruction, unless another file defines it.
    pub entry: Option<Place>,
    pub descriptor: Descriptor,
    /// The values that an `.amdhsa_kernel` block writes out; of a header, those that decide the launch registers.
    pub stated: Vec<(KernelField, Span)>,
}

impl Kernel {
    pub fn span_of(&self, field: KernelField) -> Option<Span> {
        self.stated.iter().find(|&&(stated, _)| stated == field).map(|&(_, span)| span)
    }
}

/// A value, and where it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stated<T = u64> {
    pub value: T,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelMetadata {
    pub name: Stated<String>,
    /// The name of the descriptor's symbol.
    pub symbol: Stated<String>,
    pub kernarg_segment_size: Stated,
    pub kernarg_segment_align: Stated,
    pub group_segment_fixed_size: Stated,
    pub private_segment_fixed_size: Stated,
    pub wavefront_size: Stated,
    pub sgpr_count: Stated,
    pub vgpr_count: Stated,
    pub agpr_count: Option<Stated>,
    pub max_flat_workgroup_size: Stated,
    /// The product of `.reqd_workgroup_size`.
    pub required_workgroup_size: Option<Stated>,
    /// Its three factors.
    pub required_dimensions: Option<[u64; 3]>,
    pub uses_dynamic_stack: bool,
    pub arguments: Vec<Argument>,
}

impl KernelMetadata {
    /// Whether the source leaves one of its counts or sizes out. What is filled in has the span of `.symbol`.
    pub fn leaves_out(&self, value: Stated) -> bool {
        value.span == self.symbol.span
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    pub name: Option<String>,
    pub offset: Stated,
    pub size: Stated,
    /// Its `.value_kind`, such as `global_buffer` or `hidden_none`.
    pub kind: Stated<String>,
    /// Where it says that the kernel only reads what it points at, by `.is_const` or `.actual_access`.
    pub read_only: Option<Span>,
}
