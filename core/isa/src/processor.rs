//! The GPUs, and what sets each apart.

use std::{fmt, hash};

use Feature::*;

use crate::Wave;

/// A generation of encodings. CDNA parts belong to GFX9.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    Gfx6,
    Gfx7,
    Gfx8,
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

impl Family {
    pub const ALL: [Family; 7] = {
        use Family::*;
        [Gfx6, Gfx7, Gfx8, Gfx9, Gfx10, Gfx11, Gfx12]
    };
}

/// What a processor's family does not tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Feature {
    /// The `xnack` mode exists.
    Xnack,
    /// The `sramecc` mode exists.
    Sramecc,
    /// AGPRs and the MFMA instructions: gfx908 and later CDNA.
    Mfma,
    /// gfx90a and later CDNA: one file of VGPRs and AGPRs, even-aligned tuples, argument preload.
    Gfx90a,
    /// gfx940 and later CDNA.
    Gfx940,
    Gfx950,
    /// gfx1030 and all later RDNA.
    Gfx1030,
    /// Hardware sets up the scratch base itself.
    ArchitectedFlatScratch,
    /// Work-group ids arrive in trap temporaries.
    ArchitectedSgprs,
    /// The three work-item ids share v0.
    PackedWorkItemId,
    /// Every kernel is given a fixed number of SGPRs.
    SgprInitBug,
    /// A VGPR file half as large again as the family's usual one.
    ExtraVgprs,
    /// Hardware does not wait for the result of a transcendental instruction.
    TransUseHazard,
    /// Each 16-bit component of a buffer or image access takes a whole VGPR.
    UnpackedD16,
    Gds,
    Images,
    RayTracing,
    /// `v_mad_f32`, `v_mac_f32` and their kin.
    MadF32,
    MadMix,
    FmaMix,
    /// `v_fmac_f32` and `v_xnor_b32`.
    Fmac,
    Dot,
    /// The two-operand dot products, such as `v_dot2c_f32_f16`.
    DotAccumulate,
    Fp8,
    Xf32,
    /// Scalar float instructions, and a scalar second source under DPP.
    ScalarFloat,
    /// No processor has it: it marks the rows that only `encode_loosely` takes.
    Unlisted,
    /// A mode of the target, which no processor has by itself.
    Wave64,
}

/// The columns of the tables: the families, with the CDNA parts that lay out fields differently split off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Generation {
    Gfx6,
    Gfx7,
    Gfx8,
    Gfx9,
    Gfx90a,
    Gfx940,
    Gfx10,
    Gfx11,
    Gfx12,
}

impl Generation {
    pub const fn family(self) -> Family {
        use Family::*;
        [Gfx6, Gfx7, Gfx8, Gfx9, Gfx9, Gfx9, Gfx10, Gfx11, Gfx12][self as usize]
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Features(u32);

impl Features {
    pub const NONE: Features = Features(0);

    pub const fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u32 & 1 != 0
    }

    pub fn meets(self, needs: Features, shuns: Features) -> bool {
        self.0 & (needs.0 | shuns.0) == needs.0
    }

    pub const fn with(mut self, mut features: &[Feature]) -> Features {
        while let [feature, rest @ ..] = features {
            self.0 |= 1 << *feature as u32;
            features = rest;
        }
        self
    }
}

const GFX6: Features = Features::NONE.with(&[Gds, Images, MadF32]);
const GFX7: Features = GFX6;
const GFX8: Features = GFX7;
const GFX80: Features = GFX8.with(&[UnpackedD16]);
const VEGA: Features = GFX8.with(&[Xnack]);
const VEGA20: Features = VEGA.with(&[Sramecc, FmaMix, Fmac, Dot]);
const CDNA1: Features = VEGA20.with(&[Mfma, DotAccumulate]);
const CDNA2: Features =
    Features::NONE.with(&[Xnack, Sramecc, FmaMix, Fmac, Dot, DotAccumulate, Mfma, Gfx90a, PackedWorkItemId]);
const CDNA3: Features = CDNA2.with(&[Gfx940, ArchitectedFlatScratch]);
const RDNA: Features = Features::NONE.with(&[Images, FmaMix, Fmac]);
const RDNA1: Features = RDNA.with(&[Xnack, Gds, MadF32]);
const RDNA2: Features = RDNA.with(&[Gfx1030, Gds, RayTracing, Dot, DotAccumulate]);
const RDNA3: Features = RDNA2.with(&[ArchitectedFlatScratch, PackedWorkItemId]);
const RDNA4: Features = RDNA.with(&[Gfx1030, RayTracing, Dot, Fp8, ScalarFloat, ExtraVgprs]).with(&[
    ArchitectedFlatScratch,
    ArchitectedSgprs,
    PackedWorkItemId,
]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    pub major: u8,
    pub minor: u8,
    pub stepping: u8,
}

pub struct Processor {
    pub name: &'static str,
    /// Marketing names, such as `fiji`.
    pub aliases: &'static [&'static str],
    pub family: Family,
    pub version: Version,
    /// The `EF_AMDGPU_MACH` bits of the ELF header's flags.
    pub elf_mach: u8,
    /// The `EF_AMDGPU_GENERIC_VERSION` of a generic target; 0 for a real GPU.
    pub generic_version: u8,
    features: Features,
    pub(crate) generation: Generation,
}

