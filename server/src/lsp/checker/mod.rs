//! After an include or a file of settings is saved, checks the sources that depend on it, in the background.
//!
//! Each is analysed with the file as it was and as it is. So only what the change broke is reported, and not the
//! errors that a source has anyway, for example because its symbols come from a build script.

mod baselines;
mod postponed;
mod summary;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::sleep;
use std::time::Duration;

use gcnls_driver::workspace::{
    Comparison, Faults, Graph, Includer, Progress, SettingsChange, is_settings_file,
};
use gcnls_source::{Disk, Files};
use tower_lsp::lsp_types::MessageType;

pub use self::baselines::Baselines;
use self::postponed::Postponed;
use self::summary::Summary;
use super::convert::Converter;
use super::diagnostics;
use super::progress::Task;
use super::snapshot::FileSnapshot;
use super::workspace::{Workspace, lock};

/// `None` for a file that is not there.
type Text = Option<Arc<String>>;

pub struct IndexChange {
    /// The identities of files that may have changed.
    pub files: Vec<PathBuf>,
    /// Whether sources, includes or settings have come, gone or changed.
    pub has_new_graph: bool,
}

struct Checker {
    workspace: Arc<Workspace>,
    inbox: Receiver<IndexChange>,
    /// By identity, the saved texts that differ from their baselines. They stay until a check of them is complete.
    changes: BTreeMap<PathBuf, Text>,
    /// By identity, the sources that have diagnostics, with the faults that they had before.
    broken: HashMap<PathBuf, Faults>,
    /// Those of `broken` whose diagnostics may no longer hold.
    stale: BTreeSet<PathBuf>,
    postponed: Postponed,
    /// Whether `changes` has any that no check has been started for.
    is_due: bool,
}

/// A source to check.
struct Dependent {
    source: Includer,
    /// It includes no changed file, but a changed file of settings applies to it. So it need not be assembled if its
    /// own settings are as they were.
    is_only_governed: bool,
}

pub fn start(workspace: Arc<Workspace>) -> Sender<IndexChange> {
    let (sender, inbox) = channel();
    let mut checker = Checker {
        workspace,
        inbox,
        changes: BTreeMap::new(),
        broken: HashMap::new(),
        stale: BTreeSet::new(),
        postponed: Postponed::default(),
        is_due: false,
    };
    super::spawn("check", move || {
        while let Ok(change) = checker.inbox.recv() {
            checker.receive(change);
            while checker.is_due || !checker.stale.is_empty() {
                let work =
                    if std::mem::take(&mut checker.is_due) { Checker::check } else { Checker::revalidate };
                if catch_unwind(AssertUnwindSafe(|| work(&mut checker))).is_err() {
                    checker.stale.clear();
                    let message =
                        "the check of closed sources failed on a bug in gcnls; its log has the details";
                    checker.workspace.show(MessageType::ERROR, message.into());
                }
            }
            checker.update_baselines();
        }
    });
    sender
}

impl Checker {
    fn graph(&self) -> Arc<Graph> {
        let setup = self.workspace.setup();
        self.workspace.index.graph(&Disk, &setup.folders, &setup.preferences.settings)
    }

    /// Keeps only real changes: a client often reports a save twice, and no source reads most of the files that change.
    fn receive(&mut self, IndexChange { files, has_new_graph }: IndexChange) {
        if has_new_graph {
            self.stale.extend(self.broken.keys().cloned());
        }
        for file in files {
            let baseline = self.workspace.baselines.get(&file);
            if baseline.is_none() && !is_settings_file(&file) && !self.broken.contains_key(&file) {
                continue;
            }
            let text = Disk.text(&file).ok();
            let is_deleted_report = text.is_none() && self.broken.contains_key(&file);
            if text != *self.changes.get(&file).or(self.postponed.faulty_text(&file)).unwrap_or(&baseline)
                || is_deleted_report
            {
                self.changes.insert(file, text);
                self.is_due = true;
            }
        }
    }

    fn update_baselines(&self) {
        let graph = self.graph();
        let documents = self.workspace.documents();
        let open = documents.iter().map(|document| document.identity.as_path());
        self.workspace
            .baselines
            .keep(graph.shared_files(), open.chain(self.changes.keys().map(PathBuf::as_path)));
    }

    fn dependents(&self) -> Vec<Dependent> {
        let graph = self.graph();
        let mut seen = HashSet::new();
        let files = || self.changes.keys();
        let reported = files().filter(|file| self.broken.contains_key(*file));
        let reported =
            reported.map(|file| graph.source_at(file).unwrap_or_else(|| Includer::new(file.clone())));
        let includers = files().flat_map(|file| graph.includers(file)).chain(reported);
        let governed = files().filter(|file| is_settings_file(file)).flat_map(|file| graph.governed_by(file));
        let includers = includers.map(|source| Dependent { source, is_only_governed: false });
        let governed = governed.map(|source| Dependent { source, is_only_governed: true });
        includers.chain(governed).filter(|dependent| seen.insert(dependent.source.path.clone())).collect()
    }

