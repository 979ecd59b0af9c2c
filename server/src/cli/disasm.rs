//! `gcnls disasm`.

use std::path::PathBuf;

use gcnls_asm::Dialect;
use gcnls_driver::output::Outputs;
use gcnls_driver::{Binary, BinaryError, Choice, MemberName};
use gcnls_isa::{Target, Wave};

use super::streams::Destination;
use super::{Failure, Outcome, tell};

#[derive(clap::Args)]
pub struct Arguments {
    /// A code object, an offload bundle, a host file with bundles in it, bare code, or BRIG
    file: PathBuf,
    /// Write the source here instead of to standard output
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The GPU of bare code, or the one to pick from a bundle
    #[arg(long, value_name = "ID")]
    target: Option<Target>,
    /// The wave size of code that has no kernel descriptor
    #[arg(long, value_name = "32|64", value_parser = wave)]
    wave: Option<Wave>,
    /// The syntax to print [default: clrx for a binary that CLRX wrote, else llvm]
    #[arg(long, value_parser = ["llvm", "clrx"])]
    dialect: Option<String>,
    /// List the code objects in a bundle
    #[arg(long)]
    list: bool,
    /// Pick a code object by its number in that list
    #[arg(long, value_name = "N", conflicts_with = "list")]
    index: Option<usize>,
}

pub(super) fn wave(lanes: &str) -> Result<Wave, &'static str> {
    lanes.parse().ok().and_then(Wave::from_lanes).ok_or("a wave has 32 or 64 lanes")
}

pub fn run(Arguments { file: path, output, target, wave, dialect, list, index }: Arguments) -> Outcome {
    let name = path.display();
    let refusal = |error: BinaryError| match error {
        BinaryError::NoWave32(_) => Failure::Usage(error.to_string()),
        BinaryError::NoBundle => Failure::Input(format!("{name} is not an offload bundle")),
        _ => Failure::Input(format!("cannot read {name}: {error}")),
    };
    let file =
        std::fs::read(&path).map_err(|error| Failure::Input(format!("cannot read {name}: {error}")))?;
    let mut outputs = Outputs::sparing([path.as_path()]);
    let destination = Destination::claim(&mut outputs, output.as_deref(), "the source")?;
    let warn = |warning: &String| tell(&format!("warning: {warning}\n"));
    if let Some(module) = gcnls_hsail::find_module(&file).filter(|_| !list) {
        let disassembly = gcnls_hsail::disassemble(module);
        let disassembly =
            disassembly.map_err(|error| Failure::Input(format!("cannot read {name}: {error}")))?;
        disassembly.differences.iter().for_each(warn);
        return destination.write(disassembly.text);
    }
    if list {
        let binaries = Binary::read_all(&path, &file, Choice::default()).map_err(refusal)?;
        let members: Option<Vec<_>> = binaries.iter().map(|binary| binary.member.as_ref()).collect();
        return destination.write(MemberName::list(members.ok_or(BinaryError::NoBundle).map_err(refusal)?));
    }
    let binary = Binary::read(&path, &file, Choice { target, index }).map_err(refusal)?;
    let dialect = dialect.map(|name| if name == "clrx" { Dialect::Clrx } else { Dialect::Llvm });
    let disassembly = binary.disassemble(dialect, wave).map_err(refusal)?;
    disassembly.warnings.iter().for_each(warn);
    destination.write(disassembly.source)
}
