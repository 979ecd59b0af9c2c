//! Relates the exit that an unrolled loop took to a later branch on the number of its turns.
//!
//! A loop that is unrolled twice adds 32 to a counter until that reaches `n`, and the code after it tests bit 0 of
//! `(n + 31) >> 5` to learn which half came last. Both tell something of `n % 64`, which is a [`Subject::Residue`]:
//!
//! - the branch, because those six bits decide it;
//! - each exit, because the counter's low bits are known there, and it has passed `n` by less than one step.

use gcnls_isa::semantics::{Binary, Domain, Lanes, Unary};
use gcnls_isa::{Bank, Condition, Control, Register, Registers, Unit};

use crate::flow::Flow;
use crate::graph::BlockId;
use crate::graph::conditions::{Subject, Test};
use crate::graph::value_set::ValueSet;
use crate::op::Op;
use crate::set::RegisterSet;
use crate::values::Bounds;

/// Each residue is tried in turn, so a condition may rest on this many bits, and take this many instructions.
const MOST_BITS: u8 = 10;
const LONGEST_CONDITION: usize = 8;

/// The test of a branch that the low bits of one SGPR decide.
pub fn residue_test(flow: &Flow, block: BlockId) -> Option<Test> {
    let taking = match flow.op(flow.graph.blocks[block].last).effects().control {
        Control::Branch(Condition::Scc0) => 0,
        Control::Branch(Condition::Scc1) => 1,
        _ => return None,
    };
    let (register, code) = condition(flow, block)?;
    let is_taken = |bits: u8, residue: u64| {
        let value = Bounds::of_bits(residue, (u32::MAX << bits).into());
        let mut scalars = Scalars(vec![(register, value)]);
        code.iter().all(|op| op.evaluate(&mut scalars)).then_some(())?;
        Some(scalars.read(Register::SCC.tuple(1)).number()? == taking)
    };
    is_taken(MOST_BITS, 0)?;
    (1..=MOST_BITS).find_map(|bits| {
        let mut sides = [Vec::new(), Vec::new()];
        for residue in 0..1 << bits {
            sides[usize::from(is_taken(bits, residue)?)].push(ValueSet::of(residue as i64));
        }
        Some(Test { subject: Subject::Residue { register, bits }, sides: sides.map(ValueSet::union_of) })
    })
}

/// The instructions of a block that compute its last SCC, if their one input is an SGPR that the block leaves alone.
fn condition<'a>(flow: &Flow<'a>, block: BlockId) -> Option<(Register, Vec<Op<'a>>)> {
    let usage = flow.usage().of(block);
    let mut inputs: RegisterSet = [Register::SCC.tuple(1)].into_iter().collect();
    let mut code = Vec::new();
    let mut earlier = flow.ops(&flow.graph.blocks[block]).rev();
    while !(&inputs & &usage.written).is_empty() {
        let op = earlier.find(|op| op.writes().any(|written| inputs.has_any(written)))?;
        if op.effects().unit != Unit::Salu || usage.is_indexed || code.len() == LONGEST_CONDITION {
            return None;
        }
        op.writes().for_each(|written| inputs.remove(written));
        op.reads().for_each(|read| inputs.insert(read));
        code.insert(0, op);
    }
    // A plain comparison rests on every bit.
    if matches!(code[..], [only] if only.form().comparison().is_some()) {
        return None;
    }
    let register = code.first()?.reads().map(|read| read.first).find(|read| read.bank() == Bank::Sgpr)?;
    inputs.has(register).then(|| inputs.remove(register.tuple(1)))?;
    inputs.is_empty().then_some((register, code))
}

/// One side of a branch that compares a counter with a limit.
pub struct LoopExit<'a> {
    /// The values of `left - right` that choose this side.
    pub differences: &'a ValueSet,
    pub counter: Bounds,
    pub is_counter_left: bool,
}

impl LoopExit<'_> {
    /// What the limit's low bits can be. `is_ruled_out` tells whether every path contradicts some differences.
    pub fn residues(&self, bits: u8, mut is_ruled_out: impl FnMut(ValueSet) -> bool) -> Option<ValueSet> {
        let modulus = 1 << bits;
        if !self.counter.unknown.is_multiple_of(1 << bits) {
            return None;
        }
        let least_gap = i64::from(self.differences.intersection(&ValueSet::of(0)).is_empty());
        let within_step = |step: i64| ValueSet::range(1 - step - least_gap, step - 1 + least_gap);
        let windows = (0..bits).rev().map(|bit| within_step(1 << bit));
        let narrowest = windows.take_while(|window| is_ruled_out(self.differences.without(window))).last()?;
        let differences = self.differences.intersection(&narrowest);
        let past_counter = if self.is_counter_left { differences.negated() } else { differences };
        let limits = past_counter.plus(self.counter.ones as i64 % modulus);
        let wrapped = ValueSet::union_of([-modulus, 0, modulus].map(|shift| limits.plus(shift)));
        Some(wrapped.intersection(&ValueSet::range(0, modulus - 1)))
    }
}

/// The scalar registers of which something is known.
struct Scalars(Vec<(Register, Bounds)>);

impl Domain for Scalars {
    type Value = Bounds;

    fn constant(&mut self, bits: u64) -> Bounds {
        Bounds::exactly(bits)
    }

    fn unknown(&mut self, width: u8) -> Bounds {
        Bounds::of_width(width)
    }

    fn read(&mut self, registers: Registers) -> Bounds {
        let known = self.0.iter().find(|(register, _)| register.tuple(1) == registers);
        let width = if registers.first == Register::SCC { 1 } else { 32 * registers.count };
        known.map_or(Bounds::of_width(width), |&(_, value)| value)
    }

    fn write(&mut self, registers: Registers, value: Bounds, _: Lanes) {
        self.0.retain(|&(register, _)| !registers.contains(register));
        self.0.extend((registers.count == 1).then_some((registers.first, value)));
    }

    fn unary(&mut self, operator: Unary, width: u8, a: Bounds) -> Bounds {
        a.unary(operator, width)
    }

    fn binary(&mut self, operator: Binary, width: u8, a: Bounds, b: Bounds) -> Bounds {
        a.truncate(width).binary(operator, width, b.truncate(width))
    }

    fn select(&mut self, condition: Bounds, then: Bounds, otherwise: Bounds) -> Bounds {
        match condition.number() {
            Some(0) => otherwise,
            Some(_) => then,
            None => then.join(otherwise),
        }
    }

    fn lane(&mut self) -> Bounds {
        Bounds::of_width(6)
    }

    fn lane_bit(&mut self, _: Bounds) -> Bounds {
        Bounds::of_width(1)
    }

    fn ballot(&mut self, _: Bounds) -> Bounds {
        Bounds::of_width(64)
    }

    fn shuffle(&mut self, _: Bounds, _: Bounds) -> Bounds {
        Bounds::of_width(32)
    }

    fn scatter(&mut self, _: Bounds, _: Bounds) -> Bounds {
        Bounds::of_width(32)
    }
}
