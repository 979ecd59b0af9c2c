//! What the workspace asks about settings, beyond those of one analysis.

use std::path::Path;

use super::{Project, Resolved, Resolver, Settings, table};
use crate::analysis::Context;
use crate::report::{Location, Position};

impl Settings {
    /// The name of every setting.
    pub fn keys() -> impl Iterator<Item = &'static str> {
        table::keys()
    }
}

impl Resolver {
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
}

impl Project {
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
