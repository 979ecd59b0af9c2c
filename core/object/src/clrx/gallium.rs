//! `.gallium`: a module of Mesa's OpenCL, which lists the kernels and their arguments before an ELF file with the code.

use foldhash::{HashMap, HashSet};
use gcnls_asm::clrx::{ClrxKernel, Owner, Part};
use gcnls_asm::{Code, Diagnostic, Program, RelocationKind, SectionId};
use object::elf::*;

use super::container::{ByteWriter, File, Section, Symbol, symbol_table};
use super::order::relocations_by_symbol;
use super::{added_symbols, bytes, place_among, whole};

pub(super) const COMMENT: &[u8] = b"CLRX GalliumBinGenerator 0.1.9";
/// From this Mesa on, the ELF file names its machine, and is in a section of type [`EXECUTABLE`].
pub(super) const MESA_17: u32 = 170_000;
/// The type of the module's section with the code; before Mesa 17 that is 0.
pub(super) const EXECUTABLE: u64 = 2;
/// The symbols for the low and the high half of the address of scratch memory.
pub(super) const SCRATCH_HALVES: [&str; 2] = ["SCRATCH_RSRC_DWORD0", "SCRATCH_RSRC_DWORD1"];
const SCRATCH_RELOCATION: u64 = 0x81;

fn offset(kernel: &ClrxKernel) -> u64 {
    kernel.start.unwrap_or_default().offset.into()
}

pub(super) fn check(program: &Program) -> Vec<Diagnostic> {
    let size = bytes(program, Part::Code, None).len() as u64;
    let kernels = program.binary.kernels.iter();
    let empty = kernels.filter(|kernel| kernel.start.is_some() && offset(kernel) >= size);
    // One that lacks the room for its header has been reported.
    let empty = empty.filter(|kernel| !(kernel.has_config && program.binary.allows_headers()));
    let mut found: Vec<_> = empty
        .map(|kernel| Diagnostic::new(Code::Descriptor, kernel.span, "no code follows this kernel's label"))
        .collect();
    if let Some(global) = added_symbols(program).iter().find(|added| added.symbol.binding == STB_GLOBAL) {
        let name = gcnls_asm::excerpt(&global.symbol.name);
        let message =
            format!("Mesa takes every global symbol for a kernel; make `{name}` `.weak`, or leave `-S` out");
        found.push(Diagnostic::new(Code::Section, whole(program), message));
    }
    found
}

pub(super) fn write(program: &Program) -> Vec<u8> {
    let binary = &program.binary;
    let mut kernels: Vec<_> =
        binary.kernels.iter().map(|kernel| (program.names.text(kernel.name), kernel)).collect();
    kernels.sort_by_key(|&(name, _)| name);
    let mut module = ByteWriter::new(false);
    module.words(&[kernels.len() as u64]);
    for &(name, kernel) in &kernels {
        let arguments = &kernel.gallium.arguments;
        module.words(&[name.len() as u64]).raw(name.as_bytes()).words(&[
            0,
            offset(kernel),
            arguments.len() as u64,
        ]);
        for argument in arguments {
            module.words(&[argument.kind as u64]);
            module.words(&[argument.size, argument.target_size, argument.alignment].map(u64::from));
            module.words(&[argument.is_signed.into(), argument.semantic as u64]);
        }
    }
    let elf = elf(program, &kernels);
    let size = elf.len() as u64;
    let section_type = if binary.driver_version >= MESA_17 { EXECUTABLE } else { 0 };
    // One section, number 0, whose data is the ELF file after its size.
    module.words(&[1, 0, section_type, size, size + 4, size]).raw(&elf);
    module.bytes
}

fn elf(program: &Program, kernels: &[(&str, &ClrxKernel)]) -> Vec<u8> {
    let binary = &program.binary;
    let is_64bit = binary.is_64bit;
    let sections = sections(program, kernels);
    let trailing = 2 + binary.extra_sections.len();
    let mut file = File { is_64bit, kind: ET_REL, sections, trailing, ..File::default() };
    if binary.driver_version >= MESA_17 {
        file.abi = [crate::elf::ELFOSABI_AMDGPU_HSA, 0];
        file.machine = EM_AMDGPU;
    }
    let symbols = symbols(program, &file, kernels);
    let (table, strings) = symbol_table(&symbols, is_64bit, true);
    file.section(".symtab").bytes = table.into();
    file.section(".strtab").bytes = strings.into();
    if has_relocations(program) {
        // The null symbol, the end of the code and the sections before `.shstrtab` come before the two halves.
        let low = file.index(".shstrtab") as u64 + 1;
        let mut entries = ByteWriter::new(is_64bit);
        for relocation in relocations_by_symbol(program, SectionId::TEXT) {
            let symbol = low + u64::from(relocation.kind == RelocationKind::Abs32Hi);
            entries.words(&[
                relocation.offset.into(),
                symbol << if is_64bit { 32 } else { 8 } | SCRATCH_RELOCATION,
            ]);
        }
        file.section(".rel.text").bytes = entries.bytes.into();
    }
    file.lay_out(0);
    file.write()
}

