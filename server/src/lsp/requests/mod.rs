//! Translates each request into a question to `gcnls_ide`, and the answer back.

pub mod display;
pub mod edits;
pub mod navigation;
pub mod typing;

use tower_lsp::lsp_types::*;

use super::abilities::Abilities;
use super::commands;

pub fn capabilities(abilities: Abilities) -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(true.into()),
        ..Default::default()
    };
    let folders = WorkspaceFoldersServerCapabilities {
        supported: Some(true),
        change_notifications: Some(OneOf::Left(true)),
    };
    let actions =
        CodeActionOptions { code_action_kinds: Some(edits::ACTION_KINDS.into()), ..Default::default() };
    let rename =
        RenameOptions { prepare_provider: Some(true), work_done_progress_options: Default::default() };
    let links =
        DocumentLinkOptions { resolve_provider: None, work_done_progress_options: Default::default() };
    let commands =
        ExecuteCommandOptions { commands: commands::ALL.map(str::to_owned).into(), ..Default::default() };
    ServerCapabilities {
        position_encoding: Some(abilities.encoding.kind()),
        text_document_sync: Some(sync.into()),
        workspace: Some(WorkspaceServerCapabilities {
            workspace_folders: Some(folders),
            file_operations: None,
        }),
        execute_command_provider: Some(commands),

        definition_provider: Some(OneOf::Left(true)),
        references_provider: Some(OneOf::Left(true)),
        document_highlight_provider: Some(OneOf::Left(true)),
        document_symbol_provider: Some(OneOf::Left(true)),
        workspace_symbol_provider: Some(OneOf::Left(true)),
        document_link_provider: Some(links),
        folding_range_provider: Some(true.into()),
        selection_range_provider: Some(true.into()),

        hover_provider: Some(true.into()),
        inlay_hint_provider: Some(OneOf::Left(true)),
        code_lens_provider: Some(CodeLensOptions { resolve_provider: None }),
        semantic_tokens_provider: Some(display::semantic_token_options().into()),

        completion_provider: Some(typing::completion_options()),
        signature_help_provider: Some(typing::signature_options()),

        code_action_provider: Some(actions.into()),
        rename_provider: Some(OneOf::Right(rename)),
        document_formatting_provider: Some(OneOf::Left(true)),
        document_range_formatting_provider: Some(OneOf::Left(true)),
        ..Default::default()
    }
}

/// The lines that a range touches; without one, all. A range that ends where a line starts leaves that out.
fn lines(range: Option<Range>) -> std::ops::Range<u32> {
    let Some(Range { start, end }) = range else { return 0..u32::MAX };
    start.line..end.line.saturating_add(u32::from(end.character > 0 || end.line == start.line))
}
