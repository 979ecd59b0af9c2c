use foldhash::HashSet;
use gcnls_asm::RelocationKind::{Abs64, GotPcRel, GotPcRel32Hi, GotPcRel32Lo};
use gcnls_asm::{Code, Diagnostic, Edit, Meaning, RelocationTarget, Severity, Symbol, Topic, excerpt};
use object::elf::{SHF_ALLOC, STT_NOTYPE, STV_DEFAULT};

use super::{Group, Rule};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;

const CODE: Code = Code::Rule(&Topic {
    name: "untyped-symbol",
    severity: Severity::Warning,
    summary: "The loader must fill in the address of a global that has no `.type`.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
A GOT entry and a `.quad` that hold the address of a global symbol are filled in when the code object is loaded.
ROCm's loader takes a symbol without a type for one that another code object defines, and refuses to load this
one. Give the symbol a `.type`. A `.protected` or `.hidden` symbol needs none, nor does `@rel32`.",
    target: "gfx900:xnack-",
    wrong: "\
s_getpc_b64 s[0:1]
s_add_u32 s0, s0, table@gotpcrel32@lo+4
s_addc_u32 s1, s1, table@gotpcrel32@hi+12
s_load_dwordx2 s[2:3], s[0:1], 0
s_endpgm
.rodata
.globl table
table:
  .long 1, 2",
    right: "\
s_getpc_b64 s[0:1]
s_add_u32 s0, s0, table@gotpcrel32@lo+4
s_addc_u32 s1, s1, table@gotpcrel32@hi+12
s_load_dwordx2 s[2:3], s[0:1], 0
s_endpgm
.rodata
.globl table
.type table,@object
table:
  .long 1, 2",
    has_safe_fix: false,
    group: Group::Registers,
    check,
};

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    let program = flow.program;
    let mut reported = HashSet::default();
    let loaded = program.sections.iter().filter(|section| section.flags & SHF_ALLOC != 0);
    for relocation in loaded.flat_map(|section| &section.relocations) {
        let RelocationTarget::Symbol(name) = relocation.target else { continue };
        let Symbol { meaning: Meaning::Address(place), attributes, .. } = program.symbols.get(name) else {
            continue;
        };
        if !matches!(relocation.kind, Abs64 | GotPcRel | GotPcRel32Lo | GotPcRel32Hi)
            || !attributes.is_global()
            || attributes.visibility != STV_DEFAULT
            || attributes.kind != STT_NOTYPE
            || !reported.insert(name)
        {
            continue;
        }
        let Some(label) = program.symbols.last(name).and_then(|definition| definition.span) else { continue };
        let kind = if program.instruction_at(place).is_some() { "function" } else { "object" };
        let statement = format!(".type {},@{kind}", program.span_text(label));
        let message = format!(
            "`{}` has no type, so ROCm's loader takes it as undefined; add `{}`",
            excerpt(program.names.text(name)),
            excerpt(&statement)
        );
        let diagnostic = Diagnostic::new(CODE, relocation.span, message).with_note(label, "defined here");
        diagnostics.push(
            diagnostic.with_fix(format!("Insert `{statement}`"), Edit::InsertBefore(label.step, statement)),
        );
    }
}
