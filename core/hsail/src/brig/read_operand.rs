//! Entries of `hsa_operand` to operands.

use std::ops::Range;

use foldhash::HashMap;

use super::container::Section;
use super::sections::{Entry, Sections};
use super::{ReadError, layout, number};
use crate::module::{Address, Image, Name, Operand, Register, Sampler, Value};
use crate::types::Type;

/// Reads operands, and makes sure that the names which it gives them lead back to the same entries.
pub(super) struct OperandReader<'a> {
    pub sections: &'a Sections<'a>,
    /// The variables of the function and of the argument block that are being read.
    pub locals: Vec<HashMap<String, u64>>,
    /// The part of `hsa_code` that the function takes.
    pub function: Range<u64>,
}

impl OperandReader<'_> {
    pub fn list(&self, offset: u64, place: Option<Type>) -> Result<Vec<Operand>, ReadError> {
        self.sections.list(offset)?.map(|element| self.operand(element, place)).collect()
    }

    /// `place` is the type that a plain integer would get there.
    pub fn operand(&self, offset: u64, place: Option<Type>) -> Result<Operand, ReadError> {
        let entry = self.sections.entry(Section::Operand, offset)?;
        let elements = |list, place| {
            let element =
                |offset| Ok(self.simple(&self.sections.entry(Section::Operand, offset)?, place)?.into());
            self.sections.list(list)?.map(element).collect::<Result<Vec<_>, ReadError>>()
        };
        let value = if entry.is(&layout::OPERAND_LIST) {
            Value::Vector(elements(entry.values::<1>()[0], place)?)
        } else if entry.is(&layout::CONSTANT_LIST) {
            match entry.values() {
                [0, list] => Value::Aggregate(elements(list, None)?),
                [code, list] => Value::Handles(entry.value_type(code)?.element(), elements(list, None)?),
            }
        } else {
            self.simple(&entry, place)?
        };
        Ok(value.into())
    }

    /// Any operand but a list of operands.
    fn simple(&self, entry: &Entry, place: Option<Type>) -> Result<Value, ReadError> {
        let first = entry.all_values().first().copied().unwrap_or_default();
        Ok(match entry {
            _ if entry.is(&layout::REGISTER) => Value::Register(register(entry)?),
            _ if entry.is(&layout::CONSTANT_BYTES) => self.constant(entry, place)?,
            _ if entry.is(&layout::ADDRESS) => self.address(entry)?.into(),
            _ if entry.is(&layout::WAVESIZE) => Value::Wavesize,
            _ if entry.is(&layout::ALIGN) => Value::Align(entry.alignment(first)?),
            _ if entry.is(&layout::STRING) => Value::Text(self.sections.data(first)?.into()),
            _ if entry.is(&layout::CODE_REF) => Value::Name(self.name(entry, first)?.node),
            _ if entry.is(&layout::CODE_LIST) => {
                let names = self.sections.list(first)?.map(|target| self.name(entry, target));
                Value::Names(names.collect::<Result<_, _>>()?)
            }
            _ if entry.is(&layout::CONSTANT_IMAGE) => {
                let [access, geometry, order, channel, width, height, depth, array] = entry.values();
                Value::Image(Box::new(Image {
                    access: entry.value_type(access)?,
                    geometry: entry.word(geometry)?,
                    channel_order: entry.word(order)?,
                    channel_type: entry.word(channel)?,
                    sizes: [width, height, depth, array],
                }))
            }
            _ if entry.is(&layout::CONSTANT_SAMPLER) && first == Type::SAMP.0.into() => {
                let [_, coordinates, filter, addressing] = entry.values();
                Value::Sampler(Sampler {
                    coordinates: entry.word(coordinates)?,
                    filter: entry.word(filter)?,
                    addressing: entry.word(addressing)?,
                })
            }
            _ => return Err(entry.fault("cannot be an operand here")),
        })
    }

    fn constant(&self, entry: &Entry, place: Option<Type>) -> Result<Value, ReadError> {
        let [code, data] = entry.values();
        let (own, bytes) = (entry.value_type(code)?, self.sections.data(data)?);
        let is_plain =
            |place: &Type| place.takes_integer() && place.stored() == own && bytes.len() == own.bytes();
        Ok(match place.filter(is_plain) {
            Some(Type::B1) if bytes[0] > 1 => {
                return Err(entry.fault("is used as b1, and is neither 0 nor 1"));
            }
            Some(place) if place.is_signed() => Value::Integer(place.sign_extended(number(bytes)).into()),
            Some(_) => Value::Integer(number(bytes).into()),
            None => Value::Constant(own, bytes.into()),
        })
    }

    fn address(&self, entry: &Entry) -> Result<Address, ReadError> {
        let [symbol, base, offset] = entry.values();
        let symbol = (symbol != 0).then(|| self.name(entry, symbol)).transpose()?;
        let base =
            (base != 0).then(|| register(&self.sections.entry(Section::Operand, base)?)).transpose()?;
        Ok(Address { symbol, register: base, offset: offset as i64 })
    }

    fn name(&self, user: &Entry, target: u64) -> Result<Name, ReadError> {
        let named = self.sections.entry(Section::Code, target)?;
        if named.layout.members.first().is_none_or(|member| member.0 != "name") {
            return Err(user.fault(format!("refers to a {}, which has no name", named.layout.name)));
        }
        let name = self.sections.text(named.values::<1>()[0])?;
        let visible = match name.bytes().next() {
            Some(b'%') => self.locals.iter().rev().find_map(|scope| scope.get(&name)) == Some(&target),
            Some(b'@') => self.function.contains(&target),
            _ => !named.is(&layout::COMMENT) && !named.is(&layout::EXTENSION),
        };
        match visible {
            true => Ok(name.into()),
            false => {
                Err(user.fault(format!("refers to the entry at {target:#x}, which is not in scope there")))
            }
        }
    }
}

fn register(entry: &Entry) -> Result<Register, ReadError> {
    if !entry.is(&layout::REGISTER) {
        return Err(entry.fault("stands where an address needs a register"));
    }
    let [kind, number] = entry.values();
    Ok(Register { kind: entry.word(kind)?, number: number as u16 })
}
