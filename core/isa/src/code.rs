//! Operand codes: the nine-bit numbers that name a scalar register, a constant or a VGPR in a source field.

use std::ops::RangeInclusive;

use rustc_apfloat::{
    Float, FloatConvert, Status,
    ieee::{BFloat, Double, Half},
};

use crate::{
    Bank,
    Family::{self, *},
    Feature, Register, SourceModifiers, Target, Type, Value,
    layout::{Placement, Takes},
    processor::since,
    signature::Slot,
};

pub const LITERAL: u32 = 255;
/// Announces a literal of 64 bits, on the GPUs that have those. On older ones it is `lds_direct`.
pub const WIDE_LITERAL: u32 = 254;
pub const FIRST_VGPR: u32 = 256;
const ZERO: u32 = 128;
const FIRST_FLOAT: u32 = 240;

/// The registers other than SGPRs and VGPRs: the first, how many, its code, and the families that agree on that.
const SCALARS: [(Register, u16, u32, RangeInclusive<Family>); 18] = [
    (Register::VCC_LO, 2, 106, since(Gfx6)),
    (Register::EXEC_LO, 2, 126, since(Gfx6)),
    (Register::M0, 1, 124, Gfx6..=Gfx10),
    (Register::M0, 1, 125, since(Gfx11)),
    (Register::NULL, 1, 125, Gfx10..=Gfx10),
    (Register::NULL, 1, 124, since(Gfx11)),
    (Register::from_index(Bank::Ttmp.indexes().start), 12, 112, Gfx6..=Gfx8),
    (Register::from_index(Bank::Ttmp.indexes().start), 16, 108, since(Gfx9)),
    (Register::FLAT_SCRATCH_LO, 2, 104, Gfx7..=Gfx7),
    (Register::FLAT_SCRATCH_LO, 2, 102, Gfx8..=Gfx9),
    (Register::XNACK_MASK_LO, 2, 104, Gfx8..=Gfx9),
    (Register::TBA_LO, 4, 108, Gfx6..=Gfx8),
    (Register::FLAT_SCRATCH_BASE_LO, 2, 230, since(Gfx1250)),
    (Register::SHARED_BASE, 4, 235, since(Gfx9)),
    (Register::POPS_EXITING_WAVE_ID, 1, 239, Gfx9..=Gfx10),
    (Register::VCCZ, 2, 251, Gfx6..=Gfx10),
    (Register::SCC, 1, 253, since(Gfx6)),
    (Register::LDS_DIRECT, 1, 254, Gfx6..=Gfx10),
];

fn scalars(target: &Target) -> impl Iterator<Item = (Register, u32, u32)> {
    let exists = |first: Register| first != Register::XNACK_MASK_LO || target.has(Feature::Xnack);
    let present = SCALARS
        .iter()
        .filter(move |(first, .., families)| families.contains(&target.family()) && exists(*first));
    present.map(|&(first, count, code, _)| (first, count.into(), code))
}

/// `None` if the target lacks the register.
#[inline]
pub fn of_scalar(target: &Target, register: Register) -> Option<u32> {
    let index = register.index() as u32;
    if register.bank() == Bank::Sgpr {
        return (index < target.processor.addressable_sgprs()).then_some(index);
    }
    scalars(target).find_map(|(first, count, code)| {
        index.checked_sub(first.index() as u32).filter(|&offset| offset < count).map(|offset| code + offset)
    })
}

pub fn scalar(target: &Target, code: u32) -> Option<Register> {
    if code < target.processor.addressable_sgprs() {
        return Some(Register::sgpr(code as u16));
    }
    scalars(target).find_map(|(first, count, first_code)| {
        code.checked_sub(first_code)
            .filter(|&offset| offset < count)
            .map(|offset| first.offset(offset as u16))
    })
}

/// The code in an operand's field, widened to nine bits where the field can only hold a vector register.
pub fn read(slot: &Slot, placement: &Placement, words: &[u32]) -> u32 {
    let takes = slot.takes(placement);
    let bits = placement.bits.read(words) << placement.shift();
    let marked_scalar = takes.intersects(Takes::SCALAR) && placement.read_flag(words) == Some(true);
    let has_vectors = takes.intersects(Takes::VGPR | Takes::AGPR);
    if has_vectors && placement.width < 9 && !marked_scalar { bits + FIRST_VGPR } else { bits }
}

/// The last is 1/(2π), which GFX8 added.
const FLOATS: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f64::from_bits(0x3fc4_5f30_6dc9_c882)];
const HALVES: [u16; 9] = [0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118];

/// The bits that an inline float gives an operand of this type.
fn float_bits(index: usize, kind: Type) -> u64 {
    let single = (FLOATS[index] as f32).to_bits();
    match kind {
        Type::B64 | Type::F64 => FLOATS[index].to_bits(),
        Type::F16 | Type::V2f16 | Type::Mix => HALVES[index].into(),
        Type::Splat => u64::from(HALVES[index]) * 0x1_0001,
        Type::Bf16 | Type::V2bf16 | Type::MixBf16 => (single >> 16).into(),
        _ => single.into(),
    }
}

fn inline_integer(code: u32) -> Option<i64> {
    match i64::from(code) - i64::from(ZERO) {
        value @ 0..=64 => Some(value),
        value @ 65..=80 => Some(64 - value),
        _ => None,
    }
}

fn float_index(code: u32) -> Option<usize> {
    Some(code.checked_sub(FIRST_FLOAT)? as usize).filter(|&index| index < FLOATS.len())
}

pub fn inline_bits(code: u32, kind: Type) -> Option<i64> {
    inline_integer(code).or_else(|| Some(float_bits(float_index(code)?, kind) as i64))
}

