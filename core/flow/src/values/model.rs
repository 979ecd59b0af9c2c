//! Numbers for the unknowns that all waves share, for which every choice on a path comes out as it was made.
//!
//! To make a choice come out the other way, the wanted result is pushed back through the condition's terms to a
//! symbol. If that upsets an earlier choice, the same is tried for that one. The search may miss a solution, and then
//! the branch is not followed; what it finds has been evaluated, so no path contradicts itself.

use foldhash::HashMap;
use gcnls_isa::semantics::{Binary, Unary, ones};

use super::terms::{Symbol, SymbolSet, Term, TermId, Terms, Value};

/// For one choice: how many changes of a symbol are tried in all, and how many of them may be needed together.
const TRIALS: u32 = 48;
const CHANGES: u32 = 3;
/// How many terms are looked into for the changes that could mend one choice.
const INVERSIONS: u32 = 96;
/// What [`Model::reverse_last`] raises symbols to.
const SIZES: [u64; 2] = [1, 1024];
/// Larger numbers are tried last.
const PLAUSIBLE: u64 = 1 << 20;

#[derive(Default)]
pub struct Model {
    /// Any other symbol has the least number that its bounds allow.
    numbers: HashMap<TermId, u64>,
    choices: Vec<(Value, bool)>,
    outcomes: HashMap<Value, bool>,
    /// What terms come to under `numbers`.
    evaluated: HashMap<TermId, u64>,
}

/// New numbers for single symbols.
struct Proposals {
    changes: Vec<(TermId, u64)>,
    inversions_left: u32,
}

impl Model {
    /// The named symbols that the choices have moved from their least numbers, in order.
    pub fn assignments(&self, terms: &Terms) -> Vec<(Symbol, u64)> {
        let chosen =
            self.choices.iter().fold(0, |symbols, &(condition, _)| symbols | terms.symbols(condition));
        let mut numbers: Vec<_> = self.numbers.iter().map(|(&term, &number)| (term, number)).collect();
        numbers.retain(|&(term, number)| {
            terms.entry(term).symbols & chosen != 0 && number != terms.entry(term).bounds.min
        });
        numbers.sort_unstable();
        let named = |(term, number)| match terms.term(term) {
            Term::Symbol(Symbol::Unknown(_)) => None,
            Term::Symbol(symbol) => Some((symbol, number)),
            _ => None,
        };
        numbers.into_iter().filter_map(named).collect()
    }

    /// A copy without what only a further search needs.
    pub(super) fn solution(&self) -> Model {
        Model { numbers: self.numbers.clone(), choices: self.choices.clone(), ..Model::default() }
    }

    pub(super) fn len(&self) -> usize {
        self.choices.len()
    }

    /// Keeps only the first choices.
    pub(super) fn truncate(&mut self, count: usize) {
        self.choices.drain(count..).for_each(|(condition, _)| _ = self.outcomes.remove(&condition));
    }

    /// Makes a condition come out as wanted if the earlier choices allow it, and gives how it comes out.
    pub(super) fn prefer(&mut self, terms: &Terms, condition: Value, wanted: bool) -> bool {
        if let Some(&outcome) = self.outcomes.get(&condition) {
            return outcome;
        }
        self.choices.push((condition, wanted));
        let outcome = wanted == self.satisfy(terms, 0, CHANGES, &mut { TRIALS });
        self.choices.pop();
        self.choices.push((condition, outcome));
        self.outcomes.insert(condition, outcome);
        outcome
    }

    /// Tries harder to make the newest choice come out the other way. Sizes that are all 0 make every product 0, which
    /// no single change mends, so they are first raised together, as far as the earlier choices allow.
    pub(super) fn reverse_last(&mut self, terms: &Terms) -> bool {
        let Some((condition, outcome)) = self.choices.pop() else { return false };
        let before = self.numbers.clone();
        let mut sizes = terms.leaves(condition);
        sizes.retain(|&leaf| {
            !matches!(terms.term(leaf), Term::Symbol(Symbol::GroupId(_)))
                && before.get(&leaf).is_none_or(|&number| number == 0)
        });
        for size in SIZES.into_iter().filter(|_| sizes.len() > 1) {
            sizes.iter().for_each(|&leaf| self.try_number(terms, leaf, size));
            self.choices.push((condition, !outcome));
            if self.satisfy(terms, 0, CHANGES, &mut { TRIALS }) {
                self.outcomes.insert(condition, !outcome);
                return true;
            }
            self.choices.pop();
            self.numbers.clone_from(&before);
            self.evaluated.clear();
        }
        self.choices.push((condition, outcome));
        false
    }

    /// Gives a symbol a number, unless that upsets a choice.
    fn try_number(&mut self, terms: &Terms, symbol: TermId, number: u64) {
        let entry = terms.entry(symbol);
        let before = self.evaluate(terms, Value::of(symbol));
        if entry.bounds.contains(number) {
            self.assign(symbol, number);
            if !self.satisfy(terms, entry.symbols, 0, &mut 0) {
                self.assign(symbol, before);
            }
        }
    }

