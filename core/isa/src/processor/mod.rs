//! The GPUs, and what sets each apart.

mod design;
mod feature;

use std::{fmt, hash, ops::RangeInclusive};

pub use self::feature::Feature;
pub(crate) use self::feature::Features;
use self::{Feature::*, design::*};
use crate::{Bank, Counter, Wave};

/// A generation of encodings. CDNA parts up to gfx950 belong to GFX9.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    Gfx6,
    Gfx7,
    Gfx8,
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
    Gfx1250,
}

impl Family {
    pub const ALL: [Family; 8] = {
        use Family::*;
        [Gfx6, Gfx7, Gfx8, Gfx9, Gfx10, Gfx11, Gfx12, Family::Gfx1250]
    };

    /// The first number of its processors' versions.
    pub const fn major(self) -> u8 {
        match self {
            Family::Gfx1250 => 12,
            _ => 6 + self as u8,
        }
    }

    /// Whether loads, samples, rays, LDS and scalar loads each have a counter and a wait instruction of their own.
    pub const fn has_split_counters(self) -> bool {
        Counter::Km.limit(self) > 0
    }
}

/// A family and all later ones, in a table of what has not been taken away so far.
pub(crate) const fn since(first: Family) -> RangeInclusive<Family> {
    first..=Family::ALL[Family::ALL.len() - 1]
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
    Gfx1250,
}

impl Generation {
    pub const fn family(self) -> Family {
        match self {
            Generation::Gfx6 => Family::Gfx6,
            Generation::Gfx7 => Family::Gfx7,
            Generation::Gfx8 => Family::Gfx8,
            Generation::Gfx9 | Generation::Gfx90a | Generation::Gfx940 => Family::Gfx9,
            Generation::Gfx10 => Family::Gfx10,
            Generation::Gfx11 => Family::Gfx11,
            Generation::Gfx12 => Family::Gfx12,
            Generation::Gfx1250 => Family::Gfx1250,
        }
    }
}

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
    design: Design,
}

