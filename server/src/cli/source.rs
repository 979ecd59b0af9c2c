//! Analysing the sources that a call names.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcnls_driver::{Analysis, Context, Flags, Mode};
use gcnls_source::{Disk, Files, read_text};
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::Failure;

const STANDARD_INPUT: &str = "<stdin>";

#[derive(clap::Args)]
pub struct Sources {
    /// Assembly sources; `-` is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Take each configuration that gcnls.toml names
    #[arg(long)]
    all_configs: bool,
}

/// A source, and with it every file that it may include.
pub struct Input {
    pub path: PathBuf,
    /// As the user wrote it.
    name: String,
    piped: Option<Arc<String>>,
    pub all_configs: bool,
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
        self.files
            .iter()
            .map(|path| Ok(Input { all_configs: self.all_configs, ..Input::new(path)? }))
            .collect()
    }
}

impl Input {
    pub fn new(path: &Path) -> Result<Self, Failure> {
        let unreadable = |error| format!("cannot read {}: {error}", path.display());
        let (name, path, piped) = if path == Path::new("-") {
            let text = read_text(io::stdin()).map_err(unreadable).map_err(Failure::Input)?;
            (STANDARD_INPUT.into(), working_folder().join(STANDARD_INPUT), Some(text))
        } else {
            path.metadata().map_err(unreadable).map_err(Failure::Usage)?;
            let absolute = std::path::absolute(path).map_err(unreadable).map_err(Failure::Usage)?;
            (path.display().to_string(), Disk.normal_path(&absolute), None)
        };
        Ok(Self { path, name, piped, all_configs: false })
    }

    /// A path as the diagnostics of this input show it.
    pub fn shown(&self, path: &Path) -> String {
        if path == self.path { self.name.clone() } else { shown(path) }
    }

    pub fn is_piped(&self) -> bool {
        self.piped.is_some()
    }

    /// What no output may replace: the files that an analysis read, and that from which standard input comes.
    pub fn files_read<'a>(&'a self, analysis: &'a Analysis) -> impl Iterator<Item = &'a Path> {
        let own = if self.is_piped() { Path::new("/dev/stdin") } else { &self.path };
        analysis.files_read().chain([own])
    }

    /// Hands `visit` the analysis of each configuration that the call asks for. The last is also returned, so that a
    /// caller that is about to exit need not free it.
    pub fn analyse(
        &self,
        flags: &Flags,
        mode: Mode,
        mut visit: impl FnMut(&Analysis),
    ) -> Result<Analysis, Failure> {
        let mut analysis = Analysis::new(self.path.clone());
        let update = |analysis: &mut Analysis, configuration: Option<&str>| {
            let context = Context { configuration, ..Context::new(self, mode, &flags.settings) };
            analysis.forget_guesses();
            analysis.update(&context).expect("nothing cancels it");
        };
        update(&mut analysis, flags.configuration.as_deref());
        if let Some(wanted) = &flags.configuration
            && analysis.configuration() != Some(wanted)
            && !analysis.findings().iter().any(|finding| finding.code == gcnls_source::Code::Settings)
        {
            let known = if analysis.configurations().is_empty() {
                "none".into()
            } else {
                analysis.configurations().join(", ")
            };
            return Err(Failure::Usage(format!(
                "{} has no configuration `{wanted}`; it has {known}",
                shown(&self.path)
            )));
        }
        visit(&analysis);
        for name in analysis.configurations().to_vec().iter().skip(1).filter(|_| self.all_configs) {
            update(&mut analysis, Some(name));
            visit(&analysis);
        }
        Ok(analysis)
    }
}

impl Files for Input {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        self.piped.clone().filter(|_| path == self.path).map_or_else(|| Disk.text(path), Ok)
    }

    fn base(&self) -> Option<&dyn Files> {
        Some(&Disk)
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

pub fn working_folder() -> PathBuf {
    std::env::current_dir().unwrap_or_default()
}

/// A path as messages show it: from the working folder, if it is under that.
pub fn shown(path: &Path) -> String {
    static FOLDER: std::sync::LazyLock<PathBuf> = std::sync::LazyLock::new(working_folder);
    path.strip_prefix(&*FOLDER).unwrap_or(path).display().to_string()
}
