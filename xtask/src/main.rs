//! The project's chores, run as `cargo xtask`.

mod bench;
mod dist;
mod grammars;
mod process;

use std::fs;
use std::process::ExitCode;

use clap::Parser;
use gcnls_tests::root;

#[derive(Parser)]
enum Task {
    /// Write the generated files again
    Generate,
    /// Time gcnls beside LLVM 22
    Bench(bench::Bench),
    /// Package an archive and the VS Code extension in target/dist
    Dist(dist::Dist),
    /// Gather the licences of what a wheel contains, for maturin to put into it
    WheelNotices,
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Generate => generated().iter().try_for_each(|(path, text)| fs::write(root().join(path), text)),
        Task::Bench(bench) => bench.run(),
        Task::Dist(dist) => dist.run(),
        Task::WheelNotices => dist::wheel_notices(),
    };
    if let Err(error) = outcome {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// Each generated file, with what it should hold.
fn generated() -> Vec<(&'static str, String)> {
    vec![
        ("docs/rules.md", gcnls_driver::explain::rules_page()),
        ("syntaxes/amdgpu.vim", grammars::vim(&grammars::LLVM)),
        ("syntaxes/clrx.vim", grammars::vim(&grammars::CLRX)),
        ("syntaxes/amdgpu.tmLanguage.json", grammars::textmate(&grammars::LLVM)),
        ("syntaxes/clrx.tmLanguage.json", grammars::textmate(&grammars::CLRX)),
        ("syntaxes/hsail.vim", grammars::hsail(include_str!("../templates/hsail.vim"), r"\|")),
        (
            "syntaxes/hsail.tmLanguage.json",
            grammars::hsail(include_str!("../templates/hsail.tmLanguage.json"), "|"),
        ),
        ("syntaxes/gcnls.schema.json", format!("{:#}\n", gcnls_driver::settings::schema())),
    ]
}

#[test]
fn generated_files_are_fresh() {
    for (path, text) in generated() {
        let on_disk = fs::read_to_string(root().join(path)).unwrap();
        assert!(on_disk.lines().eq(text.lines()), "{path} is stale; run `cargo xtask generate`");
    }
}
