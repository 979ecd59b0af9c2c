//! The LLVM dialect's operand syntax: tokens to the operands of `gcnls_isa`.

mod modifier;
mod register;
mod spare;
mod special;
mod variable;

use arrayvec::ArrayVec;
use gcnls_isa::{
    EncodeError, Family, Field, MAX_OPERANDS, Mnemonic, Operand, SourceModifiers, SpareBits, Syntax, Type,
    Value,
};
pub use modifier::modifier_names;
pub(crate) use modifier::{bit_list, output_modifier};
use modifier::{modifier, refuse_misspelt_modifier};
pub(crate) use register::{
    LONGEST_TUPLE, at_physical_register, at_register, index_range, refuse_range, register, register_start,
};
use rustc_apfloat::ieee::Double;
pub(crate) use spare::apply_spare_bits;
use spare::{at_spare_bits, read_spare_bits};
pub(crate) use special::attribute_code;
use special::special_operand;
pub(crate) use variable::{
    list_registers, named_element, pinned_registers, stand_in, variable_operand, variable_slice,
};

use crate::parts::*;
use crate::program::{self, Edit, Plan};

pub(crate) struct Operands {
    /// Its suffix names the encoding to take.
    pub mnemonic: Mnemonic,
    pub values: ArrayVec<Operand, MAX_OPERANDS>,
    pub spans: ArrayVec<Span, MAX_OPERANDS>,
    /// The operand whose value is not known yet, and where it is written.
    pub deferred: Option<(program::Value, Span)>,
    pub spare: Option<(SpareBits, Span)>,
}

impl Operands {
    #[inline(always)]
    pub fn new(mnemonic: Mnemonic) -> Self {
        Self { mnemonic, values: ArrayVec::new(), spans: ArrayVec::new(), deferred: None, spare: None }
    }

    /// Adds the operand that has been read since `first`.
    #[inline(always)]
    pub fn push(&mut self, parser: &mut Parser, operand: Operand, first: Token) -> Parsed<()> {
        let span = parser.span_from(first);
        self.values.try_push(operand).map_err(|_| refuse_surplus(parser, span))?;
        self.spans.push(span);
        Ok(())
    }

    /// `[v4, v9, v[2:3]]`, where `member` reads and adds each item.
    pub fn read_list(
        &mut self,
        parser: &mut Parser,
        mut member: impl FnMut(&mut Self, &mut Parser) -> Parsed<()>,
    ) -> Parsed<()> {
        let open = parser.next();
        let head = self.values.len();
        self.push(parser, Value::List(0).into(), open)?;
        while self.values.len() == head + 1 || parser.eat(Kind::Comma) {
            member(self, parser)?;
        }
        parser.expect(Kind::RightBracket, "`,` or `]`")?;
        self.values[head] = Value::List((self.values.len() - head - 1) as u8).into();
        self.spans[head] = parser.span_from(open);
        Ok(())
    }
}

/// Replaces the number that is the current instruction's last constant operand.
pub(crate) fn adjust_operand(session: &mut Session, plan: &Plan, operands: &mut Operands) {
    let Some(&adjusted) = plan.adjusted_operands.get(&session.step) else { return };
    let is_number = |operand: &Operand| matches!(operand.value, Value::Integer(_) | Value::Pending);
    let Some(index) = operands.values.iter().rposition(is_number) else { return };
    let operand = &mut operands.values[index];
    operand.value = Value::Integer(adjusted);
    operands.deferred = None;
    if let Some(listing) = &mut session.listing {
        let text = match operand.modifiers {
            modifiers if modifiers.contains(SourceModifiers::LITERAL64) => format!("lit64({adjusted})"),
            modifiers if modifiers.contains(SourceModifiers::LITERAL) => format!("lit({adjusted})"),
            _ => adjusted.to_string(),
        };
        listing.overwrite(operands.spans[index], text);
    }
}

#[inline]
fn syntax_of(session: &mut Session, mnemonic: Mnemonic, span: Span) -> Parsed<Syntax> {
    let target = session.target;
    mnemonic.on(&target).ok_or_else(|| session.fail(Code::Unsupported, span, mnemonic.absence(&target)))
}

