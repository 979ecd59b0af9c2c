use gcnls_asm::{Code, Diagnostic, Edit, Severity, Topic};
use gcnls_isa::{Counter, Traits, Waits};

use super::{Group, Rule, with_decisions};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::graph::Progress;
use crate::lds::{EarlyUse, Kind, Shape};
use crate::op::Op;
use crate::waits::{Hold, MissingWait, age_after, early_uses, missing_waits, statements, tighten};

const CODE: Code = Code::Rule(&Topic {
    name: "missing-wait",
    severity: Severity::Warning,
    summary: "A register is used while a memory operation may still hold it.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
Hardware does not wait for memory. A load writes its registers some time after it issues, and an export,
a GDS operation or a GFX6 store reads its data late. A wait with count N lets N operations stay outstanding.

| operation | is covered by |
|---|---|
| a vector, LDS or GDS operation; an export | a count of N, once N of its own kind have followed it |
| a scalar load; on GFX12, `s_barrier_signal_isfirst` and `s_get_barrier_state` | only a count of 0 |
| a FLAT load, from GFX9 on | both the vector and the LDS counter, or the first alone through a pointer among the kernel's arguments; on GFX9, only counts of 0 |
| on gfx1250, an asynchronous or a tensor copy | `asynccnt` or `tensorcnt`; asynchronous loads and stores are two kinds |
| on gfx1250, the sources and EXEC of a memory instruction, which XNACK may replay | `xcnt`, or the same count on any other counter; see [gfx1250](gfx1250.md) |

What can complete out of turn does not count among the N: a FLAT access on GFX9, an operation on a cache such as
`buffer_wbl2`, and an instruction that VSKIP may skip. From GFX9 on, a FLAT load and any other load into the same
register need a wait between them. Up to GFX11, the fix has counts of 0 while a FLAT access is in flight, as the manuals
ask; other counts pass on GFX10 and GFX11, where LLVM knows each counter to keep its order and relies on that.

In memory, the rule reports:

- an access to a byte of LDS that a load of the same wave has yet to write, as when the wrong half of a double buffer is
  read. The message gives the byte and the work-item, and is a hint if it rests on an assumed size of the work-group. On gfx1250
  the same goes for a copy out of LDS that has yet to read the byte, and for a copy that overtakes an LDS instruction;
- a read of LDS, or a barrier before one, when only a load still in flight can have filled it, unless their
  addresses are proved to differ;
- a barrier that is followed by a read of LDS while a write is in flight, unless a wait has covered other LDS
  operations since and an earlier write is complete;
- `MSG_DEALLOC_VGPRS` while a scratch store is in flight;
- on gfx1250, a FLAT or global atomic, or a scalar prefetch, while XNACK may replay an earlier memory instruction.

The rule follows branches, loops, calls of any depth and jumps through `s_getpc_b64`, and notes the last four branches
that decide a finding. It drops a path whose branches contradict each other, or the ranges and known bits that values
have in every launch. So a loop of even length does not end halfway, and cases may cover every wave. A branch on the
parity of a loop's turns is matched with the half of the loop that came last, if its own block computes that from the
low ten bits of the loop's limit. If all this takes more than three million steps, it keeps the finding and adds `incomplete-analysis`. The fix is the weakest wait that serves
this instruction and those after it, up to the next wait. After a call to an unknown address, for registers that are
reached through an index, and in the lanes to which `s_andn2 exec, ..., exec` switches after a load, the rule is silent.",
    target: "gfx90a",
    wrong: "\
global_load_dword v1, v0, s[0:1]
global_load_dword v2, v0, s[2:3]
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
    has_safe_fix: true,
    group: Group::Waits,
    check,
};

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    let mut found = missing_waits(flow);
    if let Some(user) = found.first_unchecked {
        let what = "ran out of budget for comparing branch conditions, so this finding and later ones may lie on \
                    paths that cannot run";
        diagnostics.give_up(CODE, flow.op(user).span(), what);
    }
    diagnostics.extend(early_uses(flow, &mut found.all).into_iter().map(|early| {
        flow.lazy(CODE, early.witness.severity(), flow.op(early.user).span(), move |flow| {
            report_early_use(flow, &early)
        })
    }));
    diagnostics.extend(found.all.into_iter().map(|missing| {
        let span = flow.op(missing.user).span();
        flow.lazy(CODE, Severity::Warning, span, move |flow| report(flow, &missing, found.is_hurried))
    }));
}

