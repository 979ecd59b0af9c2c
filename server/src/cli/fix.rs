//! `gcnls check --fix`.

use std::io::ErrorKind;
use std::sync::atomic::AtomicBool;

use gcnls_ide::mend::{MOST_ROUNDS, Mended, Skipped, Subject, mend};
use gcnls_ide::{Context, Disk, Flags, Mode, excerpt};

use super::render::{error, note};
use super::source::{Input, in_parallel, shown};
use super::{Failure, tell};

/// So many skipped fixes are named. The report that follows has the findings of all.
const MOST_SHOWN: usize = 25;

/// Returns whether every file that should change could be written.
pub fn run(inputs: &[Input], flags: &Flags) -> Result<bool, Failure> {
    if inputs.iter().any(Input::is_piped) {
        return Err(Failure::Usage("`--fix` changes files, and standard input is not one".into()));
    }
    let (configuration, cancel) = (flags.configuration.as_deref(), &AtomicBool::new(false));
    let context =
        || Context { files: &Disk, mode: Mode::Check, settings: &flags.settings, configuration, cancel };
    let surveys = in_parallel(inputs, |input| Subject::survey(&input.path, input.all_configs, &context()));
    let subjects: Vec<_> = surveys.into_iter().flatten().collect();
    let Mended { files, skipped, unfinished } = mend(&subjects, &context());

    let mut all_written = true;
    for file in files {
        let name = shown(&file.path);
        match file.write() {
            Ok(0) => {}
            Ok(count) => tell(&note(&format!("applied {} to {name}", fixes(count)))),
            // Its fixes are not on offer, which is no failure to write.
            Err(reason) if reason.kind() == ErrorKind::InvalidData => {
                tell(&note(&format!("cannot fix {name}: {reason}")));
            }
            Err(reason) => {
                tell(&error(&format!("cannot fix {name}: {reason}")));
                all_written = false;
            }
        }
    }
    for Skipped { edit, subject, harm } in skipped.iter().take(MOST_SHOWN) {
        let (file, line) = (shown(&edit.location.path), edit.location.start.line + 1);
        let (text, subject) = (excerpt(edit.text.trim()), name(subject));
        tell(&note(&format!("did not write `{text}` at {file}:{line}, as {subject} {harm}")));
    }
    if let more @ 1.. = skipped.len().saturating_sub(MOST_SHOWN) {
        tell(&note(&format!("skipped {} more", fixes(more))));
    }
    for subject in unfinished {
        let subject = name(subject);
        tell(&note(&format!("{subject} still has fixes after {MOST_ROUNDS} rounds; run `--fix` again")));
    }
    Ok(all_written)
}

fn fixes(count: usize) -> String {
    format!("{count} fix{}", if count == 1 { "" } else { "es" })
}

fn name(subject: &Subject) -> String {
    let configuration = subject.configuration.as_ref().map(|name| format!(" in configuration `{name}`"));
    let settings = if subject.other_settings.is_some() { ", without this call's settings," } else { "" };
    shown(&subject.path) + &configuration.unwrap_or_default() + settings
}
