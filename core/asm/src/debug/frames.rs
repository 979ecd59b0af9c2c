//! `.cfi_*`.

use gcnls_isa::Wave;

use super::{CallFrame, Cfi, FrameSection};
use crate::code::Code;
use crate::diagnostic::Span;
use crate::walk::{Parsed, Walk};

const SECTIONS: [(&str, FrameSection); 2] =
    [(".eh_frame", FrameSection::EhFrame), (".debug_frame", FrameSection::DebugFrame)];

/// What a `.cfi_*` directive takes, in order.
#[derive(Clone, Copy)]
pub(crate) enum Operand {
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

impl Walk<'_> {
    pub(crate) fn cfi_sections(&mut self) -> Parsed<()> {
        let mut sections = Vec::new();
        self.list(|walk| {
            let known = SECTIONS.into_iter().find(|(name, _)| walk.eat_word(name));
            known
                .map(|(_, section)| sections.push(section))
                .ok_or_else(|| walk.unexpected("`.eh_frame` or `.debug_frame`"))
        })?;
        self.debug.info.frame_sections = Some(sections);
        Ok(())
    }

    pub(crate) fn cfi_start(&mut self) -> Parsed<()> {
        // No rule holds at the start of a function, so every frame is a simple one.
        self.eat_word("simple");
        let unclosed = self.reject_open_frame();
        self.debug.open_frame = Some(OpenFrame {
            span: self.cursor.head,
            frame: CallFrame { start: self.place(), ..CallFrame::default() },
            cfa_offset: 0,
            remembered_offsets: Vec::new(),
        });
        unclosed
    }

    pub(crate) fn cfi_end(&mut self) -> Parsed<()> {
        let mut frame = self.take_frame()?.frame;
        frame.size = self.place().offset - frame.start.offset;
        self.debug.info.frames.push(frame);
        Ok(())
    }

    pub(super) fn reject_open_frame(&mut self) -> Parsed<()> {
        let Some(open) = self.debug.open_frame.take() else { return Ok(()) };
        Err(self.fail(Code::Syntax, open.span, "this frame is never closed; add `.cfi_endproc`"))
    }

    fn take_frame(&mut self) -> Parsed<OpenFrame> {
        let section = self.place().section;
        let open = self.debug.open_frame.take_if(|open| open.frame.start.section == section);
        open.ok_or_else(|| {
            self.fail(Code::Syntax, self.cursor.head, "no `.cfi_startproc` is open in this section")
        })
    }

    /// Adds what `parse` gives to the open frame, at the current address.
    fn add_cfi(&mut self, parse: impl FnOnce(&mut Self, &mut OpenFrame) -> Parsed<Cfi>) -> Parsed<()> {
        let mut open = self.take_frame()?;
        let offset = self.place().offset - open.frame.start.offset;
        let added =
            parse(self, &mut open).map(|instruction| open.frame.instructions.push((offset, instruction)));
        self.debug.open_frame = Some(open);
        added
    }

    pub(crate) fn cfi_escape(&mut self) -> Parsed<()> {
        self.add_cfi(|walk, _| {
            let mut bytes = Vec::new();
            walk.list(|walk| walk.absolute_in(-128..=255, "a byte").map(|byte| bytes.push(byte as u8)))?;
            Ok(Cfi::Escape(bytes))
        })
    }

    /// A directive that is one call frame instruction.
    pub(crate) fn cfi<const N: usize>(
        &mut self,
        operands: [Operand; N],
        build: fn([i64; N]) -> Cfi,
    ) -> Parsed<()> {
        self.add_cfi(|walk, open| {
            let mut values = [0; N];
            for (index, operand) in operands.into_iter().enumerate() {
                if index > 0 {
                    walk.comma()?;
                }
                values[index] = walk.cfi_operand(operand, open)?;
            }
            let instruction = build(values);
            match instruction {
                Cfi::RememberState => open.remembered_offsets.push(open.cfa_offset),
                Cfi::RestoreState => {
                    open.cfa_offset = open.remembered_offsets.pop().unwrap_or(open.cfa_offset)
                }
                _ => {}
            }
            Ok(instruction)
        })
    }

    fn cfi_operand(&mut self, operand: Operand, open: &mut OpenFrame) -> Parsed<i64> {
        const LARGEST: i64 = u32::MAX as i64;
        let first = self.peek();
        match operand {
            Operand::Register => self.dwarf_register(),
            Operand::Number => self.absolute_in(0..=LARGEST, "the number"),
            Operand::FrameOffset | Operand::FrameChange => {
                let base = if matches!(operand, Operand::FrameChange) { open.cfa_offset } else { 0 };
                open.cfa_offset = base + self.absolute_in(-base..=LARGEST - base, "the offset")?;
                Ok(open.cfa_offset)
            }
            Operand::Slot | Operand::RelativeSlot => {
                let base = if matches!(operand, Operand::RelativeSlot) { open.cfa_offset } else { 0 };
                let offset = self.absolute_in(-LARGEST..=LARGEST, "the offset")? - base;
                if offset % Cfi::DATA_ALIGNMENT != 0 {
                    let message = format!(
                        "this slot is {offset} bytes from the frame address, which is not a multiple of {}",
                        Cfi::DATA_ALIGNMENT
                    );
                    return Err(self.fail(Code::OutOfRange, self.span_from(first), message));
                }
                Ok(offset)
            }
        }
    }

    /// A register by its name or its DWARF number.
    fn dwarf_register(&mut self) -> Parsed<i64> {
        let name = self.text(self.peek());
        let wide = self.program.target.wave == Wave::W64;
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
            _ => return self.absolute_in(0..=u32::MAX.into(), "the register's number"),
        };
        self.next();
        Ok(number)
    }
}
