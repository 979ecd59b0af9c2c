//! The `gcnls/status` notification, from which an editor shows a document's target and last build.

use serde::{Deserialize, Serialize};
use tower_lsp::lsp_types::Url;
use tower_lsp::lsp_types::notification::Notification;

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
    #[serde(skip_serializing_if = "Option::is_none")]
    build: Option<Build>,
}

/// How the last build ended.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Build {
    Built,
    /// It failed, and an older output is still there.
    Stale,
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

pub fn publish_analysis(view: &View) {
    change(view.document, |status| {
        status.target = view.analysis.target().map(|target| target.to_string());
        status.dialect = view.analysis.program().map(|program| program.dialect().name().to_owned());
        status.guessed = view.analysis.target_is_guessed();
        status.configuration = view.analysis.configuration().map(str::to_owned);
        status.configurations = view.analysis.configurations().to_vec();
    });
}

pub fn publish_build(document: &Document, build: Option<Build>) {
    change(document, |status| status.build = build);
}

fn change(document: &Document, edit: impl FnOnce(&mut Status)) {
    let mut status = lock(&document.status);
    let before = status.clone();
    edit(&mut status);
    if *status != before {
        stdio::notify::<StatusChanged>(&StatusChanged { uri: document.uri.clone(), status: status.clone() });
    }
}
