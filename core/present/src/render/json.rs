//! Diagnostics as one JSON object a line.

use std::fmt;

use gcnls_driver::{CodePlace, MemberName};
use gcnls_source::{Diagnostic, Location};
use serde::Serialize;

use super::Renderer;

#[derive(Serialize)]
pub struct Region {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
    #[serde(flatten)]
    pub member: Option<MemberName>,
    #[serde(flatten)]
    pub place: Option<CodePlace>,
}

/// As in `k.s:12:3`, or for a binary `k.co: gemm+0x1a4`.
impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let file = self.member.as_ref().map_or(self.file.clone(), |member| member.in_file(&self.file));
        match &self.place {
            Some(place) => write!(f, "{file}: {place}"),
            None => write!(f, "{file}:{}:{}", self.line, self.column),
        }
    }
}

/// A diagnostic as programs get it. Lines and characters count from 1.
#[derive(Serialize)]
pub struct Record<'a> {
    #[serde(flatten)]
    pub region: Region,
    pub severity: &'a str,
    pub code: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<&'a str>,
    pub message: &'a str,
    pub notes: Vec<Note<'a>>,
    pub fixes: Vec<Fix<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Note<'a> {
    #[serde(flatten)]
    pub region: Region,
    pub message: &'a str,
}

#[derive(Serialize)]
pub struct Fix<'a> {
    pub title: &'a str,
    pub safe: bool,
    pub edits: [Edit<'a>; 1],
}

#[derive(Serialize)]
pub struct Edit<'a> {
    #[serde(flatten)]
    pub region: Region,
    pub text: &'a str,
}

impl<'a> Renderer<'a> {
    pub fn object(&mut self, diagnostic: &Diagnostic) -> String {
        serde_json::to_string(&self.record(diagnostic)).expect("every key is a string")
    }

    pub fn record<'d>(&mut self, diagnostic: &'d Diagnostic) -> Record<'d>
    where
        'a: 'd,
    {
        let notes = diagnostic
            .notes
            .iter()
            .map(|(location, message)| Note { region: self.region(location), message });
        Record {
            notes: notes.collect(),
            region: self.region(&diagnostic.span),
            severity: diagnostic.severity.name(),
            code: diagnostic.code.name(),
            kind: diagnostic.kind.map(|kind| kind.name),
            message: &diagnostic.message,
            fixes: diagnostic.fixes.iter().map(|fix| self.fix(fix)).collect(),
            config: self.analysis.configuration(),
        }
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
