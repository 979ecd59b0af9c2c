//! 64-bit values in two registers: splitting them, and recognising them again, also after an addition by halves.

use foldhash::HashSet;
use gcnls_isa::semantics::Binary;
use gcnls_isa::{Register, Registers};

use super::bounds::Bounds;
use super::register_file::RegisterFile;
use super::terms::{Spread, Symbol, Term, Terms, Value};

impl Terms {
    /// A symbol in place of [`Value::UNKNOWN`].
    #[inline]
    pub(super) fn named(&mut self, value: Value, register: Register) -> Value {
        if value != Value::UNKNOWN {
            return value;
        }
        self.symbol(if register.is_vector() { Spread::Lane } else { Spread::Wave }, Bounds::of_width(32))
    }

    pub(super) fn exec_registers(&self) -> Registers {
        Register::EXEC_LO.tuple((self.lanes() / 32) as u8)
    }

    /// One register or two.
    pub(super) fn read(&mut self, file: &RegisterFile, registers: Registers) -> Value {
        let low = self.named(file.get(registers.first), registers.first);
        if registers.count == 1 {
            return low;
        }
        let high = self.named(file.get(registers.first.offset(1)), registers.first);
        self.pair(low, high)
    }

    pub(super) fn write(&mut self, file: &mut RegisterFile, registers: Registers, value: Value) {
        registers.iter().zip(self.halves(value)).for_each(|(register, half)| file.set(register, half));
    }

    pub fn halves(&mut self, value: Value) -> [Value; 2] {
        [self.truncate(value, 32), self.high_half(value)]
    }

    pub(super) fn high_half(&mut self, value: Value) -> Value {
        if let Some(number) = value.constant() {
            return Value::number(number >> 32);
        }
        match self.bare(value) {
            _ if value.width <= 32 || self.bounds(value).max >> 32 == 0 => Value::ZERO,
            Some(Term::Pair(_, high)) => high,
            _ => self.operation(Binary::ShiftRight, 64, value, Value::number(32)),
        }
    }

    pub fn pair(&mut self, low: Value, high: Value) -> Value {
        let term = Term::Pair(low, high);
        match (low.constant(), high.constant()) {
            (Some(low), Some(high)) => Value::number(low | high << 32),
            (_, Some(0)) => low,
            _ => {
                self.remembered(term, |terms| terms.recognise(low, high).unwrap_or_else(|| terms.make(term)))
            }
        }
    }

    /// The offsets of the arguments that are terms of a sum, as a pointer is of an address or of its low half.
    /// One that is also subtracted does not count.
    pub fn added_arguments(&self, sum: Value) -> Vec<u64> {
        let mut seen = HashSet::default();
        let mut offsets = Vec::new();
        let mut pending = vec![(sum, true)];
        while let Some((value, is_added)) = pending.pop() {
            match self.term(value.term) {
                _ if value.width < 32 || !seen.insert((value.term, is_added)) => {}
                Term::Symbol(Symbol::Argument(offset)) => offsets.push((offset, is_added)),
                Term::Binary(Binary::Add, _, a, b) => pending.extend([(a, is_added), (b, is_added)]),
                Term::Binary(Binary::Subtract, _, a, b) => pending.extend([(a, is_added), (b, !is_added)]),
                Term::Pair(low, _) | Term::Wrapped(low) => pending.push((low, is_added)),
                _ => {}
            }
        }
        offsets
            .iter()
            .map(|&(offset, _)| offset)
            .filter(|&offset| !offsets.contains(&(offset, false)))
            .collect()
    }

    /// The value that two halves were made from.
    fn recognise(&mut self, low: Value, high: Value) -> Option<Value> {
        if let Some(Term::Binary(Binary::ShiftRight, 64, whole, amount)) = self.bare(high)
            && amount == Value::number(32)
            && self.truncate(whole, 32) == low
        {
            return Some(whole);
        }
        if let Some((condition, highs)) = self.as_choice(high) {
            let (same, lows) = if self.is_known(low) { (condition, [low; 2]) } else { self.as_choice(low)? };
            let [then, otherwise] = [0, 1].map(|arm| self.pair(lows[arm], highs[arm]));
            return (same == condition).then(|| self.select(condition, then, otherwise));
        }
        self.added_by_halves(low, high)
    }

    /// A high half that adds the carry of its low half is the high half of a 64-bit sum.
    fn added_by_halves(&mut self, low: Value, high: Value) -> Option<Value> {
        let parts = self.parts(high, 32);
        let (operator, [first, second]) = self.as_sum(parts.unknown)?;
        let (rest, (a, b)) = match self.carry_of(operator, second, low) {
            Some(operands) => (first, operands),
            None => (second, self.carry_of(operator, first, low).filter(|_| operator == Binary::Add)?),
        };
        // The rest of the high half belongs to the operands' own high halves. Any share gives the same sum.
        let (a_high, b_high) = match self.as_sum(rest).filter(|&(own, _)| own == operator) {
            Some((Binary::Add, [first, second])) if self.belong_together(a, second) => (second, first),
            Some((_, [first, second])) if !self.belong_together(a, rest) => (first, second),
            _ if operator == Binary::Add && self.belong_together(b, rest) => (Value::ZERO, rest),
            _ => (rest, Value::ZERO),
        };
        let (a, b) = (self.pair(a, a_high), self.pair(b, b_high));
        let sum = self.binary(operator, 64, a, b);
        let known = self.pair(Value::ZERO, parts.known);
        Some(self.binary(Binary::Add, 64, sum, known))
    }

    fn as_sum(&self, value: Value) -> Option<(Binary, [Value; 2])> {
        match self.bare(value)? {
            Term::Binary(operator @ (Binary::Add | Binary::Subtract), 32, a, b) => Some((operator, [a, b])),
            _ => None,
        }
    }

    /// The operands of the addition or subtraction that gave both a flag and a low half.
    fn carry_of(&mut self, operator: Binary, flag: Value, low: Value) -> Option<(Value, Value)> {
        let expected = if operator == Binary::Add { Binary::Carry } else { Binary::Borrow };
        let Term::Binary(own, 32, a, b) = self.bare(flag)? else { return None };
        (own == expected && self.binary(operator, 32, a, b) == low).then_some((a, b))
    }

    fn belong_together(&mut self, low: Value, high: Value) -> bool {
        let whole = self.pair(low, high);
        match (self.bare(whole), self.bare(low), self.bare(high)) {
            (_, Some(Term::Symbol(Symbol::Argument(low))), Some(Term::Symbol(Symbol::Argument(high)))) => {
                low + 4 == high
            }
            (whole, ..) => whole != Some(Term::Pair(low, high)),
        }
    }
}
