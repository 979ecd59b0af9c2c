//! Writes values as expressions over a kernel's arguments, its work-group's number and the work-item's.

use std::cell::Cell;

use gcnls_isa::semantics::{Binary, Unary, ones};

use super::expression::Expression::{self, Number};
use super::expression::{Linear, Operator};
use super::formula::Coordinates;
use super::names::Names;
use super::sum::{Sum, may_wrap};
use crate::values::{Symbol, Term, Terms, Value};

/// An unknown whose expression has more operations than this is shown by its bounds.
const MOST_OPERATIONS: u32 = 12;

/// What it writes is right in the work-items `items`.
pub struct Writer<'a> {
    pub terms: &'a Terms,
    pub items: &'a [usize],
    pub names: Names<'a>,
    pub coordinates: &'a Coordinates,
}

impl Writer<'_> {
    /// A formula for the known part of a sum.
    pub fn known(&self, sum: &Sum) -> Option<Linear> {
        let points: Vec<_> =
            self.items.iter().map(|&item| item as u64).zip(sum.known.iter().copied()).collect();
        let narrow = || {
            sum.known.iter().all(|&number| number <= ones(32)).then_some(())?;
            Some(Linear::of(1, cast(32, self.coordinates.fit(&points, 32)?.expression(32)), 0))
        };
        self.coordinates.fit(&points, sum.width).or_else(|| (sum.width > 32).then(narrow)?)
    }

    /// One of the unknowns of a sum.
    pub fn unknown(&self, value: Value, width: u8) -> Option<Expression> {
        Walk { writer: self, operations_left: MOST_OPERATIONS.into() }.unknown(value, width)
    }

    pub fn whole(&self, sum: &Sum) -> Option<Expression> {
        Walk { writer: self, operations_left: MOST_OPERATIONS.into() }.sum(sum)
    }
}

struct Walk<'a> {
    writer: &'a Writer<'a>,
    operations_left: Cell<u32>,
}

