use std::cmp::Reverse;

use gcnls_asm::{Code, Diagnostic, Edit};
use gcnls_isa::{Family, Field, Traits, Unit};

use super::Rule;
use crate::flow::Flow;
use crate::hazards::{Authority, Breach, Remedy, breaches, longest_nop, wait_states};
use crate::op::Op;

pub const RULE: Rule = Rule {
    code: Code::Hazard,
    summary: "Two instructions depend on each other in a way that hardware does not check.",
    explanation: "\
Up to GFX9, some pairs need a number of wait states between them: each instruction gives one, and `s_nop N`
gives N + 1. The pairs are VALU writes of SGPRs, VCC or EXEC before memory, lane, DPP and `v_div_fmas` uses;
VGPR writes before DPP and `v_permlane`; `s_setreg`; writes of M0; the data of wide stores; transcendental
and shifted results on gfx940 and later; and the matrix and dot-product instructions, by their passes and
by how their registers overlap. From GFX10 on, the pairs need an `s_waitcnt_depctr`, an `s_wait_alu` or
another particular instruction between them.

Every path counts, and the fix is the least that is enough. The finding is a hint where LLVM pads but the
manuals do not ask for it or shipped kernels do without, and where only a branch that skips a few other
instructions comes too soon, as happens in LLVM's own code. A clause of memory instructions that overwrites its own input is a warning under
`xnack+`, and a hint where the target leaves XNACK open.",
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
    check,
};

fn shortfall(breach: &Breach) -> u8 {
    match breach.remedy {
        Remedy::States { needed, present } => needed - present,
        _ => 0,
    }
}

/// Whether the fix for `earlier` lies between the two instructions of `later`, and is enough for them too.
fn mends(flow: &Flow, earlier: &Breach, later: &Breach) -> bool {
    let is_same_block = flow.graph.block_of(earlier.second) == flow.graph.block_of(later.second);
    let is_inside = flow.graph.block_of(later.first) == flow.graph.block_of(later.second)
        && (earlier.second..later.second).contains(&later.first);
    let is_enough = match (earlier.remedy, later.remedy) {
        (Remedy::States { .. }, Remedy::States { .. }) => shortfall(earlier) >= shortfall(later),
        (one, other) => one == other,
    };
    is_same_block && !is_inside && is_enough && earlier.authority.severity() <= later.authority.severity()
}

fn check(flow: &Flow, diagnostics: &mut Vec<Diagnostic>) {
    let mut breaches = breaches(flow);
    breaches.sort_by_key(|breach| (breach.second, breach.authority.severity(), Reverse(shortfall(breach))));
    breaches.dedup_by(|later, earlier| {
        let is_same_gap = later.second == earlier.second && shortfall(later) > 0 && shortfall(earlier) > 0;
        is_same_gap || mends(flow, earlier, later)
    });
    diagnostics.extend(breaches.iter().map(|breach| report(flow, breach)));
}

fn report(flow: &Flow, breach: &Breach) -> Diagnostic {
    let (family, first, second) = (flow.family(), flow.op(breach.first), flow.op(breach.second));
    let statement = match breach.remedy {
        Remedy::States { .. } => nops(family, shortfall(breach)),
        Remedy::Drain(counter) if family >= Family::Gfx12 => {
            format!("s_wait_alu depctr_{}(0)", counter.name())
        }
        Remedy::Drain(counter) => format!("s_waitcnt_depctr depctr_{}(0)", counter.name()),
        Remedy::Statement(statement) => statement.into(),
        Remedy::Valu => {
            let register = second.operand(Field::Src0).map_or("v0".into(), |source| source.first.to_string());
            format!("v_mov_b32 {register}, {register}")
        }
    };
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
        Authority::Shortcut => "on the branch that skips code, the manuals ask for".into(),
        Authority::Xnack => "with XNACK on, hardware needs".into(),
    };
    let through = breach.registers.map(|registers| format!(" through {registers}")).unwrap_or_default();
    let message = format!(
        "{second} depends on {first}{through}: {asks} {needed} between {}{present}",
        breach.situation
    );
    let mut diagnostic =
        Diagnostic::new(Code::Hazard, second.span(), message).with_note(first.span(), "it depends on this");
    diagnostic.severity = breach.authority.severity();
    match longer_nop(flow, second, shortfall(breach)) {
        Some((nop, longer)) => {
            diagnostic.with_fix(format!("Change to `{longer}`"), Edit::Replace(nop.span(), longer))
        }
        None => flow.with_insertion(diagnostic, second, &statement),
    }
}

fn nops(family: Family, states: u8) -> String {
    let longest = longest_nop(family);
    let lengths = (0..states).step_by(longest.into()).map(|given| (states - given).min(longest));
    lengths.map(|length| format!("s_nop {}", length - 1)).collect::<Vec<_>>().join("\n")
}

/// The `s_nop` just before an instruction, and its text with more wait states, if it can hold them.
fn longer_nop<'a>(flow: &Flow<'a>, second: Op<'a>, more: u8) -> Option<(Op<'a>, String)> {
    let nop =
        flow.editable_before(second).filter(|nop| nop.is(Traits::NOP) && nop.effects().unit == Unit::Salu)?;
    let states = wait_states(flow.family(), nop) + more;
    (more > 0 && states <= longest_nop(flow.family())).then(|| (nop, nops(flow.family(), states)))
}
