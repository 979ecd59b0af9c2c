//! `v3`, `s[4:7]`, `v[base+1]`, `v0.h`, `vcc` and `[s0, s1]`.

use gcnls_isa::{Bank, Register, Registers, SourceModifiers};

use super::variable::{named_element, variable_operand};
use crate::parts::*;
use crate::syntax::{RegisterName, without_half};

pub(crate) const LONGEST_TUPLE: i64 = 32;

#[inline(always)]
pub fn register_start(parser: &Parser, ahead: usize) -> Option<RegisterName> {
    let name = parser.trace.statements.register_name(parser.peek_at(ahead))?;
    let lacks_index =
        matches!(name, RegisterName::Bank(_)) && parser.peek_at(ahead + 1).kind != Kind::LeftBracket;
    (!lacks_index).then_some(name)
}

pub fn at_register(parser: &Parser, eval: &Evaluator, ahead: usize) -> bool {
    let in_list = parser.peek_at(ahead).kind == Kind::LeftBracket;
    let is_variable = eval.has_variables() && named_element(parser, eval, ahead).is_some();
    is_variable || register_start(parser, ahead + usize::from(in_list)).is_some()
}

pub fn at_physical_register(parser: &Parser) -> bool {
    register_start(parser, 0).is_some()
}

/// The bank whose prefix and `[` come next.
pub fn indexed_bank(parser: &Parser) -> Option<Bank> {
    if let Some(RegisterName::Bank(bank)) = register_start(parser, 0) { Some(bank) } else { None }
}

/// `[low]` or `[low:high]`, whose `[` the caller has seen.
#[inline]
pub fn index_range(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<(i64, i64)> {
    parser.next();
    let low = eval.absolute(parser)?;
    let high = if parser.eat(Kind::Colon) { eval.absolute(parser)? } else { low };
    parser.expect(Kind::RightBracket, "`]`").map(|_| (low, high))
}

/// `None` if no register comes next.
#[inline]
pub fn register(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<Option<(Registers, SourceModifiers)>> {
    if eval.has_variables()
        && let Some(operand) = variable_operand(parser, eval)?
    {
        return Ok(Some(operand));
    }
    let found = match register_start(parser, 0) {
        Some(start) => single_register(parser, eval, start)?,
        None if parser.peek().kind == Kind::LeftBracket && at_register(parser, eval, 0) => {
            (register_list(parser, eval)?, SourceModifiers::empty())
        }
        None => return Ok(None),
    };
    Ok(Some(found))
}

#[inline(always)]
fn single_register(
    parser: &mut Parser,
    eval: &mut Evaluator,
    start: RegisterName,
) -> Parsed<(Registers, SourceModifiers)> {
    let first = parser.next();
    let (bank, low, high, half) = match start {
        RegisterName::Special(registers) => return Ok((registers, SourceModifiers::empty())),
        RegisterName::Numbered(bank, number, half) => (bank, number.into(), number.into(), half),
        RegisterName::Bank(bank) => {
            let (low, high) = index_range(parser, eval)?;
            let half = match parser.peek().name().map(|name| without_half(parser.trace.names.text(name))) {
                Some(("", half)) => parser.consumed(half),
                _ => SourceModifiers::empty(),
            };
            (bank, low, high, half)
        }
    };
    let size = parser.target.processor.indexes(bank).len() as i64;
    let has_halves = half.is_empty() || bank == Bank::Vgpr && low == high;
    if !(0 <= low && low <= high && high < size && high - low < LONGEST_TUPLE && has_halves) {
        return Err(refuse_range(parser, first, bank, low, high));
    }
    let registers = Register::from_index(bank.indexes().start + low as usize).tuple((high - low + 1) as u8);
    if registers.first.index() >= Register::DIRECT {
        let span = parser.span_from(first);
        parser.list_as(span, |_| plain_spelling(registers, half));
    }
    Ok((registers, half))
}

/// Registers as LLVM takes them. It has no name for `v256`, which it prints as `v0 /*v256*/`.
pub fn plain_spelling(registers: Registers, half: SourceModifiers) -> String {
    let half = match half {
        SourceModifiers::LOW => ".l",
        SourceModifiers::HIGH => ".h",
        _ => "",
    };
    match registers.first.index() >= Register::DIRECT {
        true => format!("{}{half} /*{registers}{half}*/", registers.without_msb()),
        false => format!("{registers}{half}"),
    }
}

#[cold]
pub fn refuse_range(parser: &mut Parser, first: Token, bank: Bank, low: i64, high: i64) -> Failed {
    let prefix = bank.prefix();
    let gpu = parser.target.processor;
    let size = i64::from(gpu.register_count(bank));
    let written = if low == high { format!("{prefix}[{low}]") } else { format!("{prefix}[{low}:{high}]") };
    let rule = match () {
        _ if low > high => "the first register must not come after the last".into(),
        _ if low < 0 || high >= size => format!("{gpu} has only {prefix}0 to {prefix}{}", size - 1),
        _ if high - low >= LONGEST_TUPLE => format!("a tuple has at most {LONGEST_TUPLE} registers"),
        _ => "only a single VGPR has the halves `.l` and `.h`".into(),
    };
    parser.fail(Code::Operand, parser.span_from(first), format!("this is {written}, and {rule}"))
}

/// Consecutive registers, written one by one.
fn register_list(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<Registers> {
    let mut whole: Option<Registers> = None;
    while whole.is_none() && parser.eat(Kind::LeftBracket) || parser.eat(Kind::Comma) {
        let first = parser.peek();
        let start = register_start(parser, 0).ok_or_else(|| parser.unexpected("a register"))?;
        let (next, half) = single_register(parser, eval, start)?;
        let grown = whole.map_or(next, |whole| whole.first.tuple(whole.count + 1));
        let follows = whole.is_none_or(|whole| {
            whole.indexes().end == next.first.index() && whole.first.bank() == next.first.bank()
        });
        let is_tuple = i64::from(grown.count) <= LONGEST_TUPLE
            && (next.first.bank() != Bank::Special || grown.name().is_some());
        if next.count != 1 || !half.is_empty() || !follows || !is_tuple {
            let message = format!(
                "a list names the 32-bit registers of one tuple in order, and {next} does not continue it"
            );
            return Err(parser.fail(Code::Operand, parser.span_from(first), message));
        }
        whole = Some(grown);
    }
    parser.expect(Kind::RightBracket, "`,` or `]`")?;
    whole.ok_or_else(|| parser.unexpected("a register"))
}
