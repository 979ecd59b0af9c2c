//! Each case of `operands.txt` is a target and a line, and under it the bytes and register accesses, or the
//! diagnostic. `UPDATE_EXPECT=1` rewrites the results; the end-to-end tests check the bytes with llvm-mc.

use gcnls_asm::Options;
use gcnls_isa::Wave;

use super::*;

fn result(case: &str) -> String {
    let (settings, line) = case.split_once(' ').unwrap();
    let options = Options {
        target: Some(settings.split(['+', '/']).next().unwrap().parse().unwrap()),
        wave: settings.contains("+wavefrontsize64").then_some(Wave::W64),
        true16: settings.contains("real-true16").then(|| settings.contains("+real-true16")),
        ..Options::default()
    };
    let program = assemble_with(&format!("done = 7\nbase = 3\n{line}"), &options);
    if !program.diagnostics.is_empty() {
        return diagnostics(&program).join("; ");
    }
    let accesses = program.accesses(&program.instructions[0]).iter().map(|access| format!(" {access:?}"));
    hex(&program) + &accesses.collect::<String>()
}

#[test]
fn operands_give_their_bytes_accesses_and_messages() {
    let cases = include_str!("operands.txt").lines().filter(|line| !line.starts_with(' '));
    let with_result = |line: &str| match line.starts_with("gfx") {
        true => format!("{line}\n    {}\n", result(line)),
        false => format!("{line}\n"),
    };
    expect_test::expect_file!["operands.txt"].assert_eq(&cases.map(with_result).collect::<String>());
}
