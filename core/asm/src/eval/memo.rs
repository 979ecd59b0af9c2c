//! Remembers what each statement gave, for the values that its symbols had.
//!
//! An edit then costs a parse only of the statements whose text or symbols it changed, and a statement that a
//! macro or a generator repeats is parsed once.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::Evaluator;
use super::table::Read;
use crate::parser::Parser;
use crate::program::Symbols;
use crate::syntax::{StatementId, spread};

pub(crate) struct Memos<T> {
    /// For each statement, the index of its first entry; `NONE` if it has none.
    firsts: Vec<u32>,
    /// The hash and the index of each entry after a statement's first. The hash is of the values that it read.
    others: HashTable<(u32, u32)>,
    hasher: RandomState,
    entries: Vec<Entry<T>>,
    reads: Vec<Read>,
}

const NONE: u32 = u32::MAX;

struct Entry<T> {
    statement: StatementId,
    /// Its part of `reads`.
    reads: Range<u32>,
    result: T,
}

impl<T> Default for Memos<T> {
    fn default() -> Self {
        let hasher = RandomState::default();
        Self { firsts: Vec::new(), others: HashTable::new(), hasher, entries: Vec::new(), reads: Vec::new() }
    }
}

impl<T: Copy> Memos<T> {
    /// What a statement gave with the values that its symbols have now.
    #[inline(always)]
    pub fn recall(&self, statement: StatementId, eval: &Evaluator) -> Option<T> {
        let first = self.entries.get(*self.firsts.get(statement.index())? as usize)?;
        let symbols = eval.symbols();
        let entry = if self.holds(first, symbols) { first } else { self.other_than(first, symbols)? };
        Some(entry.result)
    }

    fn reads(&self, entry: &Entry<T>) -> &[Read] {
        &self.reads[entry.reads.start as usize..entry.reads.end as usize]
    }

    #[inline(always)]
    fn holds(&self, entry: &Entry<T>, symbols: &Symbols) -> bool {
        self.reads(entry).iter().all(|&(name, value)| match value {
            Some(_) => symbols.constant(name) == value,
            None => symbols.last(name).is_none(),
        })
    }

    fn other_than(&self, first: &Entry<T>, symbols: &Symbols) -> Option<&Entry<T>> {
        let values = self.reads(first).iter().filter_map(|&(name, _)| symbols.constant(name));
        let entry = |&(_, index): &(u32, u32)| &self.entries[index as usize];
        let matches =
            |found: &_| entry(found).statement == first.statement && self.holds(entry(found), symbols);
        self.others.find(spread(self.hash(first.statement, values)), matches).map(entry)
    }

    /// Ends the evaluator's recording. Keeps `result` if the recorded reads explain it, and says whether they do.
    pub fn remember(&mut self, parser: &Parser, eval: &mut Evaluator, result: T) -> bool {
        let Some(reads) = eval.stop_recording(parser) else { return false };
        let statement = parser.statement();
        if self.firsts.len() <= statement.index() {
            self.firsts.resize((statement.index() + 1).next_power_of_two(), NONE);
        }
        let index = self.entries.len() as u32;
        match self.entries.get(self.firsts[statement.index()] as usize).map(|first| self.reads(first)) {
            None => self.firsts[statement.index()] = index,
            Some(first) if first.iter().map(|read| read.0).eq(reads.iter().map(|read| read.0)) => {
                let hash = self.hash(statement, reads.iter().filter_map(|read| read.1));
                self.others.insert_unique(spread(hash), (hash, index), |known| spread(known.0));
            }
            Some(_) => return false,
        }
        let start = self.reads.len() as u32;
        self.reads.extend(reads.iter().copied());
        self.entries.push(Entry { statement, reads: start..self.reads.len() as u32, result });
        true
    }

    fn hash(&self, statement: StatementId, values: impl Iterator<Item = i64>) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write_u32(statement.0);
        values.for_each(|value| hasher.write_i64(value));
        hasher.finish() as u32
    }

    /// Roughly the memory in use.
    pub fn size(&self) -> usize {
        size_of_val(&self.entries[..]) + size_of_val(&self.reads[..])
    }
}
