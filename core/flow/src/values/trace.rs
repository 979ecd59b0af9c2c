//! What a run of the interpreter saw: the blocks that it went through, and the operands that were probed in them.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashSet;
use foldhash::quality::FixedState;
use gcnls_asm::InstructionId;
use gcnls_isa::Register;

use super::terms::{Terms, Value};
use super::visit_graph::ClosedLoop;
use crate::graph::{BlockId, LoopId};
use crate::memo::Each;

/// A bit for each wave of the work-group.
pub type WaveSet = u32;

/// The waves in a set, in order.
pub fn waves_in(set: WaveSet) -> impl Iterator<Item = usize> + Clone {
    (0..(WaveSet::BITS - set.leading_zeros()) as usize).filter(move |&wave| set >> wave & 1 != 0)
}

/// Which turn of the innermost loop a visit belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    /// No loop holds the block or the call that led to it.
    Only,
    /// Counted from 0.
    Exact(u32),
    /// Any later turn, of this loop or of one around it. What the loop changes has been widened.
    Widened,
}

/// Some waves going through a block together. One wave's visits are in the order in which it makes them.
#[derive(Clone, Debug)]
pub struct Visit {
    pub block: BlockId,
    pub waves: WaveSet,
    /// These waves do come here, once, given the choices made so far. Otherwise it is one of several alternatives.
    pub is_certain: bool,
    pub turn: Turn,
    /// The waves that may take the block's conditional branch, and those that may pass it.
    pub taking: WaveSet,
    pub passing: WaveSet,
    /// The branch could have gone the other way, with other values for the unknowns.
    pub is_chosen: bool,
    pub(super) samples: Range<usize>,
}

/// One execution of a probed instruction.
#[derive(Clone, Debug)]
pub struct Sample {
    pub instruction: InstructionId,
    /// EXEC, before the instruction.
    pub exec: Value,
    pub(super) reads: Range<u32>,
    /// The writes follow the reads, up to here.
    pub(super) writes_end: u32,
}

pub struct Trace {
    pub terms: Terms,
    pub visits: Vec<Visit>,
    /// Unset if some code that leads to a probe was not run: past a jump to an unknown place, a recursive call or
    /// the budget. What the samples say then need not hold on every path.
    pub is_complete: bool,
    /// The loops whose turns were not followed, or not all, because the run had taken too many steps.
    pub hurried_loops: HashSet<LoopId>,
    pub(super) closed_loops: Vec<ClosedLoop>,
    pub(super) samples: Vec<Sample>,
    pub(super) operands: Vec<(Register, Value)>,
}

impl Trace {
    pub(super) fn new(terms: Terms) -> Trace {
        Trace {
            terms,
            visits: Vec::new(),
            is_complete: true,
            hurried_loops: HashSet::default(),
            closed_loops: Vec::new(),
            samples: Vec::new(),
            operands: Vec::new(),
        }
    }

    pub fn samples(&self, visit: &Visit) -> &[Sample] {
        &self.samples[visit.samples.clone()]
    }

    /// Every sample in turn, with its visit.
    pub fn executions(&self) -> impl Iterator<Item = (&Visit, &Sample)> + Clone {
        self.visits.iter().flat_map(|visit| self.samples(visit).iter().map(move |sample| (visit, sample)))
    }

    /// What a probed register held before the instruction. It is right for the lanes that the instruction reads.
    pub fn before(&self, sample: &Sample, register: Register) -> Value {
        self.operand(sample.reads.clone(), register)
    }

    /// What the instruction left in a probed register, in the lanes that it writes.
    pub fn after(&self, sample: &Sample, register: Register) -> Value {
        self.operand(sample.reads.end..sample.writes_end, register)
    }

    /// The same for two visits whose samples say the same.
    pub(super) fn digest(&self, visit: &Visit) -> u64 {
        let said = |sample: &Sample| {
            (sample.exec, &self.operands[sample.reads.start as usize..sample.writes_end as usize])
        };
        let samples = Each(self.samples(visit).iter().map(said));
        FixedState::default().hash_one((visit.block, visit.waves, visit.is_certain, samples))
    }

    fn operand(&self, among: Range<u32>, register: Register) -> Value {
        let mut operands = self.operands[among.start as usize..among.end as usize].iter();
        operands.find(|&&(probed, _)| probed == register).map_or(Value::UNKNOWN, |&(_, value)| value)
    }
}
