//! `.rept`, `.irp` and `.irpc`, and the rounds of CLRX's loops.

use std::ops::Range;

use super::{Arguments, REPEAT, Substitution};
use crate::lexer::Kind;
use crate::program::ExpansionKind;
use crate::statements::StatementId;
use crate::walk::{Lines, Parsed, Walk};

/// The rounds of a repeat, and the value of its parameter in each if it has one.
struct Rounds {
    count: u64,
    substitution: Substitution,
    values: Vec<Range<usize>>,
}

impl Walk<'_> {
    pub(crate) fn repeat_count(&mut self) -> Parsed<()> {
        let count = self.absolute_in(0..=i64::MAX, "the count");
        let (count, mut start) = (count.map(|count| count as u64), self.repeat_start());
        self.repeat_while(count, |walk, round| {
            match round {
                0 => start = walk.repeat_start(),
                1 => walk.foresee(start, count.map_or(0, |count| count - 1)),
                _ => {}
            }
            true
        })
    }

    /// Runs up to `count` rounds, for as long as `goes_on` says so of the next one's number.
    pub(crate) fn repeat_while(
        &mut self,
        count: Parsed<u64>,
        goes_on: impl FnMut(&mut Self, u64) -> bool,
    ) -> Parsed<()> {
        let mut substitution = Substitution::default();
        substitution.reset([].into_iter(), &self.macros, self.options);
        // No symbol reaches the body's text, whatever the count has read.
        let ((), directive) = self.read_arguments(|_| ());
        self.repeat(count.map(|count| Rounds { count, substitution, values: Vec::new() }), directive, goes_on)
    }

    pub(crate) fn repeat_values(&mut self) -> Parsed<()> {
        let (rounds, directive) = self.read_arguments(|walk| walk.listed_rounds(false));
        self.repeat(rounds, directive, |_, _| true)
    }

    pub(crate) fn repeat_characters(&mut self) -> Parsed<()> {
        let (rounds, directive) = self.read_arguments(|walk| walk.listed_rounds(true));
        let rounds = rounds.map(|Rounds { substitution, .. }| {
            let characters = substitution.text.char_indices();
            let values: Vec<_> =
                characters.map(|(start, character)| start..start + character.len_utf8()).collect();
            Rounds { count: (values.len() as u64).max(self.is_clrx().into()), substitution, values }
        });
        self.repeat(rounds, directive, |_, _| true)
    }

    fn listed_rounds(&mut self, is_characters: bool) -> Parsed<Rounds> {
        let (name, _) = self.name()?;
        if !self.eat(Kind::Comma) && !self.is_clrx() {
            return Err(self.unexpected("`,`"));
        }
        let (mut substitution, mut values, mut count) = (Substitution::default(), Vec::new(), 0);
        substitution.reset([name].into_iter(), &self.macros, self.options);
        substitution.call = Some(self.macros.calls);
        if self.is_clrx() && is_characters {
            let rest = self.rest();
            substitution.text = self.program.span_text(rest).split_whitespace().collect();
        }
        while !self.at_end() {
            let value = self.argument(&mut substitution.text, false)?;
            // Values that are left out at the end give no rounds.
            count = if value.is_some() { values.len() as u64 + 1 } else { count };
            values.push(value.unwrap_or_default());
            self.eat(Kind::Comma);
        }
        // In CLRX an empty list has one empty value.
        Ok(Rounds { count: count.max(self.is_clrx().into()), substitution, values })
    }

    /// Takes the body even if the directive is broken, so that its `.endr` is no second error.
    /// `directive` is given if the values follow from its text alone.
    fn repeat(
        &mut self,
        rounds: Parsed<Rounds>,
        directive: Option<StatementId>,
        mut goes_on: impl FnMut(&mut Self, u64) -> bool,
    ) -> Parsed<()> {
        let rounds = rounds.and_then(|rounds| self.end().map(|()| rounds));
        let (lines, _) = self.body(&REPEAT)?;
        let Rounds { count, substitution, values } = rounds.inspect_err(|_| {
            self.program.undecided.push(self.cursor.statement);
            self.program.undecided.extend(lines.iter().map(|line| line.statement));
            lines.iter().for_each(|line| self.poison_definition(line.statement));
            self.hold_place();
        })?;
        let run = |walk: &mut Self| {
            for round in 0..count {
                if !goes_on(walk, round) {
                    break;
                }
                let frame = &mut walk.frames.current;
                let (Lines::Body(_, substitution), false) = (&mut frame.lines, frame.exited) else { break };
                (frame.next, substitution.round) = (0, round);
                if let Some((_, value)) = substitution.arguments.first_mut() {
                    *value = values.get(round as usize).cloned();
                }
                let value = round.min(values.len() as u64) as u32;
                walk.run_body(directive.map(|directive| Arguments::Value(directive, value)));
                walk.count_line();
                if !walk.frames.is_running() {
                    break;
                }
            }
        };
        self.expand(ExpansionKind::Repeat, Lines::Body(lines, substitution), run).map(drop)
    }
}
