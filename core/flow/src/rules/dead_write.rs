use foldhash::HashSet;
use gcnls_asm::{Code, Diagnostic, Severity, Topic};

use super::{Group, Rule, lost_condition, register_clash};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;

const CODE: Code = Code::Rule(&Topic {
    name: "dead-write",
    severity: Severity::Hint,
    summary: "Nothing reads what an instruction computes.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
On every path, each register that the instruction writes is overwritten, or the wave ends, before a read. A
vector write under a partial EXEC keeps the other lanes, so it counts as overwriting only for reads under
that mask or a narrower one. Loads are left alone, as they may be prefetches, and so are instructions in
macros, whose results another call may need. There is no fix, because the instruction may be giving a wait
state.",
    target: "gfx900",
    wrong: "\
v_mov_b32 v1, 0
v_mov_b32 v1, 1
global_store_dword v0, v1, s[0:1]
s_endpgm",
    right: "\
v_mov_b32 v1, 1
global_store_dword v0, v1, s[0:1]
s_endpgm",
    has_safe_fix: false,
    group: Group::Registers,
    check,
};

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    // One mistake gives one diagnostic, and a clash of names or a lost condition says more than the dead write that it causes.
    let (clashes, _) = register_clash::clashes(flow);
    let mut explained: HashSet<_> =
        clashes.into_iter().flat_map(|clash| clash.notes).map(|(span, _)| span.step).collect();
    explained.extend(lost_condition::losses(flow).map(|loss| flow.op(loss.comparison).step()));
    for op in flow.dead_writes().iter().map(|&id| flow.op(id)) {
        if op.runs_once()
            && !explained.contains(&op.step())
            && let Some(result) = op.writes().next()
        {
            let id = op.id;
            diagnostics.push(flow.lazy(CODE, Severity::Hint, op.span(), move |flow| {
                let op = flow.op(id);
                Diagnostic::new(CODE, op.span(), format!("nothing reads the {result} that {op} writes"))
            }));
        }
    }
}
