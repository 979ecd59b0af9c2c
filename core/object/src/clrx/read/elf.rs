//! A 32-bit or 64-bit ELF file as plain lists. It asks for less than a linker would, as AMD's files give less.

use std::cell::Cell;

use foldhash::HashMap;
use object::elf::*;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as Little, SectionIndex};

use super::cursor::Cursor;
use super::text::name_in_source;
use crate::ReadError;

#[derive(Clone, Copy, Default)]
pub(super) struct Section<'a> {
    pub name: &'a [u8],
    pub kind: u32,
    pub flags: u64,
    pub offset: u64,
    pub size: u64,
    pub alignment: u64,
    pub entry_size: u64,
    /// Empty in an `SHT_NOBITS` section.
    pub bytes: &'a [u8],
}

pub(super) struct Symbol<'a> {
    pub name: &'a [u8],
    pub binding: u8,
    pub section: usize,
    pub value: u64,
    pub size: u64,
}

pub(super) struct Segment<'a> {
    pub kind: u32,
    pub offset: u64,
    pub bytes: &'a [u8],
}

pub(super) struct Relocation<'a, 'elf> {
    pub offset: u64,
    pub symbol: &'elf Symbol<'a>,
    pub kind: u32,
    pub addend: i64,
}

pub(super) struct Elf<'a> {
    pub is_64bit: bool,
    pub machine: u16,
    pub flags: u32,
    /// By their numbers, from 0 on; and so are the symbols.
    pub sections: Vec<Section<'a>>,
    pub symbols: Vec<Symbol<'a>>,
    pub segments: Vec<Segment<'a>>,
    by_name: HashMap<&'a [u8], usize>,
    /// The bytes that symbols can still name without overlapping. This bounds the size of a listing.
    unnamed: Cell<usize>,
}

/// Names can share their bytes, but in no real file do they come to this many times its size.
const MOST_NAME_SHARING: usize = 4;

impl<'a> Elf<'a> {
    pub fn read(file: &'a [u8]) -> Result<Self, ReadError> {
        match file.get(4) {
            Some(&ELFCLASS64) => Self::of_class::<FileHeader64<Little>>(file),
            _ => Self::of_class::<FileHeader32<Little>>(file),
        }
    }

