//! Publishes reports: an open document's, for it and for its includes that are not open, and a closed source's.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use gcnls_ide::{Code, Finding, Report, Severity, real_path};
use tower_lsp::lsp_types::notification::PublishDiagnostics;
use tower_lsp::lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString, PublishDiagnosticsParams,
    Url,
};

use super::places::Places;
use super::stdio;
use super::view::View;
use super::workspace::{Document, Workspace, lock};

/// How many reports of one analysis are shown in each file: errors first, then warnings, then hints.
const SHOWN: usize = 100;

/// What there is to say about files that are not open. An open file speaks for itself alone; any other shows what
/// all its includers say.
#[derive(Default)]
pub struct Board {
    by_speaker: HashMap<Speaker, BTreeSet<PathBuf>>,
    /// By the file's identity.
    by_file: HashMap<PathBuf, BTreeMap<Speaker, Vec<Diagnostic>>>,
    /// The name under which the client has diagnostics for each of those files.
    shown: HashMap<PathBuf, Url>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Speaker {
    Open(Url),
    /// The identity of a source that was checked in the background.
    Checked(PathBuf),
}

/// By identity.
type ByFile = BTreeMap<PathBuf, Vec<Diagnostic>>;

pub fn publish(view: &View) {
    let (mut own, mut others) = (Vec::new(), ByFile::new());
    // The findings of one file are together.
    let is_same_file =
        |one: &Finding, next: &Finding| one.location.path.as_os_str() == next.location.path.as_os_str();
    for findings in view.analysis.findings().chunk_by(is_same_file) {
        let of = |severity| findings.iter().filter(move |finding| finding.severity == severity);
        let mut gravest = of(Severity::Error).chain(of(Severity::Warning)).chain(of(Severity::Hint));
        let reports = view.analysis.reports(gravest.by_ref().take(SHOWN));
        let mut diagnostics: Vec<_> = reports.map(|report| translate(view.places(), &report)).collect();
        let rest = gravest.map(|finding| (finding.severity, finding.code, &finding.location));
        diagnostics.extend(overflow(view.places(), rest));
        let path = &*findings[0].location.path;
        match (path != view.document.path).then(|| view.files.identity(path)) {
            Some(file) if file != view.document.identity => {
                others.entry(file).or_default().extend(diagnostics)
            }
            _ => own.extend(diagnostics),
        }
    }
    post(view, own, others);
}

/// Replaces what was said of a source when it was last checked in the background.
pub fn publish_closed(workspace: &Workspace, places: Places, source: &Path, reports: &[Report]) {
    let mut by_path = BTreeMap::<&Path, Vec<&Report>>::new();
    reports.iter().for_each(|report| by_path.entry(&report.location.path).or_default().push(report));
    let mut by_file = ByFile::new();
    for (path, mut reports) in by_path {
        reports.sort_by_key(|report| report.severity);
        let rest = reports.iter().skip(SHOWN).map(|report| (report.severity, report.code, &report.location));
        let shown = reports.iter().take(SHOWN).map(|report| translate(places, report));
        by_file.entry(real_path(path)).or_default().extend(shown.chain(overflow(places, rest)));
    }
    lock(&workspace.board).replace(workspace, Speaker::Checked(source.into()), by_file);
}

/// Counts what is left out, gravest first, at the place of the first of it. Editors list no hints among their
/// problems, so a note that is only about hints is one itself.
fn overflow<'a>(
    places: Places,
    rest: impl Iterator<Item = (Severity, Code, &'a gcnls_ide::Location)>,
) -> Option<Diagnostic> {
    let mut rest = rest.peekable();
    let &(gravest, _, location) = rest.peek()?;
    let mut counts = Vec::<(Code, usize)>::new();
    for (_, code, _) in rest {
        match counts.iter_mut().find(|(known, _)| *known == code) {
            Some((_, count)) => *count += 1,
            None => counts.push((code, 1)),
        }
    }
    let total: usize = counts.iter().map(|(_, count)| count).sum();
    let sorts: Vec<_> = counts.iter().map(|(code, count)| format!("{count} {}", code.name())).collect();
    let message = format!(
        "{total} more diagnostics are not shown ({}); `gcnls check --json` lists all",
        sorts.join(", ")
    );
    let severity =
        if gravest == Severity::Hint { DiagnosticSeverity::HINT } else { DiagnosticSeverity::INFORMATION };
    Some(Diagnostic { range: places.range(location), ..notice(severity, message) })
}

/// Replaces the diagnostics of an older version when the analysis of this one panicked.
pub fn publish_failure(view: &View) {
    let message = "gcnls failed on this version of the file; that is a bug, and its log has the details";
    post(view, vec![notice(DiagnosticSeverity::ERROR, message.to_owned())], ByFile::new());
}

/// Takes back all that a document has published, once it has left the workspace.
pub fn withdraw(workspace: &Workspace, document: &Document) {
    let mut board = lock(&workspace.board);
    board.replace(workspace, Speaker::Open(document.uri.clone()), ByFile::new());
    board.show(&document.identity, document.uri.clone());
}

pub fn translate(places: Places, report: &Report) -> Diagnostic {
    let related = report.related.iter().filter(|_| places.abilities.related_information).map(|related| {
        DiagnosticRelatedInformation {
            location: places.location(&related.location),
            message: related.message.clone(),
        }
    });
    // The code stays as clients know it, and users need the kind's name to allow it.
    let kind = report.kind.map(|kind| format!(" [{}]", kind.name)).unwrap_or_default();
    Diagnostic {
        range: places.range(&report.location),
        code: Some(NumberOrString::String(report.code.name().to_owned())),
        related_information: Some(related.collect()).filter(|all: &Vec<_>| !all.is_empty()),
        ..notice(rank(report.severity), report.message.clone() + &kind)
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
        board.replace(view.workspace, Speaker::Open(view.document.uri.clone()), others);
        board.clear_other_spelling(&view.document.identity, &view.document.uri);
        send(view.document.uri.clone(), own, Some(view.version));
    }
}

fn send(uri: Url, diagnostics: Vec<Diagnostic>, version: Option<i32>) {
    stdio::notify::<PublishDiagnostics>(&PublishDiagnosticsParams { uri, diagnostics, version });
}

impl Board {
    fn replace(&mut self, workspace: &Workspace, speaker: Speaker, mut new: ByFile) {
        let old = self.by_speaker.remove(&speaker).unwrap_or_default();
        let files: BTreeSet<_> = new.keys().cloned().collect();
        for file in old.union(&files) {
            let said = self.by_file.entry(file.clone()).or_default();
            let before = match new.remove(file) {
                Some(diagnostics) => said.insert(speaker.clone(), diagnostics),
                None => said.remove(&speaker),
            };
            let has_changed = before.as_ref() != said.get(&speaker);
            if said.is_empty() {
                self.by_file.remove(file);
            }
            if has_changed && workspace.document_of(file).is_none() {
                workspace.uri(file).into_iter().for_each(|uri| self.show(file, uri));
            }
        }
        if !files.is_empty() {
            self.by_speaker.insert(speaker, files);
        }
    }

    fn show(&mut self, file: &Path, uri: Url) {
        let mut merged = Vec::new();
        for diagnostic in self.by_file.get(file).into_iter().flat_map(BTreeMap::values).flatten() {
            if !merged.contains(diagnostic) {
                merged.push(diagnostic.clone());
            }
        }
        self.clear_other_spelling(file, &uri);
        if !merged.is_empty() {
            self.shown.insert(file.into(), uri.clone());
        }
        send(uri, merged, None);
    }

    /// A client that compares URIs as text would keep the diagnostics that it has under another.
    fn clear_other_spelling(&mut self, file: &Path, uri: &Url) {
        if let Some(other) = self.shown.remove(file).filter(|shown| shown != uri) {
            send(other, Vec::new(), None);
        }
    }
}
