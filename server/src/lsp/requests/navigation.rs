//! The requests whose answers are locations.

use gcnls_ide::editor::{Item, ItemKind, Usage};
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::*;

use crate::lsp::backend::Backend;
use crate::lsp::convert::Texts;
use crate::lsp::view::View;

/// Of the symbols that match a search, each open document gives at most this many.
const MAX_SYMBOLS: usize = 1000;

pub fn definition(view: &View, params: GotoDefinitionParams) -> Option<GotoDefinitionResponse> {
    let position = view.position(params.text_document_position_params.position);
    let definitions = match view.hsail() {
        Some(hsail) => hsail.definitions(position),
        None => view.editor()?.definitions(position),
    };
    Some(GotoDefinitionResponse::Array(definitions.iter().map(|location| view.location(location)).collect()))
}

pub fn highlights(view: &View, params: DocumentHighlightParams) -> Option<Vec<DocumentHighlight>> {
    let position = view.position(params.text_document_position_params.position);
    let found = match view.hsail() {
        Some(hsail) => hsail.highlights(position),
        None => view.editor()?.highlights(position),
    };
    let highlights = found.into_iter().map(|found| {
        let kind = match found.usage {
            Usage::Read => DocumentHighlightKind::READ,
            Usage::Write => DocumentHighlightKind::WRITE,
        };
        DocumentHighlight { range: view.range(&found.location), kind: Some(kind) }
    });
    Some(highlights.collect())
}

#[expect(deprecated, reason = "the type has a deprecated field and no default")]
pub fn document_symbols(view: &View, _: DocumentSymbolParams) -> Option<DocumentSymbolResponse> {
    let editor = view.editor();
    let items =
        view.hsail().map(|hsail| hsail.outline()).or_else(|| Some(editor.as_ref()?.outline()))?.into_iter();
    if !view.workspace.client_capabilities().hierarchical_symbols {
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

pub async fn workspace_symbols(
    backend: &Backend,
    params: WorkspaceSymbolParams,
) -> Result<Option<WorkspaceSymbolResponse>> {
    let mut found = Vec::new();
    for document in backend.workspace.documents() {
        let pattern = params.query.clone();
        let symbols = backend.query(&document.uri, move |view| matching_symbols(view, &pattern)).await?;
        found.extend(symbols.into_iter().flatten());
    }
    found.sort_by_cached_key(|symbol| (symbol.name.clone(), symbol.location.uri.clone()));
    found.dedup();
    Ok(Some(WorkspaceSymbolResponse::Flat(found)))
}

fn matching_symbols(view: &View, pattern: &str) -> Option<Vec<SymbolInformation>> {
    let editor = view.editor()?;
    let items = editor.search(pattern).into_iter().take(MAX_SYMBOLS);
    Some(items.map(|item| information(view, item)).collect())
}

#[expect(deprecated, reason = "the type has a deprecated field and no default")]
fn information(view: &View, item: Item) -> SymbolInformation {
    SymbolInformation {
        name: item.name.to_owned(),
        kind: symbol_kind(item.kind),
        location: view.location(&item.location),
        tags: None,
        deprecated: None,
        container_name: None,
    }
}

fn symbol_kind(kind: ItemKind) -> SymbolKind {
    match kind {
        ItemKind::Kernel | ItemKind::Function => SymbolKind::FUNCTION,
        ItemKind::Label => SymbolKind::FIELD,
        ItemKind::Macro => SymbolKind::METHOD,
        ItemKind::Symbol => SymbolKind::CONSTANT,
        ItemKind::Variable => SymbolKind::VARIABLE,
    }
}

pub fn links(view: &View, _: DocumentLinkParams) -> Option<Vec<DocumentLink>> {
    let links = view.editor()?.links().into_iter().map(|link| {
        let target = Some(view.files.uri(&link.target.path));
        DocumentLink { range: view.range(&link.location), target, tooltip: None, data: None }
    });
    Some(links.collect())
}

pub fn folds(view: &View, _: FoldingRangeParams) -> Option<Vec<FoldingRange>> {
    let found = view.hsail().map(|hsail| hsail.folds()).or_else(|| Some(view.editor()?.folds()))?;
    let folds = found.into_iter().map(|fold| FoldingRange {
        start_line: *fold.lines.start(),
        end_line: *fold.lines.end(),
        kind: fold.is_comment.then_some(FoldingRangeKind::Comment),
        ..Default::default()
    });
    Some(folds.collect())
}

pub fn selections(view: &View, params: SelectionRangeParams) -> Option<Vec<SelectionRange>> {
    let editor = view.editor()?;
    let selection = |&position: &Position| {
        let mut ranges: Vec<_> =
            editor.selections(view.position(position)).iter().map(|at| view.range(at)).collect();
        ranges.retain(|range| (range.start..=range.end).contains(&position));
        let inside = |parent: Option<_>, range| Some(SelectionRange { range, parent: parent.map(Box::new) });
        let innermost = ranges.into_iter().rfold(None, inside);
        innermost.unwrap_or(SelectionRange { range: Range::new(position, position), parent: None })
    };
    Some(params.positions.iter().map(selection).collect())
}
