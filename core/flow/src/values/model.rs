//! Numbers for the unknowns that all waves share, for which every choice on a path comes out as it was made.
//!
//! To make a choice come out the other way, the wanted result is pushed back through the condition's terms to a
//! symbol. If that upsets an earlier choice, the same is tried for that one. The search may miss a solution, and then
//! the branch is not followed; what it finds has been evaluated, so no path contradicts itself.

use foldhash::HashMap;
use gcnls_isa::semantics::{Binary, Unary, ones};
use smallvec::{SmallVec, smallvec};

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
    evaluated: Evaluated,
}

/// What terms come to under a model's numbers. A change to a symbol outdates only the terms that may depend on it.
#[derive(Default)]
struct Evaluated {
    /// For each term, its number and the time at which that was computed; time 0 is never.
    numbers: Vec<(u64, u32)>,
    /// For each bit of a [`SymbolSet`], the time of the latest change. Empty before the first.
    changes: Vec<u32>,
    latest_change: u32,
}

impl Evaluated {
    fn get(&self, term: TermId, mut symbols: SymbolSet) -> Option<u64> {
        let &(number, time) = self.numbers.get(term.index()).filter(|&&(_, time)| time > 0)?;
        while symbols != 0 && time <= self.latest_change {
            if time <= self.changes[symbols.trailing_zeros() as usize] {
                return None;
            }
            symbols &= symbols - 1;
        }
        Some(number)
    }

    fn set(&mut self, term: TermId, number: u64) {
        if self.numbers.len() <= term.index() {
            self.numbers.resize((term.index() + 1).next_power_of_two(), (0, 0));
        }
        self.numbers[term.index()] = (number, self.latest_change + 1);
    }

    /// Every term that is made of a leaf has all the bits of its set, so one of them is enough.
    fn outdate(&mut self, leaf: SymbolSet) {
        self.changes.resize(SymbolSet::BITS as usize, 0);
        self.latest_change += 1;
        match self.changes.get_mut(leaf.trailing_zeros() as usize) {
            Some(time) => *time = self.latest_change,
            None => self.numbers.clear(),
        }
    }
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
            self.evaluated = Evaluated::default();
        }
        self.choices.push((condition, outcome));
        false
    }

    /// Gives a symbol a number, unless that upsets a choice.
    fn try_number(&mut self, terms: &Terms, symbol: TermId, number: u64) {
        let entry = terms.entry(symbol);
        let before = self.evaluate(terms, Value::of(symbol));
        if entry.bounds.contains(number) {
            self.assign(terms, symbol, number);
            if !self.satisfy(terms, entry.symbols, 0, &mut 0) {
                self.assign(terms, symbol, before);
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
                self.assign(terms, symbol, number);
                if self.satisfy(terms, changed | terms.entry(symbol).symbols, further, trials) {
                    return true;
                }
                self.assign(terms, symbol, before);
            }
        }
        false
    }

    fn assign(&mut self, terms: &Terms, symbol: TermId, number: u64) {
        self.numbers.insert(symbol, number);
        self.evaluated.outdate(terms.entry(symbol).symbols);
    }

    #[inline]
    fn evaluate(&mut self, terms: &Terms, value: Value) -> u64 {
        value.constant().unwrap_or_else(|| value.given(self.evaluate_term(terms, value.term)))
    }

    fn evaluate_term(&mut self, terms: &Terms, id: TermId) -> u64 {
        let entry = terms.entry(id);
        self.evaluated.get(id, entry.symbols).unwrap_or_else(|| {
            let computed = entry.term.compute(|operand| Some(self.evaluate(terms, operand)));
            let number = computed.or_else(|| self.numbers.get(&id).copied()).unwrap_or(entry.bounds.min);
            self.evaluated.set(id, number);
            number
        })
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
        let wishes: SmallVec<[_; 6]> = match terms.term(value.term) {
            Term::Wrapped(a) => smallvec![(a, wanted)],
            Term::Unary(Unary::SignExtend, width, a) => smallvec![(a, wanted & ones(width))],
            Term::Unary(_, _, a) => smallvec![(a, wanted), (a, 1 << (wanted % 32))],
            Term::Pair(low, high) => smallvec![(low, wanted & ones(32)), (high, wanted >> 32)],
            Term::Select(condition, then, otherwise) => match self.evaluate(terms, condition) {
                0 => smallvec![(otherwise, wanted), (condition, 1)],
                _ => smallvec![(then, wanted), (condition, 0)],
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

type Guesses = SmallVec<[u64; 3]>;

/// A number well above another, for operands that lose their low bits on the way.
fn far_above(number: u64) -> u64 {
    number.wrapping_mul(2).wrapping_add(1024)
}

/// Numbers for `a` that may make `a operator b` come to `wanted`.
fn first_operands(operator: Binary, wanted: u64, a: u64, b: u64) -> Guesses {
    use Binary::*;
    let amount = b % 64;
    match (operator, wanted) {
        (Add, _) => smallvec![wanted.wrapping_sub(b)],
        (Subtract, _) => smallvec![wanted.wrapping_add(b)],
        (Multiply, _) => smallvec![wanted.div_ceil(b.max(1)), wanted / b.max(1)],
        (And, _) => smallvec![a & !b | wanted],
        (Or, _) => smallvec![a & b & wanted | wanted & !b],
        (Xor, _) => smallvec![wanted ^ b],
        (ShiftLeft, _) => smallvec![wanted >> amount],
        (ShiftRight | SignedShiftRight, _) => smallvec![wanted << amount | a & !(u64::MAX << amount)],
        (Minimum | Maximum | SignedMinimum | SignedMaximum, _) => smallvec![wanted],
        (Equal, 0) => smallvec![b.wrapping_add(1), b.wrapping_sub(1), far_above(b)],
        (Equal, _) => smallvec![b],
        (Less | SignedLess | Borrow, 0) => smallvec![b, far_above(b)],
        (Less | SignedLess | Borrow, _) => smallvec![b.wrapping_sub(1), 0],
        (Carry | AddOverflow | SubtractOverflow, 0) => smallvec![0],
        (Carry | AddOverflow | SubtractOverflow, _) => smallvec![b.wrapping_neg()],
    }
}

/// The same for `b`.
fn second_operands(operator: Binary, wanted: u64, a: u64, b: u64) -> Guesses {
    use Binary::*;
    match (operator, wanted) {
        _ if operator.is_commutative() => first_operands(operator, wanted, b, a),
        (Subtract, _) => smallvec![a.wrapping_sub(wanted)],
        (Less | SignedLess | Borrow, 0) => smallvec![a, 0],
        (Less | SignedLess | Borrow, _) => smallvec![a.wrapping_add(1), far_above(a)],
        _ => Guesses::new(),
    }
}
