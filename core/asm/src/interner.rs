//! Gives each distinct string a small number.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::id::id;

#[derive(Default)]
pub(crate) struct Interner {
    text: String,
    entries: Vec<Entry>,
    table: HashTable<u32>,
    hasher: RandomState,
}

struct Entry {
    start: u32,
    end: u32,
    /// Kept so that growing the table does not read every string again.
    hash: u64,
}

impl Interner {
    /// The number of `text`, and whether it is new.
    pub fn intern(&mut self, text: &str) -> (u32, bool) {
        let hash = self.hasher.hash_one(text.as_bytes());
        if let Some(known) = self.lookup(hash, text) {
            return (known, false);
        }
        let (number, start) = (self.entries.len() as u32, self.text.len() as u32);
        self.text.push_str(text);
        self.entries.push(Entry { start, end: self.text.len() as u32, hash });
        self.table.insert_unique(hash, number, |&number| self.entries[number as usize].hash);
        (number, true)
    }

    pub fn find(&self, text: &str) -> Option<u32> {
        self.lookup(self.hasher.hash_one(text.as_bytes()), text)
    }

    fn lookup(&self, hash: u64, text: &str) -> Option<u32> {
        let same = |&number: &u32| {
            let entry = &self.entries[number as usize];
            self.text.as_bytes()[entry.start as usize..entry.end as usize] == *text.as_bytes()
        };
        self.table.find(hash, same).copied()
    }

    pub fn text(&self, number: u32) -> &str {
        let entry = &self.entries[number as usize];
        &self.text[entry.start as usize..entry.end as usize]
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }
}

id! {
    /// An interned identifier: a symbol, mnemonic, directive, register or modifier.
    Name
}

#[derive(Default)]
pub struct Names(Interner);

impl Names {
    pub fn intern(&mut self, text: &str) -> Name {
        Name(self.0.intern(text).0)
    }

    pub fn find(&self, text: &str) -> Option<Name> {
        self.0.find(text).map(Name)
    }

    pub(crate) fn count(&self) -> usize {
        self.0.count()
    }

    pub fn text(&self, name: Name) -> &str {
        self.0.text(name.0)
    }
}

/// A value for each name, with the default for names that were never given one.
#[derive(Default)]
pub(crate) struct ByName<T>(Vec<T>);

impl<T: Copy + Default> ByName<T> {
    pub fn get(&self, name: Name) -> T {
        self.0.get(name.index()).copied().unwrap_or_default()
    }

    pub fn entry(&mut self, name: Name) -> &mut T {
        if self.0.len() <= name.index() {
            self.0.resize(name.index() + 1, T::default());
        }
        &mut self.0[name.index()]
    }
}
