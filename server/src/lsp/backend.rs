//! The lifecycle and the notifications. Each handler, here and in [`requests`], applies its change or queues its query
//! before it first awaits, which keeps the order in which the client sent them.

use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};

use gcnls_source::{Disk, Files};
use ropey::Rope;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::*;
use tower_lsp::{Client, LanguageServer};

use super::builder::{self, Builds, Reason};
use super::extensions::TrustParams;
use super::indexer::Event;
use super::preferences::Addressee;
use super::requests::failed;
use super::uris::{Folder, file_path};
use super::view::View;
use super::worker::{self, Job};
use super::workspace::{Buffer, Document, Workspace, lock};
use super::{diagnostics, parent, preferences, progress, requests};

/// The editors' names for the two dialects.
const LANGUAGES: [&str; 2] = ["amdgpu", "clrx"];

#[derive(Clone)]
pub struct Backend {
    pub workspace: Arc<Workspace>,
}

impl Backend {
    pub fn new(client: Client, builds: Builds) -> Self {
        Self { workspace: Workspace::start(client, builds) }
    }

    /// Has the document's worker answer from the analysis of the version that the client asked about.
    /// The result is `None` for a document that is not open.
    pub async fn query<T: Send + 'static>(
        &self,
        uri: &Url,
        query: impl FnOnce(&View) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let Some(document) = self.workspace.document(uri) else { return Ok(None) };
        let version = lock(&document.buffer).version;
        let (reply, answer) = oneshot::channel();
        let job = move |view: &View| {
            if !reply.is_closed() {
                reply.send((view.version == version).then(|| query(view))).ok();
            }
        };
        document.jobs.send(Job::Query(Box::new(job))).ok();
        answer.await.map_err(|_| Error::internal_error())?.ok_or_else(Error::content_modified)
    }

    /// Edits that were made for another text than the client's would garble it.
    pub fn require_in_sync(&self, uri: &Url) -> Result<()> {
        if self.workspace.out_of_sync.contains(uri) { Err(failed(lost_edit_message(uri))) } else { Ok(()) }
    }

    pub async fn trust(&self, TrustParams { trusted }: TrustParams) {
        self.workspace.change_setup(|setup| setup.is_untrusted = !trusted);
        self.reconsider_all();
    }

    pub async fn cancel_progress(&self, params: WorkDoneProgressCancelParams) {
        self.workspace.tasks.cancel(&params.token);
    }

    fn configure(&self, message: &Value, addressee: Addressee) {
        let (preferences, errors) = self.workspace.setup().preferences.replaced_by(message, addressee);
        if let Some(preferences) = preferences {
            self.workspace.change_setup(|setup| setup.preferences = preferences);
            self.workspace.indexer.send(Event::Graph);
            self.reconsider_all();
        }
        if !errors.is_empty() {
            let message = format!(
                "gcnls leaves out these settings of the editor, and applies the rest: {}",
                errors.join("; ")
            );
            self.workspace.show(MessageType::ERROR, message);
        }
    }

    fn change_folders(&self, added: impl Iterator<Item = Url>, removed: &[WorkspaceFolder]) {
        let removed: Vec<_> = removed.iter().filter_map(|folder| file_path(&folder.uri)).collect();
        self.workspace.change_setup(|setup| {
            setup.roots.retain(|root| !removed.contains(&root.path));
            for folder in added.filter_map(Folder::new) {
                if setup.roots.iter().all(|root| root.path != folder.path) {
                    setup.roots.push(folder);
                }
            }
            setup.folders = setup.roots.iter().map(|root| root.path.clone()).collect();
        });
        removed.iter().for_each(|folder| self.workspace.index.forget(folder));
        self.workspace.indexer.send(Event::Scan);
    }

    fn reconsider_all(&self) {
        self.workspace.documents().iter().for_each(|document| document.invalidate(Job::Reconsider));
    }

    fn update_readers(&self, document: &Document) {
        self.workspace.readers(&document.identity).iter().for_each(|reader| reader.invalidate(Job::Update));
    }

    /// A client that watches no files does not report what other programs change, so the workspace is scanned instead.
    fn scan_unless_watched(&self) {
        if !self.workspace.client_capabilities().watches_files {
            self.workspace.indexer.send(Event::Scan);
        }
    }

    fn close(&self, document: &Document) {
        self.workspace.close(document);
        document.invalidate(Job::Close);
        diagnostics::withdraw(&self.workspace, document);
    }
}

