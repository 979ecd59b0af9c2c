//! References and rename, which reach every source that shares a file with the document.
//!
//! The document's worker only tells what is under the cursor. The rest runs on other threads, so typing goes on.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use gcnls_ide::editor::{Refusal, Usage};
use gcnls_ide::{Cancelled, Survey};
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde_json::Value;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{ProgressToken, ReferenceContext};

use super::{failed, field, json};
use crate::STACK_SIZE;
use crate::lsp::frozen::Frozen;
use crate::lsp::places::Places;
use crate::lsp::progress::Task;
use crate::lsp::view::View;
use crate::lsp::workspace::Workspace;
use crate::lsp::{indexer, off_thread};

type Work = Box<dyn FnOnce(&Survey, Places) -> Result<String> + Send>;

pub struct Search {
    title: &'static str,
    /// Its answer changes files, so it must miss none and fit the newest text.
    edits: bool,
    work: Work,
}

/// From a request's parameters to its search; `None` if there is nothing to search for.
type Start = fn(&View, &Value) -> Result<Option<Search>>;

const SEARCHES: [(&str, Start); 2] =
    [("textDocument/references", references), ("textDocument/rename", rename)];

pub fn find(method: &str) -> Option<Start> {
    SEARCHES.iter().find(|(known, _)| *known == method).map(|&(_, start)| start)
}

fn references(view: &View, params: &Value) -> Result<Option<Search>> {
    let (position, context) = (field(params, "position")?, field::<ReferenceContext>(params, "context")?);
    let Some(subject) = view.editor().and_then(|editor| editor.subject(view.position(position))) else {
        return Ok(None);
    };
    let work: Work = Box::new(move |survey, places| {
        let found = survey.references(subject).map_err(|Cancelled| Error::request_cancelled())?;
        let wanted = found.iter().filter(|found| context.include_declaration || found.usage == Usage::Read);
        json(places.locations(&wanted.map(|found| &found.location).collect::<Vec<_>>()))
    });
    Ok(Some(Search { title: "Finding references", edits: false, work }))
}

fn rename(view: &View, params: &Value) -> Result<Option<Search>> {
    let (position, new) = (field(params, "position")?, field::<String>(params, "newName")?);
    let Some(editor) = view.editor() else { return Ok(None) };
    let subject = editor.subject_to_rename(view.position(position)).map_err(failed)?;
    let work: Work = Box::new(move |survey, places| match survey.rename(subject, &new) {
        Ok(edits) => json(places.workspace_edit(&edits)),
        Err(Refusal::Cancelled) => Err(Error::request_cancelled()),
        Err(refusal) => Err(failed(refusal)),
    });
    Ok(Some(Search { title: "Trying the rename on each source", edits: true, work }))
}

/// A request that the client cancels is dropped, and this with it.
struct StopOnDrop(Arc<Task>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop();
    }
}

impl Search {
    /// `files` are those of the moment of the request.
    pub async fn run(
        self,
        workspace: Arc<Workspace>,
        files: Frozen,
        token: Option<ProgressToken>,
    ) -> Result<String> {
        static POOL: LazyLock<ThreadPool> = LazyLock::new(|| {
            ThreadPoolBuilder::new().stack_size(STACK_SIZE).build().expect("the system starts threads")
        });
        let task = Task::start(&workspace, self.title.to_owned(), token);
        let _stop = StopOnDrop(task.clone());
        let search = move || {
            workspace.index_buffers();
            workspace.index.await_first_scan(Duration::MAX, &task.cancel);
            let setup = workspace.setup();
            // A client's watcher may leave folders out, and tells of a change only some time later.
            if self.edits || !workspace.abilities().watches_files {
                let scan = workspace.index.scan_workspace(&setup.folders, &task.cancel);
                let changes = scan.changed.into_iter().map(indexer::Event::Changed);
                changes.chain([indexer::Event::Graph]).for_each(|event| workspace.indexer.send(event));
                if scan.is_cut_short && self.edits && !task.is_stopped() {
                    return Err(failed(indexer::too_large()));
                }
            }
            let progress = |progress| task.report(progress);
            let survey = workspace.survey(&setup, &files, &task.cancel, &progress);
            let abilities = workspace.abilities();
            let answer = POOL.install(|| (self.work)(&survey, Places { abilities, texts: &files }));
            match () {
                _ if task.is_stopped() => Err(Error::request_cancelled()),
                _ if self.edits && files.is_outdated() => Err(Error::content_modified()),
                _ => answer,
            }
        };
        off_thread("search", search).await?
    }
}
