//! `gcnls check`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anstream::eprintln;
use gcnls_ide::{Analysis, Flags, Mode, Severity, TextEdit};

use super::render::{self, Renderer};
use super::source::{Input, Sources, analyse_all, rewrite, shown};
use super::{Failure, Outcome};

/// A fix can uncover another finding, or make one needless, so fixes are applied in rounds.
const MOST_ROUNDS: usize = 16;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// Print every diagnostic on standard output, as one JSON object a line
    #[arg(long)]
    json: bool,
    /// Fail on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// Apply the safe fixes to the files, and report what is left
    #[arg(long)]
    fix: bool,
    /// Accepted and unused, so that the flags of a build can be passed as they are
    #[arg(short, hide = true)]
    output: Option<String>,
}

pub fn run(Arguments { sources, json, deny_warnings, fix, .. }: Arguments, flags: &Flags) -> Outcome {
    let inputs = sources.inputs(flags)?;
    if fix {
        fix_all(&inputs, flags)?;
    }
    let least_failing = if deny_warnings { Severity::Warning } else { Severity::Error };
    let results = analyse_all(&inputs, flags, Mode::Check, |input, analysis| {
        let mut renderer = Renderer::new(input, analysis);
        let failed = analysis.findings().iter().any(|finding| finding.severity <= least_failing);
        let text = match (json, inputs.len()) {
            (false, _) => renderer.text(),
            // There may be a hundred megabytes, and no other file's lines have to come first.
            (true, 1) => {
                super::print_each(renderer.json());
                String::new()
            }
            (true, _) => renderer.json().collect(),
        };
        (text, failed)
    })?;
    for (text, _) in &results {
        if json { super::print(text) } else { super::tell(text) }
    }
    if results.iter().any(|&(_, failed)| failed) { Err(Failure::Reported) } else { Ok(()) }
}

fn fix_all(inputs: &[Input], flags: &Flags) -> Outcome {
    if inputs.iter().any(Input::is_piped) {
        return Err(Failure::Usage("`--fix` changes files, and standard input is not one".into()));
    }
    let mut counts = BTreeMap::<Arc<Path>, usize>::new();
    let mut refused = BTreeSet::new();
    for _ in 0..MOST_ROUNDS {
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for edit in
            analyse_all(inputs, flags, Mode::Check, |_, analysis| safe_edits(analysis))?.into_iter().flatten()
        {
            by_file.entry(edit.location.path.clone()).or_default().push(edit);
        }
        by_file.retain(|path, _| !refused.contains(path));
        if by_file.is_empty() {
            break;
        }
        for (path, edits) in by_file {
            match rewrite(&path, &edits) {
                Ok(count) => *counts.entry(path).or_default() += count,
                Err(error) => {
                    eprintln!("{}", render::note(&format!("cannot fix {}: {error}", shown(&path))));
                    refused.insert(path);
                }
            }
        }
    }
    for (path, count) in counts {
        eprintln!(
            "{}",
            render::note(&format!(
                "applied {count} fix{} to {}",
                if count == 1 { "" } else { "es" },
                shown(&path)
            ))
        );
    }
    Ok(())
}

/// None while there are errors, as the analyses have then seen only part of the code.
fn safe_edits(analysis: &Analysis) -> Vec<TextEdit> {
    let has_errors = analysis.findings().iter().any(|finding| finding.code.severity() == Severity::Error);
    if has_errors { Vec::new() } else { analysis.safe_edits() }
}
