use foldhash::HashSet;
use gcnls_asm::{Code, Diagnostic, InstructionId, Severity, Topic};
use gcnls_isa::semantics::{Input, Logic};
use gcnls_isa::{Field, Register, Registers, Traits, Unit};

use super::{Group, Rule, flag_name};
use crate::census::Class;
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::op::Op;
use crate::pointers::{Origin, copied, origins_in_same_lanes, pointer_of};
use crate::registers::{Definition, definitions, only_definition};

const CODE: Code = Code::Rule(&Topic {
    name: "lost-carry",
    severity: Severity::Warning,
    summary: "The carry between the two halves of a 64-bit sum is dropped or replaced.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
A pointer takes two additions, and the second must take the first one's carry. Without it the kernel works until
a buffer happens to cross a multiple of 4 GiB. The rule reports an addition or subtraction whose result is the
low half of an address or of a buffer descriptor, if it gives no carry or nothing reads it. It is silent if the
high half is a constant, an aperture or the sign of the low half, if a comparison works the carry out, or if a mask leaves
room for the constant that is added. The access must be seen to run in lanes of the sum, so the other side of an `if` does not count.
It also reports a carry that goes to another register than the high half, a carry that is subtracted or a borrow
that is added, and a loaded pointer whose low half alone is changed before a whole sum takes it.

Most scalar instructions write SCC, so one between the two halves replaces the carry. The rule reports a carry-in
that such an instruction has replaced, and one that comes from a shift, a minimum or a signed addition, whose SCC
means something else. Adding the result of a comparison or of a mask is usual, and left alone.",
    target: "gfx900",
    wrong: "\
s_add_u32 s4, s4, s6
global_store_dword v0, v1, s[4:5]
s_endpgm",
    right: "\
s_add_u32 s4, s4, s6
s_addc_u32 s5, s5, 0
global_store_dword v0, v1, s[4:5]
s_endpgm",
    has_safe_fix: false,
    group: Group::Registers,
    check,
};

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    let mut explained = HashSet::default();
    for taker in flow.all_of(Class::USES_FLAG) {
        let Some(flag) = carry_in(taker) else { continue };
        let Some(writer) = only_definition(flow, taker, flag.first) else { continue };
        if carry_out(writer).is_some() {
            let step = half_step(flow, writer, taker).filter(|(step, _)| explained.insert(step.id));
            diagnostics.extend(step.map(|(step, low)| {
                report_dropped(step, low).with_note(writer.span(), "the pointer is used here")
            }));
        } else if let Some((diagnostic, low)) = wrong_carry_in(flow, writer, flag, taker) {
            explained.extend(low);
            diagnostics.push(diagnostic);
        }
    }
    let wrong = |origin: &Origin| match origin.definition {
        Definition::Instruction(id) => Some((id, wrong_low_half(flow, flow.op(id), origin)?)),
        Definition::Launch | Definition::Unknown => None,
    };
    if flow.pointer_origins().iter().all(|origin| wrong(origin).is_none()) {
        return;
    }
    for origin in &origins_in_same_lanes(flow) {
        if let Some((id, diagnostic)) = wrong(origin)
            && explained.insert(id)
        {
            diagnostics.push(diagnostic.with_note(flow.op(origin.access).span(), "the address is used here"));
        }
    }
}

/// SCC or a mask, where an instruction has the carry of a sum.
fn carry_out(op: Op) -> Option<Registers> {
    op.form().gives_carry().then(|| op.operand(Field::Sdst).or(op.writes().find(is_scc)))?
}

fn carry_in(op: Op) -> Option<Registers> {
    op.form().sum().filter(|sum| sum.has_carry).and(op.operand(Field::Mask).or(op.reads().find(is_scc)))
}

fn is_scc(registers: &Registers) -> bool {
    registers.first == Register::SCC
}

/// Whether some path reads an instruction's carry, or may.
fn is_carry_taken(flow: &Flow, op: Op) -> bool {
    carry_out(op).is_some_and(|carry| flow.may_be_read(op, carry))
}

