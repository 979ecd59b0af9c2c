//! `.rept`, `.irp` and `.irpc`, and CLRX's `.while` and `.for`.

use std::ops::Range;

use super::arguments::argument;
use super::macros::REPEAT;
use super::memo::{Arguments, may_remember};
use super::substitute::Substitution;
use super::{Expander, Frame, Lines};
use crate::eval::{Evaluator, Ident};
use crate::parser::{Cursor, Parser};
use crate::prelude::*;
use crate::program::{ExpansionKind, StepId, Value};
use crate::session::Work;
use crate::syntax::StatementId;

pub(super) struct Repeat {
    /// The most rounds.
    count: u64,
    next_round: u64,
    kind: RepeatKind,
    /// The directive, if the values follow from its text alone.
    directive: Option<StatementId>,
}

enum RepeatKind {
    Counted(Progress),
    /// The value of the parameter in each round, as a part of the substitution's text.
    Listed(Vec<Range<usize>>),
    /// The expressions are read again for each round.
    Loop {
        condition: Cursor,
        counter: Option<Counter>,
    },
}

/// The symbol of a `.for`, and the expression for its next value.
#[derive(Clone, Copy)]
struct Counter {
    ident: Ident,
    next: Cursor,
}

impl Counter {
    fn advance(self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        let value = value_at(parser, eval, self.next)?;
        eval.redefine(parser, self.ident, Value::Constant(value)).map(drop)
    }
}

/// How far the pass had come when a repeat began.
#[derive(Clone, Copy, Default)]
struct Progress {
    work: Work,
    steps: usize,
    decisions: usize,
}

/// A repeat, and the substitution for its body.
type Header = (Repeat, Substitution);

impl Repeat {
    /// A repeat with no parameter. Its substitutions can be remembered even if the directive has read symbols.
    fn unchanging(parser: &Parser, count: u64, kind: RepeatKind) -> Header {
        let mut substitution = Substitution::default();
        substitution.reset([].into_iter(), parser);
        let directive = may_remember(parser).then(|| parser.statement());
        (Repeat { count, next_round: 0, kind, directive }, substitution)
    }
}

impl Expander {
    pub fn repeat_count(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        let count = eval.absolute_in(parser, 0..=i64::MAX, "the count");
        let kind = RepeatKind::Counted(Progress::default());
        let repeat = count.map(|count| Repeat::unchanging(parser, count as u64, kind));
        self.repeat(parser, eval, repeat)
    }

    pub fn while_loop(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        let kind = bookmark(parser, eval).map(|condition| RepeatKind::Loop { condition, counter: None });
        let repeat = kind.map(|kind| Repeat::unchanging(parser, u64::MAX, kind));
        self.repeat(parser, eval, repeat)
    }

    pub fn for_loop(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        let repeat = for_header(parser, eval).map(|kind| Repeat::unchanging(parser, u64::MAX, kind));
        self.repeat(parser, eval, repeat)
    }

    /// `.irp`, or `.irpc`.
    pub fn irp(&mut self, parser: &mut Parser, eval: &mut Evaluator, by_character: bool) -> Parsed<()> {
        let header = self.irp_header(parser, eval, by_character);
        self.repeat(parser, eval, header)
    }

