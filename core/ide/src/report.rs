//! Diagnostics as users see them: at a line and column of a file, with fixes as text edits.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use gcnls_asm::{Code, Severity, Topic};
use gcnls_flow::LazyDiagnostic;

use crate::files::line_starts;

/// Both count from 0, and the column counts bytes of UTF-8.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub path: Arc<Path>,
    pub start: Position,
    pub end: Position,
}

impl Location {
    pub(crate) fn start_of(path: &Path) -> Self {
        Self { path: path.into(), start: Position::default(), end: Position::default() }
    }

    /// Bytes of a text that has no table of lines.
    pub(crate) fn within(path: &Path, text: &str, range: Range<usize>) -> Self {
        let position = |offset: usize| {
            let earlier = line_starts(text).take_while(|&start| start <= offset);
            let (line, start) = earlier.enumerate().last().unwrap_or_default();
            Position { line: line as u32, column: (offset - start) as u32 }
        };
        Self { path: path.into(), start: position(range.start), end: position(range.end) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub location: Location,
    pub severity: Severity,
    pub code: Code,
    /// Which case of its code it is, such as `hazard/m0-lds`.
    pub kind: Option<&'static Topic>,
    pub message: String,
    pub related: Vec<Related>,
    pub fixes: Vec<QuickFix>,
}

impl Report {
    pub(crate) fn new(code: Code, location: Location, message: impl Into<String>) -> Self {
        let (severity, message) = (code.severity(), message.into());
        Self { location, severity, code, kind: None, message, related: Vec::new(), fixes: Vec::new() }
    }

    /// The narrowest name by which it can be allowed.
    pub fn name(&self) -> &'static str {
        self.kind.unwrap_or(self.code.topic()).name
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// What is known of a report before the work of writing it out, which few of many thousands get.
pub struct Finding {
    pub location: Location,
    pub severity: Severity,
    pub code: Code,
    pub(crate) detail: Detail,
}

pub(crate) enum Detail {
    Whole(Box<Report>),
    /// It is shown so many macro calls out from its own span.
    Called(LazyDiagnostic, usize),
}

impl From<Report> for Finding {
    fn from(report: Report) -> Self {
        let Report { severity, code, .. } = report;
        Self { location: report.location.clone(), severity, code, detail: Detail::Whole(Box::new(report)) }
    }
}

impl Finding {
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Related {
    pub location: Location,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QuickFix {
    pub title: String,
    /// Whether it may be applied unseen.
    pub safe: bool,
    pub edits: Vec<TextEdit>,
}

/// The file may not exist yet; the location is then its start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextEdit {
    pub location: Location,
    pub text: String,
}
