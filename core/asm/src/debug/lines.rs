//! `.file`, `.loc`, and the line table.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{ADDRESS_SIZE, Blob, VERSION};
use crate::code::Code;
use crate::expression::integer;
use crate::lexer::Kind;
use crate::section::{Place, RelocationKind};
use crate::walk::{Parsed, Walk};

/// File numbers index a table, in which gaps take room too.
const MAX_FILE: i64 = 1 << 20;

// The opcodes of a line program.
const COPY: u8 = 1;
const ADVANCE_PC: u8 = 2;
const ADVANCE_LINE: u8 = 3;
const SET_FILE: u8 = 4;
const SET_COLUMN: u8 = 5;
const NEGATE_STATEMENT: u8 = 6;
const SET_ISA: u8 = 12;
const END_SEQUENCE: [u8; 3] = [0, 1, 1];
const SET_ADDRESS: [u8; 3] = [0, 1 + ADDRESS_SIZE, 2];
const SET_DISCRIMINATOR: u8 = 4;
/// The words of `.loc` that are one opcode each.
const MARKS: [(&str, u8); 3] = [("basic_block", 7), ("prologue_end", 10), ("epilogue_begin", 11)];
/// How many operands each standard opcode has. The opcodes above them advance line and address at once.
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const FIRST_SPECIAL: u8 = OPERAND_COUNTS.len() as u8 + 1;
const LINE_BASE: i8 = -5;
const LINE_RANGE: u8 = 14;

// The columns of the tables of folders and files: a `DW_LNCT_*` and a `DW_FORM_*`.
const PATH_COLUMN: &[u8] = &[1, 0x08];
const FOLDER_COLUMN: &[u8] = &[2, 0x0f];
const MD5_COLUMN: &[u8] = &[5, 0x1e];
const SOURCE_COLUMN: &[u8] = &[0x81, 0x40, 0x08];

