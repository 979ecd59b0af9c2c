//! Analysing the sources that a call names.

use std::path::PathBuf;

use gcnls_driver::workspace::Role;
use gcnls_driver::{Analysis, Flags, Mode};
pub use gcnls_present::{Input, shown, working_folder};
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::folders::Selection;
use super::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Sources {
    /// Assembly sources; `-` is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Take each configuration that gcnls.toml names
    #[arg(long)]
    all_configs: bool,
}

impl Sources {
    pub fn inputs(self, flags: &Flags) -> Result<Vec<Input>, Failure> {
        let inputs = self.paths(flags)?.iter().map(|path| Input::new(path)).collect::<Result<_, _>>()?;
        Ok(self.configured(inputs))
    }

    /// For a command that takes folders too, and of their files those with a `wanted` role.
    pub fn select(&self, wanted: &[Role], flags: &Flags) -> Result<Selection, Failure> {
        let mut selection = Selection::new(&self.paths(flags)?, wanted, flags)?;
        refuse_idle_index(&selection.inputs, flags)?;
        selection.inputs = self.configured(selection.inputs);
        Ok(selection)
    }

    /// The help of such a command.
    pub fn as_paths(files: clap::Arg) -> clap::Arg {
        files
            .value_name("PATH")
            .help("Sources, binaries, or folders to search for both; `-` is standard input")
    }

    fn paths(&self, flags: &Flags) -> Result<Vec<PathBuf>, Failure> {
        if self.all_configs && flags.configuration.is_some() {
            return Err(Failure::Usage("give `--config` or `--all-configs`, and not both".into()));
        }
        match self.files.is_empty() {
            true if flags.is_llvm_mc => Ok(vec!["-".into()]),
            true => Err(Failure::Usage("name a source file, or `-` for standard input".into())),
            false => Ok(self.files.clone()),
        }
    }

    fn configured(&self, mut inputs: Vec<Input>) -> Vec<Input> {
        inputs.iter_mut().for_each(|input| input.all_configs = self.all_configs);
        inputs
    }
}

/// A source would ignore `--index`. A binary that is no bundle refuses it when it is read.
pub fn refuse_idle_index(inputs: &[Input], flags: &Flags) -> Outcome {
    match flags.member_index.and_then(|_| inputs.iter().find(|input| !input.is_binary())) {
        Some(source) => Err(Failure::Usage(format!(
            "`--index` picks a code object from a bundle, and {} is none",
            source.shown(&source.path)
        ))),
        None => Ok(()),
    }
}

/// What `summarise` makes of each input in each configuration, and of each code object of a binary, in order. Several
/// inputs or code objects are analysed in parallel. At least one must have the configuration that the call asks for.
pub fn analyse_all<T: Send>(
    inputs: &[Input],
    flags: &Flags,
    mode: Mode,
    summarise: impl Fn(&Input, &Analysis) -> T + Sync,
) -> Result<Vec<T>, Failure> {
    let wanted = flags.configuration.as_deref();
    let summaries = analyse_each(inputs, flags, mode, |input, analysis| {
        (summarise(input, analysis), wanted.is_some_and(|name| !analysis.lacks_configuration(name)))
    })?;
    match wanted.filter(|_| !summaries.iter().any(|&(_, has_it)| has_it)) {
        Some(name) => Err(Failure::Usage(format!("none of the files has a configuration `{name}`"))),
        None => Ok(summaries.into_iter().map(|(summary, _)| summary).collect()),
    }
}

fn analyse_each<T: Send>(
    inputs: &[Input],
    flags: &Flags,
    mode: Mode,
    summarise: impl Fn(&Input, &Analysis) -> T + Sync,
) -> Result<Vec<T>, Failure> {
    let analyse = |input: &Input| -> Result<_, Failure> {
        let mut summaries = Vec::new();
        let analysis = input.analyse(flags, mode, |analysis| summaries.push(summarise(input, analysis)))?;
        Ok((summaries, analysis))
    };
    let of_binary = |input: &Input| {
        input.with_binaries(flags, mode, |binaries| match binaries {
            Ok(binaries) => {
                in_parallel(&binaries, |binary| summarise(input, &input.analyse_binary(binary, flags, mode)))
            }
            Err(unreadable) => vec![summarise(input, &unreadable)],
        })
    };
    if let [only] = inputs
        && !only.is_binary_for(mode)
    {
        // A pool of threads, and freeing memory just before the exit, would take a good part of a small build's time.
        let (summaries, analysis) = analyse(only)?;
        std::mem::forget(analysis);
        return Ok(summaries);
    }
    let of_input =
        |input: &Input| Ok(if input.is_binary_for(mode) { of_binary(input) } else { analyse(input)?.0 });
    let summaries: Result<Vec<_>, Failure> = in_parallel(inputs, of_input).into_iter().collect();
    Ok(summaries?.into_iter().flatten().collect())
}

/// The result for each input, in order. A terminal shows the progress.
pub fn in_parallel<I: Sync, T: Send>(inputs: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
    if let [only] = inputs {
        return vec![work(only)];
    }
    // Work that is part of a larger one shares its threads and its progress bar.
    if rayon::current_thread_index().is_some() {
        return inputs.par_iter().map(&work).collect();
    }
    let progress = ProgressBar::new(inputs.len() as u64);
    let step = |input| {
        let result = work(input);
        progress.inc(1);
        result
    };
    let threads = rayon::ThreadPoolBuilder::new().stack_size(crate::STACK_SIZE);
    #[cfg(target_os = "linux")]
    let threads = threads.num_threads(crate::memory::affordable_threads().unwrap_or(0));
    let results = match threads.build() {
        Ok(pool) => pool.install(|| inputs.par_iter().map(step).collect()),
        Err(_) => inputs.iter().map(step).collect(),
    };
    progress.finish_and_clear();
    results
}
