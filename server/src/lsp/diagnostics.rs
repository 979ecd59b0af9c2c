//! Publishes an analysis' reports, for its document and for includes that are not open.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use gcnls_ide::{Report, Severity};
use tower_lsp::lsp_types::notification::PublishDiagnostics;
use tower_lsp::lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString, PublishDiagnosticsParams,
    Url,
};

use super::stdio;
use super::view::View;
use super::workspace::{Document, Workspace, lock};

/// How many reports of one analysis are shown: errors first, then warnings, then hints.
const SHOWN: usize = 100;

/// What each open document has to say about other files. An open file speaks for itself alone; one that is
/// not open shows what all its includers say.
#[derive(Default)]
pub struct Board {
    by_document: BTreeMap<Url, ByFile>,
}

type ByFile = BTreeMap<Url, Vec<Diagnostic>>;

pub fn publish(view: &View) {
    let mut shown = view.analysis.gravest(SHOWN);
    shown.sort_by_key(|report| report.severity);
    let mut by_path = BTreeMap::<&Path, Vec<Diagnostic>>::new();
    for report in &shown {
        by_path.entry(&report.location.path).or_default().push(translate(view, report));
    }
    let mut by_file = ByFile::new();
    for (path, diagnostics) in by_path {
        by_file.entry(view.files.uri(path)).or_default().extend(diagnostics);
    }
    let mut own = by_file.remove(&view.document.uri).unwrap_or_default();
    if let hidden @ 1.. = view.analysis.findings().len() - shown.len() {
        let message = format!("{hidden} more diagnostics are not shown; `gcnls check --json` lists all");
        own.push(notice(DiagnosticSeverity::INFORMATION, message));
    }
    post(view, own, by_file);
}

/// Replaces the diagnostics of an older version when the analysis of this one panicked.
pub fn publish_failure(view: &View) {
    let message = "gcnls failed on this version of the file; that is a bug, and its log has the details";
    post(view, vec![notice(DiagnosticSeverity::ERROR, message.to_owned())], ByFile::new());
}

/// Takes back all that a document has published, once it has left the workspace.
pub fn withdraw(workspace: &Workspace, document: &Document) {
    let mut board = lock(&workspace.board);
    board.replace(workspace, &document.uri, ByFile::new());
    board.show(workspace, &document.uri);
}

pub fn translate(view: &View, report: &Report) -> Diagnostic {
    let related = report.related.iter().map(|related| DiagnosticRelatedInformation {
        location: view.location(&related.location),
        message: related.message.clone(),
    });
    Diagnostic {
        range: view.range(&report.location),
        code: Some(NumberOrString::String(report.code.name().to_owned())),
        related_information: Some(related.collect()).filter(|all: &Vec<_>| !all.is_empty()),
        ..notice(rank(report.severity), report.message.clone())
    }
}

fn rank(severity: Severity) -> DiagnosticSeverity {
    match severity {
        Severity::Error => DiagnosticSeverity::ERROR,
        Severity::Warning => DiagnosticSeverity::WARNING,
        Severity::Hint => DiagnosticSeverity::HINT,
    }
}

fn notice(severity: DiagnosticSeverity, message: String) -> Diagnostic {
    Diagnostic {
        severity: Some(severity),
        source: Some("gcnls".to_owned()),
        message,
        ..Diagnostic::default()
    }
}

fn post(view: &View, own: Vec<Diagnostic>, others: ByFile) {
    let mut board = lock(&view.workspace.board);
    let open = view.workspace.document(&view.document.uri);
    if open.is_some_and(|open| std::ptr::eq(&*open, view.document)) {
        board.replace(view.workspace, &view.document.uri, others);
        send(view.document.uri.clone(), own, Some(view.version));
    }
}

fn send(uri: Url, diagnostics: Vec<Diagnostic>, version: Option<i32>) {
    stdio::notify::<PublishDiagnostics>(&PublishDiagnosticsParams { uri, diagnostics, version });
}

impl Board {
    fn replace(&mut self, workspace: &Workspace, document: &Url, new: ByFile) {
        let old = self.by_document.remove(document).unwrap_or_default();
        let changed: BTreeSet<Url> =
            old.keys().chain(new.keys()).filter(|file| old.get(file) != new.get(file)).cloned().collect();
        if !new.is_empty() {
            self.by_document.insert(document.clone(), new);
        }
        changed.iter().for_each(|file| self.show(workspace, file));
    }

    fn show(&self, workspace: &Workspace, file: &Url) {
        if workspace.document(file).is_some() {
            return;
        }
        let mut merged = Vec::new();
        for diagnostic in self.by_document.values().filter_map(|by_file| by_file.get(file)).flatten() {
            if !merged.contains(diagnostic) {
                merged.push(diagnostic.clone());
            }
        }
        send(file.clone(), merged, None);
    }
}
