//! Where EXEC is known to hold every lane of the wave, and where it can gain lanes.

use gcnls_asm::InstructionId;
use gcnls_isa::{Access, Field, Register, Registers, Traits};

use crate::flow::Flow;
use crate::graph::{Block, BlockId, Forward};
use crate::op::Op;
use crate::set::scalar_bits;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// The instructions that write EXEC or an SGPR that may hold a copy of it, in order. No other matters.
    writers: Vec<InstructionId>,
}

pub fn lanes(flow: &Flow) -> Vec<Lanes> {
    let (program, exec) = (flow.program, flow.program.target.lane_mask(Register::EXEC_LO));
    let mut lanes = vec![Lanes::FULL; program.instructions.len()];
    let is_scalar_write = |access: Access| access.writes() & (access.first() <= Register::EXEC_HI);
    let writes_scalar = |op: &Op| op.accesses().fold(false, |any, access| any | is_scalar_write(access));
    let mut writers = flow.gather("scalar writes", |block, writers| {
        writers.extend(flow.ops(block).filter(writes_scalar).map(|op| op.id));
    });
    if !writers.iter().any(|&id| flow.op(id).writes_any(exec)) {
        return lanes;
    }
    let may_save = |op: &Op| op.writes_any(exec) || op.is(Traits::MOVE) && op.operand(Field::Src0).is_some();
    let savers = writers.iter().map(|&id| flow.op(id)).filter(may_save);
    let copies =
        savers.filter_map(|op| op.operand(Field::Dst)).fold(0, |bits, copy| bits | scalar_bits(copy));
    writers.retain(|&id| {
        flow.op(id).writes().any(|written| written.overlaps(exec) || scalar_bits(written) & copies != 0)
    });
    let analysis = Analysis { flow, exec, writers };
    for (block, mut masks) in flow.graph.blocks.iter().zip(flow.graph.solve(&analysis)) {
        let mut start = block.first.index();
        let mut pass = |lanes: &mut [Lanes], last: InstructionId, masks: &Masks| {
            if !masks.is_full {
                lanes[start..=last.index()].iter_mut().for_each(|lanes| lanes.remove(Lanes::FULL));
            }
            start = last.index() + 1;
        };
        for op in analysis.writers_in(block) {
            pass(&mut lanes, op.id, &masks);
            if analysis.step(op, &mut masks) {
                lanes[op.id.index()].insert(Lanes::WIDENS);
            }
        }
        pass(&mut lanes, block.last, &masks);
    }
    lanes
}

impl Analysis<'_, '_> {
    fn writers_in(&self, block: &Block) -> impl Iterator<Item = Op<'_>> {
        let later = self.writers[self.writers.partition_point(|&id| id < block.first)..].iter();
        later.take_while(|&&id| id <= block.last).map(|&id| self.flow.op(id))
    }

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
        for op in self.writers_in(&self.flow.graph.blocks[block]) {
            self.step(op, masks);
        }
    }

    fn join(&self, masks: &mut Masks, other: &Masks) -> bool {
        let joined = Masks { is_full: masks.is_full && other.is_full, saved: masks.saved & other.saved };
        std::mem::replace(masks, joined) != joined
    }
}
