//! Builds the `gcnls` binary for the wheel.
//!
//! maturin builds either a module or a binary, and stable Cargo has no dependency on a binary. A Python script in its
//! place would take longer to start than most builds take.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    if !cfg!(feature = "command") {
        return Ok(());
    }
    for input in ["Cargo.lock", "Cargo.toml", "core", "server"] {
        println!("cargo::rerun-if-changed=../{input}");
    }
    let out = PathBuf::from(variable("OUT_DIR"));
    let binary = build_binary(&out.join("target"))?;
    // An installer puts what a wheel has in this folder on the `PATH`.
    let scripts = out.join(format!("gcnls-{}.data/scripts", variable("CARGO_PKG_VERSION")));
    fs::create_dir_all(&scripts)?;
    fs::copy(&binary, scripts.join(binary.file_name().unwrap_or_default())).map(drop)
}

/// The outer Cargo has locked its own folder, so this one needs another.
fn build_binary(folder: &Path) -> io::Result<PathBuf> {
    let target = variable("TARGET");
    let profile = variable("PROFILE");
    let mut cargo = Command::new(variable("CARGO"));
    cargo.args(["build", "--locked", "--manifest-path", "../server/Cargo.toml", "--target", &target]);
    cargo.args((profile == "release").then_some("--release")).arg("--target-dir").arg(folder);
    cargo.env("CARGO_BUILD_BUILD_DIR", folder);
    if !cargo.status()?.success() {
        return Err(io::Error::other("the `gcnls` binary did not build"));
    }
    let name = if variable("CARGO_CFG_TARGET_OS") == "windows" { "gcnls.exe" } else { "gcnls" };
    Ok(folder.join(target).join(profile).join(name))
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"))
}
