//! A file as lines, each with its statement. An edit splits only the lines that it touched.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::{
    DumpLine, Extent, Label, Names, Row, StatementId, Statements, continuation_length, extent, find_any,
    in_name, next_line,
};
use crate::id::id;

id! {
    /// A file that the pass has read. The root is the first.
    FileId => Source
}

impl FileId {
    pub const ROOT: Self = Self(0);
}

#[derive(Default)]
pub struct Source {
    pub path: PathBuf,
    pub text: Arc<String>,
    /// One for each line as an editor counts them: after `\n`, `\r\n` or `\r`.
    pub lines: Vec<Line>,
    /// The offset of a `/*` that is never closed.
    pub(crate) open_comment: Option<u32>,
    pub framing: Framing,
}

/// Which of a file's text is code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Framing {
    /// All of it.
    #[default]
    Source,
    /// The lines that start within these bytes. The others are for another processor.
    Part(Range<usize>),
    /// The instructions and labels among what a disassembler has printed.
    Dump,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    /// The offset of the line's first byte.
    pub start: u32,
    /// The offset of the statement's text.
    pub code: u32,
    pub statement: StatementId,
    /// Whether the line starts inside a block comment, or after a `\` that joins it to the line before.
    pub continues: bool,
}

impl Source {
    /// The index of the line that holds the byte at `offset`.
    pub fn line_at(&self, offset: usize) -> usize {
        self.lines.partition_point(|line| line.start as usize <= offset).saturating_sub(1)
    }

    /// The bytes of a line, without its line end.
    pub fn line_range(&self, line: usize) -> Range<usize> {
        let start = self.lines[line].start as usize;
        let end = self.lines.get(line + 1).map_or(self.text.len(), |next| next.start as usize);
        start..start + self.text[start..end].trim_end_matches(['\n', '\r']).len()
    }

    pub(crate) fn update(&mut self, text: Arc<String>, statements: &mut Statements, names: &mut Names) {
        if Arc::ptr_eq(&text, &self.text) && !self.lines.is_empty() {
            return;
        }
        if self.framing != Framing::Source {
            return self.split_framed(text, statements, names);
        }
        let (before, after) = common_ends(self.text.as_bytes(), text.as_bytes());
        let shift = (text.len() as u32).wrapping_sub(self.text.len() as u32);
        // One byte back, as the edit may have joined a `\r` to a `\n`.
        let edited = self.line_at(before.saturating_sub(1));
        let first = self.lines.iter().take(edited + 1).rposition(|line| !line.continues).unwrap_or(0);
        let changed = &text.as_bytes()[before..text.len() - after];
        let count = memchr::memchr_iter(b'\n', changed).count();
        statements.reserve(count, changed.len());
        let lines = Vec::with_capacity(count + 2);
        let mut splitter = Splitter { text: &text, lines, open_comment: None, statements, names };
        let mut next = Some(self.lines.get(first).map_or(0, |line| line.start as usize));
        let mut kept = None;
        while let Some(start) = next.filter(|_| kept.is_none()) {
            next = splitter.split(start);
            let unchanged = next.filter(|&start| start > text.len() - after);
            kept = unchanged.and_then(|start| self.fresh_line_at((start as u32).wrapping_sub(shift)));
        }
        let Splitter { lines, open_comment, .. } = splitter;
        self.open_comment = kept.map_or(open_comment, |_| self.open_comment.map(|at| at.wrapping_add(shift)));
        let kept = kept.unwrap_or(self.lines.len());
        for line in &mut self.lines[kept..] {
            line.start = line.start.wrapping_add(shift);
            line.code = line.code.wrapping_add(shift);
        }
        match self.lines.is_empty() {
            true => self.lines = lines,
            false => _ = self.lines.splice(first..kept, lines),
        }
        self.text = text;
    }

    /// Splits all of a text of which only some is code.
    fn split_framed(&mut self, text: Arc<String>, statements: &mut Statements, names: &mut Names) {
        let lines = Vec::with_capacity(self.lines.len());
        let mut splitter = Splitter { text: &text, lines, open_comment: None, statements, names };
        let mut next = Some(0);
        while let Some(start) = next {
            next = match &self.framing {
                Framing::Dump => splitter.split_dumped(start),
                Framing::Part(bytes) if !bytes.contains(&start) => splitter.pass_over(start),
                _ => splitter.split(start),
            };
        }
        Splitter { lines: self.lines, open_comment: self.open_comment, .. } = splitter;
        self.text = text;
    }

    /// The line that starts at `offset`, outside any comment.
    fn fresh_line_at(&self, offset: u32) -> Option<usize> {
        let index = self.lines.binary_search_by_key(&offset, |line| line.start).ok()?;
        (!self.lines[index].continues).then_some(index)
    }
}

