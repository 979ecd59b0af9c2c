//! Reads a code object, and checks all that the disassembler goes on to rely on.

use std::collections::HashMap;

use gcnls_asm::{Attributes, CodeObjectVersion, NoteKind, RelocationKind, SHN_AMDGPU_LDS, v2_isa_version};
use gcnls_isa::Processor;
use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, SectionIndex, elf};

use super::ReadError::{self, Inconsistent};
use super::{ElfHeader, Image, Note, Reference, Referent, Section, SectionOffset, Symbol, SymbolValue};
use crate::elf::{ELFOSABI_AMDGPU_HSA, R_AMDGPU_RELATIVE64, is_loaded};

type Header = elf::SectionHeader64<LE>;

/// Sections that a build makes again by itself, or that only describe the code.
const DERIVED: [&[u8]; 4] = [b".got", b".relro_padding", b".eh_frame", b".eh_frame_hdr"];
/// Names may overlap in a string table. Their total length is held to this multiple of the file's size, so that a
/// small file cannot give a huge listing.
const MAX_NAME_SHARING: usize = 8;

pub(super) fn read(file: &[u8]) -> Result<Image<'_>, ReadError> {
    if let Some(&machine) =
        file.get(18..).and_then(<[u8]>::first_chunk).filter(|&&bytes| bytes != elf::EM_AMDGPU.to_le_bytes())
    {
        // A file that is cut short has lost its table of sections, and may have had the one that is needed.
        object::File::parse(file)?;
        return Err(ReadError::Foreign(u16::from_le_bytes(machine)));
    }
    let header = ElfHeader::parse(file)?;
    let table = header.sections(header.endian()?, file)?;
    let ident = header.e_ident;
    let version = CodeObjectVersion::from_abi_version(ident.abi_version)
        .filter(|_| ident.os_abi == ELFOSABI_AMDGPU_HSA);
    let version = version.ok_or(ReadError::Abi(ident.os_abi, ident.abi_version))?;
    let stored = table
        .iter()
        .filter_map(|section| section.file_range(LE))
        .fold(0u64, |sum, (_, size)| sum.saturating_add(size));
    if table.is_empty() || stored > file.len() as u64 {
        return Err(Inconsistent("its section headers are missing, or claim more bytes than the file has"));
    }
    let notes = notes(&table, file)?;
    let flags = header.e_flags(LE);
    let processor = Processor::from_elf_mach(flags as u8).or_else(|| v2_processor(&notes));
    let target = version.target_of(processor.ok_or(ReadError::Processor(flags as u8))?, flags);
    let image = Image { notes, ..Image::new(target, version, header.e_type(LE) != elf::ET_REL) };
    let mut reader =
        Reader { file, table, image, kept: HashMap::new(), by_name: HashMap::new(), name_bytes: 0 };
    reader.sections()?;
    let fixed = reader.symbols(elf::SHT_SYMTAB)?;
    let dynamic = reader.symbols(elf::SHT_DYNSYM)?;
    reader.relocations(if reader.image.is_linked { &dynamic } else { &fixed })?;
    Ok(reader.image)
}

fn notes<'a>(table: &SectionTable<'a, ElfHeader>, file: &'a [u8]) -> Result<Vec<Note<'a>>, ReadError> {
    let mut notes = Vec::new();
    for section in table.iter().filter(|section| table.section_name(LE, section) == Ok(b".note")) {
        for note in section.notes(LE, file)?.into_iter().flatten() {
            notes.push(note.map(|note| Note {
                owner: note.name(),
                kind: note.n_type(LE),
                payload: note.desc(),
            })?);
        }
    }
    Ok(notes)
}

/// The oldest objects name their processor only in a note.
fn v2_processor(notes: &[Note]) -> Option<&'static Processor> {
    let isa = notes.iter().find(|note| note.kind == NoteKind::V2Isa as u32)?.payload;
    let version = v2_isa_version(isa)?;
    Processor::ALL.iter().find(|processor| processor.version == version)
}

struct Reader<'a> {
    file: &'a [u8],
    table: SectionTable<'a, ElfHeader>,
    image: Image<'a>,
    /// For each of the file's sections that the image keeps, its index there.
    kept: HashMap<SectionIndex, usize>,
    /// The global symbols, which both symbol tables list.
    by_name: HashMap<&'a [u8], usize>,
    name_bytes: usize,
}

