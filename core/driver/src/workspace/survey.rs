//! Work on many sources, open or closed, each in all its configurations.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashSet;
use gcnls_source::{Files, folder_of};

use super::index::site;
use super::{Graph, Includer, Index, Reach, is_named_as_fragment};
use crate::driver::Guess;
use crate::settings::Resolver;
use crate::{Analysis, Cancelled, Context, Mode, Settings};

/// What [`Context`] is to one analysis in an editor, in a form that threads can share.
#[derive(Clone, Copy)]
pub struct Survey<'a> {
    /// Where sources and files of settings are read.
    pub files: &'a (dyn Files + Sync),
    /// The folders that are open.
    pub workspace: &'a [PathBuf],
    /// Tells which sources include a file.
    pub index: &'a Index,
    /// The editor's.
    pub settings: &'a Settings,
    /// Another thread sets it to end the work early.
    pub cancel: &'a AtomicBool,
    /// Called after each source.
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

/// How far a survey has come.
#[derive(Clone, Copy)]
pub struct Progress {
    /// In sources.
    pub done: usize,
    /// It grows when one source leads to others.
    pub total: usize,
}

/// A compilation unit: one source in one configuration.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Unit {
    /// The file that is assembled.
    pub source: Includer,
    /// `None` for a source that has no configurations.
    pub configuration: Option<String>,
}

/// How the user sees a document: the unit in which it was analysed, and the target that was guessed for that.
#[derive(Clone)]
pub struct Viewpoint {
    /// Its source is the document, or one that includes it.
    pub unit: Unit,
    pub(crate) guess: Option<Guess>,
}

/// A growing list of units, with no source twice.
#[derive(Default)]
pub struct Units {
    all: Vec<Unit>,
    sites: HashSet<PathBuf>,
    resolver: Resolver,
}

impl Units {
    /// Adds each configuration of a source, unless the list has them.
    pub fn add(&mut self, source: &Includer, survey: &Survey) -> Result<(), Cancelled> {
        if self.sites.insert(site(survey.files, &source.path)) {
            for resolved in self.resolver.resolve_all(&source.path, &survey.context(None)) {
                let configuration = resolved.project.configuration.clone();
                self.all.push(Unit { source: source.clone(), configuration });
            }
        }
        survey.check_cancelled()
    }

    /// In the order of adding.
    pub fn iter(&self) -> impl Iterator<Item = &Unit> {
        self.all.iter()
    }
}

impl<'a> Survey<'a> {
    /// For an analysis of one of the sources.
    pub fn context(&self, configuration: Option<&'a str>) -> Context<'a> {
        let mode = Mode::Editor { workspace: self.workspace, index: self.index };
        Context { files: self.files, mode, settings: self.settings, configuration, cancel: self.cancel }
    }

    /// A source in one configuration, as messages name it.
    pub fn describe(&self, source: &Path, configuration: Option<&str>) -> String {
        let inner = self.workspace.iter().find_map(|folder| source.strip_prefix(folder).ok());
        let path = inner.unwrap_or(source).display();
        configuration.map_or_else(|| path.to_string(), |name| format!("{path} [{name}]"))
    }

    /// The sources that include the file with this identity or may, and the file itself where it may be a source.
    pub fn readers(&self, file: &Path, home: &Viewpoint) -> Vec<Includer> {
        if !self.workspace.iter().any(|folder| file.starts_with(self.files.real_path(folder))) {
            let is_source = self.files.real_path(&home.unit.source.path) == file;
            let reach = if is_source { Reach::Folder } else { Reach::Surroundings };
            self.index.scan(self.files, folder_of(file), reach, self.cancel);
        }
        self.graph().readers(file)
    }

    /// An analysis of a unit that has its program and no findings. The unit of `home` is seen as the user sees it.
    pub fn assemble(&self, unit: &Unit, home: &Viewpoint) -> Result<Analysis, Cancelled> {
        self.check_cancelled()?;
        let guess = home.guess.clone().filter(|_| *unit == home.unit);
        let is_claimed = unit.source.path == home.unit.source.path || is_named_as_fragment(&unit.source.path);
        let mut analysis = Analysis::of_source(&unit.source, guess).claimed(is_claimed);
        analysis.update_program(&self.context(unit.configuration.as_deref()))?;
        Ok(analysis)
    }

    pub(super) fn graph(&self) -> Arc<Graph> {
        self.index.graph(self.files, self.workspace, self.settings)
    }

    fn check_cancelled(&self) -> Result<(), Cancelled> {
        if self.cancel.load(Ordering::Relaxed) { Err(Cancelled) } else { Ok(()) }
    }
}
