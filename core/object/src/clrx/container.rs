//! ELF files whose sections lie exactly where they are listed, with strings that are never shared.

use std::borrow::Cow;

use gcnls_asm::NoteKind;
use gcnls_asm::{Program, SectionId};
use object::elf::*;

/// Appends little-endian numbers. A word has the size of an address: four or eight bytes.
pub(super) struct ByteWriter {
    pub bytes: Vec<u8>,
    is_64bit: bool,
}

impl ByteWriter {
    pub fn new(is_64bit: bool) -> Self {
        Self { bytes: Vec::new(), is_64bit }
    }

    pub fn word_size(&self) -> usize {
        if self.is_64bit { 8 } else { 4 }
    }

    pub fn numbers(&mut self, size: usize, values: &[u64]) -> &mut Self {
        self.bytes.reserve(size * values.len() + 8);
        for value in values {
            // To copy all eight bytes and drop the rest takes no call.
            self.bytes.extend_from_slice(&value.to_le_bytes());
            self.bytes.truncate(self.bytes.len() - (8 - size));
        }
        self
    }

    pub fn words(&mut self, values: &[u64]) -> &mut Self {
        self.numbers(self.word_size(), values)
    }

    pub fn zeros(&mut self, count: usize) -> &mut Self {
        self.bytes.resize(self.bytes.len() + count, 0);
        self
    }

    pub fn align(&mut self, alignment: usize) -> &mut Self {
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment), 0);
        self
    }

    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend(bytes);
        self
    }

    /// Appends a string and its terminating zero.
    pub fn text(&mut self, text: &[u8]) -> &mut Self {
        self.raw(text).zeros(1)
    }

    pub fn note(&mut self, owner: &str, kind: u64, contents: &[u8]) -> &mut Self {
        self.numbers(4, &[owner.len() as u64 + 1, contents.len() as u64, kind])
            .text(owner.as_bytes())
            .align(4)
            .raw(contents)
            .align(4)
    }

    pub fn known_note(&mut self, kind: NoteKind, contents: &[u8]) -> &mut Self {
        self.note(kind.owner(), kind as u64, contents)
    }

    /// The note with a GPU's version, padded with zeros or cut to `size`.
    pub fn version_note(&mut self, version: [u32; 3], size: usize) -> &mut Self {
        let mut contents = ByteWriter::new(true);
        contents
            .numbers(2, &[4, 7])
            .numbers(4, &version.map(u64::from))
            .text(b"AMD")
            .text(b"AMDGPU")
            .bytes
            .resize(size, 0);
        self.known_note(NoteKind::V2Isa, &contents.bytes)
    }

    pub fn relocation(&mut self, offset: u64, symbol: usize, kind: u64, addend: i64) {
        self.bytes.extend(crate::elf::relocation(offset, symbol as u32, kind as u32, addend));
    }
}

#[derive(Clone, Default)]
pub(super) struct Section<'a> {
    pub name: &'a str,
    pub kind: u32,
    pub flags: u32,
    pub bytes: Cow<'a, [u8]>,
    /// Bytes that lie just before the section, and belong to none.
    pub prefix: Vec<u8>,
    pub alignment: u64,
    /// The alignment in the file, where clrxasm uses a larger one than the header states.
    pub file_alignment: u64,
    /// The names of the sections that `sh_link` and `sh_info` number.
    pub link: &'a str,
    pub subject: &'a str,
    /// `sh_info` of a symbol table.
    pub first_global: usize,
    pub entry_size: u64,
    pub offset: u64,
    pub address: u64,
}

impl<'a> Section<'a> {
    pub fn new(
        name: &'a str,
        kind: u32,
        flags: u32,
        alignment: u64,
        bytes: impl Into<Cow<'a, [u8]>>,
    ) -> Self {
        Self { name, kind, flags, alignment, bytes: bytes.into(), ..Self::default() }
    }

    pub fn symbols(is_64bit: bool, alignment: u64, table: Vec<u8>) -> Self {
        let entry_size = if is_64bit { 24 } else { 16 };
        Self { link: ".strtab", entry_size, ..Self::new(".symtab", SHT_SYMTAB, 0, alignment, table) }
    }

    /// One that the source made with `.section`.
    pub fn extra(program: &'a Program, id: SectionId) -> Self {
        let section = &program.sections[id];
        let alignment = program.binary.alignments.get(&id).copied();
        Self::new(&section.name, section.kind, section.flags, alignment.unwrap_or(1), &section.bytes[..])
    }

    pub fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    pub fn end_in_file(&self) -> u64 {
        self.offset + if self.kind == SHT_NOBITS { 0 } else { self.size() }
    }
}

#[derive(Clone, Default)]
pub(super) struct Symbol {
    pub name: String,
    pub binding: u8,
    pub kind: u8,
    pub visibility: u8,
    pub section: usize,
    pub value: u64,
    pub size: u64,
}

/// The entries and their strings. Without the null entry the strings start with no empty one, so a nameless symbol
/// points at the zero that ends the first name.
pub(super) fn symbol_table(symbols: &[Symbol], is_64bit: bool, has_null: bool) -> (Vec<u8>, Vec<u8>) {
    let mut table = ByteWriter::new(is_64bit);
    let mut strings = ByteWriter::new(is_64bit);
    if has_null {
        table.zeros(if is_64bit { 24 } else { 16 });
        strings.zeros(1);
    }
    let nameless = symbols.first().filter(|_| !has_null).map_or(0, |first| first.name.len());
    for symbol in symbols {
        table.numbers(4, &[if symbol.name.is_empty() { nameless } else { strings.bytes.len() } as u64]);
        if !symbol.name.is_empty() {
            strings.text(symbol.name.as_bytes());
        }
        let [low, high] = (symbol.section as u16).to_le_bytes();
        let description = [symbol.binding << 4 | symbol.kind, symbol.visibility, low, high];
        match is_64bit {
            true => table.raw(&description).words(&[symbol.value, symbol.size]),
            false => table.words(&[symbol.value, symbol.size]).raw(&description),
        };
    }
    (table.bytes, strings.bytes)
}