/// Lengths of a shared start and a shared end that do not overlap, each short by less than one chunk.
fn common_ends(old: &[u8], new: &[u8]) -> (usize, usize) {
    const CHUNK: usize = 64;
    let same = |(old, new): &(&[u8], &[u8])| old == new;
    let before = old.chunks_exact(CHUNK).zip(new.chunks_exact(CHUNK)).take_while(same).count() * CHUNK;
    let ends = old[before..].rchunks_exact(CHUNK).zip(new[before..].rchunks_exact(CHUNK));
    (before, ends.take_while(same).count() * CHUNK)
}

struct Splitter<'a> {
    text: &'a str,
    lines: Vec<Line>,
    open_comment: Option<u32>,
    statements: &'a mut Statements,
    names: &'a mut Names,
}

impl Splitter<'_> {
    /// Adds the line at `start`, and those that a block comment joins to it. Returns the start of the next.
    #[inline(always)]
    fn split(&mut self, start: usize) -> Option<usize> {
        let bytes = self.text.as_bytes();
        let Extent { code, end, joined, open_comment } =
            extent(bytes, start, self.statements.dialect.quirks());
        self.open_comment = open_comment.map(|at| at as u32);
        if joined {
            self.add_joined(start..end, code);
        } else {
            let statement = match code.is_empty() {
                true => StatementId::EMPTY,
                false => self.statements.intern(self.text, code.clone(), self.names),
            };
            self.lines.push(Line {
                start: start as u32,
                code: code.start as u32,
                statement,
                continues: false,
            });
        }
        next_line(bytes, end)
    }

    /// Adds lines that share a statement, which goes to the one on which it starts.
    #[inline(never)]
    fn add_joined(&mut self, Range { start, end }: Range<usize>, code: Range<usize>) {
        let bytes = self.text.as_bytes();
        let first = self.lines.len();
        self.lines.push(blank(start, false));
        let mut at = start;
        while let Some(next) = next_line(bytes, at).filter(|&next| next <= end) {
            self.lines.push(blank(next, true));
            at = next;
        }
        let is_one_line = self.lines.len() == first + 1;
        if !code.is_empty() {
            let index = self.lines[first..].partition_point(|line| line.start as usize <= code.start) - 1;
            let line = &mut self.lines[first + index];
            line.code = code.start as u32;
            line.statement = self.statements.intern(self.text, code, self.names);
            if !is_one_line && let Some(text) = with_words_joined(self.statements, line.statement) {
                line.statement = self.statements.intern(&text, 0..text.len(), self.names);
            }
        }
    }

    fn pass_over(&mut self, start: usize) -> Option<usize> {
        self.lines.push(blank(start, false));
        next_line(self.text.as_bytes(), start)
    }

    fn split_dumped(&mut self, start: usize) -> Option<usize> {
        let rest = &self.text[start..];
        let line = &rest[..find_any(rest.as_bytes(), *b"\n\r")];
        let (offset, statement) = match DumpLine::read(line) {
            DumpLine::Row(Row { code, .. }) | DumpLine::Target(code) => {
                (code.start, self.statements.intern(line, code, self.names))
            }
            DumpLine::Label(Label { code, name_length, .. }) => {
                (code.start, self.statements.intern_label(&line[code], name_length, self.names))
            }
            _ => (0, StatementId::EMPTY),
        };
        self.lines.push(Line { code: (start + offset) as u32, statement, ..blank(start, false) });
        next_line(self.text.as_bytes(), start + line.len())
    }
}

fn blank(start: usize, continues: bool) -> Line {
    Line { start: start as u32, code: start as u32, statement: StatementId::EMPTY, continues }
}

/// A statement in which a `\` and a line end cut a word in two, with blanks after the whole word in their place.
/// Every other token keeps its offset.
fn with_words_joined(statements: &Statements, statement: StatementId) -> Option<String> {
    let text = statements.text(statement);
    let mut joined = String::new();
    let mut done = 0;
    for token in statements.tokens(statement) {
        let gap = &text[done..token.range().start];
        let is_word = |byte: Option<&u8>| byte.is_some_and(|&byte| in_name(byte));
        let cuts_word = continuation_length(gap.as_bytes()) == Some(gap.len())
            && is_word(joined.as_bytes().last())
            && is_word(text.as_bytes().get(token.range().start));
        if !cuts_word {
            joined.extend(std::iter::repeat_n(" ", done - joined.len()).chain([gap]));
        }
        joined += &text[token.range()];
        done = token.range().end;
    }
    (joined != text).then_some(joined)
}
