//! `.rocm`: a shared object, in the old layout or in that of `.newbinfmt` or `.llvm10binfmt`.

use gcnls_asm::clrx::{Distance, HEADER_SIZE, Part};
use gcnls_asm::{Code, Descriptor, Diagnostic, ENTRY_OFFSET, Program, RelocationKind, SectionId, excerpt};
use object::elf::*;

use super::container::{File, Output, Section, Segment, Symbol, symbol_table};
use super::{bytes, globals, metadata, whole};

/// The comment of a source that has none. Tools tell CLRX's files by it.
pub(crate) const COMMENT: &[u8] = b"CLRX ROCmBinGenerator 0.1.9";
const PAGE: u64 = 0x1000;
/// The sections that hold the source's parts.
const PARTS: [(Part, &str); 4] =
    [(Part::Code, ".text"), (Part::GlobalData, ".rodata"), (Part::Got, ".got"), (Part::Comment, ".comment")];

pub(super) fn check(program: &Program) -> Vec<Diagnostic> {
    let (binary, mut found) = (&program.binary, Vec::new());
    let mut report = |span, message: String| found.push(Diagnostic::new(Code::Metadata, span, message));
    if binary.describes_metadata && binary.section(Part::Metadata, None).is_some() {
        report(
            whole(program),
            "the metadata comes either from `.metadata` or from directives, and this has both".into(),
        );
    }
    for (index, kernel) in binary.kernels.iter().enumerate() {
        let room =
            kernel.start.map(|start| program.sections[start.section].bytes.len() - start.offset as usize);
        let (room, needed) = match binary.has_descriptors {
            true => (Some(bytes(program, Part::GlobalData, None).len()), (index + 1) * Descriptor::SIZE),
            false => (room, HEADER_SIZE),
        };
        if binary.has_descriptors && binary.section(Part::ControlDirective, Some(index)).is_some() {
            report(kernel.span, "`.llvm10binfmt` has no place for this kernel's `.control_directive`".into());
        } else if !kernel.has_config && room.is_some_and(|room| room < needed) {
            report(
                kernel.span,
                "this kernel has no `.config`, and no data that spells out its header or descriptor".into(),
            );
        }
    }
    let exported: foldhash::HashSet<_> = globals(program).map(|(symbol, ..)| symbol.name).collect();
    for &(name, span) in binary.got.iter().filter(|(name, _)| !exported.contains(name)) {
        let message =
            format!("`{}` must be defined and `.global` to be in the GOT", excerpt(program.names.text(name)));
        found.push(Diagnostic::new(Code::Relocation, span, message));
    }
    found
}

pub(super) fn write(program: &Program) -> Vec<u8> {
    build(program).write()
}

pub(super) fn code(program: &Program) -> Vec<u8> {
    build(program).section(".text").bytes.to_vec()
}

fn build(program: &Program) -> File<'_> {
    let binary = &program.binary;
    let flags = binary.elf_flags.unwrap_or(if binary.has_descriptors {
        51
    } else {
        2 * u32::from(binary.new_layout)
    });
    let abi = [crate::elf::ELFOSABI_AMDGPU_HSA, binary.has_descriptors.into()];
    let (sections, trailing) = (sections(program), binary.extra_sections.len());
    let mut file = File {
        is_64bit: true,
        abi,
        kind: ET_DYN,
        machine: EM_AMDGPU,
        flags,
        sections,
        trailing,
        ..File::default()
    };
    // The tables get their sizes before the layout, and their addresses after it.
    fill_tables(program, &mut file);
    file.lay_out(7 + usize::from(binary.new_layout));
    let own = file.sections.len() - trailing;
    file.sections[..own]
        .iter_mut()
        .filter(|section| section.flags & SHF_ALLOC != 0)
        .for_each(|section| section.address = section.offset);
    fill_tables(program, &mut file);
    fill_distances(program, &mut file);
    add_segments(&mut file, binary.new_layout);
    file.entry = if binary.new_layout { file.section(".text").offset } else { 0 };
    file
}

