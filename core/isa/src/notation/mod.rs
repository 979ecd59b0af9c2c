//! The names that stand for numbers in special operands and modifiers. Parsers and the printer share them.

pub mod dpp;
pub mod format;
mod hint;
pub mod swizzle;
mod tables;

use std::{
    fmt::{self, Write},
    ops::RangeInclusive,
};

pub use self::{hint::TemporalHint, tables::*};
use crate::{
    Counter, Family, Feature, Field, Operand, SourceModifiers, Target, Type, Value, Waits, print::Plain,
};

/// A name for a number, on some GPUs.
pub struct Name {
    pub text: &'static str,
    pub value: u16,
    families: RangeInclusive<Family>,
    /// A feature, and whether the GPU must have it or lack it.
    feature: Option<(Feature, bool)>,
}

impl Name {
    const fn new(text: &'static str, value: u16, families: RangeInclusive<Family>) -> Name {
        Name { text, value, families, feature: None }
    }

    const fn only(mut self, feature: Feature, present: bool) -> Name {
        self.feature = Some((feature, present));
        self
    }

    pub fn exists_on(&self, target: &Target) -> bool {
        self.families.contains(&target.family())
            && self.feature.is_none_or(|(feature, wanted)| target.has(feature) == wanted)
    }
}

/// Where a number has several names, the first is printed.
#[derive(Clone, Copy)]
pub struct Names(pub &'static [Name]);

impl Names {
    pub fn on(self, target: &Target) -> impl Iterator<Item = &'static Name> {
        self.0.iter().filter(|name| name.exists_on(target))
    }

    /// Whether any GPU has the name.
    pub fn knows(self, text: &str) -> bool {
        self.0.iter().any(|name| name.text == text)
    }

    pub fn value(self, target: &Target, text: &str) -> Option<u16> {
        self.on(target).find(|name| name.text == text).map(|name| name.value)
    }

    pub fn text(self, target: &Target, value: i64) -> Option<&'static str> {
        self.on(target).find(|name| i64::from(name.value) == value).map(|name| name.text)
    }
}

/// A run of bits in a 16-bit operand.
#[derive(Clone, Copy)]
pub struct Part {
    pub name: &'static str,
    low: u8,
    width: u8,
}

impl Part {
    const fn new(name: &'static str, low: u8, width: u8) -> Part {
        Part { name, low, width }
    }

    pub const fn most(self) -> i64 {
        (1 << self.width) - 1
    }

    pub const fn get(self, operand: i64) -> i64 {
        operand >> self.low & self.most()
    }

    pub const fn set(self, operand: i64, value: i64) -> i64 {
        operand & !(self.most() << self.low) | value << self.low
    }
}

/// The counters of `s_waitcnt_depctr` on a target.
pub fn dependency_counters(target: &Target) -> &'static [Part] {
    &DEPENDENCY_COUNTERS[usize::from(!target.has(Feature::Gfx1030))..]
}

/// The operand of `s_waitcnt_depctr` that waits for nothing.
pub fn no_dependencies(target: &Target) -> i64 {
    dependency_counters(target).iter().fold(0, |operand, part| part.set(operand, part.most()))
}

/// The operations that a message needs, and whether they name a stream.
pub fn message_operations(target: &Target, message: i64) -> Option<(Names, bool)> {
    match message {
        15 => Some((SYSTEM_OPERATIONS, false)),
        _ if target.family() >= Family::Gfx11 => None,
        2 => Some((Names(&GEOMETRY_OPERATIONS.0[1..]), true)),
        3 => Some((GEOMETRY_OPERATIONS, true)),
        _ => None,
    }
}

/// The code of an export target such as `mrt0`.
pub fn export_target(target: &Target, text: &str) -> Option<i64> {
    EXPORT_TARGETS.iter().filter(|(name, _)| name.exists_on(target)).find_map(|(name, numbers)| {
        let number = match (text.strip_prefix(name.text)?, numbers) {
            ("", None) => 0,
            (digits, Some(numbers)) if digits == "0" || !digits.starts_with(['0', '+']) => {
                digits.parse().ok().filter(|number| numbers.contains(number))?
            }
            _ => return None,
        };
        Some(i64::from(name.value + number))
    })
}

fn export_name(target: &Target, code: i64) -> Option<(&'static str, Option<u16>)> {
    EXPORT_TARGETS.iter().filter(|(name, _)| name.exists_on(target)).find_map(|(name, numbers)| {
        let number = (code as u16).checked_sub(name.value)?;
        match numbers {
            None => (number == 0).then_some((name.text, None)),
            Some(numbers) => numbers.contains(&number).then_some((name.text, Some(number))),
        }
    })
}

pub(crate) fn can_name_operand(target: &Target, kind: Type, value: i64) -> bool {
    match kind {
        Type::Export => export_name(target, value).is_some(),
        Type::Parameter => value < PARAMETERS.len() as i64,
        Type::Attribute => value >> 2 <= LAST_ATTRIBUTE,
        _ => true,
    }
}

