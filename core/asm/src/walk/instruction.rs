//! Places an instruction in the program.

use arrayvec::ArrayVec;
use gcnls_isa::{Bank, Mnemonic, PendingKind};

use super::fixups::Fixup;
use super::memo::{Memo, Memos};
use super::{FixupKind, Head, Parsed, Walk};
use crate::diagnostic::Span;
use crate::interner::Name;
use crate::section::Place;
use crate::variables::Plan;

/// The predefined symbols that follow the highest register used so far.
#[derive(Default)]
pub(crate) struct CountSymbols {
    pub sgprs: Name,
    pub vgprs: Name,
}

impl Walk<'_> {
    pub(super) fn instruction(&mut self, mnemonic: Mnemonic, span: Span) -> Parsed<()> {
        if !self.require_target(span) {
            return Err(self.hold_place());
        }
        if let Some(plan) = &self.options.plan {
            self.insert_planned(plan);
        }
        let mut memos = self.cache.memos.take().unwrap_or_default();
        memos.serve(self.program.target);
        // A listing needs each expression read, and in a scope a name can mean another symbol.
        let may_recall =
            !self.options.listing && !self.scopes.in_use() && !self.clrx.modes.changes_operands();
        let placed =
            match may_recall.then(|| memos.recall(self.cursor.statement, &self.program.symbols)).flatten() {
                Some(memo) => self.place_instruction(memo),
                None => self.parse_instruction(mnemonic, span, may_recall.then_some(&mut memos)),
            };
        self.cache.memos = Some(memos);
        if self.pending.first_unseen_use().is_some() && placed.is_ok() {
            self.add_unseen_uses();
        }
        placed
    }

    /// Runs the statements that the plan puts before the current one.
    fn insert_planned(&mut self, plan: &Plan) {
        let (cursor, first, start) = (self.cursor, self.program.instructions.len(), self.place());
        let later =
            plan.insertions[plan.insertions.partition_point(|(step, _)| *step < cursor.step)..].iter();
        let (listing, mut listed) = (self.program.listing.take(), String::new());
        for (_, text) in later.take_while(|(step, _)| *step == cursor.step) {
            let statement = self.program.statements.intern(text, &mut self.program.names);
            self.move_into(cursor.step, statement);
            if let Some(Head::Instruction(mnemonic)) = self.next().name().map(|name| self.head(name)) {
                let _ = self.parse_instruction(mnemonic, cursor.head, None);
            }
            listed.extend([text, "\n  "]);
        }
        self.program.instructions[first..].iter_mut().for_each(|instruction| instruction.is_inserted = true);
        self.move_marks(start);
        (self.cursor, self.program.listing) = (cursor, listing);
        if let Some(listing) = self.program.listing.as_mut().filter(|_| !listed.is_empty()) {
            listing.replace(Span { end: cursor.head.start, ..cursor.head }, listed);
        }
    }

    fn parse_instruction(
        &mut self,
        mnemonic: Mnemonic,
        span: Span,
        memos: Option<&mut Box<Memos>>,
    ) -> Parsed<()> {
        self.reads.begin(memos.is_some());
        self.pending.operands.clear();
        // What a plan inserts is in the LLVM dialect.
        let is_clrx = self.is_clrx() && self.cursor.statement == self.program.steps[span.step].statement;
        let encoded =
            if is_clrx { self.encode_clrx(mnemonic, span) } else { self.encode_instruction(mnemonic, span) };
        let (encoded, deferred) = encoded.map_err(|_| self.hold_place())?;
        if let Some(memos) = memos {
            memos.remember(self.cursor.statement, &mut self.reads, &encoded);
        }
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
        for access in accesses.iter().filter(|_| !self.program.variables.is_provisional) {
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