fn sections(program: &Program) -> Vec<Section<'_>> {
    let binary = &program.binary;
    let (has_data, has_got) = (binary.section(Part::GlobalData, None).is_some(), !binary.got.is_empty());
    let table = |name, kind, flags, alignment, link, entry_size| Section {
        link,
        entry_size,
        ..Section::new(name, kind, flags, alignment, Vec::new())
    };
    let data = |alignment| {
        Section::new(".rodata", SHT_PROGBITS, SHF_ALLOC, alignment, bytes(program, Part::GlobalData, None))
    };
    let notes = Section::new(".note", SHT_NOTE, 0, 4, notes(program));
    let text =
        Section::new(".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, 256, bytes(program, Part::Code, None));
    let comment =
        binary.section(Part::Comment, None).map_or(COMMENT, |section| &program.sections[section].bytes);
    let listed = [
        (binary.new_layout, notes.clone()),
        (has_data && !binary.has_descriptors, data(4)),
        (true, table(".dynsym", SHT_DYNSYM, SHF_ALLOC, 8, ".dynstr", 24)),
        (true, table(".hash", SHT_HASH, SHF_ALLOC, 4, ".dynsym", 0)),
        (true, table(".dynstr", SHT_STRTAB, SHF_ALLOC, 1, "", 0)),
        (has_data && binary.has_descriptors, data(64)),
        (has_got, table(".rela.dyn", SHT_RELA, SHF_ALLOC, 8, ".dynsym", 24)),
        (true, Section { file_alignment: PAGE, ..text }),
        (
            true,
            Section {
                file_alignment: PAGE,
                ..table(".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, 8, ".dynstr", 16)
            },
        ),
        (
            has_got,
            Section::new(".got", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, 8, bytes(program, Part::Got, None)),
        ),
        (!binary.new_layout, notes),
        (!binary.new_layout, table(".AMDGPU.config", SHT_PROGBITS, 0, 1, "", 0)),
        (
            true,
            Section {
                entry_size: 1,
                ..Section::new(".comment", SHT_PROGBITS, SHF_MERGE | SHF_STRINGS, 1, comment)
            },
        ),
        (true, table(".symtab", SHT_SYMTAB, 0, 8, ".strtab", 24)),
        (true, table(".shstrtab", SHT_STRTAB, 0, 1, "", 0)),
        (true, table(".strtab", SHT_STRTAB, 0, 1, "", 0)),
    ];
    let extras = binary.extra_sections.iter().map(|&(id, _)| Section::extra(program, id));
    listed
        .into_iter()
        .filter_map(|(is_present, section)| is_present.then_some(section))
        .chain(extras)
        .collect()
}

fn notes(program: &Program) -> Vec<u8> {
    let (binary, mut notes) = (&program.binary, Output::new(true));
    if !binary.has_descriptors {
        let version @ [major, minor, stepping] = binary.revised(binary.gpu.rocm_version());
        notes.note("AMD", 1, &[2, 0, 0, 0, 1, 0, 0, 0]).version_note(version, 27);
        if !binary.target_name.is_empty() {
            notes.note("AMD", 11, &binary.target_name);
        } else if !binary.triple.is_empty() {
            notes.note(
                "AMD",
                11,
                &[&binary.triple, format!("-gfx{major}{minor}{stepping}").as_bytes()].concat(),
            );
        }
    }
    let contents = match binary.section(Part::Metadata, None) {
        Some(section) => program.sections[section].bytes.clone(),
        None if binary.describes_metadata || binary.new_layout => metadata::write(program),
        None => Vec::new(),
    };
    if !contents.is_empty() {
        let (owner, kind) = if binary.packed_metadata { ("AMDGPU", 32) } else { ("AMD", 10) };
        notes.note(owner, kind, &contents);
    }
    notes.bytes
}

/// The number in the file of each of the source's sections that is there.
fn section_numbers(program: &Program, file: &File) -> foldhash::HashMap<SectionId, usize> {
    let parts = PARTS
        .iter()
        .filter_map(|&(part, name)| Some((program.binary.section(part, None)?, file.index(name))));
    let extras = program
        .binary
        .extra_sections
        .iter()
        .map(|&(id, _)| id)
        .zip(file.sections.len() - file.trailing + 1..);
    parts.chain(extras).collect()
}

/// Data in the code comes first, then the kernels, then all else.
fn exported_symbols(program: &Program, file: &File) -> Vec<Symbol> {
    let (binary, numbers) = (&program.binary, section_numbers(program, file));
    let (text, data) = (file.index(".text"), file.index(".rodata"));
    let at = |name: String, kind, section: usize, offset: u64| Symbol {
        name,
        binding: STB_GLOBAL,
        kind,
        section,
        value: file.sections[section - 1].offset + offset,
        ..Symbol::default()
    };
    let kernels: foldhash::HashSet<_> = binary.kernels.iter().map(|kernel| kernel.name).collect();
    let in_got: foldhash::HashSet<_> = binary.got.iter().map(|&(name, _)| name).collect();
    let wanted = globals(program).filter(|(symbol, ..)| {
        !kernels.contains(&symbol.name) && (binary.add_symbols || in_got.contains(&symbol.name))
    });
    let (mut symbols, others): (Vec<_>, Vec<_>) = wanted
        .filter_map(|(symbol, section, value)| {
            let (name, size) = (program.names.text(symbol.name).to_owned(), symbol.attributes.size);
            let binding = symbol.attributes.binding?;
            let Some(section) = section else {
                return Some(Symbol {
                    name,
                    binding,
                    section: SHN_ABS.into(),
                    value,
                    size,
                    ..Symbol::default()
                });
            };
            let section = *numbers.get(&section)?;
            let kind = if [text, data].contains(&section) { STT_OBJECT } else { STT_NOTYPE };
            Some(Symbol {
                size,
                binding: if section == text { STB_GLOBAL } else { binding },
                ..at(name, kind, section, value)
            })
        })
        .partition(|symbol| symbol.section == text);
    for (index, kernel) in binary.kernels.iter().enumerate() {
        let (name, offset) =
            (program.names.text(kernel.name), kernel.start.unwrap_or_default().offset.into());
        if kernel.is_function || !binary.has_descriptors {
            symbols.push(at(
                name.into(),
                if kernel.is_function { STT_FUNC } else { gcnls_asm::STT_AMDGPU_HSA_KERNEL },
                text,
                offset,
            ));
        } else {
            let pair = [
                at(name.into(), STT_FUNC, text, offset),
                at(format!("{name}.kd"), STT_OBJECT, data, (index * Descriptor::SIZE) as u64),
            ];
            symbols.extend(pair.map(|symbol| Symbol { visibility: STV_PROTECTED, ..symbol }));
        }
    }
    symbols.extend(others);
    symbols
}

fn fill_tables(program: &Program, file: &mut File) {
    let exported = exported_symbols(program, file);
    let (section, value) = (file.index(".dynamic"), file.section(".dynamic").offset);
    let marker =
        Symbol { name: "_DYNAMIC".into(), visibility: STV_HIDDEN, section, value, ..Symbol::default() };
    for (table, strings, symbols, locals) in [
        (".dynsym", ".dynstr", &exported, 1),
        (".symtab", ".strtab", &[&[marker], &exported[..]].concat(), 2),
    ] {
        let (entries, names) = symbol_table(symbols, true, true);
        (file.section(table).bytes, file.section(table).first_global) = (entries.into(), locals);
        file.section(strings).bytes = names.into();
    }
    file.section(".hash").bytes = hash_table(&exported).into();
    let [symbols, strings, hash] = [".dynsym", ".dynstr", ".hash"].map(|name| file.section(name).address);
    let entries = [
        (DT_SYMTAB, symbols),
        (DT_SYMENT, 24),
        (DT_STRTAB, strings),
        (DT_STRSZ, file.section(".dynstr").size()),
        (DT_HASH, hash),
        (DT_NULL, 0),
    ];
    file.section(".dynamic").bytes =
        entries.iter().flat_map(|&(tag, value)| [tag as u64, value]).flat_map(u64::to_le_bytes).collect();
    if !program.binary.got.is_empty() {
        let numbers: foldhash::HashMap<_, _> =
            exported.iter().map(|symbol| symbol.name.as_str()).zip(1..).collect();
        let mut relocations = Output::new(true);
        for (&(name, _), slot) in program.binary.got.iter().zip((file.section(".got").address..).step_by(8)) {
            relocations.relocation(
                slot,
                numbers.get(program.names.text(name)).copied().unwrap_or(0),
                RelocationKind::Abs64 as u64,
                0,
            );
        }
        file.section(".rela.dyn").bytes = relocations.bytes.into();
    }
}

/// The number of buckets is the one that gives the least sum of itself and the squares of the chains' lengths.
fn hash_table(symbols: &[Symbol]) -> Vec<u8> {
    const MOST_TRIALS: usize = 4000;
    let hashes: Vec<_> = symbols.iter().map(|symbol| hash(symbol.name.as_bytes()) as usize).collect();
    let (count, trials) = (hashes.len() + 1, ((hashes.len() + 1) / 4).max(1)..=2 * (hashes.len() + 1));
    let cost = |&buckets: &usize| {
        let mut lengths = vec![0usize; buckets];
        hashes.iter().for_each(|hash| lengths[hash % buckets] += 1);
        buckets + lengths.iter().map(|length| length * length).sum::<usize>()
    };
    let step = (trials.clone().count() / MOST_TRIALS).max(1);
    let buckets = trials.step_by(step).min_by_key(cost).unwrap_or(1);
    let (mut heads, mut chains) = (vec![0; buckets], vec![0; count]);
    for (index, hash) in hashes.iter().enumerate().rev() {
        chains[index + 1] = std::mem::replace(&mut heads[hash % buckets], index + 1);
    }
    [buckets, count]
        .iter()
        .chain(&heads)
        .chain(&chains)
        .flat_map(|&word| (word as u32).to_le_bytes())
        .collect()
}

/// Fills in the differences between labels of two sections, and the way from each descriptor to its code.
fn fill_distances(program: &Program, file: &mut File) {
    let numbers = section_numbers(program, file);
    for Distance { place, size, terms, addend, shift } in &program.binary.distances {
        let address =
            |section| numbers.get(section).map_or(0, |number| file.sections[number - 1].offset as i64);
        let value = terms
            .iter()
            .fold(*addend, |sum, (section, factor)| sum.wrapping_add(address(section).wrapping_mul(*factor)))
            >> shift;
        if let Some(number) = numbers.get(&place.section) {
            let bytes =
                &mut file.sections[number - 1].bytes.to_mut()[place.offset as usize..][..usize::from(*size)];
            bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
        }
    }
    let text = file.section(".text").offset;
    for (index, kernel) in program
        .binary
        .kernels
        .iter()
        .enumerate()
        .filter(|(_, kernel)| program.binary.has_descriptors && !kernel.is_function)
    {
        let (data, start) = (file.section(".rodata"), index * Descriptor::SIZE);
        let distance =
            text + u64::from(kernel.start.unwrap_or_default().offset) - (data.offset + start as u64);
        data.bytes.to_mut()[start + ENTRY_OFFSET..][..8].copy_from_slice(&distance.to_le_bytes());
    }
}

fn add_segments(file: &mut File, has_notes: bool) {
    let extent = |start: u64, end: u64, alignment| [start, start, start, end - start, end - start, alignment];
    let before_text = file.sections[file.index(".text") - 2].end_in_file();
    let writable_end = file.section(if file.index(".got") == 0 { ".dynamic" } else { ".got" }).end_in_file();
    let [text, dynamic, notes] = [".text", ".dynamic", ".note"]
        .map(|name| (file.section(name).offset, file.section(name).end_in_file()));
    let count = 7 + u64::from(has_notes);
    file.segments = vec![
        Segment(PT_PHDR, PF_R, extent(64, 64 + 56 * count, 8)),
        Segment(PT_LOAD, PF_R, extent(0, before_text, PAGE)),
        Segment(PT_LOAD, PF_R | PF_X, extent(text.0, text.1, PAGE)),
        Segment(PT_LOAD, PF_R | PF_W, extent(dynamic.0, writable_end, PAGE)),
        Segment(PT_DYNAMIC, PF_R | PF_W, extent(dynamic.0, dynamic.1, 8)),
        Segment(PT_GNU_RELRO, PF_R, extent(dynamic.0, writable_end, 1)),
        Segment(PT_GNU_STACK, PF_R | PF_W, [0; 6]),
        Segment(PT_NOTE, PF_R, extent(notes.0, notes.1, 4)),
    ];
    file.segments.truncate(count as usize);
}
