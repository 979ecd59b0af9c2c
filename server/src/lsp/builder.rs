//! Build on save, and the state of each open document's output. Orders run one after another, so an older output
//! never replaces a newer one.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use gcnls_ide::{Analysis, Build, Disk, Files, Obstacle, OutputError, Stamp, is_settings_file, real_path};
use tower_lsp::lsp_types::{MessageActionItem, MessageType};

use super::status;
use super::uris::file_path;
use super::workspace::{Document, Indexed, Setup, Workspace, lock};

#[derive(Clone)]
pub struct Builds {
    orders: Sender<Option<Order>>,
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

/// What the state of a document's output was last worked out from.
#[derive(Default)]
pub struct Record {
    /// By identity: each file that was read or looked for, and the output.
    stamps: HashMap<PathBuf, Option<Stamp>>,
    /// With the chosen configuration. `None` if the state must be worked out again.
    setup: Option<(Arc<Setup>, Option<String>)>,
    shown: Shown,
    /// The output that the last build could not write, and why. No look at the disk would tell that.
    unwritable: Option<(PathBuf, String)>,
    /// Why the last save built nothing. The user is told once, and not at each save.
    told: Option<String>,
}

#[derive(Clone, Default)]
struct Shown {
    configuration: Option<String>,
    build: Option<status::Build>,
    note: Option<String>,
    output: Option<tower_lsp::lsp_types::Url>,
}

struct Order {
    workspace: Arc<Workspace>,
    document: Arc<Document>,
    reason: Reason,
}

pub fn start() -> (Builds, JoinHandle<()>) {
    let (sender, orders) = channel::<Option<Order>>();
    let thread = super::spawn("build", move || {
        while let Ok(Some(order)) = orders.recv() {
            if catch_unwind(AssertUnwindSafe(|| order.carry_out())).is_err()
                && order.reason != Reason::Inspection
            {
                order.workspace.show(MessageType::ERROR, "the build failed on a bug in gcnls".to_owned());
            }
        }
    });
    (Builds { orders: sender, is_finishing: Arc::default() }, thread)
}

pub fn order(workspace: &Arc<Workspace>, document: Arc<Document>, reason: Reason) {
    workspace.builds.orders.send(Some(Order { workspace: workspace.clone(), document, reason })).ok();
}

impl Builds {
    /// Ends the thread after the builds ordered so far.
    pub fn finish(&self) {
        self.is_finishing.store(true, Ordering::Relaxed);
        self.orders.send(None).ok();
    }
}

impl Record {
    pub fn has_changed_files(&self) -> bool {
        self.stamps.iter().any(|(file, stamp)| Stamp::of(file) != *stamp)
    }

    /// Takes the client's word that a file has changed, and says whether the state depends on it.
    pub fn distrust(&mut self, identity: &Path) -> bool {
        let depends = self.stamps.contains_key(identity);
        self.setup.take_if(|_| depends);
        depends
    }

