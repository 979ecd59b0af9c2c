//! The compilation unit that describes the assembly source itself.

use std::path::Path;

use super::lines::{File, Row};
use super::{ADDRESS_SIZE, Blob, VERSION};
use crate::program::{Instruction, Program};
use crate::section::RelocationKind::{Abs32, Abs64};
use crate::section::{Place, SectionId};
use crate::walk::{Parsed, Walk};

const COMPILE_UNIT: u8 = 1;
const START_AND_LENGTH: u8 = 7;
const ASSEMBLER: u16 = 0x8001;
/// The size of a table of range lists before its first list.
const RANGES_HEADER: u32 = 12;

#[rustfmt::skip]
const ABBREVIATIONS: [u8; 18] = [
    1, 0x11, 0, // Number 1 is a `DW_TAG_compile_unit` with no children, and has
    0x10, 0x17, // the offset of its line table,
    0x55, 0x17, // the offset of its ranges,
    0x03, 0x08, // its name,
    0x1b, 0x08, // its folder,
    0x25, 0x08, // its producer
    0x13, 0x05, // and its language.
    0, 0, 0,
];

impl Walk<'_> {
    pub(super) fn describe_assembly(&mut self) -> Parsed<()> {
        let program = &self.program;
        self.debug.lines.files = (0..).zip(program.sources.iter().map(|source| file(&source.path))).collect();
        self.debug.lines.rows =
            program.instructions.iter().map(|instruction| row(program, instruction)).collect();
        let sections = (0..)
            .map(SectionId)
            .zip(&program.sections)
            .filter(|(_, section)| section.is_code() && !section.bytes.is_empty());
        let code: Vec<_> =
            sections.map(|(section, own)| (Place { section, offset: 0 }, own.bytes.len() as u64)).collect();
        let root = file(&program.sources[0].path);

        let Some(lines) = self.write_line_table()? else { return Ok(()) };
        let abbreviations = self.append(".debug_abbrev", 1, |blob, _| _ = blob.bytes(ABBREVIATIONS))?;
        let write_ranges = |table: &mut Blob| {
            table.bytes(VERSION.to_le_bytes()).bytes([ADDRESS_SIZE, 0]).bytes(0u32.to_le_bytes());
            code.iter().for_each(|&(start, size)| {
                _ = table.bytes([START_AND_LENGTH]).reference(Abs64, start).unsigned(size)
            });
            table.bytes([0]);
        };
        let ranges = self.append(".debug_rnglists", 1, |blob, _| _ = blob.measured(write_ranges))?;
        let write_unit = |unit: &mut Blob| {
            unit.bytes(VERSION.to_le_bytes())
                .bytes([COMPILE_UNIT, ADDRESS_SIZE])
                .reference(Abs32, abbreviations);
            unit.bytes([1])
                .reference(Abs32, lines)
                .reference(Abs32, Place { offset: ranges.offset + RANGES_HEADER, ..ranges });
            unit.string(&root.name)
                .string(&root.folder)
                .string(concat!("gcnls ", env!("CARGO_PKG_VERSION")).as_bytes());
            unit.bytes(ASSEMBLER.to_le_bytes());
        };
        self.append(".debug_info", 1, |blob, _| _ = blob.measured(write_unit)).map(drop)
    }
}

fn file(path: &Path) -> File {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let bytes = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().as_encoded_bytes().to_vec();
    File {
        folder: bytes(path.parent().map(Path::as_os_str)),
        name: bytes(path.file_name()),
        ..File::default()
    }
}

/// Code from a macro belongs to the outermost call, as in LLVM.
fn row(program: &Program, instruction: &Instruction) -> Row {
    let step = program.outside_macros(instruction.step);
    Row { place: instruction.place, file: step.file.0, line: step.line + 1, ..Row::default() }
}
