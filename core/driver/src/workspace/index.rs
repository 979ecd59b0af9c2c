//! Who includes what, for all the documents of a workspace.
//!
//! The index keeps an [`Outline`] of each file, and reads a file again only when it has changed. The [`Graph`] follows
//! from the outlines and the settings. It is made when it is first needed after a change to either.
//!
//! A file's identity is its [real path](Files::real_path), which is the same for all its paths and outlasts a save by renaming.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use gcnls_source::{EntryKind, Files, Stamp, folder_of};

use super::Graph;
use super::listing::{self, Listed, Reach};
use super::outline::{Outline, is_named_as_assembly};
use crate::files::saved;
use crate::settings::Settings;

/// What each file of a workspace includes. Its methods read only the lowest layer of the [`Files`] that they are given:
/// an open buffer counts through [`Index::edit`].
#[derive(Default)]
pub struct Index {
    state: Mutex<State>,
    first_scan_ended: Condvar,
    /// Has a lock of its own, so that no edit waits while it is made.
    graph: Mutex<Option<Arc<Graph>>>,
}

#[derive(Default)]
struct State {
    /// Both by identity.
    saved: HashMap<PathBuf, (Entry, Stamp)>,
    unsaved: HashMap<PathBuf, Entry>,
    /// The links to sources, each with the identity of its file. A source's includes and settings go by its path.
    links: BTreeMap<PathBuf, PathBuf>,
    /// Counts the changes that may alter the graph.
    generation: u64,
    awaits_first_scan: bool,
}

#[derive(Clone)]
pub(super) struct Entry {
    /// As the user knows it, which decides the settings that apply.
    pub path: PathBuf,
    pub outline: Arc<Outline>,
}

/// What a look at the disk found.
#[derive(Default)]
pub struct Scan {
    /// The identities of the files that were known before, and have changed or gone.
    pub changed: Vec<PathBuf>,
    /// Whether it stopped at [`Reach::most_entries`], or was cancelled.
    pub is_cut_short: bool,
}

