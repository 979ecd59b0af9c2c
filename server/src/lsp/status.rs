//! The `gcnls/status` notification, from which an editor shows a document's target and the state of its output.

use serde::{Deserialize, Serialize};
use tower_lsp::lsp_types::Url;

use super::convert::Texts;
use super::extensions::{StatusChanged, StatusParams};
use super::stdio;
use super::view::View;
use super::workspace::{Document, lock};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    guessed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    dialect: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    configuration: Option<String>,
    configurations: Vec<String>,
    /// The source that a fragment is analysed in.
    #[serde(skip_serializing_if = "Option::is_none")]
    includer: Option<Url>,
    #[serde(flatten)]
    output: OutputStatus,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OutputStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<Build>,
    /// Why the output is not that of the saved sources.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build_note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Url>,
}

impl Status {
    pub fn is_of_fragment(&self) -> bool {
        self.includer.is_some()
    }
}

/// Whether the output on the disk is what the saved sources and settings give.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Build {
    Built,
    /// An older output is there.
    Stale,
    Unbuilt,
    /// The source has errors, and no output.
    Failed,
    /// The source is right, but the output could not or may not be written.
    Refused,
}

/// Returns whether the configuration has changed, which leaves the state of the output unknown.
pub fn publish_analysis(view: &View) -> bool {
    let analysis = view.analysis;
    let mut has_switched = false;
    change(view.document, |status| {
        status.target =
            analysis.target().map(|target| target.to_string()).or(analysis.hsail().map(|_| "hsail".into()));
        status.dialect = analysis.program().map(|program| program.dialect().name().to_owned());
        status.guessed = analysis.target_is_guessed();
        status.configurations = analysis.configurations().to_vec();
        status.includer = (analysis.root() != analysis.path()).then(|| view.files.uri(analysis.root()));
        if status.configuration.as_deref() != analysis.configuration() {
            status.configuration = analysis.configuration().map(str::to_owned);
            has_switched = true;
            status.output = OutputStatus::default();
        }
    });
    has_switched
}

/// Does nothing if the user has switched to another configuration than the one that was built.
pub fn publish_output(document: &Document, built: &Option<String>, output: &OutputStatus) {
    if lock(&document.status).as_ref().is_some_and(|status| status.configuration == *built) {
        change(document, |status| status.output = output.clone());
    }
}

fn change(document: &Document, edit: impl FnOnce(&mut Status)) {
    let mut sent = lock(&document.status);
    let mut status = sent.clone().unwrap_or_default();
    edit(&mut status);
    if sent.as_ref() != Some(&status) {
        stdio::notify::<StatusChanged>(&StatusParams { uri: document.uri.clone(), status: status.clone() });
        *sent = Some(status);
    }
}
