//! The files that clrxasm writes, byte for byte.

mod container;
mod metadata;
mod opencl;
mod order;
mod read;
mod rocm;
mod tree;

use gcnls_asm::clrx::{Container, Part};
use gcnls_asm::{Code, Diagnostic, Meaning, Program, SectionId, Span, Symbol};

use self::order::SymbolOrder;
pub use self::read::{disassemble_clrx, is_from_clrx};
use crate::Format;

/// ELF's section indexes have 16 bits, and the container's own sections come first.
const MAX_EXTRA_SECTIONS: usize = 20_000;

/// The error for asking for a file that has no writer. It is no fault of the source, so only a build reports it.
pub fn missing_writer(program: &Program, format: Format) -> Option<Diagnostic> {
    let binary = &program.binary;
    let message = match (format, binary.container, binary.stated_at) {
        _ if !program.quirks().chooses_container => return None,
        (Format::Obj, ..) => "the CLRX dialect has no relocatable objects; leave `--format obj` out".into(),
        (Format::Co, Container::Amd, None) => {
            "no binary format is set, and CLRX's default, `.amd`, is not supported; \
             add `.rocm`, `.amdcl2` or `.rawcode`"
                .into()
        }
        (Format::Co, container @ (Container::Amd | Container::Gallium), _) => {
            format!(
                "writing `.{}` binaries is not supported; `--format raw` gives the code alone",
                container.name()
            )
        }
        _ => return None,
    };
    Some(Diagnostic::new(Code::Unsupported, whole(program), message))
}

/// Where to report what concerns the binary as a whole.
fn whole(program: &Program) -> Span {
    program.binary.stated_at.or(program.target_stated_at).unwrap_or_default()
}

pub(crate) fn check(program: &Program, format: Format) -> Vec<Diagnostic> {
    match (format, program.binary.container) {
        _ if program.binary.extra_sections.len() > MAX_EXTRA_SECTIONS => {
            vec![Diagnostic::new(
                Code::Limit,
                whole(program),
                format!("a binary holds at most {MAX_EXTRA_SECTIONS} sections"),
            )]
        }
        (Format::Co, Container::Rocm) => rocm::check(program),
        (Format::Co, Container::AmdCl2) => opencl::check(program),
        _ => Vec::new(),
    }
}

pub(crate) fn write(program: &Program, format: Format) -> Vec<u8> {
    match (format, program.binary.container) {
        (Format::Co, Container::Rocm) => rocm::write(program),
        (Format::Co, Container::AmdCl2) => opencl::write(program),
        (_, Container::Rocm) => rocm::code(program),
        _ => {
            let kernels = (0..program.binary.kernels.len()).map(Some);
            [None]
                .into_iter()
                .chain(kernels)
                .flat_map(|kernel| bytes(program, Part::Code, kernel))
                .copied()
                .collect()
        }
    }
}

/// Empty if the source does not have the part.
fn bytes(program: &Program, part: Part, kernel: Option<usize>) -> &[u8] {
    program.binary.section(part, kernel).map_or(&[], |section| &program.sections[section].bytes)
}

/// The global symbols that have a value, each with its section, if it has one, and its offset or number.
fn globals(program: &Program) -> impl Iterator<Item = (Symbol, Option<SectionId>, u64)> {
    let mut symbols: Vec<_> = program.symbols.iter().filter(|symbol| symbol.attributes.is_global()).collect();
    if symbols.len() > 1 {
        let order = SymbolOrder::new(program);
        symbols.sort_by_key(|symbol| order.rank(symbol.name));
    }
    symbols.into_iter().filter_map(|symbol| match symbol.meaning {
        Meaning::Address(place) => Some((symbol, Some(place.section), place.offset.into())),
        Meaning::Absolute(value) => Some((symbol, None, value as u64)),
        _ => None,
    })
}
