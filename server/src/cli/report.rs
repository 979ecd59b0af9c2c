//! `gcnls report`.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use gcnls_driver::output::Outputs;
use gcnls_driver::workspace::Role;
use gcnls_driver::{Analysis, Flags, Mode};
use gcnls_present::Refusal;
use gcnls_present::report::{Options, Report};

use super::folders::Selection;
use super::render::{self, Renderer};
use super::source::{Input, Sources, analyse_all};
use super::streams::Destination;
use super::{Failure, Outcome, count, tell};

#[derive(clap::Args)]
#[command(mut_arg("files", Sources::as_paths))]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// Print one JSON object a kernel
    #[arg(long)]
    json: bool,
    /// Also write a chart: the live registers along the code, and a timeline of each loop
    #[arg(long, value_name = "OUT")]
    svg: Option<PathBuf>,
    /// Report only the cycles of these lines, and of the loops that lie within them
    #[arg(long, value_name = "FIRST-LAST", value_parser = parse_lines)]
    lines: Option<RangeInclusive<u32>>,
    /// Lay an instruction trace over the source: the stats_*.csv of `rocprofv3 --att`
    #[arg(long, value_name = "CSV")]
    profile: Option<PathBuf>,
}

fn parse_lines(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.parse(), last.parse()) {
        (Ok(first), Ok(last)) if 0 < first && first <= last => Ok(first..=last),
        _ => Err("expected a line or a range of lines, counted from 1, such as 40-72"),
    }
}

/// Of one source in one configuration, or of one code object.
struct Measured {
    name: String,
    /// Or else the errors that stood in the way.
    report: Result<Report, String>,
    /// A file of macros or data is no failure among the others of its folder.
    has_no_code: bool,
    files_read: Vec<PathBuf>,
}

pub fn run(Arguments { sources, json, svg, lines, profile }: Arguments, flags: &Flags) -> Outcome {
    let selection = sources.select(&[Role::Source, Role::Binary], flags)?;
    let options = Options { json, chart: svg.is_some(), lines, profile };
    let is_for_one = options.chart || options.lines.is_some() || options.profile.is_some();
    let refuse_several = |several: bool| match several && is_for_one {
        true => Err(Failure::Usage(
            "`--svg`, `--lines` and `--profile` take one source in one configuration, or one code object"
                .into(),
        )),
        false => Ok(()),
    };
    refuse_several(selection.has_folder || selection.inputs.len() > 1)?;
    let all = analyse_all(&selection.inputs, flags, Mode::Report, |input, analysis| {
        Measured::new(input, analysis, &options)
    })?;
    let mut all = all.into_iter().collect::<Result<Vec<_>, _>>()?;
    refuse_several(all.len() > 1)?;
    all.retain(|measured| !(measured.has_no_code && selection.has_folder));

    let files_read = all.iter().flat_map(|measured| &measured.files_read).chain(&options.profile);
    let mut outputs = Outputs::sparing(files_read.map(PathBuf::as_path));
    let destination = Destination::claim(&mut outputs, None, "the report")?;
    let has_headings = !json && (selection.has_folder || all.len() > 1);
    let mut told = HashSet::new();
    for Measured { name, report, .. } in &all {
        let report = match report {
            Ok(report) => report,
            // Many sources may fail for one mistake in a file that they share.
            Err(errors) => {
                tell(if told.insert(errors) { errors } else { "" });
                continue;
            }
        };
        report.notes.iter().for_each(|note| tell(&render::note(note)));
        if let Some((path, chart)) = svg.as_ref().zip(report.chart.as_ref()) {
            Destination::claim(&mut outputs, Some(path), "the chart")?.write(chart.to_file())?;
            tell(&render::note(&format!("wrote {}", path.display())));
        }
        match has_headings {
            true => destination.write(format!("== {name}\n\n{}\n", report.body))?,
            false => destination.write(&report.body)?,
        }
    }
    let failed = all.iter().filter(|measured| measured.report.is_err()).count() + selection.problems.len();
    if selection.has_folder {
        summarise(&selection, &all, failed);
    }
    if failed == 0 { Ok(()) } else { Err(Failure::Reported) }
}

impl Measured {
    fn new(input: &Input, analysis: &Analysis, options: &Options) -> Result<Self, Failure> {
        let report = match Report::new(analysis, options) {
            None => Err(Renderer::new(input, analysis).text()),
            Some(Ok(report)) => Ok(report),
            Some(Err(Refusal::Input(reason))) => Err(render::error(&reason)),
            Some(Err(wrong_call)) => return Err(wrong_call.into()),
        };
        let configuration = analysis.configuration().map(|name| format!(" in configuration `{name}`"));
        let name = input.subject(analysis) + &configuration.unwrap_or_default();
        let is_empty = analysis.program().is_some_and(|program| program.instructions.is_empty());
        Ok(Self {
            name: name.replace(char::is_control, " "),
            has_no_code: report.is_err() && is_empty && !analysis.has_errors(),
            report,
            files_read: input.files_read(analysis).map(PathBuf::from).collect(),
        })
    }
}

fn summarise(selection: &Selection, all: &[Measured], failed: usize) {
    selection.tell_problems();
    selection.notes().for_each(|note| tell(&render::note(&note)));
    let kernels = all.iter().flat_map(|measured| &measured.report).map(|report| report.kernels).sum();
    let failures = if failed > 0 { format!("; {failed} failed") } else { String::new() };
    let files = count(selection.inputs.len(), "file");
    tell(&format!("reported {} of {files}{failures}\n", count(kernels, "kernel")));
}
