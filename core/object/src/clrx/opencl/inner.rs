//! The relocatable HSA object that drivers from 191205 on expect in `.text`.

use gcnls_asm::clrx::{Binary, Gpu, Owner, Part};
use gcnls_asm::{NoteKind, Program, Relocation, RelocationTarget, STT_AMDGPU_HSA_KERNEL, SectionId};
use object::elf::*;

use super::{CRIMSON, setup};
use crate::clrx::container::{ByteWriter, File, Section, Segment, Symbol, symbol_table};
use crate::clrx::order::relocations_by_symbol;
use crate::clrx::{added_symbols, bytes, place_among};

pub(in crate::clrx) const ZEROED_DATA: &str = ".hsabss_global_agent";
pub(in crate::clrx) const WRITABLE_DATA: &str = ".hsadata_global_agent";
pub(in crate::clrx) const GLOBAL_DATA: &str = ".hsadata_readonly_agent";
pub(in crate::clrx) const CODE: &str = ".hsatext";
pub(in crate::clrx) const SAMPLERS: &str = ".hsaimage_samplerinit";
/// In the order of the file.
const DATA: [(Part, &str); 3] =
    [(Part::WritableData, WRITABLE_DATA), (Part::ZeroedData, ZEROED_DATA), (Part::GlobalData, GLOBAL_DATA)];
const STT_SAMPLER: u8 = 12;
const SAMPLER_RELOCATION: u64 = 4;

pub(super) fn sampler_count(program: &Program) -> usize {
    program.binary.samplers.len() + bytes(program, Part::SamplerInit, None).len() / 8
}

pub(super) fn data_problem(program: &Program) -> Option<String> {
    let binary = &program.binary;
    let count = sampler_count(program);
    let size = bytes(program, Part::GlobalData, None).len() as u64;
    let offsets = &binary.sampler_offsets;
    Some(if size > 0 && !binary.has_inner_binary() {
        "data or code outside a kernel needs a `.driver_version` of 191205 or later".into()
    } else if !binary.samplers.is_empty() && binary.section(Part::SamplerInit, None).is_some() {
        "the samplers come either from `.sampler` or from `.samplerinit`, and this has both".into()
    } else if !offsets.is_empty() && offsets.len() != count {
        format!("there are {count} samplers, and `.samplerreloc` places {}", offsets.len())
    } else if offsets.iter().any(|offset| offset.saturating_add(8) > size)
        || offsets.is_empty() && 8 * count as u64 > size
    {
        format!("each sampler needs 8 bytes inside `.globaldata`, which has {size}")
    } else {
        return None;
    })
}

/// All kernels' setups and code, and where each lies.
struct HsaText {
    bytes: Vec<u8>,
    /// The start and the size of each kernel.
    kernels: Vec<(u64, u64)>,
    /// The start of each of the source's sections.
    sections: Vec<(SectionId, u64)>,
}

impl HsaText {
    fn new(program: &Program) -> HsaText {
        let binary = &program.binary;
        let mut output = ByteWriter::new(true);
        let mut kernels = Vec::new();
        let mut sections = Vec::new();
        if binary.shares_code {
            output.raw(bytes(program, Part::Code, None));
            sections.push((SectionId::TEXT, 0));
        }
        let mut starts: Vec<_> =
            binary.kernels.iter().map(|kernel| kernel.start.unwrap_or_default().offset as usize).collect();
        starts.sort_unstable();
        for (index, kernel) in binary.kernels.iter().enumerate() {
            let setup = setup(program, index);
            let place = kernel.start.unwrap_or_default();
            let (start, end) = if binary.shares_code {
                let start = place.offset as usize;
                output.bytes[start..start + setup.len()].copy_from_slice(setup);
                let next = starts.get(starts.partition_point(|&other| other <= start));
                (start, next.copied().unwrap_or(output.bytes.len()))
            } else {
                let start = output.align(256).bytes.len();
                output.raw(setup);
                sections.push((place.section, output.bytes.len() as u64));
                output.raw(&program.sections[place.section].bytes);
                (start, output.bytes.len())
            };
            kernels.push((start as u64, (end - start) as u64));
        }
        HsaText { bytes: output.bytes, kernels, sections }
    }
}

