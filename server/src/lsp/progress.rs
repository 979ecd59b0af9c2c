//! Tells the client about work that takes long. Quick work sends nothing.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use gcnls_driver::workspace::Progress;
use tokio::time::sleep;
use tower_lsp::lsp_types::request::WorkDoneProgressCreate;
use tower_lsp::lsp_types::*;

use super::stdio;
use super::workspace::{Document, Workspace, lock};

const SHOW_AFTER: Duration = Duration::from_millis(400);

/// The tasks that are running, for the client to cancel.
#[derive(Default)]
pub struct Tasks {
    running: Mutex<Vec<Weak<Task>>>,
    count: AtomicU32,
}

/// Work whose progress the client shows once it has run for [`SHOW_AFTER`], until the task is dropped.
pub struct Task {
    pub cancel: AtomicBool,
    token: ProgressToken,
    title: String,
    is_cancellable: bool,
    /// The percentage that the client shows, once it shows the task.
    shown: Mutex<Option<u32>>,
}

impl Tasks {
    pub fn cancel(&self, token: &ProgressToken) {
        let running: Vec<_> = lock(&self.running).iter().filter_map(Weak::upgrade).collect();
        running.iter().filter(|task| task.token == *token).for_each(|task| task.stop());
    }

    fn add(&self, title: String, token: Option<ProgressToken>, is_cancellable: bool) -> Arc<Task> {
        let own_token =
            || ProgressToken::String(format!("gcnls/{}", self.count.fetch_add(1, Ordering::Relaxed)));
        let token = token.unwrap_or_else(own_token);
        let task =
            Arc::new(Task { cancel: false.into(), token, title, is_cancellable, shown: Mutex::default() });
        let mut running = lock(&self.running);
        running.retain(|task| task.strong_count() > 0);
        running.push(Arc::downgrade(&task));
        task
    }
}

impl Task {
    /// With the client's own token, it is shown from the start.
    pub fn start(workspace: &Workspace, title: String, token: Option<ProgressToken>) -> Arc<Self> {
        let is_asked_for = token.is_some();
        let task = workspace.tasks.add(title, token, true);
        if is_asked_for {
            task.begin();
        } else if workspace.client_capabilities().progress {
            let task = Arc::downgrade(&task);
            workspace.with_client(|client| async move {
                sleep(SHOW_AFTER).await;
                Self::show(task, &client).await;
            });
        }
        task
    }

    async fn show(task: Weak<Self>, client: &tower_lsp::Client) {
        let Some(token) = task.upgrade().map(|task| task.token.clone()) else { return };
        let created = client.send_request::<WorkDoneProgressCreate>(WorkDoneProgressCreateParams { token });
        if created.await.is_ok()
            && let Some(task) = task.upgrade()
        {
            task.begin();
        }
    }

    fn begin(&self) {
        let mut shown = lock(&self.shown);
        self.send(WorkDoneProgress::Begin(WorkDoneProgressBegin {
            title: self.title.clone(),
            cancellable: Some(self.is_cancellable),
            message: None,
            percentage: self.is_cancellable.then_some(0),
        }));
        *shown = Some(0);
    }

    pub fn report(&self, Progress { done, total }: Progress) {
        let percentage = (100 * done / total.max(done).max(1)) as u32;
        if let Some(shown) = lock(&self.shown).as_mut().filter(|shown| percentage > **shown) {
            *shown = percentage;
            self.send(WorkDoneProgress::Report(WorkDoneProgressReport {
                cancellable: None,
                message: Some(format!("{done} of {total}")),
                percentage: Some(percentage),
            }));
        }
    }

    pub fn stop(&self) {
        self.cancel.store(true, Ordering::Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.cancel.load(Ordering::Relaxed)
    }

    fn send(&self, progress: WorkDoneProgress) {
        let value = ProgressParamsValue::WorkDone(progress);
        stdio::notify::<notification::Progress>(&ProgressParams { token: self.token.clone(), value });
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        if lock(&self.shown).is_some() {
            self.send(WorkDoneProgress::End(WorkDoneProgressEnd::default()));
        }
    }
}

/// Shows progress for slow analyses. It polls, so that a keystroke need not start a timer.
pub async fn watch_analyses(workspace: Arc<Workspace>) {
    let is_slow =
        |document: &Document| lock(&document.busy_since).is_some_and(|since| since.elapsed() > SHOW_AFTER);
    loop {
        sleep(SHOW_AFTER).await;
        let Some(document) = workspace.documents().into_iter().find(|document| is_slow(document)) else {
            continue;
        };
        let task = workspace.tasks.add(format!("Assembling {}", document.name()), None, false);
        Task::show(Arc::downgrade(&task), &workspace.client).await;
        while is_slow(&document) {
            sleep(SHOW_AFTER / 4).await;
        }
    }
}
