//! The protocol's entry points. Each applies its change, or queues its question, before it first awaits:
//! that keeps the order in which the client sent them.

use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};

use ropey::Rope;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::oneshot;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::*;
use tower_lsp::{Client, LanguageServer};

use super::builder::{Builds, Reason};
use super::requests::{Question, navigation};
use super::view::View;
use super::worker::{self, Job};
use super::workspace::{Buffer, Document, Preferences, Workspace, file_path, identity, lock};
use super::{commands, diagnostics, progress, requests};

pub struct Backend {
    pub workspace: Arc<Workspace>,
    pub builds: Builds,
}

impl Backend {
    pub fn new(client: Client, builds: Builds) -> Self {
        Self { workspace: Arc::new(Workspace::new(client)), builds }
    }

    /// Has the document's worker answer from the analysis of the version that the client asked about.
    pub async fn ask<T: Send + 'static>(
        &self,
        uri: Url,
        question: impl FnOnce(&View) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let Some(document) = self.workspace.document(&uri) else { return Ok(None) };
        let version = lock(&document.buffer).version;
        let (reply, answer) = oneshot::channel();
        let job = move |view: &View| {
            if !reply.is_closed() {
                reply.send((view.version == version).then(|| question(view))).ok();
            }
        };
        document.jobs.send(Job::Ask(Box::new(job))).ok();
        answer.await.map_err(|_| Error::internal_error())?.ok_or_else(Error::content_modified)
    }

    /// Answers one of the [`requests`] about a document, in JSON.
    pub async fn answer(&self, Question { method, params }: Question) -> Result<String> {
        let answer = requests::find(&method).ok_or_else(Error::method_not_found)?;
        let TextDocumentIdentifier { uri } = requests::field(&params, "textDocument")?;
        self.ask(uri, move |view| Some(answer(view, &params))).await?.unwrap_or_else(|| Ok("null".into()))
    }

    /// Takes the editor's settings, bare or under a `gcnls` key.
    async fn configure(&self, settings: Value) {
        let settings = settings.get("gcnls").unwrap_or(&settings);
        if !settings.is_object() {
            return;
        }
        match Preferences::deserialize(settings) {
            Ok(preferences) => {
                self.workspace.change_setup(|setup| setup.preferences = preferences);
                self.reconsider_all();
            }
            Err(error) => {
                let message = format!("the editor's settings for gcnls were not applied: {error}");
                self.workspace.client.show_message(MessageType::ERROR, message).await;
            }
        }
    }

    fn reconsider_all(&self) {
        self.workspace.documents.iter().for_each(|document| document.invalidate(Job::Reconsider));
    }

    fn update_readers(&self, document: &Document) {
        self.workspace.readers(&document.identity).iter().for_each(|reader| reader.invalidate(Job::Update));
    }

    fn close(&self, document: &Document) {
        self.workspace.documents.remove(&document.uri);
        self.workspace.change_setup(|setup| setup.open.retain(|path| *path != document.path));
        document.invalidate(Job::Close);
        diagnostics::withdraw(&self.workspace, document);
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let abilities = self.workspace.meet(&params.capabilities);
        let folders = params.workspace_folders.into_iter().flatten().map(|folder| folder.uri);
        self.workspace.change_setup(|setup| {
            setup.folders = folders.chain(params.root_uri).filter_map(|uri| file_path(&uri)).collect();
            setup.folders.dedup();
        });
        self.configure(params.initialization_options.unwrap_or_default()).await;
        let version = Some(env!("CARGO_PKG_VERSION").to_owned());
        let server_info = Some(ServerInfo { name: "gcnls".to_owned(), version });
        Ok(InitializeResult { capabilities: requests::capabilities(abilities), server_info })
    }

    async fn initialized(&self, _: InitializedParams) {
        if self.workspace.abilities().progress {
            tokio::spawn(progress::report(self.workspace.clone()));
        }
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        self.configure(params.settings).await;
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        let paths = |folders: &[WorkspaceFolder]| -> Vec<_> {
            folders.iter().filter_map(|folder| file_path(&folder.uri)).collect()
        };
        let (added, removed) = (paths(&params.event.added), paths(&params.event.removed));
        self.workspace.change_setup(|setup| {
            setup.folders.retain(|folder| !removed.contains(folder));
            setup.folders.extend(added);
        });
        self.reconsider_all();
    }

    async fn did_change_watched_files(&self, params: DidChangeWatchedFilesParams) {
        for path in params.changes.iter().filter_map(|change| file_path(&change.uri)) {
            self.workspace
                .readers(&identity(&path))
                .iter()
                .for_each(|reader| reader.invalidate(Job::Reconsider));
        }
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let TextDocumentItem { uri, version, text, .. } = params.text_document;
        let path = self.workspace.path(&uri);
        let (jobs, inbox) = channel();
        let document = Arc::new(Document {
            identity: identity(&path),
            buffer: Mutex::new(Buffer { text: Rope::from_str(&text), version }),
            configuration: Mutex::default(),
            status: Mutex::default(),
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
        self.workspace.change_setup(|setup| setup.open.push(document.path.clone()));
        self.workspace.documents.insert(document.uri.clone(), document.clone());
        self.update_readers(&document);
        worker::start(self.workspace.clone(), document, inbox);
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let Some(document) = self.workspace.document(&params.text_document.uri) else { return };
        let mut buffer = lock(&document.buffer);
        for change in &params.content_changes {
            self.workspace.abilities().encoding.apply(&mut buffer.text, change);
        }
        buffer.version = params.text_document.version;
        drop(buffer);
        self.update_readers(&document);
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        let builds = self.workspace.setup().preferences.build_on_save != Some(false);
        for reader in self.workspace.readers(&identity(&self.workspace.path(&params.text_document.uri))) {
            reader.invalidate(Job::Reconsider);
            if builds {
                self.builds.order(self.workspace.clone(), reader, Reason::Save);
            }
        }
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        if let Some(document) = self.workspace.document(&params.text_document.uri) {
            self.close(&document);
            self.update_readers(&document);
        }
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        commands::execute(self, params).await
    }

    async fn symbol(&self, params: WorkspaceSymbolParams) -> Result<Option<Vec<SymbolInformation>>> {
        let open: Vec<Url> = self.workspace.documents.iter().map(|document| document.uri.clone()).collect();
        let mut found = Vec::new();
        for uri in open {
            let query = params.query.clone();
            found.extend(
                self.ask(uri, move |view| navigation::search(view, &query)).await?.unwrap_or_default(),
            );
        }
        found.sort_by_cached_key(|symbol| (symbol.name.clone(), symbol.location.uri.clone()));
        found.dedup();
        Ok(Some(found))
    }
}
