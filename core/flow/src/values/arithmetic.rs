//! The operations on values, with the rules that keep them in one form: an unknown part, plus a vector, plus a number.

use gcnls_isa::semantics::{Binary, Unary, ones};

use super::bounds::Bounds;
use super::terms::{Spread, Symbol, Term, TermId, Terms, Value};

/// A value as a sum of `width` bits. Either part may be zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parts {
    pub unknown: Value,
    /// A vector, or a constant.
    pub known: Value,
}

impl Terms {
    pub fn unary(&mut self, operator: Unary, width: u8, a: Value) -> Value {
        match (operator, a.constant()) {
            (_, Some(a)) => Value::number(operator.fold(width, a)),
            (Unary::Truncate, _) => self.truncate(a, width),
            (Unary::Not, _) => self.binary(Binary::Xor, width, a, Value::number(ones(width))),
            (Unary::SignExtend, _) if self.bounds(a).max >> (width - 1) == 0 => a,
            _ => self.fold(Term::Unary(operator, width, a)),
        }
    }

    #[inline]
    pub fn binary(&mut self, operator: Binary, width: u8, a: Value, b: Value) -> Value {
        match (a.constant(), b.constant()) {
            (Some(a), Some(b)) => Value::number(operator.fold(width, a, b)),
            _ if operator.is_commutative() && self.rank(a) > self.rank(b) => {
                self.simplify(operator, width, b, a)
            }
            _ => self.simplify(operator, width, a, b),
        }
    }

    /// The order of the operands of a commutative operation: the better known comes second.
    fn rank(&self, value: Value) -> (bool, bool, Value) {
        (value.constant().is_some(), self.is_known(value), value)
    }

    fn simplify(&mut self, operator: Binary, width: u8, a: Value, b: Value) -> Value {
        use Binary::*;
        if matches!(operator, And | ShiftRight)
            && b.constant().is_some()
            && let Some(fields) = self.as_fields(a, width)
        {
            let [unknown, known] = fields.map(|field| self.binary(operator, width, field, b));
            return self.binary(Or, width, unknown, known);
        }
        let is_flag = |terms: &Terms| terms.bounds(a).max == 1;
        match (operator, b.constant()) {
            (Add, Some(number)) => self.plus(a, number, width),
            (Add, None) => self.add(width, a, b),
            (Subtract, Some(number)) => self.plus(a, number.wrapping_neg(), width),
            (Subtract, None) => self.subtract(width, a, b),
            (Multiply, Some(factor)) => self.scale(width, a, factor),
            (ShiftLeft, Some(amount)) => self.scale(width, a, 1 << (amount & u64::from(width - 1))),
            (ShiftRight | SignedShiftRight, Some(0)) => a,
            (ShiftRight, Some(32)) if width == 64 => self.high_half(a),
            (And | Or | Xor, _) => self.bitwise(operator, width, a, b),
            (Equal, Some(1)) if is_flag(self) => a,
            (Equal, Some(0)) if is_flag(self) => self.bitwise(Xor, 1, a, Value::number(1)),
            (Equal, _) if (a.term, a.width) == (b.term, b.width) => Value::number((a == b).into()),
            (Less | SignedLess | Borrow, _) if a == b => Value::ZERO,
            _ => self.operation(operator, width, a, b),
        }
    }

    /// An unknown and a vector that lie in different bits of a value, as a group's number and a work-item's do in a
    /// global index.
    fn as_fields(&mut self, a: Value, width: u8) -> Option<[Value; 2]> {
        let fields = match self.term(a.term) {
            Term::Binary(Binary::Or, _, unknown, known) if a == Value::of(a.term) => [unknown, known],
            Term::Binary(Binary::Add, own, _, known) if self.is_known(known) && own.min(a.width) >= width => {
                let Parts { unknown, known } = self.parts(a, width);
                [unknown, known]
            }
            _ => return None,
        };
        let [unknown, known] = fields.map(|field| self.bounds(field).possible());
        (self.term(fields[1].term) == Term::Vector && unknown & known == 0).then_some(fields)
    }

    /// An operation on one of two known values is one of two known values. So masks that a compiler makes of a scalar
    /// condition lead back to that condition.
    pub(super) fn operation(&mut self, operator: Binary, width: u8, a: Value, b: Value) -> Value {
        let term = Term::Binary(operator, width, a, b);
        self.remembered(term, |terms| match terms.as_choice(a).filter(|_| terms.is_known(b)) {
            Some((condition, arms)) => {
                let [then, otherwise] = arms.map(|arm| terms.binary(operator, width, arm, b));
                terms.select(condition, then, otherwise)
            }
            None => terms.make(term),
        })
    }

