//! Telling a source that needs the C preprocessor, whose lines are only comments to an assembler.

use std::collections::HashSet;
use std::path::Path;

use gcnls_asm::Program;
use gcnls_source::{Code, Diagnostic, Location, Severity};

use crate::text::{Mention, mentions};

/// The one diagnostic for a root that has preprocessor lines and is meant to be preprocessed, or fails for want of it.
pub(crate) fn check(program: &Program, root: &Path, text: &str, requested: bool) -> Option<Diagnostic> {
    let expected = requested || root.extension().is_some_and(|extension| extension == "S");
    if !expected && !program.has_errors() {
        return None;
    }
    let errors = program.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
    let words = |text| str::split(text, |next: char| !next.is_ascii_alphanumeric() && next != '_');
    let has_endif = mentions(text, "#endif").any(|line| line.starts_line());
    let mut broken_words = None;
    let (line, directive) = mentions(text, "#").filter(Mention::starts_line).find_map(|line| {
        // `# if the sum overflows` is a comment, but `# define` and `# include "x"` are common in headers.
        let mut parts = words(line.after).filter(|word| !word.is_empty());
        let directive = parts.next()?;
        let operand = parts.next()?;
        let counts = match directive {
            "if" | "ifdef" | "ifndef" => line.after.starts_with(directive) && has_endif,
            "include" => line.after.contains(['"', '<']),
            "define" if expected => line.after.starts_with(directive) || parts.count() <= 1,
            "define" => {
                let steps = || errors.clone().map(|error| error.span.step).collect::<HashSet<_>>();
                let broken = || steps().into_iter().flat_map(|step| words(program.text(step)));
                broken_words.get_or_insert_with(|| HashSet::<_>::from_iter(broken())).contains(operand)
            }
            _ => false,
        };
        counts.then_some((line, directive))
    })?;
    let message = format!(
        "`#{directive}` needs the C preprocessor, which gcnls does not run; \
         assemble the output of `clang -E -x assembler-with-cpp`, or use `.include`, `.set` and `.if`"
    );
    let location = Location::within(root, text, line.end - 1..line.end + line.after.trim_end().len());
    Some(Diagnostic::new(Code::Preprocessor, location, message))
}
