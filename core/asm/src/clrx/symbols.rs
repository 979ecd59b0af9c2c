//! Assignments, and the kinds of symbol that only CLRX has.

use super::Clrx;
use super::operand::read_alias;
use super::sections::is_counting;
use crate::emit::Emitter;
use crate::eval::Evaluator;
use crate::operand::named_element;
use crate::parser::Parser;
use crate::program::{DefinitionId, Meaning, Span, Value};
use crate::session::{Parsed, Session};
use crate::syntax::{Kind, Name};

impl Clrx {
    pub fn set(&mut self, parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter) -> Parsed<()> {
        let (name, span) = eval.name_to_define(parser)?;
        parser.comma().inspect_err(|_| eval.poison_symbol(name, span))?;
        self.assign(parser, eval, out, name, span)
    }

    /// What follows `name =`.
    pub fn assign(
        &mut self,
        parser: &mut Parser,
        eval: &mut Evaluator,
        out: &mut Emitter,
        name: Name,
        span: Span,
    ) -> Parsed<()> {
        if parser.trace.names.text(name) == "." {
            return self.move_origin(parser, eval, out);
        }
        eval.check_changeable(parser, name, span)?;
        let first = parser.peek();
        // A variable's element is a value already, which `%` takes as it is.
        let is_alias = parser.eat(Kind::Percent) && named_element(parser, eval, 0).is_none();
        let alias = is_alias.then(|| read_alias(parser, eval)).transpose();
        let value = alias.and_then(|alias| {
            alias.map_or_else(|| eval.expression(parser), |alias| Ok(Value::Constant(alias.packed())))
        });
        let value = value
            .and_then(|value| parser.end().map(|()| value))
            .inspect_err(|_| eval.poison_symbol(name, span))?;
        let id = eval.assign(parser, name, span, value, first)?;
        if let Ok(Some(alias)) = alias {
            eval.set_meaning(id, alias.meaning());
        }
        Ok(())
    }

    pub fn note_label(
        &mut self,
        session: &mut Session,
        eval: &mut Evaluator,
        out: &Emitter,
        id: DefinitionId,
    ) {
        let name = eval.symbols().definitions[id].name;
        let place = session.location;
        if let Some(origin) = session.origin(place.section).filter(|_| is_counting(session, out)) {
            eval.set_meaning(id, Meaning::Absolute(origin.wrapping_add(place.offset.into())));
        }
        self.enter_kernel_code(session, name);
    }

    /// `.equiv`, or `.eqv`, whose expression is read again at each use.
    pub(super) fn define_once(
        &mut self,
        parser: &mut Parser,
        eval: &mut Evaluator,
        out: &mut Emitter,
        is_formula: bool,
    ) -> Parsed<()> {
        let (name, span) = eval.name_to_define(parser)?;
        eval.check_undefined(parser, name, span, "this directive does not redefine")?;
        parser.comma().inspect_err(|_| eval.poison_symbol(name, span))?;
        if is_formula && parser.peek().kind != Kind::Percent {
            eval.define_formula(parser, name, span)?;
        } else {
            self.assign(parser, eval, out, name, span)?;
        }
        eval.fix(name);
        Ok(())
    }

    /// `.enum [>[start],] name, ...`.
    pub fn enumerate(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        let scope = eval.current_scope();
        if parser.eat(Kind::Greater) {
            let start = if parser.peek().kind == Kind::Comma { 0 } else { eval.absolute(parser)? };
            self.enumerators.insert(scope, start);
            parser.comma()?;
        }
        parser.list(|parser| {
            let (name, span) = eval.name_to_define(parser)?;
            let value = self.enumerators.get(&scope).copied().unwrap_or(0);
            eval.check_undefined(parser, name, span, "`.enum` does not redefine")?;
            eval.redefine(parser, name, span, Value::Constant(value))?;
            eval.fix(name);
            self.enumerators.insert(scope, value.wrapping_add(1));
            Ok(())
        })
    }
}

/// Sets the symbol that comes next, for `.get_gpu` and its kin.
pub fn store(parser: &mut Parser, eval: &mut Evaluator, value: u32) -> Parsed<()> {
    let (name, span) = eval.name_to_define(parser)?;
    eval.redefine(parser, name, span, Value::Constant(value.into())).map(drop)
}
