//! The `gcnls` binary: a language server and assembler for AMD GPU assembly.

mod cli;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod closed_output;
#[cfg_attr(all(target_os = "linux", target_env = "gnu"), path = "heap/glibc.rs")]
#[cfg_attr(not(all(target_os = "linux", target_env = "gnu")), path = "heap/other.rs")]
mod heap;
mod lsp;

/// Macros and expressions nest on the stack, so every thread that assembles gets what the main thread has.
const STACK_SIZE: usize = 8 << 20;

fn main() -> std::process::ExitCode {
    heap::set_up();
    cli::run()
}
