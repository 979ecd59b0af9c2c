//! The language server: it keeps the open documents and translates between the protocol and `gcnls_ide`.
//!
//! One thread handles messages and applies edits. Each open document has a [`worker`] thread that
//! analyses it and answers its requests, so a slow file delays no other. One more thread runs the
//! [`builder`].

mod abilities;
mod backend;
mod builder;
mod commands;
mod diagnostics;
mod files;
mod framing;
mod message;
mod parent;
mod progress;
mod requests;
mod status;
mod stdio;
mod text;
mod transport;
mod view;
mod worker;
mod workspace;

use std::process::ExitCode;

/// Serves one client on standard input and output, for as long as its process runs.
pub fn serve(client_process: Option<u32>) -> ExitCode {
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(tracing::Level::WARN).init();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().expect("a runtime");
    let (builds, builder) = builder::start();
    let status = runtime.block_on(transport::serve(builds.clone(), client_process));
    // An editor that saves and quits at once still gets its build.
    builds.finish();
    builder.join().ok();
    status
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> std::thread::JoinHandle<()> {
    let thread = std::thread::Builder::new().name(name.to_owned()).stack_size(crate::STACK_SIZE);
    thread.spawn(work).expect("the system starts a thread")
}
