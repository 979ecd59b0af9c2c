//! Directives that emit data and padding.

use gcnls_isa::NOP;
use rustc_apfloat::Float;

use crate::code::Code;
use crate::diagnostic::Span;
use crate::expression::{Binary, Node, Value, integer};
use crate::lexer::Kind;
use crate::section::Place;
use crate::walk::{Parsed, Walk};

impl Walk<'_> {
    #[inline(always)]
    pub(crate) fn spanned_expression(&mut self) -> Parsed<(Value, Span)> {
        let (first, value) = (self.peek(), self.expression()?);
        Ok((value, self.span_from(first)))
    }

    pub(crate) fn integers(&mut self, size: u8) -> Parsed<()> {
        let item = |walk: &mut Self| {
            walk.spanned_expression().and_then(|(value, span)| walk.emit_value(value, size, span))
        };
        self.words(|walk| walk.list(item))
    }

    pub(super) fn octas(&mut self) -> Parsed<()> {
        self.list(|walk| {
            let number = integer(walk.text(walk.peek()))
                .map_err(|_| walk.unexpected("an integer of up to 128 bits"))?;
            walk.next();
            walk.emit(&number.to_le_bytes())
        })
    }

    pub(crate) fn floats<F: Float>(&mut self) -> Parsed<()> {
        self.list(|walk| {
            let is_negative = !walk.eat(Kind::Plus) && walk.eat(Kind::Minus);
            let bits = walk.float::<F>()? ^ u64::from(is_negative) << (F::BITS - 1);
            walk.emit(&bits.to_le_bytes()[..F::BITS / 8])
        })
    }

    pub(super) fn leb128s(&mut self, is_signed: bool) -> Parsed<()> {
        self.list(|walk| {
            let (value, span) = walk.spanned_expression()?;
            let (number, mut bytes) = (walk.late_size(value, span), Vec::new());
            let written = match is_signed {
                true => leb128::write::signed(&mut bytes, number),
                false => leb128::write::unsigned(&mut bytes, number as u64),
            };
            walk.emit(&bytes[..written.expect("a vector takes any write")])
        })
    }

    pub(super) fn strings(&mut self, terminator: &[u8]) -> Parsed<()> {
        self.list(|walk| {
            let mut bytes = walk.string()?;
            while terminator.is_empty() && walk.peek().kind == Kind::String {
                bytes.extend(walk.string()?);
            }
            walk.emit(&[&bytes, terminator].concat())
        })
    }

    pub(crate) fn count(&mut self) -> Parsed<u64> {
        let (value, span) = self.spanned_expression()?;
        if value.constant().is_none() {
            self.note_padding(None);
        }
        let count = self.late_size(value, span);
        count.try_into().map_err(|_| {
            self.fail(Code::OutOfRange, span, format!("the count is {count}, and cannot be negative"))
        })
    }

    /// The value after the next comma, as `size` bytes; zeros if it is left out.
    fn pattern(&mut self, size: u8) -> Parsed<Vec<u8>> {
        let number = if self.eat(Kind::Comma) { self.sized_number(size)? } else { 0 };
        Ok(number.to_le_bytes()[..size.into()].into())
    }

    pub(crate) fn sized_number(&mut self, size: u8) -> Parsed<i64> {
        let (first, number) = (self.peek(), self.absolute()?);
        self.fitted(number, size, self.span_from(first))
    }

    pub(super) fn space(&mut self, size: u8) -> Parsed<()> {
        let (count, pattern) = (self.count()?, self.pattern(size)?);
        self.emit_repeated(&pattern, count)
    }

    /// `.fill count, size, value`. As in the GNU assembler, the value has at most four bytes.
    pub(super) fn fill(&mut self) -> Parsed<()> {
        let count = self.count()?;
        let size = if self.eat(Kind::Comma) { self.absolute_in(0..=8, "the size")? as u8 } else { 1 };
        let mut pattern = self.pattern(size.min(4))?;
        pattern.resize(size.into(), 0);
        self.emit_repeated(&pattern, count)
    }

    pub(crate) fn origin(&mut self) -> Parsed<()> {
        let ((value, span), pattern) = (self.spanned_expression()?, self.pattern(1)?);
        self.advance_to(value, span, pattern[0])
    }

    /// Pads up to an address in the current section, or to an offset from its start.
    pub(crate) fn advance_to(&mut self, mut value: Value, span: Span, filler: u8) -> Parsed<()> {
        let place = self.place();
        if self.resolve(value).is_ok_and(|resolved| resolved.place().is_some()) {
            let start = self.expressions.defer(Node::Address(Place { offset: 0, ..place }, None));
            value = self.binary(Binary::Subtract, value, start, span)?;
        }
        self.note_padding(None);
        let offset = self.late_size(value, span);
        let Ok(count) = offset.saturating_sub(place.offset.into()).try_into() else {
            let message =
                format!("the section is {} bytes long by here, and cannot go back to {offset}", place.offset);
            return Err(self.fail(Code::OutOfRange, span, message));
        };
        self.emit_repeated(&[filler], count)
    }

    pub(crate) fn alignment(&mut self) -> Parsed<u64> {
        let (first, bytes) = (self.peek(), self.absolute_in(0..=1 << 31, "the alignment")?.max(1) as u64);
        if !bytes.is_power_of_two() {
            let message = format!(
                "the alignment is {bytes} bytes, and must be a power of two; `.p2align` takes the exponent"
            );
            return Err(self.fail(Code::OutOfRange, self.span_from(first), message));
        }
        Ok(bytes)
    }

    pub(super) fn align_bytes(&mut self, size: u8) -> Parsed<()> {
        let alignment = self.alignment()?;
        self.align(alignment, size)
    }

    pub(super) fn align_power(&mut self, size: u8) -> Parsed<()> {
        let power = self.absolute_in(0..=31, "the power of two")?;
        self.align(1 << power, size)
    }

    /// Reads `[, [filler][, most bytes to add]]`.
    fn align(&mut self, alignment: u64, size: u8) -> Parsed<()> {
        let has_filler = self.eat(Kind::Comma) && self.peek().kind != Kind::Comma;
        let filler = if has_filler { Some(self.sized_number(size)?.to_le_bytes()) } else { None };
        let most = if self.eat(Kind::Comma) {
            self.absolute_in(1..=i64::MAX, "the most bytes to add")?
        } else {
            i64::MAX
        };
        self.pad_to(alignment, filler.as_ref().map(|bytes| &bytes[..size.into()]), most as u64)
    }

    /// With no filler, code is padded with `s_nop` and data with zeros.
    pub(crate) fn pad_to(&mut self, alignment: u64, filler: Option<&[u8]>, most: u64) -> Parsed<()> {
        let span = self.program.span(self.cursor.step);
        if alignment > crate::limits::OUTPUT_BYTES as u64 {
            let message = format!(
                "an alignment of {alignment} bytes is past the limit of {}",
                crate::limits::OUTPUT_BYTES
            );
            return Err(self.fail(Code::Limit, span, message));
        }
        self.note_padding(Some(alignment));
        let section = self.section_mut();
        section.alignment = section.alignment.max(alignment);
        let gap = Some((section.bytes.len() as u64).wrapping_neg() % alignment)
            .filter(|&gap| gap <= most)
            .unwrap_or(0);
        match filler {
            None if section.is_code() => {
                self.emit_repeated(&[0], gap % 4).and_then(|()| self.emit_nops(gap / 4))
            }
            None => self.emit_repeated(&[0], gap),
            Some(filler) if gap.is_multiple_of(filler.len() as u64) => {
                self.emit_repeated(filler, gap / filler.len() as u64)
            }
            Some(filler) => {
                let message =
                    format!("the gap is {gap} bytes, which a filler of {} bytes cannot fill", filler.len());
                Err(self.fail(Code::OutOfRange, span, message))
            }
        }
    }

    pub(crate) fn emit_nops(&mut self, count: u64) -> Parsed<()> {
        self.emit_repeated(&NOP, count)
    }
}
