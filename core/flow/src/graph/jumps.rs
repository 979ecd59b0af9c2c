//! Where jumps go, and what else straight-line code makes of `s_getpc_b64`.

use std::cell::OnceCell;

use foldhash::HashMap;
use gcnls_asm::{InstructionId, Meaning, Place, Program, RelocationKind, RelocationTarget, SectionId};
use gcnls_isa::{Control, Field, Traits};

use crate::op::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointer {
    Place(Place),
    /// This many bytes past a GOT entry or an undefined symbol.
    Outside(u32),
}

/// [`Program::targets`], which few programs need.
#[derive(Default)]
pub struct Targets(OnceCell<Vec<Place>>);

impl Targets {
    fn contain(&self, program: &Program, place: Place) -> bool {
        self.0.get_or_init(|| program.targets()).binary_search(&place).is_ok()
    }
}

/// The instruction that a branch, jump or call goes to, if that can be told.
pub fn target(program: &Program, targets: &Targets, op: Op) -> Option<InstructionId> {
    let place = match op.effects().control {
        Control::Jump | Control::Branch(_) | Control::Call => {
            program.branch_target(&program.instructions[op.id])?
        }
        Control::SetPc | Control::SwapPc => computed(program, targets, op)?,
        Control::Next | Control::GetPc | Control::End => return None,
    };
    program.instruction_at(place)
}

fn runs_straight(op: Op) -> bool {
    matches!(op.effects().control, Control::Next | Control::GetPc)
}

/// Follows the code that always runs before a jump, from its first `s_getpc_b64`.
fn computed(program: &Program, targets: &Targets, jump: Op) -> Option<Place> {
    let earlier =
        || std::iter::successors(jump.previous(), |op| op.previous()).take_while(|&op| runs_straight(op));
    let is_base = |op: &Op| op.effects().control == Control::GetPc;
    // Most jumps are returns, and need no list of the program's targets.
    let before = program.instructions.iter().take(jump.id.index());
    let mut controls = before.rev().map(|instruction| instruction.form.effects().control);
    controls.find(|&control| control != Control::Next).filter(|&control| control == Control::GetPc)?;
    let base = earlier()
        .take_while(|&op| is_base(&op) || !targets.contain(program, op.end()))
        .filter(is_base)
        .last()?;
    let mut words = Words::default();
    (base.id.0..jump.id.0).for_each(|id| words.run(program, Op::new(program, InstructionId(id))));
    let place = match words.pointer(jump, Field::Src0)? {
        Pointer::Place(place) if place.section == jump.place().section => place,
        _ => return None,
    };
    let Some(dump) = &program.dump else { return Some(place) };
    // In the dump of a relocatable object, the distance is still zero.
    if earlier().any(|op| is_base(&op) && op.end() == place) {
        return None;
    }
    dump.follow(base.place(), place.offset.wrapping_sub(base.place().offset) as i32)
}

/// Each jump and each access of memory whose address the straight-line code before it computes.
pub fn addresses(program: &Program) -> Vec<(Op<'_>, Pointer)> {
    let mut found = Vec::new();
    let mut words = Words::default();
    let targets = Targets::default();
    for op in Op::all(program) {
        if words.0.is_empty() && op.effects().control != Control::GetPc {
            continue;
        }
        if targets.contain(program, op.place()) || op.previous().is_none() {
            words = Words::default();
        }
        let pointer = match (op.effects().control, op.space()) {
            (Control::SetPc | Control::SwapPc, _) => words.pointer(op, Field::Src0),
            (_, Some(_)) if !op.form().is_scalar_prefetch() => {
                words.pointer(op, Field::Base).or_else(|| words.pointer(op, Field::Addr))
            }
            _ => None,
        };
        found.extend(pointer.map(|pointer| match pointer {
            Pointer::Place(place) => {
                let offset = op.byte_offset().unwrap_or(0) as u32;
                (op, Pointer::Place(Place { offset: place.offset.wrapping_add(offset), ..place }))
            }
            outside => (op, outside),
        }));
        if runs_straight(op) { words.run(program, op) } else { words = Words::default() }
    }
    found
}

