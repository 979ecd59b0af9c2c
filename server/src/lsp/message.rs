//! Reads the client's messages, and says what is lost with one that cannot be read.

use std::io::BufRead;

use serde::Deserialize;
use serde_json::Value;
use tower_lsp::jsonrpc::{Error, Id, Request, Response};
use tower_lsp::lsp_types::notification::{DidChangeTextDocument, DidOpenTextDocument, Notification};
use tower_lsp::lsp_types::{DidChangeTextDocumentParams, DidOpenTextDocumentParams, Url};

use super::framing::Frames;

pub enum Message {
    /// A request or a notification.
    Call(Request),
    Response(Response),
    Malformed(Malformed),
}

pub struct Malformed {
    pub error: Error,
    /// The id to respond with; `None` for what is plainly a notification.
    pub id: Option<Id>,
    /// The document whose text it opened or changed.
    pub edited: Option<Url>,
}

pub fn read(input: impl BufRead) -> impl Iterator<Item = Message> {
    let mut frames = Frames::new(input);
    std::iter::from_fn(move || {
        let mut body = frames.next()?;
        let message = parse(&body);
        let was_too_long = matches!(message, Message::Malformed(_)) && frames.give_back_next(&mut body);
        Some(if was_too_long { parse(&body) } else { message })
    })
}

fn parse(body: &[u8]) -> Message {
    let text = String::from_utf8_lossy(body);
    let json = serde_json::from_str(&text).or_else(|_| serde_json::from_str(&without_lone_surrogates(&text)));
    let (kind, reason) = match json.map(classify) {
        Ok(Ok(message)) => return message,
        Ok(Err(reason)) => (Error::invalid_request(), reason),
        Err(reason) => (Error::parse_error(), reason),
    };
    let method = salvage::<String>(&text, "method");
    let is_edit =
        [DidOpenTextDocument::METHOD, DidChangeTextDocument::METHOD].iter().any(|name| text.contains(name));
    Message::Malformed(Malformed {
        error: Error { message: reason.to_string().into(), ..kind },
        // The id of a response is the server's own, and must not be answered.
        id: if method.is_some() { salvage(&text, "id") } else { Some(Id::Null) },
        edited: salvage(&text, "uri").filter(|_| is_edit),
    })
}

fn classify(json: Value) -> serde_json::Result<Message> {
    // tower-lsp silently drops a notification with bad parameters, so those that carry text are checked here.
    match json.get("method").map(Value::as_str) {
        None => return serde_json::from_value(json).map(Message::Response),
        Some(Some(DidOpenTextDocument::METHOD)) => {
            drop(DidOpenTextDocumentParams::deserialize(&json["params"])?)
        }
        Some(Some(DidChangeTextDocument::METHOD)) => {
            drop(DidChangeTextDocumentParams::deserialize(&json["params"])?)
        }
        Some(_) => {}
    }
    serde_json::from_value(json).map(Message::Call)
}

/// The value after the first such key in text that may be broken elsewhere.
fn salvage<T: serde::de::DeserializeOwned>(text: &str, key: &str) -> Option<T> {
    let value = text.split_once(&format!("\"{key}\""))?.1.trim_start().strip_prefix(':')?;
    T::deserialize(&mut serde_json::Deserializer::from_str(value)).ok()
}

/// An editor's buffer can hold half of a UTF-16 pair, and a Rust string cannot. U+FFFD takes its place, and is one
/// unit long too, so positions stay right.
fn without_lone_surrogates(json: &str) -> String {
    const ESCAPE_LENGTH: usize = r"\u0000".len();
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix(r"\u")?.get(..4)?, 16).ok();
    let mut mended = String::new();
    let mut rest = json;
    while let Some(start) = rest.find('\\') {
        let (before, escape) = rest.split_at(start);
        let (length, replacement) = match (unit(escape), escape.get(ESCAPE_LENGTH..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (2 * ESCAPE_LENGTH, None),
            (Some(0xd800..0xe000), _) => (ESCAPE_LENGTH, Some(r"\ufffd")),
            _ => (if escape.starts_with(r"\\") { 2 } else { 1 }, None),
        };
        mended.extend([before, replacement.unwrap_or(&escape[..length])]);
        rest = &escape[length..];
    }
    mended + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    const PING: &str = r#"{"jsonrpc":"2.0","method":"ping"}"#;

    fn framed(body: &str) -> String {
        format!("Content-Length: {}\r\n\r\n{body}", body.len())
    }

    /// What is read from `start` and one good message after it.
    fn outline(start: &str) -> String {
        let word = |message| match message {
            Message::Call(request) => request.method().to_owned(),
            Message::Response(_) => "response".into(),
            Message::Malformed(Malformed { id, .. }) => id.map_or("lost".into(), |id| format!("lost:{id}")),
        };
        read([start, &framed(PING)].concat().as_bytes()).map(word).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_mistake_costs_no_later_message() {
        let length = PING.len();
        for (start, expected) in [
            (format!("content-length:{length}\ncontent-type: x\n\n{PING}\r\n"), "ping ping"),
            (format!("Content-Length: {}\r\n\r\n{PING}", length + 30), "ping ping"),
            (format!("Content-Length: {}\r\n\r\n{PING}", length - 3), "lost:null lost:null ping"),
            (format!("Content-Length: many\r\n\r\n{PING}"), "ping ping"),
            (framed("{oops"), "lost:null ping"),
            (framed(""), "lost:null ping"),
            (framed("[1]"), "lost:null ping"),
            (framed(r#"{"id":7,"method":"hover",}"#), "lost:7 ping"),
            (framed(r#"{"method":"x","params":"Content-Length: 9",}"#), "lost ping"),
            (framed(r#"{"jsonrpc":"2.0","id":1,"result":null}"#), "response ping"),
        ] {
            assert_eq!(outline(&start), expected, "{start}");
        }
    }

    #[test]
    fn only_half_a_pair_is_replaced() {
        let mended = without_lone_surrogates(r#""\ud83d \ud83d\ude00 \ude00 \\ud83d \n""#);
        assert_eq!(serde_json::from_str::<String>(&mended).unwrap(), "\u{fffd} 😀 \u{fffd} \\ud83d \n");
    }
}
