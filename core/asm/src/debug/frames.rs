//! `.cfi_*`.

use gcnls_isa::Wave;

use super::Debug;
use crate::parts::*;
use crate::program::{CallFrame, Cfi, FrameSection};

const SECTIONS: [(&str, FrameSection); 2] =
    [(".eh_frame", FrameSection::EhFrame), (".debug_frame", FrameSection::DebugFrame)];

/// What a `.cfi_*` directive takes, in order.
#[derive(Clone, Copy)]
pub(crate) enum CfiOperand {
    Register,
    Number,
    /// The distance from the frame's register to the canonical frame address.
    FrameOffset,
    /// A change to that distance.
    FrameChange,
    /// An offset from the canonical frame address.
    Slot,
    /// An offset from the frame's register.
    RelativeSlot,
}

/// A frame whose `.cfi_endproc` is still to come.
pub(super) struct OpenFrame {
    span: Span,
    frame: CallFrame,
    /// The distance from the frame's register to the canonical frame address.
    cfa_offset: i64,
    remembered_offsets: Vec<i64>,
}

impl OpenFrame {
    /// Adds an instruction that holds from `place` on.
    fn add(&mut self, place: Place, instruction: Cfi) {
        self.frame.instructions.push((place.offset - self.frame.start.offset, instruction));
    }
}

impl Debug {
    pub fn cfi_sections(&mut self, parser: &mut Parser) -> Parsed<()> {
        let mut sections = Vec::new();
        parser.list(|parser| {
            let known = SECTIONS.into_iter().find(|(name, _)| parser.eat_word(name));
            sections.push(known.ok_or_else(|| parser.unexpected("`.eh_frame` or `.debug_frame`"))?.1);
            Ok(())
        })?;
        self.info.frame_sections = Some(sections);
        Ok(())
    }

    pub fn cfi_start(&mut self, parser: &mut Parser) -> Parsed<()> {
        // No rule holds at the start of a function, so every frame is a simple one.
        parser.eat_word("simple");
        let unclosed = self.reject_open_frame(parser);
        self.open_frame = Some(OpenFrame {
            span: parser.head(),
            frame: CallFrame { start: parser.location, ..CallFrame::default() },
            cfa_offset: 0,
            remembered_offsets: Vec::new(),
        });
        unclosed
    }

    pub fn cfi_end(&mut self, parser: &mut Parser) -> Parsed<()> {
        let mut frame = std::mem::take(&mut self.current_frame(parser)?.frame);
        self.open_frame = None;
        frame.size = parser.location.offset - frame.start.offset;
        self.info.frames.push(frame);
        Ok(())
    }

    pub(super) fn reject_open_frame(&mut self, session: &mut Session) -> Parsed<()> {
        let Some(open) = self.open_frame.take() else { return Ok(()) };
        Err(session.fail(Code::Syntax, open.span, "this frame is never closed; add `.cfi_endproc`"))
    }

    fn current_frame(&mut self, parser: &mut Parser) -> Parsed<&mut OpenFrame> {
        let section = parser.location.section;
        let open = self.open_frame.as_mut().filter(|open| open.frame.start.section == section);
        open.ok_or_else(|| parser.fail_at_head(Code::Syntax, "no `.cfi_startproc` is open in this section"))
    }

    pub fn cfi_escape(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        let open = self.current_frame(parser)?;
        let mut bytes = Vec::new();
        parser.list(|parser| {
            eval.absolute_in(parser, -128..=255, "a byte").map(|byte| bytes.push(byte as u8))
        })?;
        open.add(parser.location, Cfi::Escape(bytes));
        Ok(())
    }

    /// A directive that is one call frame instruction.
    pub fn cfi<const N: usize>(
        &mut self,
        parser: &mut Parser,
        eval: &mut Evaluator,
        operands: [CfiOperand; N],
        build: fn([i64; N]) -> Cfi,
    ) -> Parsed<()> {
        let open = self.current_frame(parser)?;
        let mut values = [0; N];
        for (index, operand) in operands.into_iter().enumerate() {
            if index > 0 {
                parser.comma()?;
            }
            values[index] = cfi_operand(parser, eval, operand, open)?;
        }
        let instruction = build(values);
        match instruction {
            Cfi::RememberState => open.remembered_offsets.push(open.cfa_offset),
            Cfi::RestoreState => open.cfa_offset = open.remembered_offsets.pop().unwrap_or(open.cfa_offset),
            _ => {}
        }
        open.add(parser.location, instruction);
        Ok(())
    }
}

/// A register by its name or its DWARF number.
fn dwarf_register(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<i64> {
    let name = parser.peek_text();
    let wide = parser.target.wave == Wave::W64;
    let numbered = name
        .split_at_checked(1)
        .and_then(|(bank, number)| Some((bank, i64::from(number.parse::<u8>().ok()?))));
    let number = match (name, numbered) {
        ("pc", _) => Cfi::PC.into(),
        ("exec_lo", _) => 1,
        ("exec", _) => 17,
        (_, Some(("s", number @ ..64))) => 32 + number,
        (_, Some(("s", number @ ..106))) => 1024 + number,
        (_, Some(("v", number))) => number + if wide { 2560 } else { 1536 },
        (_, Some(("a", number))) => number + if wide { 3072 } else { 2048 },
        _ => return eval.absolute_in(parser, 0..=u32::MAX.into(), "the register's number"),
    };
    parser.next();
    Ok(number)
}

fn cfi_operand(
    parser: &mut Parser,
    eval: &mut Evaluator,
    operand: CfiOperand,
    open: &mut OpenFrame,
) -> Parsed<i64> {
    const LARGEST: i64 = u32::MAX as i64;
    let first = parser.peek();
    match operand {
        CfiOperand::Register => dwarf_register(parser, eval),
        CfiOperand::Number => eval.absolute_in(parser, 0..=LARGEST, "the number"),
        CfiOperand::FrameOffset | CfiOperand::FrameChange => {
            let base = if matches!(operand, CfiOperand::FrameChange) { open.cfa_offset } else { 0 };
            open.cfa_offset = base + eval.absolute_in(parser, -base..=LARGEST - base, "the offset")?;
            Ok(open.cfa_offset)
        }
        CfiOperand::Slot | CfiOperand::RelativeSlot => {
            let base = if matches!(operand, CfiOperand::RelativeSlot) { open.cfa_offset } else { 0 };
            let offset = eval.absolute_in(parser, -LARGEST..=LARGEST, "the offset")? - base;
            if offset % Cfi::DATA_ALIGNMENT != 0 {
                let rule = format!("which is not a multiple of {}", Cfi::DATA_ALIGNMENT);
                let message = format!("this slot is {offset} bytes from the frame address, {rule}");
                return Err(parser.fail(Code::OutOfRange, parser.span_from(first), message));
            }
            Ok(offset)
        }
    }
}