/// Says what an operand with symbols in it came to. A symbol that has no value is the mistake itself.
#[cold]
pub(crate) fn refuse_operands(
    parser: &mut Parser,
    eval: &mut Evaluator,
    operands: &Operands,
    error: EncodeError,
) -> Failed {
    let EncodeError { operand, mut message, is_surplus } = error;
    let Some(index) = operand.map(usize::from).filter(|&index| index < operands.values.len()) else {
        return parser.fail_at_head(Code::Operand, message);
    };
    let span = operands.spans[index];
    match (operands.values[index].value, operands.deferred) {
        (Value::Pending, Some((value, at)))
            if at == span && eval.absolute_value(parser, value, at).is_err() =>
        {
            return Failed;
        }
        (Value::Registers(registers), _) if eval.slices.is_empty() => {
            let written =
                &parser.trace.statements.text(parser.statement())[span.start as usize..span.end as usize];
            if !written.contains(&registers.to_string()) {
                let both = format!("`{}` ({registers})", excerpt(written));
                message = message.replacen(&format!("`{registers}`"), &both, 1);
            }
        }
        _ => {}
    }
    let mut diagnostic = Diagnostic::new(Code::Operand, span, message);
    if let Some(next) = operands.spans.get(index + 1).filter(|_| is_surplus) {
        let title = format!("Remove `{}`", excerpt(parser.trace.span_text(span)));
        diagnostic =
            diagnostic.with_fix(title, Edit::Replace(Span { end: next.start, ..span }, String::new()));
    }
    parser.report(diagnostic)
}

/// As in LLVM, the commas between operands may be left out.
pub fn read_operands(parser: &mut Parser, eval: &mut Evaluator, operands: &mut Operands) -> Parsed<()> {
    let head = parser.head();
    let mut syntax = syntax_of(parser, operands.mnemonic, head)?;
    let mut position = 0;
    while !parser.at_end() {
        let first = parser.peek();
        let expected = syntax.operand(position);
        if at_pair_separator(parser, 0) {
            let (mnemonic, span) = second_mnemonic(parser)?;
            syntax = syntax_of(parser, mnemonic, span)?;
            position = 0;
            operands.push(parser, Value::Second(mnemonic).into(), first)?;
            continue;
        }
        let takes_list =
            expected.is_some_and(Type::is_image_address) && parser.target.family() >= Family::Gfx10;
        if at_spare_bits(parser) {
            read_spare_bits(parser, eval, operands)?;
        } else if first.kind == Kind::LeftBracket && takes_list {
            operands.read_list(parser, |operands, parser| {
                let first = parser.peek();
                let member =
                    register_operand(parser, eval)?.ok_or_else(|| parser.unexpected("a register"))?;
                operands.push(parser, member, first)
            })?;
            position += 1;
        } else {
            let operand = if may_be_register(parser, syntax, expected)
                && let Some(register) = register_operand(parser, eval)?
            {
                register
            } else if let Some(number) = special_operand(parser, eval, expected)? {
                Value::Integer(number).into()
            } else if let Some(modifier) = modifier(parser, eval, syntax, expected)? {
                modifier.into()
            } else {
                modified_operand(parser, eval, expected, operands)?
            };
            position += usize::from(!matches!(operand.value, Value::Modifier(..)));
            operands.push(parser, operand, first)?;
        }
        parser.eat(Kind::Comma);
    }
    Ok(())
}

