//! Publishes diagnostics: an open document's, for it and for its includes that are not open, and a closed source's.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use gcnls_driver::Finding;
use gcnls_source as source;
use gcnls_source::{Code, Disk, Files, Severity};
use tower_lsp::lsp_types::notification::PublishDiagnostics;
use tower_lsp::lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString, PublishDiagnosticsParams,
    Url,
};

use super::convert::Converter;
use super::stdio;
use super::view::View;
use super::workspace::{Document, Workspace, lock};

/// How many diagnostics of one analysis are shown in each file: errors first, then warnings, then hints.
const MAX_SHOWN: usize = 100;

/// The diagnostics of files that are not open. Such a file shows those of all its includers, merged; an open file shows
/// only those of its own analysis.
#[derive(Default)]
pub struct DiagnosticCollection {
    by_owner: HashMap<Owner, BTreeSet<PathBuf>>,
    /// By the file's identity.
    by_file: HashMap<PathBuf, BTreeMap<Owner, Vec<Diagnostic>>>,
    /// The URI under which the client has diagnostics for each of those files.
    shown: HashMap<PathBuf, Url>,
}

/// The source whose analysis gave some diagnostics.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Owner {
    Open(Url),
    /// The identity of a source that was checked in the background.
    Checked(PathBuf),
}

/// By identity.
type ByFile = BTreeMap<PathBuf, Vec<Diagnostic>>;

pub fn publish(view: &View) {
    let mut own = Vec::new();
    let mut others = ByFile::new();
    // The findings of one file are together.
    let is_same_file =
        |one: &Finding, next: &Finding| one.location.path.as_os_str() == next.location.path.as_os_str();
    for findings in view.analysis.findings().chunk_by(is_same_file) {
        let of = |severity| findings.iter().filter(move |finding| finding.severity == severity);
        let mut by_severity = of(Severity::Error).chain(of(Severity::Warning)).chain(of(Severity::Hint));
        let shown = view.analysis.describe_for_display(by_severity.by_ref().take(MAX_SHOWN));
        let mut diagnostics: Vec<_> =
            shown.map(|diagnostic| convert(view.converter(), &diagnostic)).collect();
        let rest = by_severity.map(|finding| (finding.severity, finding.code, &finding.location));
        diagnostics.extend(overflow(view.converter(), rest));
        let path = &*findings[0].location.path;
        match (path != view.document.path).then(|| view.files.identity(path)) {
            Some(file) if file != view.document.identity => {
                others.entry(file).or_default().extend(diagnostics)
            }
            _ => own.extend(diagnostics),
        }
    }
    publish_open(view, own, others);
}

/// Replaces the diagnostics from a source's last check in the background.
pub fn publish_closed(
    workspace: &Workspace,
    converter: Converter,
    source: &Path,
    diagnostics: &[source::Diagnostic],
) {
    let mut by_path = BTreeMap::<&Path, Vec<&source::Diagnostic>>::new();
    diagnostics
        .iter()
        .for_each(|diagnostic| by_path.entry(&diagnostic.span.path).or_default().push(diagnostic));
    let mut by_file = ByFile::new();
    for (path, mut diagnostics) in by_path {
        diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
        let rest = diagnostics
            .iter()
            .skip(MAX_SHOWN)
            .map(|diagnostic| (diagnostic.severity, diagnostic.code, &diagnostic.span));
        let shown = diagnostics.iter().take(MAX_SHOWN).map(|diagnostic| convert(converter, diagnostic));
        by_file.entry(Disk.real_path(path)).or_default().extend(shown.chain(overflow(converter, rest)));
    }
    lock(&workspace.diagnostics).replace(workspace, Owner::Checked(source.into()), by_file);
}

/// A note that counts the diagnostics beyond the limit, at the location of the first. If those are all hints, the note
/// is a hint too, which keeps it out of the editor's list of problems as they are.
fn overflow<'a>(
    converter: Converter,
    rest: impl Iterator<Item = (Severity, Code, &'a source::Location)>,
) -> Option<Diagnostic> {
    let mut rest = rest.peekable();
    let &(worst, _, location) = rest.peek()?;
    let mut counts = Vec::<(Code, usize)>::new();
    for (_, code, _) in rest {
        match counts.iter_mut().find(|(known, _)| *known == code) {
            Some((_, count)) => *count += 1,
            None => counts.push((code, 1)),
        }
    }
    let total: usize = counts.iter().map(|(_, count)| count).sum();
    let by_code: Vec<_> = counts.iter().map(|(code, count)| format!("{count} {}", code.name())).collect();
    let message = format!(
        "{total} more diagnostics are not shown ({}); `gcnls check --json` lists all",
        by_code.join(", ")
    );
    let severity =
        if worst == Severity::Hint { DiagnosticSeverity::HINT } else { DiagnosticSeverity::INFORMATION };
    Some(Diagnostic { range: converter.range(location), ..notice(severity, message) })
}

