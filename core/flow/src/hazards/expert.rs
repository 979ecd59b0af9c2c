//! The expert scheduling mode of GFX12 and gfx1250, in which hardware does not order the VALU's and the memory
//! instructions' uses of a VGPR.
//!
//! Two counters of `s_wait_alu` do that instead: `va_vdst` counts the VALU instructions that are not complete, and
//! `vm_vsrc` the memory instructions that have yet to read their VGPRs. No manual describes the mode. The rules are
//! LLVM's, and AMD has traced wrong results on hardware to each of the three.
//! A forward analysis keeps the uses that may be outstanding, each with its age on its counter.

use gcnls_asm::InstructionId;
use gcnls_isa::{Access, Counter, Feature, Registers, Space, Traits, Unit, Waits};

use super::remedy::AluCounter::{self, VaVdst, VmVsrc};
use super::{Authority, EXEC, Purpose, Remedy, Violation, kinds};
use crate::flow::Flow;
use crate::graph::{BlockId, Forward};
use crate::op::Op;
use crate::set::RegisterSet;
use crate::waits::{Queue, is_counted};

/// After so many more instructions on its counter, AMD's own assembly optimiser leaves the wait out in some cases: for
/// a VALU instruction's result, for its sources, and for a memory instruction's. Only LLVM asks for it then.
const RESULT_REACH: u32 = 11;
const SOURCE_REACH: u32 = 9;
const MEMORY_REACH: u32 = 11;

/// No wait and no reach tells greater ages apart. A counter of loads holds no more either.
const OLDEST: u32 = 63;

/// The instructions of one pipeline finish in order, and those of two do not.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pipeline {
    Core,
    Transcendental,
    Matrix,
    /// An instruction with an operand of 64 bits, which may or may not go to the pipeline for doubles.
    Wide,
    /// What follows a write of EXEC. With no lane on, the VALU skips an instruction and does not count it.
    Skipped,
    Lds,
    Flat,
    Buffer,
}

impl Pipeline {
    fn of(op: Op) -> Option<Pipeline> {
        Some(match op.effects().unit {
            Unit::Valu if op.is(Traits::XDL) => Pipeline::Matrix,
            Unit::Valu if op.is(Traits::TRANS) => Pipeline::Transcendental,
            Unit::Valu if op.accesses().any(|access| access.count() == 2) => Pipeline::Wide,
            Unit::Valu => Pipeline::Core,
            Unit::Lds => Pipeline::Lds,
            Unit::Vmem if matches!(op.space(), Some(Space::Buffer | Space::Image)) => Pipeline::Buffer,
            Unit::Vmem if !op.is(Traits::TENSOR) => Pipeline::Flat,
            _ => return None,
        })
    }
}

/// An instruction's use of some VGPRs.
#[derive(Clone, Copy, PartialEq)]
struct Use {
    id: InstructionId,
    registers: Registers,
    is_write: bool,
    /// The counter's clock after its issue. Between blocks, it is the age.
    time: u32,
    /// The same for a memory instruction's place in the queue in which it completes.
    completion: Option<(Queue, u32)>,
    /// The same for the result of a product or a transcendental instruction among those, which others overtake.
    slow_time: Option<u32>,
}

/// The uses on one counter.
#[derive(Clone, Default)]
struct Outstanding {
    uses: Vec<Use>,
    /// A bit for each pipeline that has had an instruction since the counter was last zero.
    pipelines: u8,
}

#[derive(Clone, Copy)]
struct Clocks {
    all: u32,
    slow: u32,
    queues: [u32; Queue::ALL.len()],
}

impl Clocks {
    const START: Clocks = Clocks { all: OLDEST, slow: OLDEST, queues: [OLDEST; _] };
}

/// One counter on the way through a block, with clocks so that an instruction need not touch every use.
struct Tracker {
    counter: AluCounter,
    /// The oldest first.
    outstanding: Outstanding,
    clocks: Clocks,
    /// These hold at least the registers of the uses, and of those that write.
    used: RegisterSet,
    written: RegisterSet,
}

