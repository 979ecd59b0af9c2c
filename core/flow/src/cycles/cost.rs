//! What one instruction asks of the GPU.

use std::cell::OnceCell;

use foldhash::HashMap;
use gcnls_asm::InstructionId;
use gcnls_isa::{Addressing, CoIssue, Control, Space, Timing, Traits, Transfer, Unit, Wave};

use crate::flow::Flow;
use crate::hazards::wait_states;
use crate::inspect;
use crate::lds::{Banking, Kind, Shape};
use crate::op::Op;
use crate::waits::{Queue, is_flat};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExecutionUnit {
    Matrix,
    Vector,
    Transcendental,
    /// With branches and scalar memory.
    Scalar,
    Lds,
    /// The issue of vector memory instructions and exports. The caches are not modelled.
    Memory,
}

impl ExecutionUnit {
    pub const ALL: [ExecutionUnit; 6] = {
        use ExecutionUnit::*;
        [Matrix, Vector, Transcendental, Scalar, Lds, Memory]
    };

    pub fn name(self) -> &'static str {
        ["matrix", "vector", "transcendental", "scalar", "LDS", "memory"][self as usize]
    }
}

/// What some instructions get done for one wave, with all lanes on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// Floating-point additions and multiplications, those of matrix instructions included.
    pub flops: u64,
    /// The same for matrices of integers.
    pub integer_operations: u64,
    /// Bytes. An access whose size depends on a format or a mask counts for none.
    pub loaded: u64,
    pub stored: u64,
    pub lds_read: u64,
    pub lds_written: u64,
}

/// The rules by which an instruction issues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    /// For so many cycles after its start, the vector ALU takes no other instruction.
    Matrix {
        blocks_vector: u32,
    },
    Vector,
    Transcendental,
    Scalar,
    Branch,
    ScalarMemory,
    Lds,
    Memory,
    Nop,
    /// Waits, barriers and the like, which take an issue slot and no unit.
    Immediate,
}

impl Class {
    fn of(op: Op) -> Class {
        let effects = op.effects();
        let immediate = Traits::WAIT | Traits::WAIT_ALU | Traits::DELAY_ALU | Traits::BARRIER;
        let writes_vector = || op.writes().any(|written| written.first.is_vector());
        match effects.unit {
            _ if effects.is(Traits::NOP) => Class::Nop,
            Unit::Valu if effects.is(Traits::TRANS) && writes_vector() => Class::Transcendental,
            Unit::Valu => Class::Vector,
            Unit::Salu if !matches!(effects.control, Control::Next | Control::GetPc) => Class::Branch,
            Unit::Salu if effects.is(immediate) || op.writes().next().is_none() => Class::Immediate,
            Unit::Salu => Class::Scalar,
            Unit::Smem => Class::ScalarMemory,
            Unit::Lds => Class::Lds,
            Unit::Vmem | Unit::Export => Class::Memory,
        }
    }

    pub fn unit(self) -> Option<ExecutionUnit> {
        Some(match self {
            Class::Matrix { .. } => ExecutionUnit::Matrix,
            Class::Vector => ExecutionUnit::Vector,
            Class::Transcendental => ExecutionUnit::Transcendental,
            Class::Scalar | Class::Branch | Class::ScalarMemory => ExecutionUnit::Scalar,
            Class::Lds => ExecutionUnit::Lds,
            Class::Memory => ExecutionUnit::Memory,
            Class::Nop | Class::Immediate => return None,
        })
    }
}

/// What is known of an access's bank conflicts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Banks {
    pub lost_cycles: u32,
    pub is_unknown: bool,
    pub is_estimate: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Cost {
    pub class: Class,
    /// Until the wave can issue the next instruction.
    pub issue: u32,
    /// Until its unit can start the next.
    pub busy: u32,
    /// The queue in which it completes, and the cycles from its start in its unit until it can have.
    pub completion: Option<(Queue, u32)>,
    pub banks: Banks,
}

/// The cost of each instruction, worked out when it is first asked for.
pub(super) struct Costs<'a> {
    pub flow: Flow<'a>,
    pub timing: Option<Timing>,
    known: Vec<OnceCell<Cost>>,
    /// Of the accesses outside loops, and of those inside. Most questions need the addresses of only one kind.
    lds_costs: [OnceCell<HashMap<InstructionId, inspect::Cost>>; 2],
}

impl<'a> Costs<'a> {
    pub fn new(flow: Flow<'a>) -> Self {
        let mut timing = flow.program.target.processor.timing().copied();
        // In the expert scheduling mode, a memory instruction does not wait for the vector ALU by itself.
        if let Some(timing) =
            timing.as_mut().filter(|_| flow.graph.blocks.iter().any(|block| block.is_expert))
        {
            timing.vector_to_memory = 0;
        }
        let known = vec![OnceCell::new(); flow.program.instructions.len()];
        Costs { flow, timing, known, lds_costs: Default::default() }
    }

    pub fn of(&self, timing: &Timing, id: InstructionId) -> &Cost {
        self.known[id.index()].get_or_init(|| self.work_out(timing, self.flow.op(id)))
    }

