//! The `gcnls` binary: a language server and assembler for AMD GPU assembly.

mod cli;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod closed_output;
mod lsp;
#[cfg(target_os = "linux")]
mod memory;

/// Macros and expressions nest on the stack, so every thread that assembles gets what the main thread has.
const STACK_SIZE: usize = 8 << 20;

fn main() -> std::process::ExitCode {
    #[cfg(target_os = "linux")]
    memory::set_up();
    cli::run()
}
