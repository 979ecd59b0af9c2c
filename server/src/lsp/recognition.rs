//! Tells an editor which files are AMD GPU assembly, when it asks and again when the index has learned more.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use gcnls_asm::Dialect;
use gcnls_driver::workspace::Includer;
use gcnls_source::{Disk, Files};
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::Url;

use super::backend::Backend;
use super::extensions::{RecogniseParams, Recognised, Recognition};
use super::snapshot::FileSnapshot;
use super::workspace::{Workspace, lock};
use super::{off_thread, stdio};

/// The files that the client has asked about.
#[derive(Default)]
pub struct Recognitions(Mutex<HashMap<Url, Asked>>);

struct Asked {
    text: Option<Arc<String>>,
    answer: Option<Dialect>,
    /// The answer is worked out again when these change. After an edit of the text, the client asks again itself.
    includers: Vec<Includer>,
}

pub async fn recognise(backend: &Backend, params: RecogniseParams) -> Result<Option<Recognition>> {
    let workspace = backend.workspace.clone();
    off_thread("recognise", move || answer(&workspace, params)).await
}

fn answer(workspace: &Arc<Workspace>, RecogniseParams { uri, text }: RecogniseParams) -> Option<Recognition> {
    workspace.index_buffers();
    // Held throughout: a change of the index must either show in this answer or find the entry in `reconsider`.
    let mut all = lock(&workspace.recognitions.0);
    let mut asked = Asked { text: text.map(Arc::new), answer: None, includers: includers(workspace, &uri) };
    asked.answer = dialect(workspace, &uri, &asked);
    let recognition = asked.recognition(&uri);
    all.insert(uri, asked);
    recognition
}

/// Notifies the client of each answer that a change of the index has changed.
pub fn reconsider(workspace: &Arc<Workspace>) {
    for (uri, asked) in lock(&workspace.recognitions.0).iter_mut() {
        let includers = includers(workspace, uri);
        if includers == asked.includers {
            continue;
        }
        asked.includers = includers;
        let answer = dialect(workspace, uri, asked);
        if answer != asked.answer {
            asked.answer = answer;
            asked.recognition(uri).iter().for_each(stdio::notify::<Recognised>);
        }
    }
}

impl Asked {
    fn recognition(&self, uri: &Url) -> Option<Recognition> {
        Some(Recognition { uri: uri.clone(), dialect: self.answer?.name().into() })
    }
}

fn includers(workspace: &Workspace, uri: &Url) -> Vec<Includer> {
    let setup = workspace.setup();
    workspace
        .index
        .graph(&Disk, &setup.folders, &setup.preferences.settings)
        .includers(&Disk.real_path(&workspace.path(uri)))
}

fn dialect(workspace: &Arc<Workspace>, uri: &Url, asked: &Asked) -> Option<Dialect> {
    let setup = workspace.setup();
    let path = workspace.path(uri);
    let never = AtomicBool::new(false);
    let files = FileSnapshot::buffers(workspace)
        .with(asked.text.clone().map(|text| (Disk.real_path(&path), Some(text))));
    gcnls_driver::workspace::recognise(
        &path,
        &workspace.survey(&setup, &files, &never, &|_| ()).context(None),
    )
}
