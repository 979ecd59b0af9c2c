//! An SGPR that a VALU instruction has read can later be read stale: any SGPR on GFX12, a wave64 mask on GFX11.

use gcnls_asm::InstructionId;
use gcnls_isa::{
    Access, Bank, Control, Family, Feature, Field, Register, Registers, Space, Traits, Unit, Wave,
};

use super::remedy::AluCounter::{self, SaSdst, VaSdst, VaVcc};
use super::{Authority, Purpose, Remedy, Violation, function_entries, kinds};
use crate::flow::Flow;
use crate::graph::{BlockId, Exit, Forward};
use crate::op::Op;
use crate::set::scalar_bits;

const COUNTERS: [AluCounter; 3] = [SaSdst, VaSdst, VaVcc];
const VCC: u128 = 3 << Register::VCC_LO.index();
const ALL: u128 = !0;

/// Writes that are unsafe to read until one ALU counter has been waited for.
#[derive(Clone, Copy, Default, PartialEq)]
struct Unsettled {
    registers: u128,
    /// One of the instructions that wrote them.
    writer: InstructionId,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct State {
    /// The registers whose next write is at risk.
    exposed: u128,
    /// For each of `COUNTERS`.
    unsettled: [Unsettled; 3],
}

struct Analysis<'f, 'a> {
    flow: &'f Flow<'a>,
    masks_only: bool,
    purpose: Purpose,
    /// The registers that another function can leave exposed.
    exposed_elsewhere: u128,
    function_entries: Vec<BlockId>,
    /// The registers that some routine may expose or write. A call leaves all others as they are, or settles them.
    used_by_routines: u128,
}

/// Takes a writer, the registers that are read too soon (`None` for a jump out of sight), and the counter to wait for.
type Report<'r> = &'r mut dyn FnMut(InstructionId, Op, Option<Registers>, AluCounter);

pub fn search(flow: &Flow, purpose: Purpose, violations: &mut Vec<Violation>) {
    let (masks_only, read_too_soon) = match (flow.family(), flow.program.target.wave) {
        _ if flow.program.target.has(Feature::SgprReadHazard) => {
            (false, "a write of an SGPR that the VALU may have read and the next read of it")
        }
        (Family::Gfx11, Wave::W64) => {
            (true, "a write of an SGPR that was a lane mask and the next read of it")
        }
        _ => return,
    };
    // On GFX12 one read exposes a register for good. A mask's exposure fades, after a time that is not documented,
    // and compiled code relies on a call or a return being long enough.
    let exposed_elsewhere = if masks_only && purpose == Purpose::Report { 0 } else { ALL };
    let function_entries = function_entries(flow);
    let mut analysis =
        Analysis { flow, masks_only, purpose, exposed_elsewhere, function_entries, used_by_routines: 0 };
    analysis.used_by_routines = analysis.used_by_routines();
    let mut report = |first, second: Op, registers: Option<Registers>, counter| {
        let (situation, authority) = match registers {
            Some(_) => (read_too_soon, Authority::Hardware),
            None => ("a write of an SGPR and a jump to code that may read it", Authority::Llvm),
        };
        let kind = kinds::SGPR_READ;
        let remedy = Remedy::Drain(counter);
        violations.push(Violation {
            first,
            second: second.id,
            registers,
            kind,
            situation,
            authority,
            remedy,
        });
    };
    for (block, mut state) in flow.graph.solve(&analysis).into_iter().enumerate() {
        analysis.pass(block, &mut state, &mut report);
    }
}

fn bits(access: Access) -> u128 {
    scalar_bits(access.registers())
}

fn whole_pairs(bits: u128) -> u128 {
    const EVEN: u128 = u128::MAX / 3;
    ((bits | bits >> 1) & EVEN) * 3
}

fn is_call(op: Op) -> bool {
    matches!(op.effects().control, Control::Call | Control::SwapPc)
}

impl State {
    fn of(&mut self, counter: AluCounter) -> &mut Unsettled {
        &mut self.unsettled[usize::from(counter != SaSdst) + usize::from(counter == VaVcc)]
    }

    /// Reports the counters that guard any of these registers. A missing wait is reported once, so they count as drained.
    fn settle(&mut self, registers: u128, mut report: impl FnMut(InstructionId, AluCounter)) {
        for (counter, unsettled) in COUNTERS.into_iter().zip(&mut self.unsettled) {
            if unsettled.registers & registers != 0 {
                report(unsettled.writer, counter);
                unsettled.registers = 0;
            }
        }
    }
}

/// The counter that guards a VALU write of these registers.
fn valu_counter(registers: u128) -> AluCounter {
    if registers & VCC == 0 { VaSdst } else { VaVcc }
}

impl Analysis<'_, '_> {
    fn is_function_entry(&self, block: BlockId) -> bool {
        self.function_entries.binary_search(&block).is_ok()
    }

