//! The licences of what a package contains beside our own code. Each function writes its part into a folder, and fails
//! if a licence cannot be found.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use serde_json::Value;

use super::{copy, npm};
use crate::process::{cargo, output};

/// How the names of files with a licence or a notice start, in capitals.
const NOTICE_FILES: [&str; 6] = ["COPYING", "COPYRIGHT", "LICEN", "NOTICE", "THIRDPARTY", "UNLICENSE"];

/// Where distributions keep glibc's copyright notices and the LGPL: Debian and its kin, then Fedora and its kin.
const GLIBC_NOTICES: [[&str; 2]; 2] = [
    ["/usr/share/doc/libc6/copyright", "/usr/share/common-licenses/LGPL-2.1"],
    ["/usr/share/licenses/glibc/LICENSES", "/usr/share/licenses/glibc/COPYING.LIB"],
];

/// A crate or an npm package.
struct Package {
    /// Its name, version and licence.
    title: String,
    folder: PathBuf,
}

impl Package {
    /// `cargo metadata` and `package.json` have the same names for these fields.
    fn new(manifest: &Value, folder: &Path) -> Self {
        let field = |key| manifest[key].as_str().unwrap_or("see below");
        let title = format!("{} {} ({})", field("name"), field("version"), field("license"));
        Self { title, folder: folder.into() }
    }
}

/// The crates that are linked into some of ours on this platform. `selection` names those to Cargo.
pub fn crates(selection: &[&str], folder: &Path) -> io::Result<()> {
    // `cargo metadata` also lists those that only tests or other members of the workspace turn on.
    let tree = output(cargo("tree").args(selection).args(["--edges=normal,no-proc-macro", "--prefix=none"]))?;
    let linked: BTreeSet<_> =
        tree.lines().filter_map(|line| line.trim_end_matches(" (*)").split_once(" v")).collect();
    let metadata = output(cargo("metadata").args([
        "--format-version=1",
        "--all-features",
        "--filter-platform=host-tuple",
    ]))?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let third_party = |manifest: &Value| {
        let id = (manifest["name"].as_str()?, manifest["version"].as_str()?);
        let folder = Path::new(manifest["manifest_path"].as_str()?).parent()?;
        (linked.contains(&id) && !manifest["source"].is_null()).then(|| Package::new(manifest, folder))
    };
    let packages: Vec<_> =
        metadata["packages"].as_array().into_iter().flatten().filter_map(third_party).collect();
    fs::write(folder.join("crates.txt"), collect(&packages)?)
}

/// The npm packages that are bundled into the extension's script.
pub fn npm_packages(folder: &Path) -> io::Result<()> {
    let listing = output(npm().args(["ls", "--omit=dev", "--all", "--parseable"]))?;
    let mut packages = Vec::new();
    // The first is the extension itself.
    for package in listing.lines().skip(1).map(Path::new) {
        let manifest = serde_json::from_str(&read(&package.join("package.json"))?)?;
        packages.push(Package::new(&manifest, package));
    }
    fs::write(folder.join("npm-packages.txt"), collect(&packages)?)
}

/// The toolchain's own notice for the standard library, and each licence that it names.
pub fn standard_library(folder: &Path) -> io::Result<()> {
    let sysroot = output(Command::new("rustc").args(["--print", "sysroot"]))?;
    let documents = Path::new(sysroot.trim()).join("share/doc/rust");
    let notice = read(&documents.join("COPYRIGHT-library.html"))?;
    let folder = folder.join("rust-standard-library");
    fs::create_dir_all(&folder)?;
    for entry in fs::read_dir(documents.join("licenses"))? {
        let name = entry?.file_name().display().to_string();
        if notice.contains(name.trim_end_matches(".txt")) {
            copy(&documents.join("licenses").join(&name), &folder.join(name))?;
        }
    }
    fs::write(folder.join("COPYRIGHT.html"), notice)
}

