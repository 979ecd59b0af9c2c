//! `compile_commands.json`: the flags that a build system gives a source.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gcnls_source::{Code, Diagnostic, Files, Location, folder_of};
use serde::Deserialize;

use super::resolve::SettingsFile;
use super::{Flags, Settings};

pub(super) const NAMES: [&str; 2] = ["compile_commands.json", "build/compile_commands.json"];

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    #[serde(default)]
    command: String,
    arguments: Option<Vec<String>>,
}

pub(super) struct Database {
    pub found: SettingsFile,
    has_been_asked: bool,
    /// The entries of each source, once they are needed.
    entries: Option<serde_json::Result<HashMap<PathBuf, Vec<Entry>>>>,
}

impl Database {
    pub fn new(found: SettingsFile) -> Self {
        Self { found, has_been_asked: false, entries: None }
    }

    /// The settings of the first entry that assembles `source` for an AMD GPU.
    pub fn settings(
        &mut self,
        source: &Path,
        files: &dyn Files,
    ) -> Option<Result<Settings, Box<Diagnostic>>> {
        let path = &self.found.path;
        let text = self.found.text.as_ref().ok()?;
        let name = source.file_name()?.to_str()?;
        let mention =
            || if name.is_ascii() { memchr::memmem::find(text.as_bytes(), name.as_bytes()) } else { Some(0) };
        // Most databases are large and about other files. For one source, a search shows that sooner than parsing.
        if !std::mem::replace(&mut self.has_been_asked, true) {
            mention()?;
        }
        let problem = |message: String| {
            let location = Location::within(path, text, mention().map(|offset| offset..offset)?);
            Some(Err(Box::new(Diagnostic::new(Code::Settings, location, message))))
        };
        let entries = match self.entries.get_or_insert_with(|| by_source(text, folder_of(path), files)) {
            Ok(entries) => entries.get(source)?,
            Err(error) => return problem(format!("this is not a compilation database: {error}")),
        };
        let recorded = |entry: &Entry| {
            Flags::recorded(entry.arguments.clone().or_else(|| shlex::split(&entry.command))?)
        };
        match entries.iter().find_map(|entry| Some((&entry.directory, recorded(entry)?)))? {
            (directory, Ok(settings)) => {
                let mut settings = settings.anchored(directory).for_source(source);
                // The command looks for an include in its own folder first.
                settings.include.insert(0, directory.clone());
                Some(Ok(settings))
            }
            (_, Err(reason)) => problem(format!("in the command for {name}: {reason}")),
        }
    }
}

fn by_source(
    text: &str,
    folder: &Path,
    files: &dyn Files,
) -> serde_json::Result<HashMap<PathBuf, Vec<Entry>>> {
    let mut entries = HashMap::<_, Vec<_>>::new();
    for mut entry in serde_json::from_str::<Vec<Entry>>(text)? {
        entry.directory = folder.join(entry.directory);
        entries.entry(files.normal_path(&entry.directory.join(&entry.file))).or_default().push(entry);
    }
    Ok(entries)
}
