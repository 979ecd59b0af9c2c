//! `.cfi_*`, and the call frame information that they give.

use gcnls_isa::Wave;

use super::{ADDRESS_SIZE, Blob};
use crate::code::Code;
use crate::diagnostic::Span;
use crate::section::{Place, RelocationKind};
use crate::walk::{Parsed, Walk};

pub(super) const LOADED_SECTION: &str = ".eh_frame";
const DEBUG_SECTION: &str = ".debug_frame";

/// The unit of both code addresses and stack offsets.
const WORD: u8 = 4;
const PC_REGISTER: u8 = 16;
const ADVANCE: u8 = 0x04;
const REMEMBER_STATE: u8 = 0x0a;
const RESTORE_STATE: u8 = 0x0b;
/// Addresses are signed 32-bit distances.
const PC_RELATIVE_WORD: u8 = 0x1b;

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

#[derive(Default)]
pub(super) struct Frames {
    /// What `.cfi_sections` asked for.
    sections: Option<Vec<&'static str>>,
    open: Option<Frame>,
    closed: Vec<Frame>,
}

struct Frame {
    span: Span,
    start: Place,
    /// The bytes of code that `rules` cover so far.
    size: u32,
    rules: Blob,
    offset: i64,
    remembered_offsets: Vec<i64>,
}

impl Walk<'_> {
    pub(crate) fn cfi_sections(&mut self) -> Parsed<()> {
        let mut sections = Vec::new();
        self.list(|walk| {
            let known = [LOADED_SECTION, DEBUG_SECTION].into_iter().find(|name| walk.eat_word(name));
            known
                .map(|name| sections.push(name))
                .ok_or_else(|| walk.unexpected("`.eh_frame` or `.debug_frame`"))
        })?;
        self.debug.frames.sections = Some(sections);
        Ok(())
    }

    pub(crate) fn cfi_start(&mut self) -> Parsed<()> {
        // No rule holds at the start of a function, so every frame is a simple one.
        self.eat_word("simple");
        let (span, start, rules) = (self.cursor.head, self.place(), Blob::default());
        let unclosed = self.close_frames();
        self.debug.frames.open =
            Some(Frame { span, start, size: 0, rules, offset: 0, remembered_offsets: Vec::new() });
        unclosed
    }

    pub(crate) fn cfi_end(&mut self) -> Parsed<()> {
        let (end, frame) = (self.place(), self.take_frame()?);
        self.debug.frames.closed.push(Frame { size: end.offset - frame.start.offset, ..frame });
        Ok(())
    }

    fn close_frames(&mut self) -> Parsed<()> {
        let Some(frame) = self.debug.frames.open.take() else { return Ok(()) };
        Err(self.fail(Code::Syntax, frame.span, "this frame is never closed; add `.cfi_endproc`"))
    }

    fn take_frame(&mut self) -> Parsed<Frame> {
        let section = self.place().section;
        let frame = self.debug.frames.open.take_if(|frame| frame.start.section == section);
        frame.ok_or_else(|| {
            self.fail(Code::Syntax, self.cursor.head, "no `.cfi_startproc` is open in this section")
        })
    }

    /// Lets `write` add rules to the open frame, which hold from the current address on.
    fn add_rules(&mut self, write: impl FnOnce(&mut Self, &mut Frame) -> Parsed<()>) -> Parsed<()> {
        let mut frame = self.take_frame()?;
        let words = (self.place().offset - frame.start.offset - frame.size) / u32::from(WORD);
        if words > 0 {
            frame.rules.bytes([ADVANCE]).bytes(words.to_le_bytes());
            frame.size += words * u32::from(WORD);
        }
        let written = write(self, &mut frame);
        self.debug.frames.open = Some(frame);
        written
    }

    pub(crate) fn cfi_escape(&mut self) -> Parsed<()> {
        self.add_rules(|walk, frame| {
            walk.list(|walk| {
                walk.absolute_in(-128..=255, "a byte").map(|byte| _ = frame.rules.bytes([byte as u8]))
            })
        })
    }

    /// A directive that is one `DW_CFA_*` instruction.
    pub(crate) fn cfi(&mut self, opcode: u8, operands: &[Operand]) -> Parsed<()> {
        self.add_rules(|walk, frame| {
            match opcode {
                REMEMBER_STATE => frame.remembered_offsets.push(frame.offset),
                RESTORE_STATE => frame.offset = frame.remembered_offsets.pop().unwrap_or(frame.offset),
                _ => {}
            }
            frame.rules.bytes([opcode]);
            operands.iter().enumerate().try_for_each(|(index, &operand)| {
                if index > 0 {
                    walk.comma()?;
                }
                walk.cfi_operand(operand, frame)
            })
        })
    }

    fn cfi_operand(&mut self, operand: Operand, frame: &mut Frame) -> Parsed<()> {
        const LARGEST: i64 = u32::MAX as i64;
        let first = self.peek();
        match operand {
            Operand::Register => frame.rules.unsigned(self.dwarf_register()?),
            Operand::Number => frame.rules.unsigned(self.absolute_in(0..=LARGEST, "the number")? as u64),
            Operand::FrameOffset | Operand::FrameChange => {
                let base = if matches!(operand, Operand::FrameChange) { frame.offset } else { 0 };
                frame.offset = base + self.absolute_in(-base..=LARGEST - base, "the offset")?;
                frame.rules.unsigned(frame.offset as u64)
            }
            Operand::Slot | Operand::RelativeSlot => {
                let base = if matches!(operand, Operand::RelativeSlot) { frame.offset } else { 0 };
                let offset = self.absolute_in(-LARGEST..=LARGEST, "the offset")? - base;
                if offset % i64::from(WORD) != 0 {
                    let message = format!(
                        "this slot is {offset} bytes from the frame address, which is not a multiple of {WORD}"
                    );
                    return Err(self.fail(Code::OutOfRange, self.span_from(first), message));
                }
                frame.rules.signed(offset / i64::from(WORD))
            }
        };
        Ok(())
    }

    /// A register by its name or its DWARF number.
    fn dwarf_register(&mut self) -> Parsed<u64> {
        let (name, wide) = (self.text(self.peek()), self.program.target.wave == Wave::W64);
        let numbered = name
            .split_at_checked(1)
            .and_then(|(bank, number)| Some((bank, u64::from(number.parse::<u8>().ok()?))));
        let number = match (name, numbered) {
            ("pc", _) => PC_REGISTER.into(),
            ("exec_lo", _) => 1,
            ("exec", _) => 17,
            (_, Some(("s", number @ ..64))) => 32 + number,
            (_, Some(("s", number @ ..106))) => 1024 + number,
            (_, Some(("v", number))) => number + if wide { 2560 } else { 1536 },
            (_, Some(("a", number))) => number + if wide { 3072 } else { 2048 },
            _ => return Ok(self.absolute_in(0..=u32::MAX.into(), "the register's number")? as u64),
        };
        self.next();
        Ok(number)
    }

    pub(super) fn write_frames(&mut self) -> Parsed<()> {
        self.close_frames()?;
        let Frames { sections, closed, .. } = std::mem::take(&mut self.debug.frames);
        for name in sections.unwrap_or(vec![LOADED_SECTION]).into_iter().filter(|_| !closed.is_empty()) {
            let write = if name == LOADED_SECTION { write_loaded } else { write_debug };
            self.append(name, ADDRESS_SIZE.into(), |blob, start| write(blob, start, &closed))?;
        }
        Ok(())
    }
}

