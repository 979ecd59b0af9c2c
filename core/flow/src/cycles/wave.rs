//! One wave that has its SIMD to itself: the time at which each unit and each result is ready.

use std::collections::VecDeque;

use gcnls_asm::InstructionId;
use gcnls_isa::{Family, Processor, Register, Timing, Traits, Transfer};

use super::cost::{Class, Cost, ExecutionUnit};
use super::turn::{Cause, Distance, Slot};
use crate::op::Op;
use crate::waits::Queue;

/// In cycles from the start of the turn.
pub(super) type Time = i64;

/// The registers below this index are the scalar ones.
const SCALARS: usize = Register::SCALARS;

/// A time that a wave keeps. None ever gets earlier, except by a new start of the count.
#[derive(Clone, Copy)]
enum Clock {
    /// When the next instruction can issue.
    Issue,
    /// The same, if vector instructions counted as issued only once they start. The two differ by the run-ahead.
    Front,
    Free(ExecutionUnit),
    /// When each kind of instruction may follow the matrix or vector instructions so far.
    VectorAfterMatrix,
    ScalarAfterVector,
    MemoryAfterVector,
    /// When a register can be read, for each kind of reader.
    Ready(Register),
    ReadyForScalar(Register),
    ReadyForBranch(Register),
}

impl Clock {
    const FIXED: usize = 5 + ExecutionUnit::ALL.len();
    /// On any processor.
    const COUNT: usize = Self::FIXED + Register::COUNT + 2 * SCALARS;

    fn index(self) -> usize {
        match self {
            Clock::Issue => 0,
            Clock::Front => 1,
            Clock::VectorAfterMatrix => 2,
            Clock::ScalarAfterVector => 3,
            Clock::MemoryAfterVector => 4,
            Clock::Free(unit) => 5 + unit as usize,
            Clock::ReadyForScalar(register) => Self::FIXED + register.index(),
            Clock::ReadyForBranch(register) => Self::FIXED + SCALARS + register.index(),
            Clock::Ready(register) => Self::FIXED + 2 * SCALARS + register.index(),
        }
    }
}

/// A memory operation that no wait has retired.
#[derive(Clone, Copy)]
struct Pending {
    instruction: InstructionId,
    is_load: bool,
    issued: Time,
    turns_back: u32,
    /// When it and all older ones of its queue can be complete.
    done: Time,
}

/// When an instruction can start, and the last thing that it waits for.
struct Start {
    time: Time,
    cause: Option<Cause>,
}

impl Start {
    fn delay_to(&mut self, time: Time, cause: Cause) {
        if time > self.time {
            *self = Start { time, cause: Some(cause) };
        }
    }
}

/// All in a wave that bears on its later turns.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Signature(Vec<(usize, Time, Time)>);

#[derive(Clone)]
pub(super) struct Wave<'a> {
    timing: &'a Timing,
    family: Family,
    clocks: Vec<Time>,
    /// Each with its youngest operation first.
    queues: [VecDeque<Pending>; Queue::ALL.len()],
}

impl<'a> Wave<'a> {
    /// With nothing in flight.
    pub fn new(timing: &'a Timing, processor: &Processor) -> Self {
        let clocks = vec![0; Clock::FIXED + 2 * SCALARS + processor.register_space()];
        Wave { timing, family: processor.family, clocks, queues: Default::default() }
    }

    fn at(&self, clock: Clock) -> Time {
        self.clocks[clock.index()]
    }

    fn advance(&mut self, clock: Clock, from: Time, cycles: u32) {
        let time = &mut self.clocks[clock.index()];
        *time = (*time).max(from + Time::from(cycles));
    }

    pub fn front(&self) -> Time {
        self.at(Clock::Front)
    }

    /// When the last instruction has left its unit.
    pub fn idle(&self) -> Time {
        ExecutionUnit::ALL.iter().map(|&unit| self.at(Clock::Free(unit))).fold(self.front(), Time::max)
    }

    pub fn jump(&mut self) {
        self.advance(Clock::Issue, self.at(Clock::Issue), self.timing.jump);
        self.advance(Clock::Front, self.at(Clock::Issue), 0);
    }

