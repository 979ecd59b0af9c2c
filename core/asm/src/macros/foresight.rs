//! Refuses a `.rept` after its first round if the others are sure to pass a limit, which saves running millions of lines.

use crate::lexer::Kind;
use crate::program::StepId;
use crate::walk::{Head, Usage, Walk};

/// How far the walk had come when a repeat began.
#[derive(Clone, Copy)]
pub(super) struct Start {
    usage: Usage,
    steps: usize,
}

impl Walk<'_> {
    pub(super) fn repeat_start(&self) -> Start {
        Start { usage: self.frames.usage, steps: self.program.steps.len() }
    }

    /// One round has run since `start`, and so many are `left`.
    pub(super) fn foresee(&mut self, start: Start, left: u64) {
        let usage = self.frames.usage.extrapolated(start.usage, left);
        let mut steps = (start.steps..self.program.steps.len()).map(StepId::new);
        if usage.passed_limit().is_some() && steps.all(|step| self.runs_alike_each_time(step)) {
            self.frames.usage = usage;
            self.poll();
        }
    }

    /// Whether neither a step's text nor what it leads to can depend on the round.
    fn runs_alike_each_time(&mut self, step: StepId) -> bool {
        let written = self.program.statements.text(self.program.written(step).1);
        // A counter, or the value of a symbol as an argument.
        if ["\\@", "\\+", "%"].iter().any(|mark| written.contains(mark)) {
            return false;
        }
        let tokens = self.program.tokens(step);
        let labels = tokens.chunks_exact(2).take_while(|pair| pair[1].kind == Kind::Colon).count();
        let [command, operands @ ..] = &tokens[2 * labels..] else { return true };
        let Some(name) = command.name() else { return true };
        let is_plain_count = operands.iter().all(|token| !matches!(token.kind, Kind::Name | Kind::String));
        match self.head(name) {
            Head::Instruction(_) | Head::Directive(_) | Head::Unknown => true,
            Head::Control(_) => self.program.names.text(name) == ".rept" && is_plain_count,
            Head::Conditional(_) => false,
        }
    }
}
