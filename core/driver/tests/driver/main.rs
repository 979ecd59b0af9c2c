//! The driver, through its public API.

mod analysis;
mod compiled;
mod dump;
mod files;
mod index;
mod launch;
mod limits;
mod missing;
mod profile;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcnls_driver::{Analysis, Context, Flags, Mode};
use gcnls_source::{Files, Severity};

/// Texts in a folder that is not on the disk.
struct Memory(BTreeMap<PathBuf, Arc<String>>);

impl Memory {
    fn new(files: &[(&str, &str)]) -> Self {
        Self(files.iter().map(|&(name, text)| (Self::path(name), Arc::new(text.into()))).collect())
    }

    fn path(name: &str) -> PathBuf {
        std::path::absolute("/memory").unwrap().join(name)
    }
}

impl Files for Memory {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        self.0.get(path).cloned().ok_or(io::ErrorKind::NotFound.into())
    }
}

fn analyse(files: &dyn Files, document: PathBuf, mode: Mode, flags: &str) -> Analysis {
    let (flags, _) = Flags::parse(flags.split_whitespace().map(Into::into)).unwrap();
    let mut analysis = Analysis::new(document);
    analysis.update(&Context::new(files, mode, &flags.settings)).unwrap();
    analysis
}

/// The errors and warnings, as `line code: message`.
fn messages(analysis: &Analysis) -> Vec<String> {
    let serious = analysis.diagnostics().into_iter().filter(|found| found.severity != Severity::Hint);
    serious
        .map(|found| format!("{} {}: {}", found.span.start.line + 1, found.code.name(), found.message))
        .collect()
}
