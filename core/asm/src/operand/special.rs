//! The operands that are numbers with a syntax of their own: `vmcnt(0)`, `hwreg(...)`, `attr0.x`, `mrt0`.

use gcnls_isa::notation::{self, Names, Part};
use gcnls_isa::{Counter, Family, Type, Waits};

use super::{one_of, unknown_name};
use crate::eval::Function;
use crate::parts::*;

/// `None` if the operand is written as a plain expression.
#[inline]
pub fn special_operand(
    parser: &mut Parser,
    eval: &mut Evaluator,
    expected: Option<Type>,
) -> Parsed<Option<i64>> {
    let number = match expected {
        Some(Type::Waitcnt) if at_item(parser) => wait_counts(parser, eval),
        Some(Type::Depctr) if at_item(parser) => dependency_counts(parser, eval),
        Some(Type::Delay) if at_item(parser) => delay(parser),
        Some(Type::Hwreg) if parser.eat_call("hwreg") => hardware_register(parser, eval),
        Some(Type::Hwreg) if eat_brace(parser, "{") => hardware_register_fields(parser, eval),
        Some(Type::Sendmsg) if parser.eat_call("sendmsg") => send_message(parser, eval),
        Some(Type::GprIdx) if parser.eat_call("gpr_idx") => index_modes(parser),
        Some(Type::Parameter) => one_of(parser, &notation::PARAMETERS, "an interpolation parameter"),
        Some(Type::Attribute) => attribute(parser),
        Some(Type::Export) => export_target(parser),
        _ => return Ok(None),
    };
    number.map(Some)
}

/// Whether `name(` comes next, and is not one of the functions of expressions.
fn at_item(parser: &Parser) -> bool {
    parser.peek().kind == Kind::Name
        && parser.peek_at(1).kind == Kind::LeftParen
        && Function::find(parser.peek_text()).is_none()
}

fn eat_brace(parser: &mut Parser, brace: &str) -> bool {
    parser.peek_text() == brace && parser.eat(parser.peek().kind)
}

/// Reads `name(...)` items to the end of the line. `item` is given the name, and reads the inside.
fn items(
    parser: &mut Parser,
    separators: &[Kind],
    mut item: impl FnMut(&mut Parser, Token) -> Parsed<()>,
) -> Parsed<()> {
    loop {
        let name = parser.expect(Kind::Name, "a counter's name")?;
        parser.expect(Kind::LeftParen, "`(`")?;
        item(parser, name)?;
        parser.close_call()?;
        if !separators.iter().any(|&separator| parser.eat(separator)) && parser.at_end() {
            return Ok(());
        }
    }
}

fn repeated(parser: &mut Parser, name: Token) -> Failed {
    parser.fail(Code::Operand, parser.span(name), format!("`{}` is given twice; keep one", parser.text(name)))
}

