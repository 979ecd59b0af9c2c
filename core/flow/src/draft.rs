//! A diagnostic before it is put into words. A rule may find thousands, of which an editor shows a hundred.

use std::borrow::Cow;

use gcnls_asm::{Code, Diagnostic, Program, Severity, Span};

use crate::flow::Flow;

pub struct Draft {
    pub code: Code,
    pub severity: Severity,
    pub span: Span,
    words: Words,
}

enum Words {
    Ready(Box<Diagnostic>),
    Later(Box<dyn Fn(&Program) -> Diagnostic + Send + Sync>),
}

impl Draft {
    /// With its message, notes and fixes. The program is the one in which it was found.
    pub fn worded(&self, program: &Program) -> Cow<'_, Diagnostic> {
        match &self.words {
            Words::Ready(diagnostic) => Cow::Borrowed(diagnostic),
            Words::Later(word) => Cow::Owned(Diagnostic { severity: self.severity, ..word(program) }),
        }
    }
}

impl From<Diagnostic> for Draft {
    fn from(diagnostic: Diagnostic) -> Self {
        let Diagnostic { code, severity, span, .. } = diagnostic;
        Draft { code, severity, span, words: Words::Ready(Box::new(diagnostic)) }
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
        Draft { code, severity, span, words: Words::Later(Box::new(word)) }
    }
}

/// What the rules have found.
#[derive(Default)]
pub struct Drafts(pub Vec<Draft>);

impl Drafts {
    pub fn push(&mut self, found: impl Into<Draft>) {
        self.0.push(found.into());
    }

    pub fn extend(&mut self, found: impl IntoIterator<Item: Into<Draft>>) {
        self.0.extend(found.into_iter().map(Into::into));
    }
}
