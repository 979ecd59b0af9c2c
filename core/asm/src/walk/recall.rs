//! Runs a statement from its memo, without a look at its tokens.

use super::memo::Memo;
use super::{Parsed, Walk};
use crate::diagnostic::Span;
use crate::program::StepId;
use crate::statements::StatementId;

impl Walk<'_> {
    /// A listing needs each expression read, a scope or a variable can give a name another meaning, and a
    /// plan can give an operand another value.
    #[inline]
    fn uses_memos(&self) -> bool {
        let names_are_plain = !self.scopes.in_use() && self.program.variables.declared.is_empty();
        let is_adjusted = self.options.plan.as_ref().is_some_and(|plan| !plan.adjusted_operands.is_empty());
        let is_wanted = !self.options.listing && !self.options.without_caches && !is_adjusted;
        names_are_plain && is_wanted && !self.clrx.modes.changes_operands() && self.has_target()
    }

    /// A statement with a label does more than a memo holds.
    #[inline]
    pub(super) fn may_remember(&self) -> bool {
        self.cursor.head.start == 0 && self.uses_memos()
    }

    /// Says whether there was a memo.
    #[inline(always)]
    pub(super) fn recall(&mut self, step: StepId, statement: StatementId) -> bool {
        if !self.uses_memos() {
            return false;
        }
        self.cache.memos.aim_at(&self.program.target);
        let memo = self.cache.memos.recall(statement, &self.program.symbols);
        let Some((_, memo)) = memo.filter(|&(head, _)| self.macros.named(head).is_none()) else {
            return false;
        };
        (self.cursor.step, self.cursor.head) = (step, Span { step, start: 0, end: 0 });
        match memo {
            Memo::Instruction(encoding) => {
                _ = self.with_surroundings(|walk| walk.place_instruction(encoding))
            }
            // Reading it again shows which of its values is refused.
            Memo::Data(start, end) if !self.takes((end - start).into(), |_| false) => return false,
            Memo::Data(start, end) => self.emit_remembered(start as usize..end as usize),
        }
        true
    }

    /// Runs a directive that only emits words which follow from its operands.
    pub(crate) fn words(&mut self, emit: impl FnOnce(&mut Self) -> Parsed<()>) -> Parsed<()> {
        let (start, statement) = (self.place(), self.cursor.statement);
        let head = self.program.statements.tokens(statement)[0].name().filter(|_| self.may_remember());
        self.reads.begin(head.is_some());
        emit(self)?;
        self.note_words(start);
        if let Some(head) = head.map(|name| self.macro_key(name)) {
            let (memos, bytes) =
                (&mut self.cache.memos, &self.program.sections[start.section].bytes[start.offset as usize..]);
            memos.aim_at(&self.program.target);
            let memo = Memo::Data(memos.data.len() as u32, (memos.data.len() + bytes.len()) as u32);
            if memos.remember(statement, head, &mut self.reads, memo) {
                memos.data.extend_from_slice(bytes);
            }
        }
        Ok(())
    }
}
