//! The includes of every source, resolved as the assembler resolves them: with that source's settings, in each
//! of its configurations.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use gcnls_asm::Options;
use gcnls_source::{Files, Stamp};

use super::Index;
use super::index::{Entry, site};
use super::outline::{is_named_as_fragment, is_settings_file};
use crate::files::saved;
use crate::settings::{Resolver, Settings};
use crate::{Context, Mode};

/// Which sources include which files, at one moment. It knows a file by its identity, which is its real path.
pub struct Graph {
    generation: u64,
    workspace: Vec<PathBuf>,
    settings: Settings,
    /// The path and the identity of each file that the index knows. A source is an index into these.
    files: Vec<(PathBuf, PathBuf)>,
    /// By a file's identity, the sources that reach it, directly or through other files.
    includers: HashMap<PathBuf, Vec<usize>>,
    /// The names that lead to no file, as their folder is in no settings, with the sources that have them.
    unresolved: Vec<(PathBuf, usize)>,
    /// The sources in which a macro gives the name of an include, so that it may be any file.
    computed: Vec<usize>,
    /// By identity, the other files that were read or looked for.
    inputs: HashMap<PathBuf, Option<Stamp>>,
    /// The paths that lead through a link, each with the identity that it had.
    links: Vec<(PathBuf, PathBuf)>,
}

/// A source that reads a file, or may.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Includer {
    /// As the user knows it, which decides the settings that apply.
    pub path: PathBuf,
    /// Where it finds the file, if its settings do not say.
    pub assumed_folder: Option<PathBuf>,
    /// False if only assembling it can tell.
    pub is_certain: bool,
    /// Whether another source includes this one, so that it may be no whole program.
    pub is_included: bool,
}

impl Includer {
    /// A source of which nothing more is known.
    pub fn new(path: PathBuf) -> Self {
        Self { path, assumed_folder: None, is_certain: true, is_included: false }
    }
}

impl Graph {
    pub(super) fn new(
        files: &dyn Files,
        entries: HashMap<PathBuf, Entry>,
        links: BTreeMap<PathBuf, PathBuf>,
        generation: u64,
        workspace: &[PathBuf],
        settings: &Settings,
    ) -> Self {
        let sources = entries.iter().filter(|(_, entry)| !is_settings_file(&entry.path));
        let mut known: Vec<_> =
            sources.map(|(identity, entry)| (entry.path.clone(), identity.clone())).collect();
        known.extend(other_paths(files, &entries, links, workspace));
        known.sort_by(|one, other| one.0.as_os_str().cmp(other.0.as_os_str()));
        let mut graph = Self {
            generation,
            workspace: workspace.into(),
            settings: settings.clone(),
            files: Vec::new(),
            includers: HashMap::default(),
            unresolved: Vec::new(),
            computed: Vec::new(),
            inputs: HashMap::default(),
            links: Vec::new(),
        };
        let outlines = Outlines {
            files: saved(files),
            entries: &entries,
            found: RefCell::default(),
            inputs: RefCell::default(),
            links: RefCell::default(),
        };
        let mode = Mode::Editor { workspace, index: &Index::default() };
        let context = Context::new(&outlines, mode, settings);
        let mut resolver = Resolver::default();
        let mut folders = HashSet::default();
        for (source, (path, identity)) in known.iter().enumerate() {
            // One source of each folder is enough to find the files of settings.
            if folders.insert(path.parent()) || !entries[identity].outline.includes.is_empty() {
                let entry = Entry { path: path.clone(), outline: entries[identity].outline.clone() };
                for resolved in resolver.resolve_all(path, &context) {
                    graph.follow(source, (identity, &entry), &resolved.settings.options(), &outlines);
                }
            }
        }
        Self {
            files: known,
            inputs: outlines.inputs.into_inner(),
            links: outlines.links.into_inner(),
            ..graph
        }
    }

    fn follow(&mut self, source: usize, root: (&Path, &Entry), options: &Options, outlines: &Outlines) {
        let (identity, entry) = root;
        let mut pending = vec![entry.clone()];
        let mut seen = HashSet::from_iter([Arc::from(identity)]);
        while let Some(Entry { path, outline }) = pending.pop() {
            for name in &outline.includes {
                if name.contains('\\') {
                    push_new(&mut self.computed, source);
                    continue;
                }
                match options.include_candidates(&path, name).find_map(|path| outlines.find(&path)) {
                    Some((identity, entry)) if seen.insert(identity.clone()) => {
                        push_new(self.includers.entry(identity.to_path_buf()).or_default(), source);
                        pending.push(entry);
                    }
                    Some(_) => {}
                    None => self.unresolved.push((name.into(), source)),
                }
            }
        }
    }

