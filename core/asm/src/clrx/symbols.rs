//! Assignments, and the kinds of symbol that only CLRX has.

use foldhash::{HashMap, HashSet};

use super::operand::Alias;
use crate::code::Code;
use crate::diagnostic::{Diagnostic, Span};
use crate::expression::{Node, Unary, Unresolved, Value};
use crate::interner::Name;
use crate::lexer::Kind;
use crate::scopes::ScopeId;
use crate::symbols::{DefinitionId, Meaning};
use crate::walk::{Cursor, Failed, Parsed, Walk};

/// Follows a symbol's name in the name of the definition that it will get after an `.undef`.
const SUCCESSOR: char = '\u{1}';

#[derive(Default)]
pub(crate) struct Symbols {
    /// Those that cannot be defined again.
    fixed: HashSet<Name>,
    /// Where the expression of each `.eqv` is written.
    formulas: HashMap<Name, Cursor>,
    /// Those that `.undef` has removed, each with the name that their uses wait for.
    retired: HashMap<Name, Name>,
    /// What `.enum` gives next in each scope.
    enumerators: HashMap<ScopeId, i64>,
}

impl Symbols {
    pub fn is_retired(&self, name: Name) -> bool {
        self.retired.contains_key(&name)
    }
}

/// A symbol's name as the source has it.
pub(crate) fn written_name(name: &str) -> &str {
    name.split(SUCCESSOR).next().unwrap_or(name)
}

