//! The requests whose answers are places.

use gcnls_ide::editor::{Item, ItemKind, Usage};
use tower_lsp::lsp_types::*;

use crate::lsp::places::Texts;
use crate::lsp::view::View;

/// Of the symbols that match a search, each open document gives at most this many.
const MOST_FOUND: usize = 1000;

pub fn definition(view: &View, position: Position) -> Option<GotoDefinitionResponse> {
    let places = view.editor()?.definitions(view.position(position));
    Some(GotoDefinitionResponse::Array(places.iter().map(|place| view.location(place)).collect()))
}

pub fn highlights(view: &View, position: Position) -> Option<Vec<DocumentHighlight>> {
    let highlights = view.editor()?.highlights(view.position(position)).into_iter().map(|found| {
        let kind = match found.usage {
            Usage::Read => DocumentHighlightKind::READ,
            Usage::Write => DocumentHighlightKind::WRITE,
        };
        DocumentHighlight { range: view.range(&found.location), kind: Some(kind) }
    });
    Some(highlights.collect())
}

#[expect(deprecated, reason = "the type has a deprecated field and no default")]
pub fn document_symbols(view: &View) -> Option<DocumentSymbolResponse> {
    let editor = view.editor()?;
    let items = editor.outline().into_iter();
    if !view.workspace.abilities().nested_symbols {
        return Some(DocumentSymbolResponse::Flat(items.map(|item| information(view, item)).collect()));
    }
    let symbols = items.map(|item| DocumentSymbol {
        name: item.name.to_owned(),
        kind: symbol_kind(item.kind),
        range: view.range(&item.location),
        selection_range: view.range(&item.name_location),
        detail: None,
        tags: None,
        deprecated: None,
        children: None,
    });
    Some(DocumentSymbolResponse::Nested(symbols.collect()))
}

pub fn search(view: &View, query: &str) -> Option<Vec<SymbolInformation>> {
    Some(
        view.editor()?
            .search(query)
            .into_iter()
            .take(MOST_FOUND)
            .map(|item| information(view, item))
            .collect(),
    )
}

#[expect(deprecated, reason = "the type has a deprecated field and no default")]
fn information(view: &View, item: Item) -> SymbolInformation {
    let (name, kind, location) =
        (item.name.to_owned(), symbol_kind(item.kind), view.location(&item.location));
    SymbolInformation { name, kind, location, tags: None, deprecated: None, container_name: None }
}

fn symbol_kind(kind: ItemKind) -> SymbolKind {
    match kind {
        ItemKind::Kernel => SymbolKind::FUNCTION,
        ItemKind::Label => SymbolKind::FIELD,
        ItemKind::Macro => SymbolKind::METHOD,
        ItemKind::Symbol => SymbolKind::CONSTANT,
    }
}

pub fn links(view: &View) -> Option<Vec<DocumentLink>> {
    let links = view.editor()?.links().into_iter().map(|link| {
        let target = Some(view.files.uri(&link.target.path));
        DocumentLink { range: view.range(&link.location), target, tooltip: None, data: None }
    });
    Some(links.collect())
}

pub fn folds(view: &View) -> Option<Vec<FoldingRange>> {
    let folds = view.editor()?.folds().into_iter().map(|fold| FoldingRange {
        start_line: *fold.lines.start(),
        end_line: *fold.lines.end(),
        kind: fold.is_comment.then_some(FoldingRangeKind::Comment),
        ..Default::default()
    });
    Some(folds.collect())
}

pub fn selections(view: &View, positions: &[Position]) -> Option<Vec<SelectionRange>> {
    let editor = view.editor()?;
    let selection = |&position: &Position| {
        let mut ranges: Vec<_> =
            editor.selections(view.position(position)).iter().map(|at| view.range(at)).collect();
        ranges.retain(|range| (range.start..=range.end).contains(&position));
        let inside = |parent: Option<_>, range| Some(SelectionRange { range, parent: parent.map(Box::new) });
        let innermost = ranges.into_iter().rfold(None, inside);
        innermost.unwrap_or(SelectionRange { range: Range::new(position, position), parent: None })
    };
    Some(positions.iter().map(selection).collect())
}
