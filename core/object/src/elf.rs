//! Writes output sections as an ELF file, for linked and relocatable objects alike.

use gcnls_asm::{CodeObjectVersion, Program, Section};
use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Writer};
use object::{Endianness, elf};

pub const ELFOSABI_AMDGPU_HSA: u8 = 64;
pub const FILE_HEADER_SIZE: u64 = 64;
pub const PROGRAM_HEADER_SIZE: u64 = 56;
pub const SYMBOL_SIZE: u64 = 24;
pub const RELOCATION_SIZE: u64 = 24;
pub const R_AMDGPU_RELATIVE64: u32 = 13;

/// A section of the output. ELF reserves index 0, so the first in a list gets index 1.
#[derive(Default)]
pub struct OutputSection {
    pub name: String,
    pub kind: u32,
    pub flags: u32,
    pub link: u32,
    pub info: u32,
    pub alignment: u64,
    pub entry_size: u64,
    pub bytes: Vec<u8>,
    pub address: u64,
    /// Given by the linker's layout for a section that is loaded, else by [`write`].
    pub offset: Option<u64>,
}

impl OutputSection {
    /// A table of `entry_size`-byte rows.
    pub fn table(name: impl Into<String>, kind: u32, entry_size: u64, bytes: Vec<u8>) -> Self {
        let alignment = if kind == elf::SHT_STRTAB { 1 } else { 8 };
        Self { name: name.into(), kind, alignment, entry_size, bytes, ..Self::default() }
    }

    /// An empty section like `section`.
    pub fn like(name: &str, section: &Section) -> Self {
        // A relocation names a section and an addend that may point past its constant, so a linker must not merge them.
        let mergeable = if is_loaded(section.flags) { elf::SHF_MERGE | elf::SHF_STRINGS } else { 0 };
        let Section { kind, flags, entry_size, alignment, .. } = *section;
        let entry_size = if flags & mergeable == 0 { entry_size } else { 0 };
        Self {
            flags: flags & !mergeable,
            alignment: alignment.max(1),
            ..Self::table(name, kind, entry_size, Vec::new())
        }
    }

    pub fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// The bytes that take room in the file.
    pub fn stored(&self) -> &[u8] {
        if self.kind == elf::SHT_NOBITS { &[] } else { &self.bytes }
    }
}

pub fn is_loaded(flags: u32) -> bool {
    flags & elf::SHF_ALLOC != 0
}

/// One row of an `SHT_RELA` section.
pub fn relocation(offset: u64, symbol: u32, kind: u32, addend: i64) -> impl Iterator<Item = u8> {
    [offset, u64::from(symbol) << 32 | u64::from(kind), addend as u64].into_iter().flat_map(u64::to_le_bytes)
}

pub fn words(values: impl IntoIterator<Item = u32>) -> impl Iterator<Item = u8> {
    values.into_iter().flat_map(u32::to_le_bytes)
}

pub fn write(program: &Program, kind: u16, segments: &[ProgramHeader], outputs: &[OutputSection]) -> Vec<u8> {
    let mut file = Vec::with_capacity(outputs.iter().map(|output| output.stored().len() + 256).sum());
    let mut writer = Writer::new(Endianness::Little, true, &mut file);
    writer.reserve_file_header();
    writer.reserve_program_headers(segments.len() as u32);
    let mut headers = Vec::new();
    for output in outputs {
        let offset =
            output.offset.unwrap_or((writer.reserved_len() as u64).next_multiple_of(output.alignment));
        writer.reserve_until(offset as usize + output.stored().len());
        writer.reserve_section_index();
        headers.push(SectionHeader {
            name: Some(writer.add_section_name(output.name.as_bytes())),
            sh_type: output.kind,
            sh_flags: output.flags.into(),
            sh_addr: output.address,
            sh_offset: offset,
            sh_size: output.size(),
            sh_link: output.link,
            sh_info: output.info,
            sh_addralign: output.alignment,
            sh_entsize: output.entry_size,
        });
    }
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let version = CodeObjectVersion(program.code_object_version);
    let header = FileHeader {
        os_abi: ELFOSABI_AMDGPU_HSA,
        abi_version: version.abi_version(),
        e_type: kind,
        e_machine: elf::EM_AMDGPU,
        e_entry: 0,
        e_flags: version.elf_flags(program.target),
    };
    writer.write_file_header(&header).expect("a vector takes any size");
    segments.iter().for_each(|segment| writer.write_program_header(segment));
    for (output, header) in outputs.iter().zip(&headers) {
        writer.pad_until(header.sh_offset as usize);
        writer.write(output.stored());
    }
    writer.write_shstrtab();
    writer.write_null_section_header();
    headers.iter().for_each(|header| writer.write_section_header(header));
    writer.write_shstrtab_section_header();
    file
}
