//! Fills in the values that had to wait for the end of the pass, or leaves them to the linker.

use object::elf::SHF_ALLOC;

use super::{Emitter, fitted};
use crate::eval::{Anchor, BinaryOp, Evaluator, Expr, Resolved};
use crate::prelude::*;
use crate::program::{Meaning, Relocation, RelocationKind, RelocationTarget, StepId, Value};

#[derive(Clone, Copy)]
pub(crate) struct Fixup {
    pub place: Place,
    pub kind: FixupKind,
    pub value: Value,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FixupKind {
    /// This many bytes.
    Data(u8),
    /// A literal of this many bytes.
    Literal(u8),
    /// The low half of a one-word instruction.
    Branch,
}

impl FixupKind {
    pub fn size(self) -> u8 {
        match self {
            FixupKind::Data(size) | FixupKind::Literal(size) => size,
            FixupKind::Branch => 2,
        }
    }
}

impl Emitter {
    /// Adds a plan's adjustments to the numbers that count bytes across inserted code.
    pub fn adjust_fixups(&mut self, session: &mut Session, eval: &mut Evaluator) {
        let Some(plan) = session.options.plan.as_ref().filter(|plan| !plan.addends.is_empty()) else {
            return;
        };
        for Fixup { value, span, .. } in &mut self.fixups {
            if let Some(&change) = plan.addends.get(span).filter(|&&change| change != 0) {
                list_adjustment(session, eval, *value, *span, change);
                *value = eval.defer(Expr::Binary(BinaryOp::Add, *value, Value::Constant(change)));
            }
        }
    }

    /// Stores the number that `settle` gives for each fixup.
    pub fn apply_fixups(&mut self, mut settle: impl FnMut(&mut Self, Fixup) -> Parsed<i64>) {
        let mut broken = Vec::new();
        for fixup in std::mem::take(&mut self.fixups) {
            let number = settle(self, fixup).inspect_err(|_| broken.push(fixup.span.step)).unwrap_or(0);
            let size = fixup.kind.size().into();
            let bytes = &mut self.sections[fixup.place.section].bytes[fixup.place.offset as usize..];
            bytes[..size].copy_from_slice(&number.to_le_bytes()[..size]);
        }
        // A branch with no target must not pass for one that falls through.
        if !broken.is_empty() {
            self.instructions.retain(|instruction| broken.binary_search(&instruction.step).is_err());
        }
    }

    /// Whether a step has just given a branch whose offset is not known yet.
    pub fn waits_for_label(&self, step: StepId) -> bool {
        self.fixups.last().is_some_and(|fixup| fixup.kind == FixupKind::Branch && fixup.span.step == step)
    }

    /// Gives that branch an offset, in place of its label's.
    pub fn fill_in_branch(&mut self, words: u16) {
        if let Some(Fixup { place, .. }) = self.fixups.pop() {
            self.sections[place.section].bytes[place.offset as usize..][..2]
                .copy_from_slice(&words.to_le_bytes());
        }
    }

    pub(super) fn is_padded(&self, branch: StepId) -> bool {
        self.padded_branches.binary_search(&branch).is_ok()
    }

    /// The number to store, which is zero where a relocation takes over.
    pub fn settle(&mut self, session: &mut Session, eval: &mut Evaluator, fixup: Fixup) -> Parsed<i64> {
        let Fixup { place, kind, value, span } = fixup;
        let resolved = eval.require(session, value, span)?;
        if let Some(number) = resolved.absolute() {
            let number = match resolved.specifier {
                Some(RelocationKind::Abs32Lo) => number & 0xFFFF_FFFF,
                Some(RelocationKind::Abs32Hi) => number >> 32,
                _ => number,
            };
            if let Some(listing) = session.listing.as_mut().filter(|_| resolved.plain().is_some()) {
                // The value came too late to be an inline constant.
                let text = match kind {
                    FixupKind::Literal(8) => format!("lit64({number})"),
                    FixupKind::Literal(_) => format!("lit({number})"),
                    _ => number.to_string(),
                };
                listing.replace(span, text);
            }
            return fitted(session, number, kind.size(), span);
        }
        let nearby = match (resolved.plus, resolved.minus, resolved.specifier) {
            (Some(Anchor::Section(section, label)), None, None) if section == place.section => Some(label),
            _ => None,
        };
        let distance = resolved.offset.wrapping_sub(place.offset.into());
        let is_relative = matches!(kind, FixupKind::Literal(_)) && eval.trees().is_pc_relative(value);
        match nearby {
            Some(_) if kind == FixupKind::Branch => self
                .branch_offset(session, distance, span)
                .inspect(|&words| self.list_branch(session, eval, value, span, words)),
            Some(label) if is_relative && !label.is_some_and(|name| is_global(eval, name)) => {
                fitted(session, distance, kind.size(), span)
            }
            _ => self.relocate(session, eval, fixup, resolved, is_relative).map(|()| 0),
        }
    }

    /// LLVM takes only a symbol or a number as a branch's target, and pads only a branch to a symbol.
    fn list_branch(&self, session: &mut Session, eval: &Evaluator, target: Value, span: Span, words: i64) {
        let is_symbol = matches!(
            eval.trees().get(target),
            Some(Expr::Address(_, Some(_)) | Expr::Forward(..) | Expr::Defined(_))
        );
        if let Some(listing) = session.listing.as_mut().filter(|_| !is_symbol) {
            let padding = if self.is_padded(span.step) { "\n  s_nop 0" } else { "" };
            listing.overwrite(span, format!("{words}{padding}"));
        }
    }

