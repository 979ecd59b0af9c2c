//! Blocks whose lines belong to their opening directive, and the notes that some of them write.

use object::elf::SHF_ALLOC;

use super::NoteKind;
use crate::code::Code;
use crate::program::StepId;
use crate::section::Section;
use crate::walk::{Failed, Parsed, Walk};

const NOTE_ALIGNMENT: u64 = 4;

/// The steps of a block's lines, which follow each other, and of the directive that closes it.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    first: StepId,
    pub end: StepId,
}

impl Block {
    pub fn lines(self) -> impl Iterator<Item = StepId> {
        (self.first.0..self.end.0).map(StepId)
    }
}

impl Walk<'_> {
    /// Reads up to the end of the block that the current directive opens, and hands its lines to `read`.
    ///
    /// Without an end, the walk goes on at the first line that does not look like one of the block's.
    pub(crate) fn block<T>(
        &mut self,
        looks_inside: fn(&str) -> bool,
        read: impl FnOnce(&mut Self, Block) -> Parsed<T>,
    ) -> Parsed<T> {
        let (head, is_complete) = (self.cursor.head, self.end());
        let opener = self.program.span_text(head).to_ascii_lowercase();
        let closer = format!(".end_{}", &opener[1..]);
        let first = StepId::new(self.program.steps.len());
        let (mut resume, mut is_inside) = ((self.frames.current.next, first), true);
        while let Some(step) = self.block_statement().filter(|_| self.text(self.peek()) != opener) {
            if self.text(self.peek()) == closer {
                let result = read(self, Block { first, end: step });
                self.move_to(step);
                self.next();
                return is_complete.and(result);
            }
            let text = self.program.text(step);
            is_inside &= looks_inside(text) || text.starts_with(".end_");
            if is_inside {
                resume = (self.frames.current.next, StepId(step.0 + 1));
            }
        }
        if !self.frames.is_running() {
            return Err(Failed);
        }
        self.frames.current.next = resume.0;
        self.program.steps.truncate(resume.1.index());
        self.move_to(head.step);
        Err(self.fail(Code::Syntax, head, format!("this block is never closed; add `{closer}`")))
    }

    pub(crate) fn emit_note(&mut self, kind: NoteKind, payload: &[u8]) -> Parsed<()> {
        let owner = [kind.owner().as_bytes(), &[0]].concat();
        let header = [owner.len() as u32, payload.len() as u32, kind as u32].map(u32::to_le_bytes);
        self.in_section(Section { flags: SHF_ALLOC, ..Section::standard(".note") }, |walk| {
            [header.as_flattened(), &owner, payload].into_iter().try_for_each(|part| {
                walk.emit(part)?;
                walk.pad_to(NOTE_ALIGNMENT, None, u64::MAX)
            })
        })
    }
}
