//! The errors that only an output format shows: limits, and references that it cannot hold.

use gcnls_asm::{
    Code, Diagnostic, Meaning, Program, Relocation, RelocationKind, RelocationTarget, SHN_AMDGPU_LDS, Span,
    excerpt,
};

use crate::Format;
use crate::dwarf::with_debug_sections;
use crate::elf::is_loaded;
use crate::link::{Linked, output_name, reference};

/// Each section may bring a section of relocations and a group, and ELF's 16-bit indexes end at 0xff00.
const MAX_SECTIONS: usize = 20_000;
/// Every distance within an object must fit a signed 32-bit relocation.
const MAX_BYTES: u64 = 1 << 30;

pub fn check(program: &Program, format: Format) -> Vec<Diagnostic> {
    if let Some(message) = excess(program) {
        return vec![Diagnostic::new(Code::Limit, Span::default(), message)];
    }
    if program.quirks().chooses_container {
        return crate::clrx::check(program, format);
    }
    // The addresses in debug information need a check only if the source has asked for its section to be loaded.
    let loads_debug_info = program
        .sections
        .iter()
        .any(|section| is_loaded(section.flags) && section.name.starts_with(".debug_"));
    let sections = if loads_debug_info { with_debug_sections(program) } else { program.sections[..].into() };
    let mut found = Vec::new();
    let mut branches_out = false;
    for section in sections.iter().filter(|_| format != Format::Obj) {
        for relocation in section.relocations.chunk_by(are_halves).map(|halves| &halves[0]) {
            branches_out |= relocation.kind == RelocationKind::Rel16;
            let diagnostic = |code, reason| {
                let message = format!("`{}` {reason}", excerpt(target_name(program, relocation)));
                Diagnostic::new(code, relocation.span, message)
            };
            let report = |reason| diagnostic(Code::Relocation, reason);
            if is_in_lds(program, relocation.target) {
                found.push(report("is in LDS, where only a linker can place it; build with `--format obj`"));
            } else if let Err(reason) = reference::action(program, section, relocation) {
                found.push(report(reason));
            } else if format == Format::Raw
                && output_name(&section.name) == ".text"
                && !is_in_text(program, relocation.target)
            {
                let reason = "lies outside `.text`, which is all that `--format raw` writes";
                found.push(diagnostic(Code::OutsideText, reason));
            }
        }
    }
    if branches_out && found.is_empty() {
        let message = "a branch reaches 32,768 words either way, and its target's section is further; use `s_setpc_b64`";
        found.extend(
            Linked::new(program, &with_debug_sections(program))
                .too_far
                .into_iter()
                .map(|span| Diagnostic::new(Code::OutOfRange, span, message)),
        );
    }
    found
}

/// The `@lo` and `@hi` halves of an address get one diagnostic together.
fn are_halves(low: &Relocation, high: &Relocation) -> bool {
    use RelocationKind::*;
    let kinds = (low.kind, high.kind);
    low.target == high.target
        && matches!(kinds, (Abs32Lo, Abs32Hi) | (Rel32Lo, Rel32Hi) | (GotPcRel32Lo, GotPcRel32Hi))
}

fn excess(program: &Program) -> Option<String> {
    let commons = program
        .symbols
        .iter()
        .filter_map(|symbol| Some(symbol.attributes.common?.1 + symbol.attributes.size));
    let sections = program.sections.iter().map(|section| section.alignment + section.bytes.len() as u64);
    match (sections.len(), sections.chain(commons).sum::<u64>()) {
        (count, _) if count > MAX_SECTIONS => {
            Some(format!("there are {count} sections, and an object holds at most {MAX_SECTIONS}"))
        }
        (_, bytes) if bytes > MAX_BYTES => Some(format!(
            "sections, `.comm` symbols and their alignments take {bytes} bytes; the limit is {MAX_BYTES}"
        )),
        _ => None,
    }
}

fn target_name<'a>(program: &'a Program, relocation: &Relocation) -> &'a str {
    match relocation.target {
        RelocationTarget::Symbol(name) => program.names.text(name),
        RelocationTarget::Section(_) => program.span_text(relocation.span),
    }
}

fn is_in_lds(program: &Program, target: RelocationTarget) -> bool {
    let RelocationTarget::Symbol(name) = target else { return false };
    matches!(program.symbols.get(name).attributes.common, Some((SHN_AMDGPU_LDS, _)))
}

fn is_in_text(program: &Program, target: RelocationTarget) -> bool {
    let section = match target {
        RelocationTarget::Section(section) => section,
        RelocationTarget::Symbol(name) => match program.symbols.get(name).meaning {
            Meaning::Address(place) => place.section,
            other => return other != Meaning::Unknown,
        },
    };
    output_name(&program.sections[section].name) == ".text"
}
