//! What every stage reports, in terms of the statements that the pass ran.

use gcnls_source::Site;

use super::StepId;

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

pub type Diagnostic = gcnls_source::Diagnostic<Span>;
pub type Fix = gcnls_source::Fix<Edit>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    Replace(Span, String),
    /// A new statement, on a line of its own, that runs just before this step.
    InsertBefore(StepId, String),
}

impl Site for Span {
    type Edit = Edit;

    fn replacement(self, text: String) -> Edit {
        Edit::Replace(self, text)
    }
}
