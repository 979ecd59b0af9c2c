//! HSAIL 1.0, the portable instruction set of HSA, and BRIG, its binary form.
//!
//! ```text
//! text ─ parse ─► Module ─ validate ─ write ─► BRIG
//! text ◄─ print ─ Module ◄─────────── read ─── BRIG
//! ```
//!
//! [`Source`] takes a text through the first line, and [`disassemble`] a binary through the second.
//! A compiler makes its [`Module`] directly:
//!
//! ```
//! use gcnls_hsail::*;
//!
//! let op = |name| Instruction::new(Opcode::named(name).unwrap());
//! let (pointer, id) = (Register::holding(Type::U64, 0), Register::holding(Type::U32, 0));
//! let mut kernel = Executable::new(ExecutableKind::Kernel, "&store_id");
//! kernel
//!     .input(Variable::new("%out", Segment::Kernarg, Type::U64))
//!     .push(op("ld").with(Segment::Kernarg).with(Type::U64).operand(pointer).operand(Address::of("%out")))
//!     .push(op("workitemabsid").with(Type::U32).operand(id).operand(0))
//!     .push(op("st").with(Segment::Global).with(Type::U32).operand(id).operand(Address::in_register(pointer)))
//!     .push(op("ret"));
//! let mut module = Module::new("&example", Profile::Full, MachineModel::Large);
//! module.push(kernel);
//!
//! let brig = module.build(Container::Brig).unwrap();
//! assert!(disassemble(&brig).unwrap().text.contains("st_global_u32 $s0, [$d0];"));
//! ```

#![warn(missing_docs)]

mod brig;
mod builder;
mod disassemble;
mod module;
mod parse;
mod print;
mod problems;
mod source;
mod table;
mod types;
mod validate;
mod words;

pub use brig::ReadError;
pub use brig::container::find_module;
pub use brig::describe::{EntryView, FieldView};
pub use builder::Modifier;
pub use disassemble::{Disassembly, disassemble};
pub use module::*;
pub use parse::{keywords, starts_as_module};
pub use problems::Diagnostic;
use problems::{Checked, Problems, ensure, problem};
pub use source::{Lines, Reference, Source};
pub use table::Opcode;
pub use table::modifiers::{Field, Modifiers};
pub use types::Type;
pub use words::*;

const VENDOR_REFUSAL: &str =
    "this is not supported: of AMD's vendor extensions, gcnls has only `amd:gcn` and `amd:mipmap`";

fn is_unsupported_extension(name: &[u8]) -> bool {
    name.starts_with(b"amd:")
        && !Opcode::all().any(|opcode| opcode.extension().map(str::as_bytes) == Some(name))
}

/// The kind of file that holds a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    /// The module alone.
    Brig,
    /// A relocatable ELF file with a `.brig` section: for x86-64 in the large model, and for i386 in the small.
    Elf,
}

impl Module {
    /// Its `module` directive.
    pub fn header(&self) -> Option<&Header> {
        self.statements.iter().find_map(|statement| match &statement.node {
            Statement::Header(header) => Some(header),
            _ => None,
        })
    }

    fn model(&self) -> MachineModel {
        self.header().map_or(MachineModel::Large, |header| header.model)
    }

    /// Its errors and warnings.
    pub fn validate(&self) -> Vec<Diagnostic> {
        validate::validate(self, Problems::default()).0.sorted()
    }

    /// Its bytes, or its diagnostics if one of them is an error.
    pub fn build(&self, container: Container) -> Result<Vec<u8>, Vec<Diagnostic>> {
        let diagnostics = self.validate();
        if diagnostics.iter().any(Diagnostic::is_error) {
            Err(diagnostics)
        } else {
            Ok(self.write(container))
        }
    }

    fn write(&self, container: Container) -> Vec<u8> {
        let brig = brig::container::join(&brig::write::write(self, None).sections);
        match container {
            Container::Brig => brig,
            Container::Elf => brig::container::to_elf(&brig, self.model()),
        }
    }
}
