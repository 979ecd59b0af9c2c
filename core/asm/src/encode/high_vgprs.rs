//! `v256` to `v1023`, which no field can name. They are encoded by their low bits, and `core/flow` adds the
//! `s_set_vgpr_msb` that supply the rest.

use gcnls_isa::{Access, Feature, Field, Register};

use crate::parts::*;
use crate::program::Program;

/// Notes whether an instruction names such a register, and refuses it where gcnls may not insert code.
pub(crate) fn check_high_vgprs(program: &mut Program) {
    let is_high =
        |access: &&Access| access.first().index() >= Register::DIRECT && access.field() != Field::Implicit;
    if !program.target.has(Feature::VgprMsb) || !program.accesses.iter().any(|access| is_high(&access)) {
        return;
    }
    if !program.variables.declared.is_empty() || program.variables.autowait.is_ever_on() {
        program.variables.names_high_vgprs = true;
        return;
    }
    let errors = program.instructions.iter().filter_map(|instruction| {
        let registers = program.accesses(instruction).iter().find(is_high)?.registers();
        let message = format!(
            "{registers} is beyond what an operand can name; add `.autowait` to have `s_set_vgpr_msb` inserted, \
             or set the high bits to {} yourself and write {}",
            registers.first.msb_group(),
            registers.without_msb()
        );
        Some(Diagnostic::new(Code::Operand, program.span(instruction.step), message))
    });
    let errors: Vec<_> = errors.collect();
    program.diagnostics.extend(errors);
}
