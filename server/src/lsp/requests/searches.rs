//! References and rename, which reach every source that shares a file with the document.
//!
//! The document's worker only tells what is under the cursor. The rest runs on other threads, so typing goes on.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use gcnls_driver::Cancelled;
use gcnls_driver::workspace::Survey;
use gcnls_ide::editor::{Refusal, Usage};
use gcnls_source::Disk;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{
    Location, ProgressToken, ReferenceParams, RenameParams, TextDocumentPositionParams, WorkspaceEdit,
};

use super::failed;
use crate::STACK_SIZE;
use crate::lsp::backend::Backend;
use crate::lsp::convert::Converter;
use crate::lsp::progress::Task;
use crate::lsp::snapshot::FileSnapshot;
use crate::lsp::view::View;
use crate::lsp::workspace::Workspace;
use crate::lsp::{indexer, off_thread};

struct Search {
    workspace: Arc<Workspace>,
    /// The buffers at the moment of the request.
    files: FileSnapshot,
    title: &'static str,
    token: Option<ProgressToken>,
    /// Its answer changes files, so it must miss none and fit the newest text.
    edits: bool,
}

pub async fn references(backend: &Backend, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
    let TextDocumentPositionParams { text_document, position } = params.text_document_position;
    let search = Search {
        workspace: backend.workspace.clone(),
        files: FileSnapshot::buffers(&backend.workspace),
        title: "Finding references",
        token: params.work_done_progress_params.work_done_token,
        edits: false,
    };
    let with_declaration = params.context.include_declaration;
    // The worker knows every mention of an HSAIL name, and every branch to a line of a listing.
    let in_document = move |view: &View| {
        let position = view.position(position);
        let found = match view.hsail() {
            Some(hsail) => {
                let mentions = hsail.highlights(position).into_iter();
                mentions
                    .filter(|it| with_declaration || it.usage == Usage::Read)
                    .map(|it| it.location)
                    .collect()
            }
            None => view.editor()?.branches_to(position),
        };
        (!found.is_empty()).then(|| found.iter().map(|location| view.location(location)).collect())
    };
    let under_cursor = move |view: &View| view.editor()?.subject(view.position(position));
    let Some(subject) = backend.query(&text_document.uri, under_cursor).await? else {
        return backend.query(&text_document.uri, in_document).await;
    };
    let find = move |survey: &Survey, converter: Converter| {
        let found = subject.references(survey).map_err(|Cancelled| Error::request_cancelled())?;
        let wanted = found.iter().filter(|found| with_declaration || found.usage == Usage::Read);
        Ok(Some(converter.locations(&wanted.map(|found| &found.location).collect::<Vec<_>>())))
    };
    search.run(find).await
}

pub async fn rename(backend: &Backend, params: RenameParams) -> Result<Option<WorkspaceEdit>> {
    let TextDocumentPositionParams { text_document, position } = params.text_document_position;
    backend.require_in_sync(&text_document.uri)?;
    let search = Search {
        workspace: backend.workspace.clone(),
        files: FileSnapshot::buffers(&backend.workspace),
        title: "Trying the rename on each source",
        token: params.work_done_progress_params.work_done_token,
        edits: true,
    };
    let under_cursor =
        move |view: &View| Some(view.editor()?.subject_to_rename(view.position(position)).map_err(failed));
    let Some(subject) = backend.query(&text_document.uri, under_cursor).await?.transpose()? else {
        return Ok(None);
    };
    let rename = move |survey: &Survey, converter: Converter| match subject.rename(survey, &params.new_name) {
        Ok(edits) => Ok(converter.workspace_edit(&edits)),
        Err(Refusal::Cancelled) => Err(Error::request_cancelled()),
        Err(refusal) => Err(failed(refusal)),
    };
    search.run(rename).await
}

/// Stops the search's threads when the client cancels the request, which drops its handler.
struct StopOnDrop(Arc<Task>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop();
    }
}

impl Search {
    async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce(&Survey, Converter) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        static POOL: LazyLock<ThreadPool> = LazyLock::new(|| {
            ThreadPoolBuilder::new().stack_size(STACK_SIZE).build().expect("the system starts threads")
        });
        let Self { workspace, files, title, token, edits } = self;
        let task = Task::start(&workspace, title.to_owned(), token);
        let _stop = StopOnDrop(task.clone());
        let search = move || {
            workspace.index_buffers();
            workspace.index.await_first_scan(Duration::MAX, &task.cancel);
            let setup = workspace.setup();
            // A client's watcher may leave folders out, and tells of a change only some time later.
            if edits || !workspace.client_capabilities().watches_files {
                let scan = workspace.index.scan_workspace(&Disk, &setup.folders, &task.cancel);
                let changes = scan.changed.into_iter().map(indexer::Event::Changed);
                changes.chain([indexer::Event::Graph]).for_each(|event| workspace.indexer.send(event));
                if scan.is_cut_short && edits && !task.is_stopped() {
                    return Err(failed(indexer::too_large()));
                }
            }
            let progress = |progress| task.report(progress);
            let survey = workspace.survey(&setup, &files, &task.cancel, &progress);
            let client = workspace.client_capabilities();
            let answer = POOL.install(|| work(&survey, Converter { client, texts: &files }));
            if task.is_stopped() {
                Err(Error::request_cancelled())
            } else if edits && files.is_outdated() {
                Err(Error::content_modified())
            } else {
                answer
            }
        };
        off_thread("search", search).await?
    }
}