pub(crate) fn can_name_modifier(target: &Target, field: Field, value: i64) -> bool {
    match field {
        Field::DppCtrl => dpp::can_name(target, value),
        Field::Th => TemporalHint::name(value).is_some(),
        _ => true,
    }
}

pub(crate) fn print_list(
    f: &mut impl Write,
    name: &str,
    value: i64,
    items: usize,
    width: usize,
) -> fmt::Result {
    f.write_str(name)?;
    for item in 0..items {
        write!(f, "{}{}", if item == 0 { ":[" } else { "," }, value >> (item * width) & ((1 << width) - 1))?;
    }
    f.write_str("]")
}

/// Prints `name(value)` items. `spelt` is the operand that they assemble to; if that is not `value`, prints the number.
fn print_items<T: fmt::Display>(
    f: &mut impl Write,
    items: impl Iterator<Item = (&'static str, T)>,
    separator: &str,
    (value, spelt): (i64, i64),
) -> fmt::Result {
    let mut items = items.enumerate().peekable();
    if value != spelt || items.peek().is_none() {
        return write!(f, "{value:#x}");
    }
    items.try_for_each(|(index, (name, value))| {
        write!(f, "{}{name}({value})", if index == 0 { "" } else { separator })
    })
}

pub(crate) fn print_operand(f: &mut impl Write, target: &Target, kind: Type, value: i64) -> fmt::Result {
    let family = target.family();
    match kind {
        Type::Waitcnt => {
            let waits = Waits::unpack(family, value as u16);
            let name = |counter: Counter| counter.name(family.min(Family::Gfx11));
            print_items(
                f,
                waits.iter().map(|(counter, count)| (name(counter), count)),
                " ",
                (value, waits.pack(family).into()),
            )
        }
        Type::Depctr => {
            let waiting = dependency_counters(target).iter().filter(|part| part.get(value) != part.most());
            print_items(
                f,
                waiting.map(|part| (part.name, part.get(value))),
                " ",
                (value, value & no_dependencies(target)),
            )
        }
        Type::Delay => {
            let named =
                DELAY.iter().filter_map(|(part, names)| Some((*part, *names.get(part.get(value) as usize)?)));
            let spelt = named.clone().fold(0, |spelt, (part, _)| part.set(spelt, part.get(value)));
            print_items(
                f,
                named.filter(|(part, _)| part.get(value) != 0).map(|(part, name)| (part.name, name)),
                " | ",
                (value, spelt),
            )
        }
        Type::Hwreg => print_hwreg(f, target, value),
        Type::Sendmsg => print_message(f, target, value),
        Type::GprIdx if value >> INDEX_MODES.len() == 0 => {
            let modes: Vec<_> = (0..)
                .zip(INDEX_MODES)
                .filter(|(bit, _)| value >> bit & 1 != 0)
                .map(|(_, mode)| mode)
                .collect();
            write!(f, "gpr_idx({})", modes.join(","))
        }
        Type::Parameter if value < PARAMETERS.len() as i64 => f.write_str(PARAMETERS[value as usize]),
        Type::Attribute => write!(f, "attr{}.{}", value >> 2, CHANNELS[value as usize & 3]),
        Type::Export => match export_name(target, value) {
            Some((name, Some(number))) => write!(f, "{name}{number}"),
            Some((name, None)) => f.write_str(name),
            None => write!(f, "invalid_target_{value}"),
        },
        _ => {
            write!(
                f,
                "{}",
                Plain(Operand { value: Value::Integer(value), modifiers: SourceModifiers::empty() })
            )
        }
    }
}

fn print_hwreg(f: &mut impl Write, target: &Target, value: i64) -> fmt::Result {
    let [id, offset, last] = HWREG.map(|part| part.get(value));
    match HARDWARE_REGISTERS.text(target, id) {
        Some(name) => write!(f, "hwreg({name}")?,
        None => write!(f, "hwreg({id}")?,
    }
    if (offset, last) == (0, 31) { f.write_str(")") } else { write!(f, ", {offset}, {})", last + 1) }
}

fn print_message(f: &mut impl Write, target: &Target, value: i64) -> fmt::Result {
    let [message, operation, stream] = SENDMSG.map(|part| part.get(value));
    let named =
        message_operations(target, message).map(|(names, streams)| (names.text(target, operation), streams));
    match (MESSAGES.text(target, value), MESSAGES.text(target, message), named) {
        (Some(name), _, None) => write!(f, "sendmsg({name})"),
        (_, Some(name), Some((Some(text), true))) if operation != 0 && value & !0x37f == 0 => {
            write!(f, "sendmsg({name}, {text}, {stream})")
        }
        (_, Some(name), Some((Some(text), _))) if value < 0x80 => write!(f, "sendmsg({name}, {text})"),
        _ => write!(f, "{value:#x}"),
    }
}
