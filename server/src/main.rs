//! The `gcnls` binary: a language server and assembler for AMD GPU assembly.

mod cli;
mod lsp;

/// It asks for huge pages, and page faults would otherwise be a quarter of a large build.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::run()
}
