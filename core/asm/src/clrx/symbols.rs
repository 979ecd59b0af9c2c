//! Assignments, and the kinds of symbol that only CLRX has.

use super::Clrx;
use super::operand::read_alias;
use super::sections::is_counting;
use crate::operand::named_element;
use crate::parts::*;
use crate::program::{DefinitionId, Meaning, Value};

impl Clrx {
    /// What follows `name =`.
    pub fn assign(
        &mut self,
        parser: &mut Parser,
        eval: &mut Evaluator,
        out: &mut Emitter,
        ident: Ident,
    ) -> Parsed<()> {
        if parser.trace.names.is(ident.name, ".") {
            return self.move_origin(parser, eval, out);
        }
        eval.check_changeable(parser, ident)?;
        let first = parser.peek();
        // A variable's element is a value already, which `%` takes as it is.
        if !parser.eat(Kind::Percent) || named_element(parser, eval, 0).is_some() {
            let value = eval.value_to_assign(parser, ident)?;
            return eval.assign(parser, ident, value, first);
        }
        let alias = read_alias(parser, eval).and_then(|alias| parser.end().map(|()| alias));
        let alias = alias.inspect_err(|_| eval.poison_symbol(ident))?;
        eval.redefine(parser, ident, Value::Constant(alias.packed()))
            .map(|id| eval.set_meaning(id, alias.meaning()))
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
    pub fn define_once(
        &mut self,
        parser: &mut Parser,
        eval: &mut Evaluator,
        out: &mut Emitter,
        is_formula: bool,
    ) -> Parsed<()> {
        let ident = eval.name_to_set(parser, Some("this directive does not redefine"))?;
        if is_formula && parser.peek().kind != Kind::Percent {
            eval.define_formula(parser, ident)?;
        } else {
            self.assign(parser, eval, out, ident)?;
        }
        eval.fix(ident.name);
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
            let ident = eval.name_to_define(parser)?;
            let value = self.enumerators.get(&scope).copied().unwrap_or(0);
            eval.check_undefined(parser, ident, "`.enum` does not redefine")?;
            eval.redefine(parser, ident, Value::Constant(value))?;
            eval.fix(ident.name);
            self.enumerators.insert(scope, value.wrapping_add(1));
            Ok(())
        })
    }
}

/// Sets the symbol that comes next, for `.get_gpu` and its kin.
pub fn store(parser: &mut Parser, eval: &mut Evaluator, value: u32) -> Parsed<()> {
    let ident = eval.name_to_define(parser)?;
    eval.redefine(parser, ident, Value::Constant(value.into())).map(drop)
}
