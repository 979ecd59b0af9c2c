//! The requests that help with a half-typed line.

use gcnls_driver::settings::is_project_file;
use gcnls_ide::editor::{Completion, CompletionKind, Signature, completions_in_new_file};
use gcnls_ide::project_completions;
use gcnls_source::Files;
use tower_lsp::lsp_types::*;

use crate::lsp::capabilities::ClientCapabilities;
use crate::lsp::view::View;

pub fn completion_options() -> CompletionOptions {
    let trigger_characters = Some([".", "\\", "\"", "/", "["].map(str::to_owned).into());
    CompletionOptions { trigger_characters, ..Default::default() }
}

pub fn signature_options() -> SignatureHelpOptions {
    SignatureHelpOptions {
        trigger_characters: Some([" ", ","].map(str::to_owned).into()),
        ..Default::default()
    }
}

pub fn completions(view: &View, params: CompletionParams) -> Option<CompletionResponse> {
    let path = &view.document.path;
    let position = view.position(params.text_document_position.position);
    let found = match view.editor() {
        Some(editor) => editor.completions(position, view.files),
        None if view.hsail().is_some() => None,
        None if is_project_file(path) => project_completions(path, &view.files.text(path).ok()?, position),
        None => completions_in_new_file(path, &view.files.text(path).ok()?, position),
    }?;
    Some(list(found.items, view.range(&found.location), view.workspace.client_capabilities()))
}

/// The list is marked as incomplete, so that the client asks again after each key and does not filter it by itself.
fn list(items: Vec<Completion>, range: Range, client: ClientCapabilities) -> CompletionResponse {
    let items = items.into_iter().enumerate().map(|(rank, item)| {
        let is_snippet = client.snippets && item.template.is_some();
        let mut text = item.template.unwrap_or_else(|| item.label.clone());
        if is_snippet {
            text = text.replace(Completion::NAME, &format!("${{1:{}}}", Completion::NAME));
        }
        CompletionItem {
            label: item.label,
            kind: Some(item_kind(item.kind, client)),
            detail: item.detail,
            documentation: item.description.map(Documentation::String),
            sort_text: Some(format!("{rank:03}")),
            insert_text_format: is_snippet.then_some(InsertTextFormat::SNIPPET),
            text_edit: Some(TextEdit::new(range, text).into()),
            ..Default::default()
        }
    });
    CompletionList { is_incomplete: true, items: items.collect() }.into()
}

fn item_kind(kind: CompletionKind, client: ClientCapabilities) -> CompletionItemKind {
    match kind {
        CompletionKind::Symbol | CompletionKind::Value if !client.later_completion_kinds => {
            CompletionItemKind::VALUE
        }
        CompletionKind::Parameter | CompletionKind::Register => CompletionItemKind::VARIABLE,
        CompletionKind::Macro => CompletionItemKind::METHOD,
        CompletionKind::Instruction => CompletionItemKind::FUNCTION,
        CompletionKind::Modifier => CompletionItemKind::PROPERTY,
        CompletionKind::Symbol => CompletionItemKind::CONSTANT,
        CompletionKind::Label => CompletionItemKind::REFERENCE,
        CompletionKind::Directive => CompletionItemKind::KEYWORD,
        CompletionKind::Field => CompletionItemKind::FIELD,
        CompletionKind::Value => CompletionItemKind::ENUM_MEMBER,
        CompletionKind::File => CompletionItemKind::FILE,
        CompletionKind::Skeleton => CompletionItemKind::SNIPPET,
        CompletionKind::New => CompletionItemKind::TEXT,
    }
}

pub fn signatures(view: &View, params: SignatureHelpParams) -> Option<SignatureHelp> {
    let position = view.position(params.text_document_position_params.position);
    let help = view.editor()?.signatures(position)?;
    Some(SignatureHelp {
        signatures: help.signatures.into_iter().map(|signature| information(view, signature)).collect(),
        active_signature: Some(help.active_signature as u32),
        active_parameter: Some(help.active_parameter as u32),
    })
}

fn information(view: &View, Signature { label, parameters, description }: Signature) -> SignatureInformation {
    let parameters = parameters.into_iter().map(|bytes| {
        let label = match view.workspace.client_capabilities().label_offsets {
            true => ParameterLabel::LabelOffsets(
                [bytes.start, bytes.end].map(|end| label[..end].encode_utf16().count() as u32),
            ),
            false => ParameterLabel::Simple(label[bytes].to_owned()),
        };
        ParameterInformation { label, documentation: None }
    });
    let parameters = Some(parameters.collect());
    let documentation = description.map(Documentation::String);
    SignatureInformation { label, documentation, parameters, active_parameter: None }
}
