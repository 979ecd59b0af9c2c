//! Variables as operands: `x`, `acc[3]`, `acc[4:7]` and `v[acc+3]`.

use gcnls_isa::{Bank, Register, Registers, SourceModifiers};

use super::register::{LONGEST_TUPLE, index_range, indexed_bank, plain_spelling};
use crate::eval::Slice;
use crate::parts::*;
use crate::program::{Meaning, Pin, Value, VariableId};
use crate::syntax::without_half;

/// The variable and the element that a value names.
fn element(session: &Session, eval: &Evaluator, value: Value) -> Option<(VariableId, i64)> {
    let meaning = eval.resolve(session, value).ok()?.meaning();
    if let Meaning::Variable(variable, index) = meaning { Some((variable, index)) } else { None }
}

/// A variable, the index of an element, and the half that a name's ending picks.
type Element = (VariableId, i64, SourceModifiers);

/// The element that a name stands for.
pub fn named_element(parser: &Parser, eval: &Evaluator, ahead: usize) -> Option<Element> {
    let token = Some(parser.peek_at(ahead)).filter(|token| token.kind == Kind::Name)?;
    let element = |name, half| match eval.symbols().last(eval.visible_name(parser, name)?)?.meaning {
        Meaning::Variable(variable, index) => Some((variable, index, half)),
        _ => None,
    };
    element(token.name()?, SourceModifiers::empty()).or_else(|| {
        let (text, half) = Some(without_half(parser.text(token))).filter(|(_, half)| !half.is_empty())?;
        element(parser.trace.names.find(text)?, half)
    })
}

