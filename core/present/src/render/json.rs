//! Diagnostics as one JSON object a line.

use gcnls_driver::{CodePlace, MemberName};
use gcnls_source::Location;
use serde::Serialize;

use super::Renderer;

#[derive(Serialize)]
struct Region {
    file: String,
    line: usize,
    column: usize,
    end_line: usize,
    end_column: usize,
    #[serde(flatten)]
    member: Option<MemberName>,
    #[serde(flatten)]
    place: Option<CodePlace>,
}

#[derive(Serialize)]
struct Diagnostic<'a> {
    #[serde(flatten)]
    region: Region,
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
    region: Region,
    message: &'a str,
}

#[derive(Serialize)]
struct Fix<'a> {
    title: &'a str,
    safe: bool,
    edits: [Edit<'a>; 1],
}

#[derive(Serialize)]
struct Edit<'a> {
    #[serde(flatten)]
    region: Region,
    text: &'a str,
}

impl Renderer<'_> {
    pub fn json(&mut self) -> impl Iterator<Item = String> {
        let analysis = self.analysis;
        analysis.describe(analysis.findings()).map(|diagnostic| self.object(&diagnostic) + "\n")
    }

    pub fn object(&mut self, diagnostic: &gcnls_source::Diagnostic) -> String {
        let notes = diagnostic
            .notes
            .iter()
            .map(|(location, message)| Note { region: self.region(location), message });
        let object = Diagnostic {
            notes: notes.collect(),
            region: self.region(&diagnostic.span),
            severity: diagnostic.severity.name(),
            code: diagnostic.code.name(),
            kind: diagnostic.kind.map(|kind| kind.name),
            message: &diagnostic.message,
            fixes: diagnostic.fixes.iter().map(|fix| self.fix(fix)).collect(),
            config: self.analysis.configuration(),
        };
        serde_json::to_string(&object).expect("every key is a string")
    }

    fn fix<'f>(&mut self, fix: &'f gcnls_source::Fix) -> Fix<'f> {
        let edit = Edit { region: self.region(&fix.edit.location), text: &fix.edit.text };
        Fix { title: &fix.title, safe: fix.safe, edits: [edit] }
    }

    fn region(&mut self, location: &Location) -> Region {
        let Location { start, end, .. } = *location;
        if self.analysis.is_of_binary() && *location.path == *self.analysis.path() {
            return self.binary_region(location);
        }
        let quoted = self.file(&location.path);
        let (file, line) = quoted.origin(start);
        let (_, end_line) = quoted.origin(end);
        Region {
            file: file.into(),
            line,
            column: quoted.column(start),
            end_line,
            end_column: quoted.column(end),
            member: None,
            place: None,
        }
    }

    /// Its line and columns are those of what `gcnls disasm` prints.
    fn binary_region(&self, location: &Location) -> Region {
        let place = self.analysis.code_place(location);
        let line = location.start.line as usize + 1;
        let columns = place.as_ref().map_or(0..0, |place| place.columns.clone());
        Region {
            file: self.input.shown(&location.path),
            line,
            column: columns.start + 1,
            end_line: line,
            end_column: columns.end + 1,
            member: self.analysis.member().cloned(),
            place,
        }
    }
}
