//! A domain with constant folding in front of it, so that an instruction's constants and modifiers cost it nothing.

use super::{Binary, Domain, Unary, ones};
use crate::{Registers, modifiers::BitRange};

#[derive(Clone, Copy)]
pub enum Term<V> {
    Constant(u64),
    Value(V),
}

pub struct Folder<'d, D> {
    pub domain: &'d mut D,
}

impl<V: Copy, D: Domain<Value = V>> Folder<'_, D> {
    pub fn value(&mut self, term: Term<V>) -> V {
        match term {
            Term::Constant(bits) => self.domain.constant(bits),
            Term::Value(value) => value,
        }
    }

    pub fn unknown(&mut self, width: u8) -> Term<V> {
        Term::Value(self.domain.unknown(width))
    }

    pub fn lane(&mut self) -> Term<V> {
        Term::Value(self.domain.lane())
    }

    pub fn read(&mut self, registers: Registers) -> Term<V> {
        Term::Value(self.domain.read(registers))
    }

    pub fn unary(&mut self, operator: Unary, width: u8, a: Term<V>) -> Term<V> {
        match a {
            Term::Constant(a) => Term::Constant(operator.fold(width, a)),
            Term::Value(a) => Term::Value(self.domain.unary(operator, width, a)),
        }
    }

    pub fn binary(&mut self, operator: Binary, width: u8, a: Term<V>, b: Term<V>) -> Term<V> {
        use {Binary::*, Term::Constant};
        match (operator, a, b) {
            (_, Constant(a), Constant(b)) => Constant(operator.fold(width, a, b)),
            (And | Or | Xor, Constant(_), _) => self.binary(operator, width, b, a),
            (Or | Xor | ShiftLeft | ShiftRight | SignedShiftRight, _, Constant(0)) => a,
            (And, _, Constant(0)) => b,
            (And, _, Constant(mask)) if mask == ones(width) => a,
            (Or, _, Constant(mask)) if mask == ones(width) => b,
            _ => {
                let a = self.value(a);
                let b = self.value(b);
                Term::Value(self.domain.binary(operator, width, a, b))
            }
        }
    }

    /// A 32-bit operation with a constant.
    pub fn with(&mut self, a: Term<V>, operator: Binary, b: u64) -> Term<V> {
        self.binary(operator, 32, a, Term::Constant(b))
    }

    pub fn select(&mut self, condition: Term<V>, then: Term<V>, otherwise: Term<V>) -> Term<V> {
        match condition {
            Term::Constant(0) => otherwise,
            Term::Constant(_) => then,
            Term::Value(condition) => {
                let [then, otherwise] = [then, otherwise].map(|term| self.value(term));
                Term::Value(self.domain.select(condition, then, otherwise))
            }
        }
    }

    pub fn lane_bit(&mut self, mask: Term<V>) -> Term<V> {
        match mask {
            Term::Constant(mask @ (0 | u64::MAX)) => Term::Constant(mask & 1),
            _ => {
                let mask = self.value(mask);
                Term::Value(self.domain.lane_bit(mask))
            }
        }
    }

    pub fn ballot(&mut self, condition: Term<V>) -> Term<V> {
        let condition = self.value(condition);
        Term::Value(self.domain.ballot(condition))
    }

    pub fn shuffle(&mut self, value: Term<V>, from_lane: Term<V>) -> Term<V> {
        let [value, from_lane] = [value, from_lane].map(|term| self.value(term));
        Term::Value(self.domain.shuffle(value, from_lane))
    }

    pub fn scatter(&mut self, value: Term<V>, to_lane: Term<V>) -> Term<V> {
        let [value, to_lane] = [value, to_lane].map(|term| self.value(term));
        Term::Value(self.domain.scatter(value, to_lane))
    }

    /// Some bits of a 32-bit value, moved down to bit 0.
    pub fn extract(&mut self, word: Term<V>, bits: BitRange) -> Term<V> {
        let shifted = self.with(word, Binary::ShiftRight, bits.low.into());
        if bits.low + bits.width < 32 { self.unary(Unary::Truncate, bits.width, shifted) } else { shifted }
    }

    /// Extends the sign of the low `from` bits to `to` bits.
    pub fn sign_extend(&mut self, a: Term<V>, from: u8, to: u8) -> Term<V> {
        let extended = self.unary(Unary::SignExtend, from, a);
        self.unary(Unary::Truncate, to, extended)
    }
}
