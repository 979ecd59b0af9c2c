//! Expressions as users read them: C's notation, in unsigned arithmetic of the operand's width.

use std::fmt;

use gcnls_isa::semantics::{ones, signed};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expression {
    Number(u64),
    Name(String),
    Infix(Box<Expression>, Operator, Box<Expression>),
    Call(String, Vec<Expression>),
    /// `condition ? then : otherwise`.
    Choice(Box<[Expression; 3]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Equal,
    Unequal,
    Less,
    AtLeast,
}

use Expression::{Call, Choice, Infix, Name, Number};
use Operator::*;

impl Operator {
    fn sign(self) -> &'static str {
        ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "==", "!=", "<", ">="][self as usize]
    }

    fn is_product(self) -> bool {
        matches!(self, Multiply | Divide | Remainder)
    }

    fn is_sum(self) -> bool {
        matches!(self, Add | Subtract)
    }

    /// The comparison that holds where this one does not.
    fn opposite(self) -> Option<Operator> {
        let pairs = [(Equal, Unequal), (Unequal, Equal), (Less, AtLeast), (AtLeast, Less)];
        pairs.into_iter().find(|&(own, _)| own == self).map(|(_, opposite)| opposite)
    }

    /// Whether an operand reads well without parentheses. Few know by heart how C ranks `^` against `+`.
    fn takes_bare(self, inner: Operator, is_left: bool) -> bool {
        match self {
            Add | Subtract => inner.is_product() || is_left && inner.is_sum(),
            Equal | Unequal | Less | AtLeast => inner.is_product() || inner.is_sum(),
            Remainder => is_left && inner == Divide,
            Multiply | And | Or | Xor => inner == self,
            Divide | ShiftLeft | ShiftRight => false,
        }
    }

    fn apply(self, a: u64, b: u64) -> Option<u64> {
        Some(match self {
            Add => a.wrapping_add(b),
            Subtract => a.wrapping_sub(b),
            Multiply => a.wrapping_mul(b),
            Divide => a.checked_div(b)?,
            Remainder => a.checked_rem(b)?,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            ShiftLeft => a.checked_shl(b.try_into().ok()?)?,
            ShiftRight => a.checked_shr(b.try_into().ok()?)?,
            Equal => (a == b).into(),
            Unequal => (a != b).into(),
            Less => (a < b).into(),
            AtLeast => (a >= b).into(),
        })
    }
}

impl Expression {
    pub fn name(name: impl Into<String>) -> Expression {
        Name(name.into())
    }

    pub fn call<const N: usize>(function: impl Into<String>, arguments: [Expression; N]) -> Expression {
        Call(function.into(), arguments.into())
    }

    pub fn choice(condition: Expression, then: Expression, otherwise: Expression) -> Expression {
        match (then, otherwise) {
            (Number(1), Number(0)) => condition,
            (Number(0), Number(1)) => condition.negated(),
            (then, otherwise) => Choice([condition, then, otherwise].into()),
        }
    }

    pub fn infix(self, operator: Operator, right: Expression) -> Expression {
        match (self, operator, right) {
            (Number(1), Multiply, only) | (only, Divide, Number(1)) | (only, Xor, Number(0)) => only,
            (left, _, right) => Infix(left.into(), operator, right.into()),
        }
    }

    /// With the numbers of both sides gathered in one factor, which comes first.
    pub fn product(self, other: Expression, width: u8) -> Expression {
        let mut number = 1u64;
        let mut rest = Vec::new();
        let mut pending = vec![other, self];
        while let Some(factor) = pending.pop() {
            match factor {
                Infix(left, Multiply, right) => pending.extend([*right, *left]),
                Number(own) => number = number.wrapping_mul(own) & ones(width),
                other => rest.push(other),
            }
        }
        rest.into_iter().fold(Number(number), |product, factor| product.infix(Multiply, factor))
    }

    pub fn times(self, factor: u64) -> Expression {
        Number(factor).infix(Multiply, self)
    }

    /// Of a condition.
    pub fn negated(self) -> Expression {
        match self {
            Infix(left, operator, right) if let Some(opposite) = operator.opposite() => {
                Infix(left, opposite, right)
            }
            flag => flag.infix(Equal, Number(0)),
        }
    }

