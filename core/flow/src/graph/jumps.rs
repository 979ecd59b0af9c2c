//! Where jumps go.

use std::ops::Range;

use gcnls_asm::{InstructionId, Kind, Meaning, Place, Program, RelocationKind, RelocationTarget};
use gcnls_isa::{Control, Field, Traits};

use super::Block;
use crate::kernels;
use crate::op::Op;

/// How many instructions may stand between `s_getpc_b64` and the jump that uses its result.
const REACH: usize = 24;

/// The instruction that a branch, jump or call goes to, if that can be told.
pub fn target(program: &Program, op: Op) -> Option<InstructionId> {
    let place = match op.effects().control {
        Control::Jump | Control::Branch(_) | Control::Call => {
            program.branch_target(&program.instructions[op.id])?
        }
        Control::SetPc | Control::SwapPc => computed(program, op)?,
        Control::Next | Control::GetPc | Control::End => return None,
    };
    program.instruction_at(place)
}

/// The nearest `s_getpc_b64` before a jump, if the code between them runs straight.
fn base(jump: Op) -> Option<Op> {
    let mut earlier = std::iter::successors(jump.previous(), |op| op.previous()).take(REACH);
    earlier
        .find(|op| op.effects().control != Control::Next)
        .filter(|op| op.effects().control == Control::GetPc)
}

/// The instructions from a base up to its jump.
fn lead_up<'a>(program: &'a Program, base: Op, jump: Op) -> impl Iterator<Item = Op<'a>> + use<'a> {
    (base.id.0..jump.id.0).map(|id| Op::new(program, InstructionId(id)))
}

/// Follows the low word of an address from `s_getpc_b64` through scalar additions. No jump is 4 GiB long.
fn computed(program: &Program, jump: Op) -> Option<Place> {
    let mut values: Vec<(u32, u32)> = Vec::new();
    let value_of =
        |values: &[(u32, u32)], name| values.iter().find(|known| known.0 == name).map(|known| known.1);
    for op in lead_up(program, base(jump)?, jump) {
        let source = |field| match op.operand_name(field) {
            Some(name) => value_of(&values, name),
            None => constant(program, op, field),
        };
        let both = || source(Field::Src0).zip(source(Field::Src1));
        let result = match op.effects() {
            effects if effects.control == Control::GetPc => Some(op.end().offset),
            effects if effects.is(Traits::CARRY) => None,
            effects if effects.is(Traits::MOVE) => source(Field::Src0),
            effects if effects.is(Traits::ABSOLUTE) => {
                source(Field::Src0).map(|value| (value as i32).unsigned_abs())
            }
            effects if effects.is(Traits::ADD) => both().map(|(left, right)| left.wrapping_add(right)),
            effects if effects.is(Traits::SUBTRACT) => both().map(|(left, right)| left.wrapping_sub(right)),
            _ => None,
        };
        for (access, first) in op.named_accesses().filter(|(access, _)| access.writes()) {
            values.retain(|(name, _)| !(first..first + u32::from(access.count())).contains(name));
        }
        values.extend(op.operand_name(Field::Dst).zip(result));
    }
    Some(Place { offset: value_of(&values, jump.operand_name(Field::Src0)?)?, ..jump.place() })
}

/// A constant operand; where a relocation covers the literal, what the linker will put there.
fn constant(program: &Program, op: Op, field: Field) -> Option<u32> {
    let Place { section, offset } = op.place();
    let relocations = &program.sections[section].relocations;
    let index = relocations.partition_point(|relocation| relocation.offset < offset);
    let Some(relocation) = relocations.get(index).filter(|relocation| relocation.offset < op.end().offset)
    else {
        return op.constant(field).map(|value| value as u32);
    };
    const LITERAL: u32 = 255;
    if op.field(field) != Some(LITERAL) {
        return op.constant(field).map(|value| value as u32);
    }
    let base = match relocation.target {
        RelocationTarget::Section(section) => Meaning::Address(Place { section, offset: 0 }),
        RelocationTarget::Symbol(name) => program.symbols.get(name).meaning,
    };
    match (base, relocation.kind) {
        (Meaning::Address(base), RelocationKind::Rel32 | RelocationKind::Rel32Lo)
            if base.section == section =>
        {
            Some(base.offset.wrapping_add(relocation.addend as u32).wrapping_sub(relocation.offset))
        }
        _ => None,
    }
}

/// The stretches of code that a jump spans by a written number, which an edit there would make wrong.
pub struct NumberedJumps(Vec<bool>);

impl NumberedJumps {
    pub fn new(program: &Program, blocks: &[Block]) -> Self {
        let mut changes = vec![0i32; program.instructions.len() + 2];
        let to_second_entry = |kernel| {
            let mut entries = kernels::launches(kernel).filter_map(|place| program.instruction_at(place));
            Some(entries.next()?.index()..entries.next()?.index())
        };
        let jumps = blocks.iter().filter_map(|block| numbered_span(program, Op::new(program, block.last)));
        for span in jumps.chain(program.kernels.iter().filter_map(to_second_entry)) {
            changes[span.start] += 1;
            changes[span.end] -= 1;
        }
        let mut open = 0;
        let covered = changes.iter().map(|change| {
            open += change;
            open > 0
        });
        NumberedJumps(covered.collect())
    }

    pub fn cross(&self, id: InstructionId) -> bool {
        self.0[id.index()]
    }
}

fn numbered_span(program: &Program, jump: Op) -> Option<Range<usize>> {
    let (base, is_by_label) = match jump.effects().control {
        Control::Next | Control::GetPc | Control::End => return None,
        Control::Jump | Control::Branch(_) | Control::Call => (jump, names_label(program, jump)),
        Control::SetPc | Control::SwapPc => {
            let base = base(jump)?;
            (base, lead_up(program, base, jump).any(|op| names_label(program, op)))
        }
    };
    let ends = [base.id, (!is_by_label).then(|| target(program, jump))??].map(|id| id.index() + 1);
    Some(ends[0].min(ends[1])..ends[0].max(ends[1]))
}

fn names_label(program: &Program, op: Op) -> bool {
    program.tokens(op.step()).iter().skip(1).any(|token| match token.name() {
        Some(name) => matches!(program.symbols.get(name).meaning, Meaning::Address(_)),
        None => {
            let number = program.text(op.step())[token.range()].strip_suffix(['b', 'f']);
            token.kind == Kind::Integer
                && number.is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))
        }
    })
}