/// Replaces the diagnostics of an older version when the analysis of this one panicked.
pub fn publish_failure(view: &View) {
    let message = "gcnls failed on this version of the file; that is a bug, and its log has the details";
    publish_open(view, vec![notice(DiagnosticSeverity::ERROR, message.to_owned())], ByFile::new());
}

/// Takes back all that a document has published, once it has left the workspace.
pub fn withdraw(workspace: &Workspace, document: &Document) {
    let mut collection = lock(&workspace.diagnostics);
    collection.replace(workspace, Owner::Open(document.uri.clone()), ByFile::new());
    collection.show(&document.identity, document.uri.clone());
}

pub fn convert(converter: Converter, diagnostic: &source::Diagnostic) -> Diagnostic {
    let related = diagnostic.notes.iter().filter(|_| converter.client.related_information).map(
        |(location, message)| DiagnosticRelatedInformation {
            location: converter.location(location),
            message: message.clone(),
        },
    );
    // Users need the name of the kind to allow it. It goes in the message, as clients match on the code.
    let kind = diagnostic.kind.map(|kind| format!(" [{}]", kind.name)).unwrap_or_default();
    Diagnostic {
        range: converter.range(&diagnostic.span),
        code: Some(NumberOrString::String(diagnostic.code.name().to_owned())),
        related_information: Some(related.collect()).filter(|all: &Vec<_>| !all.is_empty()),
        ..notice(lsp_severity(diagnostic.severity), diagnostic.message.clone() + &kind)
    }
}

fn lsp_severity(severity: Severity) -> DiagnosticSeverity {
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

fn publish_open(view: &View, own: Vec<Diagnostic>, others: ByFile) {
    let mut collection = lock(&view.workspace.diagnostics);
    let open = view.workspace.document(&view.document.uri);
    if open.is_some_and(|open| std::ptr::eq(&*open, view.document)) {
        collection.replace(view.workspace, Owner::Open(view.document.uri.clone()), others);
        collection.clear_other_uri(&view.document.identity, &view.document.uri);
        send(view.document.uri.clone(), own, Some(view.version));
    }
}

fn send(uri: Url, diagnostics: Vec<Diagnostic>, version: Option<i32>) {
    stdio::notify::<PublishDiagnostics>(&PublishDiagnosticsParams { uri, diagnostics, version });
}

impl DiagnosticCollection {
    fn replace(&mut self, workspace: &Workspace, owner: Owner, mut new: ByFile) {
        let old = self.by_owner.remove(&owner).unwrap_or_default();
        let files: BTreeSet<_> = new.keys().cloned().collect();
        for file in old.union(&files) {
            let by_owner = self.by_file.entry(file.clone()).or_default();
            let before = match new.remove(file) {
                Some(diagnostics) => by_owner.insert(owner.clone(), diagnostics),
                None => by_owner.remove(&owner),
            };
            let has_changed = before.as_ref() != by_owner.get(&owner);
            if by_owner.is_empty() {
                self.by_file.remove(file);
            }
            if has_changed && workspace.document_of(file).is_none() {
                workspace.uri(file).into_iter().for_each(|uri| self.show(file, uri));
            }
        }
        if !files.is_empty() {
            self.by_owner.insert(owner, files);
        }
    }

    fn show(&mut self, file: &Path, uri: Url) {
        let mut merged = Vec::new();
        for diagnostic in self.by_file.get(file).into_iter().flat_map(BTreeMap::values).flatten() {
            if !merged.contains(diagnostic) {
                merged.push(diagnostic.clone());
            }
        }
        self.clear_other_uri(file, &uri);
        if !merged.is_empty() {
            self.shown.insert(file.into(), uri.clone());
        }
        send(uri, merged, None);
    }

    /// A client that compares URIs as text would keep the diagnostics that it has under another.
    fn clear_other_uri(&mut self, file: &Path, uri: &Url) {
        if let Some(other) = self.shown.remove(file).filter(|shown| shown != uri) {
            send(other, Vec::new(), None);
        }
    }
}
