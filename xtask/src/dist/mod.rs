//! Packages a release for this machine's platform: an archive, and the VS Code extension with and without the binary.

mod notices;

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use gcnls_tests::root;

use crate::process::{build_gcnls, output};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];

/// What the archive holds beside the binary, the licences and the completions.
const SHIPPED: [&str; 7] =
    ["README.md", "CHANGELOG.md", "docs", "examples", "syntaxes", "editors/helix", "editors/neovim"];
const COMPLETIONS: [(&str, &str); 4] =
    [("bash", "gcnls.bash"), ("fish", "gcnls.fish"), ("powershell", "_gcnls.ps1"), ("zsh", "_gcnls")];

#[derive(clap::Args)]
pub struct Dist {
    /// Cargo's profile for the binary
    #[arg(long, default_value = "release")]
    profile: String,
    /// On Linux, load the C library at run time, in place of linking it statically
    #[arg(long)]
    dynamic: bool,
}

impl Dist {
    pub fn run(self) -> io::Result<()> {
        let folder = root().join("target/dist");
        let name = format!("gcnls-{VERSION}-{OS}-{ARCH}");
        let staging = tempfile::tempdir()?;
        let payload = staging.path().join("payload");
        self.stage_binary(&payload)?;
        fs::create_dir_all(folder.join("universal"))?;
        archive(&payload, &staging.path().join(&name), &folder.join(format!("{name}.tar.gz")))?;
        output(npm().args(["ci", "--no-audit", "--no-fund"]))?;
        extension(Some(&payload), &folder.join(format!("{name}.vsix")))?;
        let universal = format!("universal/gcnls-{VERSION}.vsix");
        extension(None, &folder.join(&universal))?;
        println!("wrote {name}.tar.gz, {name}.vsix and {universal} in {}", folder.display());
        Ok(())
    }

    /// Fills `payload` with the binary and the notices that must go wherever it goes.
    fn stage_binary(&self, payload: &Path) -> io::Result<()> {
        let notices = payload.join("notices");
        fs::create_dir_all(&notices)?;
        notices::crates(&["--package=gcnls"], &notices)?;
        notices::standard_library(&notices)?;
        let linking: &[&str] = match OS {
            "linux" if self.dynamic => &["-Ctarget-feature=-crt-static"],
            "linux" => {
                notices::glibc(&notices)?;
                // With this, rustc links a static PIE where the platform has them.
                &["-Ctarget-feature=+crt-static"]
            }
            _ => &[],
        };
        copy(&build_gcnls(&self.profile, linking)?, &binary_in(payload))
    }
}

/// A wheel has the binary and the module, and loads the C library at run time.
pub fn wheel_notices() -> io::Result<()> {
    let folder = root().join("python/gcnls/notices");
    recreate(&folder)?;
    notices::crates(
        &["--package=gcnls", "--package=gcnls-python", "--features=gcnls-python/module"],
        &folder,
    )?;
    notices::standard_library(&folder)
}

fn binary_in(folder: &Path) -> PathBuf {
    folder.join(format!("gcnls{EXE_SUFFIX}"))
}

/// `top` is a new folder, whose name the archive's contents get.
fn archive(payload: &Path, top: &Path, archive: &Path) -> io::Result<()> {
    copy(payload, top)?;
    let tracked = output(Command::new("git").arg("ls-files").args(SHIPPED).current_dir(root()))?;
    for file in tracked.lines().chain(LICENCES) {
        copy(&root().join(file), &top.join(file))?;
    }
    fs::create_dir(top.join("completions"))?;
    for (shell, file) in COMPLETIONS {
        let script = output(Command::new(binary_in(payload)).args(["completions", shell]))?;
        fs::write(top.join("completions").join(file), script)?;
    }
    let mut tar = Command::new("tar");
    output(tar.arg("-czf").arg(archive).arg("-C").args(top.parent()).args(top.file_name())).map(drop)
}

/// Without a payload this is the universal package, which runs the `gcnls` on the `PATH`.
fn extension(payload: Option<&Path>, package: &Path) -> io::Result<()> {
    let bundled = root().join("editors/vscode/bundled");
    recreate(&bundled)?;
    for grammar in ["amdgpu.tmLanguage.json", "clrx.tmLanguage.json", "hsail.tmLanguage.json"] {
        copy(&root().join("syntaxes").join(grammar), &bundled.join(grammar))?;
    }
    for licence in LICENCES {
        copy(&root().join(licence), &bundled.join(licence))?;
    }
    fs::create_dir(bundled.join("notices"))?;
    notices::npm_packages(&bundled.join("notices"))?;
    let mut vsce = npm();
    vsce.args(["run", "package", "--", "--out"]).arg(package);
    if let Some(payload) = payload {
        copy(payload, &bundled)?;
        vsce.args(["--target", &vscode_platform()]);
    }
    output(&mut vsce).map(drop)
}

/// A call of npm in the extension's folder.
fn npm() -> Command {
    let mut npm = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
    npm.current_dir(root().join("editors/vscode"));
    npm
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

/// Copies a file, or a folder with all that is in it.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        return fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name))
        });
    }
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::copy(from, to).map(drop)
}

/// Makes a folder of build products anew, so that nothing of an earlier run gets into a package.
fn recreate(folder: &Path) -> io::Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)
}
