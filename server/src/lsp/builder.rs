//! Build on save. Builds run one after another, so an older output never replaces a newer one.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use gcnls_ide::{Analysis, Disk, OutputError, Saved};
use tower_lsp::lsp_types::{MessageActionItem, MessageType};

use super::status::{self, Build};
use super::workspace::{Document, Workspace, file_path};

#[derive(Clone)]
pub struct Builds(Sender<Option<Order>>);

#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    Save,
    /// The user asked, and so hears of every outcome.
    Command,
    /// The user allowed replacing an output that gcnls did not write.
    Adoption,
}

struct Order {
    builds: Builds,
    workspace: Arc<Workspace>,
    document: Arc<Document>,
    reason: Reason,
}

pub fn start() -> (Builds, JoinHandle<()>) {
    let (sender, orders) = channel::<Option<Order>>();
    let thread = super::spawn("build", move || {
        while let Ok(Some(order)) = orders.recv() {
            match catch_unwind(AssertUnwindSafe(|| order.build())) {
                Ok(saved) => order.report(saved),
                Err(_) => order.show(MessageType::ERROR, "the build failed on a bug in gcnls".to_owned()),
            }
        }
    });
    (Builds(sender), thread)
}

impl Builds {
    pub fn order(&self, workspace: Arc<Workspace>, document: Arc<Document>, reason: Reason) {
        self.0.send(Some(Order { builds: self.clone(), workspace, document, reason })).ok();
    }

    /// Ends the thread after the builds ordered so far.
    pub fn finish(&self) {
        self.0.send(None).ok();
    }
}

impl Order {
    /// Builds the saved files and no unsaved buffer: the output is what `gcnls build` would give.
    fn build(&self) -> Saved {
        let Some(path) = file_path(&self.document.uri) else { return Saved::Skipped };
        let (setup, never) = (self.workspace.setup(), AtomicBool::new(false));
        let mut analysis = Analysis::new(path);
        self.document.with_context(&setup, &Disk, &never, |context| analysis.update(context)).ok();
        match analysis.build_on_save(&setup.folders) {
            Saved::Refused(OutputError::Foreign(output)) if self.reason == Reason::Adoption => {
                gcnls_ide::adopt(&output)
                    .map_or_else(Saved::Refused, |()| analysis.build_on_save(&setup.folders))
            }
            saved => saved,
        }
    }

    fn report(self, saved: Saved) {
        let build = match &saved {
            Saved::Skipped => None,
            Saved::Written(_) => Some(Build::Built),
            Saved::Failed { stale: Some(_) } => Some(Build::Stale),
            Saved::Failed { stale: None } => Some(Build::Failed),
            Saved::Refused(_) => Some(Build::Refused),
        };
        status::publish_build(&self.document, build);
        let source = self.document.name().to_string();
        let (kind, message) = match saved {
            Saved::Failed { stale: Some(output) } => (
                MessageType::WARNING,
                format!(
                    "{source} has errors, so {} is stale",
                    output.file_name().unwrap_or_default().display()
                ),
            ),
            Saved::Refused(OutputError::Foreign(output)) => return self.offer_adoption(&output),
            Saved::Refused(error) => (MessageType::ERROR, error.to_string()),
            _ if self.reason == Reason::Save => return,
            Saved::Written(output) => (MessageType::INFO, format!("built {}", output.display())),
            Saved::Failed { stale: None } => (MessageType::ERROR, format!("{source} has errors")),
            Saved::Skipped => {
                let needs = "it must be saved, define a kernel and have a stated target";
                (MessageType::WARNING, format!("{source} was not built: {needs}"))
            }
        };
        self.show(kind, message);
    }

    fn show(&self, kind: MessageType, message: String) {
        self.workspace.tell(|client| async move { client.show_message(kind, message).await });
    }

    fn offer_adoption(self, output: &Path) {
        let message = format!("gcnls did not write {}, so saving leaves it as it is", output.display());
        let choice =
            |title: &str| MessageActionItem { title: title.to_owned(), properties: Default::default() };
        let (keep, adopt) = (choice("Keep it"), choice("Adopt and replace it"));
        let Self { builds, workspace, document, .. } = self;
        workspace.clone().tell(|client| async move {
            let choices = Some(vec![keep, adopt.clone()]);
            let answer = client.show_message_request(MessageType::WARNING, message, choices).await;
            if answer.ok().flatten().is_some_and(|answer| answer.title == adopt.title) {
                builds.order(workspace, document, Reason::Adoption);
            }
        });
    }
}
