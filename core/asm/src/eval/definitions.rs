//! Labels and assignments, and the final value of each symbol.

use foldhash::{HashMap, HashSet};
use object::elf::*;

use super::operators::UnaryOp;
use super::resolve::{Anchor, Resolved, Unresolved};
use super::tree::Expr;
use super::{Evaluator, Ident};
use crate::limits::ELEMENTS;
use crate::parser::{Cursor, Parser};
use crate::prelude::*;
use crate::program::{Attributes, DefinitionId, Meaning, Value, Variable, VariableId};
use crate::syntax::integer;

const VERSION_CODES: [(&str, i64); 7] = [
    ("UC_VERSION_GFX7", 0),
    ("UC_VERSION_GFX10", 4),
    ("UC_VERSION_GFX11", 6),
    ("UC_VERSION_GFX12", 9),
    ("UC_VERSION_W64_BIT", 0x2000),
    ("UC_VERSION_W32_BIT", 0x4000),
    ("UC_VERSION_MDP_BIT", 0x8000),
];

/// What the evaluator knows of definitions, beside the symbol table.
#[derive(Default)]
pub(super) struct Definitions {
    /// How often each numeric label has been defined.
    numeric_labels: HashMap<u64, u32>,
    /// The predefined symbols that follow the highest SGPR and the highest VGPR used so far.
    register_counts: [Name; 2],
    /// Each `.size`, whose expression may name later labels.
    sizes: Vec<(Name, Value, Span)>,
    /// For a listing, the statements that set a symbol to a number.
    constants: Vec<(Name, Span)>,
    /// The symbols that cannot be defined again.
    fixed: HashSet<Name>,
    /// Where the expression of each `.eqv` is written.
    pub formulas: HashMap<Name, Cursor>,
    /// The symbols that `.undef` has removed, each with the name that their uses wait for.
    pub retired: HashMap<Name, Name>,
}

impl Evaluator {
    pub(super) fn predefine_symbols(&mut self, session: &mut Session) {
        let version = session.target.processor.version;
        let [major, minor, stepping, vgprs, sgprs] = session.version.symbols();
        let numbers = [version.major, version.minor, version.stepping].map(i64::from);
        let given = session.options.symbols.iter().map(|(name, value)| (name.as_str(), *value));
        let built_in = [major, minor, stepping].into_iter().zip(numbers).chain(VERSION_CODES);
        for (name, value) in built_in.filter(|_| session.quirks.predefined_versions).chain(given) {
            self.predefine(session, name, value);
        }
        let vgprs = self.predefine(session, vgprs, 0);
        self.definitions.register_counts = [self.predefine(session, sgprs, 0), vgprs];
    }

    /// Notes that an instruction uses so many SGPRs and VGPRs.
    #[inline(always)]
    pub fn count_registers(&mut self, extents: [u16; 2]) {
        for (symbol, extent) in self.definitions.register_counts.into_iter().zip(extents) {
            self.table.raise(symbol, extent.into());
        }
    }

    pub fn restart_register_counts(&mut self) {
        for symbol in self.definitions.register_counts {
            self.define(symbol, None, Value::Constant(0));
        }
    }

    fn define(&mut self, name: Name, span: Option<Span>, value: Value) -> DefinitionId {
        self.table.all_mut().define(name, span, value)
    }

    /// Says what a definition means, where its value does not tell.
    pub fn set_meaning(&mut self, id: DefinitionId, meaning: Meaning) {
        self.table.all_mut().definitions[id].meaning = meaning;
    }

    pub fn set_size(&mut self, name: Name, value: Value, span: Span) {
        self.definitions.sizes.push((name, value, span));
    }

    fn predefine(&mut self, session: &mut Session, name: &str, value: i64) -> Name {
        let name = session.trace.names.intern(name);
        self.define(name, None, Value::Constant(value));
        name
    }

    /// The name of the latest definition of a numeric label, or of the next.
    pub(super) fn numeric_label(&mut self, session: &mut Session, number: u64, next: bool) -> Name {
        let index = self.definitions.numeric_labels.get(&number).unwrap_or(&0) + u32::from(next);
        session.trace.names.numeric_label(number, index)
    }

    /// Reads a label and its colon, even if it is broken.
    pub fn label(&mut self, parser: &mut Parser) -> Parsed<DefinitionId> {
        let token = parser.peek();
        let after = parser.position() + 2;
        let named = match integer(parser.text(token)).ok().and_then(|number| number.try_into().ok()) {
            Some(number) if token.kind == Kind::Integer => {
                *self.definitions.numeric_labels.entry(number).or_default() += 1;
                Ok(Ident { name: self.numeric_label(parser, number, false), span: parser.span(token) })
            }
            _ => self.label_name(parser),
        };
        parser.go_to(after);
        self.define_label(parser, named?)
    }

