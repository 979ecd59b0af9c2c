//! Analysing the sources that a call names.

use std::path::PathBuf;

use gcnls_driver::{Analysis, Flags, Mode};
pub use gcnls_present::{Input, shown, working_folder};
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::Failure;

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
    pub fn inputs(mut self, flags: &Flags) -> Result<Vec<Input>, Failure> {
        if self.all_configs && flags.configuration.is_some() {
            return Err(Failure::Usage("give `--config` or `--all-configs`, and not both".into()));
        }
        match self.files.is_empty() {
            true if flags.is_llvm_mc => self.files.push("-".into()),
            true => return Err(Failure::Usage("name a source file, or `-` for standard input".into())),
            false => {}
        }
        let input = |path: &PathBuf| {
            let mut input = Input::new(path)?;
            input.all_configs = self.all_configs;
            Ok(input)
        };
        self.files.iter().map(input).collect()
    }
}

/// What `summarise` makes of each input in each configuration, in order. Several inputs are analysed in parallel.
pub fn analyse_all<T: Send>(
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
    if let [only] = inputs {
        // A pool of threads, and freeing memory just before the exit, would take a good part of a small build's time.
        let (summaries, analysis) = analyse(only)?;
        std::mem::forget(analysis);
        return Ok(summaries);
    }
    let summaries: Result<Vec<_>, Failure> =
        in_parallel(inputs, |input| Ok(analyse(input)?.0)).into_iter().collect();
    Ok(summaries?.into_iter().flatten().collect())
}

/// The result for each input, in order. A terminal shows the progress.
pub fn in_parallel<T: Send>(inputs: &[Input], work: impl Fn(&Input) -> T + Sync) -> Vec<T> {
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
