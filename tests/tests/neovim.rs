//! The Neovim plugin, in the real editor.

use std::fs;
use std::process::Command;

use gcnls_tests::{binary, root};

#[test]
#[ignore = "needs Neovim"]
fn a_round_of_editing() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(root().join("examples/vector_add.s"), folder.path().join("vector_add.s")).unwrap();
    let run = Command::new("nvim")
        .args(["--clean", "--headless", "-l"])
        .arg(root().join("editors/neovim/test/round.lua"))
        .args([root().join("editors/neovim"), binary()])
        .envs(["XDG_CACHE_HOME", "XDG_STATE_HOME"].map(|name| (name, folder.path())))
        .current_dir(folder.path())
        .output()
        .expect("nvim is on the PATH");
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    assert!(fs::read(folder.path().join("vector_add.co")).unwrap().starts_with(b"\x7fELF"));
}
