//! The thread that keeps the index current, and tells those who depend on it. It runs only after an event: a client
//! that watches no files has the workspace scanned when it opens or saves one.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use gcnls_driver::workspace::{Graph, Reach};
use gcnls_source::Disk;
use tower_lsp::lsp_types::MessageType;

use super::worker::Job;
use super::workspace::Workspace;
use super::{checker, recognition};

/// Edits are collected for this long before they are indexed. Whatever needs the index sooner updates it itself.
const EDIT_DELAY: Duration = Duration::from_millis(250);

pub struct Indexer {
    events: Sender<Event>,
    /// Whether an [`Event::Edited`] is on its way, so that a key need not wake the thread.
    has_edit: AtomicBool,
}

#[derive(PartialEq)]
pub enum Event {
    /// Scan the whole workspace.
    Scan,
    /// The client saved this file, or saw it change.
    Changed(PathBuf),
    Edited,
    /// The index or the settings have changed already.
    Graph,
}

impl Indexer {
    pub fn new() -> (Self, Receiver<Event>) {
        let (sender, events) = channel();
        (Self { events: sender, has_edit: AtomicBool::new(false) }, events)
    }

    pub fn send(&self, event: Event) {
        if event != Event::Edited || !self.has_edit.swap(true, Ordering::SeqCst) {
            self.events.send(event).ok();
        }
    }
}

struct Thread {
    workspace: Arc<Workspace>,
    checker: Sender<checker::IndexChange>,
    /// The include graph that the workers and the checker were last told of.
    graph: Option<Arc<Graph>>,
    has_warned: bool,
}

pub fn start(workspace: Arc<Workspace>, events: Receiver<Event>) {
    let checker = checker::start(workspace.clone());
    let mut thread = Thread { workspace, checker, graph: None, has_warned: false };
    super::spawn("index", move || {
        while let Ok(first) = events.recv() {
            let batch = next_batch(first, &events);
            catch_unwind(AssertUnwindSafe(|| thread.handle(batch))).ok();
        }
    });
}

fn next_batch(first: Event, events: &Receiver<Event>) -> Vec<Event> {
    let next = (first == Event::Edited).then(|| events.recv_timeout(EDIT_DELAY).ok()).flatten();
    [first].into_iter().chain(next).chain(events.try_iter()).collect()
}

pub fn too_large() -> String {
    let most = Reach::Workspace.most_entries();
    format!(
        "the workspace has more than {most} files, so gcnls may miss sources that include a file; open a folder inside it"
    )
}

impl Thread {
    fn handle(&mut self, events: Vec<Event>) {
        let workspace = &self.workspace;
        let setup = workspace.setup();
        workspace.indexer.has_edit.store(false, Ordering::SeqCst);
        let mut changed = Vec::new();
        for event in &events {
            if let Event::Changed(path) = event {
                changed.extend(workspace.index.refresh(&Disk, path, &setup.folders));
            }
        }
        if events.contains(&Event::Scan) {
            let scan = workspace.index.scan_workspace(&Disk, &setup.folders, &AtomicBool::new(false));
            if scan.is_cut_short && !self.has_warned {
                self.has_warned = true;
                workspace.show(MessageType::WARNING, too_large());
            }
            changed.extend(scan.changed);
        }
        workspace.index_buffers();
        let graph = workspace.index.graph(&Disk, &setup.folders, &setup.preferences.settings);
        let is_new = self.graph.replace(graph.clone()).is_none_or(|last| !Arc::ptr_eq(&last, &graph));
        if is_new {
            workspace.documents().iter().for_each(|document| _ = document.jobs.send(Job::Reindexed));
            recognition::reconsider(workspace);
        }
        if is_new || !changed.is_empty() {
            self.checker.send(checker::IndexChange { files: changed, has_new_graph: is_new }).ok();
        }
    }
}
