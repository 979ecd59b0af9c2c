//! What operators and functions do to numbers.

use gcnls_isa::{Feature, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unary {
    Plus,
    Negate,
    Complement,
    Not,
}

impl Unary {
    pub fn apply(self, operand: i64) -> i64 {
        match self {
            Unary::Plus => operand,
            Unary::Negate => operand.wrapping_neg(),
            Unary::Complement => !operand,
            Unary::Not => i64::from(operand == 0),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    OrNot,
    Xor,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Both,
    Either,
    UnsignedDivide,
    UnsignedRemainder,
    SignedShiftRight,
    Below,
    BelowEqual,
    Above,
    AboveEqual,
}

impl Binary {
    pub fn compares(self) -> bool {
        use Binary::*;
        matches!(
            self,
            Equal
                | NotEqual
                | Less
                | LessEqual
                | Greater
                | GreaterEqual
                | Below
                | BelowEqual
                | Above
                | AboveEqual
        )
    }

    /// `None` for a division by zero. As in the GNU assembler, a comparison that holds is -1.
    #[inline]
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        Some(match self {
            Binary::Divide | Binary::Remainder if right == 0 => return None,
            Binary::Add => left.wrapping_add(right),
            Binary::Subtract => left.wrapping_sub(right),
            Binary::Multiply => left.wrapping_mul(right),
            Binary::Divide => left.wrapping_div(right),
            Binary::Remainder => left.wrapping_rem(right),
            Binary::ShiftLeft => left.wrapping_shl(right as u32),
            Binary::ShiftRight => (left as u64).wrapping_shr(right as u32) as i64,
            Binary::UnsignedDivide => (left as u64).checked_div(right as u64)? as i64,
            Binary::UnsignedRemainder => (left as u64).checked_rem(right as u64)? as i64,
            Binary::SignedShiftRight => left.wrapping_shr(right as u32),
            Binary::Below => -i64::from((left as u64) < right as u64),
            Binary::BelowEqual => -i64::from(left as u64 <= right as u64),
            Binary::Above => -i64::from(left as u64 > right as u64),
            Binary::AboveEqual => -i64::from(left as u64 >= right as u64),
            Binary::And => left & right,
            Binary::Or => left | right,
            Binary::OrNot => left | !right,
            Binary::Xor => left ^ right,
            Binary::Equal => -i64::from(left == right),
            Binary::NotEqual => -i64::from(left != right),
            Binary::Less => -i64::from(left < right),
            Binary::LessEqual => -i64::from(left <= right),
            Binary::Greater => -i64::from(left > right),
            Binary::GreaterEqual => -i64::from(left >= right),
            Binary::Both => i64::from(left != 0 && right != 0),
            Binary::Either => i64::from(left != 0 || right != 0),
        })
    }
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
    Function {
        name: "or",
        arity: None,
        apply: |_, values| values.iter().copied().reduce(|all, one| all | one),
    },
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
