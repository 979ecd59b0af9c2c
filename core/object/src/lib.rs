//! Programs to AMD GPU code objects and back.

mod check;
mod clrx;
mod disasm;
mod dwarf;
mod elf;
mod link;
mod read;
mod rebundle;
mod relocatable;
mod symbols;

pub use check::check;
pub use clrx::{check_output, disassemble_clrx, doubt_about_gpu, is_from_clrx};
pub use disasm::{Disassembly, disassemble, outline};
pub use read::{Image, Member, ReadError, is_binary, unbundle};
pub use rebundle::{RebundleError, rebundle};

use gcnls_asm::Program;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Format {
    /// A linked code object, which ROCm loads.
    #[default]
    Co,
    /// A relocatable object, for a linker.
    Obj,
    /// The bytes of `.text`.
    Raw,
}

/// The file for a program in which neither the assembler nor [`check`] found an error.
pub fn write(program: &Program, format: Format) -> Vec<u8> {
    if program.quirks().chooses_container {
        return clrx::write(program, format);
    }
    let sections = dwarf::with_debug_sections(program);
    match format {
        Format::Co => link::Linked::new(program, &sections).into_code_object(),
        Format::Obj => relocatable::write(program, &sections),
        Format::Raw => link::Linked::new(program, &sections).into_text(),
    }
}
