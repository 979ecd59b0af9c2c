//! Runs the statements that most sources consist of, instructions and rows of integers, from a memo where there is one.

use gcnls_isa::{Form, Mnemonic, PendingKind, Target};
use gcnls_source::Severity;

use super::{Assembler, Head, StatementCache};
use crate::emit::{Encoding, Encodings, Fixup, FixupKind};
use crate::eval::Memos;
use crate::operand::{Operands, adjust_operand, apply_spare_bits, read_operands, refuse_operands};
use crate::parts::*;
use crate::program::clrx::Modes;
use crate::program::{Origin, Plan, StepId};
use crate::syntax::StatementId;

/// What statements have come to, for one target.
#[derive(Default)]
pub(super) struct Results {
    target: Option<Target>,
    /// Each comes with its statement's first word as a macro's key, since a later macro of that name overrides the memo.
    memos: Memos<(Name, Memo)>,
    encodings: Encodings,
    data: Vec<u8>,
}

#[derive(Clone, Copy)]
enum Memo {
    Instruction(Encoding),
    /// Where its bytes start and end in `data`.
    Data(u32, u32),
}

impl Results {
    /// Drops every memo if the target has changed.
    #[inline(always)]
    fn aim_at(&mut self, target: &Target) {
        if self.target.as_ref() != Some(target) {
            self.restart(*target);
        }
    }

    #[cold]
    fn restart(&mut self, target: Target) {
        *self = Self { target: Some(target), ..Self::default() };
    }

    /// Roughly the memory in use.
    pub fn size(&self) -> usize {
        self.memos.size() + self.encodings.size() + self.data.len()
    }
}

