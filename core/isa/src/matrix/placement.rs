//! The lane and the bits that hold each element of a matrix instruction's operands.

use super::Matrix;
use crate::{Family, Feature, Field, Form, Target, Traits, Type, Wave};

/// What an operand of a matrix instruction holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixPart {
    A,
    B,
    /// C and D, which are laid out alike.
    Accumulator,
    /// Which two of each four elements a sparse A stores.
    Index,
    /// A scale for each 16 or 32 elements along K.
    ScaleA,
    ScaleB,
}

/// An element's indexes. A part ignores those that it does not have, as A does `j`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MatrixIndex {
    pub block: u32,
    pub i: u32,
    pub j: u32,
    pub k: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaneBits {
    pub lane: u32,
    /// The lowest bit, counted through all the operand's registers.
    pub low: u32,
    pub width: u32,
}

/// The ways of dealing out a matrix to the lanes, each named after the first design that had it.
#[derive(Clone, Copy, PartialEq)]
enum Scheme {
    Cdna,
    Rdna3,
    Rdna4,
    Cdna5,
}

/// Where the elements of one encoded matrix instruction are.
#[derive(Clone, Copy)]
pub struct MatrixLayout {
    pub matrix: Matrix,
    form: Form,
    scheme: Scheme,
    wave: Wave,
    words: [u32; 4],
}

impl Form {
    pub fn matrix_layout(self, target: &Target, words: &[u32]) -> Option<MatrixLayout> {
        let matrix = self.matrix(target, words)?;
        let words = [0, 1, 2, 3].map(|index| words.get(index).copied().unwrap_or(0));
        let scheme = match target.family() {
            Family::Gfx1250 if !self.is_retired() => Scheme::Cdna5,
            Family::Gfx11 if !target.has(Feature::Gfx1170) => Scheme::Rdna3,
            family if family >= Family::Gfx11 => Scheme::Rdna4,
            _ => Scheme::Cdna,
        };
        Some(MatrixLayout { matrix, form: self, scheme, wave: target.wave, words })
    }
}

impl MatrixLayout {
    /// The operands that hold matrices, in the order A, B, C, D and the rest.
    pub fn parts(&self) -> impl Iterator<Item = (Field, MatrixPart)> {
        let parts = [
            (Field::Src0, MatrixPart::A),
            (Field::Src1, MatrixPart::B),
            (Field::Src2, MatrixPart::Accumulator),
            (Field::Dst, MatrixPart::Accumulator),
            (Field::Index, MatrixPart::Index),
            (Field::Scale0, MatrixPart::ScaleA),
            (Field::Scale1, MatrixPart::ScaleB),
        ];
        parts.into_iter().filter(|&(field, _)| self.form.signature().slot(field).is_some())
    }

    /// In a sparse A and its index, four elements along K share their bits.
    pub fn locate(&self, part: MatrixPart, at: MatrixIndex) -> LaneBits {
        let Matrix { a, b, d, is_sparse, .. } = self.matrix;
        let bits = |(lane, item), width| LaneBits { lane, low: item * width, width };
        match part {
            MatrixPart::A if is_sparse => {
                let (lane, item) = self.factor(part, at);
                bits((lane, item / 4), 2 * a.bits())
            }
            MatrixPart::A => bits(self.factor(part, at), a.bits()),
            MatrixPart::B => bits(self.factor(part, at), b.bits()),
            MatrixPart::Accumulator => bits(self.accumulator(at), d.bits()),
            MatrixPart::Index => {
                let (lane, item) = self.factor(MatrixPart::A, at);
                bits((lane, (self.first_index_bit() + item) / 4), 4)
            }
            MatrixPart::ScaleA => bits(self.scale(part, at), 8),
            MatrixPart::ScaleB => bits(self.scale(part, at), 8),
        }
    }

    /// Whether each row of 16 lanes must hold a copy of what `locate` puts into the first, as on RDNA 3.
    pub fn is_replicated(&self, part: MatrixPart) -> bool {
        self.scheme == Scheme::Rdna3 && part != MatrixPart::Accumulator
    }

    /// The lane that is read in place of one that `locate` gives, as `cbsz` and `abid` say for A and `blgp` for B.
    /// `None` if their values are undefined.
    pub fn lane_read(&self, part: MatrixPart, lane: u32) -> Option<u32> {
        let effects = self.form.effects();
        if effects.is(Traits::WMMA | Traits::SPARSE | Traits::DGEMM | Traits::MIXED_FORMATS) {
            return Some(lane);
        }
        match part {
            MatrixPart::A => {
                let Matrix { m, blocks, .. } = self.matrix;
                let sharing = 1 << self.read(Field::Cbsz);
                let chosen = self.read(Field::Abid);
                let own = lane / m % sharing;
                (sharing <= blocks && chosen < sharing).then_some(lane - own * m + chosen * m)
            }
            MatrixPart::B => Some(match self.read(Field::Blgp) {
                0 => lane,
                half @ (1 | 2) => lane % 32 + 32 * (half - 1),
                3 => (lane + 16) % 64,
                row => lane % 16 + 16 * (row - 4),
            }),
            _ => Some(lane),
        }
    }

    fn read(&self, field: Field) -> u32 {
        self.form.layout().read(&self.words, field)
    }

