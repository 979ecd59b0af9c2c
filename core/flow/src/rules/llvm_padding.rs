use std::collections::BTreeMap;

use gcnls_asm::{Code, Diagnostic, ExpansionKind, Program, Severity, Span, StepId, Topic};

use super::hazard::{demand, with_remedy};
use super::{Group, Rule};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::hazards::{Authority, Violation};

const CODE: Code = Code::Rule(&Topic {
    name: "llvm-padding",
    severity: Severity::Hint,
    summary: "LLVM would pad between two instructions, though no manual or measurement asks for it.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
LLVM's hazard recognizer is coarser than the manuals. It pads before a read of a fresh mask or carry on gfx942,
between `v_cmpx` and a memory instruction, and before every operand of a DPP instruction, for example.

A file gets one hint. Its notes are the first 100 places, each with what LLVM would insert, and an `allow` comment
on a place takes that one out. `.autowait` inserts this padding too.",
    target: "gfx942",
    wrong: "\
v_cmp_eq_u32 vcc, 0, v0
v_cndmask_b32 v1, 0, v0, vcc
ds_write_b32 v0, v1
s_endpgm",
    right: "\
v_cmp_eq_u32 vcc, 0, v0
s_nop 1
v_cndmask_b32 v1, 0, v0, vcc
ds_write_b32 v0, v1
s_endpgm",
    has_safe_fix: false,
    group: Group::Hazards,
    check,
};

const MOST_NOTES: usize = 100;

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    let mut places_by_file = BTreeMap::<_, Vec<_>>::new();
    for (index, violation) in flow.hazards().iter().enumerate() {
        if violation.authority == Authority::Llvm {
            let span = flow.op(violation.second).span();
            let file = flow.program.steps[site(flow.program, span.step)].file;
            places_by_file.entry(file).or_default().push((span, index));
        }
    }
    for places in places_by_file.into_values() {
        let violations = flow.hazards().clone();
        diagnostics.extend(flow.summary(CODE, places, move |flow, places| report(flow, &violations, places)));
    }
}

/// The statement that the author sees: the outermost macro call within one inclusion, or the step itself.
fn site(program: &Program, step: StepId) -> StepId {
    let within_file =
        program.callers(step).take_while(|caller| !matches!(caller.kind, ExpansionKind::Include(_)));
    within_file
        .filter(|caller| caller.kind != ExpansionKind::Repeat)
        .last()
        .map_or(step, |caller| caller.call)
}

fn report(flow: &Flow, violations: &[Violation], places: &[(Span, usize)]) -> Diagnostic {
    let (span, first) = places[0];
    let message = match places.len() {
        1 => "LLVM would pad 1 place in this file, though no manual asks for it".into(),
        count @ ..=MOST_NOTES => {
            format!("LLVM would pad {count} places in this file, though no manual asks for it")
        }
        count => format!(
            "LLVM would pad {count} places in this file, though no manual asks for it; \
             the first {MOST_NOTES} are listed"
        ),
    };
    let note = |&(span, index): &(Span, usize)| {
        (flow.program.span(site(flow.program, span.step)), demand(flow, &violations[index]))
    };
    let notes = places.iter().take(MOST_NOTES).map(note).collect();
    with_remedy(flow, Diagnostic { notes, ..Diagnostic::new(CODE, span, message) }, &violations[first])
}