pub fn lost_edit_message(uri: &Url) -> String {
    let name = uri.to_file_path().map_or_else(|()| uri.to_string(), |path| path.display().to_string());
    format!(
        "gcnls could not read an edit of {name}, so its copy is out of date; close the file and open it again"
    )
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        params.process_id.into_iter().for_each(parent::watch);
        let client = params.capabilities.into();
        self.workspace.initialize(client);
        let folders = params.workspace_folders.into_iter().flatten().map(|folder| folder.uri);
        let options = params.initialization_options.unwrap_or_default();
        self.workspace.change_setup(|setup| setup.is_untrusted = preferences::withholds_trust(&options));
        self.change_folders(folders.chain(params.root_uri), &[]);
        self.configure(&options, Addressee::Gcnls);
        let version = Some(env!("CARGO_PKG_VERSION").to_owned());
        let server_info = Some(ServerInfo { name: "gcnls".to_owned(), version });
        Ok(InitializeResult { capabilities: requests::server_capabilities(client), server_info })
    }

    async fn initialized(&self, _: InitializedParams) {
        if self.workspace.client_capabilities().progress {
            tokio::spawn(progress::watch_analyses(self.workspace.clone()));
        }
        if self.workspace.client_capabilities().watches_files {
            // Everything is watched: an include may have any name, and a move of a folder is reported for the folder alone.
            let register_options = Some(json!({ "watchers": [{ "globPattern": "**/*" }] }));
            let method = "workspace/didChangeWatchedFiles".to_owned();
            let registration = Registration { id: method.clone(), method, register_options };
            self.workspace.with_client(|client| async move {
                drop(client.register_capability(vec![registration]).await)
            });
        }
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        self.configure(&params.settings, Addressee::Anyone);
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        self.change_folders(params.event.added.into_iter().map(|folder| folder.uri), &params.event.removed);
        self.reconsider_all();
    }

    async fn did_change_watched_files(&self, params: DidChangeWatchedFilesParams) {
        let documents = self.workspace.documents();
        for path in params.changes.iter().filter_map(|change| file_path(&change.uri)) {
            let identity = Disk.real_path(&path);
            let is_open = documents.iter().any(|document| document.identity == identity);
            for document in &documents {
                let is_built_from = lock(&document.build).invalidate(&path, &identity);
                if !is_open && document.reads.contains(&identity) {
                    document.invalidate(Job::Reread(identity.clone()));
                } else if is_built_from {
                    builder::enqueue(&self.workspace, document.clone(), Reason::Inspection);
                }
            }
            self.workspace.indexer.send(Event::Changed(path));
        }
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let TextDocumentItem { uri, language_id, version, text } = params.text_document;
        self.workspace.out_of_sync.remove(&uri);
        let path = self.workspace.path(&uri);
        let (jobs, inbox) = channel();
        let document = Arc::new(Document {
            identity: Disk.real_path(&path),
            is_claimed: LANGUAGES.contains(&language_id.as_str()),
            buffer: Mutex::new(Buffer { text: Rope::from_str(&text), version }),
            indexed: Mutex::default(),
            configuration: Mutex::default(),
            status: Mutex::default(),
            build: Mutex::default(),
            reads: Default::default(),
            outdated: Default::default(),
            busy_since: Mutex::default(),
            uri,
            path,
            jobs,
        });
        if let Some(earlier) = self.workspace.document(&document.uri) {
            self.close(&earlier);
        }
        self.workspace.uris.insert(&document.identity, &document.uri);
        self.workspace.index_buffers();
        self.workspace.index_text(&document, &mut lock(&document.indexed), &text, version);
        self.workspace.open(document.clone());
        self.update_readers(&document);
        worker::start(self.workspace.clone(), document, inbox);
        self.scan_unless_watched();
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let Some(document) = self.workspace.document(&params.text_document.uri) else { return };
        if params.content_changes.iter().any(|change| change.range.is_none()) {
            self.workspace.out_of_sync.remove(&params.text_document.uri);
        }
        let mut buffer = lock(&document.buffer);
        for change in &params.content_changes {
            self.workspace.client_capabilities().encoding.apply(&mut buffer.text, change);
        }
        buffer.version = params.text_document.version;
        drop(buffer);
        self.update_readers(&document);
        self.workspace.indexer.send(Event::Edited);
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        let path = self.workspace.path(&params.text_document.uri);
        let identity = Disk.real_path(&path);
        for reader in self.workspace.readers(&identity) {
            let reason = if reader.identity == identity { Reason::Save } else { Reason::InputSaved };
            builder::enqueue(&self.workspace, reader.clone(), reason);
            reader.invalidate(Job::Reread(identity.clone()));
        }
        self.workspace.indexer.send(Event::Changed(path));
        self.scan_unless_watched();
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        if let Some(document) = self.workspace.document(&params.text_document.uri) {
            self.close(&document);
            self.update_readers(&document);
        }
    }
}
