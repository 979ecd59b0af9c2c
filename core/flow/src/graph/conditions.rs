//! What a conditional branch tells about the registers, so that paths that contradict themselves can be ruled out.

use arrayvec::ArrayVec;
use gcnls_asm::Program;
use gcnls_isa::{Bank, Condition, Control, Field, Register, Registers, Traits, Unit};

use super::Block;
use crate::op::Op;
use crate::set::RegisterSet;

/// Something whose value branches depend on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Value(Registers),
    /// Is -1, 0 or 1, as the first is less than the second, equal to it or greater; signed if the flag is set.
    Order(Registers, Registers, bool),
}

/// For which orders of its operands a comparison holds.
#[derive(Clone, Copy)]
struct Relation {
    less: bool,
    equal: bool,
    greater: bool,
    is_signed: bool,
}

impl Relation {
    fn of(op: Op) -> Option<Relation> {
        let test = op.form().comparison()?;
        Some(Relation {
            less: test.holds(0, 1),
            equal: test.holds(0, 0),
            greater: test.holds(1, 0),
            is_signed: test.is_signed(),
        })
    }

    fn holds(self, order: std::cmp::Ordering) -> bool {
        [self.less, self.equal, self.greater][(order as i8 + 1) as usize]
    }
}

/// A branch is taken if the subject stands in `relation` to `constant`, or else if it does not.
#[derive(Clone, Copy)]
pub struct Test {
    pub subject: Subject,
    relation: Relation,
    constant: u32,
    is_taken_if: bool,
}

impl Test {
    fn is_taken(&self, value: u32) -> bool {
        let order = match self.relation.is_signed {
            true => (value as i32).cmp(&(self.constant as i32)),
            false => value.cmp(&self.constant),
        };
        self.relation.holds(order) == self.is_taken_if
    }

    /// The one value that an SGPR must have for the branch to go this way.
    pub fn demand(&self, is_taken: bool) -> Option<Demand> {
        let Subject::Value(Registers { first: register, count: 1 }) = self.subject else { return None };
        let around = [self.constant.wrapping_sub(1), self.constant, self.constant.wrapping_add(1)];
        let is_single = around.map(|value| self.is_taken(value) == is_taken) == [false, true, false];
        (is_single && register.bank() == Bank::Sgpr).then_some(Demand { register, value: self.constant })
    }
}

/// A value that an SGPR must hold at some point.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Demand {
    pub register: Register,
    value: u32,
}

impl Demand {
    /// Whether one side of a branch with these tests allows the value.
    pub fn passes(self, tests: &[Test], is_taken: bool) -> bool {
        let mut own = tests.iter().filter(|test| test.subject == Subject::Value(self.register.tuple(1)));
        own.all(|test| test.is_taken(self.value) == is_taken)
    }

    /// What must hold before an instruction for this to hold after it; `None` if that cannot be told.
    pub fn before(self, op: Op) -> Option<Demand> {
        let own = self.register.tuple(1);
        if !op.writes_any(own) {
            return (!op.is(Traits::MOVREL)).then_some(self);
        }
        if op.effects().unit != Unit::Salu || op.is(Traits::MOVREL) || op.operand(Field::Dst) != Some(own) {
            return None;
        }
        let source = op.operand(Field::Src0).filter(|source| source.first.bank() == Bank::Sgpr)?;
        let value = match op.form().sum().filter(|sum| !sum.has_carry).zip(op.constant(Field::Src1)) {
            None if op.is_move() => self.value,
            Some((sum, step)) if sum.subtracts => self.value.wrapping_add(step as u32),
            Some((_, step)) => self.value.wrapping_sub(step as u32),
            None => return None,
        };
        Some(Demand { register: source.first, value })
    }
}

pub type Tests = ArrayVec<Test, 2>;

