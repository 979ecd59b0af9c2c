//! Tells an editor which files are AMD GPU assembly, when it asks and again when the index has learned more.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use gcnls_ide::{Dialect, real_path};
use serde::{Deserialize, Serialize};
use tower_lsp::lsp_types::Url;
use tower_lsp::lsp_types::notification::Notification;

use super::frozen::Frozen;
use super::stdio;
use super::workspace::{Workspace, lock};

#[derive(Deserialize)]
pub struct RecogniseParams {
    uri: Url,
    /// Without it, the saved text counts.
    text: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Recognition {
    uri: Url,
    dialect: String,
}

impl Notification for Recognition {
    type Params = Self;
    const METHOD: &'static str = "gcnls/recognised";
}

/// The files that the client has asked about.
#[derive(Default)]
pub struct Recognitions(Mutex<HashMap<Url, Asked>>);

struct Asked {
    text: Option<Arc<String>>,
    answer: Option<Dialect>,
    /// Only a change of these can change the answer without the client's knowing.
    includers: Vec<gcnls_ide::Includer>,
}

pub fn answer(
    workspace: &Arc<Workspace>,
    RecogniseParams { uri, text }: RecogniseParams,
) -> Option<Recognition> {
    workspace.index_buffers();
    // Held throughout, so that a change of the index comes either before the answer or after the entry.
    let mut all = lock(&workspace.recognitions.0);
    let mut asked = Asked { text: text.map(Arc::new), answer: None, includers: includers(workspace, &uri) };
    asked.answer = recognise(workspace, &uri, &asked);
    let recognition = asked.recognition(&uri);
    all.insert(uri, asked);
    recognition
}

pub fn reconsider(workspace: &Arc<Workspace>) {
    for (uri, asked) in lock(&workspace.recognitions.0).iter_mut() {
        let includers = includers(workspace, uri);
        if std::mem::replace(&mut asked.includers, includers) != asked.includers {
            let answer = recognise(workspace, uri, asked);
            if std::mem::replace(&mut asked.answer, answer) != answer {
                asked.recognition(uri).iter().for_each(stdio::notify::<Recognition>);
            }
        }
    }
}

impl Asked {
    fn recognition(&self, uri: &Url) -> Option<Recognition> {
        Some(Recognition { uri: uri.clone(), dialect: self.answer?.name().into() })
    }
}

fn includers(workspace: &Workspace, uri: &Url) -> Vec<gcnls_ide::Includer> {
    let setup = workspace.setup();
    workspace.index.graph(&setup.folders, &setup.preferences.settings).includers(&workspace.path(uri))
}

fn recognise(workspace: &Arc<Workspace>, uri: &Url, asked: &Asked) -> Option<Dialect> {
    let (setup, path, never) = (workspace.setup(), workspace.path(uri), AtomicBool::new(false));
    let files =
        Frozen::buffers(workspace).with(asked.text.clone().map(|text| (real_path(&path), Some(text))));
    gcnls_ide::recognise(&path, &workspace.survey(&setup, &files, &never, &|_| ()).context(None))
}