    fn holds_for(&self, setup: &Arc<Setup>, configuration: &Option<String>) -> bool {
        let is_same =
            |(known, chosen): &(Arc<Setup>, _)| Arc::ptr_eq(known, setup) && chosen == configuration;
        self.setup.as_ref().is_some_and(is_same) && !self.has_changed_files()
    }
}

impl Order {
    fn carry_out(&self) {
        let Self { workspace, document, reason } = self;
        if file_path(&document.uri).is_none() || is_settings_file(&document.path) {
            if matches!(reason, Reason::Command | Reason::Adoption) {
                workspace
                    .show(MessageType::WARNING, "only a source that is saved in a file can be built".into());
            }
            return;
        }
        let (setup, configuration) = (workspace.setup(), lock(&document.configuration).clone());
        if *reason == Reason::Inspection {
            let mut record = lock(&document.build);
            if *lock(&document.indexed) == Indexed::Closed || record.holds_for(&setup, &configuration) {
                return record.shown.publish(document);
            }
            // A change that the client reports from here on takes this away again.
            record.setup = Some((setup.clone(), configuration));
        } else {
            lock(&document.build).setup = Some((setup.clone(), configuration));
        }

        // It reads the saved files and no unsaved buffer: the output is what `gcnls build` would give.
        let files = Stamping::default();
        let mut analysis = Analysis::new(document.path.clone()).claimed(document.is_claimed).without_hints();
        let never = AtomicBool::new(false);
        let cancel = if *reason == Reason::Inspection { &workspace.builds.is_finishing } else { &never };
        if workspace.with_context(document, &files, cancel, |context| analysis.update(context)).is_err() {
            return;
        }
        let (output, ban) = (analysis.output_path(), self.ban(&setup));
        let writes = *reason != Reason::Inspection && ban.is_none();
        let written = writes.then(|| self.write(&analysis, &setup));
        files.stamp(&output);
        let build = written.unwrap_or_else(|| analysis.inspect_output(&setup.folders));

        let mut record = lock(&document.build);
        record.stamps = files.0.into_inner();
        if writes {
            record.unwritable = match &build {
                Build::Refused(error @ OutputError::Io(..)) => Some((output.clone(), error.to_string())),
                _ => None,
            };
        }
        let (state, note) = self.describe(&build, &output, &record, &setup);
        let uri = (state.is_some() && output.exists()).then(|| workspace.uri(&real_path(&output))).flatten();
        let configuration = analysis.configuration().map(String::from);
        record.shown = Shown { configuration, build: state, note, output: uri };
        record.shown.publish(document);
        if *reason != Reason::Inspection {
            self.tell(&build, &output, ban, &mut record);
        }
    }

    /// Why this order may write nothing, whatever the source is.
    fn ban(&self, setup: &Setup) -> Option<Ban> {
        let is_asked_for = matches!(self.reason, Reason::Command | Reason::Adoption);
        match () {
            _ if setup.is_untrusted => Some(Ban::Untrusted),
            _ if !is_asked_for && !setup.preferences.builds_on_save() => Some(Ban::TurnedOff),
            _ => None,
        }
    }

    fn write(&self, analysis: &Analysis, setup: &Setup) -> Build {
        match analysis.build_on_save(&setup.folders) {
            Build::Refused(OutputError::Foreign(output)) if self.reason == Reason::Adoption => {
                gcnls_ide::adopt(&output)
                    .map_or_else(Build::Refused, |()| analysis.build_on_save(&setup.folders))
            }
            build => build,
        }
    }

    /// The state for the status bar, and a sentence that explains it.
    fn describe(
        &self,
        build: &Build,
        output: &Path,
        record: &Record,
        setup: &Setup,
    ) -> (Option<status::Build>, Option<String>) {
        use status::Build::*;
        let (source, name) = (self.document.name(), output.file_name().unwrap_or_default().display());
        let unwritable = record.unwritable.as_ref().filter(|(path, _)| path == output);
        let remedy = self.ban(setup).map_or("saving builds it".into(), |ban| ban.to_string());
        let (state, note) = match (build, unwritable) {
            (Build::Current, _) => return (Some(Built), None),
            (Build::Impossible(Obstacle::Foreign), _) => return (None, None),
            (Build::Impossible(obstacle), _) => (None, format!("{source} is not built: {obstacle}")),
            (Build::Outdated | Build::Absent, Some((_, reason))) => (Some(Refused), reason.clone()),
            (Build::Outdated, None) => {
                (Some(Stale), format!("{name} is not what the saved sources and settings give; {remedy}"))
            }
            (Build::Absent, None) => (Some(Unbuilt), format!("{name} has not been built; {remedy}")),
            (Build::Failed { is_stale: true }, _) => {
                (Some(Stale), format!("{source} has errors, so {name} is stale"))
            }
            (Build::Failed { is_stale: false }, _) => {
                (Some(Failed), format!("{source} has errors, so it is not built"))
            }
            (Build::Refused(error), _) => (Some(Refused), error.to_string()),
        };
        (state, Some(note))
    }