    fn label_name(&mut self, parser: &mut Parser) -> Parsed<Ident> {
        let (written, span) = parser.name()?;
        let label = Ident { name: self.defined_name(parser, written, span), span };
        if label.name != written && self.symbols().last(label.name).is_none() {
            self.check_late_label(parser, written, label)?;
        }
        Ok(label)
    }

    /// Reads the name that a statement defines.
    pub fn name_to_define(&mut self, parser: &mut Parser) -> Parsed<Ident> {
        let (written, span) = parser.name()?;
        Ok(Ident { name: self.defined_name(parser, written, span), span })
    }

    /// Reads `name,`. With a `rule`, the name must be new.
    pub fn name_to_set(&mut self, parser: &mut Parser, rule: Option<&str>) -> Parsed<Ident> {
        let ident = self.name_to_define(parser)?;
        rule.map_or(Ok(()), |rule| self.check_undefined(parser, ident, rule))?;
        parser.comma().inspect_err(|_| self.poison_symbol(ident)).map(|()| ident)
    }

    /// Reads the expression that ends an assignment.
    pub fn value_to_assign(&mut self, parser: &mut Parser, ident: Ident) -> Parsed<Value> {
        let value = self.expression(parser).and_then(|value| parser.end().map(|()| value));
        value.inspect_err(|_| self.poison_symbol(ident))
    }

    pub fn define_label(&mut self, session: &mut Session, ident: Ident) -> Parsed<DefinitionId> {
        self.check_undefined(session, ident, "a label needs a name of its own")?;
        let value = self.defer(Expr::Address(session.location, Some(ident.name)));
        let id = self.bind(ident, value);
        self.table.all_mut().definitions[id].is_label = true;
        self.set_meaning(id, Meaning::Address(session.location));
        Ok(id)
    }

    pub fn check_undefined(&mut self, session: &mut Session, ident: Ident, rule: &str) -> Parsed<()> {
        let Ident { name, span } = ident;
        let Some(&earlier) = self.symbols().last(name) else { return Ok(()) };
        if self.is_poisoned(name) || self.definitions.retired.contains_key(&name) {
            return Ok(());
        }
        let message = format!("`{}` is defined already, and {rule}", session.quote(name));
        let notes = earlier.span.map(|earlier| (earlier, "first defined here".into())).into_iter().collect();
        Err(session.report(Diagnostic { notes, ..Diagnostic::new(Code::Redefinition, span, message) }))
    }

    /// Resolving each definition as it is made also keeps chains of them short.
    fn check_waiting_definition(&mut self, parser: &mut Parser, id: DefinitionId, span: Span) -> Parsed<()> {
        match self.resolve_definition(parser, id, 0).map(Resolved::meaning) {
            Ok(element @ Meaning::Variable(..)) => {
                self.set_meaning(id, element);
                let head = parser.head();
                parser.unlist(head);
                Ok(())
            }
            Err(why @ (Unresolved::Circular(_) | Unresolved::DivisionByZero | Unresolved::TooDeep)) => {
                self.poison_in_place(id);
                Err(self.explain(parser, why, span))
            }
            _ => Ok(()),
        }
    }

    /// Gives `name` a value whose uses fail in silence.
    pub fn poison_symbol(&mut self, Ident { name, span }: Ident) {
        let poison = self.defer(Expr::Poison);
        self.define(name, Some(span), poison);
    }

    pub fn check_changeable(&mut self, session: &mut Session, ident: Ident) -> Parsed<()> {
        let rule = match self.symbols().last(ident.name) {
            Some(earlier) if earlier.is_label => "a label cannot change",
            Some(_) if self.definitions.fixed.contains(&ident.name) => {
                "what `.equiv`, `.eqv` or `.enum` defines cannot change"
            }
            _ => return Ok(()),
        };
        self.check_undefined(session, ident, rule)
    }

    pub fn redefine(&mut self, session: &mut Session, ident: Ident, value: Value) -> Parsed<DefinitionId> {
        self.check_changeable(session, ident).map(|()| self.bind(ident, value))
    }

    /// Defines a symbol by the expression that began at the token `first`, and has just been read.
    pub fn assign(&mut self, parser: &mut Parser, ident: Ident, value: Value, first: Token) -> Parsed<()> {
        let id = self.bind(ident, value);
        match value {
            Value::Deferred(_) => self.check_waiting_definition(parser, id, parser.span_from(first))?,
            _ if parser.options.listing => self.definitions.constants.push((ident.name, parser.head())),
            _ => {}
        }
        Ok(())
    }

