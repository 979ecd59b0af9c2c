//! Places the instructions that a disassembler has handed over as [`DecodedCode`](crate::DecodedCode).

use super::Assembler;
use crate::parts::*;
use crate::program::{Program, Step, StepId};
use crate::syntax::StatementId;

impl Assembler<'_> {
    /// Each instruction gets a step with no text, on the line that the full disassembly has it on.
    pub(super) fn decoded_instructions(&mut self) -> Parsed<()> {
        let Self { parser, eval, out, decoded: Some((code, placed)), .. } = self else {
            unreachable!("`find_head` knows the directive only beside decoded code")
        };
        let rest = &code.sequence[*placed..];
        let count = eval.absolute_in(parser, 1..=rest.len() as i64, "the number of instructions")? as usize;
        parser.end()?;
        *placed += count;
        let Step { file, line: first_line, .. } = parser.trace.steps[parser.step];
        for (&encoding, line) in rest[..count].iter().zip(first_line..) {
            let step = parser.record(StatementId::EMPTY, file, line, 0);
            parser.pass_statement(step);
            out.emit_instruction(parser, &code.encodings, encoding)?;
            eval.count_registers(encoding.extents);
        }
        Ok(())
    }
}

impl Program {
    /// Whether a step's instruction came as decoded code, so that only its bytes tell its text.
    pub fn lacks_text(&self, step: StepId) -> bool {
        self.steps[step].statement == StatementId::EMPTY
    }
}
