//! What a file is assembled with, and which source of settings wins.

mod assist;
mod comments;
mod database;
mod dialect;
mod extend;
mod flags;
mod project;
mod project_file;
mod queries;
mod schema;
mod table;
mod unused;
mod value;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcnls_asm::clrx::{self, Gpu};
use gcnls_asm::{Code, CodeObjectVersion, Dialect, Files, Options};
use gcnls_isa::{Target, Wave};
use gcnls_object::Format;
use serde::Deserialize;

pub use self::assist::{project_completions, project_hover};
pub(crate) use self::comments::{allowed, comments_alone, first_allow_above};
use self::database::Database;
pub use self::dialect::recognise as recognise_dialect;
pub use self::flags::Flags;
pub(crate) use self::project::Project;
use self::project_file::ProjectFile;
pub(crate) use self::project_file::check_project_file;
pub use self::project_file::is_project_file;
pub use self::schema::schema;
pub(crate) use self::unused::unused_settings;
pub(crate) use self::value::Level;
use self::value::{Altmacro, keyed, scalar};
use crate::analysis::{Context, Mode};
use crate::files::folder_of;
use crate::report::Report;

/// What one source of settings says.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Settings {
    #[serde(deserialize_with = "scalar")]
    pub(crate) target: Option<Target>,
    #[serde(deserialize_with = "scalar")]
    pub(crate) wave: Option<Wave>,
    #[serde(deserialize_with = "scalar")]
    pub(crate) dialect: Option<Dialect>,
    /// One of CLRX's names, which tells more than a target does.
    #[serde(deserialize_with = "scalar")]
    gpu: Option<Gpu>,
    #[serde(deserialize_with = "scalar")]
    code_object_version: Option<CodeObjectVersion>,
    #[serde(deserialize_with = "scalar")]
    altmacro: Option<Altmacro>,
    #[serde(deserialize_with = "scalar")]
    cumode: Option<bool>,
    #[serde(deserialize_with = "scalar")]
    true16: Option<bool>,
    pub(crate) include: Vec<PathBuf>,
    #[serde(deserialize_with = "keyed")]
    symbols: BTreeMap<value::SymbolName, i64>,
    #[serde(deserialize_with = "keyed")]
    pub(crate) levels: BTreeMap<Code, Level>,
    pub(crate) output: Option<PathBuf>,
    /// These describe one call of the assembler, so only the command line has them.
    #[serde(skip)]
    pub format: Option<Format>,
    #[serde(skip)]
    pub working_folder: Option<PathBuf>,
    #[serde(skip)]
    debug: bool,
    #[serde(skip)]
    clrx: clrx::Options,
    /// The symbols that `-D` names with no value, to which the two dialects give different ones.
    #[serde(skip)]
    valueless: BTreeSet<String>,
    /// Whether the sources ask for the C preprocessor, whatever their names.
    #[serde(skip)]
    pub(crate) preprocess: bool,
    /// Whether `-x assembler` says that they are not preprocessed, whatever their names.
    #[serde(skip)]
    is_plain: bool,
    /// The `-D` of a call of clang, which reach only a source that it preprocesses.
    #[serde(skip)]
    c_macros: BTreeMap<value::SymbolName, i64>,
}

impl Settings {
    /// Takes from `lower` whatever these settings leave open.
    fn fill_from(&mut self, lower: &Settings) {
        let possible = |wave: &Wave| self.target.is_none_or(|target| target.processor.supports(*wave));
        self.wave = self.wave.or(lower.wave.filter(possible));
        let target = self.stated_target().or(lower.stated_target());
        self.gpu = self.gpu.or(lower.gpu.filter(|_| self.target.is_none()));
        self.target = target;
        self.dialect = self.dialect.or(lower.dialect);
        self.code_object_version = self.code_object_version.or(lower.code_object_version);
        self.altmacro = self.altmacro.or(lower.altmacro);
        self.cumode = self.cumode.or(lower.cumode);
        self.true16 = self.true16.or(lower.true16);
        self.output = self.output.take().or_else(|| lower.output.clone());
        self.include.extend_from_slice(&lower.include);
        self.symbols = lower.symbols.clone().into_iter().chain(std::mem::take(&mut self.symbols)).collect();
        self.c_macros.extend(lower.c_macros.clone());
        // A level for a code beats a lower source's levels for the kinds of that code.
        let is_open = |kind: &Code| {
            kind.name()
                .split_once('/')
                .is_none_or(|(code, _)| self.levels.keys().all(|set| set.name() != code))
        };
        let lower_levels: Vec<_> =
            lower.levels.clone().into_iter().filter(|(code, _)| is_open(code)).collect();
        self.levels = lower_levels.into_iter().chain(std::mem::take(&mut self.levels)).collect();
    }

    /// `gpu` beats a `target` that names another processor. One that names the same adds its modes.
    fn stated_target(&self) -> Option<Target> {
        let Some(processor) = self.gpu.map(Gpu::processor) else { return self.target };
        self.target.filter(|target| target.processor == processor).or(Some(Target::new(processor)))
    }

    /// What to say if `gpu` and `target` name different processors.
    fn conflict(&self) -> Option<String> {
        let (gpu, target) = (self.gpu?, self.target?);
        let (name, processor) = (gpu.name(), gpu.processor());
        (processor != target.processor).then(|| {
            format!("the target {target} has no effect, as the GPU {name} is also given, which is a {processor}; keep one")
        })
    }

