//! Weighing the sources of settings for one file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcnls_asm::{Dialect, Framing};
use gcnls_source::{Diagnostic, Files, folder_of};

use super::comments::{self, Assignment};
use super::database::{self, Database};
use super::frame::{Frame, Wanted};
use super::launch::Workgroup;
use super::project::{self, Project};
use super::project_file::ProjectFile;
use super::value::Value;
use super::{Settings, recognise_dialect};
use crate::{Context, Mode};

/// The settings of a file, from all their sources.
#[derive(Default)]
pub(crate) struct Resolved {
    pub settings: Settings,
    /// Whether the target comes from the command line or a comment, so that a directive may not contradict it.
    pub target_is_fixed: bool,
    pub project: Arc<Project>,
    pub frame: Frame,
    pub problems: Vec<Diagnostic>,
    /// The words of the `gcnls:` comments.
    pub(super) assignments: Vec<Assignment>,
    /// A comment's `workgroup=256` defines a symbol. If the source has no use for that, it gives this size.
    pub(super) workgroup_or_symbol: Option<Workgroup>,
}

/// Keeps what the files beside a source said, for as long as they stay the same.
#[derive(Default)]
pub(crate) struct Resolver {
    /// See [`Settings::for_binary`].
    is_for_binary: bool,
    project_file: Option<ProjectFile>,
    database: Option<Database>,
    /// The source and the configuration that `project` and `recorded` are for.
    cached_for: Option<(PathBuf, Option<String>)>,
    project: Arc<Project>,
    recorded: Option<Result<Settings, Box<Diagnostic>>>,
}

/// A file of settings, or why it cannot be read.
#[derive(Clone, PartialEq)]
pub(super) struct SettingsFile {
    pub path: PathBuf,
    pub text: Result<Arc<String>, String>,
}

impl Resolver {
    pub fn for_binary() -> Self {
        Self { is_for_binary: true, ..Self::default() }
    }

    /// The settings for assembling `root`, which is `document` or a file that includes it.
    pub fn resolve(
        &mut self,
        root: &Path,
        document: &Path,
        context: &Context,
        files: &dyn Files,
    ) -> Resolved {
        self.refresh(root, context.configuration, files);
        let mut settings = Settings::default();
        if !context.mode.is_editor() {
            settings = context.settings.clone().for_source(root);
        }
        let mut problems = self.project.problems.clone();
        let mut assignments = Vec::new();
        for path in [document].into_iter().chain((root != document).then_some(root)) {
            let text = files.text(path).unwrap_or_default();
            settings.fill_from(&comments::read(path, &text, &mut problems, &mut assignments));
        }
        settings.dialect = settings.dialect.or_else(|| recognise_dialect(&files.text(root).ok()?));
        let target_is_fixed = settings.target.is_some();
        // As for any symbol, the document beats its includer, and a later word beats an earlier one.
        let workgroup_or_symbol = assignments
            .iter()
            .filter(|word| word.name == "workgroup" && settings.workgroup.is_none())
            .filter_map(|word| Some((word.path == document, Workgroup::parse(&word.value).ok()?)))
            .max_by_key(|&(is_in_document, _)| is_in_document)
            .map(|(_, size)| size);
        match self.is_for_binary {
            true => settings.fill_from(&self.project.settings.for_binary()),
            false => settings.fill_from(&self.project.settings),
        }
        match &self.recorded {
            Some(Ok(recorded)) => settings.fill_from(recorded),
            Some(Err(problem)) => problems.push(Diagnostic::clone(problem)),
            None => {}
        }
        if let Mode::Editor { workspace, .. } = context.mode {
            let folder = workspace.iter().find(|folder| root.starts_with(folder));
            settings.fill_from(&context.settings.clone().anchored(folder.map_or(folder_of(root), |it| it)));
        }
        let wanted = Wanted { target: settings.target, is_fixed: target_is_fixed };
        let frame = Frame::of(root, &files.text(root).unwrap_or_default(), wanted, context, &mut problems);
        if frame.framing != Framing::Source {
            settings.dialect = Some(Dialect::Llvm);
        }
        Resolved {
            settings,
            frame,
            target_is_fixed,
            project: self.project.clone(),
            problems,
            assignments,
            workgroup_or_symbol,
        }
    }

    /// The settings of a source in each of its configurations.
    pub fn resolve_all(&mut self, root: &Path, context: &Context) -> Vec<Resolved> {
        let mut resolve = |configuration: Option<&str>| {
            self.resolve(root, root, &Context { configuration, ..*context }, context.files)
        };
        let first = resolve(None);
        let others: Vec<_> =
            first.project.configurations.iter().skip(1).map(|name| resolve(Some(name))).collect();
        [first].into_iter().chain(others).collect()
    }

    fn refresh(&mut self, root: &Path, configuration: Option<&str>, files: &dyn Files) {
        let found = nearest(root, &[project::NAME], files);
        if found.as_ref() != self.project_file.as_ref().map(|file| &file.found) {
            self.project_file = found.map(ProjectFile::new);
            self.cached_for = None;
        }
        let found = if self.is_for_binary { None } else { nearest(root, &database::NAMES, files) };
        if found.as_ref() != self.database.as_ref().map(|database| &database.found) {
            self.database = found.map(Database::new);
            self.cached_for = None;
        }
        let cached_for = Some((root.into(), configuration.map(String::from)));
        if self.cached_for != cached_for {
            self.project = Arc::new(Project::new(self.project_file.as_ref(), root, configuration));
            self.recorded = self.database.as_mut().and_then(|database| database.settings(root, files));
            self.cached_for = cached_for;
        }
    }
}

fn nearest(source: &Path, names: &[&str], files: &dyn Files) -> Option<SettingsFile> {
    use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    let folders = source.ancestors().skip(1);
    folders.flat_map(|folder| names.iter().map(|name| folder.join(name))).find_map(|path| {
        match files.text(&path) {
            Err(error) if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) => None,
            text => Some(SettingsFile {
                path,
                text: text.map_err(|error| format!("cannot read this file: {error}")),
            }),
        }
    })
}
