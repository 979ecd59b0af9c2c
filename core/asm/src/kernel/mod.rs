//! Kernels: the target directives, descriptors, and the headers of version 2.

mod bits;
mod block;
mod descriptor;
mod directives;
mod field;
mod header;
mod target;
mod v2;
mod version;

pub use bits::ENTRY_OFFSET;
pub(crate) use bits::bits;
pub(crate) use block::Block;
pub use descriptor::Descriptor;
pub(crate) use directives::Kernels;
pub use field::KernelField;
pub use header::Header;
pub use v2::{STT_AMDGPU_HSA_KERNEL, v2_isa_note, v2_isa_version};
pub use version::{CodeObjectVersion, NoteKind};

use crate::diagnostic::Span;
use crate::interner::Name;
use crate::section::Place;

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
    /// The values that an `.amdhsa_kernel` block writes out; none for a header.
    pub stated: Vec<(KernelField, Span)>,
}

impl Kernel {
    pub fn span_of(&self, field: KernelField) -> Option<Span> {
        self.stated.iter().find(|&&(stated, _)| stated == field).map(|&(_, span)| span)
    }
}
