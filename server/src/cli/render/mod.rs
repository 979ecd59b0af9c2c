//! Reports as text for people and as JSON for programs.

mod json;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Snippet};
use gcnls_driver::Analysis;
use gcnls_source::{Diagnostic, Files, Location, Position, line_starts};

use super::source::Input;

/// Text shows so many reports of a file, the gravest first. JSON has them all.
const MOST_SHOWN: usize = 25;
const MOST_RELATED: usize = 8;
/// A quoted line is cut this many bytes after the start of what is marked.
const LONGEST_QUOTE: usize = 200;

pub type Parts = [String; 4];

/// The texts of several sources as one, with all errors first.
pub fn merged(sources: &[Parts]) -> String {
    let of_rank = |rank: usize| sources.iter().map(move |parts| parts[rank].as_str());
    (0..Parts::default().len()).flat_map(of_rank).collect()
}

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
    pages: HashMap<Arc<Path>, Page>,
}

/// A file that a report points into.
struct Page {
    name: String,
    text: Arc<String>,
    starts: Vec<usize>,
    /// The offsets of the bytes that start no character. One long line may have thousands of reports.
    continuations: Vec<usize>,
    markers: Vec<Marker>,
}

/// A preprocessor's `# 12 "kernel.S"`: where the lines after it came from.
struct Marker {
    first: usize,
    number: usize,
    name: String,
}

impl Page {
    fn new(path: &Path, input: &Input, analysis: &Analysis) -> Self {
        let text = analysis.text(path).unwrap_or_else(|| input.text(path).unwrap_or_default());
        let searched = if text.is_ascii() { 0 } else { text.len() };
        let continuations = (0..searched).filter(|&offset| !text.is_char_boundary(offset)).collect();
        let (name, starts) = (input.shown(path), line_starts(&text).collect());
        let mut page = Self { name, text, starts, continuations, markers: Vec::new() };
        let marker = |index: usize| {
            let rest = page.line(index).strip_prefix('#')?;
            let (number, rest) = rest.strip_prefix("line").unwrap_or(rest).trim_start().split_once(" \"")?;
            let name = rest.rsplit_once('"')?.0.replace("\\\\", "\\");
            Some(Marker { first: index + 1, number: number.parse::<u32>().ok()? as usize, name })
        };
        let may_mark = |&index: &usize| page.text.as_bytes().get(page.starts[index]) == Some(&b'#');
        page.markers = (0..page.starts.len()).filter(may_mark).filter_map(marker).collect();
        page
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
        let Some(&start) = self.starts.get(position.line as usize) else { return 1 };
        let bytes = self.line(position.line as usize).len().min(position.column as usize);
        let before = |end: usize| self.continuations.partition_point(|&offset| offset < end);
        bytes - (before(start + bytes) - before(start)) + 1
    }
}

impl<'a> Renderer<'a> {
    pub fn new(input: &'a Input, analysis: &'a Analysis) -> Self {
        Self { input, analysis, pages: HashMap::new() }
    }

    fn page(&mut self, path: &Arc<Path>) -> &Page {
        self.pages.entry(path.clone()).or_insert_with(|| Page::new(path, self.input, self.analysis))
    }

    pub fn text(&mut self) -> String {
        self.parts().concat()
    }

    /// The errors, the warnings, the hints, and a note on those that are left out.
    pub fn parts(&mut self) -> Parts {
        let (shown, mut parts) = (self.analysis.gravest(MOST_SHOWN), Parts::default());
        for report in &shown {
            parts[report.severity as usize] += &(self.report(report) + "\n\n");
        }
        if let more @ 1.. = self.analysis.findings().len() - shown.len() {
            let ([.., omitted], name) = (&mut parts, self.input.shown(self.analysis.path()));
            *omitted = note(&format!("{name} has {more} more; `gcnls check --json` lists them all"));
        }
        parts
    }

    fn report(&mut self, report: &Diagnostic) -> String {
        let level = [Level::ERROR, Level::WARNING, Level::HELP][report.severity as usize].clone();
        let title = level.with_name(report.severity.name()).primary_title(&report.message);
        let mut main = title.id(report.name()).element(self.quote(&report.span, AnnotationKind::Primary));
        if let Some(name) = self.analysis.configuration() {
            main = main.element(Level::NOTE.message(format!("in configuration `{}`", name.escape_debug())));
        }
        // The other fixes have titles that only make sense as a button.
        for fix in report.fixes.iter().filter(|fix| fix.safe) {
            main = main.element(Level::HELP.message(format!("{}; `gcnls check --fix` does that", fix.title)));
        }
        let related = report.notes.iter().take(MOST_RELATED).map(|(location, message)| {
            Level::NOTE.secondary_title(message).element(self.quote(location, AnnotationKind::Context))
        });
        styled(&[main].into_iter().chain(related).collect::<Vec<_>>())
    }

    fn quote(
        &mut self,
        location: &Location,
        kind: AnnotationKind,
    ) -> Snippet<'static, annotate_snippets::Annotation<'static>> {
        let Location { start, end, .. } = *location;
        let page = self.page(&location.path);
        let ((name, number), line) = (page.origin(start), page.line(start.line as usize));
        let boundary =
            |column: usize| (0..=column.min(line.len())).rfind(|&at| line.is_char_boundary(at)).unwrap_or(0);
        let (first, cut) = (boundary(start.column as usize), boundary(start.column as usize + LONGEST_QUOTE));
        let last = if end.line == start.line { boundary(end.column as usize).clamp(first, cut) } else { cut };
        let snippet = Snippet::source(line[..cut].to_owned()).path(name.to_owned()).line_start(number);
        snippet.annotation(kind.span(first..last))
    }
}
