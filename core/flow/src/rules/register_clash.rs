use gcnls_asm::{
    Code, Diagnostic, InstructionId, Kind, Meaning, Name, Naming, Program, Severity, Topic, excerpt,
};
use gcnls_isa::{Field, Registers};

use super::{Group, Rule};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::op::Op;

const CODE: Code = Code::Rule(&Topic {
    name: "register-clash",
    severity: Severity::Warning,
    summary: "Two names for one register destroy each other's value.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
A value is written under one name, overwritten under another before anything has read it, and then read
under the first name. Sharing a register between names is fine as long as their lives do not overlap; here
they do. Give one of them another register.",
    target: "gfx900",
    wrong: "\
.set v_sum, 1
.set v_offset, 1
v_mov_b32 v[v_sum], 0
v_lshlrev_b32 v[v_offset], 2, v0
global_store_dword v[v_offset], v[v_sum], s[0:1]
s_endpgm",
    right: "\
.set v_sum, 1
.set v_offset, 2
v_mov_b32 v[v_sum], 0
v_lshlrev_b32 v[v_offset], 2, v0
global_store_dword v[v_offset], v[v_sum], s[0:1]
s_endpgm",
    has_safe_fix: false,
    group: Group::Registers,
    check,
};

/// The searches from all dead writes may pass this many instructions, and this many more for each in the program.
const SPARE_STEPS: usize = 1_000_000;
const STEPS_PER_INSTRUCTION: usize = 64;

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    let (found, stopped_at) = clashes(flow);
    diagnostics.extend(found);
    if let Some(op) = stopped_at {
        diagnostics.give_up(CODE, op.span(), "stops at this write, as too many before it are never read");
    }
}

/// The clashes, and the first write that the budget left unchecked.
pub(super) fn clashes<'a>(flow: &Flow<'a>) -> (Vec<Diagnostic>, Option<Op<'a>>) {
    let has_name = |op: &Op| op.naming() > Naming::None && op.operand(Field::Dst).is_some();
    let dead = if Op::all(flow.program).any(|op| has_name(&op)) { flow.dead_writes() } else { &[] };
    let mut found = Vec::new();
    let mut steps = SPARE_STEPS + STEPS_PER_INSTRUCTION * flow.program.instructions.len();
    for first in dead.iter().map(|&id| flow.op(id)).filter(has_name) {
        found.extend(clash(flow, first, &mut steps));
        if steps == 0 {
            return (found, Some(first));
        }
    }
    (found, None)
}

/// The symbols that a statement uses, with whether each is in its first operand.
fn symbols<'a>(program: &'a Program, op: Op) -> impl Iterator<Item = (Name, bool)> + 'a {
    let tokens = program.tokens(op.step());
    let first_comma = tokens.iter().position(|token| token.kind == Kind::Comma).unwrap_or(tokens.len());
    let names = tokens
        .iter()
        .enumerate()
        .filter_map(move |(index, token)| Some((token.name()?, index < first_comma)));
    names.filter(|&(name, _)| matches!(program.symbols.get(name).meaning, Meaning::Absolute(_)))
}

fn result_name(program: &Program, op: Op) -> Option<Name> {
    symbols(program, op).next().filter(|&(_, is_first)| is_first).map(|(name, _)| name)
}

fn clash(flow: &Flow, first: Op, steps: &mut usize) -> Option<Diagnostic> {
    let program = flow.program;
    let registers = first.operand(Field::Dst)?;
    let name = result_name(program, first)?;
    let mut found = None;
    flow.graph.walk(flow.graph.block_of(first.id), first.id, None::<InstructionId>, |id, overwrite| {
        let op = flow.op(id);
        *steps = steps.saturating_sub(1);
        if !op.accesses().any(|access| access.registers().overlaps(registers)) {
            return *steps > 0 && found.is_none();
        }
        let is_named = || {
            symbols(program, op)
                .any(|(used, is_first)| used == name && (!is_first || op.writes().next().is_none()))
        };
        if op.reads().any(|read| read.overlaps(registers)) && is_named() {
            found = found.or(overwrite.map(|overwrite| (flow.op(overwrite), op)));
        } else if op.writes_any(registers) {
            *overwrite = overwrite.or(Some(id));
            return result_name(program, op).is_some_and(|other| other != name);
        }
        found.is_none()
    });
    let (overwrite, read) = found?;
    Some(report(program, registers, [name, result_name(program, overwrite)?], [first, overwrite, read]))
}

fn report(
    program: &Program,
    registers: Registers,
    names: [Name; 2],
    [first, overwrite, read]: [Op; 3],
) -> Diagnostic {
    let [name, other] = names.map(|name| excerpt(program.names.text(name)));
    let message = format!(
        "`{other}` and `{name}` are both {registers}, so this destroys `{name}` before it is read; move one of them"
    );
    Diagnostic::new(CODE, overwrite.span(), message)
        .with_note(first.span(), format!("`{name}` is written here"))
        .with_note(read.span(), format!("`{name}` is read here"))
}