/// As in LLVM, a counter that is named again takes the later count, and `_sat` caps a count at the limit.
fn wait_counts(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<i64> {
    const NAMES: [&str; 3] = ["vmcnt", "expcnt", "lgkmcnt"];
    let family = parser.target.family();
    let mut waits = Waits::default();
    items(parser, &[Kind::Ampersand, Kind::Comma], |parser, token| {
        let text = parser.text(token);
        let (name, saturates) = text.strip_suffix("_sat").map_or((text, false), |name| (name, true));
        let index = NAMES.iter().position(|known| *known == name);
        let index = index.ok_or_else(|| unknown_name(parser, token, "a counter of `s_waitcnt`", NAMES))?;
        let counter = Counter::COMBINED[index];
        let range = if saturates { i64::MIN..=i64::MAX } else { 0..=counter.limit(family).into() };
        let count = eval.absolute_in(parser, range, NAMES[index])?;
        waits = waits.with(family, counter, count.try_into().unwrap_or(u32::MAX));
        Ok(())
    })?;
    Ok(waits.pack(family).into())
}

/// The index of the part that `name` names for the first time.
fn new_part(
    parser: &mut Parser,
    parts: impl Iterator<Item = Part> + Clone,
    name: Token,
    seen: &mut u32,
) -> Parsed<usize> {
    let index = parts.clone().position(|part| part.name == parser.text(name));
    let index = index
        .ok_or_else(|| unknown_name(parser, name, "a part of this operand", parts.map(|part| part.name)))?;
    let is_new = *seen >> index & 1 == 0;
    *seen |= 1 << index;
    if is_new { Ok(index) } else { Err(repeated(parser, name)) }
}

fn dependency_counts(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<i64> {
    let parts = notation::dependency_counters(&parser.target);
    let mut operand = notation::no_dependencies(&parser.target);
    let mut seen = 0;
    items(parser, &[Kind::Ampersand, Kind::Comma], |parser, name| {
        let part = parts[new_part(parser, parts.iter().copied(), name, &mut seen)?];
        operand = part.set(operand, eval.absolute_in(parser, 0..=part.most(), part.name)?);
        Ok(())
    })?;
    Ok(operand)
}

fn delay(parser: &mut Parser) -> Parsed<i64> {
    let mut operand = 0;
    let mut seen = 0;
    items(parser, &[Kind::Pipe], |parser, name| {
        let (part, names) = notation::DELAY
            [new_part(parser, notation::DELAY.iter().map(|(part, _)| *part), name, &mut seen)?];
        operand = part.set(operand, one_of(parser, names, "a delay")?);
        Ok(())
    })?;
    Ok(operand)
}

/// One of `names`, or else a number up to `most`. Tells which of the two it was.
fn name_or_number(
    parser: &mut Parser,
    eval: &mut Evaluator,
    names: Names,
    most: i64,
    what: &str,
) -> Parsed<(i64, bool)> {
    let token = parser.peek();
    let target = parser.target;
    let text = parser.text(token);
    if let Some(value) = names.value(&target, text) {
        return Ok(parser.consumed((value.into(), true)));
    }
    let is_symbol = token.name().is_some_and(|name| eval.constant(name).is_some());
    let looks_like_name =
        ["HW_REG_", "MSG_", "GS_OP_", "SYSMSG_"].iter().any(|start| text.starts_with(start));
    if names.knows(text) || !is_symbol && looks_like_name {
        let known = names.on(&target).map(|name| name.text);
        return Err(unknown_name(parser, token, &format!("a {what}"), known));
    }
    Ok((eval.absolute_in(parser, 0..=most, what)?, false))
}

/// One part of a hardware register operand, as its field holds it.
fn hardware_register_part(parser: &mut Parser, eval: &mut Evaluator, index: usize) -> Parsed<i64> {
    let most = notation::HWREG[index].most();
    match index {
        0 => Ok(name_or_number(parser, eval, notation::HARDWARE_REGISTERS, most, "hardware register")?.0),
        1 => eval.absolute_in(parser, 0..=most, "the bit offset"),
        _ => Ok(eval.absolute_in(parser, 1..=most + 1, "the number of bits")? - 1),
    }
}

/// What follows `hwreg(`: a register, and maybe an offset and a size.
fn hardware_register(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<i64> {
    let [id, offset, size] = notation::HWREG;
    let mut operand = id.set(size.set(0, size.most()), hardware_register_part(parser, eval, 0)?);
    if parser.eat(Kind::Comma) {
        operand = offset.set(operand, hardware_register_part(parser, eval, 1)?);
        parser.comma()?;
        operand = size.set(operand, hardware_register_part(parser, eval, 2)?);
    }
    parser.close_call().map(|()| operand)
}

/// What follows the brace of `{id: 1, offset: 0, size: 32}`.
fn hardware_register_fields(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<i64> {
    let [.., size] = notation::HWREG;
    let mut operand = size.set(0, size.most());
    let mut seen = 0;
    while seen == 0 || parser.eat(Kind::Comma) {
        let name = parser.expect(Kind::Name, "`id`, `offset` or `size`")?;
        let index = new_part(parser, notation::HWREG.into_iter(), name, &mut seen)?;
        parser.expect(Kind::Colon, "`:`")?;
        operand = notation::HWREG[index].set(operand, hardware_register_part(parser, eval, index)?);
    }
    if eat_brace(parser, "}") { Ok(operand) } else { Err(parser.unexpected("`,` or `}`")) }
}

/// What follows `sendmsg(`. A message that is given by name must have exactly the arguments that suit it.
fn send_message(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<i64> {
    let [message, operation, stream] = notation::SENDMSG;
    let target = parser.target;
    let first = parser.peek();
    let most = if target.family() >= Family::Gfx11 { 0xff } else { message.most() };
    let (id, named) = name_or_number(parser, eval, notation::MESSAGES, most, "message")?;
    let needed = notation::message_operations(&target, id);
    let mut operand = id;
    let mut suits = needed.is_none();
    if parser.eat(Kind::Comma) {
        let names =
            if id == message.most() { notation::SYSTEM_OPERATIONS } else { notation::GEOMETRY_OPERATIONS };
        let (code, _) = name_or_number(parser, eval, names, operation.most(), "message operation")?;
        operand |= operation.set(0, code);
        suits = needed.is_some_and(|(names, _)| names.text(&target, code).is_some());
        if parser.eat(Kind::Comma) {
            operand = stream.set(operand, eval.absolute_in(parser, 0..=stream.most(), "the stream")?);
            suits &= code != 0 && needed.is_some_and(|(_, streams)| streams);
        }
    }
    if named && !suits {
        let operations = needed.iter().flat_map(|(names, _)| names.on(&target));
        let names = operations.map(|name| name.text).collect::<Vec<_>>().join(", ");
        let rule = match needed {
            None => "takes no operation".into(),
            Some((_, true)) => format!("takes one of {names}, and a stream with any but GS_OP_NOP"),
            Some((_, false)) => format!("takes one of {names}, and no stream"),
        };
        let message = format!("{} {rule}", parser.text(first));
        return Err(parser.fail(Code::Operand, parser.span_from(first), message));
    }
    parser.close_call().map(|()| operand)
}

/// What follows `gpr_idx(`.
fn index_modes(parser: &mut Parser) -> Parsed<i64> {
    let mut modes = 0;
    while if modes == 0 { parser.peek().kind != Kind::RightParen } else { parser.eat(Kind::Comma) } {
        let name = parser.peek();
        let mode = 1 << one_of(parser, &notation::INDEX_MODES, "an index mode")?;
        if modes & mode != 0 {
            return Err(repeated(parser, name));
        }
        modes |= mode;
    }
    parser.close_call().map(|()| modes)
}

/// The code of a text such as `attr3.y`, whose number is at most `last`.
pub fn attribute_code(text: &str, last: i64) -> Option<i64> {
    let (number, channel) = text.strip_prefix("attr")?.split_once('.')?;
    let number = i64::from(number.parse::<u8>().ok()?);
    let channel = notation::CHANNELS.iter().position(|known| *known == channel)?;
    (number <= last).then_some(number << 2 | channel as i64)
}

fn attribute(parser: &mut Parser) -> Parsed<i64> {
    let code = attribute_code(parser.peek_text(), notation::LAST_ATTRIBUTE);
    let code = code.ok_or_else(|| parser.unexpected("an attribute, from `attr0.x` to `attr32.w`"))?;
    Ok(parser.consumed(code))
}

fn export_target(parser: &mut Parser) -> Parsed<i64> {
    let token = parser.expect(Kind::Name, "an export target, such as `mrt0` or `pos0`")?;
    notation::export_target(&parser.target, parser.text(token))
        .ok_or_else(|| unknown_name(parser, token, "an export target", []))
}