/// This machine's glibc, for a binary that links it statically.
pub fn glibc(folder: &Path) -> io::Result<()> {
    let is_there = |files: &&[&str; 2]| files.iter().all(|file| Path::new(file).exists());
    let files = GLIBC_NOTICES.iter().find(is_there).ok_or_else(|| {
        io::Error::other("cannot find glibc's licence, which a static binary must come with; pass --dynamic")
    })?;
    let version = output(Command::new("getconf").arg("GNU_LIBC_VERSION"))?;
    let release = read(Path::new("/etc/os-release"))?;
    let system = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME=")).unwrap_or("this system");
    let mut text = format!(
        "The gcnls binary contains the GNU C Library, which is under the LGPL 2.1 or later.\n\
         It is {} as {system} ships it, and that distribution has its source.\n\
         To use gcnls with another version of the library, build it from its source with `cargo build --release`.\n\n\
         The binary also contains GCC's runtime library, under the GPL 3 with the GCC Runtime Library Exception.\n",
        version.trim()
    );
    for file in files {
        text += &format!("\n{}\n{}", rule(), read(Path::new(file))?);
    }
    fs::write(folder.join("glibc.txt"), text)
}

/// Each distinct text once, under the packages that have it.
fn collect(packages: &[Package]) -> io::Result<String> {
    let mut by_text = BTreeMap::<String, BTreeSet<&str>>::new();
    for Package { title, folder } in packages {
        let files = notice_files(folder)?;
        if files.is_empty() {
            return Err(io::Error::other(format!("{title} has no licence file in {}", folder.display())));
        }
        for file in files {
            by_text.entry(read(&file)?.trim_end().to_owned()).or_default().insert(title);
        }
    }
    let mut sections: Vec<_> =
        by_text.into_iter().map(|(text, titles)| (Vec::from_iter(titles).join("\n"), text)).collect();
    sections.sort();
    let rule = rule();
    Ok(sections.iter().map(|(titles, text)| format!("{rule}\n{titles}\n{rule}\n\n{text}\n\n")).collect())
}

/// Those in subfolders too, where a crate keeps the C code that it contains.
fn notice_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().display().to_string().to_uppercase();
        if !path.is_dir() {
            let is_notice = NOTICE_FILES.iter().any(|start| name.starts_with(start));
            files.extend(is_notice.then_some(path));
        } else if name != "NODE_MODULES" {
            files.extend(notice_files(&path)?);
        }
    }
    Ok(files)
}

fn rule() -> String {
    "=".repeat(80)
}

fn read(file: &Path) -> io::Result<String> {
    fs::read_to_string(file)
        .map_err(|error| io::Error::other(format!("cannot read {}: {error}", file.display())))
}

#[test]
fn each_text_is_kept_once_and_a_package_without_any_is_refused() {
    let scratch = tempfile::tempdir().unwrap();
    let package = |name: &str, files: &[(&str, &str)]| {
        let folder = scratch.path().join(name);
        for (file, text) in files {
            fs::create_dir_all(folder.join(file).parent().unwrap()).unwrap();
            fs::write(folder.join(file), text).unwrap();
        }
        Package { title: name.into(), folder }
    };
    let plain = package("plain", &[("LICENSE-MIT", "shared terms\n"), ("lib.rs", "code")]);
    let wrapper = package("wrapper", &[("License.txt", "shared terms"), ("c/COPYING", "vendored terms")]);
    let text = collect(&[plain, wrapper]).unwrap();
    let lines: Vec<_> = text.lines().filter(|line| line.contains(char::is_alphabetic)).collect();
    assert_eq!(lines, ["plain", "wrapper", "shared terms", "wrapper", "vendored terms"]);
    let refusal = collect(&[package("bare", &[("lib.rs", "code")])]).unwrap_err();
    assert!(refusal.to_string().starts_with("bare has no licence file"));
}
