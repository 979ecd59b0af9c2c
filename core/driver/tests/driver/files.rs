//! The core reads only through `Files`.

use std::fs;
use std::path::Path;

use gcnls_driver::Mode;
use gcnls_source::Disk;

use crate::{Memory, analyse, messages};

#[test]
fn files_in_memory_hide_the_disk() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let includer = "// gcnls: target=gfx90a\nN = 1\n.include \"part.inc\"\n";
    fs::write(path("k.s"), includer).unwrap();
    fs::write(path("gcnls.toml"), "symbols.N = 2").unwrap();
    fs::write(path("part.inc"), "s_nop N\n").unwrap();
    assert_eq!(analyse(&Disk, path("part.inc"), Mode::Check, "").root(), path("k.s"));

    let memory = Memory([(path("part.inc"), String::from("s_nop N\n").into())].into());
    let alone = analyse(&memory, path("part.inc"), Mode::Check, "--target gfx90a");
    assert_eq!(alone.root(), path("part.inc"));
    assert!(messages(&alone)[0].starts_with("1 undefined-symbol"), "{:?}", messages(&alone));
}

#[test]
fn only_the_disk_and_the_outputs_name_the_file_system() {
    const WAYS_TO_THE_DISK: [&str; 12] = [
        "fs::",
        "Disk.",
        "&Disk",
        "tempfile::",
        ".canonicalize(",
        ".exists(",
        ".is_dir(",
        ".is_file(",
        ".is_symlink(",
        ".read_dir(",
        ".read_link(",
        ".symlink_metadata(",
    ];
    let core = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let exempt =
        ["source/src/disk.rs", "driver/src/output", "present/src/input.rs"].map(|path| core.join(path));
    let entries = |folder: &Path| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut pending: Vec<_> = entries(core).map(|member| member.join("src")).collect();
    let mut checked = 0;
    while let Some(path) = pending.pop() {
        if exempt.contains(&path) {
            continue;
        }
        if path.is_dir() {
            pending.extend(entries(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let starts_word = |at: usize| !text[..at].ends_with(char::is_alphanumeric);
            for way in WAYS_TO_THE_DISK {
                let is_used = text.match_indices(way).any(|(at, _)| way != "fs::" || starts_word(at));
                assert!(!is_used, "{} has `{way}`; ask `Files`", path.display());
            }
            checked += 1;
        }
    }
    assert!(checked > 100, "{checked}");
}
