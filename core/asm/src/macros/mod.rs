//! Macros and repeats. Both keep a body of lines and run it with text substituted.

mod arguments;
mod foresight;
mod memo;
mod repeat;
mod substitute;

use std::rc::Rc;

use foldhash::HashSet;
use memo::Arguments;
pub(crate) use memo::Substitutions;
pub(crate) use substitute::Substitution;

use crate::code::Code;
use crate::diagnostic::Diagnostic;
use crate::interner::{ByName, Name};
use crate::lexer::Kind;
use crate::limits::PARAMETERS;
use crate::program::{ExpansionKind, Macro, MacroId, Parameter};
use crate::source::FileId;
use crate::statements::StatementId;
use crate::walk::{Failed, Lines, Parsed, Walk};

#[derive(Clone, Copy)]
pub(crate) struct BodyLine {
    pub statement: StatementId,
    pub file: FileId,
    pub line: u32,
    pub part: u32,
    pub has_backslash: bool,
}

#[derive(Default)]
pub(crate) struct Macros {
    by_name: ByName<Option<MacroId>>,
    /// One for each of the program's macros.
    bodies: Vec<Body>,
    /// Macros whose definition was broken, or under a condition with no value.
    poisoned: HashSet<Name>,
    /// Calls so far, which is what `\@` stands for.
    calls: u64,
    pub alternate: bool,
    pub disabled: bool,
    /// Whether the case of a macro's name does not count, as in CLRX.
    pub ignores_case: bool,
    lower_case: ByName<Option<Name>>,
    /// Buffers of finished calls, for the next ones.
    spare: Vec<Substitution>,
    line: String,
}

struct Body {
    lines: Rc<[BodyLine]>,
    /// Its `.macro`, if the defaults there follow from that text alone.
    header: Option<StatementId>,
    /// Calls of this macro so far, which is what `\+` stands for.
    calls: u64,
}

/// The directives that open and close one kind of body.
struct Brackets {
    openers: &'static [&'static str],
    closers: &'static [&'static str],
}

const MACRO: Brackets = Brackets { openers: &[".macro"], closers: &[".endm", ".endmacro"] };
const REPEAT: Brackets = Brackets {
    openers: &[".rept", ".rep", ".irp", ".irpc", ".for", ".while"],
    closers: &[".endr", ".endrept"],
};

impl Macros {
    #[inline]
    pub fn named(&self, name: Name) -> Option<MacroId> {
        self.by_name.get(name).filter(|_| !self.disabled)
    }

    pub fn poison(&mut self, name: Name) {
        self.poisoned.insert(name);
    }

    pub fn is_poisoned(&self, name: Name) -> bool {
        self.poisoned.contains(&name)
    }
}

