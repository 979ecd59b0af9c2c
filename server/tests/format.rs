//! `gcnls fmt`.

use std::fs;

use gcnls_tests::{examples, gcnls};

#[test]
fn the_examples_are_formatted() {
    let check = gcnls().args(["fmt", "--check"]).args(examples()).output().unwrap();
    assert!(check.status.success(), "{}", String::from_utf8_lossy(&check.stderr));
}

/// The status of `gcnls fmt`, and the file's bytes afterwards.
fn format(options: &[&str], source: &[u8]) -> (Option<i32>, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kernel.s");
    fs::write(&path, source).unwrap();
    let run = gcnls().arg("fmt").args(options).arg(&path).output().unwrap();
    (run.status.code(), fs::read(path).unwrap())
}

#[test]
fn line_ends_and_a_byte_order_mark_survive() {
    let formatted = "\u{feff}  s_mov_b32 s0, 1\r\n  s_endpgm\r\n";
    assert_eq!(
        format(&[], "\u{feff}s_mov_b32 s0,1\r\ns_endpgm \r\n".as_bytes()),
        (Some(0), formatted.into())
    );
}

#[test]
fn a_file_is_left_alone_when_checked_or_when_rewriting_would_harm_it() {
    let cases: [(&[&str], &[u8]); 3] =
        [(&["--check"], b"s_endpgm\n"), (&[], b"s_endpgm // caf\xe9\n"), (&[], b"main:\nmovq %rsp,%rbp\n")];
    for (options, source) in cases {
        assert_eq!(format(options, source), (Some(1), source.to_vec()));
    }
}
