//! The outer ELF file of `.amd` and `.amdcl2`, in which a symbol names each piece of a kernel.

use gcnls_asm::Program;
use gcnls_asm::clrx::Owner;
use object::elf::*;

use super::container::{File, Section, Symbol, symbol_table};

/// A section that is built up from pieces, each of which gets a symbol.
pub(super) struct SectionBuilder {
    section: usize,
    pub bytes: Vec<u8>,
}

impl SectionBuilder {
    /// `section` is its number in the file.
    pub fn new(section: usize) -> Self {
        Self { section, bytes: Vec::new() }
    }

    pub fn add(&mut self, name: String, kind: u8, bytes: &[u8]) -> Symbol {
        let value = self.bytes.len() as u64;
        let size = bytes.len() as u64;
        self.bytes.extend(bytes);
        Symbol { name, kind, section: self.section, value, size, ..Symbol::default() }
    }
}

/// Three tables come first, then `contents` from number 4 on, and then the sections that the source made.
pub(super) fn write(
    program: &Program,
    machine: u16,
    flags: u32,
    symbols: &[Symbol],
    contents: Vec<Section>,
) -> Vec<u8> {
    let is_64bit = program.binary.is_64bit;
    let (table, strings) = symbol_table(symbols, is_64bit, true);
    let mut sections = vec![
        Section::new(".shstrtab", SHT_STRTAB, SHF_STRINGS, 1, Vec::new()),
        Section::new(".strtab", SHT_STRTAB, SHF_STRINGS, 1, strings),
        Section::symbols(is_64bit, 8, table),
    ];
    sections.extend(contents);
    sections.extend(program.binary.extras(Owner::Main).map(|id| Section::extra(program, id)));
    let mut file = File { is_64bit, kind: ET_EXEC, machine, flags, sections, ..File::default() };
    file.lay_out(0);
    file.write()
}
