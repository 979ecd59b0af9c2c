//! Reports each mistake once, however often its line runs.

use foldhash::{HashMap, HashSet};
use gcnls_source::{Code, Severity};

use super::{Failed, Session};
use crate::limits;
use crate::program::{Diagnostic, Location, Span, Step};
use crate::syntax::{FileId, Name};

/// What each unknown name most likely means, among the source's own names.
#[derive(Default)]
pub(crate) struct Spellings(HashMap<Name, Option<Name>>);

impl Spellings {
    /// A search reads all of the source's names, so only the first few unknown ones get one.
    pub fn of(&mut self, name: Name, search: impl FnOnce() -> Option<Name>) -> Option<Name> {
        if self.0.len() == limits::SPELLINGS {
            return *self.0.get(&name)?;
        }
        *self.0.entry(name).or_insert_with(search)
    }
}

#[derive(Default)]
pub(crate) struct Reports {
    pub diagnostics: Vec<Diagnostic>,
    /// The lines that `.print` gave.
    pub printed: Vec<String>,
    /// After an `.end` that an error led to, the pass goes on for navigation alone.
    pub muted: bool,
    /// An include could not be read, or an open condition hid lines, so an unknown name is most likely from there.
    pub lost_lines: bool,
    /// Lines of macros in which `.altmacro` replaced a parameter that has no backslash.
    pub bare_name_lines: HashSet<(FileId, u32)>,
    seen: HashSet<(Location, String)>,
    errors: usize,
    attempts: usize,
}

impl Reports {
    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Grows with each report, even one that is muted or repeats another.
    #[inline]
    pub fn attempts(&self) -> usize {
        self.attempts
    }
}

impl Session<'_> {
    #[cold]
    pub fn fail(&mut self, code: Code, span: Span, message: impl Into<String>) -> Failed {
        self.report(Diagnostic::new(code, span, message))
    }

    /// Gives the error with which a statement stops, if the diagnostic is the end of it.
    #[cold]
    pub fn report(&mut self, diagnostic: Diagnostic) -> Failed {
        self.reports.attempts += 1;
        if !self.reports.muted {
            self.report_always(diagnostic);
        }
        Failed
    }

    pub fn report_always(&mut self, diagnostic: Diagnostic) {
        let Diagnostic { span, severity, .. } = diagnostic;
        if self.reports.seen.insert((self.trace.locate(span), diagnostic.message.clone())) {
            self.add_diagnostic(diagnostic);
            if severity == Severity::Error {
                self.count_error(span);
            }
        }
    }

    /// Adds a diagnostic that is counted already, and names `.altmacro` if that may be the cause.
    pub fn add_diagnostic(&mut self, mut diagnostic: Diagnostic) {
        let step = diagnostic.span.step;
        let calls = self.trace.callers(step).map(|expansion| expansion.call);
        let has_bare_name = |step| {
            let Step { file, line, .. } = self.trace.steps[step];
            self.reports.bare_name_lines.contains(&(file, line))
        };
        let is_affected = std::iter::once(step).chain(calls).any(has_bare_name);
        if diagnostic.severity == Severity::Error && self.quirks.llvm_altmacro && is_affected {
            diagnostic.message += "; `.altmacro` replaced a parameter with no backslash here, as LLVM 22 does, and \
                                   `altmacro = \"llvm14\"` in gcnls.toml turns that off";
        }

        self.reports.diagnostics.push(diagnostic);
    }

    pub fn count_error(&mut self, span: Span) {
        self.reports.errors += 1;
        if self.reports.errors == limits::ERRORS {
            let message = format!("there are {} errors by here, so the rest is not read", limits::ERRORS);
            self.exceed(span, message);
        }
    }

    /// Whether the target is known. The first statement that needs one and finds none says so.
    #[inline]
    pub fn require_target(&mut self, span: Span) -> bool {
        if !self.has_target && !self.reports.diagnostics.iter().any(|found| found.code == Code::Target) {
            let message = format!(
                "no target is set; add `{}` with your GPU's name, pass `--target`, or set `target` in gcnls.toml",
                self.quirks.target_example
            );
            self.reports.diagnostics.insert(0, Diagnostic::new(Code::Target, span, message));
        }
        self.has_target
    }
}
