//! Build on save, and the state of each open document's output. Jobs run one after another, so an older output
//! never replaces a newer one.

mod outcome;
mod record;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use gcnls_driver::output::{Build, OutputError};
use gcnls_driver::workspace::is_settings_file;
use gcnls_driver::{Analysis, Context};
use tower_lsp::lsp_types::MessageType;

use self::outcome::{Ban, Outcome};
pub use self::record::Record;
use self::record::{Inputs, RecordingDisk, WriteError};
use super::status;
use super::uris::file_path;
use super::workspace::{Document, Indexed, Setup, Workspace, lock};

#[derive(Clone)]
pub struct Builds {
    /// `None` ends the thread.
    jobs: Sender<Option<BuildJob>>,
    /// Set at the end of the session, when nobody waits for an inspection any more.
    is_finishing: Arc<AtomicBool>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    /// Something may have changed. Nothing is written, and only the status tells the outcome.
    Inspection,
    /// The document was saved.
    Save,
    /// A file that it reads was saved.
    InputSaved,
    /// The user asked, and so hears of every outcome.
    Command,
    /// The user allowed replacing an output that gcnls did not write.
    Adoption,
}

struct BuildJob {
    workspace: Arc<Workspace>,
    document: Arc<Document>,
    reason: Reason,
}

pub fn start() -> (Builds, JoinHandle<()>) {
    let (sender, jobs) = channel::<Option<BuildJob>>();
    let thread = super::spawn("build", move || {
        while let Ok(Some(job)) = jobs.recv() {
            if catch_unwind(AssertUnwindSafe(|| job.run())).is_err() && job.reason != Reason::Inspection {
                job.workspace.show(MessageType::ERROR, "the build failed on a bug in gcnls".to_owned());
            }
        }
    });
    (Builds { jobs: sender, is_finishing: Arc::default() }, thread)
}

pub fn enqueue(workspace: &Arc<Workspace>, document: Arc<Document>, reason: Reason) {
    workspace.builds.jobs.send(Some(BuildJob { workspace: workspace.clone(), document, reason })).ok();
}

impl Builds {
    /// Ends the thread after the builds that are queued.
    pub fn finish(&self) {
        self.is_finishing.store(true, Ordering::Relaxed);
        self.jobs.send(None).ok();
    }
}

impl Reason {
    fn is_save(self) -> bool {
        matches!(self, Self::Save | Self::InputSaved)
    }

    fn is_command(self) -> bool {
        matches!(self, Self::Command | Self::Adoption)
    }
}

impl BuildJob {
    fn run(&self) {
        let Self { workspace, document, reason } = self;
        if file_path(&document.uri).is_none() || is_settings_file(&document.path) {
            if reason.is_command() {
                workspace
                    .show(MessageType::WARNING, "only a source that is saved in a file can be built".into());
            }
            return;
        }
        let setup = workspace.setup();
        let files = RecordingDisk::default();
        let Some(analysis) = self.is_due(&setup).then(|| self.analyse(&files)).flatten() else { return };
        let output = analysis.output_path().to_owned();
        let ban = self.ban(&setup);
        let writes = *reason != Reason::Inspection && ban.is_none();
        let build = workspace.with_context(document, &files, &AtomicBool::new(false), |context| {
            let written = writes.then(|| self.write(&analysis, &setup, context));
            files.stamp(&output);
            written.unwrap_or_else(|| analysis.inspect_output(&setup.folders, context))
        });

        let mut record = lock(&document.build);
        record.files = files.0.into_inner();
        if writes {
            record.write_error = match &build {
                Build::Refused(OutputError::Foreign(_) | OutputError::Shared { .. }) => None,
                Build::Refused(error) => {
                    Some(WriteError { output: output.clone(), reason: error.to_string() })
                }
                _ => None,
            };
        }
        let outcome = Outcome { job: self, build, output, ban };
        record.configuration = analysis.configuration().map(String::from);
        record.status = outcome.status(&record);
        status::publish_output(document, &record.configuration, &record.status);
        if *reason != Reason::Inspection {
            outcome.show_message(&mut record);
        }
    }

    /// Whether there is work to do. An inspection has none if nothing has changed since the last job.
    fn is_due(&self, setup: &Arc<Setup>) -> bool {
        let Self { document, reason, .. } = self;
        let is_closed = *lock(&document.indexed) == Indexed::Closed;
        let configuration = lock(&document.configuration).clone();
        let mut record = lock(&document.build);
        if *reason == Reason::Inspection && (is_closed || record.is_valid_for(setup, &configuration)) {
            status::publish_output(document, &record.configuration, &record.status);
            return false;
        }
        // Set before the build, so that a change that the client reports during it invalidates the record.
        record.inputs = Some(Inputs { setup: setup.clone(), chosen_configuration: configuration });
        true
    }

    /// It reads the saved files and no unsaved buffer: the output is what `gcnls build` would give.
    fn analyse(&self, files: &RecordingDisk) -> Option<Analysis> {
        let Self { workspace, document, reason } = self;
        let mut analysis = Analysis::new(document.path.clone()).claimed(document.is_claimed).without_hints();
        let never = AtomicBool::new(false);
        let cancel = if *reason == Reason::Inspection { &workspace.builds.is_finishing } else { &never };
        workspace.with_context(document, files, cancel, |context| analysis.update(context)).ok()?;
        Some(analysis)
    }

    fn ban(&self, setup: &Setup) -> Option<Ban> {
        let is_off = !self.reason.is_command() && !setup.preferences.builds_on_save();
        setup.is_untrusted.then_some(Ban::Untrusted).or(is_off.then_some(Ban::TurnedOff))
    }

    fn write(&self, analysis: &Analysis, setup: &Setup, context: &Context) -> Build {
        match analysis.build_on_save(&setup.folders, context) {
            Build::Refused(OutputError::Foreign(output)) if self.reason == Reason::Adoption => {
                gcnls_driver::output::adopt(&output)
                    .map_or_else(Build::Refused, |()| analysis.build_on_save(&setup.folders, context))
            }
            build => build,
        }
    }
}