impl Index {
    /// An index for which [`Self::scan_workspace`] is about to be called.
    pub fn pending() -> Self {
        Self { state: Mutex::new(State { awaits_first_scan: true, ..State::default() }), ..Self::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn last_graph(&self) -> MutexGuard<'_, Option<Arc<Graph>>> {
        self.graph.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Brings all that the index knows up to date with the disk.
    pub fn scan_workspace(&self, files: &dyn Files, folders: &[PathBuf], cancel: &AtomicBool) -> Scan {
        let mut whole = Scan::default();
        for folder in folders {
            let Scan { changed, is_cut_short } = self.scan(files, folder, Reach::Workspace, cancel);
            whole.changed.extend(changed);
            whole.is_cut_short |= is_cut_short;
        }
        let graph = self.last_graph().clone();
        let others: Vec<_> = graph.iter().flat_map(|graph| graph.changed_inputs(files)).collect();
        let has_moved_link =
            graph.is_some_and(|graph| folders.iter().any(|top| graph.has_moved_link(files, top)));
        let mut state = self.state();
        state.generation += u64::from(has_moved_link || !others.is_empty());
        state.awaits_first_scan = false;
        self.first_scan_ended.notify_all();
        whole.changed.extend(others);
        whole
    }

    /// Reads the sources under a folder that are new or have changed, and forgets those that are gone.
    pub(crate) fn scan(&self, files: &dyn Files, folder: &Path, reach: Reach, cancel: &AtomicBool) -> Scan {
        let (listed, is_whole) = listing::list(saved(files), folder, reach, cancel);
        let state = self.state();
        let present: HashSet<&Path> = listed.iter().map(|file| file.identity.as_path()).collect();
        let is_in_reach = |path: &Path| match reach {
            Reach::Folder => path.parent() == Some(folder),
            Reach::Surroundings | Reach::Workspace => path.starts_with(folder),
        };
        let gone = state.saved.iter().filter(|(identity, (entry, _))| {
            is_whole && !present.contains(identity.as_path()) && is_in_reach(&entry.path)
        });
        let gone: Vec<_> = gone.map(|(identity, _)| identity.clone()).collect();
        let is_current =
            |file: &Listed| state.saved.get(&file.identity).is_some_and(|(_, stamp)| *stamp == file.stamp);
        let mut unread: Vec<_> = listed.iter().filter(|file| !is_current(file)).collect();
        drop(state);
        // Of two names for one file, the later is kept.
        unread.sort_by_key(|file| !file.is_link);
        let unread = unread.into_iter().take_while(|_| !cancel.load(Ordering::Relaxed));
        let read: Vec<_> = unread.map(|file| (file, Entry::read(files, &file.path))).collect();

        let mut state = self.state();
        let mut links = state.links.clone();
        links.retain(|path, _| !(is_whole && is_in_reach(path)));
        let listed_links = listed.iter().filter(|file| file.is_link);
        links.extend(listed_links.map(|file| (file.path.clone(), file.identity.clone())));
        state.generation += u64::from(links != state.links);
        state.links = links;
        let mut changed = gone.clone();
        gone.iter().for_each(|identity| _ = state.save(identity, None));
        for (Listed { identity, stamp, .. }, entry) in read {
            changed.extend(state.save(identity, Some((entry, *stamp))).then(|| identity.clone()));
        }
        Scan { changed, is_cut_short: !is_whole }
    }

    /// Drops the files under a folder that has left the workspace.
    pub fn forget(&self, folder: &Path) {
        let mut state = self.state();
        state.saved.retain(|_, (entry, _)| !entry.path.starts_with(folder));
        state.links.retain(|path, _| !path.starts_with(folder));
        state.generation += 1;
    }

    /// Takes note of a file or a folder that was written, created or deleted, whatever its stamp says. Gives its
    /// identity, and those of the files under it that have changed or gone.
    pub fn refresh(&self, files: &dyn Files, path: &Path, workspace: &[PathBuf]) -> Vec<PathBuf> {
        let identity = files.real_path(path);
        let stamp = saved(files).stat(path);
        let is_file = stamp.is_some_and(|stamp| stamp.kind == EntryKind::File);
        let is_input = self
            .last_graph()
            .as_ref()
            .is_some_and(|graph| graph.has_input(&identity) || graph.has_moved_link(files, path));
        self.state().generation += u64::from(is_input);
        let mut inner_parts = workspace.iter().filter_map(|folder| path.strip_prefix(folder).ok());
        let is_scanned = inner_parts.any(|inner| !inner.iter().any(listing::is_hidden));
        let is_link = is_scanned && is_named_as_assembly(path) && site(files, path) != identity;
        self.state().set_link(path, is_link.then_some(&identity));
        let is_known = self.state().saved.contains_key(&identity);
        let mut changed = vec![identity.clone()];
        if is_known || is_scanned && is_named_as_assembly(path) && is_file {
            let entry = stamp.map(|stamp| (Entry::read(files, path), stamp));
            self.state().save(&identity, entry);
        } else if is_scanned && !is_file {
            changed.extend(self.scan(files, path, Reach::Workspace, &AtomicBool::new(false)).changed);
        }
        changed
    }

    /// Has an open buffer count in place of its file; `None` when it is closed. Says whether the graph may change.
    pub fn edit(&self, files: &dyn Files, path: &Path, text: Option<&str>) -> bool {
        let entry = text.map(|text| Entry { path: path.into(), outline: Arc::new(Outline::of(path, text)) });
        let identity = files.real_path(path);
        let mut state = self.state();
        let before = state.outline(&identity);
        match entry {
            Some(entry) => state.unsaved.insert(identity.clone(), entry),
            None => state.unsaved.remove(&identity),
        };
        let has_changed = state.outline(&identity) != before;
        state.generation += u64::from(has_changed);
        has_changed
    }

    /// All of a saved source's text that bears on its settings.
    pub(crate) fn saved_comments(&self, identity: &Path) -> Option<Arc<String>> {
        self.state().saved.get(identity).map(|(entry, _)| entry.outline.settings.clone())
    }

    pub(crate) fn open_files(&self) -> HashSet<PathBuf> {
        self.state().unsaved.values().map(|entry| entry.path.clone()).collect()
    }

    /// Waits for the first scan of the workspace, for no longer than `patience`.
    pub fn await_first_scan(&self, patience: Duration, cancel: &AtomicBool) {
        const STEP: Duration = Duration::from_millis(10);
        let start = Instant::now();
        let mut state = self.state();
        while state.awaits_first_scan && start.elapsed() < patience && !cancel.load(Ordering::Relaxed) {
            state = self.first_scan_ended.wait_timeout(state, STEP).unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    /// `settings` are the editor's. The same `Arc` comes back for as long as nothing has changed.
    pub fn graph(&self, files: &dyn Files, workspace: &[PathBuf], settings: &Settings) -> Arc<Graph> {
        let mut last = self.last_graph();
        let state = self.state();
        let generation = state.generation;
        if let Some(graph) = last.as_ref().filter(|graph| graph.is_for(generation, workspace, settings)) {
            return graph.clone();
        }
        let on_disk = state.saved.iter().map(|(identity, (entry, _))| (identity, entry));
        let entries =
            on_disk.chain(&state.unsaved).map(|(key, entry)| (key.clone(), entry.clone())).collect();
        let links = state.links.clone();
        drop(state);
        last.insert(Arc::new(Graph::new(files, entries, links, generation, workspace, settings))).clone()
    }
}

impl State {
    fn outline(&self, identity: &Path) -> Option<Arc<Outline>> {
        let saved = || self.saved.get(identity).map(|(entry, _)| entry);
        self.unsaved.get(identity).or_else(saved).map(|entry| entry.outline.clone())
    }

    fn set_link(&mut self, path: &Path, identity: Option<&PathBuf>) {
        self.generation += u64::from(self.links.get(path) != identity);
        match identity {
            Some(identity) => self.links.insert(path.into(), identity.clone()),
            None => self.links.remove(path),
        };
    }

    /// Says whether the file was known.
    fn save(&mut self, identity: &Path, entry: Option<(Entry, Stamp)>) -> bool {
        let before = self.outline(identity);
        let replaced = match entry {
            Some(entry) => self.saved.insert(identity.into(), entry),
            None => self.saved.remove(identity),
        };
        self.generation += u64::from(self.outline(identity) != before);
        replaced.is_some()
    }
}

/// Equal for the paths of a source that find the same includes: links to folders are followed, and one to the file is not.
pub(super) fn site(files: &dyn Files, path: &Path) -> PathBuf {
    files.real_path(folder_of(path)).join(path.file_name().unwrap_or_default())
}

impl Entry {
    /// A file that cannot be read includes nothing.
    pub fn read(files: &dyn Files, path: &Path) -> Self {
        let outline = saved(files).text(path).map(|text| Outline::of(path, &text)).unwrap_or_default();
        Self { path: path.into(), outline: Arc::new(outline) }
    }
}
