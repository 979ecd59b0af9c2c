//! Translates each request into a question to `gcnls_ide`, and the answer back.

mod display;
mod edits;
pub mod listings;
pub mod navigation;
pub mod searches;
mod typing;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tower_lsp::jsonrpc::{Error, ErrorCode, Result};
use tower_lsp::lsp_types::*;

use super::abilities::Abilities;
use super::commands;
use super::view::View;

/// A request about one document, as the client sent it.
#[derive(Deserialize)]
pub struct Question {
    pub method: String,
    pub params: Value,
}

/// From a request's parameters to its result as JSON text.
type Answer = fn(&View, &Value) -> Result<String>;

const ANSWERS: &[(&str, Answer)] = &[
    ("codeAction", |view, params| {
        json(edits::code_actions(view, field(params, "range")?, &field(params, "context")?))
    }),
    ("codeLens", |view, _| json(display::code_lenses(view))),
    ("completion", |view, params| json(typing::completions(view, field(params, "position")?))),
    ("definition", |view, params| json(navigation::definition(view, field(params, "position")?))),
    ("documentHighlight", |view, params| json(navigation::highlights(view, field(params, "position")?))),
    ("documentLink", |view, _| json(navigation::links(view))),
    ("documentSymbol", |view, _| json(navigation::document_symbols(view))),
    ("foldingRange", |view, _| json(navigation::folds(view))),
    ("formatting", |view, params| json(edits::format(view, None, &field(params, "options")?))),
    ("hover", |view, params| json(display::hover(view, field(params, "position")?))),
    ("inlayHint", |view, params| json(display::inlay_hints(view, field(params, "range")?))),
    ("prepareRename", |view, params| {
        json(edits::prepare_rename(view, field(params, "position")?).transpose()?)
    }),
    ("rangeFormatting", |view, params| {
        json(edits::format(view, Some(field(params, "range")?), &field(params, "options")?))
    }),
    ("selectionRange", |view, params| {
        json(navigation::selections(view, &field::<Vec<_>>(params, "positions")?))
    }),
    ("semanticTokens/full", |view, _| json(display::semantic_tokens(view, None))),
    ("semanticTokens/range", |view, params| {
        json(display::semantic_tokens(view, Some(field(params, "range")?)))
    }),
    ("signatureHelp", |view, params| json(typing::signatures(view, field(params, "position")?))),
];

pub fn find(method: &str) -> Option<Answer> {
    let name = method.strip_prefix("textDocument/")?;
    ANSWERS.iter().find(|(known, _)| *known == name).map(|&(_, answer)| answer)
}

/// Whether [`Backend::answer`](super::backend::Backend::answer) takes the request.
pub fn is_question(method: &str) -> bool {
    find(method).is_some() || searches::find(method).is_some()
}

/// For a request that is well formed and cannot be met. The message is for the user.
pub fn failed(reason: impl ToString) -> Error {
    const REQUEST_FAILED: i64 = -32803;
    Error { code: ErrorCode::ServerError(REQUEST_FAILED), message: reason.to_string().into(), data: None }
}

pub fn field<T: DeserializeOwned>(params: &Value, name: &str) -> Result<T> {
    T::deserialize(&params[name]).map_err(|error| Error::invalid_params(format!("`{name}`: {error}")))
}

fn json(result: impl Serialize) -> Result<String> {
    serde_json::to_string(&result).map_err(|_| Error::internal_error())
}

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
    let work_done_progress_options = WorkDoneProgressOptions { work_done_progress: Some(true) };
    let rename = RenameOptions { prepare_provider: Some(true), work_done_progress_options };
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
        semantic_tokens_provider: Some(display::semantic_token_options(abilities).into()),

        completion_provider: Some(typing::completion_options()),
        signature_help_provider: Some(typing::signature_options()),

        code_action_provider: Some(if abilities.action_literals { actions.into() } else { true.into() }),
        rename_provider: Some(if abilities.prepares_rename {
            OneOf::Right(rename)
        } else {
            OneOf::Left(true)
        }),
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
