//! Packages a release for this machine's platform: an archive, and the VS Code extension with and without the binary.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use gcnls_tests::root;

/// What the archive holds beside the binary and the completions.
const SHIPPED: [&str; 9] = [
    "README.md",
    "CHANGELOG.md",
    "LICENSE-APACHE",
    "LICENSE-MIT",
    "docs",
    "examples",
    "syntaxes",
    "editors/helix",
    "editors/neovim",
];
const COMPLETIONS: [(&str, &str); 4] =
    [("bash", "gcnls.bash"), ("fish", "gcnls.fish"), ("powershell", "_gcnls.ps1"), ("zsh", "_gcnls")];

#[derive(clap::Args)]
pub struct Dist {
    /// Cargo's profile for the binary
    #[arg(long, default_value = "release")]
    profile: String,
}

impl Dist {
    pub fn run(self) -> io::Result<()> {
        let binary = crate::cargo::build(&["--profile", &self.profile])?;
        let output = root().join("target/dist");
        let name = format!("gcnls-{}-{OS}-{ARCH}", env!("CARGO_PKG_VERSION"));
        fs::create_dir_all(output.join("universal"))?;
        archive(&binary, &name, &output.join(format!("{name}.tar.gz")))?;
        let universal = format!("universal/gcnls-{}.vsix", env!("CARGO_PKG_VERSION"));
        extensions(&binary, &output.join(format!("{name}.vsix")), &output.join(&universal))?;
        println!("wrote {name}.tar.gz, {name}.vsix and {universal} in {}", output.display());
        Ok(())
    }
}

fn archive(binary: &Path, name: &str, output: &Path) -> io::Result<()> {
    let staging = tempfile::tempdir()?;
    let top = staging.path().join(name);
    let tracked = run(Command::new("git").arg("ls-files").args(SHIPPED).current_dir(root()))?;
    for file in String::from_utf8_lossy(&tracked).lines() {
        copy(&root().join(file), &top.join(file))?;
    }
    copy(binary, &top.join(format!("gcnls{EXE_SUFFIX}")))?;
    fs::create_dir(top.join("completions"))?;
    for (shell, file) in COMPLETIONS {
        fs::write(
            top.join("completions").join(file),
            run(Command::new(binary).args(["completions", shell]))?,
        )?;
    }
    run(Command::new("tar").arg("-czf").arg(output).arg(name).current_dir(&staging)).map(drop)
}

/// The universal package has no binary, and runs the one on the `PATH`.
fn extensions(binary: &Path, native: &Path, universal: &Path) -> io::Result<()> {
    let folder = root().join("editors/vscode");
    let bundled = folder.join(format!("bundled/gcnls{EXE_SUFFIX}"));
    for grammar in ["amdgpu.tmLanguage.json", "clrx.tmLanguage.json"] {
        copy(&root().join("syntaxes").join(grammar), &folder.join("bundled").join(grammar))?;
    }
    let npm = || Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
    run(npm().args(["ci", "--no-audit", "--no-fund"]).current_dir(&folder))?;
    let package = |output: &Path, options: &[&str]| {
        run(npm().args(["run", "package", "--", "--out"]).arg(output).args(options).current_dir(&folder))
    };
    copy(binary, &bundled)?;
    package(native, &["--target", &vscode_platform()])?;
    fs::remove_file(bundled)?;
    package(universal, &[]).map(drop)
}

/// This machine's platform under the name that VS Code has for it.
fn vscode_platform() -> String {
    let system = match OS {
        "windows" => "win32",
        "macos" => "darwin",
        "linux" if cfg!(target_env = "musl") => "alpine",
        other => other,
    };
    let processor = match ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        "arm" => "armhf",
        other => other,
    };
    format!("{system}-{processor}")
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::copy(from, to).map(drop)
}

/// What a command prints, if it succeeds.
fn run(command: &mut Command) -> io::Result<Vec<u8>> {
    let output =
        command.output().map_err(|error| io::Error::other(format!("cannot run {command:?}: {error}")))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let [printed, complaints] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    eprintln!("{printed}{complaints}");
    Err(io::Error::other(format!("{command:?} failed")))
}