    pub(super) fn is_for(&self, generation: u64, workspace: &[PathBuf], settings: &Settings) -> bool {
        self.generation == generation && self.workspace == workspace && self.settings == *settings
    }

    pub(super) fn has_input(&self, identity: &Path) -> bool {
        self.inputs.contains_key(identity)
    }

    /// Whether a path at or under `top` leads to another file by now.
    pub(super) fn has_moved_link(&self, files: &dyn Files, top: &Path) -> bool {
        self.links.iter().any(|(path, identity)| path.starts_with(top) && files.real_path(path) != *identity)
    }

    pub(super) fn changed_inputs(&self, files: &dyn Files) -> impl Iterator<Item = PathBuf> {
        self.inputs
            .iter()
            .filter(|&(path, stamp)| saved(files).stat(path) != *stamp)
            .map(|(path, _)| path.clone())
    }

    /// The identities of the files that a source includes, and of the files of settings that apply to one.
    pub fn shared_files(&self) -> impl Iterator<Item = &Path> {
        let settings = self.inputs.iter().filter(|(path, stamp)| stamp.is_some() && is_settings_file(path));
        self.includers.keys().chain(settings.map(|(path, _)| path)).map(PathBuf::as_path)
    }

    /// The sources that read a file or may, but for those that are named as fragments and have includers themselves.
    pub fn includers(&self, file: &Path) -> Vec<Includer> {
        let certain = self.includers.get(file).into_iter().flatten().map(|&source| self.source(source));
        let assumed = self.assumed_includers(file).map(|(source, folder)| (source, Some(folder)));
        let computed = self.computed.iter().map(|&source| (source, None));
        let others = assumed.chain(computed).filter(|&(source, _)| self.files[source].1 != file);
        let possible = others.map(|(source, assumed_folder)| Includer {
            assumed_folder,
            is_certain: false,
            ..self.source(source)
        });
        let mut seen = HashSet::default();
        let is_wanted = |source: &Includer| {
            !(source.is_included && is_named_as_fragment(&source.path)) && seen.insert(source.path.clone())
        };
        certain.chain(possible).filter(is_wanted).collect()
    }

    /// A build script may give the folder of an include. Where one file alone fits a name, that is the one.
    fn assumed_includers(&self, file: &Path) -> impl Iterator<Item = (usize, PathBuf)> {
        let mut fits_others = HashMap::default();
        self.unresolved.iter().filter(move |(name, _)| file.ends_with(name)).filter_map(
            move |(name, source)| {
                let also_fits = |(_, other): &(PathBuf, PathBuf)| other.ends_with(name) && other != file;
                let is_ambiguous =
                    *fits_others.entry(name).or_insert_with(|| self.files.iter().any(also_fits));
                let folder = file.ancestors().nth(name.components().count()).filter(|_| !is_ambiguous)?;
                Some((*source, folder.to_owned()))
            },
        )
    }

    /// The files that a name may mean if a build script gives its folder.
    pub(crate) fn files_named(&self, name: &str) -> Vec<&Path> {
        let known = self.files.iter().map(|(_, identity)| identity).chain(self.includers.keys());
        let mut fitting: Vec<_> = known.filter(|file| file.ends_with(name)).map(PathBuf::as_path).collect();
        fitting.sort();
        fitting.dedup();
        fitting
    }

    /// As [`Self::includers`], with the file itself where it may be a source, and with every source that may reach
    /// it by a name that no setting resolves, even if that fits other files too.
    pub(crate) fn readers(&self, file: &Path) -> Vec<Includer> {
        let mut unresolved = HashMap::<_, Vec<_>>::default();
        for (name, source) in &self.unresolved {
            unresolved.entry(name.file_name()).or_default().push((name, *source));
        }
        let mut pending = vec![file];
        let mut seen = HashSet::default();
        let mut doubtful = Vec::new();
        while let Some(file) = pending.pop() {
            let named = unresolved.get(&file.file_name()).into_iter().flatten();
            let named = named.filter(|(name, _)| file.ends_with(name)).map(|&(_, source)| source);
            let new = named.chain(self.includers.get(file).into_iter().flatten().copied());
            for source in new.filter(|&source| seen.insert(source)) {
                pending.push(&self.files[source].1);
                doubtful.push(Includer { is_certain: false, ..self.source(source) });
            }
        }
        let itself = self.sources_at(file).filter(|source| !is_named_as_fragment(&source.path));
        let mut readers: Vec<_> = itself.chain(self.includers(file)).collect();
        let known: HashSet<_> = readers.iter().map(|reader| reader.path.clone()).collect();
        doubtful.retain(|source| {
            !(known.contains(&source.path) || source.is_included && is_named_as_fragment(&source.path))
        });
        readers.extend(doubtful);
        readers
    }