pub(super) fn write(program: &Program, kernel_names: &[String]) -> Vec<u8> {
    let binary = &program.binary;
    let code = HsaText::new(program);
    let is_crimson = binary.driver_version >= CRIMSON;
    let sections = sections(program, &code);
    let mut file = File {
        is_64bit: true,
        abi: [crate::elf::ELFOSABI_AMDGPU_HSA, 0],
        kind: ET_REL,
        machine: EM_AMDGPU,
        sections,
        ..File::default()
    };
    let symbols =
        if binary.kernels.is_empty() { Vec::new() } else { symbols(program, &file, &code, kernel_names) };
    let (table, strings) = symbol_table(&symbols, true, is_crimson);
    file.section(".symtab").bytes = table.into();
    file.section(".strtab").bytes = strings.into();
    add_relocations(program, &mut file, &code, &symbols, is_crimson.into());
    let groups = [&[WRITABLE_DATA, ZEROED_DATA][..], &[GLOBAL_DATA], &[CODE]]
        .map(|names| names.iter().filter_map(|name| file.index(name).checked_sub(1)).collect::<Vec<_>>());
    let loaded = || (1..).zip(&groups).filter(|(_, group)| !group.is_empty() && !binary.kernels.is_empty());
    file.lay_out(loaded().count());
    let mut address = 0u64;
    for &index in groups.iter().flatten() {
        let section = &mut file.sections[index];
        section.address = address.next_multiple_of(section.alignment);
        address = section.address + section.size();
    }
    for (kind, group) in loaded() {
        let first = &file.sections[group[0]];
        let last = &file.sections[group[group.len() - 1]];
        let flags = if first.name == CODE && is_crimson { PF_R | PF_X } else { PF_R | PF_W };
        file.segments.push(Segment {
            kind: PT_LOOS + kind,
            flags,
            offset: first.stated_offset(),
            address: first.address,
            physical_address: 0,
            file_size: last.end_in_file() - first.offset,
            memory_size: last.address + last.size() - first.address,
            alignment: first.alignment,
        });
    }
    file.write()
}

fn sections<'a>(program: &'a Program, code: &HsaText) -> Vec<Section<'a>> {
    let binary = &program.binary;
    let is_crimson = binary.driver_version >= CRIMSON;
    let [writable, zeroed, global] = DATA.map(|(part, _)| bytes(program, part, None));
    let mut padded = global.to_vec();
    if !is_crimson && !global.is_empty() {
        padded.resize(
            (global.len() + writable.len() + zeroed.len()).next_multiple_of(256)
                - writable.len()
                - zeroed.len(),
            0,
        );
    }
    let zeroed_alignment = binary
        .section(Part::ZeroedData, None)
        .and_then(|id| binary.alignments.get(&id))
        .map_or(8, |&stated| stated);
    let contents = [
        Section::new(WRITABLE_DATA, SHT_PROGBITS, 0x90_0003, 8, writable),
        Section::new(ZEROED_DATA, SHT_NOBITS, 0x90_0003, zeroed_alignment, zeroed),
        Section::new(GLOBAL_DATA, SHT_PROGBITS, 0xa0_0003, 8, padded),
        Section::new(CODE, SHT_PROGBITS, 0xc0_0007, 256, code.bytes.clone()),
    ];
    let contents = contents
        .into_iter()
        .filter(|section| if section.name == CODE { !binary.kernels.is_empty() } else { section.size() > 0 });
    let alignment = if is_crimson { 8 } else { 1 };
    let relocates_code = code.sections.iter().any(|&(id, _)| !program.sections[id].relocations.is_empty());
    let relocations = |name, subject| Section {
        // In the older order, clrxasm counts `.rela.hsatext` even where there is none, and links one section too far.
        link: if is_crimson || relocates_code { ".symtab" } else { ".shstrtab" },
        subject,
        entry_size: 24,
        ..Section::new(name, SHT_RELA, 0, 8, Vec::new())
    };
    let mut references = Vec::new();
    if sampler_count(program) > 0 {
        let defined = binary.samplers.iter().flat_map(|&value| [0x1_0008, value]).flat_map(u32::to_le_bytes);
        let values: Vec<_> = defined.chain(bytes(program, Part::SamplerInit, None).iter().copied()).collect();
        references.push(Section {
            entry_size: 8,
            ..Section::new(SAMPLERS, SHT_PROGBITS, SHF_MERGE, alignment, values)
        });
        references.push(relocations(".rela.hsadata_readonly_agent", GLOBAL_DATA));
    }
    if relocates_code {
        references.push(relocations(".rela.hsatext", CODE));
    }
    let [names, strings] = [".shstrtab", ".strtab"]
        .map(|name| Section::new(name, SHT_STRTAB, SHF_STRINGS, alignment, Vec::new()));
    let symbols = Section::symbols(true, 8, Vec::new());
    let notes = Section::new(".note", SHT_NOTE, 0, 8, notes(binary));
    let mut all: Vec<_> = match is_crimson {
        true => {
            [names, strings, notes].into_iter().chain(contents).chain([symbols]).chain(references).collect()
        }
        false => contents.chain(references).chain([notes, strings, symbols, names]).collect(),
    };
    all.extend(binary.extras(Owner::Inner).map(|id| Section::extra(program, id)));
    all
}

