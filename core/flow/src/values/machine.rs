//! Runs one instruction on a cohort's registers. What it computes comes from its row, through [`Domain`].

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use gcnls_asm::InstructionId;
use gcnls_asm::KernelField::{DispatchPtr, KernargSegmentPtr};
use gcnls_isa::semantics::{self, Binary, Domain, Unary};
use gcnls_isa::{Access, Condition, Family, Field, Register, Registers, Space, Traits, Transfer, Unit};

use super::bounds::Bounds;
use super::cohort::Cohort;
use super::slice::{Needs, Step};
use super::start::Start;
use super::terms::{Spread, Symbol, Term, Value};
use super::trace::{Sample, Trace};
use crate::flow::Flow;
use crate::graph::Block;
use crate::op::Op;
use crate::registers::Lanes;
use crate::set::RegisterSet;

pub(super) struct Machine<'m, 'p> {
    flow: &'m Flow<'p>,
    start: &'m Start<'m>,
    block: &'m Block,
    cohort: &'m mut Cohort,
    trace: &'m mut Trace,
    /// Two scalar loads from one address give one value. A path may assume that, and a proof may not.
    pub is_memory_still: bool,
    /// For each instruction.
    lanes: &'m [Lanes],
    /// EXEC before the current instruction, until one has written it.
    exec: Option<Value>,
    current: Lanes,
    /// See [`Op::uses_only_active_lanes`].
    reads_active_lanes: bool,
    /// The current instruction, if it is a comparison.
    comparison: Option<InstructionId>,
    needs: Needs,
    /// See [`Step::keeps_lanes`].
    keeps_lanes: bool,
}

/// Whether M0 is added to the numbers of registers that an instruction names.
pub(super) fn is_indexed(block: &Block, op: Op) -> bool {
    op.is(Traits::MOVREL) || block.is_indexed && op.is_indexable()
}

/// What an indexed instruction may write.
pub(super) fn clobbered(op: Op) -> RegisterSet {
    let reach = |access: Access| {
        let is_moved = access.is_partial() || access.first().is_vector();
        let end = if is_moved { access.first().bank().indexes().end } else { 0 };
        RegisterSet::of(access.first().index()..end.max(access.registers().indexes().end))
    };
    op.accesses()
        .filter(|access| access.writes())
        .map(reach)
        .fold(RegisterSet::default(), |all, set| all | set)
}

/// Whether an instruction's result is a function of its operands in the same lane.
pub fn is_pure(op: Op) -> bool {
    let effects = op.effects();
    let has_other_inputs = Traits::GETREG | Traits::INTERP | Traits::MESSAGE | Traits::BARRIER;
    matches!(effects.unit, Unit::Salu | Unit::Valu)
        && !effects.crosses_lanes()
        && !effects.is(has_other_inputs)
        && !op.has_volatile_source()
}

/// gfx1250's IB_STS2 tells the work-group's cluster, so it is the same in all waves.
fn reads_cluster_state(family: Family, op: Op) -> bool {
    const IB_STS2: u32 = 28;
    op.is(Traits::GETREG)
        && family == Family::Gfx1250
        && op.field(Field::Simm16).is_some_and(|bits| bits & 0x3f == IB_STS2)
}

fn is_scalar_load(op: Op) -> bool {
    op.space() == Some(Space::Scalar) && op.transfer() == Some(Transfer::Load)
}

/// The registers on which what is known of an instruction's result depends.
pub(super) fn inputs(op: Op) -> impl Iterator<Item = Registers> {
    let is_followed = op.form().meaning().is_some() || is_pure(op) || is_scalar_load(op);
    op.accesses()
        .filter(move |access| is_followed && (access.reads() || access.is_partial()))
        .map(Access::registers)
}

