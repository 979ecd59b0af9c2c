//! Objects, beside those of llvm-mc and ld.lld.

use std::fs;
use std::path::Path;

use gcnls_tests::{examples, root};
use tempfile::TempDir;

/// Runs a line of words in `folder`, and returns what it printed.
#[track_caller]
fn run(folder: &TempDir, line: &str) -> String {
    let (program, arguments) = line.split_once(' ').unwrap();
    let mut command = if program == "gcnls" { gcnls_tests::gcnls() } else { gcnls_tests::llvm(program) };
    let output = command.args(arguments.split(' ')).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A folder with `source` as `k.s`, and the flags with which llvm-mc builds it.
fn folder_with(source: &Path) -> (TempDir, String) {
    let (folder, text) = (tempfile::tempdir().unwrap(), fs::read_to_string(source).unwrap());
    fs::write(folder.path().join("k.s"), &text).unwrap();
    // LLVM has no register variables.
    if text.contains(".regvar") {
        fs::write(folder.path().join("k.s"), run(&folder, "gcnls expand k.s")).unwrap();
    }
    let mut id = text.split_once("amdhsa--").unwrap().1.split_once('"').unwrap().0.split(':');
    let flags = format!("-triple=amdgcn-amd-amdhsa -filetype=obj -mcpu={}", id.next().unwrap());
    let modes = id.map(|mode| mode.split_at(mode.len() - 1));
    (folder, modes.fold(flags, |flags, (mode, sign)| format!("{flags} -mattr={sign}{mode}")))
}

/// What a loader sees: the flags, the loaded bytes at their addresses, and the symbols in any order.
fn loaded(folder: &TempDir, file: &str) -> Vec<String> {
    let bytes = run(folder, &format!("llvm-readelf -x .note -x .text -x .rodata -x .data {file}"));
    let symbols = run(folder, &format!("llvm-nm --dynamic --print-size {file}"));
    let header = fs::read(folder.path().join(file)).unwrap();
    vec![format!("{:x?} {:x?}", &header[..24], &header[48..52]), bytes, symbols]
}

#[test]
#[ignore = "needs LLVM 22"]
fn code_objects_match_and_ld_lld_links_relocatable_ones() {
    let fixtures = ["linked.s", "gfx1250.s"].map(|name| root().join("core/object/tests/objects").join(name));
    for source in examples().into_iter().chain(fixtures) {
        let (folder, flags) = folder_with(&source);
        run(&folder, &format!("llvm-mc {flags} k.s -o llvm.o"));
        run(&folder, "ld.lld -shared llvm.o -o llvm.co");
        run(&folder, "gcnls build k.s -o direct.co");
        run(&folder, "gcnls build k.s --format obj -o k.o");
        run(&folder, "ld.lld -shared k.o -o linked.co");
        run(&folder, "gcnls disasm llvm.co -o again.s");
        run(&folder, "gcnls build again.s -o again.co");
        for ours in ["direct.co", "linked.co", "again.co"] {
            assert_eq!(loaded(&folder, ours), loaded(&folder, "llvm.co"), "{ours} of {}", source.display());
        }
    }
}

/// The address, line and column of each row, and the rules of each frame.
fn debug_facts(folder: &TempDir, file: &str) -> Vec<String> {
    run(folder, &format!("llvm-dwarfdump --verify {file}"));
    let dump = run(folder, &format!("llvm-dwarfdump --debug-line --debug-frame {file}"));
    let words = dump.lines().filter(|line| line.trim_start().starts_with("0x")).map(str::split_whitespace);
    // The fourth word of a row is the number of its file, which depends on the version of DWARF.
    words
        .map(|words| {
            words
                .enumerate()
                .filter(|&(index, word)| index != 3 || word.len() > 1)
                .map(|(_, word)| word)
                .collect()
        })
        .collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn debug_information_matches() {
    for source in [root().join("examples/vector_add.s"), root().join("server/tests/data/debug.s")] {
        let (folder, flags) = folder_with(&source);
        run(&folder, &format!("llvm-mc {flags} -g k.s -o llvm.o"));
        run(&folder, "ld.lld -shared llvm.o -o llvm.co");
        run(&folder, "gcnls build -g k.s -o k.co");
        let expected = debug_facts(&folder, "llvm.co");
        assert!(expected.len() > 5);
        assert_eq!(debug_facts(&folder, "k.co"), expected, "{}", source.display());
    }
}

/// Each row with the number of its file, and the files that `.debug_info` names by such numbers.
fn numbered_files(folder: &TempDir, file: &str) -> Vec<String> {
    let dump = run(folder, &format!("llvm-dwarfdump --debug-line --debug-info {file}"));
    let wanted = ["0x0000000000", "DW_AT_decl_file", "DW_AT_call_file"];
    let lines = dump.lines().map(str::trim).filter(|line| wanted.iter().any(|start| line.starts_with(start)));
    lines.map(String::from).collect()
}

/// DWARF 4 has no file 0, so our table lists the first file twice, and that must not shift the header's number.
#[test]
#[ignore = "needs LLVM 22"]
fn a_compilers_files_keep_their_numbers() {
    let sources = tempfile::tempdir().unwrap();
    fs::write(sources.path().join("twice.h"), "static float twice(float x) {\n  return x + x;\n}\n").unwrap();
    let kernel = "#include \"twice.h\"\nkernel void k(global float *p) {\n  p[0] = twice(p[1]);\n}\n";
    fs::write(sources.path().join("k.cl"), kernel).unwrap();
    for version in [4, 5] {
        let target = "-target amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib";
        run(&sources, &format!("clang {target} -O1 -gdwarf-{version} -S k.cl -o k.s"));
        let (folder, flags) = folder_with(&sources.path().join("k.s"));
        run(&folder, &format!("llvm-mc {flags} -dwarf-version={version} k.s -o llvm.o"));
        run(&folder, "ld.lld -shared llvm.o -o llvm.co");
        run(&folder, "gcnls build k.s -o direct.co");
        run(&folder, "gcnls build k.s --format obj -o k.o");
        run(&folder, "ld.lld -shared k.o -o linked.co");
        let expected = numbered_files(&folder, "llvm.co");
        assert!(expected.iter().any(|line| line.contains("twice.h")), "{expected:?}");
        for ours in ["direct.co", "linked.co"] {
            assert_eq!(numbered_files(&folder, ours), expected, "{ours}, DWARF {version}");
            assert_eq!(
                debug_facts(&folder, ours),
                debug_facts(&folder, "llvm.co"),
                "{ours}, DWARF {version}"
            );
        }
    }
}
