//! A diagnostic of a binary as text. There is no source to quote, so each place is a kernel, an offset and an instruction.

use std::fmt::Write;

use annotate_snippets::renderer::{
    DEFAULT_EMPHASIS_STYLE as EMPHASIS, DEFAULT_ERROR_STYLE as ERROR, DEFAULT_HELP_STYLE as HELP,
    DEFAULT_LINE_NUM_STYLE as MARGIN, DEFAULT_NOTE_STYLE as NOTE, DEFAULT_WARNING_STYLE as WARNING,
};
use gcnls_driver::CodePlace;
use gcnls_source::Diagnostic;

use super::{MOST_NOTES, Renderer};

impl Renderer<'_> {
    /// `None` unless the diagnostic is about a binary.
    pub(super) fn in_binary(&self, diagnostic: &Diagnostic) -> Option<String> {
        let analysis = self.analysis;
        if !analysis.is_of_binary() || *diagnostic.span.path != *analysis.path() {
            return None;
        }
        let level = [ERROR, WARNING, HELP][diagnostic.severity as usize];
        let mut text = format!(
            "{level}{}[{}]{level:#}{EMPHASIS}: {}{EMPHASIS:#}",
            diagnostic.severity.name(),
            diagnostic.name(),
            printable(&diagnostic.message)
        );
        let name = printable(&self.input.subject(analysis));
        write_place(&mut text, &name, analysis.code_place(&diagnostic.span));
        for (location, message) in diagnostic.notes.iter().take(MOST_NOTES) {
            _ = write!(text, "\n{NOTE}note{NOTE:#}: {}", printable(message));
            write_place(&mut text, &name, analysis.code_place(location));
        }
        Some(text)
    }
}

fn write_place(text: &mut String, name: &str, place: Option<CodePlace>) {
    _ = write!(text, "\n {MARGIN}-->{MARGIN:#} {name}");
    if let Some(place) = place {
        _ = write!(text, ": {place}\n  {MARGIN}|{MARGIN:#} {}", printable(&place.instruction));
    }
}

/// Names from a file must not reach the terminal as control characters.
fn printable(text: &str) -> String {
    text.replace(|character: char| character.is_control() && character != '\n', " ").replace('\n', "\n   ")
}