#[inline(always)]
fn register_operand(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<Option<Operand>> {
    let operand = |(registers, modifiers)| Operand { value: Value::Registers(registers), modifiers };
    Ok(register(parser, eval)?.map(operand))
}

/// Two flags are named like registers: `a16`, which follows the last operand, and `scc`.
#[inline]
fn may_be_register(parser: &Parser, syntax: Syntax, expected: Option<Type>) -> bool {
    expected.is_some_and(|kind| !kind.is_immediate())
        && !(syntax.permits(Field::Scc) && parser.peek_text() == "scc")
}

fn at_pair_separator(parser: &Parser, ahead: usize) -> bool {
    parser.peek_at(ahead).kind == Kind::Colon && parser.peek_at(ahead + 1).kind == Kind::Colon
}

fn second_mnemonic(parser: &mut Parser) -> Parsed<(Mnemonic, Span)> {
    parser.skip(2);
    let token = parser.expect(Kind::Name, "a `v_dual_` instruction")?;
    let name = parser.text(token);
    let span = parser.span(token);
    let Some(mnemonic) = Mnemonic::find(name) else {
        let spelling = nearest(name, Mnemonic::all().map(Mnemonic::name));
        let message = format!("`{}` is not an instruction", excerpt(name));
        let diagnostic = Diagnostic::new(Code::UnknownInstruction, span, message);
        return Err(parser.report(diagnostic.with_spelling(spelling)));
    };
    Ok((mnemonic, span))
}

#[cold]
fn refuse_surplus(session: &mut Session, span: Span) -> Failed {
    session.fail(Code::Operand, span, format!("no instruction has more than {MAX_OPERANDS} operands"))
}

/// From the outermost in.
const MODIFIER_CALLS: [(&str, SourceModifiers); 5] = [
    ("sext", SourceModifiers::SEXT),
    ("neg", SourceModifiers::NEG),
    ("abs", SourceModifiers::ABS),
    ("lit", SourceModifiers::LITERAL),
    ("lit64", SourceModifiers::LITERAL64),
];

/// An operand inside any of `sext()`, `-` or `neg()`, `|x|` or `abs()`, and `lit()`.
#[inline]
fn modified_operand(
    parser: &mut Parser,
    eval: &mut Evaluator,
    expected: Option<Type>,
    operands: &mut Operands,
) -> Parsed<Operand> {
    let first = parser.peek();
    if !matches!(first.kind, Kind::Minus | Kind::Pipe) && parser.peek_at(1).kind != Kind::LeftParen {
        return plain_operand(parser, eval, expected, operands, false);
    }
    let mut modifiers = SourceModifiers::empty();
    let mut calls = 0;
    if first.kind == Kind::Minus && parser.peek_at(1).kind == Kind::Minus {
        let message = "`--` is ambiguous here; write `neg(-1)`, or add parentheses";
        return Err(parser.fail(Code::Syntax, parser.span(first), message));
    }
    // Before a number, `-` is part of the value.
    let second = parser.peek_at(1);
    if first.kind == Kind::Minus
        && (second.kind == Kind::Pipe || parser.text(second) == "abs" || at_register(parser, eval, 1))
    {
        parser.next();
        modifiers |= SourceModifiers::NEG;
    }
    for (name, modifier) in MODIFIER_CALLS {
        if !modifiers.intersects(modifier) && parser.eat_call(name) {
            modifiers |= modifier;
            calls += 1;
        }
    }
    let barred = !modifiers.contains(SourceModifiers::ABS) && parser.eat(Kind::Pipe);
    // LLVM reads `lit` between bars and gives it no effect.
    let has_idle_lit = barred && (parser.eat_call("lit") || parser.eat_call("lit64"));
    let operand = plain_operand(parser, eval, expected, operands, barred && !has_idle_lit)?;
    if has_idle_lit {
        parser.close_call()?;
    }
    if barred {
        parser.expect(Kind::Pipe, "the closing `|`")?;
        modifiers |= SourceModifiers::ABS;
    }
    (0..calls).try_for_each(|_| parser.close_call())?;
    let message = match operand.value {
        Value::Registers(_) if modifiers.contains(SourceModifiers::LITERAL) => {
            "`lit` takes a number, not a register"
        }
        _ if modifiers.contains(SourceModifiers::WIDE) && parser.target.processor.literal_bits() < 64 => {
            "this GPU has no 64-bit literals; write `lit`, or put the value in a register pair"
        }
        Value::Off | Value::Pending if !modifiers.is_empty() => {
            "modifiers apply only to registers and to values that are known here"
        }
        _ => return Ok(Operand { modifiers: operand.modifiers | modifiers, ..operand }),
    };
    Err(parser.fail(Code::Operand, parser.span_from(first), message))
}

/// A register, `off`, a float or an expression.
#[inline]
fn plain_operand(
    parser: &mut Parser,
    eval: &mut Evaluator,
    expected: Option<Type>,
    operands: &mut Operands,
    barred: bool,
) -> Parsed<Operand> {
    if let Some(register) = register_operand(parser, eval)? {
        return Ok(register);
    }
    let first = parser.peek();
    let negative = first.kind == Kind::Minus;
    if parser.peek_at(negative.into()).kind == Kind::Float {
        parser.eat(Kind::Minus);
        let magnitude = f64::from_bits(parser.float::<Double>()?);
        return Ok(Value::Float(if negative { -magnitude } else { magnitude }).into());
    }
    if first.kind == Kind::Name && expected != Some(Type::Branch) && parser.eat_word("off") {
        return Ok(Value::Off.into());
    }
    if expected.is_none() && first.kind == Kind::Name && parser.peek_at(1).kind != Kind::LeftParen {
        refuse_misspelt_modifier(parser, first)?;
    }
    let value = eval.operand_expression(parser, barred)?;
    Ok(match value.constant().or_else(|| eval.resolve(parser, value).ok()?.plain()) {
        Some(number) => Value::Integer(number).into(),
        None => {
            operands.deferred = Some((value, parser.span_from(first)));
            Value::Pending.into()
        }
    })
}

/// Reports a name that is not among `known`, with the nearest that is.
#[cold]
pub(crate) fn unknown_name<'a>(
    parser: &mut Parser,
    token: Token,
    what: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Failed {
    let text = parser.text(token);
    let gpu = parser.target.processor;
    let known: Vec<_> = known.into_iter().collect();
    let spelling = nearest(text, known.iter().copied());
    let mut message = format!("`{}` is not {what} on {gpu}", excerpt(text));
    if spelling.is_none() && (1..=12).contains(&known.len()) {
        message += &format!("; write one of {}", known.join(", "));
    }
    parser.report(Diagnostic::new(Code::Operand, parser.span(token), message).with_spelling(spelling))
}

/// The index of the next name among `names`.
fn one_of(parser: &mut Parser, names: &[&str], what: &str) -> Parsed<i64> {
    let token = parser.expect(Kind::Name, what)?;
    let found = names.iter().position(|name| *name == parser.text(token));
    found.map(|index| index as i64).ok_or_else(|| unknown_name(parser, token, what, names.iter().copied()))
}
