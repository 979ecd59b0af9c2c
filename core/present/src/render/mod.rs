//! Diagnostics as text for people and as JSON for programs.

mod binary;
mod json;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Snippet};
use gcnls_driver::Analysis;
use gcnls_source::{Diagnostic, Files, Location, Position, line_starts};

pub use self::json::{Fix, Record, Region};
use crate::Input;

/// Text shows so many diagnostics of a file, the gravest first. JSON has them all.
pub const MOST_SHOWN: usize = 25;
const MOST_NOTES: usize = 8;
/// A quoted line is cut this many bytes after the start of what is marked.
const LONGEST_QUOTE: usize = 200;

pub fn error(message: &str) -> String {
    styled(&[Group::with_title(Level::ERROR.primary_title(message))]) + "\n"
}

pub fn note(message: &str) -> String {
    styled(&[Group::with_title(Level::NOTE.primary_title(message))]) + "\n"
}

/// With colours, which `anstream` takes out again unless it writes to a terminal.
fn styled(groups: &[Group]) -> String {
    annotate_snippets::Renderer::styled().render(groups)
}

pub struct Renderer<'a> {
    input: &'a Input,
    analysis: &'a Analysis,
    files: HashMap<Arc<Path>, QuotedFile>,
}

/// A file that a diagnostic points into.
struct QuotedFile {
    name: String,
    text: Arc<String>,
    starts: Vec<usize>,
    /// The offsets of UTF-8's continuation bytes. They give a column without a count along its line, which may be long
    /// and have thousands of diagnostics.
    continuations: Vec<usize>,
    markers: Vec<LineMarker>,
}

/// A preprocessor's `# 12 "kernel.S"`: where the lines after it came from.
struct LineMarker {
    /// The index of the line after the marker.
    first: usize,
    /// The number that this line has in the file `name`.
    number: usize,
    name: String,
}

impl QuotedFile {
    fn new(path: &Path, input: &Input, analysis: &Analysis) -> Self {
        let text = analysis.text(path).unwrap_or_else(|| input.text(path).unwrap_or_default());
        let searched = if text.is_ascii() { 0 } else { text.len() };
        let continuations = (0..searched).filter(|&offset| !text.is_char_boundary(offset)).collect();
        let name = input.shown(path);
        let starts = line_starts(&text).collect();
        let mut file = Self { name, text, starts, continuations, markers: Vec::new() };
        let marker = |index: usize| {
            let rest = file.line(index).strip_prefix('#')?;
            let (number, rest) = rest.strip_prefix("line").unwrap_or(rest).trim_start().split_once(" \"")?;
            let name = rest.rsplit_once('"')?.0.replace("\\\\", "\\");
            Some(LineMarker { first: index + 1, number: number.parse::<u32>().ok()? as usize, name })
        };
        let may_mark = |&index: &usize| file.text.as_bytes().get(file.starts[index]) == Some(&b'#');
        file.markers = (0..file.starts.len()).filter(may_mark).filter_map(marker).collect();
        file
    }

    fn line(&self, index: usize) -> &str {
        let offset = |index: usize| self.starts.get(index).copied().unwrap_or(self.text.len());
        self.text[offset(index)..offset(index + 1)].trim_end_matches(['\n', '\r'])
    }

    /// The name of the file in which the user wrote a line, and its number there.
    fn origin(&self, position: Position) -> (&str, usize) {
        let index = position.line as usize;
        match self.markers[..self.markers.partition_point(|marker| marker.first <= index)].last() {
            Some(marker) => (&marker.name, marker.number + index - marker.first),
            None => (&self.name, index + 1),
        }
    }

    /// In characters, from 1.
    fn column(&self, position: Position) -> usize {
        // A compiler's source may be gone.
        let Some(&start) = self.starts.get(position.line as usize) else {
            return position.column as usize + 1;
        };
        let bytes = self.line(position.line as usize).len().min(position.column as usize);
        let before = |end: usize| self.continuations.partition_point(|&offset| offset < end);
        bytes - (before(start + bytes) - before(start)) + 1
    }
}

impl<'a> Renderer<'a> {
    pub fn new(input: &'a Input, analysis: &'a Analysis) -> Self {
        Self { input, analysis, files: HashMap::new() }
    }

    fn file(&mut self, path: &Arc<Path>) -> &QuotedFile {
        self.files.entry(path.clone()).or_insert_with(|| QuotedFile::new(path, self.input, self.analysis))
    }

    pub fn text(&mut self) -> String {
        let mut shown = self.analysis.gravest(MOST_SHOWN);
        shown.sort_by_key(|diagnostic| diagnostic.severity);
        let omitted = self.omitted(self.analysis.findings().len() - shown.len());
        shown.iter().map(|diagnostic| self.diagnostic(diagnostic) + "\n\n").chain([omitted]).collect()
    }

    /// A note that the text leaves out so many diagnostics, if it does.
    pub fn omitted(&self, count: usize) -> String {
        if count == 0 {
            return String::new();
        }
        let name = self.input.subject(self.analysis);
        note(&format!("{name} has {count} more; `gcnls check --json` lists them all"))
    }

    pub fn diagnostic(&mut self, diagnostic: &Diagnostic) -> String {
        if let Some(text) = self.in_binary(diagnostic) {
            return text;
        }
        let level = [Level::ERROR, Level::WARNING, Level::HELP][diagnostic.severity as usize].clone();
        let title = level.with_name(diagnostic.severity.name()).primary_title(&diagnostic.message);
        let mut main =
            title.id(diagnostic.name()).element(self.quote(&diagnostic.span, AnnotationKind::Primary));
        if let Some(name) = self.analysis.configuration() {
            main = main.element(Level::NOTE.message(format!("in configuration `{}`", name.escape_debug())));
        }
        // The other fixes have titles that only make sense as a button.
        let offer = if self.input.is_piped() { "" } else { "; `gcnls check --fix` does that" };
        for fix in diagnostic.fixes.iter().filter(|fix| fix.safe) {
            main = main.element(Level::HELP.message(format!("{}{offer}", fix.title)));
        }
        let notes = diagnostic.notes.iter().take(MOST_NOTES).map(|(location, message)| {
            Level::NOTE.secondary_title(message).element(self.quote(location, AnnotationKind::Context))
        });
        styled(&[main].into_iter().chain(notes).collect::<Vec<_>>())
    }

    fn quote(&mut self, location: &Location, kind: AnnotationKind) -> Element<'static> {
        let Location { start, end, .. } = *location;
        let file = self.file(&location.path);
        let (name, number) = file.origin(start);
        // A compiler's source may be gone, or out of the reach of a source in memory.
        if start.line as usize >= file.starts.len() {
            return Origin::path(name.to_owned()).line(number).char_column(file.column(start)).into();
        }
        let line = file.line(start.line as usize);
        let boundary =
            |column: usize| (0..=column.min(line.len())).rfind(|&at| line.is_char_boundary(at)).unwrap_or(0);
        let first = boundary(start.column as usize);
        let cut = boundary(start.column as usize + LONGEST_QUOTE);
        let last = if end.line == start.line { boundary(end.column as usize).clamp(first, cut) } else { cut };
        let snippet = Snippet::source(line[..cut].to_owned()).path(name.to_owned()).line_start(number);
        snippet.annotation(kind.span(first..last)).into()
    }
}
