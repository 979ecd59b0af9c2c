//! What `gcnls.toml` says about one source.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcnls_source::{Diagnostic, Location, Position, folder_of};

use super::Settings;
use super::project_file::ProjectFile;

pub(super) const NAME: &str = "gcnls.toml";

#[derive(Default)]
pub(crate) struct Project {
    /// Where the file is, or where it would be created.
    pub(super) path: PathBuf,
    pub(super) text: Arc<String>,
    /// The source's path from there.
    pub(super) source: String,
    pub settings: Settings,
    pub configurations: Vec<String>,
    pub configuration: Option<String>,
    pub problems: Vec<Diagnostic>,
}

impl Project {
    /// A configuration that the file does not name gives way to its first.
    pub(super) fn new(file: Option<&ProjectFile>, source: &Path, configuration: Option<&str>) -> Self {
        let path = file.map_or_else(|| folder_of(source).join(NAME), |file| file.found.path.clone());
        let relative = source.strip_prefix(folder_of(&path)).unwrap_or(source);
        let source = relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        let mut project = Self { path, source, ..Self::default() };
        let Some(file) = file else { return project };
        project.text = file.found.text.clone().unwrap_or_default();
        project.problems = file.problems.clone();
        if !project.problems.iter().any(Diagnostic::is_error) {
            project.apply(file, relative, configuration);
        }
        project
    }

    /// A later section beats an earlier one, and a configuration beats them all.
    fn apply(&mut self, file: &ProjectFile, source: &Path, wanted: Option<&str>) {
        let sections: Vec<_> = file.sections.iter().filter(|section| section.covers(source)).collect();
        let named = sections.iter().flat_map(|section| &section.configurations);
        for (name, _) in named.clone() {
            if !self.configurations.contains(name) {
                self.configurations.push(name.clone());
            }
        }
        let names = &self.configurations;
        self.configuration =
            names.iter().find(|name| Some(name.as_str()) == wanted).or(names.first()).cloned();
        let chosen =
            named.filter(|(name, _)| Some(name) == self.configuration.as_ref()).map(|(_, layer)| layer);
        let mut settings = Settings::default();
        for layer in sections.iter().map(|section| &section.settings).chain(chosen).rev() {
            settings.fill_from(layer);
        }
        self.settings = settings.anchored(folder_of(&self.path));
    }

    /// The lines of `gcnls.toml`, without the sections that name one other source.
    pub fn own_lines(&self) -> impl Iterator<Item = (Location, &str)> {
        let own_glob = format!("/{}", globset::escape(&self.source));
        let mut is_own = true;
        self.text.lines().zip(0..).filter_map(move |(text, line)| {
            if text.trim_ascii_start().starts_with("glob")
                && let Some(glob) =
                    text.parse::<toml::Table>().ok().as_ref().and_then(|line| line.get("glob")?.as_str())
            {
                is_own = glob == own_glob || !glob.starts_with('/') || glob.contains('*');
            }
            let position = |column| Position { line, column };
            let locate = || Location {
                path: self.path.as_path().into(),
                start: position(0),
                end: position(text.len() as u32),
            };
            is_own.then(|| (locate(), text))
        })
    }
}
