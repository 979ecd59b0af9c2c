//! Decoded instructions in LLVM's syntax.

use std::fmt::{self, Display, Formatter};

use crate::{
    Decoded, Field, Operand, Registers, SourceModifiers, Style, Traits, Type, Value,
    layout::Variant,
    notation::{self, TemporalHint, dpp, format, swizzle},
};

/// An operand that needs no knowledge of its instruction.
pub(crate) struct Plain(pub Operand);

impl Display for Plain {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Operand { value, modifiers } = self.0;
        if let (Value::Registers(registers), true) = (value, modifiers.is_empty()) {
            return registers.fmt(f);
        }
        // Before a number, `-` would be its sign.
        let spelt_out = !matches!(value, Value::Registers(_)) && !modifiers.contains(SourceModifiers::ABS);
        let forced = modifiers.contains(SourceModifiers::LITERAL);
        let wrappers = [
            (SourceModifiers::SEXT, "sext(", ")"),
            (SourceModifiers::NEG, if spelt_out { "neg(" } else { "-" }, if spelt_out { ")" } else { "" }),
            (SourceModifiers::ABS, if forced { "abs(" } else { "|" }, if forced { ")" } else { "|" }),
            (
                SourceModifiers::LITERAL,
                if modifiers.contains(SourceModifiers::WIDE) { "lit64(" } else { "lit(" },
                ")",
            ),
            (SourceModifiers::LOW, "", ".l"),
            (SourceModifiers::HIGH, "", ".h"),
        ];
        let present = || wrappers.iter().filter(|(flag, ..)| modifiers.contains(*flag));
        present().try_for_each(|(_, open, _)| f.write_str(open))?;
        match value {
            Value::Registers(registers) => registers.fmt(f),
            Value::Integer(value @ -0x8000_0000..=64) => value.fmt(f),
            Value::Integer(value) => write!(f, "{value:#x}"),
            Value::Float(value) => write!(f, "{value:?}"),
            Value::Off => f.write_str("off"),
            Value::Modifier(field, _) => f.write_str(field.name()),
            Value::Second(mnemonic) => write!(f, ":: {mnemonic}"),
            Value::Pending | Value::List(_) => Ok(()),
        }?;
        present().rev().try_for_each(|(.., close)| f.write_str(close))
    }
}

struct OneOperand<'a>(&'a Decoded, usize);

impl Display for OneOperand<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.operand(f, self.1)
    }
}

struct WithSymbol<'a>(&'a Decoded, &'a str);

impl Display for WithSymbol<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.print(f, Some(self.1))
    }
}

impl Display for Decoded {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.print(f, None)
    }
}

impl Decoded {
    /// The text, with `name` in place of the branch offset or the literal.
    pub fn with_symbol<'a>(&'a self, name: &'a str) -> impl Display + 'a {
        WithSymbol(self, name)
    }

    /// The instruction with other registers in its text. Its words and accesses stay as they are.
    pub fn with_registers(&self, rename: impl Fn(Registers) -> Registers) -> Decoded {
        let mut renamed = self.clone();
        for operand in &mut renamed.operands.values {
            if let Value::Registers(registers) = &mut operand.value {
                *registers = rename(*registers);
            }
        }
        renamed
    }

    /// Each operand's field and text. Modifiers are left out.
    pub fn operand_texts(&self) -> Vec<(&'static str, String)> {
        let is_operand = |&index: &usize| {
            !matches!(
                self.operands.values[index].value,
                Value::Modifier(..) | Value::List(_) | Value::Second(_)
            )
        };
        let text = |index: usize| (self.operands.roles[index].0.name(), OneOperand(self, index).to_string());
        (0..self.operands.values.len()).filter(is_operand).map(text).collect()
    }

    /// The text of each modifier that is printed.
    pub fn modifier_texts(&self) -> Vec<String> {
        let is_modifier = |&index: &usize| matches!(self.operands.values[index].value, Value::Modifier(..));
        let indexes = (0..self.operands.values.len()).filter(is_modifier);
        indexes.map(|index| OneOperand(self, index).to_string()).collect()
    }

    fn print(&self, f: &mut Formatter, symbol: Option<&str>) -> fmt::Result {
        let form = self.encoded.form;
        let variant = form.layout().variant;
        let needs_suffix = match variant {
            Variant::E32 => {
                !self.operands.values.is_empty()
                    && form.siblings().any(|other| other.layout().variant == Variant::E64)
            }
            Variant::E64 => form.siblings().next() != Some(form),
            _ => true,
        };
        f.write_str(form.name())?;
        if needs_suffix {
            f.write_str(variant.suffix())?;
        }
        let mut separator = " ";
        let mut listed = 0u8;
        for (index, operand) in self.operands.values.iter().enumerate() {
            let follows_space = matches!(operand.value, Value::Modifier(..) | Value::Second(_));
            f.write_str(if follows_space { " " } else { separator })?;
            match symbol.filter(|_| self.operands.relocatable == Some(index as u8)) {
                Some(symbol) => f.write_str(symbol)?,
                None => self.operand(f, index)?,
            }
            (separator, listed) = match operand.value {
                Value::List(count) => ("[", count),
                Value::Second(_) => (" ", 0),
                _ if self.operands.roles[index].1 == Type::Export => (" ", 0),
                _ if listed == 1 => f.write_str("]").map(|()| (", ", 0))?,
                _ => (", ", listed.saturating_sub(1)),
            };
        }
        if self.spare.is_empty() { Ok(()) } else { write!(f, " {}", self.spare) }
    }

    fn operand(&self, f: &mut Formatter, index: usize) -> fmt::Result {
        let operand = self.operands.values[index];
        let kind = self.operands.roles[index].1;
        match (operand.value, kind) {
            (Value::Modifier(field, value), _) => self.modifier(f, field, value),
            (Value::Integer(value @ 0..), Type::ScalarOffset) => write!(f, "{value:#x}"),
            (Value::Integer(value), Type::Branch) => write!(f, "{value}"),
            (Value::Integer(value), _) if kind.is_immediate() => {
                notation::print_operand(f, &self.target, kind, value)
            }
            _ => Plain(operand).fmt(f),
        }
    }

    fn modifier(&self, f: &mut Formatter, field: Field, value: i64) -> fmt::Result {
        let name = field.name();
        let form = self.encoded.form;
        match (field, field.style()) {
            (Field::Offset, _)
                if form.effects().is(Traits::SHUFFLE) && form.signature().slot(Field::Data).is_none() =>
            {
                swizzle::print(f, value)
            }
            (Field::Omod, _) => f.write_str(["mul:1", "mul:2", "mul:4", "div:2"][value as usize]),
            (Field::Th, _) => TemporalHint::print(f, value),
            (Field::Format, _) => format::print(f, self.target.family(), value),
            (Field::DppCtrl, _) => dpp::print(f, &self.target, value),
            (Field::Dpp8, _) => notation::print_list(f, name, value, 8, 3),
            (_, Style::List) => {
                let items = form.signature().permit(field).bits.len();
                notation::print_list(f, name, value, if items == 0 { 3 } else { items }, 1)
            }
            (_, Style::Flag) => f.write_str(name),
            (_, Style::Hex) => write!(f, "{name}:{value:#x}"),
            (_, Style::Named(names)) => write!(f, "{name}:{}", names[value as usize]),
            _ => write!(f, "{name}:{value}"),
        }
    }
}
