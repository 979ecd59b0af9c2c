//! What each kernel costs.

use foldhash::HashMap;
use gcnls_asm::{InstructionId, KernelField, Program};
use gcnls_isa::{Bank, Control, Traits, Unit};

use crate::Depth;
use crate::flow::Flow;
use crate::graph::RoutineId;
use crate::kernels::{self, Body};
use crate::launch::Launch;
use crate::occupancy::{Limit, ResourceUsage};
use crate::op::Op;
use crate::registers::Liveness;
use crate::set::RegisterSet;

/// A number for each bank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
}

impl Counts {
    fn by(count: impl Fn(Bank) -> u32) -> Counts {
        Counts { vgprs: count(Bank::Vgpr), agprs: count(Bank::Agpr), sgprs: count(Bank::Sgpr) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelReport {
    pub name: String,
    /// One more than the highest register that the code names.
    pub used: Counts,
    /// The descriptor's count, with the AGPRs where they share a file.
    pub declared_vgprs: u32,
    /// The descriptor's count, with the reserved SGPRs.
    pub declared_sgprs: u32,
    /// With those that the launch adds.
    pub lds_bytes: u32,
    /// For each work-item.
    pub scratch_bytes: u32,
    /// The size of the instructions that it can reach.
    pub code_bytes: u32,
    /// How many instructions of each kind it has, the commonest first.
    pub mix: Vec<(&'static str, u32)>,
    /// Waves on each SIMD.
    pub occupancy: u32,
    pub most_waves: u32,
    pub limits: Vec<Limit>,
    /// The registers that hold a value at each instruction, in the order of their places.
    pub pressure: Vec<(InstructionId, Counts)>,
}

impl KernelReport {
    /// The first instruction with the most live vector registers.
    pub fn peak(&self) -> Option<(InstructionId, Counts)> {
        self.pressure.iter().rev().copied().max_by_key(|(_, live)| live.vgprs + live.agprs)
    }
}

pub fn report(program: &Program, launch: &Launch) -> Vec<KernelReport> {
    kernel_reports(&Flow::launched(program, launch, Depth::Warnings))
}

pub(crate) fn kernel_reports(flow: &Flow) -> Vec<KernelReport> {
    if flow.program.kernels.is_empty() {
        return Vec::new();
    }
    let liveness = Liveness::new(flow, RegisterSet::default());
    kernels::bodies(flow).map(|body| kernel_report(flow, &liveness, &body)).collect()
}

fn kernel_report(flow: &Flow, liveness: &Liveness, body: &Body) -> KernelReport {
    let processor = flow.program.target.processor;
    let usage = ResourceUsage::new(processor, body, &flow.launch);
    let pressure = pressure(flow, liveness, body);
    let [declared_vgprs, declared_sgprs, lds_bytes] = usage.amounts;
    let ops = || pressure.iter().map(|&(id, _)| flow.op(id));
    KernelReport {
        name: body.name.into(),
        used: Counts::by(|bank| body.touched.extent(bank)),
        declared_vgprs,
        declared_sgprs,
        lds_bytes,
        scratch_bytes: body.kernel.descriptor[KernelField::PrivateSegmentSize],
        code_bytes: ops().map(|op| op.end().offset - op.place().offset).sum(),
        mix: mix(ops()),
        occupancy: usage.occupancy(),
        most_waves: processor.max_waves_per_simd(),
        limits: usage.limits(),
        pressure,
    }
}

/// How many instructions there are of each kind, the commonest first.
pub(crate) fn mix<'a>(ops: impl Iterator<Item = Op<'a>>) -> Vec<(&'static str, u32)> {
    let mut kinds: Vec<_> = ops.map(kind).collect();
    kinds.sort_unstable();
    let mut mix: Vec<_> =
        kinds.chunk_by(|one, other| one == other).map(|run| (run[0], run.len() as u32)).collect();
    mix.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    mix
}

fn kind(op: Op) -> &'static str {
    match op.effects().unit {
        Unit::Valu if op.is(Traits::MFMA | Traits::WMMA) => "matrix",
        Unit::Valu => "vector ALU",
        Unit::Salu
            if op.is(Traits::WAIT | Traits::WAIT_ALU | Traits::DELAY_ALU | Traits::NOP | Traits::BARRIER) =>
        {
            "wait"
        }
        Unit::Salu if !matches!(op.effects().control, Control::Next | Control::GetPc) => "control flow",
        Unit::Salu => "scalar ALU",
        Unit::Smem => "scalar memory",
        Unit::Vmem => "vector memory",
        Unit::Lds => "LDS",
        Unit::Export => "export",
    }
}

/// A register holds a value from a write, or the launch, to its last read.
fn pressure(flow: &Flow, liveness: &Liveness, body: &Body) -> Vec<(InstructionId, Counts)> {
    let mut pressure = Vec::new();
    let launched = body.launched(flow.program);
    let carried = carried_through_routines(flow, liveness, body);
    for &id in &body.blocks {
        let block = &flow.graph.blocks[id];
        let carried = block.routine.and_then(|routine| carried.get(&routine)).unwrap_or(RegisterSet::empty());
        let mut written = (&flow.written()[id] | &launched) & &body.touched;
        let defined = flow.ops(block).map(|op| {
            op.writes().for_each(|registers| written.insert(registers));
            (op, written.clone())
        });
        let mut live = liveness.at_end(flow, id);
        for (op, written) in defined.collect::<Vec<_>>().into_iter().rev() {
            let after = (live.all() | carried | RegisterSet::from_iter(op.writes())) & &written;
            live.step_back(op, flow.usage().lanes[op.id.index()]);
            let before = (live.all() | carried) & &written;
            let counts = Counts::by(|bank| after.count(bank).max(before.count(bank)));
            pressure.push((op.id, counts));
        }
    }
    pressure.sort_by_key(|&(id, _)| id);
    pressure
}

/// For each of a kernel's routines, what its fullest caller keeps live meanwhile.
fn carried_through_routines(
    flow: &Flow,
    liveness: &Liveness,
    body: &Body,
) -> HashMap<RoutineId, RegisterSet> {
    let graph = &flow.graph;
    let mut calls: Vec<_> = body.blocks.iter().copied().filter(|&id| !graph.callees(id).is_empty()).collect();
    calls.sort_by_key(|&call| graph.blocks[call].routine);
    let size = |set: &RegisterSet| (set.count(Bank::Vgpr) + set.count(Bank::Agpr), set.count(Bank::Sgpr));
    let mut carried = HashMap::<RoutineId, RegisterSet>::default();
    for call in calls {
        let outer =
            graph.blocks[call].routine.and_then(|caller| carried.get(&caller)).cloned().unwrap_or_default();
        for routine in graph.called_routines(call) {
            let known = carried.entry(routine).or_default();
            *known = std::cmp::max_by_key(
                std::mem::take(known),
                &outer | liveness.passing(flow, call, routine).all(),
                size,
            );
        }
    }
    carried
}
