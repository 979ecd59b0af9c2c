//! `glc`, `glc:0`, `offset:16`, `dst_sel:b1`, `vop3` and the other words after the operands.

use gcnls_isa::Family::{Gfx6, Gfx10};
use gcnls_isa::notation::{dpp, format};
use gcnls_isa::{Field, Style, Value};

use super::special::{Names, named_number};
use super::{Reader, find};
use crate::clrx::keywords::{choice_of, keyword};
use crate::operand::{bit_list, output_modifier, unknown_name};
use crate::parts::*;
use crate::syntax::folded;

/// What the modifiers say that is not a field of its own.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Choices {
    pub vop3: bool,
    pub sdwa: bool,
    pub dpp: bool,
    /// One bit for each source.
    pub negated: i64,
    pub absolute: i64,
    pub extended: i64,
}

#[rustfmt::skip]
const SELECTORS: &Names = &[
    ("b0", 0, Gfx6), ("b1", 1, Gfx6), ("b2", 2, Gfx6), ("b3", 3, Gfx6), ("w0", 4, Gfx6), ("w1", 5, Gfx6), ("dword", 6, Gfx6),
    ("byte0", 0, Gfx6), ("byte1", 1, Gfx6), ("byte2", 2, Gfx6), ("byte3", 3, Gfx6), ("word0", 4, Gfx6), ("word1", 5, Gfx6),
    ("byte_0", 0, Gfx6), ("byte_1", 1, Gfx6), ("byte_2", 2, Gfx6), ("byte_3", 3, Gfx6), ("word_0", 4, Gfx6), ("word_1", 5, Gfx6),
];
const UNUSED: &Names = &[("pad", 0, Gfx6), ("sext", 1, Gfx6), ("preserve", 2, Gfx6)];
#[rustfmt::skip]
const DIMENSIONS: &Names = &[
    ("1d", 0, Gfx10), ("2d", 1, Gfx10), ("3d", 2, Gfx10), ("cube", 3, Gfx10), ("1d_array", 4, Gfx10),
    ("2d_array", 5, Gfx10), ("2d_msaa", 6, Gfx10), ("2d_msaa_array", 7, Gfx10),
];

/// The modifiers that set a field of another name, or none.
const OTHERS: &str = "vop3 sdwa dpp neg abs sext mul div quad_perm inst_offset dst_un";

fn modifier_names() -> impl Iterator<Item = &'static str> {
    let fields = Field::ALL.iter().filter(|field| field.style() != Style::Operand).map(|field| field.name());
    fields.chain(OTHERS.split(' ')).chain(dpp::PATTERNS.iter().map(|pattern| pattern.name.text))
}

impl Reader<'_, '_> {
    pub fn modifier(&mut self) -> Parsed<()> {
        let Self { parser, eval, syntax, choices, .. } = self;
        let name = parser.expect(Kind::Name, "`,` or a modifier")?;
        let sources = || syntax.sources().count();
        match folded(parser.text(name)).as_str() {
            "vop3" => choices.vop3 = flag(parser, eval)?,
            "sdwa" => choices.sdwa = flag(parser, eval)?,
            "dpp" => choices.dpp = flag(parser, eval)?,
            "neg" | "neg_lo" => choices.negated = operand_bits(parser, eval, sources())?,
            "abs" => choices.absolute = operand_bits(parser, eval, sources())?,
            "sext" => choices.extended = operand_bits(parser, eval, sources())?,
            word => {
                let (field, value) = self.field_modifier(name, word)?;
                let Self { parser, operands, .. } = self;
                // Of two modifiers for one field, the last counts.
                if let Some(index) = find(operands, field) {
                    operands.values.remove(index);
                    operands.spans.remove(index);
                }
                if value != 0 || field.style() != Style::Flag && field != Field::Omod {
                    operands.push(parser, Value::Modifier(field, value).into(), name)?;
                }
            }
        }
        Ok(())
    }

    fn field_modifier(&mut self, name: Token, word: &str) -> Parsed<(Field, i64)> {
        let Self { parser, eval, syntax, .. } = self;
        let field = match word {
            "inst_offset" => Field::Offset,
            "dst_un" => Field::DstUnused,
            "mul" | "div" => {
                return colon(parser).and_then(|()| output_modifier(parser, eval, name));
            }
            "quad_perm" => {
                return Ok((Field::DppCtrl, colon(parser).and_then(|()| bit_list(parser, eval, 4..=4, 2))?));
            }
            _ if let Some(field) = Field::modifier(word) => field,
            _ => return Ok((Field::DppCtrl, lane_pattern(parser, eval, name, word)?)),
        };
        let value = match field {
            Field::BoundCtrl => bound_control(parser, eval)?,
            _ if field.style() == Style::Flag || field == Field::Fi => flag(parser, eval)?.into(),
            // The item after the sources is the destination's, whose bit is always the fourth.
            Field::OpSel if !syntax.permits(Field::OpSelHi) => {
                let sources = syntax.sources().count();
                let bits = operand_bits(parser, eval, sources + 1)?;
                bits & ((1 << sources) - 1) | (bits >> sources) << 3
            }
            _ if field.style() == Style::List => operand_bits(parser, eval, syntax.sources().count())?,
            _ => colon(parser).and_then(|()| modifier_value(parser, eval, field))?,
        };
        Ok((field, value))
    }
}