    /// Mends the newest choice and those that depend on the `changed` symbols, or else changes nothing.
    fn satisfy(&mut self, terms: &Terms, changed: SymbolSet, changes: u32, trials: &mut u32) -> bool {
        let broken =
            (0..self.choices.len()).rev().take(if changed == 0 { 1 } else { usize::MAX }).find(|&index| {
                let (condition, outcome) = self.choices[index];
                let may_differ = index + 1 == self.choices.len() || terms.symbols(condition) & changed != 0;
                may_differ && self.evaluate(terms, condition) != u64::from(outcome)
            });
        let Some((condition, outcome)) = broken.map(|index| self.choices[index]) else { return true };
        if changes == 0 {
            return false;
        }
        let mut proposals = Proposals { changes: Vec::new(), inversions_left: INVERSIONS };
        self.invert(terms, condition, outcome.into(), &mut proposals);
        // A number that makes a sum wrap round is a poor witness.
        proposals.changes.sort_by_key(|&(_, number)| number > PLAUSIBLE);
        // Each proposal is tried alone before any is combined with others.
        for further in [0, changes - 1].into_iter().take(changes as usize) {
            for &(symbol, number) in &proposals.changes {
                let Some(left) = trials.checked_sub(1) else { return false };
                *trials = left;
                let before = self.evaluate(terms, Value::of(symbol));
                self.assign(symbol, number);
                if self.satisfy(terms, changed | terms.entry(symbol).symbols, further, trials) {
                    return true;
                }
                self.assign(symbol, before);
            }
        }
        false
    }

    fn assign(&mut self, symbol: TermId, number: u64) {
        self.numbers.insert(symbol, number);
        self.evaluated.clear();
    }

    fn evaluate(&mut self, terms: &Terms, value: Value) -> u64 {
        if let Some(number) =
            value.constant().or_else(|| Some(value.given(*self.evaluated.get(&value.term)?)))
        {
            return number;
        }
        let Some(number) = terms.term(value.term).compute(|operand| Some(self.evaluate(terms, operand)))
        else {
            return value
                .given(self.numbers.get(&value.term).copied().unwrap_or(terms.entry(value.term).bounds.min));
        };
        self.evaluated.insert(value.term, number);
        value.given(number)
    }

    /// Proposes changes that may give a value the wanted number.
    fn invert(&mut self, terms: &Terms, value: Value, wanted: u64, proposals: &mut Proposals) {
        if value.constant().is_some() || proposals.inversions_left == 0 {
            return;
        }
        proposals.inversions_left -= 1;
        let now = self.evaluate(terms, Value::of(value.term));
        let wanted = now & !ones(value.width) | wanted.wrapping_sub(value.offset) & ones(value.width);
        if wanted == now {
            return;
        }
        let wishes = match terms.term(value.term) {
            Term::Wrapped(a) => vec![(a, wanted)],
            Term::Unary(Unary::SignExtend, width, a) => vec![(a, wanted & ones(width))],
            Term::Unary(_, _, a) => vec![(a, wanted), (a, 1 << (wanted % 32))],
            Term::Pair(low, high) => vec![(low, wanted & ones(32)), (high, wanted >> 32)],
            Term::Select(condition, then, otherwise) => match self.evaluate(terms, condition) {
                0 => vec![(otherwise, wanted), (condition, 1)],
                _ => vec![(then, wanted), (condition, 0)],
            },
            Term::Binary(operator, width, a, b) => {
                let [left, right] = [a, b].map(|operand| self.evaluate(terms, operand));
                let firsts =
                    first_operands(operator, wanted, left, right).into_iter().map(|number| (a, number));
                let seconds =
                    second_operands(operator, wanted, left, right).into_iter().map(|number| (b, number));
                // A bitwise term has no width of its own, and a narrower operand cannot take higher bits anyway.
                firsts.chain(seconds).map(|(operand, number)| (operand, number & ones(width))).collect()
            }
            _ => {
                let change = (value.term, wanted);
                if terms.entry(value.term).bounds.contains(wanted) && !proposals.changes.contains(&change) {
                    proposals.changes.push(change);
                }
                return;
            }
        };
        wishes.into_iter().for_each(|(operand, wanted)| self.invert(terms, operand, wanted, proposals));
    }
}

/// A number well above another, for operands that lose their low bits on the way.
fn far_above(number: u64) -> u64 {
    number.wrapping_mul(2).wrapping_add(1024)
}

/// Numbers for `a` that may make `a operator b` come to `wanted`.
fn first_operands(operator: Binary, wanted: u64, a: u64, b: u64) -> Vec<u64> {
    use Binary::*;
    let amount = b % 64;
    match (operator, wanted) {
        (Add, _) => vec![wanted.wrapping_sub(b)],
        (Subtract, _) => vec![wanted.wrapping_add(b)],
        (Multiply, _) => vec![wanted.div_ceil(b.max(1)), wanted / b.max(1)],
        (And, _) => vec![a & !b | wanted],
        (Or, _) => vec![a & b & wanted | wanted & !b],
        (Xor, _) => vec![wanted ^ b],
        (ShiftLeft, _) => vec![wanted >> amount],
        (ShiftRight | SignedShiftRight, _) => vec![wanted << amount | a & !(u64::MAX << amount)],
        (Minimum | Maximum | SignedMinimum | SignedMaximum, _) => vec![wanted],
        (Equal, 0) => vec![b.wrapping_add(1), b.wrapping_sub(1), far_above(b)],
        (Equal, _) => vec![b],
        (Less | SignedLess | Borrow, 0) => vec![b, far_above(b)],
        (Less | SignedLess | Borrow, _) => vec![b.wrapping_sub(1), 0],
        (Carry | AddOverflow | SubtractOverflow, 0) => vec![0],
        (Carry | AddOverflow | SubtractOverflow, _) => vec![b.wrapping_neg()],
    }
}

/// The same for `b`.
fn second_operands(operator: Binary, wanted: u64, a: u64, b: u64) -> Vec<u64> {
    use Binary::*;
    match (operator, wanted) {
        _ if operator.is_commutative() => first_operands(operator, wanted, b, a),
        (Subtract, _) => vec![a.wrapping_sub(wanted)],
        (Less | SignedLess | Borrow, 0) => vec![a, 0],
        (Less | SignedLess | Borrow, _) => vec![a.wrapping_add(1), far_above(a)],
        _ => Vec::new(),
    }
}
