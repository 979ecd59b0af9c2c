//! With XNACK, a run of memory instructions is replayed whole after a page fault, so it must keep its inputs.

use gcnls_asm::InstructionId;
use gcnls_isa::{Family, Unit};

use super::{Authority, Breach, Remedy};
use crate::flow::Flow;
use crate::op::Op;
use crate::set::RegisterSet;

pub fn search(flow: &Flow, breaches: &mut Vec<Breach>) {
    let target = flow.program.target;
    let authority = if target.xnack == Some(true) { Authority::Hardware } else { Authority::Xnack };
    if !target.may_replay() || !flow.wants(authority.severity()) {
        return;
    }
    let forms_clauses = |unit| unit == Unit::Smem || unit == Unit::Vmem && flow.family() < Family::Gfx10;
    breaches.extend(flow.gather("clauses", |block, breaches| {
        let (mut clause, mut inputs, mut results) =
            (None::<Op>, RegisterSet::default(), RegisterSet::default());
        for op in flow.ops(block) {
            let unit = op.effects().unit;
            clause = clause.filter(|first| first.effects().unit == unit);
            if !forms_clauses(unit) {
                continue;
            }
            if let Some(first) = clause.filter(|_| !results.is_empty()) {
                op.reads().for_each(|read| inputs.insert(read));
                let mut so_far = (first.id.0..=op.id.0).map(|id| flow.op(InstructionId(id)));
                op.writes().for_each(|written| results.insert(written));
                if (inputs & results).is_empty() {
                    continue;
                }
                let registers =
                    so_far.find_map(|member| member.writes().find(|&written| inputs.has_any(written)));
                let situation = "two memory instructions of a clause that overwrites its own input";
                let remedy = Remedy::States { needed: 1, present: 0 };
                breaches.push(Breach {
                    first: first.id,
                    second: op.id,
                    registers,
                    situation,
                    authority,
                    remedy,
                });
            }
            (clause, inputs, results) = (Some(op), op.reads().collect(), op.writes().collect());
        }
    }));
}
