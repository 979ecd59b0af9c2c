//! The command line.

mod build;
mod check;
mod diff;
mod disasm;
mod expand;
mod explain;
mod fix;
mod fmt;
mod folders;
mod into;
mod report;
mod rule;
mod source;
mod streams;
mod values;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use gcnls_driver::Flags;
use gcnls_driver::output::OutputError;
use gcnls_present::{Refusal, render};

use self::streams::{print, tell};

/// A language server and assembler for AMD GPU assembly. Without a command, it is the language server.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Call {
    /// Speak the protocol on standard input and output, which is the only way
    #[arg(long)]
    stdio: bool,
    /// End when this process, the editor, has ended
    #[arg(long = "clientProcessId", value_name = "PID")]
    client_process: Option<u32>,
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
    /// Show what each work-item holds and addresses, and the bank conflicts of LDS accesses
    #[command(after_help = SOURCE_OPTIONS)]
    Values(values::Arguments),
    /// Show what changed between two sources or code objects, apart from renamed registers and moved labels
    #[command(after_help = SOURCE_OPTIONS)]
    Diff(diff::Arguments),
    /// Say what a diagnostic's code means, or what an instruction does
    Explain(explain::Arguments),
}

/// The commands that read source. `Flags` takes these options before clap sees the rest, as clap has no `-mcpu`.
const SOURCE_COMMANDS: [&str; 7] = ["build", "check", "diff", "expand", "fmt", "report", "values"];

const SOURCE_OPTIONS: &str = "\
Source options:
      --target <ID>              The GPU, such as gfx90a or gfx942:xnack-
      --wave <32|64>             The wave size
  -I <FOLDER>                    Look for included files here too
  -D <NAME[=VALUE]>              Define a symbol
      --config <NAME>            Use this configuration of gcnls.toml
      --index <N>                Use this code object of a bundle, as `gcnls disasm --list` numbers them
      --level <CODE=LEVEL>       Make a warning or a hint `allow`, `hint`, `warning` or `error`
      --format <co|obj|raw>      A linked code object, a relocatable object, or the bytes of .text [default: co]
      --code-object-version <N>  From 2 to 6 [default: 6]
      --altmacro <llvm14|llvm22> Whose rule .altmacro follows [default: llvm22]
      --dialect <llvm|clrx>      The syntax of the source [default: as its directives show]
      --workgroup <X[xY[xZ]]>    The size of a work-group, for the checks
      --arguments <NAME=VALUE>   Kernel arguments by name or by offset, for the checks
      --launch-lds <BYTES>       The LDS that the launch adds, for the checks
      --compiler-hints           Give hints on code that a compiler wrote, too
  -g                             Write DWARF line tables
  -MD, -MF <FILE>                Write a makefile rule that lists the files read

The spellings of llvm-mc and clang work too: -triple, -mcpu, -mattr, --defsym, -Wa,-defsym, -c and others.
So do those of clrxasm: -g GPU, -A, -b, -6, -t, -S, -w, -a, -m, -3, --policy and their long forms.";

pub enum Failure {
    /// Something is wrong with an input, or an output cannot be written.
    Input(String),
    /// As `Input`, and the user has been told.
    Reported,
    /// The call is wrong.
    Usage(String),
}

impl Failure {
    fn tell(&self) {
        if let Self::Input(message) | Self::Usage(message) = self {
            tell(&render::error(message));
        }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Input(message) => Self::Input(message),
            Refusal::Usage(message) => Self::Usage(message),
        }
    }
}

impl From<OutputError> for Failure {
    fn from(error: OutputError) -> Self {
        match &error {
            OutputError::Input { .. } => Self::Usage(error.to_string()),
            OutputError::Twice { output, first, second } => Self::Usage(format!(
                "{first} and {second} would both write {}; give each its own path, in the call or as an `output` in gcnls.toml",
                source::shown(output)
            )),
            OutputError::Foreign(path) | OutputError::Unrecorded(path, ..) => {
                Self::Input(format!("{error}; to replace it, pass `-o {}`", source::shown(path)))
            }
            _ => Self::Input(error.to_string()),
        }
    }
}

pub type Outcome = Result<(), Failure>;

/// A number and its noun, as in `1 file` and `2 files`.
fn count(number: usize, noun: &str) -> String {
    let ending = if noun.ends_with('x') { "es" } else { "s" };
    format!("{number} {noun}{}", if number == 1 { "" } else { ending })
}

pub fn run() -> ExitCode {
    dispatch().unwrap_or_else(|failure| {
        failure.tell();
        ExitCode::from(if matches!(failure, Failure::Usage(_)) { 2 } else { 1 })
    })
}

fn dispatch() -> Result<ExitCode, Failure> {
    let words: Vec<_> = std::env::args_os().collect();
    let reads_source = words.get(1).is_some_and(|word| SOURCE_COMMANDS.iter().any(|command| word == command));
    let (mut flags, words) =
        if reads_source { Flags::parse(words).map_err(Failure::Usage)? } else { (Flags::default(), words) };
    flags.settings = flags.settings.anchored(&source::working_folder());
    flags.settings.working_folder = Some(source::working_folder());
    let call = match Call::try_parse_from(words) {
        Ok(call) => call,
        Err(mistake) if mistake.use_stderr() => mistake.exit(),
        Err(help) => return streams::print_help(&help.render()).map(|()| ExitCode::SUCCESS),
    };
    match call.command {
        None => return Ok(crate::lsp::serve(call.client_process)),
        Some(Command::Build(arguments)) => build::run(arguments, &flags)?,
        Some(Command::Expand(sources)) => expand::run(sources, &flags)?,
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Call::command(), "gcnls", &mut script);
            print(script)?;
        }
        Some(Command::Fmt(arguments)) => fmt::run(arguments, &flags)?,
        Some(Command::Check(arguments)) => check::run(arguments, &flags)?,
        Some(Command::Diff(arguments)) => diff::run(arguments, &flags)?,
        Some(Command::Disasm(arguments)) => disasm::run(arguments)?,
        Some(Command::Report(arguments)) => report::run(arguments, &flags)?,
        Some(Command::Values(arguments)) => values::run(arguments, &flags)?,
        Some(Command::Explain(arguments)) => explain::run(arguments)?,
    }
    Ok(ExitCode::SUCCESS)
}
