//! The language server: it keeps the open documents and translates between the protocol and `core`.
//!
//! One thread handles messages and applies edits: [`transport`] gives notifications to the [`backend`], and requests to
//! the handlers in [`requests`]. Each open document has a [`worker`] thread that analyses it and answers its requests,
//! so a slow file delays no other. The [`builder`], the [`indexer`] and the [`checker`] have a thread each.

mod backend;
mod builder;
mod capabilities;
mod checker;
mod choices;
mod commands;
mod convert;
mod diagnostics;
mod extensions;
mod files;
mod framing;
mod indexer;
mod message;
mod parent;
mod preferences;
mod profiles;
mod progress;
mod recognition;
mod requests;
mod router;
mod snapshot;
mod status;
mod stdio;
mod text;
mod transport;
mod uris;
mod view;
mod worker;
mod workspace;

use std::process::ExitCode;

/// Serves one client on standard input and output, for as long as its process runs.
pub fn serve(client_process: Option<u32>) -> ExitCode {
    #[cfg(target_os = "linux")]
    crate::memory::release_when_idle();
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(tracing::Level::WARN).init();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().expect("a runtime");
    let (builds, builder) = builder::start();
    let status =
        tokio::task::LocalSet::new().block_on(&runtime, transport::serve(builds.clone(), client_process));
    // An editor that saves and quits at once still gets its build.
    builds.finish();
    builder.join().ok();
    status
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> std::thread::JoinHandle<()> {
    let thread = std::thread::Builder::new().name(name.to_owned()).stack_size(crate::STACK_SIZE);
    thread.spawn(work).expect("the system starts a thread")
}

/// Awaits work that would hold up the thread that handles messages. A panic in it is an internal error.
async fn off_thread<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> tower_lsp::jsonrpc::Result<T> {
    let (reply, result) = tokio::sync::oneshot::channel();
    spawn(name, move || drop(reply.send(work())));
    result.await.map_err(|_| tower_lsp::jsonrpc::Error::internal_error())
}
