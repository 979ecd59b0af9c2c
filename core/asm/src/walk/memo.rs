//! Remembers what each instruction or row of integers encoded to, for the values that its symbols had.
//!
//! An edit then costs a parse only of the statements whose text or symbols it changed, and a statement that a
//! macro or a generator repeats is parsed once.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::RandomState;
use gcnls_isa::Target;
use hashbrown::HashTable;

use super::encodings::{Encoding, Encodings};
use crate::interner::{Name, spread};
use crate::program::Naming;
use crate::statements::StatementId;
use crate::symbols::Symbols;

/// A name and the number that it stood for, or `None` if no symbol had that name.
type Read = (Name, Option<i64>);

/// The symbols that the current statement has read.
#[derive(Default)]
pub(crate) struct Reads {
    /// Whether the statement's result so far follows from its text and these values alone.
    is_pure: bool,
    pub naming: Naming,
    values: Vec<Read>,
}

impl Reads {
    pub fn begin(&mut self, is_wanted: bool) {
        (self.is_pure, self.naming) = (is_wanted, Naming::None);
        self.values.clear();
    }

    #[inline]
    pub fn note(&mut self, name: Name, value: i64) {
        self.naming = self.naming.max(Naming::Inside);
        self.note_lookup(name, Some(value));
    }

    /// Notes what a name was found to stand for, although the statement may go on to use it as no symbol.
    #[inline]
    pub fn note_lookup(&mut self, name: Name, value: Option<i64>) {
        if self.is_pure && self.values.last().is_none_or(|last| last.0 != name) {
            self.values.push((name, value));
            self.is_pure = self.values.len() <= MOST_READS;
        }
    }

    /// Whether what was read since `begin` follows from its text alone.
    pub fn end_without_symbols(&mut self) -> bool {
        std::mem::take(&mut self.is_pure) && self.values.is_empty()
    }

    pub fn spoil(&mut self) {
        self.is_pure = false;
    }
}

const MOST_READS: usize = 32;

#[derive(Default)]
pub(crate) struct Memos {
    target: Option<Target>,
    /// For each statement, the index of its first entry; `NONE` if it was never encoded.
    firsts: Vec<u32>,
    /// The entries after a statement's first, by its values.
    table: HashTable<(u32, u32)>,
    hasher: RandomState,
    entries: Vec<Entry>,
    values: Vec<Read>,
    pub encodings: Encodings,
    pub data: Vec<u8>,
}

const NONE: u32 = u32::MAX;

struct Entry {
    statement: StatementId,
    /// The name under which a macro would take the place of its first word.
    head: Name,
    /// The part of `values` that it read.
    reads: Range<u32>,
    memo: Memo,
}

#[derive(Clone, Copy)]
pub(crate) enum Memo {
    Instruction(Encoding),
    /// Where its bytes start and end in `data`.
    Data(u32, u32),
}

impl Memos {
    /// Forgets all, unless it is for this target.
    #[inline(always)]
    pub fn aim_at(&mut self, target: &Target) {
        if self.target.as_ref() != Some(target) {
            self.restart(*target);
        }
    }

    #[cold]
    fn restart(&mut self, target: Target) {
        *self = Self { target: Some(target), ..Self::default() };
    }

    /// What a statement gave with the values that its symbols have now, and its head.
    #[inline(always)]
    pub fn recall(&self, statement: StatementId, symbols: &Symbols) -> Option<(Name, Memo)> {
        let first = self.entries.get(*self.firsts.get(statement.index())? as usize)?;
        let entry = if self.holds(first, symbols) { first } else { self.other_than(first, symbols)? };
        Some((entry.head, entry.memo))
    }

    fn reads(&self, entry: &Entry) -> &[Read] {
        &self.values[entry.reads.start as usize..entry.reads.end as usize]
    }

    #[inline(always)]
    fn holds(&self, entry: &Entry, symbols: &Symbols) -> bool {
        self.reads(entry).iter().all(|&(name, value)| match value {
            Some(_) => symbols.constant(name) == value,
            None => symbols.last(name).is_none(),
        })
    }

    fn other_than(&self, first: &Entry, symbols: &Symbols) -> Option<&Entry> {
        let values = self.reads(first).iter().filter_map(|&(name, _)| symbols.constant(name));
        let entry = |&(_, index): &(u32, u32)| &self.entries[index as usize];
        let matches =
            |found: &_| entry(found).statement == first.statement && self.holds(entry(found), symbols);
        self.table.find(spread(self.hash(first.statement, values)), matches).map(entry)
    }

    /// Keeps a memo if the statement's `reads` explain it, and says whether they do.
    pub fn remember(&mut self, statement: StatementId, head: Name, reads: &mut Reads, memo: Memo) -> bool {
        if !std::mem::take(&mut reads.is_pure) {
            return false;
        }
        if self.firsts.len() <= statement.index() {
            self.firsts.resize((statement.index() + 1).next_power_of_two(), NONE);
        }
        let (index, start) = (self.entries.len() as u32, self.values.len() as u32);
        let same_name = |(one, other): (&Read, &Read)| one.0 == other.0;
        match self.entries.get(self.firsts[statement.index()] as usize).map(|first| self.reads(first)) {
            None => self.firsts[statement.index()] = index,
            Some(first)
                if first.len() == reads.values.len() && first.iter().zip(&reads.values).all(same_name) =>
            {
                let hash = self.hash(statement, reads.values.iter().filter_map(|read| read.1));
                self.table.insert_unique(spread(hash), (hash, index), |known| spread(known.0));
            }
            Some(_) => return false,
        }
        self.values.extend(reads.values.iter().copied());
        self.entries.push(Entry { statement, head, reads: start..self.values.len() as u32, memo });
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
        size_of_val(&self.entries[..])
            + size_of_val(&self.values[..])
            + self.encodings.size()
            + self.data.len()
    }
}
