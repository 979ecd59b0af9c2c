//! `gcnls build`.

use std::path::{Path, PathBuf};

use gcnls_driver::output::Outputs;
use gcnls_driver::{Analysis, Flags, Mode};

use super::render::{self, Renderer};
use super::source::{Input, Sources, analyse_all, refuse_idle_index, shown};
use super::streams::Destination;
use super::{Failure, Outcome, print, rule, tell};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// Write here, whatever is there; `-` is standard output [default: beside the source, with the ending .co, or .brig for HSAIL]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write a copy of this bundle or host file, with each result in place of the code object that it came from
    #[arg(long, value_name = "LIBRARY", requires = "output")]
    into: Option<PathBuf>,
}

struct Build {
    /// The source and its configuration.
    name: String,
    source: PathBuf,
    printed: String,
    messages: String,
    path: PathBuf,
    bytes: Option<Vec<u8>>,
    files_read: Vec<PathBuf>,
    /// The text of the makefile rule, if one is asked for.
    rule: Option<String>,
}

/// Where the results of a build go.
struct Destinations {
    code: Destination,
    rule: Option<Destination>,
}

pub fn run(Arguments { sources, output, into }: Arguments, flags: &Flags) -> Outcome {
    let inputs = sources.inputs(flags)?;
    if let (Some(library), Some(output)) = (&into, &output) {
        return super::into::run(&inputs, library, output, flags);
    }
    refuse_idle_index(&inputs, flags)?;
    if output.is_none() && inputs.iter().any(Input::is_piped) {
        return Err(Failure::Usage("standard input has no name for its output; give one with `-o`".into()));
    }
    let builds = analyse_all(&inputs, flags, Mode::Build, |input, analysis| {
        Build::new(input, analysis, output.as_deref(), flags)
    })?;
    let mut outputs =
        Outputs::sparing(builds.iter().flat_map(|build| &build.files_read).map(PathBuf::as_path));
    let claimed =
        builds.iter().map(|build| build.claim(&mut outputs, flags)).collect::<Result<Vec<_>, _>>()?;
    // What `.print` gives must not be mixed into an output.
    let may_print = builds.iter().any(|build| !build.printed.is_empty())
        && Destination::claim(&mut outputs, None, "`.print`").is_ok();
    let mut outcome = Ok(());
    for (build, destinations) in builds.iter().zip(claimed) {
        match may_print {
            true => print(&build.printed)?,
            false => tell(&build.printed),
        }
        if let Err(failure) = build.deliver(destinations, output.is_some()) {
            failure.tell();
            outcome = Err(Failure::Reported);
        }
    }
    outcome
}

impl Build {
    fn new(input: &Input, analysis: &Analysis, output: Option<&Path>, flags: &Flags) -> Self {
        let configuration = analysis.configuration().map(|name| format!(" in configuration `{name}`"));
        let printed = analysis.program().into_iter().flat_map(|program| &program.printed);
        let path = output.unwrap_or(analysis.output_path()).to_owned();
        let on_disk = analysis.files_read().filter(|path| !input.is_piped() || *path != input.path);
        Self {
            name: shown(&input.path) + &configuration.unwrap_or_default(),
            source: analysis.path().into(),
            printed: printed.flat_map(|line| [line, "\n"]).collect(),
            messages: Renderer::new(input, analysis).text(),
            bytes: analysis.output(),
            files_read: input.files_read(analysis).map(PathBuf::from).collect(),
            rule: flags.write_rule.then(|| rule::text(&path, &Vec::from_iter(on_disk), flags)),
            path,
        }
    }

    fn claim(&self, outputs: &mut Outputs, flags: &Flags) -> Result<Destinations, Failure> {
        let code = Destination::claim(outputs, Some(&self.path), &self.name)?;
        let rule = self.rule.as_ref().map(|_| {
            let path = flags.rule_file.clone().unwrap_or_else(|| self.path.with_extension("d"));
            Destination::claim(outputs, Some(&path), &format!("the makefile rule of {}", self.name))
        });
        Ok(Destinations { code, rule: rule.transpose()? })
    }

    fn deliver(&self, destinations: Destinations, named_by_user: bool) -> Outcome {
        tell(&self.messages);
        let Some(bytes) = &self.bytes else {
            if self.path.is_file() {
                tell(&render::note(&format!("{} was kept, and is stale", shown(&self.path))));
            }
            return Err(Failure::Reported);
        };
        match destinations.code {
            Destination::StandardOutput => print(bytes)?,
            Destination::File(output) if named_by_user => {
                output.built_from(&self.source).write_recorded(bytes)?
            }
            Destination::File(output) => output.built_from(&self.source).write_guarded(bytes)?,
        }
        destinations
            .rule
            .zip(self.rule.as_ref())
            .map_or(Ok(()), |(destination, text)| destination.write(text))
    }
}
