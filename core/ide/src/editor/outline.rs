//! The shape of a file: its symbols, its folds, and the ranges that a selection grows through.

use std::ops::{Range, RangeInclusive};

use gcnls_asm::{Kind, Meaning, Name, Span};
use gcnls_source::{Location, Position};

use super::Editor;
use super::line::{Line, Word, has_in_order, nesting};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemKind {
    Kernel,
    Label,
    Macro,
    Symbol,
    Function,
    Variable,
}

pub struct Item<'a> {
    pub name: &'a str,
    pub kind: ItemKind,
    /// All of the definition.
    pub location: Location,
    pub name_location: Location,
}

pub struct Fold {
    pub lines: RangeInclusive<u32>,
    pub is_comment: bool,
}

impl Editor<'_> {
    /// What the document defines, in the order of its lines.
    pub fn outline(&self) -> Vec<Item<'_>> {
        let mut items = self.items(|_| true);
        items.retain(|item| *item.location.path == *self.analysis.path());
        items.sort_by_key(|item| item.location.start);
        items
    }

    /// What any file of the program defines under a name that has the letters of `query` in order.
    pub fn search(&self, query: &str) -> Vec<Item<'_>> {
        self.items(|name| has_in_order(name, query))
    }

    /// Macros, and the first definition of each symbol whose name is written somewhere.
    fn items(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Item<'_>> {
        let program = self.program;
        let item = |name: Name, span: Span, kind: ItemKind, last_line: Option<u32>| {
            let text = Some(program.names.text(name)).filter(|text| is_wanted(text))?;
            let word = self.origin(name, span).filter(|word| word.spells(name))?;
            let last_line = last_line.filter(|_| word.line == self.line_of(span.step));
            let location = last_line.map_or_else(|| word.line.location(), |last| word.line.through(last));
            Some(Item { name: text, kind, location, name_location: word.location() })
        };
        let kernels: foldhash::HashSet<Name> = program.kernels.iter().map(|kernel| kernel.name).collect();
        let macros = program
            .macros
            .iter()
            .map(|found| item(found.name, found.span, ItemKind::Macro, Some(found.last_line)));
        let first_definitions = program.symbols.definitions.iter().filter(|found| found.previous.is_none());
        let symbols = first_definitions.map(|found| {
            let kind = match found.meaning {
                _ if kernels.contains(&found.name) => ItemKind::Kernel,
                Meaning::Address(_) => ItemKind::Label,
                _ => ItemKind::Symbol,
            };
            item(found.name, found.span?, kind, None)
        });
        macros.chain(symbols).flatten().collect()
    }

    /// Blocks without their closing lines, and runs of comment lines.
    pub fn folds(&self) -> Vec<Fold> {
        let blocks = self.layout(self.file).blocks.iter();
        let mut folds: Vec<_> = blocks
            .map(|block| Fold { lines: block.first..=block.last.saturating_sub(1), is_comment: false })
            .collect();
        let is_comment = |line: &Line| {
            line.code().is_empty() && (line.starts_in_comment() || !line.text().trim().is_empty())
        };
        let comments: Vec<u32> = self.lines(self.file).filter(is_comment).map(|line| line.number).collect();
        let runs = comments.chunk_by(|above, below| above + 1 == *below);
        folds.extend(runs.map(|run| Fold { lines: run[0]..=run[run.len() - 1], is_comment: true }));
        folds.retain(|fold| fold.lines.start() < fold.lines.end());
        folds
    }

    /// From the word outwards: brackets, the operand, the statement, and the blocks around it.
    pub fn selections(&self, position: Position) -> Vec<Location> {
        let Some(line) = self.statement_at(position) else { return Vec::new() };
        let mut ranges = Vec::new();
        if let Some(word) = self.word_at(position) {
            let tokens = line.tokens();
            let bytes =
                |group: Range<usize>| tokens[group.start].start as usize..tokens[group.end - 1].end as usize;
            ranges.extend(groups_around(word).into_iter().map(|group| line.locate(bytes(group))));
        }
        let blocks =
            self.layout(self.file).blocks.iter().rev().filter(|block| block.lines().contains(&line.number));
        ranges.extend(blocks.map(|block| line.at(block.first).through(block.last)));
        // An `.else` lies in two blocks, of which neither holds the other.
        ranges.dedup_by(|outer, inner| outer == inner || outer.end < inner.end);
        ranges
    }
}

/// Ranges of tokens, each holding the one before.
fn groups_around(word: Word) -> Vec<Range<usize>> {
    let line = word.line;
    let tokens = word.line.tokens();
    let mut groups = Vec::new();
    let mut open = Vec::new();
    groups.push(word.index..word.index + 1);
    for (index, token) in tokens.iter().enumerate() {
        match nesting(token.kind) {
            1 => open.push(index),
            -1 => groups.extend(open.pop().map(|first| first..index + 1)),
            _ => {}
        }
    }
    groups.extend(line.operands());
    groups.push(0..tokens.len() - 1);
    groups.retain(|group| group.contains(&word.index));
    groups
}

impl Line<'_> {
    /// The tokens after the head, cut at the commas that are outside any brackets.
    pub(super) fn operands(self) -> Vec<Range<usize>> {
        let Some(head) = self.head() else { return Vec::new() };
        let mut operands = Vec::new();
        let mut start = head.index + 1;
        let mut depth = 0;
        for (index, token) in self.tokens().iter().enumerate().skip(start) {
            depth += nesting(token.kind);
            if token.kind == Kind::End || token.kind == Kind::Comma && depth == 0 {
                operands.push(start..index);
                start = index + 1;
            }
        }
        operands
    }
}
