//! `gcnls.toml`: settings for a folder, for the files that match a glob, and for named configurations.

use std::ops::Range;
use std::path::{Path, PathBuf};

use gcnls_asm::Code;
use globset::GlobBuilder;
use serde::Deserialize;
use serde::de::IntoDeserializer;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::value::{keys, unknown};
use super::{Found, Settings};
use crate::files::folder_of;
use crate::report::{Location, Report, TextEdit};

pub(super) const NAME: &str = "gcnls.toml";

/// What the nearest `gcnls.toml` says about one source.
#[derive(Default)]
pub(crate) struct Project {
    /// Where it is, or where it would be created.
    pub(super) path: PathBuf,
    pub(super) text: String,
    /// The source's path from there.
    pub(super) source: String,
    pub settings: Settings,
    pub configurations: Vec<String>,
    pub configuration: Option<String>,
    pub problem: Option<Report>,
}

struct Problem(Range<usize>, String);

impl From<toml::de::Error> for Problem {
    fn from(error: toml::de::Error) -> Self {
        Self(error.span().unwrap_or_default(), error.message().into())
    }
}

type Table<'a> = Spanned<DeTable<'a>>;

/// The tables that apply to the source. A later one beats an earlier one.
#[derive(Default)]
struct Layers {
    shared: Vec<Settings>,
    configurations: Vec<(String, Settings)>,
}

impl Project {
    /// A configuration that the file does not name gives way to its first.
    pub(super) fn load(found: Option<&Found>, source: &Path, configuration: Option<&str>) -> Self {
        let path = found.map_or_else(|| folder_of(source).join(NAME), |found| found.path.clone());
        let relative = source.strip_prefix(folder_of(&path)).unwrap_or(source);
        let source = relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        let mut project = Self { path, source, ..Self::default() };
        let layers = match found.map(|found| &found.text) {
            None => return project,
            Some(Err(reason)) => Err(Problem(0..0, reason.clone())),
            Some(Ok(text)) => {
                project.text = text.to_string();
                Layers::read(text, relative)
            }
        };
        match layers {
            Ok(layers) => project.apply(layers, configuration),
            Err(Problem(range, mut message)) => {
                let location = Location::within(&project.path, &project.text, range);
                if project
                    .text
                    .lines()
                    .nth(location.start.line as usize)
                    .is_some_and(|line| line.contains('\u{a0}'))
                {
                    message += "; this line has a no-break space, which TOML does not take for a blank";
                }
                project.problem = Some(Report::new(Code::Settings, location, message));
            }
        }
        project
    }

    fn apply(&mut self, layers: Layers, wanted: Option<&str>) {
        for (name, _) in &layers.configurations {
            if !self.configurations.contains(name) {
                self.configurations.push(name.clone());
            }
        }
        let names = &self.configurations;
        self.configuration =
            names.iter().find(|name| Some(name.as_str()) == wanted).or(names.first()).cloned();
        let chosen =
            layers.configurations.iter().filter(|(name, _)| Some(name) == self.configuration.as_ref());
        let mut settings = Settings::default();
        for layer in layers.shared.iter().chain(chosen.map(|(_, layer)| layer)).rev() {
            settings.fill_from(layer);
        }
        self.settings = settings.anchored(folder_of(&self.path));
    }

    /// The edit that appends a section for this source alone.
    pub fn add_section(&self, body: &str) -> TextEdit {
        let glob = toml::Value::from(format!("/{}", globset::escape(&self.source)));
        let gap = match self.text.chars().next_back() {
            None => "",
            Some('\n') => "\n",
            Some(_) => "\n\n",
        };
        let location = Location::within(&self.path, &self.text, self.text.len()..self.text.len());
        TextEdit { location, text: format!("{gap}[[files]]\nglob = {glob}\n{body}") }
    }
}

impl Layers {
    fn read(text: &str, source: &Path) -> Result<Self, Problem> {
        let (mut layers, mut top) = (Self::default(), DeTable::parse(text)?);
        let sections = top.get_mut().remove("files");
        layers.add(top)?;
        let Some(sections) = sections else { return Ok(layers) };
        let span = sections.span();
        let DeValue::Array(sections) = sections.into_inner() else {
            let message = "write each section as `[[files]]`, with a `glob = \"...\"` under it";
            return Err(Problem(span, message.into()));
        };
        for section in sections {
            let mut section = table(section)?;
            let header = section.span();
            let no_glob = || Problem(header, "each `[[files]]` needs a `glob`, such as \"*.s\"".into());
            let glob = section.get_mut().remove("glob").ok_or_else(no_glob)?;
            // A mistake shows whichever file is being assembled.
            match matches(glob, source)? {
                true => layers.add(section)?,
                false => Self::default().add(section)?,
            }
        }
        Ok(layers)
    }

    fn add(&mut self, mut section: Table) -> Result<(), Problem> {
        if let Some(named) = section.get_mut().remove("configurations") {
            let mut named: Vec<_> = table(named)?.into_inner().into_iter().collect();
            named.sort_by_key(|(name, _)| name.span().start);
            for (name, value) in named {
                self.configurations.push((name.into_inner().into(), settings(table(value)?)?));
            }
        }
        self.shared.push(settings(section)?);
        Ok(())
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

fn settings(table: Table) -> Result<Settings, Problem> {
    if let Some(key) = table.get_ref().keys().find(|key| !keys().any(|name| name == key.get_ref())) {
        let known = keys().chain(["files", "configurations"]);
        return Err(Problem(key.span(), unknown(key.get_ref(), "a setting here", known)));
    }
    Ok(Settings::deserialize(table.into_deserializer())?)
}

/// As in `.gitignore`: a glob without a `/` matches at any depth, and one that matches a folder covers its files.
fn matches(glob: Spanned<DeValue>, source: &Path) -> Result<bool, Problem> {
    let span = glob.span();
    let glob = String::deserialize(glob.into_deserializer())?;
    let pattern = match glob.trim_end_matches('/') {
        name if !name.contains('/') => format!("**/{name}"),
        path => path.trim_start_matches("./").trim_start_matches('/').into(),
    };
    let invalid =
        |error: globset::Error| Problem(span.clone(), format!("this is not a glob: {}", error.kind()));
    let mut set = globset::GlobSetBuilder::new();
    set.add(GlobBuilder::new(&pattern).literal_separator(true).build().map_err(invalid)?);
    let set = set.build().map_err(invalid)?;
    Ok(source.ancestors().any(|path| set.is_match(path)))
}
