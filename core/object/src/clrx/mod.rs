//! The files that clrxasm writes, byte for byte.

mod catalyst;
mod container;
mod gallium;
mod metadata;
mod opencl;
mod order;
mod outer;
mod read;
mod rocm;
mod tree;

use foldhash::HashSet;
use gcnls_asm::clrx::{ClrxKernel, Container, Part};
use gcnls_asm::{Code, Diagnostic, Meaning, Program, SectionId, Span, Symbol};

use self::order::SymbolOrder;
pub(crate) use self::read::is_module as is_gallium_module;
pub use self::read::{disassemble_clrx, doubt_about_gpu, is_from_clrx};
use crate::Format;

/// ELF's section indexes have 16 bits, and the container's own sections come first.
const MAX_EXTRA_SECTIONS: usize = 20_000;

/// What only a build reports, as it is no fault of the source: a format that the dialect lacks, or that a source which
/// names none, and so may be a fragment, does not suit the default.
pub fn check_output(program: &Program, format: Format) -> Vec<Diagnostic> {
    match (format, program.binary.container, program.binary.stated_at) {
        _ if !program.quirks().chooses_container => Vec::new(),
        (Format::Obj, ..) => {
            let message = "the CLRX dialect has no relocatable objects; leave `--format obj` out";
            vec![Diagnostic::new(Code::Unsupported, whole(program), message)]
        }
        (Format::Co, Container::Amd, None) => catalyst::check_completeness(program),
        _ => Vec::new(),
    }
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
        (Format::Co, Container::Gallium) => gallium::check(program),
        (Format::Co, Container::Amd) if program.binary.stated_at.is_none() => catalyst::check(program),
        (Format::Co, Container::Amd) => {
            [catalyst::check_completeness(program), catalyst::check(program)].concat()
        }
        _ => Vec::new(),
    }
}

pub(crate) fn write(program: &Program, format: Format) -> Vec<u8> {
    match (format, program.binary.container) {
        (Format::Co, Container::Rocm) => rocm::write(program),
        (Format::Co, Container::AmdCl2) => opencl::write(program),
        (Format::Co, Container::Gallium) => gallium::write(program),
        (Format::Co, Container::Amd) => catalyst::write(program),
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

/// A global symbol that `-S` adds to the binary, with its section in the source.
struct AddedSymbol {
    symbol: container::Symbol,
    section: Option<SectionId>,
}

fn added_symbols(program: &Program) -> Vec<AddedSymbol> {
    if !program.binary.add_symbols {
        return Vec::new();
    }
    let added = |(symbol, section, value): (Symbol, _, _)| {
        let name = program.names.text(symbol.name).into();
        let (binding, size) = (symbol.attributes.binding?, symbol.attributes.size);
        Some(AddedSymbol {
            symbol: container::Symbol { name, binding, value, size, ..Default::default() },
            section,
        })
    };
    globals(program).filter_map(added).collect()
}

/// Those that belong in one of a container's ELF files. `place` gives a section's number and start there.
fn place_among(
    added: &[AddedSymbol],
    place: impl Fn(Option<SectionId>) -> Option<(usize, u64)>,
) -> Vec<container::Symbol> {
    let placed = |AddedSymbol { symbol, section }: &AddedSymbol| {
        let (section, start) = place(*section)?;
        Some(container::Symbol { section, value: start + symbol.value, ..symbol.clone() })
    };
    added.iter().filter_map(placed).collect()
}

/// The OpenCL runtimes find an argument by its name.
fn repeated_arguments(kernel: &ClrxKernel) -> impl Iterator<Item = Diagnostic> {
    let mut names = HashSet::default();
    let repeated = kernel.cl_arguments.iter().filter(move |argument| !names.insert(&argument.name));
    repeated.map(|argument| {
        Diagnostic::new(Code::Redefinition, argument.span, "an earlier argument has this name")
    })
}
