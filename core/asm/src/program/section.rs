//! Sections, and the references in them that only a linker can settle.

use object::elf::*;

use super::Span;
use crate::id::id;
use crate::syntax::Name;

id! {
    /// `.text` is the first section, and always exists.
    SectionId => Section
}

impl SectionId {
    pub const TEXT: Self = Self(0);
}

/// A byte of a section.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub section: SectionId,
    pub offset: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Section {
    pub name: String,
    /// ELF's `sh_type`.
    pub kind: u32,
    /// ELF's `sh_flags`.
    pub flags: u32,
    pub entry_size: u64,
    pub alignment: u64,
    /// The signature of its section group, and whether that is a COMDAT group.
    pub group: Option<(Name, bool)>,
    /// Sections that share a name stay apart if this differs.
    pub unique: Option<i64>,
    /// All zero in an `SHT_NOBITS` section, of which only the length counts.
    pub bytes: Vec<u8>,
    /// In the order of their offsets.
    pub relocations: Vec<Relocation>,
}

impl Section {
    pub(crate) fn standard(name: &str) -> Section {
        let is_named = |prefix: &str| {
            name.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let (_, kind, flags) =
            STANDARD.into_iter().find(|row| is_named(row.0)).unwrap_or(("", SHT_PROGBITS, 0));
        Section { name: name.into(), kind, flags, alignment: 1, ..Section::default() }
    }

    pub fn is_code(&self) -> bool {
        self.flags & SHF_EXECINSTR != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    pub kind: RelocationKind,
    pub target: RelocationTarget,
    pub addend: i64,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RelocationTarget {
    /// A symbol that is global, undefined or reached through the GOT.
    Symbol(Name),
    /// The start of a section; the offset of the local label is in the addend.
    Section(SectionId),
}

/// The values are ELF's `R_AMDGPU_*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    Abs32Lo = 1,
    Abs32Hi = 2,
    Abs64 = 3,
    Rel32 = 4,
    Rel64 = 5,
    Abs32 = 6,
    GotPcRel = 7,
    GotPcRel32Lo = 8,
    GotPcRel32Hi = 9,
    Rel32Lo = 10,
    Rel32Hi = 11,
    Rel16 = 14,
}

impl RelocationKind {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::SPECIFIERS.into_iter().map(|(_, kind)| kind).chain([Self::Rel32, Self::Abs32, Self::Rel16])
    }

    /// What follows a symbol to ask for a kind.
    pub const SPECIFIERS: [(&str, Self); 9] = [
        ("@rel32@lo", Self::Rel32Lo),
        ("@rel32@hi", Self::Rel32Hi),
        ("@rel64", Self::Rel64),
        ("@abs32@lo", Self::Abs32Lo),
        ("@abs32@hi", Self::Abs32Hi),
        ("@abs64", Self::Abs64),
        ("@gotpcrel", Self::GotPcRel),
        ("@gotpcrel32@lo", Self::GotPcRel32Lo),
        ("@gotpcrel32@hi", Self::GotPcRel32Hi),
    ];

    /// How many bytes it fills in.
    pub fn size(self) -> u8 {
        match self {
            RelocationKind::Abs64 | RelocationKind::Rel64 => 8,
            RelocationKind::Rel16 => 2,
            _ => 4,
        }
    }
}

/// The type and flags that a section has by its name, or by the part of it before a dot.
const STANDARD: [(&str, u32, u32); 9] = [
    (".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR),
    (".rodata", SHT_PROGBITS, SHF_ALLOC),
    (".data", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE),
    (".bss", SHT_NOBITS, SHF_ALLOC | SHF_WRITE),
    (".tdata", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE | SHF_TLS),
    (".tbss", SHT_NOBITS, SHF_ALLOC | SHF_WRITE | SHF_TLS),
    (".init_array", SHT_INIT_ARRAY, SHF_ALLOC | SHF_WRITE),
    (".fini_array", SHT_FINI_ARRAY, SHF_ALLOC | SHF_WRITE),
    (".note", SHT_NOTE, 0),
];
