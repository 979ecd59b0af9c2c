//! Runs the server over standard input and output, and mends tower-lsp's ends of a session.

use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::task::{Context, Poll};

use futures::FutureExt;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use futures::future::BoxFuture;
use futures::stream::StreamExt;
use tower_lsp::jsonrpc::{Error, Request, Response};
use tower_lsp::{ExitedError, LspService, Server};
use tower_service::Service;

use super::backend::Backend;
use super::builder::Builds;

/// Requests wait for their document's worker, so a slow file must not use up the slots of the others.
const CONCURRENT_REQUESTS: usize = 1024;

/// Serves one client until it sends `exit` or closes standard input.
pub async fn serve(builds: Builds) -> ExitCode {
    let (service, socket) = LspService::new(|client| Backend::new(client, builds));
    let (exit, mut exited) = unbounded();
    let server = Server::new(tokio::io::stdin(), tokio::io::stdout(), socket)
        .concurrency_level(CONCURRENT_REQUESTS)
        .serve(Lifecycle { service, shut_down: false, exit });
    tokio::select! {
        Some(status) = exited.next() => status,
        () = server => ExitCode::SUCCESS,
    }
}

/// Accepts `shutdown` with null params, ends at `exit` though standard input is still open, and turns a
/// handler's panic into an error response.
struct Lifecycle {
    service: LspService<Backend>,
    shut_down: bool,
    exit: UnboundedSender<ExitCode>,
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
                self.shut_down = true;
                request = Request::build("shutdown").id(id.clone()).finish();
            }
            ("exit", _) => {
                let status = if self.shut_down { ExitCode::SUCCESS } else { ExitCode::FAILURE };
                self.exit.unbounded_send(status).ok();
            }
            _ => {}
        }
        let failed = |_| Ok(id.map(|id| Response::from_error(id, Error::internal_error())));
        let answer = AssertUnwindSafe(self.service.call(request)).catch_unwind();
        answer.map(|answer| answer.unwrap_or_else(failed)).boxed()
    }
}
