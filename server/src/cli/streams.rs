//! Standard output and standard error.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use anstream::adapter::strip_str;
use anstream::{AutoStream, ColorChoice};
use clap::builder::StyledStr;
use gcnls_driver::output::{Output, Outputs};

use super::{Failure, Outcome};

/// Where a command's result goes.
pub enum Destination {
    StandardOutput,
    File(Output),
}

impl Destination {
    /// No path, or `-`, is standard output, which the shell may have sent to any file.
    pub fn claim(outputs: &mut Outputs, path: Option<&Path>, writer: &str) -> Result<Self, Failure> {
        let standard = Path::new("/dev/stdout");
        Ok(match path.filter(|&path| path != "-" && path != standard) {
            Some(path) => Self::File(outputs.claim(path, writer)?),
            None => outputs.claim(standard, writer).map(|_| Self::StandardOutput)?,
        })
    }

    pub fn write(&self, bytes: impl AsRef<[u8]>) -> Outcome {
        match self {
            Self::StandardOutput => print(bytes),
            Self::File(output) => Ok(output.write(bytes.as_ref())?),
        }
    }
}

/// Writes to standard error in one piece, where `eprint!` would write each stretch between two colours.
pub fn tell(text: &str) {
    if text.is_empty() {
        return;
    }
    match AutoStream::choice(&io::stderr()) {
        ColorChoice::Never => io::stderr().write_all(strip_str(text).to_string().as_bytes()).ok(),
        _ => anstream::stderr().write_all(text.as_bytes()).ok(),
    };
}

pub fn print(bytes: impl AsRef<[u8]>) -> Outcome {
    print_each([bytes])
}

pub fn print_each(parts: impl IntoIterator<Item: AsRef<[u8]>>) -> Outcome {
    let mut output = BufWriter::with_capacity(1 << 16, standard_output().map_err(unwritable)?);
    let written = parts.into_iter().try_for_each(|part| output.write_all(part.as_ref()));
    written.and_then(|()| output.flush()).map_err(unwritable)
}

/// Rust's `Stdout` takes a descriptor that is not open for writing to have written all. A file does not.
#[cfg(unix)]
fn standard_output() -> io::Result<impl Write> {
    use std::os::fd::AsFd;
    io::stdout().as_fd().try_clone_to_owned().map(std::fs::File::from)
}

#[cfg(not(unix))]
fn standard_output() -> io::Result<impl Write> {
    Ok(io::stdout())
}

pub fn print_help(help: &StyledStr) -> Outcome {
    match AutoStream::choice(&io::stdout()) {
        ColorChoice::Never => print(help.to_string()),
        _ => print(help.ansi().to_string()),
    }
}

/// A reader that has seen enough, such as `head`, needs no message. The status still says that output was lost.
fn unwritable(error: io::Error) -> Failure {
    match error.kind() {
        ErrorKind::BrokenPipe => Failure::Reported,
        _ => Failure::Input(format!("cannot write to standard output: {error}")),
    }
}
