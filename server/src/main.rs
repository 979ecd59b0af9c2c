//! The `gcnls` binary: a language server and assembler for AMD GPU assembly.

mod cli;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod lsp;

fn main() -> std::process::ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    heap::use_huge_pages();
    cli::run()
}
