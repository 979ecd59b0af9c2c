//! What all threads share: the open documents, the editor's settings and the way to the client.

use std::fmt::Display;
use std::future::Future;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use dashmap::{DashMap, DashSet};
use gcnls_ide::editor::HintKinds;
use gcnls_ide::{Context, Files, Mode, Settings, normalize};
use ropey::Rope;
use serde::Deserialize;
use tokio::runtime::Handle;
use tower_lsp::Client;
use tower_lsp::lsp_types::{ClientCapabilities, Url};

use super::abilities::Abilities;
use super::diagnostics::Board;
use super::status::Status;
use super::worker::Job;

pub struct Workspace {
    pub client: Client,
    runtime: Handle,
    abilities: OnceLock<Abilities>,
    pub setup: Mutex<Arc<Setup>>,
    pub documents: DashMap<Url, Arc<Document>>,
    pub board: Mutex<Board>,
}

/// The part of an analysis' input that comes from the editor and not from files.
#[derive(Clone, Default)]
pub struct Setup {
    pub folders: Vec<PathBuf>,
    pub open: Vec<PathBuf>,
    pub preferences: Preferences,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Preferences {
    pub build_on_save: Option<bool>,
    pub inlay_hints: HintKinds,
    #[serde(flatten)]
    pub settings: Settings,
}

pub struct Document {
    pub uri: Url,
    pub path: PathBuf,
    pub identity: PathBuf,
    pub buffer: Mutex<Buffer>,
    /// The configuration that the user chose.
    pub configuration: Mutex<Option<String>>,
    pub status: Mutex<Status>,
    /// The identities of the files that its analysis reads. One is entered before it is read, so no edit is missed.
    pub reads: DashSet<PathBuf>,
    /// Set when the analysis is out of date. That also stops one that is running.
    pub outdated: AtomicBool,
    /// When the worker began the work that it is still at.
    pub busy_since: Mutex<Option<Instant>>,
    pub jobs: Sender<Job>,
}

#[derive(Clone)]
pub struct Buffer {
    pub text: Rope,
    pub version: i32,
}

impl Workspace {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            runtime: Handle::current(),
            abilities: OnceLock::new(),
            setup: Mutex::default(),
            documents: DashMap::with_shard_amount(2),
            board: Mutex::default(),
        }
    }

    pub fn abilities(&self) -> Abilities {
        self.abilities.get().copied().unwrap_or_default()
    }

    pub fn meet(&self, client: &ClientCapabilities) -> Abilities {
        *self.abilities.get_or_init(|| Abilities::of(client))
    }

    pub fn setup(&self) -> Arc<Setup> {
        lock(&self.setup).clone()
    }

    pub fn change_setup(&self, change: impl FnOnce(&mut Setup)) {
        change(Arc::make_mut(&mut lock(&self.setup)));
    }

    /// The path that stands for a document. An untitled one is taken to be in the first workspace folder.
    pub fn path(&self, uri: &Url) -> PathBuf {
        file_path(uri).unwrap_or_else(|| {
            let folder = self.setup().folders.first().cloned().unwrap_or_default();
            folder.join(uri.as_str().replace(['/', '\\', ':'], "-"))
        })
    }

    pub fn document(&self, uri: &Url) -> Option<Arc<Document>> {
        self.documents.get(uri).map(|document| document.clone())
    }

    pub fn document_of(&self, identity: &Path) -> Option<Arc<Document>> {
        self.documents.iter().find(|document| document.identity == identity).map(|document| document.clone())
    }

    /// The open document of that identity, and those whose analysis reads it.
    pub fn readers(&self, identity: &Path) -> Vec<Arc<Document>> {
        let reads = |document: &Document| document.identity == identity || document.reads.contains(identity);
        self.documents.iter().filter(|document| reads(document)).map(|document| document.clone()).collect()
    }

    /// Talks to the client from any thread. Messages leave in the order of the calls.
    pub fn tell<F: Future<Output = ()> + Send + 'static>(&self, talk: impl FnOnce(Client) -> F) {
        self.runtime.spawn(talk(self.client.clone()));
    }
}

impl Document {
    pub fn name(&self) -> impl Display {
        self.path.file_name().unwrap_or_default().display()
    }

    /// Lends the context in which the document is analysed.
    pub fn with_context<T>(
        &self,
        setup: &Setup,
        files: &dyn Files,
        cancel: &AtomicBool,
        work: impl FnOnce(&Context) -> T,
    ) -> T {
        let (mode, settings) =
            (Mode::Editor { workspace: &setup.folders, open: &setup.open }, &setup.preferences.settings);
        let configuration = lock(&self.configuration).clone();
        work(&Context { files, mode, settings, configuration: configuration.as_deref(), cancel })
    }

    /// Has the worker analyse again, in place of any analysis that it is running.
    pub fn invalidate(&self, job: Job) {
        self.outdated.store(true, Ordering::SeqCst);
        self.jobs.send(job).ok();
    }
}

pub fn file_path(uri: &Url) -> Option<PathBuf> {
    uri.to_file_path().ok().filter(|_| uri.scheme() == "file").map(|path| normalize(&path))
}

/// The same for all paths of one file, whether or not it has been saved yet.
pub fn identity(path: &Path) -> PathBuf {
    let in_real_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_real_folder).unwrap_or_else(|| path.to_owned())
}

/// Locks even after a panic under the lock, which must cost one request and no more.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