/// The low word of an address or of a distance. No jump is 4 GiB long.
#[derive(Clone, Copy)]
struct Word {
    value: u32,
    has_pc: bool,
    /// What `value` counts from once the program counter is in it.
    base: Base,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Base {
    OwnSection,
    Section(SectionId),
    Outside,
}

impl Word {
    fn number(value: u32) -> Word {
        Word { value, has_pc: false, base: Base::OwnSection }
    }

    fn plus(self, other: Word) -> Option<Word> {
        let value = self.value.wrapping_add(other.value);
        let base = self.base.max(other.base);
        (!(self.has_pc && other.has_pc)).then_some(Word { value, has_pc: self.has_pc || other.has_pc, base })
    }

    fn negated(self) -> Option<Word> {
        (!self.has_pc && self.base == Base::OwnSection).then_some(Word::number(self.value.wrapping_neg()))
    }
}

/// The known scalar values, by the names that [`Op::named_accesses`] gives their registers.
#[derive(Default)]
struct Words(HashMap<u32, Word>);

impl Words {
    /// The low word of an instruction's result.
    fn result(&self, program: &Program, op: Op) -> Option<Word> {
        let source = |field| match op.operand_name(field) {
            Some(name) => self.0.get(&name).copied(),
            None => constant(program, op, field),
        };
        if op.effects().control == Control::GetPc {
            Some(Word { has_pc: true, ..Word::number(op.end().offset) })
        } else if op.is(Traits::DUAL | Traits::DPP | Traits::SDWA) {
            None
        } else if let Some(field) = op.form().moved() {
            source(field)
        } else if let Some(field) = op.form().absolute() {
            source(field).and_then(|word| if (word.value as i32) < 0 { word.negated() } else { Some(word) })
        } else {
            let sum = op.scalar_sum().filter(|sum| !sum.has_carry)?;
            let right = source(sum.right)?;
            source(sum.left)?.plus(if sum.subtracts { right.negated()? } else { right })
        }
    }

    fn run(&mut self, program: &Program, op: Op) {
        let result = self.result(program, op);
        for (access, first) in op.named_accesses().filter(|(access, _)| access.writes()) {
            (first..first + u32::from(access.count())).for_each(|name| _ = self.0.remove(&name));
        }
        self.0.extend(op.operand_name(Field::Dst).zip(result));
    }

    fn pointer(&self, op: Op, field: Field) -> Option<Pointer> {
        let word = self.0.get(&op.operand_name(field)?).filter(|word| word.has_pc)?;
        Some(match word.base {
            Base::OwnSection => Pointer::Place(Place { offset: word.value, ..op.place() }),
            Base::Section(section) => Pointer::Place(Place { section, offset: word.value }),
            Base::Outside => Pointer::Outside(word.value),
        })
    }
}

/// A constant operand; where a relocation covers the literal, what the linker will put there.
fn constant(program: &Program, op: Op, field: Field) -> Option<Word> {
    let section = op.place().section;
    let Some(relocation) = op.relocation().filter(|_| op.is_literal(field)) else {
        return op.constant(field).map(|value| Word::number(value as u32));
    };
    let meaning = match relocation.target {
        RelocationTarget::Section(section) => Meaning::Address(Place { section, offset: 0 }),
        RelocationTarget::Symbol(name) => program.symbols.get(name).meaning,
    };
    use RelocationKind::{GotPcRel, GotPcRel32Lo, Rel32, Rel32Lo, Rel64};
    let (base, start) = match (relocation.kind, meaning) {
        (Rel32 | Rel32Lo | Rel64, Meaning::Address(place)) if place.section == section => {
            (Base::OwnSection, place.offset)
        }
        (Rel32 | Rel32Lo | Rel64, Meaning::Address(place)) => (Base::Section(place.section), place.offset),
        (Rel32 | Rel32Lo | Rel64 | GotPcRel | GotPcRel32Lo, _) => (Base::Outside, 0),
        _ => return None,
    };
    let value = start.wrapping_add(relocation.addend as u32).wrapping_sub(relocation.offset);
    Some(Word { value, has_pc: false, base })
}
