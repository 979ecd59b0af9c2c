//! The thread that analyses one open document and answers its requests.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use gcnls_ide::Analysis;

use super::files::Overlay;
use super::view::View;
use super::workspace::{Document, Workspace, lock};
use super::{diagnostics, status};

/// Some editors watch no files, so the worker itself looks at those that it has read.
const DISK_CHECK_INTERVAL: Duration = Duration::from_millis(500);

pub enum Job {
    /// A buffer was edited.
    Update,
    /// Settings or saved files changed, so what was inferred from them may be wrong now.
    Reconsider,
    Ask(Box<dyn FnOnce(&View) + Send>),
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
        analysis: Analysis::new(document.path.clone()),
        version: None,
        disk_checked: Instant::now(),
        workspace,
        document,
    };
    super::spawn("analysis", move || worker.run(&jobs));
}

impl Worker {
    fn run(mut self, jobs: &Receiver<Job>) {
        loop {
            let patience = DISK_CHECK_INTERVAL.saturating_sub(self.disk_checked.elapsed());
            match jobs.recv_timeout(patience) {
                Ok(Job::Update) => self.catch_up(),
                Ok(Job::Reconsider) => {
                    self.files.forget_changed();
                    self.reconsider();
                }
                Ok(Job::Ask(question)) => {
                    self.catch_up();
                    catch_unwind(AssertUnwindSafe(|| question(&self.view()))).ok();
                }
                Ok(Job::Close) => return,
                Err(_) => {
                    self.disk_checked = Instant::now();
                    if self.files.forget_changed() {
                        self.reconsider();
                    }
                }
            }
        }
    }

    fn reconsider(&mut self) {
        self.analysis.forget_guesses();
        self.document.outdated.store(true, Ordering::SeqCst);
        self.catch_up();
    }

    /// Analyses until the result is that of the newest text, and publishes it.
    fn catch_up(&mut self) {
        while self.document.outdated.swap(false, Ordering::SeqCst) {
            lock(&self.document.busy_since).get_or_insert_with(Instant::now);
            if catch_unwind(AssertUnwindSafe(|| self.analyse())).is_err() {
                self.analysis = Analysis::new(self.document.path.clone());
                diagnostics::publish_failure(&self.view());
            }
        }
        *lock(&self.document.busy_since) = None;
    }

    fn analyse(&mut self) {
        let unedited = self.version.replace(self.files.begin()) == self.version;
        let (setup, outdated) = (self.workspace.setup(), &self.document.outdated);
        let update = self
            .document
            .with_context(&setup, &self.files, outdated, |context| self.analysis.update(context));
        if update.is_ok() && !outdated.load(Ordering::SeqCst) {
            status::publish_analysis(&self.view());
            diagnostics::publish(&self.view());
            self.files.watch(self.analysis.dependencies());
            if unedited {
                self.refresh_client();
            }
        }
    }

    /// A client asks again by itself only after an edit of the document, and not of an include or a setting.
    fn refresh_client(&self) {
        let can = self.workspace.abilities();
        self.workspace.tell(|client| async move {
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