    /// The sources that a file of settings may apply to.
    pub fn governed_by(&self, settings: &Path) -> Vec<Includer> {
        let mut folder = settings.parent().unwrap_or(settings);
        if folder.ends_with("build") && !settings.ends_with("gcnls.toml") {
            folder = folder.parent().unwrap_or(folder);
        }
        let is_governed = |&source: &usize| {
            let (path, identity) = &self.files[source];
            (identity.starts_with(folder) || path.starts_with(folder)) && !is_named_as_fragment(path)
        };
        (0..self.files.len()).filter(is_governed).map(|source| self.source(source)).collect()
    }

    /// The source that has this identity, if the index knows it.
    pub fn source_at(&self, identity: &Path) -> Option<Includer> {
        self.sources_at(identity).next()
    }

    fn sources_at(&self, identity: &Path) -> impl Iterator<Item = Includer> {
        let is_there = move |&source: &usize| self.files[source].1.as_os_str() == identity;
        (0..self.files.len()).filter(is_there).map(|source| self.source(source))
    }

    /// Whether a source is known to include the file.
    pub fn is_included(&self, identity: &Path) -> bool {
        self.includers.contains_key(identity)
    }

    fn source(&self, source: usize) -> Includer {
        let (path, identity) = &self.files[source];
        Includer { is_included: self.is_included(identity), ..Includer::new(path.clone()) }
    }
}

/// Each path of a file that has links to it is a source of its own. These are all but the paths of the entries.
fn other_paths(
    files: &dyn Files,
    entries: &HashMap<PathBuf, Entry>,
    links: BTreeMap<PathBuf, PathBuf>,
    workspace: &[PathBuf],
) -> Vec<(PathBuf, PathBuf)> {
    let mut paths = Vec::new();
    let mut sites = HashSet::default();
    for (link, identity) in links {
        let Some(entry) = entries.get(&identity) else { continue };
        sites.insert(site(files, &entry.path));
        let inside = |top: &PathBuf| Some(top.join(identity.strip_prefix(files.real_path(top)).ok()?));
        let both = workspace.iter().find_map(inside).into_iter().chain([link]);
        paths
            .extend(both.filter(|path| sites.insert(site(files, path))).map(|path| (path, identity.clone())));
    }
    paths
}

/// Sources come one after another, so a repeat is always the last.
fn push_new(sources: &mut Vec<usize>, source: usize) {
    if sources.last() != Some(&source) {
        sources.push(source);
    }
}

/// A file's identity, and its outline under the path that led to it.
type Found = (Arc<Path>, Entry);

/// The outlines of the files that the index knows, and of any other that a source names. Each path is looked up once.
struct Outlines<'a> {
    files: &'a dyn Files,
    entries: &'a HashMap<PathBuf, Entry>,
    found: RefCell<HashMap<PathBuf, Option<Found>>>,
    inputs: RefCell<HashMap<PathBuf, Option<Stamp>>>,
    links: RefCell<Vec<(PathBuf, PathBuf)>>,
}

impl Outlines<'_> {
    fn find(&self, path: &Path) -> Option<Found> {
        if let Some(found) = self.found.borrow().get(path) {
            return found.clone();
        }
        let normal = self.files.normal_path(path);
        let identity = self.files.real_path(path);
        if normal != identity {
            self.links.borrow_mut().push((normal, identity.clone()));
        }
        let outline = self.entries.get(&identity).map(|entry| entry.outline.clone()).or_else(|| {
            let stamp = self.files.stat(&identity);
            self.inputs.borrow_mut().insert(identity.clone(), stamp);
            stamp.map(|_| Entry::read(self.files, path).outline)
        });
        let found = outline.map(|outline| (identity.into(), Entry { path: path.into(), outline }));
        self.found.borrow_mut().insert(path.into(), found.clone());
        found
    }
}

/// Settings come out of these texts as they would out of the whole files.
impl Files for Outlines<'_> {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        let (_, entry) = self.find(path).ok_or(io::ErrorKind::NotFound)?;
        Ok(entry.outline.settings.clone())
    }

    fn base(&self) -> Option<&dyn Files> {
        Some(self.files)
    }
}
