//! What is wrong with a program's use of variables, whichever registers they would get.

use gcnls_asm::{Code, Diagnostic, MarkKind};
use gcnls_isa::Control;

use super::Outcome;
use super::code::{Linear, Touch};
use super::lives::Lives;
use crate::graph::{Exit, mark};
use crate::rules::unwritten_register;

const UNKNOWN_JUMP: &str = "it is not known where this goes; put `.cf_jump` with its labels on the line before, \
    or `.cf_ret` if it returns";
const UNKNOWN_CALL: &str = "it is not known what this call touches; put `.cf_call` with the routine's label on \
    the line before, or for a routine outside this file a bare `.cf_call` and `.usereg` with the registers that \
    it uses";
const UNKNOWN_BYTES: &str = "the bytes after this are no known instruction; jump over them, or add `.cf_end` if \
    execution never gets there";

/// The reads of variables that come before every write.
pub fn early_reads(code: &Linear) -> Vec<Diagnostic> {
    let (mut seen, mut found) = (vec![false; code.horizons.len()], Vec::new());
    for op in code.flow.graph.in_order().flat_map(|(_, block)| code.flow.ops(block)) {
        let touches = code.touches(op.id).iter().filter(|touch| touch.operand.is_some());
        for touch in touches.clone().filter(|touch| touch.reads && !touch.is_partial) {
            let Some((variable, index)) =
                touch.cells().find(|&cell| !seen[cell as usize]).and_then(|cell| code.element(cell))
            else {
                continue;
            };
            touch.cells().for_each(|cell| seen[cell as usize] = true);
            let (name, declared) = (
                code.program.element_text(variable, index..index + 1),
                &code.program.variables.declared[variable],
            );
            let message = format!(
                "{op} reads `{name}` before anything writes it; pin it if hardware fills it, as in `= {}0`",
                declared.bank.prefix()
            );
            let mut uses = code.program.variable_uses(&code.program.instructions[op.id]).iter();
            let span =
                uses.find(|used| Some(used.operand) == touch.operand).map_or(op.span(), |used| used.span);
            found.push(
                Diagnostic::new(unwritten_register::CODE, span, message)
                    .with_note(declared.span, "declared here"),
            );
        }
        touches
            .filter(|touch| touch.writes)
            .flat_map(Touch::cells)
            .for_each(|cell| seen[cell as usize] = true);
    }
    found
}

/// Variables cannot be kept safe through code that cannot be seen.
pub fn check_exits(code: &Linear, lives: &Lives) -> Outcome<()> {
    let (program, graph, mut written) = (code.program, &code.flow.graph, None);
    let problems = graph.in_order().filter_map(|(id, block)| {
        let mut touches = block.ids().flat_map(|id| code.touches(id));
        let own_write = || touches.find(|touch| touch.writes && touch.operand.is_some());
        written = written.filter(|_| !graph.is_root(id)).or_else(own_write);
        let op = code.flow.op(block.last);
        let marked = |kind| mark(program, op.place(), kind);
        let (cell, advice) = match (block.exit, op.effects().control) {
            (Exit::Unknown, _) if block.is_shared || marked(MarkKind::Return).is_some() => return None,
            (Exit::Unknown, _) => (written?.first, UNKNOWN_JUMP),
            (Exit::Opaque, _) if marked(MarkKind::Call).is_some_and(|mark| mark.targets.is_empty()) => {
                return None;
            }
            (Exit::Opaque, Control::Call | Control::SwapPc) => {
                (lives.variable_live_after(code, id)?, UNKNOWN_CALL)
            }
            (Exit::Opaque, _) => (lives.variable_live_after(code, id)?, UNKNOWN_BYTES),
            (Exit::Plain | Exit::Off, _) => return None,
        };
        let (variable, index) = code.element(cell)?;
        let name = program.element_text(variable, index..index + 1);
        Some(Diagnostic::new(Code::Allocation, op.span(), format!("`{name}` may be live here, and {advice}")))
    });
    let problems: Vec<_> = problems.collect();
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}