/// For a flag from an instruction that gives no carry. With the addition of the low half, if that is to be found.
fn wrong_carry_in(
    flow: &Flow,
    writer: Op,
    flag: Registers,
    taker: Op,
) -> Option<(Diagnostic, Option<InstructionId>)> {
    let is_test = writer.is(Traits::COMPARE) || writer.form().logic().is_some();
    // Before GFX9 every vector addition writes a carry, so one that a test replaces is no sign of a 64-bit sum.
    if is_test && taker.effects().unit == Unit::Valu {
        return None;
    }
    let high = taker.operand(Field::Dst).filter(|high| high.first.number() > 0);
    let low =
        high.and_then(|high| only_definition(flow, taker, Register::from_index(high.first.index() - 1)));
    let is_replaced = |&low: &Op| {
        carry_out(low) == Some(flag)
            && carry_in(low).is_none()
            && low.id < writer.id
            && (!is_test || are_halves(low, taker))
            && !is_carry_taken(flow, low)
    };
    match low.filter(is_replaced) {
        Some(low) => {
            let message = format!(
                "{writer} replaces the carry of {low} in {}, before {taker} takes it",
                flag_name(flag)
            );
            let diagnostic = Diagnostic::new(CODE, writer.span(), message)
                .with_note(low.span(), "the low half")
                .with_note(taker.span(), "the high half");
            Some((diagnostic, Some(low.id)))
        }
        None if is_scc(&flag) && !is_test => {
            let advice =
                if writer.form().sum().is_some() { "; only the unsigned forms give one" } else { "" };
            let message =
                format!("{taker} takes as its carry the SCC of {writer}, which is no carry{advice}");
            let diagnostic =
                Diagnostic::new(CODE, taker.span(), message).with_note(writer.span(), "SCC is set here");
            Some((diagnostic, Some(writer.id)))
        }
        None => None,
    }
}

/// Whether two sums have neighbouring registers for sources. Adding the result of a test is usual, so neighbouring
/// results alone do not show that they are one sum.
fn are_halves(low: Op, high: Op) -> bool {
    low.reads().any(|source| high.reads().any(|other| other.first.index() == source.first.index() + 1))
}

/// A sum that changed only the low half of a loaded pair, which the whole sum of `low` and `high` then takes.
fn half_step<'a>(flow: &Flow<'a>, low: Op, high: Op) -> Option<(Op<'a>, Register)> {
    let starts_pair = |addend: &Register| *addend < Register::VCC_LO && addend.number().is_multiple_of(2);
    addends(low).filter(starts_pair).find_map(|addend| {
        let upper = addend.offset(1);
        let is_upper = |source: Register| {
            let copy =
                || copied(flow, Definition::Instruction(only_definition(flow, high, source)?.id), source);
            source == upper || source.is_vector() && copy().is_some_and(|(_, from)| from == upper)
        };
        addends(high).any(is_upper).then_some(())?;
        let is_step = |&step: &Op| addends(step).any(|own| own == addend) && !is_carry_taken(flow, step);
        let step = definitions(flow, low, addend).into_iter().find_map(|definition| match definition {
            Definition::Instruction(id) => Some(flow.op(id)).filter(is_step),
            Definition::Launch | Definition::Unknown => None,
        })?;
        let load = only_definition(flow, low, upper).filter(|load| load.space().is_some())?;
        definitions(flow, step, addend).contains(&Definition::Instruction(load.id)).then_some((step, addend))
    })
}

fn addends(op: Op) -> impl Iterator<Item = Register> {
    let fields = op.form().sum().into_iter().flat_map(|sum| [sum.left, sum.right]);
    fields.filter_map(move |field| Some(op.operand(field)?.first))
}

/// For the instruction that gives an address its low half.
fn wrong_low_half(flow: &Flow, op: Op, origin: &Origin) -> Option<Diagnostic> {
    let is_low_sum = op.components().any(|part| {
        let adds =
            part.form.sum().is_some() || op.effects().unit == Unit::Valu && part.form.ends_in_addition();
        adds && part.operand(Field::Dst) == Some(origin.register.tuple(1))
    });
    let access = flow.op(origin.access);
    // A sum that takes a carry is itself a high half.
    let high = pointer_of(access).filter(|_| is_low_sum && carry_in(op).is_none())?.first.offset(1);
    if is_carry_taken(flow, op) {
        return misused_carry(flow, op, access, high);
    }
    let is_right = is_narrow(flow, access, high, MOVES)
        || takes_comparison(flow, op, access, high)
        || has_room(flow, op);
    (!is_right).then(|| report_dropped(op, origin.register))
}

