//! The arguments that say where the data ends, as `n` does in `if (256 * group + tid < n)`.
//!
//! Such a guard leaves EXEC unknown, and so hides the accesses under it. But every lane passes it in the first
//! work-group of a large problem, which any kernel with such a guard must allow. A guard that does not involve the
//! work-group's number, such as `tid < radius`, is left alone: its argument may have to be small.

use std::collections::BTreeSet;

use foldhash::HashSet;
use gcnls_isa::semantics::Binary;

use crate::kernels::Body;
use crate::values::{Spread, Symbol, Term, TermId, Terms, Value};

#[derive(Default)]
pub(super) struct Guards {
    /// Their offsets in the argument segment.
    pub sizes: BTreeSet<u64>,
    seen: HashSet<TermId>,
}

impl Guards {
    /// Looks into the comparisons that a mask is made of.
    pub fn inspect(&mut self, body: &Body, terms: &Terms, mask: Value) {
        if terms.is_known(mask) {
            return;
        }
        let mut pending = vec![mask];
        while let Some(value) = pending.pop() {
            match terms.term(value.term) {
                _ if !self.seen.insert(value.term) => {}
                Term::Binary(Binary::Less | Binary::SignedLess, _, left, right) => {
                    self.inspect_comparison(body, terms, [left, right])
                }
                term => pending.extend(term.operands()),
            }
        }
    }

    fn inspect_comparison(&mut self, body: &Body, terms: &Terms, sides: [Value; 2]) {
        let (limit, index) = match sides.map(|side| terms.spread(side) == Spread::Group) {
            [true, false] => (symbols(terms, sides[0]), symbols(terms, sides[1])),
            [false, true] => (symbols(terms, sides[1]), symbols(terms, sides[0])),
            _ => return,
        };
        if !limit.iter().chain(&index).any(|symbol| matches!(symbol, Symbol::GroupId(_))) {
            return;
        }
        let is_number = |offset: u64| {
            body.argument_at(offset)
                .is_none_or(|argument| argument.kind.value == "by_value" && argument.offset.value == offset)
        };
        self.sizes.extend(limit.into_iter().filter_map(|symbol| match symbol {
            Symbol::Argument(offset) if is_number(offset) => Some(offset),
            _ => None,
        }));
    }
}

fn symbols(terms: &Terms, value: Value) -> Vec<Symbol> {
    let symbol = |leaf| match terms.term(leaf) {
        Term::Symbol(symbol) => Some(symbol),
        _ => None,
    };
    terms.leaves(value).into_iter().filter_map(symbol).collect()
}
