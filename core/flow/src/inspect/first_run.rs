//! Each work-item's numbers, the first time that its wave comes to an instruction.

use gcnls_asm::InstructionId;
use gcnls_isa::Registers;

use super::banks::Cost;
use super::run::{Execution, Operand, Origin, Run};
use super::sum::number_in;
use crate::lds;
use crate::op::Op;
use crate::values::Value;

/// One for each work-item; `None` where the lane is off or the number unknown.
pub type Numbers = Vec<Option<u64>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FirstRun {
    pub instruction: InstructionId,
    pub origin: Origin,
    /// Some wave may come here.
    pub is_reached: bool,
    /// Some wave may come here again, in a later turn or call, and with other numbers.
    pub may_repeat: bool,
    /// Otherwise the lanes that may be on have numbers.
    pub is_exec_known: bool,
    /// A pair is one operand, and each register of a longer tuple is one.
    pub operands: Vec<(Operand, Registers, Numbers)>,
    /// Of an LDS access: the first bytes, and the cost.
    pub lds: Option<(Numbers, Option<Cost>)>,
}

impl Run<'_, '_> {
    pub(super) fn first_run(&mut self, op: Op, executions: &[Execution]) -> FirstRun {
        let mut seen = 0;
        let mut firsts = executions.to_vec();
        firsts.retain_mut(|execution| {
            execution.waves &= !seen;
            seen |= execution.waves;
            execution.waves != 0
        });
        let mut operands = Vec::new();
        for operand in Operand::all(op) {
            let whole = operand.access.registers();
            let size = if whole.count == 2 { 2 } else { 1 };
            for registers in whole.iter().step_by(size.into()).map(|first| first.tuple(size)) {
                let is_masked = operand.is_masked(op) || op.uses_only_active_lanes();
                let numbers = self.numbers(&firsts, is_masked, |run, at| run.value(at, operand, registers));
                operands.push((operand, registers, numbers));
            }
        }
        FirstRun {
            instruction: op.id,
            origin: self.origin.clone(),
            is_reached: !firsts.is_empty(),
            may_repeat: executions.iter().map(|at| at.waves.count_ones()).sum::<u32>() > seen.count_ones(),
            is_exec_known: firsts.iter().all(|execution| self.is_exec_known(execution)),
            operands,
            lds: lds::Shape::of(op).map(|_| self.first_access(&firsts)),
        }
    }

    fn first_access(&mut self, firsts: &[Execution]) -> (Numbers, Option<Cost>) {
        let addresses = self.numbers(firsts, true, |run, execution| {
            let access = run.lds_access(execution).filter(|access| access.base == Value::ZERO);
            let first_bytes =
                |own: lds::Access| run.trace.terms.plus(own.lanes, own.shape.offsets()[0].into(), 32);
            access.map_or(Value::UNKNOWN, first_bytes)
        });
        let (conflicts, _) = self.conflicts(firsts);
        (addresses, conflicts.worst.filter(|_| !conflicts.has_unknown))
    }

    fn numbers(
        &mut self,
        firsts: &[Execution],
        is_masked: bool,
        value: impl Fn(&mut Self, &Execution) -> Value,
    ) -> Numbers {
        let mut numbers = vec![None; self.size];
        for execution in firsts {
            let value = value(self, execution);
            for item in self.items(execution, is_masked) {
                numbers[item] = number_in(&self.trace.terms, value, item);
            }
        }
        numbers
    }
}
