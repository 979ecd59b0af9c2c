//! Tells the client about analyses that take long. It looks from time to time, so a quick one costs nothing.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use tower_lsp::lsp_types::notification::Progress;
use tower_lsp::lsp_types::request::WorkDoneProgressCreate;
use tower_lsp::lsp_types::*;

use super::workspace::{Document, Workspace, lock};

const LONG: Duration = Duration::from_millis(400);

pub async fn report(workspace: Arc<Workspace>) {
    let is_slow =
        |document: &Document| lock(&document.busy_since).is_some_and(|since| since.elapsed() > LONG);
    for count in 0.. {
        sleep(LONG).await;
        let slow =
            workspace.documents.iter().find(|document| is_slow(document)).map(|document| document.clone());
        let Some(document) = slow else { continue };
        let token = ProgressToken::Number(count);
        let create = WorkDoneProgressCreateParams { token: token.clone() };
        if workspace.client.send_request::<WorkDoneProgressCreate>(create).await.is_err() {
            continue;
        }
        let send = |progress| {
            let (token, value) = (token.clone(), ProgressParamsValue::WorkDone(progress));
            workspace.client.send_notification::<Progress>(ProgressParams { token, value })
        };
        let title = format!("Assembling {}", document.name());
        send(WorkDoneProgress::Begin(WorkDoneProgressBegin { title, ..Default::default() })).await;
        while is_slow(&document) {
            sleep(LONG / 4).await;
        }
        send(WorkDoneProgress::End(WorkDoneProgressEnd::default())).await;
    }
}
