//! A problem with a source, in words.

use std::fmt::Debug;

use crate::code::{Code, Severity, Topic};
use crate::location::{Location, TextEdit};

/// A way to point at source text.
///
/// Users see a [`Location`]. A front end may have its own until then: the assembler's tells apart the expansions of
/// one line of a macro.
pub trait Site: Clone {
    /// A change to the source, in the same terms.
    type Edit: Clone + Debug + Eq;

    /// The edit that puts `text` in place of what this points at.
    fn replacement(self, text: String) -> Self::Edit;
}

impl Site for Location {
    type Edit = TextEdit;

    fn replacement(self, text: String) -> TextEdit {
        TextEdit { location: self, text }
    }
}

/// An error, a warning or a hint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic<S: Site = Location> {
    /// The check that found it.
    pub code: Code,
    /// Which case of its code it is, if the code has several, such as `hazard/m0-lds`.
    pub kind: Option<&'static Topic>,
    /// Its code's, unless the evidence or a setting says otherwise.
    pub severity: Severity,
    /// The text that it is about.
    pub span: S,
    /// States the rule, the values involved and the way out.
    pub message: String,
    /// Other places that explain it.
    pub notes: Vec<(S, String)>,
    /// Alternatives, the best first.
    pub fixes: Vec<Fix<S::Edit>>,
}

/// A change that would end a diagnostic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix<E = TextEdit> {
    /// As an editor's menu shows it.
    pub title: String,
    /// What it changes.
    pub edit: E,
    /// Whether it may be applied unseen.
    pub safe: bool,
}

impl<E> Fix<E> {
    /// A fix that the user has to choose.
    pub fn new(title: impl Into<String>, edit: E) -> Self {
        Self { title: title.into(), edit, safe: false }
    }
}

impl<S: Site> Diagnostic<S> {
    /// With the usual severity of its code.
    pub fn new(code: Code, span: S, message: impl Into<String>) -> Self {
        Self {
            code,
            kind: None,
            severity: code.severity(),
            span,
            message: message.into(),
            notes: Vec::new(),
            fixes: Vec::new(),
        }
    }

    /// Adds a place that explains it.
    pub fn with_note(mut self, span: S, message: impl Into<String>) -> Self {
        self.notes.push((span, message.into()));
        self
    }

    /// Adds a fix that the user has to choose.
    pub fn with_fix(mut self, title: impl Into<String>, edit: S::Edit) -> Self {
        self.fixes.push(Fix::new(title, edit));
        self
    }

    /// Offers `right` in place of the misspelt word that the diagnostic covers.
    pub fn with_spelling(mut self, right: Option<&str>) -> Self {
        let Some(right) = right else { return self };
        self.message += &format!("; did you mean `{right}`?");
        let edit = self.span.clone().replacement(right.into());
        self.with_fix(format!("Change to `{right}`"), edit)
    }

    /// The narrowest name by which it can be allowed: that of its kind, or else of its code.
    pub fn name(&self) -> &'static str {
        self.kind.unwrap_or(self.code.topic()).name
    }

    /// Whether it stops a build.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
