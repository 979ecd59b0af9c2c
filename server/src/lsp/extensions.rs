//! The messages that gcnls adds to the protocol. `docs/editors.md` describes each.

use gcnls_ide::editor::{self, BankView};
use serde::{Deserialize, Serialize};
use tower_lsp::lsp_types::notification::Notification;
use tower_lsp::lsp_types::request::Request;
use tower_lsp::lsp_types::{LSPAny, Range, TextDocumentIdentifier, Url};

use super::status::Status;

pub enum Expand {}

impl Request for Expand {
    type Params = ExpandParams;
    type Result = Listing;
    const METHOD: &'static str = "gcnls/expand";
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExpandParams {
    pub text_document: TextDocumentIdentifier,
}

pub enum Banks {}

impl Request for Banks {
    type Params = BanksParams;
    type Result = Option<BankView>;
    const METHOD: &'static str = "gcnls/banks";
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BanksParams {
    pub text_document: TextDocumentIdentifier,
    pub line: u32,
}

pub enum Timeline {}

impl Request for Timeline {
    type Params = TimelineParams;
    type Result = Option<editor::Timeline>;
    const METHOD: &'static str = "gcnls/timeline";
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TimelineParams {
    pub text_document: TextDocumentIdentifier,
    /// The selected lines; if it is empty, the innermost loop there.
    pub range: Range,
}

pub enum Disassemble {}

impl Request for Disassemble {
    type Params = DisassembleParams;
    type Result = Listing;
    const METHOD: &'static str = "gcnls/disassemble";
}

#[derive(Serialize, Deserialize)]
pub struct DisassembleParams {
    pub uri: Url,
    /// Which of a bundle's code objects.
    pub index: Option<usize>,
    /// The GPU of bare code.
    pub target: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Listing {
    Source {
        text: String,
        dialect: String,
        warnings: Vec<String>,
    },
    /// A bundle has several code objects, and none was picked.
    Choice {
        members: Vec<String>,
    },
}

pub enum Targets {}

impl Request for Targets {
    /// There are none, which clients send as null, as `{}` or as `[]`.
    type Params = LSPAny;
    type Result = Vec<KnownTarget>;
    const METHOD: &'static str = "gcnls/targets";
}

#[derive(Serialize, Deserialize)]
pub struct KnownTarget {
    pub name: String,
    pub family: String,
    pub variants: Vec<String>,
}

pub enum Recognise {}

impl Request for Recognise {
    type Params = RecogniseParams;
    type Result = Option<Recognition>;
    const METHOD: &'static str = "gcnls/recognise";
}

#[derive(Serialize, Deserialize)]
pub struct RecogniseParams {
    pub uri: Url,
    /// Without it, the saved text counts.
    pub text: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Recognition {
    pub uri: Url,
    pub dialect: String,
}

pub enum Recognised {}

impl Notification for Recognised {
    type Params = Recognition;
    const METHOD: &'static str = "gcnls/recognised";
}

pub enum StatusChanged {}

impl Notification for StatusChanged {
    type Params = StatusParams;
    const METHOD: &'static str = "gcnls/status";
}

#[derive(Serialize, Deserialize)]
pub struct StatusParams {
    pub uri: Url,
    #[serde(flatten)]
    pub status: Status,
}

pub enum Trust {}

impl Notification for Trust {
    type Params = TrustParams;
    const METHOD: &'static str = "gcnls/trust";
}

#[derive(Serialize, Deserialize)]
pub struct TrustParams {
    pub trusted: bool,
}
