//! Runs the server over standard input and output, and mends tower-lsp's ends of a session.

use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};

use futures::FutureExt;
use futures::channel::mpsc::UnboundedSender;
use futures::future::BoxFuture;
use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Request, Response};
use tower_lsp::{ExitedError, LspService, Server};
use tower_service::Service;

use super::backend::Backend;
use super::builder::Builds;
use super::{requests, stdio};

/// Requests wait for their document's worker, so a slow file must not use up the slots of the others.
const CONCURRENT_REQUESTS: usize = 1024;

/// tower-lsp turns a result into a tree of JSON values, which costs several times the work of finding it. So each
/// request about a document passes through it under this name, and its result is JSON text that is written as it is.
const QUESTION: &str = "gcnls/question";

/// Serves one client until it sends `exit` or closes standard input. Without a `shutdown` before,
/// that is a failure.
pub async fn serve(builds: Builds) -> ExitCode {
    let (service, socket) = LspService::build(|client| Backend::new(client, builds))
        .custom_method(QUESTION, Backend::answer)
        .finish();
    let (input, closer) = stdio::input();
    let shut_down = Arc::new(AtomicBool::new(false));
    let lifecycle = Lifecycle { service, shut_down: shut_down.clone(), input: closer };
    Server::new(input, stdio::Output, socket).concurrency_level(CONCURRENT_REQUESTS).serve(lifecycle).await;
    if shut_down.load(Ordering::Relaxed) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Accepts `shutdown` with null params, ends at `exit` though standard input is still open, and turns a
/// handler's panic into an error response.
struct Lifecycle {
    service: LspService<Backend>,
    shut_down: Arc<AtomicBool>,
    input: UnboundedSender<Vec<u8>>,
}

impl Service<Request> for Lifecycle {
    type Response = Option<Response>;
    type Error = ExitedError;
    type Future = BoxFuture<'static, Result<Self::Response, Self::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        self.service.poll_ready(context)
    }

    fn call(&mut self, mut request: Request) -> Self::Future {
        let id = request.id().cloned();
        match (request.method(), &id) {
            ("shutdown", Some(id)) => {
                self.shut_down.store(true, Ordering::Relaxed);
                request = Request::build("shutdown").id(id.clone()).finish();
            }
            (method, Some(id)) if requests::find(method).is_some() => {
                let question = json!({ "method": method, "params": request.params() });
                request = Request::build(QUESTION).id(id.clone()).params(question).finish();
            }
            ("exit", _) => self.input.close_channel(),
            _ => {}
        }
        let failed = |_| Ok(id.map(|id| Response::from_error(id, Error::internal_error())));
        let finish = if request.method() == QUESTION { write_text } else { Some };
        let answer = AssertUnwindSafe(self.service.call(request)).catch_unwind();
        answer.map(move |answer| Ok(answer.unwrap_or_else(failed)?.and_then(finish))).boxed()
    }
}

/// Hands back a response that has no text, such as an error.
fn write_text(response: Response) -> Option<Response> {
    let Some(result) = response.result().and_then(Value::as_str) else { return Some(response) };
    stdio::send(&format!(r#"{{"jsonrpc":"2.0","result":{result},"id":{}}}"#, json!(response.id())));
    None
}
