//! Standard input and output. Tokio's would hand every message to its pool of threads several times, which is a
//! tenth of a keystroke's time.
//!
//! Input has a thread that always reads, so a client that is still writing cannot hold up output for good.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tower_lsp::lsp_types::notification::Notification;

pub struct Input {
    chunks: UnboundedReceiver<Vec<u8>>,
    unread: VecDeque<u8>,
}

/// Closing the sender's channel ends the input early.
pub fn input() -> (Input, UnboundedSender<Vec<u8>>) {
    let (sender, chunks) = unbounded();
    let closer = sender.clone();
    super::spawn("input", move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = io::stdin().read(&mut buffer) {
            sender.unbounded_send(buffer[..count].to_vec()).ok();
        }
        sender.close_channel();
    });
    (Input { chunks, unread: VecDeque::new() }, closer)
}

impl AsyncRead for Input {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if self.unread.is_empty() {
            self.unread = ready!(self.chunks.poll_next_unpin(context)).unwrap_or_default().into();
        }
        Poll::Ready(self.unread.read(buffer.initialize_unfilled()).map(|count| buffer.advance(count)))
    }
}

/// Notifies the client from the calling thread, which is sooner than by way of tower-lsp.
pub fn notify<N: Notification>(params: &N::Params) {
    let params = serde_json::to_string(params).expect("the protocol's types are JSON");
    send(&format!(r#"{{"jsonrpc":"2.0","method":"{}","params":{params}}}"#, N::METHOD));
}

/// The line end after the JSON has standard output write the message in one piece.
pub fn send(json: &str) {
    write(format!("Content-Length: {}\r\n\r\n{json}\n", json.len() + 1).as_bytes());
}

/// Takes whole messages, so those of two threads never mix. What a client that has gone would have read is dropped.
fn write(messages: &[u8]) {
    let mut stdout = io::stdout().lock();
    stdout.write_all(messages).and_then(|()| stdout.flush()).ok();
}

pub struct Output;

impl AsyncWrite for Output {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        write(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
