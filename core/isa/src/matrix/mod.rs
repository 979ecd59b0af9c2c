//! What a matrix instruction computes and what it costs.
//!
//! The cycles and the overlap with the vector ALU are those of AMD's matrix instruction calculator, and for gfx950
//! the passes of its ISA manual. Those of gfx1250 and gfx1251 are from LLVM 24's scheduling models.

mod placement;
mod transposition;

use std::fmt;

pub use self::placement::{LaneBits, MatrixIndex, MatrixLayout, MatrixPart};
pub use self::transposition::Transposition;
use crate::{Feature, Field, Form, Target, Traits, layout::Layout};

/// The cycles in one pass of an MFMA.
const PASS: u32 = 4;

/// The type of a matrix's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    F64,
    F32,
    /// A float of 32 bits whose mantissa is cut to 10.
    Xf32,
    F16,
    Bf16,
    Fp8,
    Bf8,
    Fp6,
    Bf6,
    Fp4,
    I32,
    I8,
    U8,
    I4,
    U4,
    /// A `cbsz` or `blgp` that names no format. It takes the registers and the time of the widest.
    Undefined,
}

impl Element {
    pub const fn bits(self) -> u32 {
        use Element::*;
        match self {
            F64 => 64,
            F32 | Xf32 | I32 => 32,
            F16 | Bf16 => 16,
            Fp8 | Bf8 | I8 | U8 | Undefined => 8,
            Fp6 | Bf6 => 6,
            Fp4 | I4 | U4 => 4,
        }
    }

    pub const fn is_integer(self) -> bool {
        matches!(self, Element::I32 | Element::I8 | Element::U8 | Element::I4 | Element::U4)
    }

    /// The format that the modifiers of an `f8f6f4` instruction name for the factor in `Field::Src0` or `Field::Src1`.
    pub(crate) fn of_factor(factor: Field, layout: &Layout, words: &[u32]) -> Element {
        const FORMATS: [Element; 5] = [Element::Fp8, Element::Bf8, Element::Fp6, Element::Bf6, Element::Fp4];
        let (of_mfma, of_wmma) = match factor {
            Field::Src0 => (Field::Cbsz, Field::MatrixAFmt),
            _ => (Field::Blgp, Field::MatrixBFmt),
        };
        let code = layout.read(words, of_mfma) | layout.read(words, of_wmma);
        FORMATS.get(code as usize).copied().unwrap_or(Element::Undefined)
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// How a row gives the type of A or B.
#[derive(Clone, Copy)]
pub(crate) enum Factor {
    Fixed(Element),
    /// Unsigned, or signed if its bit of `neg_lo` is set.
    BySign(Element, Element),
    /// What `cbsz` or `matrix_a_fmt` names for A, and `blgp` or `matrix_b_fmt` for B.
    ByFormat,
}

/// What a row says of a matrix instruction.
#[derive(Clone, Copy)]
pub(crate) struct Product {
    pub m: u8,
    pub n: u8,
    pub k: u8,
    pub blocks: u8,
    pub a: Factor,
    pub b: Factor,
    pub d: Element,
    pub cycles: u8,
}

/// Whether the vector ALU can work while a matrix instruction runs. Scalar, LDS and memory instructions always can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoIssue {
    /// From so many cycles after the matrix instruction issued, which is fewer than it takes.
    After(u32),
    Never,
    /// No source says.
    Unknown,
}

/// `D = A × B + C` for each of some independent blocks, where A is `m` × `k` and B is `k` × `n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Matrix {
    pub m: u32,
    pub n: u32,
    pub k: u32,
    pub blocks: u32,
    pub a: Element,
    pub b: Element,
    /// The type of C too.
    pub d: Element,
    /// Whether A stores only two of every four elements of a row, and C is D.
    pub is_sparse: bool,
    /// How long it keeps a SIMD's matrix unit busy; 0 if no source says.
    pub cycles: u32,
    pub co_issue: CoIssue,
}

impl Matrix {
    /// Multiplications and additions. Those with a sparse A's zeros count, as they do in AMD's peak rates.
    pub const fn operations(&self) -> u32 {
        2 * self.m * self.n * self.k * self.blocks
    }
}

impl Form {
    /// `None` for any instruction but MFMA, SMFMAC, WMMA and SWMMAC.
    pub fn matrix(self, target: &Target, words: &[u32]) -> Option<Matrix> {
        let product = self.entry().behaviour().product?;
        let [a, b] = self.factors(&product, words);
        let cycles = self.matrix_cycles(&product, words);
        let cycles = match target.has(Feature::SlowWmma) && self.effects().is(Traits::XDL) {
            true if self.effects().is(Traits::SPARSE) || a.bits() == 16 || a.is_integer() => 2 * cycles,
            true => 4 * cycles,
            false => cycles,
        };
        Some(Matrix {
            m: product.m.into(),
            n: product.n.into(),
            k: product.k.into(),
            blocks: product.blocks.into(),
            a,
            b,
            d: product.d,
            is_sparse: self.effects().is(Traits::SPARSE),
            cycles,
            co_issue: self.co_issue(target, cycles),
        })
    }

    /// The passes of an MFMA, in which its wait states are counted; 0 for everything else.
    pub fn passes(self, words: &[u32]) -> u8 {
        let product = self.entry().behaviour().product.filter(|_| self.effects().is(Traits::MFMA));
        product.map_or(0, |product| (self.matrix_cycles(&product, words) / PASS) as u8)
    }

    fn factors(self, product: &Product, words: &[u32]) -> [Element; 2] {
        let read = |field| self.layout().read(words, field);
        let element = |factor, source: Field, sign_bit: u32| match factor {
            Factor::Fixed(element) => element,
            Factor::BySign(unsigned, _) if read(Field::NegLo) >> sign_bit & 1 == 0 => unsigned,
            Factor::BySign(_, signed) => signed,
            Factor::ByFormat => Element::of_factor(source, self.layout(), words),
        };
        [element(product.a, Field::Src0, 0), element(product.b, Field::Src1, 1)]
    }

    /// An instruction that mixes formats takes half as long unless a factor has 8-bit elements, or for WMMA 6-bit ones.
    fn matrix_cycles(self, product: &Product, words: &[u32]) -> u32 {
        let widest = if self.effects().is(Traits::WMMA) { 4 } else { 6 };
        let is_halved = matches!(product.a, Factor::ByFormat)
            && self.factors(product, words).iter().all(|factor| factor.bits() <= widest);
        u32::from(product.cycles) >> u32::from(is_halved)
    }

    fn co_issue(self, target: &Target, cycles: u32) -> CoIssue {
        let effects = self.effects();
        if target.has(Feature::Gfx950) || target.has(Feature::Gfx1250) {
            return CoIssue::Unknown;
        }
        let delay = if effects.is(Traits::SPARSE) || !target.has(Feature::Gfx90a) { 2 * PASS } else { PASS };
        if effects.is_xdl(target) && delay < cycles { CoIssue::After(delay) } else { CoIssue::Never }
    }
}

#[cfg(test)]
mod tests;
