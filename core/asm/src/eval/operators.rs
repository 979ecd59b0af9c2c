//! What operators and functions do to numbers.

use std::num::NonZero;
use std::ops::BitOr;

use gcnls_isa::{Feature, Target};

use crate::syntax::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UnaryOp {
    Plus,
    Negate,
    Complement,
    Not,
}

impl UnaryOp {
    pub fn apply(self, operand: i64) -> i64 {
        match self {
            UnaryOp::Plus => operand,
            UnaryOp::Negate => operand.wrapping_neg(),
            UnaryOp::Complement => !operand,
            UnaryOp::Not => i64::from(operand == 0),
        }
    }
}

macro_rules! binary_operators {
    (($left:ident, $right:ident): $($name:ident [$($token:ident)+] $level:literal => $value:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum BinaryOp {
            $($name,)*
        }

        impl BinaryOp {
            /// The operator that these tokens spell, and its precedence.
            #[inline(always)]
            pub fn spelt(tokens: &[Kind]) -> Option<(BinaryOp, u8)> {
                match tokens {
                    $([$(Kind::$token),+] => Some((BinaryOp::$name, $level)),)*
                    _ => None,
                }
            }

            pub fn compares(self) -> bool {
                [$($level),*][self as usize] == COMPARISON_LEVEL
            }

            /// `None` for a division by zero.
            #[inline]
            pub fn apply(self, $left: i64, $right: i64) -> Option<i64> {
                Some(match self { $(BinaryOp::$name => $value,)* })
            }
        }
    };
}

const COMPARISON_LEVEL: u8 = 3;

// As in the GNU assembler, `|` and `&` bind tighter than `+`, shifts as tightly as `*`, and a comparison that holds is -1.
binary_operators! { (left, right):
    Either            [OrOr]               1 => i64::from(left != 0 || right != 0);
    Both              [AndAnd]             2 => i64::from(left != 0 && right != 0);
    Equal             [EqualEqual]         3 => -i64::from(left == right);
    NotEqual          [NotEqual]           3 => -i64::from(left != right);
    Less              [Less]               3 => -i64::from(left < right);
    LessEqual         [LessEqual]          3 => -i64::from(left <= right);
    Greater           [Greater]            3 => -i64::from(left > right);
    GreaterEqual      [GreaterEqual]       3 => -i64::from(left >= right);
    Below             [Less At]            3 => -i64::from((left as u64) < right as u64);
    BelowEqual        [LessEqual At]       3 => -i64::from(left as u64 <= right as u64);
    Above             [Greater At]         3 => -i64::from(left as u64 > right as u64);
    AboveEqual        [GreaterEqual At]    3 => -i64::from(left as u64 >= right as u64);
    Add               [Plus]               4 => left.wrapping_add(right);
    Subtract          [Minus]              4 => left.wrapping_sub(right);
    Or                [Pipe]               5 => left | right;
    OrNot             [Bang]               5 => left | !right;
    Xor               [Caret]              5 => left ^ right;
    And               [Ampersand]          5 => left & right;
    Multiply          [Star]               6 => left.wrapping_mul(right);
    Divide            [Slash]              6 => left.wrapping_div(NonZero::new(right)?.get());
    Remainder         [Percent]            6 => left.wrapping_rem(NonZero::new(right)?.get());
    UnsignedDivide    [Slash Slash]        6 => (left as u64).checked_div(right as u64)? as i64;
    UnsignedRemainder [Percent Percent]    6 => (left as u64).checked_rem(right as u64)? as i64;
    ShiftLeft         [ShiftLeft]          6 => left.wrapping_shl(right as u32);
    ShiftRight        [ShiftRight]         6 => (left as u64).wrapping_shr(right as u32) as i64;
    SignedShiftRight  [ShiftRight Greater] 6 => left.wrapping_shr(right as u32);
}

/// A function of the LLVM dialect. Compiler output works out its register counts with these.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Function {
    pub name: &'static str,
    /// `None` for any number from one up.
    pub arity: Option<usize>,
    /// `None` for a division by zero.
    pub apply: fn(&Target, &[i64]) -> Option<i64>,
}

const FUNCTIONS: [Function; 8] = [
    Function { name: "max", arity: None, apply: |_, values| values.iter().copied().max() },
    Function { name: "min", arity: None, apply: |_, values| values.iter().copied().min() },
    Function { name: "or", arity: None, apply: |_, values| values.iter().copied().reduce(BitOr::bitor) },
    Function { name: "alignto", arity: Some(2), apply: |_, values| align_to(values[0], values[1]) },
    Function { name: "extrasgprs", arity: Some(3), apply: extra_sgprs },
    Function { name: "totalnumvgprs", arity: Some(2), apply: total_vgprs },
    Function { name: "occupancy", arity: Some(7), apply: occupancy },
    Function { name: "instprefsize", arity: Some(1), apply: prefetched_lines },
];

impl Function {
    /// CLRX's `a ? b : c`.
    pub const CHOICE: Function = Function {
        name: "?:",
        arity: Some(3),
        apply: |_, values| Some(values[1 + usize::from(values[0] == 0)]),
    };

    pub fn find(name: &str) -> Option<Function> {
        FUNCTIONS.into_iter().find(|function| function.name == name)
    }
}

fn align_to(value: i64, alignment: i64) -> Option<i64> {
    (value as u64).checked_next_multiple_of(alignment as u64).map(|aligned| aligned as i64)
}

fn extra_sgprs(target: &Target, values: &[i64]) -> Option<i64> {
    let &[vcc, flat_scratch, xnack_mask] = values else { return None };
    Some(target.processor.extra_sgprs(vcc != 0, flat_scratch != 0, xnack_mask != 0).into())
}

fn total_vgprs(target: &Target, values: &[i64]) -> Option<i64> {
    let &[agprs, vgprs] = values else { return None };
    match target.has(Feature::Gfx90a) && agprs != 0 {
        true => Some(align_to(vgprs, 4)?.wrapping_add(agprs)),
        false => Some(vgprs.max(agprs)),
    }
}

fn prefetched_lines(target: &Target, values: &[i64]) -> Option<i64> {
    Some(target.processor.prefetched_lines(values[0] as u64) as i64)
}

fn occupancy(_: &Target, values: &[i64]) -> Option<i64> {
    let &[most, granule, file, generation, otherwise, sgprs, vgprs] = values else { return None };
    // LLVM numbers GFX8 as generation 7. Each step of SGPRs that is passed costs one of ten waves.
    let steps: &[i64] = if generation >= 7 { &[80, 88, 100] } else { &[48, 56, 64, 72, 80] };
    let by_sgprs =
        if generation >= 9 { most } else { 10 - steps.partition_point(|&step| step < sgprs) as i64 };
    let by_vgprs =
        if vgprs == 0 { most } else { file.checked_div(align_to(vgprs, granule)?)?.max(1).min(most) };
    let limits = [(sgprs, by_sgprs), (vgprs, by_vgprs)].into_iter().filter(|&(count, _)| count != 0);
    Some(limits.fold(otherwise, |waves, (_, limit)| waves.min(limit)))
}
