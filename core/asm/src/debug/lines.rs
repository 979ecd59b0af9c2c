//! `.file` and `.loc`.

use super::{DebugFile, LineRow};
use crate::code::Code;
use crate::expression::integer;
use crate::lexer::Kind;
use crate::walk::{Parsed, Walk};

/// File numbers index a table, in which gaps take room too.
const MAX_FILE: i64 = 1 << 20;

impl Walk<'_> {
    /// `.file "name"`, which DWARF has no use for, or `.file number ["folder"] "name" [md5 sum] [source "text"]`.
    pub(crate) fn file_directive(&mut self) -> Parsed<()> {
        let first = self.peek();
        if first.kind == Kind::String {
            return self.string().map(drop);
        }
        let number = self.absolute_in(0..=MAX_FILE, "the file's number")? as u32;
        let mut file = DebugFile { name: self.string()?, ..DebugFile::default() };
        if self.peek().kind == Kind::String {
            file.directory = std::mem::replace(&mut file.name, self.string()?);
        }
        if self.eat_word("md5") {
            file.md5 =
                Some(integer(self.text(self.peek())).map_err(|_| self.unexpected("a checksum of 128 bits"))?);
            self.next();
        }
        if self.eat_word("source") {
            file.source = Some(self.string()?);
        }
        if [&file.directory, &file.name].into_iter().chain(&file.source).any(|text| text.contains(&0)) {
            return Err(self.fail(
                Code::Syntax,
                self.span_from(first),
                "DWARF's strings cannot hold a zero byte",
            ));
        }
        if *self.debug.info.files.entry(number).or_insert_with(|| file.clone()) != file {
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
        let first = self.peek();
        let file = self.row_number("the file's number")?;
        if !self.debug.info.files.contains_key(&file) {
            return Err(self.fail(
                Code::UndefinedSymbol,
                self.span(first),
                format!("no `.file {file}` comes before this"),
            ));
        }
        let mut optional =
            |what| if self.peek().kind == Kind::Integer { self.row_number(what) } else { Ok(0) };
        let (line, column) = (optional("the line")?, optional("the column")?);
        let is_statement = self.debug.info.rows.last().is_none_or(|last| last.is_statement);
        let mut row = LineRow { place: self.place(), file, line, column, is_statement, ..LineRow::default() };
        while !self.at_end() {
            if self.eat_word("basic_block") {
                row.basic_block = true;
            } else if self.eat_word("prologue_end") {
                row.prologue_end = true;
            } else if self.eat_word("epilogue_begin") {
                row.epilogue_begin = true;
            } else if self.eat_word("is_stmt") {
                row.is_statement = self.absolute_in(0..=1, "`is_stmt`")? == 1;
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
        self.debug.info.rows.push(row);
        Ok(())
    }

    fn row_number(&mut self, what: &str) -> Parsed<u32> {
        Ok(self.absolute_in(0..=u32::MAX.into(), what)? as u32)
    }
}
