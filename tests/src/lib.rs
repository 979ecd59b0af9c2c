//! What the end-to-end tests share: the binary under test, the examples and a protocol client.

pub mod client;
pub mod project;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

/// The root of the repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The `gcnls` binary, brought up to date. Cargo builds a binary only for the tests of its own package.
pub fn binary() -> PathBuf {
    static BINARY: LazyLock<PathBuf> = LazyLock::new(|| build("dev"));
    BINARY.clone()
}

/// Builds `gcnls` with one of Cargo's profiles.
pub fn build(profile: &str) -> PathBuf {
    let build = Command::new(env!("CARGO"))
        .args(["build", "--quiet", "--bin", "gcnls", "--message-format=json-render-diagnostics"])
        .args(["--profile", profile])
        .current_dir(root())
        .stderr(Stdio::inherit())
        .output()
        .unwrap();
    assert!(build.status.success(), "gcnls does not build");
    serde_json::Deserializer::from_slice(&build.stdout)
        .into_iter::<serde_json::Value>()
        .find_map(|message| message.unwrap()["executable"].as_str().map(PathBuf::from))
        .expect("cargo names the binary that it built")
}

/// A call of `gcnls` that keeps its record of outputs away from the user's cache folder.
pub fn gcnls() -> Command {
    let binary = binary();
    let mut command = Command::new(&binary);
    command.env("XDG_CACHE_HOME", binary.with_file_name("test-cache"));
    command
}

/// Runs a script of `sh` in a folder. `$GCNLS` is the binary, and keeps its record of outputs in `cache` there.
pub fn shell(folder: &Path, script: &str) -> Output {
    let mut command = Command::new("sh");
    command.args(["-c", &script.replace("$GCNLS", "\"$GCNLS\"")]).current_dir(folder);
    command.env("GCNLS", binary()).env("XDG_CACHE_HOME", folder.join("cache")).output().unwrap()
}

/// The example kernels. Each states its target.
pub fn examples() -> Vec<PathBuf> {
    let entries = fs::read_dir(root().join("examples")).unwrap().map(|entry| entry.unwrap().path());
    let mut sources: Vec<_> = entries.filter(|path| path.extension().is_some_and(|end| end == "s")).collect();
    sources.sort();
    sources
}
