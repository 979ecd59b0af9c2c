//! What only a kernel of `.gallium` has: the arguments of Mesa's OpenCL, and a table of register values.

use super::Config;
use crate::program::Span;

/// Numbered as in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GalliumType {
    Scalar,
    Constant,
    Global,
    Local,
    Image2dRead,
    Image2dWrite,
    Image3dRead,
    Image3dWrite,
    Sampler,
}

impl GalliumType {
    pub const NAMES: [(&str, Self); 9] = [
        ("scalar", Self::Scalar),
        ("constant", Self::Constant),
        ("global", Self::Global),
        ("local", Self::Local),
        ("image2d_rd", Self::Image2dRead),
        ("image2d_wr", Self::Image2dWrite),
        ("image3d_rd", Self::Image3dRead),
        ("image3d_wr", Self::Image3dWrite),
        ("sampler", Self::Sampler),
    ];
}

/// Where an argument's value comes from: the caller if it is `General`, and else Mesa. Numbered as in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Semantic {
    General,
    GridDimensions,
    GridOffset,
    ImageSize,
    ImageFormat,
}

impl Semantic {
    pub const NAMES: [(&str, Self); 5] = [
        ("general", Self::General),
        ("griddim", Self::GridDimensions),
        ("gridoffset", Self::GridOffset),
        ("imgsize", Self::ImageSize),
        ("imgformat", Self::ImageFormat),
    ];
}

#[derive(Clone, Copy, Debug)]
pub struct GalliumArgument {
    pub span: Span,
    pub kind: GalliumType,
    /// As the host passes it.
    pub size: u32,
    /// As the kernel gets it.
    pub target_size: u32,
    pub alignment: u32,
    pub is_signed: bool,
    pub semantic: Semantic,
}

/// The keys of a kernel's table in `.AMDGPU.config`, in their usual order. The first three are registers' addresses.
#[derive(Clone, Copy)]
pub enum GalliumKey {
    Rsrc1 = 0xb848,
    Rsrc2 = 0xb84c,
    /// From bit 12 on, the KiB of scratch for each wave.
    ScratchRing = 0xb860,
    SpilledSgprs = 4,
    SpilledVgprs = 8,
}

impl GalliumKey {
    pub fn find(self, entries: &[[u32; 2]]) -> Option<u64> {
        entries.iter().find(|[key, _]| *key == self as u32).map(|&[_, value]| value.into())
    }

    /// The bytes of scratch for each of a wave's 64 work-items.
    pub fn scratch_size(entries: &[[u32; 2]]) -> Option<u64> {
        Self::ScratchRing.find(entries).map(|ring| (ring >> 12) * 1024 / 64)
    }
}

#[derive(Clone, Debug, Default)]
pub struct GalliumKernel {
    pub arguments: Vec<GalliumArgument>,
    /// Keys and values: those of `.proginfo`, and once the kernel is settled its whole table.
    pub entries: Vec<[u32; 2]>,
    pub(crate) has_proginfo: bool,
    /// The settings, such as `.hsa_sgprsnum`, that go into the HSA header and not into the table.
    pub(crate) header_only: Option<Box<Config>>,
}
