//! `glc`, `offset:16`, `op_sel:[0,1]`, `row_shr:1` and the other named settings.

use std::ops::RangeInclusive;

use gcnls_isa::notation::{TemporalHint, dpp, format, swizzle};
use gcnls_isa::{Family, Field, SpareBits, Style, Syntax, Type, Value};

use super::{at_pair_separator, one_of, unknown_name};
use crate::eval::Bounds;
use crate::parts::*;

/// The names that set a field of another name.
const SPELLINGS: [&str; 6] = ["quad_perm", "mul", "div", "dfmt", "nfmt", "inst_offset"];

/// The words that start a modifier in LLVM's syntax.
pub fn modifier_names() -> impl Iterator<Item = &'static str> {
    let is_written =
        |field: &&Field| field.style() != Style::Operand && !matches!(field, Field::Omod | Field::DppCtrl);
    let fields = Field::ALL.iter().filter(is_written).map(|field| field.name());
    fields
        .chain(SPELLINGS)
        .chain([SpareBits::NAME])
        .chain(dpp::PATTERNS.iter().map(|pattern| pattern.name.text))
}

/// `None` if no modifier comes next. Where an operand is `expected`, a bare word is a symbol
/// unless the instruction has a flag of that name.
#[inline]
pub fn modifier(
    parser: &mut Parser,
    eval: &mut Evaluator,
    syntax: Syntax,
    expected: Option<Type>,
) -> Parsed<Option<Value>> {
    let token = parser.peek();
    if token.kind != Kind::Name {
        return Ok(None);
    }
    if parser.peek_at(1).kind == Kind::Colon && !at_pair_separator(parser, 1) {
        parser.skip(2);
        return valued_modifier(parser, eval, token)
            .map(|(field, value)| Some(Value::Modifier(field, value)));
    }
    let text = parser.text(token);
    let flag =
        |name, value| Some((Field::modifier(name).filter(|field| field.style() == Style::Flag)?, value));
    let pattern = || {
        Some((Field::DppCtrl, dpp::PATTERNS.iter().find(|pattern| pattern.name.text == text)?.code(None)?))
    };
    let found = flag(text, 1).or_else(|| flag(text.strip_prefix("no")?, 0)).or_else(pattern);
    let found =
        found.filter(|&(field, _)| expected.is_none() || field == Field::DppCtrl || syntax.permits(field));
    Ok(found.map(|(field, value)| parser.consumed(Value::Modifier(field, value))))
}

/// A word after the last operand is more likely a misspelt modifier than a symbol.
pub fn refuse_misspelt_modifier(parser: &mut Parser, token: Token) -> Parsed<()> {
    let text = parser.text(token);
    if modifier_names().any(|name| name == text) {
        let message = format!("`{text}` needs a value, as in `{text}:1`");
        return Err(parser.fail(Code::Syntax, parser.span(token), message));
    }
    let is_near = nearest(text, modifier_names()).is_some();
    if is_near { Err(unknown_name(parser, token, "a modifier", modifier_names())) } else { Ok(()) }
}

/// Reads what follows `name:`.
fn valued_modifier(parser: &mut Parser, eval: &mut Evaluator, name: Token) -> Parsed<(Field, i64)> {
    let field =
        Field::modifier(parser.text(name)).filter(|field| !matches!(field, Field::Omod | Field::DppCtrl));
    let Some(field) = field else { return respelt_modifier(parser, eval, name) };
    let value = match (field, field.style()) {
        (Field::Offset, _) if parser.eat_call("swizzle") => swizzle_offset(parser, eval)?,
        // Before GFX11, both values have always set the bit.
        (Field::BoundCtrl, _) => {
            eval.absolute_in(parser, 0..=1, "`bound_ctrl`")?
                | i64::from(parser.target.family() < Family::Gfx11)
        }
        (Field::Dpp8, _) => bit_list(parser, eval, 8..=8, 3)?,
        (Field::Format, _) if parser.eat(Kind::LeftBracket) => named_format(parser)?,
        (Field::Th, _) => {
            let token = parser.expect(Kind::Name, "a temporal hint, such as TH_LOAD_NT")?;
            TemporalHint::find(parser.text(token))
                .ok_or_else(|| unknown_name(parser, token, "a temporal hint", TemporalHint::names()))?
        }
        (Field::Dim, Style::Named(names)) => dimension(parser, names)?,
        (_, Style::Named(names)) if parser.peek().kind == Kind::Name => {
            one_of(parser, names, &format!("a value of `{}`", field.name()))?
        }
        (_, Style::List) => bit_list(parser, eval, 1..=4, 1)?,
        (_, Style::Flag) => {
            let message = format!("`{}` takes no value; write it alone, or leave it out", field.name());
            return Err(parser.fail(Code::Syntax, parser.span(name), message));
        }
        _ => eval.absolute(parser)?,
    };
    Ok((field, value))
}

