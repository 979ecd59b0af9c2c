//! What all threads share: the open documents, the editor's settings and the way to the client.

use std::fmt::Display;
use std::future::Future;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use dashmap::{DashMap, DashSet};
use gcnls_driver::workspace::{Index, Progress, Survey};
use gcnls_driver::{Context, Mode};
use gcnls_source::{Disk, Files};
use ropey::Rope;
use tokio::runtime::Handle;
use tower_lsp::Client;
use tower_lsp::lsp_types::{MessageType, Url};

use super::builder::{self, Builds};
use super::capabilities::ClientCapabilities;
use super::checker::Baselines;
use super::diagnostics::DiagnosticCollection;
use super::indexer::{self, Indexer};
use super::preferences::Preferences;
use super::profiles::Profiles;
use super::progress::Tasks;
use super::recognition::Recognitions;
use super::status::Status;
use super::uris::{ClientUris, Folder, file_path};
use super::worker::Job;

pub struct Workspace {
    pub client: Client,
    runtime: Handle,
    client_capabilities: OnceLock<ClientCapabilities>,
    pub setup: Mutex<Arc<Setup>>,
    /// By [`key`].
    documents: DashMap<PathBuf, Arc<Document>>,
    /// The documents of which an edit could not be read, until the client sends their whole text again.
    pub out_of_sync: DashSet<Url>,
    pub uris: ClientUris,
    pub diagnostics: Mutex<DiagnosticCollection>,
    pub index: Index,
    pub indexer: Indexer,
    pub baselines: Baselines,
    pub recognitions: Recognitions,
    pub profiles: Profiles,
    pub builds: Builds,
    pub tasks: Tasks,
}

/// The part of an analysis' input that comes from the editor and not from files.
#[derive(Clone, Default)]
pub struct Setup {
    /// The paths of `roots`.
    pub folders: Vec<PathBuf>,
    pub roots: Vec<Folder>,
    pub preferences: Preferences,
    /// Nothing is written while this is set. It is not among the preferences, as each change of settings replaces those.
    pub is_untrusted: bool,
}

pub struct Document {
    /// As the client spelt it when it opened the document.
    pub uri: Url,
    pub path: PathBuf,
    /// The path with links resolved, which is the same for all names of the file.
    pub identity: PathBuf,
    /// Whether its language in the editor is one of ours, which makes it AMD GPU code whatever its text.
    pub is_claimed: bool,
    pub buffer: Mutex<Buffer>,
    pub indexed: Mutex<Indexed>,
    /// The configuration that the user chose.
    pub configuration: Mutex<Option<String>>,
    /// The status that was last sent to the client.
    pub status: Mutex<Option<Status>>,
    pub build: Mutex<builder::Record>,
    /// The identities of the files that its analysis reads. One is entered before it is read, so no edit is missed.
    pub reads: DashSet<PathBuf>,
    /// Set when the analysis is out of date. That also stops one that is running.
    pub outdated: AtomicBool,
    /// When the running analysis began; `None` while the worker is idle.
    pub busy_since: Mutex<Option<Instant>>,
    pub jobs: Sender<Job>,
}

/// Which of a document's texts the index has.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Indexed {
    #[default]
    Nothing,
    Version(i32),
    Closed,
}

#[derive(Clone)]
pub struct Buffer {
    pub text: Rope,
    pub version: i32,
}

impl Workspace {
    pub fn start(client: Client, builds: Builds) -> Arc<Self> {
        let (indexer, events) = Indexer::new();
        let workspace = Arc::new(Self {
            client,
            runtime: Handle::current(),
            client_capabilities: OnceLock::new(),
            setup: Mutex::default(),
            documents: DashMap::with_shard_amount(2),
            out_of_sync: DashSet::new(),
            uris: ClientUris::default(),
            diagnostics: Mutex::default(),
            index: Index::pending(),
            indexer,
            baselines: Baselines::default(),
            recognitions: Recognitions::default(),
            profiles: Profiles::default(),
            builds,
            tasks: Tasks::default(),
        });
        indexer::start(workspace.clone(), events);
        workspace
    }

    pub fn client_capabilities(&self) -> ClientCapabilities {
        self.client_capabilities.get().copied().unwrap_or_default()
    }

    pub fn initialize(&self, client: ClientCapabilities) {
        self.client_capabilities.get_or_init(|| client);
    }

    pub fn is_initialized(&self) -> bool {
        self.client_capabilities.get().is_some()
    }

    pub fn setup(&self) -> Arc<Setup> {
        lock(&self.setup).clone()
    }

