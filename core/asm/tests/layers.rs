//! The shape of the crate, read from its source.

use std::fs;
use std::path::{Path, PathBuf};

fn source_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The text of each Rust file of a module.
fn files(path: &Path) -> Vec<(PathBuf, String)> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|extension| extension != "rs") => Vec::new(),
        Err(_) => vec![(path.into(), fs::read_to_string(path.with_extension("rs")).unwrap())],
    }
}

/// The modules in the order in which `lib.rs` declares them.
fn layers() -> Vec<String> {
    let root = fs::read_to_string(source_folder().join("lib.rs")).unwrap();
    let name =
        |line: &str| Some(line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';')?.into());
    root.lines().filter_map(name).collect()
}

fn code_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim_start().starts_with("//"))
}

#[test]
fn a_module_uses_only_those_before_it() {
    let layers = layers();
    let mut checked = 0;
    for (level, layer) in layers.iter().enumerate() {
        for (path, text) in files(&source_folder().join(layer)) {
            for rest in code_lines(&text).flat_map(|line| line.split("crate::").skip(1)) {
                let used = match rest.strip_prefix('{') {
                    Some(list) => list.split('}').next().unwrap(),
                    None => rest.split(|character: char| !character.is_alphanumeric()).next().unwrap(),
                };
                for module in used.split(", ") {
                    let is_lower = layers[..=level].iter().any(|lower| lower == module);
                    assert!(
                        is_lower,
                        "{} uses `crate::{module}`, which is no module before its own",
                        path.display()
                    );
                    checked += 1;
                }
            }
        }
    }
    assert!(checked > 100, "only {checked} paths were found");
}

#[test]
fn shared_code_asks_the_table_of_quirks_and_not_for_the_dialect() {
    let may_ask = ["asm/src/dialect.rs", "asm/src/assembler/frontend.rs", "ide/src/editor/glossary.rs"];
    let tests_dialect = |line: &str| {
        let is_test = ["==", "!=", "matches!", "if let"].iter().any(|test| line.contains(test));
        let is_arm = line.split_once("=>").is_some_and(|(pattern, _)| names_dialect(pattern));
        is_arm || is_test && names_dialect(line)
    };
    let core = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let crates = ["asm", "flow", "object", "driver", "ide"];
    let asking: Vec<_> = crates
        .iter()
        .flat_map(|name| files(&core.join(name).join("src")))
        .filter(|(_, text)| code_lines(text).any(tests_dialect))
        .map(|(path, _)| path)
        .collect();
    let (known, others): (Vec<_>, Vec<_>) =
        asking.into_iter().partition(|path| may_ask.iter().any(|known| path.ends_with(known)));
    assert_eq!(others, [] as [PathBuf; 0]);
    assert_eq!(known.len(), may_ask.len(), "found only {known:?}");
}

fn names_dialect(code: &str) -> bool {
    code.contains("Dialect::Llvm") || code.contains("Dialect::Clrx")
}
