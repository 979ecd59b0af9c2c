//! Bits to operands. The operands are encoded again, which yields the accesses and proves the text exact.

use arrayvec::ArrayVec;

use crate::{
    Encoded, Family, Feature, Field, Form, Mnemonic, Operand, Register, SourceModifiers, SpareBits, Target,
    Type, Unit, Value,
    code::{self, Constant},
    encode::{Builder, MAX_OPERANDS, NO_ADDRESS},
    image,
    layout::{Layout, MAX_WORDS, Takes, Variant},
    notation::{self, TemporalHint},
    signature::{Attributes, Slot},
    table::{self, LAYOUTS, Limits},
};

/// Prints as the instruction in LLVM's syntax, and then its spare bits if it has any.
#[derive(Clone, Debug)]
pub struct Decoded {
    /// The words are those that were read.
    pub encoded: Encoded,
    /// Whether LLVM's syntax gives the same bytes.
    pub exact: bool,
    /// What that syntax lacks to give them. Empty too where the operands themselves cannot be assembled.
    pub spare: SpareBits,
    pub(crate) target: Target,
    pub(crate) operands: Operands,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Operands {
    pub values: ArrayVec<Operand, MAX_OPERANDS>,
    /// The field and the type of each.
    pub roles: ArrayVec<(Field, Type), MAX_OPERANDS>,
    /// The index of the branch offset or the literal, for which a symbol can be printed.
    pub relocatable: Option<u8>,
}

/// The instruction at the start of `bytes`.
pub fn decode(target: &Target, bytes: &[u8]) -> Option<Decoded> {
    // GFX12 can run instructions on high halves even where the source may not name them.
    let with_halves = || {
        let decoded = decode_as(&Target { true16: Some(true), ..*target }, bytes)?;
        let assembles = target.takes_halves_in(decoded.encoded.form);
        Some(if assembles { decoded } else { Decoded { exact: false, ..decoded.without_spare_bits() } })
    };
    decode_as(target, bytes).or_else(|| target.has(Feature::OptionalTrue16).then(with_halves)?)
}

/// The form that two words seem to have, and their bits without those of a literal or a vector memory offset.
/// Instructions of two words that have that form and one pattern have the same accesses.
pub fn pattern(target: &Target, bits: u64) -> Option<(Form, u64)> {
    let mut words = [0; MAX_WORDS];
    words[..2].copy_from_slice(&[bits as u32, (bits >> 32) as u32]);
    let form = forms_of(target, &words).next()?;
    let layout = form.layout();
    if layout.words == 1 {
        words[1] = 0;
    } else if matches!(form.effects().unit, Unit::Lds | Unit::Vmem) {
        for field in [Field::Offset, Field::Offset0, Field::Offset1] {
            layout.placement(field).bits.write(&mut words, 0);
        }
    }
    Some((form, u64::from(words[1]) << 32 | u64::from(words[0])))
}

/// Those whose fixed fields and opcode these words have.
#[inline]
fn forms_of(target: &Target, words: &[u32; MAX_WORDS]) -> impl Iterator<Item = Form> {
    let fits = |&index: &usize| LAYOUTS[index].identifies(words) && !LAYOUTS[index].variant.is_second();
    table::layouts(target.processor.generation())
        .filter(fits)
        .filter_map(|index| form_in(target, index as u16, words))
}

fn decode_as(target: &Target, bytes: &[u8]) -> Option<Decoded> {
    let mut words = [0; MAX_WORDS];
    let chunks = bytes.as_chunks().0;
    words.iter_mut().zip(chunks).for_each(|(word, &chunk)| *word = u32::from_le_bytes(chunk));
    let mut operands = Operands::default();
    for form in forms_of(target, &words) {
        if let Some((encoded, spare)) = read(target, form, &words, &mut operands) {
            let is_complete = encoded.words.len() <= chunks.len();
            let exact = spare.is_some_and(SpareBits::is_empty);
            let spare = spare.unwrap_or_default();
            return is_complete.then_some(Decoded { encoded, exact, spare, target: *target, operands });
        }
    }
    None
}

fn form_in(target: &Target, layout: u16, words: &[u32]) -> Option<Form> {
    let found = &LAYOUTS[usize::from(layout)];
    let opcode = found.read(words, Field::Opcode);
    found.serves.iter().find_map(|&(format, base)| {
        let form =
            Form { entry: table::entry_by_opcode(format, opcode.checked_sub(base.into())?, target)?, layout };
        form.entry().has_on(found.variant, target).then_some(form)
    })
}

/// Fills `operands`. If their text can be assembled, it also gives the bits in which the result differs from `words`.
fn read(
    target: &Target,
    form: Form,
    words: &[u32; MAX_WORDS],
    operands: &mut Operands,
) -> Option<(Encoded, Option<SpareBits>)> {
    *operands = Operands::default();
    let mut reader = Reader { target, form, layout: form.layout(), words, operands, named: true };
    reader.instruction()?;
    if form.is_dual() {
        let second = form.second(target, words)?;
        reader.form = second;
        reader.layout = second.layout();
        let mnemonic = Mnemonic { name: reader.form.entry().name, suffix: None };
        reader.push(Field::Opcode, Type::B32, Value::Second(mnemonic).into());
        reader.instruction()?;
    }
    let named = reader.named;
    let (mut encoded, valid) = Builder::new(target, form).rebuild(&operands.values)?;
    let original = &words[..encoded.words.len()];
    let is_spelt = valid && named && !yields_to_other_pair(target, form, operands);
    let spare = is_spelt.then(|| SpareBits::between(&encoded.words, original));
    encoded.words.copy_from_slice(original);
    Some((encoded, spare))
}

/// No suffix picks VOPD or VOPD3, so the text of a pair that fits both assembles to only one.
fn yields_to_other_pair(target: &Target, form: Form, operands: &Operands) -> bool {
    let is_vopd3_first = form.entry().behaviour().limits.contains(Limits::VOPD3_FIRST);
    let [first, second] =
        if is_vopd3_first { [Variant::E96, Variant::E32] } else { [Variant::E32, Variant::E96] };
    let fits =
        |other: Form| Builder::new(target, other).rebuild(&operands.values).is_some_and(|(_, valid)| valid);
    form.layout().variant == second
        && form.siblings().filter(|other| other.layout().variant == first).any(fits)
}

struct Reader<'a> {
    target: &'a Target,
    form: Form,
    layout: &'static Layout,
    words: &'a [u32; MAX_WORDS],
    operands: &'a mut Operands,
    /// Whether every value that the syntax writes by name has one.
    named: bool,
}

