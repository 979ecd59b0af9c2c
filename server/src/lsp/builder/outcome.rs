//! What the user is told of a build: always in the status, and in a message if they would not expect the outcome.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcnls_driver::output::{Build, Obstacle, OutputError};
use gcnls_source::{Disk, Files};
use tower_lsp::lsp_types::{MessageActionItem, MessageType};

use super::{BuildJob, Reason, Record, enqueue};
use crate::lsp::status::{self, OutputStatus};
use crate::lsp::workspace::{Document, lock};

pub(super) struct Outcome<'a> {
    pub job: &'a BuildJob,
    pub build: Build,
    pub output: PathBuf,
    pub ban: Option<Ban>,
}

/// Why a job may write nothing, whatever the source is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ban {
    Untrusted,
    TurnedOff,
}

impl Display for Ban {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Untrusted => "the workspace is not trusted",
            Self::TurnedOff => "`build-on-save` is off",
        })
    }
}

impl Outcome<'_> {
    pub fn status(&self, record: &Record) -> OutputStatus {
        use status::Build::*;
        let source = self.job.document.name();
        let name = self.output.file_name().unwrap_or_default().display();
        let write_error = record.write_error.as_ref().filter(|error| error.output == self.output);
        let remedy = self.ban.map_or("saving builds it".into(), |ban| ban.to_string());
        let (build, note) = match (&self.build, write_error) {
            (Build::Impossible(Obstacle::Foreign), _) => (None, String::new()),
            (Build::Impossible(obstacle), _) => (None, format!("{source} is not built: {obstacle}")),
            (Build::Current, _) => (Some(Built), String::new()),
            (Build::Outdated | Build::Absent, Some(error)) => (Some(Refused), error.reason.clone()),
            (Build::Outdated, None) => {
                (Some(Stale), format!("{name} is not what the saved sources and settings give; {remedy}"))
            }
            (Build::Absent, None) => (Some(Unbuilt), format!("{name} has not been built; {remedy}")),
            (Build::Failed { is_stale: true }, _) => {
                (Some(Stale), format!("{source} has errors, so {name} is stale"))
            }
            (Build::Failed { is_stale: false }, _) => {
                (Some(Failed), format!("{source} has errors, so it is not built"))
            }
            (Build::Refused(error), _) => (Some(Refused), error.to_string()),
        };
        let has_output = build.is_some() && self.output.exists();
        let output = has_output.then(|| self.job.workspace.uri(&Disk.real_path(&self.output))).flatten();
        OutputStatus { build, build_note: Some(note).filter(|note| !note.is_empty()), output }
    }

    pub fn show_message(&self, record: &mut Record) {
        let note = record.status.build_note.clone().unwrap_or_default();
        let last_message = record.last_message.take();
        if self.job.reason.is_save() && self.is_expected() {
            return;
        }
        let source = self.job.document.name();
        let (kind, message) = match (&self.build, self.ban) {
            (Build::Impossible(obstacle), _) => {
                (MessageType::INFO, format!("{source} is not built: {obstacle}"))
            }
            (_, Some(ban)) => (MessageType::WARNING, format!("{source} is not built: {ban}")),
            (Build::Current, None) => (MessageType::INFO, format!("built {}", self.output.display())),
            (Build::Refused(OutputError::Foreign(output)), None) => return self.offer_adoption(output),
            (Build::Refused(_), None) => (MessageType::ERROR, note),
            (_, None) => (MessageType::WARNING, note),
        };
        // An old output that somebody may be about to run is worth a message each time.
        let is_urgent =
            self.ban.is_none() && matches!(self.build, Build::Refused(_) | Build::Failed { is_stale: true });
        if is_urgent || !self.job.reason.is_save() || last_message.as_ref() != Some(&message) {
            self.job.workspace.show(kind, message.clone());
        }
        record.last_message = Some(message);
    }

    /// Whether this is what the user expects of a save, so that it needs no message.
    fn is_expected(&self) -> bool {
        self.ban == Some(Ban::TurnedOff)
            || match self.build {
                Build::Current | Build::Impossible(Obstacle::Foreign) => true,
                Build::Impossible(_) if self.job.reason == Reason::InputSaved => true,
                Build::Impossible(Obstacle::Fragment) => self.has_open_includer(),
                _ => false,
            }
    }

    fn has_open_includer(&self) -> bool {
        let BuildJob { workspace, document, .. } = self.job;
        let is_includer = |reader: &Arc<Document>| {
            reader.identity != document.identity
                && lock(&reader.status).as_ref().is_some_and(|status| !status.is_of_fragment())
        };
        workspace.readers(&document.identity).iter().any(is_includer)
    }

    fn offer_adoption(&self, output: &Path) {
        let message = format!("gcnls did not write {}, so saving leaves it as it is", output.display());
        let choice =
            |title: &str| MessageActionItem { title: title.to_owned(), properties: Default::default() };
        let [keep, adopt] = ["Keep it", "Adopt and replace it"].map(choice);
        let workspace = self.job.workspace.clone();
        let document = self.job.document.clone();
        self.job.workspace.with_client(|client| async move {
            let choices = Some(vec![keep, adopt.clone()]);
            let answer = client.show_message_request(MessageType::WARNING, message, choices).await;
            if answer.ok().flatten().is_some_and(|answer| answer.title == adopt.title) {
                enqueue(&workspace, document, Reason::Adoption);
            }
        });
    }
}
