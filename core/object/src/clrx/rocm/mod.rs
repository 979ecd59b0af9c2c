//! `.rocm`: a shared object, in the old layout or in that of `.newbinfmt` or `.llvm10binfmt`.

mod tables;

use std::ops::Range;

use gcnls_asm::clrx::{Distance, HEADER_SIZE, Part};
use gcnls_asm::{Code, Descriptor, Diagnostic, ENTRY_OFFSET, NoteKind, Program, SectionId, excerpt};
use object::elf::*;

use super::container::{ByteWriter, File, Section, Segment};
use super::{bytes, globals, metadata, whole};
use crate::elf::{FILE_HEADER_SIZE, PROGRAM_HEADER_SIZE};
use tables::fill_tables;

/// The comment of a source that has none. Tools tell CLRX's files by it.
pub(crate) const COMMENT: &[u8] = b"CLRX ROCmBinGenerator 0.1.9";
/// The ELF flags that `.llvm10binfmt` gives every GPU: those of gfx1010.
const NAVI_FLAGS: u32 = 0x33;
const PAGE: u64 = 0x1000;
/// The sections that hold the source's parts.
const PARTS: [(Part, &str); 4] =
    [(Part::Code, ".text"), (Part::GlobalData, ".rodata"), (Part::Got, ".got"), (Part::Comment, ".comment")];

pub(super) fn check(program: &Program) -> Vec<Diagnostic> {
    let binary = &program.binary;
    let mut found = Vec::new();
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
        NAVI_FLAGS
    } else {
        2 * u32::from(binary.new_layout)
    });
    let abi = [crate::elf::ELFOSABI_AMDGPU_HSA, binary.has_descriptors.into()];
    let sections = sections(program);
    let trailing = binary.extra_sections.len();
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
    let has_data = binary.section(Part::GlobalData, None).is_some();
    let has_got = !binary.got.is_empty();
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
    let binary = &program.binary;
    let mut notes = ByteWriter::new(true);
    if !binary.has_descriptors {
        let version @ [major, minor, stepping] = binary.revised(binary.gpu.rocm_version());
        notes.known_note(NoteKind::V2Version, &[2, 0, 0, 0, 1, 0, 0, 0]).version_note(version, 27);
        if !binary.target_name.is_empty() {
            notes.known_note(NoteKind::V2IsaName, &binary.target_name);
        } else if !binary.triple.is_empty() {
            notes.known_note(
                NoteKind::V2IsaName,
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
        let kind = if binary.packed_metadata { NoteKind::Metadata } else { NoteKind::V2Metadata };
        notes.known_note(kind, &contents);
    }
    notes.bytes
}

/// The ELF section index of each of the source's sections that the file has.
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

/// Fills in the differences between labels of two sections, and the offset from each descriptor to its code.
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
        let data = file.section(".rodata");
        let start = index * Descriptor::SIZE;
        let distance =
            text + u64::from(kernel.start.unwrap_or_default().offset) - (data.offset + start as u64);
        data.bytes.to_mut()[start + ENTRY_OFFSET..][..8].copy_from_slice(&distance.to_le_bytes());
    }
}

fn add_segments(file: &mut File, has_notes: bool) {
    let segment = |kind, flags, range: Range<u64>, alignment| Segment {
        kind,
        flags,
        offset: range.start,
        address: range.start,
        physical_address: range.start,
        file_size: range.end - range.start,
        memory_size: range.end - range.start,
        alignment,
    };
    let before_text = file.sections[file.index(".text") - 2].end_in_file();
    let writable_end = file.section(if file.index(".got") == 0 { ".dynamic" } else { ".got" }).end_in_file();
    let [text, dynamic, notes] = [".text", ".dynamic", ".note"]
        .map(|name| file.section(name).offset..file.section(name).end_in_file());
    let count = 7 + u64::from(has_notes);
    file.segments = vec![
        segment(PT_PHDR, PF_R, FILE_HEADER_SIZE..FILE_HEADER_SIZE + PROGRAM_HEADER_SIZE * count, 8),
        segment(PT_LOAD, PF_R, 0..before_text, PAGE),
        segment(PT_LOAD, PF_R | PF_X, text, PAGE),
        segment(PT_LOAD, PF_R | PF_W, dynamic.start..writable_end, PAGE),
        segment(PT_DYNAMIC, PF_R | PF_W, dynamic.clone(), 8),
        segment(PT_GNU_RELRO, PF_R, dynamic.start..writable_end, 1),
        segment(PT_GNU_STACK, PF_R | PF_W, 0..0, 0),
        segment(PT_NOTE, PF_R, notes, 4),
    ];
    file.segments.truncate(count as usize);
}
