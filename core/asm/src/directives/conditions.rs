//! `.if` and its kin.

use crate::code::Code;
use crate::diagnostic::Span;
use crate::expression::{Node, Unresolved};
use crate::interner::Name;
use crate::lexer::Kind;
use crate::walk::{Failed, Parsed, Walk};

pub(crate) struct Condition {
    span: Span,
    state: State,
    had_else: bool,
    /// The symbol that an `.ifdef` or `.ifndef` found undefined.
    pub(super) undefined: Option<Name>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Running,
    /// No branch has run yet.
    Waiting,
    /// A branch has run, or the whole condition is inside a skipped one.
    Done,
    /// The condition has no value, so no branch runs, and what any of them defines has no value either.
    Blind,
}

impl Walk<'_> {
    #[inline]
    pub(crate) fn is_skipping(&self) -> bool {
        self.conditions.last().is_some_and(|condition| condition.state != State::Running)
    }

    pub(crate) fn is_skipping_blindly(&self) -> bool {
        self.conditions.last().is_some_and(|condition| condition.state == State::Blind)
    }

    pub(crate) fn open_condition(&mut self, test: fn(&mut Walk) -> Parsed<bool>) -> Parsed<()> {
        // CLRX has an `.elseif` for every test.
        if self.is_clrx() && self.program.span_text(self.cursor.head).as_bytes()[1] | 0x20 == b'e' {
            return self.further_branch(false, test);
        }
        let state = match self.conditions.last().map(|outer| outer.state) {
            None | Some(State::Running) => State::Waiting,
            Some(State::Blind) => State::Blind,
            Some(State::Waiting | State::Done) => State::Done,
        };
        self.conditions.push(Condition { span: self.cursor.head, state, had_else: false, undefined: None });
        self.branch(test)
    }

    pub(super) fn next_branch(&mut self, is_last: bool) -> Parsed<()> {
        self.further_branch(is_last, if is_last { |_| Ok(true) } else { |walk| Ok(walk.absolute()? != 0) })
    }

    fn further_branch(&mut self, is_last: bool, test: fn(&mut Walk) -> Parsed<bool>) -> Parsed<()> {
        if std::mem::replace(&mut self.innermost()?.had_else, is_last) {
            self.innermost()?.had_else = true;
            return Err(self.fail(
                Code::Syntax,
                self.cursor.head,
                "this condition has had its `.else` already",
            ));
        }
        self.branch(test)
    }

    fn branch(&mut self, test: fn(&mut Walk) -> Parsed<bool>) -> Parsed<()> {
        let state = match self.innermost()?.state {
            State::Waiting => match test(self).and_then(|holds| self.end().map(|()| holds)) {
                Ok(true) => State::Running,
                Ok(false) => State::Waiting,
                Err(_) => {
                    self.hold_place();
                    State::Blind
                }
            },
            State::Running | State::Done => State::Done,
            State::Blind => State::Blind,
        };
        if state == State::Blind {
            self.program.undecided.push(self.cursor.statement);
        }
        self.innermost()?.state = state;
        self.rest();
        Ok(())
    }

    pub(super) fn close_condition(&mut self) -> Parsed<()> {
        self.innermost()?;
        self.conditions.pop();
        Ok(())
    }

    fn innermost(&mut self) -> Parsed<&mut Condition> {
        let Some(index) = self.conditions.len().checked_sub(1) else {
            let message = format!("`{}` has no `.if` before it", self.program.span_text(self.cursor.head));
            return Err(self.fail(Code::Syntax, self.cursor.head, message));
        };
        Ok(&mut self.conditions[index])
    }

    /// Closes all but the first `kept` conditions, which their source has left open.
    pub(crate) fn report_open_conditions(&mut self, kept: usize) {
        if let Some(open) = self.conditions.get(kept).filter(|_| self.frames.is_running()) {
            let span = open.span;
            self.frames.lost_lines |= self.is_skipping();
            self.fail(Code::Syntax, span, "this condition is never closed; add `.endif`");
        }
        self.conditions.truncate(kept);
    }

    pub(super) fn is_blank(&mut self) -> bool {
        let rest = self.rest();
        rest.start == rest.end
    }

    pub(super) fn texts_are_equal(&mut self) -> Parsed<bool> {
        let first = self.peek();
        while !matches!(self.peek().kind, Kind::Comma | Kind::End) {
            self.next();
        }
        let left = self.span_from(first);
        self.comma()?;
        let right = self.rest();
        let (left, right) = (self.program.span_text(left), self.program.span_text(right));
        Ok(left == right || self.is_clrx() && crate::clrx::squeezed(left) == crate::clrx::squeezed(right))
    }

    pub(super) fn strings_are_equal(&mut self) -> Parsed<bool> {
        let left = self.expect(Kind::String, "a string in double quotes")?;
        self.comma()?;
        let right = self.expect(Kind::String, "a string in double quotes")?;
        Ok(self.text(left) == self.text(right))
    }

    /// A symbol that is set to an undefined one is not defined.
    pub(super) fn is_defined(&mut self) -> Parsed<bool> {
        let (name, span) = self.name()?;
        let whole = self.used_name(name, span);
        // To ask for a symbol is no mention of it.
        let is_known = self.program.symbols.last(whole).is_some() || self.program.names.text(whole) == ".";
        let value = match is_known {
            true => self.symbol_value(whole, span),
            false => self.expressions.defer(Node::Forward(whole, span)),
        };
        let obstacle = self.resolve(value).map_or_else(|why| why, |resolved| resolved.obstacle());
        match obstacle {
            Unresolved::Undefined(..) => {
                self.innermost()?.undefined = Some(name);
                Ok(false)
            }
            Unresolved::Poisoned => Err(Failed),
            _ => Ok(true),
        }
    }
}
