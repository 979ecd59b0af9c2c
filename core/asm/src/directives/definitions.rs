//! Labels, `.set`, and the directives that describe symbols.

use foldhash::HashSet;
use object::elf::*;

use crate::code::Code;
use crate::diagnostic::{Diagnostic, Span};
use crate::expression::{Anchor, Node, Resolved, Unresolved, Value, integer};
use crate::interner::Name;
use crate::lexer::Kind;
use crate::program::Dialect;
use crate::statements::StatementId;
use crate::symbols::{Attributes, DefinitionId, Meaning};
use crate::walk::{Failed, Parsed, Walk};

const SHN_AMDGPU_LDS: u16 = 0xFF00;

const VERSION_CODES: [(&str, i64); 7] = [
    ("UC_VERSION_GFX7", 0),
    ("UC_VERSION_GFX10", 4),
    ("UC_VERSION_GFX11", 6),
    ("UC_VERSION_GFX12", 9),
    ("UC_VERSION_W64_BIT", 0x2000),
    ("UC_VERSION_W32_BIT", 0x4000),
    ("UC_VERSION_MDP_BIT", 0x8000),
];

const TYPES: [(&str, &str, u8); 5] = [
    ("function", "STT_FUNC", STT_FUNC),
    ("object", "STT_OBJECT", STT_OBJECT),
    ("common", "STT_COMMON", STT_OBJECT),
    ("tls_object", "STT_TLS", STT_TLS),
    ("notype", "STT_NOTYPE", STT_NOTYPE),
];

/// The `1` of the name that stands for one definition of the label `1:`.
pub(crate) fn numeric_label_number(name: &str) -> Option<&str> {
    Some(name.strip_prefix(".L")?.split_once('\u{2}')?.0)
}

