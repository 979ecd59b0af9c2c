//! Cuts the client's bytes into messages. After a mistake it finds its way back at the next `Content-Length`.

use std::collections::VecDeque;
use std::io::{BufRead, Read};

const LENGTH_HEADER: &[u8] = b"content-length:";

/// Yields the body of each message, and any JSON that stands where a header should.
pub struct Frames<R> {
    /// Bytes that were read too early.
    unread: VecDeque<u8>,
    input: R,
}

impl<R: BufRead> Frames<R> {
    pub fn new(input: R) -> Self {
        Self { unread: VecDeque::new(), input }
    }

    /// If a body's stated length was too great, it has swallowed the start of the next message. This gives that
    /// back, and says whether there was any.
    pub fn give_back_next(&mut self, body: &mut Vec<u8>) -> bool {
        let Some(start) = find_length_header(body) else { return false };
        // A string in JSON may hold these words, but not the line end after them.
        let is_header = body[start..].iter().find(|byte| b"\n\"".contains(byte)) != Some(&b'"');
        if is_header {
            self.give_back(body.split_off(start));
        }
        is_header
    }

    fn give_back(&mut self, bytes: Vec<u8>) {
        self.unread = bytes.into_iter().chain(self.unread.drain(..)).collect();
    }

    fn reader(&mut self) -> impl BufRead {
        (&mut self.unread).chain(&mut self.input)
    }
}

impl<R: BufRead> Iterator for Frames<R> {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        let mut length = None;
        loop {
            let mut line = Vec::new();
            self.reader().read_until(b'\n', &mut line).ok().filter(|&count| count > 0)?;
            if line.iter().any(|byte| b"{}".contains(byte)) {
                self.give_back_next(&mut line);
                return Some(line);
            }
            if let Some(start) = find_length_header(&line) {
                length = String::from_utf8_lossy(&line[start + LENGTH_HEADER.len()..]).trim().parse().ok();
            } else if let Some(length) = length.filter(|_| line.trim_ascii().is_empty()) {
                let mut body = Vec::new();
                return self.reader().take(length).read_to_end(&mut body).ok().map(|_| body);
            }
        }
    }
}

fn find_length_header(bytes: &[u8]) -> Option<usize> {
    bytes.windows(LENGTH_HEADER.len()).position(|window| window.eq_ignore_ascii_case(LENGTH_HEADER))
}
