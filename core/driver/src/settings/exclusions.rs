//! The `exclude` of `gcnls.toml`.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use gcnls_source::Files;
use globset::GlobSet;

use super::project;
use super::project_file::ProjectFile;
use super::resolve::SettingsFile;

/// Tells what a search of a folder leaves out. It reads each `gcnls.toml` once.
#[derive(Default)]
pub struct Exclusions {
    by_folder: HashMap<PathBuf, Vec<GlobSet>>,
}

impl Exclusions {
    /// Whether any `gcnls.toml` above a file or a folder excludes it. The path is absolute and normal.
    pub fn covers(&mut self, path: &Path, files: &dyn Files) -> bool {
        path.ancestors().skip(1).any(|folder| {
            let globs = self.by_folder.entry(folder.into()).or_insert_with(|| globs_of(folder, files));
            globs.iter().any(|glob| path.strip_prefix(folder).is_ok_and(|inner| glob.is_match(inner)))
        })
    }
}

/// The file's mistakes are left to the analyses of the sources that it governs.
fn globs_of(folder: &Path, files: &dyn Files) -> Vec<GlobSet> {
    let path = folder.join(project::NAME);
    let Ok(text) = files.text(&path) else { return Vec::new() };
    ProjectFile::new(SettingsFile { path, text: Ok(text) }).excluded
}
