use std::cmp::Reverse;

use gcnls_asm::{Code, Diagnostic, Edit, Severity, Topic};
use gcnls_isa::{Traits, Unit};

use super::{Group, Rule};
use crate::draft::Drafts;
use crate::flow::Flow;
use crate::hazards::{Authority, Breach, Remedy, breaches, longest_nop, nops, wait_states};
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
gives N + 1. The pairs are VALU writes of SGPRs, VCC or EXEC before memory, lane, DPP and `v_div_fmas` uses;
VGPR writes before DPP and `v_permlane`; `s_setreg` and `s_setvskip`; writes of M0; the data of wide stores; transcendental
and shifted results on gfx940 and later; and the matrix and dot-product instructions, by their passes and
by how their registers overlap. From GFX10 on, the pairs need an `s_waitcnt_depctr`, an `s_wait_alu` or
another particular instruction between them; a direct or parameter load can carry the wait itself.

Every path counts, and the fix is the least that is enough. The finding is a hint:

- where LLVM pads but the manuals do not ask for it, such as before a read of a fresh mask or carry on gfx942;
- where shipped kernels do without: when matrix instructions in between stall for long enough, and between a
  write of M0 and a load into LDS from gfx940 on;
- where only a path that skips a few other instructions is too short, as happens in LLVM's own code;
- for a clause of memory instructions that overwrites its own input, unless the target says `xnack+`.

Hazards are not followed through `s_setpc_b64` or `s_swappc_b64`. Those of NSA images on GFX10 are not checked.",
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

/// Whether the fix for `earlier` lies between the two instructions of `later`, and is enough for them too.
fn mends(flow: &Flow, earlier: &Breach, later: &Breach) -> bool {
    let is_same_block = || flow.graph.blocks[flow.graph.block_of(earlier.second)].last >= later.second;
    let is_inside = (earlier.second..later.second).contains(&later.first);
    let is_enough = match (earlier.remedy, later.remedy) {
        (Remedy::States { .. }, Remedy::States { .. }) => earlier.shortfall() >= later.shortfall(),
        (one, other) => one == other,
    };
    !is_inside && is_enough && earlier.authority.severity() <= later.authority.severity() && is_same_block()
}

fn check(flow: &Flow, diagnostics: &mut Drafts) {
    let mut breaches = breaches(flow);
    breaches.sort_by_key(|breach| {
        (breach.second, breach.authority.severity(), Reverse(breach.shortfall()), breach.first)
    });
    breaches.dedup_by(|later, earlier| {
        let is_same_gap = later.second == earlier.second && later.shortfall() > 0 && earlier.shortfall() > 0;
        is_same_gap || mends(flow, earlier, later)
    });
    diagnostics.extend(breaches.into_iter().map(|breach| {
        let span = flow.op(breach.second).span();
        flow.draft(CODE, breach.authority.severity(), span, move |flow| report(flow, &breach))
    }));
}

fn report(flow: &Flow, breach: &Breach) -> Diagnostic {
    let (first, second) = (flow.op(breach.first), flow.op(breach.second));
    let statement = breach.statement(flow, breach.shortfall());
    let (needed, present) = match breach.remedy {
        Remedy::States { needed: 1, .. } => ("1 wait state".into(), ", and there is none".into()),
        Remedy::States { needed, present } => {
            (format!("{needed} wait states"), format!(", and this has {present}"))
        }
        _ => (format!("`{statement}`"), String::new()),
    };
    let asks = match breach.authority {
        Authority::Hardware => format!("{} needs", flow.program.target.processor),
        Authority::Llvm => "only LLVM asks for".into(),
        Authority::Manual => "shipped kernels do without, but the manuals ask for".into(),
        Authority::Shortcut => "on the shortest of several paths, the manuals ask for".into(),
        Authority::Xnack => "with XNACK on, hardware needs".into(),
    };
    let through = breach.registers.map(|registers| format!(" through {registers}")).unwrap_or_default();
    let message = format!(
        "{second} depends on {first}{through}: {asks} {needed} between {}{present}",
        breach.situation
    );
    let diagnostic =
        Diagnostic::new(CODE, second.span(), message).with_note(first.span(), "it depends on this");
    match longer_nop(flow, second, breach.shortfall()) {
        Some((nop, longer)) => {
            diagnostic.with_fix(format!("Change to `{longer}`"), Edit::Replace(nop.span(), longer))
        }
        None => flow.with_insertion(diagnostic, second, &statement),
    }
}

/// The `s_nop` just before an instruction, and its text with more wait states, if it can hold them.
fn longer_nop<'a>(flow: &Flow<'a>, second: Op<'a>, more: u8) -> Option<(Op<'a>, String)> {
    let nop =
        flow.editable_before(second).filter(|nop| nop.is(Traits::NOP) && nop.effects().unit == Unit::Salu)?;
    let states = wait_states(flow.family(), nop) + more;
    (more > 0 && states <= longest_nop(flow.family())).then(|| (nop, nops(flow.family(), states)))
}
