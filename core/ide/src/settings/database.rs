//! `compile_commands.json`: the flags that a build system gives a source.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use gcnls_asm::Code;
use serde::Deserialize;

use super::{Flags, Found, Settings};
use crate::files::{folder_of, normalize};
use crate::report::{Location, Report};

pub(super) const NAMES: [&str; 2] = ["compile_commands.json", "build/compile_commands.json"];

#[derive(Deserialize)]
struct Entry<'a> {
    directory: PathBuf,
    file: PathBuf,
    #[serde(borrow, default)]
    command: Cow<'a, str>,
    arguments: Option<Vec<String>>,
}

/// The settings of the first entry that assembles `source` for an AMD GPU.
pub(super) fn load(found: &Found, source: &Path) -> Option<Result<Settings, Box<Report>>> {
    // Most databases are large and about other files, and those are none of our business.
    let text = found.text.as_ref().ok()?;
    let name = source.file_name()?.to_str()?;
    let mention = if name.is_ascii() { memchr::memmem::find(text.as_bytes(), name.as_bytes())? } else { 0 };
    let problem = |message: String| {
        let location = Location::within(&found.path, text, mention..mention);
        Box::new(Report::new(Code::Settings, location, message))
    };
    let entries: Vec<Entry> = match serde_json::from_str(text) {
        Ok(entries) => entries,
        Err(error) => return Some(Err(problem(format!("this is not a compilation database: {error}")))),
    };
    entries.into_iter().find_map(|entry| {
        let directory = folder_of(&found.path).join(entry.directory);
        (normalize(&directory.join(entry.file)) == source).then_some(())?;
        let words = entry.arguments.or_else(|| shlex::split(&entry.command))?;
        let settings = Flags::recorded(words)?.map(|settings| {
            let mut settings = settings.anchored(&directory);
            // The command looks for an include in its own folder first.
            settings.include.insert(0, directory);
            settings
        });
        Some(settings.map_err(|reason| problem(format!("in the command for {name}: {reason}"))))
    })
}