    pub fn change_setup(&self, change: impl FnOnce(&mut Setup)) {
        change(Arc::make_mut(&mut lock(&self.setup)));
    }

    /// The path that stands for a document. An untitled one is taken to be a source in the first workspace folder.
    pub fn path(&self, uri: &Url) -> PathBuf {
        file_path(uri).unwrap_or_else(|| {
            let folder = self.setup().folders.first().cloned().unwrap_or_default();
            folder.join(uri.as_str().replace(['/', '\\', ':'], "-") + ".s")
        })
    }

    /// The URI under which the client knows the file of that identity.
    pub fn uri(&self, identity: &Path) -> Option<Url> {
        self.uris.uri(identity, &self.setup().roots)
    }

    pub fn open(&self, document: Arc<Document>) {
        self.documents.insert(key(&document.uri), document);
    }

    pub fn close(&self, document: &Document) {
        self.documents.remove(&key(&document.uri));
        let mut indexed = lock(&document.indexed);
        *indexed = Indexed::Closed;
        if self.index.edit(&Disk, &document.path, None) {
            self.indexer.send(indexer::Event::Graph);
        }
    }

    pub fn documents(&self) -> Vec<Arc<Document>> {
        self.documents.iter().map(|document| document.clone()).collect()
    }

    pub fn document(&self, uri: &Url) -> Option<Arc<Document>> {
        self.documents.get(&key(uri)).map(|document| document.clone())
    }

    pub fn document_of(&self, identity: &Path) -> Option<Arc<Document>> {
        self.documents.iter().find(|document| document.identity == identity).map(|document| document.clone())
    }

    /// The open document of that identity, and those whose analysis reads it.
    pub fn readers(&self, identity: &Path) -> Vec<Arc<Document>> {
        let reads = |document: &Document| document.identity == identity || document.reads.contains(identity);
        self.documents.iter().filter(|document| reads(document)).map(|document| document.clone()).collect()
    }

    /// Gives the index each buffer that has changed since it last had it.
    pub fn index_buffers(&self) {
        for document in self.documents() {
            let mut indexed = lock(&document.indexed);
            let Buffer { text, version } = lock(&document.buffer).clone();
            if ![Indexed::Closed, Indexed::Version(version)].contains(&indexed) {
                self.index_text(&document, &mut indexed, &String::from(&text), version);
            }
        }
    }

    pub fn index_text(&self, document: &Document, indexed: &mut Indexed, text: &str, version: i32) {
        *indexed = Indexed::Version(version);
        if self.index.edit(&Disk, &document.path, Some(text)) {
            self.indexer.send(indexer::Event::Graph);
        }
    }

    pub fn survey<'a>(
        &'a self,
        setup: &'a Setup,
        files: &'a (dyn Files + Sync),
        cancel: &'a AtomicBool,
        progress: &'a (dyn Fn(Progress) + Sync),
    ) -> Survey<'a> {
        let settings = &setup.preferences.settings;
        Survey { files, workspace: &setup.folders, index: &self.index, settings, cancel, progress }
    }

    /// Lends the context in which a document is analysed.
    pub fn with_context<T>(
        &self,
        document: &Document,
        files: &dyn Files,
        cancel: &AtomicBool,
        work: impl FnOnce(&Context) -> T,
    ) -> T {
        let setup = self.setup();
        let configuration = lock(&document.configuration).clone();
        let mode = Mode::Editor { workspace: &setup.folders, index: &self.index };
        let settings = &setup.preferences.settings;
        work(&Context { files, mode, settings, configuration: configuration.as_deref(), cancel })
    }

    pub fn show(&self, kind: MessageType, message: String) {
        self.with_client(|client| async move { client.show_message(kind, message).await });
    }

    /// Runs an exchange with the client on the thread that handles messages. They start in the order of the calls.
    pub fn with_client<F: Future<Output = ()> + Send + 'static>(&self, exchange: impl FnOnce(Client) -> F) {
        self.runtime.spawn(exchange(self.client.clone()));
    }
}

impl Document {
    pub fn name(&self) -> impl Display {
        self.path.file_name().unwrap_or_default().display()
    }

    /// Has the worker analyse again, in place of any analysis that it is running.
    pub fn invalidate(&self, job: Job) {
        self.outdated.store(true, Ordering::SeqCst);
        self.jobs.send(job).ok();
    }
}

/// The same for all spellings of a URI, such as `+` and `%2B`.
fn key(uri: &Url) -> PathBuf {
    file_path(uri).unwrap_or_else(|| uri.as_str().into())
}

/// Locks even after a panic under the lock, which must cost one request and no more.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
