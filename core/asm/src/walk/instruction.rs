//! Places an instruction in the program.

use std::ops::Range;

use arrayvec::ArrayVec;
use gcnls_isa::{Bank, Mnemonic, PendingKind};

use super::fixups::Fixup;
use super::memo::Memo;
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
    /// A listing needs each expression read, and a scope or a variable can give a name another meaning.
    #[inline]
    fn uses_memos(&self) -> bool {
        let names_are_plain = !self.scopes.in_use() && self.program.variables.declared.is_empty();
        names_are_plain && !self.options.listing && !self.clrx.modes.changes_operands() && self.has_target()
    }

    /// Places the current statement without looking at its tokens, if it is an instruction that is remembered.
    #[inline]
    pub(super) fn recall_instruction(&mut self) -> Option<Parsed<()>> {
        let memos = self.uses_memos().then(|| self.cache.memos.take())??;
        let memo = memos.recall(self.program.target, self.cursor.statement, &self.program.symbols);
        let memo = memo.filter(|&(head, _)| self.macros.named(head).is_none());
        let placed = memo.map(|(_, memo)| self.with_surroundings(|walk| walk.place_instruction(memo)));
        self.cache.memos = Some(memos);
        placed
    }

    /// `head` is the name under which a macro would take the mnemonic's place.
    pub(super) fn instruction(&mut self, mnemonic: Mnemonic, head: Name, span: Span) -> Parsed<()> {
        if !self.require_target(span) {
            return Err(self.hold_place());
        }
        // A statement with a label does more than place an instruction.
        let head = (span.start == 0 && self.uses_memos()).then_some(head);
        self.with_surroundings(|walk| walk.parse_instruction(mnemonic, span, head))
    }

    /// Adds what the plan puts before an instruction, and what `.usereg` has said of it.
    #[inline]
    fn with_surroundings(&mut self, place: impl FnOnce(&mut Self) -> Parsed<()>) -> Parsed<()> {
        if let Some(plan) = &self.options.plan {
            self.insert_planned(plan);
        }
        place(self)?;
        if self.pending.first_unseen_use().is_some() {
            self.add_unseen_uses();
        }
        Ok(())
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

    /// Remembers the result if the statement's `head` is given.
    fn parse_instruction(&mut self, mnemonic: Mnemonic, span: Span, head: Option<Name>) -> Parsed<()> {
        self.reads.begin(head.is_some());
        self.pending.operands.clear();
        // What a plan inserts is in the LLVM dialect.
        let is_clrx = self.is_clrx() && self.cursor.statement == self.program.steps[span.step].statement;
        let encoded =
            if is_clrx { self.encode_clrx(mnemonic, span) } else { self.encode_instruction(mnemonic, span) };
        let (encoded, deferred) = encoded.map_err(|_| self.hold_place())?;
        if let Some(head) = head {
            let memos = self.cache.memos.get_or_insert_default();
            memos.remember(self.program.target, self.cursor.statement, head, &mut self.reads, &encoded);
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
        for (bank, counter) in [(Bank::Sgpr, self.counts.sgprs), (Bank::Vgpr, self.counts.vgprs)] {
            let Range { start, end } = bank.indexes();
            let ends = accesses.iter().map(|access| access.registers().indexes().end);
            let used =
                ends.map(|past| if past <= end { past.saturating_sub(start) } else { 0 }).max().unwrap_or(0);
            if let Some(count) = &mut self.program.symbols.bindings.entry(counter).constant
                && !self.program.variables.is_provisional
            {
                *count = (used as i64).max(*count);
            }
        }
        Ok(())
    }
}
