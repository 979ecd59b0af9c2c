//! The command line.

mod build;
mod check;
mod disasm;
mod expand;
mod explain;
mod fmt;
mod render;
mod report;
mod rule;
mod source;

use std::io::{BufWriter, Write};
use std::process::ExitCode;

use anstream::adapter::strip_str;
use anstream::{AutoStream, ColorChoice, eprintln};
use clap::{CommandFactory, Parser, Subcommand};
use gcnls_ide::Flags;

/// A language server and assembler for AMD GPU assembly. Without a command, it is the language server.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Call {
    /// Speak the protocol on standard input and output, which is the only way
    #[arg(long)]
    stdio: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Write each source's code object
    #[command(after_help = SOURCE_OPTIONS)]
    Build(build::Arguments),
    /// Report errors, warnings and hints, and write nothing
    #[command(after_help = SOURCE_OPTIONS)]
    Check(check::Arguments),
    /// Print plain LLVM-dialect source, with macros, conditions and symbols worked out
    #[command(after_help = SOURCE_OPTIONS)]
    Expand(source::Sources),
    /// Print source that builds a code object again
    Disasm(disasm::Arguments),
    /// Tidy the indentation and spacing of sources; the bytes that they build stay the same
    #[command(after_help = SOURCE_OPTIONS)]
    Fmt(fmt::Arguments),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Show each kernel's registers, memory, occupancy and register pressure
    #[command(after_help = SOURCE_OPTIONS)]
    Report(report::Arguments),
    /// Say what a diagnostic's code means, or which GPUs have an instruction
    Explain(explain::Arguments),
}

/// The commands that read source. `Flags` takes these options before clap sees the rest, as clap has no `-mcpu`.
const SOURCE_COMMANDS: [&str; 5] = ["build", "check", "expand", "fmt", "report"];

const SOURCE_OPTIONS: &str = "\
Source options:
      --target <ID>              The GPU, such as gfx90a or gfx942:xnack-
      --wave <32|64>             The wave size
  -I <FOLDER>                    Look for included files here too
  -D <NAME[=VALUE]>              Define a symbol
      --config <NAME>            Use this configuration of gcnls.toml
      --format <co|obj|raw>      A linked code object, a relocatable object, or the bytes of .text [default: co]
      --code-object-version <N>  From 2 to 6 [default: 6]
      --altmacro <llvm14|llvm22> Whose rule .altmacro follows [default: llvm22]
      --dialect <llvm|clrx>      The syntax of the source [default: as its directives show]
  -g                             Write DWARF line tables
  -MD, -MF <FILE>                Write a makefile rule that lists the files read

The spellings of llvm-mc and clang work too: -triple, -mcpu, -mattr, --defsym, -Wa,-defsym, -c and others.
So do those of clrxasm: -g GPU, -A, -b, -6, -t, -S, -w, -a, -m, -3, --policy and their long forms.";

pub enum Failure {
    /// Something is wrong with an input.
    Input(String),
    /// As `Input`, and the user has been told.
    Reported,
    /// The call is wrong.
    Usage(String),
}

pub type Outcome = Result<(), Failure>;

pub fn run() -> ExitCode {
    let (status, message) = match dispatch() {
        Ok(status) => return status,
        Err(Failure::Reported) => return ExitCode::FAILURE,
        Err(Failure::Input(message)) => (1, message),
        Err(Failure::Usage(message)) => (2, message),
    };
    eprintln!("{}", render::error(&message));
    ExitCode::from(status)
}

fn dispatch() -> Result<ExitCode, Failure> {
    let words: Vec<_> = std::env::args_os().collect();
    let reads_source = words.get(1).is_some_and(|word| SOURCE_COMMANDS.iter().any(|command| word == command));
    let (mut flags, words) =
        if reads_source { Flags::parse(words).map_err(Failure::Usage)? } else { (Flags::default(), words) };
    flags.settings = flags.settings.anchored(&source::working_folder());
    flags.settings.working_folder = Some(source::working_folder());
    match Call::parse_from(words).command {
        None => return Ok(crate::lsp::serve()),
        Some(Command::Build(arguments)) => build::run(arguments, &flags)?,
        Some(Command::Expand(sources)) => expand::run(sources, &flags)?,
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Call::command(), "gcnls", &mut script);
            print(&String::from_utf8_lossy(&script));
        }
        Some(Command::Fmt(arguments)) => fmt::run(arguments, &flags)?,
        Some(Command::Check(arguments)) => check::run(arguments, &flags)?,
        Some(Command::Disasm(arguments)) => disasm::run(arguments)?,
        Some(Command::Report(arguments)) => report::run(arguments, &flags)?,
        Some(Command::Explain(arguments)) => explain::run(arguments)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Writes to standard error in one piece, where `eprint!` would write each stretch between two colours.
fn tell(text: &str) {
    if text.is_empty() {
        return;
    }
    match AutoStream::choice(&std::io::stderr()) {
        ColorChoice::Never => std::io::stderr().write_all(strip_str(text).to_string().as_bytes()).ok(),
        _ => anstream::stderr().write_all(text.as_bytes()).ok(),
    };
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no failure.
fn print(text: &str) {
    std::io::stdout().write_all(text.as_bytes()).ok();
}

fn print_each(mut texts: impl Iterator<Item = String>) {
    let mut output = BufWriter::with_capacity(1 << 16, std::io::stdout());
    texts.try_for_each(|text| output.write_all(text.as_bytes())).ok();
}