/// One entry, padded with `DW_CFA_nop`.
fn entry(blob: &mut Blob, write: impl FnOnce(&mut Blob)) {
    blob.measured(|blob| {
        write(blob);
        blob.bytes.resize(blob.bytes.len().next_multiple_of(ADDRESS_SIZE.into()), 0);
    });
}

/// `.debug_frame`: a version 4 common entry at `start`, then one entry for each frame.
fn write_debug(blob: &mut Blob, start: Place, frames: &[Frame]) {
    entry(blob, |common| {
        _ = common.bytes([0xff; 4]).bytes([4]).string(b"").bytes([ADDRESS_SIZE, 0, WORD, WORD, PC_REGISTER])
    });
    for frame in frames {
        entry(blob, |own| {
            own.reference(RelocationKind::Abs32, start).reference(RelocationKind::Abs64, frame.start);
            own.bytes(u64::from(frame.size).to_le_bytes()).bytes(&frame.rules.bytes);
        });
    }
}

/// `.eh_frame`, which is loaded and so holds distances where `.debug_frame` holds addresses.
fn write_loaded(blob: &mut Blob, _: Place, frames: &[Frame]) {
    entry(blob, |common| {
        _ = common.bytes([0; 4]).bytes([1]).string(b"zR").bytes([
            WORD,
            WORD,
            PC_REGISTER,
            1,
            PC_RELATIVE_WORD,
        ])
    });
    for frame in frames {
        entry(blob, |own| {
            own.bytes((own.bytes.len() as u32).to_le_bytes()).reference(RelocationKind::Rel32, frame.start);
            own.bytes(frame.size.to_le_bytes()).bytes([0]).bytes(&frame.rules.bytes);
        });
    }
}