    /// Reads the expression of an `.eqv`.
    pub fn define_formula(&mut self, parser: &mut Parser, ident: Ident) -> Parsed<()> {
        let start = parser.cursor();
        let value = self.expression(parser).inspect_err(|_| self.poison_symbol(ident))?;
        // The value is deferred, since the fast path for constants would skip the formula.
        let value = self.defer(Expr::Unary(UnaryOp::Plus, value));
        self.redefine(parser, ident, value)?;
        self.definitions.formulas.insert(ident.name, start);
        Ok(())
    }

    /// Refuses any further definition of a symbol.
    pub fn fix(&mut self, name: Name) {
        self.definitions.fixed.insert(name);
    }

    /// Gives a variable its elements, which follow those of the variable before.
    pub fn define_variable(&mut self, session: &mut Session, mut variable: Variable) -> Parsed<()> {
        variable.first_element =
            self.variables.last().map_or(0, |last| last.first_element + u32::from(last.count));
        if variable.first_element as usize > ELEMENTS {
            let message = format!("the variables have more than the limit of {ELEMENTS} elements by here");
            return Err(session.exceed(variable.span, message));
        }
        let id = VariableId::new(self.variables.len());
        let value = self.defer(Expr::Variable(id));
        let definition = self.define(variable.name, Some(variable.span), value);
        self.set_meaning(definition, Meaning::Variable(id, 0));
        self.variables.push(variable);
        Ok(())
    }

    /// Notes that the source asks for a symbol which a setting should give.
    pub fn ask_for_setting(&mut self, name: Name, span: Span) {
        self.missing.settings.push((name, span));
        self.poison_symbol(Ident { name, span });
    }

    /// Defines a symbol, and gives the uses since its `.undef` the same value.
    fn bind(&mut self, Ident { name, span }: Ident, value: Value) -> DefinitionId {
        if let Some(successor) = self.definitions.retired.remove(&name) {
            self.define(successor, None, value);
        }
        self.define(name, Some(span), value)
    }

    /// `.undef`. Later uses become forward references to a fresh name, so that earlier ones keep the old definition.
    pub fn undefine(&mut self, parser: &mut Parser) -> Parsed<()> {
        let (written, span) = parser.name()?;
        let name = self.used_name(parser, written, span);
        if self.symbols().last(name).is_none() || self.definitions.retired.contains_key(&name) {
            let message = format!("`{}` is not defined, so there is nothing to remove", parser.quote(name));
            parser.report(Diagnostic::new(Code::UserWarning, span, message));
            return Ok(());
        }
        let successor = parser.trace.names.successor(name, span.step.0);
        let value = self.defer(Expr::Forward(successor, span));
        self.define(name, Some(span), value);
        let symbols = &mut self.definitions;
        symbols.fixed.remove(&name);
        symbols.formulas.remove(&name);
        symbols.retired.insert(name, successor);
        Ok(())
    }
}

/// The end of a pass.
impl Evaluator {
    /// Gives every definition and size its final value.
    pub fn settle_symbols(&mut self, session: &mut Session) {
        for id in (0..self.symbols().definitions.len()).map(DefinitionId::new) {
            if self.symbols().definitions[id].meaning == Meaning::Unknown
                && let Ok(resolved) = self.resolve_definition(session, id, 0)
            {
                self.set_meaning(id, resolved.meaning());
            }
        }
        self.unlist_constants(session);
        for (name, value, span) in std::mem::take(&mut self.definitions.sizes) {
            self.attributes_mut(name).size = self.absolute_value(session, value, span).unwrap_or(0) as u64;
        }
        for name in self.symbols().order.clone() {
            self.inherit_attributes(session, name);
        }
    }

    /// A listing needs a constant's definitions only if something other than its number is left in it.
    fn unlist_constants(&mut self, session: &mut Session) {
        let constants = std::mem::take(&mut self.definitions.constants);
        if constants.is_empty() {
            return;
        }
        let predefined = self.symbols().definitions.iter().take_while(|definition| definition.span.is_none());
        let kept: HashSet<Name> =
            self.trees().forward_names().chain(predefined.map(|definition| definition.name)).collect();
        for (name, head) in constants {
            if !kept.contains(&name) && self.symbols().attributes.get(name) == Attributes::default() {
                session.unlist(head);
            }
        }
    }

    /// A global alias of a label has its size and type, unless it states its own.
    fn inherit_attributes(&mut self, session: &Session, name: Name) {
        let own = self.symbols().attributes.get(name);
        if let Some(&alias) = self.symbols().last(name).filter(|last| !last.is_label && own.is_global())
            && let Ok(Resolved { plus: Some(Anchor::Section(_, Some(label))), minus: None, .. }) =
                self.resolve(session, alias.value)
        {
            let base = self.symbols().attributes.get(label);
            let size = if own.size == 0 { base.size } else { own.size };
            let kind = if own.kind == STT_NOTYPE { base.kind } else { own.kind };
            *self.attributes_mut(name) = Attributes { size, kind, ..own };
        }
    }
}
