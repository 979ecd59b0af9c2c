//! Binaries to an [`Image`]: one model for linked objects, relocatable ones and bare code.

pub(crate) mod bundle;
mod elf;

use std::collections::BTreeMap;

use gcnls_asm::{Attributes, CodeObjectVersion, MetadataNode, NoteKind, RelocationKind, metadata_tree};
use gcnls_isa::Target;
use object::LittleEndian;

pub use bundle::{Member, is_binary, unbundle};

type ElfHeader = object::elf::FileHeader64<LittleEndian>;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(
        "it is neither an ELF file nor an offload bundle; if it is bare code, name its GPU with `--target`"
    )]
    Unrecognised,
    #[error("it is an ELF file for machine {0}, not for an AMD GPU, and has no `.hip_fatbin` section")]
    Foreign(u16),
    #[error("it is for OS ABI {0}, version {1}; only AMD HSA code objects of versions 2 to 6 can be read")]
    Abi(u8, u8),
    #[error("its processor, number {0:#x} in the ELF header, is not supported")]
    Processor(u8),
    #[error("it is damaged or cut short: {0}")]
    Malformed(#[from] object::Error),
    #[error("it is damaged or cut short: {0} reaches past the end")]
    CutShort(&'static str),
    #[error("its format is one of CLRX's, which has no {0}")]
    NotInClrx(&'static str),
    #[error("it is inconsistent: {0}")]
    Inconsistent(&'static str),
    #[error("it has a relocation of type {0}, which no source can spell")]
    Relocation(u32),
    #[error("the bundle {0}")]
    Bundle(&'static str),
}

/// A byte of one of an image's sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SectionOffset {
    pub section: usize,
    pub offset: u64,
}

/// The code and data that a binary loads.
pub struct Image<'a> {
    pub target: Target,
    pub(crate) version: CodeObjectVersion,
    pub(crate) is_linked: bool,
    pub(crate) sections: Vec<Section<'a>>,
    pub(crate) symbols: Vec<Symbol<'a>>,
    pub(crate) notes: Vec<Note<'a>>,
    /// What the entry at each address of the global offset table points to.
    pub(crate) got: BTreeMap<u64, Reference>,
}

#[derive(Default)]
pub(crate) struct Section<'a> {
    pub name: &'a [u8],
    pub kind: u32,
    pub flags: u32,
    pub alignment: u64,
    pub address: u64,
    pub size: u64,
    /// Empty in an `SHT_NOBITS` section.
    pub bytes: &'a [u8],
    /// The relocations, by offset.
    pub references: BTreeMap<u64, Reference>,
}

pub(crate) struct Symbol<'a> {
    pub name: &'a [u8],
    pub value: SymbolValue,
    pub attributes: Attributes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SymbolValue {
    InSection(SectionOffset),
    Absolute(u64),
    /// Undefined, or common.
    External,
}

/// A relocation, or an address that the disassembler has recognised in the code.
#[derive(Clone, Copy)]
pub(crate) struct Reference {
    pub kind: RelocationKind,
    pub referent: Referent,
    pub addend: i64,
}

#[derive(Clone, Copy)]
pub(crate) enum Referent {
    Symbol(usize),
    Location(SectionOffset),
}

pub(crate) struct Note<'a> {
    pub owner: &'a [u8],
    pub kind: u32,
    pub payload: &'a [u8],
}

impl Section<'_> {
    pub fn is_code(&self) -> bool {
        self.flags & object::elf::SHF_EXECINSTR != 0 && self.kind != object::elf::SHT_NOBITS
    }
}

impl<'a> Image<'a> {
    /// Reads an ELF file; or else, given its `target`, bare code.
    pub fn read(file: &'a [u8], target: Option<Target>) -> Result<Self, ReadError> {
        if file.starts_with(&object::elf::ELFMAG) {
            return elf::read(file);
        }
        let mut image = Self::new(target.ok_or(ReadError::Unrecognised)?, CodeObjectVersion(6), true);
        let kind = object::elf::SHT_PROGBITS;
        let flags = object::elf::SHF_ALLOC | object::elf::SHF_EXECINSTR;
        image.sections.push(Section {
            name: b".text",
            kind,
            flags,
            size: file.len() as u64,
            bytes: file,
            ..Section::default()
        });
        Ok(image)
    }

    fn new(target: Target, version: CodeObjectVersion, is_linked: bool) -> Self {
        Self {
            target,
            version,
            is_linked,
            sections: Vec::new(),
            symbols: Vec::new(),
            notes: Vec::new(),
            got: BTreeMap::new(),
        }
    }

    /// What each of its notes of metadata holds.
    pub fn metadata(&self) -> Vec<MetadataNode> {
        let kind = if self.version.is_v2() { NoteKind::V2Metadata } else { NoteKind::Metadata };
        let notes = self
            .notes
            .iter()
            .filter(|note| note.owner == kind.owner().as_bytes() && note.kind == kind as u32);
        notes.filter_map(|note| metadata_tree(note.payload, self.version, self.target.processor)).collect()
    }

    /// The names of the global symbols that it defines.
    pub fn exports(&self) -> impl Iterator<Item = &'a [u8]> {
        let is_exported =
            |symbol: &&Symbol| symbol.attributes.is_global() && symbol.value != SymbolValue::External;
        self.symbols.iter().filter(is_exported).map(|symbol| symbol.name)
    }

    /// The name and the address of each section, if it is linked.
    pub fn section_addresses(&self) -> Vec<(String, u64)> {
        let sections = self.sections.iter().filter(|_| self.is_linked);
        sections.map(|section| (String::from_utf8_lossy(section.name).into(), section.address)).collect()
    }

    /// The section byte, or the section's end, at an address of a linked image.
    pub(crate) fn location_at(&self, address: u64) -> Option<SectionOffset> {
        let section = self.sections.partition_point(|section| section.address <= address).checked_sub(1)?;
        let offset = address - self.sections[section].address;
        (offset <= self.sections[section].size).then_some(SectionOffset { section, offset })
    }

    /// The byte at a signed distance from another. Only linking fixes the distances between sections.
    pub(crate) fn location_from(&self, from: SectionOffset, distance: i64) -> Option<SectionOffset> {
        let section = &self.sections[from.section];
        let offset = from.offset.wrapping_add_signed(distance);
        match offset < section.size || offset == section.size && !self.is_linked {
            true => Some(SectionOffset { offset, ..from }),
            false => self.location_at(section.address.wrapping_add(offset)).filter(|_| self.is_linked),
        }
    }

    pub(crate) fn location_of(&self, referent: Referent) -> Option<SectionOffset> {
        match referent {
            Referent::Location(location) => Some(location),
            Referent::Symbol(index) => {
                if let SymbolValue::InSection(location) = self.symbols[index].value {
                    Some(location)
                } else {
                    None
                }
            }
        }
    }

    pub(crate) fn bytes<const N: usize>(&self, location: SectionOffset) -> Option<&'a [u8; N]> {
        self.sections[location.section].bytes.get(location.offset as usize..)?.first_chunk()
    }
}