impl<'m, 'p> Machine<'m, 'p> {
    pub fn new(
        flow: &'m Flow<'p>,
        start: &'m Start<'m>,
        block: &'m Block,
        cohort: &'m mut Cohort,
        trace: &'m mut Trace,
    ) -> Machine<'m, 'p> {
        let lanes = &flow.usage().lanes;
        let current = Lanes::empty();
        Machine {
            flow,
            start,
            block,
            cohort,
            trace,
            is_memory_still: false,
            lanes,
            exec: None,
            current,
            reads_active_lanes: false,
            comparison: None,
            needs: Needs::Nothing,
            keeps_lanes: true,
        }
    }

    pub fn step(&mut self, step: Step) {
        let op = self.flow.op(step.id(self.block));
        self.current = self.lanes[op.id.index()];
        self.reads_active_lanes = op.uses_only_active_lanes();
        self.needs = step.needs;
        self.keeps_lanes = step.keeps_lanes;
        let exec = self.exec();
        let first = self.trace.operands.len() as u32;
        if step.observed.is_some() {
            self.observe(op, step, Access::reads);
        }
        let reads = first..self.trace.operands.len() as u32;
        if step.needs != Needs::Nothing {
            self.execute(op);
            self.reads_active_lanes = op.effects().obeys_exec();
            if step.observed.is_some() {
                self.observe(op, step, Access::writes);
            }
            if op.writes_any(Register::EXEC_LO.tuple(2)) {
                self.exec = None;
            }
        }
        if step.observed.is_some() {
            let exec = if self.current.contains(Lanes::SKIPPABLE) { self.unknown_mask() } else { exec };
            let writes_end = self.trace.operands.len() as u32;
            self.trace.samples.push(Sample { instruction: op.id, exec, reads, writes_end });
        }
    }

    /// Is 1 in the waves that take a branch.
    pub fn condition(&mut self, condition: Condition) -> Value {
        self.current = self.lanes[self.block.last.index()];
        let target = &self.flow.program.target;
        let (tested, is_taken_if_zero) = match condition {
            Condition::Scc0 | Condition::Scc1 => {
                (self.read(Register::SCC.tuple(1)), condition == Condition::Scc0)
            }
            Condition::VccZero | Condition::VccNonZero => {
                (self.read(target.lane_mask(Register::VCC_LO)), condition == Condition::VccZero)
            }
            Condition::ExecZero | Condition::ExecNonZero => (self.exec(), condition == Condition::ExecZero),
            Condition::Other => (self.unknown_mask(), true),
        };
        let is_zero = self.binary(Binary::Equal, 64, tested, Value::ZERO);
        self.binary(Binary::Xor, 1, is_zero, Value::number((!is_taken_if_zero).into()))
    }

    fn unknown_mask(&mut self) -> Value {
        self.trace.terms.symbol(Spread::Wave, Bounds::of_width(self.trace.terms.lanes() as u8))
    }

    #[inline]
    fn exec(&mut self) -> Value {
        if let Some(exec) = self.exec {
            return exec;
        }
        let mut exec = self.read(self.trace.terms.exec_registers());
        if self.current.contains(Lanes::FULL) && self.trace.terms.symbols(exec) != 0 {
            exec = self.start.launched_lanes(self.flow, &mut self.trace.terms);
        }
        *self.exec.insert(exec)
    }

    fn observe(&mut self, op: Op, step: Step, is_due: impl Fn(Access) -> bool) {
        let is_moved = is_indexed(self.block, op);
        for access in step.observed(op).filter(|&access| is_due(access)) {
            for register in access.registers().iter() {
                let is_elsewhere = is_moved && (register.is_vector() || register < Register::M0);
                let value = if is_elsewhere { self.unknown(32) } else { self.read(register.tuple(1)) };
                self.trace.operands.push((register, value));
            }
        }
    }

    fn execute(&mut self, op: Op) {
        if is_indexed(self.block, op) {
            return self.cohort.registers.forget(clobbered(op));
        }
        let may_run = !self.current.contains(Lanes::SKIPPABLE);
        self.comparison = op.is(Traits::COMPARE).then_some(op.id);
        let has_meaning = may_run && op.evaluate(self);
        self.comparison = None;
        if has_meaning {
            return;
        }
        if is_scalar_load(op) {
            self.load_scalars(op);
        } else if may_run
            && (is_pure(op) || reads_cluster_state(self.flow.family(), op))
            && !op.accesses().any(Access::is_partial)
        {
            self.apply_opaque(op);
        } else {
            for register in op.writes().flat_map(Registers::iter) {
                let is_masked = may_run && register.is_vector() && op.effects().obeys_exec();
                self.set(register, Value::UNKNOWN, is_masked);
            }
        }
    }

