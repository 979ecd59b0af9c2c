//! `gcnls build --into`.

use std::fs;
use std::path::{Path, PathBuf};

use gcnls_driver::output::Outputs;
use gcnls_driver::{Flags, MemberName, Mode, PutBack, put_back};
use gcnls_source::excerpt;

use super::render::{self, Renderer};
use super::source::{Input, shown};
use super::streams::Destination;
use super::{Failure, Outcome, rule, tell};

/// Builds each input, and writes a copy of `library` with the results in place of their code objects.
pub fn run(inputs: &[Input], library: &Path, output: &Path, flags: &Flags) -> Outcome {
    let name = library.display();
    let mut file =
        fs::read(library).map_err(|error| Failure::Usage(format!("cannot read {name}: {error}")))?;
    let mut files_read = vec![library.to_owned()];
    let mut objects = Vec::new();
    for input in inputs {
        objects.extend(build(input, flags, &mut files_read)?.into_iter().map(|object| (input, object)));
    }
    let files_read = Vec::from_iter(files_read.iter().map(PathBuf::as_path));
    let mut outputs = Outputs::sparing(files_read.iter().copied());
    let destination = Destination::claim(&mut outputs, Some(output), "the copy")?;
    let rule_file = flags.rule_file.clone().unwrap_or_else(|| output.with_extension("d"));
    let rule =
        flags.write_rule.then(|| Destination::claim(&mut outputs, Some(&rule_file), "the makefile rule"));
    let rule = rule.transpose()?;

    let mut replaced = Vec::<MemberName>::new();
    let mut notes = String::new();
    for (input, object) in objects {
        let source = shown(&input.path);
        let refusal = |reason| Failure::Input(format!("cannot put {source} into {name}: {reason}"));
        let PutBack { file: copy, member, lost_symbols } =
            put_back(&object, &file, flags.member_index).map_err(|error| refusal(error.to_string()))?;
        let place = member.in_file(&name.to_string());
        if replaced.contains(&member) {
            return Err(refusal(format!("an earlier build of this call has replaced {place}")));
        }
        notes +=
            &render::note(&format!("{source} replaces {place}; read back, all other entries are unchanged"));
        if let Some(first) = lost_symbols.first() {
            let count = lost_symbols.len();
            notes += &render::note(&format!(
                "it lacks {count} of the old global symbols, such as `{}`",
                excerpt(first)
            ));
        }
        replaced.push(member);
        file = copy;
    }
    match destination {
        Destination::File(output) => output.write_as_copy_of(library, &file)?,
        other => other.write(&file)?,
    }
    tell(&notes);
    rule.map_or(Ok(()), |destination| destination.write(rule::text(output, &files_read, flags)))
}

/// The code object of each configuration of a source, or a code object that is built already.
fn build(input: &Input, flags: &Flags, files_read: &mut Vec<PathBuf>) -> Result<Vec<Vec<u8>>, Failure> {
    if input.is_binary() {
        files_read.push(input.path.clone());
        return Ok(vec![input.read_binary().map_err(|error| input.unreadable(&error))?.into_owned()]);
    }
    let mut objects = Vec::new();
    let last = input.analyse(flags, Mode::Build, |analysis| {
        let printed = analysis.program().into_iter().flat_map(|program| &program.printed);
        tell(&String::from_iter(printed.flat_map(|line| [line, "\n"])));
        tell(&Renderer::new(input, analysis).text());
        files_read.extend(input.files_read(analysis).map(PathBuf::from));
        objects.push(analysis.output());
    })?;
    input.require_gpu_code(&last)?;
    objects.into_iter().collect::<Option<_>>().ok_or(Failure::Reported)
}
