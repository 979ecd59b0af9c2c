//! A finished analysis with the texts that it read, from which requests are answered.

use gcnls_driver::{Analysis, Context};
use gcnls_ide::HsailEditor;
use gcnls_ide::editor::Editor;
use gcnls_source as source;
use tower_lsp::lsp_types::{Location, Position, Range, TextEdit};

use super::convert::{Converter, Texts};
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

    /// `None` for a file that is not HSAIL.
    pub fn hsail(&self) -> Option<HsailEditor<'_>> {
        HsailEditor::new(self.analysis)
    }

    /// Lends the context that the analysis ran in.
    pub fn with_context<T>(&self, work: impl FnOnce(&Context) -> T) -> T {
        self.workspace.with_context(self.document, self.files, &self.document.outdated, work)
    }

    /// A position that the client gave, in the document.
    pub fn position(&self, position: Position) -> source::Position {
        self.workspace.client_capabilities().encoding.decode(&self.files.rope(&self.document.path), position)
    }

    /// Turns positions in the document into the client's.
    pub fn encoder(&self) -> impl Fn(source::Position) -> Position + use<> {
        let encoding = self.workspace.client_capabilities().encoding;
        let text = self.files.rope(&self.document.path);
        move |position| encoding.encode(&text, position)
    }

    pub fn converter(&self) -> Converter<'_> {
        Converter { client: self.workspace.client_capabilities(), texts: self.files }
    }

    pub fn range(&self, location: &source::Location) -> Range {
        self.converter().range(location)
    }

    pub fn location(&self, location: &source::Location) -> Location {
        self.converter().location(location)
    }

    pub fn text_edit(&self, edit: &source::TextEdit) -> TextEdit {
        TextEdit::new(self.range(&edit.location), edit.text.clone())
    }
}