impl Walk<'_> {
    /// What follows `name =`.
    pub(crate) fn assign_clrx(&mut self, name: Name, span: Span) -> Parsed<()> {
        if self.program.names.text(name) == "." {
            return self.move_origin();
        }
        self.check_changeable(name, span)?;
        let first = self.peek();
        // A variable's element is a value already, which `%` takes as it is.
        let is_alias = self.eat(Kind::Percent) && self.named_element(0).is_none();
        let alias = is_alias.then(|| self.alias()).transpose();
        let value = alias.and_then(|alias| {
            alias.map_or_else(|| self.expression(), |alias| Ok(Value::Constant(alias.packed())))
        });
        let value = value
            .and_then(|value| self.end().map(|()| value))
            .inspect_err(|_| self.poison_symbol(name, span))?;
        let id = self.define_clrx(name, span, value)?;
        match alias {
            Ok(Some(alias)) => self.program.symbols.definitions[id].meaning = alias.meaning(),
            _ if value.constant().is_none() => self.check_waiting_definition(id, self.span_from(first))?,
            _ => {}
        }
        Ok(())
    }

    fn check_changeable(&mut self, name: Name, span: Span) -> Parsed<()> {
        match self.program.symbols.last(name) {
            Some(earlier) if earlier.is_label => self.check_undefined(name, span, "a label cannot change"),
            Some(_) if self.clrx.symbols.fixed.contains(&name) => {
                self.check_undefined(name, span, "what `.equiv`, `.eqv` or `.enum` defines cannot change")
            }
            _ => Ok(()),
        }
    }

    pub(super) fn define_clrx(&mut self, name: Name, span: Span, value: Value) -> Parsed<DefinitionId> {
        self.check_changeable(name, span)?;
        self.revive(name, value);
        Ok(self.program.symbols.define(name, Some(span), value, false))
    }

    /// Gives the uses of `name` since its `.undef` their value.
    fn revive(&mut self, name: Name, value: Value) {
        if let Some(successor) = self.clrx.symbols.retired.remove(&name) {
            self.program.symbols.define(successor, None, value, false);
        }
    }

    pub(crate) fn note_clrx_label(&mut self, id: DefinitionId) {
        let (definition, place) = (self.program.symbols.definitions[id], self.place());
        self.revive(definition.name, definition.value);
        if let Some(origin) = self.clrx.origin(place.section).filter(|_| self.is_counting()) {
            self.program.symbols.definitions[id].meaning =
                Meaning::Absolute(origin.wrapping_add(place.offset.into()));
        }
        self.enter_kernel_code(definition.name);
    }

    /// Sets the symbol that comes next, for `.get_gpu` and its kin.
    pub(super) fn store(&mut self, value: u32) -> Parsed<()> {
        let (name, span) = self.name_to_define()?;
        self.define_clrx(name, span, Value::Constant(value.into())).map(drop)
    }

    /// `.equiv`, or `.eqv`, whose expression is read again at each use.
    pub(super) fn define_once(&mut self, is_formula: bool) -> Parsed<()> {
        let (name, span) = self.name_to_define()?;
        self.check_undefined(name, span, "this directive does not redefine")?;
        self.comma().inspect_err(|_| self.poison_symbol(name, span))?;
        if is_formula && self.peek().kind != Kind::Percent {
            let (start, value) =
                (self.cursor, self.expression().inspect_err(|_| self.poison_symbol(name, span))?);
            // Never a constant, so that no instruction that uses it is remembered.
            let value = self.expressions.defer(Node::Unary(Unary::Plus, value));
            self.define_clrx(name, span, value)?;
            self.clrx.symbols.formulas.insert(name, start);
        } else {
            self.assign_clrx(name, span)?;
        }
        self.clrx.symbols.fixed.insert(name);
        Ok(())
    }

    /// `.enum [>[start],] name, ...`.
    pub(super) fn enumerate(&mut self) -> Parsed<()> {
        let scope = self.scopes.current();
        if self.eat(Kind::Greater) {
            let start = if self.peek().kind == Kind::Comma { 0 } else { self.absolute()? };
            self.clrx.symbols.enumerators.insert(scope, start);
            self.comma()?;
        }
        self.list(|walk| {
            let ((name, span), value) =
                (walk.name_to_define()?, walk.clrx.symbols.enumerators.get(&scope).copied().unwrap_or(0));
            walk.check_undefined(name, span, "`.enum` does not redefine")?;
            walk.define_clrx(name, span, Value::Constant(value))?;
            walk.clrx.symbols.fixed.insert(name);
            walk.clrx.symbols.enumerators.insert(scope, value.wrapping_add(1));
            Ok(())
        })
    }

    /// Later uses wait for a name of their own, so that earlier ones keep what they saw.
    pub(super) fn undefine(&mut self) -> Parsed<()> {
        let (written, span) = self.name()?;
        let name = self.used_name(written, span);
        if self.program.symbols.last(name).is_none() || self.clrx.symbols.is_retired(name) {
            let message = format!("`{}` is not defined, so there is nothing to remove", self.quote(name));
            self.report(Diagnostic::new(Code::UserWarning, span, message));
            return Ok(());
        }
        let successor = format!("{}{SUCCESSOR}{}", self.program.names.text(name), span.step.0);
        let successor = self.program.names.intern(&successor);
        let value = self.expressions.defer(Node::Forward(successor, span));
        self.program.symbols.define(name, Some(span), value, false);
        let symbols = &mut self.clrx.symbols;
        symbols.fixed.remove(&name);
        symbols.formulas.remove(&name);
        symbols.retired.insert(name, successor);
        Ok(())
    }

    /// A name in an expression.
    pub(crate) fn clrx_symbol(&mut self, depth: usize) -> Parsed<Value> {
        let (written, span) = self.name()?;
        let name = self.used_name(written, span);
        match self.symbol_value(name, span) {
            Value::Constant(number) if Alias::unpacked(number).is_some() => {
                let name = self.quote(name);
                let message =
                    format!("`{name}` stands for an operand, and has no number; to copy it, write `%{name}`");
                Err(self.fail(Code::Expression, span, message))
            }
            _ if let Some(&formula) = self.clrx.symbols.formulas.get(&name) => {
                self.formula(name, span, formula, depth)
            }
            _ if let Some(&successor) = self.clrx.symbols.retired.get(&name) => {
                Ok(self.expressions.defer(Node::Forward(successor, span)))
            }
            value => Ok(value),
        }
    }

    fn formula(&mut self, name: Name, span: Span, formula: Cursor, depth: usize) -> Parsed<Value> {
        if depth >= crate::limits::EXPRESSION_DEPTH {
            return Err(self.explain(Unresolved::Circular(name), span));
        }
        self.count_line();
        if !self.frames.ran_to_end() {
            return Err(Failed);
        }
        let cursor = std::mem::replace(&mut self.cursor, formula);
        let value = self.operation(0, depth + 1);
        self.cursor = cursor;
        value
    }
}
