//! Expanded source and disassembly, for an editor to show as documents.

use gcnls_ide::{Dialect, Disk, Files, Report, Target};
use gcnls_object::{Disassembly, Image, ReadError, disassemble, disassemble_clrx, is_from_clrx, unbundle};
use serde::{Deserialize, Serialize};
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{TextDocumentIdentifier, Url};

use super::failed;
use crate::lsp::uris::file_path;
use crate::lsp::view::View;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExpandParams {
    pub text_document: TextDocumentIdentifier,
}

#[derive(Deserialize)]
pub struct DisassembleParams {
    uri: Url,
    /// Which of a bundle's code objects.
    index: Option<usize>,
    /// The GPU of bare code.
    target: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Listing {
    Source {
        text: String,
        dialect: &'static str,
        warnings: Vec<String>,
    },
    /// A bundle has several code objects, and none was picked.
    Choice {
        members: Vec<String>,
    },
}

pub fn expand(view: &View) -> Result<Listing> {
    let name = view.document.name();
    let expansion = view.with_context(|context| view.analysis.expansion(context));
    match expansion.map_err(|_| Error::content_modified())? {
        Ok(text) => Ok(Listing::Source { text, dialect: Dialect::Llvm.name(), warnings: Vec::new() }),
        Err(None) => Err(failed(format!("{name} shows no sign of AMD GPU code"))),
        Err(Some(error)) => {
            let Report { location, message, .. } = *error;
            let (file, line) =
                (location.path.file_name().unwrap_or_default().display(), location.start.line + 1);
            Err(failed(format!(
                "{name} cannot be expanded while it has errors; in {file}, line {line}: {message}"
            )))
        }
    }
}

pub fn disassembly(DisassembleParams { uri, index, target }: DisassembleParams) -> Result<Listing> {
    let path = file_path(&uri).ok_or_else(|| failed(format!("{uri} is no file on this computer")))?;
    let target = target.map(|target| target.parse::<Target>()).transpose().map_err(failed)?;
    let unreadable = |error: &dyn std::fmt::Display| {
        failed(format!("cannot read {}: {error}", path.file_name().unwrap_or_default().display()))
    };
    let file = Disk.bytes(&path).map_err(|error| unreadable(&error))?;
    let Some(members) = unbundle(&file).map_err(|error| unreadable(&error))? else {
        return source(&file, target).map_err(|error| unreadable(&error));
    };
    match index.or((members.len() == 1).then_some(0)) {
        None if members.is_empty() => Err(unreadable(&"the bundle has no code for an AMD GPU")),
        None => Ok(Listing::Choice { members: members.into_iter().map(|member| member.id).collect() }),
        Some(index) => {
            let member =
                members.get(index).ok_or_else(|| unreadable(&format!("it has no code object {index}")))?;
            source(&member.bytes, None).map_err(|error| unreadable(&error))
        }
    }
}

fn source(bytes: &[u8], target: Option<Target>) -> std::result::Result<Listing, ReadError> {
    let (dialect, Disassembly { source, warnings }) = match is_from_clrx(bytes) {
        true => (Dialect::Clrx, disassemble_clrx(bytes, target)?),
        false => (Dialect::Llvm, disassemble(Image::read(bytes, target)?)),
    };
    Ok(Listing::Source { text: source, dialect: dialect.name(), warnings })
}
