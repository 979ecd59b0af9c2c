//! Runs the programs that the chores need.

use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use gcnls_tests::root;
use serde_json::Value;

/// What a command prints, if it succeeds. Its standard error goes to ours.
pub fn output(command: &mut Command) -> io::Result<String> {
    let output = command.stderr(Stdio::inherit()).output().map_err(|error| cannot_run(command, &error))?;
    if !output.status.success() {
        eprint!("{}", String::from_utf8_lossy(&output.stdout));
        return Err(io::Error::other(format!("{command:?} failed")));
    }
    String::from_utf8(output.stdout).map_err(io::Error::other)
}

pub fn cannot_run(command: &Command, error: &io::Error) -> io::Error {
    io::Error::other(format!("cannot run {}: {error}", command.get_program().display()))
}

pub fn cargo(subcommand: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([subcommand, "--locked"]).current_dir(root());
    cargo
}

/// Builds the `gcnls` binary with one of Cargo's profiles and these options of rustc, and returns its path.
pub fn build_gcnls(profile: &str, rustc_options: &[&str]) -> io::Result<PathBuf> {
    let mut build = cargo("rustc");
    build.args(["--package=gcnls", "--bin=gcnls", "--message-format=json-render-diagnostics"]);
    let messages = output(build.args(["--profile", profile, "--"]).args(rustc_options))?;
    let mut messages = serde_json::Deserializer::from_str(&messages).into_iter::<Value>().flatten();
    let binary = messages.find_map(|message| message["executable"].as_str().map(PathBuf::from));
    binary.ok_or_else(|| io::Error::other("Cargo did not name the binary that it built"))
}
