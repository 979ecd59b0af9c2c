//! The manual's examples work, and its links lead somewhere.

use std::fs;
use std::path::PathBuf;

use gcnls_tests::{examples, gcnls, root};

/// Each page with its text. The page of rules has examples that are wrong on purpose, which the rules' tests run.
fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages =
        docs.filter(|path| path.is_file() && !path.ends_with("rules.md")).chain([root().join("README.md")]);
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn blocks(language: &str) -> Vec<String> {
    let fence = format!("```{language}\n");
    let in_page = |text: &str| {
        text.split(&fence)
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let found: Vec<_> = pages().iter().flat_map(|(_, text)| in_page(text)).collect();
    assert!(!found.is_empty(), "the manual has no {language} example");
    found
}

/// Runs a command among some files, and wants it to succeed without a word.
#[track_caller]
fn run(files: &[(&str, &str)], arguments: &str) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let output = gcnls().args(arguments.split_whitespace()).current_dir(&folder).output().unwrap();
    let messages = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && messages.is_empty(), "gcnls {arguments}\n{files:#?}\n{messages}");
}

#[test]
fn sources_build() {
    for source in blocks("asm") {
        let states_target = source.contains("target=") || source.contains(".gpu");
        run(
            &[("kernel.s", &source)],
            if states_target { "build kernel.s" } else { "build --target gfx90a kernel.s" },
        );
    }
}

#[test]
fn settings_are_valid() {
    for settings in blocks("toml") {
        run(&[("gcnls.toml", &settings), ("kernel.s", "s_endpgm\n")], "build kernel.s");
    }
}

#[test]
fn build_commands_run() {
    let scripts = blocks("sh").concat();
    let commands: Vec<_> = scripts.lines().filter_map(|line| line.strip_prefix("gcnls build ")).collect();
    assert!(commands.len() > 1);
    for arguments in commands {
        let clrx = ".kernel k\n.config\n.dims x\n.text\ns_endpgm\n";
        let hsail = include_str!("../../examples/saxpy.hsail");
        run(
            &[("kernel.s", "s_endpgm\n"), ("kernel.isa", clrx), ("saxpy.hsail", hsail)],
            &format!("build {arguments}"),
        );
    }
}

#[test]
fn the_readme_shows_the_message_that_users_get() {
    let example = examples().into_iter().find(|path| path.ends_with("vector_add.s")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let source = fs::read_to_string(example).unwrap().replacen("  s_waitcnt vmcnt(0)\n", "", 1);
    fs::create_dir(folder.path().join("examples")).unwrap();
    fs::write(folder.path().join("examples/vector_add.s"), source).unwrap();
    let output = gcnls().args(["check", "examples/vector_add.s"]).current_dir(&folder).output().unwrap();
    let messages = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let shown = blocks("text").into_iter().find(|text| text.starts_with("warning")).unwrap();
    assert!(messages.contains(&shown), "{messages}");
}

#[test]
fn links_lead_to_files() {
    for (page, text) in pages() {
        for target in text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            assert!(page.with_file_name("").join(target).exists(), "{} links to {target}", page.display());
        }
    }
}
