//! Macros: their definitions, their bodies and their calls.

use std::rc::Rc;

use foldhash::HashSet;

use super::arguments::{macro_arguments, plain_argument};
use super::characters::argument_by_character;
use super::memo::{Arguments, may_remember};
use super::substitute::Substitution;
use super::{BodyLine, Expander, Lines};
use crate::eval::Evaluator;
use crate::limits::PARAMETERS;
use crate::parser::Parser;
use crate::prelude::*;
use crate::program::{ExpansionKind, Macro, MacroId, Parameter};
use crate::syntax::{ByName, Names, StatementId};

#[derive(Default)]
pub(crate) struct Macros {
    pub defined: Vec<Macro>,
    /// One for each of `defined`.
    bodies: Vec<Body>,
    by_name: ByName<Option<MacroId>>,
    /// Macros whose definition was broken, or under a condition with no value.
    pub poisoned: HashSet<Name>,
    /// Calls so far, which is what `\@` stands for.
    pub(super) calls: u64,
    /// The names that `local` has made.
    locals: u64,

    pub disabled: bool,
    /// Whether the case of a macro's name does not count.
    pub ignores_case: bool,
    lower_case: ByName<Option<Name>>,
    /// Buffers of finished calls, for the next ones.
    pub(super) spare: Vec<Substitution>,
    /// The buffer for a substituted line.
    pub(super) line: String,
}

struct Body {
    lines: Rc<[BodyLine]>,
    /// Its `.macro`, if the defaults there follow from that text alone.
    header: Option<StatementId>,
    /// Calls of this macro so far, which is what `\+` stands for.
    calls: u64,
}

/// The directives that open and close one kind of body.
pub(super) struct Brackets {
    openers: &'static [&'static str],
    closers: &'static [&'static str],
}

const MACRO: Brackets = Brackets { openers: &[".macro"], closers: &[".endm", ".endmacro"] };
pub(super) const REPEAT: Brackets = Brackets {
    openers: &[".rept", ".rep", ".irp", ".irpc", ".for", ".while"],
    closers: &[".endr", ".endrept"],
};

impl Macros {
    /// The name under which a macro is kept.
    #[inline]
    pub fn key(&mut self, names: &mut Names, name: Name) -> Name {
        if !self.ignores_case {
            return name;
        }
        let known = self.lower_case.entry(name);
        *known.get_or_insert_with(|| names.intern(&names.text(name).to_ascii_lowercase()))
    }

    #[inline]
    pub fn find(&self, key: Name) -> Option<MacroId> {
        self.by_name.get(key).filter(|_| !self.disabled)
    }
}

impl Expander {
    pub fn define_macro(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        let named = parser.name();
        eval.start_recording(parser, may_remember(parser));
        let parameters = named.and_then(|_| parameters(parser, eval));
        let header = eval.has_read_no_symbol(parser).then(|| parser.statement());
        let (lines, last_line) = self.body(parser, &MACRO)?;
        let (name, span) = named?;
        let macros = &mut self.macros;
        let parameters = parameters.inspect_err(|_| _ = macros.poisoned.insert(name))?;
        let key = macros.key(&mut parser.trace.names, name);
        if let Some(earlier) = macros.by_name.get(key) {
            let message =
                format!("macro `{}` is defined already; remove it first with `.purgem`", parser.quote(name));
            let first = macros.defined[earlier].span;
            let diagnostic = Diagnostic::new(Code::Redefinition, span, message);
            return Err(parser.report(diagnostic.with_note(first, "first defined here")));
        }
        *macros.by_name.entry(key) = Some(MacroId::new(macros.defined.len()));
        macros.defined.push(Macro { name, span, parameters, last_line });
        macros.bodies.push(Body { lines, header, calls: 0 });
        Ok(())
    }

    /// Takes the lines up to the directive that closes the current one, whose line is given too.
    pub(super) fn body(&mut self, parser: &mut Parser, brackets: &Brackets) -> Parsed<(Rc<[BodyLine]>, u32)> {
        let start = (self.frame.next, self.frame.part);
        let ignores_case = parser.quirks.body_ignores_case;
        let is_among = |names: &[&str], head: &str| {
            names.iter().any(|&name| name == head || ignores_case && name.eq_ignore_ascii_case(head))
        };
        let mut lines = Vec::new();
        let mut depth = 0usize;
        while let Some(line) = self.line_of_frame(parser) {
            let statement = self.substituted(parser, line);
            let statements = &parser.trace.statements;
            let text = statements.text(statement);
            let head = &text[statements.tokens(statement)[statements.command_index(statement)].range()];
            if is_among(brackets.closers, head) {
                let Some(outer) = depth.checked_sub(1) else { return Ok((lines.into(), line.line)) };
                depth = outer;
            }
            depth += usize::from(is_among(brackets.openers, head));
            lines.push(BodyLine { statement, has_backslash: text.contains('\\'), ..line });
        }
        if !parser.budget.is_running() {
            return Err(Failed);
        }
        // While the closer is not typed yet, the lines below are most likely not meant as the body.
        (self.frame.next, self.frame.part) = start;
        let message = format!("this `{}` is never closed; add `{}`", parser.head_text(), brackets.closers[0]);
        Err(parser.fail_at_head(Code::Macro, message))
    }