const fn gpu(name: &'static str, version: [u8; 3], elf_mach: u8, features: Features) -> Processor {
    let [major, minor, stepping] = version;
    let generation = match major {
        6 => Generation::Gfx6,
        7 => Generation::Gfx7,
        8 => Generation::Gfx8,
        9 if features.has(Gfx940) => Generation::Gfx940,
        9 if features.has(Gfx90a) => Generation::Gfx90a,
        9 => Generation::Gfx9,
        10 => Generation::Gfx10,
        11 => Generation::Gfx11,
        _ => Generation::Gfx12,
    };
    let family = generation.family();
    let version = Version { major, minor, stepping };
    Processor { name, aliases: &[], family, version, elf_mach, generic_version: 0, features, generation }
}

impl Processor {
    pub const ALL: &'static [Processor] = &[
        gpu("gfx600", [6, 0, 0], 0x20, GFX6).sold_as(&["tahiti"]),
        gpu("gfx601", [6, 0, 1], 0x21, GFX6).sold_as(&["pitcairn", "verde"]),
        gpu("gfx602", [6, 0, 2], 0x3a, GFX6).sold_as(&["hainan", "oland"]),
        gpu("gfx700", [7, 0, 0], 0x22, GFX7).sold_as(&["kaveri"]),
        gpu("gfx701", [7, 0, 1], 0x23, GFX7).sold_as(&["hawaii"]),
        gpu("gfx702", [7, 0, 2], 0x24, GFX7),
        gpu("gfx703", [7, 0, 3], 0x25, GFX7).sold_as(&["kabini", "mullins"]),
        gpu("gfx704", [7, 0, 4], 0x26, GFX7).sold_as(&["bonaire"]),
        gpu("gfx705", [7, 0, 5], 0x3b, GFX7),
        gpu("gfx801", [8, 0, 1], 0x28, GFX80.with(&[Xnack])).sold_as(&["carrizo"]),
        gpu("gfx802", [8, 0, 2], 0x29, GFX80.with(&[SgprInitBug])).sold_as(&["iceland", "tonga"]),
        gpu("gfx803", [8, 0, 3], 0x2a, GFX80).sold_as(&["fiji", "polaris10", "polaris11"]),
        gpu("gfx805", [8, 0, 5], 0x3c, GFX80.with(&[SgprInitBug])).sold_as(&["tongapro"]),
        gpu("gfx810", [8, 1, 0], 0x2b, GFX8.with(&[Xnack])).sold_as(&["stoney"]),
        gpu("gfx900", [9, 0, 0], 0x2c, VEGA.with(&[MadMix])),
        gpu("gfx902", [9, 0, 2], 0x2d, VEGA.with(&[MadMix])),
        gpu("gfx904", [9, 0, 4], 0x2e, VEGA.with(&[FmaMix])),
        gpu("gfx906", [9, 0, 6], 0x2f, VEGA20),
        gpu("gfx908", [9, 0, 8], 0x30, CDNA1),
        gpu("gfx909", [9, 0, 9], 0x31, VEGA.with(&[MadMix])),
        gpu("gfx90a", [9, 0, 10], 0x3f, CDNA2.with(&[MadF32, Images])),
        gpu("gfx90c", [9, 0, 12], 0x32, VEGA.with(&[MadMix])),
        gpu("gfx940", [9, 4, 0], 0x40, CDNA3.with(&[Fp8, Xf32])),
        gpu("gfx941", [9, 4, 1], 0x4b, CDNA3.with(&[Fp8, Xf32])),
        gpu("gfx942", [9, 4, 2], 0x4c, CDNA3.with(&[Fp8, Xf32])),
        gpu("gfx950", [9, 5, 0], 0x4f, CDNA3.with(&[Fp8, Gfx950])),
        gpu("gfx1010", [10, 1, 0], 0x33, RDNA1),
        gpu("gfx1011", [10, 1, 1], 0x34, RDNA1.with(&[Dot, DotAccumulate])),
        gpu("gfx1012", [10, 1, 2], 0x35, RDNA1.with(&[Dot, DotAccumulate])),
        gpu("gfx1013", [10, 1, 3], 0x42, RDNA1.with(&[RayTracing])),
        gpu("gfx1030", [10, 3, 0], 0x36, RDNA2),
        gpu("gfx1031", [10, 3, 1], 0x37, RDNA2),
        gpu("gfx1032", [10, 3, 2], 0x38, RDNA2),
        gpu("gfx1033", [10, 3, 3], 0x39, RDNA2),
        gpu("gfx1034", [10, 3, 4], 0x3e, RDNA2),
        gpu("gfx1035", [10, 3, 5], 0x3d, RDNA2),
        gpu("gfx1036", [10, 3, 6], 0x45, RDNA2),
        gpu("gfx1100", [11, 0, 0], 0x41, RDNA3.with(&[TransUseHazard, ExtraVgprs])),
        gpu("gfx1101", [11, 0, 1], 0x46, RDNA3.with(&[TransUseHazard, ExtraVgprs])),
        gpu("gfx1102", [11, 0, 2], 0x47, RDNA3.with(&[TransUseHazard])),
        gpu("gfx1103", [11, 0, 3], 0x44, RDNA3.with(&[TransUseHazard])),
        gpu("gfx1150", [11, 5, 0], 0x43, RDNA3.with(&[ScalarFloat])),
        gpu("gfx1151", [11, 5, 1], 0x4a, RDNA3.with(&[ScalarFloat, ExtraVgprs])),
        gpu("gfx1152", [11, 5, 2], 0x55, RDNA3.with(&[ScalarFloat])),
        gpu("gfx1153", [11, 5, 3], 0x58, RDNA3.with(&[ScalarFloat])),
        gpu("gfx1200", [12, 0, 0], 0x48, RDNA4),
        gpu("gfx1201", [12, 0, 1], 0x4e, RDNA4),
        gpu("gfx9-generic", [9, 0, 0], 0x51, VEGA).generic(),
        gpu("gfx9-4-generic", [9, 4, 0], 0x5f, CDNA3).generic(),
        gpu("gfx10-1-generic", [10, 1, 0], 0x52, RDNA1).generic(),
        gpu("gfx10-3-generic", [10, 3, 0], 0x53, RDNA2).generic(),
        gpu("gfx11-generic", [11, 0, 3], 0x54, RDNA3.with(&[TransUseHazard])).generic(),
        gpu("gfx12-generic", [12, 0, 0], 0x59, RDNA4).generic(),
    ];

    const fn sold_as(self, aliases: &'static [&'static str]) -> Processor {
        Processor { aliases, ..self }
    }

    const fn generic(self) -> Processor {
        Processor { generic_version: 1, ..self }
    }

    pub fn find(name: &str) -> Option<&'static Processor> {
        Processor::ALL.iter().find(|processor| processor.name == name || processor.aliases.contains(&name))
    }

    pub fn from_elf_mach(elf_mach: u8) -> Option<&'static Processor> {
        Processor::ALL.iter().find(|processor| processor.elf_mach == elf_mach)
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.has(feature)
    }

    pub(crate) fn features_at(&self, wave: Wave) -> Features {
        if wave == Wave::W64 { self.features.with(&[Wave64]) } else { self.features }
    }

    pub fn is_generic(&self) -> bool {
        self.generic_version != 0
    }

    pub fn default_wave(&self) -> Wave {
        if self.family >= Family::Gfx10 { Wave::W32 } else { Wave::W64 }
    }

    pub fn supports(&self, wave: Wave) -> bool {
        wave == Wave::W64 || self.family >= Family::Gfx10
    }

    /// How many SGPRs an instruction can name as `sN`.
    pub fn addressable_sgprs(&self) -> u32 {
        match self.family {
            Family::Gfx6 | Family::Gfx7 => 104,
            Family::Gfx8 | Family::Gfx9 => 102,
            _ => 106,
        }
    }

    /// The VGPRs that one wave can have, with its AGPRs where the two share a file.
    pub fn addressable_vgprs(&self) -> u32 {
        if self.has(Gfx90a) { 512 } else { 256 }
    }

    /// The VGPRs that the waves of one SIMD share.
    pub fn total_vgprs(&self, wave: Wave) -> u32 {
        if self.family < Family::Gfx10 {
            return self.addressable_vgprs();
        }
        (if self.has(ExtraVgprs) { 1536 } else { 1024 }) / u32::from(wave.mask_registers())
    }

    /// The step in which hardware hands out VGPRs.
    pub fn vgpr_allocation_granule(&self, wave: Wave) -> u32 {
        if !self.has(Gfx1030) {
            return self.vgpr_encoding_granule(wave);
        }
        (if self.has(ExtraVgprs) { 24 } else { 16 }) / u32::from(wave.mask_registers())
    }

    /// The unit of a kernel descriptor's VGPR count.
    pub fn vgpr_encoding_granule(&self, wave: Wave) -> u32 {
        if self.has(Gfx90a) || wave == Wave::W32 { 8 } else { 4 }
    }

    /// The step in which hardware hands out SGPRs, before GFX10.
    pub fn sgpr_allocation_granule(&self) -> u32 {
        if self.family >= Family::Gfx8 { 16 } else { 8 }
    }

    /// The SGPRs that a wave needs above its numbered ones. They sit in a fixed order, so the last one used decides.
    pub fn extra_sgprs(&self, vcc: bool, flat_scratch: bool, xnack_mask: bool) -> u32 {
        match self.family {
            Family::Gfx6 | Family::Gfx7 if flat_scratch => 4,
            Family::Gfx8 | Family::Gfx9 if flat_scratch || self.has(ArchitectedFlatScratch) => 6,
            Family::Gfx8 | Family::Gfx9 if xnack_mask => 4,
            _ => 2 * u32::from(vcc),
        }
    }

    /// The first RDNA parts mistake a branch by 0x3f words.
    pub fn mistakes_branch(&self, words: i64) -> bool {
        words == 0x3f && self.family == Family::Gfx10 && !self.has(Gfx1030)
    }

    pub fn max_waves_per_simd(&self) -> u32 {
        match self.family {
            _ if self.has(Gfx90a) => 8,
            _ if self.has(Gfx1030) => 16,
            Family::Gfx10 => 20,
            _ => 10,
        }
    }

    /// The step in which hardware hands out LDS, in bytes.
    pub fn lds_granule(&self) -> u32 {
        match self.family {
            Family::Gfx6 => 256,
            _ if self.has(Gfx950) => 1280,
            _ if self.has(Gfx1030) => 1024,
            _ => 512,
        }
    }

    /// The bytes of LDS that one work-group can have.
    pub fn lds_size(&self) -> u32 {
        match self.family {
            Family::Gfx6 => 32 << 10,
            _ if self.has(Gfx950) => 160 << 10,
            _ => 64 << 10,
        }
    }
}

impl PartialEq for Processor {
    fn eq(&self, other: &Processor) -> bool {
        self.elf_mach == other.elf_mach
    }
}

impl Eq for Processor {}

impl hash::Hash for Processor {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        self.elf_mach.hash(state);
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}
