//! Fills in the values that had to wait for the end of the walk, or leaves them to the linker.

use object::elf::SHF_ALLOC;

use super::{Parsed, Walk};
use crate::code::Code;
use crate::diagnostic::{Span, excerpt};
use crate::expression::{Anchor, Node, Resolved, Value};
use crate::interner::Name;
use crate::section::{Place, Relocation, RelocationKind, RelocationTarget};
use crate::symbols::Meaning;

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
    Literal,
    /// The low half of a one-word instruction.
    Branch,
}

impl FixupKind {
    pub fn size(self) -> u8 {
        match self {
            FixupKind::Data(size) => size,
            FixupKind::Literal => 4,
            FixupKind::Branch => 2,
        }
    }
}

impl Walk<'_> {
    pub(super) fn apply_fixups(&mut self) {
        for fixup in std::mem::take(&mut self.output.fixups) {
            let (start, size) = (fixup.place.offset as usize, fixup.kind.size().into());
            let number =
                self.settle(fixup).inspect_err(|_| self.found.broken.push(fixup.span.step)).unwrap_or(0);
            let bytes = &mut self.program.sections[fixup.place.section].bytes;
            bytes[start..start + size].copy_from_slice(&number.to_le_bytes()[..size]);
        }
        // A branch with no target must not pass for one that falls through.
        let broken = &self.found.broken;
        if !broken.is_empty() {
            self.program.instructions.retain(|instruction| broken.binary_search(&instruction.step).is_err());
        }
    }

    /// The number to store, which is zero where a relocation takes over.
    fn settle(&mut self, fixup: Fixup) -> Parsed<i64> {
        let Fixup { place, kind, value, span } = fixup;
        if self.is_clrx() && kind != FixupKind::Branch {
            return self.settle_clrx_value(fixup);
        }
        let resolved = self.resolve(value).map_err(|why| self.explain(why, span))?;
        let is_near = matches!(resolved.plus, Some(Anchor::Section(section, _)) if section == place.section);
        if self.is_clrx() && (!is_near || resolved.minus.is_some()) {
            return Err(self.refuse_clrx_branch(resolved, span));
        }
        if let Some(number) = resolved.absolute() {
            let number = match resolved.specifier {
                Some(RelocationKind::Abs32Lo) => number & 0xFFFF_FFFF,
                Some(RelocationKind::Abs32Hi) => number >> 32,
                _ => number,
            };
            if let Some(listing) = self.program.listing.as_mut().filter(|_| resolved.plain().is_some()) {
                // The value came too late to be an inline constant.
                listing.replace(
                    span,
                    if kind == FixupKind::Literal { format!("lit({number})") } else { number.to_string() },
                );
            }
            return self.fitted(number, kind.size(), span);
        }
        let nearby = match (resolved.plus, resolved.minus, resolved.specifier) {
            (Some(Anchor::Section(section, label)), None, None) if section == place.section => Some(label),
            _ => None,
        };
        let distance = resolved.offset.wrapping_sub(place.offset.into());
        let is_relative = kind == FixupKind::Literal && self.expressions.is_pc_relative(value);
        match nearby {
            Some(_) if kind == FixupKind::Branch => {
                self.branch_offset(distance, span).inspect(|&words| self.list_branch(value, span, words))
            }
            Some(label) if is_relative && !label.is_some_and(|name| self.is_global(name)) => {
                self.fitted(distance, 4, span)
            }
            _ => self.relocate(fixup, resolved, is_relative).map(|()| 0),
        }
    }

    /// A section's name is a symbol for its start, which is how compilers point into debug sections.
    fn section_called(&self, name: Name) -> Option<crate::SectionId> {
        self.output.known.get(&(self.program.names.text(name).to_owned(), None, None)).copied()
    }

    fn is_global(&self, name: Name) -> bool {
        self.program.symbols.attributes.get(name).is_global()
    }

    /// LLVM takes only a symbol or a number as a branch's target, and pads only a branch to a symbol.
    fn list_branch(&mut self, target: Value, span: Span, words: i64) {
        let is_symbol = || {
            matches!(
                self.expressions.node(target),
                Some(Node::Address(_, Some(_)) | Node::Forward(..) | Node::Defined(_))
            )
        };
        if self.program.listing.is_some() && !is_symbol() {
            let padding = if self.is_padded(span.step) { "\n  s_nop 0" } else { "" };
            self.program
                .listing
                .iter_mut()
                .for_each(|listing| listing.overwrite(span, format!("{words}{padding}")));
        }
    }

    /// A branch counts words from its own end.
    fn branch_offset(&mut self, distance: i64, span: Span) -> Parsed<i64> {
        let words = distance.wrapping_sub(4) / 4;
        let problem = if distance % 4 != 0 {
            format!(
                "is {distance} bytes away, which is not a whole number of words; align it with `.p2align 2`"
            )
        } else if i16::try_from(words).is_err() {
            format!(
                "is {words} words away, and a branch reaches from -32768 to 32767; jump with `s_setpc_b64`"
            )
        } else {
            self.note_branch(span.step, words);
            return Ok(words);
        };
        Err(self.fail(
            Code::OutOfRange,
            span,
            format!("`{}` {problem}", excerpt(self.program.span_text(span))),
        ))
    }

    fn relocate(&mut self, fixup: Fixup, resolved: Resolved, is_relative: bool) -> Parsed<()> {
        let Fixup { place, span, .. } = fixup;
        let (mut addend, is_relative) = match resolved.minus {
            None => (resolved.offset, is_relative),
            Some(Anchor::Section(section, _)) if section == place.section => {
                (resolved.offset.wrapping_add(place.offset.into()), true)
            }
            Some(_) => return Err(self.explain(resolved.obstacle(), span)),
        };
        let target = match resolved.plus {
            Some(Anchor::Section(_, Some(name))) if self.is_global(name) || uses_got(resolved.specifier) => {
                if let Meaning::Address(label) = self.program.symbols.get(name).meaning {
                    addend = addend.wrapping_sub(label.offset.into());
                }
                RelocationTarget::Symbol(name)
            }
            Some(Anchor::Section(section, _)) => RelocationTarget::Section(section),
            Some(Anchor::Undefined(name, _)) if self.section_called(name).is_some() => {
                RelocationTarget::Section(self.section_called(name).unwrap_or_default())
            }
            Some(Anchor::Undefined(name, _))
                if uses_got(resolved.specifier) || self.may_stay_undefined(name, fixup) =>
            {
                self.program.symbols.list(name);
                RelocationTarget::Symbol(name)
            }
            _ => return Err(self.explain(resolved.obstacle(), span)),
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
                return Err(self.fail(Code::Relocation, span, message));
            }
        };
        let relocation = Relocation { offset: place.offset, kind, target, addend, span };
        self.program.sections[place.section].relocations.push(relocation);
        Ok(())
    }

    /// The loader may supply a symbol that is declared, and debug sections name some that nobody reads.
    fn may_stay_undefined(&self, name: Name, fixup: Fixup) -> bool {
        let is_loaded = self.program.sections[fixup.place.section].flags & SHF_ALLOC != 0;
        let attributes = self.program.symbols.attributes.get(name);
        let is_declared =
            attributes.is_global() || attributes.visibility != 0 || self.program.symbols.external.get(name);
        fixup.kind != FixupKind::Branch && (is_declared || !is_loaded)
    }
}

/// Asking for a GOT entry asks the loader for the symbol, so compilers do not declare it.
fn uses_got(specifier: Option<RelocationKind>) -> bool {
    use RelocationKind::{GotPcRel, GotPcRel32Hi, GotPcRel32Lo};
    matches!(specifier, Some(GotPcRel | GotPcRel32Lo | GotPcRel32Hi))
}