    /// The lane of an element of A or B, and its place among that lane's values of `k`.
    fn factor(&self, part: MatrixPart, at: MatrixIndex) -> (u32, u32) {
        let Matrix { m, k: depth, blocks, a, b, is_sparse, .. } = self.matrix;
        let (outer, element) = if part == MatrixPart::A { (at.i, a) } else { (at.j, b) };
        let is_compressed = is_sparse && part == MatrixPart::A;
        // Runs of consecutive elements along K are dealt out to groups of lanes in turn.
        let deal = |run: u32, groups: u32| {
            let lane = outer + m * (at.block + blocks * (at.k / run % groups));
            (lane, at.k % run + run * (at.k / (run * groups)))
        };
        match self.scheme {
            Scheme::Rdna3 => deal(depth, 1),
            Scheme::Rdna4 => {
                let run = if element.bits() == 16 { depth / 4 } else { depth / 2 };
                let stored_bits = element.bits() >> u32::from(is_compressed);
                self.spread_to_wave64(deal(run, 2), depth / 2, stored_bits)
            }
            Scheme::Cdna5 => {
                let run = match element.bits() {
                    32 | 64 => 2,
                    4 | 6 => 32,
                    8 if self.form.effects().is(Traits::MIXED_FORMATS) => 16,
                    _ if is_sparse => 16,
                    _ => 8,
                };
                // Rows from 16 on lie in a second set of registers.
                let (row, set) = (outer % 16, outer / 16);
                (row + 16 * (at.k / run % 2), at.k % run + run * (at.k / (2 * run)) + set * depth / 2)
            }
            Scheme::Cdna => {
                let groups = 64 / (m * blocks);
                // A run fills at most four registers, unless its elements are compressed or under a byte.
                let longest = if is_compressed || element.bits() < 8 { depth } else { 128 / element.bits() };
                deal(longest.min(depth / groups), groups)
            }
        }
    }

    fn accumulator(&self, MatrixIndex { block, i, j, .. }: MatrixIndex) -> (u32, u32) {
        let Matrix { m, n, d, .. } = self.matrix;
        match self.scheme {
            Scheme::Rdna3 => {
                let rows = self.wave.lanes() / 16;
                // A 16-bit element has a register to itself, of which `op_sel` picks a half.
                let half = self.read(Field::OpSel) >> 2 & 1;
                (j + 16 * (i % rows), if d.bits() == 16 { 2 * (i / rows) + half } else { i / rows })
            }
            Scheme::Rdna4 => self.spread_to_wave64((j + 16 * (i / 8), i % 8), 8, d.bits()),
            Scheme::Cdna5 => (j + 16 * (i / 8 % 2), i % 8 + 8 * (i / 16)),
            Scheme::Cdna => {
                // A lane holds this many consecutive rows. Where one block cannot fill the wave, several share it.
                let height = if d.bits() == 64 { 1 } else { 4 };
                let blocks_abreast = 64_u32.div_ceil(n * m / height);
                let groups = 64 / (n * blocks_abreast);
                let lane = j + n * (block % blocks_abreast + blocks_abreast * (i / height % groups));
                (lane, i % height + height * (i / (height * groups)) + block / blocks_abreast * (m * n / 64))
            }
        }
    }

    /// On GFX12, wave64 has in lanes 32 to 63 what wave32 has in the upper half of its registers, if it has several.
    fn spread_to_wave64(&self, (lane, item): (u32, u32), items: u32, item_bits: u32) -> (u32, u32) {
        if self.wave == Wave::W32 || items * item_bits <= 32 {
            return (lane, item);
        }
        (lane + 32 * (item / (items / 2)), item % (items / 2))
    }

    /// A lane needs one bit of index for each of its values of `k`. A register with room for more holds several sets.
    fn first_index_bit(&self) -> u32 {
        let last = MatrixIndex { k: self.matrix.k - 1, ..MatrixIndex::default() };
        let set_bits = self.factor(MatrixPart::A, last).1 + 1;
        let set = match self.scheme {
            Scheme::Cdna if self.read(Field::Cbsz).is_multiple_of(4) => self.read(Field::Abid),
            Scheme::Cdna => 0,
            _ => self.read(Field::IndexKey),
        };
        set * set_bits % self.operand_bits(Field::Index)
    }

    fn operand_bits(&self, field: Field) -> u32 {
        let is_pair = self.form.signature().slot(field).is_some_and(|slot| slot.kind == Type::B64);
        if is_pair { 64 } else { 32 }
    }

    /// The lane and the byte of an element's scale.
    fn scale(&self, part: MatrixPart, at: MatrixIndex) -> (u32, u32) {
        let Matrix { m, n, k: depth, .. } = self.matrix;
        let (outer, extent, factor, lanes) = match part {
            MatrixPart::ScaleA => (at.i, m, 0, Field::MatrixAScale),
            _ => (at.j, n, 1, Field::MatrixBScale),
        };
        if self.scheme == Scheme::Cdna {
            let bit = |field| self.read(field) >> factor & 1;
            return (outer + m * (at.k / 32), bit(Field::OpSel) + 2 * bit(Field::OpSelHi));
        }
        // A lane has all the scales of one row or column.
        let scales = self.operand_bits(Field::Scale0) / 8;
        (outer + extent * self.read(lanes) % 32, at.k / (depth / scales))
    }
}
