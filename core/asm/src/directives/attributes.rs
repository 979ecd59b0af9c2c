//! The directives that describe symbols, and what the symbol table makes of them at the end.

use foldhash::HashSet;
use object::elf::*;

use crate::diagnostic::Span;
use crate::expression::{Anchor, Resolved};
use crate::interner::Name;
use crate::lexer::Kind;
use crate::symbols::{Attributes, DefinitionId, Meaning, SHN_AMDGPU_LDS};
use crate::walk::{Parsed, Walk};

const TYPES: [(&str, &str, u8); 5] = [
    ("function", "STT_FUNC", STT_FUNC),
    ("object", "STT_OBJECT", STT_OBJECT),
    ("common", "STT_COMMON", STT_OBJECT),
    ("tls_object", "STT_TLS", STT_TLS),
    ("notype", "STT_NOTYPE", STT_NOTYPE),
];

impl Walk<'_> {
    pub(super) fn declare(&mut self, change: fn(&mut Attributes)) -> Parsed<()> {
        self.list(|walk| walk.name().map(|(name, _)| change(walk.program.symbols.attributes_mut(name))))
    }

    /// LLVM takes any undefined symbol as external. Here `.extern` is one of the ways to say so.
    pub(super) fn declare_external(&mut self) -> Parsed<()> {
        self.list(|walk| walk.name().map(|(name, _)| *walk.program.symbols.external.entry(name) = true))
    }

    pub(super) fn symbol_type(&mut self) -> Parsed<()> {
        let (name, _) = self.name()?;
        self.eat(Kind::Comma);
        self.eat_type_mark();
        let written = self.text(self.peek()).trim_matches('"');
        let Some(&(.., kind)) =
            TYPES.iter().find(|(word, constant, _)| [*word, *constant].contains(&written))
        else {
            return Err(self.unexpected("`@function`, `@object` or `@notype`"));
        };
        self.next();
        self.program.symbols.attributes_mut(name).kind = kind;
        Ok(())
    }

    /// The `@`, `%` or `#` before the name of a type or a flag.
    pub(super) fn eat_type_mark(&mut self) -> bool {
        ["@", "%", "#"].contains(&self.text(self.peek())) && self.eat(self.peek().kind)
    }

    pub(super) fn symbol_size(&mut self) -> Parsed<()> {
        let (name, _) = self.name()?;
        self.comma()?;
        let (first, value) = (self.peek(), self.expression()?);
        self.output.sizes.push((name, value, self.span_from(first)));
        Ok(())
    }

    /// `name, size`, and whether an alignment follows.
    fn sized_symbol(&mut self, largest: i64) -> Parsed<(Name, Span, u64, bool)> {
        let (name, span) = self.name()?;
        self.check_undefined(name, span, "this directive defines it")?;
        self.comma()?;
        let size = self.absolute_in(0..=largest, "the size")? as u64;
        let attributes = self.program.symbols.attributes_mut(name);
        (attributes.kind, attributes.size) = (STT_OBJECT, size);
        Ok((name, span, size, self.eat(Kind::Comma)))
    }

    /// This dialect's alignment is a power of two here.
    pub(super) fn common(&mut self, is_local: bool) -> Parsed<()> {
        let (name, span, size, is_aligned) = self.sized_symbol(crate::limits::OUTPUT_BYTES as i64)?;
        let alignment = if is_aligned { 1 << self.absolute_in(0..=31, "the power of two")? } else { 1 };
        let attributes = self.program.symbols.attributes_mut(name);
        if *attributes.binding.get_or_insert(if is_local { STB_LOCAL } else { STB_GLOBAL }) != STB_LOCAL {
            attributes.common = Some((SHN_COMMON, alignment));
            return Ok(());
        }
        self.in_section(crate::Section::standard(".bss"), |walk| {
            walk.pad_to(alignment, Some(&[0]), u64::MAX)?;
            walk.define_label(name, span)?;
            walk.emit_repeated(&[0], size)
        })
    }

    pub(super) fn lds_symbol(&mut self) -> Parsed<()> {
        let (name, _, _, is_aligned) = self.sized_symbol(self.program.target.processor.lds_size().into())?;
        let alignment = if is_aligned { self.alignment()? } else { 4 };
        let attributes = self.program.symbols.attributes_mut(name);
        attributes.binding.get_or_insert(STB_GLOBAL);
        attributes.common = Some((SHN_AMDGPU_LDS, alignment));
        Ok(())
    }

    /// A listing needs a constant's definitions only if something other than its number is left in it.
    fn unlist_constants(&mut self) {
        let constants = std::mem::take(&mut self.output.constants);
        if constants.is_empty() {
            return;
        }
        let predefined =
            self.program.symbols.definitions.iter().take_while(|definition| definition.span.is_none());
        let kept: HashSet<Name> =
            self.expressions.forward_names().chain(predefined.map(|definition| definition.name)).collect();
        for (name, head) in constants {
            if !kept.contains(&name) && self.program.symbols.attributes.get(name) == Attributes::default() {
                self.unlist(head);
            }
        }
    }

    /// Gives every definition and size its final value.
    pub(crate) fn settle_symbols(&mut self) {
        for id in (0..self.program.symbols.definitions.len()).map(DefinitionId::new) {
            if self.program.symbols.definitions[id].meaning == Meaning::Unknown
                && let Ok(resolved) = self.resolve_definition(id, 0)
            {
                self.program.symbols.definitions[id].meaning = resolved.meaning();
            }
        }
        self.unlist_constants();
        for (name, value, span) in std::mem::take(&mut self.output.sizes) {
            self.program.symbols.attributes_mut(name).size =
                self.absolute_value(value, span).unwrap_or(0) as u64;
        }
        for name in self.program.symbols.order.clone() {
            self.inherit_attributes(name);
        }
    }

    /// A global alias of a label has its size and type, unless it states its own.
    fn inherit_attributes(&mut self, name: Name) {
        let own = self.program.symbols.attributes.get(name);
        if let Some(&alias) = self.program.symbols.last(name).filter(|last| !last.is_label && own.is_global())
            && let Ok(Resolved { plus: Some(Anchor::Section(_, Some(label))), minus: None, .. }) =
                self.resolve(alias.value)
        {
            let base = self.program.symbols.attributes.get(label);
            let size = if own.size == 0 { base.size } else { own.size };
            let kind = if own.kind == STT_NOTYPE { base.kind } else { own.kind };
            *self.program.symbols.attributes_mut(name) = Attributes { size, kind, ..own };
        }
    }
}
