//! The result of assembling: flat arrays that point at each other by index.

pub(crate) mod clrx;
mod debug;
mod diagnostic;
mod dump;
mod kernel;
mod listing;
mod options;
mod references;
mod section;
mod symbols;
mod trace;
mod variables;

use std::ops::{Deref, Range};
use std::path::PathBuf;
use std::sync::Arc;

use arrayvec::ArrayVec;
pub use debug::*;
pub use diagnostic::*;
pub use dump::*;
use gcnls_isa::{Access, Control, Decoded, Form, Target, VgprMsb};
use gcnls_source::Severity;
pub use kernel::*;
pub(crate) use listing::*;
pub use options::*;
pub use references::*;
pub use section::*;
pub use symbols::*;
pub use trace::*;
pub use variables::*;

use crate::id::id;
use crate::syntax::{Name, Source, StatementId};

#[derive(Default)]
pub struct Program {
    /// A program derefs to this, as all else in it points there.
    pub(crate) trace: Trace,
    pub target: Target,
    /// The `.amdgcn_target`, if the pass reached one.
    pub target_stated_at: Option<Span>,
    pub code_object_version: u8,
    pub macros: Vec<Macro>,
    pub symbols: Symbols,
    pub sections: Vec<Section>,
    /// In the order of their places. Bytes between two of them are data, or stand for a broken line.
    pub instructions: Vec<Instruction>,
    pub(crate) accesses: Vec<Access>,
    /// The instructions, in order, with an operand that `s_set_vgpr_msb` does not make one certain VGPR. `core/flow`
    /// fills this in when it moves the other accesses to their real registers.
    pub undecided_vgprs: Vec<InstructionId>,
    pub variables: Variables,
    pub marks: Vec<Mark>,
    pub references: References,
    pub kernels: Vec<Kernel>,
    /// The kernels that `.amdgpu_metadata` describes.
    pub metadata: Vec<KernelMetadata>,
    pub debug: DebugInfo,
    /// Only if the root is a disassembler's listing.
    pub dump: Option<Dump>,
    /// Undefined symbols whose value was needed; each has one `undefined-symbol` diagnostic, with this span.
    pub missing: Vec<(Name, Span)>,
    /// Conditions and counts that have no value, and the statements under them, which may or may not run.
    pub undecided: Vec<StatementId>,
    /// The lines that `.print` gave.
    pub printed: Vec<String>,
    pub diagnostics: Vec<Diagnostic>,
    /// What a source in the CLRX dialect says of its binary.
    pub binary: clrx::Binary,
    pub(crate) listing: Option<Listing>,
}

id!(InstructionId => Instruction);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub form: Form,
    pub place: Place,
    /// In bytes.
    pub size: u8,
    pub step: StepId,
    pub origin: Origin,
    pub naming: Naming,
    pub(crate) first_access: u32,
    pub(crate) access_count: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Mnemonic,
    /// Decoded from the words of a data directive.
    Data,
    /// Put in by `.autowait` or the allocator, next to the instruction that its step wrote.
    Inserted,
}

/// How an instruction's statement uses symbols. Rules about names need not read the tokens of most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    #[default]
    None,
    /// Only inside operands, as in `v[base+1]` or `offset:size`.
    Inside,
    /// An operand starts with one.
    Bare,
}

impl Instruction {
    /// The numbers of its accesses among all of the program's.
    #[inline]
    pub(crate) fn access_numbers(&self) -> Range<usize> {
        self.first_access as usize..self.first_access as usize + usize::from(self.access_count)
    }

    /// The place just after it.
    pub fn end(&self) -> Place {
        Place { offset: self.place.offset + u32::from(self.size), ..self.place }
    }
}

impl Deref for Program {
    type Target = Trace;

    #[inline]
    fn deref(&self) -> &Trace {
        &self.trace
    }
}

impl Program {
    /// Adds a file that was not read, as lines that never ran.
    pub fn add_skipped_source(&mut self, path: PathBuf, text: Arc<String>) {
        self.trace.add_source(Source { path, ..Source::default() }, text);
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// The registers that an instruction reads and writes, implicit ones too.
    #[inline]
    pub fn accesses(&self, instruction: &Instruction) -> &[Access] {
        &self.accesses[instruction.access_numbers()]
    }

    /// Its bytes, with branch offsets and literals filled in unless a relocation covers them.
    pub fn bytes(&self, instruction: &Instruction) -> &[u8] {
        let Place { section, offset } = instruction.place;
        &self.sections[section].bytes[offset as usize..][..instruction.size as usize]
    }

    /// An instruction read back from its bytes, with the VGPRs that its operands really mean.
    pub fn decoded(&self, instruction: &Instruction) -> Option<Decoded> {
        let decoded = gcnls_isa::decode(&self.target, self.bytes(instruction))?;
        let msb = VgprMsb::behind(
            &self.target,
            instruction.form,
            &decoded.encoded.words,
            self.accesses(instruction),
        );
        Some(decoded.with_msb(msb))
    }

    /// The place that a branch, jump or call names.
    #[inline]
    pub fn branch_target(&self, instruction: &Instruction) -> Option<Place> {
        if instruction.form.effects().control == Control::Next {
            return None;
        }
        let relocations = &self.sections[instruction.place.section].relocations;
        let literal = instruction.place.offset + 4;
        if instruction.size > 4 && relocations.binary_search_by_key(&literal, |it| it.offset).is_ok() {
            return None;
        }
        let words =
            self.bytes(instruction).as_chunks().0.iter().take(3).map(|&word| u32::from_le_bytes(word));
        let bytes = instruction.form.branch_bytes(&words.collect::<ArrayVec<u32, 3>>())?;
        let bytes = i32::try_from(bytes).ok()?;
        if let Some(dump) = &self.dump {
            return dump.follow(instruction.place, bytes.checked_add(instruction.size.into())?);
        }
        let end = instruction.end();
        Some(Place { offset: end.offset.checked_add_signed(bytes)?, ..end })
    }

    pub fn instruction_at(&self, place: Place) -> Option<InstructionId> {
        let found = self.instructions.binary_search_by_key(&place, |instruction| instruction.place);
        found.ok().map(InstructionId::new)
    }
}
