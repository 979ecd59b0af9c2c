//! The messages that tower-lsp's trait lacks: ours, and the cancelling of progress.

use gcnls_isa::{Feature, Processor, Target};
use serde::{Deserialize, Serialize};
use tower_lsp::LspServiceBuilder;
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::WorkDoneProgressCancelParams;

use super::backend::Backend;
use super::off_thread;
use super::recognition::{self, RecogniseParams, Recognition};
use super::requests::failed;
use super::requests::listings::{self, DisassembleParams, ExpandParams, Listing};

pub fn register(builder: LspServiceBuilder<Backend>) -> LspServiceBuilder<Backend> {
    builder
        .custom_method("gcnls/disassemble", Backend::disassemble)
        .custom_method("gcnls/expand", Backend::expand)
        .custom_method("gcnls/recognise", Backend::recognise)
        .custom_method("gcnls/targets", Backend::targets)
        .custom_method("gcnls/trust", Backend::trust)
        .custom_method("window/workDoneProgress/cancel", Backend::cancel_progress)
}

#[derive(Deserialize)]
struct TrustParams {
    trusted: bool,
}

#[derive(Serialize)]
struct KnownTarget {
    name: &'static str,
    family: String,
    variants: Vec<String>,
}

impl Backend {
    async fn disassemble(&self, params: DisassembleParams) -> Result<Listing> {
        off_thread("disassemble", || listings::disassembly(params)).await?
    }

    async fn expand(&self, params: ExpandParams) -> Result<Listing> {
        let listing = self.ask(params.text_document.uri, |view| Some(listings::expand(view))).await?;
        listing.ok_or_else(|| failed("only an open document can be expanded"))?
    }

    async fn recognise(&self, params: RecogniseParams) -> Result<Option<Recognition>> {
        let workspace = self.workspace.clone();
        off_thread("recognise", move || recognition::answer(&workspace, params)).await
    }

    async fn targets(&self) -> Result<Vec<KnownTarget>> {
        let describe = |processor: &'static Processor| {
            let modes = [false, true].into_iter().filter(|_| processor.has(Feature::Xnack));
            let variants = modes.map(|on| Target { xnack: Some(on), ..Target::new(processor) }.to_string());
            let family = format!("{:?}", processor.family).to_uppercase();
            KnownTarget { name: processor.name, family, variants: variants.collect() }
        };
        Ok(Processor::ALL.iter().map(describe).collect())
    }

    async fn trust(&self, TrustParams { trusted }: TrustParams) {
        self.workspace.change_setup(|setup| setup.is_untrusted = !trusted);
        self.reconsider_all();
    }

    async fn cancel_progress(&self, params: WorkDoneProgressCancelParams) {
        self.workspace.tasks.cancel(&params.token);
    }
}