    /// What other calls may pass for the same source, where these settings of a command line beat those of its files:
    /// the same but for the target, and none at all.
    pub(crate) fn weakened(&self) -> Vec<Self> {
        let Self { format, working_folder, levels, .. } = self.clone();
        let untargeted = Self { target: None, gpu: None, wave: None, ..self.clone() };
        let mut weakened = vec![untargeted, Self { format, working_folder, levels, ..Self::default() }];
        weakened.dedup();
        weakened.retain(|settings| settings != self);
        weakened
    }

    /// Makes symbols of the C macros, if clang would put their values into this source.
    fn for_source(mut self, source: &Path) -> Self {
        if self.preprocess || !self.is_plain && source.extension().is_some_and(|extension| extension == "S") {
            self.symbols.append(&mut self.c_macros);
        }
        self
    }

    /// Makes relative paths start at `folder`.
    pub fn anchored(mut self, folder: &Path) -> Self {
        for path in self.include.iter_mut().chain(&mut self.output) {
            *path = folder.join(&*path);
        }
        self
    }

    pub(crate) fn options(&self) -> Options {
        let dialect = self.dialect.unwrap_or_default();
        let value_of = |name: &String, value| {
            if dialect == Dialect::Clrx && self.valueless.contains(name) { 0 } else { value }
        };
        Options {
            dialect,
            clrx: clrx::Options { gpu: self.gpu, ..self.clrx.clone() },
            target: self.target,
            wave: self.wave,
            code_object_version: self.code_object_version.map(|version| version.0),
            working_folder: self.working_folder.clone(),
            include_folders: self.include.clone(),
            symbols: self
                .symbols
                .iter()
                .map(|(name, &value)| (name.0.clone(), value_of(&name.0, value)))
                .collect(),
            altmacro_needs_backslash: self.altmacro == Some(Altmacro::Llvm14),
            cumode: self.cumode == Some(true),
            true16: self.true16,
            debug: self.debug,
            ..Options::default()
        }
    }
}

/// The settings of a file, from all their sources.
#[derive(Default)]
pub(crate) struct Resolved {
    pub settings: Settings,
    /// Whether the target comes from the command line or a comment, so that a directive may not contradict it.
    pub target_is_fixed: bool,
    pub project: Arc<Project>,
    pub problems: Vec<Report>,
    defined: Vec<comments::Defined>,
}

/// Keeps what the files beside a source said, for as long as they stay the same.
#[derive(Default)]
pub(crate) struct Resolver {
    project_file: Option<ProjectFile>,
    database: Option<Database>,
    /// The source and the configuration that `project` and `recorded` are for.
    subject: Option<(PathBuf, Option<String>)>,
    project: Arc<Project>,
    recorded: Option<Result<Settings, Box<Report>>>,
}

/// A file of settings, or why it cannot be read.
#[derive(Clone, PartialEq)]
struct Found {
    path: PathBuf,
    text: Result<Arc<String>, String>,
}

impl Resolver {
    /// The settings for assembling `root`, which is `document` or a file that includes it.
    pub fn resolve(
        &mut self,
        root: &Path,
        document: &Path,
        context: &Context,
        files: &dyn Files,
    ) -> Resolved {
        self.refresh(root, context.configuration, files);
        let (mut settings, editor) = match context.mode {
            Mode::Editor { workspace, .. } => {
                let folder = workspace.iter().find(|folder| root.starts_with(folder));
                (
                    Settings::default(),
                    context.settings.clone().anchored(folder.map_or(folder_of(root), |it| it)),
                )
            }
            Mode::Build | Mode::Expand | Mode::Check => {
                (context.settings.clone().for_source(root), Settings::default())
            }
        };
        let (mut problems, mut defined) = (self.project.problems.clone(), Vec::new());
        for path in [document].into_iter().chain((root != document).then_some(root)) {
            let text = files.text(path).unwrap_or_default();
            settings.fill_from(&comments::read(path, &text, &mut problems, &mut defined));
        }
        settings.dialect = settings.dialect.or_else(|| recognise_dialect(&files.text(root).ok()?));
        let target_is_fixed = settings.target.is_some();
        settings.fill_from(&self.project.settings);
        match &self.recorded {
            Some(Ok(recorded)) => settings.fill_from(recorded),
            Some(Err(problem)) => problems.push(Report::clone(problem)),
            None => {}
        }
        settings.fill_from(&editor);
        Resolved { settings, target_is_fixed, project: self.project.clone(), problems, defined }
    }

    fn refresh(&mut self, root: &Path, configuration: Option<&str>, files: &dyn Files) {
        let found = nearest(root, &[project::NAME], files);
        if found.as_ref() != self.project_file.as_ref().map(|file| &file.found) {
            (self.project_file, self.subject) = (found.map(ProjectFile::new), None);
        }
        let found = nearest(root, &database::NAMES, files);
        if found.as_ref() != self.database.as_ref().map(|database| &database.found) {
            (self.database, self.subject) = (found.map(Database::new), None);
        }
        let subject = Some((root.into(), configuration.map(String::from)));
        if self.subject != subject {
            self.project = Arc::new(Project::new(self.project_file.as_ref(), root, configuration));
            self.recorded = self.database.as_mut().and_then(|database| database.settings(root));
            self.subject = subject;
        }
    }
}

fn nearest(source: &Path, names: &[&str], files: &dyn Files) -> Option<Found> {
    use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    let folders = source.ancestors().skip(1);
    folders.flat_map(|folder| names.iter().map(|name| folder.join(name))).find_map(|path| {
        match files.text(&path) {
            Err(error) if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) => None,
            text => {
                Some(Found { path, text: text.map_err(|error| format!("cannot read this file: {error}")) })
            }
        }
    })
}