fn has_relocations(program: &Program) -> bool {
    !program.sections[SectionId::TEXT].relocations.is_empty()
}

fn sections<'a>(program: &'a Program, kernels: &[(&str, &ClrxKernel)]) -> Vec<Section<'a>> {
    let binary = &program.binary;
    let word = if binary.is_64bit { 8 } else { 4 };
    let part = |part| binary.section(part, None).map(|section| &program.sections[section].bytes[..]);
    let entries = kernels.iter().flat_map(|(_, kernel)| kernel.gallium.entries.as_flattened());
    let tables: Vec<_> = entries.flat_map(|word| word.to_le_bytes()).collect();
    let empty = |name, kind, flags, alignment| Section::new(name, kind, flags, alignment, Vec::new());
    let relocations = Section {
        link: ".symtab",
        subject: ".text",
        entry_size: 2 * word,
        ..empty(".rel.text", SHT_REL, 0, word)
    };
    let comment = Section::new(
        ".comment",
        SHT_PROGBITS,
        SHF_STRINGS | SHF_MERGE,
        1,
        part(Part::Comment).unwrap_or(COMMENT),
    );
    let listed = [
        Some(Section::new(
            ".text",
            SHT_PROGBITS,
            SHF_ALLOC | SHF_EXECINSTR,
            256,
            bytes(program, Part::Code, None),
        )),
        has_relocations(program).then_some(relocations),
        Some(empty(".data", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, 4)),
        Some(empty(".bss", SHT_NOBITS, SHF_ALLOC | SHF_WRITE, 4)),
        Some(Section::new(".AMDGPU.config", SHT_PROGBITS, 0, 1, tables)),
        part(Part::GlobalData).map(|data| Section::new(".rodata", SHT_PROGBITS, SHF_ALLOC, 4, data)),
        Some(Section { entry_size: 1, ..comment }),
        Some(empty(".note.GNU-stack", SHT_PROGBITS, 0, 1)),
        Some(empty(".shstrtab", SHT_STRTAB, 0, 1)),
        Some(Section::symbols(binary.is_64bit, word, Vec::new())),
        Some(empty(".strtab", SHT_STRTAB, 0, 1)),
    ];
    listed
        .into_iter()
        .flatten()
        .chain(binary.extras(Owner::Main).map(|id| Section::extra(program, id)))
        .collect()
}

fn symbols(program: &Program, file: &File, kernels: &[(&str, &ClrxKernel)]) -> Vec<Symbol> {
    let binary = &program.binary;
    let in_text = |name: &str, value| Symbol { name: name.into(), section: 1, value, ..Symbol::default() };
    let mut symbols = vec![in_text("EndOfTextLabel", bytes(program, Part::Code, None).len() as u64)];
    symbols.extend((1..file.index(".shstrtab")).map(|section| Symbol {
        kind: STT_SECTION,
        section,
        ..Symbol::default()
    }));
    let halves = SCRATCH_HALVES.iter().filter(|_| has_relocations(program));
    symbols.extend(halves.map(|&name| Symbol {
        name: name.into(),
        binding: STB_GLOBAL,
        ..Symbol::default()
    }));
    symbols.extend(
        kernels.iter().map(|&(name, kernel)| Symbol { binding: STB_GLOBAL, ..in_text(name, offset(kernel)) }),
    );

    let parts = [(Part::Code, ".text"), (Part::GlobalData, ".rodata"), (Part::Comment, ".comment")];
    let parts =
        parts.iter().filter_map(|&(part, name)| Some((binary.section(part, None)?, file.index(name))));
    let numbers: HashMap<_, _> =
        parts.chain(binary.extras(Owner::Main).zip(file.index(".strtab") + 1..)).collect();
    let added = place_among(&added_symbols(program), |section| match section {
        Some(section) => Some((*numbers.get(&section)?, 0)),
        None => Some((SHN_ABS.into(), 0)),
    });
    let names: HashSet<_> = kernels.iter().map(|&(name, _)| name).collect();
    symbols.extend(added.into_iter().filter(|symbol| !names.contains(&symbol.name[..])));
    symbols
}
