//! What the GPUs of one design share: encodings, features, and the sizes of their resources.

use super::Feature::{self, *};
use super::{Features, Generation};

/// Each is written as what changed from an earlier one.
#[derive(Clone, Copy)]
pub(super) struct Design {
    pub generation: Generation,
    pub features: Features,
    /// How many SGPRs an instruction can name.
    pub sgprs: u32,
    /// How many VGPRs an instruction can reach.
    pub vgprs: u32,
    /// The VGPRs of one SIMD, counted at wave size 64. A wave of 32 lanes finds twice as many.
    pub vgpr_file: u32,
    /// The steps in which hardware hands out registers; that of VGPRs is counted like `vgpr_file`.
    pub vgpr_granule: u32,
    pub sgpr_granule: u32,
    pub waves_per_simd: u32,
    /// The SIMDs that share an LDS. In WGP mode, a work-group has two such units.
    pub simds_per_cu: u32,
    /// In bytes.
    pub lds_size: u32,
    pub lds_granule: u32,
    /// The widest literal, which only a 64-bit operand can fill beyond 32 bits.
    pub literal_bits: u32,
    /// How many different scalar values one vector instruction can read.
    pub constant_bus_limit: u32,
    /// The bytes in a line of the instruction cache.
    pub instruction_cache_line: u32,
    /// The bytes in a line of the first cache that vector memory instructions meet.
    pub vector_cache_line: u32,
    /// The most lines that a kernel descriptor can ask to be prefetched.
    pub max_prefetched_lines: u32,
}

impl Design {
    pub const fn with(self, features: &[Feature]) -> Design {
        Design { features: self.features.with(features), ..self }
    }

    const fn without(self, features: &[Feature]) -> Design {
        Design { features: self.features.without(features), ..self }
    }

    /// A VGPR file half as large again.
    pub const fn with_extra_vgprs(self) -> Design {
        Design { vgpr_file: self.vgpr_file * 3 / 2, vgpr_granule: self.vgpr_granule * 3 / 2, ..self }
    }
}

pub const GFX6: Design = Design {
    generation: Generation::Gfx6,
    features: Features::NONE.with(&[Gds, Images, MadF32]),
    sgprs: 104,
    vgprs: 256,
    vgpr_file: 256,
    vgpr_granule: 4,
    sgpr_granule: 8,
    waves_per_simd: 10,
    simds_per_cu: 4,
    lds_size: 32 << 10,
    lds_granule: 256,
    literal_bits: 32,
    constant_bus_limit: 1,
    instruction_cache_line: 64,
    vector_cache_line: 64,
    max_prefetched_lines: 63,
};
pub const GFX7: Design =
    Design { generation: Generation::Gfx7, lds_size: 64 << 10, lds_granule: 512, ..GFX6 };
pub const GFX8: Design = Design { generation: Generation::Gfx8, sgprs: 102, sgpr_granule: 16, ..GFX7 };
pub const GFX80: Design = GFX8.with(&[UnpackedD16]);
pub const VEGA: Design = Design { generation: Generation::Gfx9, ..GFX8 }.with(&[Xnack]);
pub const VEGA20: Design = VEGA.with(&[Sramecc, FmaMix, Fmac, Dot]);

pub const CDNA1: Design = VEGA20.with(&[Mfma, DotAccumulate]);
pub const CDNA2: Design =
    Design { generation: Generation::Gfx90a, vgpr_file: 512, vgpr_granule: 8, waves_per_simd: 8, ..CDNA1 }
        .with(&[Gfx90a, AlignedVgprTuples, KernargPreload, PackedWorkItemId])
        .without(&[Gds]);
pub const CDNA3: Design = Design { generation: Generation::Gfx940, vector_cache_line: 128, ..CDNA2 }
    .with(&[Gfx940, ArchitectedFlatScratch])
    .without(&[Images, MadF32]);
pub const CDNA4: Design = Design { lds_size: 160 << 10, lds_granule: 1280, ..CDNA3 }.with(&[Fp8, Gfx950]);

pub const RDNA1: Design = Design {
    generation: Generation::Gfx10,
    sgprs: 106,
    vgpr_file: 512,
    waves_per_simd: 20,
    simds_per_cu: 2,
    constant_bus_limit: 2,
    vector_cache_line: 128,
    ..VEGA
}
.with(&[FmaMix, Fmac]);
pub const RDNA2: Design = Design { vgpr_granule: 8, waves_per_simd: 16, lds_granule: 1024, ..RDNA1 }
    .with(&[Gfx1030, RayTracing, Dot, DotAccumulate])
    .without(&[Xnack, MadF32]);
pub const RDNA3: Design = Design { generation: Generation::Gfx11, instruction_cache_line: 128, ..RDNA2 }
    .with(&[ArchitectedFlatScratch, PackedWorkItemId, True16]);
pub const RDNA4M: Design = RDNA3.with(&[Gfx1170, ScalarFloat, Fp8, UnbankedDualMoves]);
pub const RDNA4: Design = Design { generation: Generation::Gfx12, max_prefetched_lines: 255, ..RDNA3 }
    .with_extra_vgprs()
    .with(&[
        ArchitectedSgprs,
        Fp8,
        ScalarFloat,
        OptionalTrue16,
        SharedDualSources,
        UnbankedDualMoves,
        SplitBarrier,
        SgprReadHazard,
    ])
    .without(&[Gds, DotAccumulate]);

pub const CDNA5: Design = Design {
    generation: Generation::Gfx1250,
    vgprs: 1024,
    vgpr_file: 512,
    vgpr_granule: 8,
    simds_per_cu: 4,
    lds_size: 320 << 10,
    lds_granule: 2048,
    literal_bits: 64,
    ..RDNA4
}
.with(&[Gfx1250, AlignedVgprTuples, KernargPreload, Xnack, Sramecc, VgprMsb])
.without(&[Images, RayTracing, SgprReadHazard]);
