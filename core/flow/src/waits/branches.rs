//! What the value analysis proves about each conditional branch, in every launch and on every path.

use foldhash::HashMap;
use gcnls_isa::semantics::Binary;
use gcnls_isa::{Control, Register};

use crate::flow::Flow;
use crate::graph::conditions::{self, Subject, Test, Tests};
use crate::graph::value_set::ValueSet;
use crate::graph::{Block, BlockId};
use crate::values::{Bounds, Probe, Slice, Start, Trace, Visit, WaveSet, all_paths_briefly, waves_in};

/// What one branch has seen, over all its visits.
#[derive(Clone, Default)]
struct Seen {
    /// The waves that may fall through, and those that may take it.
    waves: [WaveSet; 2],
    /// Of the subject that it compares.
    bounds: Option<Bounds>,
    /// Of the left and the right register, if that is a difference.
    operands: Option<[Bounds; 2]>,
}

pub struct BranchFacts {
    seen: Vec<Seen>,
    /// The blocks that were not asked about, and those that a run which is not complete can reach.
    is_unproved: Vec<bool>,
    /// With more steps for the loops, more might have been proved.
    pub is_hurried: bool,
}

impl BranchFacts {
    /// The run ends where no wanted block can follow.
    pub fn new(flow: &Flow, is_wanted: &[bool]) -> BranchFacts {
        let graph = &flow.graph;
        let is_branch = |block: &Block| matches!(flow.op(block.last).effects().control, Control::Branch(_));
        let mut probed = Vec::new();
        let mut comparisons = HashMap::default();
        for (id, block) in
            graph.blocks.iter().enumerate().filter(|&(id, block)| is_wanted[id] && is_branch(block))
        {
            if let Some(test) = conditions::tests(flow.program, block).get(1)
                && let Some(setter) = flow.ops(block).rfind(|op| op.writes_any(Register::SCC.tuple(1)))
            {
                probed.push(setter.id);
                comparisons.insert(id, test.subject);
            }
            probed.push(block.last);
        }
        let slice = Slice::new(flow, Probe { instructions: &probed, operands: &|_, access| access.reads() });
        let mut facts = BranchFacts {
            seen: vec![Seen::default(); graph.blocks.len()],
            is_unproved: vec![false; graph.blocks.len()],
            is_hurried: false,
        };
        for start in Start::everywhere(flow, flow.launch.workgroup) {
            let mut trace = all_paths_briefly(flow, &slice, &start);
            facts.is_hurried |= !trace.hurried_loops.is_empty();
            if !trace.is_complete {
                start.entries().iter().for_each(|&entry| _ = graph.reach(entry, &mut facts.is_unproved));
            }
            for visit in std::mem::take(&mut trace.visits) {
                let subject = comparisons.get(&visit.block).copied();
                let operands = subject.and_then(|subject| operands(&trace, &visit, subject));
                let bounds = subject.and_then(|subject| bounds(&mut trace, &visit, subject));
                let seen = &mut facts.seen[visit.block];
                seen.waves = [seen.waves[0] | visit.passing, seen.waves[1] | visit.taking];
                seen.bounds = seen.bounds.into_iter().chain(bounds).reduce(Bounds::join);
                let join =
                    |one: [Bounds; 2], other: [Bounds; 2]| [0, 1].map(|side| one[side].join(other[side]));
                seen.operands = seen.operands.into_iter().chain(operands).reduce(join);
            }
        }
        facts
            .is_unproved
            .iter_mut()
            .zip(is_wanted)
            .for_each(|(is_unproved, is_wanted)| *is_unproved |= !is_wanted);
        facts
    }

    /// What the left and the right register can hold, where a block's branch compares two.
    pub fn operands(&self, block: BlockId) -> Option<[Bounds; 2]> {
        self.seen[block].operands.filter(|_| !self.is_unproved[block])
    }

    /// Narrows a block's tests to the values that can occur there, and adds that of the wave's number.
    pub fn sharpen(&self, block: BlockId, tests: &mut Tests) {
        if tests.is_empty() || self.is_unproved[block] {
            return;
        }
        let seen = &self.seen[block];
        if let Some((test, bounds)) = tests.get_mut(1).zip(seen.bounds) {
            let values = match test.subject {
                // The bounds of a difference are those of its low 32 bits, whose range says nothing of its sign.
                Subject::Difference { .. } => ValueSet::with_bits(bounds.ones as u32, bounds.unknown as u32),
                _ => ValueSet::from(bounds),
            };
            test.sides = test.sides.each_ref().map(|side| side.intersection(&values));
        }
        let numbers = |waves| ValueSet::union_of(waves_in(waves).map(|wave| ValueSet::of(wave as i64)));
        tests.push(Test { subject: Subject::Wave, sides: seen.waves.map(numbers) });
    }
}

/// The bounds of what the comparison in a visit compares.
fn bounds(trace: &mut Trace, visit: &Visit, subject: Subject) -> Option<Bounds> {
    let sample = trace.samples(visit).first()?;
    let value = match subject {
        Subject::Value(registers) => trace.before(sample, registers.first),
        Subject::Difference { left, right, .. } => {
            let [left, right] = [left, right].map(|register| trace.before(sample, register));
            trace.terms.binary(Binary::Subtract, 32, left, right)
        }
        Subject::Residue { .. } | Subject::Wave => return None,
    };
    Some(trace.terms.bounds(value))
}

fn operands(trace: &Trace, visit: &Visit, subject: Subject) -> Option<[Bounds; 2]> {
    let Subject::Difference { left, right, .. } = subject else { return None };
    let sample = trace.samples(visit).first()?;
    Some([left, right].map(|register| trace.terms.bounds(trace.before(sample, register))))
}
