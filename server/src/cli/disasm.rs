//! `gcnls disasm`.

use std::path::PathBuf;

use gcnls_driver::output::Outputs;
use gcnls_isa::{Target, Wave};
use gcnls_object::{Image, Member, ReadError, disassemble, disassemble_clrx, is_from_clrx, unbundle};

use super::streams::Destination;
use super::{Failure, Outcome, tell};

#[derive(clap::Args)]
pub struct Arguments {
    /// A code object, an offload bundle, a host file with bundles in it, or bare code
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

pub fn run(arguments: Arguments) -> Outcome {
    let name = arguments.file.display();
    let unreadable = |error: ReadError| Failure::Input(format!("cannot read {name}: {error}"));
    let file = std::fs::read(&arguments.file)
        .map_err(|error| Failure::Input(format!("cannot read {name}: {error}")))?;
    let mut outputs = Outputs::sparing([arguments.file.as_path()]);
    let destination = Destination::claim(&mut outputs, arguments.output.as_deref(), "the source")?;
    let members = unbundle(&file).map_err(unreadable)?;
    let bytes = match &members {
        Some(members) if arguments.list => return destination.write(list(members)),
        Some(members) => &pick(members, &arguments)?.bytes,
        None if arguments.list || arguments.index.is_some() => {
            return Err(Failure::Input(format!("{name} is not an offload bundle")));
        }
        None => &file[..],
    };
    let target = arguments.target.filter(|_| members.is_none());
    let disassembly =
        if arguments.dialect.as_ref().map_or_else(|| is_from_clrx(bytes), |dialect| dialect == "clrx") {
            disassemble_clrx(bytes, target).map_err(unreadable)?
        } else {
            disassemble(with_asked_target(Image::read(bytes, target).map_err(unreadable)?, &arguments)?)
        };
    disassembly.warnings.iter().for_each(|warning| tell(&format!("warning: {warning}\n")));
    destination.write(disassembly.source)
}

fn with_asked_target<'a>(mut image: Image<'a>, arguments: &Arguments) -> Result<Image<'a>, Failure> {
    let name = arguments.file.display();
    let processor = image.target.processor;
    if let Some(asked) = arguments.target.filter(|asked| asked.processor != processor) {
        return Err(Failure::Input(format!("{name} is for {}, not for {asked}", image.target)));
    }
    image.target.wave = arguments.wave.unwrap_or(image.target.wave);
    if !processor.supports(image.target.wave) {
        return Err(Failure::Usage(format!("{processor} has no wave32")));
    }
    Ok(image)
}

fn list(members: &[Member]) -> String {
    members.iter().enumerate().map(|(index, member)| format!("{index:>4}  {}\n", member.id)).collect()
}

fn pick<'a>(members: &'a [Member<'a>], arguments: &Arguments) -> Result<&'a Member<'a>, Failure> {
    let is_wanted = |&(index, member): &(usize, &Member)| {
        arguments.index.is_none_or(|wanted| wanted == index)
            && arguments.target.is_none_or(|target| member.suits(target))
    };
    match members.iter().enumerate().filter(is_wanted).collect::<Vec<_>>()[..] {
        [(_, member)] => Ok(member),
        ref matching => Err(Failure::Input(format!(
            "{} of the code objects in {} match; pick one with `--target` or `--index`:\n{}",
            matching.len(),
            arguments.file.display(),
            list(members).trim_end()
        ))),
    }
}
