//! The registers of an operand, in pairs where they hold one value, with what they hold.

use gcnls_isa::{Field, Register, Registers};

use super::content::Kind;
use super::history::{History, Row};
use super::run::{Execution, Operand, Run};
use super::symbolic::{argument_pair, is_sign_of};
use crate::op::Op;
use crate::registers::Definition;
use crate::values::{Term, Value};

/// One register of an operand, or two that hold one value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holding {
    pub operand: Operand,
    pub registers: Registers,
    /// The argument that a scalar load puts there.
    pub argument: Option<String>,
    /// Empty if no lane is ever on.
    pub rows: Vec<Row>,
}

impl Run<'_, '_> {
    /// There is at least one execution.
    pub(super) fn holdings(&mut self, op: Op, operand: Operand, executions: &[Execution]) -> Vec<Holding> {
        let mut holdings = Vec::new();
        let mut left = operand.access.registers();
        while left.count > 0 {
            let is_pair = left.count > 1 && self.is_pair(op, operand, left.first, &executions[0]);
            let registers = left.first.tuple(1 + u8::from(is_pair));
            let values: Vec<_> = executions.iter().map(|at| self.value(at, operand, registers)).collect();
            let argument = self.loaded_offset(op, operand, registers.first).map(|offset| {
                if is_pair { self.names.pair(offset) } else { self.names.dword(offset) }.to_string()
            });
            let kind = self.kind(operand, registers);
            let width = 32 * registers.count;
            let history = History { run: self, executions, width, kind, is_masked: operand.is_masked(op) };
            holdings.push(Holding { operand, registers, argument, rows: history.rows(&values) });
            left = left.first.offset(registers.count.into()).tuple(left.count - registers.count);
        }
        holdings
    }

    fn kind(&self, operand: Operand, registers: Registers) -> Kind {
        let is_mask = matches!(operand.access.field(), Field::Sdst | Field::Mask)
            || [Register::EXEC_LO, Register::VCC_LO].contains(&registers.first);
        match registers.first.is_vector() {
            true => Kind::Vector,
            false if is_mask && registers == self.flow.program.target.lane_mask(registers.first) => {
                Kind::Mask
            }
            false => Kind::Scalar,
        }
    }

    /// Whether a register and the next hold one value of 64 bits.
    fn is_pair(&mut self, op: Op, operand: Operand, first: Register, execution: &Execution) -> bool {
        let is_alone = operand.access.count() == 2;
        let [low, high] = [0, 1].map(|half| self.value(execution, operand, first.offset(half).tuple(1)));
        let loaded = self.loaded_offset(op, operand, first);
        let terms = &mut self.trace.terms;
        if let Some(offset) = loaded.or(argument_pair(terms, low, high)) {
            return self.names.is_pair(offset).unwrap_or(is_alone);
        }
        // Data in memory has no type, so two known dwords may well be two numbers.
        let is_data = op.space().is_some() && !matches!(operand.access.field(), Field::Addr | Field::Base);
        if terms.is_known(high) {
            return is_alone && (high == Value::ZERO || terms.is_known(low) && !is_data);
        }
        let whole = terms.pair(low, high);
        terms.bare(whole) != Some(Term::Pair(low, high)) || is_sign_of(terms, low, high)
    }

    /// Where in the argument segment a scalar load takes a register from.
    fn loaded_offset(&self, op: Op, operand: Operand, register: Register) -> Option<u64> {
        let load = self.argument_loads.iter().find(|load| load.definition == Definition::Instruction(op.id));
        load.filter(|load| operand.is_result && load.offset.is_multiple_of(4))?.offset_of(register)
    }
}
