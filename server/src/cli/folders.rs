//! The files of a call that may name folders.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use gcnls_driver::settings::Exclusions;
use gcnls_driver::workspace::{Role, has_role, roles};
use gcnls_driver::{Context, Flags, Mode};
use gcnls_source::{Disk, Files};
use ignore::{DirEntry, WalkBuilder};

use super::source::{Input, shown};
use super::{Failure, count, render, tell};

/// A note names so many of the files that were passed over for one reason.
const MOST_NAMED: usize = 3;

#[derive(Default)]
pub struct Selection {
    /// What the call names, and then what its folders hold, in the order of their paths.
    pub inputs: Vec<Input>,
    pub has_folder: bool,
    /// What could not be listed or opened.
    pub problems: Vec<String>,
    left_out: Vec<(Role, PathBuf)>,
}

impl Selection {
    /// Takes each file that is named, and of those in folders the ones with a `wanted` role.
    pub fn new(paths: &[PathBuf], wanted: &[Role], flags: &Flags) -> Result<Self, Failure> {
        let (folders, files): (Vec<_>, Vec<_>) =
            paths.iter().partition(|path| *path != Path::new("-") && path.is_dir());
        let inputs = files.iter().map(|path| Input::new(path)).collect::<Result<_, _>>()?;
        let mut selection = Self { inputs, has_folder: !folders.is_empty(), ..Self::default() };
        if selection.has_folder {
            selection.add_folders(&folders, wanted, flags);
        }
        Ok(selection)
    }

    fn add_folders(&mut self, folders: &[&PathBuf], wanted: &[Role], flags: &Flags) {
        let mut seen: HashSet<_> = self.inputs.iter().map(|input| input.path.clone()).collect();
        let mut found = Vec::new();
        for entry in folders.iter().flat_map(|folder| walk(folder)) {
            let input = entry.and_then(|path| {
                Input::file(path.strip_prefix(".").unwrap_or(&path)).map_err(|refusal| refusal.to_string())
            });
            match input {
                Ok(input) => found.extend(seen.insert(input.path.clone()).then_some(input)),
                Err(problem) => self.problems.push(problem),
            }
        }
        // A source that the call names may include a file of a folder.
        let paths: Vec<_> = found.iter().chain(&self.inputs).map(|input| input.path.clone()).collect();
        let roles = roles(&paths, &Context::new(&Disk, Mode::Check, &flags.settings));
        for (mut input, role) in found.into_iter().zip(roles) {
            input.was_found = true;
            match wanted.contains(&role) {
                true => self.inputs.push(input),
                false => self.left_out.push((role, input.path)),
            }
        }
    }

    /// The files of the folders that have a role and were not wanted.
    pub fn left_out(&self, role: Role) -> impl Iterator<Item = &Path> {
        self.left_out.iter().filter(move |(own, _)| *own == role).map(|(_, path)| path.as_path())
    }

    pub fn tell_problems(&self) {
        self.problems.iter().for_each(|problem| tell(&render::error(problem)));
    }

    /// Notes on the files that a command which analyses sources and binaries has not taken.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let built =
            passed_over(self.left_out(Role::Built), "code object", "beside a source of the same name");
        self.note_on_foreign().into_iter().chain(built)
    }

    pub fn note_on_foreign(&self) -> Option<String> {
        passed_over(self.left_out(Role::Foreign), "file", "with no sign of AMD GPU code")
    }
}

/// A note on some files, if there are any.
pub fn passed_over<'a>(paths: impl Iterator<Item = &'a Path>, noun: &str, reason: &str) -> Option<String> {
    let paths = Vec::from_iter(paths);
    let names = paths.iter().take(MOST_NAMED).map(|path| shown(path).replace(char::is_control, " "));
    let names = Vec::from_iter(names.chain((paths.len() > MOST_NAMED).then(|| "…".into()))).join(", ");
    (!paths.is_empty()).then(|| format!("passed over {} {reason}: {names}", count(paths.len(), noun)))
}

/// The assembly and code objects under a folder, without what is hidden, ignored or excluded. It enters no link.
fn walk(folder: &Path) -> impl Iterator<Item = Result<PathBuf, String>> {
    let absolute = |path: &Path| Disk.normal_path(&std::path::absolute(path).unwrap_or_else(|_| path.into()));
    let is_folder = |entry: &DirEntry| entry.file_type().is_some_and(|kind| kind.is_dir());
    let exclusions = Mutex::new(Exclusions::default());
    let is_wanted = move |entry: &DirEntry| {
        let mut exclusions = exclusions.lock().unwrap_or_else(PoisonError::into_inner);
        (is_folder(entry) || has_role(entry.path())) && !exclusions.covers(&absolute(entry.path()), &Disk)
    };
    // In a repository, the rules stop at its top. A tree that was exported from one keeps its rules too.
    let is_in_repository = absolute(folder).ancestors().any(|folder| folder.join(".git").exists());
    let mut builder = WalkBuilder::new(folder);
    builder.ignore(false).require_git(is_in_repository).sort_by_file_name(Ord::cmp).filter_entry(is_wanted);
    builder.build().filter_map(|entry| match entry {
        Ok(entry) => (!entry.path().is_dir()).then(|| Ok(entry.into_path())),
        // git, too, goes on past a line of `.gitignore` that is no pattern.
        Err(error) => error.io_error().is_some().then(|| Err(format!("cannot read {error}"))),
    })
}
