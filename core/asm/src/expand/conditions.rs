//! `.if` and its kin, and the lines that they skip.

use super::{BodyLine, Expander};
use crate::eval::{Evaluator, Ident};
use crate::parser::Parser;
use crate::prelude::*;
use crate::syntax::StatementId;

pub(super) struct Condition {
    span: Span,
    state: State,
    had_else: bool,
    /// The symbol that an `.ifdef` or `.ifndef` found undefined.
    undefined: Option<Name>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Running,
    /// No branch has run yet.
    Waiting,
    /// A branch has run, or the whole condition is inside a skipped one.
    Done,
    /// The condition has no value, so no branch runs, and what any of them defines has no value either.
    Undecided,
}

/// Which branch of a condition a directive starts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Branch {
    If,
    ElseIf,
    Else,
}

/// What the operands of a conditional directive come to.
pub(crate) struct Verdict {
    pub holds: bool,
    /// The symbol that it asked for, if that is undefined.
    pub undefined: Option<Name>,
}

impl From<bool> for Verdict {
    fn from(holds: bool) -> Self {
        Self { holds, undefined: None }
    }
}

impl Expander {
    #[inline]
    pub fn is_skipping(&self) -> bool {
        self.conditions.last().is_some_and(|condition| condition.state != State::Running)
    }

    pub fn is_in_condition(&self) -> bool {
        !self.conditions.is_empty()
    }

    /// The symbol that the innermost condition found undefined.
    pub fn undefined_in_condition(&self) -> Option<Name> {
        self.conditions.last()?.undefined
    }

    /// Starts a branch. `test` reads the directive's operands, if the branch can run at all.
    pub fn branch(
        &mut self,
        parser: &mut Parser,
        branch: Branch,
        test: impl FnOnce(&mut Parser) -> Parsed<Verdict>,
    ) -> Parsed<()> {
        self.decisions += 1;
        if branch == Branch::If {
            let state = match self.conditions.last().map(|outer| outer.state) {
                None | Some(State::Running) => State::Waiting,
                Some(State::Undecided) => State::Undecided,
                Some(State::Waiting | State::Done) => State::Done,
            };
            self.conditions.push(Condition { span: parser.head(), state, had_else: false, undefined: None });
        }
        let condition = self.conditions.last_mut().ok_or_else(|| refuse_stray(parser))?;
        if condition.had_else {
            return Err(parser.fail_at_head(Code::Syntax, "this condition has had its `.else` already"));
        }
        condition.had_else = branch == Branch::Else;
        condition.state = match condition.state {
            State::Waiting => {
                let verdict = test(parser)
                    .inspect(|found| condition.undefined = found.undefined.or(condition.undefined));
                let holds = verdict.and_then(|verdict| parser.end().map(|()| verdict.holds));
                self.has_gap |= holds.is_err();
                holds.map_or(State::Undecided, |holds| if holds { State::Running } else { State::Waiting })
            }
            State::Running | State::Done => State::Done,
            State::Undecided => State::Undecided,
        };
        if condition.state == State::Undecided {
            self.undecided.push(parser.statement());
        }
        parser.rest();
        Ok(())
    }

    pub fn close_condition(&mut self, parser: &mut Parser) -> Parsed<()> {
        self.decisions += 1;
        self.conditions.pop().map(drop).ok_or_else(|| refuse_stray(parser))
    }

    /// Closes all but the first `kept` conditions, which their source has left open.
    pub fn report_open_conditions(&mut self, session: &mut Session, kept: usize) {
        if let Some(open) = self.conditions.get(kept).filter(|_| session.budget.is_running()) {
            session.reports.lost_lines |= self.is_skipping();
            session.fail(Code::Syntax, open.span, "this condition is never closed; add `.endif`");
        }
        self.conditions.truncate(kept);
    }

    /// The name that says what a skipped line does, and the number of tokens before it.
    pub fn skipped_command(&mut self, session: &mut Session, line: BodyLine) -> Option<(Name, usize)> {
        let tokens = session.trace.statements.tokens(line.statement);
        let is_pasted = tokens.iter().take(2).any(|token| token.kind == Kind::Backslash);
        let statement = if is_pasted { self.substituted(session, line) } else { line.statement };
        let index = session.trace.statements.command_index(statement);
        Some((session.trace.statements.tokens(statement)[index].name()?, index))
    }

    /// Passes over a skipped line that is no conditional directive.
    pub fn pass_over(&mut self, session: &mut Session, eval: &mut Evaluator, line: BodyLine) {
        if self.conditions.last().is_some_and(|condition| condition.state == State::Undecided) {
            let statement = self.substituted(session, line);
            self.leave_undecided(session, eval, statement);
        }
    }

    /// Notes a statement that may or may not run, and poisons what it would define.
    pub(super) fn leave_undecided(&mut self, session: &mut Session, eval: &mut Evaluator, line: StatementId) {
        self.undecided.push(line);
        let &[first, second, ..] = session.trace.statements.tokens(line) else { return };
        let Some(head) = first.name() else { return };
        let span = session.statement_span();
        match (session.trace.names.text(head), second.kind, second.name()) {
            (_, Kind::Equal | Kind::Colon, _) => eval.poison_symbol(Ident { name: head, span }),
            (".set" | ".equ" | ".equiv" | ".regvar", _, Some(name)) => {
                eval.poison_symbol(Ident { name, span })
            }
            (".macro", _, Some(name)) => _ = self.macros.poisoned.insert(name),
            (".include", ..) => session.reports.lost_lines = true,
            _ => {}
        }
    }
}

fn refuse_stray(parser: &mut Parser) -> Failed {
    parser.refuse_directive(Code::Syntax, "has no `.if` before it")
}
