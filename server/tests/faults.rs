//! Writing an output when things go wrong: the old one stays whole, and the user is told.
#![cfg(unix)]

use std::fs;
use std::process::Output;

use gcnls_tests::shell;
use tempfile::TempDir;

/// The size of its output is a multiple of `N`.
const SOURCE: &str = "// gcnls: target=gfx906\n.fill N, 4, 0xbf800000\n";

/// A folder in which `k.s` has been built once, and that output.
fn built() -> (TempDir, Vec<u8>) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("k.s"), SOURCE).unwrap();
    assert!(shell(folder.path(), "$GCNLS build k.s -D N=1").status.success());
    let output = fs::read(folder.path().join("k.co")).unwrap();
    (folder, output)
}

#[track_caller]
fn assert_refused(result: &Output, message: &str) {
    let messages = String::from_utf8_lossy(&result.stderr);
    assert!(result.status.code() == Some(1) && messages.contains(message), "{messages}");
}

#[test]
fn a_write_that_runs_out_of_room_leaves_nothing_behind() {
    let (folder, old) = built();
    let result = shell(folder.path(), "trap '' XFSZ; ulimit -f 16; $GCNLS build k.s -D N=10000");
    assert_refused(&result, "cannot write");
    assert_eq!(fs::read(folder.path().join("k.co")).unwrap(), old);
    assert_eq!(shell(folder.path(), "ls -A").stdout, b"cache\nk.co\nk.s\n");
}

#[test]
fn a_build_that_is_killed_while_it_writes_does_not_block_the_next() {
    let (folder, old) = built();
    let result = shell(folder.path(), "ulimit -c 0; ulimit -f 16; exec $GCNLS build k.s -D N=10000");
    assert_eq!(result.status.code(), None);
    assert_eq!(fs::read(folder.path().join("k.co")).unwrap(), old);
    assert!(shell(folder.path(), "$GCNLS build k.s -D N=2").status.success());
}

#[test]
fn writers_at_the_same_time_all_succeed_and_one_wins() {
    let (folder, _) = built();
    let script = "for n in 1 2 3 4 5 6; do (for round in 1 2 3 4 5; do $GCNLS build k.s -D N=${n}00$round; done) & done; wait";
    assert_eq!(String::from_utf8_lossy(&shell(folder.path(), script).stderr), "");
    let winner = fs::read(folder.path().join("k.co")).unwrap();
    assert!(
        (1..=6).any(|n| shell(folder.path(), &format!("$GCNLS build k.s -D N={n}005 -o -")).stdout == winner)
    );
}

#[test]
fn a_link_at_the_outputs_path_does_not_lead_past_the_guard() {
    for link in
        ["ln -s vendor.co k.co", "ln vendor.co k.co", "ln -s absent.co k.co", "mkfifo k.co", "mkdir k.co"]
    {
        let (folder, _) = built();
        let result = shell(
            folder.path(),
            &format!("rm k.co; echo theirs >vendor.co; {link}; $GCNLS build k.s -D N=2"),
        );
        assert_refused(&result, "gcnls did not write");
        assert_eq!(
            shell(folder.path(), "ls -A; cat vendor.co").stdout,
            b"cache\nk.co\nk.s\nvendor.co\ntheirs\n"
        );
    }
}

#[test]
fn a_cache_that_cannot_be_written_fails_no_build_but_is_named_when_it_matters() {
    let (folder, _) = built();
    assert!(shell(folder.path(), "rm -r cache k.co; touch cache; $GCNLS build k.s -D N=2").status.success());
    assert_refused(&shell(folder.path(), "$GCNLS build k.s -D N=3"), "cache/gcnls");
}