    /// The scalar condition that picks between two known values, and those.
    pub(super) fn as_choice(&mut self, value: Value) -> Option<(Value, [Value; 2])> {
        let Term::Select(condition, then, otherwise) = self.term(value.term) else { return None };
        (self.spread(condition) <= Spread::Wave && self.is_known(then) && self.is_known(otherwise))
            .then(|| (condition, [then, otherwise].map(|arm| self.instead_of_term(value, arm))))
    }

    /// A value, with another in place of its term.
    pub(super) fn instead_of_term(&mut self, value: Value, term: Value) -> Value {
        if value == Value::of(value.term) {
            return term;
        }
        let term = self.truncate(term, value.width);
        self.plus(term, value.offset, value.width)
    }

    pub fn truncate(&mut self, a: Value, width: u8) -> Value {
        if a.width <= width {
            return a;
        }
        let low = self.value(a.term, a.offset, width);
        match self.term(a.term) {
            _ if low.width == 64 => low,
            Term::Vector => self.fold(Term::Wrapped(low)),
            Term::Binary(Binary::Or | Binary::Add, ..)
                if let Some([unknown, known]) = self.as_fields(a, width)
                    && let Some(number) = self.bounds(unknown).truncate(width).number() =>
            {
                let known = self.truncate(known, width);
                self.plus(known, number, width)
            }
            // Compilers use `v_mad_u64_u32` for 32 bits, with any register as the high half of the addend.
            Term::Binary(Binary::Add, 64, pair, known)
                if width <= 32
                    && self.is_known(known)
                    && matches!(self.term(pair.term), Term::Pair(half, _) if self.is_known(half)) =>
            {
                let [half, known] = [pair, known].map(|operand| self.truncate(operand, width));
                let sum = self.binary(Binary::Add, width, half, known);
                self.instead_of_term(low, sum)
            }
            Term::Pair(half, _) if width <= 32 => self.instead_of_term(low, half),
            Term::Unary(Unary::SignExtend, from, narrow) if width <= from => {
                self.instead_of_term(low, narrow)
            }
            _ => self.bounds(low).number().map_or(low, Value::number),
        }
    }

    /// The same value, in a form whose number can be taken out of a sum of this width.
    #[inline]
    fn opened(&mut self, a: Value, width: u8) -> Value {
        if a.width >= width { a } else { self.fold(Term::Wrapped(a)) }
    }

    #[inline]
    pub fn plus(&mut self, a: Value, number: u64, width: u8) -> Value {
        if number & ones(width) == 0 {
            return a;
        }
        let a = self.opened(a, width);
        self.value(a.term, a.offset.wrapping_add(number), width)
    }

    /// A term as an unknown part and a vector's term.
    fn split(&self, term: TermId, width: u8) -> [Value; 2] {
        let [unknown, vector] = match self.term(term) {
            Term::Zero | Term::Vector => [TermId::ZERO, term],
            Term::Binary(Binary::Add, own, a, b) if own >= width && self.is_known(b) => [a.term, b.term],
            _ => [term, TermId::ZERO],
        };
        [unknown, vector].map(|term| self.value(term, 0, width))
    }

    pub fn parts(&mut self, a: Value, width: u8) -> Parts {
        let a = self.opened(a, width);
        let [unknown, vector] = self.split(a.term, width);
        Parts { unknown, known: self.plus(vector, a.offset, width) }
    }

    /// The sum of two values, neither of which has both an unknown part and a vector.
    fn sum(&mut self, width: u8, a: Value, b: Value) -> Value {
        let [a, b] = [a, b].map(|value| self.opened(value, width));
        let mut terms = [a, b].map(|value| self.value(value.term, 0, width));
        if self.rank(terms[0]) > self.rank(terms[1]) {
            terms.swap(0, 1);
        }
        let sum = match terms {
            [a, Value::ZERO] => a,
            [a, b] => self.fold(Term::Binary(Binary::Add, width, a, b)),
        };
        self.plus(sum, a.offset.wrapping_add(b.offset), width)
    }

    fn add(&mut self, width: u8, a: Value, b: Value) -> Value {
        if self.is_known(a) {
            return self.sum(width, a, b);
        }
        let [a, b] = [a, b].map(|value| self.parts(value, width));
        let unknown = self.sum(width, a.unknown, b.unknown);
        let known = self.sum(width, a.known, b.known);
        self.sum(width, unknown, known)
    }

