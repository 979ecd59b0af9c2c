//! `glc`, `offset:16`, `op_sel:[0,1]`, `row_shr:1` and the other named settings.

use std::ops::RangeInclusive;

use gcnls_isa::notation::{TemporalHint, dpp, format, swizzle};
use gcnls_isa::{Family, Field, Style, Syntax, Type, Value};

use crate::code::Code;
use crate::diagnostic::nearest;
use crate::lexer::{Kind, Token};
use crate::walk::{Parsed, Walk};

/// The names that set a field of another name.
const SPELLINGS: [&str; 6] = ["quad_perm", "mul", "div", "dfmt", "nfmt", "inst_offset"];

fn modifier_names() -> impl Iterator<Item = &'static str> {
    let is_written =
        |field: &&Field| field.style() != Style::Operand && !matches!(field, Field::Omod | Field::DppCtrl);
    let fields = Field::ALL.iter().filter(is_written).map(|field| field.name());
    fields.chain(SPELLINGS).chain(dpp::PATTERNS.iter().map(|pattern| pattern.name.text))
}

impl Walk<'_> {
    /// `None` if no modifier comes next. Where an operand is `expected`, a bare word is a symbol
    /// unless the instruction has a flag of that name.
    #[inline]
    pub(super) fn modifier(&mut self, syntax: Syntax, expected: Option<Type>) -> Parsed<Option<Value>> {
        let token = self.peek();
        if token.kind != Kind::Name {
            return Ok(None);
        }
        if self.peek_at(1).kind == Kind::Colon && !self.at_pair_separator(1) {
            self.skip_tokens(2);
            return self.valued_modifier(token).map(|(field, value)| Some(Value::Modifier(field, value)));
        }
        let text = self.text(token);
        let flag =
            |name, value| Some((Field::modifier(name).filter(|field| field.style() == Style::Flag)?, value));
        let pattern = || {
            Some((
                Field::DppCtrl,
                dpp::PATTERNS.iter().find(|pattern| pattern.name.text == text)?.code(None)?,
            ))
        };
        let found = flag(text, 1).or_else(|| flag(text.strip_prefix("no")?, 0)).or_else(pattern);
        let found = found
            .filter(|&(field, _)| expected.is_none() || field == Field::DppCtrl || syntax.permits(field));
        Ok(found.map(|(field, value)| self.consumed(Value::Modifier(field, value))))
    }

    /// A word after the last operand is more likely a misspelt modifier than a symbol.
    pub(super) fn refuse_misspelt_modifier(&mut self, token: Token) -> Parsed<()> {
        let text = self.text(token);
        match nearest(text, modifier_names()) {
            _ if modifier_names().any(|name| name == text) => Err(self.fail(
                Code::Syntax,
                self.span(token),
                format!("`{text}` needs a value, as in `{text}:1`"),
            )),
            Some(_) => Err(self.unknown_name(token, "a modifier", modifier_names())),
            None => Ok(()),
        }
    }

    /// Reads what follows `name:`.
    fn valued_modifier(&mut self, name: Token) -> Parsed<(Field, i64)> {
        let field =
            Field::modifier(self.text(name)).filter(|field| !matches!(field, Field::Omod | Field::DppCtrl));
        let Some(field) = field else { return self.respelt_modifier(name) };
        let value = match (field, field.style()) {
            (Field::Offset, _) if self.eat_call("swizzle") => self.swizzle()?,
            // Before GFX11, both values have always set the bit.
            (Field::BoundCtrl, _) => {
                self.absolute_in(0..=1, "`bound_ctrl`")?
                    | i64::from(self.program.target.family() < Family::Gfx11)
            }
            (Field::Dpp8, _) => self.bit_list(8..=8, 3)?,
            (Field::Format, _) if self.eat(Kind::LeftBracket) => self.named_format()?,
            (Field::Th, _) => {
                let token = self.expect(Kind::Name, "a temporal hint, such as TH_LOAD_NT")?;
                TemporalHint::find(self.text(token))
                    .ok_or_else(|| self.unknown_name(token, "a temporal hint", TemporalHint::names()))?
            }
            (Field::Dim, Style::Named(names)) => self.dimension(names)?,
            (_, Style::Named(names)) if self.peek().kind == Kind::Name => {
                self.one_of(names, &format!("a value of `{}`", field.name()))?
            }
            (_, Style::List) => self.bit_list(1..=4, 1)?,
            (_, Style::Flag) => {
                let message = format!("`{}` takes no value; write it alone, or leave it out", field.name());
                return Err(self.fail(Code::Syntax, self.span(name), message));
            }
            _ => self.absolute()?,
        };
        Ok((field, value))
    }

    fn respelt_modifier(&mut self, name: Token) -> Parsed<(Field, i64)> {
        match self.text(name) {
            "inst_offset" => Ok((Field::Offset, self.absolute()?)),
            "quad_perm" => Ok((Field::DppCtrl, self.bit_list(4..=4, 2)?)),
            "dfmt" | "nfmt" if self.program.target.family() < Family::Gfx10 => self.split_format(name),
            "mul" => self.output_modifier(name, false),
            "div" => self.output_modifier(name, true),
            _ => Ok((Field::DppCtrl, self.lane_pattern(name)?)),
        }
    }

    /// The factor after `mul:` or `div:`.
    pub(crate) fn output_modifier(&mut self, name: Token, divides: bool) -> Parsed<(Field, i64)> {
        let choices: &[(i64, i64)] = if divides { &[(1, 0), (2, 3)] } else { &[(1, 0), (2, 1), (4, 2)] };
        let factor = self.absolute()?;
        let code = choices.iter().find(|(choice, _)| *choice == factor).map(|&(_, code)| (Field::Omod, code));
        code.ok_or_else(|| {
            self.fail(
                Code::OutOfRange,
                self.span_from(name),
                "the output modifiers are `mul:2`, `mul:4` and `div:2`",
            )
        })
    }

    fn lane_pattern(&mut self, name: Token) -> Parsed<i64> {
        let (target, text) = (self.program.target, self.text(name));
        let usable = dpp::PATTERNS.iter().filter(|pattern| pattern.name.exists_on(&target));
        let Some(text) = usable.clone().map(|pattern| pattern.name.text).find(|known| *known == text) else {
            return Err(match dpp::PATTERNS.iter().any(|pattern| pattern.name.text == text) {
                true => self.unknown_name(name, "a lane pattern", usable.map(|pattern| pattern.name.text)),
                false => self.unknown_name(name, "a modifier", modifier_names()),
            });
        };
        let (named, argument) = (usable.filter(|pattern| pattern.name.text == text), self.absolute()?);
        named.clone().find_map(|pattern| pattern.code(Some(argument))).ok_or_else(|| {
            let values =
                |pattern: &dpp::Pattern| match pattern.arguments.clone().map(RangeInclusive::into_inner) {
                    Some((first, last)) if first == last => first.to_string(),
                    Some((first, last)) => format!("{first} to {last}"),
                    None => "no value".into(),
                };
            let message = format!(
                "`{text}` takes {}, and this is {argument}",
                named.map(values).collect::<Vec<_>>().join(" or ")
            );
            self.fail(Code::OutOfRange, self.span_from(name), message)
        })
    }

    /// `[1,0,3,2]`, with `width` bits for each item and the first item lowest.
    pub(crate) fn bit_list(&mut self, lengths: RangeInclusive<usize>, width: usize) -> Parsed<i64> {
        self.expect(Kind::LeftBracket, "`[`")?;
        let mut bits = 0;
        for length in 1..=*lengths.end() {
            bits |= self.absolute_in(0..=(1 << width) - 1, "this item")? << ((length - 1) * width);
            if length == *lengths.end() || lengths.contains(&length) && self.peek().kind != Kind::Comma {
                break;
            }
            self.comma()?;
        }
        self.expect(Kind::RightBracket, "`]`").map(|_| bits)
    }

    /// `SQ_RSRC_IMG_2D`, or `2D` for short.
    fn dimension(&mut self, names: &[&str]) -> Parsed<i64> {
        let text = self.text(self.peek());
        match names.iter().position(|name| name.strip_prefix("SQ_RSRC_IMG_") == Some(text)) {
            Some(index) => Ok(self.consumed(index as i64)),
            None => self.one_of(names, "an image's shape"),
        }
    }

    /// `dfmt:4, nfmt:7`, in either order or alone.
    fn split_format(&mut self, name: Token) -> Parsed<(Field, i64)> {
        const PARTS: [(&str, i64); 2] = [("dfmt", 15), ("nfmt", 7)];
        let mut values = [format::DEFAULT_DATA as i64, format::DEFAULT_NUMBER as i64];
        let first = usize::from(self.text(name) == PARTS[1].0);
        values[first] = self.absolute_in(0..=PARTS[first].1, PARTS[first].0)?;
        let (comma, (other, most)) = (usize::from(self.peek().kind == Kind::Comma), PARTS[1 - first]);
        if self.text(self.peek_at(comma)) == other && self.peek_at(comma + 1).kind == Kind::Colon {
            self.skip_tokens(comma + 2);
            values[1 - first] = self.absolute_in(0..=most, other)?;
        }
        Ok((Field::Format, values[0] | values[1] << 4))
    }

    /// What follows `format:[`: a unified format, or a data format, a number format or both.
    fn named_format(&mut self) -> Parsed<i64> {
        let (family, first) = (self.program.target.family(), self.peek());
        let (mut data, mut number, mut unified) = (None, None, None);
        while (data, number, unified) == (None, None, None) || unified.is_none() && self.eat(Kind::Comma) {
            let token = self.expect(Kind::Name, "a format's name")?;
            let after = |prefix| self.text(token).strip_prefix(prefix);
            match (after(format::DATA_PREFIX).and_then(format::data), after(format::NUMBER_PREFIX)) {
                (Some(found), _) if data.is_none() => data = Some(found),
                (_, Some(name)) if number.is_none() && format::number(family, name).is_some() => {
                    number = format::number(family, name)
                }
                _ => {
                    let found = after(format::UNIFIED_PREFIX).and_then(|name| format::unified(family, name));
                    let alone = found.filter(|_| token.start == first.start);
                    unified = Some(
                        alone.ok_or_else(|| self.unknown_name(token, "a format that can stand here", []))?,
                    );
                }
            }
        }
        let span = self.span_from(first);
        self.expect(Kind::RightBracket, "`]`")?;
        let paired = || {
            format::code(
                family,
                data.unwrap_or(format::DEFAULT_DATA),
                number.unwrap_or(format::DEFAULT_NUMBER),
            )
        };
        let gpu = self.program.target.processor;
        unified.or_else(paired).ok_or_else(|| {
            self.fail(Code::Operand, span, format!("{gpu} has no code for this pair of formats"))
        })
    }

    pub(crate) fn next_argument(&mut self, range: RangeInclusive<i64>, what: &str) -> Parsed<i64> {
        self.comma()?;
        self.absolute_in(range, what)
    }

    fn group_size(&mut self, range: RangeInclusive<i64>) -> Parsed<i64> {
        let (first, size) = (self.peek_at(1), self.next_argument(range, "the group size")?);
        if size.count_ones() == 1 {
            return Ok(size);
        }
        Err(self.fail(
            Code::OutOfRange,
            self.span_from(first),
            format!("the group size is {size}, and must be a power of two"),
        ))
    }

    /// What follows `swizzle(`.
    fn swizzle(&mut self) -> Parsed<i64> {
        const MODES: [&str; 7] =
            ["QUAD_PERM", "BITMASK_PERM", "BROADCAST", "SWAP", "REVERSE", "FFT", "ROTATE"];
        let modes = &MODES[..if self.program.target.family() >= Family::Gfx9 { 7 } else { 5 }];
        let offset = match MODES[self.one_of(modes, "a swizzle mode")? as usize] {
            "QUAD_PERM" => (0..4).try_fold(swizzle::QUAD_PERM, |bits, lane| {
                Ok(bits | self.next_argument(0..=3, "the lane")? << (2 * lane))
            })?,
            "BITMASK_PERM" => self.lane_letters()?,
            "BROADCAST" => {
                let size = self.group_size(2..=32)?;
                swizzle::bitmask(32 - size, self.next_argument(0..=size - 1, "the lane")?, 0)
            }
            "SWAP" => swizzle::bitmask(31, 0, self.group_size(1..=16)?),
            "REVERSE" => swizzle::bitmask(31, 0, self.group_size(2..=32)? - 1),
            "FFT" => swizzle::FFT | self.next_argument(0..=31, "the FFT pattern")?,
            _ => {
                swizzle::ROTATE
                    | self.next_argument(0..=1, "the direction")? << 10
                    | self.next_argument(0..=31, "the distance")? << 5
            }
        };
        self.close_call().map(|()| offset)
    }

    fn lane_letters(&mut self) -> Parsed<i64> {
        self.comma()?;
        let (token, letters) = (self.peek(), self.string()?);
        let add = |bits: i64, &letter: &u8| {
            Some(bits << 1 | swizzle::LETTERS.iter().find(|(known, _)| *known == char::from(letter))?.1)
        };
        let bits = (letters.len() == 5).then(|| letters.iter().try_fold(0, add)).flatten();
        bits.ok_or_else(|| {
            self.fail(Code::Operand, self.span(token), "the mask must be five of the letters 0, 1, p and i")
        })
    }
}
