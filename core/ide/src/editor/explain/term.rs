//! Expressions over whole numbers of any size, in C's notation.
//!
//! Nothing overflows here, so every wrap is spelt out, as `u32(x)` or `i16(x)`. A term knows its range, by which it
//! leaves out the wraps that change nothing.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Number(i128),
    /// An unsigned value of so many bits.
    Name(String, u8),
    /// `name[high:low]`.
    Bits {
        name: String,
        low: u8,
        width: u8,
    },
    /// The low bits of a term.
    Cast {
        is_signed: bool,
        width: u8,
        of: Box<Term>,
    },
    Not(Box<Term>),
    Infix(Box<Term>, Operator, Box<Term>),
    /// A function whose result is unsigned and has so many bits.
    Call(String, Box<Term>, u8),
    /// `condition ? then : otherwise`.
    Choice(Box<[Term; 3]>),
    /// `mask[lane]`.
    LaneBit(Box<Term>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Minimum,
    Maximum,
    Equal,
    Unequal,
    Less,
    AtLeast,
    Greater,
    AtMost,
}

use Operator::*;
use Term::*;

impl Operator {
    fn sign(self) -> &'static str {
        ["+", "-", "*", "&", "|", "^", "<<", ">>", "min", "max", "==", "!=", "<", ">=", ">", "<="]
            [self as usize]
    }

    fn compares(self) -> bool {
        self.opposite().is_some()
    }

    /// The comparison that holds where this one does not.
    pub fn opposite(self) -> Option<Operator> {
        let pairs = [(Equal, Unequal), (Less, AtLeast), (Greater, AtMost)];
        let mut both_ways = pairs.into_iter().flat_map(|(one, other)| [(one, other), (other, one)]);
        both_ways.find(|&(own, _)| own == self).map(|(_, opposite)| opposite)
    }

    /// Whether an operand needs no parentheses, even for a reader who does not know how C ranks `&` against `==`.
    fn takes_bare(self, inner: Operator, is_left: bool) -> bool {
        match (self, inner) {
            (_, Minimum | Maximum) | (Add | Subtract, Multiply) => true,
            (Add | Subtract, Add | Subtract) => is_left,
            (Multiply | And | Or | Xor, _) => inner == self,
            (_, Add | Subtract | Multiply) => self.compares(),
            _ => false,
        }
    }
}

impl Term {
    pub fn infix(self, operator: Operator, right: Term) -> Term {
        Infix(self.into(), operator, right.into())
    }

    /// The least and the greatest value that it can have, or bounds on them.
    pub fn range(&self) -> (i128, i128) {
        match self {
            Number(number) => (*number, *number),
            Name(_, width) | Bits { width, .. } | Call(_, _, width) => range_of(false, *width),
            Cast { is_signed, width, .. } => range_of(*is_signed, *width),
            Not(term) => (!term.range().1, !term.range().0),
            Infix(left, operator, right) => infix_range(left.range(), *operator, right.range()),
            Choice(parts) => {
                let [then, otherwise] = [parts[1].range(), parts[2].range()];
                (then.0.min(otherwise.0), then.1.max(otherwise.1))
            }
            LaneBit(_) => (0, 1),
        }
    }

    pub fn fits(&self, is_signed: bool, width: u8) -> bool {
        let own = self.range();
        let allowed = range_of(is_signed, width);
        allowed.0 <= own.0 && own.1 <= allowed.1
    }

    /// Its low bits, as an unsigned or a signed number.
    pub fn cast(self, is_signed: bool, width: u8) -> Term {
        match self {
            term if term.fits(is_signed, width) => term,
            Number(number) if is_signed => Number(number << (128 - width) >> (128 - width)),
            Number(number) => Number(number & range_of(false, width).1),
            term if !is_signed && let Some(bits) = term.low_bits(width) => bits,
            term => Cast { is_signed, width, of: term.modulo(width).into() },
        }
    }

    /// A term with the same low bits, without a wrap that only changes higher ones.
    pub fn modulo(self, bits: u8) -> Term {
        match self {
            Cast { width, of, .. } if width >= bits => *of,
            term => term,
        }
    }

