//! One call of a function of the module: its input and its settings.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use gcnls_driver::{Binary, Flags, Mode, Settings};
use gcnls_object::{Disassembly, Format};
use gcnls_present::report::{self, Report};
use gcnls_present::{Contents, Input, working_folder};
use gcnls_source::{excerpt, nearest};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::findings::{self, Described, Findings};
use crate::{detached, exception};

#[pyclass(frozen, module = "gcnls._native")]
pub struct Call {
    input: Arc<Input>,
    flags: Flags,
}

/// The errors of a source: as the command line prints them, and one by one.
type Errors = (String, Vec<Described>);

#[pymethods]
impl Call {
    #[new]
    fn new(
        source: &Bound<PyAny>,
        name: &str,
        includes: BTreeMap<PathBuf, Bound<PyAny>>,
        config: Option<String>,
        settings: &str,
    ) -> PyResult<Self> {
        let mut settings: Map<String, Value> = serde_json::from_str(settings).map_err(value_error)?;
        let includes_from_disk = settings.contains_key("include");
        let mut flags = Flags::default();
        flags.configuration = config;
        let index = settings.remove("index").map(serde_json::from_value).transpose();
        flags.member_index = index.map_err(|error| value_error(format!("`index`: {error}")))?;
        flags.settings = read_settings(settings)?;
        if includes_from_disk {
            flags.settings = flags.settings.anchored(&working_folder());
        }
        let held = contents(source)?;
        let is_in_memory = held.is_some();
        let mut input = match held {
            Some(contents) => Input::in_memory(name, contents, includes_from_disk),
            None => {
                flags.settings.working_folder = Some(working_folder());
                Input::file(&source.extract::<PathBuf>()?).map_err(exception)?
            }
        };
        if flags.member_index.is_some() && !input.is_binary() {
            return Err(value_error("`index` picks a code object from a bundle, and this is none"));
        }
        for (name, file) in includes {
            let wrong = || PyTypeError::new_err(format!("the include {name:?} is neither str nor bytes"));
            // The folders of `include` start at the working folder, and a source in memory is in none.
            let in_folders = (includes_from_disk && is_in_memory).then(|| working_folder().join(&name));
            for path in [Some(&name), in_folders.as_ref()].into_iter().flatten() {
                input = input.with_file(path, contents(&file)?.ok_or_else(wrong)?);
            }
        }
        Ok(Self { input: input.into(), flags })
    }

    /// There are no bytes after an error.
    fn assemble(&self, py: Python) -> PyResult<(Option<Vec<u8>>, Option<Findings>)> {
        detached(py, || {
            let analysis = self.input.analyse(&self.flags, Mode::Build, |_| ())?;
            Ok((analysis.output(), Findings::new(&self.input, analysis)))
        })
    }

    fn check(&self, py: Python) -> PyResult<Vec<Described>> {
        detached(py, || {
            let mut described = Vec::new();
            self.input.analyse(&self.flags, Mode::Check, |analysis| {
                described.extend(findings::describe(&self.input, analysis))
            })?;
            Ok(described)
        })
    }

    /// The lines of JSON, the notes on what they leave out, and the errors that stood in the way.
    fn report(&self, py: Python) -> PyResult<(String, Vec<String>, Option<Errors>)> {
        detached(py, || {
            let options = report::Options { json: true, ..report::Options::default() };
            let mut reports = Vec::new();
            let mut errors = None;
            self.input.analyse(&self.flags, Mode::Report, |analysis| {
                match Report::new(analysis, &options) {
                    Some(report) => reports.push(report),
                    None => {
                        let text = findings::text(&self.input, analysis);
                        errors.get_or_insert((text, findings::describe(&self.input, analysis)));
                    }
                }
            })?;
            let reports = reports.into_iter().collect::<Result<Vec<_>, _>>()?;
            let lines = reports.iter().map(|report| report.body.as_str()).collect();
            Ok((lines, reports.into_iter().flat_map(|report| report.notes).collect(), errors))
        })
    }

    /// The source, and warnings of what it may not reproduce.
    fn disassemble(&self, py: Python) -> PyResult<(String, Vec<String>)> {
        detached(py, || {
            let file = self.input.read_binary().map_err(|error| self.input.unreadable(&error))?;
            if let Some(module) = gcnls_hsail::find_module(&file) {
                let disassembly =
                    gcnls_hsail::disassemble(module).map_err(|error| self.input.unreadable(&error))?;
                return Ok((disassembly.text, disassembly.differences));
            }
            let binary = Binary::read(&self.input.path, &file, self.flags.choice());
            let disassembly = binary.and_then(|binary| binary.disassemble(None, None));
            let Disassembly { source, warnings } =
                disassembly.map_err(|error| self.input.unreadable(&error))?;
            Ok((source, warnings))
        })
    }
}

/// `None` if the object is neither `str` nor `bytes`.
fn contents(object: &Bound<PyAny>) -> PyResult<Option<Contents>> {
    if let Ok(text) = object.cast::<PyString>() {
        let mut text = text.to_cow()?.into_owned();
        // `open` keeps the byte order mark of a file, unless it is told to expect one.
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        return Ok(Some(Contents::Text(text.into())));
    }
    Ok(object.cast::<PyBytes>().ok().map(|bytes| Contents::Bytes(bytes.as_bytes().into())))
}

/// The keywords are the keys of `gcnls.toml` with `_` for `-`, and `format`.
fn read_settings(mut keywords: Map<String, Value>) -> PyResult<Settings> {
    let format = keywords.remove("format").map(|format| read_format(&format)).transpose()?;
    let keys = || Settings::keys().filter(|&key| key != "output");
    let mut table = Map::new();
    for (keyword, value) in keywords {
        let key = keyword.replace('_', "-");
        if !keys().any(|known| known == key) {
            let advice =
                nearest(&key, keys()).map(|key| format!("; did you mean `{}`?", key.replace('-', "_")));
            let message = format!("`{}` is not a setting{}", excerpt(&keyword), advice.unwrap_or_default());
            return Err(PyTypeError::new_err(message));
        }
        table.insert(key, value);
    }
    let mut settings = Settings::deserialize(&table).map_err(|error| blame(&table, &error))?;
    settings.format = format;
    Ok(settings)
}

/// The error does not say which keyword is wrong, so each is tried alone.
fn blame(table: &Map<String, Value>, error: &serde_json::Error) -> PyErr {
    let mistake = table.iter().find_map(|(key, value)| {
        let error = Settings::deserialize(json!({ key: value })).err()?;
        Some(format!("`{}`: {error}", key.replace('-', "_")))
    });
    value_error(mistake.unwrap_or_else(|| error.to_string()))
}

fn read_format(format: &Value) -> PyResult<Format> {
    match format.as_str() {
        Some("co") => Ok(Format::Co),
        Some("obj") => Ok(Format::Obj),
        Some("raw") => Ok(Format::Raw),
        _ => Err(value_error(format!("{format} is not a format; write one of: co, obj, raw"))),
    }
}

fn value_error(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}
