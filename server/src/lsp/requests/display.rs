//! The requests whose answers are shown beside the text.

use gcnls_driver::settings::is_project_file;
use gcnls_ide::editor::{Class, Paragraph};
use gcnls_ide::project_hover;
use gcnls_source::Files;
use serde_json::json;
use tower_lsp::lsp_types::*;

use super::lines;
use crate::lsp::capabilities::ClientCapabilities;
use crate::lsp::view::View;

/// A command of the client's, which asks for `gcnls/timeline`.
const SHOW_TIMELINE: &str = "gcnls.editor.timeline";

const LEGEND: [(Class, SemanticTokenType); 5] = [
    (Class::Symbol, SemanticTokenType::VARIABLE),
    (Class::Label, SemanticTokenType::FUNCTION),
    (Class::Macro, SemanticTokenType::MACRO),
    (Class::Parameter, SemanticTokenType::PARAMETER),
    // Every theme dims comments; the protocol has no type of its own for code that is left out.
    (Class::Inactive, SemanticTokenType::COMMENT),
];

pub fn hover(view: &View, params: HoverParams) -> Option<Hover> {
    let path = &view.document.path;
    let position = view.position(params.text_document_position_params.position);
    let hover = match is_project_file(path) {
        true => project_hover(path, &view.files.text(path).ok()?, position),
        false if let Some(hsail) = view.hsail() => hsail.hover(position),
        false => view.editor()?.hover_with_profile(position, view.profile().as_deref()),
    }?;
    let language = if view.hsail().is_some() { "hsail" } else { "amdgpu" };
    let markdown = view.workspace.client_capabilities().markdown;
    let contents = HoverContents::Markup(markup(&hover.paragraphs, language, markdown));
    Some(Hover { contents, range: Some(view.range(&hover.location)) })
}

/// Source text appears only inside a fence that is longer than any run of backticks in it.
fn markup(paragraphs: &[Paragraph], language: &str, markdown: bool) -> MarkupContent {
    let render = |paragraph: &Paragraph| match paragraph {
        Paragraph::Code(code) if markdown => {
            let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(longest_run.max(2) + 1);
            format!("{fence}{language}\n{code}\n{fence}")
        }
        Paragraph::Code(text) | Paragraph::Prose(text) => text.clone(),
    };
    let kind = if markdown { MarkupKind::Markdown } else { MarkupKind::PlainText };
    MarkupContent { kind, value: paragraphs.iter().map(render).collect::<Vec<_>>().join("\n\n") }
}

/// A hint is put in `‹ ›`, which assembly never uses, so that it cannot be taken for code in any colour theme.
pub fn inlay_hints(view: &View, params: InlayHintParams) -> Option<Vec<InlayHint>> {
    let kinds = view.workspace.setup().preferences.inlay_hints;
    let encode = view.encoder();
    let editor = view.editor()?;
    let mut hints = editor.hints(lines(Some(params.range)), kinds);
    if let Some(profile) = view.profile() {
        hints.extend(editor.profile_hints(&profile, lines(Some(params.range))));
        hints.sort_by_key(|hint| hint.position);
    }
    let hints = hints.into_iter().map(|hint| InlayHint {
        position: encode(hint.position),
        label: format!("‹{}›", hint.label).into(),
        padding_left: Some(true),
        padding_right: None,
        kind: None,
        text_edits: None,
        tooltip: None,
        data: None,
    });
    Some(hints.collect())
}

/// A lens that only informs has an empty command.
pub fn code_lenses(view: &View, params: CodeLensParams) -> Option<Vec<CodeLens>> {
    let editor = view.editor()?;
    let lens = |range, command| CodeLens { range, command: Some(command), data: None };
    let kernels = editor.kernels().into_iter().filter_map(|kernel| {
        Some(lens(view.range(&kernel.location?), Command::new(kernel.summary, String::new(), None)))
    });
    let loops = editor.loops().into_iter().map(|found| {
        let range = view.range(&found.location);
        let arguments = vec![json!(params.text_document.uri), json!(Range::new(range.start, range.start))];
        match found.has_timeline && view.workspace.client_capabilities().shows_timelines {
            true => lens(range, Command::new(found.summary, SHOW_TIMELINE.into(), Some(arguments))),
            false => lens(range, Command::new(found.summary, String::new(), None)),
        }
    });
    Some(kernels.chain(loops).collect())
}

/// A client that can ask for a range is not offered the whole file: given all tokens, or even a delta to them, an editor
/// goes through the whole file after each key.
pub fn semantic_token_options(client: ClientCapabilities) -> SemanticTokensOptions {
    SemanticTokensOptions {
        legend: SemanticTokensLegend {
            token_types: LEGEND.map(|(_, kind)| kind).into(),
            token_modifiers: Vec::new(),
        },
        range: Some(true),
        full: (!client.token_ranges).then_some(SemanticTokensFullOptions::Bool(true)),
        ..Default::default()
    }
}

pub fn all_semantic_tokens(view: &View, _: SemanticTokensParams) -> Option<SemanticTokensResult> {
    semantic_tokens(view, None).map(Into::into)
}

pub fn semantic_tokens_in_range(
    view: &View,
    params: SemanticTokensRangeParams,
) -> Option<SemanticTokensRangeResult> {
    semantic_tokens(view, Some(params.range)).map(Into::into)
}

fn semantic_tokens(view: &View, range: Option<Range>) -> Option<SemanticTokens> {
    let encode = view.encoder();
    let mut previous = Position::default();
    let tokens = view.editor()?.classify(lines(range)).into_iter().filter_map(|token| {
        let end = gcnls_source::Position { column: token.start.column + token.length, ..token.start };
        let [start, end] = [token.start, end].map(&encode);
        let before = std::mem::replace(&mut previous, start);
        Some(SemanticToken {
            delta_line: start.line - before.line,
            delta_start: start.character - if start.line == before.line { before.character } else { 0 },
            length: end.character - start.character,
            token_type: LEGEND.iter().position(|(class, _)| *class == token.class)? as u32,
            token_modifiers_bitset: 0,
        })
    });
    Some(SemanticTokens { result_id: None, data: tokens.collect() })
}
