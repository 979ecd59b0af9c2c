//! Labels and assignments.

use crate::code::Code;
use crate::diagnostic::{Diagnostic, Span};
use crate::expression::{Node, Resolved, Unresolved, Value, integer};
use crate::interner::Name;
use crate::lexer::Kind;
use crate::program::Dialect;
use crate::statements::StatementId;
use crate::symbols::{DefinitionId, Meaning};
use crate::walk::{Failed, Parsed, Walk};

const VERSION_CODES: [(&str, i64); 7] = [
    ("UC_VERSION_GFX7", 0),
    ("UC_VERSION_GFX10", 4),
    ("UC_VERSION_GFX11", 6),
    ("UC_VERSION_GFX12", 9),
    ("UC_VERSION_W64_BIT", 0x2000),
    ("UC_VERSION_W32_BIT", 0x4000),
    ("UC_VERSION_MDP_BIT", 0x8000),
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
            self.check_label_is_unborrowed(written, name, span)?;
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
}
