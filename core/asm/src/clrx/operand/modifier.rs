//! `glc`, `glc:0`, `offset:16`, `dst_sel:b1`, `vop3` and the other words after the operands.

use gcnls_isa::Family::{Gfx6, Gfx10};
use gcnls_isa::notation::{dpp, format};
use gcnls_isa::{Field, Style, Syntax, Value};

use super::special::Names;
use super::{find, folded};
use crate::code::Code;
use crate::lexer::{Kind, Token};
use crate::operand::Operands;
use crate::walk::{Parsed, Walk};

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

impl Walk<'_> {
    pub(super) fn clrx_modifier(
        &mut self,
        syntax: Syntax,
        operands: &mut Operands,
        choices: &mut Choices,
    ) -> Parsed<()> {
        let name = self.expect(Kind::Name, "`,` or a modifier")?;
        let sources = || syntax.sources().count();
        match folded(self.text(name)).as_str() {
            "vop3" => choices.vop3 = self.flag()?,
            "sdwa" => choices.sdwa = self.flag()?,
            "dpp" => choices.dpp = self.flag()?,
            "neg" | "neg_lo" => choices.negated = self.bits(sources())?,
            "abs" => choices.absolute = self.bits(sources())?,
            "sext" => choices.extended = self.bits(sources())?,
            word => {
                let (field, value) = self.field_modifier(name, word, syntax)?;
                // The last of two counts.
                if let Some(index) = find(operands, field) {
                    operands.values.remove(index);
                    operands.spans.remove(index);
                }
                if value != 0 || field.style() != Style::Flag && field != Field::Omod {
                    self.push(operands, Value::Modifier(field, value).into(), name)?;
                }
            }
        }
        Ok(())
    }

    fn field_modifier(&mut self, name: Token, word: &str, syntax: Syntax) -> Parsed<(Field, i64)> {
        let field = match word {
            "inst_offset" => Field::Offset,
            "dst_un" => Field::DstUnused,
            "mul" | "div" => return self.colon().and_then(|()| self.output_modifier(name, word == "div")),
            "quad_perm" => return Ok((Field::DppCtrl, self.colon().and_then(|()| self.bit_list(4..=4, 2))?)),
            _ if let Some(field) = Field::modifier(word) => field,
            _ => return Ok((Field::DppCtrl, self.clrx_lane_pattern(name, word)?)),
        };
        let value = match field {
            Field::BoundCtrl => self.bound_control()?,
            _ if field.style() == Style::Flag || field == Field::Fi => self.flag()?.into(),
            // The item after the sources is the destination's, whose bit is always the fourth.
            Field::OpSel if !syntax.permits(Field::OpSelHi) => {
                let sources = syntax.sources().count();
                let bits = self.bits(sources + 1)?;
                bits & ((1 << sources) - 1) | (bits >> sources) << 3
            }
            _ if field.style() == Style::List => self.bits(syntax.sources().count())?,
            _ => self.colon().and_then(|()| self.modifier_value(field))?,
        };
        Ok((field, value))
    }

    fn modifier_value(&mut self, field: Field) -> Parsed<i64> {
        match field {
            Field::DstSel | Field::Src0Sel | Field::Src1Sel => {
                self.named_number("a part of a register", "", SELECTORS, 6)
            }
            Field::DstUnused => self.named_number("a rule for unused bits", "unused_", UNUSED, 2),
            Field::Dim => self.named_number("an image's shape", "sq_rsrc_img_", DIMENSIONS, 7),
            Field::Dpp8 => self.bit_list(8..=8, 3),
            Field::Dmask => self.absolute_in(1..=15, "`dmask`"),
            Field::Format if self.program.target.family() < Gfx10 => self.buffer_format(),
            Field::Offset | Field::Offset0 | Field::Offset1 => {
                let (value, span) = self.spanned_expression()?;
                Ok(value.constant().unwrap_or_else(|| self.late_size(value, span)))
            }
            _ => self.absolute(),
        }
    }

    fn colon(&mut self) -> Parsed<()> {
        self.expect(Kind::Colon, "`:` and a value").map(drop)
    }

    /// A flag is on unless `:0` follows.
    fn flag(&mut self) -> Parsed<bool> {
        let range = if self.clrx.modes.old_flags { 0..=1 } else { i64::MIN..=i64::MAX };
        Ok(!self.eat(Kind::Colon) || self.absolute_in(range, "a flag under `.oldmodparam`")? != 0)
    }

    /// `:[0,1]`, or a number with those bits.
    fn bits(&mut self, count: usize) -> Parsed<i64> {
        self.colon()?;
        match self.peek().kind {
            Kind::LeftBracket => self.bit_list(count..=count, 1),
            _ => self.absolute_in(0..=(1 << count) - 1, "the set of operands"),
        }
    }

    /// Both `bound_ctrl:0` and `bound_ctrl:1` set the bit; only a second value can clear it.
    fn bound_control(&mut self) -> Parsed<i64> {
        if !self.eat(Kind::Colon) {
            return Ok(1);
        }
        self.choice_of("a value of `bound_ctrl`", &[("0", ()), ("1", ())])?;
        Ok(self.flag()?.into())
    }

    fn clrx_lane_pattern(&mut self, name: Token, word: &str) -> Parsed<i64> {
        let (word, implied) = match word {
            "row_hmirror" => ("row_half_mirror", None),
            "row_bcast15" => ("row_bcast", Some(15)),
            "row_bcast31" => ("row_bcast", Some(31)),
            _ => (word, word.starts_with("wave_").then_some(1)),
        };
        let target = self.program.target;
        let mut named = dpp::PATTERNS
            .iter()
            .filter(|pattern| pattern.name.text == word && pattern.name.exists_on(&target));
        if named.clone().next().is_none() {
            return Err(self.unknown_name(name, "a modifier", modifier_names()));
        }
        let argument = if self.eat(Kind::Colon) { Some(self.absolute()?) } else { implied };
        named.find_map(|pattern| pattern.code(argument)).ok_or_else(|| {
            let given = argument.map_or("no value".into(), |value| value.to_string());
            self.fail(Code::OutOfRange, self.span_from(name), format!("`{word}` cannot take {given}"))
        })
    }

    /// `[data]`, `[number]` or `[data, number]`.
    fn buffer_format(&mut self) -> Parsed<i64> {
        let named = |text: &str, prefix: &str, find: fn(&str) -> Option<usize>| {
            let upper = text.to_ascii_uppercase();
            find(upper.strip_prefix(prefix).unwrap_or(&upper)).map(|code| code as i64)
        };
        let number = |text: &str| named(text, format::NUMBER_PREFIX, |name| format::number(Gfx6, name));
        self.expect(Kind::LeftBracket, "`[`")?;
        let has_data = number(self.text(self.peek())).is_none();
        let data = match has_data {
            false => format::DEFAULT_DATA as i64,
            true if self.eat(Kind::At) => self.absolute_in(0..=15, "the data format")?,
            true => self.keyword(
                "a data or number format",
                |text| named(text, format::DATA_PREFIX, format::data),
                || [],
            )?,
        };
        let number = match !has_data || self.eat(Kind::Comma) {
            false => format::DEFAULT_NUMBER as i64,
            true if self.eat(Kind::At) => self.absolute_in(0..=7, "the number format")?,
            true => self.keyword("a number format", number, || [])?,
        };
        self.expect(Kind::RightBracket, "`]`").map(|_| data | number << 4)
    }
}