impl Walk<'_> {
    /// The low `width` bits of a value, in arithmetic of that width, which is 32 or 64.
    fn value(&self, value: Value, width: u8) -> Option<Expression> {
        self.sum(&Sum::new(self.writer.terms, value, width, self.writer.items))
    }

    fn sum(&self, sum: &Sum) -> Option<Expression> {
        let term = |&(factor, value): &(u64, Value)| Some((factor, self.unknown(value, sum.width)?));
        let terms = sum.unknowns.iter().map(term).collect::<Option<_>>()?;
        Some(Linear { terms, constant: 0 }.plus(self.writer.known(sum)?).expression(sum.width))
    }

    fn unknown(&self, value: Value, width: u8) -> Option<Expression> {
        let Writer { terms, names, .. } = self.writer;
        self.operations_left.set(self.operations_left.get().checked_sub(1)?);
        if value.width < width {
            let whole = self.value(Value { width: 64, ..value }, arithmetic(value.width))?;
            return Some(cast(value.width, whole));
        }
        Some(match terms.bare(value)? {
            Term::Symbol(symbol @ Symbol::Preloaded(_)) => narrowed(names.symbol(symbol)?, 64, width),
            Term::Symbol(symbol @ Symbol::LaunchedLanes) => {
                narrowed(names.symbol(symbol)?, terms.lanes() as u8, width)
            }
            Term::Symbol(symbol) => names.symbol(symbol)?,
            Term::Unary(operator, own, a) => {
                let function = match operator {
                    Unary::SignExtend => "i",
                    Unary::Reverse => "reverse",
                    Unary::PopCount => "popcount",
                    Unary::LeadingZeros => "clz",
                    Unary::TrailingZeros => "ctz",
                    Unary::Truncate | Unary::Not => return None,
                };
                Expression::call(format!("{function}{own}"), [self.value(a, arithmetic(own))?])
            }
            // In its own width it is a sum again, whose parts can be gathered.
            Term::Binary(Binary::Add | Binary::Subtract, 32, ..) if width > 32 => {
                cast(32, self.value(value, 32)?)
            }
            Term::Binary(operator, own, a, b) => self.binary(operator, own, [a, b], width)?,
            Term::Select(condition, then, otherwise) => Expression::choice(
                self.value(condition, 32)?,
                self.value(then, width)?,
                self.value(otherwise, width)?,
            ),
            Term::Pair(low, high) => self.pair(low, high)?,
            Term::Ballot(condition) => {
                narrowed(Expression::call("ballot", [self.value(condition, 32)?]), terms.lanes() as u8, width)
            }
            Term::LaneBit(mask) => {
                Expression::call("bit", [self.value(mask, terms.lanes() as u8)?, Expression::name("lane")])
            }
            Term::Zero | Term::Vector | Term::Wrapped(_) | Term::Shuffle(..) | Term::Opaque(..) => {
                return None;
            }
        })
    }

    fn pair(&self, low: Value, high: Value) -> Option<Expression> {
        let Writer { terms, names, .. } = self.writer;
        if let Some(offset) = argument_pair(terms, low, high).filter(|&at| names.is_pair(at) != Some(false)) {
            return Some(names.pair(offset));
        }
        Some(match is_sign_of(terms, low, high) {
            true => Expression::call("i32", [self.value(low, 32)?]),
            false => Expression::call("pair", [self.value(low, 32)?, self.value(high, 32)?]),
        })
    }

    /// An operation of `own` bits, within arithmetic of `width` bits.
    fn binary(&self, operator: Binary, own: u8, [a, b]: [Value; 2], width: u8) -> Option<Expression> {
        use Binary::*;
        let terms = self.writer.terms;
        let is_cut = own < width && may_wrap(terms, operator, own, a, b);
        let is_comparison = operator.result_width(own) == 1;
        let inner = match operator {
            And | Or | Xor => width,
            // The low bits of a product follow from those of its factors.
            Multiply if own > width => width,
            _ if is_cut || is_comparison || own > width => arithmetic(own),
            _ => width,
        };
        if (operator, own, b.constant()) == (ShiftRight, 64, Some(32)) {
            return Some(Expression::call("hi", [self.value(a, 64)?]));
        }
        let result = self.spelled(operator, own, [a, b], inner)?;
        Some(match (is_cut, is_comparison) {
            (true, _) => cast(own, result),
            (_, true) => result,
            _ => narrowed(result, inner, width),
        })
    }

    fn spelled(&self, operator: Binary, own: u8, [a, b]: [Value; 2], width: u8) -> Option<Expression> {
        use Binary::*;
        let terms = self.writer.terms;
        let (left, right) = (self.value(a, width)?, self.value(b, width)?);
        let signed = |operand| match operand {
            Number(number) if number >> (own - 1) == 0 => operand,
            _ => Expression::call(format!("i{own}"), [operand]),
        };
        let amount = |amount: Expression| match terms.bounds(b).max < own.into() {
            true => amount,
            false => amount.infix(Operator::Remainder, Number(own.into())),
        };
        Some(match (operator, b.constant()) {
            (Add, _) => left.infix(Operator::Add, right),
            (Subtract, _) => left.infix(Operator::Subtract, right),
            (Multiply, _) => left.product(right, width),
            (And, _) => left.infix(Operator::And, right),
            (Or, _) => left.infix(Operator::Or, right),
            (Xor, Some(1)) if terms.bounds(a).max == 1 => left.negated(),
            (Xor, _) => left.infix(Operator::Xor, right),
            (ShiftLeft, _) => left.infix(Operator::ShiftLeft, amount(right)),
            (ShiftRight, Some(bits @ ..16)) => left.infix(Operator::Divide, Number(1 << bits)),
            (ShiftRight, _) => left.infix(Operator::ShiftRight, amount(right)),
            (SignedShiftRight, _) => signed(left).infix(Operator::ShiftRight, amount(right)),
            (Minimum, _) => Expression::call("min", [left, right]),
            (Maximum, _) => Expression::call("max", [left, right]),
            (SignedMinimum, _) => Expression::call("min", [left, right].map(signed)),
            (SignedMaximum, _) => Expression::call("max", [left, right].map(signed)),
            (Equal, _) => left.infix(Operator::Equal, right),
            (Less | Borrow, _) => left.infix(Operator::Less, right),
            (SignedLess, _) => signed(left).infix(Operator::Less, signed(right)),
            (Carry, _) => Expression::call(format!("carry{own}"), [left, right]),
            (AddOverflow | SubtractOverflow, _) => return None,
        })
    }
}

/// The offset of the first, if two values are neighbours in the argument segment.
pub fn argument_pair(terms: &Terms, low: Value, high: Value) -> Option<u64> {
    match (terms.bare(low)?, terms.bare(high)?) {
        (Term::Symbol(Symbol::Argument(low)), Term::Symbol(Symbol::Argument(high))) => {
            (low.wrapping_add(4) == high).then_some(low)
        }
        _ => None,
    }
}

/// Whether a high half extends the sign of a low one.
pub fn is_sign_of(terms: &Terms, low: Value, high: Value) -> bool {
    terms.bare(high) == Some(Term::Binary(Binary::SignedShiftRight, 32, low, Value::number(31)))
}

/// The width in which an operation of so many bits is written.
fn arithmetic(width: u8) -> u8 {
    if width > 32 { 64 } else { 32 }
}

/// The low bits of an expression.
fn cast(width: u8, whole: Expression) -> Expression {
    Expression::call(format!("u{width}"), [whole])
}

fn narrowed(whole: Expression, own: u8, width: u8) -> Expression {
    if own > width { Expression::call("lo", [whole]) } else { whole }
}