    fn tell(&self, build: &Build, output: &Path, ban: Option<Ban>, record: &mut Record) {
        let is_save = matches!(self.reason, Reason::Save | Reason::InputSaved);
        let (source, note) = (self.document.name(), record.shown.note.clone().unwrap_or_default());
        let told = record.told.take();
        let (kind, message) = match (build, ban) {
            (_, Some(Ban::TurnedOff)) | (Build::Current | Build::Impossible(Obstacle::Foreign), _)
                if is_save =>
            {
                return;
            }
            (Build::Impossible(obstacle), _)
                if self.reason == Reason::InputSaved || is_save && self.builds_includer(*obstacle) =>
            {
                record.told = told;
                return;
            }
            (Build::Impossible(obstacle), _) => {
                (MessageType::INFO, format!("{source} is not built: {obstacle}"))
            }
            (_, Some(ban)) => (MessageType::WARNING, format!("{source} is not built: {ban}")),
            (Build::Current, None) => (MessageType::INFO, format!("built {}", output.display())),
            (Build::Refused(OutputError::Foreign(output)), None) => return self.offer_adoption(output),
            (Build::Refused(_), None) => return self.workspace.show(MessageType::ERROR, note),
            (Build::Failed { is_stale: true }, None) => {
                return self.workspace.show(MessageType::WARNING, note);
            }
            (_, None) => (MessageType::WARNING, note),
        };
        record.told = Some(message.clone());
        if !is_save || told != record.told {
            self.workspace.show(kind, message);
        }
    }

    /// Whether the save of a fragment has gone to an open source that includes it.
    fn builds_includer(&self, obstacle: Obstacle) -> bool {
        let is_includer = |reader: &Arc<Document>| {
            reader.identity != self.document.identity
                && lock(&reader.status).as_ref().is_some_and(|status| !status.is_of_fragment())
        };
        obstacle == Obstacle::Fragment
            && self.workspace.readers(&self.document.identity).iter().any(is_includer)
    }

    fn offer_adoption(&self, output: &Path) {
        let message = format!("gcnls did not write {}, so saving leaves it as it is", output.display());
        let choice =
            |title: &str| MessageActionItem { title: title.to_owned(), properties: Default::default() };
        let (keep, adopt) = (choice("Keep it"), choice("Adopt and replace it"));
        let (workspace, document) = (self.workspace.clone(), self.document.clone());
        self.workspace.tell(|client| async move {
            let choices = Some(vec![keep, adopt.clone()]);
            let answer = client.show_message_request(MessageType::WARNING, message, choices).await;
            if answer.ok().flatten().is_some_and(|answer| answer.title == adopt.title) {
                order(&workspace, document, Reason::Adoption);
            }
        });
    }
}

#[derive(Clone, Copy)]
enum Ban {
    Untrusted,
    TurnedOff,
}

impl std::fmt::Display for Ban {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Untrusted => "the workspace is not trusted",
            Self::TurnedOff => "`build-on-save` is off",
        })
    }
}

impl Shown {
    fn publish(&self, document: &Document) {
        let Self { configuration, build, note, output } = self.clone();
        status::publish_build(document, configuration.as_deref(), build, note, output);
    }
}

/// The disk. Each stamp is taken before the read, so that a write during the read shows at the next check.
#[derive(Default)]
struct Stamping(RefCell<HashMap<PathBuf, Option<Stamp>>>);

impl Stamping {
    fn stamp(&self, path: &Path) {
        self.0.borrow_mut().entry(real_path(path)).or_insert_with(|| Stamp::of(path));
    }
}

impl Files for Stamping {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        self.stamp(path);
        Disk.text(path)
    }

    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.stamp(path);
        Disk.bytes(path)
    }
}
