use gcnls_asm::{Code, Diagnostic, Edit, Severity, Topic};
use gcnls_isa::{Counter, Family, Traits, Unit, Waits};

use super::{Group, Rule};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::graph::{Block, BlockId};
use crate::op::Op;
use crate::waits::{Event, Hold, InFlight, Operation, statements};

const CODE: Code = Code::Rule(&Topic {
    name: "strict-wait",
    severity: Severity::Hint,
    summary: "A wait is needless, or stricter than its code needs.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
A wait is needless when nothing can be outstanding on any of its counters. It is stricter than needed when
only loads are outstanding, the instructions up to the next wait use only older ones, and that next wait
covers the rest. A wait also orders memory, so the rule is silent if a store is outstanding, or if a memory
instruction, a barrier or a branch comes before the next wait. Waits in macros, after a FLAT access and under
VSKIP are left alone.",
    target: "gfx900",
    wrong: "\
global_load_dword v1, v0, s[0:1]
global_load_dword v2, v0, s[2:3]
s_waitcnt vmcnt(0)
v_add_f32 v1, v1, v1
s_waitcnt vmcnt(0)
global_store_dword v2, v1, s[0:1]
s_endpgm",
    right: "\
global_load_dword v1, v0, s[0:1]
global_load_dword v2, v0, s[2:3]
s_waitcnt vmcnt(1)
v_add_f32 v1, v1, v1
s_waitcnt vmcnt(0)
global_store_dword v2, v1, s[0:1]
s_endpgm",
    has_safe_fix: false,
    group: Group::Waits,
    check,
};

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    let mut memo = flow.memo("strict waits");
    for (id, _) in flow.graph.in_order().filter(|(_, block)| !block.is_indexed && !block.may_skip) {
        let start = flow.scoreboard().at_start(id).meaning(flow);
        memo.unless_known_clean(id, start, || check_block(flow, id, diagnostics));
    }
}

/// Tells whether all its waits are as weak as they can be.
fn check_block(flow: &Flow, id: BlockId, diagnostics: &mut Diagnostics) -> bool {
    let mut state = flow.scoreboard().at_start(id).clone();
    let events = flow.scoreboard().events(id);
    let mut is_clean = true;
    for (index, event) in events.iter().enumerate() {
        let Event::Wait(wait, waits) = *event else {
            state.apply(event);
            continue;
        };
        let wait = flow.op(wait);
        let mut weaker = waits;
        // A function's caller may have turned the multi-group mode on, and any wait also waits on `xcnt`.
        let is_needless = waits.iter().all(|(counter, _)| state.is_idle(counter))
            && (waits[Counter::X].is_none() || flow.graph.blocks[id].is_multi_group)
            && !state.operations().iter().any(|held| held.is_retired_by(flow.family(), waits));
        if is_needless {
            weaker = Waits::default();
        } else if let Some(&Event::Wait(next, later)) =
            events[index + 1..].iter().find(|event| !matches!(event, Event::Drain(..)))
        {
            let between = Block { first: wait.id, last: next, ..flow.graph.blocks[id] };
            for (counter, count) in waits.iter() {
                weaker[counter] =
                    Some(needed(flow, &state, counter, &between, later).map_or(count, |age| age.max(count)));
            }
        }
        is_clean &= weaker == waits;
        // Going on as if the fix were applied keeps the fixes of two neighbouring waits from clashing.
        if weaker == waits || !wait.is(Traits::WAIT) || !wait.is_editable() {
            weaker = waits;
        } else {
            let id = wait.id;
            diagnostics.push(
                flow.lazy(CODE, Severity::Hint, wait.span(), move |flow| report(flow, flow.op(id), weaker)),
            );
        }
        state.apply(&Event::Wait(wait.id, weaker));
    }
    is_clean
}

/// The weakest count that serves the instructions up to the next wait, if the counter orders no memory.
fn needed(flow: &Flow, state: &InFlight, counter: Counter, between: &Block, next: Waits) -> Option<u8> {
    let family = flow.family();
    let loads = state.operations().iter().filter(|operation| operation.queue.counter(family) == counter);
    let is_plain_load = |load: &Operation| matches!(load.hold, Hold::Result(_)) && load.queue.is_in_order();
    let is_alu = |op: Op| {
        matches!(op.effects().unit, Unit::Valu | Unit::Salu) && !op.is(Traits::BARRIER | Traits::MOVREL)
    };
    if !state.is_known(counter)
        || !state.can_count(counter)
        || !loads.clone().all(is_plain_load)
        || !flow.ops(between).all(is_alu)
    {
        return None;
    }
    // In these modes, the wait may also be what keeps a load's sources from being overwritten too soon.
    let guards_sources = between.is_expert || family == Family::Gfx1250;
    let is_used = |load: &Operation| {
        flow.ops(between).any(|op| {
            op.accesses().any(|access| load.blocks(flow, op, access))
                || guards_sources && flow.op(load.id).reads().any(|source| op.writes_any(source))
        })
    };
    loads.filter(|load| !load.is_retired_by(family, next) || is_used(load)).map(|load| load.age).min()
}

fn report(flow: &Flow, wait: Op, weaker: Waits) -> Diagnostic {
    let text = statements(flow.family(), weaker);
    let (message, title) = match text.is_empty() {
        true => ("nothing is outstanding here, so this wait does nothing".into(), "Remove the wait".into()),
        false => (
            format!("`{text}` is enough for the instructions up to the next wait"),
            format!("Change to `{text}`"),
        ),
    };
    let diagnostic = Diagnostic::new(CODE, wait.span(), message);
    // Before GFX11, a wait may also be what keeps a hazard away.
    let is_safe = !text.is_empty() || flow.family() >= Family::Gfx11 && flow.can_move(wait.id);
    if is_safe { diagnostic.with_fix(title, Edit::Replace(wait.span(), text)) } else { diagnostic }
}
