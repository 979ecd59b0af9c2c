//! Everything that differs between code object versions.

use std::ops::RangeInclusive;

use gcnls_isa::{Feature, Processor, Subarch, Target, TargetError, Version};

const TRIPLE: &str = "amdgcn-amd-amdhsa-";
const GENERIC_VERSION_SHIFT: u32 = 24;

const SYMBOLS: [&str; 5] = [
    ".amdgcn.gfx_generation_number",
    ".amdgcn.gfx_generation_minor",
    ".amdgcn.gfx_generation_stepping",
    ".amdgcn.next_free_vgpr",
    ".amdgcn.next_free_sgpr",
];
const V2_SYMBOLS: [&str; 5] = [
    ".option.machine_version_major",
    ".option.machine_version_minor",
    ".option.machine_version_stepping",
    ".kernel.vgpr_count",
    ".kernel.sgpr_count",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CodeObjectVersion(pub u8);

/// The owners and types of ELF notes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoteKind {
    V2Version = 1,
    V2Isa = 3,
    V2Metadata = 10,
    V2IsaName = 11,
    Metadata = 32,
}

impl NoteKind {
    pub const ALL: [Self; 5] =
        [Self::V2Version, Self::V2Isa, Self::V2Metadata, Self::V2IsaName, Self::Metadata];

    pub fn owner(self) -> &'static str {
        if self == Self::Metadata { "AMDGPU" } else { "AMD" }
    }
}

fn may_correct(target: Target) -> bool {
    target.has(Feature::Sramecc) && target.sramecc != Some(false)
}

impl CodeObjectVersion {
    pub const SUPPORTED: RangeInclusive<u8> = 2..=6;

    /// Version 2 puts a header before each kernel's code, and has directives and notes of its own.
    pub fn is_v2(self) -> bool {
        self.0 == 2
    }

    /// Before version 4 a mode is on or off, and one that is not stated counts as on.
    fn has_target_ids(self) -> bool {
        self.0 >= 4
    }

    /// The predefined symbols for the three parts of the processor's version, then for the VGPRs and SGPRs used.
    pub(crate) fn symbols(self) -> [&'static str; 5] {
        if self.is_v2() { V2_SYMBOLS } else { SYMBOLS }
    }

    pub(super) fn assumes_forward_progress(self) -> bool {
        self.0 >= 4
    }

    pub fn supports(self, processor: &Processor) -> bool {
        self.0 >= 6 || !processor.is_generic()
    }

    /// ELF's `EI_ABIVERSION`.
    pub fn abi_version(self) -> u8 {
        self.0 - 2
    }

    pub fn from_abi_version(abi_version: u8) -> Option<Self> {
        abi_version.checked_add(2).filter(|version| Self::SUPPORTED.contains(version)).map(Self)
    }

    /// ELF's `e_flags`.
    pub fn elf_flags(self, target: Target) -> u32 {
        let mode = |feature, setting: Option<bool>| {
            u32::from(target.has(feature)) * setting.map_or(1, |on| 2 + u32::from(on))
        };
        // To LLVM 24, XNACK is no mode of gfx1250.
        let is_modeless = target.has_new_triple && target.has(Feature::Gfx1250) && target.xnack.is_none();
        let xnack = if is_modeless { 0 } else { mode(Feature::Xnack, target.xnack) };
        let modes = match self.has_target_ids() {
            true => xnack | mode(Feature::Sramecc, target.sramecc) << 2,
            false => u32::from(target.may_replay()) | u32::from(may_correct(target)) << 1,
        };
        let Processor { elf_mach, generic_version, .. } = *target.processor;
        u32::from(elf_mach) | modes << 8 | u32::from(generic_version) << GENERIC_VERSION_SHIFT
    }

