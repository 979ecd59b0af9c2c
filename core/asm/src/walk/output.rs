//! Adding bytes to the current section.

use foldhash::HashMap;
use object::elf::{SHT_NOBITS, SHT_NULL};

use super::fixups::Fixup;
use super::words::Words;
use super::{Failed, FixupKind, Parsed, Walk};
use crate::diagnostic::{Code, Span};
use crate::expression::Value;
use crate::interner::Name;
use crate::limits::OUTPUT_BYTES;
use crate::section::{Place, Section, SectionId};

/// Stands for a broken line, so that analyses see a gap there. No GPU decodes it.
const BROKEN_WORD: [u8; 4] = [0xFF; 4];

#[derive(Default)]
pub(crate) struct Output {
    pub current: SectionId,
    /// For `.previous`.
    pub previous: Option<SectionId>,
    /// What each `.pushsection` saved of the two.
    pub stack: Vec<(SectionId, Option<SectionId>)>,
    /// Sections by name, group and unique number.
    pub known: HashMap<(String, Option<Name>, Option<i64>), SectionId>,
    pub fixups: Vec<Fixup>,
    /// Each `.size`, whose expression may name later labels.
    pub sizes: Vec<(Name, Value, Span)>,
    /// For a listing, the statements that set a symbol to a number.
    pub constants: Vec<(Name, Span)>,
    pub words: Vec<Words>,
    total: usize,
}

impl Walk<'_> {
    pub(crate) fn section_mut(&mut self) -> &mut Section {
        &mut self.program.sections[self.output.current]
    }

    #[inline]
    pub(crate) fn place(&self) -> Place {
        let section = self.output.current;
        Place { section, offset: self.program.sections[section].bytes.len() as u32 }
    }

    #[inline]
    pub(crate) fn emit(&mut self, bytes: &[u8]) -> Parsed<()> {
        self.make_room(bytes, 1)?.extend_from_slice(bytes);
        Ok(())
    }

    pub(crate) fn emit_repeated(&mut self, pattern: &[u8], count: u64) -> Parsed<()> {
        let bytes = self.make_room(pattern, count)?;
        if !pattern.is_empty() {
            bytes.extend(pattern.repeat(count as usize));
        }
        Ok(())
    }

    #[inline]
    fn make_room(&mut self, pattern: &[u8], count: u64) -> Parsed<&mut Vec<u8>> {
        let total = (pattern.len() as u64).saturating_mul(count).saturating_add(self.output.total as u64);
        if total > OUTPUT_BYTES as u64 {
            let message = format!("the output would be {total} bytes by here; the limit is {OUTPUT_BYTES}");
            return Err(self.abandon(self.program.span(self.cursor.step), message));
        }
        if self.section_mut().kind == SHT_NOBITS && pattern.iter().any(|&byte| byte != 0) {
            let message =
                format!("`{}` can hold only zeros; use `.data` or `.rodata`", self.section_mut().name);
            return Err(self.fail(Code::Section, self.program.span(self.cursor.step), message));
        }
        if self.section_mut().kind == SHT_NULL {
            let message = "a kernel's configuration holds no code or data; put `.text` before this";
            return Err(self.fail(Code::Section, self.program.span(self.cursor.step), message));
        }
        self.output.total = total as usize;
        Ok(&mut self.section_mut().bytes)
    }

    /// Emits `value` in `size` bytes, now or once it is known.
    pub(crate) fn emit_value(&mut self, value: Value, size: u8, span: Span) -> Parsed<()> {
        let place = self.place();
        let number = self.fitted(value.constant().unwrap_or(0), size, span)?;
        self.emit(&number.to_le_bytes()[..size.into()])?;
        if value.constant().is_none() {
            self.output.fixups.push(Fixup { place, kind: FixupKind::Data(size), value, span });
        }
        Ok(())
    }

    /// Notes that what the current statement has emitted since `start` may be instructions.
    pub(crate) fn note_words(&mut self, start: Place) {
        let end = self.place().offset;
        if self.section_mut().is_code() && end > start.offset {
            self.output.words.push(Words { start, end, step: self.cursor.step });
        }
    }

    /// Checks that `number` fits in `size` bytes, as a signed or an unsigned value.
    pub(crate) fn fitted(&mut self, number: i64, size: u8, span: Span) -> Parsed<i64> {
        let bits = u32::from(size) * 8;
        if bits >= 64 || (-(1 << bits >> 1)..1 << bits).contains(&number) {
            return Ok(number);
        }
        Err(self.fail(Code::OutOfRange, span, format!("{number} ({number:#x}) does not fit in {bits} bits")))
    }

    /// Marks where a broken instruction would have been.
    pub(crate) fn hold_place(&mut self) -> Failed {
        if self.section_mut().is_code() {
            let _ = self.emit(&BROKEN_WORD);
        }
        Failed
    }
}
