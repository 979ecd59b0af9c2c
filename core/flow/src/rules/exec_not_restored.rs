use gcnls_asm::{Code, Diagnostic, InstructionId, Severity, Topic};
use gcnls_isa::semantics::{Input, Logic};
use gcnls_isa::{Condition, Control, Field, Register, Traits, Unit, Wave};

use super::{Group, Rule};
use crate::census::Class;
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::op::Op;
use crate::pointers::writes_memory;
use crate::registers::{Definition, Lanes, definitions, only_definition};

const CODE: Code = Code::Rule(&Topic {
    name: "exec-not-restored",
    severity: Severity::Warning,
    summary: "Lanes that were turned off stay off for a barrier or a store.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
The rule reports two ways to leave masked code unfinished.

In wave64, an instruction sets one half of EXEC to all lanes or to a saved mask, while the other half keeps a
narrower mask under which vector code has run. That is usual in code that was written for wave32.

A mask is saved, as by `s_and_saveexec_b64`, and nothing reads it, although a barrier or a store follows the place
where `s_cbranch_execz` rejoins. Without such a branch only a barrier with vector code after it counts, as stores under
a mask that is never restored are how lanes leave a kernel early. It is the same mistake if the branch jumps past the
restoring, so that a wave that takes it comes to a store with no lanes.",
    target: "gfx900",
    wrong: "\
v_cmp_gt_u32 vcc, 16, v0
s_and_saveexec_b64 s[2:3], vcc
s_cbranch_execz done
global_store_dword v1, v0, s[0:1]
done:
global_store_dword v2, v0, s[0:1]
s_endpgm",
    right: "\
v_cmp_gt_u32 vcc, 16, v0
s_and_saveexec_b64 s[2:3], vcc
s_cbranch_execz done
global_store_dword v1, v0, s[0:1]
done:
s_or_b64 exec, exec, s[2:3]
global_store_dword v2, v0, s[0:1]
s_endpgm",
    has_safe_fix: false,
    group: Group::Registers,
    check,
};

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    for op in flow.all_of(Class::USES_FLAG) {
        diagnostics.extend(half_restored(flow, op).or_else(|| unused_mask(flow, op)));
    }
}

fn saves_exec(op: Op) -> bool {
    op.form().logic() == Some(Logic::Copy(Input::Exec))
        || op.is_move()
            && op.operand(Field::Src0).is_some_and(|source| source.overlaps(Register::EXEC_LO.tuple(2)))
}

/// Whether an instruction that writes EXEC puts all lanes there, or a mask that was saved from it.
fn restores(flow: &Flow, op: Op) -> bool {
    let is_full = |input| {
        let Input::Operand(field) = input else { return false };
        let saved = op.operand(field).filter(|source| source.first < Register::M0);
        let is_saved = saved.and_then(|saved| only_definition(flow, op, saved.first)).is_some_and(saves_exec);
        is_saved || op.constant(field).is_some_and(|bits| bits as i32 == -1)
    };
    match op.form().logic() {
        Some(Logic::Copy(source)) => is_full(source),
        Some(Logic::Or(one, other)) => is_full(one) || is_full(other),
        _ => false,
    }
}

fn narrows(flow: &Flow, op: Op) -> bool {
    let is_constant = op.form().moved().and_then(|source| op.constant(source)).is_some();
    !flow.usage().lanes[op.id.index()].contains(Lanes::WIDENS) || is_constant && !restores(flow, op)
}

fn is_effect(op: Op) -> bool {
    op.is(Traits::BARRIER) || is_store(op)
}

fn is_store(op: Op) -> bool {
    writes_memory(op) && op.effects().unit != Unit::Smem
}