    pub fn call_macro(&mut self, parser: &mut Parser, eval: &mut Evaluator, id: MacroId) -> Parsed<()> {
        let macros = &mut self.macros;
        let mut substitution = macros.spare.pop().unwrap_or_default();
        let called = &macros.defined[id];
        substitution.reset(called.parameters.iter().map(|parameter| parameter.name), parser);
        eval.start_recording(parser, may_remember(parser));
        macro_arguments(parser, eval, called, &mut substitution).inspect_err(|_| self.has_gap = true)?;
        let body = &mut macros.bodies[id.index()];
        let header = body.header.filter(|_| eval.has_read_no_symbol(parser));
        let arguments = header.map(|header| Arguments::Call(parser.statement(), header));
        substitution.memo =
            arguments.and_then(|known| self.cache.substitutions.start(known, body.lines.len()));
        substitution.call = Some(macros.calls);
        substitution.round = body.calls;
        macros.calls += 1;
        body.calls += 1;
        let lines = Lines::Body(body.lines.clone(), substitution);
        self.push_frame(parser, ExpansionKind::Macro(id), lines)
    }

    /// `.exitm` leaves the innermost macro or repeat.
    pub fn exit_macro(&mut self, parser: &mut Parser) -> Parsed<()> {
        if let Lines::File(_) = self.frame.lines {
            return Err(parser.fail_at_head(Code::Macro, "`.exitm` is outside any macro"));
        }
        self.conditions.truncate(self.frame.conditions);
        self.frame.exited = true;
        Ok(())
    }

    pub fn purge_macro(&mut self, parser: &mut Parser) -> Parsed<()> {
        let (name, span) = parser.name()?;
        let key = self.macros.key(&mut parser.trace.names, name);
        if self.macros.by_name.entry(key).take().is_none() && !self.macros.poisoned.contains(&name) {
            let message = format!("there is no macro `{}` to remove", parser.quote(name));
            return Err(parser.fail(Code::Macro, span, message));
        }
        Ok(())
    }

    /// CLRX's `local`, which gives names that are new in each call.
    pub fn local_names(&mut self, parser: &mut Parser) -> Parsed<()> {
        while !parser.at_end() {
            let (name, span) = parser.name()?;
            let (Lines::Body(_, substitution), true) = (&mut self.frame.lines, parser.altmacro) else {
                let message = "`local` works only in a macro, and after `.altmacro`";
                return Err(parser.fail(Code::Macro, span, message));
            };
            substitution.add_local(name, &format!(".LL{}", self.macros.locals));
            self.macros.locals += 1;
            parser.eat(Kind::Comma);
        }
        Ok(())
    }
}

fn parameters(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<Vec<Parameter>> {
    let mut parameters = Vec::<Parameter>::new();
    parser.eat(Kind::Comma);
    while !parser.at_end() {
        if parameters.last().is_some_and(|last| last.variadic) {
            return Err(parser.unexpected("the end of the line after a `:vararg` parameter"));
        }
        let (name, span) = parser.name()?;
        if parameters.len() == PARAMETERS {
            let message = format!("a macro has at most {PARAMETERS} parameters");
            return Err(parser.fail(Code::Limit, span, message));
        }
        if parameters.iter().any(|earlier| earlier.name == name) {
            let message = format!("there are two parameters `{}`", parser.quote(name));
            return Err(parser.fail(Code::Macro, span, message));
        }
        let mut parameter =
            Parameter { name, span, default: String::new(), required: false, variadic: false };
        while parser.eat(Kind::Colon) {
            if parser.eat_word("req") {
                parameter.required = true;
            } else if parser.eat_word("vararg") {
                parameter.variadic = true;
            } else {
                return Err(parser.unexpected("`req` or `vararg`"));
            }
        }
        if parser.eat(Kind::Equal) {
            match parser.quirks.arguments_by_character {
                true => argument_by_character(parser, eval, &mut parameter.default)?,
                false => plain_argument(parser, &mut parameter.default)?,
            }
        }
        parameters.push(parameter);
        parser.eat(Kind::Comma);
    }
    Ok(parameters)
}
