//! What edits can do to an assembly.

use std::collections::HashMap;
use std::fmt::{self, Display};

use gcnls_flow::prove_distances;
use gcnls_source::Severity;

use super::has_errors;
use crate::{Analysis, Finding};

/// Why a fix was left out. As text, it ends a sentence about the assembly.
#[derive(Clone, Debug, PartialEq)]
pub enum Harm {
    /// There were errors before, so there is no telling what the edits do.
    Unprovable,
    /// It would get an error, with this message.
    Error(String),
    /// It would get a new warning, with this message.
    Warning(String),
    /// A branch or an address would reach another place. The source does not show that, and no rule would.
    Distance {
        /// From 1.
        line: u32,
        /// Which distance would change.
        message: String,
    },
    /// So many fixes do this together, and were not tried one by one.
    Among(usize, Box<Harm>),
}

impl Harm {
    pub(super) fn among(self, count: usize) -> Self {
        if self == Self::Unprovable { self } else { Self::Among(count, self.into()) }
    }
}

impl Display for Harm {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unprovable => write!(formatter, "has errors, so the fix cannot be tried there"),
            Self::Error(message) => write!(formatter, "would get an error: {message}"),
            Self::Warning(message) => write!(formatter, "would get a warning: {message}"),
            Self::Distance { line, message } => {
                write!(formatter, "relies on a distance at line {line}: {message}")
            }
            Self::Among(count, harm) => {
                write!(formatter, "{harm} (from a group of {count} fixes that were not tried one by one)")
            }
        }
    }
}

/// Fails unless the code still assembles, and every branch and PC-relative address reaches what it did.
pub(super) fn to_code(before: &Analysis, after: &Analysis) -> Result<(), Harm> {
    let old = before.program().filter(|_| !has_errors(before)).ok_or(Harm::Unprovable)?;
    let Some(new) = after.program().filter(|_| !has_errors(after)) else {
        let error = after.findings().iter().find(|finding| finding.code.severity() == Severity::Error);
        return Err(Harm::Error(message(after, error)));
    };
    prove_distances(old, new).map_err(|refusal| Harm::Distance {
        line: old.outside_macros(refusal.span.step).line + 1,
        message: refusal.message,
    })
}

/// Fails if there is a new warning. Lines move, so a warning is known by its code and the text that it marks.
pub(super) fn to_warnings(before: &Analysis, after: &Analysis) -> Result<(), Harm> {
    let mut known = HashMap::<_, usize>::new();
    warnings(before).for_each(|(_, key)| *known.entry(key).or_default() += 1);
    for (finding, key) in warnings(after) {
        match known.get_mut(&key) {
            Some(count @ 1..) => *count -= 1,
            _ => return Err(Harm::Warning(message(after, Some(finding)))),
        }
    }
    Ok(())
}

fn warnings(analysis: &Analysis) -> impl Iterator<Item = (&Finding, (&'static str, &str))> {
    analysis.findings().iter().filter(|finding| finding.severity != Severity::Hint).map(move |finding| {
        let gcnls_source::Location { path, start, end } = &finding.location;
        let marked = analysis.source(path).and_then(|source| {
            let [start, end] =
                [start, end].map(|at| (source.lines[at.line as usize].start + at.column) as usize);
            source.text.get(start..end)
        });
        (finding, (finding.code.name(), marked.unwrap_or_default()))
    })
}

fn message(analysis: &Analysis, finding: Option<&Finding>) -> String {
    analysis.describe(finding).map(|diagnostic| diagnostic.message).collect()
}
