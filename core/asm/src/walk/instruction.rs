//! Places an instruction in the program.

use arrayvec::ArrayVec;
use gcnls_isa::{Bank, Mnemonic, PendingKind};

use super::fixups::Fixup;
use super::memo::{Memo, Memos};
use super::{FixupKind, Parsed, Walk};
use crate::diagnostic::Span;
use crate::interner::Name;
use crate::section::Place;

/// The predefined symbols that follow the highest register used so far.
#[derive(Default)]
pub(crate) struct RegisterCounts {
    pub sgprs: Name,
    pub vgprs: Name,
}

impl Walk<'_> {
    pub(super) fn instruction(&mut self, mnemonic: Mnemonic, span: Span) -> Parsed<()> {
        if !self.require_target(span) {
            return Err(self.hold_place());
        }
        let mut memos = self.cache.memos.take().unwrap_or_default();
        memos.serve(self.program.target);
        let placed = match memos
            .recall(self.cursor.statement, &self.program.symbols)
            .filter(|_| !self.options.listing)
        {
            Some(memo) => self.place_instruction(memo),
            None => self.parse_instruction(mnemonic, span, &mut memos),
        };
        self.cache.memos = Some(memos);
        placed
    }

    fn parse_instruction(&mut self, mnemonic: Mnemonic, span: Span, memos: &mut Memos) -> Parsed<()> {
        self.reads.begin(!self.options.listing);
        let (encoded, deferred) = self.encode_instruction(mnemonic, span).map_err(|_| self.hold_place())?;
        memos.remember(self.cursor.statement, &mut self.reads, &encoded);
        let start = self.place();
        let bytes: ArrayVec<u8, 20> = encoded.words.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.place_instruction(Memo { form: encoded.form, bytes: &bytes, accesses: &encoded.accesses })?;
        if let (Some(pending), Some((value, span))) = (encoded.pending, deferred) {
            let place = Place { offset: start.offset + u32::from(pending.offset), ..start };
            let kind = match pending.kind {
                PendingKind::Literal => FixupKind::Literal,
                PendingKind::Branch => FixupKind::Branch,
            };
            self.output.fixups.push(Fixup { place, kind, value, span });
            self.pad_branch()?;
        }
        Ok(())
    }

    #[inline]
    fn place_instruction(&mut self, Memo { form, bytes, accesses }: Memo) -> Parsed<()> {
        let place = self.place();
        self.emit(bytes)?;
        self.program.push_instruction(form, place, bytes.len() as u8, self.cursor.step, accesses);
        for access in accesses {
            let counter = match access.first().bank() {
                Bank::Sgpr => self.counts.sgprs,
                Bank::Vgpr => self.counts.vgprs,
                _ => continue,
            };
            if let Some(count) = &mut self.program.symbols.bindings.entry(counter).constant {
                *count = i64::from(access.first().number() + u16::from(access.count())).max(*count);
            }
        }
        Ok(())
    }
}
