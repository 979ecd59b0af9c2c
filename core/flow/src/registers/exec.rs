//! Where EXEC is known to hold every lane of the wave, and where it can gain lanes.

use gcnls_asm::InstructionId;
use gcnls_isa::semantics::{Input, Logic};
use gcnls_isa::{Field, Register, Registers, Traits};

use crate::census::Class;
use crate::flow::Flow;
use crate::graph::{Block, BlockId, Exit, Forward, RoutineId};
use crate::op::Op;
use crate::set::scalar_bits;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Lanes: u8 {
        /// Every lane that the wave was launched with is active when the instruction runs.
        const FULL = 1;
        /// The instruction may turn lanes on.
        const WIDENS = 2;
        /// VSKIP may keep the instruction from running in any lane.
        const SKIPPABLE = 4;
    }
}

/// Which masks are known to be full.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Masks {
    /// Of EXEC.
    pub is_full: bool,
    /// The SGPRs that hold a copy of the full mask, or all ones.
    pub saved: u128,
}

impl Masks {
    /// EXEC alone.
    pub const FULL: Masks = Masks { is_full: true, saved: 0 };

    /// Tells whether the instruction may turn lanes on.
    #[inline]
    pub fn step(&mut self, op: Op, exec: Registers) -> bool {
        let before = *self;
        let writes_exec = op.writes_any(exec);
        self.saved &= !written_sgprs(op);
        let registers = |input| match input {
            Input::Operand(field) => op.operand(field),
            Input::Exec => Some(exec),
            Input::Inverted(_) | Input::Other => None,
        };
        let is_full = |input| match registers(input) {
            Some(source) if source == exec => before.is_full,
            Some(source) => scalar_bits(source) != 0 && scalar_bits(source) & !before.saved == 0,
            None => matches!(input, Input::Operand(field) if op.constant(field) == Some(-1)),
        };
        let result = op.form().logic();
        if matches!(result, Some(Logic::Copy(source)) if is_full(source)) {
            self.saved |= op.operand(Field::Dst).map_or(0, scalar_bits);
        }
        if !writes_exec {
            return false;
        }
        let is_named = op.operand(Field::Dst).is_some_and(|destination| destination.overlaps(exec));
        let saves = result == Some(Logic::Copy(Input::Exec));
        let new_exec = if is_named && !saves { result } else { op.form().exec_logic() };
        let is_whole = op.writes().any(|written| written.first == exec.first && written.count >= exec.count);
        self.is_full = is_whole
            && match new_exec {
                Some(Logic::Copy(source)) => is_full(source),
                Some(Logic::Or(one, other)) => is_full(one) || is_full(other),
                _ => false,
            };
        let is_exec = |input| registers(input) == Some(exec);
        let narrows = matches!(new_exec, Some(Logic::And(one, other)) if is_exec(one) || is_exec(other));
        !(narrows || op.is(Traits::CMPX))
    }
}

/// Through an index, an instruction may write any.
#[inline]
fn written_sgprs(op: Op) -> u128 {
    let named = op.writes().fold(0, |bits, written| bits | scalar_bits(written));
    if named != 0 && op.is(Traits::MOVREL) { !0 } else { named }
}

struct Analysis<'f, 'a> {
    flow: &'f Flow<'a>,
    exec: Registers,
    /// The instructions that write EXEC or an SGPR that may hold a copy of it, in order. No other matters.
    writers: Vec<InstructionId>,
    /// For each routine, the SGPRs that it may write, and whether it may write EXEC.
    clobbered: Vec<(u128, bool)>,
}

pub fn lanes(flow: &Flow) -> Vec<Lanes> {
    let program = flow.program;
    let exec = flow.program.target.lane_mask(Register::EXEC_LO);
    let mut lanes = vec![Lanes::FULL; program.instructions.len()];
    let mut writers: Vec<_> = flow.census().all(Class::WRITES_SCALAR).collect();
    if !writers.iter().any(|&id| flow.op(id).writes_any(exec)) {
        return lanes;
    }
    let may_be_mask = |op: Op| op.operand(Field::Src0).is_some() || op.constant(Field::Src0) == Some(-1);
    let may_save = |op: &Op| op.writes_any(exec) || op.is_move() && may_be_mask(*op);
    let savers = writers.iter().map(|&id| flow.op(id)).filter(may_save);
    let copies =
        savers.filter_map(|op| op.operand(Field::Dst)).fold(0, |bits, copy| bits | scalar_bits(copy));
    writers.retain(|&id| flow.op(id).writes_any(exec) || written_sgprs(flow.op(id)) & copies != 0);
    let mut analysis = Analysis { flow, exec, writers, clobbered: Vec::new() };
    analysis.clobbered = flow.graph.over_callees(
        |routine| analysis.clobbered_by(routine),
        |caller, callee| {
            let united = (caller.0 | callee.0, caller.1 || callee.1);
            std::mem::replace(caller, united) != united
        },
    );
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
            if masks.step(op, exec) {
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

    fn clobbered_by(&self, routine: RoutineId) -> (u128, bool) {
        let blocks = self.flow.graph.blocks_of(routine).iter().map(|&block| &self.flow.graph.blocks[block]);
        if blocks.clone().any(|block| matches!(block.exit, Exit::Opaque | Exit::Unknown)) {
            return (!0, true);
        }
        let writers = blocks.flat_map(|block| self.writers_in(block));
        writers.fold((0, false), |(sgprs, exec), op| {
            (sgprs | written_sgprs(op), exec || op.writes_any(self.exec))
        })
    }
}

impl Forward for Analysis<'_, '_> {
    type State = Masks;

    fn unknown(&self) -> Masks {
        Masks::default()
    }

    fn launched(&self) -> Masks {
        Masks::FULL
    }

    fn run(&self, block: BlockId, masks: &mut Masks) {
        for op in self.writers_in(&self.flow.graph.blocks[block]) {
            masks.step(op, self.exec);
        }
    }

    fn join(&self, masks: &mut Masks, other: &Masks) -> bool {
        let joined = Masks { is_full: masks.is_full && other.is_full, saved: masks.saved & other.saved };
        std::mem::replace(masks, joined) != joined
    }

    fn resume(&self, entry: BlockId, at_call: &Masks, at_return: &Masks) -> Masks {
        let (sgprs, writes_exec) = self.clobbered[self.flow.graph.routine_at(entry)];
        Masks {
            is_full: if writes_exec { at_return.is_full } else { at_call.is_full },
            saved: at_call.saved & !sgprs | at_return.saved & sgprs,
        }
    }
}