    /// Issues an instruction as early as it can.
    pub fn issue(&mut self, op: Op, cost: &Cost) -> Slot {
        let front = self.front();
        let mut start = Start { time: self.at(Clock::Issue), cause: None };
        let loads = if op.is(Traits::WAIT) { self.wait(op, &mut start) } else { Vec::new() };
        self.await_operands(op, cost.class, &mut start);
        self.await_units(cost, &mut start);

        let is_vector = matches!(cost.class, Class::Vector | Class::Transcendental | Class::Matrix { .. });
        let run_ahead = if is_vector { Time::from(self.timing.run_ahead) } else { 0 };
        self.advance(Clock::Issue, self.at(Clock::Issue).max(start.time - run_ahead), cost.issue);
        self.advance(Clock::Front, start.time, cost.issue);
        let unit_start = self.occupy(op, cost, start.time);
        // A store cannot take effect before its data has left the registers.
        let data_sent = start.time + Time::from(cost.issue.saturating_sub(self.timing.issue));
        self.enqueue(op, cost, unit_start.max(data_sent));

        let cycle = start.time.max(front);
        Slot {
            instruction: op.id,
            cycle,
            stall: (cycle - front) as u32,
            cause: start.cause.filter(|_| cycle > front),
            issue: (self.front() - cycle) as u32,
            unit: cost.class.unit(),
            unit_start: unit_start.max(cycle),
            busy: cost.busy,
            conflict: cost.banks.lost_cycles,
            is_nop: cost.class == Class::Nop,
            loads,
            ..Slot::default()
        }
    }

    /// Retires what a wait does. Gives the youngest load that it retires from each queue.
    fn wait(&mut self, op: Op, start: &mut Start) -> Vec<Distance> {
        let waits = op.waits();
        let front = self.front();
        let mut loads = Vec::new();
        for (queue, pending) in Queue::ALL.into_iter().zip(&mut self.queues) {
            // Where operations complete in any order, only a count of zero names one that must have.
            let count =
                queue.retiring_age(self.family, &waits).filter(|&count| count == 0 || queue.is_in_order());
            let Some(count) = count.map(usize::from).filter(|&count| count < pending.len()) else { continue };
            start.delay_to(pending[count].done, Cause::Wait(pending[count].instruction));
            let load = pending.drain(count..).find(|retired| retired.is_load);
            loads.extend(load.map(|load| Distance {
                load: load.instruction,
                cycles: (front - load.issued).max(0) as u32,
                turns_back: load.turns_back,
            }));
        }
        loads
    }

    fn await_operands(&self, op: Op, class: Class, start: &mut Start) {
        for read in op.reads() {
            let clock = match class {
                _ if read.first.is_vector() => Clock::Ready,
                Class::Scalar => Clock::ReadyForScalar,
                Class::Branch => Clock::ReadyForBranch,
                _ => Clock::Ready,
            };
            let ready = read.iter().map(|register| self.at(clock(register))).fold(0, Time::max);
            start.delay_to(ready, Cause::Operand(read));
        }
    }

    fn await_units(&self, cost: &Cost, start: &mut Start) {
        let mut await_clock = |clock, cause| start.delay_to(self.at(clock), cause);
        match cost.class {
            Class::Vector | Class::Transcendental | Class::Matrix { .. } => {
                for unit in cost.class.unit().into_iter().chain([ExecutionUnit::Vector]) {
                    await_clock(Clock::Free(unit), Cause::Unit(unit));
                }
                await_clock(Clock::VectorAfterMatrix, Cause::Unit(ExecutionUnit::Matrix));
            }
            Class::Scalar => await_clock(Clock::ScalarAfterVector, Cause::VectorWroteSgpr),
            Class::Lds | Class::Memory => await_clock(Clock::MemoryAfterVector, Cause::VectorBeforeMemory),
            Class::Branch | Class::ScalarMemory | Class::Nop | Class::Immediate => {}
        }
        if let Some((queue, _)) = cost.completion.filter(|(queue, _)| queue.is_in_order()) {
            let counter = queue.counter(self.family);
            let last_place = usize::from(counter.limit(self.family)).saturating_sub(1);
            if let Some(oldest) = self.queues[queue as usize].get(last_place) {
                start.delay_to(oldest.done, Cause::FullCounter(counter));
            }
        }
    }

