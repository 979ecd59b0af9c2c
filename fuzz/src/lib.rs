//! Runs the whole pipeline on files in memory.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use gcnls_driver::{Analysis, Context, Flags, Mode};
use gcnls_source::{Diagnostic, Files};

/// A runaway source takes seconds to reach its limit. Cancelling it keeps the fuzzer moving, and a pass that does not
/// heed that shows as a hang.
const PATIENCE: Duration = Duration::from_millis(100);

const TARGETS: [&str; 8] =
    ["gfx90a", "gfx906", "gfx942", "gfx701", "gfx803", "gfx1010", "gfx1100", "gfx1201"];

struct Memory<'a>(&'a [(&'a str, &'a str)]);

impl Files for Memory<'_> {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        let file = self.0.iter().find(|(name, _)| path == Path::new("/fuzz").join(name));
        file.map(|(_, text)| Arc::new(text.to_string())).ok_or(io::ErrorKind::NotFound.into())
    }
}

/// An analysis of `k.s`.
pub fn analysis() -> Analysis {
    Analysis::new("/fuzz/k.s".into())
}

/// A target for a source that states none, which varies with the input.
pub fn target_for(input: &str) -> &'static str {
    TARGETS[input.len() % TARGETS.len()]
}

/// Returns false if it was cancelled.
pub fn update(analysis: &mut Analysis, target: &str, files: &[(&str, &str)]) -> bool {
    let (flags, _) = Flags::parse(["--target".into(), target.into()]).unwrap();
    let cancel = &AtomicBool::new(false);
    let mode = Mode::Editor { workspace: &[], index: &gcnls_driver::workspace::Index::default() };
    let context =
        Context { files: &Memory(files), mode, settings: &flags.settings, configuration: None, cancel };
    let (running, finished) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            cancel.store(finished.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout), Ordering::Relaxed)
        });
        let _running = running;
        analysis.update(&context).is_ok()
    })
}

pub fn build(files: &[(&str, &str)]) {
    let mut analysis = analysis();
    if update(&mut analysis, target_for(files[0].1), files) {
        assert_eq!(analysis.output().is_none(), analysis.diagnostics().iter().any(Diagnostic::is_error));
    }
}