/// A row that breaks one of these assertions does not compile.
const fn gpu(name: &'static str, version: [u8; 3], elf_mach: u8, design: Design) -> Processor {
    let [major, minor, stepping] = version;
    let family = design.generation.family();
    assert!(major == family.major(), "a new major version needs a `Family` and a `Design` of its own");
    assert!(design.vgprs as usize <= Bank::MAX_VGPRS, "raise `Bank::MAX_VGPRS`");
    let version = Version { major, minor, stepping };
    Processor { name, aliases: &[], family, version, elf_mach, generic_version: 0, design }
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
        gpu("gfx90a", [9, 0, 10], 0x3f, CDNA2),
        gpu("gfx90c", [9, 0, 12], 0x32, VEGA.with(&[MadMix])),
        gpu("gfx940", [9, 4, 0], 0x40, CDNA3.with(&[Fp8, Xf32])),
        gpu("gfx941", [9, 4, 1], 0x4b, CDNA3.with(&[Fp8, Xf32])),
        gpu("gfx942", [9, 4, 2], 0x4c, CDNA3.with(&[Fp8, Xf32])),
        gpu("gfx950", [9, 5, 0], 0x4f, CDNA4),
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
        gpu("gfx1100", [11, 0, 0], 0x41, RDNA3.with(&[TransUseHazard]).with_extra_vgprs()),
        gpu("gfx1101", [11, 0, 1], 0x46, RDNA3.with(&[TransUseHazard]).with_extra_vgprs()),
        gpu("gfx1102", [11, 0, 2], 0x47, RDNA3.with(&[TransUseHazard])),
        gpu("gfx1103", [11, 0, 3], 0x44, RDNA3.with(&[TransUseHazard])),
        gpu("gfx1150", [11, 5, 0], 0x43, RDNA3.with(&[ScalarFloat])),
        gpu("gfx1151", [11, 5, 1], 0x4a, RDNA3.with(&[ScalarFloat]).with_extra_vgprs()),
        gpu("gfx1152", [11, 5, 2], 0x55, RDNA3.with(&[ScalarFloat])),
        gpu("gfx1153", [11, 5, 3], 0x58, RDNA3.with(&[ScalarFloat])),
        gpu("gfx1154", [11, 5, 4], 0x57, RDNA3.with(&[ScalarFloat])),
        gpu("gfx1170", [11, 7, 0], 0x5d, RDNA4M),
        gpu("gfx1171", [11, 7, 1], 0x5e, RDNA4M),
        gpu("gfx1172", [11, 7, 2], 0x5c, RDNA4M),
        gpu("gfx1200", [12, 0, 0], 0x48, RDNA4),
        gpu("gfx1201", [12, 0, 1], 0x4e, RDNA4),
        gpu("gfx1250", [12, 5, 0], 0x49, CDNA5.with(&[SetregClobbersMsb])),
        gpu("gfx1251", [12, 5, 1], 0x5a, CDNA5.with(&[SlowWmma, Gfx1251])),
        gpu("gfx9-generic", [9, 0, 0], 0x51, VEGA).generic(),
        gpu("gfx9-4-generic", [9, 4, 0], 0x5f, CDNA3).generic(),
        gpu("gfx10-1-generic", [10, 1, 0], 0x52, RDNA1).generic(),
        gpu("gfx10-3-generic", [10, 3, 0], 0x53, RDNA2).generic(),
        gpu("gfx11-generic", [11, 0, 3], 0x54, RDNA3.with(&[TransUseHazard])).generic(),
        gpu("gfx11-7-generic", [11, 7, 0], 0x62, RDNA4M).generic(),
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

    pub(crate) fn generation(&self) -> Generation {
        self.design.generation
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.design.features.has(feature)
    }

    pub(crate) fn features_at(&self, wave: Wave) -> Features {
        if wave == Wave::W64 { self.design.features.with(&[Wave64]) } else { self.design.features }
    }

    pub fn is_generic(&self) -> bool {
        self.generic_version != 0
    }

    pub fn default_wave(&self) -> Wave {
        if self.family >= Family::Gfx10 { Wave::W32 } else { Wave::W64 }
    }

    pub fn supports(&self, wave: Wave) -> bool {
        match wave {
            Wave::W32 => self.family >= Family::Gfx10,
            Wave::W64 => !self.has(Gfx1250),
        }
    }

    /// How many registers of a bank an instruction can name by number.
    #[inline]
    pub fn register_count(&self, bank: Bank) -> u32 {
        match bank {
            Bank::Sgpr => self.design.sgprs,
            Bank::Vgpr => self.design.vgprs,
            Bank::Agpr | Bank::Ttmp | Bank::Special => bank.indexes().len() as u32,
        }
    }

    /// The part of [`Bank::indexes`] that is left without the VGPRs that this processor lacks.
    #[inline]
    pub fn indexes(&self, bank: Bank) -> std::ops::Range<usize> {
        let all = bank.indexes();
        all.start..all.end.min(self.register_space())
    }

    /// How much of the flat space it uses: the size of a table with an entry for each of its registers.
    #[inline]
    pub fn register_space(&self) -> usize {
        Bank::Vgpr.indexes().start + self.register_count(Bank::Vgpr) as usize
    }

    /// How many SGPRs an instruction can name as `sN`.
    pub fn addressable_sgprs(&self) -> u32 {
        self.design.sgprs
    }

    /// The VGPRs that one wave can have, with its AGPRs where the two share a file.
    pub fn addressable_vgprs(&self) -> u32 {
        match self {
            _ if self.has(Gfx90a) => 2 * self.design.vgprs,
            _ => self.design.vgprs,
        }
    }

    /// The VGPRs that the waves of one SIMD share.
    pub fn total_vgprs(&self, wave: Wave) -> u32 {
        self.design.vgpr_file * self.waves_per_64_lanes(wave)
    }

    /// The step in which hardware hands out VGPRs.
    pub fn vgpr_allocation_granule(&self, wave: Wave) -> u32 {
        self.design.vgpr_granule * self.waves_per_64_lanes(wave)
    }

    fn waves_per_64_lanes(&self, wave: Wave) -> u32 {
        if wave == Wave::W32 && self.supports(wave) { 2 } else { 1 }
    }

    /// The unit of a kernel descriptor's VGPR count.
    pub fn vgpr_encoding_granule(&self, wave: Wave) -> u32 {
        match wave {
            _ if self.has(Gfx1250) => 16,
            Wave::W64 if !self.has(Gfx90a) => 4,
            _ => 8,
        }
    }

    /// The step in which hardware hands out SGPRs, before GFX10.
    pub fn sgpr_allocation_granule(&self) -> u32 {
        self.design.sgpr_granule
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
        self.design.waves_per_simd
    }

    /// The SIMDs that share an LDS. In WGP mode, a work-group has two such units.
    pub fn simds_per_cu(&self) -> u32 {
        self.design.simds_per_cu
    }

    /// The step in which hardware hands out LDS, in bytes.
    pub fn lds_granule(&self) -> u32 {
        self.design.lds_granule
    }

    /// The bytes in a line of the first cache that vector memory instructions meet.
    pub fn vector_cache_line(&self) -> u32 {
        self.design.vector_cache_line
    }

    /// The bytes of LDS that one work-group can have.
    pub fn lds_size(&self) -> u32 {
        self.design.lds_size
    }

    /// How many bits a literal can give a 64-bit operand.
    pub fn literal_bits(&self) -> u32 {
        self.design.literal_bits
    }

    /// How many different scalar values one vector instruction can read.
    pub fn constant_bus_limit(&self) -> u32 {
        self.design.constant_bus_limit
    }

    /// The lines of the instruction cache that so many bytes of code fill, up to what a descriptor can prefetch.
    pub fn prefetched_lines(&self, code_size: u64) -> u64 {
        code_size
            .div_ceil(self.design.instruction_cache_line.into())
            .min(self.design.max_prefetched_lines.into())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic = "a new major version"]
    fn an_unknown_generation_is_not_taken_for_the_last() {
        gpu("gfx1300", [13, 0, 0], 0, RDNA4);
    }

    #[test]
    fn each_design_has_its_own_resources() {
        // SGPRs, VGPRs of a SIMD and their granule at the default wave size, waves, and KiB of LDS.
        for (name, expected) in [
            ("gfx600", [104, 256, 4, 10, 32]),
            ("gfx803", [102, 256, 4, 10, 64]),
            ("gfx90a", [102, 512, 8, 8, 64]),
            ("gfx950", [102, 512, 8, 8, 160]),
            ("gfx1010", [106, 1024, 8, 20, 64]),
            ("gfx1030", [106, 1024, 16, 16, 64]),
            ("gfx1100", [106, 1536, 24, 16, 64]),
            ("gfx1102", [106, 1024, 16, 16, 64]),
            ("gfx1170", [106, 1024, 16, 16, 64]),
            ("gfx1201", [106, 1536, 24, 16, 64]),
            ("gfx1250", [106, 1024, 16, 16, 320]),
        ] {
            let gpu = Processor::find(name).unwrap();
            let wave = gpu.default_wave();
            let found = [
                gpu.register_count(Bank::Sgpr),
                gpu.total_vgprs(wave),
                gpu.vgpr_allocation_granule(wave),
                gpu.max_waves_per_simd(),
                gpu.lds_size() >> 10,
            ];
            assert_eq!(found, expected, "{name}");
        }
    }
}
