//! The handlers of requests. Each puts a question to `gcnls_ide`, and converts the answer.
//!
//! A new request is a line in [`router`], and one in [`server_capabilities`] or a type in [`extensions`].

mod banks;
mod display;
mod edits;
mod listings;
mod navigation;
mod searches;
mod timeline;
mod typing;

use tower_lsp::jsonrpc::{Error, ErrorCode};
use tower_lsp::lsp_types::*;

use super::capabilities::ClientCapabilities;
use super::router::Router;
use super::{commands, extensions, recognition};

pub fn router() -> Router {
    Router::default()
        .on_document::<request::GotoDefinition>(navigation::definition)
        .on_document::<request::DocumentHighlightRequest>(navigation::highlights)
        .on_document::<request::DocumentSymbolRequest>(navigation::document_symbols)
        .on_document::<request::DocumentLinkRequest>(navigation::links)
        .on_document::<request::FoldingRangeRequest>(navigation::folds)
        .on_document::<request::SelectionRangeRequest>(navigation::selections)
        .on_document::<request::HoverRequest>(display::hover)
        .on_document::<request::InlayHintRequest>(display::inlay_hints)
        .on_document::<request::CodeLensRequest>(display::code_lenses)
        .on_document::<request::SemanticTokensFullRequest>(display::all_semantic_tokens)
        .on_document::<request::SemanticTokensRangeRequest>(display::semantic_tokens_in_range)
        .on_document::<request::Completion>(typing::completions)
        .on_document::<request::SignatureHelpRequest>(typing::signatures)
        .on_document::<extensions::Banks>(banks::banks)
        .on_edit::<request::CodeActionRequest>(edits::code_actions)
        .on_edit::<request::Formatting>(edits::format_document)
        .on_edit::<request::RangeFormatting>(edits::format_range)
        .on::<request::PrepareRenameRequest>(edits::prepare_rename)
        .on::<request::Rename>(searches::rename)
        .on::<request::References>(searches::references)
        .on::<request::WorkspaceSymbolRequest>(navigation::workspace_symbols)
        .on::<request::ExecuteCommand>(commands::execute)
        .on::<extensions::Expand>(listings::expand)
        .on::<extensions::Disassemble>(listings::disassembly)
        .on::<extensions::Timeline>(timeline::timeline)
        .on::<extensions::Targets>(listings::targets)
        .on::<extensions::Recognise>(recognition::recognise)
}

pub fn server_capabilities(client: ClientCapabilities) -> ServerCapabilities {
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
    let work_done_progress_options = WorkDoneProgressOptions { work_done_progress: Some(true) };
    let rename = RenameOptions { prepare_provider: Some(true), work_done_progress_options };
    let links =
        DocumentLinkOptions { resolve_provider: None, work_done_progress_options: Default::default() };
    let commands =
        ExecuteCommandOptions { commands: commands::ALL.map(str::to_owned).into(), ..Default::default() };
    ServerCapabilities {
        position_encoding: Some(client.encoding.kind()),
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
        semantic_tokens_provider: Some(display::semantic_token_options(client).into()),

        completion_provider: Some(typing::completion_options()),
        signature_help_provider: Some(typing::signature_options()),

        code_action_provider: Some(if client.action_literals { actions.into() } else { true.into() }),
        rename_provider: Some(if client.prepares_rename { OneOf::Right(rename) } else { OneOf::Left(true) }),
        document_formatting_provider: Some(OneOf::Left(true)),
        document_range_formatting_provider: Some(OneOf::Left(true)),
        ..Default::default()
    }
}

/// For a request that is well formed and cannot be met. The message is for the user.
pub fn failed(reason: impl ToString) -> Error {
    const REQUEST_FAILED: i64 = -32803;
    Error { code: ErrorCode::ServerError(REQUEST_FAILED), message: reason.to_string().into(), data: None }
}

/// The lines that a range touches; without one, all. A range that ends where a line starts leaves that out.
fn lines(range: Option<Range>) -> std::ops::Range<u32> {
    let Some(Range { start, end }) = range else { return 0..u32::MAX };
    start.line..end.line.saturating_add(u32::from(end.character > 0 || end.line == start.line))
}
