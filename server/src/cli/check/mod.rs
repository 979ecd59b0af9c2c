//! `gcnls check`.

mod baseline;
mod fingerprint;
mod github;
mod sarif;
mod verdict;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gcnls_driver::output::Outputs;
use gcnls_driver::workspace::Role;
use gcnls_driver::{Flags, Mode};
use gcnls_source::{Disk, Files, Severity};

use self::baseline::Baseline;
use self::verdict::{Judge, Tally, Verdict};
use super::folders::{Selection, passed_over};
use super::source::{Sources, analyse_all};
use super::streams::{Destination, print_each};
use super::{Failure, Outcome, count, render, tell};

#[derive(clap::Args)]
#[command(mut_arg("files", Sources::as_paths))]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// How to print the diagnostics: text on standard error, and the others on standard output
    #[arg(long, value_enum, value_name = "FORMAT", default_value_t)]
    output_format: Format,
    /// The same as `--output-format json`
    #[arg(long, conflicts_with = "output_format")]
    json: bool,
    /// Fail on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// Accept the findings that this file lists, and fail on any other error or warning
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Accept all findings, and list them in this file for `--baseline`
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
    /// Apply the safe fixes to the files, and report what is left
    #[arg(long)]
    fix: bool,
    /// Accepted and unused, so that the flags of a build can be passed as they are
    #[arg(short, hide = true)]
    output: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Github,
}

pub fn run(arguments: Arguments, flags: &Flags) -> Outcome {
    let format = if arguments.json { Format::Json } else { arguments.output_format };
    let baseline = match (&arguments.baseline, &arguments.write_baseline) {
        (Some(path), _) => Some(Baseline::read(path)?),
        (_, path) => path.as_deref().map(Baseline::accepting_all).transpose()?,
    };
    let selection = arguments.sources.select(&[Role::Source, Role::Hsail, Role::Binary], flags)?;
    let all_written = !arguments.fix || super::fix::run(&selection.inputs, flags)?;
    let judge = Judge { format, baseline: baseline.as_ref(), selection: &selection };
    let verdicts =
        analyse_all(&selection.inputs, flags, Mode::Check, |input, analysis| judge.verdict(input, analysis))?;
    let mut verdicts = verdicts.into_iter().collect::<Result<Vec<_>, Failure>>()?;
    verdict::remove_repeats(&mut verdicts);

    let files_read: HashSet<_> =
        verdicts.iter().flat_map(|verdict| &verdict.files_read).map(PathBuf::as_path).collect();
    let mut outputs = Outputs::sparing(files_read.iter().copied().chain(arguments.baseline.as_deref()));
    if format != Format::Text {
        Destination::claim(&mut outputs, None, "the diagnostics")?;
    }
    let accepted = verdicts.iter().map(|verdict| verdict.accepted.as_slice());
    if let Some(path) = &arguments.write_baseline {
        let text = baseline::text(accepted.clone());
        outputs.claim(path, "the baseline")?.write(text.as_bytes())?;
    }
    print(format, &verdicts, &selection)?;

    let tally: Tally = verdicts.iter().map(Verdict::tally).sum();
    if selection.has_folder {
        let notes = selection.notes().chain(note_on_unread_includes(&selection, &files_read));
        match format {
            // GitHub reads all of the log for commands, so a name must be inside one to stay text.
            Format::Github => print_each(notes.map(|note| github::unplaced("notice", &note)))?,
            _ => notes.for_each(|note| tell(&render::note(&note))),
        }
    }
    if selection.has_folder || baseline.is_some() {
        let of_baseline = baseline.map(|baseline| baseline.summary(accepted, &files_read));
        let files = count(selection.inputs.len(), "file");
        let unread = (!selection.problems.is_empty())
            .then(|| format!("; {} could not be read", count(selection.problems.len(), "path")));
        tell(&format!(
            "checked {files}: {tally}{}{}\n",
            of_baseline.unwrap_or_default(),
            unread.unwrap_or_default()
        ));
    }
    let denies_warnings = arguments.deny_warnings || arguments.baseline.is_some();
    let has_failed = tally.has(Severity::Error) || denies_warnings && tally.has(Severity::Warning);
    if all_written && selection.problems.is_empty() && !has_failed { Ok(()) } else { Err(Failure::Reported) }
}

fn print(format: Format, verdicts: &[Verdict], selection: &Selection) -> Outcome {
    let all = || verdicts.iter().flat_map(Verdict::worded);
    let texts = || all().map(|(_, text)| text);
    if format != Format::Github {
        selection.tell_problems();
    }
    match format {
        Format::Text => {
            let mut gravest_first = Vec::from_iter(all());
            gravest_first.sort_by_key(|&(severity, _)| severity);
            let omitted = verdicts.iter().map(|verdict| verdict.omitted.as_str());
            tell(&String::from_iter(gravest_first.into_iter().map(|(_, text)| text).chain(omitted)));
            Ok(())
        }
        Format::Json => print_each(texts()),
        Format::Sarif => print_each(sarif::log(texts(), &selection.problems)),
        Format::Github => {
            print_each(selection.problems.iter().map(|problem| github::unplaced("error", problem)))?;
            print_each(texts())
        }
    }
}

/// An include is checked inside each source that reads it, so it has been passed over only if there is none.
fn note_on_unread_includes(selection: &Selection, files_read: &HashSet<&Path>) -> Option<String> {
    let read: HashSet<_> = files_read.iter().map(|path| Disk.real_path(path)).collect();
    let unread = selection.left_out(Role::Include).filter(|path| !read.contains(&Disk.real_path(path)));
    passed_over(unread, "include", "that none of the sources reads")
}
