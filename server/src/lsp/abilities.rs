//! What the client said that it can do.

use serde_json::Value;
use tower_lsp::lsp_types::ClientCapabilities;

use super::text::Encoding;

#[derive(Clone, Copy, Default)]
pub struct Abilities {
    pub encoding: Encoding,
    pub markdown: bool,
    pub snippets: bool,
    /// Whether it takes the kinds of completion that the first version of the protocol lacked.
    pub later_completion_kinds: bool,
    pub label_offsets: bool,
    pub nested_symbols: bool,
    pub token_ranges: bool,
    pub creates_files: bool,
    pub applies_edits: bool,
    pub action_literals: bool,
    pub preferred_actions: bool,
    pub prepares_rename: bool,
    pub related_information: bool,
    pub watches_files: bool,
    pub progress: bool,
    pub refreshes_hints: bool,
    pub refreshes_tokens: bool,
    pub refreshes_lenses: bool,
    /// Whether it has the command that our plugins run after a fix into `gcnls.toml`.
    pub saves_and_shows: bool,
}

impl Abilities {
    pub fn of(client: &ClientCapabilities) -> Self {
        let client = serde_json::to_value(client).unwrap_or_default();
        let has = |path| client.pointer(path).is_some_and(|value| *value != false);
        let lists = |path, wanted: &str| {
            client
                .pointer(path)
                .and_then(Value::as_array)
                .is_some_and(|all| all.iter().any(|one| one == wanted))
        };
        Self {
            encoding: if lists("/general/positionEncodings", "utf-8") {
                Encoding::Utf8
            } else {
                Encoding::Utf16
            },
            markdown: lists("/textDocument/hover/contentFormat", "markdown"),
            snippets: has("/textDocument/completion/completionItem/snippetSupport"),
            later_completion_kinds: has("/textDocument/completion/completionItemKind/valueSet"),
            label_offsets: has(
                "/textDocument/signatureHelp/signatureInformation/parameterInformation/labelOffsetSupport",
            ),
            nested_symbols: has("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport"),
            token_ranges: has("/textDocument/semanticTokens/requests/range"),
            creates_files: lists("/workspace/workspaceEdit/resourceOperations", "create"),
            applies_edits: has("/workspace/applyEdit"),
            action_literals: has("/textDocument/codeAction/codeActionLiteralSupport"),
            preferred_actions: has("/textDocument/codeAction/isPreferredSupport"),
            prepares_rename: has("/textDocument/rename/prepareSupport"),
            related_information: has("/textDocument/publishDiagnostics/relatedInformation"),
            watches_files: has("/workspace/didChangeWatchedFiles/dynamicRegistration"),
            progress: has("/window/workDoneProgress"),
            refreshes_hints: has("/workspace/inlayHint/refreshSupport"),
            refreshes_tokens: has("/workspace/semanticTokens/refreshSupport"),
            refreshes_lenses: has("/workspace/codeLens/refreshSupport"),
            saves_and_shows: has("/experimental/saveAndShow"),
        }
    }
}