    /// Its low bits as a slice, if it is a name or a name shifted right by a number.
    pub fn low_bits(&self, most: u8) -> Option<Term> {
        let (name, low, width) = match self {
            Name(name, width) => (name, 0, *width),
            Bits { name, low, width } => (name, *low, *width),
            Infix(left, ShiftRight, right) => match (&**left, &**right) {
                (Name(name, width), &Number(low)) if low < (*width).into() => {
                    (name, low as u8, width - low as u8)
                }
                _ => return None,
            },
            _ => return None,
        };
        Some(Bits { name: name.clone(), low, width: width.min(most) })
    }
}

fn range_of(is_signed: bool, width: u8) -> (i128, i128) {
    let least = if is_signed { -1 << (width - 1) } else { 0 };
    (least, least + (1 << width) - 1)
}

fn infix_range(a: (i128, i128), operator: Operator, b: (i128, i128)) -> (i128, i128) {
    let of_corners = |apply: fn(i128, i128) -> i128| {
        let corners = [apply(a.0, b.0), apply(a.0, b.1), apply(a.1, b.0), apply(a.1, b.1)];
        corners.into_iter().fold((i128::MAX, i128::MIN), |(least, most), at| (least.min(at), most.max(at)))
    };
    match operator {
        Add => of_corners(i128::saturating_add),
        Subtract => of_corners(i128::saturating_sub),
        Multiply => of_corners(i128::saturating_mul),
        ShiftLeft => of_corners(|value, amount| value.saturating_mul(1 << amount)),
        ShiftRight => of_corners(|value, amount| value >> amount),
        Minimum => of_corners(i128::min),
        Maximum => of_corners(i128::max),
        And if a.0 >= 0 && (b.0 < 0 || a.1 <= b.1) => (0, a.1),
        And if b.0 >= 0 => (0, b.1),
        And | Or | Xor => {
            let magnitude = [!a.0, a.1, !b.0, b.1].into_iter().fold(0, i128::max);
            let ones = i128::MAX >> (magnitude.leading_zeros() - 1);
            (if a.0.min(b.0) < 0 { !ones } else { 0 }, ones)
        }
        Equal | Unequal | Less | AtLeast | Greater | AtMost => (0, 1),
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let enclosed = |term: &Term, is_bare: &dyn Fn(Operator) -> bool| match term {
            Infix(_, inner, _) if is_bare(*inner) => term.to_string(),
            Infix(..) | Choice(_) => format!("({term})"),
            _ => term.to_string(),
        };
        let is_function = |inner| matches!(inner, Minimum | Maximum);
        match self {
            Number(number @ -0x7ffe..0x7fff) => write!(f, "{number}"),
            Number(number) => write!(f, "{}{:#x}", if *number < 0 { "-" } else { "" }, number.unsigned_abs()),
            Name(name, _) => f.write_str(name),
            Bits { name, low, width: 1 } => write!(f, "{name}[{low}]"),
            Bits { name, low, width } => write!(f, "{name}[{}:{low}]", low + width - 1),
            Cast { is_signed, width, of } => write!(f, "{}{width}({of})", if *is_signed { 'i' } else { 'u' }),
            Not(term) => write!(f, "~{}", enclosed(term, &is_function)),
            Call(function, argument, _) => write!(f, "{function}({argument})"),
            LaneBit(mask) => write!(f, "{}[lane]", enclosed(mask, &is_function)),
            Infix(left, operator @ (Minimum | Maximum), right) => {
                write!(f, "{}({left}, {right})", operator.sign())
            }
            Infix(left, operator, right) => {
                let side = |term: &Term, is_left| match (operator, term) {
                    (And | Or | Xor, Number(mask @ 10..)) => format!("{mask:#x}"),
                    _ => enclosed(term, &|inner| operator.takes_bare(inner, is_left)),
                };
                write!(f, "{} {} {}", side(left, true), operator.sign(), side(right, false))
            }
            Choice(parts) => {
                let condition = enclosed(&parts[0], &Operator::compares);
                let arm = |term| enclosed(term, &|inner| Equal.takes_bare(inner, true));
                write!(f, "{condition} ? {} : {}", arm(&parts[1]), arm(&parts[2]))
            }
        }
    }
}
