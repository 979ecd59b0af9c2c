//! The `gcnls/status` notification, from which an editor shows a document's target and the state of its output.

use serde::{Deserialize, Serialize};
use tower_lsp::lsp_types::Url;
use tower_lsp::lsp_types::notification::Notification;

use super::places::Texts;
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

/// How the output on the disk stands to the saved sources and settings.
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

#[derive(Serialize, Deserialize)]
struct StatusChanged {
    uri: Url,
    #[serde(flatten)]
    status: Status,
}

impl Notification for StatusChanged {
    type Params = Self;
    const METHOD: &'static str = "gcnls/status";
}

/// Says whether the configuration is another than before, so that the state of the build is unknown.
pub fn publish_analysis(view: &View) -> bool {
    let (analysis, mut has_switched) = (view.analysis, false);
    change(view.document, |status| {
        status.target = analysis.target().map(|target| target.to_string());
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

/// `configuration` is the one that was built, which the user may have left since.
pub fn publish_output(document: &Document, (configuration, output): &(Option<String>, OutputStatus)) {
    if lock(&document.status).as_ref().is_some_and(|status| status.configuration == *configuration) {
        change(document, |status| status.output = output.clone());
    }
}

fn change(document: &Document, edit: impl FnOnce(&mut Status)) {
    let mut sent = lock(&document.status);
    let mut status = sent.clone().unwrap_or_default();
    edit(&mut status);
    if sent.as_ref() != Some(&status) {
        stdio::notify::<StatusChanged>(&StatusChanged { uri: document.uri.clone(), status: status.clone() });
        *sent = Some(status);
    }
}
