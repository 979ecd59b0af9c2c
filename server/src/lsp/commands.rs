//! `workspace/executeCommand`. The first argument of each command is a document's URI.

use gcnls_source::Code;
use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{ExecuteCommandParams, Url, WorkspaceEdit};

use super::backend::Backend;
use super::builder::{self, Reason};
use super::requests::failed;
use super::worker::Job;
use super::workspace::lock;
use super::{choices, profiles};

const BUILD: &str = "gcnls.build";
const ADOPT_OUTPUT: &str = "gcnls.adoptOutput";
const PIN_TARGET: &str = "gcnls.pinTarget";
const PRESSURE: &str = "gcnls.pressure";
const LOAD_PROFILE: &str = "gcnls.loadProfile";
const PROFILE: &str = "gcnls.profile";
const CLEAR_PROFILE: &str = "gcnls.clearProfile";
pub const SELECT_CONFIGURATION: &str = "gcnls.selectConfiguration";
pub const APPLY_EDIT: &str = "gcnls.applyEdit";
pub const ALL: [&str; 9] = [
    APPLY_EDIT,
    BUILD,
    ADOPT_OUTPUT,
    PIN_TARGET,
    PRESSURE,
    SELECT_CONFIGURATION,
    LOAD_PROFILE,
    PROFILE,
    CLEAR_PROFILE,
];

pub async fn execute(backend: &Backend, params: ExecuteCommandParams) -> Result<Option<Value>> {
    let argument = |index: usize| params.arguments.get(index).and_then(Value::as_str);
    let document = argument(0).and_then(|uri| backend.workspace.document(&Url::parse(uri).ok()?));
    let document =
        document.ok_or(Error::invalid_params("the first argument must be an open document's URI"))?;
    match params.command.as_str() {
        BUILD => builder::enqueue(&backend.workspace, document, Reason::Command),
        ADOPT_OUTPUT => builder::enqueue(&backend.workspace, document, Reason::Adoption),
        APPLY_EDIT => {
            let edit = params.arguments.get(1).and_then(|edit| WorkspaceEdit::deserialize(edit).ok());
            apply(
                backend,
                edit.ok_or(Error::invalid_params("the second argument must be a workspace edit"))?,
            )?;
        }
        PIN_TARGET => pin_target(backend, &document.uri).await?,
        PRESSURE => {
            return backend.query(&document.uri, |view| Some(json!(view.editor()?.kernels()))).await;
        }
        LOAD_PROFILE => return profiles::load(backend, &document, argument(1)).await,
        PROFILE => return backend.query(&document.uri, profiles::summary).await,
        CLEAR_PROFILE => return backend.query(&document.uri, profiles::clear).await,
        SELECT_CONFIGURATION => {
            let name = argument(1).unwrap_or_default();
            let names = backend.query(&document.uri, |view| Some(view.analysis.configurations().to_vec()));
            let names = names.await?.unwrap_or_default();
            if !names.iter().any(|known| known == name) {
                let message =
                    format!("no configuration is named `{name}`; this file has [{}]", names.join(", "));
                return Err(Error::invalid_params(message));
            }
            *lock(&document.configuration) = Some(name.to_owned());
            choices::remember(&document.identity, name);
            document.invalidate(Job::Reconsider);
        }
        other => return Err(Error::invalid_params(format!("there is no command `{other}`"))),
    }
    Ok(None)
}

async fn pin_target(backend: &Backend, uri: &Url) -> Result<()> {
    let edit = backend.query(uri, |view| {
        let guess = view.analysis.findings().iter().find(|finding| finding.code == Code::GuessedTarget);
        view.analysis
            .describe(guess)
            .next()?
            .fixes
            .iter()
            .find_map(|fix| view.converter().workspace_edit(std::slice::from_ref(&fix.edit)))
    });
    apply(backend, edit.await?.ok_or(Error::invalid_params("this file has no guessed target to pin"))?)
}

fn apply(backend: &Backend, edit: WorkspaceEdit) -> Result<()> {
    if !backend.workspace.client_capabilities().applies_edits {
        return Err(failed("this editor takes no edits from a server; use the diagnostic's quick fix"));
    }
    backend.workspace.with_client(|client| async move { drop(client.apply_edit(edit).await) });
    Ok(())
}
