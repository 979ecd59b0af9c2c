//! What the rules report. A rule may find thousands of problems, of which an editor shows a hundred, so the costly
//! part of a diagnostic (its message, notes and fixes) can be left until it is shown.

use std::borrow::Cow;

use gcnls_asm::{Code, Diagnostic, InstructionId, Program, Severity, Span, Topic};

use crate::flow::Flow;
use crate::graph::Decision;

/// How many of the branches that decide a finding get a note.
pub const MOST_BRANCHES: usize = 4;

/// A diagnostic that may not have its words yet.
pub struct LazyDiagnostic {
    pub code: Code,
    pub kind: Option<&'static Topic>,
    pub severity: Severity,
    pub span: Span,
    words: Words,
}

enum Words {
    Ready(Box<Diagnostic>),
    Later(Word),
    /// One diagnostic for many places, each with the number by which its rule knows it.
    Summary(Vec<(Span, usize)>, Summarise),
}

/// Whether a hint needs its fixes. To find where one may insert code takes an analysis of every address in the
/// program, which is too much for each keystroke. A warning always pays that, as it says why it has no fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HintFixes {
    Wanted,
    Unwanted,
}

type Word = Box<dyn Fn(&Program, HintFixes) -> Diagnostic + Send + Sync>;
type Summarise = Box<dyn Fn(&Program, HintFixes, &[(Span, usize)]) -> Diagnostic + Send + Sync>;

impl LazyDiagnostic {
    /// With its message, notes and fixes. The program is the one in which it was found.
    pub fn worded(&self, program: &Program) -> Cow<'_, Diagnostic> {
        self.worded_with(program, HintFixes::Wanted)
    }

    pub fn worded_with(&self, program: &Program, fixes: HintFixes) -> Cow<'_, Diagnostic> {
        let fixes = if self.severity == Severity::Hint { fixes } else { HintFixes::Wanted };
        let diagnostic = match &self.words {
            Words::Ready(diagnostic) => return Cow::Borrowed(diagnostic),
            Words::Later(word) => word(program, fixes),
            Words::Summary(places, word) => word(program, fixes, places),
        };
        Cow::Owned(Diagnostic { severity: self.severity, kind: self.kind, ..diagnostic })
    }

    /// Keeps the places that pass a test; `None` if none does. All but a summary have one place, their span.
    pub fn retain_places(mut self, mut keeps: impl FnMut(Span) -> bool) -> Option<Self> {
        let Words::Summary(places, _) = &mut self.words else { return keeps(self.span).then_some(self) };
        places.retain(|&(span, _)| keeps(span));
        self.span = places.first()?.0;
        Some(self)
    }

    pub(crate) fn with_kind(self, kind: &'static Topic) -> Self {
        Self { kind: Some(kind), ..self }
    }
}

impl From<Diagnostic> for LazyDiagnostic {
    fn from(diagnostic: Diagnostic) -> Self {
        let Diagnostic { code, kind, severity, span, .. } = diagnostic;
        Self { code, kind, severity, span, words: Words::Ready(Box::new(diagnostic)) }
    }
}

impl Flow<'_> {
    /// A diagnostic that `word` writes if it is shown. `word` gets the graph and the launch, but none of the analyses.
    pub fn lazy(
        &self,
        code: Code,
        severity: Severity,
        span: Span,
        word: impl Fn(&Flow) -> Diagnostic + Send + Sync + 'static,
    ) -> LazyDiagnostic {
        let reopen = self.detach();
        let words = Words::Later(Box::new(move |program, fixes| word(&reopen(program, fixes))));
        LazyDiagnostic { code, kind: None, severity, span, words }
    }

    /// One diagnostic for all these places, at the first. `word` is given those that the user has not allowed.
    pub fn summary(
        &self,
        code: Code,
        places: Vec<(Span, usize)>,
        word: impl Fn(&Flow, &[(Span, usize)]) -> Diagnostic + Send + Sync + 'static,
    ) -> Option<LazyDiagnostic> {
        let &(span, _) = places.first()?;
        let reopen = self.detach();
        let words = Words::Summary(
            places,
            Box::new(move |program, fixes, places| word(&reopen(program, fixes), places)),
        );
        Some(LazyDiagnostic { code, kind: None, severity: code.severity(), span, words })
    }

    /// One diagnostic for findings that are likely to share a cause. It words the first of the gravest that the user
    /// has not allowed, and notes some of the others.
    pub fn first_of<T: Send + Sync + 'static>(
        &self,
        code: Code,
        mut findings: Vec<(InstructionId, Severity, T)>,
        word: impl Fn(&Flow, &T) -> Diagnostic + Send + Sync + 'static,
    ) -> Option<LazyDiagnostic> {
        const MOST_NOTES: usize = 3;
        let severity = findings.iter().map(|&(_, severity, _)| severity).min()?;
        findings.retain(|&(_, own, _)| own == severity);
        let places =
            findings.iter().enumerate().map(|(index, &(id, ..))| (self.op(id).span(), index)).collect();
        let summary = self.summary(code, places, move |flow, places| {
            let mut diagnostic = word(flow, &findings[places[0].1].2);
            for (&(span, _), noted) in places[1..].iter().zip(1..=MOST_NOTES) {
                diagnostic = match places.len() - 1 - noted {
                    rest if rest > 0 && noted == MOST_NOTES => {
                        diagnostic.with_note(span, format!("also here, and in {rest} more"))
                    }
                    _ => diagnostic.with_note(span, "also here"),
                };
            }
            diagnostic
        })?;
        Some(LazyDiagnostic { severity, ..summary })
    }

    /// Notes the last of the branches that decide a finding.
    pub fn with_branches(&self, mut diagnostic: Diagnostic, decisions: &[Decision]) -> Diagnostic {
        let skipped = decisions.len().saturating_sub(MOST_BRANCHES);
        for (index, &Decision { branch, is_taken }) in decisions[skipped..].iter().enumerate() {
            let way = if is_taken { "taken" } else { "not taken" };
            let mut note = format!("it happens if this branch is {way}");
            if skipped > 0 && index == 0 {
                note += &format!(
                    "; earlier branches decide it too, and only the last {MOST_BRANCHES} are listed"
                );
            }
            diagnostic = diagnostic.with_note(self.op(branch).span(), note);
        }
        diagnostic
    }

    /// A way to make this flow again that does not borrow the program.
    fn detach(&self) -> impl Fn(&Program, HintFixes) -> Flow<'_> + Send + Sync + use<> {
        let graph = self.graph.clone();
        let launch = self.launch.clone();
        move |program, fixes| {
            let mut flow = Flow::from_parts(program, graph.clone(), launch.clone(), crate::Depth::Hints);
            flow.may_move_code &= fixes == HintFixes::Wanted;
            flow
        }
    }
}

/// What the rules have found.
#[derive(Default)]
pub struct Diagnostics(pub Vec<LazyDiagnostic>);

impl Diagnostics {
    pub fn push(&mut self, found: impl Into<LazyDiagnostic>) {
        self.0.push(found.into());
    }

    /// Says that a rule reached a limit at `span`, and `what` it therefore left unchecked. A rule does so once at most.
    pub fn give_up(&mut self, rule: Code, span: Span, what: &str) {
        self.push(Diagnostic::new(Code::IncompleteAnalysis, span, format!("`{}` {what}", rule.name())));
    }

    pub fn extend(&mut self, found: impl IntoIterator<Item: Into<LazyDiagnostic>>) {
        self.0.extend(found.into_iter().map(Into::into));
    }
}