fn modifier_value(parser: &mut Parser, eval: &mut Evaluator, field: Field) -> Parsed<i64> {
    match field {
        Field::DstSel | Field::Src0Sel | Field::Src1Sel => {
            named_number(parser, eval, "a part of a register", "", SELECTORS, 6)
        }
        Field::DstUnused => named_number(parser, eval, "a rule for unused bits", "unused_", UNUSED, 2),
        Field::Dim => named_number(parser, eval, "an image's shape", "sq_rsrc_img_", DIMENSIONS, 7),
        Field::Dpp8 => bit_list(parser, eval, 8..=8, 3),
        Field::Dmask => eval.absolute_in(parser, 1..=15, "`dmask`"),
        Field::Format if parser.target.family() < Gfx10 => buffer_format(parser, eval),
        Field::Offset | Field::Offset0 | Field::Offset1 => {
            let (value, span) = eval.spanned_expression(parser)?;
            Ok(eval.late_size(parser, value, span))
        }
        _ => eval.absolute(parser),
    }
}

fn colon(parser: &mut Parser) -> Parsed<()> {
    parser.expect(Kind::Colon, "`:` and a value").map(drop)
}

/// A flag is on unless `:0` follows.
fn flag(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<bool> {
    let range = if parser.modes.old_flags { 0..=1 } else { i64::MIN..=i64::MAX };
    Ok(!parser.eat(Kind::Colon) || eval.absolute_in(parser, range, "a flag under `.oldmodparam`")? != 0)
}

/// `:[0,1]`, or a number with those bits.
fn operand_bits(parser: &mut Parser, eval: &mut Evaluator, count: usize) -> Parsed<i64> {
    colon(parser)?;
    match parser.peek().kind {
        Kind::LeftBracket => bit_list(parser, eval, count..=count, 1),
        _ => eval.absolute_in(parser, 0..=(1 << count) - 1, "the set of operands"),
    }
}

/// Both `bound_ctrl:0` and `bound_ctrl:1` set the bit; only a second value can clear it.
fn bound_control(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<i64> {
    if !parser.eat(Kind::Colon) {
        return Ok(1);
    }
    choice_of(parser, "a value of `bound_ctrl`", &[("0", ()), ("1", ())])?;
    Ok(flag(parser, eval)?.into())
}

fn lane_pattern(parser: &mut Parser, eval: &mut Evaluator, name: Token, word: &str) -> Parsed<i64> {
    let (word, implied) = match word {
        "row_hmirror" => ("row_half_mirror", None),
        "row_bcast15" => ("row_bcast", Some(15)),
        "row_bcast31" => ("row_bcast", Some(31)),
        _ => (word, word.starts_with("wave_").then_some(1)),
    };
    let target = parser.target;
    let mut named =
        dpp::PATTERNS.iter().filter(|pattern| pattern.name.text == word && pattern.name.exists_on(&target));
    if named.clone().next().is_none() {
        return Err(unknown_name(parser, name, "a modifier", modifier_names()));
    }
    let argument = if parser.eat(Kind::Colon) { Some(eval.absolute(parser)?) } else { implied };
    named.find_map(|pattern| pattern.code(argument)).ok_or_else(|| {
        let given = argument.map_or("no value".into(), |value| value.to_string());
        parser.fail(Code::OutOfRange, parser.span_from(name), format!("`{word}` cannot take {given}"))
    })
}

/// `[data]`, `[number]` or `[data, number]`.
fn buffer_format(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<i64> {
    let named = |text: &str, prefix: &str, find: fn(&str) -> Option<usize>| {
        let upper = text.to_ascii_uppercase();
        find(upper.strip_prefix(prefix).unwrap_or(&upper)).map(|code| code as i64)
    };
    let number = |text: &str| named(text, format::NUMBER_PREFIX, |name| format::number(Gfx6, name));
    parser.expect(Kind::LeftBracket, "`[`")?;
    let data = |text: &str| named(text, format::DATA_PREFIX, format::data);
    let has_data = number(parser.peek_text()).is_none();
    let data = match has_data {
        false => format::DEFAULT_DATA as i64,
        true if parser.eat(Kind::At) => eval.absolute_in(parser, 0..=15, "the data format")?,
        true => keyword(parser, "a data or number format", data, || [])?,
    };
    let number = match !has_data || parser.eat(Kind::Comma) {
        false => format::DEFAULT_NUMBER as i64,
        true if parser.eat(Kind::At) => eval.absolute_in(parser, 0..=7, "the number format")?,
        true => keyword(parser, "a number format", number, || [])?,
    };
    parser.expect(Kind::RightBracket, "`]`").map(|_| data | number << 4)
}
