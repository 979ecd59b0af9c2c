//! Where the values come from that are not followed as sums: whether the code has only loaded and copied them.

use gcnls_isa::{Bank, Field, Register, Traits};

use crate::op::Op;
use crate::set::RegisterSet;

#[derive(Clone, Default, PartialEq)]
pub struct Provenance {
    /// The registers that, on some path, hold the result of arithmetic on what is not known.
    pub computed: RegisterSet,
    /// Those that, on every path, hold what was loaded or a difference of labels.
    pub entries: RegisterSet,
}

impl Provenance {
    pub fn joined(&self, other: &Provenance) -> Provenance {
        Provenance { computed: &self.computed | &other.computed, entries: &self.entries & &other.entries }
    }

    pub fn after_unseen(&self) -> Provenance {
        let computed = &self.computed - RegisterSet::of(Bank::Vgpr.indexes());
        Provenance { computed, entries: RegisterSet::default() }
    }

    /// Where a word of a move's or a select's result comes from. `is_label_difference` is asked of its constants.
    pub fn of_copy(&self, op: Op, word: u16, is_label_difference: impl Fn(Field) -> bool) -> Source {
        let fields = op.form().choices().unwrap_or([Field::Src0; 2]);
        let source = |&field| match op.operand(field) {
            Some(registers) => self.source(registers.first.offset(word.min(u16::from(registers.count) - 1))),
            None if is_label_difference(field) => Source::Entry,
            None => Source::Other,
        };
        fields.iter().map(source).max().unwrap_or(Source::Other)
    }

    pub fn source(&self, register: Register) -> Source {
        match (self.computed.has(register), self.entries.has(register)) {
            (true, _) => Source::Computed,
            (false, true) => Source::Entry,
            (false, false) => Source::Other,
        }
    }
}

/// In the order in which they prevail where a register may hold either.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Entry,
    Other,
    Computed,
}

/// Whether an instruction's result is one of its sources, unchanged.
pub fn copies(op: Op) -> bool {
    op.is_move() || op.is(Traits::READ_LANE | Traits::READ_FIRST_LANE) || op.form().choices().is_some()
}
