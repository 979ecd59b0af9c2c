//! Remembers what each instruction statement encoded to, for the values that its symbols had.
//!
//! An edit then costs a parse only of the statements whose text or symbols it changed, and a statement that a
//! macro or a generator repeats is parsed once.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::RandomState;
use gcnls_isa::{Access, Encoded, Form, Target};
use hashbrown::HashTable;

use crate::interner::Name;
use crate::statements::StatementId;
use crate::symbols::Symbols;

/// The symbols that the current statement has read.
#[derive(Default)]
pub(crate) struct Reads {
    /// Whether the statement's result so far follows from its text and these values alone.
    is_pure: bool,
    names: Vec<Name>,
    values: Vec<i64>,
}

impl Reads {
    pub fn begin(&mut self, is_wanted: bool) {
        self.is_pure = is_wanted;
        self.names.clear();
        self.values.clear();
    }

    #[inline]
    pub fn note(&mut self, name: Name, value: i64) {
        if self.is_pure && !self.names.contains(&name) {
            self.names.push(name);
            self.values.push(value);
            self.is_pure = self.names.len() <= MOST_NAMES;
        }
    }

    pub fn spoil(&mut self) {
        self.is_pure = false;
    }
}

const MOST_NAMES: usize = 32;

#[derive(Default)]
pub(crate) struct Memos {
    target: Option<Target>,
    /// For each statement; nothing if it was never encoded.
    inputs: Vec<Option<Inputs>>,
    names: Vec<Name>,
    /// The entries after a statement's first, by its values.
    table: HashTable<u32>,
    hasher: RandomState,
    entries: Vec<Entry>,
    values: Vec<i64>,
    bytes: Vec<u8>,
    accesses: Vec<Access>,
}

#[derive(Clone, Copy)]
struct Inputs {
    head: Name,
    /// The part of `names` that the statement reads.
    first_name: u32,
    count: u8,
    first_entry: u32,
}

struct Entry {
    hash: u64,
    statement: StatementId,
    form: Form,
    first_value: u32,
    first_byte: u32,
    first_access: u32,
    size: u8,
    access_count: u8,
}

/// An instruction, ready to be placed.
pub(crate) struct Memo<'a> {
    pub form: Form,
    pub bytes: &'a [u8],
    pub accesses: &'a [Access],
}

fn part(first: u32, count: u8) -> Range<usize> {
    first as usize..first as usize + usize::from(count)
}

impl Memos {
    /// The instruction that a statement gave with the values that its symbols have now, and its head.
    #[inline]
    pub fn recall(
        &self,
        target: Target,
        statement: StatementId,
        symbols: &Symbols,
    ) -> Option<(Name, Memo<'_>)> {
        let inputs = (*self.inputs.get(statement.index()).filter(|_| self.target == Some(target))?)?;
        let names = &self.names[part(inputs.first_name, inputs.count)];
        let values = || names.iter().map(|&name| symbols.bindings.get(name).constant);
        let matches = |&index: &u32| {
            let entry = &self.entries[index as usize];
            let known = || &self.values[part(entry.first_value, inputs.count)];
            entry.statement == statement && values().zip(known()).all(|(value, &known)| value == Some(known))
        };
        let later = || self.table.find(self.hash(statement, values().flatten()), matches).copied();
        let entry = &self.entries[Some(inputs.first_entry).filter(matches).or_else(later)? as usize];
        let (bytes, accesses) =
            (part(entry.first_byte, entry.size), part(entry.first_access, entry.access_count));
        Some((
            inputs.head,
            Memo { form: entry.form, bytes: &self.bytes[bytes], accesses: &self.accesses[accesses] },
        ))
    }

    pub fn remember(
        &mut self,
        target: Target,
        statement: StatementId,
        head: Name,
        reads: &mut Reads,
        encoded: &Encoded,
    ) {
        if !std::mem::take(&mut reads.is_pure) {
            return;
        }
        if self.target != Some(target) {
            *self = Self { target: Some(target), ..Self::default() };
        }
        if self.inputs.len() <= statement.index() {
            self.inputs.resize(statement.index() + 1, None);
        }
        let (index, hash) = (self.entries.len() as u32, self.hash(statement, reads.values.iter().copied()));
        match self.inputs[statement.index()] {
            Some(known) if self.names[part(known.first_name, known.count)] != reads.names => return,
            Some(_) => _ = self.table.insert_unique(hash, index, |&index| self.entries[index as usize].hash),
            None => {
                let (first_name, count) = (self.names.len() as u32, reads.names.len() as u8);
                self.inputs[statement.index()] = Some(Inputs { head, first_name, count, first_entry: index });
                self.names.extend(&reads.names);
            }
        }
        self.entries.push(Entry {
            hash,
            statement,
            form: encoded.form,
            first_value: self.values.len() as u32,
            first_byte: self.bytes.len() as u32,
            first_access: self.accesses.len() as u32,
            size: encoded.words.len() as u8 * 4,
            access_count: encoded.accesses.len() as u8,
        });
        self.values.extend(&reads.values);
        self.bytes.extend(encoded.words.iter().flat_map(|word| word.to_le_bytes()));
        self.accesses.extend(&encoded.accesses);
    }

    #[inline]
    fn hash(&self, statement: StatementId, values: impl Iterator<Item = i64>) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write_u32(statement.0);
        values.for_each(|value| hasher.write_i64(value));
        hasher.finish()
    }

    /// Roughly the memory in use.
    pub fn size(&self) -> usize {
        self.entries.len() * 80
    }
}