fn respelt_modifier(parser: &mut Parser, eval: &mut Evaluator, name: Token) -> Parsed<(Field, i64)> {
    match parser.text(name) {
        "inst_offset" => Ok((Field::Offset, eval.absolute(parser)?)),
        "quad_perm" => Ok((Field::DppCtrl, bit_list(parser, eval, 4..=4, 2)?)),
        "dfmt" | "nfmt" if parser.target.family() < Family::Gfx10 => split_format(parser, eval, name),
        "mul" | "div" => output_modifier(parser, eval, name),
        _ => Ok((Field::DppCtrl, lane_pattern(parser, eval, name)?)),
    }
}

/// The factor after `mul:` or `div:`.
pub fn output_modifier(parser: &mut Parser, eval: &mut Evaluator, name: Token) -> Parsed<(Field, i64)> {
    let divides = parser.text(name).eq_ignore_ascii_case("div");
    let choices: &[(i64, i64)] = if divides { &[(1, 0), (2, 3)] } else { &[(1, 0), (2, 1), (4, 2)] };
    let factor = eval.absolute(parser)?;
    let code = choices.iter().find(|(choice, _)| *choice == factor).map(|&(_, code)| (Field::Omod, code));
    code.ok_or_else(|| {
        let message = "the output modifiers are `mul:2`, `mul:4` and `div:2`";
        parser.fail(Code::OutOfRange, parser.span_from(name), message)
    })
}

fn lane_pattern(parser: &mut Parser, eval: &mut Evaluator, name: Token) -> Parsed<i64> {
    let target = parser.target;
    let text = parser.text(name);
    let usable = dpp::PATTERNS.iter().filter(|pattern| pattern.name.exists_on(&target));
    let Some(text) = usable.clone().map(|pattern| pattern.name.text).find(|known| *known == text) else {
        return Err(match dpp::PATTERNS.iter().any(|pattern| pattern.name.text == text) {
            true => unknown_name(parser, name, "a lane pattern", usable.map(|pattern| pattern.name.text)),
            false => unknown_name(parser, name, "a modifier", modifier_names()),
        });
    };
    let named = usable.filter(|pattern| pattern.name.text == text);
    let argument = eval.absolute(parser)?;
    named.clone().find_map(|pattern| pattern.code(Some(argument))).ok_or_else(|| {
        let values = |pattern: &dpp::Pattern| match pattern.arguments.clone().map(RangeInclusive::into_inner)
        {
            Some((first, last)) if first == last => first.to_string(),
            Some((first, last)) => format!("{first} to {last}"),
            None => "no value".into(),
        };
        let values = named.map(values).collect::<Vec<_>>().join(" or ");
        let message = format!("`{text}` takes {values}, and this is {argument}");
        parser.fail(Code::OutOfRange, parser.span_from(name), message)
    })
}

/// `[1,0,3,2]`, with `width` bits for each item and the first item lowest.
pub fn bit_list(
    parser: &mut Parser,
    eval: &mut Evaluator,
    lengths: RangeInclusive<usize>,
    width: usize,
) -> Parsed<i64> {
    parser.expect(Kind::LeftBracket, "`[`")?;
    let mut bits = 0;
    for length in 1..=*lengths.end() {
        bits |= eval.absolute_in(parser, 0..=(1 << width) - 1, "this item")? << ((length - 1) * width);
        if length == *lengths.end() || lengths.contains(&length) && parser.peek().kind != Kind::Comma {
            break;
        }
        parser.comma()?;
    }
    parser.expect(Kind::RightBracket, "`]`").map(|_| bits)
}

/// `SQ_RSRC_IMG_2D`, or `2D` for short.
fn dimension(parser: &mut Parser, names: &[&str]) -> Parsed<i64> {
    let text = parser.peek_text();
    match names.iter().position(|name| name.strip_prefix("SQ_RSRC_IMG_") == Some(text)) {
        Some(index) => Ok(parser.consumed(index as i64)),
        None => one_of(parser, names, "an image's shape"),
    }
}

