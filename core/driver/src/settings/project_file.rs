//! Reading `gcnls.toml`: settings for a folder, for the files that match a glob, and for named configurations.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use gcnls_source::{Code, Diagnostic, Location, excerpt};
use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;
use serde::de::IntoDeserializer;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::resolve::SettingsFile;
use super::table::{self, CONFIGURATIONS, EXCLUDE, FILES, GLOB};
use super::value::unknown;
use super::{Settings, project};

const MOST_PROBLEMS: usize = 32;

pub(super) struct ProjectFile {
    pub found: SettingsFile,
    /// The top of the file, and then each `[[files]]`.
    pub sections: Vec<Section>,
    pub excluded: Vec<GlobSet>,
    pub problems: Vec<Diagnostic>,
}

pub(super) struct Section {
    /// `None` at the top of the file.
    glob: Option<GlobSet>,
    pub settings: Settings,
    pub configurations: Vec<(String, Settings)>,
}

impl Section {
    /// A glob that matches a folder covers its files.
    pub fn covers(&self, source: &Path) -> bool {
        self.glob.as_ref().is_none_or(|glob| source.ancestors().any(|path| glob.is_match(path)))
    }
}

/// Whether a file is a `gcnls.toml`.
pub fn is_project_file(path: &Path) -> bool {
    path.ends_with(project::NAME)
}

/// The mistakes in the text of a `gcnls.toml`.
pub(crate) fn check_project_file(path: &Path, text: Arc<String>) -> Vec<Diagnostic> {
    ProjectFile::new(SettingsFile { path: path.into(), text: Ok(text) }).problems
}

impl ProjectFile {
    pub fn new(found: SettingsFile) -> Self {
        let text = found.text.clone().unwrap_or_default();
        let mut reader = Reader::default();
        match (&found.text, DeTable::parse(&text)) {
            (Err(reason), _) => reader.problems.push(Problem(0..0, reason.clone())),
            (_, Err(error)) => reader.problems.push(Problem::from(error).with_likely_cause(&text)),
            (_, Ok(top)) => reader.file(top),
        }
        let Reader { sections, excluded, problems, warnings } = reader;
        let mut diagnostics = Vec::new();
        for (code, mut problems) in [(Code::Settings, problems), (Code::UnusedSetting, warnings)] {
            problems.sort_by_key(|Problem(range, _)| range.start);
            let locate = |Problem(range, message)| {
                Diagnostic::new(code, Location::within(&found.path, &text, range), message)
            };
            diagnostics.extend(problems.into_iter().take(MOST_PROBLEMS).map(locate));
        }
        Self { sections, excluded, problems: diagnostics, found }
    }
}

struct Problem(Range<usize>, String);

impl From<toml::de::Error> for Problem {
    fn from(error: toml::de::Error) -> Self {
        Self(error.span().unwrap_or_default(), error.message().into())
    }
}

impl Problem {
    fn with_likely_cause(self, text: &str) -> Self {
        let Self(range, message) = self;
        let start = text.get(..range.start).and_then(|before| before.rfind('\n')).map_or(0, |end| end + 1);
        let line = text[start..].lines().next().unwrap_or_default();
        let cause = match line.split_once('=') {
            _ if line.contains('\u{a0}') => {
                "; this line has a no-break space, which TOML does not take for a blank"
            }
            Some((key, _)) if key.contains('/') && !key.contains(['"', '\'']) => {
                "; a key with a `/` needs quotes"
            }
            _ => "",
        };
        Self(range, message + cause)
    }
}

type Table<'a> = Spanned<DeTable<'a>>;

/// Goes on after a mistake, so that all are shown at once.
#[derive(Default)]
struct Reader {
    sections: Vec<Section>,
    excluded: Vec<GlobSet>,
    problems: Vec<Problem>,
    warnings: Vec<Problem>,
}

