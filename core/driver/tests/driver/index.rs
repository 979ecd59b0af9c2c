//! The index, kept current through any changes, gives what a new one gives.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use gcnls_driver::Settings;
use gcnls_driver::workspace::{Includer, Index};
use gcnls_source::{Disk, Files};

const FILES: [&str; 8] = ["a.s", "b.s", "x.inc", "y.h", "sub/c.s", "sub/x.inc", "sub/y.h", "gcnls.toml"];
const NAMES: [&str; 6] = ["x.inc", "y.h", "sub/x.inc", "../x.inc", "../y.h", "b.s"];
const SETTINGS: [&str; 3] =
    ["", "include = ['sub']", "[configurations.p]\n[configurations.q]\ninclude = ['.']"];

fn includers(index: &Index, workspace: &[PathBuf]) -> Vec<Vec<Includer>> {
    let graph = index.graph(&Disk, workspace, &Settings::default());
    FILES.iter().map(|name| graph.includers(&Disk.real_path(&workspace[0].join(name)))).collect()
}

fn change(path: &Path, random: &mut fastrand::Rng) {
    let text = match random.usize(..4) {
        0 => return drop(fs::remove_file(path)),
        _ if path.ends_with("gcnls.toml") => random.choice(SETTINGS).unwrap().into(),
        count => (1..count)
            .map(|_| format!(".include \"{}\"\n", random.choice(NAMES).unwrap()))
            .collect::<String>(),
    };
    fs::write(path, text).unwrap();
}

#[test]
fn any_reported_changes_give_what_a_fresh_scan_gives() {
    let folder = tempfile::tempdir().unwrap();
    let never = &AtomicBool::new(false);
    fs::create_dir(folder.path().join("sub")).unwrap();
    let workspace = &[folder.path().to_owned()];
    let kept = Index::default();
    let mut random = fastrand::Rng::with_seed(1);
    let mut edges = 0;
    for round in 0..300 {
        let path = folder.path().join(random.choice(FILES).unwrap());
        change(&path, &mut random);
        kept.refresh(&Disk, &path, workspace);
        let fresh = Index::default();
        fresh.scan_workspace(&Disk, workspace, never);
        let expected = includers(&fresh, workspace);
        assert_eq!(includers(&kept, workspace), expected, "round {round}");
        edges += expected.concat().len();
    }
    assert!(edges > 300, "{edges}");
}

#[test]
fn an_include_is_found_as_the_assembler_finds_it() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("lib/x.inc", ""),
        ("beside/x.inc", ""),
        ("beside/plain.s", "start: .include \"x.inc\"\r\n"),
        ("beside/comment.s", "// gcnls: include=../lib\n\t.include\t\"x.inc\"\n"),
        ("beside/disabled.s", "; .include \"x.inc\"\n// .include \"x.inc\"\n"),
        ("lost.s", ".include \"x.inc\"\n.include \"only.inc\"\n"),
        ("lib/only.inc", ""),
    ] {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    }
    let workspace = &[folder.path().to_owned()];
    let index = Index::default();
    index.scan_workspace(&Disk, workspace, &AtomicBool::new(false));
    let graph = index.graph(&Disk, workspace, &Settings::default());
    let of = |name| graph.includers(&Disk.real_path(&folder.path().join(name)));
    assert_eq!(of("lib/x.inc"), [Includer::new(folder.path().join("beside/comment.s"))]);
    assert_eq!(of("beside/x.inc"), [Includer::new(folder.path().join("beside/plain.s"))]);
    assert!(
        matches!(&of("lib/only.inc")[..], [Includer { assumed_folder: Some(lib), .. }] if lib.ends_with("lib"))
    );
}

#[test]
fn the_settings_of_a_source_without_includes_are_shared_too() {
    let folder = tempfile::tempdir().unwrap();
    ["k.s", "gcnls.toml"].iter().for_each(|name| fs::write(folder.path().join(name), "").unwrap());
    let workspace = &[folder.path().to_owned()];
    let index = Index::default();
    index.scan_workspace(&Disk, workspace, &AtomicBool::new(false));
    let graph = index.graph(&Disk, workspace, &Settings::default());
    assert!(graph.shared_files().any(|file| file == Disk.real_path(&folder.path().join("gcnls.toml"))));
}