fn report_early_use(flow: &Flow, early: &EarlyUse) -> Diagnostic {
    let user = flow.op(early.user);
    let load = flow.op(early.load);
    let mut wait = Waits::default();
    tighten(&mut wait, early.queue.counter(flow.family()), early.age);
    let kind = |op| Shape::of(op).map(|shape| shape.kind);
    let verb = if matches!(kind(user), Some(Kind::Write | Kind::Fill)) { "overwrites" } else { "reads" };
    let (doing, done) =
        if kind(load).is_some_and(Kind::only_reads) { ("reading", "read") } else { ("writing", "written") };
    let byte = early.address.map_or("a byte of LDS".into(), |address| format!("LDS byte {address}"));
    let message = format!(
        "{user} {verb} {byte} in work-item {} while {load} may still be {doing} it; put `{}` before it",
        early.item,
        statements(flow.family(), wait)
    );
    let diagnostic =
        Diagnostic::new(CODE, user.span(), message).with_note(load.span(), format!("LDS is {done} here"));
    early.witness.explain(flow, with_wait(flow, diagnostic, user, wait))
}

/// What goes wrong, and a note for the operation in flight.
fn describe(user: Op, holder: Op, missing: &MissingWait) -> (String, String) {
    if missing.operation.hold == Hold::Scratch {
        let problem =
            format!("{user} gives up the wave's scratch memory while {holder} may still be writing it");
        return (problem, "scratch memory is written here".into());
    }
    if missing.operation.queue.is_translation() {
        let note = "it is replayed after a page fault".into();
        let problem = match missing.access.zip(missing.operation.hold.registers()) {
            Some((access, held)) => {
                let registers = if access.count() < held.count { access.registers() } else { held };
                format!("{user} overwrites {registers}, which {holder} reads again if XNACK replays it")
            }
            None => format!("{user} must not be replayed, and XNACK may still replay {holder} before it"),
        };
        return (problem, note);
    }
    let (Some(access), Some(held)) = (missing.access, missing.operation.hold.registers()) else {
        let verb = if user.is(Traits::BARRIER) { "lets other waves read" } else { "reads" };
        return (
            format!("{user} {verb} LDS while {holder} may still be writing it"),
            "LDS is written here".into(),
        );
    };
    let (verb, doing, done) = match missing.operation.hold {
        Hold::Source(_) => ("overwrites", "reading", "read late"),
        _ if access.reads() => ("reads", "loading", "loaded"),
        _ => ("overwrites", "loading", "loaded"),
    };
    let registers = if access.count() < held.count { access.registers() } else { held };
    (
        format!("{user} {verb} {registers} while {holder} may still be {doing} it"),
        format!("{held} is {done} here"),
    )
}

fn report(flow: &Flow, missing: &MissingWait, is_hurried: bool) -> Diagnostic {
    let family = flow.family();
    let user = flow.op(missing.user);
    let holder = flow.op(missing.operation.id);
    let (problem, note) = describe(user, holder, missing);
    let wait = statements(family, missing.wait);
    let message = format!("{problem}; put `{}` before it", wait.replace('\n', "` and `"));
    let diagnostic = Diagnostic::new(CODE, user.span(), message).with_note(holder.span(), note);
    let mut diagnostic = with_decisions(flow, diagnostic, holder.id, 0, |id, age| {
        match age_after(flow, flow.op(id), missing.operation.queue, *age) {
            _ if id == missing.user => Progress::Found,
            Some(later) => {
                *age = later;
                Progress::GoOn
            }
            None => Progress::Stop,
        }
    });
    let block = &flow.graph.blocks[flow.graph.block_of(user.id)];
    if is_hurried && !(block.first..user.id).contains(&holder.id) {
        let note = "the budget for values in loops ran out, so a loop's count may rule this path out";
        diagnostic = diagnostic.with_note(user.span(), note);
    }
    with_wait(flow, diagnostic, user, missing.wait)
}

/// Offers to put a wait before an instruction, or to make the one there stricter.
fn with_wait<'a>(flow: &Flow<'a>, diagnostic: Diagnostic, user: Op<'a>, needed: Waits) -> Diagnostic {
    let family = flow.family();
    match too_weak_wait(flow, user, needed) {
        Some(weak) => {
            let mut waits = weak.waits();
            needed.iter().for_each(|(counter, count)| tighten(&mut waits, counter, count));
            let stricter = statements(family, waits);
            diagnostic
                .with_note(weak.span(), "this wait lets it stay in flight")
                .with_fix(format!("Change the wait to `{stricter}`"), Edit::Replace(weak.span(), stricter))
        }
        None => flow.with_insertion(diagnostic, user, &statements(family, needed)),
    }
}

/// The wait just before `user`, if a lower count in it is the whole fix.
fn too_weak_wait<'a>(flow: &Flow<'a>, user: Op<'a>, needed: Waits) -> Option<Op<'a>> {
    let wait = flow.editable_before(user).filter(|wait| wait.is(Traits::WAIT))?;
    let has = |counter: Counter| wait.waits()[counter].is_some();
    let is_one_statement = !statements(flow.family(), wait.waits()).contains('\n');
    (is_one_statement && needed.iter().all(|(counter, _)| has(counter))).then_some(wait)
}