    fn subtract(&mut self, width: u8, a: Value, b: Value) -> Value {
        let [a, b] = [a, b].map(|value| self.parts(value, width));
        let unknown = match b.unknown {
            Value::ZERO => a.unknown,
            same if same == a.unknown => Value::ZERO,
            _ => self.fold(Term::Binary(Binary::Subtract, width, a.unknown, b.unknown)),
        };
        let known = match b.known.constant() {
            Some(number) => self.plus(a.known, number.wrapping_neg(), width),
            None => self.fold(Term::Binary(Binary::Subtract, width, a.known, b.known)),
        };
        self.sum(width, unknown, known)
    }

    fn scale(&mut self, width: u8, a: Value, factor: u64) -> Value {
        let a = self.opened(a, width);
        let [unknown, vector] = self.split(a.term, width).map(|part| self.scale_term(width, part, factor));
        let product = self.sum(width, unknown, vector);
        self.plus(product, a.offset.wrapping_mul(factor), width)
    }

    fn scale_term(&mut self, width: u8, a: Value, factor: u64) -> Value {
        let factor = factor & ones(width);
        match self.term(a.term) {
            Term::Zero => Value::ZERO,
            _ if factor == 1 => a,
            Term::Binary(Binary::Multiply, own, inner, Value { term: TermId::ZERO, offset: earlier, .. })
                if own == width =>
            {
                self.scale(width, inner, earlier.wrapping_mul(factor))
            }
            _ => self.operation(Binary::Multiply, width, a, Value::number(factor)),
        }
    }

    /// The condition is 0 or 1.
    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        let arm = |terms: &Terms, value: Value, is_then: bool| match terms.bare(value) {
            Some(Term::Select(inner, then, otherwise)) if inner == condition => {
                if is_then {
                    then
                } else {
                    otherwise
                }
            }
            _ => value,
        };
        match (condition.constant(), arm(self, then, true), arm(self, otherwise, false)) {
            (Some(0), _, only) | (Some(_), only, _) => only,
            (_, then, otherwise) if then == otherwise => then,
            (_, Value { term: TermId::ZERO, offset: 1, .. }, Value::ZERO) => condition,
            (_, Value::ZERO, one @ Value { term: TermId::ZERO, offset: 1, .. }) => {
                self.binary(Binary::Xor, 1, condition, one)
            }
            (_, then, otherwise) => self.fold(Term::Select(condition, then, otherwise)),
        }
    }

    /// Puts fields that do not overlap into one register, each at its bit.
    pub(super) fn pack(&mut self, fields: &[(Value, u64)]) -> Value {
        fields.iter().fold(Value::ZERO, |packed, &(field, bit)| {
            let placed = self.binary(Binary::ShiftLeft, 32, field, Value::number(bit));
            self.binary(Binary::Or, 32, packed, placed)
        })
    }

    /// A register's value as a part that all lanes of a wave share, and a vector. The vector is zero if it has no
    /// such form.
    fn scalar_and_vector(&mut self, a: Value) -> (Value, Value) {
        let opened = self.opened(a, 32);
        match self.split(opened.term, 32) {
            [scalar, vector]
                if self.spread(scalar) <= Spread::Wave && self.spread(vector) == Spread::Lane =>
            {
                (self.plus(scalar, opened.offset, 32), vector)
            }
            _ => (a, Value::ZERO),
        }
    }

    /// An unknown that stands for either of a register's two values. A vector that both add is kept.
    pub fn join(&mut self, a: Value, b: Value, loosen: fn(Bounds) -> Bounds) -> Value {
        if a == Value::UNKNOWN || b == Value::UNKNOWN {
            return Value::UNKNOWN;
        }
        let (a, b, vector) = match [a, b].map(|value| self.scalar_and_vector(value)) {
            [(a, vector), (b, same)] if vector == same => (a, b, vector),
            _ => (a, b, Value::ZERO),
        };
        let spread = self.spread(a).max(self.spread(b)).max(Spread::Wave);
        let either = self.symbol(spread, loosen(self.bounds(a).join(self.bounds(b))));
        self.sum(32, either, vector)
    }

    /// Whether a result of [`Terms::join`] stands for another value too.
    pub(super) fn covers(&mut self, joined: Value, other: Value) -> bool {
        let (either, vector) = self.scalar_and_vector(joined);
        let (other, own_vector) =
            if vector == Value::ZERO { (other, vector) } else { self.scalar_and_vector(other) };
        matches!(self.bare(either), Some(Term::Symbol(Symbol::Unknown(_))))
            && own_vector == vector
            && self.spread(other) <= self.spread(either)
            && self.bounds(either).covers(self.bounds(other))
    }
}