/// A value that an operand of this type encodes as the inline constant `code`.
pub fn inline_value(code: u32, kind: Type) -> Option<Value> {
    match (float_index(code), kind) {
        (None, _) | (_, Type::Splat) => inline_bits(code, kind).map(Value::Integer),
        (Some(index), Type::B64 | Type::F64) => Some(Value::Float(FLOATS[index])),
        (Some(index), _) => Some(Value::Float(if index == 8 { INVERSE_TWO_PI } else { FLOATS[index] })),
    }
}

/// 1/(2π) as it is written for operands of up to 32 bits.
const INVERSE_TWO_PI: f64 = 0.159_154_94;

/// Whether a number has 32 bits, signed or not.
pub fn fits_a_word(value: i64) -> bool {
    i32::try_from(value).is_ok() || u32::try_from(value).is_ok()
}

/// A constant as the bits of an operand of some type.
#[derive(Clone, Copy)]
pub struct Constant {
    bits: u64,
    kind: Type,
    /// Whether a literal can give the operand these bits.
    pub fits_literal: bool,
    /// Whether the low half of a double was dropped to make it so.
    pub rounded: bool,
}

/// `None` if the value is too large or too small for the format; mere rounding is allowed.
fn narrow<T: Float>(value: f64) -> Option<u64>
where
    Double: FloatConvert<T>,
{
    let narrowed = Double::from_bits(value.to_bits().into()).convert(&mut false);
    (!narrowed.status.intersects(Status::OVERFLOW | Status::UNDERFLOW))
        .then(|| narrowed.value.to_bits() as u64)
}

fn single(value: f64) -> Option<u64> {
    let narrowed = value as f32;
    (narrowed.is_normal() || f64::from(narrowed) == value).then(|| narrowed.to_bits().into())
}

impl Constant {
    /// How many bits a constant of this type may have in a literal of one word.
    pub fn width(kind: Type) -> u32 {
        match kind {
            Type::B16 | Type::F16 | Type::Bf16 | Type::Mix | Type::MixBf16 => 16,
            _ => 32,
        }
    }

    pub fn new(bits: u64, kind: Type) -> Constant {
        Constant { bits, kind, fits_literal: true, rounded: false }
    }

    /// `sign` is applied to the bits. `None` if the value does not fit.
    #[inline]
    pub fn integer(mut value: i64, kind: Type, sign: SourceModifiers, target: &Target) -> Option<Constant> {
        let width = Constant::width(kind);
        let wide = matches!(kind, Type::B64 | Type::F64);
        let fits = (-1 << (width - 1)..1 << width).contains(&i128::from(value));
        let sign_bit = 1 << (width - 1);
        value &= if sign.contains(SourceModifiers::ABS) { !sign_bit } else { -1 };
        value ^= if sign.contains(SourceModifiers::NEG) { sign_bit } else { 0 };
        let whole = Constant { fits_literal: fits && kind == Type::B64, ..Constant::new(value as u64, kind) };
        match kind {
            _ if wide && whole.inline_code(target).is_some() => Some(whole),
            _ if !fits => None,
            Type::B64 => Some(whole),
            // An integer is the high half of a double.
            Type::F64 => Some(Constant::new((value as u64) << (64 - width), kind)),
            Type::F16 | Type::Bf16 | Type::Mix | Type::MixBf16 => {
                Some(Constant::new(value as u64 & 0xffff, kind))
            }
            _ => Some(Constant::new(value as u64 & 0xffff_ffff, kind)),
        }
    }

    pub fn float(mut value: f64, kind: Type, sign: SourceModifiers, target: &Target) -> Option<Constant> {
        value = if sign.contains(SourceModifiers::ABS) { value.abs() } else { value };
        value = if sign.contains(SourceModifiers::NEG) { -value } else { value };
        let whole = Constant { fits_literal: false, ..Constant::new(value.to_bits(), kind) };
        let bits = match kind {
            Type::B64 | Type::F64 if whole.inline_code(target).is_some() => {
                return Some(Constant { fits_literal: kind == Type::F64, ..whole });
            }
            Type::B64 => return None,
            Type::F64 => {
                let kept = value.to_bits() & u64::MAX << (64 - Constant::width(kind));
                return Some(Constant { rounded: kept != value.to_bits(), ..Constant::new(kept, kind) });
            }
            Type::F16 | Type::V2f16 | Type::Splat | Type::Mix => narrow::<Half>(value)?,
            // Hardware's 1/(2π) is cut off, where rounding would go up.
            Type::Bf16 | Type::V2bf16 | Type::MixBf16 if value == INVERSE_TWO_PI => float_bits(8, kind),
            Type::Bf16 | Type::V2bf16 | Type::MixBf16 => narrow::<BFloat>(value)?,
            Type::B16 => narrow::<Half>(value).and(single(value))?,
            _ => single(value)?,
        };
        Some(Constant::new(bits, kind))
    }

    #[inline]
    pub fn inline_code(self, target: &Target) -> Option<u32> {
        let signed = match self.kind {
            Type::B64 | Type::F64 => self.bits as i64,
            Type::F16 | Type::Bf16 | Type::Mix | Type::MixBf16 => (self.bits as i16).into(),
            _ => (self.bits as i32).into(),
        };
        let floats = if target.family() >= Gfx8 { FLOATS.len() } else { FLOATS.len() - 1 };
        match signed {
            0..=64 => Some(ZERO + signed as u32),
            -16..0 => Some(ZERO + (64 - signed) as u32),
            _ => (0..floats)
                .find(|&index| float_bits(index, self.kind) == self.bits)
                .map(|at| FIRST_FLOAT + at as u32),
        }
    }

    pub fn literal(self) -> u32 {
        (if self.kind == Type::F64 { self.bits >> 32 } else { self.bits }) as u32
    }
}
