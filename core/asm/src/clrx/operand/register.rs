//! `v3`, `s[4:7]`, `vcc[1]`, and the symbols that stand for registers.

use gcnls_isa::{Bank, Register, Type, Value};

use super::constant::float_operand;
use crate::eval::Alias;
use crate::operand::{index_range, refuse_range, register_start, variable_operand};
use crate::parts::*;
use crate::syntax::RegisterName;

/// What follows the `%` of an assignment.
pub fn read_alias(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<Alias> {
    if let Some(alias) = register_or_alias(parser, eval)? {
        return Ok(alias);
    }
    let first = parser.peek();
    let value = match float_operand(parser, Type::F32, false)? {
        Some(operand) => operand.value,
        None => Value::Integer(eval.absolute(parser)?),
    };
    match value {
        Value::Integer(value @ -16..=64) => Ok(Alias::Integer(value as i8)),
        Value::Float(value) => Ok(Alias::Float(value as f32)),
        _ => Err(parser.fail(
            Code::Operand,
            parser.span_from(first),
            "`%` takes registers or an inline constant; leave it out for another number",
        )),
    }
}

/// `None` if no register, and no symbol for one, comes next.
#[inline(always)]
pub fn register_or_alias(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<Option<Alias>> {
    if eval.has_variables()
        && let Some((registers, _)) = variable_operand(parser, eval)?
    {
        return Ok(Some(Alias::Registers(registers)));
    }
    let first = parser.peek();
    let whole = match register_start(parser, 0) {
        Some(RegisterName::Special(registers)) => parser.consumed(Alias::Registers(registers)),
        Some(RegisterName::Numbered(bank, number, _)) => {
            parser.next();
            return bank_range(parser, first, bank, number.into(), number.into()).map(Some);
        }
        Some(RegisterName::Bank(bank)) => {
            parser.next();
            let (low, high) = index_range(parser, eval)?;
            return bank_range(parser, first, bank, low, high).map(Some);
        }
        None if matches!(first.kind, Kind::Name | Kind::At)
            && let Some(alias) = named_alias(parser, eval)? =>
        {
            alias
        }
        None => return Ok(None),
    };
    let is_indexed = parser.peek().kind == Kind::LeftBracket;
    Ok(Some(if is_indexed { part_of(parser, eval, first, whole)? } else { whole }))
}

/// Reads `name` or `@name`, if that is a symbol for an operand.
fn named_alias(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<Option<Alias>> {
    let ahead = usize::from(parser.peek().kind == Kind::At);
    let token = parser.peek_at(ahead);
    let span = parser.span(token);
    let Some(written) = token.name() else { return Ok(None) };
    // A word such as `off` means something else once a symbol of that name stands for an operand.
    let Some(alias) = eval.alias(parser, written, span)? else { return Ok(None) };
    parser.skip(ahead + 1);
    Ok(Some(alias))
}

/// A symbol may name more registers than an operand has.
#[inline]
fn bank_range(parser: &mut Parser, first: Token, bank: Bank, low: i64, high: i64) -> Parsed<Alias> {
    if !(0 <= low
        && low <= high
        && high < parser.target.processor.indexes(bank).len() as i64
        && high - low < 255)
    {
        return Err(refuse_range(parser, first, bank, low, high));
    }
    let start = Register::from_index(bank.indexes().start + low as usize);
    Ok(Alias::Registers(start.tuple((high - low + 1) as u8)))
}

fn part_of(parser: &mut Parser, eval: &mut Evaluator, first: Token, whole: Alias) -> Parsed<Alias> {
    let (low, high) = index_range(parser, eval)?;
    let count = match whole {
        Alias::Registers(registers) if 0 <= low && low <= high && high < registers.count.into() => {
            return Ok(Alias::Registers(registers.first.offset(low as u16).tuple((high - low + 1) as u8)));
        }
        Alias::Registers(registers) => registers.count,
        _ if matches!((low, high), (0, 0 | 1)) => return Ok(whole),
        _ => 1,
    };
    let name = excerpt(parser.text(first));
    let message =
        format!("this is {name}[{low}:{high}], and `{name}` has only the indexes 0 to {}", count - 1);
    Err(parser.fail(Code::OutOfRange, parser.span_from(first), message))
}
