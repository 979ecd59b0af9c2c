use std::cell::LazyCell;

use gcnls_asm::KernelField::{PrivateSegmentBuffer, PrivateSegmentSize, WorkgroupIdY, WorkgroupIdZ};
use gcnls_asm::{Code, Diagnostic, Severity, Topic};
use gcnls_isa::semantics::Logic;
use gcnls_isa::{Access, Bank, Feature, Field, Register, Registers, Traits};

use super::{Group, Rule};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::graph::Exit;
use crate::kernels::Body;
use crate::op::{Component, Op};
use crate::registers::{undefined_address, useless_results};
use crate::set::RegisterSet;

pub const CODE: Code = Code::Rule(&Topic {
    name: "unwritten-register",
    severity: Severity::Warning,
    summary: "A kernel reads a register that nothing has written.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
At launch, hardware fills only the registers that the descriptor asks for; the others hold what an earlier
wave left. The rule reports a read when no path from the kernel's entry writes the register. Often the
descriptor lacks a field, such as `.amdhsa_system_sgpr_workgroup_id_y`. On GFX12 the work-group's number is in
no SGPR: X is in `ttmp9`, and Y and Z are the low and the high half of `ttmp7`, if the descriptor asks for either.

Results that reach no memory, branch or message are left alone. So are copies and operands of which only a part
is unwritten, since generated code moves undefined values about, unless the unwritten bits get into an address.
The rule is silent after a call to an unknown address or an indexed write, and in a kernel with a jump that it
cannot follow.",
    target: "gfx900",
    wrong: "\
.globl k
k:
  v_add_u32 v0, v0, v1
  ds_swizzle_b32 v0, v0
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 2
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel",
    right: "\
.globl k
k:
  v_add_u32 v0, v0, v1
  ds_swizzle_b32 v0, v0
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_system_vgpr_workitem_id 1
  .amdhsa_next_free_vgpr 2
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel",
    has_safe_fix: false,
    group: Group::Registers,
    check,
};

/// Where GFX12 puts the work-group's Y and Z.
const TTMP7: Register = Register::from_index(Bank::Ttmp.indexes().start + 7);

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    let useless = LazyCell::new(|| useless_results(flow));
    for body in flow.bodies().iter().filter(|body| !body.has_exit(flow, Exit::Unknown)) {
        // A register that has been reported counts as written.
        let mut settled = unchecked(flow, body) | body.launched(flow.program);
        let former_ids = body.former_id_sgprs(flow.program);
        for &id in &body.blocks {
            let block = &flow.graph.blocks[id];
            let summary = flow.usage().of(id);
            let mut written = &flow.written()[id] | &settled;
            if block.routine.is_some() || summary.is_indexed || (summary.exposed.all() - &written).is_empty()
            {
                continue;
            }
            for op in flow.ops(block) {
                let accesses =
                    op.components().flat_map(|part| part.accesses.iter().map(move |&access| (part, access)));
                for (component, access) in accesses.filter(|(_, access)| access.reads()) {
                    if let Some(unwritten) = unwritten(component, access, &written, former_ids)
                        && !sets_up_unused_scratch(body, op)
                        && !useless[op.id.index()]
                    {
                        diagnostics.push(report(flow, body, op, unwritten));
                        written.insert(access.registers());
                        settled.insert(access.registers());
                    } else if let Some(part) =
                        access.registers().iter().find(|&register| !written.has(register))
                        && access.count() <= 2
                        && let Some(used) = undefined_address(flow, op, part)
                    {
                        let diagnostic = report(flow, body, op, part.tuple(1));
                        diagnostics.push(diagnostic.with_note(used.span(), "its bits reach this address"));
                        written.insert(part.tuple(1));
                        settled.insert(part.tuple(1));
                    }
                }
                op.writes().for_each(|registers| written.insert(registers));
            }
        }
    }
}

/// The registers that hardware or the trap handler sets up, beside those that the descriptor lays out.
fn unchecked(flow: &Flow, body: &Body) -> RegisterSet {
    let mut unchecked = RegisterSet::of(Bank::Ttmp.indexes().start..Bank::Special.indexes().end);
    [Register::M0, Register::SCC].into_iter().for_each(|register| unchecked.remove(register.tuple(1)));
    let descriptor = &body.kernel.descriptor;
    if flow.program.target.has(Feature::ArchitectedSgprs)
        && descriptor[WorkgroupIdY] + descriptor[WorkgroupIdZ] == 0
    {
        unchecked.remove(TTMP7.tuple(1));
    }
    unchecked
}

fn unwritten(
    component: Component,
    access: Access,
    written: &RegisterSet,
    former_ids: Option<Registers>,
) -> Option<Registers> {
    let registers = access.registers();
    if matches!(access.field(), Field::Addr | Field::Base) {
        return registers.iter().find(|&register| !written.has(register)).map(|register| register.tuple(1));
    }
    let form = component.form;
    let is_harmless = || {
        let takes_difference =
            form.sum().is_some_and(|sum| sum.subtracts) || matches!(form.logic(), Some(Logic::Xor(..)));
        let cancels = takes_difference
            && matches!(access.field(), Field::Src0 | Field::Src1)
            && component.operand(Field::Src0) == component.operand(Field::Src1);
        cancels || access.is_partial() || form.moved().is_some() || form.effects().is(Traits::MESSAGE)
    };
    let is_id = registers.first == TTMP7
        || former_ids.is_some_and(|ids| registers.iter().all(|register| ids.contains(register)));
    (!written.has_any(registers) && (is_id && form.moved().is_some() || !is_harmless())).then_some(registers)
}

/// Compilers set up the scratch base even where there is no scratch.
fn sets_up_unused_scratch(body: &Body, op: Op) -> bool {
    let Some(result) = op.operand(Field::Dst) else { return false };
    let is_scratch_base = body.preloaded(PrivateSegmentBuffer).is_some_and(|base| base.first == result.first)
        || Register::FLAT_SCRATCH_LO.tuple(2).overlaps(result);
    is_scratch_base
        && op.scalar_sum().is_some_and(|sum| !sum.subtracts)
        && body.kernel.descriptor[PrivateSegmentSize] == 0
}

fn report(flow: &Flow, body: &Body, op: Op, registers: Registers) -> Diagnostic {
    let (sgprs, vgprs) = body.launch_counts(flow.program);
    let filled = match registers.first.bank() {
        _ if body.former_id_sgprs(flow.program).is_some_and(|ids| ids.overlaps(registers)) => format!(
            "; on {} the work-group's X is in ttmp9, and its Y and Z are the halves of ttmp7",
            flow.program.target.processor
        ),
        Bank::Ttmp => format!("; set `{}` to get the work-group's Y", WorkgroupIdY.directive()),
        Bank::Sgpr if sgprs > 0 => {
            format!("; at launch only {} is set", Register::sgpr(0).tuple(sgprs as u8))
        }
        Bank::Vgpr => format!("; at launch only {} is set", Register::vgpr(0).tuple(vgprs as u8)),
        _ => String::new(),
    };
    let message = format!("{op} reads {registers}, which nothing in {body} has written{filled}");
    Diagnostic::new(CODE, op.span(), message)
}
