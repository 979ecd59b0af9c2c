//! What the analyses found in each block, kept from one edit to the next.
//!
//! A result is filed under a fingerprint of the block's instructions and of whatever else it follows from, and never
//! under a position. So there is nothing to invalidate: a block that an edit only moved finds its results again.

use std::any::Any;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Mutex;

use foldhash::HashMap;
use foldhash::quality::RandomState;
use gcnls_asm::{InstructionId, Program};

use crate::graph::{BlockId, Graph};

/// Lets [`analyse`](crate::analyse) skip the blocks that its last run saw. It changes no result.
#[derive(Default)]
pub struct Memos {
    /// Keys have 64 bits and a random seed, so two are the same by chance less than once in a billion edits.
    hasher: RandomState,
    tables: Mutex<HashMap<&'static str, Box<dyn Any + Send>>>,
}

impl Memos {
    pub(crate) fn is_empty(&self) -> bool {
        self.tables.lock().is_ok_and(|tables| tables.is_empty())
    }
}

/// A result that may name instructions of its block, and so must be rebased when the block has moved by some
/// instructions.
pub trait Movable: Clone + Send + 'static {
    fn moved(self, _by: i32) -> Self {
        self
    }
}

impl Movable for InstructionId {
    fn moved(self, by: i32) -> Self {
        InstructionId(self.0.wrapping_add_signed(by))
    }
}

impl Movable for () {}

/// Hashes as its items, so that a context need not be collected.
pub struct Each<I>(pub I);

impl<I: Iterator<Item: Hash> + Clone> Hash for Each<I> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.clone().for_each(|item| item.hash(hasher));
    }
}

/// The fingerprints of one program's blocks, under which their memos are filed.
pub struct Fingerprints<'a> {
    memos: &'a Memos,
    /// For each block, its fingerprint and its first instruction.
    blocks: Vec<(u64, InstructionId)>,
}

impl<'a> Fingerprints<'a> {
    pub fn new(memos: &'a Memos, program: &Program, graph: &Graph, settings: impl Hash) -> Self {
        let setting = memos.hasher.hash_one((program.target, settings));
        let blocks = graph.blocks.iter().map(|block| {
            let mut hasher = memos.hasher.build_hasher();
            let instructions = &program.instructions[block.indexes()];
            let (start, end) = (instructions[0].place, instructions[instructions.len() - 1].end());
            let bytes = &program.sections[start.section].bytes[start.offset as usize..end.offset as usize];
            let modes =
                [block.is_indexed, block.may_skip, block.is_multi_group, block.is_expert, block.runs_ahead];
            (setting, modes, bytes).hash(&mut hasher);
            for instruction in instructions {
                let accesses = program.accesses(instruction);
                hasher.write_u64(u64::from(instruction.form.number()) << 8 | accesses.len() as u64);
                accesses.iter().for_each(|access| hasher.write_u32(access.number()));
            }
            (hasher.finish(), block.first)
        });
        Fingerprints { memos, blocks: blocks.collect() }
    }
}

/// The results of one analysis. When it is dropped, the entries that this run did not use are evicted.
pub struct Memo<'f, T: Movable> {
    name: &'static str,
    /// `None` where nothing is kept.
    fingerprints: Option<&'f Fingerprints<'f>>,
    table: Table<T>,
}

type Table<T> = HashMap<u64, Entry<T>>;

struct Entry<T> {
    /// Where the block started when the results were found.
    first: InstructionId,
    results: Box<[T]>,
    is_used: bool,
}

/// One that keeps nothing.
impl<T: Movable> Default for Memo<'_, T> {
    fn default() -> Self {
        Memo::new("", None)
    }
}

impl<'f, T: Movable> Memo<'f, T> {
    pub fn new(name: &'static str, fingerprints: Option<&'f Fingerprints>) -> Self {
        let kept = fingerprints.and_then(|all| all.memos.tables.lock().ok()?.remove(name)?.downcast().ok());
        Memo { name, fingerprints, table: *kept.unwrap_or_default() }
    }

    /// The key of a block's results, and its first instruction.
    fn key(&self, block: BlockId, context: impl Hash) -> Option<(u64, InstructionId)> {
        let Fingerprints { memos, blocks } = self.fingerprints?;
        Some((memos.hasher.hash_one((blocks[block].0, context)), blocks[block].1))
    }

    /// Appends what `find` would, which must follow from the block's instructions and `context` alone.
    #[inline]
    pub fn extend(
        &mut self,
        results: &mut Vec<T>,
        block: BlockId,
        context: impl Hash,
        find: impl FnOnce(&mut Vec<T>),
    ) {
        let key = self.key(block, context);
        let start = results.len();
        if let Some((key, first)) = key
            && let Some(entry) = self.table.get_mut(&key)
        {
            let by = first.0.wrapping_sub(entry.first.0) as i32;
            entry.is_used = true;
            return results.extend(entry.results.iter().map(|result| result.clone().moved(by)));
        }
        find(results);
        if let Some((key, first)) = key {
            self.table.insert(key, Entry { first, results: results[start..].into(), is_used: true });
        }
    }

    /// The same, for one result.
    pub fn of_block(&mut self, block: BlockId, context: impl Hash, find: impl FnOnce() -> T) -> T {
        self.filed(self.key(block, context), find)
    }

    /// A result for no one block, which must follow from `context` alone and name no instruction.
    pub fn of_program(&mut self, context: impl Hash, find: impl FnOnce() -> T) -> T {
        let key = self.fingerprints.map(|all| (all.memos.hasher.hash_one(context), InstructionId(0)));
        self.filed(key, find)
    }

    fn filed(&mut self, key: Option<(u64, InstructionId)>, find: impl FnOnce() -> T) -> T {
        let Some((key, first)) = key else { return find() };
        let new = || Entry { first, results: [find()].into(), is_used: true };
        let entry = self.table.entry(key).or_insert_with(new);
        entry.is_used = true;
        entry.results[0].clone().moved(first.0.wrapping_sub(entry.first.0) as i32)
    }

    /// A hash that later runs can compare, or `None` where nothing is kept.
    pub fn hasher(&self) -> Option<impl Hasher + use<T>> {
        self.fingerprints.map(|all| all.memos.hasher.build_hasher())
    }
}

impl Memo<'_, ()> {
    /// Runs `search`, unless it has found the same block clean in the same context before. It returns whether the block
    /// is clean.
    #[inline]
    pub fn unless_known_clean(&mut self, block: BlockId, context: impl Hash, search: impl FnOnce() -> bool) {
        let key = self.key(block, context);
        if let Some(entry) = key.and_then(|(key, _)| self.table.get_mut(&key)) {
            entry.is_used = true;
        } else if let (true, Some((key, first))) = (search(), key) {
            self.table.insert(key, Entry { first, results: Box::default(), is_used: true });
        }
    }
}

impl<T: Movable> Drop for Memo<'_, T> {
    fn drop(&mut self) {
        self.table.retain(|_, entry| std::mem::take(&mut entry.is_used));
        if let Some(mut tables) = self.fingerprints.and_then(|all| all.memos.tables.lock().ok()) {
            tables.insert(self.name, Box::new(std::mem::take(&mut self.table)));
        }
    }
}
