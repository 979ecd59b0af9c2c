//! What is wrong with a program's use of variables, whichever registers they would get.

use std::collections::BTreeMap;

use gcnls_asm::{Code, Diagnostic, MarkKind};
use gcnls_isa::{Control, Register};

use super::Outcome;
use super::code::{CellAccess, FIRST_ELEMENT, LinearCode};
use super::intervals::LiveIntervals;
use crate::flow::Flow;
use crate::graph::{BlockId, Exit, mark};
use crate::rules::unwritten_register;

pub const UNKNOWN_JUMP: &str = "it is not known where this goes; put `.cf_jump` with its labels on the line before, \
    or `.cf_ret` if it returns";
const NO_RETURN: &str = "this may go elsewhere than to the return address; put `.cf_jump` with its labels in place of \
    the `.cf_ret`";
const UNKNOWN_CALL: &str = "it is not known what this call touches; put `.cf_call` with the routine's label on \
    the line before, or for a routine outside this file a bare `.cf_call` and `.usereg` with the registers that \
    it uses";
const UNKNOWN_BYTES: &str = "the bytes after this are no known instruction; jump over them, or add `.cf_end` if \
    execution never gets there";

/// The reads of variables that come before every write.
pub fn early_reads(code: &LinearCode) -> Vec<Diagnostic> {
    let mut seen = vec![false; code.earliest_writes.len()];
    let mut found = Vec::new();
    let graph = &code.flow.graph;
    let mut is_called = vec![false; graph.routines.len()];
    for (id, op) in graph.in_order().flat_map(|(id, block)| code.flow.ops(block).map(move |op| (id, op))) {
        let accesses = code.accesses(op.id).iter().filter(|access| access.operand.is_some());
        for access in accesses.clone().filter(|access| access.reads && !access.is_partial) {
            let Some((variable, index)) =
                access.cells().find(|&cell| !seen[cell as usize]).and_then(|cell| code.element(cell))
            else {
                continue;
            };
            access.cells().for_each(|cell| seen[cell as usize] = true);
            let name = code.program.element_text(variable, index..index + 1);
            let declared = &code.program.variables.declared[variable];
            let message = format!(
                "{op} reads `{name}` before anything writes it; pin it if hardware fills it, as in `= {}0`",
                declared.bank.prefix()
            );
            let mut uses = code.program.variable_uses(&code.program.instructions[op.id]).iter();
            let span =
                uses.find(|used| Some(used.operand) == access.operand).map_or(op.span(), |used| used.span);
            found.push(
                Diagnostic::new(unwritten_register::CODE, span, message)
                    .with_note(declared.span, "declared here"),
            );
        }
        accesses
            .filter(|access| access.writes)
            .flat_map(CellAccess::cells)
            .for_each(|cell| seen[cell as usize] = true);
        for routine in graph.called_routines(id).filter(|_| op.id == graph.blocks[id].last) {
            if !std::mem::replace(&mut is_called[routine], true) {
                code.footprints[routine].written.ones().for_each(|cell| seen[cell] = true);
            }
        }
    }
    found
}

/// Whether a block leads to code that cannot be seen, and no directive says what that does.
pub fn is_unexplained(flow: &Flow, block: BlockId) -> bool {
    let block = &flow.graph.blocks[block];
    match block.exit {
        Exit::Unknown => true,
        Exit::Opaque => mark(flow.program, flow.op(block.last).place(), MarkKind::Call)
            .is_none_or(|mark| !mark.targets.is_empty()),
        _ => false,
    }
}

/// Variables cannot be kept safe through code that cannot be seen, nor other registers from the variables in it.
pub fn check_exits(code: &LinearCode, intervals: &LiveIntervals) -> Outcome<()> {
    let flow = code.flow;
    let graph = &code.flow.graph;
    let first_written = |&block: &BlockId| {
        let mut accesses = graph.blocks[block].ids().flat_map(|id| code.accesses(id));
        accesses.find(|access| access.writes && access.operand.is_some()).map(|access| access.first)
    };
    // The first block of each function that has variables, and that an unknown call may lead to.
    let callable = graph.functions().filter(|blocks| !graph.blocks[blocks[0]].is_launch);
    let with_variables = callable.filter(|blocks| blocks.iter().any(|block| first_written(block).is_some()));
    let with_variables: Vec<_> = with_variables.map(|blocks| blocks[0]).collect();

    let mut problems = BTreeMap::new();
    for function in graph.functions() {
        let mut written = None;
        for &id in function {
            written = written.or_else(|| first_written(&id));
            let in_callee =
                graph.called_routines(id).find_map(|routine| code.footprints[routine].unexplained);
            let Some(culprit) = in_callee.or_else(|| is_unexplained(flow, id).then_some(id)) else {
                continue;
            };
            let op = flow.op(graph.blocks[culprit].last);
            let advice = match (graph.blocks[culprit].exit, op.effects().control) {
                (Exit::Unknown, _) if mark(code.program, op.place(), MarkKind::Return).is_some() => NO_RETURN,
                (Exit::Unknown, _) => UNKNOWN_JUMP,
                (_, Control::Call | Control::SwapPc) => UNKNOWN_CALL,
                _ => UNKNOWN_BYTES,
            };
            let may_reach_variables =
                advice != UNKNOWN_BYTES && with_variables.iter().any(|&other| other != function[0]);
            // An unknown jump may land on any read of a variable. Other unseen code comes back to the next instruction.
            let anywhere = written.filter(|_| graph.blocks[culprit].exit == Exit::Unknown);
            let variable = || intervals.live_after(code, id).find(|&cell| cell >= FIRST_ELEMENT);
            let register = || intervals.live_after(code, id).next().filter(|_| may_reach_variables);
            let at_risk = match graph.blocks[id].exit {
                Exit::Unknown => anywhere,
                _ => variable().or(anywhere).or_else(register),
            };
            let Some(cell) = at_risk else { continue };
            let name = match code.element(cell) {
                Some((variable, index)) => code.program.element_text(variable, index..index + 1),
                None => Register::from_index(cell as usize).to_string(),
            };
            let message = format!("`{name}` may be live here, and {advice}");
            problems.entry(culprit).or_insert_with(|| Diagnostic::new(Code::Allocation, op.span(), message));
        }
    }
    if problems.is_empty() { Ok(()) } else { Err(problems.into_values().collect()) }
}
