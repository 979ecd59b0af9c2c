//! The `gcnls` binary: a language server and assembler for AMD GPU assembly.

mod cli;
mod lsp;

fn main() -> std::process::ExitCode {
    cli::run()
}
