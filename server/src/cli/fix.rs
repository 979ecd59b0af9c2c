//! `gcnls check --fix`.

use std::io::ErrorKind;

use gcnls_driver::fix::{Assembly, Fixed, MOST_ROUNDS, Skipped, fix};
use gcnls_driver::{Context, Flags, Mode};
use gcnls_source::{Disk, excerpt};

use super::render::{error, note};
use super::source::{Input, in_parallel, shown};
use super::{Failure, count, tell};

/// So many skipped fixes are named. The report that follows has the findings of all.
const MOST_SHOWN: usize = 25;

/// Returns whether every file that should change could be written.
pub fn run(inputs: &[Input], flags: &Flags) -> Result<bool, Failure> {
    if inputs.iter().any(Input::is_piped) {
        return Err(Failure::Usage("`--fix` changes files, and standard input is not one".into()));
    }
    let configuration = flags.configuration.as_deref();
    let context = || Context { configuration, ..Context::new(&Disk, Mode::Check, &flags.settings) };
    let of_each = in_parallel(inputs, |input| match input.is_binary() {
        true => Vec::new(),
        false => Assembly::all_of(&input.path, input.all_configs, &context()),
    });
    let assemblies: Vec<_> = of_each.into_iter().flatten().collect();
    let Fixed { files, skipped, unfinished } = fix(&assemblies, &context());

    let mut all_written = true;
    for file in files {
        let name = shown(&file.path);
        match file.write() {
            Ok(0) => {}
            Ok(fixes) => tell(&note(&format!("applied {} to {name}", count(fixes, "fix")))),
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
    for Skipped { edit, assembly, harm } in skipped.iter().take(MOST_SHOWN) {
        let file = shown(&edit.location.path);
        let line = edit.location.start.line + 1;
        let text = excerpt(edit.text.trim());
        let assembly = name(assembly);
        tell(&note(&format!("did not write `{text}` at {file}:{line}, as {assembly} {harm}")));
    }
    if let more @ 1.. = skipped.len().saturating_sub(MOST_SHOWN) {
        tell(&note(&format!("skipped {} more", count(more, "fix"))));
    }
    for assembly in unfinished {
        let assembly = name(assembly);
        tell(&note(&format!("{assembly} still has fixes after {MOST_ROUNDS} rounds; run `--fix` again")));
    }
    Ok(all_written)
}

fn name(assembly: &Assembly) -> String {
    let configuration = assembly.configuration.as_ref().map(|name| format!(" in configuration `{name}`"));
    let settings = if assembly.other_settings.is_some() { ", without this call's settings," } else { "" };
    shown(&assembly.path) + &configuration.unwrap_or_default() + settings
}
