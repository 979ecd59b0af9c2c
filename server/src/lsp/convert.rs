//! Converts the locations and edits of `gcnls_source`, in any file, to the protocol's.

use std::collections::BTreeMap;
use std::path::Path;

use gcnls_source as source;
use ropey::Rope;
use tower_lsp::lsp_types::{
    CreateFile, CreateFileOptions, DocumentChangeOperation, DocumentChanges, Location, OneOf,
    OptionalVersionedTextDocumentIdentifier, Range, ResourceOp, TextDocumentEdit, TextEdit, Url,
    WorkspaceEdit,
};

use super::capabilities::ClientCapabilities;

/// The texts that an answer was found in.
pub trait Texts {
    fn exists(&self, path: &Path) -> bool;

    fn rope(&self, path: &Path) -> Rope;

    /// The URI under which the client knows a file.
    fn uri(&self, path: &Path) -> Url;
}

#[derive(Clone, Copy)]
pub struct Converter<'a> {
    pub client: ClientCapabilities,
    pub texts: &'a dyn Texts,
}

impl Converter<'_> {
    pub fn range(self, location: &source::Location) -> Range {
        self.range_in(&self.texts.rope(&location.path), location)
    }

    fn range_in(self, text: &Rope, location: &source::Location) -> Range {
        let encoding = self.client.encoding;
        Range::new(encoding.encode(text, location.start), encoding.encode(text, location.end))
    }

    pub fn location(self, location: &source::Location) -> Location {
        Location::new(self.texts.uri(&location.path), self.range(location))
    }

    /// Looks each file up once for each run of locations in it.
    pub fn locations(self, locations: &[&source::Location]) -> Vec<Location> {
        let runs = locations.chunk_by(|one, next| one.path.as_os_str() == next.path.as_os_str());
        runs.flat_map(|run| {
            let uri = self.texts.uri(&run[0].path);
            let text = self.texts.rope(&run[0].path);
            run.iter().map(move |location| Location::new(uri.clone(), self.range_in(&text, location)))
        })
        .collect()
    }

    /// `None` if the edits need a new file and the client cannot create one.
    pub fn workspace_edit(self, edits: &[source::TextEdit]) -> Option<WorkspaceEdit> {
        let mut by_file = BTreeMap::<Url, Vec<TextEdit>>::new();
        let mut operations = Vec::new();
        let locations: Vec<_> = edits.iter().map(|edit| &edit.location).collect();
        for (edit, Location { uri, range }) in edits.iter().zip(self.locations(&locations)) {
            if !by_file.contains_key(&uri) && !self.texts.exists(&edit.location.path) {
                operations.push(create(uri.clone()));
            }
            by_file.entry(uri).or_default().push(TextEdit::new(range, edit.text.clone()));
        }
        if operations.is_empty() {
            return Some(WorkspaceEdit::new(by_file.into_iter().collect()));
        }
        operations.extend(by_file.into_iter().map(|(uri, edits)| {
            let text_document = OptionalVersionedTextDocumentIdentifier { uri, version: None };
            let edits = edits.into_iter().map(OneOf::Left).collect();
            DocumentChangeOperation::Edit(TextDocumentEdit { text_document, edits })
        }));
        let document_changes = Some(DocumentChanges::Operations(operations));
        self.client.creates_files.then(|| WorkspaceEdit { document_changes, ..Default::default() })
    }
}

fn create(uri: Url) -> DocumentChangeOperation {
    let options = Some(CreateFileOptions { overwrite: None, ignore_if_exists: Some(true) });
    DocumentChangeOperation::Op(ResourceOp::Create(CreateFile { uri, options, annotation_id: None }))
}
