//! The emitter: sections, the instructions in them, and the values that are filled in at the end.
//!
//! It alone moves the location counter.

mod decoded;
mod encodings;
mod fixups;
mod references;
mod sections;
mod words;

pub use decoded::DecodedCode;
use encodings::append;
pub(crate) use encodings::{Encoding, Encodings};
pub(crate) use fixups::{Fixup, FixupKind};
use gcnls_isa::{Access, NOP};
use object::elf::{SHT_NOBITS, SHT_NULL};
use sections::Switches;
use words::Words;
pub(crate) use words::{Decodings, falls_through};

use crate::limits::OUTPUT_BYTES;
use crate::prelude::*;
use crate::program::{Instruction, Origin, Padding, Program, Section, StepId, Value};

/// Stands for a broken line, so that analyses see a gap there. No GPU decodes it.
const BROKEN_WORD: [u8; 4] = [0xFF; 4];

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}

#[derive(Default)]
pub(crate) struct Emitter {
    /// Only the emitter's own methods may change a section's length.
    pub sections: Vec<Section>,
    pub instructions: Vec<Instruction>,
    pub accesses: Vec<Access>,
    switches: Switches,
    fixups: Vec<Fixup>,
    words: Vec<Words>,
    paddings: Vec<Padding>,
    /// The branches that the last pass found to need an `s_nop` after them, sorted.
    padded_branches: Vec<StepId>,
    /// Those and the ones that this pass has found. The list only grows, so that the passes come to an end.
    next_padded_branches: Vec<StepId>,
    /// The bytes of all sections.
    total: u64,
}

impl Emitter {
    /// Takes over the memory of the last pass's arrays.
    pub fn new(mut instructions: Vec<Instruction>, mut accesses: Vec<Access>, padded: &[StepId]) -> Self {
        instructions.clear();
        accesses.clear();
        let mut out = Emitter { instructions, accesses, ..Self::default() };
        out.padded_branches = padded.into();
        out.next_padded_branches = padded.into();
        out.find_section(Section { alignment: 4, ..Section::standard(".text") });
        out
    }

    /// Makes room for what so many more lines usually give, which saves copying the arrays as they grow.
    pub fn reserve(&mut self, lines: usize) {
        self.instructions.reserve(lines);
        self.accesses.reserve(4 * lines);
    }

    /// Moves the output into a program. Gives the data that may be code, and the branches that need padding.
    pub fn finish(self, program: &mut Program) -> (Vec<Words>, Vec<StepId>) {
        program.sections = self.sections;
        program.instructions = self.instructions;
        program.accesses = self.accesses;
        program.references.paddings = self.paddings;
        (self.words, self.next_padded_branches)
    }

    #[inline]
    pub fn current(&self, session: &Session) -> &Section {
        &self.sections[session.location.section]
    }

    /// Whether the section can take so many more bytes; `is_zero` tells whether they are all zero.
    #[inline(always)]
    pub fn takes(&self, session: &Session, size: u64, is_zero: impl FnOnce() -> bool) -> bool {
        let kind = self.current(session).kind;
        size.saturating_add(self.total) <= OUTPUT_BYTES as u64
            && kind != SHT_NULL
            && (kind != SHT_NOBITS || is_zero())
    }

    /// Moves the location counter on by so many bytes and gives the vector to add them to, or says why that cannot be.
    #[inline(always)]
    fn claim(&mut self, session: &mut Session, size: u64, zeros: impl Fn() -> bool) -> Parsed<&mut Vec<u8>> {
        if !self.takes(session, size, zeros) {
            return Err(self.refuse_bytes(session, size.saturating_add(self.total)));
        }
        self.total += size;
        session.location.offset += size as u32;
        Ok(&mut self.sections[session.location.section].bytes)
    }

    #[inline]
    pub fn emit(&mut self, session: &mut Session, bytes: &[u8]) -> Parsed<()> {
        self.claim(session, bytes.len() as u64, || is_zero(bytes))?.extend_from_slice(bytes);
        Ok(())
    }

    pub fn emit_repeated(&mut self, session: &mut Session, pattern: &[u8], count: u64) -> Parsed<()> {
        let bytes = self.claim(session, (pattern.len() as u64).saturating_mul(count), || is_zero(pattern))?;
        if !pattern.is_empty() {
            bytes.extend(pattern.repeat(count as usize));
        }
        Ok(())
    }

    #[inline(always)]
    pub fn emit_instruction(
        &mut self,
        session: &mut Session,
        encodings: &Encodings,
        encoding: Encoding,
    ) -> Parsed<()> {
        let place = session.location;
        let bytes = self.claim(session, encoding.size.into(), || is_zero(encodings.bytes(encoding)))?;
        encodings.write_bytes(encoding, bytes);
        let instruction =
            encodings.instruction(encoding, place, session.step, Origin::Mnemonic, &mut self.accesses);
        self.instructions.push(instruction);
        Ok(())
    }