    fn irp_header(&self, parser: &mut Parser, eval: &mut Evaluator, by_character: bool) -> Parsed<Header> {
        let mut substitution = Substitution::default();
        eval.start_recording(parser, may_remember(parser));
        let (name, _) = parser.name()?;
        if !parser.eat(Kind::Comma) && parser.quirks.irp_needs_comma {
            return Err(parser.unexpected("`,`"));
        }
        substitution.reset([name].into_iter(), parser);
        substitution.call = Some(self.macros.calls);
        if by_character && parser.quirks.arguments_by_character {
            let rest = parser.rest();
            substitution.text = parser.trace.span_text(rest).split_whitespace().collect();
        }
        let mut values = Vec::new();
        while !parser.at_end() {
            values.push(argument(parser, eval, &mut substitution.text, false)?);
            parser.eat(Kind::Comma);
        }
        let values: Vec<_> = if by_character {
            substitution.text.char_indices().map(|(start, letter)| start..start + letter.len_utf8()).collect()
        } else {
            // Values that are left out at the end give no rounds.
            values.truncate(values.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
            values.into_iter().map(Option::unwrap_or_default).collect()
        };
        let count = parser.quirks.empty_list_rounds.max(values.len() as u64);
        let directive = eval.has_read_no_symbol(parser).then(|| parser.statement());
        Ok((Repeat { count, next_round: 0, kind: RepeatKind::Listed(values), directive }, substitution))
    }

    /// Takes the body even if the directive is broken, so that its `.endr` is no second error.
    fn repeat(&mut self, parser: &mut Parser, eval: &mut Evaluator, header: Parsed<Header>) -> Parsed<()> {
        let header = header.and_then(|header| parser.end().map(|()| header));
        let (lines, _) = self.body(parser, &REPEAT)?;
        let (repeat, substitution) = header.inspect_err(|_| {
            self.undecided.push(parser.statement());
            lines.iter().for_each(|line| self.leave_undecided(parser, eval, line.statement));
            self.has_gap = true;
        })?;
        self.push_frame(parser, ExpansionKind::Repeat, Lines::Body(lines, substitution))?;
        self.frame.repeat = Some(Box::new(repeat));
        if !self.start_round(parser, eval) {
            self.pop_frame(parser);
        }
        Ok(())
    }

    /// Goes to the first line of the current repeat, and says whether it has another round.
    pub(super) fn start_round(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> bool {
        let Frame { lines: Lines::Body(lines, substitution), repeat: Some(repeat), .. } = &mut self.frame
        else {
            return false;
        };
        let round = repeat.next_round;
        if round == repeat.count {
            return false;
        }
        let now =
            Progress { work: parser.budget.work, steps: parser.trace.steps.len(), decisions: self.decisions };
        let mut value = 0;
        match &mut repeat.kind {
            RepeatKind::Counted(start) if round == 0 => *start = now,
            RepeatKind::Counted(start) if round == 1 => foresee(parser, *start, now, repeat.count - 1),
            RepeatKind::Counted(_) => {}
            RepeatKind::Listed(values) => {
                value = round.min(values.len() as u64) as u32;
                substitution.arguments[0].1 = values.get(round as usize).cloned();
            }
            &mut RepeatKind::Loop { condition, counter } => {
                let counter = counter.filter(|_| round > 0);
                let advanced = counter.map_or(Ok(()), |counter| counter.advance(parser, eval));
                if advanced.and_then(|()| value_at(parser, eval, condition)).unwrap_or(0) == 0 {
                    return false;
                }
            }
        }

        let arguments = repeat.directive.map(|directive| Arguments::Value(directive, value));
        substitution.memo = arguments.and_then(|known| self.cache.substitutions.start(known, lines.len()));
        substitution.round = round;
        repeat.next_round += 1;
        self.frame.next = 0;
        !self.frame.exited
    }
}

/// `name = first, condition, next`.
fn for_header(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<RepeatKind> {
    let ident = eval.name_to_define(parser)?;
    parser.expect(Kind::Equal, "`=`")?;
    let first = eval.absolute(parser)?;
    eval.redefine(parser, ident, Value::Constant(first))?;
    parser.comma()?;
    let condition = bookmark(parser, eval)?;
    parser.comma()?;
    Ok(RepeatKind::Loop { condition, counter: Some(Counter { ident, next: bookmark(parser, eval)? }) })
}

/// Reads an expression without asking for its value, and gives the place to read it again from.
fn bookmark(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<Cursor> {
    let start = parser.cursor();
    eval.expression(parser).map(|_| start)
}

fn value_at(parser: &mut Parser, eval: &mut Evaluator, bookmark: Cursor) -> Parsed<i64> {
    parser.detour(bookmark, |parser| {
        let length = parser.trace.text(parser.step).len();
        parser.count_text(length);
        eval.absolute(parser)
    })
}

/// Refuses a `.rept` after its first round if those `left` are sure to pass a limit, which saves running millions of lines.
fn foresee(session: &mut Session, start: Progress, now: Progress, left: u64) {
    let work = now.work.extrapolated(start.work, left);
    // A counter, or the value of a symbol as an argument.
    let depends_on_round = |step| {
        let written = session.trace.statements.text(session.trace.written(StepId::new(step)).1);
        ["\\@", "\\+", "%"].iter().any(|mark| written.contains(mark))
    };
    if work.passed_limit().is_some()
        && now.decisions == start.decisions
        && !(start.steps..now.steps).any(depends_on_round)
    {
        session.budget.work = work;
        session.poll(None);
    }
}
