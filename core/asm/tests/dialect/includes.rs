//! Which file an include means.

use std::path::Path;

use gcnls_asm::{Options, Program, assemble};

use crate::{Fixture, diagnostics, options};

/// Assembles `src/k.s` as if from the folder `here`, with `-I given`. Each of `folders` has an `n.inc` with its byte.
fn program(directive: &str, folders: &[(&str, u8)]) -> Program {
    let contents =
        |byte| if directive == ".include" { format!(".byte {byte}") } else { char::from(byte).into() };
    let files = folders.iter().map(|&(folder, byte)| format!("\n--- {folder}/n.inc\n{}", contents(byte)));
    let fixture = format!("\n--- src/k.s\n{directive} \"n.inc\"{}", files.collect::<String>());
    let options =
        Options { working_folder: Some("here".into()), include_folders: vec!["given".into()], ..options() };
    assemble(Path::new("src/k.s"), &Fixture(&fixture), &options)
}

#[test]
fn llvms_folders_come_before_the_includers() {
    for directive in [".include", ".incbin"] {
        for (folders, byte) in [
            (&[("here", 1)][..], 1),
            (&[("here", 1), ("src", 1)], 1),
            (&[("given", 2), ("src", 3)], 2),
            (&[("src", 3)], 3),
        ] {
            let program = program(directive, folders);
            assert_eq!((diagnostics(&program), &program.sections[0].bytes[..]), (vec![], &[byte][..]));
        }
    }
}

#[test]
fn a_file_that_the_working_folder_hides_is_named() {
    for (directive, hidden) in [(".include", "given"), (".incbin", "src")] {
        let program = program(directive, &[("here", 1), (hidden, 2)]);
        let [warning] = &diagnostics(&program)[..] else { panic!("{:?}", diagnostics(&program)) };
        assert!(
            warning.contains("reads here/n.inc") && warning.contains(&format!("{hidden}/n.inc")),
            "{warning}"
        );
        assert_eq!((program.has_errors(), &program.sections[0].bytes[..]), (false, &[1][..]));
    }
}

#[test]
fn an_absent_file_lists_the_folders() {
    assert!(diagnostics(&program(".include", &[]))[0].contains("`n.inc` is not in here, given, src;"));
}
