//! Definitions, references, highlights and links.

use gcnls_asm::{ExpansionKind, FileId, Kind};
use gcnls_source::{Location, Position};

use super::Editor;
use super::line::{Line, Word};
use super::resolve::Referent;

/// Highlights are asked for at each move of the cursor, and only those near it can be seen.
pub(super) const HIGHLIGHTED_LINES: u32 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Read,
    /// A definition of a name, or a write to a register.
    Write,
}

pub struct Highlight {
    pub location: Location,
    pub usage: Usage,
}

/// The name in an `.include`, and the start of the file that it led to.
pub struct Link {
    pub location: Location,
    pub target: Location,
}

impl Editor<'_> {
    /// Where the word at `position` is defined. A line that ran several times may have seen several definitions.
    /// Elsewhere on the line of a branch, this is where it goes.
    pub fn definitions(&self, position: Position) -> Vec<Location> {
        let found = self.word_at(position).and_then(|word| self.definitions_of(word));
        // In a dump, a label of the same name may be another section's.
        let destination =
            (found.is_none() || self.program.dump.is_some()).then(|| self.branch_destination(position));
        let mut found = destination.flatten().map(|location| vec![location]).or(found).unwrap_or_default();
        found.sort_by_key(|location| (location.path.clone(), location.start));
        found.dedup();
        found
    }

    fn definitions_of(&self, word: Word) -> Option<Vec<Location>> {
        let (name, spans) = match word.referent()? {
            Referent::Symbol(name) => {
                (name, word.definitions().iter().filter_map(|seen| seen.span).collect())
            }
            Referent::Macro(name) => (name, vec![self.program.macros[word.macro_definition()?].span]),
            parameter @ Referent::Parameter(_, name) => (name, self.declarations(parameter)),
            Referent::NumericLabel(step) => return Some(vec![self.line_of(step).word(0)?.location()]),
            Referent::File(file) => return Some(vec![self.start_of(file)]),
        };
        Some(spans.into_iter().map(|span| self.written_at(name, span)).collect())
    }

    /// Each mention of the name at `position`, in all the files of the program.
    pub fn references(&self, position: Position) -> Vec<Highlight> {
        let referent = self.word_at(position).and_then(Word::referent);
        referent.and_then(|referent| self.mentions(referent, self.words())).unwrap_or_default()
    }

    /// In the document: the mentions of a name, or the reads and writes that meet in a register.
    pub fn highlights(&self, position: Position) -> Vec<Highlight> {
        let Some(word) = self.word_at(position) else { return Vec::new() };
        let near =
            self.lines(self.file).filter(|line| line.number.abs_diff(position.line) <= HIGHLIGHTED_LINES);
        let words = near.flat_map(Line::statements).flat_map(Line::words);
        let of_name = word.referent().and_then(|referent| self.mentions(referent, words));
        of_name.or_else(|| self.register_highlights(word)).unwrap_or_default()
    }

    /// Those of the words that stand for a referent; `None` if that has no name.
    pub(super) fn mentions<'w>(
        &self,
        referent: Referent,
        words: impl Iterator<Item = Word<'w>>,
    ) -> Option<Vec<Highlight>> {
        let name = referent.name()?;
        let key = |word: Word| (word.line.file, word.line.number, word.line.part, word.index);
        let origins = self.declarations(referent).into_iter().filter_map(|span| self.origin(name, span));
        let declarations: foldhash::HashSet<_> = origins.map(key).collect();
        let highlight = |word: Word| {
            let usage = if declarations.contains(&key(word)) { Usage::Write } else { Usage::Read };
            Highlight { location: word.location(), usage }
        };
        Some(referent.among(words).map(highlight).collect())
    }

    pub fn links(&self) -> Vec<Link> {
        let links = self.program.expansions.iter().filter_map(|expansion| {
            let ExpansionKind::Include(file) = expansion.kind else { return None };
            let line = Some(self.line_of(expansion.call)).filter(|line| line.file == self.file)?;
            let name = line.words().find(|word| word.token.kind == Kind::String)?.token.range();
            Some(Link { location: line.locate(name.start + 1..name.end - 1), target: self.start_of(file) })
        });
        links.collect()
    }

    fn start_of(&self, file: FileId) -> Location {
        self.whole_line(file, 0).locate_columns(0..0)
    }
}
