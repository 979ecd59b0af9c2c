//! Runs a session over standard input and output. tower-lsp's own loop ends at the first message that it cannot
//! read, hangs at `exit` while the input is open, and does not outlive a handler's panic.

use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::time::Duration;

use futures::future::{self, LocalBoxFuture};
use futures::{FutureExt, SinkExt, StreamExt};
use serde::Deserialize;
use tokio::task::JoinSet;
use tower_lsp::jsonrpc::{Error, ErrorCode, Id, Request, Response};
use tower_lsp::lsp_types::notification::{Cancel, Exit, Notification, ShowMessage, WorkDoneProgressCancel};
use tower_lsp::lsp_types::request::{Request as _, Shutdown};
use tower_lsp::lsp_types::{CancelParams, MessageType, ShowMessageParams};
use tower_lsp::{ClientSocket, LspService};
use tower_service::Service;

use super::backend::{Backend, lost_edit_message};
use super::builder::Builds;
use super::extensions::Trust;
use super::message::{Malformed, Message};
use super::router::{Call, Reply, Router};
use super::{requests, stdio};

/// How long the requests that are still open at the end of a session may take.
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

/// Serves one client until it sends `exit` or goes away. Without a `shutdown` before, that is a failure.
pub async fn serve(builds: Builds, client_process: Option<u32>) -> ExitCode {
    let (mut session, socket) = Session::new(builds, requests::router());
    let (calls_to_client, mut responses_of_client) = socket.split();
    tokio::spawn(calls_to_client.for_each(async |call| stdio::send(&stdio::json(&call))));
    let mut messages = stdio::input();
    let mut open = JoinSet::new();
    client_process.into_iter().for_each(super::parent::watch);
    while let Some(message) = messages.next().await {
        match message {
            Message::Call(request) if request.method() == Exit::METHOD => break,
            Message::Call(request) => {
                let mut work =
                    session.call(request).map(|answer| answer.iter().for_each(|json| stdio::send(json)));
                // Each handler runs up to its first wait at once, which keeps the order of the messages.
                if (&mut work).now_or_never().is_none() {
                    open.spawn_local(work);
                }
            }
            Message::Response(response) => {
                // tower-lsp panics if the handler that awaited it has been cancelled.
                AssertUnwindSafe(responses_of_client.send(response)).catch_unwind().await.ok();
            }
            Message::Malformed(malformed) => session.report(malformed),
        }
        while open.try_join_next().is_some() {}
    }
    tokio::time::timeout(EXIT_TIMEOUT, open.join_all()).await.ok();
    if session.is_shut_down { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

struct Session {
    service: LspService<Backend>,
    router: Router,
    is_shut_down: bool,
}

impl Session {
    fn new(builds: Builds, router: Router) -> (Self, ClientSocket) {
        let (service, socket) = LspService::build(|client| Backend::new(client, builds))
            .custom_method(Trust::METHOD, Backend::trust)
            .custom_method(WorkDoneProgressCancel::METHOD, Backend::cancel_progress)
            .finish();
        (Self { service, router, is_shut_down: false }, socket)
    }

    /// The response as JSON. A request gets one whatever happens, and a notification none.
    fn call(&mut self, message: Request) -> LocalBoxFuture<'static, Option<String>> {
        let Some(id) = message.id().cloned() else {
            return self.notification(message).map(|()| None).boxed_local();
        };
        let reply = AssertUnwindSafe(self.request(id.clone(), message)).catch_unwind();
        async move {
            let response = reply.await.unwrap_or_else(|_panic| Err(Error::internal_error()));
            Some(response.unwrap_or_else(|error| failure(id, error)))
        }
        .boxed_local()
    }

    fn request(&mut self, id: Id, mut request: Request) -> Reply {
        if self.router.handles(request.method()) {
            if let Some(error) = self.lifecycle_error() {
                return future::err(error).boxed_local();
            }
            let (method, _, params) = request.into_parts();
            let call = Call { backend: self.service.inner().clone(), id, params: params.unwrap_or_default() };
            return self.router.call(&method, call);
        }
        if request.method() == Shutdown::METHOD {
            self.is_shut_down = true;
            // tower-lsp refuses the null that some clients send as its parameters.
            request = Request::build(Shutdown::METHOD).id(id).finish();
        }
        // tower-lsp has no response to an unknown request that starts with `$/`.
        let response = self.service.call(request).map(|response| response.ok().flatten());
        response.map(|response| Ok(stdio::json(&response.ok_or_else(Error::method_not_found)?))).boxed_local()
    }

    /// The protocol's error for a request before `initialize` or after `shutdown`.
    fn lifecycle_error(&self) -> Option<Error> {
        const SERVER_NOT_INITIALIZED: ErrorCode = ErrorCode::ServerError(-32002);
        if !self.service.inner().workspace.is_initialized() {
            return Some(Error {
                code: SERVER_NOT_INITIALIZED,
                message: "Server not initialized".into(),
                data: None,
            });
        }
        self.is_shut_down.then(Error::invalid_request)
    }

    fn notification(&mut self, notification: Request) -> impl Future<Output = ()> + use<> {
        let method = notification.method().to_owned();
        if method == Cancel::METHOD
            && let Some(Ok(params)) = notification.params().map(CancelParams::deserialize)
        {
            self.router.cancel(&params.id.into());
        }
        AssertUnwindSafe(self.service.call(notification)).catch_unwind().map(move |outcome| {
            if outcome.is_err() {
                show_error(format!("gcnls failed on `{method}`; that is a bug, and its log has the details"));
            }
        })
    }

    fn report(&self, Malformed { error, id, edited }: Malformed) {
        tracing::error!("cannot read a message: {}", error.message);
        match (edited, &id) {
            (Some(uri), _) => {
                show_error(format!("{} ({})", lost_edit_message(&uri), error.message));
                self.service.inner().workspace.out_of_sync.insert(uri);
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

fn show_error(message: String) {
    stdio::notify::<ShowMessage>(&ShowMessageParams { typ: MessageType::ERROR, message });
}

fn failure(id: Id, error: Error) -> String {
    stdio::json(&Response::from_error(id, error))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use tower_lsp::lsp_types::request::{DocumentColor, GotoDeclaration, GotoImplementation};

    use super::*;

    const URI: &str = "untitled:k.s";

    /// Three requests that the server does not have stand for handlers that go wrong.
    fn session() -> Session {
        let router = requests::router()
            .on::<GotoDeclaration>(async |_, _| panic!("on purpose"))
            .on_document::<DocumentColor>(|_, _| panic!("on purpose"))
            .on::<GotoImplementation>(async |_, _| future::pending().await);
        Session::new(super::super::builder::start().0, router).0
    }

    /// The id of a request is its method.
    fn request(
        session: &mut Session,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = Value> + use<> {
        let response = session.call(Request::build(method).id(method.to_owned()).params(params).finish());
        response.map(|json| serde_json::from_str(&json.unwrap()).unwrap())
    }

    fn cursor() -> Value {
        json!({ "textDocument": { "uri": URI }, "position": { "line": 1, "character": 2 } })
    }

    async fn initialize(session: &mut Session) {
        request(session, "initialize", json!({ "capabilities": {} })).await;
        let text = "// gcnls: target=gfx900\ns_endpgm\n";
        let document =
            json!({ "textDocument": { "uri": URI, "languageId": "asm", "version": 1, "text": text } });
        session.call(Request::build("textDocument/didOpen").params(document).finish()).await;
    }

    #[tokio::test]
    async fn a_panic_costs_one_request() {
        let mut session = session();
        initialize(&mut session).await;
        for method in [GotoDeclaration::METHOD, DocumentColor::METHOD] {
            let response = request(&mut session, method, cursor()).await;
            assert_eq!(response["error"]["code"], ErrorCode::InternalError.code());
            let hover = request(&mut session, "textDocument/hover", cursor()).await;
            assert!(hover["result"].to_string().contains("s_endpgm"), "{hover}");
        }
    }

    #[tokio::test]
    async fn a_cancelled_request_is_answered() {
        let mut session = session();
        initialize(&mut session).await;
        let response = request(&mut session, GotoImplementation::METHOD, cursor());
        let cancel = Request::build(Cancel::METHOD).params(json!({ "id": GotoImplementation::METHOD }));
        session.call(cancel.finish()).await;
        assert_eq!(response.await["error"]["code"], ErrorCode::RequestCancelled.code());
    }

    #[tokio::test]
    async fn requests_are_taken_between_initialize_and_shutdown() {
        let mut session = session();
        assert_eq!(request(&mut session, "gcnls/targets", Value::Null).await["error"]["code"], -32002);
        initialize(&mut session).await;
        assert!(request(&mut session, "gcnls/targets", Value::Null).await["result"].is_array());
        let hover = request(&mut session, "textDocument/hover", json!({})).await;
        assert_eq!(hover["error"]["code"], ErrorCode::InvalidParams.code());
        request(&mut session, "shutdown", Value::Null).await;
        let late = request(&mut session, "gcnls/targets", Value::Null).await;
        assert_eq!(late["error"]["code"], ErrorCode::InvalidRequest.code());
    }
}
