//! Runs a session over standard input and output. tower-lsp's own loop ends at the first message that it cannot
//! read, hangs at `exit` while the input is open, and does not outlive a handler's panic.

use std::collections::HashSet;
use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::time::Duration;

use futures::future::{self, BoxFuture};
use futures::{FutureExt, SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tower_lsp::jsonrpc::{Error, Id, Request, Response};
use tower_lsp::lsp_types::notification::ShowMessage;
use tower_lsp::lsp_types::{MessageType, ShowMessageParams, Url};
use tower_lsp::{LspService, LspServiceBuilder};
use tower_service::Service;

use super::backend::Backend;
use super::builder::Builds;
use super::message::{Message, Unreadable};
use super::{extensions, requests, stdio};

/// tower-lsp turns a result into a tree of JSON values, which costs several times the work of finding it. So each
/// request about a document passes through it under this name, and its result is JSON text that is written as it is.
const QUESTION: &str = "gcnls/question";

/// The requests whose answers are edits, which would garble a text that differs from the server's.
const EDITING: [&str; 4] = [
    "textDocument/codeAction",
    "textDocument/formatting",
    "textDocument/rangeFormatting",
    "textDocument/rename",
];

/// How long the requests that are still open at the end of a session may take.
const LAST_ANSWERS: Duration = Duration::from_secs(5);

fn service(builds: Builds) -> LspServiceBuilder<Backend> {
    let service = LspService::build(|client| Backend::new(client, builds));
    extensions::register(service).custom_method(QUESTION, Backend::answer)
}

/// Serves one client until it sends `exit` or goes away. Without a `shutdown` before, that is a failure.
pub async fn serve(builds: Builds, client_process: Option<u32>) -> ExitCode {
    let (service, socket) = service(builds).finish();
    let (calls_to_client, mut responses_of_client) = socket.split();
    tokio::spawn(calls_to_client.for_each(async |call| stdio::send(&stdio::json(&call))));
    let (mut session, mut messages, mut open) = (Session::new(service), stdio::input(), JoinSet::new());
    client_process.into_iter().for_each(super::parent::watch);
    while let Some(message) = messages.next().await {
        match message {
            Message::Call(request) if request.method() == "exit" => break,
            Message::Call(request) => {
                let mut work =
                    session.call(request).map(|answer| answer.iter().for_each(|json| stdio::send(json)));
                // Each handler runs up to its first wait at once, which keeps the order of the messages.
                if (&mut work).now_or_never().is_none() {
                    open.spawn(work);
                }
            }
            Message::Response(response) => {
                // tower-lsp panics if the handler that awaited it has been cancelled.
                AssertUnwindSafe(responses_of_client.send(response)).catch_unwind().await.ok();
            }
            Message::Unreadable(unreadable) => session.report(unreadable),
        }
        while open.try_join_next().is_some() {}
    }
    tokio::time::timeout(LAST_ANSWERS, open.join_all()).await.ok();
    if session.is_shut_down { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

struct Session {
    service: LspService<Backend>,
    is_shut_down: bool,
    /// The documents of which an edit was lost.
    out_of_step: HashSet<Url>,
}

impl Session {
    fn new(service: LspService<Backend>) -> Self {
        Self { service, is_shut_down: false, out_of_step: HashSet::new() }
    }

    /// The response as JSON. A request gets one whatever happens, and a notification none.
    fn call(&mut self, request: Request) -> BoxFuture<'static, Option<String>> {
        let id = request.id().cloned();
        if let Err(error) = self.check_text(&request) {
            return future::ready(id.map(|id| failure(id, error))).boxed();
        }
        let request = self.routed(request);
        let (is_question, method) = (request.method() == QUESTION, request.method().to_owned());
        let outcome = AssertUnwindSafe(self.service.call(request)).catch_unwind();
        let respond = move |outcome| match (outcome, id) {
            (Ok(Ok(Some(response))), _) => Some(written(&response, is_question)),
            // tower-lsp has no answer to an unknown request that starts with `$/`.
            (Ok(_), id) => id.map(|id| failure(id, Error::method_not_found())),
            (Err(_), Some(id)) => Some(failure(id, Error::internal_error())),
            (Err(_), None) => {
                show_error(format!("gcnls failed on `{method}`; that is a bug, and its log has the details"));
                None
            }
        };
        outcome.map(respond).boxed()
    }

    fn routed(&mut self, request: Request) -> Request {
        match (request.method(), request.id()) {
            ("initialize", _) => {
                let process = request.params().and_then(|params| params["processId"].as_u64());
                process.and_then(|id| id.try_into().ok()).into_iter().for_each(super::parent::watch);
                request
            }
            // tower-lsp refuses the null that some clients send as its parameters.
            ("shutdown", Some(id)) => {
                self.is_shut_down = true;
                Request::build("shutdown").id(id.clone()).finish()
            }
            ("gcnls/targets", Some(id)) => Request::build("gcnls/targets").id(id.clone()).finish(),
            (method, Some(id)) if requests::is_question(method) => {
                let question = json!({ "method": method, "params": request.params() });
                Request::build(QUESTION).id(id.clone()).params(question).finish()
            }
            _ => request,
        }
    }

    /// Refuses to edit a document that is out of step, until the client sends its whole text again.
    fn check_text(&mut self, request: &Request) -> Result<(), Error> {
        let Some(params) = request.params().filter(|_| !self.out_of_step.is_empty()) else { return Ok(()) };
        let Some(Ok(uri)) = params["textDocument"]["uri"].as_str().map(Url::parse) else { return Ok(()) };
        let mut changes = params["contentChanges"].as_array().into_iter().flatten();
        if request.method() == "textDocument/didOpen" || changes.any(|change| change["range"].is_null()) {
            self.out_of_step.remove(&uri);
        }
        match EDITING.contains(&request.method()) && self.out_of_step.contains(&uri) {
            true => Err(requests::failed(lost_edit(&uri))),
            false => Ok(()),
        }
    }

    fn report(&mut self, Unreadable { error, id, edited }: Unreadable) {
        tracing::error!("cannot read a message: {}", error.message);
        match (edited, &id) {
            (Some(uri), _) => {
                show_error(format!("{} ({})", lost_edit(&uri), error.message));
                self.out_of_step.insert(uri);
            }
            (None, None | Some(Id::Null)) => show_error(format!(
                "gcnls could not read a message from the editor ({}); if it was an edit, close the file and open it again",
                error.message
            )),
            (None, Some(_)) => {}
        }
        if let Some(id) = id {
            stdio::send(&failure(id, error));
        }
    }
}

fn lost_edit(uri: &Url) -> String {
    let name = uri.to_file_path().map_or_else(|()| uri.to_string(), |path| path.display().to_string());
    format!(
        "gcnls could not read an edit of {name}, so its copy is out of date; close the file and open it again"
    )
}

fn show_error(message: String) {
    stdio::notify::<ShowMessage>(&ShowMessageParams { typ: MessageType::ERROR, message });
}

fn failure(id: Id, error: Error) -> String {
    stdio::json(&Response::from_error(id, error))
}

fn written(response: &Response, is_question: bool) -> String {
    match response.result().and_then(Value::as_str).filter(|_| is_question) {
        Some(result) => format!(r#"{{"jsonrpc":"2.0","result":{result},"id":{}}}"#, json!(response.id())),
        None => stdio::json(response),
    }
}

#[cfg(test)]
mod tests {
    use tower_lsp::jsonrpc::{ErrorCode, Result};

    use super::*;

    const URI: &str = "untitled:k.s";

    async fn panic_in_handler(_: &Backend) -> Result<()> {
        panic!("on purpose")
    }

    async fn panic_in_worker(backend: &Backend) -> Result<Option<()>> {
        backend.ask(URI.parse().unwrap(), |_| panic!("on purpose")).await
    }

    async fn ask(session: &mut Session, method: &'static str, params: Option<Value>) -> Value {
        let request = Request::build(method).id(method.to_owned());
        let request = params.into_iter().fold(request, |request, params| request.params(params));
        serde_json::from_str(&session.call(request.finish()).await.unwrap()).unwrap()
    }

    #[tokio::test]
    async fn a_panic_costs_one_request() {
        let service = service(super::super::builder::start().0)
            .custom_method("test/handler", panic_in_handler)
            .custom_method("test/worker", panic_in_worker);
        let mut session = Session::new(service.finish().0);
        ask(&mut session, "initialize", Some(json!({ "capabilities": {} }))).await;
        let text = "// gcnls: target=gfx900\ns_endpgm\n";
        let document =
            json!({ "textDocument": { "uri": URI, "languageId": "asm", "version": 1, "text": text } });
        session.call(Request::build("textDocument/didOpen").params(document).finish()).await;
        for method in ["test/handler", "test/worker"] {
            assert_eq!(
                ask(&mut session, method, None).await["error"]["code"],
                ErrorCode::InternalError.code()
            );
            let place = json!({ "textDocument": { "uri": URI }, "position": { "line": 1, "character": 2 } });
            let hover = ask(&mut session, "textDocument/hover", Some(place)).await;
            assert!(hover["result"].to_string().contains("s_endpgm"), "{hover}");
        }
    }
}
