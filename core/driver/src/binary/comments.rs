//! Adds the real register after each operand of a disassembly that means `v256` or higher, as in `v0 /*v256*/`.
//!
//! LLVM's disassembler takes the last `s_set_vgpr_msb` in the text. This follows control flow, which takes a program.

use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use gcnls_asm::{InstructionId, Options, assemble};
use gcnls_flow::{resolve_vgprs, vgpr_operands};
use gcnls_isa::{Feature, Register, Target};
use gcnls_object::Disassembly;

use crate::files::OneFile;

pub fn with_real_vgprs(target: Target, disassembly: Disassembly) -> Disassembly {
    if !target.has(Feature::VgprMsb) {
        return disassembly;
    }
    let text = Arc::new(disassembly.source);
    let options = Options { target: Some(target), ..Options::default() };
    let mut program = assemble(Path::new(OneFile::PATH), &OneFile(text.clone()), &options);
    resolve_vgprs(&mut program);
    let operands =
        (0..program.instructions.len()).flat_map(|id| vgpr_operands(&program, InstructionId::new(id)));
    let high = operands.filter(|operand| operand.access.first().index() >= Register::DIRECT);
    let mut comments: Vec<_> =
        high.map(|operand| (program.locate(operand.span).range.end, operand.access)).collect();
    comments.sort_by_key(|&(end, _)| end);
    let mut source = String::with_capacity(text.len());
    let mut copied = 0;
    for (end, access) in comments {
        _ = write!(source, "{} /*{}*/", &text[copied..end], access.registers());
        copied = end;
    }
    Disassembly { source: source + &text[copied..], ..disassembly }
}
