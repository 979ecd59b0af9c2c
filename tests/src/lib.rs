//! What the tests in `server/tests` and the benchmark share: the tools, the examples and a protocol client.

pub mod client;
pub mod includers;
pub mod project;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

/// The root of the repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The `gcnls` binary. Cargo builds it for the tests of its own package, and gives them its path.
pub fn binary() -> PathBuf {
    env::var_os("CARGO_BIN_EXE_gcnls").expect("Cargo runs this as a test of the package `gcnls`").into()
}

/// One of LLVM 22's tools, such as `llvm-mc`: that in the folder `GCNLS_LLVM_BIN`, or else `llvm-mc-22` on the `PATH`.
pub fn llvm_tool(name: &str) -> PathBuf {
    match env::var_os("GCNLS_LLVM_BIN").filter(|folder| !folder.is_empty()) {
        Some(folder) => Path::new(&folder).join(name),
        None => format!("{name}-22").into(),
    }
}

/// A call of an [`llvm_tool`].
pub fn llvm(name: &str) -> Command {
    Command::new(llvm_tool(name))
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