/// These follow what AMD's compiler wrote, down to the stray bytes after its strings.
fn notes(binary: &Binary) -> Vec<u8> {
    const OPTIONS: &[u8] = b"-hsa_call_convention=0 -use-buffer-for-hsa-global";
    let mut notes = ByteWriter::new(true);
    let mut version = binary.gpu.opencl_version();
    notes.known_note(NoteKind::V2Version, &[1, 0, 0, 0, 0, 0, 0, 0]).note(
        "AMD",
        2,
        &[1, 0, 0, 0, 0, 0, 0, 0, 1, binary.is_64bit.into(), 1, 0],
    );
    let options = |length: u8, used: usize, end: &[u8]| [&[length, 0], &OPTIONS[..used], end].concat();
    if binary.driver_version >= CRIMSON {
        let options = match binary.driver_version {
            203_603 | 207_903 => options(22, 22, b"\0t"),
            _ if binary.is_64bit => options(22, 22, b"\0\0"),
            _ => options(50, 49, b" \0R"),
        };
        let producer = b"\x19\0\0\0\x01\0\0\0\0\0\0\0AMD HSA Runtime Finalizer\0\0\0\0";
        notes.version_note(binary.revised(version), 26).note("AMD", 4, producer).note("AMD", 5, &options);
    } else {
        if Some(binary.gpu) == Gpu::find("Fiji") {
            version[2] = 1;
        }
        let (options, producer): (_, &[u8]) = match binary.is_64bit {
            true => (options(22, 21, b"\0\0"), &[0xf0, 0x83, 0x17, 0xfb, 0xfc, 0x7f, 0, 0]),
            false => (options(49, 48, b"\0\0"), &[0xb0, 0xa6, 0xf2, 0]),
        };
        notes.note("AMD", 5, &options).version_note(binary.revised(version), 30).note("AMD", 4, producer);
    }
    notes.bytes
}

