//! Stops a pass: at `.end`, at a limit, or because its result is no longer wanted.

use gcnls_source::Code;

use super::{Failed, Session};
use crate::limits;
use crate::program::{Diagnostic, ExpansionKind, Span};
use crate::syntax::FileId;

const LINES_BETWEEN_POLLS: usize = 4096;

#[derive(Default)]
pub(crate) struct Budget {
    pub work: Work,
    stop: Option<Stop>,
    pub is_exceeded: bool,
}

/// What a pass has used of its limits.
#[derive(Clone, Copy, Default)]
pub(crate) struct Work {
    lines: usize,
    text_bytes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop {
    Ended,
    Abandoned,
}

impl Work {
    /// The total if the work since `earlier` is done so many more `times`.
    pub fn extrapolated(self, earlier: Work, times: u64) -> Work {
        let grown = |now: usize, before: usize| {
            let more = ((now - before) as u64).saturating_mul(times);
            now + more.min(u32::MAX.into()) as usize
        };
        let lines = grown(self.lines, earlier.lines);
        Work { lines, text_bytes: grown(self.text_bytes, earlier.text_bytes) }
    }

    /// The limit and its unit.
    pub fn passed_limit(self) -> Option<(usize, &'static str)> {
        let lines = (self.lines > limits::LINES).then_some((limits::LINES, "lines"));
        lines.or((self.text_bytes > limits::TEXT_BYTES).then_some((limits::TEXT_BYTES, "bytes of text")))
    }
}

impl Budget {
    #[inline]
    pub fn is_running(&self) -> bool {
        self.stop.is_none()
    }

    pub fn is_abandoned(&self) -> bool {
        self.stop == Some(Stop::Abandoned)
    }

    /// Stops reading, as at the end of the source.
    pub fn end(&mut self) {
        self.stop = Some(Stop::Ended);
    }

    /// Stops the pass. What would follow from the unread rest, such as undefined labels, is not reported.
    pub fn abandon(&mut self) {
        self.stop = Some(Stop::Abandoned);
    }

    /// Counts a line, and says whether it is time to [`Session::poll`].
    #[inline]
    pub fn count_line(&mut self) -> bool {
        self.work.lines += 1;
        self.work.lines.is_multiple_of(LINES_BETWEEN_POLLS)
    }
}

impl Session<'_> {
    /// Counts work of the current statement that is worth a line.
    pub fn count_work(&mut self) {
        if self.budget.count_line() {
            self.poll(None);
        }
    }

    /// Counts text, if an expansion gave it. A file on its own cannot run away.
    #[inline]
    pub fn count_text(&mut self, bytes: usize) {
        self.budget.work.text_bytes += if self.expansion.is_some() { bytes } else { 0 };
        if self.budget.work.text_bytes > limits::TEXT_BYTES {
            self.poll(None);
        }
    }

    /// Checks the limits. `line` is the line being read, if it is not that of the last step.
    #[cold]
    pub fn poll(&mut self, line: Option<(FileId, usize)>) {
        if self.files.cancelled() {
            self.budget.abandon();
        }
        let names = (self.trace.names.count() > limits::NAMES).then_some((limits::NAMES, "names"));
        if let Some((limit, unit)) = self.budget.work.passed_limit().or(names) {
            let span = self.responsible_span(line);
            self.exceed(span, format!("the source expands to more than the limit of {limit} {unit} here"));
        }
    }

    /// The outermost macro call or repeat under way, or else the current line.
    pub fn responsible_span(&mut self, line: Option<(FileId, usize)>) -> Span {
        let bodies = self.trace.expansions_from(self.expansion);
        if let Some(outermost) = bodies.filter(|open| !matches!(open.kind, ExpansionKind::Include(_))).last()
        {
            return self.trace.span(outermost.call);
        }
        let last = self.trace.steps.last().map(|step| (step.file, step.line as usize));
        let (file, line) = line.or(last).unwrap_or_default();
        self.line_span(file, line)
    }

    /// Abandons the pass at a limit.
    #[cold]
    pub fn exceed(&mut self, span: Span, message: String) -> Failed {
        self.budget.is_exceeded = true;
        self.abandon_with(Diagnostic::new(Code::Limit, span, message))
    }

    pub fn abandon_with(&mut self, diagnostic: Diagnostic) -> Failed {
        if !self.budget.is_abandoned() {
            self.budget.abandon();
            self.reports.diagnostics.push(diagnostic);
        }
        Failed
    }
}