    /// The number of its names, numbers and operators.
    pub fn size(&self) -> usize {
        1 + match self {
            Number(_) | Name(_) => 0,
            Infix(left, _, right) => left.size() + right.size(),
            Call(_, arguments) => arguments.iter().map(Expression::size).sum(),
            Choice(parts) => parts.iter().map(Expression::size).sum(),
        }
    }

    /// `None` if it has a call, or a name without a number.
    pub fn evaluate(&self, width: u8, number_of: &impl Fn(&str) -> Option<u64>) -> Option<u64> {
        let operand = |operand: &Expression| operand.evaluate(width, number_of);
        let number = match self {
            Number(number) => *number,
            Name(name) => number_of(name)?,
            Infix(left, operator, right) => operator.apply(operand(left)?, operand(right)?)?,
            Choice(parts) => operand(&parts[if operand(&parts[0])? != 0 { 1 } else { 2 }])?,
            Call(..) => return None,
        };
        Some(number & ones(width))
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let enclosed = |operand: &Expression, is_bare: &dyn Fn(Operator) -> bool| match operand {
            Infix(_, inner, _) if is_bare(*inner) => operand.to_string(),
            Infix(..) | Choice(_) => format!("({operand})"),
            _ => operand.to_string(),
        };
        match self {
            Number(number) => f.write_str(&numeral(*number)),
            Name(name) => f.write_str(name),
            // A sign binds tighter than `/` and `%`, which only a product can bear.
            Infix(left, Subtract, right) if **left == Number(0) => {
                write!(f, "-{}", enclosed(right, &|inner| inner == Multiply))
            }
            Infix(left, operator, right) => {
                let second = match (operator, &**right) {
                    (And | Or, Number(mask @ 10..)) => format!("{mask:#x}"),
                    _ => enclosed(right, &|inner| operator.takes_bare(inner, false)),
                };
                let first = enclosed(left, &|inner| operator.takes_bare(inner, true));
                write!(f, "{first} {} {second}", operator.sign())
            }
            Call(function, arguments) => {
                write!(f, "{function}({})", Vec::from_iter(arguments.iter().map(Self::to_string)).join(", "))
            }
            Choice(parts) => {
                let is_bare = |inner: Operator| inner.is_product() || inner.is_sum();
                let condition = enclosed(&parts[0], &|inner| inner.opposite().is_some());
                write!(
                    f,
                    "{condition} ? {} : {}",
                    enclosed(&parts[1], &is_bare),
                    enclosed(&parts[2], &is_bare)
                )
            }
        }
    }
}

/// Offsets and strides read best in decimal, and what is larger in hexadecimal.
pub fn numeral(number: u64) -> String {
    if number < 1 << 18 { number.to_string() } else { format!("{number:#x}") }
}

/// The magnitude of a number that is better read as negative. Flags such as `0x80000000` are not.
pub fn as_negative(number: u64, width: u8) -> Option<u64> {
    let number = signed(number, width);
    (number < 0 && number.unsigned_abs() >> (width * 3 / 4) == 0).then(|| number.unsigned_abs())
}

/// A sum of multiples of expressions, and a number.
#[derive(Clone, Debug, Default)]
pub struct Linear {
    pub terms: Vec<(u64, Expression)>,
    pub constant: u64,
}

impl Linear {
    pub fn of(factor: u64, expression: Expression, constant: u64) -> Linear {
        Linear { terms: vec![(factor, expression)], constant }
    }

    pub fn plus(mut self, other: Linear) -> Linear {
        self.terms.extend(other.terms);
        Linear { constant: self.constant.wrapping_add(other.constant), ..self }
    }

    /// In the order of its terms, except that it starts with one that is added.
    pub fn expression(&self, width: u8) -> Expression {
        let terms =
            self.terms.iter().map(|(factor, term)| (*factor, Some(term))).chain([(self.constant, None)]);
        let signed_term = |(factor, term): (u64, Option<&Expression>)| {
            let (operator, factor) =
                as_negative(factor, width).map_or((Add, factor & ones(width)), |factor| (Subtract, factor));
            (factor != 0).then(|| {
                (operator, term.map_or(Number(factor), |term| Number(factor).product(term.clone(), width)))
            })
        };
        let mut terms: Vec<_> = terms.filter_map(signed_term).collect();
        let first = terms.iter().position(|&(operator, _)| operator == Add);
        let first = first.map_or(Number(0), |at| terms.remove(at).1);
        terms.into_iter().fold(first, |sum, (operator, term)| sum.infix(operator, term))
    }
}
