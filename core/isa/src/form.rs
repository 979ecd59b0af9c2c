//! An instruction in one encoding, and what can be read from its words.

use crate::{
    Control, Counter, Effects, Family, Field, FieldValue, Space, Style, Target, Traits, Transfer, Type,
    Waits, code,
    layout::{Bits, Layout, Takes, Variant},
    signature::{Signature, Slot},
    table::{self, ENTRIES, Entry, LAYOUTS},
};

/// An instruction in one encoding of one generation. For a VOPD pair it is the first of the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    pub(crate) entry: u16,
    pub(crate) layout: u16,
}

impl Form {
    #[inline]
    pub(crate) fn entry(self) -> &'static Entry {
        &ENTRIES[usize::from(self.entry)]
    }

    #[inline]
    pub(crate) fn layout(self) -> &'static Layout {
        &LAYOUTS[usize::from(self.layout)]
    }

    pub(crate) fn signature(self) -> &'static Signature {
        self.entry().signature()
    }

    pub(crate) fn family(self) -> Family {
        self.layout().generation.family()
    }

    /// The instruction's other forms in its generation, this one included.
    pub(crate) fn siblings(self) -> impl Iterator<Item = Form> {
        self.entry().layouts(self.layout().generation).map(move |layout| Form { layout, ..self })
    }

    /// Whether this is either half of a VOPD pair.
    pub(crate) fn is_dual(self) -> bool {
        self.entry().behaviour().effects.is(Traits::DUAL)
    }

    /// Whether `Field::Src1` is read as the third source, because a literal is the second, as in `v_fmamk_f32`.
    pub(crate) fn adds_src1(self) -> bool {
        self.signature().slots.get(2).is_some_and(|slot| slot.field == Field::Literal)
    }

    /// The layout of the second instruction of this one's pair.
    pub(crate) fn second_layout(self) -> Option<u16> {
        let wanted = if self.layout().variant == Variant::E96 { Variant::E96Second } else { Variant::Second };
        let mut layouts = self.entry().format_layouts(self.layout().generation);
        layouts.find(|&layout| LAYOUTS[usize::from(layout)].variant == wanted)
    }

    /// A number that no other form has.
    #[inline]
    pub fn number(self) -> u32 {
        u32::from(self.entry) << 16 | u32::from(self.layout)
    }

    pub fn name(self) -> &'static str {
        table::name(self.entry().name)
    }

    pub fn encoding_name(self) -> &'static str {
        self.layout().name()
    }

    #[inline]
    pub fn effects(self) -> Effects {
        let effects = self.entry().behaviour().effects;
        let encoding = match self.layout().variant {
            Variant::Sdwa => Traits::SDWA,
            Variant::Dpp | Variant::E64Dpp => Traits::DPP,
            _ => Traits::empty(),
        };
        Effects { traits: effects.traits | encoding, ..effects }
    }

    /// Whether the GPU's manual lacks the instruction, which LLVM 22 assembles all the same.
    #[inline]
    pub fn is_retired(self) -> bool {
        self.entry().is_retired(self.family())
    }

    /// Whether it only asks the scalar cache to fetch ahead, so that a wrong address costs nothing but time.
    pub fn is_scalar_prefetch(self) -> bool {
        let memory = self.effects().memory.filter(|memory| memory.transfer == Transfer::Cache);
        memory.is_some_and(|memory| memory.space == Space::Scalar)
            && self.family() >= Family::Gfx12
            && !self.signature().slots.is_empty()
    }

    /// The bits of `op_sel` and `op_sel_hi` that gfx1250 ignores: an instruction on two packed floats reads only the
    /// first register of a scalar source.
    pub(crate) fn ignored_selects(self, target: &Target, words: &[u32]) -> u32 {
        let is_packed_scalar = |slot: &&Slot| {
            let is_scalar = || code::scalar(target, self.layout().read(words, slot.field)).is_some();
            self.family() >= Family::Gfx1250
                && slot.kind == Type::V2f32
                && slot.field != Field::Dst
                && is_scalar()
        };
        self.signature().slots.iter().filter(is_packed_scalar).map(|slot| slot.field.operand_bit()).sum()
    }

    /// How many bytes past its own end a branch, jump or call goes. `None` too if a register holds the distance.
    pub fn branch_bytes(self, words: &[u32]) -> Option<i64> {
        let (field, unit) = self.branch_operand()?;
        let number = self.constant(words, field)?;
        Some(unit * if self.literal_size(words) == 4 { (number as i32).into() } else { number })
    }

    /// The operand that holds the distance of a branch, jump or call, and the bytes in which it counts.
    pub fn branch_operand(self) -> Option<(Field, i64)> {
        let is_branch = matches!(self.effects().control, Control::Jump | Control::Branch(_) | Control::Call);
        let units = [(Field::Simm16, 4), (Field::Src0, 1)];
        units.into_iter().find(|&(field, _)| is_branch && self.signature().slot(field).is_some())
    }

    /// A field's bits, if the encoding has the field. Of a 64-bit literal it gives the low half.
    #[inline]
    pub fn field(self, words: &[u32], field: Field) -> Option<u32> {
        let layout = self.layout();
        let bits = if field == Field::Literal { self.literal(words)? } else { layout.read(words, field) };
        (field == Field::Literal || layout.fields.has(field)).then_some(bits)
    }

    pub(crate) fn literal(self, words: &[u32]) -> Option<u32> {
        let layout = self.layout();
        words.get(usize::from(layout.words)).copied().filter(|_| !layout.fields.has(Field::Dmask))
    }

    /// The bytes of the literal, with which the instruction ends: 4, 8, or 0 if it has none.
    pub fn literal_size(self, words: &[u32]) -> u32 {
        self.literal(words).map_or(0, |_| 4 * (words.len() as u32 - u32::from(self.layout().words)))
    }

    pub(crate) fn wide_literal(self, words: &[u32]) -> Option<u64> {
        let &[low, high] = words.get(usize::from(self.layout().words)..)?.first_chunk()?;
        (self.family() >= Family::Gfx1250).then_some(u64::from(high) << 32 | u64::from(low))
    }

    /// The number in a field: an inline constant, a literal, or a sign-extended offset. `None` for a register.
    /// A float comes as its bits.
    pub fn constant(self, words: &[u32], field: Field) -> Option<i64> {
        let layout = self.layout();
        let slot = self.signature().slot(field);
        let placement = layout.placement(field);
        let wide_literal = || self.wide_literal(words).map(|bits| bits as i64);
        let literal = || wide_literal().or(self.literal(words).map(i64::from));
        match slot {
            _ if field == Field::Literal => literal(),
            None if field == Field::Offset && self.field(words, Field::Imm) == Some(0) => literal(),
            None => {
                (field.style() != Style::Operand && layout.fields.has(field)).then(|| placement.number(words))
            }
            Some(slot) if matches!(slot.kind, Type::I16 | Type::Branch) => {
                Some((placement.number(words) as i16).into())
            }
            Some(slot) if slot.kind.is_immediate() => Some(placement.number(words)),
            Some(slot) if slot.takes(placement).contains(Takes::INLINE) => {
                match code::read(slot, placement, words) {
                    code::LITERAL => literal(),
                    code::WIDE_LITERAL => wide_literal(),
                    code => code::inline_bits(code, slot.kind),
                }
            }
            Some(_) => None,
        }
    }

    /// Whether the instruction takes a modifier, as `ds_read2_b32` takes `offset0` and not `offset`.
    pub fn takes(self, modifier: Field) -> bool {
        self.signature().modifiers(self.layout()).has(modifier)
    }

    /// Every field that the instruction uses, from the lowest bit up.
    pub fn fields(self, words: &[u32]) -> Vec<FieldValue> {
        let mut values = Vec::new();
        let mut add = |name, bits: Bits| {
            for &(low, width) in bits.runs() {
                let overlaps = |known: &FieldValue| known.low < low + width && low < known.low + known.width;
                if !values.iter().any(overlaps) {
                    values.push(FieldValue {
                        name,
                        low,
                        width,
                        value: Bits::new(&[(low, width)]).read(words),
                    });
                }
            }
        };
        let second = self.second_layout().map(|layout| Form { layout, ..self });
        for layout in [self].into_iter().chain(second).map(Form::layout) {
            let operands = self.signature().slots.iter().map(|slot| slot.field);
            let unused_last = layout.fields.filter(|field| field.style() == Style::Operand);
            let modifiers = self.signature().modifiers(layout);
            let by_register = self.field(words, Field::Imm) == Some(0);
            let offset = [Field::Offset].into_iter().filter(|&offset| modifiers.has(offset) && !by_register);
            for field in offset.chain(operands).chain(modifiers).chain(unused_last) {
                let placement = layout.placement(field);
                add(field.name(), placement.bits);
                let flag = if placement.takes.contains(Takes::AGPR) { "acc" } else { "select" };
                placement.flag.into_iter().for_each(|bit| add(flag, Bits::new(&[(bit, 1)])));
            }
        }
        let name = if self.literal(words).is_some() { Field::Literal } else { Field::Addr }.name();
        (self.layout().words..words.len() as u8).for_each(|word| add(name, Bits::new(&[(word * 32, 32)])));
        values.sort_by_key(|value| value.low);
        values
    }

    /// What the instruction waits for before it, or the next one, issues.
    #[inline]
    pub fn waits(self, words: &[u32]) -> Waits {
        let behaviour = self.entry().behaviour();
        let none = Waits::default();
        if !behaviour.effects.is(Traits::WAIT) {
            let count = self.field(words, Field::WaitExp);
            return count.map_or(none, |count| none.with(self.family(), Counter::Exp, count));
        }
        let family = self.family();
        let operand = self.layout().read(words, Field::Simm16);
        match *behaviour.counts {
            [] if self.signature().slots.is_empty() => {
                Counter::ALL.into_iter().fold(none, |waits, counter| waits.with(family, counter, 0))
            }
            [] => Waits::unpack(family, operand as u16),
            [counter] => none.with(family, counter, operand),
            [high, low, ..] => none.with(family, high, operand >> 8 & 0x3f).with(family, low, operand & 0x3f),
        }
    }
}
