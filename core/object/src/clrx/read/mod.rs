//! The binaries of CLRX's formats as source in its dialect. The source is assembled again to prove it.

mod catalyst;
mod code;
mod cursor;
mod elf;
mod gallium;
mod opencl;
mod rocm;
mod settings;
mod text;

use std::io;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use gcnls_asm::clrx::{self, Container};
use gcnls_asm::{Dialect, Files, Options, Program, Severity, assemble};
use gcnls_isa::Target;
use object::elf::ELFMAG;

pub(crate) use self::gallium::is_module;
use crate::{Disassembly, Format, ReadError};

fn container_of(file: &[u8]) -> Option<Container> {
    if !file.starts_with(&ELFMAG) {
        return is_module(file).then_some(Container::Gallium);
    }
    let machine = u16::from_le_bytes(*file.get(18..)?.first_chunk()?);
    match machine {
        _ if catalyst::gpus(machine).next().is_some() => Some(Container::Amd),
        _ if machine & !1 == super::opencl::MACHINE => Some(Container::AmdCl2),
        _ => rocm::has_clrx_comment(file).then_some(Container::Rocm),
    }
}

/// Whether the file is in a format that only the CLRX dialect has, or is a `.rocm` binary that CLRX wrote.
pub fn is_from_clrx(file: &[u8]) -> bool {
    container_of(file).is_some()
}

/// `target` names the GPU where the file does not.
pub fn disassemble_clrx(file: &[u8], target: Option<Target>) -> Result<Disassembly, ReadError> {
    match container_of(file) {
        Some(Container::Amd) => Ok(best_source(file, &catalyst::Binary::read(file)?)),
        Some(Container::AmdCl2) => Ok(best_source(file, &opencl::Binary::read(file)?)),
        Some(Container::Gallium) => Ok(best_source(file, &gallium::Binary::read(file, target)?)),
        _ => rocm::disassemble(file, target),
    }
}

/// The warning that a disassembly has if neither the file nor `target` names the GPU.
pub fn doubt_about_gpu(file: &[u8], target: Option<Target>) -> Option<String> {
    is_module(file).then(|| gallium::Binary::read(file, target).ok()?.warnings().pop())?
}

/// How a source describes its kernels.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Config,
    HsaConfig,
    /// With the bytes that a configuration would come to, which is always possible.
    Spelt,
}

#[derive(Clone, Copy)]
struct Style {
    form: Form,
    /// Whether to give what matters only for the same bytes, such as sections that no driver reads.
    is_exact: bool,
}

/// A binary that has been read.
trait Listable {
    /// `None` if the binary has no source in this style.
    fn source(&self, style: Style) -> Option<String>;

    /// The names of the sections that only an exact source has.
    fn extra_sections(&self) -> Vec<&[u8]>;

    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

/// The most readable source that builds the same file. A compiler's binary may have none. It then gets the most
/// readable one that builds the same as its kernels and data do, spelt out.
fn best_source(file: &[u8], binary: &dyn Listable) -> Disassembly {
    const FORMS: [Form; 3] = [Form::Config, Form::HsaConfig, Form::Spelt];
    let mut outputs = HashMap::default();
    let mut find = |styles: &[Style], wanted: Option<&[u8]>| {
        styles.iter().filter_map(|&style| binary.source(style)).find(|source| {
            let output =
                outputs.entry(source.clone()).or_insert_with(|| build(source, clrx::Options::default()));
            output.as_deref() == wanted
        })
    };
    let [exact, plain] = [true, false].map(|is_exact| FORMS.map(|form| Style { form, is_exact }));
    let mut warnings = binary.warnings();
    if let Some(source) = find(&[exact, plain].concat(), Some(file)) {
        return Disassembly { source, warnings };
    }
    let spelt = binary.source(Style { form: Form::Spelt, is_exact: false }).unwrap_or_default();
    let Some(output) = build(&spelt, clrx::Options::default()) else {
        warnings
            .push("this source does not build, as the binary has what CLRX's directives do not allow".into());
        return Disassembly { source: spelt, warnings };
    };
    warnings.push(OTHER_LAYOUT.into());
    let left_out: Vec<_> = binary.extra_sections().into_iter().map(super::tree::escaped).collect();
    warnings.extend(
        (!left_out.is_empty()).then(|| format!("these sections are left out: {}", left_out.join(", "))),
    );
    Disassembly { source: find(&plain, Some(&output)).unwrap_or(spelt), warnings }
}

const OTHER_LAYOUT: &str =
    "this source does not build the same file again, as its layout is not one that CLRX writes";

/// `None` if the source has errors.
fn build(source: &str, options: clrx::Options) -> Option<Vec<u8>> {
    let program = assemble_text(source, options);
    let is_right = !program.has_errors()
        && crate::check(&program, Format::Co).iter().all(|found| found.severity != Severity::Error);
    is_right.then(|| super::write(&program, Format::Co))
}

struct Text(Arc<String>);

impl Files for Text {
    fn text(&self, _: &Path) -> io::Result<Arc<String>> {
        Ok(self.0.clone())
    }

    fn bytes(&self, _: &Path) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::NotFound.into())
    }
}

fn assemble_text(source: &str, clrx: clrx::Options) -> Program {
    let options = Options { dialect: Dialect::Clrx, clrx, ..Options::default() };
    assemble(Path::new(""), &Text(Arc::new(source.into())), &options)
}
