//! A small protocol client that runs the server in a child process.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use url::Url;

/// Only a server that has hung takes this long.
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Client {
    server: Child,
    inbox: Receiver<(Instant, Value)>,
    /// Messages that arrived while another was awaited.
    backlog: VecDeque<Value>,
    versions: HashMap<String, i64>,
    last_id: i64,
    /// What the server said that it can do.
    pub capabilities: Value,
    /// When the last byte of the latest awaited message came, before it was parsed.
    pub arrival: Instant,
}

pub fn uri(path: &Path) -> String {
    Url::from_file_path(path).expect("an absolute path").into()
}

pub fn range(start: (usize, usize), end: (usize, usize)) -> Value {
    let position = |(line, character)| json!({"line": line, "character": character});
    json!({"start": position(start), "end": position(end)})
}

impl Client {
    /// Starts `gcnls` with `folder` as its workspace; `params` adds to those of `initialize`.
    pub fn start(mut gcnls: Command, folder: &Path, mut params: Value) -> Self {
        let mut server = gcnls.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("gcnls starts");
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, inbox) = channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| read(&mut output)).try_for_each(|got| sender.send(got))
        });
        let mut client = Self {
            server,
            inbox,
            backlog: VecDeque::new(),
            versions: HashMap::new(),
            last_id: 0,
            capabilities: Value::Null,
            arrival: Instant::now(),
        };
        params["rootUri"] = uri(folder).into();
        params.as_object_mut().unwrap().entry("capabilities").or_insert(json!({
            "textDocument": {"codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}}},
        }));
        client.capabilities = client.request("initialize", params)["result"]["capabilities"].take();
        client.notify("initialized", json!({}));
        client
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.send_text(&message.to_string());
    }

    /// Sends any text as the body of a message.
    pub fn send_text(&mut self, body: &str) {
        let framed = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        self.server.stdin.as_mut().unwrap().write_all(framed.as_bytes()).expect("the server is running");
    }

    /// The oldest message that is `wanted`.
    fn receive(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(index) = self.backlog.iter().position(&wanted) {
            return self.backlog.remove(index).unwrap();
        }
        loop {
            match self.inbox.recv_timeout(TIMEOUT) {
                Ok((arrival, message)) if wanted(&message) => {
                    self.arrival = arrival;
                    return message;
                }
                Ok((_, message)) => self.backlog.push_back(message),
                Err(error) => panic!("{error}; the server has sent only {:#?}", self.backlog),
            }
        }
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    /// The whole response, with its `result` or its `error`.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.start_request(method, params);
        self.response(id)
    }

    /// Returns its id without waiting for the response.
    pub fn start_request(&mut self, method: &str, params: Value) -> i64 {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    pub fn response(&mut self, id: i64) -> Value {
        self.receive(|message| message["id"] == id && message["method"].is_null())
    }

    /// The params of the messages of that method in the backlog: those that have come, and that no test has awaited.
    pub fn unasked(&self, method: &str) -> Vec<&Value> {
        self.backlog
            .iter()
            .filter(|message| message["method"] == method)
            .map(|message| &message["params"])
            .collect()
    }

    pub fn clear_backlog(&mut self) {
        self.backlog.clear();
    }

    pub fn process_id(&self) -> u32 {
        self.server.id()
    }

    /// The result of a `textDocument/` request at a line and a character; `params` adds to it.
    pub fn ask(&mut self, method: &str, uri: &str, at: (usize, usize), mut params: Value) -> Value {
        params["textDocument"] = json!({"uri": uri});
        params["position"] = range(at, at)["start"].take();
        self.request(&format!("textDocument/{method}"), params)["result"].take()
    }

    /// The params of the next notification of that method for which `wanted` holds.
    pub fn notification(&mut self, method: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        self.receive(|message| message["method"] == method && wanted(&message["params"]))["params"].take()
    }

    /// Answers the server's next request of that method, and returns its params.
    pub fn answer(&mut self, method: &str, result: impl FnOnce(&Value) -> Value) -> Value {
        let mut request = self.receive(|message| message["method"] == method);
        self.send(json!({"id": request["id"], "result": result(&request["params"])}));
        request["params"].take()
    }

    pub fn open(&mut self, uri: &str, text: &str) {
        self.versions.insert(uri.to_owned(), 1);
        let document = json!({"uri": uri, "languageId": "asm", "version": 1, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    pub fn edit(&mut self, uri: &str, range: Value, text: &str) {
        let version = self.versions.get_mut(uri).expect("an open document");
        *version += 1;
        let document = json!({"uri": uri, "version": *version});
        let changes = json!([{"range": range, "text": text}]);
        self.notify("textDocument/didChange", json!({"textDocument": document, "contentChanges": changes}));
    }

    pub fn replace_line(&mut self, uri: &str, line: usize, text: &str) {
        self.edit(uri, range((line, 0), (line + 1, 0)), &format!("{text}\n"));
    }

    pub fn close(&mut self, uri: &str) {
        self.versions.remove(uri);
        self.notify("textDocument/didClose", json!({"textDocument": {"uri": uri}}));
    }

    /// The next diagnostics of a file; of an open one, those of its newest version.
    pub fn diagnostics(&mut self, uri: &str) -> Vec<Value> {
        let version = self.versions.get(uri).copied();
        let wanted = |params: &Value| params["uri"] == uri && params["version"].as_i64() == version;
        serde_json::from_value(
            self.notification("textDocument/publishDiagnostics", wanted)["diagnostics"].take(),
        )
        .unwrap()
    }

    pub fn exit(&mut self) -> ExitStatus {
        self.send(json!({"method": "exit"}));
        self.wait()
    }

    /// Waits for the server to end while its input is still open.
    pub fn wait(&mut self) -> ExitStatus {
        let _input = self.server.stdin.take();
        self.server.wait().unwrap()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).ok();
    }
}

fn read(output: &mut BufReader<ChildStdout>) -> Option<(Instant, Value)> {
    let headers: Vec<String> =
        output.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = headers.iter().find_map(|header| header.strip_prefix("Content-Length: ")?.parse().ok())?;
    let mut body = vec![0; length];
    output.read_exact(&mut body).ok()?;
    Some((Instant::now(), serde_json::from_slice(&body).ok()?))
}
