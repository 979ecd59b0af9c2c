//! A finished analysis with the texts that it read, and the translation of its plain types.

use std::collections::BTreeMap;

use gcnls_ide::editor::Editor;
use gcnls_ide::{self as ide, Analysis, Context};
use tower_lsp::lsp_types::{
    CreateFile, CreateFileOptions, DocumentChangeOperation, DocumentChanges, Location, OneOf,
    OptionalVersionedTextDocumentIdentifier, Position, Range, ResourceOp, TextDocumentEdit, TextEdit, Url,
    WorkspaceEdit,
};

use super::files::Overlay;
use super::workspace::{Document, Workspace};

pub struct View<'a> {
    pub workspace: &'a Workspace,
    pub document: &'a Document,
    pub files: &'a Overlay,
    pub analysis: &'a Analysis,
    pub version: i32,
}

impl View<'_> {
    /// `None` for a file that is not AMD GPU code.
    pub fn editor(&self) -> Option<Editor<'_>> {
        Editor::new(self.analysis)
    }

    /// Lends the context that the analysis ran in.
    pub fn with_context<T>(&self, work: impl FnOnce(&Context) -> T) -> T {
        self.document.with_context(&self.workspace.setup(), self.files, &self.document.outdated, work)
    }

    /// A position that the client gave, in the document.
    pub fn position(&self, position: Position) -> ide::Position {
        self.workspace.abilities().encoding.decode(&self.files.rope(&self.document.path), position)
    }

    /// Turns positions in the document into the client's.
    pub fn encoder(&self) -> impl Fn(ide::Position) -> Position + use<> {
        let (encoding, text) = (self.workspace.abilities().encoding, self.files.rope(&self.document.path));
        move |position| encoding.encode(&text, position)
    }

    pub fn range(&self, location: &ide::Location) -> Range {
        let (encoding, text) = (self.workspace.abilities().encoding, self.files.rope(&location.path));
        Range::new(encoding.encode(&text, location.start), encoding.encode(&text, location.end))
    }

    pub fn location(&self, location: &ide::Location) -> Location {
        Location::new(self.files.uri(&location.path), self.range(location))
    }

    /// Looks each file up once for each run of places in it.
    pub fn locations(&self, places: &[&ide::Location]) -> Vec<Location> {
        let encoding = self.workspace.abilities().encoding;
        let runs = places.chunk_by(|one, next| one.path.as_os_str() == next.path.as_os_str());
        runs.flat_map(|run| {
            let (uri, text) = (self.files.uri(&run[0].path), self.files.rope(&run[0].path));
            let range = move |place: &ide::Location| {
                Range::new(encoding.encode(&text, place.start), encoding.encode(&text, place.end))
            };
            run.iter().map(move |place| Location::new(uri.clone(), range(place)))
        })
        .collect()
    }

    pub fn text_edit(&self, edit: &ide::TextEdit) -> TextEdit {
        TextEdit::new(self.range(&edit.location), edit.text.clone())
    }

    /// `None` if the edits need a new file and the client cannot create one.
    pub fn workspace_edit<'e>(
        &self,
        edits: impl IntoIterator<Item = &'e ide::TextEdit>,
    ) -> Option<WorkspaceEdit> {
        let mut by_file = BTreeMap::<Url, Vec<TextEdit>>::new();
        let mut operations = Vec::new();
        for edit in edits {
            let uri = self.files.uri(&edit.location.path);
            if !by_file.contains_key(&uri) && !self.files.exists(&edit.location.path) {
                operations.push(create(uri.clone()));
            }
            by_file.entry(uri).or_default().push(self.text_edit(edit));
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
        self.workspace
            .abilities()
            .creates_files
            .then(|| WorkspaceEdit { document_changes, ..Default::default() })
    }
}

fn create(uri: Url) -> DocumentChangeOperation {
    let options = Some(CreateFileOptions { overwrite: None, ignore_if_exists: Some(true) });
    DocumentChangeOperation::Op(ResourceOp::Create(CreateFile { uri, options, annotation_id: None }))
}
