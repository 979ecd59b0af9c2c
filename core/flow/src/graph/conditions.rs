//! What a conditional branch tells about the registers, so that paths that contradict themselves can be ruled out.

use gcnls_asm::Program;
use gcnls_isa::{Bank, Condition, Control, Field, Register, Registers, Traits, Unit};

use super::Block;
use super::value_set::{ValueSet, WORD};
use crate::op::Op;
use crate::set::RegisterSet;

/// A number that branches depend on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    /// Unsigned. Of a 64-bit mask, only whether it is zero is tested.
    Value(Registers),
    /// `left - right`, without wrapping. `left` is the lower register.
    Difference { left: Register, right: Register, is_signed: bool },
    /// The low bits of an SGPR.
    Residue { register: Register, bits: u8 },
    /// The wave's number in its work-group.
    Wave,
}

/// The values of a subject for which a branch goes each way.
#[derive(Clone)]
pub struct Test {
    pub subject: Subject,
    /// Falling through, and taken.
    pub sides: [ValueSet; 2],
}

pub type Tests = Vec<Test>;

/// The test of the flag that a block's last instruction branches on, and of the comparison that set it.
pub fn tests(program: &Program, block: &Block) -> Tests {
    let mask = |low| program.target.lane_mask(low);
    let Control::Branch(condition) = Op::new(program, block.last).effects().control else {
        return Tests::new();
    };
    let flag = match condition {
        Condition::Scc0 | Condition::Scc1 => Register::SCC.tuple(1),
        Condition::VccZero | Condition::VccNonZero => mask(Register::VCC_LO),
        Condition::ExecZero | Condition::ExecNonZero => mask(Register::EXEC_LO),
        Condition::Other => return Tests::new(),
    };
    let of_flag =
        Test { subject: Subject::Value(flag), sides: [ValueSet::of(0), ValueSet::range(1, WORD - 1)] };
    let backwards = || block.ids().rev().map(|id| Op::new(program, id));
    let compared = backwards().find(|op| op.writes_any(flag)).and_then(|setter| {
        let test = comparison(setter)?;
        let mut later = backwards().take_while(|op| op.id != setter.id);
        later.all(|op| !test.subject.is_written_by(op)).then_some(test)
    });
    let mut tests: Tests = [of_flag].into_iter().chain(compared).collect();
    if matches!(condition, Condition::Scc0 | Condition::VccZero | Condition::ExecZero) {
        tests.iter_mut().for_each(|test| test.sides.reverse());
    }
    tests
}

/// The test of a scalar comparison, for a branch that is taken if that holds.
fn comparison(op: Op) -> Option<Test> {
    let comparison = op.form().comparison()?;
    let is_signed = comparison.is_signed();
    let differences = |holds: bool| {
        let orders = [((0, 1), 1 - WORD, -1), ((0, 0), 0, 0), ((1, 0), 1, WORD - 1)].into_iter();
        let chosen = orders.filter(|&((left, right), ..)| comparison.holds(left, right) == holds);
        ValueSet::union_of(chosen.map(|(_, first, last)| ValueSet::range(first, last)))
    };
    let operands = [Operand::of(op, Field::Src0)?, Operand::of(op, comparison.right)?];
    let [falls, taken] =
        [false, true].map(|holds| Constraint::on_difference(operands, is_signed, differences(holds)));
    let Constraint { subject, values } = falls?;
    Some(Test { subject, sides: [values, taken?.values] })
}

/// A 32-bit scalar source.
#[derive(Clone, Copy)]
enum Operand {
    Register(Register),
    Constant(u32),
}

impl Operand {
    fn of(op: Op, field: Field) -> Option<Operand> {
        match op.operand(field) {
            // `vccz` and `execz` count as reads of the whole mask, and the apertures are no registers at all.
            Some(Registers { first, count: 1 })
                if field == Field::Dst || op.field(field) == Some(first.index() as u32) =>
            {
                Some(Operand::Register(first))
            }
            Some(_) => None,
            None if op.relocation().is_some() => None,
            None => Some(Operand::Constant(op.constant(field)? as u32)),
        }
    }

    /// The result of a scalar move or of a sum with a constant, as an operand plus a number.
    fn result_of(op: Op) -> Option<(Operand, i32)> {
        if let Some(source) = op.form().moved().filter(|_| op.effects().unit == Unit::Salu) {
            return Some((Operand::of(op, source)?, 0));
        }
        let sum = op.scalar_sum().filter(|sum| !sum.has_carry)?;
        match (Operand::of(op, sum.left)?, Operand::of(op, sum.right)?, sum.subtracts) {
            (base, Operand::Constant(step), true) => Some((base, (step as i32).wrapping_neg())),
            (base, Operand::Constant(step), false) | (Operand::Constant(step), base, false) => {
                Some((base, step as i32))
            }
            _ => None,
        }
    }
}

impl Subject {
    pub fn registers(self) -> impl Iterator<Item = Registers> {
        let registers = match self {
            Subject::Value(registers) => [Some(registers), None],
            Subject::Difference { left, right, .. } => [Some(left.tuple(1)), Some(right.tuple(1))],
            Subject::Residue { register, .. } => [Some(register.tuple(1)), None],
            Subject::Wave => [None; 2],
        };
        registers.into_iter().flatten()
    }

