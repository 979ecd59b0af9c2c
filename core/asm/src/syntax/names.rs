//! Gives each distinct string a small number.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::id::id;

/// A hash table wants 64 bits, and reads both ends of them. Tables keep 32, so as to grow without hashing again.
#[inline]
pub(crate) fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

pub(crate) struct Interner {
    text: String,
    /// Where each string starts, and where the last one ends.
    bounds: Vec<u32>,
    /// Each string's hash and number.
    table: HashTable<(u32, u32)>,
    hasher: RandomState,
}

impl Default for Interner {
    fn default() -> Self {
        Self { text: String::new(), bounds: vec![0], table: HashTable::new(), hasher: RandomState::default() }
    }
}

impl Interner {
    /// The number of `text`, and whether it is new.
    #[inline(always)]
    pub fn intern(&mut self, text: &str) -> (u32, bool) {
        let hash = self.hash(text);
        self.lookup(hash, text).map_or_else(|| (self.add(hash, text), true), |known| (known, false))
    }

    #[inline(never)]
    fn add(&mut self, hash: u32, text: &str) -> u32 {
        let number = self.count() as u32;
        self.text.push_str(text);
        self.bounds.push(self.text.len() as u32);
        self.table.insert_unique(spread(hash), (hash, number), |known| spread(known.0));
        number
    }

    pub fn find(&self, text: &str) -> Option<u32> {
        self.lookup(self.hash(text), text)
    }

    #[inline(always)]
    fn hash(&self, text: &str) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(text.as_bytes());
        hasher.finish() as u32
    }

    #[inline(always)]
    fn lookup(&self, hash: u32, text: &str) -> Option<u32> {
        let same = |known: &(u32, u32)| {
            known.0 == hash && self.text.as_bytes()[self.range(known.1)] == *text.as_bytes()
        };
        self.table.find(spread(hash), same).map(|known| known.1)
    }

    /// Where a string lies among [`Interner::all`].
    #[inline]
    pub fn range(&self, number: u32) -> Range<usize> {
        self.bounds[number as usize] as usize..self.bounds[number as usize + 1] as usize
    }

    #[inline]
    pub fn text(&self, number: u32) -> &str {
        &self.text[self.range(number)]
    }

    /// Every string, one after the other.
    pub fn all(&self) -> &str {
        &self.text
    }

    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn reserve(&mut self, strings: usize, bytes: usize) {
        self.text.reserve(bytes);
        self.bounds.reserve(strings);
        self.table.reserve(strings, |known| spread(known.0));
    }
}

id! {
    /// An interned identifier: a symbol, mnemonic, directive, register or modifier.
    Name
}

/// Control characters, which no source has in a name, set apart the number in a name that the assembler makes.
const NUMERIC_LABEL: char = '\u{2}';
const SUCCESSOR: char = '\u{1}';

#[derive(Default)]
pub struct Names(Interner);

impl Names {
    #[inline]
    pub fn intern(&mut self, text: &str) -> Name {
        Name(self.0.intern(text).0)
    }

    pub fn find(&self, text: &str) -> Option<Name> {
        self.0.find(text).map(Name)
    }

    /// As `text(name) == word`, and quicker to say no.
    #[inline]
    pub(crate) fn is(&self, name: Name, word: &str) -> bool {
        let own = &self.0.all().as_bytes()[self.0.range(name.0)];
        own.len() == word.len() && own.iter().zip(word.bytes()).all(|(&own, other)| own == other)
    }

    /// The name of one definition of a label such as `1:`.
    pub(crate) fn numeric_label(&mut self, number: u64, index: u32) -> Name {
        self.intern(&format!(".L{number}{NUMERIC_LABEL}{index}"))
    }

    /// The name of the definition that a symbol gets after an `.undef`.
    pub(crate) fn successor(&mut self, name: Name, index: u32) -> Name {
        self.intern(&format!("{}{SUCCESSOR}{index}", self.text(name)))
    }

    /// A name as the source has it.
    pub(crate) fn as_written(&self, name: Name) -> String {
        let text = self.text(name).split(SUCCESSOR).next().unwrap_or_default();
        let numeric = text.strip_prefix(".L").and_then(|rest| rest.split_once(NUMERIC_LABEL));
        numeric.map_or_else(|| text.into(), |(number, _)| format!("{number}:"))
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
    #[inline]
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
