//! What a source says of its binary as a whole: all that a writer needs beside the sections' bytes.

use foldhash::{HashMap, HashSet};

use super::{ClrxKernel, Gpu};
use crate::program::{Place, SectionId, Span};
use crate::syntax::Name;

/// The kind of file that clrxasm writes, numbered as `.get_format` gives them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Container {
    #[default]
    Amd,
    Gallium,
    Raw,
    AmdCl2,
    Rocm,
}

impl Container {
    pub const NAMES: [(&str, Container); 7] = [
        ("amd", Container::Amd),
        ("catalyst", Container::Amd),
        ("gallium", Container::Gallium),
        ("rawcode", Container::Raw),
        ("raw", Container::Raw),
        ("amdcl2", Container::AmdCl2),
        ("rocm", Container::Rocm),
    ];

    /// The layout that clrxasm writes on a machine with no driver for it.
    pub(crate) fn default_driver_version(self) -> u32 {
        if self == Container::AmdCl2 { 180_005 } else { 0 }
    }

    /// Its directive, without the dot.
    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|row| row.1 == self).map_or("", |row| row.0)
    }
}

/// What a section is to the container.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Code,
    GlobalData,
    WritableData,
    ZeroedData,
    Comment,
    Got,
    SamplerInit,
    Config,
    ControlDirective,
    Metadata,
    IsaMetadata,
    Setup,
    Stub,
    /// The 32 bytes with the sizes of an `.amd` kernel.
    Header,
    /// A CAL note, by its place among those of its kernel.
    Note(usize),
    /// Holds nothing. Its address is that of scratch memory, which Mesa fills in.
    Scratch,
}

/// Whose directives are being read, or which of a container's ELF files has a section.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Owner {
    #[default]
    Main,
    /// The inner binary of `.amdcl2`.
    Inner,
    Kernel(usize),
}

/// A part, and the index of the kernel that has it for its own.
pub type Role = (Part, Option<usize>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Printf {
    pub id: Option<u32>,
    pub sizes: Vec<u32>,
    pub format: Vec<u8>,
}

/// A difference between addresses in two sections, which only the layout of a `.rocm` file settles.
#[derive(Clone, Debug)]
pub struct Distance {
    pub place: Place,
    pub size: u8,
    /// The sections whose addresses are added, each with its factor.
    pub terms: Vec<(SectionId, i64)>,
    pub addend: i64,
    /// The number of low bits to drop: 0, or 32 for the high half.
    pub shift: u32,
}

#[derive(Default)]
pub struct Binary {
    pub container: Container,
    /// The directive that chose the container.
    pub stated_at: Option<Span>,
    pub gpu: Gpu,
    pub is_64bit: bool,
    pub driver_version: u32,
    /// The `.driver_version` directive.
    pub driver_stated_at: Option<Span>,
    pub(crate) llvm_version: u32,
    pub(crate) policy: u32,
    pub add_symbols: bool,
    /// `.arch_minor` and `.arch_stepping`.
    pub(crate) revision: [Option<u32>; 2],
    pub kernels: Vec<ClrxKernel>,
    pub(crate) parts: HashMap<Role, SectionId>,
    /// The sections that `.section` made.
    pub extra_sections: Vec<(SectionId, Owner)>,
    /// The alignments that `align=` states.
    pub alignments: HashMap<SectionId, u64>,

    pub(crate) numbers_data: bool,
    pub new_layout: bool,
    /// `.llvm10binfmt`: descriptors in `.rodata` take the place of headers in the code.
    pub has_descriptors: bool,
    pub packed_metadata: bool,
    pub elf_flags: Option<u32>,
    pub target_name: Vec<u8>,
    pub triple: Vec<u8>,
    /// Whether a directive gave a piece of the metadata.
    pub describes_metadata: bool,
    pub metadata_version: Option<[u32; 2]>,
    pub printfs: Vec<Printf>,
    pub printf_ids: HashSet<u32>,
    pub distances: Vec<Distance>,
    pub got: Vec<(Name, Span)>,

    /// `.hsalayout`: all kernels share one `.text`, which has room for their headers.
    pub shares_code: bool,
    pub acl_version: Vec<u8>,
    pub compile_options: Vec<u8>,
    pub driver_info: Vec<u8>,
    pub samplers: Vec<u32>,
    /// By sampler, its offset in the global data.
    pub sampler_offsets: Vec<u64>,
}

impl Binary {
    /// The most LDS that a kernel of `.amd` or `.gallium` can state.
    pub const OLD_LDS_LIMIT: u64 = 0x8000;

    pub fn section(&self, part: Part, kernel: Option<usize>) -> Option<SectionId> {
        self.parts.get(&(part, kernel)).copied()
    }

    /// The sections that `.section` made in one of the container's ELF files.
    pub fn extras(&self, owner: Owner) -> impl Iterator<Item = SectionId> {
        self.extra_sections.iter().filter(move |extra| extra.1 == owner).map(|extra| extra.0)
    }

    /// The length of a kernel's table in `.gallium`, to which LLVM 3.9 added the counts of spills.
    pub(crate) fn gallium_entries(&self) -> usize {
        if self.llvm_version >= 30_900 { 5 } else { 3 }
    }

    /// Whether an AMD OpenCL 2.0 binary keeps its code and data in an ELF file of their own.
    pub fn has_inner_binary(&self) -> bool {
        self.driver_version >= 191_205
    }

    /// Whether a kernel's code can start with an HSA header. In `.gallium` it does from LLVM 4.0 on.
    pub fn allows_headers(&self) -> bool {
        self.container != Container::Gallium || self.llvm_version >= 40_000
    }

    /// A GPU's version, with the parts that the source replaces.
    pub fn revised(&self, [major, minor, stepping]: [u32; 3]) -> [u32; 3] {
        [major, self.revision[0].unwrap_or(minor), self.revision[1].unwrap_or(stepping)]
    }

    /// Whether each kernel has a `.text` of its own.
    pub fn separates_code(&self) -> bool {
        matches!(self.container, Container::Amd | Container::AmdCl2) && !self.shares_code
    }
}