impl Walk<'_> {
    /// The name under which a macro is kept.
    #[inline]
    pub(crate) fn macro_key(&mut self, name: Name) -> Name {
        if !self.macros.ignores_case {
            return name;
        }
        let names = &mut self.program.names;
        *self
            .macros
            .lower_case
            .entry(name)
            .get_or_insert_with(|| names.intern(&names.text(name).to_ascii_lowercase()))
    }

    pub(crate) fn define_macro(&mut self) -> Parsed<()> {
        let named = self.name();
        let (parameters, header) = self.read_arguments(|walk| named.and_then(|_| walk.parameters()));
        let (lines, last_line) = self.body(&MACRO)?;
        let (name, span) = named?;
        let parameters = parameters.inspect_err(|_| self.macros.poison(name))?;
        let key = self.macro_key(name);
        if let Some(earlier) = self.macros.by_name.get(key) {
            let message =
                format!("macro `{}` is defined already; remove it first with `.purgem`", self.quote(name));
            let earlier = self.program.macros[earlier].span;
            self.report(
                Diagnostic::new(Code::Redefinition, span, message).with_note(earlier, "first defined here"),
            );
            return Err(Failed);
        }
        *self.macros.by_name.entry(key) = Some(MacroId::new(self.program.macros.len()));
        self.program.macros.push(Macro { name, span, parameters, last_line });
        self.macros.bodies.push(Body { lines, header, calls: 0 });
        Ok(())
    }

    /// Runs `read`, and gives the current statement too if its text alone decides what was read.
    ///
    /// It does not if a symbol's value went in, as with `\%i`, or under `.altmacro`, which reads a text another way.
    fn read_arguments<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> (T, Option<StatementId>) {
        self.reads.begin(!self.macros.alternate && !self.options.without_caches);
        let result = read(self);
        (result, self.reads.end_without_symbols().then_some(self.cursor.statement))
    }

    fn parameters(&mut self) -> Parsed<Vec<Parameter>> {
        let mut parameters = Vec::<Parameter>::new();
        self.eat(Kind::Comma);
        while !self.at_end() {
            if parameters.last().is_some_and(|last| last.variadic) {
                return Err(self.unexpected("the end of the line after a `:vararg` parameter"));
            }
            let (name, span) = self.name()?;
            if parameters.len() == PARAMETERS {
                return Err(self.fail(
                    Code::Limit,
                    span,
                    format!("a macro has at most {PARAMETERS} parameters"),
                ));
            }
            if parameters.iter().any(|earlier| earlier.name == name) {
                return Err(self.fail(
                    Code::Macro,
                    span,
                    format!("there are two parameters `{}`", self.quote(name)),
                ));
            }
            let mut parameter =
                Parameter { name, span, default: String::new(), required: false, variadic: false };
            while self.eat(Kind::Colon) {
                if self.eat_word("req") {
                    parameter.required = true;
                } else if self.eat_word("vararg") {
                    parameter.variadic = true;
                } else {
                    return Err(self.unexpected("`req` or `vararg`"));
                }
            }
            if self.eat(Kind::Equal) {
                match self.is_clrx() {
                    true => self.clrx_argument(&mut parameter.default, false)?,
                    false => self.plain_argument(&mut parameter.default)?,
                }
            }
            parameters.push(parameter);
            self.eat(Kind::Comma);
        }
        Ok(parameters)
    }

    /// Takes the lines up to the directive that closes the current one, whose line is given too.
    fn body(&mut self, brackets: &Brackets) -> Parsed<(Rc<[BodyLine]>, u32)> {
        let (mut lines, mut depth, first) =
            (Vec::new(), 0usize, (self.frames.current.next, self.frames.current.part));
        let is_clrx = self.is_clrx();
        let is_among = |names: &[&str], head: &str| {
            names.iter().any(|&name| name == head || is_clrx && name.eq_ignore_ascii_case(head))
        };
        while let Some(line) = self.next_line() {
            let line = self.substituted(line);
            let text = self.program.statements.text(line.statement);
            let head = &text[self.program.statements.tokens(line.statement)
                [self.program.statements.command_index(line.statement)]
            .range()];
            if is_among(brackets.closers, head) {
                let Some(outer) = depth.checked_sub(1) else { return Ok((lines.into(), line.line)) };
                depth = outer;
            }
            depth += usize::from(is_among(brackets.openers, head));
            lines.push(BodyLine { has_backslash: text.contains('\\'), ..line });
        }
        if !self.frames.is_running() {
            return Err(Failed);
        }
        // While the closer is not typed yet, the lines below are most likely not meant as the body.
        (self.frames.current.next, self.frames.current.part) = first;
        let message = format!(
            "this `{}` is never closed; add `{}`",
            self.program.span_text(self.cursor.head),
            brackets.closers[0]
        );
        Err(self.fail(Code::Macro, self.cursor.head, message))
    }

    pub(crate) fn call_macro(&mut self, id: MacroId) -> Parsed<()> {
        let mut substitution = self.macros.spare.pop().unwrap_or_default();
        let (read, call) = self.read_arguments(|walk| walk.macro_arguments(id, &mut substitution));
        read.map_err(|_| self.hold_place())?;
        let body = &mut self.macros.bodies[id.index()];
        (substitution.call, substitution.round) = (Some(self.macros.calls), body.calls);
        (self.macros.calls, body.calls) = (self.macros.calls + 1, body.calls + 1);
        let arguments = call.zip(body.header).map(|(call, header)| Arguments::Call(call, header));
        let lines = Lines::Body(body.lines.clone(), substitution);
        if let Lines::Body(_, used) =
            self.expand(ExpansionKind::Macro(id), lines, |walk| walk.run_body(arguments))?
        {
            self.macros.spare.push(used);
        }
        Ok(())
    }

    /// `arguments` is `None` where they may depend on symbols.
    fn run_body(&mut self, arguments: Option<Arguments>) {
        if let Lines::Body(lines, substitution) = &mut self.frames.current.lines {
            substitution.memo =
                arguments.and_then(|known| self.cache.substitutions.start(known, lines.len()));
        }
        self.run_lines();
        // As in LLVM, a condition that holds may stay open past the end of a body.
        if self.is_skipping() {
            self.report_open_conditions(self.frames.current.conditions);
        }
    }

    /// `.exitm` leaves the innermost macro or repeat.
    pub(crate) fn exit_macro(&mut self) -> Parsed<()> {
        if let Lines::File(_) = self.frames.current.lines {
            return Err(self.fail(Code::Macro, self.cursor.head, "`.exitm` is outside any macro"));
        }
        self.conditions.truncate(self.frames.current.conditions);
        self.frames.current.exited = true;
        Ok(())
    }

    pub(crate) fn purge_macro(&mut self) -> Parsed<()> {
        let (name, span) = self.name()?;
        let key = self.macro_key(name);
        if self.macros.by_name.entry(key).take().is_none() && !self.macros.is_poisoned(name) {
            return Err(self.fail(
                Code::Macro,
                span,
                format!("there is no macro `{}` to remove", self.quote(name)),
            ));
        }
        Ok(())
    }

    pub(crate) fn stray_closer(&mut self) -> Parsed<()> {
        let message = format!("`{}` closes nothing", self.program.span_text(self.cursor.head));
        Err(self.fail(Code::Macro, self.cursor.head, message))
    }
}