    fn of_class<Header: FileHeader<Endian = Little>>(file: &'a [u8]) -> Result<Self, ReadError> {
        let header = Header::parse(file)?;
        let table = header.sections(Little, file)?;
        let mut name_bytes = 0;
        let mut counted = |name: &'a [u8]| {
            name_bytes += name.len();
            let is_sane = name_bytes <= MOST_NAME_SHARING * file.len();
            is_sane.then_some(name).ok_or(ReadError::Inconsistent("its names overlap"))
        };
        let sections = Self::sections(&table, file, &mut counted)?;
        let listed = table.symbols(Little, file, SHT_SYMTAB)?;
        let mut symbols = Vec::new();
        for symbol in listed.symbols() {
            symbols.push(Symbol {
                name: counted(listed.symbol_name(Little, symbol)?)?,
                binding: symbol.st_bind(),
                section: symbol.st_shndx(Little).into(),
                value: symbol.st_value(Little).into(),
                size: symbol.st_size(Little).into(),
            });
        }
        let mut segments = Vec::new();
        for segment in header.program_headers(Little, file)? {
            let bytes = segment.data(Little, file).map_err(|()| ReadError::CutShort("a segment"))?;
            segments.push(Segment {
                kind: segment.p_type(Little),
                offset: segment.p_offset(Little).into(),
                bytes,
            });
        }
        Ok(Elf {
            is_64bit: header.is_type_64(),
            machine: header.e_machine(Little),
            flags: header.e_flags(Little),
            by_name: symbols.iter().map(|symbol| symbol.name).zip(0..).collect(),
            unnamed: Cell::new(file.len()),
            sections,
            symbols,
            segments,
        })
    }

    fn sections<Header: FileHeader<Endian = Little>>(
        table: &SectionTable<'a, Header>,
        file: &'a [u8],
        counted: &mut impl FnMut(&'a [u8]) -> Result<&'a [u8], ReadError>,
    ) -> Result<Vec<Section<'a>>, ReadError> {
        let mut sections = Vec::new();
        for (index, section) in table.enumerate() {
            sections.push(match index {
                SectionIndex(0) => Section::default(),
                _ => Section {
                    name: counted(table.section_name(Little, section)?)?,
                    kind: section.sh_type(Little),
                    flags: section.sh_flags(Little).into(),
                    offset: section.sh_offset(Little).into(),
                    size: section.sh_size(Little).into(),
                    alignment: section.sh_addralign(Little).into(),
                    entry_size: section.sh_entsize(Little).into(),
                    bytes: section.data(Little, file)?,
                },
            });
        }
        match sections.iter().map(|section| section.bytes.len()).sum::<usize>() <= file.len() {
            true => Ok(sections),
            false => Err(ReadError::Inconsistent("its sections overlap")),
        }
    }

    pub fn section(&self, name: &str) -> Option<&Section<'a>> {
        self.sections.iter().find(|section| section.name == name.as_bytes())
    }

    /// Empty if there is no such section.
    pub fn bytes(&self, name: &str) -> &'a [u8] {
        self.section(name).map_or(&[], |section| section.bytes)
    }

    /// Those that are neither tables of names and symbols, nor among `known`.
    pub fn extra_sections(&self, known: &[&str]) -> Vec<Section<'a>> {
        let is_known = |name| {
            known.iter().chain(&[".shstrtab", ".strtab", ".symtab"]).any(|known| known.as_bytes() == name)
        };
        self.sections.iter().skip(1).filter(|section| !is_known(section.name)).copied().collect()
    }

    pub fn section_of(&self, symbol: &Symbol) -> Result<&Section<'a>, ReadError> {
        self.sections
            .get(symbol.section)
            .ok_or(ReadError::Inconsistent("a symbol is in a section that does not exist"))
    }

    pub fn symbol(&self, name: &str) -> Option<&Symbol<'a>> {
        self.by_name.get(name.as_bytes()).map(|&index| &self.symbols[index])
    }

    /// The bytes that a symbol names, if there is such a symbol.
    pub fn piece(&self, name: &str) -> Result<Option<&'a [u8]>, ReadError> {
        let Some(symbol) = self.symbol(name) else { return Ok(None) };
        let mut section = Cursor::new(self.section_of(symbol)?.bytes, "");
        let piece = section.bytes(symbol.value).and_then(|_| section.bytes(symbol.size));
        let piece =
            piece.map_err(|_| ReadError::Inconsistent("a symbol reaches past the end of its section"))?;
        let left = self.unnamed.get().checked_sub(piece.len());
        self.unnamed.set(left.ok_or(ReadError::Inconsistent("its symbols overlap"))?);
        Ok(Some(piece))
    }

    /// What lies between `prefix` and `suffix` in the names of symbols, in the order of the table.
    pub fn kernel_names(&self, prefix: &str, suffix: &str) -> Result<Vec<&'a str>, ReadError> {
        let mut names = Vec::new();
        for (index, symbol) in self.symbols.iter().enumerate() {
            let name = symbol
                .name
                .strip_prefix(prefix.as_bytes())
                .and_then(|rest| rest.strip_suffix(suffix.as_bytes()));
            let Some(name) = name else { continue };
            if self.by_name[symbol.name] != index {
                return Err(ReadError::Inconsistent("two kernels have the same name"));
            }
            names.push(name_in_source(name)?);
        }
        Ok(names)
    }

    pub fn relocations(&self, name: &str) -> Result<Vec<Relocation<'a, '_>>, ReadError> {
        let Some(section) = self.section(name) else { return Ok(Vec::new()) };
        let (word, symbol_shift) = if self.is_64bit { (8, 32) } else { (4, 8) };
        let mut entries = Cursor::new(section.bytes, "a relocation");
        let mut relocations = Vec::new();
        while !entries.rest.is_empty() {
            let [offset, info] = entries.numbers(word)?;
            let [addend] = if section.kind == SHT_RELA { entries.numbers(word)? } else { [0] };
            let symbol = self.symbols.get((info >> symbol_shift) as usize);
            let symbol =
                symbol.ok_or(ReadError::Inconsistent("a relocation names a symbol that does not exist"))?;
            let kind = (info & ((1 << symbol_shift) - 1)) as u32;
            relocations.push(Relocation { offset, symbol, kind, addend: addend as i64 });
        }
        Ok(relocations)
    }
}
