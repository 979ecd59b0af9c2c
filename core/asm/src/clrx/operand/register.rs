//! `v3`, `s[4:7]`, `vcc[1]`, and the symbols that stand for registers.

use gcnls_isa::{Bank, Operand, Register, Registers, Type, Value};

use super::folded;
use crate::diagnostic::{Code, excerpt};
use crate::lexer::{Kind, Token};
use crate::symbols::Meaning;
use crate::walk::{Parsed, Walk};

/// What `name = %...` can stand for: registers, or an inline constant.
#[derive(Clone, Copy)]
pub(in crate::clrx) enum Alias {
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

/// The bank of a name such as `v3` or `ttmp`, and its number if it has one.
#[inline]
fn numbered(text: &str) -> Option<(Bank, Option<i64>)> {
    let (bank, digits) = match text.as_bytes()[0] | 0x20 {
        b'v' => (Bank::Vgpr, &text[1..]),
        b's' => (Bank::Sgpr, &text[1..]),
        b't' if text.get(..4)?.eq_ignore_ascii_case("ttmp") => (Bank::Ttmp, &text[4..]),
        _ => return None,
    };
    let number = || {
        digits
            .bytes()
            .fold(0i64, |number, digit| number.saturating_mul(10).saturating_add((digit - b'0').into()))
    };
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| (bank, (!digits.is_empty()).then(number)))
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
    #[inline]
    pub(super) fn clrx_register(&mut self) -> Parsed<Option<Alias>> {
        if !self.program.variables.declared.is_empty()
            && let Some(Operand { value: Value::Registers(registers), .. }) = self.variable_operand()?
        {
            return Ok(Some(Alias::Registers(registers)));
        }
        let (start, is_symbol) = (self.cursor, self.eat(Kind::At));
        let first = self.peek();
        let found = match first.name().filter(|_| !is_symbol).and_then(|_| numbered(self.text(first))) {
            _ if first.kind != Kind::Name => None,
            Some((bank, number)) if number.is_some() || self.peek_at(1).kind == Kind::LeftBracket => {
                self.next();
                let (low, high) = number.map_or_else(|| self.bracketed(), |number| Ok((number, number)))?;
                return self
                    .bank_range(first, bank, low, high)
                    .map(|registers| Some(Alias::Registers(registers)));
            }
            _ => self.named_register(is_symbol)?,
        };
        match found {
            Some(whole) if self.peek().kind == Kind::LeftBracket => self.part_of(first, whole).map(Some),
            Some(whole) => Ok(Some(whole)),
            None => {
                self.cursor = start;
                Ok(None)
            }
        }
    }

    fn named_register(&mut self, is_symbol: bool) -> Parsed<Option<Alias>> {
        let word = folded(self.text(self.peek()));
        let special = if word.as_str() == "lds" {
            Some(Register::LDS_DIRECT.tuple(1))
        } else {
            Registers::named(&word)
        };
        let (written, span) = self.name()?;
        if let Some(registers) = special.filter(|_| !is_symbol) {
            return Ok(Some(Alias::Registers(registers)));
        }
        let Some(name) = self.visible_name(written) else { return Ok(None) };
        let Some(alias) = self.program.symbols.bindings.get(name).constant.and_then(Alias::unpacked) else {
            // A symbol whose assignment was broken may have been meant for registers.
            let value = self.program.symbols.last(name).map(|definition| definition.value);
            let is_broken = value.is_some_and(|value| {
                matches!(self.expressions.node(value), Some(crate::expression::Node::Poison))
            });
            return if is_broken { Err(crate::walk::Failed) } else { Ok(None) };
        };
        self.used_name(written, span);
        self.symbol_value(name, span);
        Ok(Some(alias))
    }

    fn bracketed(&mut self) -> Parsed<(i64, i64)> {
        self.next();
        self.index_range()
    }

    /// A symbol may name more registers than an operand has.
    fn bank_range(&mut self, first: Token, bank: Bank, low: i64, high: i64) -> Parsed<Registers> {
        if !(0 <= low && low <= high && high < bank.indexes().len() as i64 && high - low < 255) {
            return Err(self.refuse_range(first, bank, low, high));
        }
        Ok(Register::from_index(bank.indexes().start + low as usize).tuple((high - low + 1) as u8))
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
