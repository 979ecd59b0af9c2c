//! A diagnostic before it is put into words. A rule may find thousands, of which an editor shows a hundred.

use std::borrow::Cow;

use gcnls_asm::{Code, Diagnostic, Program, Severity, Span, Topic};

use crate::flow::Flow;

pub struct Draft {
    pub code: Code,
    pub kind: Option<&'static Topic>,
    pub severity: Severity,
    pub span: Span,
    words: Words,
}

enum Words {
    Ready(Box<Diagnostic>),
    Later(Box<dyn Fn(&Program) -> Diagnostic + Send + Sync>),
    /// One diagnostic for many places, each with the number by which its rule knows it.
    Summary(Vec<(Span, usize)>, Summarise),
}

type Summarise = Box<dyn Fn(&Program, &[(Span, usize)]) -> Diagnostic + Send + Sync>;

impl Draft {
    /// With its message, notes and fixes. The program is the one in which it was found.
    pub fn worded(&self, program: &Program) -> Cow<'_, Diagnostic> {
        let diagnostic = match &self.words {
            Words::Ready(diagnostic) => return Cow::Borrowed(diagnostic),
            Words::Later(word) => word(program),
            Words::Summary(places, word) => word(program, places),
        };
        Cow::Owned(Diagnostic { severity: self.severity, kind: self.kind, ..diagnostic })
    }

    /// Keeps the places that pass a test; `None` if none does. Most drafts have one place, their span.
    pub fn retain_places(mut self, mut keeps: impl FnMut(Span) -> bool) -> Option<Draft> {
        let Words::Summary(places, _) = &mut self.words else { return keeps(self.span).then_some(self) };
        places.retain(|&(span, _)| keeps(span));
        self.span = places.first()?.0;
        Some(self)
    }

    pub(crate) fn with_kind(self, kind: &'static Topic) -> Draft {
        Draft { kind: Some(kind), ..self }
    }
}

impl From<Diagnostic> for Draft {
    fn from(diagnostic: Diagnostic) -> Self {
        let Diagnostic { code, kind, severity, span, .. } = diagnostic;
        Draft { code, kind, severity, span, words: Words::Ready(Box::new(diagnostic)) }
    }
}

impl Flow<'_> {
    /// `word` is given the graph again, but none of the analyses.
    pub fn draft(
        &self,
        code: Code,
        severity: Severity,
        span: Span,
        word: impl Fn(&Flow) -> Diagnostic + Send + Sync + 'static,
    ) -> Draft {
        let graph = self.graph.clone();
        let word =
            move |program: &Program| word(&Flow::with_graph(program, graph.clone(), crate::Depth::Hints));
        Draft { code, kind: None, severity, span, words: Words::Later(Box::new(word)) }
    }

    /// One draft for all these places, at the first. `word` is given those that the user has not allowed.
    pub fn summary(
        &self,
        code: Code,
        places: Vec<(Span, usize)>,
        word: impl Fn(&Flow, &[(Span, usize)]) -> Diagnostic + Send + Sync + 'static,
    ) -> Option<Draft> {
        let (graph, span) = (self.graph.clone(), places.first()?.0);
        let word: Summarise = Box::new(move |program, places| {
            word(&Flow::with_graph(program, graph.clone(), crate::Depth::Hints), places)
        });
        Some(Draft { code, kind: None, severity: code.severity(), span, words: Words::Summary(places, word) })
    }
}

/// What the rules have found.
#[derive(Default)]
pub struct Drafts(pub Vec<Draft>);

impl Drafts {
    pub fn push(&mut self, found: impl Into<Draft>) {
        self.0.push(found.into());
    }

    /// Says that a rule reached a limit at `span`, and `what` it therefore left unchecked. A rule does so once at most.
    pub fn give_up(&mut self, rule: Code, span: Span, what: &str) {
        self.push(Diagnostic::new(Code::IncompleteAnalysis, span, format!("`{}` {what}", rule.name())));
    }

    pub fn extend(&mut self, found: impl IntoIterator<Item: Into<Draft>>) {
        self.0.extend(found.into_iter().map(Into::into));
    }
}