    /// A branch counts words from its own end.
    fn branch_offset(&mut self, session: &mut Session, distance: i64, span: Span) -> Parsed<i64> {
        let words = distance.wrapping_sub(4) / 4;
        let problem = if distance % 4 != 0 {
            format!("{distance} bytes away, which is not a whole number of words; align it with `.p2align 2`")
        } else if i16::try_from(words).is_err() {
            format!("{words} words away, and a branch reaches from -32768 to 32767; jump with `s_setpc_b64`")
        } else {
            let needs_padding =
                session.quirks.pads_branches && session.target.processor.mistakes_branch(words);
            if needs_padding && let Err(index) = self.next_padded_branches.binary_search(&span.step) {
                self.next_padded_branches.insert(index, span.step);
            }
            return Ok(words);
        };
        let message = format!("`{}` is {problem}", excerpt(session.trace.span_text(span)));
        Err(session.fail(Code::OutOfRange, span, message))
    }

    fn relocate(
        &mut self,
        session: &mut Session,
        eval: &mut Evaluator,
        fixup: Fixup,
        resolved: Resolved,
        is_relative: bool,
    ) -> Parsed<()> {
        let Fixup { place, span, .. } = fixup;
        let (mut addend, is_relative) = match resolved.minus {
            None => (resolved.offset, is_relative),
            Some(Anchor::Section(section, _)) if section == place.section => {
                (resolved.offset.wrapping_add(place.offset.into()), true)
            }
            Some(_) => return Err(eval.explain(session, resolved.obstacle(), span)),
        };
        let target = match resolved.plus {
            Some(Anchor::Section(_, Some(name))) if is_global(eval, name) || uses_got(resolved.specifier) => {
                if let Meaning::Address(label) = eval.symbols().get(name).meaning {
                    addend = addend.wrapping_sub(label.offset.into());
                }
                RelocationTarget::Symbol(name)
            }
            Some(Anchor::Section(section, _)) => RelocationTarget::Section(section),
            // A section's name is a symbol for its start, which is how compilers point into debug sections.
            Some(Anchor::Undefined(name, _))
                if let Some(section) = self.section_called(session.trace.names.text(name)) =>
            {
                RelocationTarget::Section(section)
            }
            Some(Anchor::Undefined(name, _))
                if uses_got(resolved.specifier) || self.may_stay_undefined(eval, name, fixup) =>
            {
                eval.leave_undefined(name, false);
                RelocationTarget::Symbol(name)
            }
            _ => return Err(eval.explain(session, resolved.obstacle(), span)),
        };
        let kind = match (resolved.specifier, fixup.kind, fixup.kind.size(), is_relative) {
            (None, FixupKind::Branch, ..) => RelocationKind::Rel16,
            (None, _, 4, true) => RelocationKind::Rel32,
            (None, _, 4, false) => RelocationKind::Abs32,
            (None, _, 8, true) => RelocationKind::Rel64,
            (None, _, 8, false) => RelocationKind::Abs64,
            (Some(kind), _, size, _) if size >= kind.size() => kind,
            (_, _, size, _) => {
                let message = format!("this address does not fit in {} bits", size * 8);
                return Err(session.fail(Code::Relocation, span, message));
            }
        };
        let relocation = Relocation { offset: place.offset, kind, target, addend, span };
        self.sections[place.section].relocations.push(relocation);
        Ok(())
    }

    /// The loader may supply a symbol that is declared, and debug sections name some that nobody reads.
    fn may_stay_undefined(&self, eval: &Evaluator, name: Name, fixup: Fixup) -> bool {
        let is_loaded = self.sections[fixup.place.section].flags & SHF_ALLOC != 0;
        let attributes = eval.symbols().attributes.get(name);
        let is_declared =
            attributes.is_global() || attributes.visibility != 0 || eval.symbols().external.get(name);
        fixup.kind != FixupKind::Branch && (is_declared || !is_loaded)
    }
}

/// Writes `+-4` for less, since a subtraction would keep LLVM from taking the value as PC-relative.
fn list_adjustment(session: &mut Session, eval: &Evaluator, value: Value, span: Span, change: i64) {
    let tokens = session.trace.tokens(span.step);
    let inside = &tokens[..tokens.partition_point(|token| token.start < span.end)];
    let addend = match (eval.trees().get(value), inside) {
        (Some(&Expr::Binary(BinaryOp::Add, _, Value::Constant(addend))), [.., plus, last])
            if plus.kind == Kind::Plus && last.kind == Kind::Integer =>
        {
            Some((Span { start: last.start, ..span }, addend))
        }
        _ => None,
    };
    let Some(listing) = &mut session.listing else { return };
    match addend {
        Some((written, addend)) => listing.overwrite(written, addend.wrapping_add(change).to_string()),
        None => listing.overwrite(Span { start: span.end, ..span }, format!("+{change}")),
    }
}

fn is_global(eval: &Evaluator, name: Name) -> bool {
    eval.symbols().attributes.get(name).is_global()
}

/// Asking for a GOT entry asks the loader for the symbol, so compilers do not declare it.
fn uses_got(specifier: Option<RelocationKind>) -> bool {
    use RelocationKind::{GotPcRel, GotPcRel32Hi, GotPcRel32Lo};
    matches!(specifier, Some(GotPcRel | GotPcRel32Lo | GotPcRel32Hi))
}