impl Tracker {
    fn new(counter: AluCounter, mut outstanding: Outstanding) -> Tracker {
        outstanding.uses.iter_mut().for_each(|held| held.mirror(&Clocks::START));
        outstanding.uses.sort_by_key(|held| held.time);
        let used = outstanding.uses.iter().map(|held| held.registers).collect();
        let written =
            outstanding.uses.iter().filter(|held| held.is_write).map(|held| held.registers).collect();
        Tracker { counter, outstanding, clocks: Clocks::START, used, written }
    }

    /// Drops the uses for which younger ones stand.
    fn finish(mut self) -> Outstanding {
        let mut covered = [RegisterSet::default(), RegisterSet::default()];
        self.outstanding.uses.reverse();
        self.outstanding.uses.retain_mut(|held| {
            let covered = &mut covered[usize::from(held.is_write)];
            let is_kept = held.registers.iter().any(|register| !covered.has(register));
            held.mirror(&self.clocks);
            covered.insert(held.registers);
            is_kept
        });
        self.outstanding
    }

    fn age(&self, held: &Use) -> u32 {
        self.clocks.all - held.time
    }

    fn is_mixed(&self) -> bool {
        self.outstanding.pipelines.count_ones() > 1
            || self.outstanding.pipelines >> Pipeline::Wide as u8 & 1 != 0
    }

    fn wait(&mut self, count: u32, purpose: Purpose) {
        if count == 0 {
            self.outstanding.uses.clear();
            self.outstanding.pipelines = 0;
            self.used = RegisterSet::default();
            self.written = RegisterSet::default();
        } else if purpose == Purpose::Report || !self.is_mixed() {
            let Clocks { all, slow, .. } = self.clocks;
            self.outstanding.uses.retain(|held| {
                let is_overtaken = held.slow_time.is_some_and(|time| slow - time < count);
                all - held.time < if is_overtaken { count.max(RESULT_REACH) } else { count }
            });
        }
    }

    /// An instruction that is complete has read its VGPRs, and so has one whose address is translated.
    fn wait_for_memory(&mut self, flow: &Flow, waits: Waits) {
        let clocks = self.clocks.queues;
        self.outstanding.uses.retain(|held| {
            let Some((queue, time)) = held.completion else { return true };
            let translation = waits[Counter::X].filter(|_| flow.op(held.id).effects().unit == Unit::Vmem);
            let mut counts = queue.retiring_age(flow.family(), &waits).into_iter().chain(translation);
            counts.all(|count| clocks[queue as usize] - time < count.into())
        });
    }

    fn issue(&mut self, op: Op, pipeline: Pipeline, queue: Option<Queue>, steps: u32) {
        let is_slow = matches!(pipeline, Pipeline::Matrix | Pipeline::Transcendental);
        self.clocks.all += steps;
        self.clocks.slow += if is_slow { steps } else { 0 };
        self.outstanding.pipelines |= 1 << pipeline as u8;
        let completion = queue.map(|queue| {
            self.clocks.queues[queue as usize] += 1;
            (queue, self.clocks.queues[queue as usize])
        });
        for access in op.accesses().filter(|access| access.first().is_vector()) {
            let is_write = access.writes() && self.counter == VaVdst;
            if is_write || access.reads() {
                let registers = access.registers();
                self.outstanding.uses.push(Use {
                    id: op.id,
                    registers,
                    is_write,
                    time: self.clocks.all,
                    completion,
                    slow_time: (is_slow && is_write).then_some(self.clocks.slow),
                });
                self.used.insert(registers);
                if is_write {
                    self.written.insert(registers);
                }
            }
        }
    }

    /// The uses that an access has to wait for, the youngest first, until each of its registers has one.
    fn conflicts(&self, access: Access) -> impl Iterator<Item = &Use> {
        let registers = access.registers();
        let may_conflict = if access.writes() { &self.used } else { &self.written }.has_any(registers);
        let uses = if may_conflict { &self.outstanding.uses[..] } else { &[] };
        let conflicts =
            move |held: &&Use| held.registers.overlaps(registers) && (held.is_write || access.writes());
        uses.iter().rev().filter(conflicts).take(registers.count.into())
    }
}

