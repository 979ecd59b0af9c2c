//! Standard input and output. Tokio's would hand every message to its pool of threads several times, which is a
//! tenth of a keystroke's time.
//!
//! Input has a thread that always reads, so a client that is still writing cannot hold up output for good.

use std::io::{self, BufReader, Write};
use std::sync::OnceLock;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use serde::Serialize;
use tower_lsp::lsp_types::notification::Notification;

use super::message::{self, Message};

static INPUT: OnceLock<UnboundedSender<Message>> = OnceLock::new();

/// The client's messages, until it closes standard input or [`close_input`] is called.
pub fn input() -> UnboundedReceiver<Message> {
    let (sender, messages) = unbounded();
    let sender = INPUT.get_or_init(|| sender);
    super::spawn("input", move || {
        let mut messages = message::read(BufReader::with_capacity(1 << 16, io::stdin()));
        messages.try_for_each(|message| sender.unbounded_send(message).map_err(drop)).ok();
        close_input();
    });
    messages
}

/// Ends the input, and with it the session.
pub fn close_input() {
    INPUT.get().inspect(|sender| sender.close_channel());
}

/// Notifies the client from the calling thread, which is sooner than by way of tower-lsp.
pub fn notify<N: Notification>(params: &N::Params) {
    send(&format!(r#"{{"jsonrpc":"2.0","method":"{}","params":{}}}"#, N::METHOD, json(params)));
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the protocol's types are JSON")
}

/// Writes a whole message at once, so those of two threads never mix. A client that cannot be written to has gone.
pub fn send(json: &str) {
    // Rust's standard output is line-buffered, so only a message that ends a line leaves in one write.
    let message = format!("Content-Length: {}\r\n\r\n{json}\n", json.len() + 1);
    let mut stdout = io::stdout().lock();
    if let Err(error) = stdout.write_all(message.as_bytes()).and_then(|()| stdout.flush()) {
        tracing::error!("cannot write to standard output: {error}");
        close_input();
    }
}