    /// Emits the first `count` of `bytes` as a row of data, unless the section might refuse them.
    #[inline]
    pub fn try_emit_words(&mut self, session: &mut Session, bytes: &[u8], count: usize) -> bool {
        let start = session.location;
        if self.takes(session, count as u64, || false)
            && let Ok(to) = self.claim(session, count as u64, || false)
        {
            append::<_, 16>(to, bytes, count);
            self.note_words(session, start);
            return true;
        }
        false
    }

    /// Has an operand of the last instruction filled in at the end.
    pub fn defer_operand(&mut self, session: &mut Session, fixup: Fixup) -> Parsed<()> {
        self.fixups.push(fixup);
        if self.is_padded(session.step) { self.emit(session, &NOP) } else { Ok(()) }
    }

    #[cold]
    fn refuse_bytes(&self, session: &mut Session, total: u64) -> Failed {
        let span = session.statement_span();
        if total > OUTPUT_BYTES as u64 {
            let message = format!("the output would be {total} bytes by here; the limit is {OUTPUT_BYTES}");
            return session.exceed(span, message);
        }
        let message = match self.current(session) {
            Section { kind: SHT_NOBITS, name, .. } => {
                format!("`{name}` can hold only zeros; use `.data` or `.rodata`")
            }
            _ => "a kernel's configuration holds no code or data; put `.text` before this".into(),
        };
        session.fail(Code::Section, span, message)
    }

    /// Emits `value` in `size` bytes, now or once it is known.
    #[inline(always)]
    pub fn emit_value(&mut self, session: &mut Session, value: Value, size: u8, span: Span) -> Parsed<()> {
        let place = session.location;
        let number = fitted(session, value.constant().unwrap_or(0), size, span)?;
        append::<_, 8>(self.claim(session, size.into(), || number == 0)?, &number.to_le_bytes(), size.into());
        if value.constant().is_none() {
            self.fixups.push(Fixup { place, kind: FixupKind::Data(size), value, span });
        }
        Ok(())
    }

    /// Notes that what the current statement has emitted since `start` may be instructions.
    #[inline]
    pub fn note_words(&mut self, session: &Session, start: Place) {
        let end = session.location.offset;
        if self.current(session).is_code() && end > start.offset {
            self.words.push(Words { start, end, step: session.step });
        }
    }

    /// Marks where a broken instruction would have been.
    pub fn hold_place(&mut self, session: &mut Session) -> Failed {
        if self.current(session).is_code() {
            let _ = self.emit(session, &BROKEN_WORD);
        }
        Failed
    }

    pub fn note_padding(&mut self, session: &Session, alignment: Option<u64>) {
        let place = session.location;
        if self.current(session).is_code() {
            self.paddings.push(Padding { place, alignment });
        }
    }

    /// With no filler, code is padded with `s_nop` and data with zeros.
    pub fn pad_to(
        &mut self,
        session: &mut Session,
        alignment: u64,
        filler: Option<&[u8]>,
        most: u64,
    ) -> Parsed<()> {
        let span = session.statement_span();
        if alignment > OUTPUT_BYTES as u64 {
            let message = format!("an alignment of {alignment} bytes is past the limit of {OUTPUT_BYTES}");
            return Err(session.fail(Code::Limit, span, message));
        }
        self.note_padding(session, Some(alignment));
        let section = &mut self.sections[session.location.section];
        section.alignment = section.alignment.max(alignment);
        let gap = (section.bytes.len() as u64).wrapping_neg() % alignment;
        let gap = if gap <= most { gap } else { 0 };
        match filler {
            None if section.is_code() => {
                self.emit_repeated(session, &[0], gap % 4)?;
                self.emit_repeated(session, &NOP, gap / 4)
            }
            None => self.emit_repeated(session, &[0], gap),
            Some(filler) if gap.is_multiple_of(filler.len() as u64) => {
                self.emit_repeated(session, filler, gap / filler.len() as u64)
            }
            Some(filler) => {
                let message =
                    format!("the gap is {gap} bytes, which a filler of {} bytes cannot fill", filler.len());
                Err(session.fail(Code::OutOfRange, span, message))
            }
        }
    }
}

/// Checks that `number` fits in `size` bytes, as a signed or an unsigned value.
#[inline]
pub(crate) fn fitted(session: &mut Session, number: i64, size: u8, span: Span) -> Parsed<i64> {
    let bits = u32::from(size) * 8;
    if bits >= 64 || (-(1 << bits >> 1)..1 << bits).contains(&number) {
        return Ok(number);
    }
    Err(refuse_number(session, number, bits, span))
}

#[cold]
fn refuse_number(session: &mut Session, number: i64, bits: u32, span: Span) -> Failed {
    session.fail(Code::OutOfRange, span, format!("{number} ({number:#x}) does not fit in {bits} bits"))
}
