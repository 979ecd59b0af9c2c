//! Expanded source and disassembly, for an editor to show as documents, and the list of targets.

use std::path::Path;

use gcnls_asm::Dialect;
use gcnls_driver::{Binary, BinaryError};
use gcnls_isa::{Feature, Processor, Target};
use gcnls_object::{Disassembly, unbundle};
use gcnls_source::{Diagnostic, Disk, Files};
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::LSPAny;

use super::failed;
use crate::lsp::backend::Backend;
use crate::lsp::extensions::{DisassembleParams, ExpandParams, KnownTarget, Listing};
use crate::lsp::off_thread;
use crate::lsp::uris::file_path;
use crate::lsp::view::View;

pub async fn expand(backend: &Backend, params: ExpandParams) -> Result<Listing> {
    let listing = backend.query(&params.text_document.uri, |view| Some(expansion(view))).await?;
    listing.ok_or_else(|| failed("only an open document can be expanded"))?
}

fn expansion(view: &View) -> Result<Listing> {
    let name = view.document.name();
    let expansion = view.with_context(|context| view.analysis.expansion(context));
    match expansion.map_err(|_| Error::content_modified())? {
        Ok(text) => Ok(Listing::Source { text, dialect: Dialect::Llvm.name().into(), warnings: Vec::new() }),
        Err(None) => Err(failed(format!("{name} shows no sign of AMD GPU code"))),
        Err(Some(error)) => {
            let Diagnostic { span: location, message, .. } = *error;
            let file = location.path.file_name().unwrap_or_default().display();
            let line = location.start.line + 1;
            Err(failed(format!(
                "{name} cannot be expanded while it has errors; in {file}, line {line}: {message}"
            )))
        }
    }
}

pub async fn disassembly(_: &Backend, params: DisassembleParams) -> Result<Listing> {
    off_thread("disassemble", || disassemble_file(params)).await?
}

fn disassemble_file(DisassembleParams { uri, index, target }: DisassembleParams) -> Result<Listing> {
    let path = file_path(&uri).ok_or_else(|| failed(format!("{uri} is no file on this computer")))?;
    let target = target.map(|target| target.parse::<Target>()).transpose().map_err(failed)?;
    let unreadable = |error: &dyn std::fmt::Display| {
        failed(format!("cannot read {}: {error}", path.file_name().unwrap_or_default().display()))
    };
    let file = Disk.bytes(&path).map_err(|error| unreadable(&error))?;
    if let Some(module) = gcnls_hsail::find_module(&file) {
        let disassembly = gcnls_hsail::disassemble(module).map_err(|error| unreadable(&error))?;
        return Ok(Listing::Source {
            text: disassembly.text,
            dialect: "hsail".into(),
            warnings: disassembly.differences,
        });
    }
    let Some(members) = unbundle(&file).map_err(|error| unreadable(&error))? else {
        return source(&path, &file, target).map_err(|error| unreadable(&error));
    };
    match index.or((members.len() == 1).then_some(0)) {
        None if members.is_empty() => Err(unreadable(&"the bundle has no code for an AMD GPU")),
        None => Ok(Listing::Choice { members: members.into_iter().map(|member| member.id).collect() }),
        Some(index) => {
            let member =
                members.get(index).ok_or_else(|| unreadable(&format!("it has no code object {index}")))?;
            source(&path, &member.bytes, None).map_err(|error| unreadable(&error))
        }
    }
}

fn source(path: &Path, bytes: &[u8], target: Option<Target>) -> std::result::Result<Listing, BinaryError> {
    let binary = Binary::new(path, bytes, target);
    let Disassembly { source, warnings } = binary.disassemble(None, None)?;
    Ok(Listing::Source { text: source, dialect: binary.dialect().name().into(), warnings })
}

pub async fn targets(_: &Backend, _: LSPAny) -> Result<Vec<KnownTarget>> {
    let describe = |processor: &'static Processor| {
        let modes = [false, true].into_iter().filter(|_| processor.has(Feature::Xnack));
        let variants = modes.map(|on| Target { xnack: Some(on), ..Target::new(processor) }.to_string());
        let family = format!("{:?}", processor.family).to_uppercase();
        KnownTarget { name: processor.name.into(), family, variants: variants.collect() }
    };
    Ok(Processor::ALL.iter().map(describe).collect())
}