/// The next instruction to read the carry takes it the wrong way, or into the wrong register.
fn misused_carry(flow: &Flow, low: Op, access: Op, high: Register) -> Option<Diagnostic> {
    let carry = carry_out(low)?;
    let last = flow.graph.blocks[flow.graph.block_of(low.id)].last;
    let mut rest = (low.id.0 + 1..=last.0).map(|id| flow.op(InstructionId(id)));
    let taker = rest
        .find(|op| op.accesses().any(|access| access.registers().overlaps(carry)))
        .filter(|&taker| carry_in(taker) == Some(carry))?;
    let result = taker.operand(Field::Dst)?.first;
    let subtracts = taker.form().sum()?.subtracts;
    let is_only_loaded = || only_definition(flow, access, high).is_some_and(|op| op.space().is_some());
    let message = if result == high && subtracts != low.form().sum()?.subtracts {
        let misuse = if subtracts { "subtracts the carry" } else { "adds the borrow" };
        format!("{taker} {misuse} of {low}, so the address is wrong where it crosses a multiple of 4 GiB")
    } else if result != high && is_only_loaded() {
        format!("{taker} takes the carry of {low} into {result}, but the high half of the address is {high}")
    } else {
        return None;
    };
    Some(Diagnostic::new(CODE, taker.span(), message).with_note(low.span(), "the low half"))
}

/// Whether the high half adds a comparison of the low half's sum, which is its carry if the sum is below an addend.
fn takes_comparison(flow: &Flow, low: Op, access: Op, high: Register) -> bool {
    let comparison = only_definition(flow, access, high)
        .and_then(|taker| only_definition(flow, taker, carry_in(taker)?.first))
        .filter(|writer| writer.is(Traits::COMPARE));
    comparison.is_some_and(|comparison| comparison.reads().any(|read| low.writes_any(read)))
}

/// Whether a sum adds a constant to a value that a mask has made too small for a carry, as by aligning it.
fn has_room(flow: &Flow, op: Op) -> bool {
    let constant_of = |op: Op| [Field::Src0, Field::Src1].into_iter().find_map(|field| op.constant(field));
    let is_plain_sum = op.form().sum().is_some_and(|sum| !sum.subtracts && !sum.has_carry);
    let masking = addends(op).find_map(|addend| only_definition(flow, op, addend));
    let mask = masking.filter(|masking| {
        matches!(masking.form().logic(), Some(Logic::And(Input::Operand(_), Input::Operand(_))))
    });
    let added = constant_of(op).filter(|_| is_plain_sum);
    added
        .zip(mask.and_then(constant_of))
        .is_some_and(|(added, mask)| (added as u32).checked_add(mask as u32).is_some())
}

/// A high half is followed through this many moves.
const MOVES: u32 = 4;

/// Whether the high half of an address may say that the low half is all of it.
fn is_narrow(flow: &Flow, reader: Op, high: Register, moves: u32) -> bool {
    definitions(flow, reader, high).into_iter().any(|definition| {
        match (definition, copied(flow, definition, high)) {
            (_, Some((id, source))) => moves > 0 && is_narrow(flow, flow.op(id), source, moves - 1),
            (Definition::Instruction(id), None) => {
                let mut parts = flow.op(id).components();
                parts.any(|part| {
                    let is_result = part.operand(Field::Dst).is_some_and(|result| result.contains(high));
                    is_result && (part.form.moved().is_some() || part.form.shifts_sign())
                })
            }
            (Definition::Launch | Definition::Unknown, None) => false,
        }
    })
}

fn report_dropped(op: Op, low: Register) -> Diagnostic {
    let fate = match carry_out(op) {
        Some(carry) => format!("nothing takes its carry from {}", flag_name(carry)),
        None => "it gives no carry".into(),
    };
    let message = format!(
        "{op} changes {low}, the low half of an address, and {fate}; the address is wrong where it crosses a multiple of 4 GiB"
    );
    Diagnostic::new(CODE, op.span(), message)
}
