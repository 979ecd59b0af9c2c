//! One turn: when each instruction issues, the sums of that, and what sets the turn's length.

use std::fmt;

use gcnls_asm::InstructionId;
use gcnls_isa::{Counter, Registers};

use super::cost::{Costs, ExecutionUnit};

/// What keeps an instruction from issuing right after the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Unit(ExecutionUnit),
    /// An earlier ALU instruction has yet to write these.
    Operand(Registers),
    /// A scalar instruction waits for any vector one that writes an SGPR.
    VectorWroteSgpr,
    /// LDS and memory instructions wait for any vector one.
    VectorBeforeMemory,
    /// A wait, for this operation.
    Wait(InstructionId),
    FullCounter(Counter),
}

/// The work between a load and the wait that retires it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Distance {
    pub load: InstructionId,
    /// Without the wait's own stall.
    pub cycles: u32,
    /// How often the loop starts again in between.
    pub turns_back: u32,
}

/// One instruction's place in a turn. It stalls, issues and, if it is a branch, jumps; then the next one does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Slot {
    pub instruction: InstructionId,
    /// The earliest in which it issues.
    pub cycle: i64,
    pub stall: u32,
    pub cause: Option<Cause>,
    pub issue: u32,
    pub jump: u32,
    pub unit: Option<ExecutionUnit>,
    /// When its unit starts on it, and for how long, of which `conflict` cycles go to bank conflicts.
    pub unit_start: i64,
    pub busy: u32,
    pub conflict: u32,
    pub is_nop: bool,
    /// Whether it belongs to a routine that the code calls.
    pub is_in_routine: bool,
    /// For a wait, the youngest load that it retires from each queue.
    pub loads: Vec<Distance>,
}

/// What takes the largest part of a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoundBy {
    Unit(ExecutionUnit),
    Nops,
    Dependencies,
    /// Waits for loads and LDS.
    Latency,
    /// None of those takes half of the turn, and issuing the instructions takes more than any.
    Issue,
}

impl fmt::Display for BoundBy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            BoundBy::Unit(unit) => unit.name(),
            BoundBy::Nops => "nops",
            BoundBy::Dependencies => "dependencies",
            BoundBy::Latency => "latency",
            BoundBy::Issue => "issue",
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    /// The lower bound.
    pub cycles: u32,
    pub bound_by: BoundBy,
    /// Otherwise the turns did not repeat within the budget, and this is one that starts with nothing in flight.
    pub is_steady: bool,
    /// For each of [`ExecutionUnit::ALL`].
    pub busy: [u32; ExecutionUnit::ALL.len()],
    /// These six are the wave's time: issuing, in `s_nop`s, after taken branches, and in three kinds of stall.
    pub issue: u32,
    pub nops: u32,
    pub jumps: u32,
    pub dependencies: u32,
    pub waits: u32,
    pub busy_units: u32,
    /// The part of LDS's busy cycles that goes to bank conflicts, and whether it rests on banks that were not measured
    /// or on an assumed work-group size.
    pub conflicts: u32,
    pub are_conflicts_estimated: bool,
    /// The LDS accesses whose conflicts are unknown or vary, and so not counted.
    pub unjudged_accesses: u32,
    pub slots: Vec<Slot>,
}

impl Turn {
    pub(super) fn new(costs: &Costs, slots: Vec<Slot>, cycles: u32, is_steady: bool) -> Turn {
        let sum = |part: &dyn Fn(&Slot) -> u32| slots.iter().map(part).sum::<u32>();
        let stalls =
            |is_kind: fn(Cause) -> bool| sum(&|slot| slot.stall * u32::from(slot.cause.is_some_and(is_kind)));
        let banks =
            |slot: &Slot| costs.timing.as_ref().map(|timing| costs.of(timing, slot.instruction).banks);
        let nops = sum(&|slot| if slot.is_nop { slot.issue } else { 0 });
        let mut turn = Turn {
            cycles,
            bound_by: BoundBy::Issue,
            is_steady,
            busy: ExecutionUnit::ALL
                .map(|unit| sum(&|slot| if slot.unit == Some(unit) { slot.busy } else { 0 })),
            issue: sum(&|slot| slot.issue) - nops,
            nops,
            jumps: sum(&|slot| slot.jump),
            dependencies: stalls(|cause| {
                matches!(cause, Cause::Operand(_) | Cause::VectorWroteSgpr | Cause::VectorBeforeMemory)
            }),
            waits: stalls(|cause| matches!(cause, Cause::Wait(_) | Cause::FullCounter(_))),
            busy_units: stalls(|cause| matches!(cause, Cause::Unit(_))),
            conflicts: sum(&|slot| slot.conflict),
            are_conflicts_estimated: slots.iter().filter_map(banks).any(|banks| banks.is_estimate),
            unjudged_accesses: slots.iter().filter_map(banks).filter(|banks| banks.is_unknown).count() as u32,
            slots,
        };
        turn.bound_by = turn.largest_part();
        turn
    }

    fn largest_part(&self) -> BoundBy {
        let stalls = [
            (BoundBy::Nops, self.nops),
            (BoundBy::Dependencies, self.dependencies),
            (BoundBy::Latency, self.waits),
        ];
        let units = ExecutionUnit::ALL.map(|unit| (BoundBy::Unit(unit), self.busy_cycles(unit)));
        let largest = units.into_iter().chain(stalls).rev().max_by_key(|&(_, cycles)| cycles);
        let is_clear =
            |&(_, cycles): &(BoundBy, u32)| 2 * cycles >= self.cycles || cycles >= self.issue + self.jumps;
        largest.filter(is_clear).map_or(BoundBy::Issue, |(part, _)| part)
    }

    pub fn busy_cycles(&self, unit: ExecutionUnit) -> u32 {
        self.busy[unit as usize]
    }

    /// The part of the turn in which a unit is busy.
    pub fn share(&self, unit: ExecutionUnit) -> f64 {
        (f64::from(self.busy_cycles(unit)) / f64::from(self.cycles.max(1))).min(1.0)
    }
}
