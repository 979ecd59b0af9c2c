//! What the debug directives said, from which `gcnls_object` writes DWARF.

use std::collections::BTreeMap;

use super::{Place, StepId};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DebugInfo {
    /// Whether the lines to describe are the assembly's own, because `-g` is given and no `.file` has a number.
    pub describes_assembly: bool,
    /// By the number that `.file` gave, which a compiler's own `.debug_info` uses too.
    pub files: BTreeMap<u32, DebugFile>,
    /// One for each `.loc`, in the order of the source.
    pub rows: Vec<LineRow>,
    pub frames: Vec<CallFrame>,
    /// What `.cfi_sections` named.
    pub frame_sections: Option<Vec<FrameSection>>,
}

/// None of its strings holds a zero byte.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DebugFile {
    pub directory: Vec<u8>,
    pub name: Vec<u8>,
    pub md5: Option<u128>,
    pub source: Option<Vec<u8>>,
}

/// A row of DWARF's line table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LineRow {
    /// The `.loc` that gave it.
    pub step: StepId,
    pub place: Place,
    pub file: u32,
    pub line: u32,
    pub column: u32,
    pub is_statement: bool,
    pub basic_block: bool,
    pub prologue_end: bool,
    pub epilogue_begin: bool,
    pub isa: u32,
    pub discriminator: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameSection {
    EhFrame,
    DebugFrame,
}

/// The code from a `.cfi_startproc` to its `.cfi_endproc`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallFrame {
    pub start: Place,
    pub size: u32,
    /// Each holds from so many bytes after `start`.
    pub instructions: Vec<(u32, Cfi)>,
}

/// A call frame instruction, named as in DWARF. Registers are DWARF's numbers, and come first. Offsets are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cfi {
    Restore(i64),
    Undefined(i64),
    SameValue(i64),
    Register(i64, i64),
    RememberState,
    RestoreState,
    DefCfa(i64, i64),
    DefCfaRegister(i64),
    DefCfaOffset(i64),
    /// LLVM's extension of `DefCfa` with an address space.
    DefAspaceCfa(i64, i64, i64),
    Offset(i64, i64),
    ValOffset(i64, i64),
    /// Instructions that are already encoded.
    Escape(Vec<u8>),
}

impl Cfi {
    /// The offsets of `Offset` and `ValOffset` are multiples of this.
    pub const DATA_ALIGNMENT: i64 = 4;
    /// DWARF's number for the program counter.
    pub const PC: u8 = 16;
}