impl Assembler<'_> {
    /// Memos are off for a listing, which must see each expression, and for a plan that changes the value of an operand.
    #[inline]
    fn uses_memos(&self) -> bool {
        let options = self.parser.options;
        let is_adjusted = options.plan.as_ref().is_some_and(|plan| !plan.adjusted_operands.is_empty());
        let is_wanted = !options.listing && !options.without_caches && !is_adjusted;
        is_wanted
            && self.eval.names_are_plain()
            && self.parser.modes == Modes::default()
            && self.parser.has_target
    }

    /// A statement that starts with a label is not recorded, as a memo would not define the label again.
    #[inline]
    fn start_recording(&mut self) {
        self.eval.start_recording(&self.parser, self.parser.head().start == 0 && self.uses_memos());
    }

    /// Runs a statement from its memo, without a look at its tokens. Says whether there was one.
    #[inline(always)]
    pub(super) fn recall(&mut self, step: StepId, statement: StatementId) -> bool {
        if !self.uses_memos() {
            return false;
        }
        self.cache.results.aim_at(&self.parser.target);
        let memo = self.cache.results.memos.recall(statement, &self.eval);
        let Some((_, memo)) = memo.filter(|&(key, _)| self.expander.macros.find(key).is_none()) else {
            return false;
        };
        self.parser.pass_statement(step);
        match memo {
            Memo::Instruction(encoding) => _ = self.with_surroundings(|this| this.place(encoding)),
            // If the section refuses the row, it is read again to show which value is at fault.
            Memo::Data(start, end) => {
                let data = &self.cache.results.data[start as usize..];
                return self.out.try_emit_words(&mut self.parser, data, (end - start) as usize);
            }
        }
        true
    }

    /// `.long` and its kin. `key` is the name under which a macro would take the directive's place.
    pub(super) fn integers(&mut self, size: u8, key: Name) -> Parsed<()> {
        self.start_recording();
        let Self { parser, eval, out, cache: StatementCache { results, .. }, .. } = self;
        let start = parser.location;
        parser.list(|parser| {
            let (value, span) = eval.spanned_expression(parser)?;
            out.emit_value(parser, value, size, span)
        })?;
        out.note_words(parser, start);
        let bytes = &out.sections[start.section].bytes[start.offset as usize..];
        results.aim_at(&parser.target);
        let memo = Memo::Data(results.data.len() as u32, (results.data.len() + bytes.len()) as u32);
        if results.memos.remember(parser, eval, (key, memo)) {
            results.data.extend_from_slice(bytes);
        }
        Ok(())
    }

    /// `key` is the name under which a macro would take the mnemonic's place.
    pub(super) fn instruction(&mut self, mnemonic: Mnemonic, key: Name) -> Parsed<()> {
        let head = self.parser.head();
        if !self.parser.require_target(head) {
            return Err(self.out.hold_place(&mut self.parser));
        }
        self.with_surroundings(|this| {
            this.start_recording();
            let mut operands = Operands::new(mnemonic);
            this.read_operands(&mut operands).map_err(|_| this.out.hold_place(&mut this.parser))?;
            if let Some(plan) = &this.parser.options.plan {
                adjust_operand(&mut this.parser, plan, &mut operands);
            }
            this.encode(&mut operands, key)
        })
    }

    /// Adds what the plan puts around an instruction, and what `.usereg` has said of it.
    #[inline(always)]
    fn with_surroundings(&mut self, place: impl FnOnce(&mut Self) -> Parsed<()>) -> Parsed<()> {
        if let Some(plan) = &self.parser.options.plan {
            self.insert_planned(plan);
        }
        place(self)?;
        if self.encoder.has_unseen_uses() {
            self.encoder.add_unseen_uses(&mut self.parser, &mut self.out);
        }
        if let Some(plan) = self.parser.options.plan.as_ref().filter(|plan| !plan.appended.is_empty()) {
            self.append_planned(plan);
        }
        Ok(())
    }

    fn insert_planned(&mut self, plan: &Plan) {
        let head = self.parser.head();
        let start = self.parser.location;
        let own = self.run_planned(&plan.insertions);
        self.encoder.move_marks(start, self.parser.location);
        if !own.is_empty() {
            let listed = |_: &_| own.iter().flat_map(|(_, text)| [text, "\n  "]).collect();
            self.parser.list_as(Span { end: head.start, ..head }, listed);
        }
    }

    fn append_planned(&mut self, plan: &Plan) {
        for (step, text) in self.run_planned(&plan.appended) {
            self.parser.listing.iter_mut().for_each(|listing| listing.add_line(*step, text));
        }
    }

    /// Runs those of a plan's statements that belong to the current step, and gives them. They are in the LLVM dialect.
    fn run_planned<'p>(&mut self, all: &'p [(StepId, String)]) -> &'p [(StepId, String)] {
        let cursor = self.parser.cursor();
        let head = self.parser.head();
        let first = self.out.instructions.len();
        let listing = self.parser.listing.take();
        let later = &all[all.partition_point(|(step, _)| *step < head.step)..];
        let own = &later[..later.iter().take_while(|(step, _)| *step == head.step).count()];
        for (_, text) in own {
            let statement = self.parser.trace.intern(text, 0..text.len());
            self.parser.move_into(head.step, statement);
            let _ = self.inserted_instruction(head);
        }
        self.out.instructions[first..].iter_mut().for_each(|inserted| inserted.origin = Origin::Inserted);
        self.parser.seek(cursor);
        self.parser.listing = listing;
        own
    }

    /// Assembles one inserted statement. Its text is nowhere in the source, so its diagnostics point at `head`.
    fn inserted_instruction(&mut self, head: Span) -> Parsed<()> {
        let name = self.parser.next().name().ok_or(Failed)?;
        let Head::Instruction(mnemonic) = self.head(name) else { return Err(Failed) };
        self.parser.set_head(head);
        self.eval.start_recording(&self.parser, false);
        let mut operands = Operands::new(mnemonic);
        let read = read_operands(&mut self.parser, &mut self.eval, &mut operands);
        read.map_err(|_| self.out.hold_place(&mut self.parser))?;
        self.encode(&mut operands, name)
    }

    /// Encodes and places an instruction, and remembers it if the evaluator's recording allows.
    fn encode(&mut self, operands: &mut Operands, key: Name) -> Parsed<()> {
        let Self { parser, eval, out, encoder, .. } = self;
        let mut encoded = match encoder.encode(parser, eval, out, operands) {
            Ok(encoded) => encoded,
            Err(error) => {
                refuse_operands(parser, eval, operands, error);
                return Err(out.hold_place(parser));
            }
        };
        if let Some(spare) = operands.spare {
            apply_spare_bits(parser, spare, &mut encoded).map_err(|_| out.hold_place(parser))?;
        }
        if let Some(index) = encoded.rounded {
            let message = "a literal holds only the high 32 bits of a double, so this value is cut short; \
                           put it in a register pair to keep it exact";
            parser.report(Diagnostic::new(Code::InexactLiteral, operands.spans[usize::from(index)], message));
        }
        if encoded.form.is_retired() {
            warn_of_retired(parser, encoded.form);
        }
        self.cache.results.aim_at(&parser.target);
        let start = parser.location;
        let encoding = self.cache.results.encodings.add(&encoded, eval.naming);
        let placed = self.place(encoding);
        let Results { memos, encodings, .. } = &mut self.cache.results;
        // A memo holds no fixup.
        if encoded.pending.is_some()
            || !memos.remember(&self.parser, &mut self.eval, (key, Memo::Instruction(encoding)))
        {
            encodings.remove(encoding);
        }
        placed?;
        let (Some(pending), Some((value, span))) = (encoded.pending, operands.deferred) else {
            return Ok(());
        };
        let place = Place { offset: start.offset + u32::from(pending.offset), ..start };
        let kind = match pending.kind {
            PendingKind::Literal => FixupKind::Literal(4),
            PendingKind::WideLiteral => FixupKind::Literal(8),
            PendingKind::Branch => FixupKind::Branch,
        };
        self.out.defer_operand(&mut self.parser, Fixup { place, kind, value, span })
    }

    #[inline(always)]
    fn place(&mut self, encoding: Encoding) -> Parsed<()> {
        self.out.emit_instruction(&mut self.parser, &self.cache.results.encodings, encoding)?;
        if !self.encoder.variables.is_provisional {
            self.eval.count_registers(encoding.extents);
        }
        Ok(())
    }
}

fn warn_of_retired(parser: &mut Parser, form: Form) {
    let message = format!(
        "the manual of {} has no `{}`, although LLVM 22 assembles it; use a shape with a larger K, such as \
         `v_wmma_f32_16x16x32_f16`",
        parser.target.processor,
        form.name()
    );
    let span = parser.statement_span();
    parser.report(Diagnostic {
        severity: Severity::Warning,
        ..Diagnostic::new(Code::Unsupported, span, message)
    });
}