    /// Starts an instruction in its unit, and gives the time of that. LDS takes its instructions from a queue.
    fn occupy(&mut self, op: Op, cost: &Cost, start: Time) -> Time {
        let timing = self.timing;
        let Some(unit) = cost.class.unit() else { return start };
        let start = if cost.class == Class::Lds { start.max(self.at(Clock::Free(unit))) } else { start };
        self.advance(Clock::Free(unit), start, cost.busy);
        match cost.class {
            Class::Matrix { blocks_vector } => {
                self.advance(Clock::Free(ExecutionUnit::Vector), start, cost.issue);
                self.advance(Clock::VectorAfterMatrix, start, blocks_vector);
            }
            Class::Vector | Class::Transcendental => {
                self.advance(Clock::Free(ExecutionUnit::Vector), start, cost.issue);
                self.advance(Clock::MemoryAfterVector, start, timing.vector_to_memory);
                for register in op.writes().flat_map(|written| written.iter()) {
                    self.advance(Clock::Ready(register), start, timing.vector_latency);
                    if !register.is_vector() {
                        self.advance(Clock::ReadyForScalar(register), start, timing.mask_latency);
                        self.advance(Clock::ScalarAfterVector, start, timing.vector_to_scalar);
                    }
                }
            }
            Class::Scalar => {
                for register in op.writes().flat_map(|written| written.iter()) {
                    self.advance(Clock::Ready(register), start, timing.scalar_latency);
                    self.advance(Clock::ReadyForScalar(register), start, timing.scalar_latency);
                    self.advance(Clock::ReadyForBranch(register), start, timing.branch_latency);
                }
            }
            _ => {}
        }
        start
    }

    fn enqueue(&mut self, op: Op, cost: &Cost, start: Time) {
        let Some((queue, latency)) = cost.completion else { return };
        let is_load = op.transfer() == Some(Transfer::Load) || op.writes().next().is_some();
        let issued = self.front();
        let pending = &mut self.queues[queue as usize];
        let done = pending.front().map_or(0, |older| older.done).max(start + Time::from(latency));
        pending.push_front(Pending { instruction: op.id, is_load, issued, turns_back: 0, done });
        pending.truncate(queue.counter(self.family).limit(self.family).into());
    }

    /// Keeps the earlier of each time, and for each age the operation that is nearer.
    pub fn join(&mut self, other: &Wave) {
        self.clocks.iter_mut().zip(&other.clocks).for_each(|(own, &other)| *own = other.min(*own));
        for (own, other) in self.queues.iter_mut().zip(&other.queues) {
            let shared = own.len().min(other.len());
            for (own, &other) in own.iter_mut().zip(other) {
                let nearer = std::cmp::max_by_key(*own, other, |pending| pending.issued);
                *own = Pending { done: own.done.min(other.done), ..nearer };
            }
            own.extend(other.iter().skip(shared));
            own.iter_mut().skip(shared).for_each(|on_one_path| on_one_path.done = 0);
        }
    }

    /// Counts from the next issue on, and gives its former time. What lies before that can delay nothing.
    pub fn start_turn(&mut self) -> Time {
        let now = self.at(Clock::Issue);
        self.clocks.iter_mut().for_each(|time| *time = (*time - now).max(0));
        for pending in self.queues.iter_mut().flatten() {
            pending.done = (pending.done - now).max(0);
            pending.issued -= now;
            pending.turns_back += 1;
        }
        now
    }

    /// At the start of a turn. Of each queue, `awaited` tells how many operations a wait may yet name.
    pub fn signature(&self, awaited: &[usize; Queue::ALL.len()]) -> Signature {
        let clocks = self.clocks.iter().enumerate().filter(|&(_, &time)| time > 0);
        let mut parts: Vec<_> = clocks.map(|(index, &time)| (index, time, 0)).collect();
        for (index, queue) in self.queues.iter().enumerate() {
            let relevant =
                queue.iter().enumerate().take_while(|&(age, it)| it.done > 0 || age < awaited[index]);
            parts.extend(relevant.map(|(_, pending)| (Clock::COUNT + index, pending.done, pending.issued)));
        }
        Signature(parts)
    }
}
