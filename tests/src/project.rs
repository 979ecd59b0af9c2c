//! A folder of files with a server on it, for tests of several files.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::client::{Client, range, uri};

/// The line of a [`kernel`] on which its body starts.
pub const BODY: usize = 6;

/// A whole kernel for gfx90a. `head` is one line.
pub fn kernel(head: &str, body: &str) -> String {
    format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--gfx90a\"\n{head}\n.globl main\n.p2align 8\n.type main,@function\nmain:\n\
         {body}\ns_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel main\n.amdhsa_next_free_vgpr 8\n\
         .amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 8\n.end_amdhsa_kernel\n"
    )
}

pub struct Project {
    pub client: Client,
    pub folder: TempDir,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        Self::with(json!({}), files)
    }

    /// `params` adds to those of `initialize`.
    pub fn with(params: Value, files: &[(&str, &str)]) -> Self {
        // Clients escape these characters in URIs in different ways.
        let folder = tempfile::Builder::new().prefix("c++ ").tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
        }
        Self { client: Client::start(crate::gcnls(), folder.path(), params), folder }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn uri(&self, name: &str) -> String {
        uri(&self.path(name))
    }

    /// The path of a URI from the project's folder.
    pub fn name(&self, uri: &str) -> String {
        uri.strip_prefix(&format!("{}/", self.uri(""))).unwrap_or(uri).to_owned()
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Opens the saved text, and gives its problems.
    pub fn open(&mut self, name: &str) -> Vec<String> {
        self.client.open(&self.uri(name), &self.text(name));
        self.problems(name)
    }

    /// The line and message of each error and warning in the file's next diagnostics.
    pub fn problems(&mut self, name: &str) -> Vec<String> {
        let diagnostics = self.client.diagnostics(&self.uri(name));
        let serious = diagnostics.iter().filter(|found| found["severity"].as_i64() <= Some(2));
        serious
            .map(|found| format!("{} {}", found["range"]["start"]["line"], text(&found["message"])))
            .collect()
    }

    /// Changes a file behind the editor's back.
    pub fn write(&self, name: &str, text: &str) {
        let staged = self.path(".staged");
        fs::write(&staged, text).and_then(|()| fs::rename(staged, self.path(name))).unwrap();
    }

    pub fn save(&mut self, name: &str, text: &str) {
        self.write(name, text);
        self.client.notify("textDocument/didSave", json!({"textDocument": {"uri": self.uri(name)}}));
    }

    /// Tells the server that a file has changed, as an editor's file watcher does.
    pub fn report_change(&mut self, name: &str) {
        let changes = json!([{"uri": self.uri(name), "type": 2}]);
        self.client.notify("workspace/didChangeWatchedFiles", json!({"changes": changes}));
    }

    /// The params of a request at the first mention of `word` in the saved file.
    pub fn at(&self, name: &str, word: &str) -> Value {
        let text = self.text(name);
        let at =
            text.lines().enumerate().find_map(|(number, line)| Some((number, line.find(word)?))).unwrap();
        json!({"textDocument": {"uri": self.uri(name)}, "position": range(at, at)["start"]})
    }

    pub fn message(&mut self) -> String {
        text(&self.client.notification("window/showMessage", |_| true)["message"])
    }

    /// The next status of a file in which `key` has that value.
    pub fn status(&mut self, name: &str, key: &str, value: &str) -> Value {
        let uri = self.uri(name);
        self.client.notification("gcnls/status", |status| status["uri"] == uri && status[key] == value)
    }

    pub fn command(&mut self, command: &str, name: &str, argument: impl Into<Value>) -> Value {
        let params = json!({"command": command, "arguments": [self.uri(name), argument.into()]});
        self.client.request("workspace/executeCommand", params)
    }

    /// Ends the server, which finishes its builds first.
    pub fn quit(&mut self) {
        self.client.request("shutdown", Value::Null);
        assert!(self.client.exit().success());
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string")).to_owned()
}
