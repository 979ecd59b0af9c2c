//! `gcnls fmt`.

use std::path::{Path, PathBuf};

use gcnls_driver::output::Revision;
use gcnls_driver::workspace::Index;
use gcnls_driver::{Analysis, Context, Flags, Mode};
use gcnls_ide::editor::{Editor, Indent};
use gcnls_source::{Disk, Files};

use super::{Failure, Outcome, render, tell};

#[derive(clap::Args)]
pub struct Arguments {
    /// Assembly sources, which are rewritten in place
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Write nothing, and fail if a file would change
    #[arg(long)]
    check: bool,
}

pub fn run(arguments: Arguments, flags: &Flags) -> Outcome {
    let mut outcome = Ok(());
    for path in &arguments.files {
        if let Err(reason) = format(path, arguments.check, flags) {
            tell(&render::error(&format!("{}: {reason}", path.display())));
            outcome = Err(Failure::Reported);
        }
    }
    outcome
}

fn format(path: &Path, check: bool, flags: &Flags) -> Result<(), Box<dyn std::error::Error>> {
    let path = path.canonicalize()?;
    Disk.text(&path)?;
    // As in an editor, a file needs no target and may be a fragment.
    let mode = Mode::Editor { workspace: &[], index: &Index::default() };
    let configuration = flags.configuration.as_deref();
    let context = Context { configuration, ..Context::new(&Disk, mode, &flags.settings) };
    let mut analysis = Analysis::new(path.clone());
    analysis.update(&context).expect("nothing cancels it");
    let editor =
        Editor::new(&analysis).ok_or("it shows no sign of AMD GPU code; if it is, give `--target`")?;
    let edits = editor.format(0..u32::MAX, Indent::Spaces(2));
    let Some(first) = edits.first() else { return Ok(()) };
    if check {
        return Err(
            format!("line {} is not formatted; run `gcnls fmt`", first.location.start.line + 1).into()
        );
    }
    let text = analysis.text(&path).expect("the edits are edits of this text");
    Ok(Revision::begin(&path, &text)?.write(&gcnls_source::apply(&text, &edits).0)?)
}
