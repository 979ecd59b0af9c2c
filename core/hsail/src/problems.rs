//! What the parser and the validator find wrong.

use gcnls_source::Code;

use crate::module::Span;

/// A problem, with its place as a range of bytes.
pub type Diagnostic = gcnls_source::Diagnostic<Span>;

pub(crate) type Checked<T = ()> = Result<T, Box<Diagnostic>>;

pub(crate) fn problem(code: Code, span: Span, message: impl Into<String>) -> Box<Diagnostic> {
    Box::new(Diagnostic::new(code, span, message))
}

/// Returns an error with this code, span and formatted message, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $code:ident, $span:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::problem(gcnls_source::Code::$code, $span, format!($($message)+)));
        }
    }};
}
pub(crate) use ensure;

/// After this many errors the rest of a source is not read. Warnings stop being listed after as many.
const MOST_LISTED: usize = 10_000;

#[derive(Default)]
pub(crate) struct Problems {
    list: Vec<Diagnostic>,
    errors: usize,
    warnings: usize,
}

impl Problems {
    pub fn report(&mut self, mut diagnostic: Diagnostic) {
        let (count, rest) = match diagnostic.is_error() {
            true => (&mut self.errors, "errors, so the rest is not checked"),
            false => (&mut self.warnings, "warnings, so no more are listed"),
        };
        *count += 1;
        if *count == MOST_LISTED + 1 {
            (diagnostic.code, diagnostic.message) =
                (Code::Limit, format!("there are over {MOST_LISTED} {rest}"));
            diagnostic.notes.clear();
            diagnostic.fixes.clear();
        }
        if *count <= MOST_LISTED + 1 {
            self.list.push(diagnostic);
        }
    }

    pub fn errors(&self) -> usize {
        self.errors
    }

    pub fn is_full(&self) -> bool {
        self.errors > MOST_LISTED
    }

    /// In the order of the text.
    pub fn sorted(mut self) -> Vec<Diagnostic> {
        self.list.sort_by_key(|diagnostic| diagnostic.span.start);
        self.list.dedup_by(|next, first| (next.span, &next.message) == (first.span, &first.message));
        self.list
    }
}
