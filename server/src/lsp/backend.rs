//! The protocol's entry points. Each applies its change, or queues its question, before it first awaits:
//! that keeps the order in which the client sent them.

use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};

use gcnls_ide::real_path;
use ropey::Rope;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::*;
use tower_lsp::{Client, LanguageServer};

use super::builder::{self, Builds, Reason};
use super::frozen::Frozen;
use super::indexer::Event;
use super::preferences::Addressee;
use super::requests::{Question, navigation, searches};
use super::uris::{Folder, file_path};
use super::view::View;
use super::worker::{self, Job};
use super::workspace::{Buffer, Document, Workspace, lock};
use super::{commands, diagnostics, preferences, progress, requests};

/// The editors' names for the two dialects.
const LANGUAGES: [&str; 2] = ["amdgpu", "clrx"];

pub struct Backend {
    pub workspace: Arc<Workspace>,
}

impl Backend {
    pub fn new(client: Client, builds: Builds) -> Self {
        Self { workspace: Workspace::start(client, builds) }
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
        let TextDocumentIdentifier { uri } = requests::field(&params, "textDocument")?;
        if let Some(answer) = requests::find(&method) {
            let answer = self.ask(uri, move |view| Some(answer(view, &params))).await?;
            return answer.unwrap_or_else(|| Ok("null".into()));
        }
        let start = searches::find(&method).ok_or_else(Error::method_not_found)?;
        let (files, token) = (Frozen::buffers(&self.workspace), requests::field(&params, "workDoneToken")?);
        match self.ask(uri, move |view| start(view, &params).transpose()).await? {
            Some(search) => search?.run(self.workspace.clone(), files, token).await,
            None => Ok("null".into()),
        }
    }

    fn configure(&self, message: &Value, addressee: Addressee) {
        let (preferences, complaints) = self.workspace.setup().preferences.replaced_by(message, addressee);
        if let Some(preferences) = preferences {
            self.workspace.change_setup(|setup| setup.preferences = preferences);
            self.workspace.indexer.send(Event::Graph);
            self.reconsider_all();
        }
        if !complaints.is_empty() {
            let message = format!(
                "gcnls leaves out these settings of the editor, and applies the rest: {}",
                complaints.join("; ")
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

    pub fn reconsider_all(&self) {
        self.workspace.documents().iter().for_each(|document| document.invalidate(Job::Reconsider));
    }

    fn update_readers(&self, document: &Document) {
        self.workspace.readers(&document.identity).iter().for_each(|reader| reader.invalidate(Job::Update));
    }

    /// Only a client that watches files tells of those that other programs change.
    fn look_over_workspace(&self) {
        if !self.workspace.abilities().watches_files {
            self.workspace.indexer.send(Event::Scan);
        }
    }

    fn close(&self, document: &Document) {
        self.workspace.close(document);
        document.invalidate(Job::Close);
        diagnostics::withdraw(&self.workspace, document);
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let abilities = self.workspace.meet(&params.capabilities);
        let folders = params.workspace_folders.into_iter().flatten().map(|folder| folder.uri);
        let options = params.initialization_options.unwrap_or_default();
        self.workspace.change_setup(|setup| setup.is_untrusted = preferences::withholds_trust(&options));
        self.change_folders(folders.chain(params.root_uri), &[]);
        self.configure(&options, Addressee::Gcnls);
        let version = Some(env!("CARGO_PKG_VERSION").to_owned());
        let server_info = Some(ServerInfo { name: "gcnls".to_owned(), version });
        Ok(InitializeResult { capabilities: requests::capabilities(abilities), server_info })
    }

    async fn initialized(&self, _: InitializedParams) {
        if self.workspace.abilities().progress {
            tokio::spawn(progress::watch_analyses(self.workspace.clone()));
        }
        if self.workspace.abilities().watches_files {
            // An include may have any name, and of a folder that is moved or deleted only the folder is reported.
            let register_options = Some(json!({ "watchers": [{ "globPattern": "**/*" }] }));
            let method = "workspace/didChangeWatchedFiles".to_owned();
            let registration = Registration { id: method.clone(), method, register_options };
            self.workspace
                .tell(|client| async move { drop(client.register_capability(vec![registration]).await) });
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
            let identity = real_path(&path);
            let is_open = documents.iter().any(|document| document.identity == identity);
            for document in &documents {
                let is_built_from = lock(&document.build).distrust(&path, &identity);
                if !is_open && document.reads.contains(&identity) {
                    document.invalidate(Job::Reread(identity.clone()));
                } else if is_built_from {
                    builder::order(&self.workspace, document.clone(), Reason::Inspection);
                }
            }
            self.workspace.indexer.send(Event::Changed(path));
        }
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let TextDocumentItem { uri, language_id, version, text } = params.text_document;
        let path = self.workspace.path(&uri);
        let (jobs, inbox) = channel();
        let document = Arc::new(Document {
            identity: real_path(&path),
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
        self.workspace.spellings.learn(&document.identity, &document.uri);
        self.workspace.index_buffers();
        self.workspace.index_text(&document, &mut lock(&document.indexed), &text, version);
        self.workspace.open(document.clone());
        self.update_readers(&document);
        worker::start(self.workspace.clone(), document, inbox);
        self.look_over_workspace();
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
        self.workspace.indexer.send(Event::Edited);
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        let path = self.workspace.path(&params.text_document.uri);
        let identity = real_path(&path);
        for reader in self.workspace.readers(&identity) {
            let reason = if reader.identity == identity { Reason::Save } else { Reason::InputSaved };
            builder::order(&self.workspace, reader.clone(), reason);
            reader.invalidate(Job::Reread(identity.clone()));
        }
        self.workspace.indexer.send(Event::Changed(path));
        self.look_over_workspace();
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
        let open: Vec<Url> = self.workspace.documents().iter().map(|document| document.uri.clone()).collect();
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