impl Reader<'_> {
    fn read(&self, field: Field) -> u32 {
        self.layout.read(self.words, field)
    }

    fn push(&mut self, field: Field, kind: Type, operand: Operand) {
        self.operands.values.push(operand);
        self.operands.roles.push((field, kind));
    }

    fn instruction(&mut self) -> Option<()> {
        let signature = self.form.signature();
        let layout = self.layout;
        let words = self.words;
        for slot in signature.slots.iter().filter(|slot| slot.is_present(layout, words)) {
            match slot.kind {
                kind if kind.is_immediate() => self.immediate(slot),
                kind if kind.is_image_address() => self.image_address(slot),
                Type::ScalarOffset => self.scalar_offset(slot)?,
                _ if slot.is(Attributes::OPTIONAL)
                    && self.read(slot.field) == layout.placement(slot.field).value.into() => {}
                _ => {
                    let operand = self.operand(slot)?;
                    self.push(slot.field, slot.kind, operand);
                }
            }
        }
        let allowed = signature.modifiers(layout);
        let halves = self.target.prints_halves() && signature.slots.iter().any(|slot| slot.kind.is_half());
        let in_suffix = |(operand, (field, _)): (&Operand, &(Field, Type))| {
            if operand.modifiers.contains(SourceModifiers::HIGH) { field.operand_bit() } else { 0 }
        };
        if halves
            && !allowed.has(Field::OpSel)
            && self.read(Field::OpSel)
                > self.operands.values.iter().zip(&self.operands.roles).map(in_suffix).sum()
        {
            self.modifier(Field::OpSel);
        }
        let is_operand = |field| {
            field == Field::Offset && signature.slots.iter().any(|slot| slot.kind == Type::ScalarOffset)
        };
        let listed = signature.permits.iter().map(|permit| permit.field).filter(|&field| allowed.has(field));
        for field in listed.chain(allowed.without(signature.permitted)).filter(|&field| !is_operand(field)) {
            self.modifier(field);
        }
        Some(())
    }

    fn modifier(&mut self, field: Field) {
        let placement = self.layout.placement(field);
        let signature = self.form.signature();
        let mut bits = placement.bits.read(self.words);
        if matches!(field, Field::OpSel | Field::OpSelHi) {
            bits &= !self.form.ignored_selects(self.target, self.words);
        }
        let preset = signature.presets.iter().find(|(preset, _)| *preset == field && field == Field::OpSelHi);
        let is_default = bits == preset.map_or(placement.value.into(), |&(_, value)| value.into());
        let always_shown =
            matches!(field, Field::Dim | Field::DppCtrl | Field::Dpp8 | Field::RowMask | Field::BankMask)
                || matches!(field, Field::DstSel | Field::DstUnused | Field::Src0Sel | Field::Src1Sel);
        if is_default && !always_shown {
            return;
        }
        let value = match field {
            Field::Th => TemporalHint::of(bits, self.form.effects().memory, self.read(Field::Scope)),
            Field::OpSel | Field::OpSelHi | Field::NegLo | Field::NegHi => {
                let permit = signature.permit(field);
                let items = permit.bits.iter().map(|bit| bit.map_or(0, |bit| bits >> bit & 1));
                items.rev().fold(0, |list, item| list << 1 | i64::from(item))
            }
            _ => placement.number(self.words),
        };
        self.named &= notation::can_name_modifier(self.target, field, value);
        self.push(field, Type::B32, Value::Modifier(field, value).into());
    }

    fn immediate(&mut self, slot: &Slot) {
        let value = self.layout.placement(slot.field).number(self.words);
        // LLVM prints the offset of a prefetch even where it could be left out.
        if slot.is(Attributes::OPTIONAL) && value == 0 && slot.field != Field::Offset {
            return;
        }
        if slot.kind == Type::Branch {
            self.operands.relocatable = Some(self.operands.values.len() as u8);
        }
        self.named &= notation::can_name_operand(self.target, slot.kind, value);
        let value = if slot.kind == Type::Branch { (value as i16).into() } else { value };
        self.push(slot.field, slot.kind, Value::Integer(value).into());
    }

    fn operand(&mut self, slot: &Slot) -> Option<Operand> {
        let placement = self.layout.placement(slot.field);
        let size = slot.size(self.target, self.layout, self.words);
        let takes = slot.takes(placement);
        let flag = placement.read_flag(self.words);
        if placement.takes.contains(Takes::VCC) || slot.field == Field::Sdst && flag == Some(false) {
            return Some(Value::Registers(self.target.lane_mask(Register::VCC_LO)).into());
        }
        let code = match slot.field {
            Field::Literal if slot.kind == Type::F64 => code::WIDE_LITERAL,
            Field::Literal => code::LITERAL,
            Field::Data1 if self.read(Field::Compr) != 0 => code::FIRST_VGPR + self.read(Field::Data),
            Field::Data2 | Field::Data3 if self.read(Field::Compr) != 0 => {
                code::FIRST_VGPR + self.read(Field::Data1)
            }
            Field::Dst if self.layout.variant == Variant::Second => {
                let first = self.form.siblings().next()?.layout().read(self.words, Field::Dst);
                code::read(slot, placement, self.words) | !first & 1
            }
            _ => code::read(slot, placement, self.words),
        };
        let is_off = match slot.field {
            Field::Base => code == placement.value.into() || code == NO_ADDRESS,
            _ => size == 0 || flag == Some(false),
        };
        let mut modifiers = self.source_modifiers(slot);
        let value = match code {
            _ if takes.contains(Takes::OFF) && is_off => Value::Off,
            code::FIRST_VGPR.. => {
                let mut number = (code - code::FIRST_VGPR) as u16;
                if slot.kind.is_half() && self.target.prints_halves() {
                    let in_op_sel = self.layout.fields.has(Field::OpSel);
                    let high = if in_op_sel {
                        self.read(Field::OpSel) & slot.field.operand_bit() != 0
                    } else {
                        number >= 128
                    };
                    modifiers |= if high { SourceModifiers::HIGH } else { SourceModifiers::LOW };
                    number -= if high && !in_op_sel { 128 } else { 0 };
                }
                let accumulates = takes.contains(Takes::AGPR) && flag != Some(false);
                Value::Registers(
                    if accumulates { Register::agpr(number) } else { Register::vgpr(number) }.tuple(size),
                )
            }
            code::LITERAL => self.literal(slot, &mut modifiers)?,
            code::WIDE_LITERAL if slot.has_wide_constants(self.target) => {
                self.wide_literal(slot, &mut modifiers)?
            }
            // Its text would assemble to a literal.
            _ if takes.contains(Takes::LITERAL) && !takes.contains(Takes::INLINE) => {
                self.scalar(code, size)?
            }
            _ => code::inline_value(code, slot.kind).or_else(|| self.scalar(code, size))?,
        };
        Some(Operand { value, modifiers })
    }

    fn source_modifiers(&self, slot: &Slot) -> SourceModifiers {
        let flag = |flag, field| {
            if self.read(field) & slot.field.operand_bit() == 0 { SourceModifiers::empty() } else { flag }
        };
        match slot.is(Attributes::NEG) {
            true => flag(SourceModifiers::NEG, Field::Neg) | flag(SourceModifiers::ABS, Field::Abs),
            false => flag(SourceModifiers::SEXT, Field::Sext),
        }
    }

    fn scalar(&self, code: u32, size: u8) -> Option<Value> {
        let first = code::scalar(self.target, code)?;
        let registers =
            first.tuple(if first == Register::NULL || first >= Register::FIRST_READ_ONLY { 1 } else { size });
        let is_whole = match first.bank() {
            crate::Bank::Special => registers.name().is_some(),
            bank => registers.indexes().end <= bank.indexes().end,
        };
        is_whole.then_some(Value::Registers(registers))
    }

    fn literal(&mut self, slot: &Slot, modifiers: &mut SourceModifiers) -> Option<Value> {
        let bits = *self.words.get(usize::from(self.layout.words))?;
        self.operands.relocatable = Some(self.operands.values.len() as u8);
        let constant = |value| Constant::integer(value, slot.kind, SourceModifiers::empty(), self.target);
        let value = [i64::from(bits), (bits as i32).into(), (bits & 0xffff).into()]
            .into_iter()
            .find(|&value| constant(value).is_some())?;
        if slot.field != Field::Literal && constant(value)?.inline_code(self.target).is_some() {
            *modifiers |= SourceModifiers::LITERAL;
        }
        let would_widen = slot.kind == Type::B64 && self.layout.words == 1 && bits > i32::MAX as u32;
        if slot.has_wide_constants(self.target)
            && (would_widen || modifiers.contains(SourceModifiers::LITERAL))
        {
            *modifiers |= SourceModifiers::LITERAL | SourceModifiers::NARROW;
            self.named &= self.target.has_new_triple;
        }
        Some(Value::Integer(value))
    }

    fn wide_literal(&mut self, slot: &Slot, modifiers: &mut SourceModifiers) -> Option<Value> {
        let bits = self.form.wide_literal(self.words)?;
        self.operands.relocatable = Some(self.operands.values.len() as u8);
        let is_inline = Constant::new(bits, slot.kind).inline_code(self.target).is_some();
        let means_less = match slot.kind {
            Type::F64 => code::fits_a_word(bits as i64) || bits as u32 == 0 && slot.field != Field::Literal,
            _ => bits <= i32::MAX as u64,
        };
        if means_less || is_inline && slot.field != Field::Literal || self.layout.words > 1 {
            *modifiers |= SourceModifiers::LITERAL64;
        }
        Some(Value::Integer(bits as i64))
    }

    fn scalar_offset(&mut self, slot: &Slot) -> Option<()> {
        let family = self.target.family();
        let offset = self.layout.placement(Field::Offset).number(self.words);
        let (register, offset) = match (self.read(Field::Imm) != 0, self.read(Field::Soe) != 0) {
            _ if family >= Family::Gfx10 => {
                let code = Some(self.read(Field::Soffset))
                    .filter(|&code| code::scalar(self.target, code) != Some(Register::NULL));
                (code, Some(offset).filter(|&offset| offset != 0 || code.is_none()))
            }
            (true, also) => (also.then(|| self.read(Field::Soffset)), Some(offset)),
            (false, true) => (Some(self.read(Field::Soffset)), None),
            (false, false) if family == Family::Gfx7 && offset == code::LITERAL.into() => {
                (None, Some(self.words[1].into()))
            }
            (false, false) => (Some(offset as u32 & 0x7f), None),
        };
        let operand = match register {
            Some(code) => self.scalar(code, 1)?,
            None => Value::Integer(offset?),
        };
        self.push(if register.is_some() { slot.field } else { Field::Offset }, slot.kind, operand.into());
        if let (Some(_), Some(offset)) = (register, offset) {
            self.push(Field::Offset, slot.kind, Value::Modifier(Field::Offset, offset).into());
        }
        Some(())
    }

    fn image_address(&mut self, slot: &Slot) {
        let mut parts = ArrayVec::<u8, 13>::new();
        if self.target.family() < Family::Gfx10 {
            parts.push(image::size_range(slot, false).0);
        } else {
            parts = image::address_parts(slot, self.layout, self.words);
            if self.layout.fields.has(Field::Nsa) && self.read(Field::Nsa) == 0 {
                parts = [parts.iter().sum()].into_iter().collect();
            }
        }
        if parts.len() > 1 {
            self.push(slot.field, slot.kind, Value::List(parts.len() as u8).into());
        }
        for (part, &size) in parts.iter().enumerate() {
            let first = Register::vgpr(image::part_bits(self.layout, part).read(self.words) as u16);
            self.push(slot.field, slot.kind, Value::Registers(first.tuple(size)).into());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::Processor;

    #[test]
    fn instructions_with_one_pattern_have_the_same_accesses() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut compared = 0;
        for target in Processor::ALL.iter().map(Target::new) {
            let mut known = HashMap::new();
            for _ in 0..400 {
                // The low byte of ones asks for a literal.
                let bits = random.u64(..) & random.u64(..) & !0xff00_0000 | u64::from(random.u8(..)) << 24;
                let bits = if random.bool() { bits & !0x100 | 0xff } else { bits };
                for bits in (0..8).map(|_| bits ^ 1 << random.u8(..64)).chain([bits]) {
                    let Some(pattern) = pattern(&target, bits) else { continue };
                    let outline = decode(&target, &bits.to_le_bytes())
                        .map(|Decoded { encoded, .. }| (encoded.form, encoded.words.len(), encoded.accesses));
                    if let Some(earlier) = known.insert(pattern, outline.clone()) {
                        assert_eq!(earlier, outline, "{bits:#018x} on {target}");
                        compared += usize::from(outline.is_some_and(|(_, words, _)| words == 2));
                    }
                }
            }
        }
        assert!(compared > 1000, "{compared}");
    }
}
