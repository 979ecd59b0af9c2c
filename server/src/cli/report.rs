//! `gcnls report`.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use gcnls_driver::output::Outputs;
use gcnls_driver::{Flags, Mode};
use gcnls_present::report::{Options, Report};

use super::render::{self, Renderer};
use super::source::Input;
use super::streams::Destination;
use super::{Failure, Outcome, tell};

#[derive(clap::Args)]
pub struct Arguments {
    /// An assembly source; `-` is standard input
    file: PathBuf,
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

pub fn run(Arguments { file, json, svg, lines, profile }: Arguments, flags: &Flags) -> Outcome {
    let input = Input::new(&file)?;
    let analysis = input.analyse(flags, Mode::Report, |_| ())?;
    let options = Options { json, chart: svg.is_some(), lines, profile };
    let Some(report) = Report::new(&analysis, &options).transpose()? else {
        tell(&Renderer::new(&input, &analysis).text());
        return Err(Failure::Reported);
    };
    report.notes.iter().for_each(|note| tell(&render::note(note)));
    let mut outputs = Outputs::sparing(input.files_read(&analysis).chain(options.profile.as_deref()));
    let destination = Destination::claim(&mut outputs, None, "the report")?;
    if let Some((path, chart)) = svg.zip(report.chart) {
        Destination::claim(&mut outputs, Some(&path), "the chart")?.write(chart.to_file())?;
        tell(&render::note(&format!("wrote {}", path.display())));
    }
    destination.write(report.body)
}
