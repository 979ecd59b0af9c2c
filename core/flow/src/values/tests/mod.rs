//! The analysis beside a plain emulator, on random programs, and its rules on small ones.

mod bounds;
mod emulator;
mod examples;
mod random;

use std::io;
use std::path::Path;
use std::sync::Arc;

use gcnls_asm::{Files, InstructionId, Options, Program, assemble};
use gcnls_isa::Space;

use super::Probe;
use crate::op::Op;

struct Source(Arc<String>);

impl Files for Source {
    fn text(&self, _: &Path) -> io::Result<Arc<String>> {
        Ok(self.0.clone())
    }

    fn bytes(&self, _: &Path) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::NotFound.into())
    }
}

/// A kernel of this code, with the argument pointer in `s[0:1]`.
fn kernel(target: &str, code: &str) -> Program {
    let accum = if ["gfx90a", "gfx942"].contains(&target) { ".amdhsa_accum_offset 32" } else { "" };
    let source = format!(
        "k:\n{code}\ns_endpgm\n.rodata\n.amdhsa_kernel k\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n\
         .amdhsa_system_vgpr_workitem_id 1\n.amdhsa_next_free_vgpr 32\n.amdhsa_next_free_sgpr 64\n{accum}\n\
         .end_amdhsa_kernel\n"
    );
    let options = Options { target: Some(target.parse().unwrap()), ..Options::default() };
    let program = assemble(Path::new("test.s"), &Source(Arc::new(source)), &options);
    assert_eq!(program.diagnostics, [], "in\n{code}");
    program
}

/// The tests look at what LDS instructions read.
fn lds_instructions(program: &Program) -> Vec<InstructionId> {
    Op::all(program).filter(|op| op.space() == Some(Space::Lds)).map(|op| op.id).collect()
}

fn reads_of(instructions: &[InstructionId]) -> Probe<'_> {
    Probe { instructions, operands: &|_, access| access.reads() }
}
