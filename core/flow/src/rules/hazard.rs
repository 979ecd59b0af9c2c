use gcnls_asm::{Code, Diagnostic, Edit, Severity, Topic};
use gcnls_isa::{Traits, Unit};

use super::{Group, Rule, with_decisions};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::hazards::{
    Authority, Remedy, Violation, kinds, longest_clause, longest_nop, nops, replay, wait_states,
};
use crate::op::Op;

const CODE: Code = Code::Rule(&Topic {
    name: "hazard",
    severity: Severity::Warning,
    summary: "Two instructions depend on each other in a way that hardware does not check.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
Up to GFX9, some pairs need a number of wait states between them: each instruction gives one, and `s_nop N`
gives N + 1. From GFX10 on, the pairs need an `s_waitcnt_depctr`, an `s_wait_alu` or another particular
instruction between them; a direct or parameter load can carry the wait itself.

On gfx1250, other VALU instructions run beside a WMMA or a transcendental instruction, and only VALU instructions such as
`v_nop` keep a dependent one away. After `s_setreg` turns the expert scheduling mode on, on GFX12 and gfx1250, a VGPR that
passes between the VALU and a memory instruction needs `s_wait_alu` too. [Waits and hazards on gfx1250](gfx1250.md) has the figures.

Every path counts, through calls and returns too, and notes name the branches that lead to a short one. The fix
is the least that is enough. On GFX12, a function's caller and an unknown callee are taken to have read every SGPR.

A compiler's output can have such a short path. Where two paths join, LLVM 22 searches back through each block
once, so it misses the shorter path if it takes the longer one first.

What a manual or a measurement requires is a warning, and so is a hardware bug that LLVM works around.
What only LLVM asks for is [`llvm-padding`](#llvm-padding). Three cases are hints:

- `hazard/xnack-clause`, unless the target says `xnack+`;
- `hazard/trans-use` on gfx1250, unless the second instruction is a WMMA. AMD's sources disagree on the other pairs;
- `hazard/mfma-chain` between different matrix instructions with the very same accumulator. The manuals give no
  figure for that, and a change to LLVM that pads there is only proposed.

Two rows of the GFX9 manuals are narrower than they read. `hazard/store-data` counts only VALU writes, since a load
writes its registers long after the one wait state. The row on mixed use of VCC is about reaching VCC through the number of
the SGPR that holds it, so it needs no wait between two uses of the name `vcc`.",
    target: "gfx90a",
    wrong: "\
v_readfirstlane_b32 s2, v1
v_mov_b32 v2, 0
buffer_store_dword v2, v0, s[4:7], s2 offen
s_endpgm",
    right: "\
v_readfirstlane_b32 s2, v1
v_mov_b32 v2, 0
s_nop 3
buffer_store_dword v2, v0, s[4:7], s2 offen
s_endpgm",
    has_safe_fix: true,
    group: Group::Hazards,
    check,
};

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    let own = flow.hazards().iter().filter(|violation| violation.authority != Authority::Llvm);
    diagnostics.extend(own.map(|&violation| {
        let span = flow.op(violation.second).span();
        flow.lazy(CODE, violation.authority.severity(), span, move |flow| report(flow, &violation))
            .with_kind(violation.kind)
    }));
}

fn report(flow: &Flow, violation: &Violation) -> Diagnostic {
    let (first, second) = (flow.op(violation.first), flow.op(violation.second));
    let diagnostic = Diagnostic::new(CODE, second.span(), demand(flow, violation));
    let diagnostic = match violation.remedy {
        Remedy::Rewrite(_) if first.id == second.id => diagnostic,
        Remedy::Rewrite(_) => diagnostic.with_note(first.span(), "because of this"),
        _ => {
            let diagnostic = diagnostic.with_note(first.span(), "it depends on this");
            with_decisions(flow, diagnostic, first.id, Default::default(), replay(flow, violation))
        }
    };
    with_remedy(flow, diagnostic, violation)
}

/// Who asks for what, and between which instructions.
pub(super) fn demand(flow: &Flow, violation: &Violation) -> String {
    let first = flow.op(violation.first);
    let second = flow.op(violation.second);
    let situation = violation.situation;
    let processor = flow.program.target.processor;
    let (needed, present) = match violation.remedy {
        Remedy::Rewrite(advice) => {
            let registers =
                violation.registers.map(|registers| format!(" ({registers})")).unwrap_or_default();
            return format!("{second} {situation}{registers}, which {processor} gets wrong; {advice}");
        }
        Remedy::States { needed: 1, .. } => ("1 wait state".into(), ", and there is none".into()),
        Remedy::States { needed, present } => {
            (format!("{needed} wait states"), format!(", and this has {present}"))
        }
        Remedy::Slots { needed, present } => {
            let instructions = if needed == 1 { "instruction" } else { "instructions" };
            (
                format!("{needed} other VALU {instructions}, such as `v_nop`,"),
                format!(", and this has {present}"),
            )
        }
        _ => (
            format!("`{}`", violation.statement(flow, 0).unwrap_or_default().replace('\n', "` and `")),
            String::new(),
        ),
    };
    let asks = match violation.authority {
        Authority::Hardware => format!("{processor} needs"),
        Authority::Xnack => "with XNACK on, hardware needs".into(),
        Authority::Disputed => format!("AMD's sources disagree on whether {processor} needs"),
        Authority::Proposed => "a change proposed for LLVM asks for".into(),
        Authority::Llvm => "LLVM puts".into(),
    };
    let through = violation.registers.map(|registers| format!(" through {registers}")).unwrap_or_default();
    format!("{second} depends on {first}{through}: {asks} {needed} between {situation}{present}")
}

pub(super) fn with_remedy(flow: &Flow, diagnostic: Diagnostic, violation: &Violation) -> Diagnostic {
    let second = flow.op(violation.second);
    if violation.kind == kinds::LONG_CLAUSE && second.is_editable() {
        let shorter = format!("s_clause {}", longest_clause(flow.family()) - 1);
        return diagnostic.with_fix(format!("Change to `{shorter}`"), Edit::Replace(second.span(), shorter));
    }
    if let Remedy::States { .. } = violation.remedy
        && let Some((nop, longer)) = longer_nop(flow, second, violation.shortfall())
    {
        return diagnostic.with_fix(format!("Change to `{longer}`"), Edit::Replace(nop.span(), longer));
    }
    match violation.statement(flow, violation.shortfall()) {
        Some(statement) => flow.with_insertion(diagnostic, second, &statement),
        None => diagnostic,
    }
}

/// The `s_nop` just before an instruction, and its text with more wait states, if it can hold them.
fn longer_nop<'a>(flow: &Flow<'a>, second: Op<'a>, more: u8) -> Option<(Op<'a>, String)> {
    let nop =
        flow.editable_before(second).filter(|nop| nop.is(Traits::NOP) && nop.effects().unit == Unit::Salu)?;
    let states = wait_states(flow.family(), nop) + more;
    (more > 0 && states <= longest_nop(flow.family())).then(|| (nop, nops(flow.family(), states)))
}
