//! The modifiers of an encoded vector instruction, as types: SDWA's selectors, `op_sel` and DPP.

use crate::{Family, Field, Form, Type, code, layout::Variant, processor::Generation};

/// Some bits of a 32-bit register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitRange {
    pub low: u8,
    pub width: u8,
}

impl BitRange {
    pub const WHOLE: BitRange = BitRange { low: 0, width: 32 };

    pub(crate) fn half(is_high: bool) -> BitRange {
        BitRange { low: if is_high { 16 } else { 0 }, width: 16 }
    }

    /// `BYTE_0` to `BYTE_3`, `WORD_0`, `WORD_1` or `DWORD`.
    fn of_selector(selector: u32) -> BitRange {
        match selector {
            0..4 => BitRange { low: 8 * selector as u8, width: 8 },
            4 | 5 => BitRange::half(selector == 5),
            _ => BitRange::WHOLE,
        }
    }

    pub fn mask(self) -> u32 {
        u32::MAX >> (32 - self.width) << self.low
    }
}

/// What becomes of the bits of a register that a narrow result leaves over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unused {
    Zero,
    /// Copies of the sign above the result, and zeros below it.
    SignExtend,
    Preserve,
}

/// The lane that each lane takes its first source from. A row is 16 lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DppPattern {
    /// `quad_perm` and `dpp8`: in each group of `1 << bits` lanes, a selector of `bits` bits for each lane.
    Permute { bits: u8, selectors: u32 },
    /// The lane `distance` above, in each group of `lanes`. Without `wraps`, those at the edge have no source.
    Shift { lanes: u8, distance: i8, wraps: bool },
    /// `row_xmask` and the two mirrors.
    Xor(u8),
    /// One lane of the row, for the whole row.
    Share(u8),
    /// `row_bcast`: the last lane of the group of this many before.
    Broadcast(u8),
    /// A code that the target does not define.
    Reserved,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp {
    pub pattern: DppPattern,
    /// The lanes that `row_mask` and `bank_mask` let write.
    pub enabled: u64,
    /// `bound_ctrl`: a lane without a source reads zero. Otherwise it writes nothing.
    pub reads_zero: bool,
    /// `fi`: an inactive lane counts as a source.
    pub fetches_inactive: bool,
}

impl DppPattern {
    /// `quad_perm:[0,1,2,3]`, with which each lane reads itself.
    pub(crate) const IDENTITY: DppPattern = DppPattern::Permute { bits: 2, selectors: 0b11_10_01_00 };

    fn of_control(control: u32, generation: Generation) -> DppPattern {
        let count = (control & 0xf) as u8;
        let shift = |lanes, distance, wraps| DppPattern::Shift { lanes, distance, wraps };
        let crosses_rows = generation.family() < Family::Gfx10;
        match control {
            0..=0xff => DppPattern::Permute { bits: 2, selectors: control },
            0x101..=0x10f => shift(16, count as i8, false),
            0x111..=0x11f => shift(16, -(count as i8), false),
            0x121..=0x12f => shift(16, -(count as i8), true),
            0x130 | 0x134 if crosses_rows => shift(64, 1, control == 0x134),
            0x138 | 0x13c if crosses_rows => shift(64, -1, control == 0x13c),
            0x140 => DppPattern::Xor(15),
            0x141 => DppPattern::Xor(7),
            0x142 if crosses_rows => DppPattern::Broadcast(16),
            0x143 if crosses_rows => DppPattern::Broadcast(32),
            0x150..=0x15f if generation >= Generation::Gfx90a => DppPattern::Share(count),
            0x160..=0x16f if !crosses_rows => DppPattern::Xor(count),
            _ => DppPattern::Reserved,
        }
    }

    /// The lanes that have a lane to read.
    pub fn lanes_with_source(self) -> u64 {
        match self {
            DppPattern::Shift { lanes, distance, wraps: false } => {
                let group = u64::MAX >> (64 - lanes);
                let first = if distance < 0 { group << -distance & group } else { group >> distance };
                first * (u64::MAX / group)
            }
            DppPattern::Broadcast(lanes) => u64::MAX << lanes,
            _ => u64::MAX,
        }
    }
}

/// The modifiers in an instruction's words. One that the encoding lacks has its neutral value.
#[derive(Clone, Copy)]
pub struct Modifiers {
    form: Form,
    /// No modifier lies past the third word.
    words: [u32; 3],
}

impl Form {
    #[inline]
    pub fn modifiers(self, words: &[u32]) -> Modifiers {
        let word = |index: usize| words.get(index).copied().unwrap_or(0);
        Modifiers { form: self, words: [word(0), word(1), word(2)] }
    }
}

