//! What every stage reports, in terms of the statements that the walk ran.

use crate::code::{Code, Severity, Topic};
use crate::program::StepId;

/// Bytes of the statement that a step ran. `Program::locate` turns it into a place in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub step: StepId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end.max(self.start), ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub code: Code,
    /// Which case of its code it is, if the code has several. The name has the form `code/case`.
    pub kind: Option<&'static Topic>,
    pub severity: Severity,
    pub span: Span,
    pub message: String,
    /// Other places that explain it.
    pub notes: Vec<(Span, String)>,
    pub fixes: Vec<Fix>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    pub edit: Edit,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    Replace(Span, String),
    /// A new statement, on a line of its own, that runs just before this step.
    InsertBefore(StepId, String),
}

impl Diagnostic {
    pub fn new(code: Code, span: Span, message: impl Into<String>) -> Self {
        let (severity, message) = (code.severity(), message.into());
        Self { code, kind: None, severity, span, message, notes: Vec::new(), fixes: Vec::new() }
    }

    pub fn with_note(mut self, span: Span, message: impl Into<String>) -> Self {
        self.notes.push((span, message.into()));
        self
    }

    pub fn with_fix(mut self, title: impl Into<String>, edit: Edit) -> Self {
        self.fixes.push(Fix { title: title.into(), edit });
        self
    }

    /// Offers `right` in place of the misspelt word that the diagnostic covers.
    pub fn with_spelling(mut self, right: Option<&str>) -> Self {
        let Some(right) = right else { return self };
        self.message += &format!("; did you mean `{right}`?");
        let edit = Edit::Replace(self.span, right.into());
        self.with_fix(format!("Change to `{right}`"), edit)
    }
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_WORD: usize = 128;
    if word.len() > LONGEST_WORD {
        return None;
    }
    // One edit changes at most two members of the set of letters, which rules most candidates out cheaply.
    let letters = |text: &str| text.bytes().fold(0u64, |set, byte| set | 1 << ((byte | 0x20) % 96 % 64));
    let (lower, own_letters) = (word.to_ascii_lowercase(), letters(word));
    let (mut best, mut bound) = (None, (word.len() / 3).min(3) + 1);
    for candidate in candidates {
        let changed_letters = || (letters(candidate) ^ own_letters).count_ones() as usize;
        if candidate.len().abs_diff(word.len()) < bound && changed_letters().div_ceil(2) < bound {
            let distance = strsim::osa_distance(&lower, &candidate.to_ascii_lowercase());
            if distance < bound && candidate != word {
                (best, bound) = (Some(candidate), distance);
            }
        }
    }
    best
}

/// Source text as it appears in a message: short, and free of control characters.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 80;
    let printable = |character: char| if character.is_control() { ' ' } else { character };
    let mut characters = text.chars().map(printable);
    let shown: String = characters.by_ref().take(LONGEST).collect();
    if characters.next().is_some() { shown + "…" } else { shown }
}
