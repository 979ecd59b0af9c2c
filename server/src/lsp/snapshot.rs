//! Files as they were at one moment, for work that runs beside the documents' workers.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use gcnls_source::{Disk, Files};
use ropey::Rope;
use tower_lsp::lsp_types::Url;

use super::convert::Texts;
use super::workspace::{Buffer, Document, Workspace, lock};

/// Some texts, by identity, over the disk.
pub struct FileSnapshot {
    workspace: Arc<Workspace>,
    texts: HashMap<PathBuf, Text>,
    /// The rope that was last asked for. One is enough, as locations are converted file by file.
    last_rope: Mutex<Option<(PathBuf, Rope)>>,
}

enum Text {
    Open {
        document: Arc<Document>,
        buffer: Buffer,
        string: OnceLock<Arc<String>>,
    },
    /// `None` for a file that is not there.
    Given(Option<Arc<String>>),
}

impl FileSnapshot {
    pub fn disk(workspace: &Arc<Workspace>) -> Self {
        Self { workspace: workspace.clone(), texts: HashMap::new(), last_rope: Mutex::default() }
    }

    pub fn buffers(workspace: &Arc<Workspace>) -> Self {
        let open = workspace.documents().into_iter().map(|document| {
            let buffer = lock(&document.buffer).clone();
            (document.identity.clone(), Text::Open { document, buffer, string: OnceLock::new() })
        });
        Self { texts: open.collect(), ..Self::disk(workspace) }
    }

    pub fn with(mut self, texts: impl IntoIterator<Item = (PathBuf, Option<Arc<String>>)>) -> Self {
        self.texts.extend(texts.into_iter().map(|(identity, text)| (identity, Text::Given(text))));
        self
    }

    /// Whether the user has edited a buffer since.
    pub fn is_outdated(&self) -> bool {
        self.texts.values().any(|text| match text {
            Text::Open { document, buffer, .. } => lock(&document.buffer).version != buffer.version,
            Text::Given(_) => false,
        })
    }
}

impl Files for FileSnapshot {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        match self.texts.get(&Disk.real_path(path)) {
            Some(Text::Open { buffer, string, .. }) => {
                Ok(string.get_or_init(|| Arc::new(String::from(&buffer.text))).clone())
            }
            Some(Text::Given(text)) => text.clone().ok_or(io::ErrorKind::NotFound.into()),
            None => Disk.text(path),
        }
    }

    fn base(&self) -> Option<&dyn Files> {
        Some(&Disk)
    }
}

impl Texts for FileSnapshot {
    fn exists(&self, path: &Path) -> bool {
        self.texts.contains_key(&Disk.real_path(path)) || path.exists()
    }

    fn rope(&self, path: &Path) -> Rope {
        let mut last = lock(&self.last_rope);
        if let Some((_, rope)) = last.as_ref().filter(|(known, _)| known == path) {
            return rope.clone();
        }
        let rope = match self.texts.get(&Disk.real_path(path)) {
            Some(Text::Open { buffer, .. }) => buffer.text.clone(),
            _ => Rope::from_str(&self.text(path).unwrap_or_default()),
        };
        *last = Some((path.into(), rope.clone()));
        rope
    }

    fn uri(&self, path: &Path) -> Url {
        self.workspace.uri(&Disk.real_path(path)).expect("a source's path is absolute")
    }
}
