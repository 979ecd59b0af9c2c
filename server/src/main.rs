//! The `gcnls` binary: a language server and assembler for AMD GPU assembly.

mod cli;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod closed_output;
mod lsp;
#[cfg(target_os = "linux")]
mod memory;

use gcnls_present::STACK_SIZE;

fn main() -> std::process::ExitCode {
    #[cfg(target_os = "linux")]
    memory::set_up();
    cli::run()
}