fn symbols(program: &Program, file: &File, code: &HsaText, kernel_names: &[String]) -> Vec<Symbol> {
    let binary = &program.binary;
    let count = sampler_count(program);
    let local = |name: String, kind, section, value, size| Symbol {
        name,
        kind,
        section: file.index(section),
        value,
        size,
        ..Symbol::default()
    };
    let data =
        DATA.iter().filter_map(|&(part, name)| Some((binary.section(part, None)?, (file.index(name), 0))));
    let first_extra = file.sections.len() - binary.extras(Owner::Inner).count() + 1;
    let extras = binary.extras(Owner::Inner).zip(first_extra..);
    let places: foldhash::HashMap<_, _> = data
        .chain(code.sections.iter().map(|&(id, start)| (id, (file.index(CODE), start))))
        .chain(extras.map(|(id, number)| (id, (number, 0))))
        .collect();
    let added = place_among(&added_symbols(program), |section| places.get(&section?).copied());
    let is_data = |symbol: &&Symbol| DATA.iter().any(|(_, name)| file.index(name) == symbol.section);
    let renamed = |symbol: &Symbol| Symbol {
        name: format!("&input_bc::&{}", symbol.name),
        binding: STB_LOCAL,
        kind: STT_OBJECT,
        ..symbol.clone()
    };
    let mut symbols: Vec<_> = added.iter().filter(is_data).map(renamed).collect();
    // Each sampler comes before the first kernel that uses it.
    let mut is_listed = vec![false; count];
    let end = bytes(program, Part::GlobalData, None).len();
    let mut list_sampler = |symbols: &mut Vec<Symbol>, sampler: usize| {
        if !std::mem::replace(&mut is_listed[sampler], true) {
            let value = binary
                .sampler_offsets
                .get(sampler)
                .copied()
                .unwrap_or_else(|| (end + 8 * sampler - count) as u64);
            symbols.push(local(format!("&input_bc::&_.Samp{sampler}"), STT_OBJECT, GLOBAL_DATA, value, 8));
        }
    };
    for ((kernel, name), &(start, size)) in binary.kernels.iter().zip(kernel_names).zip(&code.kernels) {
        kernel.samplers.iter().for_each(|&(sampler, _)| list_sampler(&mut symbols, sampler as usize));
        symbols.push(Symbol {
            binding: STB_GLOBAL,
            ..local(name.clone(), STT_AMDGPU_HSA_KERNEL, CODE, start, size)
        });
    }
    (0..count).for_each(|sampler| list_sampler(&mut symbols, sampler));
    let present =
        [WRITABLE_DATA, ZEROED_DATA, GLOBAL_DATA, CODE].into_iter().filter(|name| file.index(name) != 0);
    symbols.extend(present.map(|name| local(format!("__hsa_section{name}"), STT_SECTION, name, 0, 0)));
    symbols
        .extend((0..count as u64).map(|sampler| local(String::new(), STT_SAMPLER, SAMPLERS, 8 * sampler, 0)));
    symbols.extend(added);
    symbols
}

/// Under `.hsalayout`, clrxasm lists relocations in the order of its symbol table, and otherwise by offset.
fn relocations(program: &Program, section: SectionId) -> Vec<&Relocation> {
    match program.binary.shares_code {
        true => relocations_by_symbol(program, section),
        false => program.sections[section].relocations.iter().collect(),
    }
}

/// `first` is the index of `symbols[0]` in the symbol table: 1 if that has a null entry, else 0.
fn add_relocations(program: &Program, file: &mut File, code: &HsaText, symbols: &[Symbol], first: usize) {
    let binary = &program.binary;
    let find = |kind, section| {
        symbols.iter().position(|symbol| (symbol.kind, symbol.section) == (kind, section)).unwrap_or(0)
            + first
    };
    let data = DATA.map(|(part, name)| {
        (binary.section(part, None).map(RelocationTarget::Section), find(STT_SECTION, file.index(name)))
    });
    let mut of_code = ByteWriter::new(true);
    let mut of_samplers = ByteWriter::new(true);
    for &(id, start) in &code.sections {
        for relocation in relocations(program, id) {
            let symbol = data
                .iter()
                .find(|(target, _)| *target == Some(relocation.target))
                .map_or(0, |&(_, symbol)| symbol);
            of_code.relocation(
                start + u64::from(relocation.offset),
                symbol,
                relocation.kind as u64,
                relocation.addend,
            );
        }
    }
    let count = sampler_count(program);
    let first_sampler = find(STT_SAMPLER, file.index(SAMPLERS));
    // Samplers with no place of their own take the end of the global data.
    let start = bytes(program, Part::GlobalData, None).len().saturating_sub(8 * count) / 8 * 8;
    for sampler in 0..count {
        let offset = binary.sampler_offsets.get(sampler).copied().unwrap_or((start + 8 * sampler) as u64);
        of_samplers.relocation(offset, first_sampler + sampler, SAMPLER_RELOCATION, 0);
    }
    for (name, entries) in
        [(".rela.hsatext", of_code.bytes), (".rela.hsadata_readonly_agent", of_samplers.bytes)]
    {
        if !entries.is_empty() {
            file.section(name).bytes = entries.into();
        }
    }
}
