//! Runs the value analysis from each place that leads to some instructions.

use gcnls_asm::InstructionId;
use gcnls_isa::{Access, Field, Register, Registers};

use super::formula::Coordinates;
use super::names::Names;
use super::symbolic::Writer;
use crate::flow::Flow;
use crate::graph::BlockId;
use crate::kernels;
use crate::op::Op;
use crate::pointers::{ArgumentLoad, argument_loads};
use crate::values::{
    Probe, Sample, Slice, Start, Symbol, Term, Trace, Turn, Value, WaveSet, WorkGroup, all_paths,
};

/// What the values rest on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// `None` for code that no kernel leads to.
    pub kernel: Option<String>,
    /// The work-group's size, if nothing states it.
    pub assumed_size: Option<u32>,
    /// Unset if some paths could not be followed, on which the values may be others.
    pub is_complete: bool,
}

/// One time that some waves run an instruction.
#[derive(Clone)]
pub struct Execution {
    pub waves: WaveSet,
    pub turn: Turn,
    pub sample: Sample,
}

/// Some registers of an instruction, before it runs or after.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub access: Access,
    pub is_result: bool,
}

impl Operand {
    /// In the order of the source, with the implicit ones last. EXEC is left out where it only turns lanes off.
    pub(super) fn all(op: Op) -> Vec<Operand> {
        let mut accesses: Vec<_> = op.accesses().collect();
        accesses.sort_by_key(|access| op.form().position(access.field()).unwrap_or(usize::MAX));
        let is_given = |access: Access| {
            access.field() == Field::Implicit
                && access.first() == Register::EXEC_LO
                && op.effects().obeys_exec()
        };
        let of = |access: Access| {
            let roles = [(true, access.writes()), (false, access.reads() && !is_given(access))];
            roles.into_iter().filter(|&(_, has)| has).map(move |(is_result, _)| Operand { access, is_result })
        };
        accesses.into_iter().flat_map(of).collect()
    }

    /// Whether its value is known only in the lanes that are on.
    pub(super) fn is_masked(self, op: Op) -> bool {
        let effects = op.effects();
        self.access.first().is_vector()
            && effects.obeys_exec()
            && (self.is_result || !effects.crosses_lanes())
    }
}

/// All paths from one start.
pub struct Run<'a, 'p> {
    pub flow: &'a Flow<'p>,
    pub origin: Origin,
    pub trace: Trace,
    pub names: Names<'a>,
    pub argument_loads: Vec<ArgumentLoad>,
    /// The work-items of the group.
    pub size: usize,
    coordinates: Coordinates,
}

impl Run<'_, '_> {
    /// Of one register or two.
    pub fn value(&mut self, execution: &Execution, operand: Operand, registers: Registers) -> Value {
        let of = |register| match operand.is_result {
            true => self.trace.after(&execution.sample, register),
            false => self.trace.before(&execution.sample, register),
        };
        let low = of(registers.first);
        match (registers.count > 1).then(|| of(registers.first.offset(1))) {
            Some(high) => self.trace.terms.pair(low, high),
            None => low,
        }
    }

    /// The work-items of the waves that run; if `is_masked`, without those that are known to be off.
    pub fn items(&self, execution: &Execution, is_masked: bool) -> Vec<usize> {
        let terms = &self.trace.terms;
        let exec = execution.sample.exec;
        let possible = terms.bounds(exec).possible();
        let counts = |&item: &usize| {
            let (wave, lane) = (item / terms.lanes(), item % terms.lanes());
            let may_be_on = || terms.in_wave(exec, wave).unwrap_or(possible) >> lane & 1 != 0;
            execution.waves >> wave & 1 != 0 && (!is_masked || may_be_on())
        };
        (0..self.size).filter(counts).collect()
    }

    /// A function's own mask counts as known: it is that of all the lanes that matter to it.
    pub fn is_exec_known(&self, execution: &Execution) -> bool {
        let terms = &self.trace.terms;
        let exec = execution.sample.exec;
        terms.is_known(exec) || terms.bare(exec) == Some(Term::Symbol(Symbol::LaunchedLanes))
    }

    pub fn writer<'w>(&'w self, items: &'w [usize]) -> Writer<'w> {
        Writer { terms: &self.trace.terms, items, names: self.names, coordinates: &self.coordinates }
    }
}

/// Shows `visit` each probed instruction with its executions, for each kernel that has it. One that no kernel has is
/// run from the functions or stretches of code that lead to it.
pub fn each(
    flow: &Flow,
    probe: Probe,
    is_first_group: bool,
    mut visit: impl FnMut(&mut Run, Op, &[Execution]),
) {
    if probe.instructions.is_empty() || flow.program.variables.is_provisional {
        return;
    }
    let graph = &flow.graph;
    let slice = Slice::new(flow, probe);
    let mut run_from = |start: Start, probed: Vec<InstructionId>| {
        let start = if is_first_group { start.in_first_group() } else { start };
        let mut run = Run::new(flow, &slice, &start);
        let mut executions = vec![Vec::new(); probed.len()];
        for (visit, sample) in run.trace.executions() {
            if let Ok(at) = probed.binary_search(&sample.instruction) {
                executions[at].push(Execution {
                    waves: visit.waves,
                    turn: visit.turn,
                    sample: sample.clone(),
                });
            }
        }
        probed.iter().zip(&executions).for_each(|(&id, executions)| visit(&mut run, flow.op(id), executions));
    };
    let probed_in = |blocks: &[BlockId]| {
        let mut probed: Vec<_> =
            blocks.iter().flat_map(|&block| slice.probed_in(flow, block)).copied().collect();
        probed.sort_unstable();
        probed
    };
    let mut is_in_kernel = vec![false; graph.blocks.len()];
    for body in kernels::bodies(flow) {
        body.blocks.iter().for_each(|&block| is_in_kernel[block] = true);
        let probed = probed_in(&body.blocks);
        if !probed.is_empty() {
            run_from(Start::kernel(flow, &body), probed);
        }
    }
    // What the kernels have counts as seen, and stays so.
    let mut seen = is_in_kernel;
    for &root in graph.roots.iter().filter(|&&root| slice.reaches_probe(root)) {
        let blocks = graph.reach(root, &mut seen);
        blocks.iter().for_each(|&block| seen[block] = false);
        let probed = probed_in(&blocks);
        if !probed.is_empty() {
            run_from(Start::snippet(flow, root), probed);
        }
    }
}

impl<'a, 'p> Run<'a, 'p> {
    fn new(flow: &'a Flow<'p>, slice: &Slice, start: &Start<'a>) -> Self {
        let trace = all_paths(flow, slice, start);
        let origin = Origin {
            kernel: start.body.map(|body| body.name.into()),
            assumed_size: if let WorkGroup::Assumed(size) = start.group { Some(size) } else { None },
            is_complete: trace.is_complete,
        };
        Run {
            flow,
            origin,
            names: Names(start.body.map_or(&[], |body| body.arguments())),
            argument_loads: start.body.map(|body| argument_loads(flow, body)).unwrap_or_default(),
            size: start.group.items(flow),
            coordinates: Coordinates::new(start.group.dimensions(), trace.terms.lanes()),
            trace,
        }
    }
}
