//! The capabilities of the client that gcnls depends on.

use tower_lsp::lsp_types::{self as lsp, MarkupKind, PositionEncodingKind, ResourceOperationKind};

use super::text::Encoding;

#[derive(Clone, Copy, Default)]
pub struct ClientCapabilities {
    pub encoding: Encoding,
    pub markdown: bool,
    pub snippets: bool,
    /// Whether it takes the kinds of completion that the first version of the protocol lacked.
    pub later_completion_kinds: bool,
    pub label_offsets: bool,
    pub hierarchical_symbols: bool,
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
    /// Whether it has `gcnls.editor.saveAndShow`, which our plugins run after a fix that edits `gcnls.toml`.
    pub saves_and_shows: bool,
    /// Whether it has `gcnls.editor.timeline`, which a click on a loop's lens runs.
    pub shows_timelines: bool,
}

impl From<lsp::ClientCapabilities> for ClientCapabilities {
    fn from(client: lsp::ClientCapabilities) -> Self {
        let text = client.text_document.unwrap_or_default();
        let workspace = client.workspace.unwrap_or_default();
        let completion = text.completion.unwrap_or_default();
        let actions = text.code_action.unwrap_or_default();
        let encodings = client.general.and_then(|it| it.position_encodings).unwrap_or_default();
        let hover_formats = text.hover.and_then(|it| it.content_format).unwrap_or_default();
        let operations = workspace.workspace_edit.and_then(|it| it.resource_operations).unwrap_or_default();
        let parameters = text.signature_help.and_then(|it| it.signature_information?.parameter_information);
        let experimental = client.experimental.unwrap_or_default();
        let has = |flag: Option<bool>| flag == Some(true);
        Self {
            encoding: if encodings.contains(&PositionEncodingKind::UTF8) {
                Encoding::Utf8
            } else {
                Encoding::Utf16
            },
            markdown: hover_formats.contains(&MarkupKind::Markdown),
            snippets: has(completion.completion_item.and_then(|it| it.snippet_support)),
            later_completion_kinds: completion.completion_item_kind.is_some_and(|it| it.value_set.is_some()),
            label_offsets: has(parameters.and_then(|it| it.label_offset_support)),
            hierarchical_symbols: has(text
                .document_symbol
                .and_then(|it| it.hierarchical_document_symbol_support)),
            token_ranges: has(text.semantic_tokens.and_then(|it| it.requests.range)),
            creates_files: operations.contains(&ResourceOperationKind::Create),
            applies_edits: has(workspace.apply_edit),
            action_literals: actions.code_action_literal_support.is_some(),
            preferred_actions: has(actions.is_preferred_support),
            prepares_rename: has(text.rename.and_then(|it| it.prepare_support)),
            related_information: has(text.publish_diagnostics.and_then(|it| it.related_information)),
            watches_files: has(workspace.did_change_watched_files.and_then(|it| it.dynamic_registration)),
            progress: has(client.window.and_then(|it| it.work_done_progress)),
            refreshes_hints: has(workspace.inlay_hint.and_then(|it| it.refresh_support)),
            refreshes_tokens: has(workspace.semantic_tokens.and_then(|it| it.refresh_support)),
            refreshes_lenses: has(workspace.code_lens.and_then(|it| it.refresh_support)),
            saves_and_shows: experimental["saveAndShow"] == true,
            shows_timelines: experimental["timeline"] == true,
        }
    }
}
