//! Adding bytes to the current section.

use std::ops::Range;

use foldhash::HashMap;
use object::elf::{SHT_NOBITS, SHT_NULL};

use super::encodings::append;
use super::fixups::Fixup;
use super::words::Words;
use super::{Failed, FixupKind, Parsed, Walk};
use crate::code::Code;
use crate::diagnostic::Span;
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
    total: u64,
}

pub(super) fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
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
        self.claim(bytes.len() as u64, |_| is_zero(bytes))?;
        self.section_mut().bytes.extend_from_slice(bytes);
        Ok(())
    }

    pub(crate) fn emit_repeated(&mut self, pattern: &[u8], count: u64) -> Parsed<()> {
        self.claim((pattern.len() as u64).saturating_mul(count), |_| is_zero(pattern))?;
        if !pattern.is_empty() {
            self.section_mut().bytes.extend(pattern.repeat(count as usize));
        }
        Ok(())
    }

    /// Whether the section can take so many more bytes; `is_zero` tells whether they are all zero.
    #[inline(always)]
    pub(super) fn takes(&self, size: u64, is_zero: impl FnOnce(&Self) -> bool) -> bool {
        let kind = self.program.sections[self.output.current].kind;
        size.saturating_add(self.output.total) <= OUTPUT_BYTES as u64
            && kind != SHT_NULL
            && (kind != SHT_NOBITS || is_zero(self))
    }

    /// Counts so many more bytes, or says why the section cannot take them.
    #[inline(always)]
    pub(super) fn claim(&mut self, size: u64, is_zero: impl FnOnce(&Self) -> bool) -> Parsed<()> {
        let total = size.saturating_add(self.output.total);
        if !self.takes(size, is_zero) {
            return Err(self.refuse_bytes(total));
        }
        self.output.total = total;
        Ok(())
    }

    /// Emits data of the memos that the section takes.
    #[inline]
    pub(super) fn emit_remembered(&mut self, range: Range<usize>) {
        let (start, data) = (self.place(), &self.cache.memos.data[range.start..]);
        append::<_, 16>(&mut self.program.sections[start.section].bytes, data, range.len());
        self.output.total += range.len() as u64;
        self.note_words(start);
    }

    #[cold]
    fn refuse_bytes(&mut self, total: u64) -> Failed {
        let span = self.program.span(self.cursor.step);
        if total > OUTPUT_BYTES as u64 {
            return self.abandon(
                span,
                format!("the output would be {total} bytes by here; the limit is {OUTPUT_BYTES}"),
            );
        }
        let message = match self.section_mut() {
            Section { kind: SHT_NOBITS, name, .. } => {
                format!("`{name}` can hold only zeros; use `.data` or `.rodata`")
            }
            _ => "a kernel's configuration holds no code or data; put `.text` before this".into(),
        };
        self.fail(Code::Section, span, message)
    }

    /// Emits `value` in `size` bytes, now or once it is known.
    #[inline(always)]
    pub(crate) fn emit_value(&mut self, value: Value, size: u8, span: Span) -> Parsed<()> {
        let place = self.place();
        let number = self.fitted(value.constant().unwrap_or(0), size, span)?;
        self.claim(size.into(), |_| number == 0)?;
        append::<_, 8>(&mut self.section_mut().bytes, &number.to_le_bytes(), size.into());
        if value.constant().is_none() {
            self.reads.spoil();
            self.output.fixups.push(Fixup { place, kind: FixupKind::Data(size), value, span });
        }
        Ok(())
    }

    /// Notes that what the current statement has emitted since `start` may be instructions.
    #[inline]
    pub(super) fn note_words(&mut self, start: Place) {
        let end = self.place().offset;
        if self.section_mut().is_code() && end > start.offset {
            self.output.words.push(Words { start, end, step: self.cursor.step });
        }
    }

    /// Checks that `number` fits in `size` bytes, as a signed or an unsigned value.
    #[inline]
    pub(crate) fn fitted(&mut self, number: i64, size: u8, span: Span) -> Parsed<i64> {
        let bits = u32::from(size) * 8;
        if bits >= 64 || (-(1 << bits >> 1)..1 << bits).contains(&number) {
            return Ok(number);
        }
        Err(self.refuse_number(number, bits, span))
    }

    #[cold]
    fn refuse_number(&mut self, number: i64, bits: u32, span: Span) -> Failed {
        self.fail(Code::OutOfRange, span, format!("{number} ({number:#x}) does not fit in {bits} bits"))
    }

    /// Marks where a broken instruction would have been.
    pub(crate) fn hold_place(&mut self) -> Failed {
        if self.section_mut().is_code() {
            let _ = self.emit(&BROKEN_WORD);
        }
        Failed
    }
}
