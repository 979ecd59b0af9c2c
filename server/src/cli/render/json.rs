//! Reports as one JSON object a line.

use gcnls_ide::{Location, QuickFix, Report};
use serde::Serialize;

use super::Renderer;

#[derive(Serialize)]
struct Place {
    file: String,
    line: usize,
    column: usize,
    end_line: usize,
    end_column: usize,
}

#[derive(Serialize)]
struct Diagnostic<'a> {
    #[serde(flatten)]
    place: Place,
    severity: &'a str,
    code: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<&'a str>,
    message: &'a str,
    notes: Vec<Note<'a>>,
    fixes: Vec<Fix<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    config: Option<&'a str>,
}

#[derive(Serialize)]
struct Note<'a> {
    #[serde(flatten)]
    place: Place,
    message: &'a str,
}

#[derive(Serialize)]
struct Fix<'a> {
    title: &'a str,
    safe: bool,
    edits: Vec<Edit<'a>>,
}

#[derive(Serialize)]
struct Edit<'a> {
    #[serde(flatten)]
    place: Place,
    text: &'a str,
}

impl Renderer<'_> {
    pub fn json(&mut self) -> impl Iterator<Item = String> {
        let analysis = self.analysis;
        analysis.reports(analysis.findings()).map(|report| self.object(&report) + "\n")
    }

    fn object(&mut self, report: &Report) -> String {
        let notes = report
            .related
            .iter()
            .map(|note| Note { place: self.place(&note.location), message: &note.message });
        let diagnostic = Diagnostic {
            notes: notes.collect(),
            place: self.place(&report.location),
            severity: report.severity.name(),
            code: report.code.name(),
            kind: report.kind.map(|kind| kind.name),
            message: &report.message,
            fixes: report.fixes.iter().map(|fix| self.fix(fix)).collect(),
            config: self.analysis.configuration(),
        };
        serde_json::to_string(&diagnostic).expect("every key is a string")
    }

    fn fix<'f>(&mut self, fix: &'f QuickFix) -> Fix<'f> {
        let edits = fix.edits.iter().map(|edit| Edit { place: self.place(&edit.location), text: &edit.text });
        Fix { title: &fix.title, safe: fix.safe, edits: edits.collect() }
    }

    fn place(&mut self, location: &Location) -> Place {
        let (page, &Location { start, end, .. }) = (self.page(&location.path), location);
        let ((file, line), (_, end_line)) = (page.origin(start), page.origin(end));
        Place { file: file.into(), line, column: page.column(start), end_line, end_column: page.column(end) }
    }
}
