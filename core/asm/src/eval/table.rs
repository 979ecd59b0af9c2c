//! The symbol table of a pass, which records what is read from it.
//!
//! The symbols are private to this file, and there are two ways to them. [`SymbolTable::lookup`] notes the name and
//! its value, and [`SymbolTable::all`] marks the recording as incomplete. So no memo can miss a read.

use std::cell::Cell;

use crate::program::{Binding, Symbols};
use crate::syntax::Name;

/// A name and the number that it stood for, or `None` if no symbol had that name.
pub(super) type Read = (Name, Option<i64>);

/// A statement that reads more is cheaper to parse than to check.
const MOST_READS: usize = 32;

#[derive(Default)]
pub(super) struct SymbolTable {
    symbols: Symbols,
    reads: Vec<Read>,
    /// Whether a recording is under way, and `reads` is all that it has seen of the symbols.
    is_complete: Cell<bool>,
}

impl SymbolTable {
    pub fn start_recording(&mut self, is_wanted: bool) {
        self.is_complete.set(is_wanted);
        self.reads.clear();
    }

    /// What has been read since the start, if that is known.
    pub fn stop_recording(&mut self) -> Option<&[Read]> {
        self.is_complete.take().then_some(&self.reads)
    }

    pub fn spoil_recording(&self) {
        self.is_complete.set(false);
    }

    #[inline(always)]
    pub fn lookup(&mut self, name: Name) -> Binding {
        let binding = self.symbols.bindings.get(name);
        if self.is_complete.get() && self.reads.last().is_none_or(|last| last.0 != name) {
            self.reads.push((name, binding.constant));
            let is_simple = binding.constant.is_some() || binding.last.is_none();
            self.is_complete.set(is_simple && self.reads.len() <= MOST_READS);
        }
        binding
    }

    #[inline]
    pub fn all(&self) -> &Symbols {
        self.spoil_recording();
        &self.symbols
    }

    #[inline]
    pub fn all_mut(&mut self) -> &mut Symbols {
        self.spoil_recording();
        &mut self.symbols
    }

    /// Raises a symbol that counts registers. It is not recorded as a read, since the statement never sees the value.
    #[inline(always)]
    pub fn raise(&mut self, name: Name, least: i64) {
        if self.symbols.constant(name).is_some_and(|count| count < least) {
            self.symbols.bindings.entry(name).constant = Some(least);
        }
    }
}
