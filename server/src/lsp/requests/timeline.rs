//! One turn of a loop, or a selection, as a picture.

use gcnls_ide::editor::Timeline;
use tower_lsp::jsonrpc::Result;

use super::{failed, lines};
use crate::lsp::backend::Backend;
use crate::lsp::extensions::TimelineParams;
use crate::lsp::view::View;

pub async fn timeline(backend: &Backend, params: TimelineParams) -> Result<Option<Timeline>> {
    let TimelineParams { text_document, range } = params;
    let draw = move |view: &View| {
        let editor = view.editor()?;
        Some(match range.start == range.end {
            true => editor.loop_timeline(range.start.line),
            false => editor.selection_timeline(lines(Some(range))),
        })
    };
    backend.query(&text_document.uri, draw).await?.transpose().map_err(failed)
}
