//! Modifiers, which are placed first because operands' sizes depend on them.

use super::{
    Builder, Outcome,
    builder::Positions,
    fail,
    fault::{Fault, Reason},
};
use crate::{
    Family, Field, Leniency, Operand, Style, Value,
    field::FieldSet,
    layout::{Takes, Variant},
    notation::TemporalHint,
    signature::Permit,
};

/// What an encoding that has one of these fields cannot do without.
const REQUIRED: FieldSet = FieldSet::EMPTY.with(Field::DppCtrl).with(Field::Dpp8).with(Field::Dim);

impl Builder<'_> {
    /// Places the modifiers, and tells where the other operands are.
    #[inline]
    pub(super) fn modifiers(&mut self, operands: &[Operand], start: usize) -> Result<Positions, Fault> {
        let allowed = self.signature.modifiers(self.layout);
        for field in self.layout.defaulted.and(allowed) {
            self.write(field, self.layout.placement(field).value.into());
        }
        let mut required = REQUIRED;
        for &(field, value) in self.signature.presets.iter() {
            let is_zeroed = field == Field::Dst && self.allows(Leniency::ZERO_CMPX_DESTINATION);
            self.write(field, if is_zeroed { 0 } else { value.into() });
            if field.style() == Style::Flag {
                required = required.with(field);
            }
        }
        let mut positions = 0;
        // How many items of an address list are still to come.
        let mut listed = 0;
        for (index, operand) in (start as u8..).zip(&operands[start..]) {
            match operand.value {
                _ if listed > 0 => listed -= 1,
                Value::Modifier(field, value) => {
                    let field = if field == Field::SrcByte && allowed.has(Field::DstByte) {
                        Field::DstByte
                    } else {
                        field
                    };
                    if !self.takes_modifier(allowed, field) {
                        return fail(index, Reason::Modifier(field));
                    }
                    self.progress += 1;
                    self.modifier(index, field, value)?;
                }
                Value::List(count) => {
                    listed = count;
                    positions |= 1 << index;
                }
                _ => positions |= 1 << index,
            }
        }
        match required.and(allowed).without(self.given).next() {
            Some(field) => Err(Fault { operand: None, reason: Reason::Missing(field) }),
            None => Ok(positions),
        }
    }

    fn takes_modifier(&self, allowed: FieldSet, field: Field) -> bool {
        match field {
            _ if self.allows(Leniency::ANY_MODIFIER) => allowed.has(field) || self.is_general_modifier(field),
            Field::Omod if self.layout.variant == Variant::Sdwa => {
                allowed.has(field) && self.signature.slot(Field::Dst).is_some_and(|dst| dst.kind.is_float())
            }
            // Before GFX8, only a float result can be clamped, and only such a result takes `omod`.
            Field::Clamp if self.target.family() < Family::Gfx8 => {
                allowed.has(field) && allowed.has(Field::Omod)
            }
            Field::OpSel if !allowed.has(field) => {
                let has_halves = self.signature.slots.iter().any(|slot| slot.kind.is_half());
                has_halves && self.layout.fields.has(field) && self.target.takes_halves()
            }
            _ => allowed.has(field),
        }
    }

    fn modifier(&mut self, index: u8, field: Field, mut value: i64) -> Outcome {
        if self.given.has(field) {
            return fail(index, Reason::Repeated(field));
        }
        self.given = self.given.with(field);
        if field == Field::Th {
            value = TemporalHint::bits_of(value);
        }
        if !self.allows(Leniency::RAW_LISTS) && (field.style() == Style::List || field == Field::IndexKey) {
            let permit = self.signature.permit(field);
            if !permit.bits.is_empty() {
                return self.list(index, &permit, value);
            }
        }
        if field.style() == Style::Flag && value == 0 && self.read(field) != 0 {
            return fail(index, Reason::Missing(field));
        }
        self.number(index, field, value)
    }

    /// Spreads the items of a list over the bits of its field.
    fn list(&mut self, index: u8, permit: &Permit, items: i64) -> Outcome {
        let Permit { field, bits } = permit;
        // Packed instructions are often written with lists for three sources, whatever they have.
        let packed = self.layout.fields.has(Field::OpSelHi) && field.style() == Style::List;
        if items >> bits.len() != 0 && !packed {
            return fail(index, Reason::LongList { field: *field, items: bits.len() as u8 });
        }
        let mut value = self.read(*field);
        for (item, bit) in bits.iter().enumerate() {
            let set = (items >> item & 1) as u32;
            match bit {
                Some(bit) => value = value & !(1 << bit) | set << bit,
                None if set != 0 => {
                    return fail(index, Reason::UnusedItem { field: *field, item: item as u8 });
                }
                None => {}
            }
        }
        self.write(*field, value);
        Ok(())
    }

    /// Places a number that must be in its field's range.
    pub(super) fn number(&mut self, index: u8, field: Field, value: i64) -> Outcome {
        let placement = self.layout.placement(field);
        let (least, most) = match field.style() {
            Style::Named(names) => (0, names.len() as i64 - 1),
            _ => placement.range(),
        };
        if !(least..=most).contains(&value) {
            return fail(index, Reason::Range { field, value, least, most });
        }
        self.write(field, value as u32 + u32::from(placement.takes.contains(Takes::FROM_ONE)));
        Ok(())
    }
}