    fn is_written_by(self, op: Op) -> bool {
        match self {
            Subject::Value(registers) => op.writes_any(registers),
            _ => self.registers().any(|registers| op.writes_any(registers)),
        }
    }

    pub fn is_in(self, set: &RegisterSet) -> bool {
        self.registers().any(|registers| set.has_any(registers))
    }

    /// What it can be after an instruction, if that writes it.
    pub fn set_by(self, op: Op) -> Option<ValueSet> {
        if !self.is_written_by(op) {
            return None;
        }
        let is_set = op.operand(Field::Dst).map(Subject::Value) == Some(self);
        Some(match Operand::result_of(op) {
            Some((Operand::Constant(constant), 0)) if is_set => ValueSet::of(constant.into()),
            _ => ValueSet::any(),
        })
    }
}

/// The values that a subject must have at some point, for a later branch to go one way.
#[derive(Clone, PartialEq, Eq)]
pub struct Constraint {
    pub subject: Subject,
    pub values: ValueSet,
}

impl Constraint {
    /// What one side of a branch needs of SGPRs. Flags are not traced back.
    pub fn of(test: &Test, is_taken: bool) -> Option<Constraint> {
        let is_sgpr = |registers: Registers| registers.first.bank() == Bank::Sgpr;
        let is_traceable = matches!(test.subject, Subject::Value(_) | Subject::Difference { .. })
            && test.subject.registers().all(is_sgpr);
        is_traceable
            .then(|| Constraint { subject: test.subject, values: test.sides[usize::from(is_taken)].clone() })
    }

    /// That `left - right` is one of `differences`. `None` if both are constants.
    fn on_difference(operands: [Operand; 2], is_signed: bool, differences: ValueSet) -> Option<Constraint> {
        let least = if is_signed { -WORD / 2 } else { 0 };
        match operands {
            [Operand::Register(left), Operand::Register(right)] if left <= right => Some(Constraint {
                subject: Subject::Difference { left, right, is_signed },
                values: differences,
            }),
            [Operand::Register(left), Operand::Constant(right)] => {
                let right = if is_signed { i64::from(right as i32) } else { right.into() };
                let values = differences.plus(right).intersection(&ValueSet::range(least, least + WORD - 1));
                Some(Constraint { subject: Subject::Value(left.tuple(1)), values: values.as_unsigned() })
            }
            [left, right @ Operand::Register(_)] => {
                Constraint::on_difference([right, left], is_signed, differences.negated())
            }
            [Operand::Constant(_), Operand::Constant(_)] => None,
        }
    }

    /// Whether one side of a branch with these tests allows any of the values.
    pub fn passes(&self, tests: &[Test], is_taken: bool) -> bool {
        let mut own = tests.iter().filter(|test| test.subject == self.subject);
        own.all(|test| !test.sides[usize::from(is_taken)].intersection(&self.values).is_empty())
    }

    /// What must hold before some instructions for this to hold after them. It has no values if that cannot be, and is
    /// `None` if it cannot be told.
    pub fn before_all<'a>(mut self, ops: impl DoubleEndedIterator<Item = Op<'a>>) -> Option<Constraint> {
        for op in ops.rev() {
            if self.values.is_empty() {
                break;
            }
            if self.subject.is_written_by(op) || op.is(Traits::MOVREL) {
                self = self.before(op)?;
            }
        }
        Some(self)
    }

    fn before(self, op: Op) -> Option<Constraint> {
        let written =
            op.operand(Field::Dst).filter(|written| written.count == 1 && !op.is(Traits::MOVREL))?.first;
        let (source, step) = Operand::result_of(op)?;
        if let (Subject::Value(Registers { count: 1, .. }), Operand::Register(source)) =
            (self.subject, source)
        {
            let values = self.values.wrapping_plus(-i64::from(step));
            return Some(Constraint { subject: Subject::Value(source.tuple(1)), values });
        }
        let (operands, is_signed) = match self.subject {
            Subject::Value(value) => ([Operand::Register(value.first), Operand::Constant(0)], false),
            Subject::Difference { left, right, is_signed } => {
                ([left, right].map(Operand::Register), is_signed)
            }
            Subject::Residue { .. } | Subject::Wave => return None,
        };
        let is_written = operands.map(|operand| matches!(operand, Operand::Register(own) if own == written));
        let (operands, growth) = match is_written {
            [true, false] => ([source, operands[1]], i64::from(step)),
            [false, true] => ([operands[0], source], -i64::from(step)),
            _ => return None,
        };
        // The sum may have wrapped round.
        let unwrapped = self.values.plus(-growth);
        let values = unwrapped.union(&unwrapped.plus(growth.signum() * WORD)).intersection(&ValueSet::any());
        let [Operand::Constant(left), Operand::Constant(right)] = operands else {
            return Constraint::on_difference(operands, is_signed, values);
        };
        // Only a `Value` has a constant for its other operand, so this is unsigned.
        let values = values.intersection(&ValueSet::of(i64::from(left) - i64::from(right)));
        values.is_empty().then_some(Constraint { values, ..self })
    }
}
