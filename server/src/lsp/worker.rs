//! The thread that analyses one open document and answers its requests.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use gcnls_driver::Analysis;

use super::builder::{self, Reason};
use super::files::Overlay;
use super::view::View;
use super::workspace::{Document, Workspace, lock};
use super::{choices, diagnostics, status};

/// Some editors watch no files, so the worker itself looks at those that it has read.
const DISK_CHECK_INTERVAL: Duration = Duration::from_millis(500);

pub enum Job {
    /// A buffer was edited.
    Update,
    /// Settings or saved files changed, so what was inferred from them may be wrong now.
    Reconsider,
    /// The client says that the file of this identity has changed on the disk.
    Reread(PathBuf),
    /// The index has changed, so a fragment may have other includers.
    Reindexed,
    /// A request, to answer from the analysis of the newest text.
    Query(Box<dyn FnOnce(&View) + Send>),
    Close,
}

struct Worker {
    workspace: Arc<Workspace>,
    document: Arc<Document>,
    files: Overlay,
    analysis: Analysis,
    /// The version of the document that was analysed last.
    version: Option<i32>,
    disk_checked: Instant,
}

pub fn start(workspace: Arc<Workspace>, document: Arc<Document>, jobs: Receiver<Job>) {
    let worker = Worker {
        files: Overlay::new(workspace.clone(), document.clone()),
        analysis: fresh_analysis(&document),
        version: None,
        disk_checked: Instant::now(),
        workspace,
        document,
    };
    super::spawn("analysis", move || worker.run(&jobs));
}

fn fresh_analysis(document: &Document) -> Analysis {
    Analysis::new(document.path.clone()).claimed(document.is_claimed)
}

impl Worker {
    fn run(mut self, jobs: &Receiver<Job>) {
        self.workspace.baselines.remember(&self.document.identity);
        *lock(&self.document.configuration) = choices::recall(&self.document.identity);
        self.reconsider();
        loop {
            let timeout = DISK_CHECK_INTERVAL.saturating_sub(self.disk_checked.elapsed());
            match jobs.recv_timeout(timeout) {
                Ok(Job::Update) => self.catch_up(),
                Ok(Job::Reconsider) => {
                    self.files.forget_changed();
                    self.reconsider();
                }
                Ok(Job::Reread(identity)) => {
                    self.files.forget(&identity);
                    self.files.forget_changed();
                    self.reconsider();
                }
                Ok(Job::Reindexed) => {
                    let has_new_includers =
                        || self.view().with_context(|context| self.analysis.has_new_includers(context));
                    if catch_unwind(AssertUnwindSafe(has_new_includers)).unwrap_or(false) {
                        self.reconsider();
                    }
                }
                Ok(Job::Query(query)) => {
                    self.catch_up();
                    catch_unwind(AssertUnwindSafe(|| query(&self.view()))).ok();
                }
                Ok(Job::Close) => return,
                Err(_) => self.check_disk(),
            }
        }
    }

    fn check_disk(&mut self) {
        self.disk_checked = Instant::now();
        if self.files.forget_changed() {
            self.reconsider();
        } else if lock(&self.document.build).has_changed_files() {
            self.inspect_output();
        }
    }

    /// Analyses again without the guesses of earlier analyses, such as the target and the includer.
    fn reconsider(&mut self) {
        self.analysis.forget_guesses();
        self.document.outdated.store(true, Ordering::SeqCst);
        self.catch_up();
        self.inspect_output();
    }

    fn inspect_output(&self) {
        builder::enqueue(&self.workspace, self.document.clone(), Reason::Inspection);
    }

    /// Analyses until the result is that of the newest text, and publishes it.
    fn catch_up(&mut self) {
        while self.document.outdated.swap(false, Ordering::SeqCst) {
            lock(&self.document.busy_since).get_or_insert_with(Instant::now);
            if catch_unwind(AssertUnwindSafe(|| self.analyse())).is_err() {
                self.analysis = fresh_analysis(&self.document);
                diagnostics::publish_failure(&self.view());
            }
        }
        *lock(&self.document.busy_since) = None;
    }

    fn analyse(&mut self) {
        let version = Some(self.files.begin());
        let is_same_version = version == self.version;
        self.version = version;
        let outdated = &self.document.outdated;
        let update = self
            .workspace
            .with_context(&self.document, &self.files, outdated, |context| self.analysis.update(context));
        if update.is_ok() && !outdated.load(Ordering::SeqCst) {
            let has_switched = status::publish_analysis(&self.view());
            diagnostics::publish(&self.view());
            if has_switched {
                self.inspect_output();
            }
            self.files.watch(self.analysis.dependencies());
            if is_same_version {
                self.refresh_client();
            }
        }
    }

    /// A client asks for tokens, hints and lenses again after an edit of the document, but not of an include or a setting.
    fn refresh_client(&self) {
        let can = self.workspace.client_capabilities();
        self.workspace.with_client(|client| async move {
            if can.refreshes_tokens {
                client.semantic_tokens_refresh().await.ok();
            }
            if can.refreshes_hints {
                client.inlay_hint_refresh().await.ok();
            }
            if can.refreshes_lenses {
                client.code_lens_refresh().await.ok();
            }
        });
    }

    fn view(&self) -> View<'_> {
        let Self { workspace, document, files, analysis, version, .. } = self;
        View { workspace, document, files, analysis, version: version.unwrap_or_default() }
    }
}