impl Modifiers {
    #[inline]
    fn read(self, field: Field) -> u32 {
        self.form.layout().read(&self.words, field)
    }

    /// An operand's bit in a modifier that has one for each, such as `Neg` or `OpSel`.
    #[inline]
    pub fn is_set(self, modifier: Field, operand: Field) -> bool {
        self.read(modifier) & operand.operand_bit() != 0
    }

    /// Whether no modifier changes a source or the result of 32 bits or more.
    #[inline]
    pub(crate) fn are_neutral(self) -> bool {
        let changing = [Field::Neg, Field::Abs, Field::OpSel, Field::Clamp];
        match self.form.layout().variant {
            Variant::E32 => true,
            Variant::Sdwa | Variant::Dpp | Variant::E64Dpp => false,
            _ => changing.into_iter().all(|modifier| self.read(modifier) == 0),
        }
    }

    pub fn clamps(self) -> bool {
        self.read(Field::Clamp) != 0
    }

    /// Whether bit 7 of a 16-bit operand's VGPR number picks the half, as in the short encodings from GFX11 on.
    pub(crate) fn has_halves_in_numbers(self) -> bool {
        self.form.family() >= Family::Gfx11 && !self.form.layout().fields.has(Field::OpSel)
    }

    fn is_high_half(self, operand: Field) -> bool {
        match self.form.signature().slot(operand) {
            Some(slot) if self.has_halves_in_numbers() => {
                code::read(slot, self.form.layout().placement(operand), &self.words) >= code::FIRST_VGPR + 128
            }
            _ => self.is_set(Field::OpSel, operand),
        }
    }

    /// The bits of its register that an operand stands for.
    pub fn bits(self, operand: Field) -> BitRange {
        let is_half = || self.form.signature().slot(operand).is_some_and(|slot| slot.kind.is_half());
        let selector = match operand {
            Field::Src0 => Some(Field::Src0Sel),
            Field::Src1 => Some(Field::Src1Sel),
            Field::Dst => Some(Field::DstSel),
            _ => None,
        };
        match selector.filter(|&selector| self.form.layout().fields.has(selector)) {
            Some(selector) => BitRange::of_selector(self.read(selector)),
            None if is_half() => BitRange::half(self.is_high_half(operand)),
            None => BitRange::WHOLE,
        }
    }

    /// What becomes of the destination's bits outside [`Modifiers::bits`].
    pub fn unused(self) -> Unused {
        if self.form.layout().variant == Variant::Sdwa {
            return match self.read(Field::DstUnused) {
                0 => Unused::Zero,
                1 => Unused::SignExtend,
                _ => Unused::Preserve,
            };
        }
        // GFX9's new 16-bit instructions keep the other half, and those that it has from GFX8 clear it.
        match self.form.family() {
            Family::Gfx9 if self.form.takes(Field::OpSel) => Unused::Preserve,
            family if family <= Family::Gfx9 => Unused::Zero,
            _ => Unused::Preserve,
        }
    }

    /// Which element of a packed operand goes into the result's element 0 or 1.
    pub(crate) fn element(self, operand: Field, kind: Type, element: u8) -> u8 {
        match kind {
            Type::V2b16 | Type::V2b32 => {
                self.is_set(if element == 0 { Field::OpSel } else { Field::OpSelHi }, operand).into()
            }
            _ => element,
        }
    }

    pub fn dpp(self) -> Option<Dpp> {
        let layout = self.form.layout();
        if !matches!(layout.variant, Variant::Dpp | Variant::E64Dpp) {
            return None;
        }
        let fetches_inactive = layout.placement(Field::Fi).number(&self.words) == 1;
        if layout.fields.has(Field::Dpp8) {
            let pattern = DppPattern::Permute { bits: 3, selectors: self.read(Field::Dpp8) };
            return Some(Dpp { pattern, enabled: u64::MAX, reads_zero: true, fetches_inactive });
        }
        // A bank is the same four lanes of each row.
        let spread = |field, lanes: u32, group: u64| -> u64 {
            let mask = self.read(field);
            (0..4).filter(|bit| mask >> bit & 1 != 0).map(|bit| group << (lanes * bit)).sum()
        };
        let row = spread(Field::BankMask, 4, 0xf);
        Some(Dpp {
            pattern: DppPattern::of_control(self.read(Field::DppCtrl), layout.generation),
            enabled: spread(Field::RowMask, 16, row),
            reads_zero: self.read(Field::BoundCtrl) != 0,
            fetches_inactive,
        })
    }
}
