//! Assembly text to a [`Program`]: lexing, macros, conditionals, symbols and operands.

pub mod clrx;
mod debug;
mod diagnostic;
mod directives;
mod expression;
mod extent;
mod id;
mod interner;
mod kernel;
mod lexer;
pub mod limits;
mod listing;
mod macros;
mod metadata;
mod operand;
mod program;
mod references;
mod scan;
mod scopes;
mod section;
mod source;
mod statements;
mod symbols;
mod variables;
mod walk;

pub use code::{Code, Severity, Topic};
pub use debug::{CallFrame, Cfi, DebugFile, DebugInfo, FrameSection, LineRow};
pub use diagnostic::{Diagnostic, Edit, Fix, Span, excerpt, nearest};
pub use expression::integer;
pub use extent::joined_lines;
use gcnls_source as code;
pub use interner::{Name, Names};
pub use kernel::{
    CodeObjectVersion, Descriptor, ENTRY_OFFSET, Header, Kernel, KernelField, NoteKind,
    STT_AMDGPU_HSA_KERNEL, v2_isa_note, v2_isa_version,
};
pub use lexer::{Kind, Token};
pub use metadata::value::{Node as MetadataNode, Value as MetadataValue};
pub use metadata::{Argument, KernelMetadata, Stated, Vocabulary, metadata_source, vocabulary};
pub use program::*;
pub use references::{Padding, Reference, References};
pub use section::{Place, Relocation, RelocationKind, RelocationTarget, Section, SectionId};
pub use source::{FileId, Files, Line, Source};
pub use statements::{StatementId, Statements};
pub use symbols::{Attributes, Definition, DefinitionId, Meaning, SHN_AMDGPU_LDS, Symbol, Symbols};
pub use variables::{
    Apart, Mark, MarkKind, Plan, RegisterCounts, Variable, VariableId, VariableUse, Variables,
};
pub use walk::assemble;