/// The test of the flag that a block's last instruction branches on, and of the comparison that set it.
pub fn tests(program: &Program, block: &Block) -> Tests {
    let mask = |low: Register| low.tuple(program.target.wave.mask_registers());
    let Control::Branch(condition) = Op::new(program, block.last).effects().control else {
        return ArrayVec::new();
    };
    let (flag, is_taken_if_set) = match condition {
        Condition::Scc0 | Condition::Scc1 => (Register::SCC.tuple(1), condition == Condition::Scc1),
        Condition::VccZero | Condition::VccNonZero => {
            (mask(Register::VCC_LO), condition == Condition::VccNonZero)
        }
        Condition::ExecZero | Condition::ExecNonZero => {
            (mask(Register::EXEC_LO), condition == Condition::ExecNonZero)
        }
        Condition::Other => return ArrayVec::new(),
    };
    let relation = Relation { less: false, equal: false, greater: true, is_signed: false };
    let of_flag = Test { subject: Subject::Value(flag), relation, constant: 0, is_taken_if: is_taken_if_set };
    let backwards = || block.ids().rev().map(|id| Op::new(program, id));
    let compared = backwards().find(|op| op.writes_any(flag)).and_then(|setter| {
        let test = comparison(setter, is_taken_if_set)?;
        backwards()
            .take_while(|op| op.id != setter.id)
            .all(|op| !test.subject.is_written_by(op))
            .then_some(test)
    });
    [of_flag].into_iter().chain(compared).collect()
}

fn comparison(op: Op, is_taken_if: bool) -> Option<Test> {
    let relation = Relation::of(op)?;
    let constant =
        || [Field::Src0, Field::Src1, Field::Simm16].into_iter().find_map(|field| op.constant(field));
    let mut reads = op.reads();
    let (subject, relation, constant) = match (reads.next()?, reads.next()) {
        (left, Some(right)) => {
            let is_signed = relation.is_signed && relation.less != relation.greater;
            (Subject::Order(left, right, is_signed), Relation { is_signed: true, ..relation }, 0)
        }
        (right, None) if op.operand(Field::Src1) == Some(right) => {
            let mirrored = Relation { less: relation.greater, greater: relation.less, ..relation };
            (Subject::Value(right), mirrored, constant()?)
        }
        (left, None) => (Subject::Value(left), relation, constant()?),
    };
    Some(Test { subject, relation, constant: constant as u32, is_taken_if })
}

impl Subject {
    fn registers(self) -> [Registers; 2] {
        match self {
            Subject::Value(registers) => [registers; 2],
            Subject::Order(left, right, _) => [left, right],
        }
    }

    fn is_written_by(self, op: Op) -> bool {
        self.registers().into_iter().any(|registers| op.writes_any(registers))
    }

    pub fn is_in(self, set: &RegisterSet) -> bool {
        self.registers().into_iter().any(|registers| set.has_any(registers))
    }
}

/// A bit for each sample that a subject can still be.
pub type Possible = u64;

/// Values of one subject that stand for all others: each constant that it is tested against, with its neighbours.
#[derive(PartialEq)]
pub struct Samples {
    pub subject: Subject,
    values: Vec<u32>,
}

impl Samples {
    pub const ANY: Possible = !0;

    /// `None` if there are too many constants.
    pub fn new(subject: Subject, tests: &[Test]) -> Option<Samples> {
        let constants = tests.iter().filter(|test| test.subject == subject).map(|test| test.constant);
        let edges = constants.chain([0, 1 << 31]);
        let mut values: Vec<_> =
            edges.flat_map(|edge| [edge.wrapping_sub(1), edge, edge.wrapping_add(1)]).collect();
        values.sort_unstable();
        values.dedup();
        (values.len() <= Possible::BITS as usize).then_some(Samples { subject, values })
    }

    fn select(&self, holds: impl Fn(u32) -> bool) -> Possible {
        self.values.iter().enumerate().map(|(bit, &value)| Possible::from(holds(value)) << bit).sum()
    }

    /// What the subject can be after an instruction, if that writes it.
    pub fn set_by(&self, op: Op) -> Option<Possible> {
        if !self.subject.is_written_by(op) {
            return None;
        }
        let is_set = op.is_move() && op.operand(Field::Dst).map(Subject::Value) == Some(self.subject);
        let constant = op.constant(Field::Src0).or_else(|| op.constant(Field::Simm16)).filter(|_| is_set);
        match constant.map(|constant| self.select(|value| value == constant as u32)) {
            None | Some(0) => Some(Samples::ANY),
            exact => exact,
        }
    }

    /// What the subject can be on one side of a branch with these tests.
    pub fn allowed(&self, tests: &[Test], is_taken: bool) -> Possible {
        let own = tests.iter().filter(|test| test.subject == self.subject);
        own.fold(Samples::ANY, |possible, test| {
            possible & self.select(|value| test.is_taken(value) == is_taken)
        })
    }
}