/// `None` if no variable comes next.
pub fn variable_slice(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<Option<Slice>> {
    let first = parser.peek();
    let start = parser.position();
    // A variable may be called `acc` or `a`, and then hides that way of naming AGPRs.
    let (variable, low, high, mut half) =
        match named_element(parser, eval, 0).ok_or_else(|| indexed_bank(parser)) {
            Err(Some(bank)) => match elements_in_bank(parser, eval, bank)? {
                Some((variable, low, high)) => (variable, low, high, SourceModifiers::empty()),
                None => {
                    parser.go_to(start);
                    return Ok(None);
                }
            },
            Ok((variable, base, half)) => {
                let (written, span) = parser.name()?;
                let whole = eval.used_name(parser, written, span);
                let declared = eval.variable(variable);
                let last = if whole == declared.name { i64::from(declared.count) - 1 } else { 0 };
                let is_indexed = parser.peek().kind == Kind::LeftBracket;
                let (low, high) = if is_indexed { index_range(parser, eval)? } else { (0, last) };
                (variable, base.saturating_add(low), base.saturating_add(high), half)
            }
            Err(None) => return Ok(None),
        };
    if parser.peek().kind == Kind::Name
        && let ("", written) = without_half(parser.peek_text())
    {
        parser.next();
        half = written;
    }
    let span = parser.span_from(first);
    let count = eval.variable(variable).count;
    if !(0 <= low && low <= high && high < count.into()) {
        let name = eval.variable(variable).element_text(&parser.trace.names, 0..count);
        let written = excerpt(parser.trace.span_text(span));
        let asked = if low == high { format!("element {low}") } else { format!("elements {low} to {high}") };
        let message =
            format!("`{written}` is {asked} of `{name}`, whose elements run from 0 to {}", count - 1);
        return Err(parser.fail(Code::OutOfRange, span, message));
    }
    Ok(Some(Slice { variable, index: low as u16, count: (high - low + 1) as u16, span, half }))
}

/// `v[acc+1:acc+2]`, unless the brackets hold numbers.
fn elements_in_bank(
    parser: &mut Parser,
    eval: &mut Evaluator,
    bank: Bank,
) -> Parsed<Option<(VariableId, i64, i64)>> {
    let first = parser.next();
    parser.next();
    let low = eval.expression(parser)?;
    let Some((variable, low)) = element(parser, eval, low) else { return Ok(None) };
    let high = parser.eat(Kind::Colon).then(|| eval.expression(parser)).transpose()?;
    let high = high.map_or(Some((variable, low)), |high| element(parser, eval, high));
    parser.expect(Kind::RightBracket, "`]`")?;
    let declared = eval.variable(variable);
    let name = eval.variable(variable).element_text(&parser.trace.names, 0..declared.count);
    let message = match high {
        _ if declared.bank != bank => {
            format!("`{name}` is in the bank `{}`, not `{}`", declared.bank.prefix(), bank.prefix())
        }
        Some((same, high)) if same == variable => return Ok(Some((variable, low, high))),
        _ => format!("a tuple that starts in `{name}` must end in it, since variables lie in no fixed order"),
    };
    Err(parser.fail(Code::Operand, parser.span_from(first), message))
}

/// A variable as an operand. Unless it is pinned, the encoder gives it its register.
pub fn variable_operand(
    parser: &mut Parser,
    eval: &mut Evaluator,
) -> Parsed<Option<(Registers, SourceModifiers)>> {
    let Some(slice) = variable_slice(parser, eval)? else { return Ok(None) };
    if at_sum(parser, slice) {
        return Err(refuse_sum(parser, eval, slice));
    }
    if i64::from(slice.count) > LONGEST_TUPLE {
        let count = slice.count;
        let message =
            format!("this is {count} registers, and a tuple has at most {LONGEST_TUPLE}; give a range");
        return Err(parser.fail(Code::Operand, slice.span, message));
    }
    let registers = match pinned_registers(parser, eval, slice) {
        Some(registers) => list_registers(parser, slice, registers),
        None => {
            eval.slices.push(slice);
            stand_in(eval, slice, 0)
        }
    };
    Ok(Some((registers, slice.half)))
}

/// Whether something is added to the elements. Commas may be left out, so in `p -1` the sign starts an operand.
fn at_sum(parser: &Parser, slice: Slice) -> bool {
    let sign = parser.peek();
    matches!(sign.kind, Kind::Plus | Kind::Minus)
        && (sign.start == slice.span.end || sign.end < parser.peek_at(1).start)
}

/// Reports `p+1`, with the element that it was meant to name.
#[cold]
fn refuse_sum(parser: &mut Parser, eval: &mut Evaluator, slice: Slice) -> Failed {
    let sign = parser.peek();
    let Ok(offset) = eval.absolute(parser) else { return Failed };
    let span = slice.span.to(parser.span_from(sign));
    let variable = slice.variable;
    let count = eval.variable(variable).count;
    let name = eval.variable(variable).element_text(&parser.trace.names, 0..count);
    let written = excerpt(parser.trace.span_text(span));
    let width = if slice.count == count { 1 } else { slice.count };
    let first = u16::try_from(offset.saturating_add(slice.index.into())).ok();
    let Some(first) = first.filter(|&first| first <= count - width) else {
        let message =
            format!("`{written}` lies outside `{name}`, whose elements run from 0 to {}", count - 1);
        return parser.fail(Code::OutOfRange, span, message);
    };
    let meant = eval.variable(variable).element_text(&parser.trace.names, first..first + width);
    let message = format!("`{written}` adds to a register variable, whose elements go in brackets");
    parser.report(Diagnostic::new(Code::Operand, span, message).with_spelling(Some(&meant)))
}

pub fn pinned_registers(session: &Session, eval: &Evaluator, slice: Slice) -> Option<Registers> {
    let first = match eval.variable(slice.variable).pinned? {
        Pin::Registers(whole) => whole.first,
        Pin::Launch(_) => *session.options.plan.as_ref()?.pins.get(&(slice.span, slice.variable))?,
    };
    Some(first.offset(slice.index).tuple(slice.count as u8))
}

pub fn stand_in(eval: &Evaluator, slice: Slice, number: usize) -> Registers {
    let bank = eval.variable(slice.variable).bank;
    Register::from_index(bank.indexes().start + number).tuple(slice.count as u8)
}

pub fn list_registers(session: &mut Session, slice: Slice, registers: Registers) -> Registers {
    session.list_as(slice.span, |_| plain_spelling(registers, slice.half));
    registers
}