    fn work_out(&self, timing: &Timing, op: Op) -> Cost {
        let issue = timing.issue_of(op.form());
        let in_wave = |factor: u32| if self.flow.program.target.wave == Wave::W64 { factor } else { 1 };
        let mut cost =
            Cost { class: Class::of(op), issue, busy: issue, completion: None, banks: Banks::default() };
        let mut latency = 0;
        match (cost.class, op.matrix()) {
            (_, Some(matrix)) => {
                let blocks_vector = match matrix.co_issue {
                    CoIssue::After(cycles) => cycles,
                    CoIssue::Never => matrix.cycles,
                    CoIssue::Unknown => 0,
                };
                cost.class = Class::Matrix { blocks_vector };
                cost.busy = matrix.cycles;
            }
            (Class::Vector, _) => cost.busy = issue * in_wave(timing.wave64_vector),
            (Class::Transcendental, _) => {
                cost.busy = timing.transcendental * in_wave(timing.wave64_transcendental);
                cost.issue = if timing.overlaps_transcendentals { issue } else { cost.busy };
            }
            (Class::Nop, _) => cost.issue = timing.issue * u32::from(wait_states(self.flow.family(), op)),
            (Class::Lds, _) => {
                let read = op.reads().filter(|read| read.first.is_vector()).map(|read| u32::from(read.count));
                cost.issue = issue.max(timing.lds_issue_per_vgpr * read.sum::<u32>());
                (cost.busy, cost.banks) = self.in_banks(op);
                latency = cost.busy + timing.lds_latency;
            }
            (Class::Memory, _) if op.transfer() == Some(Transfer::Load) => {
                // The address of a FLAT access may lie in LDS.
                let lds = if is_flat(op) { timing.lds_latency } else { u32::MAX };
                latency = timing.memory_latency.min(lds);
            }
            (Class::ScalarMemory, _) if op.transfer() == Some(Transfer::Load) => {
                latency = timing.scalar_memory_latency;
            }
            _ => {}
        }
        cost.completion = Queue::of(self.flow.family(), op).map(|queue| (queue, latency));
        cost
    }

    /// The cycles of an LDS instruction. Conflicts count only if each of its executions has the same.
    fn in_banks(&self, op: Op) -> (u32, Banks) {
        let target = &self.flow.program.target;
        let Some(shape) = Shape::of(op) else { return (1, Banks::default()) };
        let unknown = Banks { is_unknown: true, ..Banks::default() };
        let Some(banking) = Banking::of(target, &shape) else { return (1, unknown) };
        let least = (banking.phases(target.wave).count() * shape.offsets().len()) as u32;
        let Some(cost) = self.lds_cost(op) else { return (least, unknown) };
        let lost_cycles = cost.cycles - cost.least_cycles;
        (
            cost.cycles,
            Banks { lost_cycles, is_unknown: false, is_estimate: cost.is_estimate && lost_cycles > 0 },
        )
    }

    fn lds_cost(&self, op: Op) -> Option<&inspect::Cost> {
        let graph = &self.flow.graph;
        let is_in_loop = |op: Op| graph.loop_forest().innermost(graph.block_of(op.id)).is_some();
        let costs = self.lds_costs[usize::from(is_in_loop(op))].get_or_init(|| {
            let accesses = Op::all(self.flow.program).filter(|&other| other.space() == Some(Space::Lds));
            let alike =
                accesses.filter(|&other| Shape::of(other).is_some() && is_in_loop(other) == is_in_loop(op));
            inspect::constant_costs(&self.flow, &Vec::from_iter(alike.map(|access| access.id)))
        });
        costs.get(&op.id)
    }

    pub fn work(&self, ids: impl Iterator<Item = InstructionId>) -> Work {
        let lanes = u64::from(self.flow.program.target.wave.lanes());
        let mut work = Work::default();
        let mut flops = HashMap::default();
        for op in ids.map(|id| self.flow.op(id)) {
            match op.matrix() {
                Some(matrix) if matrix.d.is_integer() => {
                    work.integer_operations += u64::from(matrix.operations())
                }
                Some(matrix) => work.flops += u64::from(matrix.operations()),
                None if op.effects().unit == Unit::Valu => {
                    for form in op.components().map(|half| half.form) {
                        work.flops +=
                            lanes * u64::from(*flops.entry(form).or_insert_with(|| form.flops_per_lane()));
                    }
                }
                None => work.add_bytes(op, lanes),
            }
        }
        work
    }
}

impl Work {
    fn add_bytes(&mut self, op: Op, lanes: u64) {
        let Some(memory) = op.effects().memory else { return };
        let addresses = match (memory.space, memory.addressing) {
            (Space::Scalar, _) => 1,
            (_, Addressing::TwoAddresses | Addressing::Stride64) => 2 * lanes,
            (_, Addressing::Plain | Addressing::Transposed) => lanes,
        };
        let bytes = addresses * u64::from(memory.bytes);
        match (memory.space, memory.transfer) {
            (_, Transfer::Cache | Transfer::Other) => {}
            (Space::Lds, Transfer::Load) => self.lds_read += bytes,
            (Space::Lds, _) => self.lds_written += bytes,
            (_, Transfer::Load) => self.loaded += bytes,
            _ => self.stored += bytes,
        }
        if let Some(fill) = Shape::of(op).filter(|shape| shape.kind == Kind::Fill) {
            self.lds_written += lanes * u64::from(fill.bytes);
        }
    }
}