impl Use {
    /// Turns times into ages, and back.
    fn mirror(&mut self, clocks: &Clocks) {
        let mirror = |clock: u32, time: u32| (clock - time).min(OLDEST);
        self.time = mirror(clocks.all, self.time);
        self.slow_time = self.slow_time.map(|time| mirror(clocks.slow, time));
        if let Some((queue, time)) = &mut self.completion {
            *time = mirror(clocks.queues[*queue as usize], *time);
        }
    }
}

struct Analysis<'f, 'a> {
    flow: &'f Flow<'a>,
    purpose: Purpose,
}

/// For `va_vdst` and `vm_vsrc`.
type State = [Outstanding; 2];

pub fn search(flow: &Flow, purpose: Purpose, violations: &mut Vec<Violation>) {
    if flow.graph.blocks.iter().any(|block| block.is_expert) {
        let analysis = Analysis { flow, purpose };
        for (block, mut state) in flow.graph.solve(&analysis).into_iter().enumerate() {
            analysis.pass(block, &mut state, &mut |violation| violations.push(violation));
        }
    }
}

impl Analysis<'_, '_> {
    fn pass(&self, block: BlockId, state: &mut State, report: &mut dyn FnMut(Violation)) {
        let flow = self.flow;
        let block = &flow.graph.blocks[block];
        let [valu, memory] = std::mem::take(state);
        // No source says that turning the mode on waits for what is outstanding, so padding does not count on it.
        if !block.is_expert && self.purpose == Purpose::Report {
            return;
        }
        let mut valu = Tracker::new(VaVdst, valu);
        let mut memory = Tracker::new(VmVsrc, memory);
        for op in flow.ops(block) {
            for tracker in [&mut valu, &mut memory] {
                tracker.counter.count_of(op).inspect(|&count| tracker.wait(count, self.purpose));
            }
            // LLVM 22 does not remember such waits.
            if op.is(Traits::WAIT) && self.purpose == Purpose::Report {
                memory.wait_for_memory(flow, op.waits());
            }
            if let Some(pipeline) = Pipeline::of(op) {
                let is_valu = op.effects().unit == Unit::Valu;
                if block.is_expert {
                    self.examine(op, &mut memory, report);
                }
                if block.is_expert && !is_valu {
                    self.examine(op, &mut valu, report);
                }
                if is_valu {
                    // A scaled product is two instructions to the counter.
                    let is_scaled = op.is(Traits::WMMA) && op.end().offset - op.place().offset > 8;
                    valu.issue(
                        op,
                        pipeline,
                        None,
                        1 + u32::from(is_scaled && self.purpose == Purpose::Report),
                    );
                } else {
                    memory.issue(op, pipeline, Queue::of(flow.family(), op), 1);
                }
            }
            if op.writes_any(EXEC) && !valu.outstanding.uses.is_empty() {
                valu.outstanding.pipelines |= 1 << Pipeline::Skipped as u8;
            }
        }
        *state = [valu.finish(), memory.finish()];
    }

    /// Reports what an instruction has to wait for on one counter, and goes on as if it did.
    fn examine(&self, op: Op, tracker: &mut Tracker, report: &mut dyn FnMut(Violation)) {
        let accesses = op.accesses().filter(|access| access.first().is_vector());
        let conflicts = accesses.flat_map(|access| tracker.conflicts(access).map(move |held| (access, held)));
        let violations = conflicts.map(|(access, held)| self.violation(tracker, held, op, access));
        // Where `.autowait` is off, the allocator pads only those that it has caused.
        if self.purpose == Purpose::Pad && !self.flow.program.variables.autowait.is_on_at(op.step()) {
            return violations.for_each(|(_, violation)| report(violation));
        }
        let urgency = |(count, violation): &(u32, Violation)| {
            ((self.purpose == Purpose::Report).then_some(violation.authority), *count)
        };
        let Some((count, violation)) = violations.min_by_key(urgency) else { return };
        report(violation);
        // A wait that only LLVM asks for must hide no warning.
        let reach = RESULT_REACH.max(MEMORY_REACH);
        let is_hint = self.purpose == Purpose::Report && violation.authority != Authority::Hardware;
        tracker.wait(if is_hint { count.max(reach) } else { count }, self.purpose);
    }

