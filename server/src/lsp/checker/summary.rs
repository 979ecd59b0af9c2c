//! The one message that ends a check of many sources.

use std::path::{Path, PathBuf};

use gcnls_driver::workspace::{Comparison, Survey};
use gcnls_source::Diagnostic;
use tower_lsp::lsp_types::MessageType;

use crate::lsp::workspace::Workspace;

/// A message names at most this many sources of each kind. The log has them all.
const MAX_SHOWN: usize = 5;

#[derive(Default)]
pub struct Summary {
    /// The files that changed.
    pub cause: String,
    broken: Vec<String>,
    warned: Vec<String>,
    changed: Vec<String>,
    unknown: Vec<String>,
    unchecked: usize,
}

impl Summary {
    pub fn new<'a>(files: impl Iterator<Item = &'a PathBuf>) -> Self {
        let names: Vec<_> =
            files.map(|file| file.file_name().unwrap_or_default().display().to_string()).collect();
        Self { cause: list(&names, MAX_SHOWN), ..Self::default() }
    }

    pub fn add(&mut self, survey: &Survey, source: &Path, comparison: &Comparison) {
        let name = || survey.describe(source, None);
        if comparison.diagnostics.iter().any(Diagnostic::is_error) {
            self.broken.push(name());
        } else if !comparison.diagnostics.is_empty() {
            self.warned.push(name());
        } else if comparison.is_unknown {
            self.unknown.push(name());
        }
        self.changed.extend(comparison.changed.iter().map(|name| survey.describe(source, name.as_deref())));
    }

    pub fn stopped(self, unchecked: usize) -> Self {
        Self { unchecked, ..self }
    }

    pub fn show(self, workspace: &Workspace) {
        let Some(whole) = self.text(usize::MAX) else { return };
        workspace.with_client(|client| async move { client.log_message(MessageType::INFO, whole).await });
        let is_harmful = !self.broken.is_empty() || !self.warned.is_empty();
        // `unknown` alone is only logged: a source that never builds in the editor would bring a message at each save.
        if is_harmful || !self.changed.is_empty() || self.unchecked > 0 {
            let kind = if is_harmful { MessageType::WARNING } else { MessageType::INFO };
            workspace.show(kind, self.text(MAX_SHOWN).unwrap_or_default());
        }
    }

    fn text(&self, most: usize) -> Option<String> {
        let sorts = [
            ("it broke ", &self.broken, ""),
            ("it brought warnings to ", &self.warned, ""),
            ("it changed the code of ", &self.changed, ""),
            ("the code of ", &self.unknown, " cannot be compared, for errors from before"),
        ];
        let sorts = sorts.into_iter().filter(|(_, sources, _)| !sources.is_empty());
        let mut parts: Vec<_> =
            sorts.map(|(start, all, end)| format!("{start}{}{end}", list(all, most))).collect();
        parts.extend(
            (self.unchecked > 0).then(|| format!("the check was cancelled with {} to go", self.unchecked)),
        );
        (!parts.is_empty()).then(|| format!("After the change to {}: {}", self.cause, parts.join("; ")))
    }
}

pub fn show_settings_error(
    workspace: &Workspace,
    survey: &Survey,
    Diagnostic { span: location, message, .. }: &Diagnostic,
) {
    let file = survey.describe(&location.path, None);
    let line = location.start.line + 1;
    let message =
        format!("closed sources are not checked with {file} while it has an error; line {line}: {message}");
    workspace.show(MessageType::WARNING, message);
}

fn list(names: &[String], most: usize) -> String {
    match names {
        _ if names.len() > most => format!("{} and {} more", names[..most].join(", "), names.len() - most),
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}
