//! Builds the `gcnls` binary.

use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use gcnls_tests::root;
use serde_json::Value;

pub fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root());
    cargo
}

/// Runs `cargo build` with these options, and returns the path of the binary.
pub fn build(options: &[&str]) -> io::Result<PathBuf> {
    let mut build = cargo();
    build.args(["build", "--locked", "--package", "gcnls", "--message-format=json-render-diagnostics"]);
    let output = build.args(options).stderr(Stdio::inherit()).output()?;
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let binary = messages.flatten().find_map(|message| message["executable"].as_str().map(PathBuf::from));
    binary.filter(|_| output.status.success()).ok_or_else(|| io::Error::other("gcnls does not build"))
}
