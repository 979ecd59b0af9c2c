//! Packages a release for this machine's platform: an archive, and the VS Code extension.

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
        let (binary, output) = (gcnls_tests::build(&self.profile), root().join("target/dist"));
        let name = format!("gcnls-{}-{OS}-{ARCH}", env!("CARGO_PKG_VERSION"));
        fs::create_dir_all(&output)?;
        archive(&binary, &name, &output.join(format!("{name}.tar.gz")))?;
        extension(&binary, &output.join(format!("{name}.vsix")))?;
        println!("wrote {name}.tar.gz and {name}.vsix in {}", output.display());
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

fn extension(binary: &Path, output: &Path) -> io::Result<()> {
    let folder = root().join("editors/vscode");
    copy(binary, &folder.join(format!("bundled/gcnls{EXE_SUFFIX}")))?;
    for grammar in ["amdgpu.tmLanguage.json", "clrx.tmLanguage.json"] {
        copy(&root().join("syntaxes").join(grammar), &folder.join("bundled").join(grammar))?;
    }
    let npm = || Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
    run(npm().args(["ci", "--no-audit", "--no-fund"]).current_dir(&folder))?;
    run(npm().args(["run", "package", "--", "--out"]).arg(output).current_dir(&folder)).map(drop)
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