impl Walk<'_> {
    pub(crate) fn predefine_symbols(&mut self) {
        let version = self.program.target.processor.version;
        let [major, minor, stepping, vgprs, sgprs] = self.version().symbols();
        let generation = [
            (major, version.major.into()),
            (minor, version.minor.into()),
            (stepping, version.stepping.into()),
        ];
        let given = self.options.symbols.iter().map(|(name, value)| (name.as_str(), *value));
        let built_in =
            generation.into_iter().chain(VERSION_CODES).filter(|_| self.options.dialect == Dialect::Llvm);
        for (name, value) in built_in.chain(given) {
            self.predefine(name, value);
        }
        self.counts.vgprs = self.predefine(vgprs, 0);
        self.counts.sgprs = self.predefine(sgprs, 0);
    }

    fn predefine(&mut self, name: &str, value: i64) -> Name {
        let name = self.program.names.intern(name);
        self.program.symbols.define(name, None, Value::Constant(value), false);
        name
    }

    /// The name of the latest definition of a numeric label, or of the next.
    pub(crate) fn numeric_label(&mut self, number: u64, next: bool) -> Name {
        let index = self.numeric_labels.get(&number).unwrap_or(&0) + u32::from(next);
        self.program.names.intern(&format!(".L{number}\u{2}{index}"))
    }

    /// Reads a label and its colon, even if it is broken.
    pub(crate) fn label(&mut self) -> Parsed<()> {
        let (token, after) = (self.peek(), self.cursor.at + 2);
        let named = match integer(self.text(token)).ok().and_then(|number| number.try_into().ok()) {
            Some(number) if token.kind == Kind::Integer => {
                *self.numeric_labels.entry(number).or_default() += 1;
                Ok((self.numeric_label(number, false), self.span(token)))
            }
            _ => self.label_name(),
        };
        self.cursor.at = after;
        named.and_then(|(name, span)| self.define_label(name, span))
    }

    fn label_name(&mut self) -> Parsed<(Name, Span)> {
        let (written, span) = self.name()?;
        let name = self.defined_name(written, span);
        if name != written && self.program.symbols.last(name).is_none() {
            self.check_label_is_unborrowed(written, span)?;
        }
        Ok((name, span))
    }

    /// Reads the name that a statement defines.
    pub(crate) fn name_to_define(&mut self) -> Parsed<(Name, Span)> {
        let (written, span) = self.name()?;
        Ok((self.defined_name(written, span), span))
    }

    pub(crate) fn define_label(&mut self, name: Name, span: Span) -> Parsed<()> {
        self.check_undefined(name, span, "a label needs a name of its own")?;
        let place = self.place();
        let value = self.expressions.defer(Node::Address(place, Some(name)));
        let id = self.program.symbols.define(name, Some(span), value, true);
        self.program.symbols.definitions[id].meaning = Meaning::Address(place);
        if self.is_clrx() {
            self.note_clrx_label(id);
        }
        Ok(())
    }

    pub(crate) fn check_undefined(&mut self, name: Name, span: Span, rule: &str) -> Parsed<()> {
        let Some(&earlier) = self.program.symbols.last(name) else { return Ok(()) };
        if self.is_poisoned(name) || self.clrx.symbols.is_retired(name) {
            return Ok(());
        }
        let message = format!("`{}` is defined already, and {rule}", self.quote(name));
        let notes = earlier.span.map(|earlier| (earlier, "first defined here".into())).into_iter().collect();
        self.report(Diagnostic { notes, ..Diagnostic::new(Code::Redefinition, span, message) });
        Err(Failed)
    }

    /// `name = value`.
    pub(crate) fn assignment(&mut self) -> Parsed<()> {
        let (name, span) = self.name_to_define()?;
        self.cursor.head = span;
        self.next();
        self.assign(name, span)
    }

    pub(super) fn set(&mut self, may_redefine: bool) -> Parsed<()> {
        let (name, span) = self.name_to_define()?;
        if !may_redefine {
            self.check_undefined(name, span, "`.equiv` does not redefine")?;
        }
        self.comma().inspect_err(|_| self.poison_symbol(name, span))?;
        self.assign(name, span)
    }

    fn assign(&mut self, name: Name, span: Span) -> Parsed<()> {
        if self.is_clrx() {
            return self.assign_clrx(name, span);
        }
        if self.program.symbols.last(name).is_some_and(|earlier| earlier.is_label) {
            self.check_undefined(name, span, "a label cannot change")?;
        }
        let first = self.peek();
        let value = self.expression().and_then(|value| self.end().map(|()| value));
        let value = value.inspect_err(|_| self.poison_symbol(name, span))?;
        if self.program.names.text(name) == "." {
            return self.advance_to(value, self.span_from(first), 0);
        }
        let id = self.program.symbols.define(name, Some(span), value, false);
        if self.options.listing && value.constant().is_some() {
            self.output.constants.push((name, self.cursor.head));
        }
        if value.constant().is_none() {
            self.check_waiting_definition(id, self.span_from(first))?;
        }
        Ok(())
    }

    /// Resolving each definition as it is made also keeps chains of them short.
    pub(crate) fn check_waiting_definition(&mut self, id: DefinitionId, span: Span) -> Parsed<()> {
        match self.resolve_definition(id, 0).map(Resolved::meaning) {
            Ok(element @ Meaning::Variable(..)) => {
                self.program.symbols.definitions[id].meaning = element;
                self.unlist(self.cursor.head);
                Ok(())
            }
            Err(why @ (Unresolved::Circular(_) | Unresolved::DivisionByZero | Unresolved::TooDeep)) => {
                self.poison_in_place(id);
                Err(self.explain(why, span))
            }
            _ => Ok(()),
        }
    }

    /// Gives `name` a value whose uses fail in silence.
    pub(crate) fn poison_symbol(&mut self, name: Name, span: Span) {
        let poison = self.expressions.defer(Node::Poison);
        self.program.symbols.define(name, Some(span), poison, false);
    }

    /// Poisons what a statement would have defined, had it been known whether it runs.
    pub(crate) fn poison_definition(&mut self, statement: StatementId) {
        let &[first, second, ..] = self.program.statements.tokens(statement) else { return };
        let (Some(head), span) = (first.name(), self.program.span(self.cursor.step)) else { return };
        match (self.program.names.text(head), second.kind, second.name()) {
            (_, Kind::Equal | Kind::Colon, _) => self.poison_symbol(head, span),
            (".set" | ".equ" | ".equiv" | ".regvar", _, Some(name)) => self.poison_symbol(name, span),
            (".macro", _, Some(name)) => self.macros.poison(name),
            (".include", ..) => self.frames.lost_lines = true,
            _ => {}
        }
    }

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
