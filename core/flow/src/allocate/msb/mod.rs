//! Inserts the `s_set_vgpr_msb` under which each operand means the register that its access names.
//!
//! `placement` decides where they go. They come before the waits, since they count as wait states and end XCNT.

mod placement;

use foldhash::HashMap;
use gcnls_asm::{InstructionId, Origin, Plan, Program, Span, VariableId};
use gcnls_isa::{Access, Bank, Field, MsbField, Registers, Traits, VgprMsb};

pub use self::placement::{Position, Set, place_sets};
use super::depths::loop_depths;
use super::placement::Placement;
use super::validate::UNKNOWN_JUMP;
use super::{Outcome, Reassemble, refuse};
use crate::graph::{Exit, Graph};
use crate::msb::{Settings, has_settings};
use crate::op::Op;

/// The most instructions that one `s_clause` covers.
const LONGEST_CLAUSE: u32 = 63;

/// Whether some operand may not mean its register as the code stands.
pub fn is_needed(program: &Program) -> bool {
    let variables = &program.variables;
    let is_vgpr = |&variable: &VariableId| variables.declared[variable].bank == Bank::Vgpr;
    variables.names_high_vgprs || variables.operands.iter().any(is_vgpr) && has_settings(program)
}

/// An inserted setting replaces the author's, which can be put back only if it is known.
pub fn check_operands_are_decided(program: &Program) -> Outcome<()> {
    match program.undecided_vgprs.first().filter(|_| is_needed(program)) {
        Some(&id) => refuse(Op::new(program, id).span(), UNDECIDED),
        None => Ok(()),
    }
}

const UNDECIDED: &str = "the high bits of VGPR numbers are not the same on every path to here, so gcnls cannot add \
    settings of its own; set them before this line, or delete every `s_set_vgpr_msb` and name the real registers";

pub fn insert(program: &mut Program, plan: &mut Plan, reassemble: Reassemble) -> Outcome<()> {
    let sets = needed_sets(program)?;
    if sets.is_empty() {
        return Ok(());
    }
    for set in &sets {
        let (list, op, previous) = match set.at {
            Position::Before(id) => {
                (&mut plan.insertions, Op::new(program, id), Op::new(program, id).previous())
            }
            Position::After(id) => (&mut plan.appended, Op::new(program, id), Some(Op::new(program, id))),
        };
        if op.origin() == Origin::Data {
            let message = format!(
                "`s_set_vgpr_msb` is needed at {op}, which is written as data; write it as a mnemonic"
            );
            return refuse(op.span(), message);
        }
        // Straight after a write of MODE, the two would run together.
        if previous.is_some_and(|previous| previous.is(Traits::SETREG) && previous.msb_write().is_some()) {
            list.push((op.step(), "s_nop 0".into()));
        }
        // As LLVM does, the high byte records the setting before.
        list.push((op.step(), format!("s_set_vgpr_msb {:#x}", u16::from_be_bytes([set.previous, set.bits]))));
    }
    plan.appended.sort_by_key(|&(step, _)| step);
    lengthen_clauses(program, &sets, plan)?;
    let mut placement = Placement::across_clauses(program);
    placement.apply(program, plan, reassemble)?;
    placement.prove(program)
}

fn needed_sets(program: &Program) -> Outcome<Vec<Set>> {
    let graph = Graph::new(program);
    let settings = Settings::of(program, &graph);
    let needs = Op::all(program).map(need).collect::<Outcome<Vec<_>>>()?;
    let blocks: Vec<_> = (0..graph.blocks.len()).collect();
    let sets = place_sets(&settings, &blocks, &loop_depths(&graph), |id| needs[id.index()]);
    for (id, block) in graph.blocks.iter().enumerate().filter(|_| !sets.is_empty()) {
        let span = || Op::new(program, block.last).span();
        if block.exit == Exit::Unknown {
            return refuse(span(), format!("`s_set_vgpr_msb` has to be inserted, and {UNKNOWN_JUMP}"));
        }
        if settings.leaves_sight(id) && !settings.at_end(id).is_certain() {
            return refuse(span(), UNDECIDED);
        }
    }
    Ok(sets)
}

/// The high bits that an instruction's VGPRs call for.
fn need(op: Op) -> Outcome<VgprMsb> {
    let mut setting = VgprMsb::OPEN;
    let mut users = [None; MsbField::ALL.len()];
    for (access, field) in named_vgprs(op) {
        let (registers, group) = (access.registers(), access.first().msb_group());
        let Some(field) = field else {
            if group == 0 {
                continue;
            }
            let name = access.field().name();
            return refuse(
                op.span(),
                format!("{op} takes its `{name}` only from v0 to v255, and this is {registers}"),
            );
        };
        let other = *users[field as usize].get_or_insert(registers);
        setting = setting
            .and(VgprMsb::of(field, group))
            .map_or_else(|| unpairable(op.span(), field, other, registers), Ok)?;
    }
    Ok(setting)
}

fn unpairable<T>(span: Span, field: MsbField, one: Registers, other: Registers) -> Outcome<T> {
    let message = format!(
        "the halves of a pair share the high bits for {field}, and {one} and {other} differ in them; \
         take both from the same 256 VGPRs, or write two instructions"
    );
    refuse(span, message)
}

/// The accesses of an instruction's VGPR operands. One that has no field reaches only the first MSB group.
pub fn named_vgprs(op: Op) -> impl Iterator<Item = (Access, Option<MsbField>)> {
    op.msb_accesses().filter(|&(access, _)| is_named_vgpr(access))
}

pub fn is_named_vgpr(access: Access) -> bool {
    access.first().bank() == Bank::Vgpr && access.field() != Field::Implicit
}

/// A clause may hold `s_set_vgpr_msb`, and counts it. One that grows too long ends early, which only costs time.
fn lengthen_clauses(program: &Program, sets: &[Set], plan: &mut Plan) -> Outcome<()> {
    let mut sets_before = HashMap::<InstructionId, u32>::default();
    for set in sets {
        let (Position::Before(id) | Position::After(id)) = set.at;
        *sets_before.entry(InstructionId(id.0 + u32::from(set.at == Position::After(id)))).or_default() += 1;
    }
    for clause in Op::all(program).filter(|op| op.is(Traits::CLAUSE)) {
        let operand = clause.field(Field::Simm16).unwrap_or(0);
        let (length, break_span) = ((operand & 63) + 1, operand >> 8 & 15);
        let inside = (1..=length).filter_map(|later| sets_before.get(&InstructionId(clause.id.0 + later)));
        match inside.sum::<u32>() {
            0 => {}
            added if break_span == 0 && clause.origin() == Origin::Mnemonic => {
                let length = (length + added).min(LONGEST_CLAUSE);
                plan.adjusted_operands.insert(clause.step(), (operand & !63 | (length - 1)).into());
            }
            _ => {
                let message = "`s_set_vgpr_msb` is needed inside this clause, which has breaks or is written as data; \
                               write a plain `s_clause`";
                return refuse(clause.span(), message);
            }
        }
    }
    Ok(())
}
