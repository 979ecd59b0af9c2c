//! A value taken apart into what is known in each work-item, and multiples of unknowns.

use gcnls_isa::semantics::{Binary, Unary, ones};

use crate::values::{Term, Terms, Value};

/// A term that is reached by many ways is opened once for each, so the work needs a bound.
const MOST_OPENED: usize = 512;

/// Modulo two to the power of `width`.
#[derive(Clone, PartialEq, Eq)]
pub struct Sum {
    pub width: u8,
    /// One for each of the work-items that were asked for.
    pub known: Vec<u64>,
    /// No two have the same value, and no factor is 0.
    pub unknowns: Vec<(u64, Value)>,
}

impl Sum {
    pub fn new(terms: &Terms, value: Value, width: u8, items: &[usize]) -> Sum {
        let mut sum = Sum { width, known: vec![0; items.len()], unknowns: Vec::new() };
        let mut pending = vec![(1, value)];
        let mut opened = 0;
        while let Some((factor, value)) = pending.pop() {
            opened += 1;
            if let Some(numbers) = numbers_in(terms, value, items) {
                sum.add_known(factor, numbers);
            } else if value.width < width || opened > MOST_OPENED {
                sum.add_unknown(factor, value);
            } else {
                sum.add_known(factor, std::iter::repeat(value.offset));
                match summands(terms, terms.term(value.term), width) {
                    Some(parts) => pending
                        .extend(parts.into_iter().rev().map(|(own, part)| (factor.wrapping_mul(own), part))),
                    None => sum.add_unknown(factor, Value::of(value.term)),
                }
            }
        }
        sum
    }

    pub fn minus(mut self, other: &Sum) -> Sum {
        self.add_known(u64::MAX, other.known.iter().copied());
        other.unknowns.iter().for_each(|&(factor, value)| self.add_unknown(factor.wrapping_neg(), value));
        self
    }

    fn add_known(&mut self, factor: u64, numbers: impl IntoIterator<Item = u64>) {
        for (known, number) in self.known.iter_mut().zip(numbers) {
            *known = known.wrapping_add(factor.wrapping_mul(number)) & ones(self.width);
        }
    }

    fn add_unknown(&mut self, factor: u64, value: Value) {
        let at = self.unknowns.iter().position(|&(_, own)| own == value).unwrap_or_else(|| {
            self.unknowns.push((0, value));
            self.unknowns.len() - 1
        });
        self.unknowns[at].0 = self.unknowns[at].0.wrapping_add(factor) & ones(self.width);
        self.unknowns.retain(|&(factor, _)| factor != 0);
    }
}

pub fn number_in(terms: &Terms, value: Value, item: usize) -> Option<u64> {
    terms.in_lane(value, item / terms.lanes(), item % terms.lanes())
}

pub fn numbers_in(terms: &Terms, value: Value, items: &[usize]) -> Option<Vec<u64>> {
    items.iter().map(|&item| number_in(terms, value, item)).collect()
}

/// Whether an operation's result may not fit its width.
pub fn may_wrap(terms: &Terms, operator: Binary, width: u8, a: Value, b: Value) -> bool {
    let (a, b) = (terms.bounds(a), terms.bounds(b));
    let greatest = match operator {
        Binary::Add => a.max.checked_add(b.max),
        Binary::Multiply => a.max.checked_mul(b.max),
        Binary::Subtract => a.min.checked_sub(b.max).and(Some(a.max)),
        Binary::ShiftLeft | Binary::SignedShiftRight | Binary::SignedMinimum | Binary::SignedMaximum => None,
        _ => Some(0),
    };
    greatest.is_none_or(|greatest| greatest > ones(width))
}

/// The multiples that a term is the sum of, in arithmetic of this width.
fn summands(terms: &Terms, term: Term, width: u8) -> Option<Vec<(u64, Value)>> {
    match term {
        Term::Wrapped(a) => Some(vec![(1, a)]),
        Term::Pair(low, _) if width <= 32 => Some(vec![(1, low)]),
        Term::Unary(Unary::SignExtend, from, a) if width <= from => Some(vec![(1, a)]),
        Term::Binary(operator, own, a, b) if own >= width || !may_wrap(terms, operator, own, a, b) => {
            match operator {
                Binary::Add => Some(vec![(1, a), (1, b)]),
                Binary::Or if terms.bounds(a).possible() & terms.bounds(b).possible() == 0 => {
                    Some(vec![(1, a), (1, b)])
                }
                Binary::Subtract => Some(vec![(1, a), (u64::MAX, b)]),
                Binary::Multiply => Some(vec![(b.constant()?, a)]),
                _ => None,
            }
        }
        _ => None,
    }
}
