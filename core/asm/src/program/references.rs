//! How the source names places: what must be known of it before code can move.

use super::{Place, Program, Span};

/// An expression with a label in it, as `plus - minus + number`. The labels follow the code; the number does not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reference {
    pub span: Span,
    /// The bytes that hold its value. A `.cf_*` target and an exported alias have none.
    pub place: Option<Place>,
    /// `None` also for what only the linker knows: an undefined symbol, a GOT entry, or an address's high half.
    pub plus: Option<Place>,
    /// For a PC-relative value, its own place.
    pub minus: Option<Place>,
    pub number: i64,
    /// The value is not this sum, but is computed from it, as `(end-start)/4` is.
    pub is_part: bool,
}

/// Bytes of code whose number depends on where they start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Padding {
    pub place: Place,
    /// What it aligns to; `None` for `.org`, and for a count that is computed from labels.
    pub alignment: Option<u64>,
}

#[derive(Default)]
pub struct References {
    /// Those of loaded sections. Another pass of the same statements gives them in the same order.
    pub all: Vec<Reference>,
    pub paddings: Vec<Padding>,
}

impl Program {
    /// The places that a branch goes to, or that an expression may lead a jump to, sorted.
    pub fn targets(&self) -> Vec<Place> {
        let branches = self.instructions.iter().filter_map(|instruction| self.branch_target(instruction));
        let named = self.references.all.iter().filter_map(|reference| reference.plus);
        let mut targets: Vec<_> = branches.chain(named).collect();
        targets.sort_unstable();
        targets
    }
}
