//! After an include or a file of settings is saved, checks the sources that depend on it, in the background.
//!
//! Each is analysed with the file as it was and as it is. So only what the change broke is reported, and not the
//! errors that a source has anyway, as one has whose symbols come from a build script.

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

use gcnls_ide::{
    Comparison, Disk, Faults, Files, Graph, Includer, Progress, SettingsChange, is_settings_file, real_path,
};
use tower_lsp::lsp_types::MessageType;

pub use self::baselines::Baselines;
use self::postponed::Postponed;
use self::summary::Summary;
use super::diagnostics;
use super::frozen::Frozen;
use super::places::Places;
use super::progress::Task;
use super::workspace::{Workspace, lock};

/// `None` for a file that is not there.
type Text = Option<Arc<String>>;

pub struct News {
    /// The identities of files that may have changed.
    pub files: Vec<PathBuf>,
    /// Whether sources, includes or settings have come, gone or changed.
    pub has_new_graph: bool,
}

struct Checker {
    workspace: Arc<Workspace>,
    inbox: Receiver<News>,
    /// By identity, the saved texts that differ from their baselines. They stay until a check of them is complete.
    changes: BTreeMap<PathBuf, Text>,
    /// By identity, the sources that have reports, with the faults that they had before.
    broken: HashMap<PathBuf, Faults>,
    /// Those of `broken` whose reports may no longer hold.
    doubted: BTreeSet<PathBuf>,
    postponed: Postponed,
    /// Whether `changes` has any that no check has been started for.
    is_due: bool,
}

/// A source to check.
struct Dependant {
    source: Includer,
    /// It need not be assembled if its own settings are as they were.
    is_only_governed: bool,
}

pub fn start(workspace: Arc<Workspace>) -> Sender<News> {
    let (sender, inbox) = channel();
    let mut checker = Checker {
        workspace,
        inbox,
        changes: BTreeMap::new(),
        broken: HashMap::new(),
        doubted: BTreeSet::new(),
        postponed: Postponed::default(),
        is_due: false,
    };
    super::spawn("check", move || {
        while let Ok(news) = checker.inbox.recv() {
            checker.take_note(news);
            while checker.is_due || !checker.doubted.is_empty() {
                let work = if std::mem::take(&mut checker.is_due) { Checker::check } else { Checker::review };
                if catch_unwind(AssertUnwindSafe(|| work(&mut checker))).is_err() {
                    checker.doubted.clear();
                    let message =
                        "the check of closed sources failed on a bug in gcnls; its log has the details";
                    checker.workspace.show(MessageType::ERROR, message.into());
                }
            }
            checker.tidy_baselines();
        }
    });
    sender
}

impl Checker {
    fn graph(&self) -> Arc<Graph> {
        let setup = self.workspace.setup();
        self.workspace.index.graph(&setup.folders, &setup.preferences.settings)
    }

