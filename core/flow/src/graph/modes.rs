//! Where the bits of the hardware registers that change what instructions do, or what they wait for, may be on.

use gcnls_asm::Program;
use gcnls_isa::{Family, Field, Traits};

use super::{BlockId, Forward, Graph};
use crate::op::Op;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    GprIndexing,
    Vskip,
    MultiGroupReplay,
    ExpertScheduling,
    NoXdlStall,
}

/// What an instruction does to a mode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Switch {
    On,
    Off,
    Either,
    /// It writes many bits from a register, which is how a saved MODE is put back.
    Restore,
}

impl Mode {
    /// The instructions that may switch a mode. A block ends after each.
    pub const SWITCHES: Traits =
        Traits::GPR_INDEX.union(Traits::GPR_INDEX_OFF).union(Traits::SET_VSKIP).union(Traits::SETREG);

    /// The hardware register and the bit of it, if the family has the mode.
    fn place(self, family: Family) -> Option<(u32, u32)> {
        const MODE: u32 = 1;
        const SCHED_MODE: u32 = 26;
        match (self, family) {
            (Mode::GprIndexing, Family::Gfx8 | Family::Gfx9) => Some((MODE, 27)),
            (Mode::Vskip, _) if family < Family::Gfx10 => Some((MODE, 28)),
            (Mode::MultiGroupReplay, Family::Gfx1250) => Some((MODE, 25)),
            (Mode::ExpertScheduling, _) if family >= Family::Gfx12 => Some((SCHED_MODE, 1)),
            (Mode::NoXdlStall, Family::Gfx1250) => Some((SCHED_MODE, 2)),
            _ => None,
        }
    }

    pub fn switched_by(self, family: Family, op: Op) -> Option<Switch> {
        let by_bit = |value: Option<i64>, bit: Option<i64>| match (value, bit) {
            (Some(0), _) => Switch::Off,
            (Some(value), Some(bit)) if value >> (bit & 31) & 1 == 0 => Switch::Off,
            (Some(_), Some(_)) => Switch::On,
            _ => Switch::Either,
        };
        let (own_register, own_bit) = self.place(family).filter(|_| op.is(Mode::SWITCHES))?;
        match self {
            // `s_set_gpr_idx_idx` and `s_set_gpr_idx_mode` only change M0, but tell that indexing is meant.
            Mode::GprIndexing if op.is(Traits::GPR_INDEX) => Some(Switch::On),
            Mode::GprIndexing if op.is(Traits::GPR_INDEX_OFF) => Some(Switch::Off),
            Mode::Vskip if op.is(Traits::SET_VSKIP) => {
                Some(by_bit(op.constant(Field::Src0), op.constant(Field::Src1)))
            }
            _ if op.is(Traits::SETREG) => {
                let selector = op.field(Field::Simm16)?;
                let register = selector & 63;
                let offset = selector >> 6 & 31;
                let size = (selector >> 11) + 1;
                let bit =
                    own_bit.checked_sub(offset).filter(|&bit| register == own_register && bit < size)?;
                match op.constant(Field::Literal) {
                    None if size > 2 => Some(Switch::Restore),
                    value => Some(by_bit(value, Some(bit.into()))),
                }
            }
            _ => None,
        }
    }
}

/// Whether one mode may be on.
struct MayBeOn<'g> {
    graph: &'g Graph,
    mode: Mode,
    /// What the last instruction of each block does.
    switches: Vec<Option<Switch>>,
    /// For each routine, whether it can switch the mode.
    is_switched: Vec<bool>,
}

pub fn follow(program: &Program, graph: &mut Graph) {
    let modes =
        [Mode::GprIndexing, Mode::Vskip, Mode::MultiGroupReplay, Mode::ExpertScheduling, Mode::NoXdlStall];
    for mode in modes.into_iter().filter(|mode| mode.place(program.target.family()).is_some()) {
        let switch = |last| mode.switched_by(program.target.family(), Op::new(program, last));
        let switches: Vec<_> = graph.blocks.iter().map(|block| switch(block.last)).collect();
        if !switches.iter().any(|switch| matches!(switch, Some(Switch::On | Switch::Either))) {
            continue;
        }
        let own = |routine| graph.blocks_of(routine).iter().any(|&block| switches[block].is_some());
        let is_switched = graph.holds_in_callees(own);
        let may_be_on = graph.solve(&MayBeOn { graph, mode, switches, is_switched });
        for (block, may_be_on) in graph.blocks.iter_mut().zip(may_be_on) {
            match mode {
                Mode::GprIndexing => block.is_indexed = may_be_on,
                Mode::Vskip => block.may_skip = may_be_on,
                Mode::MultiGroupReplay => block.is_multi_group = may_be_on,
                Mode::ExpertScheduling => block.is_expert = may_be_on,
                Mode::NoXdlStall => block.runs_ahead = may_be_on,
            }
        }
    }
}

impl Forward for MayBeOn<'_> {
    type State = bool;

    /// Functions start with the modes off. But where kernels turn multi-group replay on, they leave it on for calls.
    fn unknown(&self) -> bool {
        self.mode == Mode::MultiGroupReplay
    }

    fn launched(&self) -> bool {
        false
    }

    fn after_unseen(&self, before: &bool) -> bool {
        *before
    }

    fn run(&self, block: BlockId, may_be_on: &mut bool) {
        *may_be_on = self.switches[block].map_or(*may_be_on, |switch| switch != Switch::Off);
    }

    fn join(&self, may_be_on: &mut bool, other: &bool) -> bool {
        *other && !std::mem::replace(may_be_on, true)
    }

    fn resume(&self, entry: BlockId, at_call: &bool, at_return: &bool) -> bool {
        if self.is_switched[self.graph.routine_at(entry)] { *at_return } else { *at_call }
    }
}
