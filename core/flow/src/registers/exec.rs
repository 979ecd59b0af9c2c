//! Where EXEC is known to hold every lane of the wave, and where it can gain lanes.

use gcnls_isa::{Field, Register, Registers, Traits};

use crate::flow::Flow;
use crate::graph::{BlockId, Forward};
use crate::op::Op;
use crate::set::scalar_bits;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Lanes: u8 {
        /// Every lane that the wave was launched with is active when the instruction runs.
        const FULL = 1;
        /// The instruction may turn lanes on.
        const WIDENS = 2;
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Masks {
    is_full: bool,
    /// The SGPRs that hold a copy of the full mask.
    saved: u128,
}

struct Analysis<'f, 'a> {
    flow: &'f Flow<'a>,
    exec: Registers,
}

pub fn lanes(flow: &Flow) -> Vec<Lanes> {
    let wave = flow.program.target.wave;
    let analysis = Analysis { flow, exec: Register::EXEC_LO.tuple(wave.mask_registers()) };
    let mut lanes = vec![Lanes::FULL; flow.program.instructions.len()];
    if !Op::all(flow.program).any(|op| op.writes_any(analysis.exec)) {
        return lanes;
    }
    for (block, mut masks) in flow.graph.blocks.iter().zip(flow.graph.solve(&analysis)) {
        for op in flow.ops(block) {
            let lanes = &mut lanes[op.id.index()];
            lanes.set(Lanes::FULL, lanes.contains(Lanes::FULL) && masks.is_full);
            if analysis.step(op, &mut masks) {
                lanes.insert(Lanes::WIDENS);
            }
        }
    }
    lanes
}

impl Analysis<'_, '_> {
    /// Tells whether the instruction may turn lanes on.
    #[inline]
    fn step(&self, op: Op, masks: &mut Masks) -> bool {
        let (before, writes_exec) = (*masks, op.writes_any(self.exec));
        op.writes().for_each(|written| masks.saved &= !scalar_bits(written));
        if !writes_exec && !op.is(Traits::MOVE) {
            return false;
        }
        let is_full = |field| match op.operand(field) {
            Some(source) if source == self.exec => before.is_full,
            Some(source) => scalar_bits(source) != 0 && scalar_bits(source) & !before.saved == 0,
            None => writes_exec && op.constant(field) == Some(-1),
        };
        let (inverts, destination) = (op.is(Traits::NOT_SECOND), op.operand(Field::Dst));
        if op.is(Traits::SAVE_EXEC) && before.is_full || op.is(Traits::MOVE) && is_full(Field::Src0) {
            masks.saved |= destination.map_or(0, scalar_bits);
        }
        if !writes_exec {
            return false;
        }
        let is_whole =
            op.writes().any(|written| written.first == self.exec.first && written.count >= self.exec.count);
        let fills = op.is(Traits::MOVE | Traits::OR) && is_full(Field::Src0)
            || op.is(Traits::OR) && is_full(Field::Src1);
        masks.is_full = is_whole && fills && !inverts;
        let keeps = |field| op.operand(field) == Some(self.exec);
        let intersects = keeps(Field::Src0) || !inverts && (keeps(Field::Src1) || op.is(Traits::SAVE_EXEC));
        !(op.is(Traits::CMPX) || op.is(Traits::AND) && intersects)
    }
}

impl Forward for Analysis<'_, '_> {
    type State = Masks;

    fn unknown(&self) -> Masks {
        Masks::default()
    }

    fn launched(&self) -> Masks {
        Masks { is_full: true, saved: 0 }
    }

    fn run(&self, block: BlockId, masks: &mut Masks) {
        for op in self.flow.ops(&self.flow.graph.blocks[block]) {
            self.step(op, masks);
        }
    }

    fn join(&self, masks: &mut Masks, other: &Masks) -> bool {
        let joined = Masks { is_full: masks.is_full && other.is_full, saved: masks.saved & other.saved };
        std::mem::replace(masks, joined) != joined
    }
}