/// A program header.
#[derive(Default)]
pub(super) struct Segment {
    pub kind: u32,
    pub flags: u32,
    pub offset: u64,
    pub address: u64,
    pub physical_address: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub alignment: u64,
}

#[derive(Default)]
pub(super) struct File<'a> {
    pub is_64bit: bool,
    /// The OS ABI and its version.
    pub abi: [u8; 2],
    pub kind: u16,
    pub machine: u16,
    pub flags: u32,
    pub entry: u64,
    pub segments: Vec<Segment>,
    /// Without the null section.
    pub sections: Vec<Section<'a>>,
    /// How many of the sections lie after the table of their headers.
    pub trailing: usize,
    pub table_offset: u64,
}

impl<'a> File<'a> {
    /// The number of the first section with this name, or 0.
    pub fn index(&self, name: &str) -> usize {
        self.sections.iter().position(|section| section.name == name).map_or(0, |index| index + 1)
    }

    pub fn section(&mut self, name: &str) -> &mut Section<'a> {
        let index = self.index(name);
        &mut self.sections[index - 1]
    }

    /// The sizes of the file's header, of a program header and of a section header.
    fn sizes(&self) -> [u64; 3] {
        if self.is_64bit { [64, 56, 64] } else { [52, 32, 40] }
    }

    /// Gives each section its offset. No size may change after this.
    pub fn lay_out(&mut self, segment_count: usize) {
        let names = self.sections.iter().flat_map(|section| section.name.bytes().chain([0]));
        self.section(".shstrtab").bytes = [0].into_iter().chain(names).collect();
        let [header, segment, section] = self.sizes();
        let count = self.sections.len();
        let place = |offset: u64, section: &mut Section| {
            let alignment = section.alignment.max(section.file_alignment).max(1);
            section.offset = (offset + section.prefix.len() as u64).next_multiple_of(alignment);
            section.end_in_file()
        };
        let (leading, trailing) = self.sections.split_at_mut(count - self.trailing);
        let end = leading.iter_mut().fold(header + segment * segment_count as u64, place);
        self.table_offset = end.next_multiple_of(if self.is_64bit { 8 } else { 4 });
        trailing.iter_mut().fold(self.table_offset + section * (count as u64 + 1), place);
    }

    pub fn write(&self) -> Vec<u8> {
        let mut output = ByteWriter::new(self.is_64bit);
        let [header, segment, section] = self.sizes();
        let has_segments = u64::from(!self.segments.is_empty());
        output
            .raw(&ELFMAG)
            .raw(&[1 + u8::from(self.is_64bit), ELFDATA2LSB, EV_CURRENT])
            .raw(&self.abi)
            .align(16);
        output.numbers(2, &[self.kind.into(), self.machine.into()]).numbers(4, &[EV_CURRENT.into()]);
        output
            .words(&[self.entry, has_segments * header, self.table_offset])
            .numbers(4, &[self.flags.into()]);
        output.numbers(2, &[header, has_segments * segment, self.segments.len() as u64, section]);
        output.numbers(2, &[self.sections.len() as u64 + 1, self.index(".shstrtab") as u64]);
        for segment in &self.segments {
            // The flags come second in a 64-bit header, and last but one in a 32-bit header.
            let flags = [segment.flags.into()];
            let (early, late) = flags.split_at(self.is_64bit.into());
            output.numbers(4, &[segment.kind.into()]).numbers(4, early);
            output.words(&[segment.offset, segment.address, segment.physical_address]);
            output
                .words(&[segment.file_size, segment.memory_size])
                .numbers(4, late)
                .words(&[segment.alignment]);
        }
        let (leading, trailing) = self.sections.split_at(self.sections.len() - self.trailing);
        let add = |output: &mut ByteWriter, section: &Section| {
            output.bytes.resize(section.offset as usize - section.prefix.len(), 0);
            output.raw(&section.prefix);
            output.raw(&section.bytes[..(section.end_in_file() - section.offset) as usize]);
        };
        leading.iter().for_each(|section| add(&mut output, section));
        output.bytes.resize((self.table_offset + section) as usize, 0);
        self.write_headers(&mut output);
        trailing.iter().for_each(|section| add(&mut output, section));
        output.bytes
    }

    fn write_headers(&self, output: &mut ByteWriter) {
        let mut name = 1;
        for section in &self.sections {
            let index = |name: &str| if name.is_empty() { 0 } else { self.index(name) as u64 };
            output.numbers(4, &[name, section.kind.into()]).words(&[
                section.flags.into(),
                section.address,
                section.stated_offset(),
                section.size(),
            ]);
            output.numbers(4, &[index(section.link), index(section.subject) + section.first_global as u64]);
            output.words(&[section.alignment, section.entry_size]);
            name += section.name.len() as u64 + 1;
        }
    }
}

impl Section<'_> {
    /// AMD's compiler gives the zeroed data no offset.
    pub fn stated_offset(&self) -> u64 {
        if self.name == super::opencl::ZEROED_DATA { 0 } else { self.offset }
    }
}
