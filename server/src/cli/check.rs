//! `gcnls check`.

use std::path::PathBuf;

use gcnls_driver::output::Outputs;
use gcnls_driver::{Flags, Mode};
use gcnls_source::Severity;

use super::render::{self, Renderer, Text};
use super::source::{Sources, analyse_all};
use super::streams::{Destination, print_each};
use super::{Failure, Outcome, tell};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// Print every diagnostic on standard output, as one JSON object a line
    #[arg(long)]
    json: bool,
    /// Fail on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// Apply the safe fixes to the files, and report what is left
    #[arg(long)]
    fix: bool,
    /// Accepted and unused, so that the flags of a build can be passed as they are
    #[arg(short, hide = true)]
    output: Option<String>,
}

/// What there is to say about one source in one configuration.
#[derive(Default)]
struct Checked {
    text: Text,
    json: String,
    files_read: Vec<PathBuf>,
    has_failed: bool,
}

pub fn run(Arguments { sources, json, deny_warnings, fix, .. }: Arguments, flags: &Flags) -> Outcome {
    let inputs = sources.inputs(flags)?;
    let all_written = !fix || super::fix::run(&inputs, flags)?;
    let least_failing = if deny_warnings { Severity::Warning } else { Severity::Error };
    let results = analyse_all(&inputs, flags, Mode::Check, |input, analysis| {
        let mut renderer = Renderer::new(input, analysis);
        let has_failed = analysis.findings().iter().any(|finding| finding.severity <= least_failing);
        let mut checked = Checked { has_failed, ..Checked::default() };
        match (json, inputs.len()) {
            (false, _) => checked.text = renderer.by_severity(),
            // There may be a hundred megabytes, and no other file's lines have to come first.
            (true, 1) => {
                Destination::claim(&mut Outputs::sparing(input.files_read(analysis)), None, "the JSON")?;
                print_each(renderer.json())?;
            }
            (true, _) => {
                checked.json = renderer.json().collect();
                checked.files_read = input.files_read(analysis).map(PathBuf::from).collect();
            }
        }
        Ok(checked)
    })?;
    let results = results.into_iter().collect::<Result<Vec<_>, Failure>>()?;
    let has_passed = all_written && !results.iter().any(|checked| checked.has_failed);
    if json {
        let files_read = results.iter().flat_map(|checked| &checked.files_read).map(PathBuf::as_path);
        Destination::claim(&mut Outputs::sparing(files_read), None, "the JSON")?;
        print_each(results.iter().map(|checked| &checked.json))?;
    } else {
        tell(&render::merged(&Vec::from_iter(results.into_iter().map(|checked| checked.text))));
    }
    if has_passed { Ok(()) } else { Err(Failure::Reported) }
}
