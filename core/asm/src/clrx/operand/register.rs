//! `v3`, `s[4:7]`, `vcc[1]`, and the symbols that stand for registers.

use gcnls_isa::{Bank, Register, Registers, Type, Value};

use super::folded;
use crate::code::Code;
use crate::diagnostic::excerpt;
use crate::lexer::{Kind, Token};
use crate::operand::RegisterName;
use crate::symbols::Meaning;
use crate::walk::{Parsed, Walk};

/// What `name = %...` can stand for: registers, or an inline constant.
#[derive(Clone, Copy)]
pub(crate) enum Alias {
    Registers(Registers),
    Integer(i8),
    Float(f32),
}

/// The top of the number that such a symbol has, so that a remembered instruction depends on it as on any constant.
const TAG: i64 = 0x7e_915f;

impl Alias {
    pub fn packed(self) -> i64 {
        let (kind, bits) = match self {
            Alias::Registers(registers) => {
                (0, (registers.first.index() as u32) << 8 | u32::from(registers.count))
            }
            Alias::Integer(value) => (1, value as u32),
            Alias::Float(value) => (2, value.to_bits()),
        };
        TAG << 40 | kind << 32 | i64::from(bits)
    }

    #[inline]
    pub fn unpacked(number: i64) -> Option<Alias> {
        let (first, count) = (number as u32 as usize >> 8, number as u8);
        match (number >> 40, (number >> 32) as u8) {
            (TAG, 0) if first + usize::from(count) <= Register::COUNT => {
                Some(Alias::Registers(Register::from_index(first).tuple(count)))
            }
            (TAG, 1) => Some(Alias::Integer(number as i8)),
            (TAG, 2) => Some(Alias::Float(f32::from_bits(number as u32))),
            _ => None,
        }
    }

    pub fn meaning(self) -> Meaning {
        match self {
            Alias::Registers(registers) => Meaning::Registers(registers),
            Alias::Integer(value) => Meaning::Absolute(value.into()),
            Alias::Float(value) => Meaning::Absolute(value.to_bits().into()),
        }
    }

    pub(super) fn value(self) -> Value {
        match self {
            Alias::Registers(registers) => Value::Registers(registers),
            Alias::Integer(value) => Value::Integer(value.into()),
            Alias::Float(value) => Value::Float(value.into()),
        }
    }
}

impl RegisterName {
    /// In this dialect case does not count, and there are neither AGPRs nor halves.
    pub(crate) fn of_clrx(text: &str) -> Option<Self> {
        match folded(text).as_str() {
            "lds" => Some(Self::Special(Register::LDS_DIRECT.tuple(1))),
            word => Self::of(word).filter(|_| !word.starts_with('a') && !word.contains('.')),
        }
    }
}

impl Walk<'_> {
    /// What follows the `%` of an assignment.
    pub(in crate::clrx) fn alias(&mut self) -> Parsed<Alias> {
        if let Some(alias) = self.clrx_register()? {
            return Ok(alias);
        }
        let first = self.peek();
        let value = match self.float_constant(Type::F32)? {
            Some(operand) => operand.value,
            None => Value::Integer(self.absolute()?),
        };
        match value {
            Value::Integer(value @ -16..=64) => Ok(Alias::Integer(value as i8)),
            Value::Float(value) => Ok(Alias::Float(value as f32)),
            _ => Err(self.fail(
                Code::Operand,
                self.span_from(first),
                "`%` takes registers or an inline constant; leave it out for another number",
            )),
        }
    }

    /// `None` if no register, and no symbol for one, comes next.
    #[inline(always)]
    pub(super) fn clrx_register(&mut self) -> Parsed<Option<Alias>> {
        if !self.program.variables.declared.is_empty()
            && let Some((registers, _)) = self.variable_operand()?
        {
            return Ok(Some(Alias::Registers(registers)));
        }
        let first = self.peek();
        let whole = match self.register_start(0) {
            Some(RegisterName::Special(registers)) => self.consumed(Alias::Registers(registers)),
            Some(RegisterName::Numbered(bank, number, _)) => {
                self.next();
                return self.bank_range(first, bank, number.into(), number.into()).map(Some);
            }
            Some(RegisterName::Bank(bank)) => {
                self.next();
                let (low, high) = self.bracketed()?;
                return self.bank_range(first, bank, low, high).map(Some);
            }
            None if matches!(first.kind, Kind::Name | Kind::At)
                && let Some(alias) = self.named_alias()? =>
            {
                alias
            }
            None => return Ok(None),
        };
        if self.peek().kind == Kind::LeftBracket {
            self.part_of(first, whole).map(Some)
        } else {
            Ok(Some(whole))
        }
    }

    /// Reads `name` or `@name`, if that is a symbol for an operand.
    fn named_alias(&mut self) -> Parsed<Option<Alias>> {
        let ahead = usize::from(self.peek().kind == Kind::At);
        let (token, span) = (self.peek_at(ahead), self.span(self.peek_at(ahead)));
        let Some(written) = token.name() else { return Ok(None) };
        let name = self.visible_name(written);
        let value = name.and_then(|name| self.program.symbols.constant(name));
        // A word such as `off` means something else once a symbol of that name stands for an operand.
        match (name, value) {
            (Some(_), None) => self.reads.spoil(),
            _ => self.reads.note_lookup(written, value),
        }
        let Some(name) = name else { return Ok(None) };
        let Some(alias) = value.and_then(Alias::unpacked) else {
            // A symbol whose assignment was broken may have been meant for registers.
            return if self.is_poisoned(name) { Err(crate::walk::Failed) } else { Ok(None) };
        };
        self.cursor.at += ahead + 1;
        self.used_name(written, span);
        self.symbol_value(name, span);
        Ok(Some(alias))
    }

    fn bracketed(&mut self) -> Parsed<(i64, i64)> {
        self.next();
        self.index_range()
    }

    /// A symbol may name more registers than an operand has.
    #[inline]
    fn bank_range(&mut self, first: Token, bank: Bank, low: i64, high: i64) -> Parsed<Alias> {
        if !(0 <= low && low <= high && high < bank.indexes().len() as i64 && high - low < 255) {
            return Err(self.refuse_range(first, bank, low, high));
        }
        Ok(Alias::Registers(
            Register::from_index(bank.indexes().start + low as usize).tuple((high - low + 1) as u8),
        ))
    }

    fn part_of(&mut self, first: Token, whole: Alias) -> Parsed<Alias> {
        let (low, high) = self.bracketed()?;
        let count = match whole {
            Alias::Registers(registers) if 0 <= low && low <= high && high < registers.count.into() => {
                return Ok(Alias::Registers(
                    registers.first.offset(low as u16).tuple((high - low + 1) as u8),
                ));
            }
            Alias::Registers(registers) => registers.count,
            _ if matches!((low, high), (0, 0 | 1)) => return Ok(whole),
            _ => 1,
        };
        let name = excerpt(self.text(first));
        let message =
            format!("this is {name}[{low}:{high}], and `{name}` has only the indexes 0 to {}", count - 1);
        Err(self.fail(Code::OutOfRange, self.span_from(first), message))
    }
}
