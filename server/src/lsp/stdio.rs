//! Standard input and output, each on a thread of its own. Tokio's would hand every message to its pool of
//! threads several times, which is a tenth of a keystroke's time.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::pin::Pin;
use std::sync::mpsc::{Sender, channel};
use std::task::{Context, Poll, ready};
use std::thread::JoinHandle;

use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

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

/// Never blocks or fails: what a client that has gone would have read is dropped.
#[derive(Clone)]
pub struct Output(Sender<Vec<u8>>);

impl Output {
    /// Takes whole messages, so those of two senders never mix.
    pub fn send(&self, messages: Vec<u8>) {
        self.0.send(messages).ok();
    }
}

/// The thread ends when the output has been dropped and all is written.
pub fn output() -> (Output, JoinHandle<()>) {
    let (sender, chunks) = channel::<Vec<u8>>();
    let writer = super::spawn("output", move || {
        let mut stdout = io::stdout().lock();
        chunks.iter().try_for_each(|chunk| stdout.write_all(&chunk).and_then(|()| stdout.flush())).ok();
    });
    (Output(sender), writer)
}

impl AsyncWrite for Output {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.send(bytes.to_vec());
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
