//! A CAL image: the 32-bit ELF file with one kernel's notes, code and data.

use foldhash::HashMap;
use gcnls_asm::Program;
use gcnls_asm::clrx::{Owner, Part};
use object::elf::*;

use crate::clrx::container::{ByteWriter, File, Section, Segment, symbol_table};
use crate::clrx::{AddedSymbol, bytes, place_among};

/// The segment with the table of encodings: for each GPU, the part of the image that is meant for it.
pub(in crate::clrx) const PT_ENCODINGS: u32 = PT_LOPROC + 2;
pub(in crate::clrx) const NOTE_OWNER: &[u8; 8] = b"ATI CAL\0";
/// The zeros in `.data` of a kernel that gives none.
const USUAL_DATA_SIZE: usize = 4736;

const ELFOSABI_CAL: u8 = 0x64;
const EM_CAL: u16 = 0x7d;
const ENCODING_SIZE: usize = 20;
/// Where the encoding is said to start: at the notes of an image that has only the usual sections.
const ENCODING_START: u64 = 0x1c0;

pub(super) fn write(
    program: &Program,
    index: usize,
    machine: u32,
    notes: &[(u32, Vec<u8>)],
    added: &[AddedSymbol],
) -> Vec<u8> {
    let sections = sections(program, index, notes, added);
    let trailing = sections.len() - 1;
    let mut file = File {
        abi: [ELFOSABI_CAL, 1],
        kind: ET_EXEC,
        machine: EM_CAL,
        flags: 1,
        sections,
        trailing,
        ..File::default()
    };
    file.lay_out(3);
    let [names, text, _, _, strings, extras @ ..] = &mut file.sections[..] else {
        unreachable!("`sections` gives five")
    };
    let end = extras.last().unwrap_or(strings).end_in_file();
    let mut encoding = ByteWriter::new(false);
    encoding.words(&[machine.into(), 4, ENCODING_START, end - ENCODING_START, 0]);
    names.prefix = encoding.bytes;
    let prefix = |kind, section: &Section| {
        let file_size = section.prefix.len() as u64;
        Segment { kind, offset: section.offset - file_size, file_size, ..Segment::default() }
    };
    let size = strings.end_in_file() - text.offset;
    let loaded = Segment {
        kind: PT_LOAD,
        offset: text.offset,
        file_size: size,
        memory_size: size,
        ..Segment::default()
    };
    file.segments = vec![prefix(PT_ENCODINGS, names), prefix(PT_NOTE, text), loaded];
    // The padding after a table of strings counts as part of it.
    names.bytes.to_mut().resize((file.table_offset - names.offset) as usize, 0);
    if let Some(next) = extras.first() {
        strings.bytes.to_mut().resize((next.offset - strings.offset) as usize, 0);
    }
    file.write()
}

fn sections<'a>(
    program: &'a Program,
    index: usize,
    notes: &[(u32, Vec<u8>)],
    added: &[AddedSymbol],
) -> Vec<Section<'a>> {
    let binary = &program.binary;
    // Unlike ELF's notes, these have no padding.
    let mut listed = ByteWriter::new(false);
    for (note_type, contents) in notes {
        listed.words(&[NOTE_OWNER.len() as u64, contents.len() as u64, (*note_type).into()]);
        listed.raw(NOTE_OWNER).raw(contents);
    }
    let [code, data] = [Part::Code, Part::WritableData].map(|part| binary.section(part, Some(index)));
    let extras = || binary.extras(Owner::Kernel(index));
    let parts = [code.zip(Some(2)), data.zip(Some(3))];
    let numbers: HashMap<_, _> = parts.into_iter().flatten().chain(extras().zip(6..)).collect();
    let symbols = place_among(added, |section| Some((*numbers.get(&section?)?, 0)));
    let (table, strings) = symbol_table(&symbols, false, true);
    let stated_data = data.map(|section| &program.sections[section].bytes[..]);
    let plain = |name, bytes: &'a [u8]| Section::new(name, SHT_PROGBITS, 0, 0, bytes);
    let mut sections = vec![
        Section { prefix: vec![0; ENCODING_SIZE], ..Section::new(".shstrtab", SHT_STRTAB, 0, 0, Vec::new()) },
        Section { prefix: listed.bytes, ..plain(".text", bytes(program, Part::Code, Some(index))) },
        Section {
            entry_size: stated_data.map_or(0, |bytes| bytes.len() as u64),
            ..plain(".data", stated_data.unwrap_or(&[0; USUAL_DATA_SIZE]))
        },
        Section { first_global: 1, ..Section::symbols(false, 0, table) },
        Section::new(".strtab", SHT_STRTAB, 0, 0, if symbols.is_empty() { vec![0; 2] } else { strings }),
    ];
    sections.extend(extras().map(|id| Section::extra(program, id)));
    sections
}