impl<'a> Reader<'a> {
    fn name(&mut self, name: &'a [u8]) -> Result<&'a [u8], ReadError> {
        self.name_bytes += name.len();
        if self.name_bytes > self.file.len() * MAX_NAME_SHARING {
            Err(Inconsistent("its names overlap"))
        } else {
            Ok(name)
        }
    }

    fn sections(&mut self) -> Result<(), ReadError> {
        let holds_data = |header: &Header| {
            matches!(
                header.sh_type(LE),
                elf::SHT_PROGBITS | elf::SHT_NOBITS | elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY
            )
        };
        let mut headers: Vec<_> = self
            .table
            .enumerate()
            .filter(|(_, header)| holds_data(header) && is_loaded(header.sh_flags(LE) as u32))
            .collect();
        headers
            .sort_by_key(|(_, header)| (header.sh_addr(LE), self.image.is_linked && header.sh_size(LE) > 0));
        for (index, header) in headers {
            let address = header.sh_addr(LE);
            let size = header.sh_size(LE);
            let alignment = header.sh_addralign(LE);
            if size > u32::MAX.into() || address > i64::MAX as u64 || !alignment.max(1).is_power_of_two() {
                return Err(Inconsistent("a section has an impossible size, address or alignment"));
            }
            let name = self.name(self.table.section_name(LE, header)?)?;
            if !DERIVED.contains(&name) {
                let kind = header.sh_type(LE);
                let flags = header.sh_flags(LE) as u32;
                let bytes = header.data(LE, self.file)?;
                self.kept.insert(index, self.image.sections.len());
                self.image.sections.push(Section {
                    name,
                    kind,
                    flags,
                    alignment,
                    address,
                    size,
                    bytes,
                    ..Section::default()
                });
            }
        }
        Ok(())
    }

    /// Adds the symbols of a table, and returns what each of its indexes stands for.
    fn symbols(&mut self, kind: u32) -> Result<Vec<Option<Referent>>, ReadError> {
        let table = self.table.symbols(LE, self.file, kind)?;
        let mut referents = Vec::with_capacity(table.len());
        for (index, row) in table.enumerate() {
            let name = self.name(table.symbol_name(LE, row)?)?;
            let address = row.st_value(LE);
            let common = Some((row.st_shndx(LE), address))
                .filter(|&(index, _)| matches!(index, elf::SHN_COMMON | SHN_AMDGPU_LDS));
            let value = match table.symbol_section(LE, row, index)? {
                Some(section) => self
                    .kept
                    .get(&section)
                    .map(|&section| self.location(section, address))
                    .transpose()?
                    .map(SymbolValue::InSection),
                None if row.st_shndx(LE) == elf::SHN_ABS => Some(SymbolValue::Absolute(address)),
                None => Some(SymbolValue::External),
            };
            let binding = Some(row.st_bind());
            let visibility = row.st_visibility();
            let attributes =
                Attributes { binding, visibility, kind: row.st_type(), size: row.st_size(LE), common };
            referents.push(match value {
                Some(SymbolValue::InSection(location))
                    if name.is_empty() || attributes.kind == elf::STT_SECTION =>
                {
                    Some(Referent::Location(location))
                }
                Some(value) if !name.is_empty() && attributes.kind != elf::STT_FILE => {
                    Some(self.add(Symbol { name, value, attributes }))
                }
                _ => None,
            });
        }
        Ok(referents)
    }

    fn add(&mut self, symbol: Symbol<'a>) -> Referent {
        let next = self.image.symbols.len();
        let index = if symbol.attributes.is_global() {
            *self.by_name.entry(symbol.name).or_insert(next)
        } else {
            next
        };
        if index == next {
            self.image.symbols.push(symbol);
        }
        Referent::Symbol(index)
    }

    fn location(&self, section: usize, address: u64) -> Result<SectionOffset, ReadError> {
        let Section { address: start, size, .. } = self.image.sections[section];
        let offset = address.checked_sub(start).filter(|&offset| offset <= size);
        Ok(SectionOffset {
            section,
            offset: offset.ok_or(Inconsistent("a symbol or relocation lies outside its section"))?,
        })
    }

    fn relocations(&mut self, referents: &[Option<Referent>]) -> Result<(), ReadError> {
        let is_linked = self.image.is_linked;
        for header in self.table.iter() {
            let section = self.kept.get(&header.info_link(LE)).copied();
            let applies = if is_linked { is_loaded(header.sh_flags(LE) as u32) } else { section.is_some() };
            let Some((rows, _)) = header.rela(LE, self.file)?.filter(|_| applies) else { continue };
            for row in rows.iter().filter(|row| row.r_type(LE, false) != 0) {
                let reference = self.reference(row, referents)?;
                let address = row.r_offset(LE);
                let location = match section.filter(|_| !is_linked) {
                    Some(section) => Some(self.location(section, address)?),
                    None => self
                        .image
                        .location_at(address)
                        .filter(|location| location.offset < self.image.sections[location.section].size),
                };
                match location {
                    Some(SectionOffset { section, offset }) => {
                        self.image.sections[section].references.insert(offset, reference)
                    }
                    None => self.image.got.insert(address, reference),
                };
            }
        }
        let overlaps = |section: &Section| {
            let next_starts = section.references.keys().skip(1).copied().chain([section.bytes.len() as u64]);
            section
                .references
                .iter()
                .zip(next_starts)
                .any(|((offset, reference), next)| offset + reference.kind.size() as u64 > next)
        };
        if self.image.sections.iter().any(overlaps) {
            Err(Inconsistent("relocations overlap, or pass their section's end"))
        } else {
            Ok(())
        }
    }

    fn reference(
        &self,
        row: &elf::Rela64<LE>,
        referents: &[Option<Referent>],
    ) -> Result<Reference, ReadError> {
        let number = row.r_type(LE, false);
        let addend = row.r_addend(LE);
        let (kind, referent, addend) = match RelocationKind::all().find(|&kind| kind as u32 == number) {
            Some(kind) => (kind, referents.get(row.r_sym(LE, false) as usize).copied().flatten(), addend),
            None if number == R_AMDGPU_RELATIVE64 => {
                (RelocationKind::Abs64, self.image.location_at(addend as u64).map(Referent::Location), 0)
            }
            None => return Err(ReadError::Relocation(number)),
        };
        Ok(Reference {
            kind,
            referent: referent.ok_or(Inconsistent("a relocation points at nothing that is loaded"))?,
            addend,
        })
    }
}