impl Reader {
    fn note<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.problems.push(problem)).ok()
    }

    fn file(&mut self, mut top: Table) {
        if let Some(globs) = top.get_mut().remove(EXCLUDE) {
            self.exclude(globs);
        }
        let sections = top.get_mut().remove(FILES);
        self.section(top, None);
        let Some(sections) = sections else { return };
        let span = sections.span();
        let DeValue::Array(sections) = sections.into_inner() else {
            let message = "write each section as `[[files]]`, with a `glob = \"...\"` under it";
            return self.problems.push(Problem(span, message.into()));
        };
        for section in sections {
            let Some(mut section) = self.note(table(section)) else { continue };
            let no_glob = Problem(section.span(), "each `[[files]]` needs a `glob`, such as \"*.s\"".into());
            let glob = self.note(section.get_mut().remove(GLOB).ok_or(no_glob).and_then(glob));
            self.section(section, glob);
        }
    }

    fn exclude(&mut self, globs: Spanned<DeValue>) {
        let span = globs.span();
        let DeValue::Array(globs) = globs.into_inner() else {
            let message = "write a list of globs, as in `exclude = [\"vendor/\", \"old_*.s\"]`";
            return self.problems.push(Problem(span, message.into()));
        };
        self.excluded = globs.into_iter().filter_map(|value| self.note(glob(value))).collect();
    }

    fn section(&mut self, mut section: Table, glob: Option<GlobSet>) {
        let named = section.get_mut().remove(CONFIGURATIONS).and_then(|named| self.note(table(named)));
        let mut named: Vec<_> = named.into_iter().flat_map(Spanned::into_inner).collect();
        named.sort_by_key(|(name, _)| name.span().start);
        let configuration = |(name, value): (Spanned<DeString>, _)| {
            let table = self.note(table(value))?;
            Some((name.into_inner().into(), self.settings(table)))
        };
        let configurations = named.into_iter().filter_map(configuration).collect();
        let settings = self.settings(section);
        self.sections.push(Section { glob, settings, configurations });
    }

    fn settings(&mut self, table: Table) -> Settings {
        let is_known = |key: &Spanned<DeString>| table::find(key.get_ref()).is_some();
        if table.get_ref().keys().all(is_known)
            && let Ok(settings) = Settings::deserialize(table.clone().into_deserializer())
        {
            if let (Some(message), Some(target)) = (settings.conflict(), table.get_ref().get("target")) {
                self.warnings.push(Problem(target.span(), message));
            }
            return settings;
        }
        for (key, value) in table.into_inner() {
            if !is_known(&key) {
                self.problems.push(Problem(key.span(), unknown_key(key.get_ref())));
                continue;
            }
            // Each entry of `symbols` and `levels` is tried alone too.
            let parts = match value.get_ref() {
                DeValue::Table(entries) if entries.len() > 1 => {
                    let alone =
                        |entry| Spanned::new(value.span(), DeValue::Table(DeTable::from_iter([entry])));
                    entries.clone().into_iter().map(alone).collect()
                }
                _ => vec![value],
            };
            for part in parts {
                let alone = Spanned::new(key.span(), DeTable::from_iter([(key.clone(), part)]));
                self.note(Settings::deserialize(alone.into_deserializer()).map_err(Problem::from));
            }
        }
        Settings::default()
    }
}

fn unknown_key(key: &str) -> String {
    match table::resembled(key) {
        _ if key == EXCLUDE => "`exclude` belongs at the top of the file, before any `[table]`".into(),
        Some(setting) => format!("`{}` is not a setting; did you mean `{}`?", excerpt(key), setting.name),
        None => unknown(key, "a setting here", [EXCLUDE, FILES, CONFIGURATIONS]),
    }
}

fn table(value: Spanned<DeValue>) -> Result<Table, Problem> {
    match (value.span(), value.into_inner()) {
        (span, DeValue::Table(table)) => Ok(Spanned::new(span, table)),
        (span, other) => {
            Err(Problem(span, format!("expected a table of settings, found {}", other.type_str())))
        }
    }
}

/// As in `.gitignore`, a glob without a `/` matches at any depth.
fn glob(value: Spanned<DeValue>) -> Result<GlobSet, Problem> {
    let span = value.span();
    let glob = String::deserialize(value.into_deserializer())?;
    let pattern = match glob.trim_end_matches('/') {
        name if !name.contains('/') => format!("**/{name}"),
        path => from_top(path).into(),
    };
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
    glob.and_then(|glob| GlobSet::new([glob]))
        .map_err(|error| Problem(span, format!("this is not a glob: {}", error.kind())))
}

/// A glob without the start that ties it to the folder of `gcnls.toml`.
pub(super) fn from_top(glob: &str) -> &str {
    glob.trim_start_matches("./").trim_start_matches('/')
}
