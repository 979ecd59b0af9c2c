//! Links the binary statically on Linux, as loading libraries and relocating take a quarter of a small build's time.
//!
//! Rust's `crt-static` does the same, but only a command-line flag or a build for a named target can turn it on.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

/// The shared libraries that Rust's own library asks for, and the archives that stand in for each.
const STAND_INS: [(&str, &str); 3] =
    [("libc.so", "-l:libc.a -lgcc_eh -lgcc"), ("libm.so", "-l:libm.a"), ("libgcc_s.so", "-lgcc_eh")];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    let (target, folder) = (variable("TARGET"), variable("OUT_DIR"));
    if target != variable("HOST") || !target.ends_with("-linux-gnu") || !has_static_libc() {
        return Ok(());
    }
    for (library, archives) in STAND_INS {
        fs::write(Path::new(&folder).join(library), format!("GROUP({archives})\n"))?;
    }
    for argument in ["-static", "-no-pie", &format!("-L{folder}")] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}

/// Some distributions keep it in a package of its own.
fn has_static_libc() -> bool {
    Command::new("cc")
        .arg("-print-file-name=libc.a")
        .output()
        .is_ok_and(|found| found.stdout.starts_with(b"/"))
}
