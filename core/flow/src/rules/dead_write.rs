use gcnls_asm::{Code, Diagnostic};

use super::Rule;
use crate::flow::Flow;

pub const RULE: Rule = Rule {
    code: Code::DeadWrite,
    summary: "Nothing reads what an instruction computes.",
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
    check,
};

fn check(flow: &Flow, diagnostics: &mut Vec<Diagnostic>) {
    for op in flow.dead_writes().iter().map(|&id| flow.op(id)).filter(|op| op.runs_once()) {
        let Some(result) = op.writes().next() else { continue };
        let message = format!("nothing reads the {result} that {op} writes");
        diagnostics.push(Diagnostic::new(Code::DeadWrite, op.span(), message));
    }
}