    /// The registers that an operand stands for. LLVM takes every trap temporary for s0 as well, and pads accordingly.
    fn aliases(&self, registers: Registers) -> u128 {
        let is_mistaken =
            self.purpose == Purpose::Pad && !self.masks_only && registers.first.bank() == Bank::Ttmp;
        scalar_bits(registers) | u128::from(is_mistaken)
    }

    fn used_by_routines(&self) -> u128 {
        let members = self.flow.graph.blocks.iter().enumerate().filter(|(_, block)| block.routine.is_some());
        members.fold(0, |used, (id, block)| {
            let meets_unseen = self.is_function_entry(id) || block.exit.leaves_sight();
            let named = self
                .flow
                .ops(block)
                .flat_map(Op::accesses)
                .fold(0, |named, access| named | self.aliases(access.registers()));
            used | whole_pairs(named) | if meets_unseen { ALL } else { 0 }
        })
    }

    fn pass(&self, id: BlockId, state: &mut State, report: Report) {
        let block = &self.flow.graph.blocks[id];
        if self.is_function_entry(id) {
            state.exposed |= self.exposed_elsewhere;
        }
        self.flow.ops(block).for_each(|op| self.step(op, state, report));
        let last = self.flow.op(block.last);
        let changes_function = is_call(last) || last.effects().control == Control::SetPc;
        if changes_function && block.exit.leaves_sight() {
            state.settle(ALL, |writer, counter| report(writer, last, None, counter));
        }
        if block.exit == Exit::Opaque && is_call(last) {
            state.exposed |= self.exposed_elsewhere;
        }
        if changes_function {
            state.exposed &= self.exposed_elsewhere;
        }
    }

    fn step(&self, op: Op, state: &mut State, report: Report) {
        let unit = op.effects().unit;
        if op.is(Traits::WAIT_ALU) {
            let drained = COUNTERS.into_iter().filter(|counter| counter.is_drained_by(op));
            drained.for_each(|counter| state.of(counter).registers = 0);
        } else if matches!(unit, Unit::Valu | Unit::Salu) {
            self.read(op, state, report);
            // Calling conventions let a callee read its return address at once.
            if !is_call(op) {
                self.write(op, state);
            }
        } else if matches!(op.space(), Some(Space::Scalar | Space::Buffer | Space::Image)) {
            state.settle(ALL, |_, _| ());
        }
    }

    fn read(&self, op: Op, state: &mut State, report: Report) {
        let is_valu = op.effects().unit == Unit::Valu;
        for access in op.accesses().filter(|&access| access.reads() && bits(access) != 0) {
            let read = bits(access);
            // The SALU waits for VALU results by itself. LLVM counts on that only for exposed registers, and no jump.
            let llvm_agrees = read & state.exposed != 0 && op.effects().control == Control::Next;
            if !is_valu && (self.purpose == Purpose::Report || llvm_agrees) {
                state.of(valu_counter(read)).registers = 0;
            }
            let read = self.aliases(access.registers());
            state.settle(read, |writer, counter| report(writer, op, Some(access.registers()), counter));
            state.exposed |= match self.masks_only {
                _ if !is_valu => 0,
                true if matches!(access.field(), Field::Mask | Field::Implicit) => read,
                true => 0,
                false => whole_pairs(read),
            };
        }
    }

    fn write(&self, op: Op, state: &mut State) {
        for written in op.writes().map(|written| self.aliases(written)) {
            let at_risk = written & state.exposed;
            if at_risk == 0 {
                continue;
            }
            if at_risk & VCC != 0 {
                state.unsettled.iter_mut().for_each(|unsettled| unsettled.registers &= !(written & VCC));
            }
            let unsettled =
                state.of(if op.effects().unit == Unit::Valu { valu_counter(at_risk) } else { SaSdst });
            *unsettled = Unsettled { registers: unsettled.registers | at_risk, writer: op.id };
            if self.masks_only {
                state.exposed &= !written;
            }
        }
    }
}

impl Forward for Analysis<'_, '_> {
    type State = State;

    fn unknown(&self) -> State {
        State::default()
    }

    fn after_unseen(&self, before: &State) -> State {
        State { exposed: before.exposed & self.exposed_elsewhere, ..State::default() }
    }

    fn resume(&self, _: BlockId, at_call: &State, at_return: &State) -> State {
        let mut state = *at_return;
        state.exposed &= at_call.exposed | self.used_by_routines;
        for (unsettled, before) in state.unsettled.iter_mut().zip(at_call.unsettled) {
            unsettled.registers &= before.registers | self.used_by_routines;
        }
        state
    }

    fn run(&self, block: BlockId, state: &mut State) {
        self.pass(block, state, &mut |_, _, _, _| ());
    }

    fn join(&self, state: &mut State, other: &State) -> bool {
        let before = *state;
        state.exposed |= other.exposed;
        for (known, new) in state.unsettled.iter_mut().zip(other.unsettled) {
            if new.registers & !known.registers != 0 {
                *known = Unsettled { registers: known.registers | new.registers, writer: new.writer };
            }
        }
        *state != before
    }
}