    /// A save is often told of twice, and most files that change are nothing to us.
    fn take_note(&mut self, News { files, has_new_graph }: News) {
        if has_new_graph {
            self.doubted.extend(self.broken.keys().cloned());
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

    fn tidy_baselines(&self) {
        let (graph, documents) = (self.graph(), self.workspace.documents());
        let open = documents.iter().map(|document| document.identity.as_path());
        self.workspace
            .baselines
            .keep(graph.shared_files(), open.chain(self.changes.keys().map(PathBuf::as_path)));
    }

    fn dependants(&self) -> Vec<Dependant> {
        let (graph, mut seen) = (self.graph(), HashSet::new());
        let files = || self.changes.keys();
        let reported = files().filter(|file| self.broken.contains_key(*file));
        let reported =
            reported.map(|file| graph.source_at(file).unwrap_or_else(|| Includer::new(file.clone())));
        let includers = files().flat_map(|file| graph.includers(file)).chain(reported);
        let governed = files().filter(|file| is_settings_file(file)).flat_map(|file| graph.governed_by(file));
        let includers = includers.map(|source| Dependant { source, is_only_governed: false });
        let governed = governed.map(|source| Dependant { source, is_only_governed: true });
        includers.chain(governed).filter(|dependant| seen.insert(dependant.source.path.clone())).collect()
    }

    /// Gives up at a newer change, as the check for that covers this one too.
    fn check(&mut self) {
        let (workspace, setup) = (self.workspace.clone(), self.workspace.setup());
        let baseline = |file: &PathBuf| (file.clone(), workspace.baselines.get(file));
        let baselines: Vec<_> = self.changes.keys().map(baseline).collect();
        let before = Frozen::disk(&workspace).with(baselines.clone());
        let after = Frozen::disk(&workspace).with(self.changes.clone());
        let dependants = self.dependants();
        let mut summary = Summary::new(self.changes.keys());
        let task = Task::start(&workspace, format!("Checking the sources that use {}", summary.cause), None);
        let survey = workspace.survey(&setup, &after, &task.cancel, &|_| ());
        let mut settings_change = survey.settings_test(&before);
        let (mut errors, mut skipped, mut compared) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (done, Dependant { source, is_only_governed }) in dependants.iter().enumerate() {
            self.give_way();
            if self.is_due {
                return;
            }
            task.report(Progress { done, total: dependants.len() });
            if task.is_stopped() {
                return summary.stopped(dependants.len() - done).tell(&workspace);
            }
            let file = real_path(&source.path);
            match settings_change(&source.path) {
                SettingsChange::Faulty(error) => {
                    errors.entry(real_path(&error.location.path)).or_insert(error);
                    skipped.extend((!is_only_governed).then_some(file));
                    continue;
                }
                SettingsChange::Same if *is_only_governed && !self.postponed.has(&file) => continue,
                _ => {}
            }
            let before =
                Frozen::disk(&workspace).with(baselines.clone()).with(self.postponed.missed_by(&file));
            let Ok(comparison) = survey.compare(source, &before, self.broken.get(&file)) else {
                return summary.stopped(dependants.len() - done).tell(&workspace);
            };
            summary.add(&survey, &source.path, &comparison);
            compared.push(file.clone());
            self.publish(file, comparison, &after);
        }
        self.postponed.settle(self.changes.keys(), &compared);
        self.postponed.skip(skipped, &baselines);
        for (file, error) in errors {
            // It keeps its baseline, so that the mended file is compared with the last sound one.
            let text = self.changes.remove(&file).unwrap_or_else(|| after.text(&file).ok());
            if self.postponed.note_faulty(file, text) {
                summary::tell_of_bad_settings(&workspace, &survey, &error);
            }
        }
        summary.tell(&workspace);
        workspace.baselines.advance(std::mem::take(&mut self.changes));
    }

    /// Brings the doubted reports up to date, with no message. Gives way to a newer change.
    fn review(&mut self) {
        // An include that is new gets its baseline before it is read here, so that no later change to it is missed.
        self.tidy_baselines();
        self.give_way();
        let (workspace, setup, graph) = (self.workspace.clone(), self.workspace.setup(), self.graph());
        let (files, never) = (Frozen::disk(&workspace), AtomicBool::new(false));
        let survey = workspace.survey(&setup, &files, &never, &|_| ());
        let mut settings_change = survey.settings_test(&files);
        // What is doubted anew meanwhile waits for the next review, which has the newer settings.
        let mut doubted = std::mem::take(&mut self.doubted);
        while !self.is_due
            && self.doubted.is_empty()
            && let Some(file) = doubted.pop_first()
        {
            let source = graph.source_at(&file).unwrap_or_else(|| Includer::new(file.clone()));
            let must_wait =
                file.exists() && matches!(settings_change(&source.path), SettingsChange::Faulty(_));
            if !must_wait && let Ok(comparison) = survey.compare(&source, &files, self.broken.get(&file)) {
                self.publish(file, comparison, &files);
            }
            self.give_way();
        }
        self.doubted.append(&mut doubted);
    }

    /// Waits until the open documents have their diagnostics.
    fn give_way(&mut self) {
        const PAUSE: Duration = Duration::from_millis(10);
        while self
            .workspace
            .documents()
            .iter()
            .any(|document| document.outdated.load(Ordering::Relaxed) || lock(&document.busy_since).is_some())
        {
            sleep(PAUSE);
        }
        while let Ok(news) = self.inbox.try_recv() {
            self.take_note(news);
        }
    }

    /// An open source speaks for itself, but what was reported before it was opened is kept current.
    fn publish(
        &mut self,
        source: PathBuf,
        Comparison { tolerated, reports, .. }: Comparison,
        texts: &Frozen,
    ) {
        let was_broken = self.broken.remove(&source).is_some();
        if was_broken || !reports.is_empty() && self.workspace.document_of(&source).is_none() {
            let places = Places { abilities: self.workspace.abilities(), texts };
            diagnostics::publish_closed(&self.workspace, places, &source, &reports);
            if reports.is_empty() {
                self.doubted.remove(&source);
            } else {
                self.broken.insert(source, tolerated);
            }
        }
    }
}
