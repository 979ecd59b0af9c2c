//! An entry in an analysis's list of diagnostics.

use gcnls_flow::{HintFixes, LazyDiagnostic};
use gcnls_source::{Code, Diagnostic, Location, Severity};

use super::Locator;

/// The part of a diagnostic that is needed to count, sort and choose them.
///
/// A source may have thousands, of which few are shown. [`Analysis::describe`](crate::Analysis::describe) writes out
/// the rest for those.
pub struct Finding {
    /// Where it is shown.
    pub location: Location,
    /// With the levels of the settings applied.
    pub severity: Severity,
    /// The check that found it.
    pub code: Code,
    pub(super) detail: Detail,
}

pub(super) enum Detail {
    /// About a file or its settings.
    Ready(Box<Diagnostic>),
    /// About a statement that ran.
    InProgram {
        cause: LazyDiagnostic,
        /// How many macro calls lie between that statement and the line on which the finding is shown.
        call_depth: usize,
    },
}

impl From<Diagnostic> for Finding {
    fn from(diagnostic: Diagnostic) -> Self {
        let Diagnostic { severity, code, .. } = diagnostic;
        Self {
            location: diagnostic.span.clone(),
            severity,
            code,
            detail: Detail::Ready(Box::new(diagnostic)),
        }
    }
}

impl Finding {
    /// Whether it stops a build.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// What the assembler or a rule reported, if the finding comes from one of them.
    pub(crate) fn cause(&self) -> Option<&LazyDiagnostic> {
        match &self.detail {
            Detail::Ready(_) => None,
            Detail::InProgram { cause, .. } => Some(cause),
        }
    }

    /// An analysis without a program has no locator.
    pub(crate) fn describe(&self, locator: Option<&Locator>, fixes: HintFixes) -> Diagnostic {
        match &self.detail {
            Detail::Ready(diagnostic) => Diagnostic::clone(diagnostic),
            Detail::InProgram { cause, call_depth } => {
                let locator = locator.expect("the finding is about the analysis's program");
                let worded = cause.worded_with(locator.program, fixes);
                let frames: Vec<_> = locator.frames(worded.span).collect();
                let located = locator.diagnostic_at(frames[*call_depth], &frames[..*call_depth], &worded);
                Diagnostic { severity: self.severity, ..located }
            }
        }
    }
}
