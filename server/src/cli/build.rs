//! `gcnls build`.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anstream::eprintln;
use gcnls_ide::{Analysis, Flags, Mode, OutputError, normalize, replace, write_guarded, write_output};

use super::render::{self, Renderer};
use super::source::{Input, Sources, analyse_all, shown, working_folder};
use super::{Failure, Outcome, rule};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// Write here, whatever is there; `-` is standard output [default: beside the source, with the ending .co]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

struct Build {
    /// The source and its configuration.
    name: String,
    printed: String,
    messages: String,
    path: PathBuf,
    bytes: Option<Vec<u8>>,
    files_read: Vec<PathBuf>,
}

pub fn run(Arguments { sources, output }: Arguments, flags: &Flags) -> Outcome {
    let inputs = sources.inputs(flags)?;
    if output.is_none() && inputs.iter().any(Input::is_piped) {
        return Err(Failure::Usage("standard input has no name for its output; give one with `-o`".into()));
    }
    let builds = analyse_all(&inputs, flags, Mode::Build, |input, analysis| {
        Build::new(input, analysis, output.as_deref())
    })?;
    check_paths(&builds)?;
    let mut outcome = Ok(());
    for build in &builds {
        if let Err(message) = build.deliver(output.is_some(), flags) {
            message.inspect(|message| eprintln!("{}", render::error(message)));
            outcome = Err(Failure::Reported);
        }
    }
    outcome
}

fn check_paths(builds: &[Build]) -> Outcome {
    let mut writers = HashMap::new();
    for Build { name, path, files_read, .. } in builds {
        let absolute = normalize(&working_folder().join(path));
        if files_read.iter().any(|read| normalize(read) == absolute) {
            return Err(Failure::Usage(format!("{} is an input, so it cannot be the output", shown(path))));
        }
        if let Some(earlier) = writers.insert(absolute, name) {
            return Err(Failure::Usage(format!(
                "{earlier} and {name} would both write {}; build them one at a time with `-o`, \
                 or give each an `output` in gcnls.toml",
                shown(path)
            )));
        }
    }
    Ok(())
}

impl Build {
    fn new(input: &Input, analysis: &Analysis, output: Option<&Path>) -> Self {
        let configuration = analysis.configuration().map(|name| format!(" in configuration `{name}`"));
        let printed = analysis.program().into_iter().flat_map(|program| &program.printed);
        let on_disk = |path: &&Path| !input.is_piped() || *path != input.path;
        Self {
            name: shown(&input.path) + &configuration.unwrap_or_default(),
            printed: printed.flat_map(|line| [line, "\n"]).collect(),
            messages: Renderer::new(input, analysis).text(),
            path: output.map_or_else(|| analysis.output_path(), PathBuf::from),
            bytes: analysis.output(),
            files_read: analysis.files_read().filter(on_disk).map(PathBuf::from).collect(),
        }
    }

    /// The error is `None` if the diagnostics have said it all.
    fn deliver(&self, named_by_user: bool, flags: &Flags) -> Result<(), Option<String>> {
        let is_piped = self.path == Path::new("-");
        if is_piped {
            super::tell(&self.printed);
        } else {
            super::print(&self.printed);
        }
        super::tell(&self.messages);
        let Some(bytes) = &self.bytes else {
            if self.path.is_file() {
                eprintln!("{}", render::note(&format!("{} was kept, and is stale", shown(&self.path))));
            }
            return Err(None);
        };
        let written = match (is_piped, named_by_user) {
            (true, _) => {
                std::io::stdout().write_all(bytes).map_err(|error| OutputError::Io("-".into(), error))
            }
            (_, true) => write_output(&self.path, bytes),
            (_, false) => write_guarded(&self.path, bytes),
        };
        written.and_then(|()| self.write_rule(flags)).map_err(|error| {
            Some(match &error {
                OutputError::Foreign(path) | OutputError::Unrecorded(path, ..) => {
                    format!("{error}; to replace it, pass `-o {}`", shown(path))
                }
                _ => error.to_string(),
            })
        })
    }

    fn write_rule(&self, flags: &Flags) -> Result<(), OutputError> {
        if !flags.write_rule {
            return Ok(());
        }
        let path = flags.rule_file.clone().unwrap_or_else(|| self.path.with_extension("d"));
        let text = rule::text(&self.path, &self.files_read, flags);
        replace(&path, text.as_bytes()).map_err(|error| OutputError::Io(path, error))
    }
}
