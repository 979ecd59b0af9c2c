//! The profiles that the user has loaded. Each belongs to a source, and shows in the files that it includes too.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use gcnls_driver::profile::Profile;
use gcnls_ide::editor::{ProfileSummary, ProfiledLine};
use gcnls_source::{Disk, Files, folder_of};
use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::Url;

use super::backend::Backend;
use super::requests::failed;
use super::uris::file_path;
use super::view::View;
use super::workspace::{Document, lock};

/// By the identity of the source that is assembled.
#[derive(Default)]
pub struct Profiles(Mutex<HashMap<PathBuf, Arc<Profile>>>);

impl View<'_> {
    pub fn profile(&self) -> Option<Arc<Profile>> {
        let profiles = lock(&self.workspace.profiles.0);
        if profiles.is_empty() { None } else { profiles.get(&root(self)).cloned() }
    }
}

fn root(view: &View) -> PathBuf {
    Disk.real_path(view.analysis.root())
}

/// `file` is a URI, or a path from the document's folder. A profile that is refused leaves the earlier one in place.
pub async fn load(backend: &Backend, document: &Document, file: Option<&str>) -> Result<Option<Value>> {
    let file =
        file.ok_or(Error::invalid_params("the second argument must be the URI or the path of a CSV file"))?;
    let path = Url::parse(file)
        .ok()
        .as_ref()
        .and_then(file_path)
        .unwrap_or_else(|| folder_of(&document.path).join(file));
    backend.query(&document.uri, move |view| Some(read(view, &path))).await?.transpose()
}

fn read(view: &View, path: &Path) -> Result<Value> {
    let name = path.file_name().unwrap_or_default().display();
    let unreadable =
        |error: &dyn std::fmt::Display| failed(format!("cannot read the profile {name}: {error}"));
    let text = Disk.text(path).map_err(|error| unreadable(&error))?;
    let profile = Profile::parse(&text).map_err(|error| unreadable(&error))?;
    let editor = view
        .editor()
        .ok_or_else(|| failed(format!("{} shows no sign of AMD GPU code", view.document.name())))?;
    let summary = editor.profile_summary(&profile);
    if !summary.is_usable {
        return Err(failed(summary.text));
    }
    lock(&view.workspace.profiles.0).insert(root(view), profile.into());
    refresh_hints(view);
    Ok(object(view, summary))
}

pub fn summary(view: &View) -> Option<Value> {
    Some(object(view, view.editor()?.profile_summary(&*view.profile()?)))
}

pub fn clear(view: &View) -> Option<Value> {
    lock(&view.workspace.profiles.0).remove(&root(view))?;
    refresh_hints(view);
    None
}

fn refresh_hints(view: &View) {
    if view.workspace.client_capabilities().refreshes_hints {
        view.workspace.with_client(|client| async move { drop(client.inlay_hint_refresh().await) });
    }
}

fn object(view: &View, summary: ProfileSummary) -> Value {
    let line = |ProfiledLine { location, text, label, figures, share }| {
        let location = view.location(&location);
        let mut line = json!(figures);
        line["uri"] = json!(location.uri);
        line["line"] = json!(location.range.start.line);
        line["text"] = json!(text);
        line["label"] = json!(label);
        line["share"] = json!(share);
        line
    };
    json!({
        "summary": summary.text,
        "worst": Value::from_iter(summary.worst.into_iter().map(line)),
        "worstInMacros": Value::from_iter(summary.worst_in_macros.into_iter().map(line)),
    })
}
