//! The requests whose answers change the text.

use gcnls_driver::Finding;
use gcnls_ide::editor::{Action, Indent};
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::*;

use super::{failed, lines};
use crate::lsp::backend::Backend;
use crate::lsp::view::View;
use crate::lsp::{commands, diagnostics};

pub const ACTION_KINDS: [CodeActionKind; 4] = [
    CodeActionKind::QUICKFIX,
    CodeActionKind::REFACTOR_INLINE,
    CodeActionKind::SOURCE_FIX_ALL,
    CodeActionKind::SOURCE,
];

/// Of the diagnostics in a selection, this many have their fixes listed.
const MAX_FIXED_DIAGNOSTICS: usize = 32;

pub fn code_actions(view: &View, params: CodeActionParams) -> Option<CodeActionResponse> {
    let CodeActionParams { range, context, .. } = params;
    let editor = view.editor();
    let lines = lines(Some(range));
    let is_wanted = |kind: &CodeActionKind| {
        let only = context.only.as_ref();
        only.is_none_or(|only| only.iter().any(|wanted| kind.as_str().starts_with(wanted.as_str())))
    };
    let touched = view.analysis.findings().iter().filter(|Finding { location, .. }| {
        location.start.line < lines.end
            && lines.start <= location.end.line
            && *location.path == *view.analysis.path()
    });
    let mut actions = Vec::new();
    for diagnostic in &view.analysis.describe(touched.take(MAX_FIXED_DIAGNOSTICS)).collect::<Vec<_>>() {
        let allow = editor.as_ref().and_then(|editor| editor.allow(diagnostic));
        let fixes = diagnostic
            .fixes
            .iter()
            .cloned()
            .map(Action::from)
            .chain(allow)
            .filter_map(|fix| action(view, CodeActionKind::QUICKFIX, &fix));
        let diagnostics = Some(vec![diagnostics::convert(view.converter(), diagnostic)]);
        actions.extend(fixes.map(|action| CodeAction { diagnostics: diagnostics.clone(), ..action }));
    }
    if let Some(editor) = &editor {
        // Each of these takes whole analyses, which is too slow for the automatic request at every move of the cursor.
        // A client that fixes on save also sends an automatic request, but names the kind that it wants.
        let is_asked_for = context.trigger_kind != Some(CodeActionTriggerKind::AUTOMATIC);
        if is_asked_for && is_wanted(&CodeActionKind::REFACTOR_INLINE) {
            let expansion = view.with_context(|context| editor.expand_call(lines.start, context));
            actions.extend(expansion.and_then(|fix| action(view, CodeActionKind::REFACTOR_INLINE, &fix)));
        }
        if (is_asked_for || context.only.is_some()) && is_wanted(&CodeActionKind::SOURCE_FIX_ALL) {
            let fixes = view.with_context(|context| editor.fix_all(context));
            actions.extend(fixes.and_then(|fix| action(view, CodeActionKind::SOURCE_FIX_ALL, &fix)));
        }
    }
    actions.extend(other_configurations(view));
    actions.retain(|action| action.kind.as_ref().is_some_and(is_wanted));
    let as_declared = |action| match view.workspace.client_capabilities().action_literals {
        true => Some(CodeActionOrCommand::CodeAction(action)),
        false => as_command(view, action).map(CodeActionOrCommand::Command),
    };
    Some(actions.into_iter().filter_map(as_declared).collect())
}

/// For a client without code action literals, which takes only commands.
fn as_command(view: &View, action: CodeAction) -> Option<Command> {
    let Some(edit) = action.edit else { return action.command };
    let arguments = vec![view.document.uri.as_str().into(), serde_json::to_value(edit).ok()?];
    let command = Command::new(action.title, commands::APPLY_EDIT.to_owned(), Some(arguments));
    view.workspace.client_capabilities().applies_edits.then_some(command)
}

fn action(view: &View, kind: CodeActionKind, fix: &Action) -> Option<CodeAction> {
    Some(CodeAction {
        title: fix.title.clone(),
        is_preferred: view
            .workspace
            .client_capabilities()
            .preferred_actions
            .then_some(fix.safe && kind == CodeActionKind::QUICKFIX),
        kind: Some(kind),
        edit: Some(view.converter().workspace_edit(&fix.edits)?),
        command: save_and_show(view, fix),
        ..Default::default()
    })
}

/// An edit of `gcnls.toml` would lie unsaved and out of sight, and the protocol has no request to save a file.
fn save_and_show(view: &View, fix: &Action) -> Option<Command> {
    let settings = fix.edits.iter().find(|edit| edit.location.path.ends_with("gcnls.toml"))?;
    let arguments = vec![view.location(&settings.location).uri.as_str().into()];
    let command = Command::new("Save gcnls.toml".into(), "gcnls.editor.saveAndShow".into(), Some(arguments));
    view.workspace.client_capabilities().saves_and_shows.then_some(command)
}

/// Actions that switch the configuration, for editors that have no plugin of ours.
fn other_configurations<'a>(view: &'a View) -> impl Iterator<Item = CodeAction> + 'a {
    let others = view
        .analysis
        .configurations()
        .iter()
        .filter(|name| Some(name.as_str()) != view.analysis.configuration());
    others.map(|name| {
        let title = format!("Show the configuration `{name}`");
        let arguments = Some(vec![view.document.uri.as_str().into(), name.as_str().into()]);
        let command = Some(Command::new(title.clone(), commands::SELECT_CONFIGURATION.to_owned(), arguments));
        CodeAction { title, kind: Some(CodeActionKind::SOURCE), command, ..Default::default() }
    })
}

pub async fn prepare_rename(
    backend: &Backend,
    params: TextDocumentPositionParams,
) -> Result<Option<PrepareRenameResponse>> {
    let query = move |view: &View| {
        let name = view.editor()?.renamable(view.position(params.position));
        Some(name.map(|name| PrepareRenameResponse::Range(view.range(&name))).map_err(failed))
    };
    backend.query(&params.text_document.uri, query).await?.transpose()
}

pub fn format_document(view: &View, params: DocumentFormattingParams) -> Option<Vec<TextEdit>> {
    format(view, None, &params.options)
}

pub fn format_range(view: &View, params: DocumentRangeFormattingParams) -> Option<Vec<TextEdit>> {
    format(view, Some(params.range), &params.options)
}

fn format(view: &View, range: Option<Range>, options: &FormattingOptions) -> Option<Vec<TextEdit>> {
    const MAX_TAB_SIZE: u32 = 16;
    let indent = if options.insert_spaces {
        Indent::Spaces(options.tab_size.min(MAX_TAB_SIZE) as usize)
    } else {
        Indent::Tab
    };
    Some(view.editor()?.format(lines(range), indent).iter().map(|edit| view.text_edit(edit)).collect())
}