/// The first instruction after `from` that `is_wanted`, on a path on which none `stops`.
fn first_after<'a>(
    flow: &Flow<'a>,
    from: Op,
    is_wanted: fn(Op) -> bool,
    stops: impl Fn(Op) -> bool,
) -> Option<Op<'a>> {
    let mut found = None;
    flow.graph.walk(flow.graph.block_of(from.id), from.id, (), |id, _| {
        found = found.or(Some(flow.op(id)).filter(|&op| is_wanted(op)));
        found.is_none() && !stops(flow.op(id))
    });
    found
}

fn half_restored(flow: &Flow, op: Op) -> Option<Diagnostic> {
    let half =
        op.operand(Field::Dst).filter(|half| half.count == 1 && flow.program.target.wave == Wave::W64)?;
    let other = match half.first {
        Register::EXEC_LO => Register::EXEC_HI.tuple(1),
        Register::EXEC_HI => Register::EXEC_LO.tuple(1),
        _ => return None,
    };
    // Two halves that are set together make a new mask.
    let mut since_vector_code =
        std::iter::successors(op.previous(), |op| op.previous()).take_while(|op| !op.effects().obeys_exec());
    if !restores(flow, op) || since_vector_code.any(|op| op.writes_any(other)) {
        return None;
    }
    let narrowing = |definition| match definition {
        Definition::Instruction(id) => Some(flow.op(id)).filter(|&op| narrows(flow, op)),
        Definition::Launch | Definition::Unknown => None,
    };
    let narrowed =
        definitions(flow, op, other.first).into_iter().map(narrowing).collect::<Option<Vec<_>>>()?.pop()?;
    let effect = first_after(flow, op, is_effect, |op| op.writes_any(other))?;
    let message =
        format!("{op} restores only {half}, so {effect} runs with the lanes of {other} still masked");
    let diagnostic = Diagnostic::new(CODE, op.span(), message)
        .with_note(narrowed.span(), format!("{other} is masked here"));
    Some(diagnostic.with_note(effect.span(), "this runs under the mask"))
}

fn unused_mask(flow: &Flow, op: Op) -> Option<Diagnostic> {
    let exec = Register::EXEC_LO.tuple(2);
    let saved = op.operand(Field::Dst).filter(|saved| saves_exec(op) && !saved.overlaps(exec))?;
    let widens = |op: Op| flow.usage().lanes[op.id.index()].contains(Lanes::WIDENS);
    let block = &flow.graph.blocks[flow.graph.block_of(op.id)];
    let is_read = flow.may_be_read(op, saved);
    if is_read && block.taken.is_none_or(|join| flow.liveness().at_start(join).all().has_any(saved)) {
        return None;
    }
    let mut rest = (op.id.0..=block.last.0).map(|id| flow.op(InstructionId(id)));
    let masking = rest.find(|op| op.writes_any(exec)).filter(|&masking| narrows(flow, masking))?;
    let skips =
        flow.op(block.last).effects().control == Control::Branch(Condition::ExecZero) && !rest.any(widens);
    let effect = match block.taken.filter(|_| skips) {
        Some(join) => {
            // Waves with no lanes may be sent to barriers of their own, to keep in step with the others.
            let is_wanted = if is_read { is_store } else { is_effect };
            let first = Some(flow.op(flow.graph.blocks[join].first)).filter(|&first| !widens(first))?;
            Some(first).filter(|&op| is_wanted(op)).or_else(|| first_after(flow, first, is_wanted, widens))?
        }
        None if is_read => return None,
        None => first_after(flow, masking, |op| op.is(Traits::BARRIER), widens)?,
    };
    // A barrier itself ignores EXEC. It shows that the author has all lanes go on, which matters only if they have work.
    if effect.is(Traits::BARRIER) {
        first_after(flow, effect, |op| op.effects().obeys_exec(), widens)?;
    }
    let way = if is_read { format!(" once {} is taken", flow.op(block.last)) } else { String::new() };
    let message = format!(
        "nothing restores the mask that {op} saves in {saved}{way}, so {effect} runs with lanes still off"
    );
    Some(Diagnostic::new(CODE, op.span(), message).with_note(effect.span(), "this runs under the mask"))
}