    /// Whether something other than the two counters puts a use before an instruction.
    fn is_ordered(&self, held: &Use, op: Op) -> bool {
        let first = self.flow.op(held.id);
        let block = || &self.flow.graph.blocks[self.flow.graph.block_of(held.id)];
        match first.effects().unit {
            // A unit reads its instructions' VGPRs in order.
            unit if unit == op.effects().unit => true,
            _ if !self.flow.program.target.has(Feature::Gfx1250) => false,
            // One whose address is translated has read them, which the rule for `xcnt` sees to, or in the single-group
            // mode hardware.
            Unit::Vmem => is_counted(first) || !block().is_multi_group,
            // By the manual, a wave issues nothing more until its product has run, unless it turns that stall off.
            _ => first.is(Traits::XDL) && !held.is_write && !block().runs_ahead,
        }
    }

    /// With the count that mends it.
    fn violation(&self, tracker: &Tracker, held: &Use, op: Op, access: Access) -> (u32, Violation) {
        let first = self.flow.op(held.id);
        let age = tracker.age(held);
        let (kind, situation, reach) = match tracker.counter {
            VaVdst if held.is_write => (
                kinds::VA_VDST,
                "a VALU write of a VGPR and a memory instruction's use of it, in the expert scheduling mode",
                RESULT_REACH,
            ),
            VaVdst => (
                kinds::VA_VDST,
                "a VALU read of a VGPR and a load into it, in the expert scheduling mode",
                SOURCE_REACH,
            ),
            _ => (
                kinds::VM_VSRC,
                "a memory instruction's read of a VGPR and a write of it, in the expert scheduling mode",
                MEMORY_REACH,
            ),
        };
        // A prefetch from a wrong address does no harm.
        let is_harmless = self.is_ordered(held, op) || first.is(Traits::PREFETCH) || op.is(Traits::PREFETCH);
        let authority = if age < reach && !is_harmless { Authority::Hardware } else { Authority::Llvm };
        let count = if tracker.is_mixed() { 0 } else { age.min(tracker.counter.limit() - 1) };
        let remedy = Remedy::Count(tracker.counter, count as u8);
        let registers = Some(access.registers());
        (count, Violation { first: held.id, second: op.id, registers, kind, situation, authority, remedy })
    }
}

impl Forward for Analysis<'_, '_> {
    type State = State;

    /// Compilers leave the mode for calls and returns, and `.autowait` drains both counters there.
    fn unknown(&self) -> State {
        State::default()
    }

    fn run(&self, block: BlockId, state: &mut State) {
        self.pass(block, state, &mut |_| ());
    }

    /// What other callers leave outstanding is no ground for a warning.
    fn resume(&self, _: BlockId, at_call: &State, at_return: &State) -> State {
        let graph = &self.flow.graph;
        let mut state = at_return.clone();
        for (after, before) in state.iter_mut().zip(at_call) {
            after.uses.retain(|held| {
                graph.blocks[graph.block_of(held.id)].routine.is_some()
                    || before.uses.iter().any(|own| own.id == held.id)
                    || self.purpose == Purpose::Pad
            });
        }
        state
    }

    fn join(&self, state: &mut State, other: &State) -> bool {
        let mut is_changed = false;
        for (known, new) in state.iter_mut().zip(other) {
            let key = |held: &Use| (held.id, held.registers.first, held.registers.count, held.is_write);
            known.uses.sort_by_key(key);
            let before = (known.uses.clone(), known.pipelines);
            known.pipelines |= new.pipelines;
            known.uses.extend(&new.uses);
            known.uses.sort_by_key(key);
            known.uses.dedup_by(|later, kept| {
                let is_same = key(later) == key(kept);
                if is_same {
                    kept.time = kept.time.min(later.time);
                    kept.slow_time = kept.slow_time.min(later.slow_time);
                    kept.completion = kept
                        .completion
                        .zip(later.completion)
                        .map(|((queue, one), (_, other))| (queue, one.min(other)));
                }
                is_same
            });
            is_changed |= known.uses != before.0 || known.pipelines != before.1;
        }
        is_changed
    }
}
