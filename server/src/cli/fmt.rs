//! `gcnls fmt`.

use std::collections::HashSet;
use std::path::PathBuf;

use gcnls_driver::output::Revision;
use gcnls_driver::settings::is_project_file;
use gcnls_driver::workspace::{Index, Role};
use gcnls_driver::{Analysis, Context, Finding, Flags, Mode};
use gcnls_ide::editor::{Editor, Indent};
use gcnls_source::{Disk, FileIdentity, Files};

use super::folders::Selection;
use super::source::{Input, in_parallel, refuse_idle_index, shown};
use super::{Failure, Outcome, count, render, tell};

#[derive(clap::Args)]
pub struct Arguments {
    /// Assembly sources, or folders to search for them; they are rewritten in place
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Write nothing, and fail if a file would change
    #[arg(long)]
    check: bool,
}

/// The first line that was not formatted, counted from 1, if there is one.
type Formatted = Result<Option<u32>, Box<dyn std::error::Error + Send + Sync>>;

pub fn run(Arguments { paths, check }: Arguments, flags: &Flags) -> Outcome {
    let mut selection = Selection::new(&paths, &[Role::Source, Role::Include], flags)?;
    if selection.inputs.iter().any(Input::is_piped) {
        return Err(Failure::Usage("`fmt` changes files, and standard input is not one".into()));
    }
    refuse_idle_index(&selection.inputs, flags)?;
    // Two threads must not write one file by two of its names.
    let mut seen = HashSet::new();
    selection.inputs.retain(|input| seen.insert(FileIdentity::of(&Disk, &input.path)));
    let results = in_parallel(&selection.inputs, |input| format(input, check, flags));

    selection.tell_problems();
    let mut changed = 0;
    let mut failed = selection.problems.len();
    for (input, result) in selection.inputs.iter().zip(results) {
        changed += usize::from(matches!(result, Ok(Some(_))));
        failed += usize::from(result.is_err());
        let reason = match result {
            Ok(Some(line)) if check => format!("line {line} is not formatted; run `gcnls fmt`"),
            Ok(_) => continue,
            Err(reason) => reason.to_string(),
        };
        tell(&render::error(&format!("{}: {reason}", input.shown(&input.path))));
    }
    if selection.has_folder {
        if let Some(note) = selection.note_on_foreign() {
            tell(&render::note(&note));
        }
        let verb = if check { "would format" } else { "formatted" };
        let failures = if failed > 0 { format!("; {failed} failed") } else { String::new() };
        tell(&format!("{verb} {changed} of {}{failures}\n", count(selection.inputs.len(), "file")));
    }
    if failed > 0 || check && changed > 0 { Err(Failure::Reported) } else { Ok(()) }
}

/// A file that a search has found is known to be AMD GPU code, if only by the sources that include it.
fn format(input: &Input, check: bool, flags: &Flags) -> Formatted {
    let path = input.path.canonicalize()?;
    Disk.text(&path)?;
    // As in an editor, a file needs no target and may be a fragment.
    let mode = Mode::Editor { workspace: &[], index: &Index::default() };
    let configuration = flags.configuration.as_deref();
    let context = Context { configuration, ..Context::new(&Disk, mode, &flags.settings) };
    let mut analysis = Analysis::new(path.clone()).claimed(input.was_found).without_hints();
    analysis.update(&context).expect("nothing cancels it");
    let is_in_settings = |finding: &&Finding| finding.is_error() && is_project_file(&finding.location.path);
    if input.was_found
        && let Some(mistake) = analysis.findings().iter().find(is_in_settings)
    {
        let settings = shown(&mistake.location.path);
        return Err(
            format!("{settings} may mean to exclude it, and has an error; `gcnls check` shows that").into()
        );
    }
    if analysis.hsail().is_some() {
        return Err("`fmt` does not format HSAIL".into());
    }
    let editor =
        Editor::new(&analysis).ok_or("it shows no sign of AMD GPU code; if it is, give `--target`")?;
    let edits = editor.format(0..u32::MAX, Indent::Spaces(2));
    let Some(first) = edits.first() else { return Ok(None) };
    if !check {
        let text = analysis.text(&path).expect("the edits are edits of this text");
        Revision::begin(&path, &text)?.write(&gcnls_source::apply(&text, &edits).0)?;
    }
    Ok(Some(first.location.start.line + 1))
}
