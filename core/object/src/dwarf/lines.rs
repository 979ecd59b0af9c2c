//! The line table, and the compilation unit that `-g` gives to assembly.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;

use gcnls_asm::{DebugFile, Instruction, LineRow, Place, Program, SectionId};
use gimli::write::{
    self, AttributeValue, Dwarf, FileId, FileInfo, LineProgram, LineString, LineStringTable, Range,
    RangeList, Sections, Unit,
};
use gimli::{LineEncoding, constants};

use super::{Contents, ENCODING, address};

/// Each string in `.debug_line_str` starts with a tag of this length, and references point past the tag.
///
/// gimli merges files of one name, which would renumber those after them. But a compiler's `.debug_info` names files
/// by number, and it may list one file as both 0 and 1. So the tag of a file's name is its number.
pub(super) const TAG_LENGTH: usize = 8;

pub(super) fn write(program: &Program, sections: &mut Sections<Contents>) -> write::Result<()> {
    let mut dwarf = Dwarf::new();
    let debug = &program.debug;
    if debug.describes_assembly {
        let unit = assembly_unit(program, &mut dwarf.line_strings);
        dwarf.units.add(unit);
    } else if !debug.files.is_empty() {
        dwarf.line_programs.push(line_program(program, &debug.files, &debug.rows, &mut dwarf.line_strings));
    }
    dwarf.write(sections)
}

fn assembly_unit(program: &Program, strings: &mut LineStringTable) -> Unit {
    let files: BTreeMap<_, _> =
        (0..).zip(program.sources.iter().map(|source| source_file(&source.path))).collect();
    let rows: Vec<_> =
        program.instructions.iter().map(|instruction| source_row(program, instruction)).collect();
    let mut unit = Unit::new(ENCODING, line_program(program, &files, &rows, strings));

    let code =
        (0..).zip(&program.sections).filter(|(_, section)| section.is_code() && !section.bytes.is_empty());
    let ranges = code.map(|(index, section)| Range::StartLength {
        begin: address(Place { section: SectionId(index), offset: 0 }),
        length: section.bytes.len() as u64,
    });
    let ranges = unit.ranges.add(RangeList(ranges.collect()));
    let producer = concat!("gcnls ", env!("CARGO_PKG_VERSION"));
    let root = unit.get_mut(unit.root());
    root.set(constants::DW_AT_ranges, AttributeValue::RangeListRef(ranges));
    root.set(constants::DW_AT_name, AttributeValue::String(files[&0].name.clone()));
    root.set(constants::DW_AT_comp_dir, AttributeValue::String(files[&0].directory.clone()));
    root.set(constants::DW_AT_producer, AttributeValue::String(producer.into()));
    root.set(constants::DW_AT_language, AttributeValue::Language(constants::DW_LANG_Mips_Assembler));
    unit
}

fn source_file(path: &Path) -> DebugFile {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let bytes = |part: Option<&OsStr>| part.unwrap_or_default().as_encoded_bytes().to_vec();
    DebugFile {
        directory: bytes(path.parent().map(Path::as_os_str)),
        name: bytes(path.file_name()),
        ..DebugFile::default()
    }
}

/// Code from a macro belongs to the outermost call, as in LLVM.
fn source_row(program: &Program, instruction: &Instruction) -> LineRow {
    let step = program.outside_macros(instruction.step);
    LineRow {
        place: instruction.place,
        file: step.file.0,
        line: step.line + 1,
        is_statement: true,
        ..LineRow::default()
    }
}

/// One sequence for each section that has rows.
fn line_program(
    program: &Program,
    files: &BTreeMap<u32, DebugFile>,
    rows: &[LineRow],
    strings: &mut LineStringTable,
) -> LineProgram {
    let mut table = file_table(files, strings);
    let file_ids: Vec<FileId> = table.files().map(|(id, ..)| id).collect();
    let mut rows: Vec<&LineRow> = rows.iter().collect();
    rows.sort_by_key(|row| row.place.section);
    for sequence in rows.chunk_by(|left, right| left.place.section == right.place.section) {
        let start = sequence[0].place;
        table.begin_sequence(Some(address(start)));
        for row in sequence {
            *table.row() = write::LineRow {
                address_offset: (row.place.offset - start.offset).into(),
                op_index: 0,
                file: file_ids[row.file as usize],
                line: row.line.into(),
                column: row.column.into(),
                discriminator: row.discriminator.into(),
                is_statement: row.is_statement,
                basic_block: row.basic_block,
                prologue_end: row.prologue_end,
                epilogue_begin: row.epilogue_begin,
                isa: row.isa.into(),
            };
            table.generate_row();
        }
        table.end_sequence(program.sections[start.section].bytes.len() as u64 - u64::from(start.offset));
    }
    table
}

/// A line program without rows, in which each file keeps its number. There is at least one.
fn file_table(files: &BTreeMap<u32, DebugFile>, strings: &mut LineStringTable) -> LineProgram {
    let mut string = |tag: u32, text: &[u8]| {
        LineString::LineStringRef(strings.add([format!("{tag:0TAG_LENGTH$}").as_bytes(), text].concat()))
    };
    // File 0 must exist, so the first stands in for it. Directory 0 holds every file that names none.
    let first = files.values().next().expect("a table has a file");
    let directory = string(0, &first.directory);
    let name = string(0, &first.name);
    let mut table = LineProgram::new(ENCODING, LineEncoding::default(), directory, None, name, None);
    table.file_has_md5 = files.values().all(|file| file.md5.is_some());
    table.file_has_source = files.values().any(|file| file.source.is_some());

    let gap = DebugFile::default();
    for number in 0..=files.keys().next_back().copied().unwrap_or(0) {
        let file = files.get(&number).unwrap_or(if number == 0 { first } else { &gap });
        let directory = match file.directory.is_empty() {
            true => table.default_directory(),
            false => table.add_directory(string(0, &file.directory)),
        };
        let info = FileInfo {
            md5: file.md5.unwrap_or(0).to_be_bytes(),
            source: table.file_has_source.then(|| string(0, file.source.as_deref().unwrap_or_default())),
            ..FileInfo::default()
        };
        table.add_file(string(number, &file.name), directory, Some(info));
    }
    table
}