    /// Checks the dependents of `changes`. It stops at a newer change, as the check for that covers this one too.
    fn check(&mut self) {
        let workspace = self.workspace.clone();
        let setup = workspace.setup();
        let baseline = |file: &PathBuf| (file.clone(), workspace.baselines.get(file));
        let baselines: Vec<_> = self.changes.keys().map(baseline).collect();
        let before = FileSnapshot::disk(&workspace).with(baselines.clone());
        let after = FileSnapshot::disk(&workspace).with(self.changes.clone());
        let dependents = self.dependents();
        let mut summary = Summary::new(self.changes.keys());
        let task = Task::start(&workspace, format!("Checking the sources that use {}", summary.cause), None);
        let survey = workspace.survey(&setup, &after, &task.cancel, &|_| ());
        let mut settings_change = survey.settings_comparer(&before);
        let mut errors = BTreeMap::new();
        let mut skipped = Vec::new();
        let mut compared = Vec::new();
        for (done, Dependent { source, is_only_governed }) in dependents.iter().enumerate() {
            self.yield_to_documents();
            if self.is_due {
                return;
            }
            task.report(Progress { done, total: dependents.len() });
            if task.is_stopped() {
                return summary.stopped(dependents.len() - done).show(&workspace);
            }
            let file = Disk.real_path(&source.path);
            match settings_change(&source.path) {
                SettingsChange::Faulty(error) => {
                    errors.entry(Disk.real_path(&error.span.path)).or_insert(error);
                    skipped.extend((!is_only_governed).then_some(file));
                    continue;
                }
                SettingsChange::Same if *is_only_governed && !self.postponed.has(&file) => continue,
                _ => {}
            }
            let before =
                FileSnapshot::disk(&workspace).with(baselines.clone()).with(self.postponed.missed_by(&file));
            let Ok(comparison) = survey.compare(source, &before, self.broken.get(&file)) else {
                return summary.stopped(dependents.len() - done).show(&workspace);
            };
            summary.add(&survey, &source.path, &comparison);
            compared.push(file.clone());
            self.publish(file, comparison, &after);
        }
        self.postponed.settle(self.changes.keys(), &compared);
        self.postponed.skip(skipped, &baselines);
        for (file, error) in errors {
            // It keeps its baseline, so that the mended file is compared with the last valid one.
            let text = self.changes.remove(&file).unwrap_or_else(|| after.text(&file).ok());
            if self.postponed.note_faulty(file, text) {
                summary::show_settings_error(&workspace, &survey, &error);
            }
        }
        summary.show(&workspace);
        workspace.baselines.advance(std::mem::take(&mut self.changes));
    }

    /// Brings the stale diagnostics up to date, with no message. It stops at a newer change.
    fn revalidate(&mut self) {
        // An include that is new gets its baseline before it is read here, so that no later change to it is missed.
        self.update_baselines();
        self.yield_to_documents();
        let workspace = self.workspace.clone();
        let setup = workspace.setup();
        let graph = self.graph();
        let files = FileSnapshot::disk(&workspace);
        let never = AtomicBool::new(false);
        let survey = workspace.survey(&setup, &files, &never, &|_| ());
        let mut settings_change = survey.settings_comparer(&files);
        // A source that goes stale meanwhile ends this round, as the next has the newer settings.
        let mut stale = std::mem::take(&mut self.stale);
        while !self.is_due
            && self.stale.is_empty()
            && let Some(file) = stale.pop_first()
        {
            let source = graph.source_at(&file).unwrap_or_else(|| Includer::new(file.clone()));
            let must_wait =
                file.exists() && matches!(settings_change(&source.path), SettingsChange::Faulty(_));
            if !must_wait && let Ok(comparison) = survey.compare(&source, &files, self.broken.get(&file)) {
                self.publish(file, comparison, &files);
            }
            self.yield_to_documents();
        }
        self.stale.append(&mut stale);
    }

    /// Waits until the open documents have their diagnostics.
    fn yield_to_documents(&mut self) {
        const PAUSE: Duration = Duration::from_millis(10);
        while self
            .workspace
            .documents()
            .iter()
            .any(|document| document.outdated.load(Ordering::Relaxed) || lock(&document.busy_since).is_some())
        {
            sleep(PAUSE);
        }
        while let Ok(change) = self.inbox.try_recv() {
            self.receive(change);
        }
    }

    /// An open source's worker publishes its diagnostics, so here it only gets updates of those from before it was opened.
    fn publish(
        &mut self,
        source: PathBuf,
        Comparison { tolerated, diagnostics, .. }: Comparison,
        texts: &FileSnapshot,
    ) {
        let was_broken = self.broken.remove(&source).is_some();
        if was_broken || !diagnostics.is_empty() && self.workspace.document_of(&source).is_none() {
            let converter = Converter { client: self.workspace.client_capabilities(), texts };
            diagnostics::publish_closed(&self.workspace, converter, &source, &diagnostics);
            if diagnostics.is_empty() {
                self.stale.remove(&source);
            } else {
                self.broken.insert(source, tolerated);
            }
        }
    }
}