    /// `processor` in the modes that `e_flags` give.
    pub fn target_of(self, processor: &'static Processor, flags: u32) -> Target {
        let mode = |feature, index: u32| match self.has_target_ids() {
            _ if !processor.has(feature) => None,
            true => (flags >> (8 + 2 * index) & 3).checked_sub(2).map(|on| on == 1),
            false => Some(flags >> (8 + index) & 1 == 1),
        };
        let xnack = mode(Feature::Xnack, 0);
        let has_new_triple = self.has_target_ids() && processor.has(Feature::Gfx1250) && flags >> 8 & 3 == 0;
        Target { xnack, sramecc: mode(Feature::Sramecc, 1), has_new_triple, ..Target::new(processor) }
    }

    /// Version 2 tells XNACK on the first GFX9 parts by an odd stepping.
    fn v2_isa(target: Target, isa: Version) -> Version {
        let counts = (isa.major, isa.minor) == (9, 0) && matches!(isa.stepping, 0 | 2 | 4 | 6);
        Version { stepping: isa.stepping + u8::from(counts && target.may_replay()), ..isa }
    }

    /// The text of an `.amdgcn_target` directive for `target`.
    pub fn spell(self, target: Target) -> String {
        let Target { processor, .. } = target;
        let isa = Self::v2_isa(target, processor.version);
        let xnack = if target.may_replay() { "+xnack" } else { "" };
        let sramecc = if may_correct(target) { "+sram-ecc" } else { "" };
        match self.0 {
            2 if isa != processor.version => format!("{TRIPLE}-gfx90{}", isa.stepping),
            2 => format!("{TRIPLE}-{processor}"),
            3 => format!("{TRIPLE}-{processor}{xnack}{sramecc}"),
            _ => format!("{}-amd-amdhsa--{target}", target.architecture()),
        }
    }

    /// Reads the text of an `.amdgcn_target` directive. `None` if it is for another triple than AMD HSA's.
    pub fn read_target(self, text: &str) -> Option<Result<Target, TargetError>> {
        let (architecture, id) = text.split_once("-amd-amdhsa-").filter(|_| Subarch::starts(text))?;
        let id = id.strip_prefix("unknown").unwrap_or(id).strip_prefix('-')?;
        Some(Subarch::parse(architecture).and_then(|subarch| self.read_target_id(subarch, id)))
    }

    fn read_target_id(self, subarch: Subarch, id: &str) -> Result<Target, TargetError> {
        if id.contains(':') || self.has_target_ids() && !id.contains('+') {
            return subarch.target(id);
        }
        let (name, modes) = id.split_at(id.find('+').unwrap_or(id.len()));
        let odd =
            ["gfx901", "gfx903", "gfx905", "gfx907"].iter().position(|&odd| self.is_v2() && odd == name);
        let name = odd.map_or(name, |index| ["gfx900", "gfx902", "gfx904", "gfx906"][index]);
        let (xnack, sramecc) = match modes {
            "" => (odd.is_some(), self.is_v2()),
            "+xnack" => (true, false),
            "+sram-ecc" => (false, true),
            "+xnack+sram-ecc" => (true, true),
            _ => return Err(TargetError::UnknownMode(modes.into())),
        };
        let target = subarch.target(name)?;
        let mode = |feature, on| target.has(feature).then_some(on);
        Ok(Target { xnack: mode(Feature::Xnack, xnack), sramecc: mode(Feature::Sramecc, sramecc), ..target })
    }
}

pub const STT_AMDGPU_HSA_KERNEL: u8 = 10;

/// The payload of the note that `.hsa_code_object_isa` writes.
pub fn v2_isa_note(target: Target, isa: Version, vendor: &[u8], architecture: &[u8]) -> Vec<u8> {
    let Version { major, minor, stepping } = CodeObjectVersion::v2_isa(target, isa);
    let lengths = [vendor, architecture].map(|name| (name.len() as u16 + 1).to_le_bytes());
    let numbers = [major, minor, stepping].map(|number| u32::from(number).to_le_bytes());
    [lengths.as_flattened(), numbers.as_flattened(), vendor, &[0], architecture, &[0]].concat()
}

/// The version in such a payload.
pub fn v2_isa_version(payload: &[u8]) -> Option<Version> {
    Some(Version { major: *payload.get(4)?, minor: *payload.get(8)?, stepping: *payload.get(12)? })
}
