//! `.file` and `.loc`.

use super::Debug;
use crate::parts::*;
use crate::program::{DebugFile, LineRow};
use crate::syntax::integer;

/// File numbers index a table, in which gaps take room too.
const MAX_FILE: i64 = 1 << 20;

impl Debug {
    /// `.file "name"`, which DWARF has no use for, or `.file number ["folder"] "name" [md5 sum] [source "text"]`.
    pub fn file_directive(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        let first = parser.peek();
        if first.kind == Kind::String {
            return parser.string().map(drop);
        }
        let number = eval.absolute_in(parser, 0..=MAX_FILE, "the file's number")? as u32;
        let mut file = DebugFile { name: parser.string()?, ..DebugFile::default() };
        if parser.peek().kind == Kind::String {
            file.directory = std::mem::replace(&mut file.name, parser.string()?);
        }
        if parser.eat_word("md5") {
            file.md5 =
                Some(integer(parser.peek_text()).map_err(|_| parser.unexpected("a checksum of 128 bits"))?);
            parser.next();
        }
        if parser.eat_word("source") {
            file.source = Some(parser.string()?);
        }
        if [&file.directory, &file.name].into_iter().chain(&file.source).any(|text| text.contains(&0)) {
            let message = "DWARF's strings cannot hold a zero byte";
            return Err(parser.fail(Code::Syntax, parser.span_from(first), message));
        }
        if *self.info.files.entry(number).or_insert_with(|| file.clone()) != file {
            let message = format!("file {number} is another file already");
            return Err(parser.fail(Code::Redefinition, parser.span(first), message));
        }
        Ok(())
    }

    /// `.loc file [line [column]]`, and words that qualify the row.
    pub fn location_directive(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        let first = parser.peek();
        let file = eval.unsigned(parser, "the file's number")?;
        if !self.info.files.contains_key(&file) {
            let message = format!("no `.file {file}` comes before this");
            return Err(parser.fail(Code::UndefinedSymbol, parser.span(first), message));
        }
        let mut optional =
            |what| if parser.peek().kind == Kind::Integer { eval.unsigned(parser, what) } else { Ok(0) };
        let line = optional("the line")?;
        let column = optional("the column")?;
        let is_statement = self.info.rows.last().is_none_or(|last| last.is_statement);
        let (step, place) = (parser.step, parser.location);
        let mut row = LineRow { step, place, file, line, column, is_statement, ..LineRow::default() };
        while !parser.at_end() {
            if parser.eat_word("basic_block") {
                row.basic_block = true;
            } else if parser.eat_word("prologue_end") {
                row.prologue_end = true;
            } else if parser.eat_word("epilogue_begin") {
                row.epilogue_begin = true;
            } else if parser.eat_word("is_stmt") {
                row.is_statement = eval.absolute_in(parser, 0..=1, "`is_stmt`")? == 1;
            } else if parser.eat_word("isa") {
                row.isa = eval.unsigned(parser, "`isa`")?;
            } else if parser.eat_word("discriminator") {
                row.discriminator = eval.unsigned(parser, "`discriminator`")?;
            } else {
                return Err(parser.unexpected(
                    "`is_stmt`, `prologue_end`, `epilogue_begin`, `basic_block`, `isa` or `discriminator`",
                ));
            }
        }
        self.info.rows.push(row);
        Ok(())
    }
}
