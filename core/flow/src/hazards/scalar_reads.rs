//! An SGPR that a VALU instruction has read can later be read stale: any SGPR on GFX12, a wave64 mask on GFX11.

use gcnls_asm::InstructionId;
use gcnls_isa::{Access, Family, Field, Register, Registers, Space, Traits, Unit, Wave};

use super::AluCounter::{self, SaSdst, VaSdst, VaVcc};
use super::{Authority, Breach, Remedy, is_far_jump};
use crate::flow::Flow;
use crate::graph::{BlockId, Forward};
use crate::op::Op;
use crate::set::scalar_bits;

const COUNTERS: [AluCounter; 3] = [SaSdst, VaSdst, VaVcc];
const VCC: u128 = 3 << Register::VCC_LO.index();

#[derive(Clone, Copy, Default, PartialEq)]
struct State {
    /// The registers whose next write is at risk.
    exposed: u128,
    /// For each of `COUNTERS`, the registers with a write that only it makes safe, and one of the writers.
    unsettled: [(u128, InstructionId); 3],
}

struct Analysis<'f, 'a> {
    flow: &'f Flow<'a>,
    masks_only: bool,
}

pub fn search(flow: &Flow, breaches: &mut Vec<Breach>) {
    let (situation, authority) = match (flow.family(), flow.program.target.wave) {
        (Family::Gfx12, _) => {
            ("a write of an SGPR that the VALU has read and the next read of it", Authority::Hardware)
        }
        (Family::Gfx11, Wave::W64) => {
            ("a write of an SGPR that was a lane mask and the next read of it", Authority::Llvm)
        }
        _ => return,
    };
    if !flow.wants(authority.severity()) {
        return;
    }
    let analysis = Analysis { flow, masks_only: flow.family() == Family::Gfx11 };
    for (block, mut state) in flow.graph.blocks.iter().zip(flow.graph.solve(&analysis)) {
        for op in flow.ops(block) {
            analysis.step(op, &mut state, |first, registers, counter| {
                let (registers, remedy) = (Some(registers), Remedy::Drain(counter));
                breaches.push(Breach { first, second: op.id, registers, situation, authority, remedy });
            });
        }
    }
}

fn bits(access: Access) -> u128 {
    scalar_bits(access.registers())
}

fn whole_pairs(bits: u128) -> u128 {
    const EVEN: u128 = u128::MAX / 3;
    ((bits | bits >> 1) & EVEN) * 3
}

impl Analysis<'_, '_> {
    /// A read that is reported counts as mended, so that a missing wait is reported once.
    fn step(&self, op: Op, state: &mut State, mut report: impl FnMut(InstructionId, Registers, AluCounter)) {
        let effects = op.effects();
        let is_valu = effects.unit == Unit::Valu;
        if effects.is(Traits::WAIT_ALU) {
            let drained =
                COUNTERS.iter().zip(&mut state.unsettled).filter(|(counter, _)| counter.is_drained_by(op));
            return drained.for_each(|(_, (unsettled, _))| *unsettled = 0);
        }
        if !is_valu && effects.unit != Unit::Salu {
            if matches!(op.space(), Some(Space::Scalar | Space::Buffer | Space::Image)) {
                state.unsettled = State::default().unsettled;
            }
            return;
        }
        for access in op.accesses().filter(|&access| access.reads() && bits(access) != 0) {
            let read = bits(access);
            // The SALU waits for VALU results by itself.
            if !is_valu {
                state.unsettled[if read & VCC == 0 { 1 } else { 2 }].0 = 0;
            }
            for (&counter, (unsettled, writer)) in COUNTERS.iter().zip(&mut state.unsettled) {
                if *unsettled & read != 0 {
                    report(*writer, access.registers(), counter);
                    *unsettled = 0;
                }
            }
            state.exposed |= match self.masks_only {
                _ if !is_valu => 0,
                true if matches!(access.field(), Field::Mask | Field::Implicit) => read,
                true => 0,
                false => whole_pairs(read),
            };
        }
        if is_far_jump(op) {
            state.unsettled = State::default().unsettled;
            return;
        }
        for written in op.accesses().filter(|access| access.writes()).map(bits) {
            let at_risk = written & state.exposed;
            if at_risk == 0 {
                continue;
            }
            if at_risk & VCC != 0 {
                state.unsettled.iter_mut().for_each(|(unsettled, _)| *unsettled &= !VCC);
            }
            let counter = usize::from(is_valu) + usize::from(is_valu && at_risk & VCC != 0);
            state.unsettled[counter] = (state.unsettled[counter].0 | at_risk, op.id);
            state.exposed &= if self.masks_only { !written } else { !0 };
        }
    }
}

impl Forward for Analysis<'_, '_> {
    type State = State;

    fn unknown(&self) -> State {
        State::default()
    }

    fn run(&self, block: BlockId, state: &mut State) {
        self.flow.ops(&self.flow.graph.blocks[block]).for_each(|op| self.step(op, state, |_, _, _| ()));
    }

    fn join(&self, state: &mut State, other: &State) -> bool {
        let before = *state;
        state.exposed |= other.exposed;
        for (known, new) in state.unsettled.iter_mut().zip(other.unsettled) {
            if new.0 & !known.0 != 0 {
                *known = (known.0 | new.0, new.1);
            }
        }
        *state != before
    }
}