#[derive(Default)]
pub(super) struct Table {
    pub files: BTreeMap<u32, File>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct File {
    pub folder: Vec<u8>,
    pub name: Vec<u8>,
    pub md5: Option<u128>,
    pub source: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Row {
    pub place: Place,
    pub file: u32,
    pub line: u32,
    pub column: u32,
    pub is_continuation: bool,
    pub marks: [bool; MARKS.len()],
    pub isa: u32,
    pub discriminator: u32,
}

impl Walk<'_> {
    /// `.file "name"`, which DWARF has no use for, or `.file number ["folder"] "name" [md5 sum] [source "text"]`.
    pub(crate) fn file_directive(&mut self) -> Parsed<()> {
        let first = self.peek();
        if first.kind == Kind::String {
            return self.string().map(drop);
        }
        let number = self.absolute_in(0..=MAX_FILE, "the file's number")? as u32;
        let mut file = File { name: self.string()?, ..File::default() };
        if self.peek().kind == Kind::String {
            file.folder = std::mem::replace(&mut file.name, self.string()?);
        }
        if self.eat_word("md5") {
            file.md5 =
                Some(integer(self.text(self.peek())).map_err(|_| self.unexpected("a checksum of 128 bits"))?);
            self.next();
        }
        if self.eat_word("source") {
            file.source = Some(self.string()?);
        }
        if [&file.folder, &file.name].into_iter().chain(&file.source).any(|text| text.contains(&0)) {
            return Err(self.fail(
                Code::Syntax,
                self.span_from(first),
                "DWARF's strings cannot hold a zero byte",
            ));
        }
        if *self.debug.lines.files.entry(number).or_insert_with(|| file.clone()) != file {
            return Err(self.fail(
                Code::Redefinition,
                self.span(first),
                format!("file {number} is another file already"),
            ));
        }
        Ok(())
    }

    /// `.loc file [line [column]]`, and words that qualify the row.
    pub(crate) fn location_directive(&mut self) -> Parsed<()> {
        let (first, file) = (self.peek(), self.row_number("the file's number")?);
        if !self.debug.lines.files.contains_key(&file) {
            return Err(self.fail(
                Code::UndefinedSymbol,
                self.span(first),
                format!("no `.file {file}` comes before this"),
            ));
        }
        let mut optional =
            |what| if self.peek().kind == Kind::Integer { self.row_number(what) } else { Ok(0) };
        let (line, column) = (optional("the line")?, optional("the column")?);
        let is_continuation = self.debug.lines.rows.last().is_some_and(|last| last.is_continuation);
        let mut row = Row { place: self.place(), file, line, column, is_continuation, ..Row::default() };
        while !self.at_end() {
            if let Some(mark) = MARKS.iter().position(|(word, _)| self.eat_word(word)) {
                row.marks[mark] = true;
            } else if self.eat_word("is_stmt") {
                row.is_continuation = self.absolute_in(0..=1, "`is_stmt`")? == 0;
            } else if self.eat_word("isa") {
                row.isa = self.row_number("`isa`")?;
            } else if self.eat_word("discriminator") {
                row.discriminator = self.row_number("`discriminator`")?;
            } else {
                return Err(self.unexpected(
                    "`is_stmt`, `prologue_end`, `epilogue_begin`, `basic_block`, `isa` or `discriminator`",
                ));
            }
        }
        self.debug.lines.rows.push(row);
        Ok(())
    }

    fn row_number(&mut self, what: &str) -> Parsed<u32> {
        Ok(self.absolute_in(0..=u32::MAX.into(), what)? as u32)
    }

    /// Returns where the table starts, if there is one.
    pub(super) fn write_line_table(&mut self) -> Parsed<Option<Place>> {
        let Table { files, mut rows } = std::mem::take(&mut self.debug.lines);
        if files.is_empty() {
            return Ok(None);
        }
        rows.sort_by_key(|row| row.place.section);
        let sizes: Vec<u32> =
            self.program.sections.iter().map(|section| section.bytes.len() as u32).collect();
        let write = |table: &mut Blob| {
            table
                .bytes(VERSION.to_le_bytes())
                .bytes([ADDRESS_SIZE, 0])
                .measured(|header| write_header(header, &files));
            for rows in rows.chunk_by(|left, right| left.place.section == right.place.section) {
                write_sequence(table, rows, sizes[rows[0].place.section.index()]);
            }
        };
        self.append(".debug_line", 1, |blob, _| _ = blob.measured(write)).map(Some)
    }
}

fn write_header(header: &mut Blob, files: &BTreeMap<u32, File>) {
    let (Some((_, first)), Some((&last, _))) = (files.first_key_value(), files.last_key_value()) else {
        return;
    };
    // Addresses count bytes, each instruction is one operation, and rows start as statements.
    header.bytes([1, 1, 1, LINE_BASE as u8, LINE_RANGE, FIRST_SPECIAL]).bytes(OPERAND_COUNTS);

    // Folder 0 is the one that the compiler ran in, and holds every file that names none.
    let mut folders = vec![&first.folder[..]];
    let mut indexes: HashMap<&[u8], u64> = [(folders[0], 0), (&[][..], 0)].into_iter().collect();
    for file in files.values() {
        indexes.entry(&file.folder).or_insert_with(|| {
            folders.push(&file.folder);
            folders.len() as u64 - 1
        });
    }
    header.bytes([1]).bytes(PATH_COLUMN).unsigned(folders.len() as u64);
    folders.iter().for_each(|folder| _ = header.string(folder));

    let has_md5 = files.values().all(|file| file.md5.is_some());
    let has_source = files.values().any(|file| file.source.is_some());
    let columns = [
        Some(PATH_COLUMN),
        Some(FOLDER_COLUMN),
        has_md5.then_some(MD5_COLUMN),
        has_source.then_some(SOURCE_COLUMN),
    ];
    let columns: Vec<&[u8]> = columns.into_iter().flatten().collect();
    header.bytes([columns.len() as u8]).bytes(columns.concat()).unsigned(u64::from(last) + 1);
    let unused = File::default();
    for number in 0..=last {
        let file = files.get(&number).unwrap_or(if number == 0 { first } else { &unused });
        header.string(&file.name).unsigned(indexes[&file.folder[..]]);
        if has_md5 {
            header.bytes(file.md5.unwrap_or(0).to_be_bytes());
        }
        if has_source {
            header.string(file.source.as_deref().unwrap_or_default());
        }
    }
}

/// The rows of one section, which has `size` bytes.
fn write_sequence(table: &mut Blob, rows: &[Row], size: u32) {
    let mut last = Row { place: rows[0].place, file: 1, line: 1, ..Row::default() };
    table.bytes(SET_ADDRESS).reference(RelocationKind::Abs64, last.place);
    for &row in rows {
        for (opcode, old, new) in [
            (SET_FILE, last.file, row.file),
            (SET_COLUMN, last.column, row.column),
            (SET_ISA, last.isa, row.isa),
        ] {
            if old != new {
                table.bytes([opcode]).unsigned(new.into());
            }
        }
        if row.discriminator != 0 {
            let operation = std::mem::take(
                &mut Blob::default().bytes([SET_DISCRIMINATOR]).unsigned(row.discriminator.into()).bytes,
            );
            table.bytes([0, operation.len() as u8]).bytes(operation);
        }
        let marks = MARKS.iter().zip(row.marks).filter_map(|(&(_, opcode), is_set)| is_set.then_some(opcode));
        table
            .bytes
            .extend(marks.chain((row.is_continuation != last.is_continuation).then_some(NEGATE_STATEMENT)));
        advance(table, i64::from(row.line) - i64::from(last.line), row.place.offset - last.place.offset);
        last = row;
    }
    table.bytes([ADVANCE_PC]).unsigned((size - last.place.offset).into()).bytes(END_SEQUENCE);
}

/// Moves on by so many lines and bytes, and adds a row.
fn advance(table: &mut Blob, lines: i64, bytes: u32) {
    let line_part = lines - i64::from(LINE_BASE);
    match u8::try_from(line_part + i64::from(LINE_RANGE) * i64::from(bytes) + i64::from(FIRST_SPECIAL)) {
        Ok(special) if (0..LINE_RANGE.into()).contains(&line_part) => table.bytes([special]),
        _ => {
            table.bytes([ADVANCE_LINE]).signed(lines).bytes([ADVANCE_PC]).unsigned(bytes.into()).bytes([COPY])
        }
    };
}
