//! Places an instruction in the program.

use gcnls_isa::{Encoded, Mnemonic, PendingKind};

use super::encodings::Encoding;
use super::fixups::Fixup;
use super::memo::Memo;
use super::output::is_zero;
use super::{FixupKind, Head, Parsed, Walk};
use crate::code::Code;
use crate::diagnostic::{Diagnostic, Span};
use crate::interner::Name;
use crate::operand::Operands;
use crate::program::Origin;
use crate::section::Place;
use crate::variables::Plan;

/// The predefined symbols that follow the highest register used so far.
#[derive(Default)]
pub(crate) struct CountSymbols {
    pub sgprs: Name,
    pub vgprs: Name,
}

impl Walk<'_> {
    /// `head` is the name under which a macro would take the mnemonic's place.
    pub(super) fn instruction(&mut self, mnemonic: Mnemonic, head: Name, span: Span) -> Parsed<()> {
        if !self.require_target(span) {
            return Err(self.hold_place());
        }
        let head = self.may_remember().then_some(head);
        self.with_surroundings(|walk| walk.parse_instruction(mnemonic, span, head))
    }

    /// Adds what the plan puts before an instruction, and what `.usereg` has said of it.
    #[inline(always)]
    pub(super) fn with_surroundings(&mut self, place: impl FnOnce(&mut Self) -> Parsed<()>) -> Parsed<()> {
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
            let statement = self.program.statements.intern(text, 0..text.len(), &mut self.program.names);
            self.move_into(cursor.step, statement);
            if let Some(Head::Instruction(mnemonic)) = self.next().name().map(|name| self.head(name)) {
                let _ = self.parse_instruction(mnemonic, cursor.head, None);
            }
            listed.extend([text, "\n  "]);
        }
        self.program.instructions[first..]
            .iter_mut()
            .for_each(|instruction| instruction.origin = Origin::Inserted);
        self.move_marks(start);
        (self.cursor, self.program.listing) = (cursor, listing);
        if let Some(listing) = self.program.listing.as_mut().filter(|_| !listed.is_empty()) {
            listing.replace(Span { end: cursor.head.start, ..cursor.head }, listed);
        }
    }

    /// Whether the current statement is its step's own, and not one that a plan puts before it.
    fn is_written_statement(&self) -> bool {
        self.cursor.statement == self.program.steps[self.cursor.step].statement
    }

    /// Remembers the result if the statement's `head` is given.
    fn parse_instruction(&mut self, mnemonic: Mnemonic, span: Span, head: Option<Name>) -> Parsed<()> {
        self.reads.begin(head.is_some());
        let mut operands = Operands::default();
        // What a plan inserts is in the LLVM dialect.
        let is_clrx = self.is_clrx() && self.is_written_statement();
        let parsed = match is_clrx {
            true => self.clrx_operands(mnemonic, span, &mut operands),
            false => self.operands(mnemonic, span, &mut operands).map(|()| mnemonic),
        };
        let mnemonic = parsed.map_err(|_| self.hold_place())?;
        if let Some(plan) = self.options.plan.as_ref().filter(|_| self.is_written_statement()) {
            self.adjust_operand(plan, &mut operands);
        }
        match self.encode_operands(mnemonic, &mut operands.values, &operands.spans) {
            Ok(ref encoded) => self.place_encoded(encoded, &operands, head),
            Err(error) => {
                self.refuse_operands(&operands, span, error);
                Err(self.hold_place())
            }
        }
    }

    #[inline]
    fn place_encoded(&mut self, encoded: &Encoded, operands: &Operands, head: Option<Name>) -> Parsed<()> {
        if let Some(index) = encoded.rounded {
            let message = "a literal holds only the high 32 bits of a double, so this value is cut short; \
                           put it in a register pair to keep it exact";
            self.report(Diagnostic::new(Code::InexactLiteral, operands.spans[usize::from(index)], message));
        }
        self.cache.memos.aim_at(&self.program.target);
        let (start, encoding) = (self.place(), self.cache.memos.encodings.add(encoded, self.reads.naming));
        let placed = self.place_instruction(encoding);
        let (memos, statement) = (&mut self.cache.memos, self.cursor.statement);
        // A memo holds no fixup.
        let head = head.filter(|_| encoded.pending.is_none());
        if !head
            .is_some_and(|head| memos.remember(statement, head, &mut self.reads, Memo::Instruction(encoding)))
        {
            memos.encodings.remove(encoding);
        }
        let (Ok(()), Some(pending), Some((value, span))) = (placed, encoded.pending, operands.deferred)
        else {
            return placed;
        };
        let place = Place { offset: start.offset + u32::from(pending.offset), ..start };
        let kind = match pending.kind {
            PendingKind::Literal => FixupKind::Literal,
            PendingKind::Branch => FixupKind::Branch,
        };
        self.output.fixups.push(Fixup { place, kind, value, span });
        self.pad_branch()
    }

    #[inline(always)]
    pub(super) fn place_instruction(&mut self, encoding: Encoding) -> Parsed<()> {
        self.claim(encoding.size.into(), |walk| is_zero(walk.cache.memos.encodings.bytes(encoding)))?;
        let (place, encodings) = (self.place(), &self.cache.memos.encodings);
        encodings.write_bytes(encoding, &mut self.program.sections[place.section].bytes);
        encodings.list(encoding, place, self.cursor.step, Origin::Mnemonic, &mut self.program);
        for (counter, extent) in [self.counts.sgprs, self.counts.vgprs].into_iter().zip(encoding.extents) {
            let is_short = self.program.symbols.constant(counter).is_some_and(|count| count < extent.into());
            if is_short && !self.program.variables.is_provisional {
                self.program.symbols.bindings.entry(counter).constant = Some(extent.into());
            }
        }
        Ok(())
    }
}
