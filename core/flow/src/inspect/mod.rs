//! Answers users' questions about values, in plain types: what a register holds, and what an access to memory costs.
//!
//! Each question runs the [value analysis](crate::values) on the slice that it needs, along all paths.

mod banks;
mod buffer;
mod cache_lines;
mod content;
mod expression;
mod first_run;
mod formula;
mod history;
mod names;
mod operands;
mod run;
mod sum;
mod symbolic;

use foldhash::HashMap;
use gcnls_asm::{InstructionId, Program};
use gcnls_isa::Access;

pub use self::banks::{Banks, Conflicts, Cost, Obstacle, Phase, Picture, Request};
pub use self::buffer::DescriptorField;
pub use self::cache_lines::CacheLines;
pub use self::content::Content;
pub use self::first_run::{FirstRun, Numbers};
pub use self::formula::formula_of;
pub use self::history::Row;
pub use self::operands::Holding;
pub use self::run::{Operand, Origin};
use crate::flow::Flow;
use crate::op::Op;
use crate::values::Probe;
use crate::{Depth, Launch, lds};

/// One instruction, as one kernel runs it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inspection {
    pub instruction: InstructionId,
    pub origin: Origin,
    /// Some wave may come here. Otherwise the rest is empty.
    pub is_reached: bool,
    pub holdings: Vec<Holding>,
    /// If a buffer's descriptor is among the operands that were asked for.
    pub descriptor: Vec<DescriptorField>,
    pub banks: Option<Banks>,
    /// Of a global, flat or buffer access. The inner one is `None` if its addresses are unknown.
    pub cache_lines: Option<Option<CacheLines>>,
}

/// Each list of instructions that it takes is in order.
pub struct Inspector<'a> {
    flow: Flow<'a>,
    is_first_group: bool,
}

pub fn is_lds_access(program: &Program, instruction: InstructionId) -> bool {
    lds::Shape::of(Op::new(program, instruction)).is_some()
}

/// For the LDS accesses that cost the same each time that they run. A cost that rests on an assumed work-group size
/// is an estimate.
pub(crate) fn constant_costs(flow: &Flow, instructions: &[InstructionId]) -> HashMap<InstructionId, Cost> {
    let mut found = HashMap::<_, Conflicts>::default();
    run::each(flow, Probe { instructions, operands: &lds::is_address }, false, |run, op, executions| {
        let mut own = run.conflicts(executions).0;
        own.worst.iter_mut().for_each(|cost| cost.is_estimate |= run.origin.assumed_size.is_some());
        let all = found.entry(op.id).or_default();
        *all = all.and(own);
    });
    let constant = found.into_iter().filter(|(_, all)| !all.varies && !all.has_unknown);
    constant.filter_map(|(id, all)| Some((id, all.worst?))).collect()
}

impl<'a> Inspector<'a> {
    /// Its answers hold in every work-group.
    pub fn new(program: &'a Program, launch: &Launch) -> Self {
        Inspector { flow: Flow::launched(program, launch, Depth::Warnings), is_first_group: false }
    }

    /// The same, for the work-group whose numbers are 0.
    pub fn in_first_group(self) -> Self {
        Inspector { is_first_group: true, ..self }
    }

    /// Describes the operands that are `wanted`, and each access to memory.
    pub fn inspect(
        &self,
        instructions: &[InstructionId],
        wanted: impl Fn(InstructionId, Access) -> bool,
    ) -> Vec<Inspection> {
        let operands = &|op: Op, access: Access| {
            wanted(op.id, access) || lds::is_address(op, access) || cache_lines::is_address(op, access)
        };
        let mut inspections = Vec::new();
        run::each(
            &self.flow,
            Probe { instructions, operands },
            self.is_first_group,
            |run, op, executions| {
                let is_reached = !executions.is_empty();
                let is_shown = |operand: &Operand| is_reached && wanted(op.id, operand.access);
                let shown = Operand::all(op).into_iter().filter(is_shown);
                let descriptor = buffer::descriptor(op).filter(is_shown);
                inspections.push(Inspection {
                    instruction: op.id,
                    origin: run.origin.clone(),
                    is_reached,
                    holdings: shown.flat_map(|operand| run.holdings(op, operand, executions)).collect(),
                    descriptor: descriptor
                        .map_or(Vec::new(), |operand| run.descriptor_fields(operand, executions)),
                    banks: run.banks(op, executions),
                    cache_lines: cache_lines::is_counted(op).then(|| run.cache_lines(op, executions)),
                });
            },
        );
        inspections
    }

    /// The bank conflicts of LDS accesses, over all the kernels that have them.
    pub fn conflicts(&self, instructions: &[InstructionId]) -> HashMap<InstructionId, Conflicts> {
        let mut found = HashMap::<_, Conflicts>::default();
        let probe = Probe { instructions, operands: &lds::is_address };
        run::each(&self.flow, probe, self.is_first_group, |run, op, executions| {
            let all = found.entry(op.id).or_default();
            *all = all.and(run.conflicts(executions).0);
        });
        found
    }

    /// Kernel by kernel. They are handed over one at a time, as each has several numbers for each work-item.
    pub fn first_runs(&self, instructions: &[InstructionId], mut take: impl FnMut(FirstRun)) {
        let probe = Probe { instructions, operands: &|_, _| true };
        run::each(&self.flow, probe, self.is_first_group, |run, op, executions| {
            take(run.first_run(op, executions))
        });
    }
}
