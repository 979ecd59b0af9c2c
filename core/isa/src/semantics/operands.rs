//! Where the operands of an encoded instruction are.

use crate::{
    Bank, Field, Form, Register, Registers, Target, Type, code,
    layout::{Takes, Variant},
    signature::Slot,
    table,
};

#[derive(Clone, Copy)]
pub enum Location {
    Registers(Registers),
    /// An inline constant or an immediate, extended to 64 bits.
    Constant(u64),
    Literal(u32),
    WideLiteral(u64),
    /// The code names nothing on this target.
    Reserved,
}

impl Form {
    /// The second instruction of a VOPD pair. It has its fields in the same words.
    pub fn second(self, target: &Target, words: &[u32]) -> Option<Form> {
        if !self.is_dual() {
            return None;
        }
        let second = Form { layout: self.second_layout()?, ..self };
        let opcode = second.layout().read(words, Field::Opcode);
        let second = Form { entry: table::entry_by_opcode(self.entry().format, opcode, target)?, ..second };
        second.entry().has(second.layout().variant).then_some(second)
    }

    /// Whether a source is one that other waves change: `lds_direct`, or the number of the wave that POPS lets go.
    pub fn has_volatile_source(self, target: &Target, words: &[u32]) -> bool {
        let sources =
            self.signature().slots.iter().filter(|slot| matches!(slot.field, Field::Src0 | Field::Src1));
        let has_late_code = |slot: &&Slot| {
            self.layout().read(words, slot.field) as usize % 256 >= Register::POPS_EXITING_WAVE_ID.index()
        };
        sources.filter(has_late_code).map(|slot| locate(target, self, words, slot)).any(|location| {
            matches!(
                location,
                Location::Registers(Registers {
                    first: Register::LDS_DIRECT | Register::POPS_EXITING_WAVE_ID,
                    ..
                })
            )
        })
    }

    /// Whether an operand is the instruction's literal.
    pub fn is_literal(self, target: &Target, words: &[u32], field: Field) -> bool {
        let slot = self.signature().slot(field);
        slot.is_some_and(|slot| {
            matches!(locate(target, self, words, slot), Location::Literal(_) | Location::WideLiteral(_))
        })
    }

    /// Whether a value that is not known yet would take 64 bits in place of this instruction's literal.
    pub fn widens_pending_literal(self, target: &Target, words: &[u32]) -> bool {
        let is_wide =
            |slot: &Slot| slot.has_wide_constants(target) && self.is_literal(target, words, slot.field);
        self.layout().words == 1 && self.signature().slots.iter().any(is_wide)
    }
}

/// How many bits of its registers an operand's value has.
pub fn width(target: &Target, kind: Type) -> u8 {
    match kind {
        Type::B64 | Type::F64 | Type::V2b32 => 64,
        Type::Mask => target.wave.lanes() as u8,
        kind if kind.is_half() => 16,
        _ => 32,
    }
}

pub fn locate(target: &Target, form: Form, words: &[u32], slot: &Slot) -> Location {
    let layout = form.layout();
    let placement = layout.placement(slot.field);
    if slot.kind.is_immediate() {
        return form.constant(words, slot.field).map_or(Location::Reserved, |k| Location::Constant(k as u64));
    }
    if placement.takes.contains(Takes::VCC)
        || slot.field == Field::Sdst && placement.read_flag(words) == Some(false)
    {
        return Location::Registers(target.lane_mask(Register::VCC_LO));
    }
    let count = slot.size(target, layout, words);
    match code::read(slot, placement, words) {
        code @ code::FIRST_VGPR.. => {
            vector(target, form, words, slot, (code - code::FIRST_VGPR) as u16, count)
        }
        code::LITERAL => form.literal(words).map_or(Location::Reserved, Location::Literal),
        code::WIDE_LITERAL if let Some(bits) = form.wide_literal(words) => Location::WideLiteral(bits),
        code => match code::inline_bits(code, slot.kind) {
            Some(bits) => Location::Constant(bits as u64),
            None => {
                code::scalar(target, code).map_or(Location::Reserved, |first| scalar(target, first, count))
            }
        },
    }
}

fn vector(target: &Target, form: Form, words: &[u32], slot: &Slot, mut number: u16, count: u8) -> Location {
    let layout = form.layout();
    if slot.kind.is_half() && form.modifiers(words).has_halves_in_numbers() {
        number %= 128;
    }
    // The lowest bit of a pair's second destination is the opposite of the first one's.
    if slot.field == Field::Dst && layout.variant == Variant::Second {
        let first = form.siblings().next().map_or(0, |first| first.layout().read(words, Field::Dst));
        number |= !first as u16 & 1;
    }
    let placement = layout.placement(slot.field);
    let accumulates =
        slot.takes(placement).contains(Takes::AGPR) && placement.read_flag(words) != Some(false);
    let first = if accumulates { Register::agpr(number) } else { Register::vgpr(number) };
    within_bank(target, first.tuple(count))
}

fn scalar(target: &Target, first: Register, count: u8) -> Location {
    match first.bank() {
        Bank::Special if first == Register::NULL || first >= Register::FIRST_READ_ONLY => {
            Location::Registers(first.tuple(1))
        }
        Bank::Special if count > 1 && first.tuple(count).name().is_none() => Location::Reserved,
        Bank::Special => Location::Registers(first.tuple(count)),
        _ => within_bank(target, first.tuple(count)),
    }
}

fn within_bank(target: &Target, registers: Registers) -> Location {
    let is_whole = registers.indexes().end <= target.processor.indexes(registers.first.bank()).end;
    if is_whole { Location::Registers(registers) } else { Location::Reserved }
}