    /// A number that stands for what an instruction computes, and a value that stands for all that it reads.
    fn as_function(&mut self, op: Op) -> (u64, Option<Value>) {
        let program = self.flow.program;
        let relocated = op.relocation().map(|_| op.id);
        let function =
            FixedState::default().hash_one((program.bytes(&program.instructions[op.id]), relocated));
        let mut operands = None;
        for register in op.reads().flat_map(Registers::iter) {
            let operand = self.read(register.tuple(1));
            operands = Some(self.trace.terms.opaque(function, operands.unwrap_or(Value::ZERO), operand));
        }
        (function, operands)
    }

    /// A comparison of floats comes out alike in all work-items if they share its operands.
    fn shared_comparison(&mut self) -> Option<Value> {
        let op = self.comparison.map(|id| self.flow.op(id)).filter(|&op| is_pure(op))?;
        let is_shared = op.reads().flat_map(Registers::iter).all(|register| {
            let operand = self.read(register.tuple(1));
            self.trace.terms.spread(operand) == Spread::Group
        });
        is_shared.then(|| self.as_function(op).1).flatten()
    }

    /// Floating-point arithmetic and the like: unknown, but the same for the same operands.
    fn apply_opaque(&mut self, op: Op) {
        let (function, operands) = self.as_function(op);
        for register in op.writes().flat_map(Registers::iter) {
            let is_mask = op.effects().unit == Unit::Valu && !register.is_vector();
            let which = Value::number(register.index() as u64);
            let result = match operands.filter(|_| !is_mask) {
                Some(operands) => self.trace.terms.opaque(function, operands, which),
                None if register.is_vector() || op.is(Traits::GETREG) => {
                    self.trace.terms.opaque(function, Value::ZERO, which)
                }
                None => Value::UNKNOWN,
            };
            self.set(register, result, register.is_vector());
        }
    }

    fn load_scalars(&mut self, op: Op) {
        let Some((base, loaded)) = op.operand(Field::Base).zip(op.writes().next()) else { return };
        let mut address = self.read(base.first.tuple(2));
        for offset in op.reads().filter(|&registers| registers != base) {
            let offset = self.read(offset);
            let offset = self.binary(Binary::Multiply, 64, offset, Value::number(op.offset_scale()));
            address = self.binary(Binary::Add, 64, address, offset);
        }
        let terms = &mut self.trace.terms;
        address = terms.plus(address, op.byte_offset().unwrap_or(0) as u64, 64);
        let may_be_argument_buffer = base.count == 4 && self.start.argument_buffer().is_some();
        let is_whole_dwords = base.count == 2 && op.effects().memory.is_some_and(|memory| memory.bytes >= 4);
        for (register, dword) in loaded.iter().zip(0..) {
            // The low two bits of the address are ignored.
            let offset = (address.offset & !3).wrapping_add(4 * dword);
            let known = match terms.term(address.term) {
                _ if !(is_whole_dwords || may_be_argument_buffer) || address.width < 64 => None,
                Term::Symbol(Symbol::Preloaded(KernargSegmentPtr)) => {
                    Some(self.start.argument(offset, terms))
                }
                Term::Symbol(Symbol::Preloaded(DispatchPtr)) => self.start.dispatch_word(offset),
                _ => None,
            };
            let value = known.unwrap_or_else(|| match self.is_memory_still {
                true => {
                    let function = if is_whole_dwords { 0 } else { u64::from(op.form().number()) + 1 };
                    let place = terms.plus(address, 4 * dword, 64);
                    terms.opaque(function, place, Value::ZERO)
                }
                false => Value::UNKNOWN,
            });
            self.cohort.registers.set(register, value);
        }
    }

