//! The Neovim plugin, in the real editor.

use std::fs;
use std::process::Command;

use gcnls_tests::{binary, examples, root};

/// Runs a script of `editors/neovim/test` in a folder that holds the examples.
fn run(script: &str) {
    let (folder, scripts) = (tempfile::tempdir().unwrap(), root().join("editors/neovim/test"));
    for example in examples() {
        fs::copy(&example, folder.path().join(example.file_name().unwrap())).unwrap();
    }
    let run = Command::new("nvim")
        .args(["--clean", "--headless", "-u"])
        .arg(scripts.join("start.lua"))
        .arg("-l")
        .arg(scripts.join(script))
        .env("GCNLS", binary())
        .envs(["XDG_CACHE_HOME", "XDG_STATE_HOME"].map(|name| (name, folder.path())))
        .current_dir(folder.path())
        .output()
        .expect("nvim is on the PATH");
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
}

#[test]
#[ignore = "needs Neovim"]
fn a_round_of_editing() {
    run("round.lua");
}

#[test]
#[ignore = "needs Neovim"]
fn kernels_come_out_as_they_are_typed() {
    run("typing.lua");
}

#[test]
#[ignore = "needs Neovim"]
fn the_server_decides_which_files_are_ours_and_settings_are_saved() {
    run("workspace.lua");
}

#[test]
#[ignore = "needs Neovim"]
fn padding_a_tile_ends_its_conflict() {
    run("banks.lua");
}

#[test]
#[ignore = "needs Neovim"]
fn cycles_and_profiles_are_shown() {
    run("tuning.lua");
}

#[test]
#[ignore = "needs Neovim"]
fn listings_are_named_and_read_only() {
    run("listings.lua");
}

#[test]
#[ignore = "needs Neovim"]
fn a_debuggers_listing_is_typed_and_explored() {
    run("dump.lua");
}

#[test]
#[ignore = "needs Neovim"]
fn an_hsail_module_is_typed_mended_and_built() {
    run("hsail.lua");
}