/// `dfmt:4, nfmt:7`, in either order or alone.
fn split_format(parser: &mut Parser, eval: &mut Evaluator, name: Token) -> Parsed<(Field, i64)> {
    const PARTS: [(&str, i64); 2] = [("dfmt", 15), ("nfmt", 7)];
    let mut values = [format::DEFAULT_DATA as i64, format::DEFAULT_NUMBER as i64];
    let first = usize::from(parser.text(name) == PARTS[1].0);
    values[first] = eval.absolute_in(parser, 0..=PARTS[first].1, PARTS[first].0)?;
    let comma = usize::from(parser.peek().kind == Kind::Comma);
    let (other, most) = PARTS[1 - first];
    if parser.text(parser.peek_at(comma)) == other && parser.peek_at(comma + 1).kind == Kind::Colon {
        parser.skip(comma + 2);
        values[1 - first] = eval.absolute_in(parser, 0..=most, other)?;
    }
    Ok((Field::Format, values[0] | values[1] << 4))
}

/// What follows `format:[`: a unified format, or a data format, a number format or both.
fn named_format(parser: &mut Parser) -> Parsed<i64> {
    let family = parser.target.family();
    let first = parser.peek();
    let mut data = None;
    let mut number = None;
    let mut unified = None;
    while (data, number, unified) == (None, None, None) || unified.is_none() && parser.eat(Kind::Comma) {
        let token = parser.expect(Kind::Name, "a format's name")?;
        let after = |prefix| parser.text(token).strip_prefix(prefix);
        match (after(format::DATA_PREFIX).and_then(format::data), after(format::NUMBER_PREFIX)) {
            (Some(found), _) if data.is_none() => data = Some(found),
            (_, Some(name)) if number.is_none() && format::number(family, name).is_some() => {
                number = format::number(family, name)
            }
            _ => {
                let found = after(format::UNIFIED_PREFIX).and_then(|name| format::unified(family, name));
                let alone = found.filter(|_| token.start == first.start);
                let refuse = || unknown_name(parser, token, "a format that can stand here", []);
                unified = Some(alone.ok_or_else(refuse)?);
            }
        }
    }
    let span = parser.span_from(first);
    parser.expect(Kind::RightBracket, "`]`")?;
    let paired = || {
        format::code(family, data.unwrap_or(format::DEFAULT_DATA), number.unwrap_or(format::DEFAULT_NUMBER))
    };
    let gpu = parser.target.processor;
    unified.or_else(paired).ok_or_else(|| {
        parser.fail(Code::Operand, span, format!("{gpu} has no code for this pair of formats"))
    })
}

fn group_size(parser: &mut Parser, eval: &mut Evaluator, range: Bounds) -> Parsed<i64> {
    parser.comma().and_then(|()| eval.power_of_two(parser, range, "the group size"))
}

/// What follows `swizzle(`.
fn swizzle_offset(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<i64> {
    const MODES: [&str; 7] = ["QUAD_PERM", "BITMASK_PERM", "BROADCAST", "SWAP", "REVERSE", "FFT", "ROTATE"];
    let modes = &MODES[..if parser.target.family() >= Family::Gfx9 { 7 } else { 5 }];
    let offset = match MODES[one_of(parser, modes, "a swizzle mode")? as usize] {
        "QUAD_PERM" => (0..4).try_fold(swizzle::QUAD_PERM, |bits, lane| {
            Ok(bits | eval.next_argument(parser, 0..=3, "the lane")? << (2 * lane))
        })?,
        "BITMASK_PERM" => lane_letters(parser)?,
        "BROADCAST" => {
            let size = group_size(parser, eval, 2..=32)?;
            swizzle::bitmask(32 - size, eval.next_argument(parser, 0..=size - 1, "the lane")?, 0)
        }
        "SWAP" => swizzle::bitmask(31, 0, group_size(parser, eval, 1..=16)?),
        "REVERSE" => swizzle::bitmask(31, 0, group_size(parser, eval, 2..=32)? - 1),
        "FFT" => swizzle::FFT | eval.next_argument(parser, 0..=31, "the FFT pattern")?,
        _ => {
            swizzle::ROTATE
                | eval.next_argument(parser, 0..=1, "the direction")? << 10
                | eval.next_argument(parser, 0..=31, "the distance")? << 5
        }
    };
    parser.close_call().map(|()| offset)
}

fn lane_letters(parser: &mut Parser) -> Parsed<i64> {
    parser.comma()?;
    let (letters, span) = parser.spanned(Parser::string)?;
    let add = |bits: i64, &letter: &u8| {
        Some(bits << 1 | swizzle::LETTERS.iter().find(|(known, _)| *known == char::from(letter))?.1)
    };
    let bits = (letters.len() == 5).then(|| letters.iter().try_fold(0, add)).flatten();
    bits.ok_or_else(|| parser.fail(Code::Operand, span, "the mask must be five of the letters 0, 1, p and i"))
}
