//! What stands between a program and its output file.

use gcnls_asm::{
    Code, Diagnostic, Meaning, Program, Relocation, RelocationKind, RelocationTarget, Severity, Span, excerpt,
};

use crate::Format;
use crate::elf::SHN_AMDGPU_LDS;
use crate::link::{Linked, output_name, reference};

/// Each may bring a section of relocations and a group, and ELF's 16-bit indexes end at 0xff00.
const MAX_SECTIONS: usize = 20_000;

pub fn check(program: &Program, format: Format) -> Vec<Diagnostic> {
    if program.sections.len() > MAX_SECTIONS {
        let message = format!(
            "there are {} sections, and an object holds at most {MAX_SECTIONS}",
            program.sections.len()
        );
        return vec![Diagnostic::new(Code::Limit, Span::default(), message)];
    }
    let (mut found, mut branches_out) = (Vec::new(), false);
    for section in program.sections.iter().filter(|_| format != Format::Obj) {
        for relocation in &section.relocations {
            branches_out |= relocation.kind == RelocationKind::Rel16;
            let report = |reason| {
                let message = format!("`{}` {reason}", excerpt(target_name(program, relocation)));
                Diagnostic::new(Code::Relocation, relocation.span, message)
            };
            if is_in_lds(program, relocation.target) {
                found.push(report("is in LDS, where only a linker can place it; build with `--format obj`"));
            } else if let Err(reason) = reference::action(program, section, relocation) {
                found.push(report(reason));
            } else if format == Format::Raw
                && output_name(&section.name) == ".text"
                && !is_in_text(program, relocation.target)
            {
                let warning = report("lies outside `.text`, which is all that `--format raw` writes");
                found.push(Diagnostic { severity: Severity::Warning, ..warning });
            }
        }
    }
    if branches_out && found.is_empty() {
        let message = "a branch reaches 32,768 words either way, and its target's section is further; use `s_setpc_b64`";
        found.extend(
            Linked::new(program)
                .too_far
                .into_iter()
                .map(|span| Diagnostic::new(Code::OutOfRange, span, message)),
        );
    }
    found
}

fn target_name<'a>(program: &'a Program, relocation: &Relocation) -> &'a str {
    match relocation.target {
        RelocationTarget::Symbol(name) => program.names.text(name),
        RelocationTarget::Section(_) => program.span_text(relocation.span),
    }
}

fn is_in_lds(program: &Program, target: RelocationTarget) -> bool {
    matches!(target, RelocationTarget::Symbol(name) if matches!(program.symbols.get(name).attributes.common, Some((SHN_AMDGPU_LDS, _))))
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