    #[inline]
    fn get(&mut self, register: Register) -> Value {
        let terms = &mut self.trace.terms;
        let mut value = self.cohort.registers.get(register);
        if value == Value::UNKNOWN {
            value = terms.named(value, register);
            self.cohort.registers.set(register, value);
        }
        let Term::Select(condition, ..) = terms.term(value.term) else { return value };
        if !register.is_vector() && !terms.is_known(condition) {
            return value;
        }
        // Neither the other waves nor, for most instructions, the lanes that are off can be seen.
        let lanes = if register.is_vector() && self.reads_active_lanes {
            self.exec()
        } else {
            self.trace.terms.all_lanes()
        };
        let terms = &mut self.trace.terms;
        let is_present = terms.wave_flags(self.cohort.waves);
        let seen = terms.select(is_present, lanes, Value::ZERO);
        terms.in_lanes_of(seen, value)
    }

    /// `is_masked` keeps the lanes that are off, if anything needs them.
    #[inline]
    fn set(&mut self, register: Register, mut value: Value, is_masked: bool) {
        if is_masked && self.keeps_lanes && !self.current.contains(Lanes::FULL) {
            let exec = self.exec();
            let old = self.cohort.registers.get(register);
            let terms = &mut self.trace.terms;
            let is_active = terms.lane_bit(exec);
            if is_active != Value::number(1) && [value, old] != [Value::UNKNOWN; 2] {
                let [new, old] = [value, old].map(|value| terms.named(value, register));
                value = terms.select(is_active, new, old);
            }
        }
        self.cohort.registers.set(register, value);
    }
}

impl Domain for Machine<'_, '_> {
    type Value = Value;

    fn constant(&mut self, bits: u64) -> Value {
        Value::number(bits)
    }

    fn unknown(&mut self, width: u8) -> Value {
        match (width == 1).then(|| self.shared_comparison()).flatten() {
            Some(outcome) => self.trace.terms.truncate(outcome, 1),
            None => self.trace.terms.symbol(Spread::Lane, Bounds::of_width(width)),
        }
    }

    fn lane(&mut self) -> Value {
        self.trace.terms.lane()
    }

    #[inline]
    fn read(&mut self, registers: Registers) -> Value {
        let low = self.get(registers.first);
        match registers.count {
            _ if registers.first == Register::SCC => self.trace.terms.truncate(low, 1),
            1 => low,
            _ => {
                let high = self.get(registers.first.offset(1));
                self.trace.terms.pair(low, high)
            }
        }
    }

    fn unary(&mut self, operator: Unary, width: u8, a: Value) -> Value {
        self.trace.terms.unary(operator, width, a)
    }

    #[inline]
    fn binary(&mut self, operator: Binary, width: u8, a: Value, b: Value) -> Value {
        self.trace.terms.binary(operator, width, a, b)
    }

    fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.trace.terms.select(condition, then, otherwise)
    }

    fn lane_bit(&mut self, mask: Value) -> Value {
        self.trace.terms.lane_bit(mask)
    }

    fn ballot(&mut self, condition: Value) -> Value {
        let exec = self.exec();
        self.trace.terms.ballot(condition, exec)
    }

    fn shuffle(&mut self, value: Value, from_lane: Value) -> Value {
        self.trace.terms.shuffle(value, from_lane)
    }

    fn scatter(&mut self, value: Value, to_lane: Value) -> Value {
        let exec = self.exec();
        self.trace.terms.scatter(value, to_lane, exec)
    }

    #[inline]
    fn write(&mut self, registers: Registers, value: Value, lanes: semantics::Lanes) {
        let is_masked = lanes == semantics::Lanes::Active;
        if registers.count == 1 {
            return self.set(registers.first, value, is_masked);
        }
        let halves = self.trace.terms.halves(value);
        registers.iter().zip(halves).for_each(|(register, half)| self.set(register, half, is_masked));
    }

    fn wants_flags(&self) -> bool {
        self.needs == Needs::AllResults
    }
}
